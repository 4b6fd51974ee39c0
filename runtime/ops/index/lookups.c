/* The gradient of a few rows of a table is a table of zeros with those filled in. A lookup in each
 * step of a loop would make one such per step, so all but the first are added straight to theirs.
 */
#include "engine/backward/engine.h"
#include "ops/index/indexing.h"
#include "ops/support.h"

extern const dv_op dv_op_index_select;
/* Naming the op itself would link it, and the sparse ops, into every program that looks up rows. A
 * build may also leave it out. */
extern const dv_origin dv_origin_of_embedding __attribute__((weak));

static bool is_embedding(const dv_op *op) {
    return &dv_origin_of_embedding && op->derivative->origin == &dv_origin_of_embedding;
}

static void add_rows(dv_scope *scope, dv_tensor *sum, int64_t dim, dv_tensor *index,
                     dv_tensor *rows) {
    index = dv_checked_indices(scope, index, sum, dim);
    rows = dv_packed(scope, rows, sum->dtype);
    if (index && rows)
        dv_access_rows(scope, DV_ADD, sum, dim, dv_data(index), rows);
}

static bool add_to_embedding(dv_scope *scope, const dv_value *in, dv_tensor *sum,
                             dv_tensor *gradient) {
    enum { INDICES = 1, PADDING, SCALE_BY_FREQUENCY, SPARSE };
    dv_tensor *indices = in[INDICES].tensor;
    int64_t padding = in[PADDING].integer;
    if (in[SCALE_BY_FREQUENCY].boolean || in[SPARSE].boolean || padding >= sum->sizes[0])
        return false;
    dv_tensor *padding_row = padding >= 0 ? dv_select_cpu(scope, sum, 0, padding) : NULL;
    dv_tensor *kept = padding_row ? dv_clone_cpu(scope, padding_row) : NULL;
    dv_tensor *packed = dv_packed(scope, gradient, sum->dtype);
    dv_tensor *rows = dv_new_view(scope, packed, DV_SHAPE(indices->numel, sum->sizes[1]),
                                  DV_INTS(sum->sizes[1], 1), dv_storage_offset(packed));
    add_rows(scope, sum, 0, indices, rows);
    if (kept)
        dv_copy_elements(scope, padding_row, kept);
    return true;
}

/* An imported formula may do without some of the arguments. */
static bool saves_options(const dv_op *op) {
    for (int i = 1; i < op->schema.parameter_count; i++)
        if (!op->derivative->saved[i].values_for)
            return false;
    return true;
}

static bool add_lookups(dv_scope *scope, const dv_node *node, dv_tensor *sum, dv_tensor *gradient) {
    if ((node->op != &dv_op_index_select && !is_embedding(node->op)) || !saves_options(node->op))
        return false;
    dv_value in[DV_MAX_FORMULA_INPUTS];
    if (!dv_load_saved(scope, node, dv_bit(0), UINT64_MAX, in) ||
        !dv_is_ordinary(in[is_embedding(node->op) ? 1 : 2].tensor))
        return false;
    if (is_embedding(node->op))
        return add_to_embedding(scope, in, sum, gradient);
    add_rows(scope, sum, dv_wrap_dim(scope, in[1].integer, sum->rank), in[2].tensor, gradient);
    return true;
}

void dv_expect_lookups(void) {
    if (!atomic_load_explicit(&dv_lookup_adder, memory_order_relaxed))
        atomic_store_explicit(&dv_lookup_adder, add_lookups, memory_order_relaxed);
}
