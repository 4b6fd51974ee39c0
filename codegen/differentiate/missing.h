/* Entries that nobody wrote as such: from a script's closure, and from an elementwise expression.
 */
#ifndef DERIVC_DIFFERENTIATE_MISSING_H
#define DERIVC_DIFFERENTIATE_MISSING_H

#include "model/spec.h"

/* Adds them to the spec. Imported entries must be in place. */
void derive_missing_entries(Spec *spec);

/* ---- Shared by the files of this stage ---- */

void derive_from_closure(Spec *spec, Op *op);
void derive_from_expression(Spec *spec, Op *op);

/* An entry with one formula: `gradients`, a function of a FormulaLayout with a result for each of
 * `inputs`. All the op's tensors are differentiable outputs. */
Derivative *new_derived_entry(Arena *arena, Op *op, Origin origin, Span span,
                              const Function *gradients, Mask inputs);
/* The same, as the op's own and one of the spec's. */
Derivative *add_derived_entry(Spec *spec, Op *op, Origin origin, Span span,
                              const Function *gradients, Mask inputs);

#endif
