/* A plane of pixels and one of windows are each laid on a canvas, of the size of the padded image.
 * With strides of 1, a tap is then one offset in the flattened canvas. */
#include "ops/convolution/depthwise.h"

#include "ops/convolution/routines.h"
#include "ops/matmul/gemm.h"
#include "ops/matmul/routines.h"
#include "ops/support.h"

#include <math.h>
#include <string.h>

/* The weight's gradient is added up in pieces that stay in the cache. */
enum { PIECE = 4096 };

/* The part of a plane that lies on the canvas, and where it starts there. */
typedef struct {
    int64_t lengths[DV_WINDOW_AXES], inside[DV_WINDOW_AXES];
    int64_t size, corner;
} placement;

typedef struct {
    dv_tensor *const *tensors;
    dv_convolution_operand wanted;
    const dv_windows *windows;
    dv_dtype dtype;
    int64_t element_size, samples, channels;
    int64_t pitches[DV_WINDOW_AXES];
    placement image, output;
    int64_t *offsets;
    int64_t length; /* of a canvas, in whole steps of a stencil */
    int64_t margin; /* of zeros, on each side of a canvas */
} job;

static char *plane_of(const job *work, dv_convolution_operand operand, int64_t index,
                      int64_t size) {
    return (char *)dv_data(work->tensors[operand]) + index * size * work->element_size;
}

static void move_plane(const job *work, dv_convolution_operand operand, int64_t index,
                       char *canvas) {
    const placement *place = operand == DV_IMAGE ? &work->image : &work->output;
    int64_t width = place->lengths[DV_WIDTH], pitch = work->pitches[DV_HEIGHT];
    bool stores = operand == work->wanted;
    for (int64_t slice = 0; slice < place->inside[DV_DEPTH]; slice++) {
        char *own = plane_of(work, operand, index, place->size) +
                    slice * place->lengths[DV_HEIGHT] * width * work->element_size;
        char *on_canvas =
            canvas + (place->corner + slice * work->pitches[DV_DEPTH]) * work->element_size;
        dv_matrix source = {stores ? on_canvas : own, place->inside[DV_HEIGHT],
                            place->inside[DV_WIDTH], stores ? pitch : width, 1};
        dv_copy_block_for(work->dtype)(stores ? own : on_canvas, stores ? width : pitch, &source);
    }
}

/* Each row of the kernel is a product of the output with shifted copies of the image. */
static void add_to_weight(const job *work, char *weights, const char *image, const char *output) {
    const dv_window_axis *axis = &work->windows->axes[DV_WIDTH];
    int64_t size = work->element_size;
    for (int64_t start = 0; start < work->length; start += PIECE) {
        int64_t length = dv_smaller(PIECE, work->length - start);
        for (int64_t tap = 0; tap < work->windows->taps; tap += axis->kernel) {
            dv_matrix shifted = {image + (start + work->offsets[tap]) * size, length, axis->kernel,
                                 1, axis->dilation};
            dv_multiply_for(work->dtype)(&(dv_product){
                work->dtype, dv_int(1), dv_int(1), dv_row_major(output + start * size, 1, length),
                shifted, weights + tap * size, .result_stride = axis->kernel});
        }
    }
}

static void convolve_plane(const job *work, int64_t index, char *image, char *output) {
    char *weights = plane_of(work, DV_WEIGHT, index % work->channels, work->windows->taps);
    if (work->wanted != DV_IMAGE)
        move_plane(work, DV_IMAGE, index, image);
    if (work->wanted != DV_OUTPUT)
        move_plane(work, DV_OUTPUT, index, output);
    if (work->wanted == DV_WEIGHT) {
        add_to_weight(work, weights, image, output);
        return;
    }
    bool to_image = work->wanted == DV_IMAGE;
    const char *bias =
        plane_of(work, work->wanted, index, (to_image ? work->image : work->output).size);
    dv_stencil stencil = {weights, work->offsets, work->windows->taps,
                          dv_get_real(work->dtype, bias, 0)};
    char *result = to_image ? image : output;
    dv_apply_stencil_for(work->dtype)(result, to_image ? output : image, work->length, &stencil);
    move_plane(work, work->wanted, index, result);
}

