/* What the kernels share. Functions that take a scope record their errors in it. */
#ifndef DERIVC_OPS_SUPPORT_H
#define DERIVC_OPS_SUPPORT_H

#include "loops/matrix.h"

#include <derivc/kernel.h>
#include <derivc_kernels.h>

#include <inttypes.h>

/* Subsets of DV_DTYPES, from which a kernel makes one function per dtype and a table of them. */
#define DV_FLOATING_DTYPES(X)     \
    X(DV_FLOAT32, float32, float) \
    X(DV_FLOAT64, float64, double)

#define DV_COMPLEX_DTYPES(X)                   \
    X(DV_COMPLEX64, complex64, float _Complex) \
    X(DV_COMPLEX128, complex128, double _Complex)

#define DV_ORDERED_DTYPES(X)    \
    X(DV_BOOL, bool, bool)      \
    X(DV_UINT8, uint8, uint8_t) \
    X(DV_INT32, int32, int32_t) \
    X(DV_INT64, int64, int64_t) \
    DV_FLOATING_DTYPES(X)

/* For arithmetic, integers are read as unsigned, so that overflow wraps and is not undefined. */
#define DV_UNSIGNED_DTYPES(X)    \
    X(DV_UINT8, uint8, uint8_t)  \
    X(DV_INT32, int32, uint32_t) \
    X(DV_INT64, int64, uint64_t)
#define DV_WRAPPING_DTYPES(X) DV_UNSIGNED_DTYPES(X) DV_FLOATING_DTYPES(X)

#define DV_ADDABLE_DTYPES(X) \
    X(DV_BOOL, bool, bool)   \
    DV_WRAPPING_DTYPES(X)    \
    DV_COMPLEX_DTYPES(X)

/* About the most terms that are added one by one in single precision. */
enum { DV_PLAIN_SUM_LIMIT = 1024 };

/* Fails with DV_ERROR_ARGUMENT, and gives NULL. */
#define DV_REJECT(scope, ...) dv_fail(scope, DV_ERROR_ARGUMENT, __VA_ARGS__)

/* Whether the condition holds; if it does not, the message is recorded as for DV_REJECT. */
#define DV_REQUIRE(scope, condition, ...) ((condition) || (DV_REJECT(scope, __VA_ARGS__), false))

/* For a kernel that `is: accumulating`, before it calls another. If it `can_add`, this may give a
 * contiguous tensor of that dtype and shape, to which it must add its result, and then return. */
dv_tensor *dv_take_offered_sum(dv_scope *scope, bool can_add, dv_dtype dtype, dv_ints shape);

static inline dv_dtype dv_dtype_or(dv_dtype dtype, dv_dtype fallback) {
    return dtype == DV_NO_DTYPE ? fallback : dtype;
}

/* `dim` is not negative. A zero-dimensional tensor counts as one line of one element. */
static inline int64_t dv_line_length(const dv_tensor *tensor, int64_t dim) {
    return dv_rank(tensor) == 0 ? 1 : dv_shape(tensor).items[dim];
}

/* An element of an array of float32 or float64, for kernels that touch too few to need a loop each.
 */
static inline double dv_get_real(dv_dtype dtype, const void *values, int64_t i) {
    return dtype == DV_FLOAT32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

static inline void dv_set_real(dv_dtype dtype, void *values, int64_t i, double value) {
    if (dtype == DV_FLOAT32)
        ((float *)values)[i] = (float)value;
    else
        ((double *)values)[i] = value;
}

bool dv_has_shape(const dv_tensor *tensor, dv_ints shape);
/* These fail with a message that calls the tensor `name`. */
bool dv_require_shape(dv_scope *scope, const char *name, const dv_tensor *tensor, dv_ints shape);
bool dv_require_dtype(dv_scope *scope, const char *name, const dv_tensor *tensor, dv_dtype dtype);
/* Fails on complex numbers. */
bool dv_require_ordered(dv_scope *scope, const dv_tensor *tensor);
bool dv_require_rank_fits(dv_scope *scope, int64_t rank);

/* A contiguous copy, broadcast to `shape`. */
dv_tensor *dv_new_copy(dv_scope *scope, const dv_tensor *source, dv_dtype dtype, dv_ints shape);

/* Copies `values`, called `name` in messages, into `part`, a view of `whole` of the same shape.
 * Returns `whole`, or NULL if that fails or `part` is NULL. */
dv_tensor *dv_overwrite_part(dv_scope *scope, dv_tensor *whole, dv_tensor *part, const char *name,
                             const dv_tensor *values);

/* Sets DV_MAX_RANK flags to whether `dims` names them. Fails on a bad or repeated dimension. */
bool dv_mark_dimensions(dv_scope *scope, dv_ints dims, int64_t rank, bool *marked);

/* A tensor's geometry as a value, to edit and then make a view or a shape of. */
typedef struct {
    int64_t rank;
    int64_t offset;
    int64_t sizes[DV_MAX_RANK];
    int64_t strides[DV_MAX_RANK];
} dv_geometry;

dv_geometry dv_geometry_of(const dv_tensor *tensor);
/* For the commonest small ops: it does not clear the items past the rank, but for a first one. */
void dv_read_geometry(const dv_tensor *tensor, dv_geometry *geometry);
void dv_remove_dimension(dv_geometry *geometry, int64_t dim);
dv_tensor *dv_view_with_geometry(dv_scope *scope, const dv_tensor *source,
                                 const dv_geometry *geometry);

static inline dv_ints dv_geometry_shape(const dv_geometry *geometry) {
    return (dv_ints){geometry->sizes, geometry->rank};
}

/* For a tensor that is not empty. `dim` is not negative. */
dv_line_shape dv_lines_along(const dv_tensor *tensor, int64_t dim);

/* dv_parallel_for, where each part gets `scratch_size` bytes of its own that start a cache line. */
typedef void dv_range_function(const void *work, int64_t start, int64_t end, void *scratch);
void dv_share_work(dv_scope *scope, dv_range_function *function, const void *work, int64_t count,
                   int64_t item_cost, int64_t scratch_size);

/* Pairwise, so the rounding error grows with the logarithm of the count. */
double dv_sum_doubles(const double *values, int64_t count);

#endif
