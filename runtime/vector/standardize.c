/* Rows shifted to mean 0 and scaled to variance 1, and the Jacobian of that. Each row is worked on
 * in a float64 buffer, whatever the dtype. */
#include "vector/vector.h"

enum { BLOCK = 64 * WIDE_LANES };

typedef real narrow __attribute__((vector_size(WIDE_LANES * sizeof(real)), aligned(sizeof(real))));

/* The operands of one pass over a row, which updates `values` and adds up a term of each. */
typedef struct {
    double *values;
    const real *source;
    const double *other;
    double amount;
} pass;

/* STEP takes the type that it works on, a vector or one element, and gives the term. Pairwise. */
#define DEFINE_PASS(name, STEP)                                                    \
    static OUT_OF_LINE double name(const pass *operands, int64_t i, int64_t end) { \
        if (end - i > BLOCK) {                                                     \
            int64_t middle = i + (end - i) / BLOCK * (BLOCK / 2);                  \
            return name(operands, i, middle) + name(operands, middle, end);        \
        }                                                                          \
        const pass on = *operands;                                                 \
        wide even = {0}, odd = {0};                                                \
        while (i + (int64_t)2 * WIDE_LANES <= end) {                               \
            even += STEP(wide);                                                    \
            i += WIDE_LANES;                                                       \
            odd += STEP(wide);                                                     \
            i += WIDE_LANES;                                                       \
        }                                                                          \
        double total = 0;                                                          \
        for (; i < end; i++)                                                       \
            total += STEP(double);                                                 \
        for (int lane = 0; lane < WIDE_LANES; lane++)                              \
            total += (even + odd)[lane];                                           \
        return total;                                                              \
    }

INLINE double squared_double(double x) {
    return x * x;
}

INLINE wide squared_wide(wide x) {
    return x * x;
}

#define AT(T, array) (*(T *)(on.array + i))
#define SOURCE_double on.source[i]
#define SOURCE_wide widened(on.source + i)
#define LOAD_LESS_AMOUNT(T) (AT(T, values) = SOURCE_##T - on.amount)
#define SUBTRACT(T) (AT(T, values) -= on.amount)
#define SUBTRACT_AND_SQUARE(T) squared_##T(SUBTRACT(T))
#define SUBTRACT_AND_MULTIPLY(T) (SUBTRACT(T) * AT(const T, other))
#define PROJECT_AND_SQUARE(T) squared_##T(AT(T, values) -= on.amount * AT(const T, other))

DEFINE_PASS(load_and_sum, LOAD_LESS_AMOUNT)
DEFINE_PASS(subtract_and_sum, SUBTRACT)
DEFINE_PASS(subtract_and_sum_squares, SUBTRACT_AND_SQUARE)
DEFINE_PASS(subtract_and_dot, SUBTRACT_AND_MULTIPLY)
DEFINE_PASS(project_and_sum_squares, PROJECT_AND_SQUARE)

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

/* These two return the mean that is yet to be taken off, which is 0 if rows are not centred. Taking
 * the first element off first makes a constant row exactly zero, and keeps the rounding of a large
 * mean out of a small spread. */
static double load_row(const row_state *row, double *values, const real *source) {
    pass operands = {values, source, .amount = row->is_centred ? source[0] : 0};
    double total = load_and_sum(&operands, 0, row->length);
    return row->is_centred ? total / (double)row->length : 0;
}

static double start_again(const row_state *row, double *values) {
    if (!row->is_centred)
        return 0;
    return subtract_and_sum(&(pass){values, .amount = values[0]}, 0, row->length) /
           (double)row->length;
}

/* Returns the variance plus eps, in the units of `values`. */
static double measure(row_state *row, double mean, double eps) {
    row->squares = subtract_and_sum_squares(&(pass){row->values, .amount = mean}, 0, row->length);
    double total = row->squares / (double)row->length + eps;
    row->factor = 1 / sqrt(total);
    row->eps_portion = eps / total;
    return total;
}

static void move_to_row(row_state *row, const real *source) {
    row->exponent = 0;
    double total = measure(row, load_row(row, row->values, source), row->eps);
    if (total > 0x1p-900 && total < 0x1p900)
        return;
    double largest = sqrt(fabs(row->eps));
    for (int64_t i = 0; i < row->length; i++)
        largest = fmax(largest, fabs((double)source[i]));
    if (largest > 0 && isfinite(largest))
        row->exponent = ilogb(largest);
    for (int64_t i = 0; i < row->length; i++)
        row->values[i] = ldexp(source[i], -row->exponent);
    measure(row, start_again(row, row->values), ldexp(row->eps, -2 * row->exponent));
}

static double inverse_deviation(const row_state *row) {
    return row->exponent == 0 ? row->factor : ldexp(row->factor, -row->exponent);
}

/* Stores (base + multiple * row) * factor. */
INLINE void store_row(real *target, const double *base, double multiple, const row_state *row,
                      double factor) {
    const double *values = row->values;
    int64_t i = 0, length = row->length;
    for (; i + WIDE_LANES <= length; i += WIDE_LANES) {
        wide part = *(const wide *)(values + i);
        part = base ? *(const wide *)(base + i) + multiple * part : part;
        *(narrow *)(target + i) = __builtin_convertvector(part * factor, narrow);
    }
    for (; i < length; i++)
        target[i] = (real)((base ? base[i] + multiple * values[i] : values[i]) * factor);
}

/* Takes its mean, and the multiple of the row that is returned, out of `direction`. */
static double remove_row(const row_state *row, double *direction, double mean,
                         double *squares_left) {
    pass operands = {direction, .other = row->values, .amount = mean};
    double overlap = subtract_and_dot(&operands, 0, row->length);
    operands.amount = row->squares > 0 ? overlap / row->squares : 0;
    *squares_left = project_and_sum_squares(&operands, 0, row->length);
    return operands.amount;
}

/* Stretching a row changes its result only through eps, so that direction keeps just the portion
 * that eps has of the variance. Taking it out whole and putting that back avoids computing the
 * portion as a difference. A second pass clears the rounding error of the first. That matters if
 * little else was there, or if one element makes up nearly all of a row, which a centred row's
 * cannot. */
static void apply_jacobian(const row_state *row, const real *source, real *target) {
    double *direction = row->values + row->length, left = 0;
    double multiple = remove_row(row, direction, load_row(row, direction, source), &left);
    if (!row->is_centred || left < 0x1p-20 * multiple * multiple * row->squares)
        multiple += remove_row(row, direction, start_again(row, direction), &left);
    store_row(target, direction, multiple * row->eps_portion, row, inverse_deviation(row));
}

void VARIANT(standardize_rows)(const void *context, int64_t start, int64_t end, void *scratch) {
    const dv_standardization *work = context;
    int64_t length = work->length;
    row_state row = {length, work->eps, work->is_centred, .values = scratch};
    real *result = work->result;
    for (int64_t i = start; i < end; i++) {
        move_to_row(&row, (const real *)work->rows + i * length);
        if (work->wanted == DV_STANDARDIZED)
            store_row(result + i * length, NULL, 0, &row, row.factor);
        else if (work->wanted == DV_INVERSE_DEVIATION)
            result[i] = (real)inverse_deviation(&row);
        else
            apply_jacobian(&row, (const real *)work->vectors + i * length, result + i * length);
    }
}
