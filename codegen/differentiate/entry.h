/* An entry as functions, in a form that suits every target. */
#ifndef DERIVC_DIFFERENTIATE_ENTRY_H
#define DERIVC_DIFFERENTIATE_ENTRY_H

#include "analyse/analyse.h"

/* ---- combine.c ---- */

/* One simplified function of a FormulaLayout for all the gradients, with a result for each
 * parameter that has a formula. Each computes only what a wanted gradient needs. NULL if a formula
 * has a mistake, if there is none, or if they are too large. */
const Function *entry_vjp(Spec *spec, Derivative *derivative);
/* The same for the written tangents, with a result for each differentiable return. */
Function *combine_tangents(Spec *spec, const Derivative *derivative);
/* Whether the op is a view whose gradient depends on where its argument's elements lie. A tensor
 * that merely has the same elements cannot stand in for that. */
bool depends_on_layout(Spec *spec, Derivative *derivative);
bool are_lowered(Formulas formulas);

/* ---- transpose.c ---- */

/* Such a function of the tangents, made from the gradients. NULL if that is not possible. */
Function *transpose_entry(Spec *spec, Derivative *derivative);

/* ---- guard.c ---- */

/* Puts each instruction of a function of a FormulaLayout under the condition that a gradient which
 * needs it is wanted, and removes dead code. An instruction that is there only for its effect
 * serves the targets in its item of `owners`, or all of them if that is NULL. */
void guard_gradients(Arena *arena, Function *function, const Derivative *derivative, Mask targets,
                     const Mask *owners);

#endif
