/* Runs a function over each line of a floating-point tensor, as an array of doubles. A kernel is
 * then written once, with no strides, and float32 gets the range and precision of float64. */
#ifndef DERIVC_OPS_REDUCTION_LINES_H
#define DERIVC_OPS_REDUCTION_LINES_H

#include "ops/support.h"

/* Copies of one line of each operand, which a function may overwrite. */
typedef struct {
    double *values;
    double *other; /* room to work in, if there is no second operand */
    int64_t length;
    const void *options;
} dv_line;

/* Leaves its result in `values`. The line is not empty. */
typedef void dv_line_map(dv_line line);

/* The result is like `self`. `other` is NULL, or has the shape of `self`. */
dv_tensor *dv_map_lines(dv_scope *scope, dv_tensor *self, dv_tensor *other, int64_t dim,
                        dv_line_map *map, const void *options);

/* A contiguous row and its result, in the tensor's own dtype. */
typedef struct {
    dv_dtype dtype;
    const void *values;
    int64_t length;
    void *result;
    double option;
} dv_row;

typedef struct {
    bool reduces;              /* to one value, so that the row may be empty */
    bool (*plain)(dv_row row); /* false if the row is beyond it */
    dv_line_map *careful;      /* for those rows; its options point to the one double */
} dv_row_method;

/* Works along the last dimension, which a reduction removes. */
dv_tensor *dv_map_rows(dv_scope *scope, dv_tensor *self, const dv_row_method *method,
                       double option);

#endif
