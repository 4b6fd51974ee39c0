/* Convolution is bilinear in the image and the weight, so it and its two adjoints are each other's
 * derivatives. Each is a matrix product with the image's patches, per sample, group and band of
 * windows. */
#include "ops/convolution/depthwise.h"
#include "ops/convolution/patches.h"
#include "ops/matmul/gemm.h"
#include "ops/support.h"

#include <derivc_ops.h>

#include <string.h>

/* A band's patches should stay in the cache, but a product needs this many columns to be quick. */
enum { BAND_ELEMENTS = 1 << 16, FEWEST_WINDOWS = 256 };

enum { OPERANDS = DV_CONVOLUTION_OPERANDS };

typedef struct {
    dv_ints stride, padding, dilation;
    int64_t groups;
} options;

/* The share of one sample and group, or a band of its windows. */
typedef struct {
    dv_windows windows;
    dv_dtype dtype;
    int64_t inputs;
    void *image;
    dv_matrix weight, output, patches;
} share;

typedef void share_function(const share *part);

static void multiply(dv_dtype dtype, dv_matrix left, dv_matrix right, bool accumulate,
                     dv_matrix result) {
    dv_multiply_matrices((dv_product){dtype, dv_int(1), dv_int(accumulate), left, right,
                                      (void *)result.data, .result_stride = result.row_stride});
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
    multiply(part->dtype, part->output, dv_transposed(part->patches), true, part->weight);
}

static void add_to_image(const share *part) {
    multiply(part->dtype, dv_transposed(part->weight), part->output, false, part->patches);
    dv_add_patches(&part->windows, part->dtype, part->inputs, part->patches.data, part->image);
}

static bool is_split_evenly(int64_t total, int64_t groups, int64_t each) {
    return total % groups == 0 && total / groups == each;
}

static bool check_shapes(dv_scope *scope, const dv_ints shapes[OPERANDS], options how,
                         dv_windows *windows) {
    dv_window_lists lists = {
        .length = dv_spatial_sizes(shapes[DV_IMAGE]),
        .count = dv_spatial_sizes(shapes[DV_OUTPUT]),
        .kernel = dv_spatial_sizes(shapes[DV_WEIGHT]),
        .stride = how.stride,
        .padding = how.padding,
        .dilation = how.dilation,
    };
    if (!dv_read_windows(scope, lists, windows))
        return false;
    const int64_t *image = shapes[DV_IMAGE].items, *weight = shapes[DV_WEIGHT].items,
                  *output = shapes[DV_OUTPUT].items;
    bool matches = how.groups > 0 && is_split_evenly(image[1], how.groups, weight[1]) &&
                   weight[0] % how.groups == 0 && output[0] == image[0] && output[1] == weight[0];
    return DV_REQUIRE(scope, matches,
                      "a weight of shape %s in %" PRId64 " groups does not take the channels of "
                      "%s to those of %s",
                      dv_describe_ints(shapes[DV_WEIGHT]).text, how.groups,
                      dv_describe_ints(shapes[DV_IMAGE]).text,
                      dv_describe_ints(shapes[DV_OUTPUT]).text);
}

static void *block_at(const dv_tensor *tensor, int64_t index, int64_t block_size) {
    int64_t element_size = (int64_t)dv_dtype_size(dv_dtype_of(tensor));
    return (char *)dv_data(tensor) + index * block_size * element_size;
}

/* Bands of `height` positions along the first axis that has several windows. */
typedef struct {
    int axis;
    int64_t height, count;
    int64_t windows_per_position;
} banding;

static banding plan_bands(const dv_windows *windows, int64_t depth) {
    int axis = DV_DEPTH;
    while (axis < DV_WIDTH && windows->axes[axis].count == 1)
        axis++;
    int64_t positions = windows->axes[axis].count, each = windows->count / positions;
    int64_t wanted =
        BAND_ELEMENTS / depth > FEWEST_WINDOWS ? BAND_ELEMENTS / depth : FEWEST_WINDOWS;
    int64_t count = dv_smaller((windows->count - 1) / wanted + 1, positions);
    int64_t height = (positions - 1) / count + 1;
    return (banding){axis, height, (positions - 1) / height + 1, each};
}

