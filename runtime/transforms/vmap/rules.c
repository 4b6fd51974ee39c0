/* The batching rules, one per dv_batching_kind. Each rewrites a call on one sample into calls on
 * all of them, which lie along the first dimension. */
#include "engine/call/ops.h"
#include "loops/elementwise/elementwise.h"
#include "transforms/vmap/vmap.h"

#include <string.h>

typedef struct {
    const dv_op *op;
    const dv_batching *batching;
    const dv_batch_tier *batch;
    uint32_t tensors;    /* the tensor parameters that are present and not shared */
    dv_value *arguments; /* a copy, for the rule to rewrite */
    dv_value *results;
} rewrite;

typedef bool rule(dv_scope *scope, const rewrite *call);

static dv_tensor **tensor_at(const rewrite *call, uint32_t parameters) {
    return &call->arguments[dv_first_bit(parameters)].tensor;
}

static const dv_tensor *first_tensor(const rewrite *call) {
    int i = dv_first_bit(call->tensors);
    const dv_value *value = &call->arguments[i];
    return dv_is_list(&call->op->schema.parameters[i]) ? value->tensors.items[0] : value->tensor;
}

/* The argument that gives the result's shape, if the op declares one. */
static dv_ints *shape_of(const rewrite *call) {
    return &call->arguments[dv_first_bit(call->batching->shape)].ints;
}

static dv_ints with_batch_size(dv_scope *scope, const rewrite *call, dv_ints shape) {
    return dv_joined_shapes(scope, DV_SHAPE(call->batch->size), shape);
}

static void map_arguments(dv_scope *scope, const rewrite *call, dv_tensor_map *map) {
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1) {
        int i = dv_first_bit(rest);
        call->arguments[i] = dv_map_tensors(scope, &call->op->schema.parameters[i],
                                            call->arguments[i], map, call->batch);
    }
}

static bool run(dv_scope *scope, const rewrite *call) {
    dv_call(scope, call->op, call->arguments, call->results);
    return dv_is_usable(scope);
}

/* Puts the batch in front of every tensor and of the shape. */
static bool run_with_leading_batch(dv_scope *scope, const rewrite *call) {
    map_arguments(scope, call, dv_all_samples);
    if (call->batching->shape)
        *shape_of(call) = with_batch_size(scope, call, *shape_of(call));
    return run(scope, call);
}

/* ---- Broadcasting ---- */

/* All samples, each padded in front to `rank` dimensions. */
static dv_tensor *aligned(dv_scope *scope, const rewrite *call, dv_tensor *tensor, int64_t rank) {
    dv_ints shape = dv_shape(tensor);
    while (tensor && shape.count < rank && dv_is_usable(scope))
        shape = dv_joined_shapes(scope, DV_SHAPE(1), shape);
    return dv_reshape_if_needed(scope, tensor ? dv_all_samples(scope, tensor, call->batch) : NULL,
                                with_batch_size(scope, call, shape));
}

/* With `leads`, the first tensor gives the result its shape, and so needs the batch in any case. */
static bool run_aligned(dv_scope *scope, const rewrite *call, bool leads, dv_dtype dtype) {
    int64_t rank = call->batching->shape ? shape_of(call)->count : 0;
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1)
        if ((*tensor_at(call, rest))->rank > rank)
            rank = (*tensor_at(call, rest))->rank;
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1) {
        dv_tensor **tensor = tensor_at(call, rest);
        if (!dv_is_batched_at(*tensor, call->batch) && !(leads && rest == call->tensors))
            continue;
        /* Gaining a dimension would raise its precedence in type promotion. */
        bool is_cast = dtype && (*tensor)->rank == 0 &&
                       !dv_is_condition(&call->op->schema.parameters[dv_first_bit(rest)]);
        *tensor = aligned(scope, call, *tensor, rank);
        if (is_cast)
            *tensor = dv_cast_if_needed(scope, *tensor, dtype);
    }
    if (call->batching->shape)
        *shape_of(call) = with_batch_size(scope, call, *shape_of(call));
    return run(scope, call);
}

static bool elementwise_rule(dv_scope *scope, const rewrite *call) {
    dv_elementwise_plan plan;
    return dv_plan_elementwise(
               scope, &(dv_invocation){.op = call->op, .arguments = call->arguments}, &plan) &&
           run_aligned(scope, call, call->op->elementwise->promotion == DV_PROMOTE_FIRST,
                       plan.computed);
}

