/* Running an op's gradient formulas, for a backward pass or to derive a tangent. */
#ifndef DERIVC_ENGINE_CALL_FORMULA_H
#define DERIVC_ENGINE_CALL_FORMULA_H

#include "heap/values.h"

typedef struct {
    const dv_op *op;
    uint32_t wanted; /* parameters, each of which has a formula */
    dv_value *in;    /* the arguments, results and gradients, and room for two more values */
    /* In a backward pass, which may overwrite a gradient that nobody else holds; else NULL. */
    const dv_node *node;
    bool is_staged; /* it runs the derivative's `stages` */
    /* Per parameter, its gradient so far or NULL, as owned references; or NULL for none. A formula
     * that includes one in what it gives takes it from here. */
    dv_tensor **sums;
} dv_formula_call;

/* Fails, naming what to add to the spec, unless each wanted parameter has a formula. */
bool dv_check_has_formulas(dv_scope *scope, const dv_op *op, uint32_t wanted);

/* Whether a fusion of the op's derivative, for a floating dtype, can take these inputs. */
bool dv_fusion_applies(const dv_scope *scope, const dv_op *op, const dv_fused *fusion,
                       const dv_value *in, dv_dtype dtype);

/* Stores a value for each wanted parameter in `gradients`; they are borrowed from the scope. */
void dv_run_formulas(dv_scope *scope, const dv_formula_call *call, dv_value *gradients);

/* One tensor of what a formula stored, or NULL for zero and after a failure. */
dv_tensor *dv_formula_item(dv_scope *scope, const dv_parameter *parameter, const dv_value *value,
                           int64_t item);

/* Undoes broadcasting and promotion in the gradient of `parameter`. */
dv_tensor *dv_fit_gradient(dv_scope *scope, dv_tensor *gradient, const dv_parameter *parameter,
                           dv_dtype dtype, dv_ints shape);

#endif
