/* Arguments and results, seen alike whether they hold one tensor or a list of them. */
#ifndef DERIVC_HEAP_VALUES_H
#define DERIVC_HEAP_VALUES_H

#include "heap/tensor.h"

/* An op applied to arguments. Masks have a bit per parameter. */
struct dv_invocation {
    const dv_op *op;
    const dv_value *arguments;
    dv_value *results;
    uint32_t with_history;  /* 0 in no-grad mode */
    uint32_t with_tangents; /* at any tier; 0 if none is active */
    uint32_t kinds;         /* a bit per dv_tensor_kind among the arguments, DV_ORDINARY aside */
    uint64_t batch_tier;    /* the innermost at which an argument is batched, or 0 */
};

static inline uint32_t dv_bit(int index) {
    return (uint32_t)1 << index;
}

/* The index of a mask's lowest bit. */
static inline int dv_first_bit(uint32_t mask) {
    return __builtin_ctz(mask);
}

static inline bool dv_is_list(const dv_parameter *parameter) {
    return parameter->flags & DV_PARAMETER_LIST;
}

static inline bool dv_is_one_tensor(const dv_parameter *parameter) {
    return parameter->kind == DV_KIND_TENSOR && !dv_is_list(parameter);
}

/* Whether it returns what most ops do. */
static inline bool dv_returns_one_tensor(const dv_op *op) {
    return op->schema.return_count == 1 && dv_is_one_tensor(op->schema.returns);
}

/* A tensor that is restricted to bool selects, and is no number to compute with. */
static inline bool dv_is_condition(const dv_parameter *parameter) {
    return parameter->dtypes == dv_bit(DV_BOOL);
}

/* The parameters, then the returns. */
static inline const dv_parameter *dv_parameter_at(const dv_schema *schema, int position) {
    return position < schema->parameter_count
               ? &schema->parameters[position]
               : &schema->returns[position - schema->parameter_count];
}

static inline size_t dv_list_item_size(const dv_parameter *parameter) {
    if (parameter->kind == DV_KIND_TENSOR)
        return sizeof(dv_tensor *);
    if (parameter->kind == DV_KIND_SCALAR)
        return sizeof(dv_scalar);
    return parameter->kind == DV_KIND_BOOL ? sizeof(bool) : sizeof(int64_t);
}

/* The tensors in a value, DV_NONE included; none if it is omitted or of another kind. */
static inline dv_tensors dv_tensors_in(const dv_parameter *parameter, const dv_value *value) {
    if (parameter->kind != DV_KIND_TENSOR)
        return DV_EMPTY(dv_tensors);
    if (!dv_is_list(parameter))
        return (dv_tensors){&value->tensor, 1};
    return value->tensors.count > 0 ? value->tensors : DV_EMPTY(dv_tensors);
}

static inline dv_tensors dv_argument_tensors(const dv_invocation *call, int index) {
    return dv_tensors_in(&call->op->schema.parameters[index], &call->arguments[index]);
}

static inline dv_tensors dv_result_tensors(const dv_invocation *call, int index) {
    return dv_tensors_in(&call->op->schema.returns[index], &call->results[index]);
}

typedef dv_tensor *dv_tensor_map(dv_scope *scope, dv_tensor *tensor, const void *context);

/* The value with each tensor but DV_NONE put through `map`. A new list is in scratch memory. */
dv_value dv_map_tensors(dv_scope *scope, const dv_parameter *parameter, dv_value value,
                        dv_tensor_map *map, const void *context);

#endif
