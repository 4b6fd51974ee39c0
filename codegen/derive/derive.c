#include "derive/derive.h"

void derive_missing_entries(Spec *spec) {
    EACH(op, spec->ops)
        if (op->closure_script && spec->generating)
            report(spec->diagnostics, RULE_CANNOT_COMPILE,
                   op->closure_script->definition->signature.name_span,
                   "closures cannot be compiled yet");
}

void forget_closure(Spec *spec, Op *op) {
    (void)spec;
    op->closure_script = NULL;
}
