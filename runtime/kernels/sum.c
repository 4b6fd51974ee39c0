/* Sums. Each stretch of neighbouring reduced dimensions takes one pass, which reads memory in order
 * and adds pairwise, whichever dimensions they are. */
#include "support.h"

#include <string.h>

enum {
    LANES = 16,      /* independent running totals */
    RUN_BLOCK = 512, /* the longest run that is not halved */
    ROW_BLOCK = 32,  /* the most rows that are not halved */
    TILE = 512,      /* the columns that are summed together */
};

/* A contiguous tensor seen as three dimensions, of which the middle one is summed. */
typedef struct {
    int64_t outer, middle, inner;
} block_shape;

#define ELEMENT float
#define TYPED(name) name##_float32
#include "sum_typed.h"

#define ELEMENT double
#define TYPED(name) name##_float64
#include "sum_typed.h"

#define ELEMENT uint64_t
#define TYPED(name) name##_int64
#include "sum_typed.h" /* NOLINT(readability-duplicate-include) */

double dv_sum_doubles(const double *values, int64_t count) {
    return sum_run_float64(values, count);
}

static void sum_middle(dv_tensor *target, const dv_tensor *source, block_shape shape) {
    dv_dtype dtype = dv_dtype_of(source);
    if (dv_dtype_is_complex(dtype))
        shape.inner *= 2; /* the real and imaginary parts are columns like any others */
    if (dtype == DV_FLOAT32 || dtype == DV_COMPLEX64)
        sum_middle_float32(dv_data(target), dv_data(source), shape);
    else if (dtype == DV_FLOAT64 || dtype == DV_COMPLEX128)
        sum_middle_float64(dv_data(target), dv_data(source), shape);
    else
        sum_middle_int64(dv_data(target), dv_data(source), shape);
}

/* Sums `source`, which is contiguous and not empty, into a new tensor of `result_shape`. */
static dv_tensor *sum_stretches(dv_scope *scope, dv_tensor *source, const bool *reduced,
                                dv_ints result_shape) {
    dv_dtype dtype = dv_dtype_of(source);
    const int64_t *sizes = dv_shape(source).items;
    int64_t dim = dv_rank(source) - 1;
    block_shape shape = {.outer = dv_numel(source), .inner = 1};
    for (;;) {
        for (; dim >= 0 && !reduced[dim]; dim--) {
            shape.inner *= sizes[dim];
            shape.outer /= sizes[dim];
        }
        for (shape.middle = 1; dim >= 0 && (reduced[dim] || sizes[dim] == 1); dim--)
            shape.middle *= sizes[dim];
        shape.outer /= shape.middle;

        bool last = true;
        for (int64_t earlier = 0; earlier <= dim; earlier++)
            last = last && !reduced[earlier];
        dv_tensor *target =
            dv_new_tensor(scope, dtype, last ? result_shape : DV_SHAPE(shape.outer, shape.inner));
        if (!target)
            return NULL;
        sum_middle(target, source, shape);
        if (last)
            return target;
        source = target;
    }
}

static dv_dtype accumulator_for(dv_dtype dtype) {
    return dv_dtype_is_floating(dtype) || dv_dtype_is_complex(dtype) ? dtype : DV_INT64;
}

dv_tensor *dv_sum_dim_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim, bool keepdim,
                          dv_dtype dtype) {
    bool reduced[DV_MAX_RANK];
    dv_geometry result = dv_geometry_of(self);
    if (!dv_mark_dimensions(scope, dim, result.rank, reduced))
        return NULL;
    for (int64_t each = result.rank - 1; each >= 0; each--) {
        reduced[each] = reduced[each] || dim.count <= 0; /* no dimensions means all */
        if (reduced[each] && keepdim)
            result.sizes[each] = 1;
        else if (reduced[each])
            dv_remove_dimension(&result, each);
    }
    dtype = dv_dtype_or(dtype, accumulator_for(dv_dtype_of(self)));
    if (dv_numel(self) == 0)
        return dv_new_zeroed(scope, dtype, dv_geometry_shape(&result));

    /* Elements become `dtype` before they are added, which matters when that is bool. */
    dv_tensor *terms = dv_packed(scope, self, dtype);
    terms = terms ? dv_packed(scope, terms, accumulator_for(dtype)) : NULL;
    dv_tensor *total =
        terms ? sum_stretches(scope, terms, reduced, dv_geometry_shape(&result)) : NULL;
    return total ? dv_packed(scope, total, dtype) : NULL;
}

dv_tensor *dv_sum_cpu(dv_scope *scope, dv_tensor *self, dv_dtype dtype) {
    return dv_sum_dim_cpu(scope, self, DV_EMPTY(dv_ints), false, dtype);
}
