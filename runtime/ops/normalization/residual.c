#include "ops/normalization/residual.h"

#include "ops/double_pair.h"

#include <math.h>

enum { PRODUCTS = 6 };

/* Adds to a number that is held exactly, as `count` doubles in ascending order of size, and returns
 * the new count. */
static int add_exactly(double *parts, int count, double term) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        dv_double_pair sum = dv_exact_sum(term, parts[i]);
        term = sum.high;
        parts[kept] = sum.low;
        kept += sum.low != 0;
    }
    parts[kept] = term;
    return kept + 1;
}

/* Twice the signed area of the triangle of three points, rounded once. */
static double area(const double x[3], const double y[3]) {
    double parts[2 * PRODUCTS], total = 0;
    int count = 0;
    for (int i = 0; i < PRODUCTS; i++) {
        double left = i < 3 ? x[i] : -x[i - 3], right = y[(i + 1 + i / 3) % 3];
        double product = left * right;
        count = add_exactly(parts, add_exactly(parts, count, product), fma(left, right, -product));
    }
    for (int i = 0; i < count; i++)
        total += parts[i];
    return total;
}

/* Brings the largest size near 1, so that products fit, and returns the exponent that undoes it. */
static int rescale(double *items, int64_t length) {
    double largest = 0;
    for (int64_t i = 0; i < length; i++)
        largest = fmax(largest, fabs(items[i]));
    int exponent = largest > 0 ? ilogb(largest) : 0;
    for (int64_t i = 0; i < length; i++)
        items[i] = ldexp(items[i], -exponent);
    return exponent;
}

static dv_double_pair mean_of(const double *items, int64_t length) {
    dv_double_pair total = {0, 0};
    for (int64_t i = 0; i < length; i++) {
        dv_double_pair sum = dv_exact_sum(total.high, items[i]);
        total = (dv_double_pair){sum.high, total.low + sum.low};
    }
    double count = (double)length, mean = total.high / count;
    return (dv_double_pair){mean, (fma(-mean, count, total.high) + total.low) / count};
}

static double deviation(double value, dv_double_pair mean) {
    return value - mean.high - mean.low;
}

/* Takes out the line through two of the points, exactly, and returns its slope. */
static double remove_chord(const double *x, double *y, int64_t length, int64_t from, int64_t to) {
    double span = x[to] - x[from], start = y[from], end = y[to];
    for (int64_t i = 0; i < length; i++)
        y[i] = area((double[]){x[from], x[to], x[i]}, (double[]){start, end, y[i]}) / span;
    return (end - start) / span;
}

static double remove_best_line(const double *x, double *y, int64_t length, dv_double_pair mean) {
    double middle = mean_of(y, length).high, overlap = 0, squares = 0;
    for (int64_t i = 0; i < length; i++) {
        overlap += deviation(x[i], mean) * (y[i] - middle);
        squares += deviation(x[i], mean) * deviation(x[i], mean);
    }
    for (int64_t i = 0; i < length; i++)
        y[i] -= middle + overlap / squares * deviation(x[i], mean);
    return overlap / squares;
}

double dv_remove_fitted_line(double *values, double *direction, int64_t length) {
    int value_exponent = rescale(values, length), exponent = rescale(direction, length);
    int64_t low = 0, high = 0;
    for (int64_t i = 1; i < length; i++) {
        low = values[i] < values[low] ? i : low;
        high = values[i] > values[high] ? i : high;
    }
    dv_double_pair mean = mean_of(values, length);
    double slope = remove_chord(values, direction, length, low, high);
    slope += remove_best_line(values, direction, length, mean);

    /* The line all but passes through an outlier. Its small residual follows from the others, as
     * residuals are orthogonal to every line. */
    int64_t far = values[high] - mean.high > mean.high - values[low] ? high : low;
    double near = values[low + high - far], moment = 0;
    for (int64_t i = 0; i < length; i++)
        moment += i == far ? 0 : direction[i] * (values[i] - near);
    direction[far] = moment / (near - values[far]);

    for (int64_t i = 0; i < length; i++) {
        values[i] = ldexp(deviation(values[i], mean), value_exponent);
        direction[i] = ldexp(direction[i], exponent);
    }
    return ldexp(slope, exponent - value_exponent);
}
