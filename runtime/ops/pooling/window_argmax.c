/* Where the largest element of each window lies. Max pooling gathers from there. */
#include "ops/convolution/windows.h"
#include "ops/order/routines.h"
#include "ops/support.h"

#include <math.h>

/* Searches a row of windows. The first of equals wins, and NaN is above every number. */
typedef void row_function(const void *plane, dv_span depth, dv_span height, const dv_span *widths,
                          int64_t count, int64_t *positions);

/* The winner is picked by arithmetic, because a branch on random data is mispredicted. */
#define DEFINE_ROW(enumerator, name, type)                                                  \
    static void row_##name(const void *plane, dv_span depth, dv_span height,                \
                           const dv_span *widths, int64_t count, int64_t *positions) {      \
        const type *values = plane;                                                         \
        for (int64_t i = 0; i < count; i++) {                                               \
            dv_span width = widths[i];                                                      \
            int64_t best = depth.first + height.first + width.first;                        \
            for (int64_t z = depth.first; z < depth.end; z += depth.step)                   \
                for (int64_t y = z + height.first; y < z + height.end; y += height.step)    \
                    for (int64_t x = y + width.first; x < y + width.end; x += width.step) { \
                        type largest = values[best];                                        \
                        bool wins = !(values[x] <= largest) & !isnan((double)largest);      \
                        best += (x - best) & -(int64_t)wins;                                \
                    }                                                                       \
            positions[i] = best;                                                            \
        }                                                                                   \
    }
#define LIST_ROW(enumerator, name, type) [enumerator] = row_##name,
DV_ORDERED_DTYPES(DEFINE_ROW)
static row_function *const search_row[DV_DTYPE_COUNT] = {DV_ORDERED_DTYPES(LIST_ROW)};

/* The positions along the axis, which are an empty span if the window has only padding. */
typedef dv_span span_function(const dv_window_axis *axis, int64_t window);

static dv_span sliding_span(const dv_window_axis *axis, int64_t window) {
    dv_range taps = dv_taps_inside(axis, window);
    int64_t first = dv_tap_position(axis, window, taps.first);
    if (taps.end - taps.first <= 1)
        return (dv_span){first, first + taps.end - taps.first, 1};
    return (dv_span){first, dv_tap_position(axis, window, taps.end - 1) + 1, axis->dilation};
}

static dv_span adaptive_span(const dv_window_axis *axis, int64_t window) {
    dv_range positions = dv_adaptive_window(axis->length, axis->count, window);
    return (dv_span){positions.first, positions.end, 1};
}

static bool list_spans(dv_scope *scope, const dv_windows *windows, span_function *span_of,
                       const dv_span *table[DV_WINDOW_AXES]) {
    int64_t pitch = 1;
    for (int index = DV_WINDOW_AXES - 1; index >= 0; index--) {
        const dv_window_axis *axis = &windows->axes[index];
        dv_span *spans = dv_scratch(scope, axis->count, sizeof *spans);
        if (dv_failed(scope))
            return false;
        for (int64_t window = 0; window < axis->count; window++) {
            dv_span along = span_of(axis, window);
            if (!DV_REQUIRE(scope, along.first < along.end, "a window holds no element"))
                return false;
            spans[window] = (dv_span){along.first * pitch, along.end * pitch, along.step * pitch};
        }
        table[index] = spans;
        pitch *= axis->length;
    }
    return true;
}

/* With fewer planes than lanes, or with integers. */
static void search_planes(const dv_window_search *work, dv_dtype dtype) {
    const char *plane = work->planes;
    int64_t *positions = work->positions, width = work->counts[DV_WIDTH];
    for (int64_t index = 0; index < work->plane_count; index++) {
        for (int64_t z = 0; z < work->counts[DV_DEPTH]; z++)
            for (int64_t y = 0; y < work->counts[DV_HEIGHT]; y++, positions += width)
                search_row[dtype](plane, work->spans[DV_DEPTH][z], work->spans[DV_HEIGHT][y],
                                  work->spans[DV_WIDTH], width, positions);
        plane += work->pixels * (int64_t)dv_dtype_size(dtype);
    }
}

/* `self` is contiguous, and `lists` lacks only its sizes. */
static dv_tensor *search(dv_scope *scope, const dv_tensor *self, dv_window_lists lists,
                         span_function *span_of) {
    dv_windows windows;
    lists.length = dv_spatial_sizes(dv_shape(self));
    if (!dv_require_ordered(scope, self) || !dv_read_windows(scope, lists, &windows))
        return NULL;
    const int64_t *sizes = dv_shape(self).items;
    dv_tensor *result = dv_new_tensor(scope, DV_INT64, DV_SHAPE(sizes[0], sizes[1], windows.count));
    if (dv_numel(result) == 0)
        return result;
    dv_window_search work = {.plane_count = sizes[0] * sizes[1],
                             .pixels = windows.pixels,
                             .windows = windows.count,
                             .planes = dv_data(self),
                             .positions = dv_data(result)};
    for (int axis = 0; axis < DV_WINDOW_AXES; axis++)
        work.counts[axis] = windows.axes[axis].count;
    if (!list_spans(scope, &windows, span_of, work.spans))
        return NULL;

    dv_dtype dtype = dv_dtype_of(self);
    int64_t groups = work.plane_count / DV_MOST_LANES;
    if (dv_dtype_is_floating(dtype) && groups > 0 && work.pixels <= INT32_MAX)
        dv_share_work(scope, dv_search_windows_for(dtype), &work, groups,
                      DV_MOST_LANES * work.pixels, DV_WIDEST_VECTOR * work.pixels);
    else
        search_planes(&work, dtype);
    return result;
}

dv_tensor *dv_window_argmax_cpu(dv_scope *scope, dv_tensor *self, dv_ints counts,
                                dv_ints kernel_size, dv_ints stride, dv_ints padding,
                                dv_ints dilation) {
    dv_window_lists lists = {DV_EMPTY(dv_ints), counts, kernel_size, stride, padding, dilation};
    return search(scope, self, lists, sliding_span);
}

dv_tensor *dv_adaptive_argmax_cpu(dv_scope *scope, dv_tensor *self, dv_ints counts) {
    /* Adaptive windows depend only on the lengths and the counts. */
    dv_ints unused = {(const int64_t[DV_WINDOW_AXES]){1, 1, 1}, counts.count};
    dv_window_lists lists = {DV_EMPTY(dv_ints), counts, unused, unused, unused, unused};
    return search(scope, self, lists, adaptive_span);
}
