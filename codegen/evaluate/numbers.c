/* The primitives, as the runtime computes them. */
#define _DEFAULT_SOURCE /* for M_LN2 and M_LN10 */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "evaluate/machine.h"

/* Integers are held in doubles, which are exact up to here. */
#define LARGEST_INTEGER 0x1p53

static Datum truth(bool holds) {
    return number_datum(DTYPE_BOOL, holds);
}

static Datum real_datum(double number) {
    return number_datum(DTYPE_FLOAT64, number);
}

static Datum integer_datum(double number) {
    return fabs(number) < LARGEST_INTEGER ? number_datum(DTYPE_INT64, trunc(number) + 0.0)
                                          : unknown_datum();
}

Datum cast_datum(Datum datum, Dtype dtype) {
    if (!is_numeric(datum))
        return unknown_datum();
    Datum cast = dtype == DTYPE_BOOL       ? truth(datum.number != 0)
                 : dtype <= DTYPE_INT64    ? integer_datum(creal(datum.number))
                 : is_complex_dtype(dtype) ? datum
                                           : real_datum(creal(datum.number));
    /* The narrow integers wrap around. */
    if (cast.kind == DATUM_UNKNOWN || (dtype > DTYPE_BOOL && dtype < DTYPE_INT64))
        return unknown_datum();
    return (Datum){.kind = datum.kind, .dtype = dtype, .number = cast.number};
}

static Complex complex_exp2(Complex z) {
    return cexp(z * M_LN2);
}

static Complex complex_expm1(Complex z) {
    return cexp(z) - 1;
}

static Complex complex_log10(Complex z) {
    return clog(z) / M_LN10;
}

static Complex complex_log1p(Complex z) {
    return clog(1 + z);
}

static Complex complex_log2(Complex z) {
    return clog(z) / M_LN2;
}

typedef struct {
    const char *name;
    double (*on_real)(double);
    Complex (*on_complex)(Complex);
} MathFunction;

/* Sorted by name. */
static const MathFunction functions[] = {
    {"acos", acos, cacos},
    {"acosh", acosh, cacosh},
    {"asin", asin, casin},
    {"asinh", asinh, casinh},
    {"atan", atan, catan},
    {"atanh", atanh, catanh},
    {"ceil", ceil, NULL},
    {"cos", cos, ccos},
    {"cosh", cosh, ccosh},
    {"erf", erf, NULL},
    {"erfc", erfc, NULL},
    {"exp", exp, cexp},
    {"exp2", exp2, complex_exp2},
    {"expm1", expm1, complex_expm1},
    {"floor", floor, NULL},
    {"lgamma", lgamma, NULL},
    {"log", log, clog},
    {"log10", log10, complex_log10},
    {"log1p", log1p, complex_log1p},
    {"log2", log2, complex_log2},
    {"round", nearbyint, NULL},
    {"sin", sin, csin},
    {"sinh", sinh, csinh},
    {"sqrt", sqrt, csqrt},
    {"tan", tan, ctan},
    {"tanh", tanh, ctanh},
    {"trunc", trunc, NULL},
};

static int compare_names(const void *name, const void *function) {
    return strcmp(name, ((const MathFunction *)function)->name);
}

static Datum math_constant(const Machine *machine, const char *name) {
    return same(name, "is_complex")        ? truth(is_complex_dtype(machine->element))
           : same(name, "is_integral")     ? truth(machine->element <= DTYPE_INT64)
           : same(name, "epsilon")         ? real_datum(DBL_EPSILON)
           : same(name, "smallest_normal") ? real_datum(DBL_MIN)
           : same(name, "largest")         ? real_datum(DBL_MAX)
                                           : unknown_datum();
}

static Datum math_of_one(const char *name, Datum z) {
    bool is_complex = is_complex_dtype(z.dtype);
    double x = creal(z.number);
    double y = cimag(z.number);
    if (same(name, "abs"))
        return is_complex ? real_datum(cabs(z.number)) : number_datum(z.dtype, fabs(x));
    if (same(name, "real") || same(name, "imag"))
        return real_datum(*name == 'r' ? x : y);
    if (*name == 'i')
        return same(name, "isnan")      ? truth(isnan(x) || isnan(y))
               : same(name, "isinf")    ? truth(isinf(x) || isinf(y))
               : same(name, "isfinite") ? truth(isfinite(x) && isfinite(y))
                                        : unknown_datum();
    const MathFunction *function =
        bsearch(name, functions, COUNT_OF(functions), sizeof *functions, compare_names);
    if (!function || (is_complex && !function->on_complex))
        return unknown_datum();
    return is_complex ? number_datum(z.dtype, function->on_complex(z.number))
                      : real_datum(function->on_real(x));
}

