/* Entries that nobody wrote as such: from a script's closure, and from an elementwise expression.
 */
#ifndef DERIVC_DERIVE_DERIVE_H
#define DERIVC_DERIVE_DERIVE_H

#include "model/spec.h"

/* Adds them to the spec. Imported entries must be in place. */
void derive_missing_entries(Spec *spec);

/* ---- Shared by the files of this stage ---- */

void derive_from_closure(Spec *spec, Op *op);
void derive_from_expression(Spec *spec, Op *op);

/* Gives the op an entry with one formula: `gradients`, a function of a Frame with a result for each
 * of `inputs`. NULL, after an error, if the function is too large. */
Derivative *add_derived_entry(Spec *spec, Op *op, Span span, const Function *gradients,
                              Mask inputs);

#endif
