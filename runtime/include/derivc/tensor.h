/* Getting values into and out of tensors. Buffers are in row-major order. */
#ifndef DERIVC_TENSOR_H
#define DERIVC_TENSOR_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* A new tensor, owned by the scope, with a copy of the values. */
DV_API dv_tensor *dv_from_data(dv_scope *scope, dv_dtype dtype, const void *values, dv_ints shape);
DV_API dv_tensor *dv_from_f32(dv_scope *scope, const float *values, dv_ints shape);
DV_API dv_tensor *dv_from_f64(dv_scope *scope, const double *values, dv_ints shape);
DV_API dv_tensor *dv_from_i64(dv_scope *scope, const int64_t *values, dv_ints shape);
DV_API dv_tensor *dv_from_c64(dv_scope *scope, const dv_complex64 *values, dv_ints shape);
DV_API dv_tensor *dv_from_c128(dv_scope *scope, const dv_complex128 *values, dv_ints shape);

/* Copies the elements out, converted to `dtype`. Reading complex elements as real ones keeps their
 * real parts. Fails on a sparse tensor, and unless the tensor has exactly `count` elements. */
DV_API DV_MUST_CHECK dv_status dv_read(dv_scope *scope, const dv_tensor *tensor, dv_dtype dtype,
                                       void *values, int64_t count);
DV_API DV_MUST_CHECK dv_status dv_read_f32(dv_scope *scope, const dv_tensor *tensor, float *values,
                                           int64_t count);
DV_API DV_MUST_CHECK dv_status dv_read_f64(dv_scope *scope, const dv_tensor *tensor, double *values,
                                           int64_t count);
DV_API DV_MUST_CHECK dv_status dv_read_i64(dv_scope *scope, const dv_tensor *tensor,
                                           int64_t *values, int64_t count);
DV_API DV_MUST_CHECK dv_status dv_read_c64(dv_scope *scope, const dv_tensor *tensor,
                                           dv_complex64 *values, int64_t count);
DV_API DV_MUST_CHECK dv_status dv_read_c128(dv_scope *scope, const dv_tensor *tensor,
                                            dv_complex128 *values, int64_t count);
/* Reads the only element of a tensor that is not complex. */
DV_API DV_MUST_CHECK dv_status dv_item(dv_scope *scope, const dv_tensor *tensor, double *value);

/* What a tensor is; dv_numel counts its elements. These cannot fail: for NULL and DV_NONE they give
 * zero or DV_NO_DTYPE. */
DV_API dv_dtype dv_dtype_of(const dv_tensor *tensor);
DV_API int64_t dv_rank(const dv_tensor *tensor);
DV_API int64_t dv_numel(const dv_tensor *tensor);
DV_API bool dv_is_sparse(const dv_tensor *tensor);
/* The size of each dimension, valid for as long as the tensor is. Empty for NULL and DV_NONE. */
DV_API dv_ints dv_shape(const dv_tensor *tensor);

DV_END_DECLARATIONS

#endif
