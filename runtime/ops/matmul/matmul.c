/* Products of two matrices, or of two batches of them. */
#include "loops/deferral.h"
#include "ops/matmul/gemm.h"
#include "ops/support.h"

enum { SINGLE = 2, BATCHED = 3 }; /* the rank of the operands */

/* `alpha * left @ right + beta * addend`, with each operand transposed if it is turned. */
typedef struct {
    int64_t rank;
    const dv_tensor *left, *right;
    bool turns_left, turns_right;
    dv_scalar alpha, beta;
    const dv_tensor *addend; /* or NULL */
    const dv_tensor *result;
} job;

static dv_matrix operand_at(const dv_tensor *operand, int64_t index, bool is_turned) {
    dv_matrix matrix = index ? dv_matrix_at(operand, index) : dv_matrix_of(operand);
    return is_turned ? dv_transposed(matrix) : matrix;
}

/* The result: the sum that a backward pass has offered for it, or else uninitialised. */
static dv_tensor *new_product(dv_scope *scope, job *work) {
    dv_ints left = dv_shape(work->left), right = dv_shape(work->right);
    int64_t first = work->rank - 2;
    if (left.count != work->rank || right.count != work->rank ||
        left.items[first + !work->turns_left] != right.items[first + work->turns_right] ||
        (work->rank == BATCHED && left.items[0] != right.items[0]) ||
        dv_dtype_of(work->left) != dv_dtype_of(work->right))
        return DV_REJECT(scope, "cannot multiply %s by %s: needs shapes %s and %s of one dtype",
                         dv_describe(work->left).text, dv_describe(work->right).text,
                         first              ? "[b, n, k]"
                         : work->turns_left ? "[k, n]"
                                            : "[n, k]",
                         first               ? "[b, k, m]"
                         : work->turns_right ? "[m, k]"
                                             : "[k, m]");
    int64_t sizes[] = {left.items[0], left.items[first + work->turns_left],
                       right.items[first + !work->turns_right]};
    dv_ints shape = {sizes + 1 - first, work->rank};
    dv_tensor *sum = dv_take_offered_sum(scope, !work->addend, work->left->dtype, shape);
    work->beta = sum ? dv_int(1) : work->beta;
    return sum ? sum : dv_new_tensor(scope, work->left->dtype, shape);
}

static dv_product product_at(const job *work, int64_t index) {
    dv_matrix result = operand_at(work->result, index, false);
    return (dv_product){dv_dtype_of(work->result),
                        work->alpha,
                        work->beta,
                        operand_at(work->left, index, work->turns_left),
                        operand_at(work->right, index, work->turns_right),
                        (void *)result.data,
                        result.columns,
                        .addend = work->addend ? dv_data(work->addend) : NULL,
                        .addend_stride = 0};
}

static void multiply_range(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    for (int64_t i = start; i < end; i++)
        dv_multiply_matrices(product_at(context, i));
}

static void multiply_single(dv_scope *scope, const job *work) {
    dv_product product = product_at(work, 0);
    if (!scope->deferral ||
        !scope->deferral->take(scope, &product, work->result,
                               (const dv_tensor *[]){work->left, work->right, work->addend}))
        dv_multiply_matrices(product);
}

/* Whether it is a bias that the product can add as it writes. One column is quicker as a row. */
static bool is_row_for(const dv_tensor *bias, const dv_tensor *result) {
    return dv_dtype_is_floating(dv_dtype_of(bias)) && dv_rank(bias) == 1 &&
           dv_is_contiguous(bias) && dv_numel(bias) == dv_line_length(result, 1) &&
           dv_numel(bias) > 1;
}

static dv_tensor *multiply(dv_scope *scope, job *work, const char *addend_name) {
    if ((work->beta.imaginary != 0 || work->alpha.imaginary != 0) &&
        !dv_dtype_is_complex(dv_dtype_of(work->left)))
        return DV_REJECT(scope, "'beta' and 'alpha' must be real, as the matrices are");
    dv_tensor *result = new_product(scope, work);
    if (!result ||
        (work->addend && !dv_require_dtype(scope, addend_name, work->addend, dv_dtype_of(result))))
        return NULL;
    if (work->addend && !(work->rank == SINGLE && is_row_for(work->addend, result))) {
        dv_copy_elements(scope, result, work->addend);
        work->addend = NULL;
        if (dv_failed(scope))
            return NULL;
    }
    work->result = result;
    if (dv_numel(result) > 0 && work->rank == SINGLE) {
        multiply_single(scope, work);
    } else if (dv_numel(result) > 0) {
        dv_matrix each = dv_matrix_of(work->left);
        int64_t count = dv_line_length(result, 0);
        int64_t cost = dv_product_cost(each.rows, each.columns, dv_line_length(result, 2));
        dv_parallel_for(dv_count_parts(count, cost), count, multiply_range, work);
    }
    return result;
}

dv_tensor *dv_mm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    return dv_turned_mm_cpu(scope, self, mat2, DV_NONE, false, false);
}

dv_tensor *dv_turned_mm_cpu(dv_scope *scope, dv_tensor *left, dv_tensor *right, dv_tensor *bias,
                            bool turns_left, bool turns_right) {
    job work = {SINGLE,
                left,
                right,
                turns_left,
                turns_right,
                dv_int(1),
                dv_int(bias != DV_NONE),
                .addend = bias == DV_NONE ? NULL : bias,
                .result = NULL};
    return multiply(scope, &work, "bias");
}

dv_tensor *dv_bmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    return multiply(scope, &(job){BATCHED, self, mat2, .alpha = dv_int(1), .beta = dv_int(0)},
                    NULL);
}

dv_tensor *dv_addmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat1, dv_tensor *mat2,
                        dv_scalar beta, dv_scalar alpha) {
    return multiply(scope, &(job){SINGLE, mat1, mat2, .alpha = alpha, beta, self}, "self");
}

dv_tensor *dv_baddbmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *batch1, dv_tensor *batch2,
                          dv_scalar beta, dv_scalar alpha) {
    return multiply(scope, &(job){BATCHED, batch1, batch2, .alpha = alpha, beta, self}, "self");
}
