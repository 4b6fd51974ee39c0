/* Calls of ops. One with an entry runs on tensors that have no derivatives, and is taped; any other
 * is differentiated through the calls that it makes. */
#include "lower/lower.h"
#include "nest/code.h"
#include "trace/tracer.h"

#include <math.h>

const Program *program_of(Tracer *tracer, Op *op) {
    Program *program = map_get(tracer->programs, op);
    if (program)
        return program;
    Spec *spec = tracer->spec;
    Subject subject = spec->diagnostics->subject;
    program = NEW(tracer->arena, Program);
    *program = *make_program(spec, op, op->derivative);
    if (op->c_function && !find_traced_kernel(op))
        program->body = find_reference(spec, op);
    spec->diagnostics->subject = subject;
    map_set(tracer->arena, tracer->programs, op, program);
    return program;
}

static void check_dtypes(Tracer *tracer, const Op *op, int index, Datum argument) {
    Tensors tensors = op->dtypes && op->dtypes[index] ? tensors_in(tracer, argument) : (Tensors){0};
    EACH(tensor, tensors) {
        /* A kernel of ours that takes only float64 is given what `_widened` has left as it was. */
        if (tracer->real == SORT_FLOAT32 && !op->library && tensor->dtype == DTYPE_FLOAT32 &&
            op->dtypes[index] == bit(DTYPE_FLOAT64))
            continue;
        Buffer allowed = {.arena = tracer->arena};
        for (Dtype dtype = 0; !(op->dtypes[index] & bit(tensor->dtype)) && dtype <= DTYPE_FLOAT64;
             dtype++)
            if (op->dtypes[index] & bit(dtype))
                append_item(&allowed, " or ", dtype_name(dtype));
        if (!(op->dtypes[index] & bit(tensor->dtype)))
            fail(tracer, "'%s' must be %s, but is %s", parameter_of(op, index)->name,
                 allowed.length ? allowed.chars : "complex", datum_text(tracer, tensor_of(tensor)));
    }
}

static Data prepare_arguments(Tracer *tracer, const Op *op, Data given) {
    Data arguments = {0};
    RESERVE(tracer->arena, arguments, given.count);
    EACH(argument, given) {
        const Parameter *parameter = parameter_of(op, arguments.count);
        const Type *type = without_optional(parameter->type);
        if (holds_tensors(type))
            argument = map_tensors(tracer, argument, refreshed);
        if (parameter->type == &tensor_type && argument.kind != DATUM_TENSOR)
            fail(tracer, "'%s' is no tensor", parameter->name);
        if (type->length > 1 && type->item == &int_type && argument.kind == DATUM_LIST &&
            argument.list->items.count == 1) {
            Data items = {0};
            while (items.count < type->length)
                PUSH(tracer->arena, items, argument.list->items.items[0]);
            argument = list_datum(tracer, items);
        }
        check_dtypes(tracer, op, arguments.count, argument);
        PUSH(tracer->arena, arguments, argument);
    }
    return arguments;
}

Mask active_arguments(Tracer *tracer, Op *op, Data arguments) {
    Mask active = 0;
    for (int i = 0; i < arguments.count; i++) {
        Tensors tensors = holds_tensors(parameter_of(op, i)->type)
                              ? tensors_in(tracer, arguments.items[i])
                              : (Tensors){0};
        EACH(tensor, tensors)
            active |= tensor->identity ? bit(i) : 0;
    }
    const Derivative *entry = op->derivative;
    if (!entry || !active)
        return active;
    return entry->outputs ? active & (entry->inputs | ~(entry->non_differentiable |
                                                        op_metadata_parameters(tracer->spec, op)))
                          : 0;
}

const Program *entry_for(Tracer *tracer, const TapeStep *step, Mask arguments) {
    Op *op = step->op;
    const Program *program = program_of(tracer, op);
    Mask lacking = arguments & ~(program->vjp ? op->derivative->inputs : 0);
    tracer->context.place = step->place;
    tracer->context.doing = op->signature->name;
    for (int i = 0; program->vjp && i < op->derivative->gradients.count; i++) {
        const Formula *formula = op->derivative->gradients.items[i];
        if (formula->function->unimplemented && block_raises(&formula->function->body))
            lacking |= arguments & mask_of(formula->targets);
    }
    if (lacking)
        fail(tracer, "it has no derivative for '%s'%s%s",
             parameter_of(op, first_bit(lacking))->name, op->obstacle ? ", as " : "",
             op->obstacle ? op->obstacle : "");
    return program;
}

