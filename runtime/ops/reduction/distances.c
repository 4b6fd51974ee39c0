/* Distances between two sets of points. They come from differences, since |a|^2 - 2ab + |b|^2
 * cancels for points that are close. A pair that plain arithmetic cannot measure is done apart. */
#include "ops/reduction/routines.h"
#include "ops/support.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* One batch after another, and in it one point of the first set after another. */
typedef struct {
    dv_dtype dtype;
    int64_t batches, rows, columns;
    const dv_tensor *first;  /* [batches, rows, axes] */
    const dv_tensor *second; /* [batches, axes, columns and padding] */
    dv_point_set others;     /* the current batch of `second` */
    void *distances;         /* from the current point; 0 where they are in doubt */
} pairing;

/* Row `row` of all the rows of a contiguous tensor of rank 3. */
static void *row_of(const dv_tensor *tensor, int64_t row) {
    return (char *)dv_data(tensor) +
           row * dv_line_length(tensor, 2) * (int64_t)dv_dtype_size(dv_dtype_of(tensor));
}

/* The points among the padded columns, as [batches, columns, axes]. */
static dv_tensor *points_in(dv_scope *scope, dv_tensor *columns, int64_t count) {
    dv_ints sizes = dv_shape(columns), strides = dv_strides(columns);
    return dv_new_view(scope, columns, DV_SHAPE(sizes.items[0], count, sizes.items[1]),
                       DV_INTS(strides.items[0], 1, strides.items[1]), 0);
}

static bool start_pairing(dv_scope *scope, const dv_tensor *x1, const dv_tensor *x2, double order,
                          pairing *pairs) {
    if (!DV_REQUIRE(scope,
                    dv_rank(x1) == 3 && dv_rank(x2) == 3 && dv_dtype_of(x1) == dv_dtype_of(x2) &&
                        dv_line_length(x1, 0) == dv_line_length(x2, 0) &&
                        dv_line_length(x1, 2) == dv_line_length(x2, 2),
                    "%s and %s are not batches of points in one space", dv_describe(x1).text,
                    dv_describe(x2).text) ||
        !DV_REQUIRE(scope, order == 0 || order == 1 || order == 2 || order == INFINITY,
                    "the order must be 0, 1, 2 or infinity, not %g", order))
        return false;
    dv_dtype dtype = dv_dtype_of(x1);
    int64_t batches = dv_line_length(x1, 0), columns = dv_line_length(x2, 1),
            axes = dv_line_length(x1, 2);
    int64_t padded = dv_numel(x2) > 0
                         ? (columns + DV_POINT_MULTIPLE - 1) / DV_POINT_MULTIPLE * DV_POINT_MULTIPLE
                         : columns;
    dv_tensor *second = dv_new_zeroed(scope, dtype, DV_SHAPE(batches, axes, padded));
    if (!second)
        return false;
    dv_copy_elements(scope, points_in(scope, second, columns), x2);
    bool is_empty = dv_numel(x1) == 0 || dv_numel(x2) == 0;
    *pairs = (pairing){dtype,
                       is_empty ? 0 : batches,
                       dv_line_length(x1, 1),
                       columns,
                       x1,
                       second,
                       {NULL, axes, padded, isinf(order) ? DV_CHEBYSHEV : (dv_metric)order},
                       dv_scratch(scope, is_empty ? 0 : padded, sizeof(double))};
    return !dv_failed(scope);
}

/* Returns the point. */
static const void *move_to(pairing *pairs, int64_t row) {
    pairs->others.coordinates = row_of(pairs->second, row / pairs->rows * pairs->others.axes);
    return row_of(pairs->first, row);
}

/* Stores the differences over the largest of them, and returns their length in that unit. */
static double measure_carefully(const pairing *pairs, const void *point, int64_t column,
                                double *differences, double *distance) {
    dv_point_set others = pairs->others;
    double largest = INFINITY, scale = 2, squares = 0;
    while (isinf(largest) && scale > 0.5) {
        scale /= 2;
        largest = 0;
        for (int64_t axis = 0; axis < others.axes; axis++) {
            differences[axis] =
                scale * dv_get_real(pairs->dtype, point, axis) -
                scale * dv_get_real(pairs->dtype, others.coordinates, axis * others.count + column);
            largest = fmax(largest, fabs(differences[axis]));
        }
    }
    for (int64_t axis = 0; axis < others.axes; axis++) {
        double difference = differences[axis];
        differences[axis] = isinf(difference) ? copysign(1, difference)
                            : difference == 0 ? 0
                                              : difference / largest;
        squares += differences[axis] * differences[axis];
    }
    *distance = sqrt(squares) * largest / scale;
    return sqrt(squares);
}