/* Each thread takes a run of the bands, and has patches of its own. So it has a weight of its own,
 * if that is what they add to. */
typedef struct {
    share first;
    share_function *add;
    dv_tensor *const *tensors;
    const dv_tensor *patches;
    int64_t groups;
    banding bands;
    int64_t bands_per_item; /* all of a share's where they add to the same pixels, or else one */
} share_list;

static void add_band(const share_list *all, int64_t index, int64_t band, int thread) {
    share part = all->first;
    int64_t outputs = part.output.rows, depth = part.weight.columns;
    int64_t first_group = all->add == add_to_weight ? thread * all->groups : 0;
    part.image = block_at(all->tensors[DV_IMAGE], index, part.inputs * part.windows.pixels);
    part.weight.data =
        block_at(all->tensors[DV_WEIGHT], first_group + index % all->groups, outputs * depth);

    dv_window_axis *axis = &part.windows.axes[all->bands.axis];
    int64_t start = band * all->bands.height, each = all->bands.windows_per_position;
    part.output.data =
        block_at(all->tensors[DV_OUTPUT], index * outputs * part.windows.count + start * each, 1);
    axis->padding -= start * axis->stride;
    axis->count = dv_smaller(all->bands.height, axis->count - start);
    part.output.columns = part.windows.count = axis->count * each;
    part.patches = dv_row_major(dv_matrix_at(all->patches, thread).data, depth, part.windows.count);
    /* The padding lies elsewhere in each band. */
    if (all->bands.count > 1 && all->add != add_to_image)
        memset((void *)part.patches.data, 0,
               (size_t)(depth * part.windows.count) * dv_dtype_size(part.dtype));
    all->add(&part);
}

static void add_range(void *context, int64_t start, int64_t end, int thread) {
    const share_list *all = context;
    for (int64_t i = start * all->bands_per_item; i < end * all->bands_per_item; i++)
        add_band(all, i / all->bands.count, i % all->bands.count, thread);
}

static void add_shares(dv_scope *scope, dv_tensor *tensors[OPERANDS], dv_windows windows,
                       int64_t groups, share_function *add) {
    dv_dtype dtype = dv_dtype_of(tensors[DV_IMAGE]);
    dv_tensor *weight = tensors[DV_WEIGHT];
    int64_t inputs = dv_shape(weight).items[1], outputs = dv_shape(weight).items[0] / groups;
    int64_t depth = inputs * windows.taps, shares = dv_shape(tensors[DV_IMAGE]).items[0] * groups;
    banding bands = plan_bands(&windows, depth);
    int64_t together = add == add_to_image ? bands.count : 1,
            items = shares * bands.count / together;
    int64_t width = bands.height * bands.windows_per_position;
    int threads = dv_count_parts(items, dv_product_cost(depth, outputs, width * together));
    bool sums_weights = add == add_to_weight && threads > 1;
    if (sums_weights)
        tensors[DV_WEIGHT] = dv_new_zeroed(scope, dtype, DV_SHAPE(threads, dv_numel(weight)));
    share_list all = {
        .first = {windows, dtype, inputs, .weight = dv_row_major(NULL, outputs, depth),
                  .output = dv_row_major(NULL, outputs, windows.count)},
        .add = add,
        .tensors = tensors,
        .patches = dv_new_zeroed(scope, dtype, DV_SHAPE(threads, depth, width)),
        .groups = groups,
        .bands = bands,
        .bands_per_item = together,
    };
    if (dv_failed(scope))
        return;
    dv_parallel_for(threads, items, add_range, &all);
    if (sums_weights) {
        dv_tensor *total = dv_sum_dim_cpu(scope, tensors[DV_WEIGHT], DV_INTS(0), false, dtype);
        tensors[DV_WEIGHT] = total ? dv_view_cpu(scope, total, dv_shape(weight)) : NULL;
    }
}

/* A tensor of `shape` in which each channel holds its bias. */
static dv_tensor *new_biased(dv_scope *scope, dv_tensor *bias, dv_dtype dtype, dv_ints shape) {
    if (bias == DV_NONE)
        return dv_new_zeroed(scope, dtype, shape);
    if (!dv_require_shape(scope, "bias", bias, DV_SHAPE(shape.items[1])) ||
        !dv_require_dtype(scope, "bias", bias, dtype))
        return NULL;
    dv_geometry column = dv_geometry_of(bias);
    for (; column.rank < shape.count - 1; column.rank++)
        column.sizes[column.rank] = 1;
    dv_tensor *view = dv_view_with_geometry(scope, bias, &column);
    return view ? dv_new_copy(scope, view, dtype, shape) : NULL;
}

