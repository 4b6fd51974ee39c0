/* Rows shifted to mean 0 and scaled to variance 1: the core of every normalisation. Each row is
 * worked on in a float64 buffer, whatever the dtype. */
#include "support.h"

#include <math.h>

/* Loops over LANES have a constant length, so compilers turn them into vector code. */
enum { LANES = 8, DOT_BLOCK = 256 };

#define FOR_EACH_INDEX(index, count, statement)                                \
    do {                                                                       \
        int64_t start = 0;                                                     \
        for (; start + LANES <= (count); start += LANES)                       \
            _Pragma("GCC unroll 8") for (int lane = 0; lane < LANES; lane++) { \
                int64_t index = start + lane;                                  \
                statement;                                                     \
            }                                                                  \
        for (int64_t index = start; index < (count); index++)                  \
            statement;                                                         \
    } while (0)

typedef struct {
    void (*load)(double *restrict row, const void *restrict data, int64_t length);
    void (*store)(void *restrict data, const double *restrict row, int64_t length, double factor);
} row_access;

#define DEFINE_ACCESS(enumerator, name, type)                                                  \
    static void load_##name(double *restrict row, const void *restrict data, int64_t length) { \
        FOR_EACH_INDEX(i, length, row[i] = ((const type *)data)[i]);                           \
    }                                                                                          \
    static void store_##name(void *restrict data, const double *restrict row, int64_t length,  \
                             double factor) {                                                  \
        FOR_EACH_INDEX(i, length, ((type *)data)[i] = (type)(row[i] * factor));                \
    }
#define LIST_ACCESS(enumerator, name, type) [enumerator] = {load_##name, store_##name},
DV_FLOATING_DTYPES(DEFINE_ACCESS)
static const row_access access_of[DV_DTYPE_COUNT] = {DV_FLOATING_DTYPES(LIST_ACCESS)};

/* The rows of a contiguous matrix, and the one that is being worked on. */
typedef struct {
    const dv_tensor *matrix;
    int64_t count, length;
    double eps;
    bool is_centred;

    /* The row, less its mean, and divided by 2^exponent if its squares would be out of range. */
    double *values;
    int exponent;
    double squares;     /* their sum */
    double factor;      /* takes `values` to the standardised row */
    double eps_portion; /* eps / (variance + eps) */
} rows;

static void *row_data(const dv_tensor *matrix, int64_t row) {
    int64_t element_size = (int64_t)dv_dtype_size(dv_dtype_of(matrix));
    return (char *)dv_data(matrix) + row * dv_shape(matrix).items[1] * element_size;
}

static void load_row(double *values, const dv_tensor *matrix, int64_t row) {
    access_of[dv_dtype_of(matrix)].load(values, row_data(matrix, row), dv_shape(matrix).items[1]);
}

static void store_row(dv_tensor *matrix, int64_t row, const double *values, double factor) {
    access_of[dv_dtype_of(matrix)].store(row_data(matrix, row), values, dv_shape(matrix).items[1],
                                         factor);
}

