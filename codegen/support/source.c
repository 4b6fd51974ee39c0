#include "support/source.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/limits.h"
#include "support/strings.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Without its mark, it shows by the zero in each ASCII character. */
static bool is_utf16(const char *bytes, size_t length) {
    return starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF") ||
           (length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] &&
            !bytes[1] == !bytes[3]);
}

static Source *adopt(Arena *arena, const char *path, const char *bytes, size_t length) {
    Source *source = NEW(arena, Source);
    *source = (Source){.path = path, .bytes = "", .too_large = length > MAX_FILE_BYTES};
    source->is_utf16 = !source->too_large && is_utf16(bytes, length);
    if (source->too_large || source->is_utf16)
        return source;
    source->has_mark = starts_with(bytes, BYTE_ORDER_MARK);
    size_t mark = source->has_mark ? strlen(BYTE_ORDER_MARK) : 0;
    source->bytes = bytes + mark;
    source->length = (int)(length - mark);
    return source;
}

const char *source_file_bytes(const Source *source) {
    return source->bytes - (source->has_mark ? strlen(BYTE_ORDER_MARK) : 0);
}

const char *source_line_break(const Source *source) {
    const char *first = source->bytes + strcspn(source->bytes, "\r\n");
    return *first != '\r' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
}

Source *source_from_bytes(Arena *arena, const char *path, const char *bytes, size_t length) {
    return adopt(arena, path, arena_copy(arena, bytes, length), length);
}

