/* softmax(scale * query @ key^T) @ value, and its gradients. Only a block of queries has its scores
 * in memory at a time, and the backward kernel computes them again. */
#include "heap/memory.h"
#include "ops/attention/offset.h"
#include "ops/matmul/gemm.h"
#include "ops/softmax/routines.h"
#include "ops/support.h"

#include <string.h>

/* The softmax of a score costs as much as that many more terms in its product. */
enum { QUERY_BLOCK = 96, SOFTMAX_DEPTH = 64 };
enum { QUERY, KEY, VALUE, GRADIENT, OPERANDS };

typedef struct {
    const dv_tensor *operands[OPERANDS]; /* with no GRADIENT in the forward kernel */
    dv_tensor *results[GRADIENT];        /* the output alone, or a gradient per operand */
    dv_dtype dtype;
    int64_t element_size;
    dv_scalar scale;
    bool is_causal;
    int64_t scores_size; /* in bytes */
} attention;

/* Some queries of one head, and the keys that any of them sees. */
typedef struct {
    int64_t head, first;
    dv_matrix query, key, value;
    char *weights, *slopes, *softmax_scratch;
} block;

static dv_matrix rows_of(const attention *work, const dv_tensor *tensor, int64_t head,
                         int64_t start, int64_t end) {
    dv_matrix matrix = dv_matrix_at(tensor, head);
    if (matrix.columns == 0)
        matrix.row_stride = 0;
    return dv_row_range(matrix, start, dv_smaller(end, matrix.rows), (size_t)work->element_size);
}

static dv_matrix scores_in(const block *part, const char *buffer) {
    return dv_row_major(buffer, part->query.rows, part->key.rows);
}

static dv_softmax_lines lines_of(int64_t count, int64_t length) {
    return (dv_softmax_lines){.shape = {count, length, 1}};
}

/* Maps the rows of `weights`, with those of `slopes` if that is the result. */
static void map_rows(const attention *work, const block *part, dv_softmax_routine *routine,
                     char *result) {
    int64_t width = part->key.rows, row_size = width * work->element_size;
    int64_t together = work->is_causal ? 1 : part->query.rows;
    for (int64_t row = 0; row < part->query.rows; row += together) {
        int64_t seen = work->is_causal ? dv_smaller(part->first + row + 1, width) : width;
        char *target = result + row * row_size;
        dv_softmax_lines lines = lines_of(together, seen);
        lines.values = part->weights + row * row_size;
        lines.gradient = result == part->slopes ? target : NULL;
        lines.result = target;
        routine(&lines, 0, together, part->softmax_scratch);
        memset(target + seen * work->element_size, 0,
               (size_t)((width - seen) * work->element_size));
    }
}

/* Into the rows of a result from `first` on. */
static void multiply_into(const attention *work, const block *part, int result, int64_t first,
                          dv_scalar alpha, dv_matrix left, dv_matrix right) {
    dv_matrix target = rows_of(work, work->results[result], part->head, first, first + left.rows);
    dv_gemm(work->dtype, alpha, left, right, dv_int(result != QUERY), (void *)target.data);
}

static void differentiate(const attention *work, const block *part) {
    dv_matrix gradient =
        rows_of(work, work->operands[GRADIENT], part->head, part->first, part->first + QUERY_BLOCK);
    dv_matrix weights = scores_in(part, part->weights), slopes = scores_in(part, part->slopes);
    multiply_into(work, part, VALUE, 0, dv_int(1), dv_transposed(weights), gradient);
    dv_gemm(work->dtype, dv_int(1), gradient, dv_transposed(part->value), dv_int(0), part->slopes);
    map_rows(work, part, dv_softmax_backward_for(work->dtype), part->slopes);
    multiply_into(work, part, QUERY, part->first, work->scale, slopes, part->key);
    multiply_into(work, part, KEY, 0, work->scale, dv_transposed(slopes), part->query);
}

static void attend_heads(const void *context, int64_t start, int64_t end, void *scratch) {
    const attention *work = context;
    char *buffers = scratch;
    block part = {.weights = buffers,
                  .slopes = buffers + work->scores_size,
                  .softmax_scratch = buffers + 2 * work->scores_size};
    int64_t queries = dv_matrix_of(work->operands[QUERY]).rows;
    for (part.head = start; part.head < end; part.head++) {
        for (part.first = 0; part.first < queries; part.first += QUERY_BLOCK) {
            int64_t last = dv_smaller(part.first + QUERY_BLOCK, queries);
            int64_t seen = work->is_causal ? last : INT64_MAX;
            part.query = rows_of(work, work->operands[QUERY], part.head, part.first, last);
            part.key = rows_of(work, work->operands[KEY], part.head, 0, seen);
            part.value = rows_of(work, work->operands[VALUE], part.head, 0, seen);
            dv_gemm(work->dtype, work->scale, part.query, dv_transposed(part.key), dv_int(0),
                    part.weights);
            map_rows(work, &part, dv_softmax_for(work->dtype), part.weights);
            if (work->operands[GRADIENT])
                differentiate(work, &part);
            else
                multiply_into(work, &part, QUERY, part.first, dv_int(1),
                              scores_in(&part, part.weights), part.value);
        }
    }
}

