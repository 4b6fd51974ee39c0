/* Rebuilding one dimension from a rule that says where each position reads, and the adjoint. */
#ifndef DERIVC_KERNELS_REMAP_H
#define DERIVC_KERNELS_REMAP_H

#include <derivc/types.h>

typedef struct {
    int64_t dim;
    int64_t source_length, target_length;
    /* Position `i` of the target reads `fold(i - shift, source_length)`, which must be in range. */
    int64_t shift;
    int64_t (*fold)(int64_t position, int64_t length);
} dv_remapping;

/* Both return a new tensor, or NULL with an error; they pass a NULL tensor on. */
dv_tensor *dv_remap(dv_scope *scope, dv_tensor *source, dv_remapping remapping);
/* Adds each element of `target` to the place that it would be read from. */
dv_tensor *dv_remap_adjoint(dv_scope *scope, dv_tensor *target, dv_remapping remapping);

#endif
