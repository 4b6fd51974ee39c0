/* Elementwise ops. The expression is traced once, for an element that is not known. */
#include "nest/code.h"
#include "trace/tracer.h"

/* An expression with a loop, for arguments of which some are constants. */
typedef struct Specialised {
    const Op *op;
    Dtype dtype;
    Data arguments;
    VECTOR(Routine *) routines; /* for each result, and then for the status */
} Specialised;

/* A number, or a tensor with no dimensions, matters only if it is of a higher kind. */
static Dtype common_dtype(const Op *op, Data arguments) {
    int dtypes[3] = {-1, -1, -1};
    for (int i = 0; i < arguments.count; i++) {
        const Parameter *parameter = parameter_of(op, i);
        Datum argument = arguments.items[i];
        int tier = 2;
        int dtype = -1;
        if (argument.kind == DATUM_TENSOR && op->promotion == PROMOTE_FIRST)
            return argument.tensor->dtype;
        if (argument.kind == DATUM_TENSOR && !is_condition(op, i)) {
            tier = argument.tensor->is_number ? 2 : argument.tensor->shape.rank == 0;
            dtype = argument.tensor->dtype;
        }
        /* `alpha=1` must not make the sum of two masks an integer. */
        if (argument.kind == DATUM_NUMBER && without_optional(parameter->type) == &scalar_type &&
            !(parameter->default_value && parameter->type == &scalar_type &&
              argument.number->sort == SORT_INT))
            dtype = dtype_of_sort(argument.number->sort);
        dtype = tier == 2 && dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT32 : dtype;
        dtypes[tier] = dtype > dtypes[tier] ? dtype : dtypes[tier];
    }
    int common = -1;
    for (int tier = 0; tier < 3; tier++)
        if (dtypes[tier] >= 0 && (common < 0 || category_of(dtypes[tier]) > category_of(common)))
            common = dtypes[tier];
    return op->promotion == PROMOTE_FLOAT && common < DTYPE_FLOAT32 ? DTYPE_FLOAT32
           : common < 0                                             ? DTYPE_BOOL
                                                                    : common;
}

static Shape common_shape(Tracer *tracer, const Op *op, Data arguments) {
    Shape shape = {0};
    const Tensor *first = NULL;
    EACH(argument, arguments) {
        if (argument.kind != DATUM_TENSOR)
            continue;
        first = first ? first : argument.tensor;
        shape = same_shape(shape, argument.tensor->shape)
                    ? shape
                    : broadcast_together(tracer, shape, argument.tensor->shape);
        if (op->promotion == PROMOTE_FIRST && !same_shape(shape, first->shape))
            fail(tracer, "the shape %s does not broadcast to %s",
                 shape_text(tracer->arena, argument.tensor->shape),
                 shape_text(tracer->arena, first->shape));
    }
    return shape;
}

static bool is_loop(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->kind == INSTRUCTION_LOOP;
}

static bool is_variable(Datum datum) {
    return datum.kind == DATUM_NUMBER && !is_known(datum.number);
}

/* A derivative that is made from an expression branches between whole tensors, and both sides of a
 * branch on an unknown number need one shape. */
void spread_operands(Tracer *tracer, const Op *op, Data arguments) {
    bool may_branch = false;
    EACH(argument, arguments)
        may_branch |= is_variable(argument);
    if (!may_branch || !op->derivative || op->derivative->origin != ORIGIN_EXPRESSION)
        return;
    Tensor model = {.dtype = common_dtype(op, arguments),
                    .shape = common_shape(tracer, op, arguments)};
    for (int i = 0; i < arguments.count; i++) {
        Datum *argument = &arguments.items[i];
        if (argument->kind == DATUM_TENSOR && argument->tensor->dtype == model.dtype &&
            !argument->tensor->is_number)
            argument->tensor = spread_tangent(tracer, argument->tensor, &model);
    }
}

static bool serves(const Specialised *known, const Op *op, Dtype dtype, Data arguments) {
    bool fits = known->op == op && known->dtype == dtype;
    for (int i = 0; fits && i < arguments.count; i++) {
        Datum left = known->arguments.items[i];
        Datum right = arguments.items[i];
        fits = is_variable(left) && is_variable(right) ? left.number->sort == right.number->sort
                                                       : same_datum(left, right);
    }
    return fits;
}

