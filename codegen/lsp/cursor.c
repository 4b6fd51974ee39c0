#include "lsp/cursor.h"

static Span word_at(const Text *text, int offset) {
    Span word = {text, offset, offset};
    while (word.start > 0 && is_name_part(text->chars[word.start - 1]))
        word.start--;
    while (is_name_part(text->chars[word.end]))
        word.end++;
    return word;
}

static bool is_in_comment(const Cursor *cursor) {
    const char *chars = cursor->text->chars;
    int start = start_of_line(chars, cursor->offset);
    for (int i = start; i < cursor->offset; i++)
        if (chars[i] == '#' && (i == start || is_space(chars[i - 1])))
            return true;
    return false;
}

static void find_function(Cursor *cursor) {
    const char *chars = cursor->text->chars;
    int start = start_of_line(chars, cursor->offset);
    while (start > 0 && !is_name_start(chars[start]))
        start = start_of_line(chars, start - 1);
    int end = cursor->offset;
    while (chars[end] &&
           !((chars[end] == '\n' || chars[end] == '\r') && is_name_start(chars[end + 1])))
        end++;
    cursor->function = (Span){cursor->text, start, end};
    cursor->place = PLACE_SCRIPT;
}

/* With no schema file, an entry that YAML cannot read has declared nothing. */
static Op *find_item_op(const Cursor *cursor) {
    Arena *arena = cursor->arena;
    Op *op = find_op(cursor->spec, span_text(arena, cursor->item.name));
    if (op && is_own(cursor->spec, op))
        return op;
    Span schema = cursor->item.name;
    schema.end += (int)strcspn(schema.text->chars + schema.end, "\r\n#");
    while (schema.end > schema.start && strchr(" \"'", schema.text->chars[schema.end - 1]))
        schema.end--;
    Source *copy = source_from_bytes(arena, "<typed>", span_text(arena, schema),
                                     (size_t)(schema.end - schema.start));
    const Signature *signature =
        parse_schema(&(Diagnostics){.arena = arena}, source_text(arena, copy));
    if (!signature)
        return op;
    op = NEW(arena, Op);
    op->signature = signature;
    return op;
}

/* The offset of the colon that ends the key of this line, or -1 if it has none. */
static int find_colon(const char *chars, int line) {
    int at = line;
    while (is_name_part(chars[at]) || chars[at] == ' ' || chars[at] == ',')
        at++;
    bool ends_key =
        at > line && is_name_part(chars[at - 1]) && chars[at] == ':' && chars[at + 1] != ':';
    return ends_key ? at : -1;
}

static bool names_a_result(const Cursor *cursor, int line) {
    const char *chars = cursor->text->chars;
    const char *name =
        span_text(cursor->arena, word_at(cursor->text, line + (int)strspn(chars + line, " ")));
    const Signature *signature = cursor->op->signature;
    return find_parameter(signature->parameters, name) < 0 &&
           (starts_with(name, "result") || find_parameter(signature->returns, name) >= 0);
}

/* Whether the line of an entry has `dispatch`, or a dispatch key. */
static bool holds_keys(const char *line) {
    const char *key = line + strspn(line, " ");
    return starts_with(key, "dispatch:") || starts_with(key, "Default:") ||
           starts_with(key, "Autograd");
}

/* A line with no key goes on with the formula above, if it is indented more than that one's key. */
static void find_key(Cursor *cursor) {
    const char *chars = cursor->text->chars;
    int own = start_of_line(chars, cursor->offset);
    int line = own;
    while (line > cursor->item.start && find_colon(chars, line) < 0)
        line = start_of_line(chars, line - 1);
    int colon = find_colon(chars, line);
    bool is_continued = colon >= 0 && strspn(chars + own, " ") > strspn(chars + line, " ") &&
                        !(cursor->item.is_entry && holds_keys(chars + line));
    if (own == cursor->item.start)
        cursor->place = PLACE_SCHEMA;
    else if (line == own ? cursor->offset > colon : is_continued)
        cursor->place = PLACE_FORMULA;
    else
        cursor->place = PLACE_KEY;
    cursor->is_tangent =
        cursor->place == PLACE_FORMULA && cursor->op && names_a_result(cursor, line);
}

static void find_item(Cursor *cursor) {
    ItemLines items = find_item_lines(cursor->arena, cursor->text->source);
    EACH(item, items)
        if (item.start <= cursor->offset)
            cursor->item = item;
    if (!cursor->item.name.text)
        return;
    cursor->op = find_item_op(cursor);
    find_key(cursor);
}

Cursor place_cursor(const Query *query) {
    const Workspace *workspace = query->workspace;
    Request request = workspace->options.request;
    request.purpose = PURPOSE_DESCRIBE;
    Session *session = start_session(workspace->arena, request);
    session->spec.watched_path = workspace->file->path;
    Cursor cursor = {.arena = workspace->arena,
                     .session = session,
                     .spec = &session->spec,
                     .text = source_text(workspace->arena, workspace->file->source),
                     .offset = query->start};
    cursor.word = word_at(cursor.text, cursor.offset);
    if (!workspace->options.files.count || is_in_comment(&cursor))
        return cursor;
    load_files(session, workspace->options.files, workspace->options.helpers);
    if (workspace->kind == FILE_SCRIPT)
        find_function(&cursor);
    else
        find_item(&cursor);
    return cursor;
}

bool is_member(const Cursor *cursor) {
    const char *before = cursor->text->chars + cursor->word.start;
    return (cursor->word.start > 0 && before[-1] == '.') ||
           (cursor->word.start > 1 && starts_with(before - 2, "->"));
}

const ScriptFile *module_of(const Cursor *cursor) {
    return cursor->place == PLACE_SCRIPT
               ? parse_script(&(Diagnostics){.arena = cursor->arena}, cursor->text)
               : NULL;
}