/* Makes the `wanted` one of `tensors`, which starts as its bias or DV_NONE. */
static dv_tensor *convolve(dv_scope *scope, dv_tensor *tensors[OPERANDS],
                           dv_convolution_operand wanted, dv_ints shape, options how) {
    static share_function *const add_to[OPERANDS] = {add_to_image, add_to_weight, add_to_output};
    dv_ints shapes[OPERANDS];
    for (dv_convolution_operand each = DV_IMAGE; each < DV_CONVOLUTION_OPERANDS; each++)
        shapes[each] = each == wanted ? shape : dv_shape(tensors[each]);
    const dv_tensor *first = tensors[(wanted + 1) % OPERANDS];
    const dv_tensor *second = tensors[(wanted + 2) % OPERANDS];
    dv_windows windows;
    if (!check_shapes(scope, shapes, how, &windows) ||
        !DV_REQUIRE(scope, dv_dtype_of(first) == dv_dtype_of(second), "%s and %s differ in dtype",
                    dv_describe(first).text, dv_describe(second).text))
        return NULL;
    tensors[wanted] = new_biased(scope, tensors[wanted], dv_dtype_of(first), shape);
    if (tensors[wanted] && dv_numel(tensors[DV_IMAGE]) > 0 && dv_numel(tensors[DV_OUTPUT]) > 0 &&
        !dv_convolve_depthwise(scope, tensors, wanted, &windows))
        add_shares(scope, tensors, windows, how.groups, add_to[wanted]);
    return tensors[wanted];
}

dv_tensor *dv_convolve_cpu(dv_scope *scope, dv_tensor *image, dv_tensor *weight, dv_tensor *bias,
                           dv_ints shape, dv_ints stride, dv_ints padding, dv_ints dilation,
                           int64_t groups) {
    return convolve(scope, (dv_tensor *[]){image, weight, bias}, DV_OUTPUT, shape,
                    (options){stride, padding, dilation, groups});
}

dv_tensor *dv_convolve_to_image_cpu(dv_scope *scope, dv_tensor *output, dv_tensor *weight,
                                    dv_tensor *bias, dv_ints shape, dv_ints stride, dv_ints padding,
                                    dv_ints dilation, int64_t groups) {
    return convolve(scope, (dv_tensor *[]){bias, weight, output}, DV_IMAGE, shape,
                    (options){stride, padding, dilation, groups});
}

/* Samples are added one by one, so a very large batch is summed in halves. */
static dv_tensor *convolve_to_weight(dv_scope *scope, dv_tensor *output, dv_tensor *image,
                                     dv_ints shape, options how) {
    int64_t samples = dv_line_length(image, 0);
    if (samples <= DV_PLAIN_SUM_LIMIT || samples != dv_line_length(output, 0) ||
        dv_numel(image) == 0 || dv_numel(output) == 0)
        return convolve(scope, (dv_tensor *[]){image, DV_NONE, output}, DV_WEIGHT, shape, how);
    dv_tensor *halves[2];
    for (int half = 0; half < 2; half++) {
        dv_scalar start = dv_int(half * (samples / 2)), end = dv_int(half ? samples : samples / 2);
        dv_tensor *outputs = dv_slice_cpu(scope, output, 0, start, end, 1);
        dv_tensor *images = outputs ? dv_slice_cpu(scope, image, 0, start, end, 1) : NULL;
        if (!images || !(halves[half] = convolve_to_weight(scope, outputs, images, shape, how)))
            return NULL;
    }
    return dv_add(scope, halves[0], halves[1]);
}

dv_tensor *dv_convolve_to_weight_cpu(dv_scope *scope, dv_tensor *output, dv_tensor *image,
                                     dv_ints shape, dv_ints stride, dv_ints padding,
                                     dv_ints dilation, int64_t groups) {
    return convolve_to_weight(scope, output, image, shape,
                              (options){stride, padding, dilation, groups});
}
