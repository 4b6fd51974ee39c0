/* Norms and moments of rows. Each tries plain arithmetic, and rescales if that left the range. */
#include "lines.h"

#include <math.h>

enum { LAST_DIMENSION = -1 };

/* The sum of |x|^order over a row, which is unit^order * total. */
typedef struct {
    double unit, total;
} power_sum;

/* (size / unit)^exponent, also where the ratio alone is out of range. */
static double ratio_power(double size, double unit, double exponent) {
    if (size == unit)
        return 1;
    double ratio = size / unit;
    return isnormal(ratio) ? pow(ratio, exponent) : exp(exponent * (log(size) - log(unit)));
}

static double sum_of_squares(dv_line line) {
    for (int64_t i = 0; i < line.length; i++)
        line.other[i] = line.values[i] * line.values[i];
    return dv_sum_doubles(line.other, line.length);
}

/* Whether no square overflowed, and those that underflowed are negligible. */
static bool is_trustworthy(double squares) {
    return squares > 0x1p-900 && squares < INFINITY;
}

/* The unit is the element with the largest power, so the total is between 1 and the length. */
static power_sum sum_of_powers(dv_line line, double order) {
    double unit = order > 0 ? 0 : INFINITY;
    for (int64_t i = 0; i < line.length; i++) {
        double size = fabs(line.values[i]);
        if (order > 0 ? size > unit : size < unit)
            unit = size;
    }
    for (int64_t i = 0; i < line.length; i++)
        line.other[i] = ratio_power(fabs(line.values[i]), unit, order);
    return (power_sum){unit, dv_sum_doubles(line.other, line.length)};
}

static double norm(dv_line line) {
    double order = *(const double *)line.options;
    double squares = order == 2 ? sum_of_squares(line) : 0;
    if (is_trustworthy(squares))
        return sqrt(squares);
    power_sum sum = sum_of_powers(line, order);
    return sum.unit * pow(sum.total, 1 / order);
}

dv_tensor *dv_row_norm_cpu(dv_scope *scope, dv_tensor *self, double order) {
    return dv_reduce_rows(scope, self, norm, &order);
}

/* sign(x) * |x / norm|^(order - 1), without forming the norm, which may not fit. */
static void norm_slopes(dv_line line) {
    double order = *(const double *)line.options;
    double squares = order == 2 ? sum_of_squares(line) : 0;
    if (is_trustworthy(squares)) {
        double length = sqrt(squares);
        for (int64_t i = 0; i < line.length; i++)
            line.values[i] /= length;
        return;
    }
    power_sum sum = sum_of_powers(line, order);
    double common = pow(sum.total, 1 / order - 1);
    for (int64_t i = 0; i < line.length; i++) {
        double value = line.values[i];
        if (value != 0)
            line.values[i] =
                copysign(common * ratio_power(fabs(value), sum.unit, order - 1), value);
    }
}

dv_tensor *dv_row_norm_slopes_cpu(dv_scope *scope, dv_tensor *self, double order) {
    return dv_map_lines(scope, self, NULL, LAST_DIMENSION, norm_slopes, &order);
}

static double mean_square(dv_line line) {
    double divisor = *(const double *)line.options;
    double squares = sum_of_squares(line);
    if (!isinf(squares))
        return squares / divisor;
    power_sum sum = sum_of_powers(line, 2);
    return sum.total / divisor * sum.unit * sum.unit;
}

dv_tensor *dv_row_mean_square_cpu(dv_scope *scope, dv_tensor *self, double divisor) {
    return dv_reduce_rows(scope, self, mean_square, &divisor);
}

/* A number in twice the precision of a double. */
typedef struct {
    double high, low;
} double_pair;

/* Knuth's two-sum recovers the rounding error of each addition. */
static double_pair precise_mean(dv_line line) {
    double sum = 0, error = 0, count = (double)line.length;
    for (int64_t i = 0; i < line.length; i++) {
        double next = sum + line.values[i], added = next - sum;
        error += (sum - (next - added)) + (line.values[i] - added);
        sum = next;
    }
    double high = sum / count;
    return (double_pair){high, (fma(-high, count, sum) + error) / count};
}

/* The mean's own rounding error would swamp deviations that are small beside it, and would make a
 * constant row look varied. */
static void center(dv_line line) {
    const double headroom = 0x1p64;
    double factor = *(const double *)line.options;
    double_pair mean = precise_mean(line);
    if (!(fabs(mean.high) < 0x1p960)) {
        for (int64_t i = 0; i < line.length; i++)
            line.values[i] /= headroom;
        factor *= headroom;
        mean = precise_mean(line);
    }
    for (int64_t i = 0; i < line.length; i++)
        line.values[i] = factor * (line.values[i] - mean.high - mean.low);
}

dv_tensor *dv_row_centered_cpu(dv_scope *scope, dv_tensor *self, double factor) {
    return dv_map_lines(scope, self, NULL, LAST_DIMENSION, center, &factor);
}
