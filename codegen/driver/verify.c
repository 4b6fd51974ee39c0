/* `derivc verify`: the entries go to a runner in the user's Python, and its verdicts come back as
 * findings. */
#include "driver/pytorch.h"
#include "lower/lower.h"
#include "read/yaml.h"
#include "report/json.h"
#include "report/report.h"
#include "targets/torch/trials.h"

typedef struct {
    const Spec *spec;
    Table names;
} Chosen;

static bool is_about_chosen(const Diagnostic *finding, void *context) {
    const Chosen *chosen = context;
    const char *name = finding->subject.name;
    return !name || !find_op(chosen->spec, name) || table_get(&chosen->names, name);
}

/* An entry that only says what is not differentiable has nothing to try. */
static Trials choose_trials(Session *session) {
    Spec *spec = &session->spec;
    Ops ops = select_ops(session);
    Chosen chosen = {.spec = spec};
    EACH(op, ops)
        table_count(spec->arena, &chosen.names, op_name(op));
    filter_diagnostics(&session->diagnostics, is_about_chosen, &chosen);
    Trials trials = {0};
    EACH(entry, spec->derivatives) {
        Op *op = entry->op;
        if (!table_get(&chosen.names, op_name(op)) || op->is_internal || !entry->gradients.count)
            continue;
        if (op->item && yaml_get(op->item, "test") && !op->test.samples.count)
            lower_test(spec, op);
        PUSH(spec->arena, trials, (Trial){entry, entry->surrogates});
    }
    return trials;
}

/* Our own spec, and the scripts that exist only to stand in for PyTorch's helpers. */
static const char *find_twins(Session *session, Strings helpers) {
    Arena *arena = session->arena;
    if (!helpers.count)
        return "TWINS = []\n";
    Session *ours = start_session(arena, (Request){.purpose = PURPOSE_DESCRIBE, .extends = true});
    const char *path = find_python_file(ours, "verify/twins.dv");
    Sources files = {0};
    PUSH(arena, files, source_from_bytes(arena, "<built-in>", "[]", 2));
    PUSH(arena, files, path ? open_source(ours, path) : NULL);
    if (LAST(files) && load_sources(ours, files, (Sources){0}))
        EACH(finding, ours->diagnostics.found)
            if (finding.severity == SEVERITY_ERROR)
                give_up(ours, "%s:%d: %s", path, finding.start.line, finding.message);
    EACH(failure, ours->failures)
        give_up(session, "%s", failure);
    return ours->failures.count ? NULL : print_twins(&ours->spec, helpers);
}

static Strings make_command(Session *session, const TrialOptions *options) {
    Arena *arena = session->arena;
    Strings command = {0};
    PUSH(arena, command, options->python ? options->python : "python3");
    PUSH(arena, command, "-B");
    PUSH(arena, command, find_python_file(session, "run_verify.py"));
    PUSH(arena, command, format(arena, "--device=%s", options->device ? options->device : "cpu"));
    EACH(module, options->modules)
        PUSH(arena, command, concatenate(arena, "--import-module=", module));
    EACH(script, options->scripts)
        PUSH(arena, command, concatenate(arena, "--record=", script));
    return command;
}

static bool is_reported(const Diagnostics *diagnostics, Rule rule, Span span) {
    EACH(finding, diagnostics->found)
        if (finding.rule == rule && finding.span.text == span.text)
            return true;
    return false;
}

/* False if it is malformed. */
static bool report_finding(Session *session, const Derivative *entry, json_t *finding) {
    int index = 0;
    const char *message = NULL;
    if (json_unpack(finding, "[is]", &index, &message) != 0 || index < 0 ||
        index >= entry->gradients.count + entry->tangents.count)
        return false;
    bool is_gradient = index < entry->gradients.count;
    Rule rule = is_gradient ? RULE_WRONG_GRADIENT : RULE_WRONG_TANGENT;
    Span span = formula_span(is_gradient ? entry->gradients.items[index]
                                         : entry->tangents.items[index - entry->gradients.count]);
    set_subject(&session->spec, op_name(entry->op), entry->span);
    if (!is_reported(&session->diagnostics, rule, span))
        report(&session->diagnostics, rule, span, "%s", message);
    return true;
}

/* A verdict is whether any formula was tried, a note, and the findings. */
static const char *read_verdicts(Session *session, Trials trials, const Source *answer) {
    start_json(session->arena);
    json_t *verdicts = json_loadb(answer->bytes, (size_t)answer->length, 0, NULL);
    Buffer summary = {.arena = session->arena};
    int verified = 0;
    bool is_sound = json_is_array(verdicts) && json_array_size(verdicts) == (size_t)trials.count;
    for (int i = 0; is_sound && i < trials.count; i++) {
        const Derivative *entry = trials.items[i].entry;
        int was_tried = 0;
        const char *note = "";
        json_t *findings = NULL;
        is_sound = json_unpack(json_array_get(verdicts, (size_t)i), "[bso]", &was_tried, &note,
                               &findings) == 0;
        for (size_t k = 0; is_sound && k < json_array_size(findings); k++)
            is_sound = report_finding(session, entry, json_array_get(findings, k));
        verified += was_tried;
        if (*note)
            append_format(&summary, "%s %s: %s\n", was_tried ? "tried" : "not tried",
                          op_name(entry->op), note);
    }
    if (!is_sound) {
        give_up(session, "the runner's answer is malformed; install derivc again");
        return NULL;
    }
    append_format(&summary, "verified %d of %d entries\n", verified, trials.count);
    return buffer_text(&summary);
}

const char *verify_spec(Session *session, const TrialOptions *options) {
    Trials trials = choose_trials(session);
    Strings helpers = {0};
    Handout handouts[] = {{"entries.py", print_trials(&session->spec, trials, &helpers)},
                          {"twins.py", find_twins(session, helpers)}};
    Strings command = session->failures.count ? (Strings){0} : make_command(session, options);
    const Source *answer =
        session->failures.count ? NULL : run_python(session, command, handouts, COUNT_OF(handouts));
    const char *summary = answer ? read_verdicts(session, trials, answer) : NULL;
    settle(session);
    return summary;
}