static const Specialised *specialise(Tracer *tracer, Op *op, Data arguments) {
    Arena *arena = tracer->arena;
    EACH(known, tracer->routines)
        if (serves(known, op, tracer->context.element, arguments))
            return known;
    Specialised *made = NEW(arena, Specialised);
    *made = (Specialised){.op = op, .dtype = tracer->context.element};
    Scalars parameters = {0};
    EACH(argument, arguments) {
        if (is_variable(argument)) {
            const char *name = local_name(arena, parameter_of(op, made->arguments.count)->name);
            argument.number = new_variable(tracer->graph, argument.number->sort, name);
            PUSH(arena, parameters, argument.number);
        }
        PUSH(arena, made->arguments, argument);
    }
    tracer->context.is_in_routine = true;
    Data results = run_traced(tracer, program_of(tracer, op)->element, made->arguments);
    PUSH(arena, results, number_of(tracer->context.status));
    EACH(result, results) {
        Routine *routine = NEW(arena, Routine);
        *routine = (Routine){op->signature->name + (*op->signature->name == '_'), parameters,
                             result.number};
        PUSH(arena, made->routines, routine);
    }
    /* The numbers of its checks would not outlast a failed attempt. */
    if (is_exactly(tracer->context.status, 0))
        PUSH(arena, tracer->routines, made);
    return made;
}

static Data call_routines(Tracer *tracer, Op *op, Data arguments) {
    const Specialised *specialised = specialise(tracer, op, arguments);
    Scalars operands = {0};
    EACH(argument, arguments)
        if (is_variable(argument))
            PUSH(tracer->arena, operands, argument.number);
    Data results = {0};
    Scalar *last = NULL; /* which is the status */
    EACH(routine, specialised->routines) {
        if (last)
            PUSH(tracer->arena, results, number_of(last));
        Scalar model = {.kind = SCALAR_CALL,
                        .sort = routine->result->sort,
                        .subject = routine,
                        .count = operands.count,
                        .low = routine->result->low,
                        .high = routine->result->high};
        last = is_known(routine->result) ? routine->result
                                         : rebuild_scalar(tracer->graph, &model, operands.items);
    }
    tracer->context.status = last ? last : tracer->context.status;
    return results;
}

Data trace_elementwise(Tracer *tracer, Op *op, Data arguments) {
    Graph *graph = tracer->graph;
    Shape shape = common_shape(tracer, op, arguments);
    Context outside = tracer->context;
    Dtype dtype = tracer->context.element = common_dtype(op, arguments);
    tracer->context.is_elementwise = true;
    tracer->context.status = integer_scalar(graph, 0);
    tracer->context.path = truth_scalar(graph, true);
    Data elements = {0};
    EACH(argument, arguments) {
        bool is_float = without_optional(parameter_of(op, elements.count)->type) == &float_type;
        if (argument.kind == DATUM_TENSOR) {
            Scalar *element = broadcast_element(tracer, argument.tensor, shape);
            argument =
                number_of(is_condition(op, elements.count) ? element : as_float(tracer, element));
        } else if (argument.kind == DATUM_NUMBER && is_float) {
            argument.number = as_float(tracer, argument.number);
        }
        PUSH(tracer->arena, elements, argument);
    }
    const Function *function = program_of(tracer, op)->element;
    Data results = function && find_instruction(&function->body, is_loop, NULL)
                       ? call_routines(tracer, op, elements)
                       : run_traced(tracer, function, elements);
    Scalar *status = tracer->context.status;
    tracer->context = outside;
    if (!is_exactly(status, 0))
        add_status(tracer,
                   read_array(graph, reduction_array(graph, shape, 0, JOIN_MAXIMUM, status), NULL));
    for (int i = 0; i < results.count; i++)
        results.items[i] =
            tensor_of(formula_tensor(tracer, op->promotion == PROMOTE_BOOL ? DTYPE_BOOL : dtype,
                                     shape, results.items[i].number));
    return results;
}
