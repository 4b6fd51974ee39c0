#include "lsp/positions.h"

Lines find_lines(Arena *arena, const char *bytes, int length) {
    Lines lines = {.bytes = bytes, .length = length};
    PUSH(arena, lines.starts, 0);
    for (int at = 0; (at += (int)strcspn(bytes + at, "\r\n")) < length;) {
        char ending = bytes[at];
        at += ending == '\r' && bytes[at + 1] == '\n' ? 2 : 1;
        if (ending)
            PUSH(arena, lines.starts, at);
    }
    return lines;
}

int start_of_line(const char *chars, int offset) {
    while (offset > 0 && chars[offset - 1] != '\n' && chars[offset - 1] != '\r')
        offset--;
    return offset;
}

/* A character of four bytes is a pair of surrogates. */
static int units_of(char byte) {
    return is_continuation(byte) ? 0 : (unsigned char)byte >= 0xF0 ? 2 : 1;
}

static int count_units(const char *start, const char *end) {
    int units = 0;
    for (; start < end; start++)
        units += units_of(*start);
    return units;
}

int offset_of(const Lines *lines, const json_t *position) {
    json_int_t line = 0;
    json_int_t column = 0;
    if (json_unpack((json_t *)position, "{sI sI}", "line", &line, "character", &column) != 0 ||
        line < 0 || column < 0)
        return -1;
    if (line >= lines->starts.count)
        return lines->length;
    int at = lines->starts.items[line];
    for (column -= line == 0 ? lines->lead : 0; at < lines->length; at++) {
        char byte = lines->bytes[at];
        column -= units_of(byte);
        if (byte == '\r' || byte == '\n' || (column < 0 && !is_continuation(byte)))
            break;
    }
    return at;
}

static json_t *json_position(Lines *lines, int offset) {
    int line = find_last_at_most(&lines->starts, offset);
    if (line != lines->line) {
        lines->line = line;
        lines->offset = lines->starts.items[line];
        lines->column = 0;
    }
    const char *known = lines->bytes + lines->offset;
    const char *wanted = lines->bytes + offset;
    lines->column += count_units(known, wanted) - count_units(wanted, known);
    lines->offset = offset;
    return json_pack("{si si}", "line", line, "character",
                     lines->column + (line ? 0 : lines->lead));
}

json_t *json_range(Lines *lines, int start, int end) {
    json_t *first = json_position(lines, start);
    return json_pack("{so so}", "start", first, "end", json_position(lines, end));
}
