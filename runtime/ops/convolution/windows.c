#include "ops/convolution/windows.h"

#include "ops/support.h"

/* With every field below 2^31, a sum of two products of them fits in 64 bits. */
static bool check_field(dv_scope *scope, const char *name, int64_t value, int64_t lowest) {
    return DV_REQUIRE(scope, value >= lowest && value <= INT32_MAX,
                      "%s must be between %" PRId64 " and %d, but is %" PRId64, name, lowest,
                      INT32_MAX, value);
}

bool dv_check_window_axis(dv_scope *scope, dv_window_axis axis) {
    return check_field(scope, "a kernel size", axis.kernel, 1) &&
           check_field(scope, "a stride", axis.stride, 1) &&
           check_field(scope, "a padding", axis.padding, 0) &&
           check_field(scope, "a dilation", axis.dilation, 1) &&
           check_field(scope, "an input size", axis.length, 0) &&
           check_field(scope, "an output size", axis.count, 0);
}

bool dv_read_windows(dv_scope *scope, dv_window_lists lists, dv_windows *windows) {
    int64_t rank = lists.length.count;
    if (!DV_REQUIRE(scope, rank >= 1 && rank <= DV_WINDOW_AXES,
                    "needs 1 to %d spatial dimensions, but got %" PRId64, DV_WINDOW_AXES, rank) ||
        !DV_REQUIRE(scope,
                    lists.count.count == rank && lists.kernel.count == rank &&
                        lists.stride.count == rank && lists.padding.count == rank &&
                        lists.dilation.count == rank,
                    "each size, stride, padding and dilation needs %" PRId64 " items", rank))
        return false;
    *windows = (dv_windows){.pixels = 1, .count = 1, .taps = 1};
    for (int64_t i = rank - DV_WINDOW_AXES; i < rank; i++) {
        dv_window_axis axis = {.length = 1, .count = 1, .kernel = 1, .stride = 1, .dilation = 1};
        if (i >= 0)
            axis = (dv_window_axis){lists.length.items[i],  lists.count.items[i],
                                    lists.kernel.items[i],  lists.stride.items[i],
                                    lists.padding.items[i], lists.dilation.items[i]};
        if (!dv_check_window_axis(scope, axis))
            return false;
        windows->axes[i + DV_WINDOW_AXES - rank] = axis;
        bool overflows = __builtin_mul_overflow(windows->pixels, axis.length, &windows->pixels) ||
                         __builtin_mul_overflow(windows->count, axis.count, &windows->count) ||
                         __builtin_mul_overflow(windows->taps, axis.kernel, &windows->taps);
        if (!DV_REQUIRE(scope, !overflows, "the product of the sizes overflows"))
            return false;
    }
    return true;
}

/* How many of origin, origin + step, ... lie below `bound`, out of the first `count`. */
static int64_t count_below(int64_t origin, int64_t step, int64_t count, int64_t bound) {
    int64_t below = origin < bound ? (bound - origin - 1) / step + 1 : 0;
    return below < count ? below : count;
}

static dv_range steps_inside(int64_t origin, int64_t step, int64_t count, int64_t length) {
    return (dv_range){count_below(origin, step, count, 0),
                      count_below(origin, step, count, length)};
}

dv_range dv_taps_inside(const dv_window_axis *axis, int64_t window) {
    return steps_inside(dv_tap_position(axis, window, 0), axis->dilation, axis->kernel,
                        axis->length);
}

dv_range dv_windows_inside(const dv_window_axis *axis, int64_t tap) {
    return steps_inside(dv_tap_position(axis, 0, tap), axis->stride, axis->count, axis->length);
}

dv_range dv_adaptive_window(int64_t length, int64_t count, int64_t window) {
    return (dv_range){window * length / count, ((window + 1) * length + count - 1) / count};
}
