/* Two products that pair rows of matrices by indices. Each is the other's derivative, and neither
 * needs memory beyond its result. */
#include "ops/index/indexing.h"
#include "ops/index/routines.h"
#include "ops/support.h"

#define DEFINE_LOOPS(enumerator, name, type)                                      \
    static void add_rows_##name(const dv_row_pairs *p, const dv_crowds *crowds) { \
        (void)crowds;                                                             \
        for (int64_t i = 0; i < p->count; i++) {                                  \
            type *left = (type *)p->left + p->left_rows[i] * p->width;            \
            type *right = (type *)p->right + p->right_rows[i] * p->width;         \
            type value = ((type *)p->values)[i];                                  \
            for (int64_t j = 0; j < p->width; j++)                                \
                left[j] += value * right[j];                                      \
        }                                                                         \
    }                                                                             \
    static void dot_rows_##name(const dv_row_pairs *p) {                          \
        for (int64_t i = 0; i < p->count; i++) {                                  \
            type *left = (type *)p->left + p->left_rows[i] * p->width;            \
            type *right = (type *)p->right + p->right_rows[i] * p->width;         \
            type sum = 0;                                                         \
            for (int64_t j = 0; j < p->width; j++)                                \
                sum += left[j] * right[j];                                        \
            ((type *)p->values)[i] = sum;                                         \
        }                                                                         \
    }
#define PLAIN_DTYPES(X) X(DV_BOOL, bool, bool) DV_UNSIGNED_DTYPES(X) DV_COMPLEX_DTYPES(X)
PLAIN_DTYPES(DEFINE_LOOPS)

typedef struct {
    dv_add_paired_rows_routine *add;
    dv_dot_paired_rows_routine *dot;
} loops;

static loops loops_for(dv_dtype dtype) {
#define CHOOSE_LOOPS(enumerator, name, type) \
    case enumerator:                         \
        return (loops){add_rows_##name, dot_rows_##name};
    switch (dtype) {
        PLAIN_DTYPES(CHOOSE_LOOPS)
    default:
        return (loops){dv_add_paired_rows_for(dtype), dv_dot_paired_rows_for(dtype)};
    }
}

static void add_crowded_complex64(const dv_row_pairs *p, const dv_crowds *crowds) {
    for (int64_t i = 0; i < p->count; i++) {
        int64_t slot = crowds->slots[p->left_rows[i]];
        float _Complex *left = (float _Complex *)p->left + p->left_rows[i] * p->width;
        float _Complex *right = (float _Complex *)p->right + p->right_rows[i] * p->width;
        float _Complex value = ((float _Complex *)p->values)[i];
        for (int64_t j = 0; slot < 0 && j < p->width; j++)
            left[j] += value * right[j];
        for (int64_t j = 0; slot >= 0 && j < p->width; j++)
            ((double _Complex *)crowds->totals)[slot * p->width + j] += value * right[j];
    }
}

static bool pair_rows(dv_scope *scope, dv_tensor *left_rows, dv_tensor *right_rows,
                      const dv_tensor *left, const dv_tensor *right, dv_row_pairs *pairs) {
    if (!DV_REQUIRE(scope,
                    dv_rank(left_rows) == 1 && dv_has_shape(right_rows, dv_shape(left_rows)) &&
                        dv_rank(left) == 2 && dv_rank(right) == 2 &&
                        dv_line_length(left, 1) == dv_line_length(right, 1) &&
                        dv_dtype_of(left) == dv_dtype_of(right),
                    "%s and %s cannot pair the rows of %s and %s", dv_describe(left_rows).text,
                    dv_describe(right_rows).text, dv_describe(left).text,
                    dv_describe(right).text) ||
        !(left_rows = dv_checked_indices(scope, left_rows, left, 0)) ||
        !(right_rows = dv_checked_indices(scope, right_rows, right, 0)))
        return false;
    *pairs = (dv_row_pairs){
        dv_numel(left_rows), dv_line_length(left, 1), dv_data(left_rows), dv_data(right_rows), NULL,
        dv_data(left),       dv_data(right)};
    return true;
}

dv_tensor *dv_weighted_rows_cpu(dv_scope *scope, dv_tensor *targets, dv_tensor *sources,
                                dv_tensor *weights, dv_tensor *table, int64_t count) {
    dv_dtype dtype = dv_dtype_of(table);
    if (!DV_REQUIRE(scope, dv_rank(table) == 2, "%s is not a matrix", dv_describe(table).text) ||
        !dv_require_dtype(scope, "weights", weights, dtype) ||
        !dv_require_shape(scope, "weights", weights, dv_shape(targets)))
        return NULL;
    dv_tensor *result = dv_new_zeroed(scope, dtype, DV_SHAPE(count, dv_line_length(table, 1)));
    dv_row_pairs pairs;
    if (!result || !pair_rows(scope, targets, sources, result, table, &pairs))
        return NULL;
    pairs.values = dv_data(weights);
    dv_crowds crowds = dv_find_crowds(
        scope, dtype, (dv_positions){pairs.left_rows, pairs.count, 1, count}, pairs.width);
    if (crowds.count > 0 && dtype == DV_COMPLEX64)
        add_crowded_complex64(&pairs, &crowds);
    else
        loops_for(dtype).add(&pairs, &crowds);
    if (crowds.count > 0)
        dv_add_crowd_totals(&crowds, pairs.left, pairs.width * (int64_t)dv_dtype_size(dtype));
    return result;
}

dv_tensor *dv_paired_dots_cpu(dv_scope *scope, dv_tensor *left_rows, dv_tensor *right_rows,
                              dv_tensor *left, dv_tensor *right) {
    dv_row_pairs pairs;
    if (!pair_rows(scope, left_rows, right_rows, left, right, &pairs))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(left), DV_SHAPE(pairs.count));
    if (!result)
        return NULL;
    pairs.values = dv_data(result);
    loops_for(dv_dtype_of(left)).dot(&pairs);
    return result;
}
