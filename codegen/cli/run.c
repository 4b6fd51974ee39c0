#include "cli/run.h"

#include "report/report.h"

bool give_up(Run *run, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    append_format(&run->errors, "derivc: %s\n", format_list(run->arena, pattern, arguments));
    va_end(arguments);
    run->has_failed = true;
    return false;
}

/* Errors that leave the spec fit to compile. The others stop `gen` even where they are allowed. */
static bool can_be_allowed(const Run *run, Rule rule) {
    return !run->spec.generating || rules[rule].severity == SEVERITY_WARNING ||
           rule == RULE_UNKNOWN_KEY;
}

static bool is_wanted(const Diagnostic *diagnostic, void *context) {
    Run *run = context;
    bool is_allowed =
        run->options.allowed[diagnostic->rule] || is_allowed_by_comment(run->arena, diagnostic);
    return !is_allowed || !can_be_allowed(run, diagnostic->rule);
}

/* Returns whether the spec passes. */
static bool settle(Run *run) {
    Diagnostics *diagnostics = &run->diagnostics;
    settle_diagnostics(diagnostics);
    filter_diagnostics(diagnostics, is_wanted, run);
    const Source *baseline = run->options.baseline ? open_source(run, run->options.baseline) : NULL;
    const char *problem = baseline ? apply_baseline(diagnostics, baseline) : NULL;
    if (problem)
        give_up(run, "'%s' is no baseline: %s; make one with 'derivc check --format json'",
                baseline->path, problem);
    return (run->options.deny_warnings ? diagnostics->found.count : diagnostics->error_count) == 0;
}

static void print_diagnostics(Run *run) {
    if (run->options.format == FORMAT_JSON)
        print_json_diagnostics(&run->output, &run->diagnostics);
    else if (run->options.format == FORMAT_SARIF)
        print_sarif(&run->output, &run->diagnostics);
    else if (run->options.format == FORMAT_GITHUB)
        print_github_annotations(&run->output, &run->diagnostics);
    else
        print_text_diagnostics(&run->errors, &run->diagnostics, run->has_colour);
}

static bool generate(Run *run) {
    Plans plans = {0};
    if (!plan_spec(run, &plans) || !settle(run))
        return false;
    OutputFiles files = emit_files(&run->spec, plans);
    return (!run->options.extend || add_depfile(run, &files)) && write_files(run, files);
}

static bool is_error(const Diagnostic *diagnostic, void *context) {
    (void)context;
    return rules[diagnostic->rule].severity == SEVERITY_ERROR;
}

/* Warnings are the business of `check`. */
static void describe(Run *run, bool passes) {
    const Options *options = &run->options;
    const char *problem = NULL;
    filter_diagnostics(&run->diagnostics, is_error, NULL);
    if (passes && options->command == COMMAND_EXPLAIN)
        problem = explain_op(&run->output, &run->spec, options->subject);
    else if (passes && options->json)
        dump_json(&run->output, &run->spec);
    else if (passes && options->markdown)
        dump_reference(&run->output, &run->spec);
    else if (passes)
        dump_ir(&run->output, &run->spec);
    if (problem)
        give_up(run, "%s", problem);
}

/* Whether formulas call unknown ops in a spec that has none of the most basic ones. */
static bool seems_to_lack_base(const Run *run) {
    if (run->options.command != COMMAND_GEN || run->options.extend)
        return false;
    EACH(op, run->spec.ops)
        if (is_needed_by_runtime(op))
            return false;
    EACH(diagnostic, run->diagnostics.found)
        if (diagnostic.rule == RULE_UNKNOWN_METHOD || diagnostic.rule == RULE_UNKNOWN_FUNCTION)
            return true;
    return false;
}

static int run_on_spec(Run *run) {
    Command command = run->options.command;
    run->diagnostics = (Diagnostics){.arena = run->arena};
    run->spec = (Spec){.arena = run->arena,
                       .diagnostics = &run->diagnostics,
                       .generating = command == COMMAND_GEN};
    if (!compile_spec(run))
        return EXIT_USAGE;
    bool passes = settle(run);
    if (command == COMMAND_GEN && run->diagnostics.error_count == 0)
        passes = generate(run);
    else if (command == COMMAND_DUMP || command == COMMAND_EXPLAIN)
        describe(run, passes);
    if (run->has_failed)
        return EXIT_USAGE;
    print_diagnostics(run);
    if (seems_to_lack_base(run))
        append(&run->errors,
               "derivc: for a project's own ops, which call derivc's, add --extend\n");
    return passes ? EXIT_CLEAN : EXIT_SPEC_ERRORS;
}

static void show_rules(Run *run) {
    const char *name = run->options.subject;
    if (run->options.markdown)
        print_rules_page(&run->output);
    else if (!name)
        print_rule_list(&run->output);
    else if (find_rule(name) == RULE_COUNT)
        give_up(run, "%s", describe_unknown_rule(run->arena, name));
    else
        print_rule(&run->output, find_rule(name));
}

int run_command(Run *run, int count, char **words) {
    run->output = run->errors = (Buffer){.arena = run->arena};
    const char *problem = parse_options(run->arena, count, words, &run->options);
    if (problem) {
        give_up(run, "%s", problem);
        append(&run->errors, usage_text);
    } else if (run->options.command == COMMAND_HELP) {
        append(&run->output, usage_text);
    } else if (run->options.command == COMMAND_VERSION) {
        append(&run->output, "derivc " DERIVC_VERSION "\n");
    } else if (run->options.command == COMMAND_RULE) {
        show_rules(run);
    } else {
        return run_on_spec(run);
    }
    return run->has_failed ? EXIT_USAGE : EXIT_CLEAN;
}
