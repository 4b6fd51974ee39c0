/* Hover, and going to a definition. */
#include "lsp/cursor.h"
#include "report/report.h"

static bool is_on_op_name(const Cursor *cursor) {
    return cursor->place == PLACE_SCHEMA && cursor->op && cursor->offset <= cursor->item.name.end;
}

/* What `derivc explain` says, where the op has no mistake. */
static void explain_item(Buffer *out, const Cursor *cursor, const Op *op) {
    Buffer text = {.arena = cursor->arena};
    const char *name = op_name(op);
    if (find_op(cursor->spec, name) == op && can_explain(cursor->session, op))
        explain_op(&text, cursor->spec,
                   strchr(name, '.') ? name : concatenate(cursor->arena, name, ".default"));
    append_format(out, "%s%s", out->length ? "\n" : "", buffer_text(&text));
    if (!text.length)
        append_format(out, "%s\n", collapse_spaces(cursor->arena, op->signature->span.text->chars));
}

/* A fence must be longer than any run of backquotes in the user's text. */
static const char *as_code_block(Arena *arena, const char *text) {
    Buffer fence = {.arena = arena};
    append(&fence, "```");
    while (strstr(text, fence.chars))
        append(&fence, "`");
    return format(arena, "%stext\n%s%s", fence.chars, text, fence.chars);
}

json_t *hover(const Query *query) {
    Cursor cursor = place_cursor(query);
    Buffer text = {.arena = cursor.arena};
    Meanings meanings = is_on_op_name(&cursor) ? (Meanings){0} : find_meanings(&cursor);
    EACH(meaning, meanings)
        append_format(&text, "%s\n", meaning.description);
    bool is_on_item = cursor.place == PLACE_SCHEMA
                          ? !meanings.count
                          : cursor.place == PLACE_KEY && cursor.item.is_entry;
    if (is_on_item && cursor.op)
        explain_item(&text, &cursor, cursor.op);
    if (!text.length)
        return json_null();
    Workspace *workspace = query->workspace;
    return json_pack(
        "{s{ss so} so}", "contents", "kind", query->takes_markdown ? "markdown" : "plaintext",
        "value",
        json_text(query->takes_markdown ? as_code_block(cursor.arena, text.chars) : text.chars),
        "range",
        json_range(lines_of(workspace, workspace->file), cursor.word.start, cursor.word.end));
}

static void add_place(const Query *query, json_t *places, Span span) {
    json_t *location = json_location(query->workspace, span);
    if (location)
        json_array_append_new(places, location);
}

/* From a schema, the way leads on to what the other files say of its op. */
static void add_parts(const Query *query, json_t *places, const Op *op) {
    const Op *meant = op->functional ? op->functional : op;
    const Derivative *entry = meant->derivative;
    if (entry && entry->origin == ORIGIN_ENTRY) {
        Span name = entry->span;
        name.end = name.start + (int)strcspn(name.text->chars + name.start, "(");
        add_place(query, places, name);
    }
    if (op->script)
        add_place(query, places, op->script->definition->signature.name_span);
    if (op->closure_script)
        add_place(query, places, op->closure_script->definition->signature.name_span);
}

json_t *find_definition(const Query *query) {
    Cursor cursor = place_cursor(query);
    json_t *places = json_array();
    if (is_on_op_name(&cursor)) {
        if (cursor.item.is_entry)
            add_place(query, places, cursor.op->signature->name_span);
        else
            add_parts(query, places, cursor.op);
        return places;
    }
    Meanings meanings = find_meanings(&cursor);
    EACH(meaning, meanings) {
        bool is_call = meaning.op && meaning.op->script &&
                       cursor.word.start != cursor.function.start + (int)strlen("def ");
        add_place(query, places,
                  is_call ? meaning.op->script->definition->signature.name_span : meaning.place);
    }
    return places;
}