Tensor *without_identity(Tracer *tracer, Tensor *tensor) {
    tensor = copy_tensor(tracer, refreshed(tracer, tensor));
    tensor->identity = NULL;
    return tensor;
}

static Tensor *as_view(Tracer *tracer, Tensor *tensor) {
    tensor = without_identity(tracer, tensor);
    tensor->is_view = true;
    return tensor;
}

static Data compute(Tracer *tracer, Op *op, Data arguments) {
    TracedKernel *kernel = find_traced_kernel(op);
    if (kernel)
        return kernel(tracer, arguments.items);
    if (op->element)
        return trace_elementwise(tracer, op, arguments);
    const Function *body = program_of(tracer, op)->body;
    if (!body && has_trait(op_facts(op), TRAIT_RANDOM))
        fail(tracer, "stand-alone C draws no random numbers; pass them in as an argument");
    if (!body && op->implementation == IMPLEMENTATION_NONE)
        fail(tracer,
             "'%s' needs 'elementwise:', or a script function of its name with the same "
             "parameters",
             op_name(op));
    if (!body && is_own(tracer->spec, op))
        fail(tracer, "it has only a C function; its 'reference' must name a script with the same "
                     "parameters and results");
    if (!body)
        fail(tracer, "it needs the kernel '%s', which stand-alone C does not have", op_name(op));
    return run_traced(tracer, body, arguments);
}

static Data map_data(Tracer *tracer, Data data, Tensor *(*function)(Tracer *, Tensor *)) {
    Data mapped = {0};
    RESERVE(tracer->arena, mapped, data.count);
    EACH(datum, data)
        PUSH(tracer->arena, mapped, map_tensors(tracer, datum, function));
    return mapped;
}

/* Small whole numbers are exact in float32, so `torch.eye(3)` and `2 * mask` lose nothing. */
static bool may_round(const Op *op, Data arguments) {
    EACH(argument, arguments) {
        if (argument.kind == DATUM_TENSOR && argument.tensor->dtype == DTYPE_FLOAT64)
            return true;
        const Scalar *number = argument.kind == DATUM_NUMBER ? argument.number : NULL;
        if (number && number->sort == SORT_FLOAT64 &&
            (number->kind != SCALAR_CONSTANT ||
             (!isnan(number->real) && (float)number->real != number->real)))
            return true;
    }
    return op->element && op->promotion == PROMOTE_FLOAT;
}

static void note_rounding(Tracer *tracer, const Op *op, Data arguments, Datum result) {
    if (tracer->real == SORT_FLOAT64 && !tracer->rounding.text && result.kind == DATUM_TENSOR &&
        result.tensor->dtype == DTYPE_FLOAT32 && may_round(op, arguments))
        tracer->rounding = tracer->context.place;
}

static bool has_double_array(Data arguments) {
    bool does = false;
    EACH(argument, arguments)
        does |= argument.kind == DATUM_TENSOR && argument.tensor->dtype == DTYPE_FLOAT64 &&
                argument.tensor->shape.rank > 0;
    return does;
}

/* Constants such as the weights of an interpolation are worked out in float64. A float32 op gets a
 * table of what comes of them, and so does none of that work when it runs. */
static Tensor *tabulated(Tracer *tracer, Tensor *tensor) {
    enum { LARGEST_TABLE = 1 << 14 };
    Array *array = tensor->storage;
    Arrays roots = {&array, 1, 0};
    if (tensor->dtype == DTYPE_FLOAT64 || array->is_data || array->counters || array->count == 0 ||
        array->count > LARGEST_TABLE || !is_cheap_to_evaluate(tracer, roots))
        return tensor;
    Scalars elements = *flatten_arrays(tracer->graph, roots, NULL);
    return new_tensor(tracer, tensor->dtype, tensor->shape,
                      table_array(tracer->graph, array->sort, elements));
}

