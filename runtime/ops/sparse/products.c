/* Two products that pair rows of dense matrices by indices. Each is the other's derivative, and
 * neither needs memory beyond its result. */
#include "heap/sparse.h"
#include "ops/index/crowds.h"
#include "ops/index/indexing.h"
#include "ops/support.h"

typedef struct {
    int64_t count;
    int64_t width;
    const int64_t *left_rows;
    const int64_t *right_rows;
    void *values;
    void *left;
    void *right;
} product;

#define DEFINE_LOOPS(enumerator, name, type)                              \
    static void scatter_##name(const product *p) {                        \
        for (int64_t i = 0; i < p->count; i++) {                          \
            type *left = (type *)p->left + p->left_rows[i] * p->width;    \
            type *right = (type *)p->right + p->right_rows[i] * p->width; \
            type value = ((type *)p->values)[i];                          \
            for (int64_t j = 0; j < p->width; j++)                        \
                left[j] += value * right[j];                              \
        }                                                                 \
    }                                                                     \
    static void sample_##name(const product *p) {                         \
        for (int64_t i = 0; i < p->count; i++) {                          \
            type *left = (type *)p->left + p->left_rows[i] * p->width;    \
            type *right = (type *)p->right + p->right_rows[i] * p->width; \
            type sum = 0;                                                 \
            for (int64_t j = 0; j < p->width; j++)                        \
                sum += left[j] * right[j];                                \
            ((type *)p->values)[i] = sum;                                 \
        }                                                                 \
    }
DV_ADDABLE_DTYPES(DEFINE_LOOPS)

#define LIST_LOOPS(enumerator, name, type) [enumerator] = {scatter_##name, sample_##name},
static const struct {
    void (*scatter)(const product *);
    void (*sample)(const product *);
} loops[DV_DTYPE_COUNT] = {DV_ADDABLE_DTYPES(LIST_LOOPS)};

#define DEFINE_CROWDED(name, type, wide)                                            \
    static void scatter_crowded_##name(const product *p, const dv_crowds *crowds) { \
        for (int64_t i = 0; i < p->count; i++) {                                    \
            int64_t slot = crowds->slots[p->left_rows[i]];                          \
            type *left = (type *)p->left + p->left_rows[i] * p->width;              \
            type *right = (type *)p->right + p->right_rows[i] * p->width;           \
            type value = ((type *)p->values)[i];                                    \
            for (int64_t j = 0; slot < 0 && j < p->width; j++)                      \
                left[j] += value * right[j];                                        \
            for (int64_t j = 0; slot >= 0 && j < p->width; j++)                     \
                ((wide *)crowds->totals)[slot * p->width + j] += value * right[j];  \
        }                                                                           \
        dv_add_crowd_totals(crowds, p->left, p->width *(int64_t)sizeof(type));      \
    }
DEFINE_CROWDED(float32, float, double)
DEFINE_CROWDED(complex64, float _Complex, double _Complex)

dv_tensor *dv_scattered_product_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *dense,
                                    bool transposed) {
    if (!DV_REQUIRE(scope,
                    self->sparsity.rank == 2 && self->rank == 2 && dense->rank == 2 &&
                        self->sizes[!transposed] == dense->sizes[0] && self->dtype == dense->dtype,
                    "cannot multiply %s by %s", dv_describe(self).text, dv_describe(dense).text))
        return NULL;
    dv_tensor *result =
        dv_new_zeroed(scope, dense->dtype, DV_SHAPE(self->sizes[transposed], dense->sizes[1]));
    int64_t count = dv_stored_count(self);
    const int64_t *indices = dv_sparse_header_of(self)->indices;
    if (!result)
        return NULL;
    product work = {count,
                    dense->sizes[1],
                    indices + transposed * count,
                    indices + !transposed * count,
                    self->inner->data,
                    result->data,
                    dense->data};
    dv_positions rows = {work.left_rows, count, 1, result->sizes[0]};
    dv_crowds crowds = dv_find_crowds(scope, dense->dtype, rows, work.width);
    if (crowds.count == 0)
        loops[dense->dtype].scatter(&work);
    else
        (dense->dtype == DV_FLOAT32 ? scatter_crowded_float32 : scatter_crowded_complex64)(&work,
                                                                                           &crowds);
    return result;
}

static const int64_t *rows_of(dv_scope *scope, dv_tensor *indices, int64_t dim,
                              const dv_tensor *matrix) {
    int64_t count = indices->sizes[1];
    dv_tensor *row =
        dv_new_view(scope, indices, DV_SHAPE(count), DV_INTS(1), indices->offset + dim * count);
    return row ? dv_data(dv_checked_indices(scope, row, matrix, 0)) : NULL;
}

dv_tensor *dv_sampled_product_cpu(dv_scope *scope, dv_tensor *indices, dv_tensor *left,
                                  dv_tensor *right) {
    if (!DV_REQUIRE(scope,
                    indices->rank == 2 && indices->sizes[0] == 2 && left->rank == 2 &&
                        right->rank == 2 && left->sizes[1] == right->sizes[1] &&
                        left->dtype == right->dtype,
                    "the indices %s cannot pair the rows of %s and %s", dv_describe(indices).text,
                    dv_describe(left).text, dv_describe(right).text))
        return NULL;
    const int64_t *left_rows = rows_of(scope, indices, 0, left);
    const int64_t *right_rows = rows_of(scope, indices, 1, right);
    dv_tensor *result = dv_new_tensor(scope, left->dtype, DV_SHAPE(indices->sizes[1]));
    if (!dv_failed(scope))
        loops[left->dtype].sample(&(product){indices->sizes[1], left->sizes[1], left_rows,
                                             right_rows, result->data, left->data, right->data});
    return result;
}
