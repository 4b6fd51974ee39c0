/* Reading and writing along one dimension, with an index for each element. */
#include "ops/index/crowds.h"
#include "ops/index/indexing.h"
#include "ops/index/walk.h"

/* The indices are known to be in range. */
typedef void line_function(const dv_index_walk *walk);

#define AT_INDEX(type) DV_INDEXED_AT(type, local, i)
#define AT_STEP(type) DV_IN_STEP_AT(type, local, i)
#define DEFINE_LINE(name, statement)               \
    static void name(const dv_index_walk *walk) {  \
        dv_index_run local = dv_current_run(walk); \
        for (int64_t i = 0; i < local.length; i++) \
            statement;                             \
    }
#define DEFINE_LINES(enumerator, name, type)                    \
    DEFINE_LINE(gather_##name, AT_STEP(type) = AT_INDEX(type))  \
    DEFINE_LINE(scatter_##name, AT_INDEX(type) = AT_STEP(type)) \
    DEFINE_LINE(scatter_add_##name, AT_INDEX(type) += AT_STEP(type))
#define LIST_LINES(enumerator, name, type) \
    [enumerator] = {                       \
        [DV_READ] = gather_##name, [DV_WRITE] = scatter_##name, [DV_ADD] = scatter_add_##name},
DV_ADDABLE_DTYPES(DEFINE_LINES)
static line_function *const line_functions[DV_DTYPE_COUNT][DV_ACCESS_COUNT] = {
    DV_ADDABLE_DTYPES(LIST_LINES)};

static void add_long_line(dv_scope *scope, dv_dtype dtype, const dv_index_walk *walk,
                          int64_t length) {
    dv_index_run line = dv_current_run(walk);
    dv_positions positions = {(const int64_t *)line.data[DV_INDICES], line.length,
                              line.step[DV_INDICES] / (int64_t)sizeof(int64_t), length};
    dv_crowds crowds = dv_find_crowds(scope, dtype, positions, 1);
    if (crowds.count > 0)
        dv_add_among_crowds(&crowds, line.data[DV_INDEXED], line.jump, line.data[DV_IN_STEP],
                            line.step[DV_IN_STEP]);
    else
        line_functions[dtype][DV_ADD](walk);
}

/* Whether one vector of indices serves whole slices of contiguous tensors. */
static bool names_rows(dv_ints shape, dv_tensors operands, int64_t dim) {
    const dv_tensor *indexed = operands.items[DV_INDEXED], *indices = operands.items[DV_INDICES];
    for (int64_t other = 0; other < shape.count; other++)
        if (other != dim && dv_line_length(indexed, other) != shape.items[other])
            return false;
    return dv_numel(indices) == shape.items[dim] &&
           dv_line_length(indices, dim) == shape.items[dim] && dv_is_contiguous(indexed) &&
           dv_is_contiguous(operands.items[DV_IN_STEP]) &&
           dv_has_shape(operands.items[DV_IN_STEP], shape);
}

static dv_tensor *at_least_one_dimension(dv_scope *scope, dv_tensor *tensor) {
    return dv_rank(tensor) > 0 ? tensor : dv_unsqueeze_cpu(scope, tensor, 0);
}

/* Whether `tensor` has the rank of `index`, and at least its size in all but `free_dim`. */
static bool require_covers(dv_scope *scope, const char *name, const dv_tensor *tensor,
                           const dv_tensor *index, int64_t free_dim) {
    dv_ints outer = dv_shape(tensor), inner = dv_shape(index);
    bool covers = outer.count == inner.count;
    for (int64_t dim = 0; covers && dim < inner.count; dim++)
        covers = dim == free_dim || inner.items[dim] <= outer.items[dim];
    return DV_REQUIRE(scope, covers, "an index of shape %s does not fit in '%s', which is %s",
                      dv_describe_ints(inner).text, name, dv_describe(tensor).text);
}

/* As in PyTorch, an index with no elements may have any shape and dtype. */
static void visit_indices(dv_scope *scope, dv_access access, dv_tensor *indexed, int64_t dim,
                          dv_tensor *index, dv_tensor *in_step) {
    dim = dv_wrap_dim(scope, dim, dv_rank(indexed));
    if (dv_failed(scope) || dv_numel(index) == 0)
        return;
    indexed = at_least_one_dimension(scope, indexed);
    index = at_least_one_dimension(scope, index);
    in_step = at_least_one_dimension(scope, in_step);
    if (dv_failed(scope) || !require_covers(scope, "self", indexed, index, dim) ||
        !require_covers(scope, "src", in_step, index, -1))
        return;
    dv_tensor *indices = dv_distinct_indices(scope, index, indexed, dim);
    if (!indices)
        return;
    dv_tensors operands = DV_TENSORS(indexed, indices, in_step);
    if (names_rows(dv_shape(index), operands, dim)) {
        dv_access_rows(scope, access, indexed, dim, dv_data(indices), in_step);
        return;
    }
    dv_dtype dtype = dv_dtype_of(indexed);
    bool may_be_crowded = access == DV_ADD && dv_line_length(index, dim) > DV_PLAIN_SUM_LIMIT;
    dv_index_walk walk;
    dv_start_walk(scope, &walk, dv_shape(index), operands, dim, may_be_crowded);
    while (dv_next_run(&walk.run)) {
        if (may_be_crowded)
            add_long_line(scope, dtype, &walk, dv_line_length(indexed, dim));
        else
            line_functions[dtype][access](&walk);
    }
}

dv_tensor *dv_gather_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                         bool sparse_grad) {
    if (sparse_grad)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, "sparse gradients are not implemented");
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(index));
    if (result)
        visit_indices(scope, DV_READ, self, dim, index, result);
    return result;
}

static dv_tensor *scatter(dv_scope *scope, dv_access access, dv_tensor *self, int64_t dim,
                          dv_tensor *index, dv_tensor *src) {
    if (!dv_require_dtype(scope, "src", src, dv_dtype_of(self)))
        return NULL;
    dv_tensor *result = dv_start_writing(scope, self);
    if (result)
        visit_indices(scope, access, result, dim, index, src);
    return result;
}

dv_tensor *dv_scatter_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                          dv_tensor *src) {
    return scatter(scope, DV_WRITE, self, dim, index, src);
}

dv_tensor *dv_scatter_add_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                              dv_tensor *src) {
    return scatter(scope, DV_ADD, self, dim, index, src);
}
