/* The lint rules. rules.def declares each once, for diagnostics, `derivc rule` and docs/rules.md.
 */
#ifndef DERIVC_DIAGNOSTICS_RULES_H
#define DERIVC_DIAGNOSTICS_RULES_H

#include <stdbool.h>

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

typedef enum {
#define RULE(id, ...) RULE_##id,
#include "diagnostics/rules.def"
#undef RULE
    RULE_COUNT
} Rule;

typedef struct {
    const char *name;
    const char *summary;
    const char *explanation;
    /* A derivatives file, then any other files, each after a line `# in NAME:`. The tests run both
     * examples, so they are also the rule's fixture. */
    const char *bad;
    const char *good;
    Severity severity;
    bool only_when_compiling;
    bool means_wrong_derivative; /* a warning that, unless it is allowed, stops a compilation */
} RuleInfo;

extern const RuleInfo rules[RULE_COUNT];

/* Whether a spec that breaks the rule cannot be compiled, and not just into a wrong derivative. */
static inline bool spoils_the_spec(Rule rule) {
    return rules[rule].severity == SEVERITY_ERROR && rule != RULE_WRONG_GRADIENT &&
           rule != RULE_WRONG_TANGENT;
}

/* RULE_COUNT if there is no such rule. */
Rule find_rule(const char *name);
const char *severity_name(Severity severity);

#endif
