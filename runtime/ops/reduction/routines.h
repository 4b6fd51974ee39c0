/* The inner loops of sums, moments, products and distances. */
#ifndef DERIVC_OPS_REDUCTION_ROUTINES_H
#define DERIVC_OPS_REDUCTION_ROUTINES_H

#include "loops/routines.h"
#include "ops/double_pair.h"
#include "ops/reduction/wide.h"

/* Pairwise sums: of each of `count` runs, and of `count` rows element by element. */
DV_ROUTINE(sum_runs, void *totals, const void *runs, int64_t count, int64_t length)
DV_ROUTINE(sum_rows, void *totals, const void *rows, int64_t count, int64_t width)

/* These compute in double precision. A result does not overlap its row. Of the sums, which are
 * pairwise, only the first reads `other`. */
#define DV_SUM_ROUTINE(name) \
    DV_ROUTINE(name, double *total, const void *row, const void *other, int64_t length)
DV_SUM_ROUTINE(sum_products)
DV_SUM_ROUTINE(sum_squares)
DV_ROUTINE(find_mean, dv_double_pair *mean, const void *row, int64_t length)
DV_ROUTINE(center_row, void *result, const void *row, int64_t length, dv_double_pair mean,
           double factor)
DV_ROUTINE(divide_row, void *result, const void *row, int64_t length, double divisor)

/* (|value| / unit)^exponent for each value. */
DV_FLOAT64_ROUTINE(raise_ratios, double *powers, const double *values, int64_t count, double unit,
                   double exponent)

DV_ROUTINE(multiply_run, dv_wide *total, const void *run, int64_t length)
/* The product of `count` rows, element by element. `width` is at most DV_PRODUCT_TILE. */
enum { DV_PRODUCT_TILE = 256 };
DV_ROUTINE(multiply_rows, dv_wide *totals, const void *rows, int64_t count, int64_t stride,
           int64_t width)

/* The norms of order 0, 1, 2 and infinity. */
typedef enum { DV_HAMMING, DV_MANHATTAN, DV_EUCLIDEAN, DV_CHEBYSHEV } dv_metric;

/* A row of coordinates per axis, and a column per point. `count` is a multiple of this. */
enum { DV_POINT_MULTIPLE = 2 * DV_MOST_LANES };
typedef struct {
    const void *coordinates;
    int64_t axes, count;
    dv_metric metric;
} dv_point_set;

/* It may leave out the others before `first`. A Euclidean distance is 0 where the squares are too
 * small or too large to be trusted. */
DV_ROUTINE(measure_distances, void *distances, const void *point, const dv_point_set *others,
           int64_t first)
/* Adds a force to `pull` for each of the others, and takes it from that one's column of
 * `reactions`. It is the strength times point - other if the metric is Euclidean, and else times
 * the sign of that. Under Chebyshev's, the axes along which the `distances` are reached share the
 * strength, which is overwritten. */
DV_ROUTINE(pull_apart, void *pull, void *reactions, void *strengths, const void *distances,
           const void *point, const dv_point_set *others)

#endif
