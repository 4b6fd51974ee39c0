/* Entries that nobody wrote as such. */
#ifndef DERIVC_DERIVE_DERIVE_H
#define DERIVC_DERIVE_DERIVE_H

#include "model/spec.h"

void derive_missing_entries(Spec *spec);
void forget_closure(Spec *spec, Op *op);

#endif