static bool broadcast_rule(dv_scope *scope, const rewrite *call) {
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1)
        if ((*tensor_at(call, rest))->rank < call->batching->rank)
            return false;
    return run_aligned(scope, call, true, DV_NO_DTYPE);
}

/* A region has results of many shapes, so no argument may be padded to align the batch. A number
 * that gains a dimension rises in type promotion, and so either all do or none. */
static bool pointwise_rule(dv_scope *scope, const rewrite *call) {
    uint32_t batched = 0;
    int rank = 0;
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1) {
        const dv_tensor *tensor = *tensor_at(call, rest);
        batched |= dv_is_batched_at(tensor, call->batch) ? dv_bit(dv_first_bit(rest)) : 0;
        rank = tensor->rank > rank ? tensor->rank : rank;
    }
    for (uint32_t rest = batched; rest; rest &= rest - 1) {
        if ((*tensor_at(call, rest))->rank != rank)
            return false;
        *tensor_at(call, rest) = (*tensor_at(call, rest))->inner;
    }
    if ((rank == 0 && batched != call->tensors) || !run(scope, call))
        return false;
    for (int i = 0; i < call->op->schema.return_count; i++)
        if (call->results[i].tensor->rank != rank + 1)
            return false;
    return true;
}

/* ---- Ops that leave leading dimensions alone ---- */

/* Otherwise the op may broadcast them, and the batch would meet another dimension. Integers that go
 * with tensors of another dtype are indices, which have a rank of their own. */
static bool have_one_rank(const rewrite *call, int least) {
    const dv_tensor *first = first_tensor(call);
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1) {
        const dv_tensor *tensor = *tensor_at(call, rest);
        bool is_index = dv_category_of(tensor->dtype) == DV_CATEGORY_INTEGER &&
                        dv_dtype_is_differentiable(first->dtype);
        if (tensor->rank != first->rank && !is_index)
            return false;
    }
    return first->rank >= least;
}

static bool trailing_rule(dv_scope *scope, const rewrite *call) {
    return have_one_rank(call, call->batching->rank) && run_with_leading_batch(scope, call);
}

static dv_tensor *merged_samples(dv_scope *scope, dv_tensor *tensor, const void *batch) {
    return dv_merge_dims(scope, dv_all_samples(scope, tensor, batch), 0);
}

static bool merge_rule(dv_scope *scope, const rewrite *call) {
    if (!have_one_rank(call, 1))
        return false;
    int64_t length = first_tensor(call)->sizes[0];
    map_arguments(scope, call, merged_samples);
    if (call->batching->shape)
        *shape_of(call) = dv_joined_shapes(scope, DV_SHAPE(call->batch->size * length),
                                           dv_without_first(*shape_of(call), 1));
    run(scope, call);
    for (int i = 0; i < call->op->schema.return_count; i++)
        call->results[i].tensor =
            dv_split_dim(scope, call->results[i].tensor, 0, call->batch->size, length);
    return true;
}

/* ---- Ops that name their dimensions ---- */

/* Fails out of range, where the dimension would otherwise become the batch. */
static int64_t shifted(dv_scope *scope, int64_t dim, int64_t rank) {
    dv_wrap_dim(scope, dim, rank);
    return dim < 0 || dim >= rank ? dim : dim + 1;
}

static dv_ints shifted_list(dv_scope *scope, dv_ints dims, int64_t rank) {
    int64_t *items = dv_scratch(scope, dims.count, sizeof *items);
    for (int64_t i = 0; items && i < dims.count; i++)
        items[i] = shifted(scope, dims.items[i], rank);
    return items ? (dv_ints){items, dims.count} : DV_EMPTY(dv_ints);
}

static dv_ints dims_of_a_sample(dv_scope *scope, int64_t rank) {
    int64_t *items = dv_scratch(scope, rank, sizeof *items);
    for (int64_t i = 0; items && i < rank; i++)
        items[i] = i + 1;
    return items ? (dv_ints){items, rank} : DV_EMPTY(dv_ints);
}

/* To an op that is no view, naming no dimension may mean any number of things. */
static bool shift_argument(dv_scope *scope, const rewrite *call, int index, int64_t rank) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    dv_value *value = &call->arguments[index];
    if (!dv_is_list(parameter)) {
        bool is_boxed = parameter->flags & DV_PARAMETER_OPTIONAL;
        if (is_boxed && value->scalar.kind == DV_SCALAR_NONE)
            return false;
        int64_t *dim = is_boxed ? &value->scalar.integer : &value->integer;
        *dim = shifted(scope, *dim, rank);
    } else if (value->ints.count > 0) {
        value->ints = shifted_list(scope, value->ints, rank);
    } else if (call->batching->kind == DV_BATCHING_REDUCE) {
        value->ints = dims_of_a_sample(scope, rank);
    } else {
        return value->ints.count == 0 && call->op->form == DV_OP_VIEW;
    }
    return true;
}

