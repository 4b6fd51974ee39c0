#include "diagnostics/rules.h"

#include "support/strings.h"

const RuleInfo rules[RULE_COUNT] = {
#define RULE(id, name_, severity_, ...) \
    {.name = (name_), .severity = SEVERITY_##severity_, __VA_ARGS__},
#include "diagnostics/rules.def"
#undef RULE
};

Rule find_rule(const char *name) {
    Rule rule = 0;
    while (rule < RULE_COUNT && !same(rules[rule].name, name))
        rule++;
    return rule;
}

const char *severity_name(Severity severity) {
    return severity == SEVERITY_ERROR ? "error" : "warning";
}
