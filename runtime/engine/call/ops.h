/* The few ops of the spec that the runtime itself calls. Each is differentiated as usual. Those
 * that say "if needed" return their argument, with no new reference, when it already fits. */
#ifndef DERIVC_ENGINE_CALL_OPS_H
#define DERIVC_ENGINE_CALL_OPS_H

#include "heap/tensor.h"

/* Calls an op of one return with its first arguments, and the defaults of the rest. */
dv_value dv_call_with_defaults(dv_scope *scope, const dv_op *op, const dv_value *given, int count);

#define DV_CALL(scope, op, ...)                                          \
    dv_call_with_defaults(scope, &(op), (const dv_value[]){__VA_ARGS__}, \
                          sizeof((const dv_value[]){__VA_ARGS__}) / sizeof(dv_value))

dv_tensor *dv_recorded_copy(dv_scope *scope, dv_tensor *tensor);
dv_tensor *dv_cast_if_needed(dv_scope *scope, dv_tensor *tensor, dv_dtype dtype);
dv_tensor *dv_expand_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape);
dv_tensor *dv_sum_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape);
dv_tensor *dv_recorded_sum(dv_scope *scope, dv_tensor *left, dv_tensor *right);
dv_tensor *dv_recorded_product(dv_scope *scope, dv_tensor *left, dv_tensor *right);
dv_tensor *dv_transposed_matrices(dv_scope *scope, dv_tensor *tensor);

/* Adds to the elements of `target`, unrecorded. Both have one shape and one inexact dtype. */
void dv_add_to_elements(dv_scope *scope, dv_tensor *target, dv_tensor *addend);

/* Elements of a tensor, addressed in its row-major flattening. */
typedef struct {
    dv_ints shape;
    int64_t strides[DV_MAX_RANK];
    int64_t offset;
} dv_section;

dv_tensor *dv_select_section(dv_scope *scope, dv_tensor *tensor, const dv_section *section);
dv_tensor *dv_replace_section(dv_scope *scope, dv_tensor *tensor, dv_tensor *values,
                              const dv_section *section);
/* Gives `sum`, which nobody else holds, the history of having had `addend` added to that section.
 */
void dv_record_section_addition(dv_scope *scope, dv_tensor *sum, dv_tensor *addend,
                                const dv_section *section);
/* The op behind dv_select_section. */
const dv_op *dv_view_refreshing_op(void);

#endif
