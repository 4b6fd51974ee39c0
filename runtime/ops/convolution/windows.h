/* The geometry of windows that slide over an image, as in convolution and pooling. */
#ifndef DERIVC_OPS_CONVOLUTION_WINDOWS_H
#define DERIVC_OPS_CONVOLUTION_WINDOWS_H

#include <derivc/types.h>

enum { DV_DEPTH, DV_HEIGHT, DV_WIDTH, DV_WINDOW_AXES };

/* Tap `t` of window `w` lies at w * stride + t * dilation - padding, and is padding if that is
 * outside [0, length). So any `count` of windows is safe to visit. */
typedef struct {
    int64_t length, count, kernel, stride, padding, dilation;
} dv_window_axis;

/* The fields of dv_window_axis, each with one item per spatial dimension. */
typedef struct {
    dv_ints length, count, kernel, stride, padding, dilation;
} dv_window_lists;

/* An image with fewer dimensions gets leading axes of length 1. */
typedef struct {
    dv_window_axis axes[DV_WINDOW_AXES];
    int64_t pixels, count, taps; /* the products of the lengths, the counts and the kernel sizes */
} dv_windows;

/* From `first` up to, but not including, `end`. */
typedef struct {
    int64_t first, end;
} dv_range;

/* These fail on a value that is out of range. Afterwards no position can overflow. */
bool dv_check_window_axis(dv_scope *scope, dv_window_axis axis);
bool dv_read_windows(dv_scope *scope, dv_window_lists lists, dv_windows *windows);

/* The sizes after the batch and the channels. */
static inline dv_ints dv_spatial_sizes(dv_ints shape) {
    return shape.count > 2 ? (dv_ints){shape.items + 2, shape.count - 2} : DV_EMPTY(dv_ints);
}

static inline int64_t dv_tap_position(const dv_window_axis *axis, int64_t window, int64_t tap) {
    return window * axis->stride + tap * axis->dilation - axis->padding;
}

/* The taps of one window, and the windows for one tap, that are not padding. */
dv_range dv_taps_inside(const dv_window_axis *axis, int64_t window);
dv_range dv_windows_inside(const dv_window_axis *axis, int64_t tap);

/* The positions of one of `count` windows that cover `length` as evenly as they can. Both are
 * positive and below 2^31. */
dv_range dv_adaptive_window(int64_t length, int64_t count, int64_t window);

#endif
