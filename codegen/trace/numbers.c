/* The primitives on numbers, for scripts and for the elements of tensors. */
#include "trace/tracer.h"

#include <float.h>

int64_t known_int(Tracer *tracer, Datum datum, const char *what) {
    Scalar *number = evaluated(tracer, datum.number);
    if (!is_known(number))
        fail(tracer, "%s must be known at build time, but depends on %s", what,
             number->is_data ? "the data" : "the step of a loop");
    return cast_scalar(tracer->graph, number, SORT_INT)->integer;
}

/* A constant is folded in double precision, but widens nothing that is computed at run time. */
void unify_numbers(Tracer *tracer, Scalar **left, Scalar **right) {
    Sort sort = (*left)->sort > (*right)->sort ? (*left)->sort : (*right)->sort;
    if (sort == SORT_FLOAT64 && !(is_known(*left) && is_known(*right)) &&
        (is_known(*left) || (*left)->sort != sort) && (is_known(*right) || (*right)->sort != sort))
        sort = tracer->context.is_elementwise && tracer->context.element == DTYPE_FLOAT64
                   ? sort
                   : tracer->real;
    *left = cast_scalar(tracer->graph, *left, sort);
    *right = cast_scalar(tracer->graph, *right, sort);
}

Scalar *as_float(Tracer *tracer, Scalar *number) {
    Graph *graph = tracer->graph;
    if (!tracer->context.is_elementwise)
        return cast_scalar(graph, number,
                           is_known(number) || number->sort == SORT_FLOAT64 ? SORT_FLOAT64
                                                                            : tracer->real);
    if (is_floating_dtype(tracer->context.element))
        return cast_scalar(graph, number, sort_of(tracer->context.element));
    return is_known(number) && known_real(number) >= 0x1p63 && is_real_sort(number->sort)
               ? integer_scalar(graph, INT64_MAX)
               : cast_scalar(graph, number, SORT_INT);
}

static Scalar *like(Graph *graph, const Scalar *model, double value) {
    return constant_scalar(graph, model->sort, value);
}

static Scalar *truncated_remainder(Graph *graph, Scalar *x, Scalar *y) {
    if (is_real_sort(x->sort))
        return math_scalar(graph, "fmod", x, y);
    if (x->low >= 0 && is_known(y) && y->integer > 0)
        return remainder_by(graph, x, y->integer);
    Scalar *rest =
        COMBINE(graph, SUBTRACT, x, COMBINE(graph, MULTIPLY, COMBINE(graph, DIVIDE, x, y), y));
    return select_scalar(graph, COMBINE(graph, EQUAL, y, like(graph, y, 0)), y, rest);
}

/* Python's quotient or remainder. */
static Scalar *floored(Graph *graph, bool is_quotient, Scalar *x, Scalar *y) {
    Scalar *zero = like(graph, x, 0);
    Scalar *rest = truncated_remainder(graph, x, y);
    Scalar *is_beyond = COMBINE(
        graph, AND, cast_scalar(graph, rest, SORT_BOOL),
        COMBINE(graph, XOR, COMBINE(graph, LESS, rest, zero), COMBINE(graph, LESS, y, zero)));
    if (!is_quotient)
        return select_scalar(graph, is_beyond, COMBINE(graph, ADD, rest, y), rest);
    Scalar *quotient = COMBINE(graph, DIVIDE, x, y);
    if (is_real_sort(x->sort)) {
        Scalar *whole = math_scalar(
            graph, "round", COMBINE(graph, DIVIDE, COMBINE(graph, SUBTRACT, x, rest), y), NULL);
        is_beyond = COMBINE(graph, AND, is_beyond, cast_scalar(graph, y, SORT_BOOL));
        quotient = select_scalar(graph, COMBINE(graph, EQUAL, y, zero), quotient, whole);
    }
    return COMBINE(graph, SUBTRACT, quotient, cast_scalar(graph, is_beyond, x->sort));
}

