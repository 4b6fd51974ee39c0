/* Lowering: checks the names and types of everything in the spec, and turns it into the IR. */
#ifndef DERIVC_LOWER_LOWER_H
#define DERIVC_LOWER_LOWER_H

#include "model/spec.h"

/* Makes the built-ins callable. They come before anything of the same name in the spec. */
void declare_vocabulary(Spec *spec);
/* The same for functions of PyTorch and C++ that can be checked, but not compiled. */
void declare_foreign_helpers(Spec *spec);
/* Whether it can be written after a `.`, or else as a function, in a script or else in a formula.
 */
bool is_written_as(const Builtin *builtin, bool as_method, bool in_script);

/* NULL if the function has a mistake. Lowers it on first use. */
const Function *lower_script(Spec *spec, Script *script);
/* Whether the function, as far as it is lowered, draws random numbers. */
bool draws_numbers(Spec *spec, const Function *function);
/* Every script function, with the types that its callers give it. */
void lower_scripts(Spec *spec);
/* The op's elementwise expression, and its script adapted to its schema. */
void lower_op(Spec *spec, Op *op);
/* The script that the op's `reference:` names, simplified, as a function of the op's parameters.
 * NULL if there is none with those parameters and the op's results. */
const Function *find_reference(Spec *spec, const Op *op);
/* The op's `test:` key, or the default samples. */
void lower_test(Spec *spec, Op *op);
/* An entry's formulas, and the rules on how they name gradients and tangents. Only the first
 * call does anything. */
void lower_derivative(Spec *spec, Derivative *derivative);

/* The value of a parameter's default; NULL if it is not a constant or a list of them. */
Value *lower_default(Spec *spec, const Parameter *parameter);

#endif
