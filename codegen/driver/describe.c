/* `dump` and `explain` go on beside errors that have no bearing on what they show. */
#include "driver/driver.h"

/* Such an error is about a whole file, so the model may lack anything. */
static bool has_general_error(const Session *session) {
    EACH(diagnostic, session->diagnostics.found)
        if (diagnostic.severity == SEVERITY_ERROR && !diagnostic.subject.span.text)
            return true;
    return false;
}

static Table find_blamed(Session *session) {
    Table blamed = {0};
    EACH(diagnostic, session->diagnostics.found)
        if (diagnostic.severity == SEVERITY_ERROR && diagnostic.subject.name)
            *table_slot(session->arena, &blamed, diagnostic.subject.name) = session;
    return blamed;
}

static bool calls_something_broken(Formulas formulas) {
    EACH(formula, formulas)
        if (formula->kind == FORMULA_EXPRESSION && !formula->function)
            return true;
    return false;
}

static bool is_broken(const Table *blamed, const Derivative *derivative) {
    return table_get(blamed, op_name(derivative->op)) ||
           calls_something_broken(derivative->gradients) ||
           calls_something_broken(derivative->tangents);
}

bool drop_broken_entries(Session *session) {
    Derivatives *derivatives = &session->spec.derivatives;
    Table blamed = find_blamed(session);
    int kept = 0;
    EACH(derivative, *derivatives)
        if (!is_broken(&blamed, derivative))
            derivatives->items[kept++] = derivative;
    derivatives->count = kept;
    return kept > 0 && !has_general_error(session);
}

static bool has_broken_part(const Table *blamed, const Op *op) {
    const Op *meant = op->functional ? op->functional : op;
    return (op->script && !op->body) || (op->expression && !op->element) ||
           (op->closure_script && !op->derivative) ||
           (meant->derivative && is_broken(blamed, meant->derivative));
}

bool can_explain(Session *session, const Op *op) {
    Table blamed = find_blamed(session);
    const Op *meant = op->functional ? op->functional : op;
    EACH(derivative, session->spec.derivatives)
        if (derivative->op == meant && is_broken(&blamed, derivative))
            return false;
    return !table_get(&blamed, op_name(op)) && !table_get(&blamed, op_name(meant)) &&
           !has_broken_part(&blamed, op) && !has_broken_part(&blamed, meant) &&
           !table_get(&session->spec.lost_entries, op_name(meant));
}

typedef struct {
    Table related;
    bool keeps_all;
} Focus;

static bool is_related(const Diagnostic *diagnostic, void *context) {
    const Focus *focus = context;
    return focus->keeps_all ||
           (diagnostic->subject.name && table_get(&focus->related, diagnostic->subject.name));
}

bool focus_on_op(Session *session, const char *name) {
    Table blamed = find_blamed(session);
    Focus focus = {0};
    bool is_blamed = false;
    EACH(op, session->spec.ops) {
        if (!answers_to(op, name))
            continue;
        const Op *meant = op->functional ? op->functional : op;
        *table_slot(session->arena, &focus.related, op_name(op)) = op;
        *table_slot(session->arena, &focus.related, op_name(meant)) = op;
        is_blamed |= table_get(&blamed, op_name(op)) || table_get(&blamed, op_name(meant));
        focus.keeps_all |= has_broken_part(&blamed, op);
    }
    /* Where the fault lies in something that the op calls, any of the errors may be that one. */
    focus.keeps_all =
        (focus.keeps_all && !is_blamed) || focus.related.count == 0 || has_general_error(session);
    filter_diagnostics(&session->diagnostics, is_related, &focus);
    return session->diagnostics.error_count == 0;
}
