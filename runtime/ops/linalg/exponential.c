/* The matrix exponential, by scaling and squaring a Taylor polynomial, in double precision. */
#include "ops/linalg/panel.h"
#include "ops/matmul/gemm.h"

#include <math.h>

/* With a norm of at most 1, the first term that is left out is below 2^-65. */
enum { POWERS = 4, DEGREE = 20 };

/* Row-major matrices. All coefficients are real, so a complex element is just two doubles. */
typedef struct {
    dv_dtype dtype;
    int64_t order, parts, length; /* doubles per element, and per matrix */
    double *powers[POWERS];       /* from the first */
    double *sum, *spare;
    /* The result so far is `sum` plus this diagonal of ones and zeros. A one that is held apart
     * cannot round small terms away, however often the matrix has to be squared. */
    double *held;
} series;

static dv_panel panel_of(const series *work, double *values) {
    return (dv_panel){(char *)values, work->dtype, work->order, work->order, work->order, 1};
}

/* result += left @ right, or = if not `adds`. */
static void multiply(const series *work, const double *left, const double *right, bool adds,
                     double *result) {
    int64_t n = work->order;
    dv_gemm(work->dtype, dv_int(1), (dv_matrix){left, n, n, n, 1}, (dv_matrix){right, n, n, n, 1},
            dv_int(adds), result);
}

static void take_spare(series *work) {
    double *previous = work->sum;
    work->sum = work->spare;
    work->spare = previous;
}

/* Halves the first power until no row's sizes add up to more than 1, and returns how often. */
static int scale_down(const series *work) {
    const int headroom = 64; /* so that a sum cannot overflow */
    double *matrix = work->powers[0], norm = 0, shrink = ldexp(1, -headroom);
    for (int64_t start = 0, width = work->order * work->parts; start < work->length;
         start += width) {
        double total = 0;
        for (int64_t i = start; i < start + width; i++)
            total += fabs(matrix[i]) * shrink;
        norm = fmax(norm, total);
    }
    int halvings = norm > shrink ? ilogb(norm) + headroom + 1 : 0;
    double factor = ldexp(1, -halvings);
    for (int64_t i = 0; i < work->length; i++)
        matrix[i] *= factor;
    return halvings;
}

/* The terms after the constant one, by Horner's rule in the highest stored power. */
static void sum_terms(series *work) {
    double coefficients[DEGREE] = {1};
    for (int k = 1; k < DEGREE; k++)
        coefficients[k] = coefficients[k - 1] / (k + 1);
    for (int k = 1; k < POWERS; k++)
        multiply(work, work->powers[k - 1], work->powers[0], false, work->powers[k]);
    for (int first = DEGREE - POWERS; first >= 0; first -= POWERS) {
        for (int64_t i = 0; i < work->length; i++) {
            double terms = 0;
            for (int k = POWERS - 1; k >= 0; k--)
                terms += coefficients[first + k] * work->powers[k][i];
            work->spare[i] = terms;
        }
        if (first < DEGREE - POWERS)
            multiply(work, work->powers[POWERS - 1], work->sum, true, work->spare);
        take_spare(work);
    }
}

/* Adds each held one to its element if that is at least `size`, and could soon cancel it. */
static void release_ones(const series *work, double size) {
    for (int64_t i = 0; i < work->order; i++) {
        double *element = &work->sum[i * (work->order + 1) * work->parts];
        if (!(fabs(*element) < size)) {
            *element += work->held[i];
            work->held[i] = 0;
        }
    }
}

/* (S + H)^2 = (S S + H S + S H) + H */
static void square(series *work) {
    int64_t at = 0;
    for (int64_t i = 0; i < work->order; i++)
        for (int64_t j = 0; j < work->order; j++)
            for (int64_t part = 0; part < work->parts; part++, at++) {
                double ones = work->held[i] + work->held[j];
                work->spare[at] = ones > 0 ? ones * work->sum[at] : 0;
            }
    multiply(work, work->sum, work->sum, true, work->spare);
    take_spare(work);
}

/* From the first power to `sum`. */
static void exponentiate(series *work) {
    if (!dv_panel_is_finite(panel_of(work, work->powers[0]))) {
        for (int64_t i = 0; i < work->length; i++)
            work->sum[i] = NAN;
        return;
    }
    int halvings = scale_down(work);
    sum_terms(work);
    for (int64_t i = 0; i < work->order; i++)
        work->held[i] = 1;
    for (; halvings > 0; halvings--) {
        release_ones(work, 0.5);
        square(work);
    }
    release_ones(work, 0);
}

dv_tensor *dv_matrix_exponential_cpu(dv_scope *scope, dv_tensor *self) {
    if (!dv_require_square(scope, "self", self))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    if (dv_numel(result) == 0)
        return result;
    series work = {.dtype = dv_promote_dtypes(dv_dtype_of(self), DV_FLOAT64),
                   .order = dv_panel_at(self, 0).rows,
                   .parts = dv_dtype_is_complex(dv_dtype_of(self)) ? 2 : 1};
    work.length = work.order * work.order * work.parts;
    for (int k = 0; k < POWERS; k++)
        work.powers[k] = dv_scratch(scope, work.length, sizeof(double));
    work.sum = dv_scratch(scope, work.length, sizeof(double));
    work.spare = dv_scratch(scope, work.length, sizeof(double));
    work.held = dv_scratch(scope, work.order, sizeof(double));
    for (int64_t i = 0; work.held && i < dv_panel_count(self); i++) {
        dv_copy_panel(panel_of(&work, work.powers[0]), dv_panel_at(self, i));
        exponentiate(&work);
        dv_copy_panel(dv_panel_at(result, i), panel_of(&work, work.sum));
    }
    return result;
}