/* By squaring, with a step for each bit that the exponent may have. */
static Scalar *integer_power(Tracer *tracer, Scalar *base, Scalar *exponent) {
    Graph *graph = tracer->graph;
    Scalar *one = integer_scalar(graph, 1);
    Scalar *is_unit = COMBINE(graph, OR, COMBINE(graph, EQUAL, base, one),
                              COMBINE(graph, EQUAL, base, integer_scalar(graph, -1)));
    Scalar *is_whole =
        COMBINE(graph, OR, COMBINE(graph, LESS_EQUAL, integer_scalar(graph, 0), exponent), is_unit);
    Scalar *power = cast_scalar(graph, is_whole, SORT_INT);
    for (int shift = 0; shift < 63 && (shift == 0 || exponent->high >> shift > 0); shift++) {
        Scalar *digit = COMBINE(
            graph, AND, COMBINE(graph, SHIFT_RIGHT, exponent, integer_scalar(graph, shift)), one);
        power = COMBINE(graph, MULTIPLY, power,
                        select_scalar(graph, cast_scalar(graph, digit, SORT_BOOL), base, one));
        base = COMBINE(graph, MULTIPLY, base, base);
    }
    return power;
}

static Scalar *dtype_constant(Tracer *tracer, const char *name) {
    Graph *graph = tracer->graph;
    Dtype dtype = tracer->context.is_elementwise ? tracer->context.element : DTYPE_FLOAT64;
    bool is_single = dtype == DTYPE_FLOAT32;
    if (starts_with(name, "is_"))
        return truth_scalar(graph, same(name, "is_integral") && !is_floating_dtype(dtype));
    if (!is_floating_dtype(dtype))
        return integer_scalar(graph, same(name, "largest") ? INT64_MAX : 1);
    return constant_scalar(graph, sort_of(dtype),
                           same(name, "epsilon")   ? (is_single ? FLT_EPSILON : DBL_EPSILON)
                           : same(name, "largest") ? (is_single ? FLT_MAX : DBL_MAX)
                                                   : (is_single ? FLT_MIN : DBL_MIN));
}

static Scalar *apply_math(Tracer *tracer, const char *name, Scalar *x, Scalar *y) {
    Graph *graph = tracer->graph;
    if (is_one_of(name, "real from_parts imag"))
        return same(name, "imag") ? like(graph, x, 0) : x;
    if (same(name, "isnan"))
        return not_scalar(graph, COMBINE(graph, EQUAL, x, x));
    if (is_one_of(name, "isinf isfinite")) {
        if (!is_real_sort(x->sort))
            return truth_scalar(graph, same(name, "isfinite"));
        Scalar *size = math_scalar(graph, "abs", x, NULL);
        Scalar *largest = like(graph, x, x->sort == SORT_FLOAT32 ? FLT_MAX : DBL_MAX);
        return same(name, "isinf") ? COMBINE(graph, LESS, largest, size)
                                   : COMBINE(graph, LESS_EQUAL, size, largest);
    }
    if (is_real_sort(x->sort))
        return math_scalar(graph, name, x, y);
    if (same(name, "abs"))
        return COMBINE(graph, MAXIMUM, x, negate_scalar(graph, x));
    if (is_one_of(name, "ceil floor round trunc"))
        return x;
    if (y && is_one_of(name, "pow fmod"))
        return same(name, "pow") ? integer_power(tracer, x, y) : truncated_remainder(graph, x, y);
    Scalar *real = math_scalar(graph, name, cast_scalar(graph, x, SORT_FLOAT64),
                               y ? cast_scalar(graph, y, SORT_FLOAT64) : NULL);
    return cast_scalar(graph, real, SORT_INT);
}

static Scalar *divide_ints(Tracer *tracer, Primitive primitive, Scalar *x, Scalar *y) {
    static const char problem[] = "an integer is divided by zero";
    Graph *graph = tracer->graph;
    if (is_exactly(y, 0))
        fail(tracer, problem);
    add_check(tracer, COMBINE(graph, EQUAL, y, integer_scalar(graph, 0)), problem);
    return primitive == PRIMITIVE_INT_DIVIDE ? COMBINE(graph, DIVIDE, x, y)
           : primitive == PRIMITIVE_INT_REMAINDER
               ? truncated_remainder(graph, x, y)
               : floored(graph, primitive == PRIMITIVE_INT_FLOOR_DIVIDE, x, y);
}

