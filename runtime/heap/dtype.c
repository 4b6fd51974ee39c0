#include "heap/tensor.h"

#define SIZE(enumerator, name, type) [enumerator] = sizeof(type),
const uint8_t dv_element_sizes[DV_DTYPE_COUNT] = {DV_DTYPES(SIZE)};

#define NAME(enumerator, name, type) [enumerator] = #name,
static const char *const names[DV_DTYPE_COUNT] = {"none", DV_DTYPES(NAME)};

const char *dv_dtype_name(dv_dtype dtype) {
    return names[(unsigned)dtype < DV_DTYPE_COUNT ? dtype : DV_NO_DTYPE];
}

size_t dv_dtype_size(dv_dtype dtype) {
    return (unsigned)dtype < DV_DTYPE_COUNT ? dv_element_sizes[dtype] : 0;
}

/* Each dtype can stand in for those before it, except that complex64 is too narrow for float64. */
dv_dtype dv_promote_dtypes(dv_dtype left, dv_dtype right) {
    dv_dtype higher = left > right ? left : right;
    if (higher == DV_COMPLEX64 && (left == DV_FLOAT64 || right == DV_FLOAT64))
        return DV_COMPLEX128;
    return higher;
}
