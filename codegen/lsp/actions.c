/* Quick fixes: a finding's own, a comment that allows it, and an entry for a schema. */
#include "cli/run.h"
#include "diagnostics/fixes.h"
#include "lint/lint.h"
#include "lsp/services.h"
#include "read/item_lines.h"

static json_t *json_action(Workspace *workspace, File *file, const Fix *fix) {
    json_t *range = json_range(lines_of(workspace, file), fix->start.offset, fix->end.offset);
    json_t *changes = json_object();
    json_object_set_new(changes, file->uri,
                        json_pack("[{so so}]", "range", range, "newText", json_text(fix->text)));
    return json_pack("{so ss sb s{so}}", "title", json_text(fix->title), "kind", "quickfix",
                     "isPreferred", fix->certainty == FIX_CERTAIN, "edit", "changes", changes);
}

/* A scalar of several lines has no room for a comment but above its first. */
static Fix allowance(Arena *arena, const Diagnostic *finding) {
    const Text *text = finding->span.text;
    Source *source = text->source;
    const char *rule = rules[finding->rule].name;
    const char *line = source_line(
        arena, source, text->style == TEXT_FILE ? finding->start.line : text->line + 1, &(int){0});
    Position start = {.offset = (int)(line - source->bytes)};
    return (Fix){format(arena, "Allow '%s' here", rule), start, start,
                 format(arena, "%.*s# derivc: allow %s%s", (int)strspn(line, " \t"), line, rule,
                        source_line_break(source)),
                 FIX_LIKELY};
}

static void add_fixes(const Query *query, json_t *actions, const Diagnostic *finding) {
    Workspace *workspace = query->workspace;
    Fix comment = allowance(workspace->arena, finding);
    bool can_allow = !spoils_the_spec(finding->rule) && finding->rule != RULE_NEEDLESS_ALLOW;
    const Fix *fixes[] = {finding->fix, can_allow ? &comment : NULL};
    for (int i = 0; i < COUNT_OF(fixes); i++) {
        if (!fixes[i])
            continue;
        json_t *action = json_action(workspace, workspace->file, fixes[i]);
        json_object_set_new(action, "diagnostics",
                            json_pack("[o]", json_finding(workspace, finding)));
        json_array_append_new(actions, action);
    }
}

bool lacks_entry(const Op *op) {
    return op->item && !op->functional && !op->closure_script &&
           (!op->derivative || op->derivative->origin == ORIGIN_EXPRESSION) &&
           tensors_among(op->signature->parameters) && tensors_among(op->signature->returns);
}

const char *schema_scalar(Arena *arena, const Op *op) {
    const char *schema = collapse_spaces(arena, op->signature->span.text->chars);
    if (!strstr(schema, ": ") && !strstr(schema, " #"))
        return schema;
    return format(arena, "'%s'", escape_for_scalar(arena, schema, TEXT_SINGLE_QUOTED));
}

/* It checks as it is, and a backward pass says which formula is still to be written. */
static const char *skeleton(Arena *arena, const Op *op, int indent, const char *line_break) {
    Buffer text = {.arena = arena};
    append_format(&text, "%*s- name: %s%s", indent, "", schema_scalar(arena, op), line_break);
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const Parameter *input = parameter_of(op, i);
        if (!holds_tensors(input->type))
            continue;
        const char *formula =
            !can_be_floating(op, bit(i)) || names_integers(input->name)
                ? "non_differentiable"
                : format(arena, "not_implemented%s(\"%s\")", is_list(input->type) ? "_list" : "",
                         op->signature->name);
        append_format(&text, "%*s  %s: %s%s", indent, "", input->name, formula, line_break);
    }
    return buffer_text(&text);
}

/* The start of the first line after `item` that is outside its list, or the end of the file. */
static int end_of_list(const Source *source, int item, int indent) {
    for (const char *at = source->bytes + item; *at;) {
        at += strcspn(at, "\r\n");
        at += strspn(at, "\r\n");
        int spaces = (int)strspn(at, " ");
        if (!strchr("#\r\n", at[spaces]) &&
            (spaces < indent || (spaces == indent && !starts_with(at + spaces, "- "))))
            return (int)(at - source->bytes);
    }
    return source->length;
}