static bool along_rule(dv_scope *scope, const rewrite *call) {
    int64_t rank = call->batching->shape ? shape_of(call)->count : first_tensor(call)->rank;
    rank += call->batching->kind == DV_BATCHING_INSERT;
    for (uint32_t rest = call->batching->dims; rest; rest &= rest - 1)
        if (rank == 0 || !shift_argument(scope, call, dv_first_bit(rest), rank))
            return false;
    return run_with_leading_batch(scope, call);
}

/* ---- Ops that name another ---- */

const dv_op *dv_batched_form(const dv_op *op) {
    return op->batching->other ? op->batching->other : dv_op_paired_with(dv_batched_forms, op);
}

/* Calls the declared other op. Its arguments are this one's by name, `dims`, and else defaults. */
static bool whole_rule(dv_scope *scope, const rewrite *call) {
    const dv_schema *own = &call->op->schema;
    const dv_schema *other = &dv_batched_form(call->op)->schema;
    const dv_tensor *self = first_tensor(call);
    dv_ints dims = dims_of_a_sample(scope, self->rank);
    dv_value arguments[DV_MAX_PARAMETERS] = {{.tensor = self->inner}};
    if (call->op->form != DV_OP_VIEW) {
        dims = dims_of_a_sample(scope, 1);
        arguments[0].tensor =
            dv_reshape_if_needed(scope, self->inner, DV_SHAPE(call->batch->size, self->numel));
    }
    arguments[1] =
        dv_is_list(&other->parameters[1]) ? (dv_value){.ints = dims} : (dv_value){.integer = 1};
    for (int i = 2; i < other->parameter_count; i++) {
        arguments[i] = other->parameters[i].default_value;
        for (int j = 1; j < own->parameter_count; j++)
            if (strcmp(own->parameters[j].name, other->parameters[i].name) == 0)
                arguments[i] = call->arguments[j];
    }
    dv_call(scope, dv_batched_form(call->op), arguments, call->results);
    return true;
}

static bool delegate_rule(dv_scope *scope, const rewrite *call) {
    map_arguments(scope, call, dv_all_samples);
    dv_call(scope, dv_batched_form(call->op), call->arguments, call->results);
    return true;
}

/* ---- Views that rearrange every dimension ---- */

static bool permute_rule(dv_scope *scope, const rewrite *call) {
    dv_ints *dims = &call->arguments[dv_first_bit(call->batching->dims)].ints;
    *dims =
        dv_joined_shapes(scope, DV_INTS(0), shifted_list(scope, *dims, first_tensor(call)->rank));
    return run_with_leading_batch(scope, call);
}

static bool transpose_rule(dv_scope *scope, const rewrite *call) {
    static const int64_t orders[][3] = {{0}, {0, 1}, {0, 2, 1}};
    const dv_tensor *self = first_tensor(call);
    if (self->rank > 2)
        return false;
    call->results[0].tensor =
        dv_permuted(scope, self->inner, (dv_ints){orders[self->rank], self->rank + 1});
    return true;
}

/* An offset is that of the first sample, from which the others are a stride of the batch apart. */
static bool strided_rule(dv_scope *scope, const rewrite *call) {
    dv_ints *strides = &call->arguments[dv_first_bit(call->batching->dims)].ints;
    *strides =
        dv_joined_shapes(scope, DV_INTS(dv_strides_of(first_tensor(call)->inner)[0]), *strides);
    return run_with_leading_batch(scope, call);
}

/* ---- Indexing along one dimension by a vector ---- */

static bool are_all_below(dv_scope *scope, const dv_tensor *index, int64_t limit) {
    const dv_tensor *packed = dv_packed(scope, (dv_tensor *)dv_outermost(index), DV_INT64);
    const int64_t *values = dv_data(packed);
    for (int64_t i = 0; i < dv_numel(packed); i++)
        if (values[i] < 0 || values[i] >= limit)
            return false;
    return dv_is_usable(scope);
}

/* Lays the samples end to end along `dim`. */
static dv_tensor *concatenated(dv_scope *scope, const rewrite *call, dv_tensor *tensor,
                               int64_t dim) {
    dv_tensor *samples = dv_all_samples(scope, tensor, call->batch);
    return dv_merge_dims(scope, dv_move_dim_if_needed(scope, samples, 0, dim), dim);
}

