#include "remap.h"

#include "support.h"

/* Handles one block of a contiguous source and target: `count` rows of the target, of `width`
 * elements each. */
typedef void block_function(void *source, void *target, const int64_t *reads, int64_t count,
                            int64_t width);

#define DEFINE_BLOCK(name, type, statement)                                           \
    static void name(void *source, void *target, const int64_t *reads, int64_t count, \
                     int64_t width) {                                                 \
        for (int64_t row = 0; row < count; row++) {                                   \
            type *source_row = (type *)source + reads[row] * width;                   \
            type *target_row = (type *)target + row * width;                          \
            for (int64_t i = 0; i < width; i++)                                       \
                statement;                                                            \
        }                                                                             \
    }
#define DEFINE_BOTH(enumerator, name, type)                        \
    DEFINE_BLOCK(read_##name, type, target_row[i] = source_row[i]) \
    DEFINE_BLOCK(add_back_##name, type, source_row[i] += target_row[i])
#define LIST_BOTH(enumerator, name, type) [enumerator] = {read_##name, add_back_##name},
DV_ADDABLE_DTYPES(DEFINE_BOTH)
static const struct {
    block_function *read, *add_back;
} functions[DV_DTYPE_COUNT] = {DV_ADDABLE_DTYPES(LIST_BOTH)};

static void visit_blocks(dv_scope *scope, block_function *visit, const dv_tensor *source,
                         const dv_tensor *target, dv_remapping remapping) {
    if (dv_failed(scope) || dv_numel(target) == 0)
        return;
    int64_t *reads = dv_scratch(scope, remapping.target_length, sizeof *reads);
    if (!reads)
        return;
    for (int64_t i = 0; i < remapping.target_length; i++)
        reads[i] = remapping.fold(i - remapping.shift, remapping.source_length);

    int64_t blocks = 1;
    for (int64_t dim = 0; dim < remapping.dim; dim++)
        blocks *= dv_line_length(target, dim);
    int64_t width = dv_numel(target) / blocks / remapping.target_length;
    int64_t row_bytes = width * (int64_t)dv_dtype_size(dv_dtype_of(target));
    for (int64_t block = 0; block < blocks; block++)
        visit((char *)dv_data(source) + block * remapping.source_length * row_bytes,
              (char *)dv_data(target) + block * remapping.target_length * row_bytes, reads,
              remapping.target_length, width);
}

dv_tensor *dv_remap(dv_scope *scope, dv_tensor *source, dv_remapping remapping) {
    if (!source)
        return NULL;
    dv_dtype dtype = dv_dtype_of(source);
    dv_geometry resized = dv_geometry_of(source);
    resized.sizes[remapping.dim] = remapping.target_length;
    dv_tensor *target = dv_new_tensor(scope, dtype, dv_geometry_shape(&resized));
    visit_blocks(scope, functions[dtype].read, dv_packed(scope, source, dtype), target, remapping);
    return dv_failed(scope) ? NULL : target;
}

dv_tensor *dv_remap_adjoint(dv_scope *scope, dv_tensor *target, dv_remapping remapping) {
    if (!target)
        return NULL;
    dv_dtype dtype = dv_dtype_of(target);
    dv_geometry resized = dv_geometry_of(target);
    resized.sizes[remapping.dim] = remapping.source_length;
    dv_tensor *source = dv_new_zeroed(scope, dtype, dv_geometry_shape(&resized));
    visit_blocks(scope, functions[dtype].add_back, source, dv_packed(scope, target, dtype),
                 remapping);
    return dv_failed(scope) ? NULL : source;
}
