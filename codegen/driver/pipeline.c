#include "differentiate/missing.h"
#include "driver/driver.h"
#include "evaluate/evaluate.h"
#include "lint/lint.h"
#include "lower/lower.h"
#include "model/load.h"
#include "targets/standalone/standalone.h"

bool is_for_torchgen(const Session *session) {
    return session->request.purpose != PURPOSE_DESCRIBE &&
           (session->request.for_torchgen ||
            (!is_ours(session) && has_schemas_of_pytorch(&session->spec)));
}

/* What such a file declares is not known, so unknown names would be reported in every formula. */
static bool has_unreadable_file(const Diagnostics *diagnostics) {
    EACH(diagnostic, diagnostics->found)
        if (diagnostic.span.text->source->is_utf16 ||
            (!diagnostic.subject.span.text && diagnostic.rule == RULE_LIMIT_EXCEEDED))
            return true;
    return false;
}

static void load_declarations(Session *session, Sources files, Sources headers) {
    Spec *spec = &session->spec;
    spec->is_meant_for_us = is_ours(session);
    EACH(file, files)
        spec->is_meant_for_us |= is_script_path(file->path);
    if (!spec->library)
        declare_vocabulary(spec);
    if (!is_ours(session))
        declare_foreign_helpers(spec);
    for (int i = 1; i < files.count; i++)
        (is_script_path(files.items[i]->path) ? load_script : load_schemas)(spec, files.items[i]);
    (is_ours(session) ? read_kernels : declare_generated_ops)(spec);
    spec->has_schemas |= is_ours(session);
    EACH(header, headers)
        load_header(spec, header);
}

static void bind(Session *session) {
    Spec *spec = &session->spec;
    bind_scripts(spec);
    bind_ops(spec);
    if (!is_ours(session))
        guess_facts(spec);
    EACH(derivative, spec->derivatives)
        if (is_preferred(derivative, derivative->op->derivative))
            derivative->op->derivative = derivative;
}

static void lower_entries(Spec *spec) {
    EACH(derivative, spec->derivatives)
        lower_derivative(spec, derivative);
}

/* Everything but the formulas, which wait until they are needed. False if it stopped early. */
static bool build_model(Session *session, Sources files, Sources headers) {
    Spec *spec = &session->spec;
    load_declarations(session, files, headers);
    if (has_unreadable_file(&session->diagnostics)) {
        read_yaml(&session->diagnostics, files.items[0]);
        return false;
    }
    spec->derivatives = load_entries(spec, files.items[0], NULL);
    bind(session);
    lower_scripts(spec);
    EACH(op, spec->ops)
        lower_op(spec, op);
    /* Nothing is imported into a spec with mistakes, not even in the entries that it would replace.
     */
    if (session->request.import) {
        lower_entries(spec);
        if (session->diagnostics.error_count == 0 && !import_entries(session))
            return false;
    }
    /* An entry that seems to be missing may be one that could not be read. */
    if (!has_unreadable_file(&session->diagnostics))
        derive_missing_entries(spec);
    return true;
}

static void forget_functions(Formulas formulas) {
    EACH(formula, formulas)
        formula->function = NULL;
}

/* Each is linted as soon as it is lowered, while its IR is in the cache. If no later stage needs
 * the IR, the next entry reuses its memory, as fresh pages are a large part of a check's time. */
static void lint_entries(Session *session) {
    Spec *spec = &session->spec;
    bool is_last_stage = session->request.purpose == PURPOSE_LINT;
    bool for_torchgen = is_for_torchgen(session);
    Machine *machine = new_machine(spec, !is_ours(session));
    spec->scratch = is_last_stage ? new_scratch(spec->arena) : NULL;
    EACH(derivative, spec->derivatives) {
        int first_finding = spec->diagnostics->found.count;
        lower_derivative(spec, derivative);
        if (derivative->origin != ORIGIN_IMPORTED)
            lint_derivative(spec, derivative);
        if (session->request.purpose != PURPOSE_DESCRIBE)
            evaluate_entry(machine, derivative, first_finding);
        if (for_torchgen)
            lint_for_torchgen(spec, derivative, first_finding);
        if (is_last_stage) {
            forget_functions(derivative->gradients);
            forget_functions(derivative->tangents);
            clear_scratch(spec->scratch);
        }
    }
    spec->scratch = NULL;
}

static bool has_test(Session *session, Op *op) {
    if (!op->item || op->is_internal)
        return false;
    return session->request.purpose == PURPOSE_COMPILE
               ? is_differentiable(&session->spec, op)
               : op->expression && yaml_get(op->item, "test");
}

static void advise_helpers(Session *session) {
    for (int i = 0; i < session->diagnostics.found.count; i++) {
        Diagnostic *diagnostic = &session->diagnostics.found.items[i];
        if (diagnostic->rule != RULE_UNKNOWN_FUNCTION ||
            diagnostic->span.text->style == TEXT_FILE || !strstr(diagnostic->message, "a helper"))
            continue;
        diagnostic->may_lack_helpers = true;
        diagnostic->message = concatenate(session->arena, diagnostic->message,
                                          " (a C++ helper needs its header, with --helpers)");
    }
}

