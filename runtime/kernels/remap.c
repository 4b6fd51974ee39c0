#include "remap.h"

#include "indexing.h"
#include "support.h"

/* Reads `given` as the source, or adds it up as the target. */
static dv_tensor *apply(dv_scope *scope, dv_access access, dv_tensor *given,
                        dv_remapping remapping) {
    if (!given)
        return NULL;
    bool reading = access == DV_READ;
    dv_dtype dtype = dv_dtype_of(given);
    dv_geometry resized = dv_geometry_of(given);
    resized.sizes[remapping.dim] = reading ? remapping.target_length : remapping.source_length;
    dv_tensor *result =
        (reading ? dv_new_tensor : dv_new_zeroed)(scope, dtype, dv_geometry_shape(&resized));
    if (dv_numel(result) == 0)
        return result;
    given = dv_packed(scope, given, dtype);
    int64_t *positions = dv_scratch(scope, remapping.target_length, sizeof *positions);
    if (!given || !positions)
        return NULL;
    for (int64_t i = 0; i < remapping.target_length; i++)
        positions[i] = remapping.fold(i - remapping.shift, remapping.source_length);
    dv_access_rows(access, reading ? given : result, remapping.dim, positions,
                   reading ? result : given);
    return result;
}

dv_tensor *dv_remap(dv_scope *scope, dv_tensor *source, dv_remapping remapping) {
    return apply(scope, DV_READ, source, remapping);
}

dv_tensor *dv_remap_adjoint(dv_scope *scope, dv_tensor *target, dv_remapping remapping) {
    return apply(scope, DV_ADD, target, remapping);
}
