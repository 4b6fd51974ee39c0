#include <errno.h>

#include "cli/run.h"
#include "derive/derive.h"
#include "lower/lower.h"
#include "model/load.h"
#include "support/limits.h"

Source *open_source(Run *run, const char *path) {
    Source *source = source_read(run->arena, path);
    if (!source) {
        give_up(run, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    source->order = run->inputs.count;
    PUSH(run->arena, run->inputs, path);
    set_subject(&run->spec, NULL, (Span){0});
    if (source->too_large)
        report(&run->diagnostics, RULE_LIMIT_EXCEEDED, whole_span(source_text(run->arena, source)),
               "this file is larger than the limit of %d MiB", MAX_FILE_BYTES >> 20);
    return source;
}

/* After this, unknown names would be reported in every formula. */
static bool has_unreadable_file(const Diagnostics *diagnostics) {
    EACH(diagnostic, diagnostics->found)
        if (!diagnostic.subject.span.text &&
            (diagnostic.rule == RULE_YAML_SYNTAX || diagnostic.rule == RULE_LIMIT_EXCEEDED))
            return true;
    return false;
}

static void load_declarations(Spec *spec, Sources files, Sources headers) {
    if (!spec->library)
        declare_vocabulary(spec);
    for (int i = 1; i < files.count; i++) {
        if (is_script_path(files.items[i]->path))
            load_script(spec, files.items[i]);
        else
            load_schemas(spec, files.items[i]);
    }
    EACH(header, headers)
        load_header(spec, header);
}

static void attach_derivatives(Spec *spec) {
    EACH(derivative, spec->derivatives)
        if (same(derivative->dispatch, "Default") && !derivative->op->derivative)
            derivative->op->derivative = derivative;
}

static void lower_implementations(Spec *spec) {
    EACH(script, spec->scripts)
        lower_script(spec, script);
    EACH(op, spec->ops)
        lower_op(spec, op);
}

/* Nothing is imported into a spec with mistakes, not even in the entries that would be replaced. */
static bool import_if_sound(Run *run) {
    EACH(derivative, run->spec.derivatives)
        lower_derivative(&run->spec, derivative);
    return run->diagnostics.error_count > 0 || import_entries(run);
}

static void forget_functions(Formulas formulas) {
    EACH(formula, formulas)
        formula->function = NULL;
}

/* Each is linted as soon as it is lowered, while its IR is in the cache. If no later stage needs
 * the IR, the next entry reuses its memory, as fresh pages are a large part of a check's time. */
static void check_entries(Spec *spec, bool is_last_stage) {
    spec->scratch = is_last_stage ? new_scratch(spec->arena) : NULL;
    EACH(derivative, spec->derivatives) {
        lower_derivative(spec, derivative);
        if (derivative->origin != ORIGIN_IMPORTED)
            lint_derivative(spec, derivative);
        if (is_last_stage) {
            forget_functions(derivative->gradients);
            forget_functions(derivative->tangents);
            clear_scratch(spec->scratch);
        }
    }
    spec->scratch = NULL;
    lint_composites(spec);
}

bool compile_sources(Run *run, Sources files, Sources headers) {
    Spec *spec = &run->spec;
    Source *derivatives = files.items[0];
    load_declarations(spec, files, headers);
    if (has_unreadable_file(&run->diagnostics)) {
        read_yaml(&run->diagnostics, derivatives);
        return true;
    }
    spec->has_schemas |= spec->generating;
    spec->derivatives = load_entries(spec, derivatives, NULL);
    bind_scripts(spec);
    bind_ops(spec);
    assign_properties(spec);
    attach_derivatives(spec);
    lower_implementations(spec);
    if (run->options.import && !import_if_sound(run))
        return false;
    /* An entry that seems to be missing may be one that could not be read. */
    if (!has_unreadable_file(&run->diagnostics))
        derive_missing_entries(spec);
    bool only_checks = run->options.command == COMMAND_CHECK;
    check_entries(spec, only_checks && !run->options.extend);
    if (!only_checks)
        name_derivatives(spec);
    EACH(op, spec->ops)
        if (op->item && !op->is_internal &&
            (spec->generating ? is_differentiable(spec, op)
                              : op->expression && yaml_get(op->item, "test")))
            lower_test(spec, op);
    return true;
}

static Sources open_sources(Run *run, Strings paths) {
    Sources sources = {0};
    EACH(path, paths)
        PUSH(run->arena, sources, open_source(run, path));
    return sources;
}

static bool compile_base(Run *run) {
    Sources files = open_sources(run, find_base_spec(run));
    if (files.count == 0 || run->has_failed || !compile_sources(run, files, (Sources){0}))
        return false;
    EACH(diagnostic, run->diagnostics.found)
        if (rules[diagnostic.rule].severity == SEVERITY_ERROR)
            return give_up(run, "the base spec has a mistake at %s:%d: %s",
                           diagnostic.span.text->source->path,
                           span_start(run->arena, diagnostic.span).line, diagnostic.message);
    run->diagnostics = (Diagnostics){.arena = run->arena};
    start_extension(&run->spec, run->options.name ? run->options.name : "project");
    return true;
}

bool compile_spec(Run *run) {
    if (run->options.extend && !compile_base(run))
        return false;
    Sources files = open_sources(run, run->options.files);
    Sources headers = open_sources(run, run->options.helpers);
    return files.count > 0 && !run->has_failed && compile_sources(run, files, headers);
}
