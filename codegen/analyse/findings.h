/* What the analyses remember of an op. An answer that is still being worked out, as in a spec with
 * a recursion that is reported later, reads as zero. */
#ifndef DERIVC_ANALYSE_FINDINGS_H
#define DERIVC_ANALYSE_FINDINGS_H

#include "model/spec.h"

typedef enum {
    FOUND_BODY,
    FOUND_PURITY,
    FOUND_RANDOMNESS,
    FOUND_METADATA,
    FOUND_JUMPS,
    FOUND_ORDER,
} Finding;

typedef struct Findings {
    Mask asked;
    const Function *body;
    bool is_pure;
    bool is_random;
    Mask metadata_parameters;
    Mask jumps;
    const Op *first_order_cause;
} Findings;

/* Whether this was asked of the op before. Either way `op->findings` is set. */
static inline bool was_asked(Spec *spec, Op *op, Finding finding) {
    if (!op->findings)
        op->findings = NEW(spec->arena, Findings);
    bool was = op->findings->asked & bit(finding);
    op->findings->asked |= bit(finding);
    return was;
}

#endif
