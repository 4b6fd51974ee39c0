/* Calls of ops, and of functions that the spec only names. */
#include "evaluate/machine.h"

#include "lower/lower.h"
#include "support/limits.h"

/* The dtype that an elementwise op computes in; -1 if it refuses these arguments. */
static int common_dtype(const Op *op, const Datum *arguments) {
    Dtype common = DTYPE_BOOL;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        Datum argument = arguments[i];
        TypeKind kind = without_optional(parameter_of(op, i)->type)->kind;
        if ((kind != TYPE_TENSOR && kind != TYPE_SCALAR) || argument.kind == DATUM_NONE)
            continue;
        if (argument.kind != (kind == TYPE_TENSOR ? DATUM_TENSOR : DATUM_NUMBER) ||
            (is_condition(op, i) && argument.dtype != DTYPE_BOOL))
            return -1;
        common = promoted(common, argument.dtype);
    }
    if (is_complex_dtype(common) && op->complex_result == COMPLEX_UNSTATED)
        return -1;
    return (int)(op->promotion == PROMOTE_FLOAT ? promoted(common, DTYPE_FLOAT64) : common);
}

static void call_elementwise(Machine *machine, const Op *op, const Datum *arguments,
                             Datum *results) {
    int common = common_dtype(op, arguments);
    if (common < 0)
        return;
    Dtype dtype = (Dtype)common;
    Datum elements[MAX_PARAMETERS];
    for (int i = 0; i < op->signature->parameters.count; i++) {
        elements[i] = arguments[i];
        if (arguments[i].kind == DATUM_TENSOR)
            elements[i] =
                number_datum(is_condition(op, i) ? DTYPE_BOOL : dtype, elements[i].number);
    }
    Dtype outer = machine->element;
    machine->element = dtype;
    run_function(machine, op->element, elements, results);
    machine->element = outer;
    if (op->promotion == PROMOTE_BOOL)
        dtype = DTYPE_BOOL;
    else if (op->promotion == PROMOTE_FIRST)
        dtype = arguments[first_bit(tensors_among(op->signature->parameters))].dtype;
    else if (op->complex_result == COMPLEX_TO_REAL && is_complex_dtype(dtype))
        dtype = DTYPE_FLOAT64;
    for (int i = 0; i < op->signature->returns.count; i++) {
        results[i] = cast_datum(results[i], dtype);
        if (results[i].kind == DATUM_NUMBER)
            results[i].kind = DATUM_TENSOR;
    }
}

/* A tensor with the value, in the op's `dtype` if it is given one, or else in that of `model`. */
static Datum made_like(const Op *op, const Datum *arguments, Datum value, Datum model) {
    for (int i = 0; i < op->signature->parameters.count; i++)
        if (without_optional(parameter_of(op, i)->type)->kind == TYPE_DTYPE &&
            arguments[i].kind != DATUM_NONE)
            model = arguments[i];
    if (!is_numeric(value) || (!is_numeric(model) && model.kind != DATUM_DTYPE))
        return unknown_datum();
    return cast_datum(tensor_datum(value.dtype, value.number), model.dtype);
}

static bool call_by_facts(const Op *op, const Datum *arguments, Datum *result) {
    const Facts *facts = op_facts(op);
    Datum zero = number_datum(DTYPE_FLOAT64, 0);
    if (is_copy_or_fill(facts))
        *result = made_like(op, arguments,
                            facts->fill        ? constant_datum(facts->fill)
                            : facts->fill_from ? arguments[first_bit(facts->fill_from)]
                                               : arguments[0],
                            arguments[0]);
    else if (has_trait(facts, TRAIT_ZERO))
        *result = made_like(op, arguments, zero,
                            parameter_of(op, 0)->type == &tensor_type ? arguments[0] : zero);
    return is_copy_or_fill(facts) || has_trait(facts, TRAIT_ZERO);
}

/* The runtime has these as kernels and views, as their results' dtypes are not an expression's. */
static bool call_basic_op(const Op *op, const Datum *arguments, Datum *result) {
    const char *name = op_name(op);
    int count = op->signature->parameters.count;
    Datum x = arguments[0];
    if (!is_numeric(x))
        return false;
    if (count == 1 && (same(name, "conj") || same(name, "conj_physical")))
        *result = is_complex_dtype(x.dtype) ? tensor_datum(x.dtype, conj(x.number)) : x;
    else if (count == 1 && same(name, "real"))
        *result = is_complex_dtype(x.dtype) ? cast_datum(x, DTYPE_FLOAT64) : x;
    else if (count == 1 && same(name, "imag") && is_complex_dtype(x.dtype))
        *result = tensor_datum(DTYPE_FLOAT64, cimag(x.number));
    else if (count == 2 && same(name, "complex") && is_numeric(arguments[1]))
        *result =
            tensor_datum(DTYPE_COMPLEX128, from_parts(creal(x.number), creal(arguments[1].number)));
    else if (same(name, "scalar_tensor"))
        *result = made_like(op, arguments, x, number_datum(promoted(x.dtype, DTYPE_FLOAT64), 0));
    else
        return false;
    return true;
}

static void call_defined_op(Machine *machine, const Op *op, const Datum *arguments,
                            Datum *results) {
    bool gives_one = op->signature->returns.count == 1 && op->signature->parameters.count > 0;
    if (op->element)
        call_elementwise(machine, op, arguments, results);
    else if (gives_one &&
             (call_basic_op(op, arguments, results) || call_by_facts(op, arguments, results)))
        return;
    else if (op->body && op->body->body.results.count == op->signature->returns.count)
        run_function(machine, op->body, arguments, results);
}