static Data trace_entry(Tracer *tracer, Op *op, Data arguments) {
    if (tracer->context.scan && !returns_a_view(op))
        arguments = map_data(tracer, arguments, as_excerpt);
    bool is_active = active_arguments(tracer, op, arguments);
    Data results = compute(tracer, op, map_data(tracer, arguments, without_identity));
    results = map_data(tracer, results, returns_a_view(op) ? as_view : fresh_copy);
    if (tracer->real == SORT_FLOAT32 && !tracer->work_limit && has_double_array(arguments))
        results = map_data(tracer, results, tabulated);
    bool is_taped = false;
    for (int i = 0; i < results.count; i++) {
        Tensors tensors = tensors_in(tracer, results.items[i]);
        bool is_differentiable = !op->derivative || op->derivative->outputs & bit(i);
        EACH(tensor, tensors) {
            tensor->is_detached |= tensor->is_view && !is_differentiable;
            if (is_active && is_differentiable && is_floating_dtype(tensor->dtype))
                tensor->identity = tensor;
            is_taped |= tensor->identity != NULL;
        }
    }
    if (is_taped)
        tape_step(tracer, (TapeStep){.op = op,
                                     .inputs = map_data(tracer, arguments, frozen),
                                     .outputs = map_data(tracer, results, frozen)});
    return results;
}

static bool is_base_op(const Op *op, const char *name) {
    return !op->library && same(op_name(op), name);
}

Tensor *moved(Tracer *tracer, Tensor *tensor, Datum from, Datum to) {
    return TRACE(tracer, "movedim.intlist", tensor_of(tensor), list_datum(tracer, DATA(from)),
                 list_datum(tracer, DATA(to)));
}

/* The rows that a loop has appended stay one tensor as long as they can. */
static Tensor *stacked(Tracer *tracer, const List *list, Datum dim) {
    Data parts = {0};
    if (list->items.count)
        PUSH(tracer->arena, parts,
             tensor_of(TRACE(tracer, "stack", list_datum(tracer, list->items))));
    PUSH(tracer->arena, parts, tensor_of(list->rows));
    Tensor *all = TRACE(tracer, "cat", list_datum(tracer, parts));
    return TRACE(tracer, "clone", tensor_of(moved(tracer, all, int_of(tracer, 0), dim)));
}

Data trace_op(Tracer *tracer, Op *op, Data given) {
    Datum first = given.count ? given.items[0] : (Datum){.kind = DATUM_UNSET};
    /* Views that stay one tensor are taped one by one, as they are taken. */
    if (first.kind == DATUM_TENSOR && returns_a_view(op) && is_list(return_of(op, 0)->type) &&
        find_traced_kernel(op))
        return compute(tracer, op, given);
    if (first.kind == DATUM_LIST && first.list->rows && is_base_op(op, "stack"))
        return only(tracer, tensor_of(stacked(tracer, first.list, given.items[1])));
    Data arguments = prepare_arguments(tracer, op, given);
    if (is_base_op(op, "_widened") && tracer->real == SORT_FLOAT32)
        return arguments;
    if (op->functional) {
        write_tensor(tracer, arguments.items[0].tensor,
                     trace_op(tracer, op->functional, arguments).items[0].tensor);
        return only(tracer, first);
    }
    spread_operands(tracer, op, arguments);
    if (is_base_op(op, "embedding")) /* `sparse`: each gradient is written to a dense array */
        LAST(arguments) = number_of(truth_scalar(tracer->graph, false));
    if (op->transformed)
        return trace_transform(tracer, op, arguments);
    Data results = op->derivative || op->element ? trace_entry(tracer, op, arguments)
                                                 : compute(tracer, op, arguments);
    EACH(result, results)
        note_rounding(tracer, op, arguments, result);
    return results;
}

Tensor *trace_named(Tracer *tracer, const char *name, Data given) {
    Op *op = find_base_op(tracer->spec, name);
    if (!op)
        fail(tracer, "the base spec has no op '%s'", name);
    Data arguments = {0};
    EACH(parameter, op->signature->parameters) {
        if (arguments.count < given.count) {
            PUSH(tracer->arena, arguments, given.items[arguments.count]);
            continue;
        }
        const Value *usual = map_get(tracer->programs, parameter.default_value);
        if (!usual) {
            usual = lower_default(tracer->spec, &parameter);
            map_set(tracer->arena, tracer->programs, parameter.default_value, (void *)usual);
        }
        PUSH(tracer->arena, arguments, constant_datum_of(tracer, usual));
    }
    return trace_op(tracer, op, arguments).items[0].tensor;
}

Tensor *reshaped(Tracer *tracer, Tensor *tensor, Shape shape) {
    return TRACE(tracer, "reshape", tensor_of(tensor), ints_datum(tracer, shape.sizes, shape.rank));
}
