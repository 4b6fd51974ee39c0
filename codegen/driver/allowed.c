/* The findings that the request or a comment allows. */
#include "diagnostics/allow.h"
#include "driver/driver.h"

/* Where a spec is compiled, only findings that leave it fit for that can be allowed. */
static bool is_wanted(const Diagnostic *diagnostic, void *context) {
    Session *session = context;
    Rule rule = diagnostic->rule;
    if (session->request.purpose == PURPOSE_COMPILE && spoils_the_spec(rule) &&
        rule != RULE_UNKNOWN_KEY)
        return true;
    const char *word =
        find_allowance(session->arena, rule, diagnostic->span, diagnostic->subject.span);
    if (word)
        map_set(session->arena, &session->allowances, word, session);
    return !word && !session->request.allowed[rule];
}

bool settle(Session *session) {
    settle_diagnostics(&session->diagnostics);
    filter_diagnostics(&session->diagnostics, is_wanted, session);
    return session->diagnostics.error_count == 0;
}

/* Whether this run would have found all that the rule can find. */
static bool has_run_in_full(const Session *session, Rule rule) {
    const Request *request = &session->request;
    switch (rule) {
    case RULE_NEEDLESS_ALLOW:
    case RULE_ROUNDED_TO_FLOAT32: /* only one target finds it */
    case RULE_WRONG_GRADIENT:     /* `verify` and the generated tests try more */
    case RULE_WRONG_TANGENT:
        return false;
    case RULE_COMPOSITE_OP:
        return !is_ours(session) && session->spec.has_schemas;
    case RULE_ARGUMENT_COUNT:
    case RULE_SCHEMA_MISMATCH:
    case RULE_UNKNOWN_FUNCTION:
    case RULE_UNKNOWN_METHOD:
    case RULE_UNKNOWN_OP:
    case RULE_WRONG_TYPE:
        return session->spec.has_schemas;
    case RULE_TORCHGEN_REFUSES:
        return is_for_torchgen(session);
    case RULE_MISSPELT_KEY:
        return is_ours(session);
    default:
        return !rules[rule].only_when_compiling ||
               (request->purpose == PURPOSE_COMPILE && !request->select);
    }
}

bool settle_for_good(Session *session) {
    bool is_whole = !session->request.import;
    bool is_checked[RULE_COUNT];
    settle(session);
    /* Such an error may keep other findings from being made. */
    EACH(diagnostic, session->diagnostics.found)
        is_whole &= !spoils_the_spec(diagnostic.rule);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        is_checked[rule] = is_whole && has_run_in_full(session, (Rule)rule);
    int count = session->diagnostics.found.count;
    EACH(source, session->sources)
        check_allowances(&session->diagnostics, source, &session->allowances, is_checked);
    if (session->diagnostics.found.count > count)
        settle(session);
    return session->diagnostics.error_count == 0;
}

void mark_surrogates(Session *session) {
    bool has_any = false;
    EACH(source, session->sources)
        has_any |= has_allowances(source);
    EACH(derivative, session->spec.derivatives)
        EACH(formula, derivative->gradients)
            if (has_any && find_allowance(session->arena, RULE_WRONG_GRADIENT,
                                          formula_span(formula), derivative->span))
                derivative->surrogates |= mask_of(formula->targets);
}
