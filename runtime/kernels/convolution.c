/* Convolution is bilinear in the image and the weight, so it and its two adjoints are each other's
 * derivatives. Each is one matrix product per sample and group, with the image's patches. */
#include "gemm.h"
#include "patches.h"
#include "support.h"

#include <limits.h>

/* Any two of the three give the third. All are contiguous. */
typedef struct {
    dv_tensor *image;  /* [batch, groups * inputs, lengths...] */
    dv_tensor *weight; /* [groups * outputs, inputs, kernel sizes...] */
    dv_tensor *output; /* [batch, groups * outputs, window counts...] */
} operands;

typedef struct {
    dv_ints stride, padding, dilation;
    int64_t groups;
} options;

/* The share of one sample and group. */
typedef struct {
    dv_windows windows;
    dv_dtype dtype;
    int64_t inputs;
    void *image;
    dv_matrix weight, output, patches;
} share;

typedef void share_function(const share *part);

static dv_matrix row_major(int64_t rows, int64_t columns) {
    return (dv_matrix){NULL, rows, columns, columns, 1};
}

static dv_matrix transposed(dv_matrix matrix) {
    return (dv_matrix){matrix.data, matrix.columns, matrix.rows, matrix.column_stride,
                       matrix.row_stride};
}

static void multiply(dv_dtype dtype, dv_matrix left, dv_matrix right, bool accumulate,
                     dv_matrix result) {
    dv_gemm(dtype, dv_int(1), left, right, dv_int(accumulate), (void *)result.data);
}

static void extract_patches(const share *part) {
    dv_extract_patches(&part->windows, part->dtype, part->inputs, part->image,
                       (void *)part->patches.data);
}

static void add_to_output(const share *part) {
    extract_patches(part);
    multiply(part->dtype, part->weight, part->patches, true, part->output);
}

static void add_to_weight(const share *part) {
    extract_patches(part);
    multiply(part->dtype, part->output, transposed(part->patches), true, part->weight);
}

static void add_to_image(const share *part) {
    multiply(part->dtype, transposed(part->weight), part->output, false, part->patches);
    dv_add_patches(&part->windows, part->dtype, part->inputs, part->patches.data, part->image);
}

static bool is_split_evenly(int64_t total, int64_t groups, int64_t each) {
    return total % groups == 0 && total / groups == each;
}

static bool check_operands(dv_scope *scope, operands tensors, options how, dv_windows *windows) {
    dv_ints image = dv_shape(tensors.image), weight = dv_shape(tensors.weight),
            output = dv_shape(tensors.output);
    dv_window_lists lists = {dv_spatial_sizes(image), dv_spatial_sizes(output),
                             dv_spatial_sizes(weight), how.stride, how.padding, how.dilation};
    if (!dv_read_windows(scope, lists, windows))
        return false;
    bool matches = how.groups > 0 && is_split_evenly(image.items[1], how.groups, weight.items[1]) &&
                   weight.items[0] % how.groups == 0 && output.items[0] == image.items[0] &&
                   output.items[1] == weight.items[0];
    return DV_REQUIRE(scope, matches,
                      "a weight %s in %" PRId64 " groups does not take the channels of %s to "
                      "those of %s",
                      dv_describe(tensors.weight).text, how.groups, dv_describe(tensors.image).text,
                      dv_describe(tensors.output).text) &&
           dv_require_dtype(scope, "weight", tensors.weight, dv_dtype_of(tensors.image)) &&
           dv_require_dtype(scope, "output", tensors.output, dv_dtype_of(tensors.image));
}

static void *block_at(const dv_tensor *tensor, int64_t index, int64_t block_size) {
    int64_t element_size = (int64_t)dv_dtype_size(dv_dtype_of(tensor));
    return (char *)dv_data(tensor) + index * block_size * element_size;
}

/* Adds to the operand that `add` writes. An operand is NULL if it could not be made. */
static void convolve(dv_scope *scope, operands tensors, options how, share_function *add) {
    share part = {.dtype = dv_dtype_of(tensors.image)};
    if (dv_failed(scope) || !check_operands(scope, tensors, how, &part.windows) ||
        dv_numel(tensors.image) == 0 || dv_numel(tensors.output) == 0)
        return;
    part.inputs = dv_shape(tensors.weight).items[1];
    int64_t outputs = dv_shape(tensors.weight).items[0] / how.groups;
    int64_t depth = part.inputs * part.windows.taps, count = part.windows.count;
    if (outputs > INT_MAX || depth > INT_MAX || count > INT_MAX) {
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "the weight or the output is too large for BLAS");
        return;
    }
    dv_tensor *patches = dv_new_zeroed(scope, part.dtype, DV_SHAPE(depth, count));
    if (!patches)
        return;
    part.patches = dv_matrix_of(patches);
    part.weight = row_major(outputs, depth);
    part.output = row_major(outputs, count);
    for (int64_t i = 0, shares = dv_shape(tensors.image).items[0] * how.groups; i < shares; i++) {
        part.image = block_at(tensors.image, i, part.inputs * part.windows.pixels);
        part.weight.data = block_at(tensors.weight, i % how.groups, outputs * depth);
        part.output.data = block_at(tensors.output, i, outputs * count);
        add(&part);
    }
}

/* A tensor of `shape` in which each channel holds its bias. */
static dv_tensor *new_biased(dv_scope *scope, dv_tensor *bias, dv_dtype dtype, dv_ints shape) {
    if (bias == DV_NONE || shape.count < 2)
        return dv_new_zeroed(scope, dtype, shape);
    if (!dv_require_rank_fits(scope, shape.count) ||
        !dv_require_shape(scope, "bias", bias, DV_SHAPE(shape.items[1])) ||
        !dv_require_dtype(scope, "bias", bias, dtype))
        return NULL;
    dv_geometry column = dv_geometry_of(bias);
    for (; column.rank < shape.count - 1; column.rank++)
        column.sizes[column.rank] = 1;
    dv_tensor *view = dv_view_with_geometry(scope, bias, &column);
    return view ? dv_new_copy(scope, view, dtype, shape) : NULL;
}

dv_tensor *dv_convolve_cpu(dv_scope *scope, dv_tensor *image, dv_tensor *weight, dv_tensor *bias,
                           dv_ints shape, dv_ints stride, dv_ints padding, dv_ints dilation,
                           int64_t groups) {
    dv_tensor *output = new_biased(scope, bias, dv_dtype_of(image), shape);
    convolve(scope, (operands){image, weight, output}, (options){stride, padding, dilation, groups},
             add_to_output);
    return output;
}

dv_tensor *dv_convolve_to_image_cpu(dv_scope *scope, dv_tensor *output, dv_tensor *weight,
                                    dv_tensor *bias, dv_ints shape, dv_ints stride, dv_ints padding,
                                    dv_ints dilation, int64_t groups) {
    dv_tensor *image = new_biased(scope, bias, dv_dtype_of(output), shape);
    convolve(scope, (operands){image, weight, output}, (options){stride, padding, dilation, groups},
             add_to_image);
    return image;
}

dv_tensor *dv_convolve_to_weight_cpu(dv_scope *scope, dv_tensor *output, dv_tensor *image,
                                     dv_ints shape, dv_ints stride, dv_ints padding,
                                     dv_ints dilation, int64_t groups) {
    dv_tensor *weight = dv_new_zeroed(scope, dv_dtype_of(image), shape);
    convolve(scope, (operands){image, weight, output}, (options){stride, padding, dilation, groups},
             add_to_weight);
    return weight;
}