static Datum power(Datum base, Datum exponent) {
    if (!is_complex_dtype(promoted(base.dtype, exponent.dtype)))
        return real_datum(pow(creal(base.number), creal(exponent.number)));
    return number_datum(DTYPE_COMPLEX128,
                        exponent.number == 0 ? 1 : cpow(base.number, exponent.number));
}

static Datum math_of_two(const Machine *machine, const char *name, Datum left, Datum right) {
    double x = creal(left.number);
    double y = creal(right.number);
    if (same(name, "pow"))
        return power(left, right);
    if (cimag(left.number) != 0 || cimag(right.number) != 0)
        return unknown_datum();
    if (same(name, "from_parts"))
        return is_complex_dtype(machine->element) ? number_datum(DTYPE_COMPLEX128, from_parts(x, y))
                                                  : left;
    return same(name, "atan2")      ? real_datum(atan2(x, y))
           : same(name, "copysign") ? real_datum(copysign(x, y))
           : same(name, "fmod")     ? real_datum(fmod(x, y))
           : same(name, "hypot")    ? real_datum(hypot(x, y))
                                    : unknown_datum();
}

static Datum math(const Machine *machine, const Instruction *instruction, const Datum *inputs) {
    if (instruction->inputs.count == 0)
        return math_constant(machine, instruction->name);
    Datum result = instruction->inputs.count == 1
                       ? math_of_one(instruction->name, inputs[0])
                       : math_of_two(machine, instruction->name, inputs[0], inputs[1]);
    /* Among complex numbers, the root of a negative real one may well have a value. */
    bool may_be_complex = is_complex_dtype(machine->element) && isnan(creal(result.number));
    return may_be_complex ? unknown_datum() : result;
}