/* Fills `result` with the distances from each point to all others, or to those after it. */
static dv_tensor *measure(dv_scope *scope, pairing *pairs, bool only_later, dv_tensor *result) {
    double *differences =
        dv_scratch(scope, pairs->batches ? pairs->others.axes : 0, sizeof(double));
    if (dv_failed(scope))
        return NULL;
    if (pairs->batches == 0)
        dv_fill_elements(result, dv_float(0));
    dv_dtype dtype = pairs->dtype;
    int64_t size = (int64_t)dv_dtype_size(dtype);
    char *distances = dv_data(result);
    for (int64_t row = 0; row < pairs->batches * pairs->rows; row++) {
        int64_t first = only_later ? row % pairs->rows + 1 : 0, count = pairs->columns - first;
        const void *point = move_to(pairs, row);
        dv_measure_distances_for(dtype)(pairs->distances, point, &pairs->others, first);
        memcpy(distances, (char *)pairs->distances + first * size, (size_t)(count * size));
        for (int64_t i = 0; pairs->others.metric == DV_EUCLIDEAN && i < count; i++)
            if (dv_get_real(dtype, distances, i) == 0) {
                double distance = 0;
                measure_carefully(pairs, point, first + i, differences, &distance);
                dv_set_real(dtype, distances, i, distance);
            }
        distances += count * size;
    }
    return result;
}

dv_tensor *dv_point_distances_cpu(dv_scope *scope, dv_tensor *x1, dv_tensor *x2, double order) {
    pairing pairs;
    if (!start_pairing(scope, x1, x2, order, &pairs))
        return NULL;
    dv_ints shape = DV_SHAPE(dv_line_length(x1, 0), pairs.rows, pairs.columns);
    return measure(scope, &pairs, false, dv_new_tensor(scope, pairs.dtype, shape));
}

dv_tensor *dv_mutual_distances_cpu(dv_scope *scope, dv_tensor *self, double order) {
    pairing pairs;
    if (!start_pairing(scope, self, self, order, &pairs) ||
        !DV_REQUIRE(scope, pairs.rows <= INT32_MAX, "%s has too many pairs",
                    dv_describe(self).text))
        return NULL;
    dv_ints shape = DV_SHAPE(dv_line_length(self, 0), pairs.rows * (pairs.rows - 1) / 2);
    return measure(scope, &pairs, true, dv_new_tensor(scope, pairs.dtype, shape));
}

static void add_to(dv_dtype dtype, void *values, int64_t i, double term) {
    dv_set_real(dtype, values, i, dv_get_real(dtype, values, i) + term);
}

/* Divides each weight by its Euclidean distance; or clears it, and deals with its pair apart. */
static void weigh_pairs(const pairing *pairs, const void *point, void *weights, void *pull,
                        void *reactions, double *differences) {
    dv_dtype dtype = pairs->dtype;
    double smallest = dtype == DV_FLOAT32 ? FLT_MIN : DBL_MIN;
    for (int64_t column = 0; column < pairs->columns; column++) {
        double weight = dv_get_real(dtype, weights, column),
               distance = dv_get_real(dtype, pairs->distances, column);
        double strength = weight / distance;
        bool is_plain =
            distance > 0 &&
            (weight == 0 || (fabs(strength) >= smallest && fabs(strength) <= 1 / smallest));
        dv_set_real(dtype, weights, column, is_plain ? strength : 0);
        double length =
            is_plain ? 0 : measure_carefully(pairs, point, column, differences, &distance);
        for (int64_t axis = 0; length != 0 && axis < pairs->others.axes; axis++) {
            double force = weight * (differences[axis] / length);
            add_to(dtype, pull, axis, force);
            add_to(dtype, reactions, axis * pairs->others.count + column, -force);
        }
    }
}

dv__point_distances_backward_result dv_point_distances_backward_cpu(dv_scope *scope,
                                                                    dv_tensor *weights,
                                                                    dv_tensor *x1, dv_tensor *x2,
                                                                    double order) {
    pairing pairs;
    dv__point_distances_backward_result none = {0};
    if (!start_pairing(scope, x1, x2, order, &pairs) ||
        !dv_require_dtype(scope, "weights", weights, pairs.dtype) ||
        !dv_require_shape(scope, "weights", weights,
                          DV_SHAPE(dv_line_length(x1, 0), pairs.rows, pairs.columns)))
        return none;
    dv_tensor *pulls = dv_new_zeroed(scope, pairs.dtype, dv_shape(x1));
    dv_tensor *reactions = dv_new_zeroed(scope, pairs.dtype, dv_shape(pairs.second));
    double *differences = dv_scratch(scope, pairs.batches ? pairs.others.axes : 0, sizeof(double));
    dv_tensor *strengths =
        dv_new_tensor(scope, pairs.dtype, DV_SHAPE(pairs.batches ? pairs.others.count : 0));
    if (dv_failed(scope))
        return none;
    size_t size = dv_dtype_size(pairs.dtype);
    for (int64_t row = 0; row < pairs.batches * pairs.rows; row++) {
        const void *point = move_to(&pairs, row);
        void *pull = row_of(pulls, row),
             *reaction = row_of(reactions, row / pairs.rows * pairs.others.axes);
        memset(dv_data(strengths), 0, (size_t)pairs.others.count * size);
        memcpy(dv_data(strengths), row_of(weights, row), (size_t)pairs.columns * size);
        if (order >= 2)
            dv_measure_distances_for(pairs.dtype)(pairs.distances, point, &pairs.others, 0);
        if (order == 2)
            weigh_pairs(&pairs, point, dv_data(strengths), pull, reaction, differences);
        dv_pull_apart_for(pairs.dtype)(pull, reaction, dv_data(strengths), pairs.distances, point,
                                       &pairs.others);
    }
    return (dv__point_distances_backward_result){pulls, points_in(scope, reactions, pairs.columns)};
}
