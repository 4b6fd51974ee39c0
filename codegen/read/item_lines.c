#include "read/item_lines.h"

#include "support/strings.h"

static const char *next_line(const char *at) {
    at += strcspn(at, "\r\n");
    return at + strspn(at, "\r\n");
}

/* Where the line's `name` or `func` stands, or NULL. After a dash, the colon may be missing. */
static const char *find_key(const char *line) {
    const char *key = line + strspn(line, " \t");
    bool has_dash = *key == '-';
    key += has_dash ? 1 + strspn(key + 1, " {") : 0;
    if (!starts_with(key, "name") && !starts_with(key, "func"))
        return NULL;
    char after = key[strlen("name")];
    return after == ':' || (has_dash && after == ' ') ? key : NULL;
}

static Span name_after(const Text *text, const char *key) {
    const char *start = key + strlen("name");
    start += strspn(start, ": '\"[{");
    if (*start == '>' || *start == '|')
        start += strspn(start, ">|+- \r\n");
    const char *end = start;
    for (; is_name_part(*end) || *end == '.' || starts_with(end, "::"); end++)
        if (*end == ':')
            start = ++end + 1;
    return (Span){text, (int)(start - text->chars), (int)(end - text->chars)};
}

ItemLines find_item_lines(Arena *arena, Source *source) {
    const Text *text = source_text(arena, source);
    ItemLines lines = {0};
    for (const char *line = text->chars; *line; line = next_line(line)) {
        const char *key = find_key(line);
        if (!key)
            continue;
        ItemLine item = {(int)(line - text->chars), name_after(text, key), *key == 'n'};
        /* Without a dash, it could be the formula of an argument called `name`. */
        if (line[strspn(line, " \t")] == '-' || starts_with(text->chars + item.name.end, "(Tensor"))
            PUSH(arena, lines, item);
    }
    return lines;
}

bool runs_into_item(const char *start, const char *end) {
    for (const char *line = next_line(start); *line && line <= end; line = next_line(line))
        if (line[strspn(line, " \t")] == '-' && find_key(line))
            return true;
    return false;
}