/* Checks that the operands have one batch and dtype, and gives the shape of the output. */
static bool check_operands(dv_scope *scope, const attention *work, dv_geometry *shape) {
    const dv_tensor *query = work->operands[QUERY], *key = work->operands[KEY];
    const dv_tensor *value = work->operands[VALUE];
    *shape = dv_geometry_of(query);
    int64_t rank = shape->rank;
    bool matches = rank >= 2 && dv_rank(key) == rank && dv_rank(value) == rank &&
                   dv_dtype_of(key) == work->dtype && dv_dtype_of(value) == work->dtype;
    if (matches) {
        shape->sizes[rank - 2] = dv_line_length(key, rank - 2);
        matches = dv_has_shape(key, dv_geometry_shape(shape));
        shape->sizes[rank - 1] = dv_line_length(value, rank - 1);
        matches = matches && dv_has_shape(value, dv_geometry_shape(shape));
        shape->sizes[rank - 2] = dv_line_length(query, rank - 2);
    }
    return DV_REQUIRE(scope, matches, "a query of %s does not match keys of %s and values of %s",
                      dv_describe(query).text, dv_describe(key).text, dv_describe(value).text);
}

static attention describe(const dv_tensor *query, const dv_tensor *key, const dv_tensor *value,
                          bool is_causal, double scale) {
    dv_dtype dtype = dv_dtype_of(query);
    return (attention){.operands = {query, key, value},
                       .dtype = dtype,
                       .element_size = (int64_t)dv_dtype_size(dtype),
                       .scale = dv_float(scale),
                       .is_causal = is_causal};
}

/* `output` is the output or its gradient. With no keys or no output, the results stay zero. */
static void attend(dv_scope *scope, attention *work, const dv_tensor *output) {
    dv_matrix each = dv_matrix_of(output), key = dv_matrix_of(work->operands[KEY]);
    if (dv_numel(output) == 0 || key.rows == 0 ||
        !DV_REQUIRE(scope, key.rows <= INT32_MAX, "there are more than %d keys", INT32_MAX))
        return;
    int64_t seen = work->is_causal ? each.rows : key.rows;
    work->operands[KEY] = dv_without_offset(scope, work->operands[KEY], seen);
    if (work->operands[GRADIENT])
        work->operands[VALUE] = dv_without_offset(scope, work->operands[VALUE], seen);
    if (dv_failed(scope))
        return;
    size_t scores = (size_t)(dv_smaller(QUERY_BLOCK, each.rows) * key.rows * work->element_size);
    work->scores_size = (int64_t)dv_align_up(scores, DV_WIDEST_VECTOR);
    dv_softmax_lines lines = lines_of(1, key.rows);
    dv_share_work(scope, attend_heads, work, dv_numel(output) / each.rows / each.columns,
                  dv_product_cost(each.rows, key.columns + each.columns + SOFTMAX_DEPTH, key.rows),
                  2 * work->scores_size + dv_softmax_scratch_size(&lines, work->dtype));
}

dv_tensor *dv_attend_cpu(dv_scope *scope, dv_tensor *query, dv_tensor *key, dv_tensor *value,
                         bool is_causal, double scale) {
    attention work = describe(query, key, value, is_causal, scale);
    dv_geometry shape;
    if (!check_operands(scope, &work, &shape))
        return NULL;
    dv_tensor *output = work.results[0] =
        dv_new_zeroed(scope, work.dtype, dv_geometry_shape(&shape));
    if (output)
        attend(scope, &work, output);
    return output;
}

dv__attend_backward_in_blocks_result dv_attend_backward_cpu(dv_scope *scope, dv_tensor *grad_output,
                                                            dv_tensor *query, dv_tensor *key,
                                                            dv_tensor *value, bool is_causal,
                                                            double scale) {
    attention work = describe(query, key, value, is_causal, scale);
    work.operands[GRADIENT] = grad_output;
    dv_geometry shape;
    if (!check_operands(scope, &work, &shape) ||
        !dv_require_shape(scope, "grad_output", grad_output, dv_geometry_shape(&shape)) ||
        !dv_require_dtype(scope, "grad_output", grad_output, work.dtype))
        return (dv__attend_backward_in_blocks_result){0};
    for (int i = QUERY; i < GRADIENT; i++)
        work.results[i] = dv_new_zeroed(scope, work.dtype, dv_shape(work.operands[i]));
    if (!dv_failed(scope))
        attend(scope, &work, grad_output);
    return (dv__attend_backward_in_blocks_result){work.results[QUERY], work.results[KEY],
                                                  work.results[VALUE]};
}
