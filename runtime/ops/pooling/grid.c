/* Images read between their pixels, and the adjoint of that. */
#include "loops/copy.h"
#include "ops/pooling/routines.h"
#include "ops/support.h"

#include <string.h>

/* With no taps if the modes are unknown. */
static dv_image_points read_by(dv_ints orders, int64_t mode, int64_t padding, bool align_corners) {
    bool is_known = mode >= 0 && mode <= (orders.count == 2 ? 2 : 1) && padding >= DV_ZEROS &&
                    padding <= DV_MIRROR_AT_EDGES;
    for (int64_t axis = 0; axis < orders.count; axis++)
        is_known &= orders.items[axis] >= 0;
    return (dv_image_points){.orders = orders,
                             .taps = is_known ? (int[]){2, 1, DV_MOST_TAPS}[mode] : 0,
                             .outside = padding == DV_MIRROR_AT_EDGES && align_corners
                                            ? DV_MIRROR_AT_CENTRES
                                            : (dv_outside)padding};
}

/* `shape` is that of the images, and `positions` has its rank. */
static bool plan_points(dv_scope *scope, dv_ints shape, dv_dtype dtype, const dv_tensor *positions,
                        dv_image_points *points) {
    int64_t axes = shape.count - 2;
    if (dv_checked_numel(scope, dtype, shape) < 0 ||
        !dv_require_dtype(scope, "positions", positions, dtype) ||
        !DV_REQUIRE(scope, points->taps > 0, "there is no such mode, or an order is negative") ||
        !DV_REQUIRE(scope,
                    (axes == 2 || axes == 3) && dv_rank(positions) == shape.count &&
                        dv_line_length(positions, 0) == shape.items[0] &&
                        dv_line_length(positions, 1) == axes && points->orders.count == axes,
                    "%s and the orders %s do not suit images of shape %s",
                    dv_describe(positions).text, dv_describe_ints(points->orders).text,
                    dv_describe_ints(shape).text))
        return false;
    points->lengths = (dv_ints){shape.items + 2, axes};
    points->channels = shape.items[1];
    points->count = dv_checked_numel(scope, dtype, (dv_ints){dv_shape(positions).items + 2, axes});
    points->area = dv_checked_numel(scope, dtype, points->lengths);
    return DV_REQUIRE(scope, points->area > 0, "a spatial dimension is empty");
}

static dv_geometry samples_at(const dv_tensor *positions, int64_t channels) {
    dv_geometry samples = dv_geometry_of(positions);
    samples.sizes[1] = channels;
    return samples;
}

static void *item_of(const dv_tensor *batch, int64_t item) {
    return (char *)dv_data(batch) + item * (dv_numel(batch) / dv_line_length(batch, 0)) *
                                        (int64_t)dv_dtype_size(dv_dtype_of(batch));
}

dv_tensor *dv_image_samples_cpu(dv_scope *scope, dv_tensor *images, dv_tensor *positions,
                                dv_ints orders, int64_t interpolation_mode, int64_t padding_mode,
                                bool align_corners) {
    dv_dtype dtype = dv_dtype_of(images);
    dv_image_points points = read_by(orders, interpolation_mode, padding_mode, align_corners);
    if (!plan_points(scope, dv_shape(images), dtype, positions, &points))
        return NULL;
    int64_t batch = dv_line_length(images, 0);
    dv_geometry samples = samples_at(positions, points.channels);
    dv_tensor *result = dv_new_tensor(scope, dtype, dv_geometry_shape(&samples));
    for (int64_t item = 0; dv_numel(result) > 0 && item < batch; item++) {
        points.positions = item_of(positions, item);
        dv_sample_image_for(dtype)(item_of(result, item), item_of(images, item), &points);
    }
    return result;
}

/* The sums are in double precision, as any number of points may lie around one pixel. */
dv_tensor *dv_spread_samples_cpu(dv_scope *scope, dv_tensor *samples, dv_tensor *positions,
                                 dv_ints orders, int64_t interpolation_mode, int64_t padding_mode,
                                 bool align_corners, dv_ints shape) {
    dv_dtype dtype = dv_dtype_of(samples);
    dv_image_points points = read_by(orders, interpolation_mode, padding_mode, align_corners);
    if (!plan_points(scope, shape, dtype, positions, &points))
        return NULL;
    dv_geometry expected = samples_at(positions, points.channels);
    if (!dv_require_shape(scope, "samples", samples, dv_geometry_shape(&expected)))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dtype, shape);
    if (dv_numel(result) == 0)
        return result;
    int64_t size = points.channels * points.area;
    double *sums = dv_scratch(scope, size, sizeof *sums);
    for (int64_t item = 0; sums && item < shape.items[0]; item++) {
        memset(sums, 0, (size_t)size * sizeof *sums);
        points.positions = item_of(positions, item);
        dv_spread_over_image_for(dtype)(sums, item_of(samples, item), &points);
        dv_convert_elements(
            (dv_elements){item_of(result, item), (int64_t)dv_dtype_size(dtype), dtype},
            (dv_elements){(char *)sums, sizeof *sums, DV_FLOAT64}, size);
    }
    return result;
}
