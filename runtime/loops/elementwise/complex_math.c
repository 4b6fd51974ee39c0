/* The functions of a complex element that C lacks, or gets wrong at zeros and infinities. */
#include <complex.h>
#include <derivc/generated/element.h>

enum { LARGEST_MULTIPLIED_POWER = 64 };

/* A factor on an axis scales each part, and its other part, of zero, meets no infinity. */
dv_complex128 dv_unbounded_complex_product(dv_complex128 x, dv_complex128 y) {
    if (cimag(x) == 0 && cimag(y) == 0)
        return creal(x) * creal(y);
    if (cimag(x) == 0 || cimag(y) == 0)
        return cimag(x) == 0 ? creal(x) * y : x * creal(y);
    if (creal(x) == 0 || creal(y) == 0) {
        dv_complex128 scaled = creal(x) == 0 ? cimag(x) * y : x * cimag(y);
        return dv_complex_from_parts(-cimag(scaled), creal(scaled));
    }
    return x * y;
}

dv_complex128 DV_COMPLEX_MATH(divide)(dv_complex128 x, dv_complex128 y) {
    return cimag(y) == 0 ? x / creal(y) : x / y;
}

static dv_complex128 whole_power(dv_complex128 base, int exponent) {
    dv_complex128 power = exponent % 2 ? base : 1;
    while (exponent /= 2) {
        base = dv_complex_product(base, base);
        power = exponent % 2 ? dv_complex_product(power, base) : power;
    }
    return power;
}

dv_complex128 DV_COMPLEX_MATH(pow)(dv_complex128 base, dv_complex128 exponent) {
    double real = creal(exponent);
    bool is_whole = cimag(exponent) == 0 && real == trunc(real);
    if (base == 0 && real > 0)
        return 0;
    if (cimag(base) == 0 && cimag(exponent) == 0 && (creal(base) >= 0 || is_whole))
        return pow(creal(base), real);
    if (is_whole && fabs(real) <= LARGEST_MULTIPLIED_POWER)
        return whole_power(real < 0 ? 1 / base : base, (int)fabs(real));
    return cexp(dv_complex_product(exponent, clog(base)));
}

/* The modulus is exact for whole real parts, as long as it is in range. */
dv_complex128 DV_COMPLEX_MATH(exp2)(dv_complex128 x) {
    double modulus = exp2(creal(x));
    return isnormal(modulus) ? modulus * cexp(dv_complex_from_parts(0, cimag(x) * log(2)))
                             : cexp(x * log(2));
}

/* exp(a) cos(b) - 1 is expm1(a) cos(b) - 2 sin(b / 2)^2, of which no term is near 1. */
dv_complex128 DV_COMPLEX_MATH(expm1)(dv_complex128 x) {
    double a = creal(x), b = cimag(x);
    if (!(fabs(a) < 1))
        return cexp(x) - 1.0;
    double half_sine = sin(b / 2);
    return dv_complex_from_parts(expm1(a) * cos(b) - 2 * half_sine * half_sine, exp(a) * sin(b));
}

/* |1 + x|^2 - 1 is a (2 + a) + b^2. */
dv_complex128 DV_COMPLEX_MATH(log1p)(dv_complex128 x) {
    double a = creal(x), b = cimag(x);
    if (!(fabs(a) < 0.5 && fabs(b) < 0.5))
        return clog(dv_complex_from_parts(1 + a, b));
    return dv_complex_from_parts(log1p(a * (2 + a) + b * b) / 2, atan2(b, 1 + a));
}
