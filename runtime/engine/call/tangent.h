/* The tangents of one op's results. */
#ifndef DERIVC_ENGINE_CALL_TANGENT_H
#define DERIVC_ENGINE_CALL_TANGENT_H

#include "heap/values.h"

/* Gives the results their tangents at every active tier. */
void dv_propagate_tangents(dv_scope *scope, const dv_invocation *call);

/* The work at one tier, which runs with only the tiers outside it active. */
typedef struct {
    const dv_invocation *call;
    uint32_t moving; /* the differentiable parameters that have a tangent */
    /* The arguments and the results, followed by room for what each rule adds. */
    dv_value *in;
    const dv_value *tangents; /* per parameter; symbolic zeros stand for absent ones */
} dv_tangent_call;

/* The rules that derive a tangent from the gradient formulas. Each stores a value per return. */
void dv_diagonal_tangents(dv_scope *scope, const dv_tangent_call *work, dv_value *out);
void dv_transposed_tangents(dv_scope *scope, const dv_tangent_call *work, dv_value *out);

/* Casts and expands a tangent to the result that it belongs to. */
dv_tensor *dv_fit_tangent(dv_scope *scope, dv_tensor *tangent, const dv_tensor *result);
/* A dv_tensor_map to symbolic zeros of the same dtype and shape. */
dv_tensor *dv_absent_like(dv_scope *scope, dv_tensor *tensor, const void *context);

#endif
