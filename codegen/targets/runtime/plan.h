/* Everything that is decided about an op's program, for our runtime, before its C is written. */
#ifndef DERIVC_TARGETS_RUNTIME_PLAN_H
#define DERIVC_TARGETS_RUNTIME_PLAN_H

#include "optimise/optimise.h"

typedef enum { TANGENT_WRITTEN, TANGENT_LINEAR, TANGENT_DIAGONAL, TANGENT_TRANSPOSED } TangentRule;

typedef VECTOR(Function *) Functions;

/* Its functions are simplified. A part that the op does not have, or that has a mistake, is NULL.
 */
typedef struct {
    Op *op;
    const Program *program;
    Function *body;
    Fusion *fusion;
    Fusion *complex_fusion; /* NULL if the op takes no complex numbers */
    Masks linear_in;        /* sets of parameters in which the fusion is linear */
    bool is_tested;
    Functions samples;

    const Derivative *derivative;
    Function *gradients;
    Function *stages;
    const Reads *saved; /* per argument, then per result */
    VECTOR(Fusion *) gradient_fusions;
    VECTOR(Fusion *) complex_gradient_fusions; /* one for each of those, which may be NULL */
    Mask passed_inputs;
    TangentRule tangent_rule;
    Function *tangents;     /* beside TANGENT_DIAGONAL, those of complex calls */
    Fusion *tangent_fusion; /* for when each of several inputs has a tangent */
} Plan;

typedef VECTOR(Plan *) Plans;

Plan *plan_op(Spec *spec, Op *op, Derivative *derivative);
/* Calls `find_instruction` on each of the plan's functions. */
Instruction *find_instruction_in_plan(const Plan *plan, bool (*visit)(const Instruction *, void *),
                                      void *context);

/* ---- needs.c ---- */

/* Plans for the ops, with their tests, and for all that they and the runtime need; in the order of
 * their names. */
Plans plan_ops(Spec *spec, Ops chosen);
/* Whether the runtime itself calls the op. */
bool is_needed_by_runtime(const Op *op);

#endif