/* A margin comes before, between and after the two canvases. */
static int64_t scratch_size(const job *work) {
    return (2 * work->length + 3 * work->margin) * work->element_size;
}

static void convolve_channels(const void *context, int64_t start, int64_t end, void *scratch) {
    const job *work = context;
    memset(scratch, 0, (size_t)scratch_size(work));
    char *image = (char *)scratch + work->margin * work->element_size;
    char *output = image + (work->length + work->margin) * work->element_size;
    for (int64_t channel = start; channel < end; channel++)
        for (int64_t sample = 0; sample < work->samples; sample++)
            convolve_plane(work, sample * work->channels + channel, image, output);
}

/* False for other strides, and where the canvas would be mostly padding. */
static bool lay_out(job *work) {
    const dv_windows *windows = work->windows;
    int64_t volume = 1, most = 4 * dv_smaller(windows->pixels, windows->count);
    work->image.size = windows->pixels;
    work->output.size = windows->count;
    for (int index = DV_WINDOW_AXES - 1; index >= 0; index--) {
        const dv_window_axis *axis = &windows->axes[index];
        int64_t reach = (axis->kernel - 1) * axis->dilation, extent = axis->count + reach;
        if (axis->stride != 1 || extent > most / volume || axis->padding >= extent)
            return false;
        work->pitches[index] = volume;
        work->image.lengths[index] = axis->length;
        work->image.inside[index] = dv_smaller(axis->length, extent - axis->padding);
        work->image.corner += axis->padding * volume;
        work->output.lengths[index] = work->output.inside[index] = axis->count;
        work->margin += reach * volume;
        volume *= extent;
    }
    work->length = (volume + DV_STENCIL_MULTIPLE - 1) / DV_STENCIL_MULTIPLE * DV_STENCIL_MULTIPLE;
    return true;
}

static void list_offsets(const job *work) {
    for (int64_t tap = 0; tap < work->windows->taps; tap++) {
        int64_t offset = 0, rest = tap;
        for (int index = DV_WINDOW_AXES - 1; index >= 0; index--) {
            const dv_window_axis *axis = &work->windows->axes[index];
            offset += rest % axis->kernel * axis->dilation * work->pitches[index];
            rest /= axis->kernel;
        }
        work->offsets[tap] = work->wanted == DV_IMAGE ? -offset : offset;
    }
}

static bool is_finite(const dv_tensor *weight) {
    for (int64_t i = 0, count = dv_numel(weight); i < count; i++)
        if (!isfinite(dv_get_real(dv_dtype_of(weight), dv_data(weight), i)))
            return false;
    return true;
}

/* The zeros around the windows would make NaN of an infinity that they meet. That shows in the
 * weight, whether it is given or found. */
bool dv_convolve_depthwise(dv_scope *scope, dv_tensor *const *tensors,
                           dv_convolution_operand wanted, const dv_windows *windows) {
    dv_tensor *weight = tensors[DV_WEIGHT];
    dv_dtype dtype = dv_dtype_of(weight);
    job work = {tensors,
                wanted,
                windows,
                dtype,
                (int64_t)dv_dtype_size(dtype),
                .samples = dv_line_length(tensors[DV_IMAGE], 0),
                .channels = dv_line_length(tensors[DV_IMAGE], 1)};
    if (!dv_dtype_is_floating(dtype) || dv_line_length(weight, 0) != work.channels ||
        dv_line_length(weight, 1) != 1 || !lay_out(&work) ||
        (wanted == DV_IMAGE && !is_finite(weight)))
        return false;
    work.offsets = dv_scratch(scope, windows->taps, sizeof *work.offsets);
    if (!work.offsets)
        return true;
    list_offsets(&work);
    dv_share_work(scope, convolve_channels, &work, work.channels,
                  dv_product_cost(work.samples, windows->taps, work.length), scratch_size(&work));
    if (wanted != DV_WEIGHT || is_finite(weight))
        return true;
    dv_fill_elements(weight, dv_int(0));
    return false;
}
