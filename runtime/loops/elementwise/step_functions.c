/* The functions that steps apply. Each has a careful form in complex128, and most have vector code
 * in the elements' own precision, which gives NaN where it cannot be trusted. */
#include "loops/elementwise/steps.h"

/* A formula sets `re` and `im` from x = a + ib, y = c + id and z = e + if. */
#define VECTOR_CODE(name, T, Bits, has_doubts, ...)                                              \
    DV_STEP_ATTRIBUTES static bool name##_##T(int64_t count, void *results, const void *x,       \
                                              const void *y, const void *z) {                    \
        typedef T real __attribute__((unused));                                                  \
        const T *xs = x, *ys = y, *zs = z;                                                       \
        typedef Bits bits;                                                                       \
        bits doubts = 0;                                                                         \
        count &= -(int64_t)(DV_WIDEST_VECTOR / (2 * sizeof(T)));                                 \
        DV_EACH_ELEMENT(i) {                                                                     \
            T a = xs[2 * i], b = xs[2 * i + 1], c = ys[2 * i], d = ys[2 * i + 1], e = zs[2 * i], \
              f = zs[2 * i + 1], re, im;                                                         \
            __VA_ARGS__;                                                                         \
            ((T *)results)[2 * i] = re;                                                          \
            ((T *)results)[2 * i + 1] = im;                                                      \
            doubts |= (has_doubts) && !(FINITE(re) & FINITE(im)) ? (bits)-1 : 0;                 \
        }                                                                                        \
        return doubts != 0;                                                                      \
    }

#define CAREFUL_CODE(name, value)                                                            \
    static dv_complex128 name##_careful(dv_complex128 x, dv_complex128 y, dv_complex128 z) { \
        return value;                                                                        \
    }

#define FUNCTION(name, has_doubts, careful, ...)                                      \
    CAREFUL_CODE(name, careful)                                                       \
    VECTOR_CODE(name, float, int32_t, has_doubts, __VA_ARGS__)                        \
    VECTOR_CODE(name, double, int64_t, has_doubts, __VA_ARGS__)                       \
    const dv_complex_function dv_complex_step_##name = {name##_careful, name##_float, \
                                                        name##_double};

#define ONLY_CAREFUL(name, careful) \
    CAREFUL_CODE(name, careful)     \
    const dv_complex_function dv_complex_step_##name = {name##_careful, NULL, NULL};

#define OF(name) _Generic((real)0, float : DV_MATH(float, name), double : DV_MATH(double, name))
#define FINITE(part) ((bits)OF(isfinite)(part))
#define OF_X(name) DV_COMPLEX_MATH(name)(x)
#define OF_X_Y(name) DV_COMPLEX_MATH(name)(x, y)
#define UNLESS(is_trusted) ((is_trusted) ? 0 : (real)NAN)
/* Below this, underflow in a term could cost a sum its digits. */
#define TINY (OF(smallest_normal)() / OF(epsilon)())

/* ---- Exact in any range ---- */

#define EXACT(name, careful, real_part, imaginary_part) \
    FUNCTION(name, false, careful, re = (real_part); im = (imaginary_part))
#define TEST(name, careful, holds) EXACT(name, careful, (holds) ? 1 : 0, 0)
#define OF_REAL_1(name) EXACT(name, OF_X(name), OF(name)(a), 0)
#define OF_REAL_2(name) EXACT(name, OF_X_Y(name), OF(name)(a, c), 0)

EXACT(add, x + y, a + c, b + d)
EXACT(subtract, x - y, a - c, b - d)
EXACT(negate, -x, -a, -b)
EXACT(conj, OF_X(conj), a, -b)
EXACT(real, OF_X(real), a, 0)
EXACT(imag, OF_X(imag), b, 0)
EXACT(from_parts, OF_X_Y(from_parts), a, c)
EXACT(select, DV_REAL(x) != 0 ? y : z, a != 0 ? c : e, a != 0 ? d : f)
TEST(equal, x == y, (bits)(a == c) & (b == d))
TEST(not_equal, x != y, (bits)(a != c) | (b != d))
TEST(less, DV_REAL(x) < DV_REAL(y), a < c)
TEST(less_equal, DV_REAL(x) <= DV_REAL(y), a <= c)
TEST(isnan, OF_X(isnan), isunordered(a, b))
TEST(isinf, OF_X(isinf), (bits)OF(isinf)(a) | OF(isinf)(b))
TEST(isfinite, OF_X(isfinite), FINITE(a) & FINITE(b))
OF_REAL_1(ceil)
OF_REAL_1(erf)
OF_REAL_1(erfc)
OF_REAL_1(floor)
OF_REAL_1(round)
OF_REAL_1(trunc)
OF_REAL_2(atan2)
OF_REAL_2(copysign)
OF_REAL_2(hypot)
OF_REAL_2(max)
OF_REAL_2(min)

/* ---- Arithmetic ---- */

FUNCTION(multiply, true, dv_complex_product(x, y), re = a * c - b * d; im = a * d + b * c)

