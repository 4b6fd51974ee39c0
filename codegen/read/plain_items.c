#include "read/plain_items.h"

enum { MOST_PAIRS = 24, DEEPEST = 4, LONGEST_KEY = 256, LONGEST_VALUE = 4096 };

static bool is_printable(char c) {
    return c >= ' ' && c <= '~';
}

static const char *after_spaces(const char *at) {
    while (*at == ' ')
        at++;
    return at;
}

/* Moves to the next line, if this one has only spaces and a comment from `at` on. */
static bool finish_line(LineCursor *cursor, const char *at) {
    at = after_spaces(at);
    if (*at == '#')
        while (is_printable(*at))
            at++;
    at += *at == '\r';
    if (*at != '\n')
        return false;
    cursor->at = at + 1;
    cursor->line++;
    return true;
}

void skip_comment_lines(LineCursor *cursor) {
    while (finish_line(cursor, cursor->at)) {
    }
}

static int indent_of(const LineCursor *cursor) {
    return (int)(after_spaces(cursor->at) - cursor->at);
}

static Yaml *new_value(const LineCursor *cursor, YamlKind kind, const char *start) {
    Yaml *yaml = NEW(cursor->arena, Yaml);
    yaml->kind = kind;
    yaml->text = (Text){cursor->source, "", 0, cursor->line, (int)(start - cursor->at), TEXT_PLAIN};
    return yaml;
}

/* A scalar that starts like a name or a number. It ends before `: ` or ` #`, or with its line. */
static const Yaml *read_words(const LineCursor *cursor, const char **at, int longest) {
    const char *start = *at, *end = start;
    if (!is_name_part(*start))
        return NULL;
    while (is_printable(*end) && (*end != '#' || end[-1] != ' ') &&
           (*end != ':' || (is_printable(end[1]) && end[1] != ' ')))
        end++;
    while (end[-1] == ' ')
        end--;
    if (end - start > longest)
        return NULL;
    Yaml *yaml = new_value(cursor, YAML_SCALAR, start);
    yaml->text.length = (int)(end - start);
    yaml->text.chars = arena_copy(cursor->arena, start, (size_t)(end - start));
    *at = end;
    return yaml;
}

static const Yaml *read_mapping(LineCursor *cursor, int indent, int depth);

/* What follows the colon of a key that has this indent. */
static const Yaml *read_after_key(LineCursor *cursor, const char *at, int indent, int depth) {
    at = after_spaces(at);
    const Yaml *words = read_words(cursor, &at, LONGEST_VALUE);
    if (!finish_line(cursor, at))
        return NULL;
    skip_comment_lines(cursor);
    if (words)
        return words;
    int inner = indent_of(cursor);
    return inner > indent && depth < DEEPEST ? read_mapping(cursor, inner, depth + 1) : NULL;
}

/* It must end at a line with less indent; one with more would continue a scalar. */
static const Yaml *read_mapping(LineCursor *cursor, int indent, int depth) {
    const Yaml *items[2 * MOST_PAIRS];
    Yaml found = {.items = items};
    Yaml *mapping = new_value(cursor, YAML_MAPPING, cursor->at + indent);
    do {
        const char *at = cursor->at + indent;
        const Yaml *key = read_words(cursor, &at, LONGEST_KEY);
        if (!key || *at != ':' || found.count == MOST_PAIRS || yaml_get(&found, key->text.chars))
            return NULL;
        const Yaml *value = read_after_key(cursor, at + 1, indent, depth);
        if (!value)
            return NULL;
        found.key_marks |= key_mark(key->text.chars);
        items[2 * (size_t)found.count] = key;
        items[2 * (size_t)found.count++ + 1] = value;
    } while (indent_of(cursor) == indent);
    if (indent_of(cursor) > indent)
        return NULL;
    mapping->count = found.count;
    mapping->key_marks = found.key_marks;
    mapping->items = NEW_ARRAY(cursor->arena, const Yaml *, 2 * found.count);
    memcpy(mapping->items, items, 2 * (size_t)found.count * sizeof(const Yaml *));
    return mapping;
}

const Yaml *read_plain_item(LineCursor *cursor) {
    LineCursor next = *cursor;
    const Yaml *item = read_mapping(&next, (int)strlen("- "), 0);
    if (!item || !(is_at_item(&next) || is_at_end(&next)))
        return NULL;
    *cursor = next;
    return item;
}
