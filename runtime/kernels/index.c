/* Reading and adding at indices along one dimension. */
#include "support.h"

/* Handles one line. The operands are the tensor that is indexed, the indices, which are known to be
 * in range, and the tensor that runs in step with them. */
typedef void line_function(const dv_iterator *line);
enum { INDEXED, INDICES, IN_STEP };

#define DEFINE_GATHER(enumerator, name, type)                                   \
    static void gather_##name(const dv_iterator *line) {                        \
        for (int64_t i = 0; i < line->length; i++)                              \
            DV_AT(type, *line, IN_STEP, i) =                                    \
                DV_AT(type, *line, INDEXED, DV_AT(int64_t, *line, INDICES, i)); \
    }
#define LIST_GATHER(enumerator, name, type) [enumerator] = gather_##name,
DV_DTYPES(DEFINE_GATHER)
static line_function *const gather_line[DV_DTYPE_COUNT] = {DV_DTYPES(LIST_GATHER)};

#define DEFINE_SCATTER_ADD(enumerator, name, type)                            \
    static void scatter_add_##name(const dv_iterator *line) {                 \
        for (int64_t i = 0; i < line->length; i++)                            \
            DV_AT(type, *line, INDEXED, DV_AT(int64_t, *line, INDICES, i)) += \
                DV_AT(type, *line, IN_STEP, i);                               \
    }
#define LIST_SCATTER_ADD(enumerator, name, type) [enumerator] = scatter_add_##name,
DV_ADDABLE_DTYPES(DEFINE_SCATTER_ADD)
static line_function *const scatter_add_line[DV_DTYPE_COUNT] = {
    DV_ADDABLE_DTYPES(LIST_SCATTER_ADD)};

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

static bool require_in_range(dv_scope *scope, const dv_tensor *packed_index,
                             const dv_tensor *indexed, int64_t dim) {
    const int64_t *indices = dv_data(packed_index);
    int64_t size = dv_line_length(indexed, dim);
    for (int64_t i = 0, count = dv_numel(packed_index); i < count; i++)
        if (!DV_REQUIRE(scope, indices[i] >= 0 && indices[i] < size,
                        "index %" PRId64 " is out of range for dimension %" PRId64 " of %s",
                        indices[i], dim, dv_describe(indexed).text))
            return false;
    return true;
}

/* As in PyTorch, an index with no elements may have any shape. */
static void visit_indices(dv_scope *scope, line_function *visit, dv_tensor *indexed, int64_t dim,
                          dv_tensor *index, dv_tensor *in_step) {
    dim = dv_wrap_dim(scope, dim, dv_rank(indexed));
    if (dv_failed(scope) || dv_numel(index) == 0 || !(index = dv_packed(scope, index, DV_INT64)))
        return;
    indexed = at_least_one_dimension(scope, indexed);
    index = at_least_one_dimension(scope, index);
    in_step = at_least_one_dimension(scope, in_step);
    if (dv_failed(scope) || !require_covers(scope, "self", indexed, index, dim) ||
        !require_covers(scope, "src", in_step, index, -1) ||
        !require_in_range(scope, index, indexed, dim))
        return;
    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(index), DV_TENSORS(indexed, index, in_step), dim);
    while (dv_next_run(&line))
        visit(&line);
}

dv_tensor *dv_gather_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                         bool sparse_grad) {
    if (sparse_grad)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, "sparse gradients are not implemented");
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(index));
    if (result)
        visit_indices(scope, gather_line[dv_dtype_of(self)], self, dim, index, result);
    return result;
}

dv_tensor *dv_scatter_add_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                              dv_tensor *src) {
    if (!dv_require_dtype(scope, "src", src, dv_dtype_of(self)))
        return NULL;
    dv_tensor *result = dv_clone_cpu(scope, self);
    if (result)
        visit_indices(scope, scatter_add_line[dv_dtype_of(self)], result, dim, index, src);
    return result;
}
