/* Rows shifted to mean 0 and scaled to variance 1, and the Jacobian of that. Each row is worked on
 * in a float64 buffer, whatever the dtype. */
#include "vector/vector.h"

enum { WIDE_LANES = DV_VECTOR_BITS / 64, DOT_BLOCK = 64 * WIDE_LANES };

typedef double wide __attribute__((vector_size(DV_VECTOR_BITS / 8), aligned(sizeof(double))));

/* The inner loop has a constant length, so compilers turn it into vector code. */
#define FOR_EACH_INDEX(index, count, statement)               \
    do {                                                      \
        int64_t whole = 0;                                    \
        for (; whole + LANES <= (count); whole += LANES)      \
            for (int lane = 0; lane < LANES; lane++) {        \
                int64_t index = whole + lane;                 \
                statement;                                    \
            }                                                 \
        for (int64_t index = whole; index < (count); index++) \
            statement;                                        \
    } while (0)

/* The row that is being worked on. */
typedef struct {
    int64_t length;
    double eps;
    bool is_centred;

    /* The row, less its mean, and divided by 2^exponent if its squares would be out of range. */
    double *values;
    int exponent;
    double squares;     /* their sum */
    double factor;      /* takes `values` to the standardised row */
    double eps_portion; /* eps / (variance + eps) */
} row_state;

static OUT_OF_LINE void load_row(double *restrict row, const real *restrict data, int64_t length) {
    FOR_EACH_INDEX(i, length, row[i] = data[i]);
}

static OUT_OF_LINE void store_row(real *restrict data, const double *restrict row, int64_t length,
                                  double factor) {
    FOR_EACH_INDEX(i, length, data[i] = (real)(row[i] * factor));
}

/* Pairwise. */
static double dot(const double *left, const double *right, int64_t length) {
    if (length > DOT_BLOCK) {
        int64_t half = length / 2;
        return dot(left, right, half) + dot(left + half, right + half, length - half);
    }
    wide even = {0}, odd = {0};
    int64_t pairs = length / WIDE_LANES / 2;
    for (int64_t i = 0; i < 2 * pairs; i += 2) {
        even += ((const wide *)left)[i] * ((const wide *)right)[i];
        odd += ((const wide *)left)[i + 1] * ((const wide *)right)[i + 1];
    }
    double total = 0;
    for (int64_t i = 2 * pairs * WIDE_LANES; i < length; i++)
        total += left[i] * right[i];
    for (int lane = 0; lane < WIDE_LANES; lane++)
        total += even[lane] + odd[lane];
    return total;
}

static OUT_OF_LINE void add_multiple(double *restrict target, const double *restrict source,
                                     double factor, int64_t length) {
    FOR_EACH_INDEX(i, length, target[i] += factor * source[i]);
}

static void subtract(double *values, double amount, int64_t length) {
    FOR_EACH_INDEX(i, length, values[i] -= amount);
}

/* Taking the first element off first makes a constant row exactly zero, and keeps the rounding of
 * a large mean out of a small spread. */
static void remove_mean(double *values, int64_t length) {
    subtract(values, values[0], length);
    double total = 0;
    DOUBLE_VARIANT(sum_runs)(&total, values, 1, length);
    subtract(values, total / (double)length, length);
}

/* Returns the variance plus eps, in the units of `values`. */
static double measure(row_state *work, double eps) {
    if (work->is_centred)
        remove_mean(work->values, work->length);
    work->squares = dot(work->values, work->values, work->length);
    double total = work->squares / (double)work->length + eps;
    work->factor = 1 / sqrt(total);
    work->eps_portion = eps / total;
    return total;
}

static void move_to_row(row_state *work, const real *data) {
    load_row(work->values, data, work->length);
    work->exponent = 0;
    double total = measure(work, work->eps);
    if (total > 0x1p-900 && total < 0x1p900)
        return;
    load_row(work->values, data, work->length);
    double largest = sqrt(fabs(work->eps));
    for (int64_t i = 0; i < work->length; i++)
        largest = fmax(largest, fabs(work->values[i]));
    if (largest > 0 && isfinite(largest))
        work->exponent = ilogb(largest);
    for (int64_t i = 0; i < work->length; i++)
        work->values[i] = ldexp(work->values[i], -work->exponent);
    measure(work, ldexp(work->eps, -2 * work->exponent));
}

static double inverse_deviation(const row_state *work) {
    return work->exponent == 0 ? work->factor : ldexp(work->factor, -work->exponent);
}

/* Takes the mean, and the multiple of the row that is returned, out of `direction`. */
static double remove_row(const row_state *work, double *direction) {
    if (work->is_centred)
        remove_mean(direction, work->length);
    double multiple =
        work->squares > 0 ? dot(direction, work->values, work->length) / work->squares : 0;
    add_multiple(direction, work->values, -multiple, work->length);
    return multiple;
}

/* Stretching a row changes its result only through eps, so that way keeps just the portion
 * that eps has of the variance. Taking it out whole and putting that back avoids computing the
 * portion as a difference. A second pass clears the rounding error of the first. That matters if
 * little else was there, or if one element makes up nearly all of a row, which a centred row's
 * cannot. */
static void apply_jacobian(const row_state *work, double *direction) {
    double multiple = remove_row(work, direction);
    if (!work->is_centred ||
        dot(direction, direction, work->length) < 0x1p-20 * multiple * multiple * work->squares)
        multiple += remove_row(work, direction);
    add_multiple(direction, work->values, multiple * work->eps_portion, work->length);
}

void VARIANT(standardize_rows)(const void *context, int64_t start, int64_t end, void *scratch) {
    const dv_standardization *work = context;
    int64_t length = work->length;
    row_state row = {
        .length = length, .eps = work->eps, .is_centred = work->is_centred, .values = scratch};
    double *direction = row.values + length;
    real *result = work->result;
    for (int64_t i = start; i < end; i++) {
        move_to_row(&row, (const real *)work->rows + i * length);
        if (work->wanted == DV_STANDARDIZED) {
            store_row(result + i * length, row.values, length, row.factor);
        } else if (work->wanted == DV_INVERSE_DEVIATION) {
            result[i] = (real)inverse_deviation(&row);
        } else {
            load_row(direction, (const real *)work->vectors + i * length, length);
            apply_jacobian(&row, direction);
            store_row(result + i * length, direction, length, inverse_deviation(&row));
        }
    }
}