/* The indices of all samples, each `step` further on than the last. */
static dv_tensor *offset_indices(dv_scope *scope, const rewrite *call, dv_tensor *index,
                                 int64_t step) {
    dv_tensor *offsets = dv_new_tensor(scope, DV_INT64, DV_SHAPE(call->batch->size, 1));
    for (int64_t i = 0; i < dv_numel(offsets); i++)
        ((int64_t *)offsets->data)[i] = i * step;
    return dv_merge_dims(scope, dv_recorded_sum(scope, aligned(scope, call, index, 1), offsets), 0);
}

/* The tensors are `self`, the index, and for an op that writes, the source. */
static bool index_rule(dv_scope *scope, const rewrite *call) {
    uint32_t after_self = call->tensors & (call->tensors - 1);
    uint32_t after_index = after_self & (after_self - 1);
    dv_tensor **self = tensor_at(call, call->tensors);
    dv_tensor **index = tensor_at(call, after_self);
    dv_tensor **source = after_index ? tensor_at(call, after_index) : NULL;
    if (!dv_is_batched_at(*index, call->batch)) {
        rewrite shared = *call;
        shared.tensors &= ~dv_bit(dv_first_bit(after_self));
        return along_rule(scope, &shared);
    }
    int64_t dim = dv_wrap_dim(scope, call->arguments[dv_first_bit(call->batching->dims)].integer,
                              (*self)->rank);
    if ((*self)->rank == 0 || (*index)->rank > 1 || (source && (*source)->rank != (*self)->rank) ||
        !are_all_below(scope, *index, (*self)->sizes[dim]))
        return false;
    int64_t length = source ? (*self)->sizes[dim] : (*index)->numel;
    bool is_shared = !source && !dv_is_batched_at(*self, call->batch);
    *index = offset_indices(scope, call, *index, is_shared ? 0 : (*self)->sizes[dim]);
    if (!is_shared)
        *self = concatenated(scope, call, *self, dim);
    if (source)
        *source = concatenated(scope, call, *source, dim);
    run(scope, call);
    dv_tensor *result =
        dv_split_dim(scope, call->results[0].tensor, dim, call->batch->size, length);
    call->results[0].tensor = dv_move_dim_if_needed(scope, result, dim, 0);
    return true;
}

/* ---- Matrix products ---- */

typedef struct {
    dv_tensor **addend; /* NULL if the op has none */
    dv_tensor **left;
    dv_tensor **right;
} factors;

static factors find_factors(const rewrite *call) {
    uint32_t rest = call->tensors;
    factors found = {NULL, NULL, NULL};
    for (; rest; rest &= rest - 1)
        found = (factors){found.left, found.right, tensor_at(call, rest)};
    return found;
}

static dv_tensor *transposed_if(dv_scope *scope, dv_tensor *matrices, bool transposes) {
    return transposes ? dv_transposed_matrices(scope, matrices) : matrices;
}

/* With one factor shared, the rows of the other's samples make one tall matrix. So the shared
 * factor's gradient is one product too, and never exists per sample. */
static void multiply_by_shared(dv_scope *scope, const rewrite *call, factors product,
                               bool transposes) {
    dv_tensor *own = *(transposes ? product.right : product.left);
    dv_tensor *shared = *(transposes ? product.left : product.right);
    dv_tensor *samples = transposed_if(scope, dv_all_samples(scope, own, call->batch), transposes);
    *product.left = dv_merge_dims(scope, samples, 0);
    *product.right = transposed_if(scope, shared, transposes);
    if (product.addend && dv_rank(*product.addend) == 3)
        *product.addend =
            dv_merge_dims(scope, transposed_if(scope, *product.addend, transposes), 0);
    run(scope, call);
    dv_tensor *result = dv_split_dim(scope, call->results[0].tensor, 0, call->batch->size,
                                     own->sizes[transposes ? 1 : 0]);
    call->results[0].tensor = transposed_if(scope, result, transposes);
}