static Scalar *apply_binary(Tracer *tracer, const Instruction *instruction, Scalar *x, Scalar *y) {
    static const ScalarKind kinds[PRIMITIVE_COUNT] = {
        [PRIMITIVE_ADD] = SCALAR_ADD,
        [PRIMITIVE_SUBTRACT] = SCALAR_SUBTRACT,
        [PRIMITIVE_MULTIPLY] = SCALAR_MULTIPLY,
        [PRIMITIVE_DIVIDE] = SCALAR_DIVIDE,
        [PRIMITIVE_BIT_AND] = SCALAR_AND,
        [PRIMITIVE_BIT_OR] = SCALAR_OR,
        [PRIMITIVE_BIT_XOR] = SCALAR_XOR,
        [PRIMITIVE_SHIFT_LEFT] = SCALAR_SHIFT_LEFT,
        [PRIMITIVE_SHIFT_RIGHT] = SCALAR_SHIFT_RIGHT,
        [PRIMITIVE_EQUAL] = SCALAR_EQUAL,
        [PRIMITIVE_LESS] = SCALAR_LESS,
        [PRIMITIVE_LESS_EQUAL] = SCALAR_LESS_EQUAL,
        [PRIMITIVE_MINIMUM] = SCALAR_MINIMUM,
        [PRIMITIVE_MAXIMUM] = SCALAR_MAXIMUM,
    };
    Graph *graph = tracer->graph;
    Primitive primitive = instruction->primitive;
    if (primitive >= PRIMITIVE_BIT_AND && primitive <= PRIMITIVE_SHIFT_RIGHT &&
        is_real_sort(x->sort))
        fail(tracer, "floating-point numbers have no bits to work on");
    switch (primitive) {
    case PRIMITIVE_NOT_EQUAL:
        return not_scalar(graph, COMBINE(graph, EQUAL, x, y));
    case PRIMITIVE_GREATER:
        return COMBINE(graph, LESS, y, x);
    case PRIMITIVE_GREATER_EQUAL:
        return COMBINE(graph, LESS_EQUAL, y, x);
    case PRIMITIVE_FLOOR_DIVIDE:
    case PRIMITIVE_MODULO:
        return floored(graph, primitive == PRIMITIVE_FLOOR_DIVIDE, x, y);
    case PRIMITIVE_POWER:
    case PRIMITIVE_MATH:
        return apply_math(tracer, primitive == PRIMITIVE_POWER ? "pow" : instruction->name, x, y);
    default:
        return kinds[primitive] ? combine_scalars(graph, kinds[primitive], x, y)
                                : divide_ints(tracer, primitive, x, y);
    }
}

/* Arithmetic on Scalars makes integers of bools, and a float of a quotient. */
static Scalar *operand_of(Tracer *tracer, const Instruction *instruction, Scalar *number) {
    if (instruction->outputs.items[0]->type != &scalar_type || is_real_sort(number->sort))
        return number;
    return cast_scalar(tracer->graph, number,
                       instruction->primitive != PRIMITIVE_DIVIDE ? SORT_INT
                       : is_known(number)                         ? SORT_FLOAT64
                                                                  : tracer->real);
}

Datum number_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs) {
    Graph *graph = tracer->graph;
    if (instruction->inputs.count == 0)
        return number_of(dtype_constant(tracer, instruction->name));
    if (inputs[0].kind != DATUM_NUMBER ||
        inputs[instruction->inputs.count - 1].kind != DATUM_NUMBER)
        return (Datum){.kind = DATUM_UNSET};
    if (instruction->primitive == PRIMITIVE_CONJUGATE)
        return inputs[0];
    Scalar *x = operand_of(tracer, instruction, inputs[0].number);
    if (instruction->inputs.count == 2) {
        Scalar *y = operand_of(tracer, instruction, inputs[1].number);
        unify_numbers(tracer, &x, &y);
        return number_of(shallow(tracer, apply_binary(tracer, instruction, x, y)));
    }
    if (instruction->primitive == PRIMITIVE_MATH)
        return number_of(shallow(tracer, apply_math(tracer, instruction->name, x, NULL)));
    if (x->sort == SORT_BOOL)
        return number_of(not_scalar(graph, x));
    Scalar *negative = negate_scalar(graph, x);
    return number_of(instruction->primitive == PRIMITIVE_INVERT ? add_constant(graph, negative, -1)
                                                                : negative);
}
