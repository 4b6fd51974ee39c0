#include <derivc/generated/script.h>
#include <stdio.h>

int64_t dv_ints_sum(dv_ints items) {
    int64_t sum = 0;
    for (int64_t i = 0; i < items.count; i++)
        if (__builtin_add_overflow(sum, items.items[i], &sum))
            return INT64_MAX;
    return sum;
}

int64_t dv_ints_product(dv_ints items) {
    int64_t product = 1;
    for (int64_t i = 0; i < items.count; i++)
        if (__builtin_mul_overflow(product, items.items[i], &product))
            product = INT64_MAX;
    return product;
}

int64_t dv_range_length(dv_scope *scope, int64_t start, int64_t stop, int64_t step) {
    if (step == 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the step of a range or a slice is zero");
    if (step == 0 || (step > 0 ? start >= stop : start <= stop))
        return 0;
    uint64_t distance =
        step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    uint64_t length = (distance - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
    return length > INT64_MAX ? INT64_MAX : (int64_t)length;
}

int64_t dv_nonzero_divisor(dv_scope *scope, int64_t divisor) {
    if (divisor == 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "an integer is divided by zero");
    return divisor ? divisor : 1;
}

#define APPLY(left, operation, right)        \
    ((operation) == '+'   ? (left) + (right) \
     : (operation) == '-' ? (left) - (right) \
     : (operation) == '*' ? (left) * (right) \
                          : (left) / (right))

DV_COMPACT dv_scalar dv_scalar_arithmetic(dv_scalar left, char operation, dv_scalar right) {
    if (left.kind == DV_SCALAR_COMPLEX || right.kind == DV_SCALAR_COMPLEX) {
        double _Complex result =
            APPLY(dv_scalar_to_complex(left), operation, dv_scalar_to_complex(right));
        return dv_scalar_of_complex(result);
    }
    if (operation == '/' || !dv_is_integer_scalar(left) || !dv_is_integer_scalar(right))
        return dv_float(APPLY(dv_scalar_to_float(left), operation, dv_scalar_to_float(right)));
    return dv_int((int64_t)APPLY((uint64_t)left.integer, operation, (uint64_t)right.integer));
}

DV_COMPACT dv_text dv_describe_scalar(dv_scalar scalar) {
    dv_text text = {"None"};
    if (scalar.kind == DV_SCALAR_BOOL)
        snprintf(text.text, sizeof text.text, "%s", scalar.integer ? "True" : "False");
    else if (scalar.kind == DV_SCALAR_INT)
        snprintf(text.text, sizeof text.text, "%lld", (long long)scalar.integer);
    else if (scalar.kind == DV_SCALAR_FLOAT)
        snprintf(text.text, sizeof text.text, "%g", scalar.real);
    else if (scalar.kind == DV_SCALAR_COMPLEX)
        snprintf(text.text, sizeof text.text, "%g%+gi", scalar.real, scalar.imaginary);
    return text;
}