/* Scripts take floats where C++ passes ints, and Scalars. */
static void call_twin_script(Machine *machine, const Script *script, const Datum *arguments,
                             Datum *results) {
    const Function *function = script->function;
    Datum passed[MAX_PARAMETERS];
    for (int i = 0; i < function->parameters.count; i++) {
        bool is_float = without_optional(function->parameters.items[i]->type) == &float_type;
        passed[i] =
            is_float && arguments[i].kind == DATUM_NUMBER && arguments[i].dtype <= DTYPE_INT64
                ? cast_datum(arguments[i], DTYPE_FLOAT64)
                : arguments[i];
    }
    machine->has_used_a_twin |= strstr(script->name, "_backward") != NULL;
    run_function(machine, function, passed, results);
}

void call_op(Machine *machine, Op *op, const Datum *arguments, Datum *results) {
    op = op->functional ? op->functional : op;
    if (!machine->is_foreign || op->expression || op->script ||
        op->library != machine->spec->library) {
        call_defined_op(machine, op, arguments, results);
        return;
    }
    const Callee *twin = find_twin(machine, op);
    if (twin && twin->op)
        call_defined_op(machine, twin->op, arguments, results);
    else if (twin)
        call_twin_script(machine, twin->script, arguments, results);
}

static bool fits(Datum datum, const Type *type) {
    TypeKind kind = without_optional(type)->kind;
    switch (datum.kind) {
    case DATUM_NONE:
        return type->kind == TYPE_OPTIONAL;
    case DATUM_NUMBER:
        return kind == TYPE_SCALAR || (kind == TYPE_FLOAT && !is_complex_dtype(datum.dtype)) ||
               (kind == TYPE_INT && datum.dtype <= DTYPE_INT64) ||
               (kind == TYPE_BOOL && datum.dtype == DTYPE_BOOL);
    case DATUM_TENSOR:
        return kind == TYPE_TENSOR;
    case DATUM_DTYPE:
        return kind == TYPE_DTYPE;
    case DATUM_STRING:
        return kind == TYPE_STRING;
    default:
        return datum.kind == DATUM_ITEMS && kind == TYPE_LIST;
    }
}

static Datum default_of(Machine *machine, const Parameter *parameter) {
    Value *value = map_get(&machine->defaults, parameter);
    if (!value && (value = lower_default(machine->twins, parameter)))
        map_set(machine->spec->arena, &machine->defaults, parameter, value);
    return value && is_constant(value) ? constant_datum(value) : unknown_datum();
}

/* Fills in `bound` if the callee takes these arguments. A script over floats is no C++ helper. */
static bool bind(Machine *machine, const Callee *callee, const Datum *arguments, int count,
                 Datum *bound) {
    Parameters parameters = callee->builtin ? (Parameters){0} : callee->signature->parameters;
    if (count > parameters.count || !tensors_among(parameters))
        return false;
    for (int i = 0; i < parameters.count; i++) {
        const Parameter *parameter = &parameters.items[i];
        if (i < count ? !fits(arguments[i], parameter->type) : !parameter->default_value)
            return false;
        bound[i] = i < count ? arguments[i] : default_of(machine, parameter);
    }
    return true;
}

static Datum call_twin(Machine *machine, const Callee *twin, const Datum *arguments) {
    if (!lower_twin(machine, twin))
        return unknown_datum();
    int count =
        twin->op ? twin->signature->returns.count : twin->script->function->body.results.count;
    Datum results[MAX_COMPILED_RETURNS] = {0};
    if (count > MAX_COMPILED_RETURNS)
        return unknown_datum();
    if (twin->op)
        call_defined_op(machine, twin->op, arguments, results);
    else
        call_twin_script(machine, twin->script, arguments, results);
    return count == 1 ? results[0] : items_datum(machine, results, count);
}

static bool is_operator(const char *name) {
    return is_one_of(name, "add sub mul div eq ne lt le gt ge");
}

Datum call_by_name(Machine *machine, const char *name, const Datum *arguments, int count) {
    if (count == 0)
        return unknown_datum();
    /* Nothing says whether an op of that name would change its argument. */
    machine->has_failed |= ends_with(name, "_");
    if (count == 1 && arguments[0].kind == DATUM_NUMBER && same(name, "toComplexDouble"))
        return cast_datum(arguments[0], DTYPE_COMPLEX128);
    Datum operands[2] = {arguments[0], arguments[count > 1]};
    bool are_numbers = operands[1].kind == DATUM_NUMBER;
    if (count == 2 && operands[0].kind == DATUM_NUMBER && is_operator(name) &&
        (!are_numbers || promoted(operands[0].dtype, operands[1].dtype) > DTYPE_INT64)) {
        operands[0].kind = DATUM_TENSOR;
        Datum result = call_by_name(machine, name, operands, count);
        return are_numbers && result.kind == DATUM_TENSOR
                   ? number_datum(result.dtype, result.number)
                   : result;
    }
    Datum bound[MAX_PARAMETERS] = {0};
    for (const Callee *twin = find_twins(machine, name); twin; twin = twin->next)
        if (bind(machine, twin, arguments, count, bound))
            return call_twin(machine, twin, bound);
    return unknown_datum();
}
