/* Norms and moments of rows. Each tries plain arithmetic, and rescales if that left the range. */
#include "ops/reduction/lines.h"
#include "ops/reduction/routines.h"

#include <math.h>

enum { LARGEST_MULTIPLIED_POWER = 8 };

/* The sum of |x|^order over a row, which is unit^order * total. */
typedef struct {
    double unit, total;
} power_sum;

static bool is_multiplied(double exponent) {
    return exponent >= 1 && exponent <= LARGEST_MULTIPLIED_POWER && exponent == (int)exponent;
}

static double power(double base, double exponent) {
    if (!is_multiplied(exponent))
        return pow(base, exponent);
    double product = base;
    for (int factors = (int)exponent; factors > 1; factors--)
        product *= base;
    return product;
}

/* (size / unit)^exponent, also where the ratio alone is out of range. */
static double ratio_power(double size, double unit, double exponent) {
    if (size == unit)
        return 1;
    double ratio = size / unit;
    if (isnormal(ratio) || size == 0)
        return power(ratio, exponent);
    return exp(exponent * (log(size) - log(unit)));
}

/* The unit is the element with the largest power, so the total is between 1 and the length. */
static power_sum sum_of_powers(dv_line line, double order) {
    double unit = order > 0 ? 0 : INFINITY;
    for (int64_t i = 0; i < line.length; i++) {
        double size = fabs(line.values[i]);
        if (order > 0 ? size > unit : size < unit)
            unit = size;
    }
    bool is_raised = !is_multiplied(order);
    if (is_raised)
        dv_raise_ratios_for_float64()(line.other, line.values, line.length, unit, order);
    for (int64_t i = 0; i < line.length; i++)
        if (!is_raised || !isnormal(line.values[i] / unit))
            line.other[i] = ratio_power(fabs(line.values[i]), unit, order);
    return (power_sum){unit, dv_sum_doubles(line.other, line.length)};
}

static double sum_of_squares(dv_row row) {
    double total = 0;
    dv_sum_squares_for(row.dtype)(&total, row.values, row.values, row.length);
    return total;
}

/* The norm of order 2, if no square overflowed and those that underflowed are negligible; or 0. */
static double plain_length(dv_row row) {
    double squares = sum_of_squares(row);
    return squares > 0x1p-900 && squares < INFINITY ? sqrt(squares) : 0;
}

static void give(dv_row row, double value) {
    dv_set_real(row.dtype, row.result, 0, value);
}

dv_tensor *dv_row_dot_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *other) {
    dv_dtype dtype = dv_dtype_of(self);
    int64_t dim = dv_rank(self) - 1;
    if (!DV_REQUIRE(scope, dim >= 0, "%s has no rows", dv_describe(self).text) ||
        !dv_require_shape(scope, "other", other, dv_shape(self)) ||
        !dv_require_dtype(scope, "other", other, dtype))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dtype, (dv_ints){dv_shape(self).items, dim});
    dv_iterator rows;
    dv_iterate_lines(&rows, dv_shape(self), DV_TENSORS(self, other), dim);
    for (int64_t i = 0; result && dv_next_run(&rows); i++) {
        double total = 0;
        dv_sum_products_for(dtype)(&total, rows.data[0], rows.data[1], rows.length);
        dv_set_real(dtype, dv_data(result), i, total);
    }
    return result;
}

static bool plain_norm(dv_row row) {
    double length = row.option == 2 ? plain_length(row) : 0;
    give(row, length);
    return length > 0;
}

static void careful_norm(dv_line line) {
    double order = *(const double *)line.options;
    power_sum sum = sum_of_powers(line, order);
    line.values[0] = sum.unit * pow(sum.total, 1 / order);
}

dv_tensor *dv_row_norm_cpu(dv_scope *scope, dv_tensor *self, double order) {
    return dv_map_rows(scope, self, &(dv_row_method){true, plain_norm, careful_norm}, order);
}

