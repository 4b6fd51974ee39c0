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

const uint8_t dv_categories[DV_DTYPE_COUNT] = {
    [DV_BOOL] = DV_CATEGORY_BOOL,         [DV_UINT8] = DV_CATEGORY_INTEGER,
    [DV_INT32] = DV_CATEGORY_INTEGER,     [DV_INT64] = DV_CATEGORY_INTEGER,
    [DV_FLOAT32] = DV_CATEGORY_FLOATING,  [DV_FLOAT64] = DV_CATEGORY_FLOATING,
    [DV_COMPLEX64] = DV_CATEGORY_COMPLEX, [DV_COMPLEX128] = DV_CATEGORY_COMPLEX,
};

/* What the dtype of a row makes with that of each column. A new dtype adds one of each. */
/* clang-format off */
#define ROW(b, u8, i32, i64, f32, f64, c64, c128)                                           \
    {[DV_BOOL] = (b), [DV_UINT8] = (u8), [DV_INT32] = (i32), [DV_INT64] = (i64),            \
     [DV_FLOAT32] = (f32), [DV_FLOAT64] = (f64), [DV_COMPLEX64] = (c64), [DV_COMPLEX128] = (c128)}
enum {
    B = DV_BOOL, U8 = DV_UINT8, I32 = DV_INT32, I64 = DV_INT64,
    F32 = DV_FLOAT32, F64 = DV_FLOAT64, C64 = DV_COMPLEX64, C128 = DV_COMPLEX128,
};
static const uint8_t promotions[DV_DTYPE_COUNT][DV_DTYPE_COUNT] = {
    [B]    = ROW(B,    U8,   I32,  I64,  F32,  F64,  C64,  C128),
    [U8]   = ROW(U8,   U8,   I32,  I64,  F32,  F64,  C64,  C128),
    [I32]  = ROW(I32,  I32,  I32,  I64,  F32,  F64,  C64,  C128),
    [I64]  = ROW(I64,  I64,  I64,  I64,  F32,  F64,  C64,  C128),
    [F32]  = ROW(F32,  F32,  F32,  F32,  F32,  F64,  C64,  C128),
    [F64]  = ROW(F64,  F64,  F64,  F64,  F64,  F64,  C128, C128),
    [C64]  = ROW(C64,  C64,  C64,  C64,  C64,  C128, C64,  C128),
    [C128] = ROW(C128, C128, C128, C128, C128, C128, C128, C128),
};
/* clang-format on */

dv_dtype dv_promote_dtypes(dv_dtype left, dv_dtype right) {
    if (left == DV_NO_DTYPE || (unsigned)right >= DV_DTYPE_COUNT)
        return right;
    if (right == DV_NO_DTYPE || (unsigned)left >= DV_DTYPE_COUNT)
        return left;
    return (dv_dtype)promotions[left][right];
}
