/* `gen --import`: someone else's entries in place of ours. Their mistakes are not errors of this
 * run, but reasons to leave an entry out. */
#include "driver/driver.h"
#include "lint/lint.h"
#include "lower/lower.h"
#include "model/load.h"
#include "support/map.h"

static const char *first_error(const Diagnostics *diagnostics, int from, const char *subject) {
    for (int i = from; i < diagnostics->found.count; i++) {
        const Diagnostic *diagnostic = &diagnostics->found.items[i];
        if (rules[diagnostic->rule].severity == SEVERITY_ERROR && diagnostic->subject.name &&
            same(diagnostic->subject.name, subject))
            return diagnostic->message;
    }
    return "it has a mistake";
}

/* NULL if all of them can be compiled. */
static const char *find_obstacle(Spec *spec, Formulas formulas, const char *op,
                                 int first_diagnostic) {
    EACH(formula, formulas) {
        if (formula->kind != FORMULA_EXPRESSION)
            continue;
        const Function *function =
            formula->function ? simplify(spec->arena, formula->function) : NULL;
        if (!function)
            return first_error(spec->diagnostics, first_diagnostic, op);
        if (function->unimplemented)
            return "it calls not_implemented";
        const Instruction *instruction = find_uncompilable(function);
        if (instruction)
            return describe_uncompilable(spec->arena, instruction);
    }
    return NULL;
}

/* NULL if the entry can take the place of ours. */
static const char *try_entry(Spec *spec, Derivative *derivative) {
    const Op *op = derivative->op;
    const char *name = op_name(op);
    int first = spec->diagnostics->found.count;
    if (is_composite(op) && !op->closure_script)
        return "it is composite here";
    if (op->functional)
        return "it uses the entry of its functional form here";
    if (derivative->has_mistake)
        return first_error(spec->diagnostics, 0, name);
    lower_derivative(spec, derivative);
    const char *obstacle = derivative->has_mistake
                               ? first_error(spec->diagnostics, first, name)
                               : find_obstacle(spec, derivative->gradients, name, first);
    if (obstacle)
        return obstacle;
    lint_derivative(spec, derivative);
    if (derivative->has_mistake || find_obstacle(spec, derivative->tangents, name, first))
        derivative->tangents.count = 0;
    derivative->has_mistake = false;
    return NULL;
}

static void replace(Spec *spec, Derivative *imported) {
    Op *op = imported->op;
    for (int i = 0; i < spec->derivatives.count; i++) {
        if (spec->derivatives.items[i] == op->derivative) {
            spec->derivatives.items[i] = op->derivative = imported;
            return;
        }
    }
    op->derivative = imported;
    PUSH(spec->arena, spec->derivatives, imported);
}

/* A file that cannot be read as a whole is an error; a schema that differs is a reason. */
static void sort_out(Session *session, const Diagnostics *theirs, int loaded) {
    for (int i = 0; i < loaded; i++) {
        const Diagnostic *diagnostic = &theirs->found.items[i];
        if (!diagnostic->subject.span.text && diagnostic->rule != RULE_DUPLICATE_KEY)
            report(&session->diagnostics, diagnostic->rule, diagnostic->span, "%s",
                   diagnostic->message);
        else if (diagnostic->rule == RULE_SCHEMA_MISMATCH)
            append_format(&session->notes, "left out %s: its schema differs from ours\n",
                          diagnostic->subject.name);
        else if (!diagnostic->subject.name)
            append_format(&session->notes, "left out line %d: %s\n",
                          span_start(session->arena, diagnostic->span).line, diagnostic->message);
    }
}

bool import_entries(Session *session) {
    Spec *spec = &session->spec;
    Source *source = open_source(session, session->request.import);
    if (!source)
        return false;
    Diagnostics theirs = {.arena = session->arena};
    spec->diagnostics = &theirs;
    EntryCensus census = {0};
    Derivatives entries = load_entries(spec, source, &census);
    int loaded = theirs.found.count;
    int imported = 0;
    EACH(name, census.undeclared)
        append_format(&session->notes, "left out %s: there is no such op here\n", name);
    Map preferred = {0};
    EACH(derivative, entries)
        if (is_preferred(derivative, map_get(&preferred, derivative->op)))
            map_set(spec->arena, &preferred, derivative->op, derivative);
    EACH(derivative, entries) {
        if (derivative != map_get(&preferred, derivative->op))
            continue;
        const char *reason = try_entry(spec, derivative);
        if (reason)
            append_format(&session->notes, "left out %s: %s\n", op_name(derivative->op), reason);
        else
            replace(spec, derivative);
        imported += !reason && derivative->inputs;
    }
    spec->diagnostics = &session->diagnostics;
    sort_out(session, &theirs, loaded);
    append_format(&session->notes, "imported %d of %d entries\n", imported, census.count);
    return true;
}
