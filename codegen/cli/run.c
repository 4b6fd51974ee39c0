#include "cli/run.h"

#include "cli/manual.h"
#include "report/report.h"

static void hide_known(Session *session, const char *path) {
    const Source *baseline = path && !session->failures.count ? open_source(session, path) : NULL;
    const char *problem = baseline ? apply_baseline(&session->diagnostics, baseline) : NULL;
    if (problem)
        give_up(session, "'%s' is no baseline: %s; make one with 'derivc check --format json'",
                path, problem);
}

static bool is_passing(const Run *run) {
    const Diagnostics *diagnostics = &run->session->diagnostics;
    return (run->options.deny_warnings ? diagnostics->found.count : diagnostics->error_count) == 0;
}

static void print_diagnostics(Run *run) {
    const Diagnostics *diagnostics = &run->session->diagnostics;
    if (run->options.format == FORMAT_JSON)
        print_json_diagnostics(&run->output, diagnostics);
    else if (run->options.format == FORMAT_SARIF)
        print_sarif(&run->output, diagnostics);
    else if (run->options.format == FORMAT_GITHUB)
        print_github_annotations(&run->output, diagnostics);
    else
        print_text_diagnostics(&run->errors, diagnostics, run->has_colour);
}

/* Returns the files of the target, which with `writes` off are not needed. */
static OutputFiles compile(Session *session, const Options *options, bool writes) {
    Plans plans = {0};
    if (options->target == TARGET_STANDALONE)
        return compile_standalone(session);
    if (!plan_spec(session, &plans) || !writes)
        return (OutputFiles){0};
    return options->target == TARGET_TORCH ? make_package(session, plans, options->sources)
                                           : emit_files(&session->spec, plans);
}

static void write_output(Run *run, OutputFiles files) {
    Session *session = run->session;
    bool has_depfile = session->request.extends && run->options.target != TARGET_TORCH;
    if (!has_depfile || add_depfile(session, run->options.out, &files))
        write_files(session, run->options.out, files);
}

static bool is_error(const Diagnostic *diagnostic, void *context) {
    (void)context;
    return diagnostic->severity == SEVERITY_ERROR;
}

/* Warnings are the business of `check`. */
static bool describe(Run *run, bool passes) {
    const Options *options = &run->options;
    Spec *spec = &run->session->spec;
    const char *problem = NULL;
    filter_diagnostics(spec->diagnostics, is_error, NULL);
    if (!passes && options->command == COMMAND_EXPLAIN)
        passes = focus_on_op(run->session, options->subject);
    if (!passes && (options->command == COMMAND_EXPLAIN || options->markdown ||
                    !drop_broken_entries(run->session)))
        return false;
    if (options->command == COMMAND_EXPLAIN)
        problem = explain_op(&run->output, spec, options->subject);
    else if (options->json)
        dump_json(&run->output, spec);
    else if (options->markdown)
        dump_reference(&run->output, spec);
    else
        dump_ir(&run->output, spec);
    if (problem)
        give_up(run->session, "%s", problem);
    return passes;
}

/* Whether formulas call unknown ops in a spec that has none of the most basic ones. */
static bool seems_to_lack_base(const Run *run) {
    if (run->options.command != COMMAND_GEN || run->options.request.extends)
        return false;
    EACH(op, run->session->spec.ops)
        if (is_needed_by_runtime(op))
            return false;
    EACH(diagnostic, run->session->diagnostics.found)
        if (diagnostic.rule == RULE_UNKNOWN_METHOD || diagnostic.rule == RULE_UNKNOWN_FUNCTION)
            return true;
    return false;
}

Session *check_spec(Arena *arena, const Options *options) {
    Session *session = start_session(arena, options->request);
    if (load_files(session, options->files, options->helpers) &&
        session->request.purpose == PURPOSE_COMPILE)
        compile(session, options, false);
    hide_known(session, options->baseline);
    return session;
}

static int run_check(Run *run) {
    const Options *options = &run->options;
    run->session = check_spec(run->arena, options);
    bool has_fixes =
        (options->fix || options->diff) && !run->session->failures.count && fix_spec(run);
    if (run->session->failures.count)
        return EXIT_USAGE;
    print_diagnostics(run);
    return is_passing(run) && !(options->diff && has_fixes) ? EXIT_CLEAN : EXIT_SPEC_ERRORS;
}

static int run_on_spec(Run *run) {
    Session *session = run->session;
    Purpose purpose = session->request.purpose;
    OutputFiles files = {0};
    if (load_files(session, run->options.files, run->options.helpers) && purpose == PURPOSE_COMPILE)
        files = compile(session, &run->options, true);
    append(&run->output, buffer_text(&session->notes));
    bool verifies = run->options.command == COMMAND_VERIFY;
    if (verifies && !session->failures.count)
        run->summary = verify_spec(session, &run->options.trial);
    hide_known(session, run->options.baseline);
    if (session->failures.count)
        return EXIT_USAGE;
    bool passes = is_passing(run);
    if (passes && run->options.command == COMMAND_GEN)
        write_output(run, files);
    else if (purpose == PURPOSE_DESCRIBE && !verifies)
        passes = describe(run, passes);
    if (session->failures.count)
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
        give_up(run->session, "%s", describe_unknown_rule(run->arena, name));
    else
        print_rule(&run->output, find_rule(name));
}

static void show_help(Run *run) {
    if (run->options.man)
        print_man_page(&run->output);
    else if (run->options.markdown)
        print_commands_page(&run->output);
    else if (run->options.subject)
        print_command_help(&run->output, find_command(run->options.subject));
    else
        print_overview(&run->output);
}

static int refuse_usage(Run *run, const char *problem) {
    append_format(&run->errors, "derivc: %s\n", problem);
    if (run->options.command == COMMAND_COUNT)
        print_overview(&run->errors);
    else
        append_format(&run->errors, "See 'derivc help %s'.\n", commands[run->options.command].name);
    return EXIT_USAGE;
}

int run_command(Run *run, int count, char **words) {
    run->output = run->errors = (Buffer){.arena = run->arena};
    const char *problem = parse_options(run->arena, count, words, &run->options);
    if (problem)
        return refuse_usage(run, problem);
    run->session = start_session(run->arena, run->options.request);
    int status = EXIT_CLEAN;
    if (run->options.command == COMMAND_HELP)
        show_help(run);
    else if (run->options.command == COMMAND_VERSION)
        append(&run->output, "derivc " DERIVC_VERSION "\n");
    else if (run->options.command == COMMAND_INIT)
        start_project(run);
    else if (run->options.command == COMMAND_RULE)
        show_rules(run);
    else if (run->options.command != COMMAND_LSP)
        status = (run->options.command == COMMAND_CHECK ? run_check : run_on_spec)(run);
    if (run->summary && !run->session->failures.count)
        append(&run->errors, run->summary);
    EACH(failure, run->session->failures)
        append_format(&run->errors, "derivc: %s\n", failure);
    return run->session->failures.count ? EXIT_USAGE : status;
}
