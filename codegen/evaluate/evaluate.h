/* Tries the entries of elementwise ops against the mathematics, on single numbers. */
#ifndef DERIVC_EVALUATE_EVALUATE_H
#define DERIVC_EVALUATE_EVALUATE_H

#include "model/spec.h"

typedef struct Machine Machine;

/* In a foreign spec, what has no definition means what derivc's op or script of its name does. */
Machine *new_machine(Spec *spec, bool is_foreign);

/* Reports the entry's wrong gradients and tangents. It must be lowered and linted; the findings
 * from `first_finding` on are about it, and a formula that one of them blames is left alone. */
void evaluate_entry(Machine *machine, const Derivative *derivative, int first_finding);

#endif