static void lint(Session *session) {
    Spec *spec = &session->spec;
    mark_surrogates(session);
    lint_entries(session);
    lint_scripts(spec);
    if (!is_ours(session))
        lint_composites(spec);
    if (is_for_torchgen(session))
        report_yaml_for_torchgen(spec);
    if (!is_ours(session) && !spec->has_helpers)
        advise_helpers(session);
    if (session->request.purpose != PURPOSE_LINT)
        name_derivatives(spec);
    EACH(op, spec->ops)
        if (has_test(session, op))
            lower_test(spec, op);
}

static Sources open_sources(Session *session, Strings paths) {
    Sources sources = {0};
    RESERVE(session->arena, sources, paths.count);
    EACH(path, paths)
        PUSH(session->arena, sources, open_source(session, path));
    return sources;
}

/* The base was linted when the runtime was built. */
static bool load_base(Session *session) {
    Sources files = open_sources(session, find_base_spec(session));
    if (session->failures.count)
        return false;
    EACH(file, files)
        file->is_built_in = true;
    build_model(session, files, (Sources){0});
    lower_entries(&session->spec);
    name_derivatives(&session->spec);
    EACH(diagnostic, session->diagnostics.found)
        if (rules[diagnostic.rule].severity == SEVERITY_ERROR)
            return give_up(session, "the base spec has a mistake at %s:%d: %s",
                           diagnostic.span.text->source->path,
                           span_start(session->arena, diagnostic.span).line, diagnostic.message);
    session->diagnostics.found.count = session->diagnostics.error_count = 0;
    start_extension(&session->spec, session->request.name ? session->request.name : "project");
    return true;
}

/* Mistakes are reported when the file is loaded. */
static bool holds_entries(Arena *arena, Source *source) {
    if (is_script_path(source->path))
        return false;
    const Yaml *root = read_yaml(&(Diagnostics){.arena = arena}, source);
    return !(root && root->kind == YAML_SEQUENCE && root->count > 0 &&
             yaml_get(root->items[0], "func") && !yaml_get(root->items[0], "name"));
}

/* A project that writes no derivative needs no file for them. */
static Sources with_derivatives_file(Arena *arena, Sources files) {
    if (holds_entries(arena, files.items[0]))
        return files;
    Sources all = {0};
    PUSH(arena, all, source_from_bytes(arena, "derivatives.yaml", "", 0));
    EACH(file, files)
        PUSH(arena, all, file);
    return all;
}

static bool load_own(Session *session, Sources files, Sources headers) {
    if (session->request.extends)
        files = with_derivatives_file(session->arena, files);
    session->sources = files;
    if (build_model(session, files, headers))
        lint(session);
    (session->request.purpose == PURPOSE_LINT ? settle_for_good : settle)(session);
    return !session->failures.count;
}

bool load_sources(Session *session, Sources files, Sources headers) {
    return (!session->request.extends || load_base(session)) && load_own(session, files, headers);
}

bool load_files(Session *session, Strings files, Strings headers) {
    if (session->request.extends && !load_base(session))
        return false;
    Sources sources = open_sources(session, files);
    Sources header_sources = open_sources(session, headers);
    return !session->failures.count && load_own(session, sources, header_sources);
}

/* A finding that only says that a derivative is wrong does not hide those of the later steps. */
static bool can_go_on(Session *session) {
    settle(session);
    EACH(diagnostic, session->diagnostics.found)
        if (spoils_the_spec(diagnostic.rule))
            return false;
    return true;
}

static bool choose_ops(Session *session, Ops *chosen) {
    if (!can_go_on(session))
        return false;
    lint_for_compiling(&session->spec);
    if (!can_go_on(session))
        return false;
    *chosen = select_ops(session);
    return !session->failures.count;
}

/* Giving up hides the warnings, of which this one may be the cause. */
static const char *misspelt_key(Session *session) {
    EACH(found, session->diagnostics.found)
        if (found.rule == RULE_MISSPELT_KEY)
            return format(session->spec.arena, "; on line %d, %s", found.start.line, found.message);
    return "";
}

OutputFiles compile_standalone(Session *session) {
    Ops chosen = {0};
    if (!choose_ops(session, &chosen))
        return (OutputFiles){0};
    OutputFiles files = make_standalone_files(&session->spec, chosen);
    if (settle_for_good(session) && files.count == 0)
        give_up(session, "no op%s has a 'standalone:' key, which gives its shapes%s",
                session->request.select ? " that --select matches" : "", misspelt_key(session));
    return files;
}

bool plan_spec(Session *session, Plans *plans) {
    Spec *spec = &session->spec;
    Ops chosen = {0};
    if (!choose_ops(session, &chosen))
        return false;
    *plans = plan_ops(spec, chosen);
    check_plans(spec, *plans);
    return settle_for_good(session);
}