static bool product_rule(dv_scope *scope, const rewrite *call) {
    factors product = find_factors(call);
    int rank = dv_batched_form(call->op) ? 2 : 3;
    if (!product.left || (*product.left)->rank != rank || (*product.right)->rank != rank)
        return false;
    const dv_tensor *left = *product.left;
    bool shares_right = rank == 2 && !dv_is_batched_at(*product.right, call->batch);
    bool shares_left = rank == 2 && !shares_right && !dv_is_batched_at(left, call->batch);
    dv_tensor *addend = product.addend ? *product.addend : NULL;
    if (addend && addend->rank > rank)
        return false;
    if (addend && !(shares_right && addend->rank <= 1 && !dv_is_batched_at(addend, call->batch))) {
        dv_ints shape = dv_joined_shapes(scope, (dv_ints){left->sizes, rank - 1},
                                         DV_SHAPE((*product.right)->sizes[rank - 1]));
        *product.addend = dv_expand_if_needed(scope, aligned(scope, call, addend, rank),
                                              with_batch_size(scope, call, shape));
    }
    if (shares_left || shares_right) {
        multiply_by_shared(scope, call, product, shares_left);
        return true;
    }
    *product.left = dv_all_samples(scope, *product.left, call->batch);
    *product.right = dv_all_samples(scope, *product.right, call->batch);
    if (rank == 2) {
        dv_call(scope, dv_batched_form(call->op), call->arguments, call->results);
        return true;
    }
    for (uint32_t rest = call->tensors; rest; rest &= rest - 1)
        *tensor_at(call, rest) = dv_merge_dims(scope, *tensor_at(call, rest), 0);
    run(scope, call);
    call->results[0].tensor =
        dv_split_dim(scope, call->results[0].tensor, 0, call->batch->size, left->sizes[0]);
    return true;
}

/* ---- Choosing ---- */

static rule *const rules[] = {
    [DV_BATCHING_BROADCAST] = broadcast_rule, [DV_BATCHING_TRAILING] = trailing_rule,
    [DV_BATCHING_MERGE] = merge_rule,         [DV_BATCHING_ALONG] = along_rule,
    [DV_BATCHING_INSERT] = along_rule,        [DV_BATCHING_REDUCE] = along_rule,
    [DV_BATCHING_WHOLE] = whole_rule,         [DV_BATCHING_PERMUTE] = permute_rule,
    [DV_BATCHING_TRANSPOSE] = transpose_rule, [DV_BATCHING_STRIDED] = strided_rule,
    [DV_BATCHING_INDEX] = index_rule,         [DV_BATCHING_PRODUCT] = product_rule,
    [DV_BATCHING_DELEGATE] = delegate_rule,   [DV_BATCHING_POINTWISE] = pointwise_rule,
};

/* The tensor parameters that get the batch, or 0 if the declaration rules these arguments out. */
static uint32_t batchable_tensors(const dv_invocation *call, const dv_batching *batching,
                                  const dv_batch_tier *batch) {
    uint32_t batchable = 0;
    for (int i = 0; i < call->op->schema.parameter_count; i++) {
        bool is_shared = batching->shared & dv_bit(i);
        dv_tensors tensors = dv_argument_tensors(call, i);
        if ((batching->unless & dv_bit(i)) && call->arguments[i].boolean)
            return 0;
        for (int64_t item = 0; item < tensors.count; item++) {
            if (is_shared && dv_is_batched_at(tensors.items[item], batch))
                return 0;
            batchable |= is_shared || tensors.items[item] == DV_NONE ? 0 : dv_bit(i);
        }
    }
    return batchable;
}

static dv_tensor *made_contiguous(dv_scope *scope, dv_tensor *result, const void *context) {
    (void)context;
    return result->is_contiguous || dv_is_symbolic_zero(result) ? result
                                                                : dv_recorded_copy(scope, result);
}

bool dv_apply_batching_rule(dv_scope *scope, const dv_invocation *call,
                            const dv_batch_tier *batch) {
    static const dv_batching undeclared;
    const dv_op *op = call->op;
    if (!op->batching && op->form != DV_OP_ELEMENTWISE)
        return false;
    const dv_batching *batching = op->batching ? op->batching : &undeclared;
    dv_value arguments[DV_MAX_PARAMETERS];
    memcpy(arguments, call->arguments, (size_t)op->schema.parameter_count * sizeof *arguments);
    rewrite work = {op,        batching,     batch, batchable_tensors(call, batching, batch),
                    arguments, call->results};
    if (!work.tensors || !(op->batching ? rules[batching->kind] : elementwise_rule)(scope, &work))
        return false;
    for (int i = 0; i < op->schema.return_count && op->form != DV_OP_VIEW; i++)
        call->results[i] =
            dv_map_tensors(scope, &op->schema.returns[i], call->results[i], made_contiguous, NULL);
    return true;
}
