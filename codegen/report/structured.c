/* Diagnostics as JSON and as SARIF 2.1.0, and an earlier JSON report as a baseline. */
#include "diagnostics/fixes.h"
#include "lint/lint.h"
#include "report/json.h"
#include "report/report.h"
#include "support/paths.h"

static const char *subject_name(const Diagnostic *diagnostic) {
    return diagnostic->subject.name ? diagnostic->subject.name : "";
}

static json_t *json_fix(const Fix *fix) {
    return json_pack("{so s[{si si si si so}]}", "message", json_text(fix->title), "edits", "line",
                     fix->start.line, "column", fix->start.column, "end_line", fix->end.line,
                     "end_column", fix->end.column, "text", json_text(fix->text));
}

static json_t *json_diagnostic(const Diagnostic *diagnostic) {
    const Fix *fix = certain_fix(diagnostic);
    return json_pack("{so si si si si ss ss so so so*}", "file",
                     json_text(diagnostic->span.text->source->path), "line", diagnostic->start.line,
                     "column", diagnostic->start.column, "end_line", diagnostic->end.line,
                     "end_column", diagnostic->end.column, "severity",
                     severity_name(diagnostic->severity), "rule", rules[diagnostic->rule].name,
                     "subject", json_text(subject_name(diagnostic)), "message",
                     json_text(diagnostic->message), "fix", fix ? json_fix(fix) : NULL);
}

void print_json_diagnostics(Buffer *out, const Diagnostics *diagnostics) {
    start_json(out->arena);
    json_t *list = json_array();
    EACH(diagnostic, diagnostics->found)
        json_array_append_new(list, json_diagnostic(&diagnostic));
    print_json(out, json_pack("{si so}", "version", 1, "diagnostics", list));
}

/* In a SARIF message braces mark placeholders, and brackets mark links. Some viewers show the
 * backslash before a bracket, so it is written only where a link could be read. */
static json_t *sarif_message(Arena *arena, const char *text) {
    bool may_link = strstr(text, "](");
    Buffer escaped = {.arena = arena};
    for (; *text; text++) {
        if (*text == '{' || *text == '}')
            append_bytes(&escaped, text, 1);
        else if (may_link && strchr("[]\\", *text))
            append(&escaped, "\\");
        append_bytes(&escaped, text, 1);
    }
    return json_pack("{so}", "text", json_text(buffer_text(&escaped)));
}

static json_t *sarif_rules(Arena *arena) {
    json_t *list = json_array();
    for (const RuleInfo *rule = rules; rule < rules + RULE_COUNT; rule++)
        json_array_append_new(
            list, json_pack("{ss so so so s{ss}}", "id", rule->name, "shortDescription",
                            sarif_message(arena, rule->summary), "fullDescription",
                            sarif_message(arena, rule->explanation), "help",
                            sarif_message(arena, rule->explanation), "defaultConfiguration",
                            "level", severity_name(rule->severity)));
    return list;
}

static json_t *sarif_region(Position start, Position end) {
    return json_pack("{si si si si}", "startLine", start.line, "startColumn", start.column,
                     "endLine", end.line, "endColumn", end.column);
}

static json_t *sarif_fixes(Arena *arena, const Fix *fix, const char *uri) {
    json_t *replacement =
        json_pack("{so s{so}}", "deletedRegion", sarif_region(fix->start, fix->end),
                  "insertedContent", "text", json_text(fix->text));
    return json_pack("[{so s[{s{ss} s[o]}]}]", "description", sarif_message(arena, fix->title),
                     "artifactChanges", "artifactLocation", "uri", uri, "replacements",
                     replacement);
}

static json_t *sarif_result(Arena *arena, const Diagnostic *diagnostic) {
    const char *uri = path_uri(arena, diagnostic->span.text->source->path);
    const Fix *fix = certain_fix(diagnostic);
    json_t *location = json_pack("{s{s{ss} so}}", "physicalLocation", "artifactLocation", "uri",
                                 uri, "region", sarif_region(diagnostic->start, diagnostic->end));
    return json_pack("{ss si ss so s[o] so*}", "ruleId", rules[diagnostic->rule].name, "ruleIndex",
                     (int)diagnostic->rule, "level", severity_name(diagnostic->severity), "message",
                     sarif_message(arena, diagnostic->message), "locations", location, "fixes",
                     fix ? sarif_fixes(arena, fix, uri) : NULL);
}

void print_sarif(Buffer *out, const Diagnostics *diagnostics) {
    start_json(out->arena);
    json_t *results = json_array();
    EACH(diagnostic, diagnostics->found)
        json_array_append_new(results, sarif_result(out->arena, &diagnostic));
    json_t *driver = json_pack("{ss ss so}", "name", "derivc", "version", DERIVC_VERSION, "rules",
                               sarif_rules(out->arena));
    json_t *run = json_pack("{s{so} ss so}", "tool", "driver", driver, "columnKind",
                            "unicodeCodePoints", "results", results);
    print_json(out,
               json_pack("{ss ss s[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                         "version", "2.1.0", "runs", run));
}

typedef struct {
    Arena *arena;
    Table listed;
    Table seen;
} Baseline;

/* Names that the message of a rule had in an earlier release, and has no longer or spells anew. */
static bool is_unstable(const char *rule, const char *name) {
    if (same(rule, "missing-formula"))
        return names_integers(name);
    return is_one_of(rule, "nonlinear-gradient gradient-ignored") &&
           (same(name, "grad") || starts_with(name, "grad_") || starts_with(name, "grads"));
}

/* What a finding is about, without its wording or its place: its rule, its subject, and the names
 * that it quotes. */
static const char *fingerprint(Arena *arena, const char *rule, const char *subject,
                               const char *message) {
    Buffer key = {.arena = arena};
    append_format(&key, "%s %s", rule, subject);
    for (const char *quote = strchr(message, '\''); quote; quote = strchr(quote + 1, '\'')) {
        size_t length = strcspn(quote + 1, "' ");
        if (quote[length + 1] == '\'' && (quote == message || quote[-1] == ' ') &&
            !is_unstable(rule, arena_copy(arena, quote + 1, length)))
            append_bytes(&key, quote, length + 1);
    }
    return buffer_text(&key);
}

static bool is_new(const Diagnostic *diagnostic, void *context) {
    Baseline *baseline = context;
    const char *key = fingerprint(baseline->arena, rules[diagnostic->rule].name,
                                  subject_name(diagnostic), diagnostic->message);
    const int *listed = table_get(&baseline->listed, key);
    return !listed || table_count(baseline->arena, &baseline->seen, key) >= *listed;
}

const char *apply_baseline(Diagnostics *diagnostics, const Source *source) {
    Baseline baseline = {.arena = diagnostics->arena};
    start_json(baseline.arena);
    json_error_t error;
    const json_t *root = json_loadb(source->bytes, (size_t)source->length, 0, &error);
    if (!root)
        return format(baseline.arena, "line %d: %s", error.line, error.text);
    const json_t *list = json_object_get(root, "diagnostics");
    if (!json_is_array(list))
        return "it has no list of 'diagnostics'";
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *rule = NULL;
        const char *subject = NULL;
        const char *message = NULL;
        if (json_unpack(json_array_get(list, i), "{ss ss ss}", "rule", &rule, "subject", &subject,
                        "message", &message) != 0)
            return format(baseline.arena, "diagnostic %zu lacks its 'rule', 'subject' or 'message'",
                          i + 1);
        table_count(baseline.arena, &baseline.listed,
                    fingerprint(baseline.arena, rule, subject, message));
    }
    filter_diagnostics(diagnostics, is_new, &baseline);
    return NULL;
}
