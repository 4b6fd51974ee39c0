/* The rules about what a spec means. Names and types have been checked by then. */
#ifndef DERIVC_LINT_LINT_H
#define DERIVC_LINT_LINT_H

#include "analyse/analyse.h"

/* ---- entries.c ---- */

void lint_derivative(Spec *spec, Derivative *derivative);
/* In a foreign spec: finds entries for ops that PyTorch would differentiate through their
 * implementation. */
void lint_composites(Spec *spec);

/* Whether a tensor of that name is surely a mask, indices, lengths or a generator's state. */
bool names_integers(const char *name);

/* ---- saving.c, division.c, power.c, arguments.c ---- */

/* The formula is a gradient's, and has no mistake. */
void check_saving(Spec *spec, const Derivative *derivative, const Formula *formula);
/* The function is a formula's, as it was lowered. */
void check_divisions(Spec *spec, const Function *function);
/* Likewise. It runs for the derivative by one or more of `wanted`. */
void check_powers(Spec *spec, const Op *op, const Function *function, Mask wanted);
/* The formula has no mistake. */
void check_arguments(Spec *spec, const Derivative *derivative, const Formula *formula,
                     bool is_tangent);

/* ---- torchgen.c: for a spec that PyTorch's own generator will read ---- */

bool has_schemas_of_pytorch(const Spec *spec);
/* The entry has been linted, with the findings from `first_finding` on. */
void lint_for_torchgen(Spec *spec, const Derivative *derivative, int first_finding);
void report_yaml_for_torchgen(Spec *spec);

/* ---- changes.c ---- */

/* Finds the changes, in scripts, to tensors and lists that someone else can see. */
void lint_scripts(Spec *spec);
/* The same in the formulas of a spec that is compiled. */
void lint_changes_in_formulas(Spec *spec);

/* ---- compilable.c ---- */

/* What PyTorch's files may say, but no target can compile. */
void lint_for_compiling(Spec *spec);

/* ---- well_known.c ---- */

/* In a foreign spec, once scripts are bound: gives facts to the ops and helpers with well-known
 * names. */
void guess_facts(Spec *spec);

#endif