Source *source_read(Arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (S_ISREG(status.st_mode) && status.st_size > MAX_FILE_BYTES)
        return adopt(arena, path, "", (size_t)status.st_size);
    /* A pipe has no size. Pages of its buffer that are never touched cost nothing. */
    size_t room = S_ISREG(status.st_mode) ? (size_t)status.st_size : (size_t)MAX_FILE_BYTES + 1;
    char *bytes = arena_allocate(arena, room + 1);
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    size_t length = fread(bytes, 1, room, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    errno = error;
    return error ? NULL : adopt(arena, path, bytes, length);
}

const Text *source_text(Arena *arena, Source *source) {
    Text *text = NEW(arena, Text);
    *text = (Text){.source = source, .chars = source->bytes, .length = source->length};
    return text;
}

/* Bytes in the line break at `at`, or 0. These are YAML 1.1's, by which libyaml counts lines. */
static int line_break(const char *at) {
    switch (*at) {
    case '\n':
        return 1;
    case '\r':
        return at[1] == '\n' ? 2 : 1;
    case '\xC2':
        return at[1] == '\x85' ? 2 : 0;
    case '\xE2':
        return at[1] == '\x80' && (at[2] == '\xA8' || at[2] == '\xA9') ? 3 : 0;
    default:
        return 0;
    }
}

static const Ints *line_starts(Arena *arena, Source *source) {
    if (source->line_starts.count == 0) {
        PUSH(arena, source->line_starts, 0);
        for (int at = 0; at < source->length;) {
            at += (int)strcspn(source->bytes + at, "\n\r\xC2\xE2");
            int width = line_break(source->bytes + at);
            at += width ? width : 1;
            if (width)
                PUSH(arena, source->line_starts, at);
        }
    }
    return &source->line_starts;
}

static int line_start(Arena *arena, Source *source, int index) {
    const Ints *starts = line_starts(arena, source);
    return index < starts->count ? starts->items[index] : source->length;
}

const char *source_line(Arena *arena, Source *source, int line, int *length) {
    int start = line_start(arena, source, line - 1);
    int end = line_start(arena, source, line);
    *length = end - start;
    for (int width = 3; width > 0 && *length == end - start; width--)
        if (end - width >= start && line_break(source->bytes + end - width) == width)
            *length -= width;
    return source->bytes + start;
}

int find_last_at_most(const Ints *numbers, int value) {
    int low = 0;
    for (int high = numbers->count; high - low > 1;) {
        int middle = low + (high - low) / 2;
        *(numbers->items[middle] <= value ? &low : &high) = middle;
    }
    return low;
}

/* A whole file may be one line, so columns are counted from the nearest milestone. */
enum { STRETCH = 256 };

static int characters_before(Arena *arena, Source *source, int offset) {
    if (source->milestones.count == 0)
        PUSH(arena, source->milestones, 0);
    while (source->milestones.count <= offset / STRETCH) {
        const char *stretch = source->bytes + (size_t)(source->milestones.count - 1) * STRETCH;
        PUSH(arena, source->milestones,
             LAST(source->milestones) + count_characters(stretch, STRETCH));
    }
    int rest = offset % STRETCH;
    return source->milestones.items[offset / STRETCH] +
           count_characters(source->bytes + offset - rest, rest);
}

static Position position_at(Arena *arena, Source *source, int offset) {
    int line = find_last_at_most(line_starts(arena, source), offset);
    int before = characters_before(arena, source, line_start(arena, source, line));
    return (Position){line + 1, characters_before(arena, source, offset) - before + 1, offset};
}

static const char *at_column(Arena *arena, Source *source, int line, int column) {
    /* The milestones must reach the end of the line. */
    characters_before(arena, source, line_start(arena, source, line + 1));
    int wanted = characters_before(arena, source, line_start(arena, source, line)) + column;
    int stretch = find_last_at_most(&source->milestones, wanted);
    const char *at = source->bytes + (size_t)stretch * STRETCH;
    for (int left = wanted - source->milestones.items[stretch];
         at < source->bytes + source->length && (left > 0 || is_continuation(*at)); at++)
        left -= !is_continuation(*at);
    return at;
}

static const char *next_character(const char *at) {
    if (*at)
        at++;
    while (is_continuation(*at))
        at++;
    return at;
}

static const char *skip_line(const char *at) {
    while (*at && !line_break(at))
        at++;
    return at;
}

/* Where a scalar's own characters begin: after its anchor, its tag, and its quote or header. */
static const char *scalar_body(Arena *arena, const Text *text) {
    const char *at = at_column(arena, text->source, text->line, text->column);
    while (text->length && (*at == '&' || *at == '!')) {
        while (*at && !is_space(*at))
            at++;
        while (is_space(*at) || *at == '#')
            at = *at == '#' ? skip_line(at) : at + 1;
    }
    if (text->style == TEXT_PLAIN || text->length == 0)
        return at;
    return text->style == TEXT_BLOCK ? skip_line(at) : next_character(at);
}

/* Skips what decodes to white space or to nothing. */
static const char *skip_blanks(const char *at, TextStyle style) {
    for (;;) {
        if (is_space(*at))
            at++;
        else if (style == TEXT_DOUBLE_QUOTED && at[0] == '\\' && at[1] &&
                 (is_space(at[1]) || strchr("ntrvf", at[1])))
            at += 2;
        else
            return at;
    }
}

/* Skips what decodes to one character. */
static const char *skip_unit(const char *at, TextStyle style) {
    int characters = 1;
    if (style == TEXT_SINGLE_QUOTED && *at == '\'')
        characters = 2;
    else if (style == TEXT_DOUBLE_QUOTED && *at == '\\')
        characters = at[1] == 'x' ? 4 : at[1] == 'u' ? 6 : at[1] == 'U' ? 10 : 2;
    while (characters--)
        at = next_character(at);
    return at;
}

/* Folding changes only white space, so the n-th visible character of a scalar's value is the n-th
 * of its source. Returns the offset just after those before `offset`, or that of the next one. */
static int file_offset(Arena *arena, const Text *text, int offset, bool to_next) {
    if (text->style == TEXT_FILE)
        return offset;
    const char *at = scalar_body(arena, text);
    for (int i = 0; i < offset; i++)
        if (!is_space(text->chars[i]) && !is_continuation(text->chars[i]))
            at = skip_unit(skip_blanks(at, text->style), text->style);
    return (int)((to_next ? skip_blanks(at, text->style) : at) - text->source->bytes);
}

const char *span_text(Arena *arena, Span span) {
    return arena_copy(arena, span.text->chars + span.start, (size_t)(span.end - span.start));
}

Position span_start(Arena *arena, Span span) {
    int offset = file_offset(arena, span.text, span.start, span.end > span.start);
    return position_at(arena, span.text->source, offset);
}

Position span_end(Arena *arena, Span span) {
    return position_at(arena, span.text->source, file_offset(arena, span.text, span.end, false));
}
