/* Runs a function over each line of a floating-point tensor, as an array of doubles. A kernel is
 * then written once, with no strides, and float32 gets the range and precision of float64. */
#ifndef DERIVC_KERNELS_LINES_H
#define DERIVC_KERNELS_LINES_H

#include "support.h"

/* Copies of one line of each operand, which a function may overwrite. */
typedef struct {
    double *values;
    double *other; /* room to work in, if there is no second operand */
    int64_t length;
    const void *options;
} dv_line;

/* Leaves its result in `values`. The line is not empty. */
typedef void dv_line_map(dv_line line);
typedef double dv_line_reduction(dv_line line);

/* The result is like `self`. `other` is NULL, or has the shape of `self`. */
dv_tensor *dv_map_lines(dv_scope *scope, dv_tensor *self, dv_tensor *other, int64_t dim,
                        dv_line_map *map, const void *options);
/* The result is like `self` without its last dimension, which may be empty. */
dv_tensor *dv_reduce_rows(dv_scope *scope, dv_tensor *self, dv_line_reduction *reduce,
                          const void *options);

#endif
