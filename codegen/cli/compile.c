#define PCRE2_CODE_UNIT_WIDTH 8
#include <errno.h>
#include <pcre2.h>
#include <stdlib.h>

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
    source->order = run->source_count++;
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

static void lower_spec(Spec *spec) {
    EACH(script, spec->scripts)
        lower_script(spec, script);
    EACH(op, spec->ops)
        lower_op(spec, op);
    EACH(derivative, spec->derivatives)
        lower_derivative(spec, derivative);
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
    bind_implementations(spec);
    EACH(op, spec->ops)
        bind_sparse_form(spec, op);
    attach_derivatives(spec);
    lower_spec(spec);
    if (run->options.import && run->diagnostics.error_count == 0 && !import_entries(run))
        return false;
    /* An entry that seems to be missing may be one that could not be read. */
    if (!has_unreadable_file(&run->diagnostics))
        derive_missing_entries(spec);
    EACH(derivative, spec->derivatives)
        if (derivative->origin != ORIGIN_IMPORTED)
            lint_derivative(spec, derivative);
    lint_composites(spec);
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

bool compile_spec(Run *run) {
    Sources files = open_sources(run, run->options.files);
    Sources headers = open_sources(run, run->options.helpers);
    return files.count > 0 && !run->has_failed && compile_sources(run, files, headers);
}

typedef struct {
    Spec *spec;
    Table planned;
    Plans plans;
} Planner;

static void need_op(Planner *planner, Op *op) {
    if (op && table_count(planner->spec->arena, &planner->planned, op_name(op)) == 0)
        PUSH(planner->spec->arena, planner->plans, plan_op(planner->spec, op, op->derivative));
}

static bool need_callee(const Node *node, void *planner) {
    need_op(planner, node->op);
    return false;
}

static void free_pattern(void *pattern) {
    pcre2_code_free(pattern);
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

static bool need_selected_ops(Run *run, Planner *planner) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    PCRE2_UCHAR message[128];
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)run->options.select, PCRE2_ZERO_TERMINATED, 0,
                                        &error, &offset, NULL);
    if (!pattern) {
        pcre2_get_error_message(error, message, sizeof message);
        return give_up(run, "--select: %s at offset %zu", (const char *)message, (size_t)offset);
    }
    arena_defer(run->arena, free_pattern, pattern);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern, NULL);
    if (!match)
        arena_exhausted(run->arena);
    arena_defer(run->arena, free_match, match);
    EACH(op, run->spec.ops) {
        error =
            pcre2_match(pattern, (PCRE2_SPTR)op_name(op), PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
        if (error >= 0)
            need_op(planner, op);
        else if (error != PCRE2_ERROR_NOMATCH &&
                 pcre2_get_error_message(error, message, sizeof message))
            return give_up(run, "--select: %s", (const char *)message);
    }
    return planner->plans.count > 0 ||
           give_up(run, "--select: no op matches '%s'", run->options.select);
}

static int compare_plans(const void *left, const void *right) {
    return strcmp(op_name((*(Plan *const *)left)->op), op_name((*(Plan *const *)right)->op));
}

bool plan_spec(Run *run, Plans *plans) {
    Planner planner = {.spec = &run->spec};
    if (run->options.select && !need_selected_ops(run, &planner))
        return false;
    EACH(op, run->spec.ops)
        if (!run->options.select || is_needed_by_runtime(op))
            need_op(&planner, op);
    for (int i = 0; i < planner.plans.count; i++) {
        const Plan *plan = planner.plans.items[i];
        need_op(&planner, plan->op->functional);
        find_node_in_plan(plan, need_callee, &planner);
    }
    check_plans(&run->spec, planner.plans);
    if (planner.plans.count)
        qsort((void *)planner.plans.items, (size_t)planner.plans.count, sizeof(Plan *),
              compare_plans);
    *plans = planner.plans;
    return true;
}