/* Smith's method, which takes no squares. A real divisor scales each part. */
FUNCTION(divide, true, OF_X_Y(divide), {
    bool is_wide = OF(abs)(c) >= OF(abs)(d);
    real longer = is_wide ? c : d, shorter = is_wide ? d : -c;
    real along = is_wide ? a : b, across = is_wide ? b : -a;
    real slope = shorter / longer;
    real divisor = longer + shorter * slope;
    real size = OF(abs)(a) + OF(abs)(b);
    bits is_trusted =
        FINITE(divisor) & (OF(abs)(divisor) > TINY) & ((bits)(size > TINY) | (size == 0));
    divisor += UNLESS(is_trusted);
    re = (d == 0 ? along : along + across * slope) / divisor;
    im = (d == 0 ? across : across - along * slope) / divisor;
})

#define SQUARES(p, q) ((p) * (p) + (q) * (q) + UNLESS((p) * (p) + (q) * (q) > TINY))

FUNCTION(abs, true, OF_X(abs), re = OF(sqrt)(((bits)(a == 0) & (b == 0)) ? 0 : SQUARES(a, b));
         im = 0)

FUNCTION(sqrt, true, OF_X(sqrt), {
    real larger = OF(sqrt)((OF(sqrt)(SQUARES(a, b)) + OF(abs)(a)) / 2);
    real smaller = OF(abs)(b) / (2 * larger);
    re = a < 0 ? smaller : larger;
    im = OF(copysign)(a < 0 ? larger : smaller, b);
})

/* ---- Exponentials and logarithms ---- */

FUNCTION(exp, true, OF_X(exp), {
    real modulus = OF(exp)(a);
    re = modulus * OF(cos)(b);
    im = modulus * OF(sin)(b);
})

FUNCTION(expm1, true, OF_X(expm1), {
    real half_sine = OF(sin)(b / 2);
    re = OF(expm1)(a) * OF(cos)(b) - 2 * half_sine * half_sine;
    im = OF(exp)(a) * OF(sin)(b);
})

/* Of p + ib, times `unit`. Near the unit circle it needs `excess`, the squared modulus less 1. GCC
 * would not vectorise a choice between the two calls, so a weight of 0 or 1 makes one give 0. */
#define LOGARITHM(p, excess, unit)                                                    \
    {                                                                                 \
        real near = (1 + OF(copysign)(1, (real)0.5 - OF(abs)(excess))) / 2;           \
        re = OF(log1p)(near * (excess)) + OF(log)(near + (1 - near) * SQUARES(p, b)); \
        re *= (real)((unit) / 2);                                                     \
        im = OF(atan2)(b, p) * (real)(unit);                                          \
    }

FUNCTION(log, true, OF_X(log), LOGARITHM(a, (a - 1) * (a + 1) + b * b, 1.0))
FUNCTION(log2, true, OF_X(log2), LOGARITHM(a, (a - 1) * (a + 1) + b * b, 1 / log(2)))
FUNCTION(log10, true, OF_X(log10), LOGARITHM(a, (a - 1) * (a + 1) + b * b, 1 / log(10)))
FUNCTION(log1p, true, OF_X(log1p), LOGARITHM(1 + a, (2 + a) * a + b * b, 1.0))

/* ---- Trigonometry ---- */

#define ANALYTIC(name, real_part, imaginary_part) \
    FUNCTION(name, true, OF_X(name), re = (real_part); im = (imaginary_part))

ANALYTIC(sin, OF(sin)(a) * OF(cosh)(b), OF(cos)(a) * OF(sinh)(b))
ANALYTIC(cos, OF(cos)(a) * OF(cosh)(b), -OF(sin)(a) * OF(sinh)(b))
ANALYTIC(sinh, OF(sinh)(a) * OF(cos)(b), OF(cosh)(a) * OF(sin)(b))
ANALYTIC(cosh, OF(cosh)(a) * OF(cos)(b), OF(sinh)(a) * OF(sin)(b))

/* The divisor is a sum of squares, so nothing cancels near a pole. */
#define TANGENT(growing, turning, growing_part, turning_part)                 \
    {                                                                         \
        real stretch = OF(sinh)(growing), cosine = OF(cos)(turning);          \
        real divisor = stretch * stretch + cosine * cosine;                   \
        (growing_part) = stretch * OF(sqrt)(1 + stretch * stretch) / divisor; \
        (turning_part) = OF(sin)(turning) * cosine / divisor;                 \
    }

FUNCTION(tanh, true, OF_X(tanh), TANGENT(a, b, re, im))
FUNCTION(tan, true, OF_X(tan), TANGENT(b, a, im, re))

/* ---- Those whose simple forms lose digits, or that libm has no vector code for ---- */

ONLY_CAREFUL(acos, OF_X(acos))
ONLY_CAREFUL(acosh, OF_X(acosh))
ONLY_CAREFUL(asin, OF_X(asin))
ONLY_CAREFUL(asinh, OF_X(asinh))
ONLY_CAREFUL(atan, OF_X(atan))
ONLY_CAREFUL(atanh, OF_X(atanh))
ONLY_CAREFUL(exp2, OF_X(exp2))
ONLY_CAREFUL(fmod, OF_X_Y(fmod))
ONLY_CAREFUL(lgamma, OF_X(lgamma))
ONLY_CAREFUL(pow, OF_X_Y(pow))
