/* Between complex numbers and pairs of real ones. */
#include "ops/support.h"

#include <derivc/generated.h>

dv_tensor *dv_view_as_real_cpu(dv_scope *scope, dv_tensor *self) {
    dv_geometry view = dv_geometry_of(self);
    if (!dv_require_rank_fits(scope, view.rank + 1))
        return NULL;
    /* A stride that is never stepped along may be too large to double. */
    bool is_empty = dv_numel(self) == 0;
    for (int64_t dim = 0; dim < view.rank; dim++)
        view.strides[dim] = is_empty || view.sizes[dim] == 1 ? 2 : 2 * view.strides[dim];
    view.sizes[view.rank] = 2;
    view.strides[view.rank++] = 1;
    return dv_new_typed_view(scope, self, dv_real_dtype(dv_dtype_of(self)),
                             dv_geometry_shape(&view), (dv_ints){view.strides, view.rank},
                             is_empty ? 0 : 2 * view.offset);
}

static dv_dtype complex_dtype_for(const dv_tensor *parts) {
    return dv_promote_dtypes(dv_dtype_of(parts), DV_COMPLEX64);
}

dv_tensor *dv_view_as_complex_cpu(dv_scope *scope, dv_tensor *self) {
    dv_geometry view = dv_geometry_of(self);
    if (view.rank == 0 || view.sizes[--view.rank] != 2)
        return DV_REJECT(scope, "the last dimension of %s must have size 2",
                         dv_describe(self).text);
    bool is_paired = view.strides[view.rank] == 1 && view.offset % 2 == 0;
    for (int64_t dim = 0; dim < view.rank; dim++) {
        is_paired &= view.sizes[dim] == 1 || view.strides[dim] % 2 == 0;
        view.strides[dim] /= 2;
    }
    if (!is_paired && dv_numel(self) > 0 && !dv_is_symbolic_zero(self))
        return DV_REJECT(scope,
                         "needs a last stride of 1, and the other strides and the offset even, but "
                         "they are %s and %" PRId64 "; clone the tensor",
                         dv_describe_ints(dv_strides(self)).text, view.offset);
    return dv_new_typed_view(scope, self, complex_dtype_for(self), dv_geometry_shape(&view),
                             (dv_ints){view.strides, view.rank}, view.offset / 2);
}

typedef void run_function(const dv_iterator *run);

#define DEFINE_PAIR(enumerator, name, type)             \
    static void pair_##name(const dv_iterator *run) {   \
        type *restrict parts = (type *)run->data[0];    \
        for (int64_t i = 0; i < run->length; i++) {     \
            parts[2 * i] = DV_AT(type, *run, 1, i);     \
            parts[2 * i + 1] = DV_AT(type, *run, 2, i); \
        }                                               \
    }
#define LIST_PAIR(enumerator, name, type) [enumerator] = pair_##name,
DV_FLOATING_DTYPES(DEFINE_PAIR)
static run_function *const pair_run[DV_DTYPE_COUNT] = {DV_FLOATING_DTYPES(LIST_PAIR)};

dv_tensor *dv_complex_cpu(dv_scope *scope, dv_tensor *real, dv_tensor *imag) {
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(real), dv_shape(imag));
    if (dv_failed(scope) || !dv_require_dtype(scope, "imag", imag, dv_dtype_of(real)))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, complex_dtype_for(real), shape);
    if (!result)
        return NULL;
    dv_iterator run;
    for (dv_iterate(&run, shape, DV_TENSORS(result, real, imag)); dv_next_run(&run);)
        pair_run[dv_dtype_of(real)](&run);
    return result;
}