/* The entry goes after the last one, or in place of an empty list. */
static Fix add_entry(Arena *arena, Source *source, const Op *op) {
    ItemLines items = find_item_lines(arena, source);
    const char *line_break = source_line_break(source);
    const char *bytes = source->bytes;
    int indent = 0;
    int start = source->length;
    int end = start;
    if (items.count) {
        const char *line = bytes + LAST(items).start;
        indent = (int)strspn(line, " ");
        indent -= line[indent] != '-' && indent >= 2 ? 2 : 0;
        start = end = end_of_list(source, LAST(items).start, indent);
    }
    for (const char *at = bytes; !items.count && (at = strstr(at, "[]")); at++) {
        if (at == bytes || at[-1] == '\n' || at[-1] == '\r') {
            start = (int)(at - bytes);
            end = start + (int)strlen("[]") +
                  (starts_with(at + 2, line_break) ? (int)strlen(line_break) : 0);
        }
    }
    const char *entry = skeleton(arena, op, indent, line_break);
    bool is_at_line_start = start == 0 || strchr("\r\n", bytes[start - 1]);
    const char *text = format(arena, "%s%s%s", is_at_line_start ? "" : line_break,
                              items.count ? line_break : "", entry);
    /* Editors differ in whether a line follows the last line break, so this goes before that. */
    if (start == source->length && ends_with(bytes, line_break)) {
        start = end -= (int)strlen(line_break);
        text = format(arena, "%s%.*s", line_break, (int)(strlen(text) - strlen(line_break)), text);
    }
    return (Fix){format(arena, "Add an entry for '%s'", op_name(op)),
                 {.offset = start},
                 {.offset = end},
                 text,
                 FIX_LIKELY};
}

static void add_skeleton(const Query *query, json_t *actions, Session *session) {
    Workspace *workspace = query->workspace;
    Arena *arena = workspace->arena;
    ItemLines items = find_item_lines(arena, workspace->file->source);
    const Op *op = NULL;
    for (int i = items.count; i-- > 0;)
        if (items.items[i].start <= query->start && !items.items[i].is_entry) {
            op = find_op(&session->spec, span_text(arena, items.items[i].name));
            break;
        }
    if (!op || !is_own(&session->spec, op) || !lacks_entry(op) ||
        table_get(&session->spec.lost_entries, op_name(op)))
        return;
    File *file = file_of(workspace, session->sources.items[0]);
    if (file) {
        Fix fix = add_entry(arena, file->source, op);
        json_array_append_new(actions, json_action(workspace, file, &fix));
    }
}

static bool wants_quick_fixes(const Query *query) {
    const json_t *only = json_object_get(json_object_get(query->parameters, "context"), "only");
    for (size_t i = 0; i < json_array_size(only); i++)
        if (json_equal(json_array_get(only, i), json_string("quickfix")))
            return true;
    return json_array_size(only) == 0;
}

json_t *find_actions(const Query *query) {
    Workspace *workspace = query->workspace;
    json_t *actions = json_array();
    if (!workspace->options.files.count || !wants_quick_fixes(query))
        return actions;
    Session *session = check_spec(workspace->arena, &workspace->options);
    settle(session);
    /* Anywhere on a finding's line will do. */
    const char *bytes = workspace->file->source->bytes;
    int start = start_of_line(bytes, query->start);
    int end = query->end + (int)strcspn(bytes + query->end, "\r\n");
    EACH(finding, session->diagnostics.found)
        if (same(finding.span.text->source->path, workspace->file->path) &&
            finding.start.offset <= end && finding.end.offset >= start)
            add_fixes(query, actions, &finding);
    if (session->sources.count && workspace->kind != FILE_SCRIPT)
        add_skeleton(query, actions, session);
    return actions;
}