/* Pairwise. */
static double dot(const double *left, const double *right, int64_t length) {
    if (length > DOT_BLOCK) {
        int64_t half = length / 2;
        return dot(left, right, half) + dot(left + half, right + half, length - half);
    }
    double lanes[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += left[i + lane] * right[i + lane];
    for (; i < length; i++)
        total += left[i] * right[i];
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

static void add_multiple(double *restrict target, const double *restrict source, double factor,
                         int64_t length) {
    FOR_EACH_INDEX(i, length, target[i] += factor * source[i]);
}

static void subtract(double *values, double amount, int64_t length) {
    FOR_EACH_INDEX(i, length, values[i] -= amount);
}

/* Taking the first element off first makes a constant row exactly zero, and keeps the rounding of
 * a large mean out of a small spread. */
static void remove_mean(double *values, int64_t length) {
    subtract(values, values[0], length);
    subtract(values, dv_sum_doubles(values, length) / (double)length, length);
}

/* Returns the variance plus eps, in the units of `values`. */
static double measure(rows *work, double eps) {
    if (work->is_centred)
        remove_mean(work->values, work->length);
    work->squares = dot(work->values, work->values, work->length);
    double total = work->squares / (double)work->length + eps;
    work->factor = 1 / sqrt(total);
    work->eps_portion = eps / total;
    return total;
}

static void move_to_row(rows *work, int64_t row) {
    load_row(work->values, work->matrix, row);
    work->exponent = 0;
    double total = measure(work, work->eps);
    if (total > 0x1p-900 && total < 0x1p900)
        return;
    load_row(work->values, work->matrix, row);
    double largest = sqrt(fabs(work->eps));
    for (int64_t i = 0; i < work->length; i++)
        largest = fmax(largest, fabs(work->values[i]));
    if (largest > 0 && isfinite(largest))
        work->exponent = ilogb(largest);
    for (int64_t i = 0; i < work->length; i++)
        work->values[i] = ldexp(work->values[i], -work->exponent);
    measure(work, ldexp(work->eps, -2 * work->exponent));
}

static double inverse_deviation(const rows *work) {
    return work->exponent == 0 ? work->factor : ldexp(work->factor, -work->exponent);
}

/* Rows of no elements count as no rows. */
static bool open_rows(dv_scope *scope, const dv_tensor *matrix, double eps, bool centred,
                      rows *work) {
    if (!DV_REQUIRE(scope, dv_rank(matrix) == 2, "%s is not a matrix", dv_describe(matrix).text))
        return false;
    *work = (rows){.matrix = matrix, .eps = eps, .is_centred = centred};
    if (dv_numel(matrix) > 0) {
        work->count = dv_shape(matrix).items[0];
        work->length = dv_shape(matrix).items[1];
    }
    work->values = dv_scratch(scope, work->length, sizeof *work->values);
    return !dv_failed(scope);
}

dv_tensor *dv_standardize_cpu(dv_scope *scope, dv_tensor *self, double eps, bool centred) {
    rows work;
    if (!open_rows(scope, self, eps, centred, &work))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    for (int64_t row = 0; result && row < work.count; row++) {
        move_to_row(&work, row);
        store_row(result, row, work.values, work.factor);
    }
    return result;
}

dv_tensor *dv_inverse_deviation_cpu(dv_scope *scope, dv_tensor *self, double eps, bool centred) {
    rows work;
    if (!open_rows(scope, self, eps, centred, &work))
        return NULL;
    dv_tensor *result =
        dv_new_zeroed(scope, dv_dtype_of(self), DV_SHAPE(dv_shape(self).items[0], 1));
    for (int64_t row = 0; result && row < work.count; row++) {
        move_to_row(&work, row);
        store_row(result, row, &(double){1}, inverse_deviation(&work));
    }
    return result;
}

/* Takes the mean, and the multiple of the row that is returned, out of `vector`. */
static double remove_row(const rows *work, double *vector) {
    if (work->is_centred)
        remove_mean(vector, work->length);
    double multiple =
        work->squares > 0 ? dot(vector, work->values, work->length) / work->squares : 0;
    add_multiple(vector, work->values, -multiple, work->length);
    return multiple;
}

/* Stretching a row changes its result only through eps, so that direction keeps just the portion
 * that eps has of the variance. Taking it out whole and putting that back avoids computing the
 * portion as a difference. A second pass clears the rounding error of the first. That matters if
 * little else was there, or if one element makes up nearly all of a row, which a centred row's
 * cannot. */
static void apply_jacobian(const rows *work, double *vector) {
    double multiple = remove_row(work, vector);
    if (!work->is_centred ||
        dot(vector, vector, work->length) < 0x1p-20 * multiple * multiple * work->squares)
        multiple += remove_row(work, vector);
    add_multiple(vector, work->values, multiple * work->eps_portion, work->length);
}

dv_tensor *dv_standardize_derivative_cpu(dv_scope *scope, dv_tensor *vector, dv_tensor *self,
                                         double eps, bool centred) {
    rows work;
    if (!open_rows(scope, self, eps, centred, &work) ||
        !dv_require_shape(scope, "vector", vector, dv_shape(self)))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    double *values = dv_scratch(scope, work.length, sizeof *values);
    if (dv_failed(scope))
        return NULL;
    for (int64_t row = 0; row < work.count; row++) {
        move_to_row(&work, row);
        load_row(values, vector, row);
        apply_jacobian(&work, values);
        store_row(result, row, values, inverse_deviation(&work));
    }
    return result;
}