static double floored_remainder(double x, double y) {
    double rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static Datum on_bits(Primitive primitive, Dtype dtype, double x, double y) {
    if (!(fabs(x) < LARGEST_INTEGER && fabs(y) < LARGEST_INTEGER))
        return unknown_datum();
    int64_t left = (int64_t)x;
    int64_t right = (int64_t)y;
    return number_datum(dtype, (double)(primitive == PRIMITIVE_BIT_AND  ? left & right
                                        : primitive == PRIMITIVE_BIT_OR ? left | right
                                                                        : left ^ right));
}

static Datum on_reals(Primitive primitive, Dtype dtype, double x, double y) {
    switch (primitive) {
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_INT_DIVIDE:
        return real_datum(x / y);
    case PRIMITIVE_FLOOR_DIVIDE:
    case PRIMITIVE_INT_FLOOR_DIVIDE:
        return real_datum(nearbyint((x - floored_remainder(x, y)) / y));
    case PRIMITIVE_MODULO:
    case PRIMITIVE_INT_MODULO:
        return real_datum(floored_remainder(x, y));
    case PRIMITIVE_INT_REMAINDER:
        return real_datum(fmod(x, y));
    case PRIMITIVE_BIT_AND:
    case PRIMITIVE_BIT_OR:
    case PRIMITIVE_BIT_XOR:
        return on_bits(primitive, dtype, x, y);
    case PRIMITIVE_LESS:
        return truth(x < y);
    case PRIMITIVE_LESS_EQUAL:
        return truth(x <= y);
    case PRIMITIVE_GREATER:
        return truth(x > y);
    case PRIMITIVE_GREATER_EQUAL:
        return truth(x >= y);
    case PRIMITIVE_MINIMUM:
        return number_datum(dtype, x < y || isnan(x) ? x : y);
    case PRIMITIVE_MAXIMUM:
        return number_datum(dtype, x > y || isnan(x) ? x : y);
    default:
        return unknown_datum();
    }
}

static Datum on_two(Primitive primitive, Datum left, Datum right) {
    Dtype dtype = promoted(left.dtype, right.dtype);
    Dtype counted = promoted(dtype, DTYPE_INT64);
    Complex x = left.number;
    Complex y = right.number;
    bool are_real = cimag(x) == 0 && cimag(y) == 0;
    switch (primitive) {
    case PRIMITIVE_ADD:
        return number_datum(counted, x + y);
    case PRIMITIVE_SUBTRACT:
        return number_datum(counted, x - y);
    case PRIMITIVE_MULTIPLY:
        return number_datum(counted, are_real ? creal(x) * creal(y) : x * y);
    case PRIMITIVE_POWER:
        return power(left, right);
    case PRIMITIVE_EQUAL:
    case PRIMITIVE_NOT_EQUAL:
        return truth((x == y) == (primitive == PRIMITIVE_EQUAL));
    default:
        if (primitive == PRIMITIVE_DIVIDE && is_complex_dtype(dtype))
            return number_datum(dtype, x / y);
        return are_real ? on_reals(primitive, dtype, creal(x), creal(y)) : unknown_datum();
    }
}

static Datum on_one(Primitive primitive, Datum x) {
    switch (primitive) {
    case PRIMITIVE_NEGATE:
        return number_datum(x.dtype, is_complex_dtype(x.dtype) ? -x.number : -creal(x.number));
    case PRIMITIVE_CONJUGATE:
        return is_complex_dtype(x.dtype) ? number_datum(x.dtype, conj(x.number)) : x;
    case PRIMITIVE_NOT:
        return truth(x.number == 0);
    case PRIMITIVE_INVERT:
        return integer_datum(-1 - creal(x.number));
    case PRIMITIVE_WRAP_NUMBER:
        return tensor_datum(x.dtype, x.number);
    default:
        return unknown_datum();
    }
}

static Datum range_length(const Datum *bounds) {
    double steps = ceil(creal(bounds[1].number - bounds[0].number) / creal(bounds[2].number));
    return creal(bounds[2].number) == 0 ? unknown_datum() : integer_datum(fmax(steps, 0));
}

static Datum on_numbers(const Machine *machine, const Instruction *instruction,
                        const Datum *inputs) {
    for (int i = 0; i < instruction->inputs.count; i++)
        if (inputs[i].kind != DATUM_NUMBER)
            return unknown_datum();
    if (instruction->primitive == PRIMITIVE_RANGE_LENGTH)
        return range_length(inputs);
    Datum result = instruction->primitive == PRIMITIVE_MATH ? math(machine, instruction, inputs)
                   : instruction->inputs.count == 1 ? on_one(instruction->primitive, inputs[0])
                   : instruction->inputs.count == 2
                       ? on_two(instruction->primitive, inputs[0], inputs[1])
                       : unknown_datum();
    TypeKind kind = instruction->outputs.items[0]->type->kind;
    bool is_integer = kind == TYPE_INT || (kind == TYPE_FLOAT && machine->element <= DTYPE_INT64);
    /* The runtime divides two whole Scalars as it pleases. */
    if (kind == TYPE_SCALAR && instruction->primitive == PRIMITIVE_DIVIDE &&
        promoted(inputs[0].dtype, inputs[1].dtype) <= DTYPE_INT64)
        return unknown_datum();
    return is_integer ? cast_datum(result, DTYPE_INT64) : result;
}

static Datum converted(const Machine *machine, Datum datum, const Type *type) {
    TypeKind kind = without_optional(type)->kind;
    if (datum.kind == DATUM_NONE || !is_number(without_optional(type)))
        return datum.kind == DATUM_NUMBER && kind != TYPE_OPAQUE ? unknown_datum() : datum;
    if (datum.kind != DATUM_NUMBER)
        return unknown_datum();
    if (is_complex_dtype(datum.dtype) && kind != TYPE_SCALAR)
        return kind == TYPE_FLOAT && is_complex_dtype(machine->element) ? datum : unknown_datum();
    return kind == TYPE_SCALAR ? datum
                               : cast_datum(datum, kind == TYPE_BOOL  ? DTYPE_BOOL
                                                   : kind == TYPE_INT ? DTYPE_INT64
                                                                      : DTYPE_FLOAT64);
}

static Datum about_dtype(Primitive primitive, Datum datum) {
    if (!is_numeric(datum) && datum.kind != DATUM_DTYPE)
        return unknown_datum();
    if (primitive == PRIMITIVE_DTYPE)
        return (Datum){.kind = DATUM_DTYPE, .dtype = datum.dtype};
    bool is_complex = is_complex_dtype(datum.dtype);
    return truth(primitive == PRIMITIVE_IS_COMPLEX ? is_complex
                                                   : !is_complex && datum.dtype > DTYPE_INT64);
}

static Datum are_equal(Datum left, Datum right, bool expected) {
    if (left.kind == DATUM_UNKNOWN || right.kind == DATUM_UNKNOWN)
        return unknown_datum();
    if (left.kind != right.kind || left.kind == DATUM_NONE)
        return truth((left.kind == right.kind) == expected);
    return left.kind == DATUM_STRING  ? truth(same(left.string, right.string) == expected)
           : left.kind == DATUM_DTYPE ? truth((left.dtype == right.dtype) == expected)
                                      : unknown_datum();
}

static Datum item_at(Datum list, Datum index) {
    bool is_inside = list.kind == DATUM_ITEMS && index.kind == DATUM_NUMBER &&
                     creal(index.number) >= 0 && creal(index.number) < list.count;
    return is_inside ? list.items[(int)creal(index.number)] : unknown_datum();
}

static bool is_real(Datum datum) {
    return datum.kind == DATUM_NUMBER && datum.dtype == DTYPE_FLOAT64;
}

/* The commonest case by far. */
static Datum real_arithmetic(Primitive primitive, double x, double y) {
    return real_datum(primitive == PRIMITIVE_ADD        ? x + y
                      : primitive == PRIMITIVE_SUBTRACT ? x - y
                      : primitive == PRIMITIVE_MULTIPLY ? x * y
                                                        : x / y);
}

Datum apply_primitive(Machine *machine, const Instruction *instruction, const Datum *inputs) {
    Primitive primitive = instruction->primitive;
    if (primitive >= PRIMITIVE_ADD && primitive <= PRIMITIVE_DIVIDE && is_real(inputs[0]) &&
        is_real(inputs[1]) && machine->element > DTYPE_INT64)
        return real_arithmetic(primitive, creal(inputs[0].number), creal(inputs[1].number));
    switch (primitive) {
    case PRIMITIVE_CONVERT:
        return instruction->inputs.count == 1
                   ? converted(machine, inputs[0], instruction->outputs.items[0]->type)
                   : unknown_datum();
    case PRIMITIVE_SELECT:
        return inputs[0].kind == DATUM_NUMBER ? inputs[inputs[0].number != 0 ? 1 : 2]
                                              : unknown_datum();
    case PRIMITIVE_IS_NONE:
    case PRIMITIVE_IS_SOME:
    case PRIMITIVE_DEFINED:
        return are_equal(inputs[0], (Datum){.kind = DATUM_NONE}, primitive == PRIMITIVE_IS_NONE);
    case PRIMITIVE_EQUAL:
    case PRIMITIVE_NOT_EQUAL:
        return inputs[0].kind == DATUM_NUMBER
                   ? on_numbers(machine, instruction, inputs)
                   : are_equal(inputs[0], inputs[1], primitive == PRIMITIVE_EQUAL);
    case PRIMITIVE_DTYPE:
    case PRIMITIVE_IS_FLOATING:
    case PRIMITIVE_IS_COMPLEX:
        return about_dtype(primitive, inputs[0]);
    case PRIMITIVE_IS_SPARSE:
        return truth(false);
    case PRIMITIVE_GRAD_ENABLED:
        return truth(machine->is_grad_enabled);
    case PRIMITIVE_LIST:
        return items_datum(machine, inputs, instruction->inputs.count);
    case PRIMITIVE_LENGTH:
        return inputs[0].kind == DATUM_ITEMS ? integer_datum(inputs[0].count) : unknown_datum();
    case PRIMITIVE_GET:
        return item_at(inputs[0], inputs[1]);
    case PRIMITIVE_SAMPLE:
        return inputs[1].kind == DATUM_NUMBER && inputs[2].kind == DATUM_NUMBER
                   ? (Datum){.kind = DATUM_RANGE,
                             .number = from_parts(creal(inputs[1].number), creal(inputs[2].number))}
                   : unknown_datum();
    default:
        return on_numbers(machine, instruction, inputs);
    }
}
