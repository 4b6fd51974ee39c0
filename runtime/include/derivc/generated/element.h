/* What elementwise expressions compile to. Only generated code includes this.
 *
 * The body of a fusion is a macro of the element type T, which is float, double, int64_t or
 * dv_complex128. It needs -fno-math-errno and -fno-trapping-math to become vector code, neither of
 * which changes a result. */
#ifndef DERIVC_GENERATED_ELEMENT_H
#define DERIVC_GENERATED_ELEMENT_H

#include <derivc/generated.h>
#include <float.h>
#include <math.h>

/* Formulas rely on NaN, infinities, signed zeros and the order of their operations. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error \
    "-Ofast, -ffast-math and their parts would change what derivc's code computes; compile this file without them"
#endif

#define DV_MATH(T, name) dv_math_##name##_##T
#define DV_INLINE static inline __attribute__((always_inline, unused))

/* GCC calls glibc's vector variants of the functions that are declared so. They go by names of our
 * own, as it would merge a sine and a cosine into a call that has none. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GLIBC_PREREQ(2, 35)
#define DV_HAS_VECTOR_MATH
#endif
#endif

#define DV_LIBM_1(T, name, function)    \
    DV_INLINE T DV_MATH(T, name)(T x) { \
        return function(x);             \
    }
#define DV_LIBM_2(T, name, function)         \
    DV_INLINE T DV_MATH(T, name)(T x, T y) { \
        return function(x, y);               \
    }

#ifdef DV_HAS_VECTOR_MATH
#define DV_VECTOR_MATH(function) \
    __asm__(#function) __attribute__((const, nothrow, simd("notinbranch")))
#define DV_VECTOR_1(T, name, function) T DV_MATH(T, name)(T) DV_VECTOR_MATH(function);
#define DV_VECTOR_2(T, name, function) T DV_MATH(T, name)(T, T) DV_VECTOR_MATH(function);
#else
#define DV_VECTOR_1 DV_LIBM_1
#define DV_VECTOR_2 DV_LIBM_2
#endif

/* On integers a function of reals is computed in double, and truncated. */
#define DV_FUNCTION_1(DEFINE, name, function)             \
    DEFINE(float, name, function##f)                      \
    DEFINE(double, name, function)                        \
    DV_INLINE int64_t DV_MATH(int64_t, name)(int64_t x) { \
        return dv_float_to_int(function((double)x));      \
    }
#define DV_FUNCTION_2(DEFINE, name, function)                        \
    DEFINE(float, name, function##f)                                 \
    DEFINE(double, name, function)                                   \
    DV_INLINE int64_t DV_MATH(int64_t, name)(int64_t x, int64_t y) { \
        return dv_float_to_int(function((double)x, (double)y));      \
    }
#define DV_ROUNDING(name, function)                       \
    DV_LIBM_1(float, name, function##f)                   \
    DV_LIBM_1(double, name, function)                     \
    DV_INLINE int64_t DV_MATH(int64_t, name)(int64_t x) { \
        return x;                                         \
    }

/* lgamma itself writes a global. */
double lgamma_r(double, int *);
DV_INLINE double dv_log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}
#define dv_log_gammaf(x) ((float)dv_log_gamma(x))

DV_FUNCTION_1(DV_VECTOR_1, acos, acos)
DV_FUNCTION_1(DV_VECTOR_1, acosh, acosh)
DV_FUNCTION_1(DV_VECTOR_1, asin, asin)
DV_FUNCTION_1(DV_VECTOR_1, asinh, asinh)
DV_FUNCTION_1(DV_VECTOR_1, atan, atan)
DV_FUNCTION_1(DV_VECTOR_1, atanh, atanh)
DV_FUNCTION_1(DV_VECTOR_1, cos, cos)
DV_FUNCTION_1(DV_VECTOR_1, cosh, cosh)
DV_FUNCTION_1(DV_VECTOR_1, erf, erf)
DV_FUNCTION_1(DV_VECTOR_1, erfc, erfc)
DV_FUNCTION_1(DV_VECTOR_1, exp, exp)
DV_FUNCTION_1(DV_VECTOR_1, exp2, exp2)
DV_FUNCTION_1(DV_VECTOR_1, expm1, expm1)
DV_FUNCTION_1(DV_VECTOR_1, log, log)
DV_FUNCTION_1(DV_VECTOR_1, log10, log10)
DV_FUNCTION_1(DV_VECTOR_1, log1p, log1p)
DV_FUNCTION_1(DV_VECTOR_1, log2, log2)
DV_FUNCTION_1(DV_VECTOR_1, sin, sin)
DV_FUNCTION_1(DV_VECTOR_1, sinh, sinh)
DV_FUNCTION_1(DV_VECTOR_1, tan, tan)
DV_FUNCTION_1(DV_VECTOR_1, tanh, tanh)
DV_FUNCTION_1(DV_LIBM_1, sqrt, sqrt)
DV_FUNCTION_1(DV_LIBM_1, lgamma, dv_log_gamma)
DV_FUNCTION_2(DV_VECTOR_2, atan2, atan2)
DV_FUNCTION_2(DV_VECTOR_2, hypot, hypot)
DV_FUNCTION_2(DV_LIBM_2, copysign, copysign)
DV_ROUNDING(ceil, ceil)
DV_ROUNDING(floor, floor)
DV_ROUNDING(round, nearbyint)
DV_ROUNDING(trunc, trunc)
DV_VECTOR_2(float, pow, powf)
DV_VECTOR_2(double, pow, pow)
DV_LIBM_1(float, abs, fabsf)
DV_LIBM_1(double, abs, fabs)

/* libm finds the quotient a bit at a time. While it is small, one exact product does the same. */
DV_INLINE float dv_math_fmod_float(float x, float y) {
    double quotient = (double)x / y;
    if (!(fabs(quotient) < 0x1p28) || isinf(y))
        return fmodf(x, y);
    return copysignf((float)(x - (double)(int32_t)quotient * y), x);
}

/* Here the quotient can round up to a whole number, which takes one divisor too many. */
DV_INLINE double dv_math_fmod_double(double x, double y) {
    double quotient = fabs(x / y);
    if (!(quotient < 0x1p52) || isinf(y))
        return fmod(x, y);
    double rest = fma(-(double)(int64_t)quotient, fabs(y), fabs(x));
    return copysign(rest < 0 ? rest + fabs(y) : rest, x);
}

/* Integers wrap around, which C promises only of unsigned ones. */
#define DV_ARITHMETIC(T, U)                      \
    DV_INLINE T DV_MATH(T, add)(T x, T y) {      \
        return (T)((U)x + (U)y);                 \
    }                                            \
    DV_INLINE T DV_MATH(T, subtract)(T x, T y) { \
        return (T)((U)x - (U)y);                 \
    }                                            \
    DV_INLINE T DV_MATH(T, multiply)(T x, T y) { \
        return (T)((U)x * (U)y);                 \
    }                                            \
    DV_INLINE T DV_MATH(T, negate)(T x) {        \
        return (T)(-(U)x);                       \
    }

DV_ARITHMETIC(float, float)
DV_ARITHMETIC(double, double)
DV_ARITHMETIC(int64_t, uint64_t)

DV_INLINE int64_t dv_math_abs_int64_t(int64_t x) {
    return x < 0 ? dv_math_negate_int64_t(x) : x;
}

/* An integer divided by zero is zero; an op that must refuse it says so in its expression. */
DV_INLINE int64_t dv_math_divide_int64_t(int64_t x, int64_t y) {
    return y == 0 ? 0 : y == -1 ? dv_math_negate_int64_t(x) : x / y;
}

DV_INLINE int64_t dv_math_fmod_int64_t(int64_t x, int64_t y) {
    return y == 0 || y == -1 ? 0 : x % y;
}

DV_INLINE int64_t dv_math_pow_int64_t(int64_t base, int64_t exponent) {
    uint64_t power = exponent < 0 && base != 1 && base != -1 ? 0 : 1;
    uint64_t square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, square *= square)
        power *= bits & 1 ? square : 1;
    return (int64_t)power;
}

DV_INLINE int64_t dv_shift_left(int64_t x, int64_t count) {
    return count < 0 || count > 63 ? 0 : (int64_t)((uint64_t)x << count);
}

DV_INLINE int64_t dv_shift_right(int64_t x, int64_t count) {
    return x >> (count < 0 || count > 63 ? 63 : count);
}

#define DV_QUOTIENT(x, y) ((x) / (y))
DV_LIBM_2(float, divide, DV_QUOTIENT)
DV_LIBM_2(double, divide, DV_QUOTIENT)

/* `min` and `max` pass NaN on. `modulo` and `floor_divide` are Python's. */
#define DV_ELEMENT_TYPE(T, dtype_, integral, epsilon_, smallest, largest_)                \
    DV_INLINE dv_dtype DV_MATH(T, dtype)(void) {                                          \
        return dtype_;                                                                    \
    }                                                                                     \
    DV_INLINE bool DV_MATH(T, is_integral)(void) {                                        \
        return integral;                                                                  \
    }                                                                                     \
    DV_INLINE bool DV_MATH(T, is_complex)(void) {                                         \
        return false;                                                                     \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, conj)(T x) {                                                   \
        return x;                                                                         \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, real)(T x) {                                                   \
        return x;                                                                         \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, imag)(T x) {                                                   \
        return (void)x, 0;                                                                \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, from_parts)(T x, T y) {                                        \
        return (void)y, x;                                                                \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, epsilon)(void) {                                               \
        return epsilon_;                                                                  \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, smallest_normal)(void) {                                       \
        return smallest;                                                                  \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, largest)(void) {                                               \
        return largest_;                                                                  \
    }                                                                                     \
    DV_INLINE bool DV_MATH(T, isnan)(T x) {                                               \
        return !(integral) && isnan(x + 0.0F);                                            \
    }                                                                                     \
    DV_INLINE bool DV_MATH(T, isinf)(T x) {                                               \
        return DV_MATH(T, abs)(x) > (largest_);                                           \
    }                                                                                     \
    DV_INLINE bool DV_MATH(T, isfinite)(T x) {                                            \
        return DV_MATH(T, abs)(x) <= (largest_);                                          \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, min)(T x, T y) {                                               \
        return ((x < y) | DV_MATH(T, isnan)(x)) ? x : y;                                  \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, max)(T x, T y) {                                               \
        return ((x > y) | DV_MATH(T, isnan)(x)) ? x : y;                                  \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, modulo)(T x, T y) {                                            \
        T rest = DV_MATH(T, fmod)(x, y);                                                  \
        return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;                      \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, floor_divide)(T x, T y) {                                      \
        T rest = DV_MATH(T, fmod)(x, y);                                                  \
        T quotient = DV_MATH(T, round)(DV_MATH(T, divide)(y == 0 ? x : x - rest, y));     \
        return quotient - (T)((y != 0) & (rest != 0) & ((rest < 0) != (y < 0)));          \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, from_double)(double x) {                                       \
        return !(integral) ? (T)x : x >= 0x1p63 ? (largest_) : (T)dv_float_to_int(x);     \
    }                                                                                     \
    DV_INLINE T DV_MATH(T, from_scalar)(dv_scalar x) {                                    \
        return x.kind < DV_SCALAR_FLOAT ? (T)x.integer : DV_MATH(T, from_double)(x.real); \
    }                                                                                     \
    DV_INLINE int64_t DV_MATH(T, to_int)(T x) {                                           \
        return integral ? (int64_t)x : dv_float_to_int((double)x);                        \
    }                                                                                     \
    DV_INLINE dv_scalar DV_MATH(T, to_scalar)(T x) {                                      \
        return integral ? dv_int((int64_t)x) : dv_float((double)x);                       \
    }

DV_ELEMENT_TYPE(float, DV_FLOAT32, false, FLT_EPSILON, FLT_MIN, FLT_MAX)
DV_ELEMENT_TYPE(double, DV_FLOAT64, false, DBL_EPSILON, DBL_MIN, DBL_MAX)
DV_ELEMENT_TYPE(int64_t, DV_INT64, true, 1, 1, INT64_MAX)

/* ---- Complex elements. <complex.h> would take the names `complex` and `I` from the spec. ---- */

#define DV_REAL(x) (__real__(x))
#define DV_IMAG(x) (__imag__(x))
#define DV_COMPLEX_MATH(name) dv_math_##name##_dv_complex128

DV_API dv_complex128 dv_unbounded_complex_product(dv_complex128 x, dv_complex128 y);
DV_API dv_complex128 DV_COMPLEX_MATH(divide)(dv_complex128 x, dv_complex128 y);
DV_API dv_complex128 DV_COMPLEX_MATH(pow)(dv_complex128 base, dv_complex128 exponent);
DV_API dv_complex128 DV_COMPLEX_MATH(exp2)(dv_complex128 x);
DV_API dv_complex128 DV_COMPLEX_MATH(expm1)(dv_complex128 x);
DV_API dv_complex128 DV_COMPLEX_MATH(log1p)(dv_complex128 x);

DV_INLINE dv_complex128 dv_complex_product(dv_complex128 x, dv_complex128 y) {
    double real = DV_REAL(x) * DV_REAL(y) - DV_IMAG(x) * DV_IMAG(y);
    double imaginary = DV_REAL(x) * DV_IMAG(y) + DV_IMAG(x) * DV_REAL(y);
    return isunordered(real, imaginary) ? dv_unbounded_complex_product(x, y)
                                        : dv_complex_from_parts(real, imaginary);
}

DV_INLINE double dv_complex_modulus(dv_complex128 x) {
    double squares = DV_REAL(x) * DV_REAL(x) + DV_IMAG(x) * DV_IMAG(x);
    return squares > 1e-270 && squares < INFINITY ? sqrt(squares) : __builtin_cabs(x);
}

#define DV_COMPLEX(result, name, parameters, value)     \
    DV_INLINE result DV_COMPLEX_MATH(name) parameters { \
        return value;                                   \
    }
#define DV_COMPLEX_1(name, value) DV_COMPLEX(dv_complex128, name, (dv_complex128 x), value)
#define DV_COMPLEX_2(name, value) \
    DV_COMPLEX(dv_complex128, name, (dv_complex128 x, dv_complex128 y), value)
#define DV_ANALYTIC(name) DV_COMPLEX_1(name, __builtin_c##name(x))
/* The generator lets only real values reach these. */
#define DV_OF_REAL_1(name) DV_COMPLEX_1(name, DV_MATH(double, name)(DV_REAL(x)))
#define DV_OF_REAL_2(name) DV_COMPLEX_2(name, DV_MATH(double, name)(DV_REAL(x), DV_REAL(y)))

DV_ANALYTIC(acos)
DV_ANALYTIC(acosh)
DV_ANALYTIC(asin)
DV_ANALYTIC(asinh)
DV_ANALYTIC(atan)
DV_ANALYTIC(atanh)
DV_ANALYTIC(cos)
DV_ANALYTIC(cosh)
DV_ANALYTIC(exp)
DV_ANALYTIC(log)
DV_ANALYTIC(sin)
DV_ANALYTIC(sinh)
DV_ANALYTIC(sqrt)
DV_ANALYTIC(tan)
DV_ANALYTIC(tanh)
DV_OF_REAL_1(ceil)
DV_OF_REAL_1(erf)
DV_OF_REAL_1(erfc)
DV_OF_REAL_1(floor)
DV_OF_REAL_1(lgamma)
DV_OF_REAL_1(round)
DV_OF_REAL_1(trunc)
DV_OF_REAL_2(atan2)
DV_OF_REAL_2(copysign)
DV_OF_REAL_2(floor_divide)
DV_OF_REAL_2(fmod)
DV_OF_REAL_2(hypot)
DV_OF_REAL_2(max)
DV_OF_REAL_2(min)
DV_OF_REAL_2(modulo)
DV_COMPLEX_1(abs, dv_complex_modulus(x))
DV_COMPLEX_1(conj, __builtin_conj(x))
DV_COMPLEX_1(real, DV_REAL(x))
DV_COMPLEX_1(imag, DV_IMAG(x))
DV_COMPLEX_1(log2, __builtin_clog(x) / log(2))
DV_COMPLEX_1(log10, __builtin_clog(x) / log(10))
DV_COMPLEX_2(from_parts, dv_complex_from_parts(DV_REAL(x), DV_REAL(y)))
DV_COMPLEX(bool, isnan, (dv_complex128 x), isunordered(DV_REAL(x), DV_IMAG(x)))
DV_COMPLEX(bool, isinf, (dv_complex128 x), isinf(DV_REAL(x)) || isinf(DV_IMAG(x)))
DV_COMPLEX(bool, isfinite, (dv_complex128 x), isfinite(DV_REAL(x)) && isfinite(DV_IMAG(x)))
DV_COMPLEX(dv_complex128, epsilon, (void), DBL_EPSILON)
DV_COMPLEX(dv_complex128, smallest_normal, (void), DBL_MIN)
DV_COMPLEX(dv_complex128, largest, (void), DBL_MAX)
DV_COMPLEX(dv_complex128, from_double, (double x), x)
DV_COMPLEX(dv_complex128, from_scalar, (dv_scalar x), dv_scalar_to_complex(x))
DV_COMPLEX(dv_scalar, to_scalar, (dv_complex128 x), dv_scalar_of_complex(x))
DV_COMPLEX(int64_t, to_int, (dv_complex128 x), dv_float_to_int(DV_REAL(x)))

/* ---- Steps. Each function returns the slot of its result; the inputs have the first. ---- */

typedef struct dv_complex_function dv_complex_function;

DV_API extern const dv_complex_function dv_complex_step_abs, dv_complex_step_acos,
    dv_complex_step_acosh, dv_complex_step_add, dv_complex_step_asin, dv_complex_step_asinh,
    dv_complex_step_atan, dv_complex_step_atan2, dv_complex_step_atanh, dv_complex_step_ceil,
    dv_complex_step_conj, dv_complex_step_copysign, dv_complex_step_cos, dv_complex_step_cosh,
    dv_complex_step_divide, dv_complex_step_equal, dv_complex_step_erf, dv_complex_step_erfc,
    dv_complex_step_exp, dv_complex_step_exp2, dv_complex_step_expm1, dv_complex_step_floor,
    dv_complex_step_fmod, dv_complex_step_from_parts, dv_complex_step_hypot, dv_complex_step_imag,
    dv_complex_step_isfinite, dv_complex_step_isinf, dv_complex_step_isnan, dv_complex_step_less,
    dv_complex_step_less_equal, dv_complex_step_lgamma, dv_complex_step_log, dv_complex_step_log10,
    dv_complex_step_log1p, dv_complex_step_log2, dv_complex_step_max, dv_complex_step_min,
    dv_complex_step_multiply, dv_complex_step_negate, dv_complex_step_not_equal,
    dv_complex_step_pow, dv_complex_step_real, dv_complex_step_round, dv_complex_step_select,
    dv_complex_step_sin, dv_complex_step_sinh, dv_complex_step_sqrt, dv_complex_step_subtract,
    dv_complex_step_tan, dv_complex_step_tanh, dv_complex_step_trunc;

/* A function ignores the slots that it has no use for, which are 0. */
DV_API int dv_add_step(dv_complex_steps *steps, const dv_complex_function *function, int x, int y,
                       int z);
DV_API int dv_add_constant(dv_complex_steps *steps, dv_complex128 value);
DV_API void dv_add_output(dv_complex_steps *steps, int slot);
DV_API bool dv_steps_are_single(const dv_complex_steps *steps);

#define DV_STEP(name, x, y, z) dv_add_step(steps, &dv_complex_step_##name, x, y, z)
/* `epsilon` or another limit, in the precision of the steps. */
#define DV_STEP_LIMIT(name) \
    ((dv_complex128)(dv_steps_are_single(steps) ? DV_MATH(float, name)() : DV_MATH(double, name)()))

/* ---- Fusions ---- */

/* Generated functions share one signature, and the variants of a fusion share one body. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"

/* Element i of an output depends on element i of the inputs alone. */
#ifdef __clang__
#define DV_EACH_ELEMENT(i) for (int64_t i = 0; i < count; i++)
#else
#define DV_EACH_ELEMENT(i) _Pragma("GCC ivdep") for (int64_t i = 0; i < count; i++)
#endif

/* `min` and `max` for single elements, in a form that branches only on NaN. */
#define DV_EXTREME(T, name, sign)            \
    DV_INLINE T DV_MATH(T, name)(T x, T y) { \
        T extreme = x sign y ? x : y;        \
        return isnan(x) ? x : extreme;       \
    }

DV_EXTREME(float, least, <)
DV_EXTREME(double, least, <)
DV_EXTREME(float, greatest, >)
DV_EXTREME(double, greatest, >)

/* The parts of a fusion over rows. */
#define DV_ROWS ((const dv_rows *)operands)
#define DV_EACH_ROW(length_, padded)                         \
    const int64_t length_ = DV_ROWS->length, padded = count; \
    for (int64_t row_ = 0; row_ < DV_ROWS->count; row_++)
#define DV_ROW_OF(T, i) ((T *)operands[i] + row_ * DV_ROWS->steps[i])
#define DV_EARLIER_ROW(T, i) \
    (DV_ROWS->summed >> (i)&1 ? DV_ROW_OF(T, i) : (const T *)DV_ROWS->zeros)
#define DV_KEPT_ROW(T, i) ((T *)DV_ROWS->kept + (i)*count)
#ifdef __clang__
#define DV_VECTOR_LOOP
#else
#define DV_VECTOR_LOOP _Pragma("GCC ivdep")
#endif

/* These passes move a call under the selection that it feeds, which leaves the loop scalar. Before
 * GCC 12 the attribute would also undo flags of the command line. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define DV_KEEP_SELECTIONS __attribute__((optimize("no-tree-sink,no-thread-jumps,no-tree-pre")))
#else
#define DV_KEEP_SELECTIONS
#endif

/* Rounding the count, which is whole vectors already, tells the compiler that there is no tail. */
#define DV_FUSION(name, body, T, lanes, attributes)                                        \
    DV_KEEP_SELECTIONS attributes static void name(dv_scope *scope, const dv_value *in,    \
                                                   int64_t count, void *const *operands) { \
        count &= -(int64_t)(lanes);                                                        \
        body(T)                                                                            \
    }

#ifdef __x86_64__
#ifdef __clang__
#define DV_AVX512_TARGET "avx512f,avx512dq,avx512vl,avx512bw"
#else
#define DV_AVX512_TARGET "avx512f,avx512dq,avx512vl,avx512bw,prefer-vector-width=512"
#endif
#define DV_LEVELS(name, T)                                                                     \
    DV_FUSION(name##_##T, name, T, 16 / sizeof(T), )                                           \
    DV_FUSION(name##_##T##_avx2, name, T, 32 / sizeof(T), __attribute__((target("avx2,fma")))) \
    DV_FUSION(name##_##T##_avx512, name, T, 64 / sizeof(T),                                    \
              __attribute__((target(DV_AVX512_TARGET))))
#define DV_LEVEL_TABLE(name, T) \
    { name##_##T, name##_##T##_avx2, name##_##T##_avx512 }
#else
#define DV_LEVELS(name, T) DV_FUSION(name##_##T, name, T, 16 / sizeof(T), )
#define DV_LEVEL_TABLE(name, T) \
    { name##_##T }
#endif

/* Define the fusions around the macro `name`, and give their part of a dv_fusions. */
#define DV_DEFINE_FLOAT_FUSIONS(name) DV_LEVELS(name, float) DV_LEVELS(name, double)
#define DV_DEFINE_INTEGER_FUSION(name) DV_FUSION(name##_int64_t, name, int64_t, 1, )
#define DV_DEFINE_COMPLEX_FUSION(name) DV_FUSION(name##_complex128, name, dv_complex128, 1, )
#define DV_DEFINE_COMPLEX_STEPS(name)                                        \
    DV_COMPACT static void name##_steps(dv_scope *scope, const dv_value *in, \
                                        dv_complex_steps *steps) {           \
        name(dv_complex128)                                                  \
    }
#define DV_FLOAT_FUSIONS(name) \
    .float32 = DV_LEVEL_TABLE(name, float), .float64 = DV_LEVEL_TABLE(name, double)
#define DV_INTEGER_FUSION(name) .int64 = name##_int64_t
#define DV_COMPLEX_FUSION(name) .complex128 = name##_complex128
#define DV_COMPLEX_STEPS(name) .complex_steps = name##_steps

#endif
