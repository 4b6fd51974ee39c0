#include "ops/convolution/patches.h"

#include "loops/routines.h"
#include "ops/support.h"

/* The pixels of one slice that one tap reads: `rows` runs of `length` elements. In the matrix, a
 * run is contiguous. */
typedef struct {
    int64_t rows, length;
    int64_t image_row_step, image_step, patch_row_step;
} block;

typedef void block_function(char *image, char *patches, const block *shape);

enum { LANES = 4 };

/* The loop over LANES has a constant length, so compilers turn it into vector code. */
#define DEFINE_BLOCKS(enumerator, name, type)                                            \
    static void extract_##name(char *image, char *patches, const block *shape) {         \
        for (int64_t row = 0; row < shape->rows; row++) {                                \
            const type *from = (type *)image + row * shape->image_row_step;              \
            type *to = (type *)patches + row * shape->patch_row_step;                    \
            for (int64_t i = 0; i < shape->length; i++)                                  \
                to[i] = from[i * shape->image_step];                                     \
        }                                                                                \
    }                                                                                    \
    static inline void add_run_##name(type *restrict to, const type *restrict from,      \
                                      int64_t length, int64_t step) {                    \
        int64_t i = 0;                                                                   \
        for (; step == 1 && i + LANES <= length; i += LANES)                             \
            for (int lane = 0; lane < LANES; lane++)                                     \
                to[i + lane] += from[i + lane];                                          \
        for (; i < length; i++)                                                          \
            to[i * step] += from[i];                                                     \
    }                                                                                    \
    static void add_##name(char *image, char *patches, const block *shape) {             \
        for (int64_t row = 0; row < shape->rows; row++)                                  \
            add_run_##name((type *)image + row * shape->image_row_step,                  \
                           (type *)patches + row * shape->patch_row_step, shape->length, \
                           shape->image_step);                                           \
    }
#define LIST_EXTRACT(enumerator, name, type) [enumerator] = extract_##name,
#define LIST_ADD(enumerator, name, type) [enumerator] = add_##name,
DV_ADDABLE_DTYPES(DEFINE_BLOCKS)
static block_function *const extract_block[DV_DTYPE_COUNT] = {DV_ADDABLE_DTYPES(LIST_EXTRACT)};
static block_function *const add_block[DV_DTYPE_COUNT] = {DV_ADDABLE_DTYPES(LIST_ADD)};

#define DEFINE_VECTOR_EXTRACT(enumerator, name, type)                                 \
    static void copy_##name(char *image, char *patches, const block *shape) {         \
        dv_matrix pixels = {image, shape->rows, shape->length, shape->image_row_step, \
                            shape->image_step};                                       \
        dv_copy_block_for(enumerator)(patches, shape->patch_row_step, &pixels);       \
    }
DV_FLOATING_DTYPES(DEFINE_VECTOR_EXTRACT)

typedef struct {
    const dv_windows *windows;
    block_function *move;
    int64_t element_size, channels;
    char *image, *patches;
} transfer;

static void transfer_tap(const transfer *work, int64_t tap) {
    const dv_windows *windows = work->windows;
    const dv_window_axis *depth = &windows->axes[DV_DEPTH], *height = &windows->axes[DV_HEIGHT],
                         *width = &windows->axes[DV_WIDTH];
    int64_t x = tap % width->kernel, y = tap / width->kernel % height->kernel,
            z = tap / width->kernel / height->kernel;
    dv_range slices = dv_windows_inside(depth, z), rows = dv_windows_inside(height, y),
             columns = dv_windows_inside(width, x);
    block shape = {
        .rows = rows.end - rows.first,
        .length = columns.end - columns.first,
        .image_row_step = height->stride * width->length,
        .image_step = width->stride,
        .patch_row_step = width->count,
    };
    if (shape.rows == 0 || shape.length == 0)
        return;
    for (int64_t slice = slices.first; slice < slices.end; slice++) {
        int64_t line = dv_tap_position(depth, slice, z) * height->length +
                       dv_tap_position(height, rows.first, y);
        int64_t pixel = line * width->length + dv_tap_position(width, columns.first, x);
        int64_t window = (slice * height->count + rows.first) * width->count + columns.first;
        for (int64_t channel = 0; channel < work->channels; channel++) {
            int64_t matrix_row = channel * windows->taps + tap;
            work->move(work->image + (channel * windows->pixels + pixel) * work->element_size,
                       work->patches + (matrix_row * windows->count + window) * work->element_size,
                       &shape);
        }
    }
}

/* `move` writes only one of the two buffers. */
static void transfer_all(const dv_windows *windows, block_function *move, dv_dtype dtype,
                         int64_t channels, const void *image, const void *patches) {
    if (channels == 0 || windows->count == 0)
        return;
    transfer work = {windows,  move,          (int64_t)dv_dtype_size(dtype),
                     channels, (char *)image, (char *)patches};
    for (int64_t tap = 0; tap < windows->taps; tap++)
        transfer_tap(&work, tap);
}

void dv_extract_patches(const dv_windows *windows, dv_dtype dtype, int64_t channels,
                        const void *image, void *patches) {
    block_function *copy = dtype == DV_FLOAT32 ? copy_float32 : copy_float64;
    transfer_all(windows, dv_dtype_is_floating(dtype) ? copy : extract_block[dtype], dtype,
                 channels, image, patches);
}

void dv_add_patches(const dv_windows *windows, dv_dtype dtype, int64_t channels,
                    const void *patches, void *image) {
    transfer_all(windows, add_block[dtype], dtype, channels, image, patches);
}

dv_tensor *dv_extract_patches_cpu(dv_scope *scope, dv_tensor *self, dv_ints counts,
                                  dv_ints kernel_size, dv_ints stride, dv_ints padding,
                                  dv_ints dilation) {
    dv_ints shape = dv_shape(self);
    dv_window_lists lists = {
        dv_spatial_sizes(shape), counts, kernel_size, stride, padding, dilation};
    dv_windows windows;
    if (!dv_read_windows(scope, lists, &windows))
        return NULL;
    dv_tensor *result =
        dv_new_zeroed(scope, dv_dtype_of(self),
                      DV_SHAPE(shape.items[0], shape.items[1], windows.taps, windows.count));
    if (dv_numel(result) > 0)
        dv_extract_patches(&windows, dv_dtype_of(self), shape.items[0] * shape.items[1],
                           dv_data(self), dv_data(result));
    return result;
}

dv_tensor *dv_add_patches_cpu(dv_scope *scope, dv_tensor *self, dv_ints shape, dv_ints counts,
                              dv_ints kernel_size, dv_ints stride, dv_ints padding,
                              dv_ints dilation) {
    dv_window_lists lists = {
        dv_spatial_sizes(shape), counts, kernel_size, stride, padding, dilation};
    dv_windows windows;
    if (!dv_read_windows(scope, lists, &windows) ||
        !dv_require_shape(scope, "self", self,
                          DV_SHAPE(shape.items[0], shape.items[1], windows.taps, windows.count)))
        return NULL;
    dv_tensor *result = dv_new_zeroed(scope, dv_dtype_of(self), shape);
    if (dv_numel(result) > 0)
        dv_add_patches(&windows, dv_dtype_of(self), shape.items[0] * shape.items[1], dv_data(self),
                       dv_data(result));
    return result;
}