static bool plain_slopes(dv_row row) {
    double length = row.option == 2 ? plain_length(row) : 0;
    if (length > 0)
        dv_divide_row_for(row.dtype)(row.result, row.values, row.length, length);
    return length > 0;
}

/* sign(x) * |x / norm|^(order - 1), without forming the norm, which may not fit. */
static void store_slopes(dv_line line, power_sum sum, double order) {
    double common = pow(sum.total, 1 / order - 1);
    for (int64_t i = 0; i < line.length; i++) {
        double value = line.values[i], ratio = fabs(value) / sum.unit;
        if (isnormal(ratio) && isnormal(line.other[i]))
            line.values[i] = copysign(common * (line.other[i] / ratio), value);
        else if (value != 0)
            line.values[i] =
                copysign(common * ratio_power(fabs(value), sum.unit, order - 1), value);
    }
}

static void careful_slopes(dv_line line) {
    double order = *(const double *)line.options;
    store_slopes(line, sum_of_powers(line, order), order);
}

dv_tensor *dv_row_norm_slopes_cpu(dv_scope *scope, dv_tensor *self, double order) {
    return dv_map_rows(scope, self, &(dv_row_method){false, plain_slopes, careful_slopes}, order);
}

/* The length that a row with too large a norm gets. */
static double shortened(double norm, double limit) {
    return limit / (1 + 1e-7 / norm);
}

/* The comparison is in the row's dtype, as is the one in the gradient. */
static bool plain_shorten(dv_row row) {
    double norm = plain_length(row), limit = row.option;
    bool is_long = row.dtype == DV_FLOAT32 ? (float)norm > (float)limit : norm > limit;
    double factor = is_long ? shortened(norm, limit) / norm : 1;
    dv_center_row_for(row.dtype)(row.result, row.values, row.length, (dv_double_pair){0}, factor);
    return norm > 0 && isnormal(factor);
}

static void careful_shorten(dv_line line) {
    power_sum sum = sum_of_powers(line, 2);
    double norm = sum.unit * sqrt(sum.total), limit = *(const double *)line.options;
    if (!(norm > limit))
        return;
    store_slopes(line, sum, 2);
    for (int64_t i = 0; i < line.length; i++)
        line.values[i] *= shortened(norm, limit);
}

dv_tensor *dv_shorten_rows_cpu(dv_scope *scope, dv_tensor *self, double limit) {
    return dv_map_rows(scope, self, &(dv_row_method){false, plain_shorten, careful_shorten}, limit);
}

static bool plain_mean_square(dv_row row) {
    double squares = sum_of_squares(row);
    give(row, squares / row.option);
    return !isinf(squares);
}

static void careful_mean_square(dv_line line) {
    power_sum sum = sum_of_powers(line, 2);
    line.values[0] = sum.total / *(const double *)line.options * sum.unit * sum.unit;
}

dv_tensor *dv_row_mean_square_cpu(dv_scope *scope, dv_tensor *self, double divisor) {
    return dv_map_rows(scope, self, &(dv_row_method){true, plain_mean_square, careful_mean_square},
                       divisor);
}

/* The mean has twice the precision, as its own rounding error would swamp deviations that are small
 * beside it, and would make a constant row look varied. */
static bool plain_center(dv_row row) {
    dv_double_pair mean;
    dv_find_mean_for(row.dtype)(&mean, row.values, row.length);
    dv_center_row_for(row.dtype)(row.result, row.values, row.length, mean, row.option);
    return fabs(mean.high) < 0x1p960;
}

static void careful_center(dv_line line) {
    const double headroom = 0x1p64;
    dv_divide_row_for(DV_FLOAT64)(line.other, line.values, line.length, headroom);
    plain_center((dv_row){DV_FLOAT64, line.other, line.length, line.values,
                          *(const double *)line.options * headroom});
}

dv_tensor *dv_row_centered_cpu(dv_scope *scope, dv_tensor *self, double factor) {
    return dv_map_rows(scope, self, &(dv_row_method){false, plain_center, careful_center}, factor);
}
