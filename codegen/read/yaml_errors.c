#include "read/yaml_errors.h"

#include "diagnostics/fixes.h"
#include "read/item_lines.h"
#include "support/strings.h"

static const char no_break_space[] = "this line has a no-break space; type a plain one";
static const char missing_space[] = "YAML needs a space after the ':' of a key";

/* The line on which libyaml gave up. */
typedef struct {
    const char *chars;  /* all of it */
    const char *before; /* up to the place */
    char found;         /* at the place */
    Span span;          /* all of it, in the file */
} Line;

static Line line_at(Arena *arena, Span place) {
    Position position = span_start(arena, place);
    int length = 0;
    const char *start = source_line(arena, place.text->source, position.line, &length);
    const char *at = place.text->source->bytes + position.offset;
    int offset = (int)(start - place.text->source->bytes);
    return (Line){arena_copy(arena, start, (size_t)length),
                  arena_copy(arena, start, (size_t)(at - start)),
                  *at,
                  {source_text(arena, place.text->source), offset, offset + length}};
}

/* The length of the key, such as `  self, other`, that the text starts with; or 0. */
static size_t key_length(const char *text) {
    size_t length = 0;
    while (is_name_part(text[length]) || text[length] == ' ' || text[length] == ',')
        length++;
    return length && is_name_part(text[length - 1]) ? length : 0;
}

static const char *cause_in_layout(Line line) {
    size_t key = key_length(line.chars);
    size_t place = strlen(line.before);
    size_t indent = strspn(line.chars, " \t");
    if (starts_with(line.chars, "<<<<<<<") || starts_with(line.chars, "=======") ||
        starts_with(line.chars, ">>>>>>>"))
        return "this line is left over from a merge conflict";
    if (memchr(line.chars, '\t', indent))
        return "this line is indented with a tab; YAML allows only spaces";
    if (strstr(line.chars, NO_BREAK_SPACE))
        return no_break_space;
    if (!key || line.chars[key] != ':')
        return NULL;
    if (line.chars[key + 1] != ':' && line.chars[key + 1] > ' ')
        return missing_space;
    if (place == key)
        return "this key is indented more than the one above, so YAML reads it as part of that "
               "value; line the keys up";
    return place == indent ? "this key is indented unlike those above it; line the keys up" : NULL;
}

static const char *cause_in_value(Arena *arena, Line line) {
    const char *colon = strstr(line.before, ": ");
    const char *value = colon ? line.chars + (colon - line.before) + 1 : "";
    char first = value[strspn(value, " ")];
    if (line.found == ':' && (strchr(line.before, '?') || ends_with(line.before, " ")))
        return "YAML takes the ':' of '?:' for the end of a key; quote this formula";
    if (line.found == ':' && starts_with(line.chars, "- func:") && strchr(line.before, '('))
        return "a schema has each type before its name, as in 'f(Tensor x, int n)'";
    if (line.found == ':')
        return "YAML takes ': ' for the end of a key; quote this formula";
    if (first && strchr("*&!%@`{[|>-?", first))
        return format(arena, "a leading '%c' means something else to YAML; quote this formula",
                      first);
    if (first != '"' && first != '\'')
        return NULL;
    return line.found == '\\' ? "YAML knows no such escape; put this formula in single quotes"
                              : "text follows the closing quote; quote the whole formula, in the "
                                "other kind of quotes than it uses itself";
}

static Span part_of(Line line, size_t start, size_t end) {
    return (Span){line.span.text, line.span.start + (int)start, line.span.start + (int)end};
}

/* Whether the next line that is not blank is indented more, and so goes on with the value. */
static bool is_continued(Line line) {
    const char *next = line.span.text->chars + line.span.end;
    next += strspn(next, " \r\n");
    size_t indent = 0;
    while (next[-1 - (ptrdiff_t)indent] == ' ' && *next)
        indent++;
    return indent > strspn(line.chars, " ");
}

/* Only a formula that is all on this line, with nothing that may be a comment. */
static void offer_quotes(Diagnostics *diagnostics, Line line, size_t start) {
    size_t end = strlen(line.chars);
    while (end > start && is_space(line.chars[end - 1]))
        end--;
    const char *value = arena_copy(diagnostics->arena, line.chars + start, end - start);
    char quote = strpbrk(value, "\"\\") ? '\'' : '"';
    if (!*value || strchr(value, quote) || strchr("\"'|>", *value) || strstr(value, " #") ||
        is_continued(line))
        return;
    offer_edit(diagnostics, "Quote the formula", part_of(line, start, end),
               format(diagnostics->arena, "%c%s%c", quote, value, quote),
               line.found == ':' && strchr(line.before, '?') ? FIX_CERTAIN : FIX_LIKELY);
}

static void offer_fix(Diagnostics *diagnostics, Line line, const char *cause) {
    size_t key = key_length(line.chars);
    const char *space = strstr(line.chars, NO_BREAK_SPACE);
    if (cause == no_break_space && space)
        offer_edit(diagnostics, "Write a plain space",
                   part_of(line, (size_t)(space - line.chars),
                           (size_t)(space - line.chars) + strlen(NO_BREAK_SPACE)),
                   " ", FIX_CERTAIN);
    else if (cause == missing_space)
        offer_edit(diagnostics, "Put a space after the ':'", part_of(line, key, key + 1), ": ",
                   FIX_CERTAIN);
    else if (ends_with(cause, "quote this formula") && key && starts_with(line.chars + key, ": "))
        offer_quotes(diagnostics, line, key + 1 + strspn(line.chars + key + 1, " "));
}

static Span span_at_mark(Arena *arena, Source *source, yaml_mark_t mark, int first_line) {
    Text *text = NEW(arena, Text);
    *text = text_at_mark(source, mark, first_line);
    return whole_span(text);
}

/* Whether one of the lines after `first`, up to `last`, has a key that is indented no more. */
static bool runs_into_key(Arena *arena, Source *source, int first, int last) {
    size_t indent = strspn(source_line(arena, source, first + 1, &(int){0}), " -");
    for (int i = first + 1; i <= last; i++) {
        const char *line = source_line(arena, source, i + 1, &(int){0});
        if (strspn(line, " ") <= indent && key_length(line) && line[key_length(line)] == ':')
            return true;
    }
    return false;
}

/* Where a bracket or a comma ends a line, libyaml blames the dash of the next item. */
static int find_open_bracket(const char *bytes, int dash) {
    int at = dash;
    while (at > 0 && is_space(bytes[at - 1]))
        at--;
    for (int depth = 0; at-- > 0 && bytes[at] != '\n' && bytes[at] != '\r';) {
        depth += (bytes[at] == '[' || bytes[at] == '{') - (bytes[at] == ']' || bytes[at] == '}');
        if (depth > 0)
            return at;
    }
    return dash;
}

bool report_unclosed_in_yaml(Diagnostics *diagnostics, Source *source, yaml_mark_t opening,
                             yaml_mark_t end, int first_line, bool is_error) {
    Arena *arena = diagnostics->arena;
    int start = span_start(arena, span_at_mark(arena, source, opening, first_line)).offset;
    int stop = span_start(arena, span_at_mark(arena, source, end, first_line)).offset;
    start = source->bytes[start] == '-' ? find_open_bracket(source->bytes, start) : start;
    char sign = source->bytes[start];
    bool is_broken = is_error || !strchr(" \t\r\n,:]}", source->bytes[stop]);
    if (!sign || !strchr("\"'[{", sign) ||
        !(runs_into_item(source->bytes + start, source->bytes + stop) ||
          (is_broken && runs_into_key(arena, source, first_line + (int)opening.line,
                                      first_line + (int)end.line))))
        return false;
    report(diagnostics, RULE_YAML_SYNTAX, (Span){source_text(arena, source), start, start + 1},
           "this %s is never closed",
           sign == '['   ? "'['"
           : sign == '{' ? "'{'"
                         : "quote");
    return true;
}

void report_yaml_error(Diagnostics *diagnostics, Source *source, const yaml_parser_t *parser,
                       int first_line) {
    Arena *arena = diagnostics->arena;
    if (parser->error == YAML_READER_ERROR) {
        int length = 0;
        const char *start = source_line(arena, source, first_line + 1, &length);
        int offset = (int)(start - source->bytes) + (int)parser->problem_offset;
        report(diagnostics, RULE_YAML_SYNTAX, (Span){source_text(arena, source), offset, offset},
               "this is not UTF-8 text (%s); save the file as UTF-8", parser->problem);
        return;
    }
    if (parser->context && !strstr(parser->context, "block") &&
        report_unclosed_in_yaml(diagnostics, source, parser->context_mark, parser->problem_mark,
                                first_line, true))
        return;
    /* The scanner finds an unclosed quote, or a key with no colon, only further on. */
    bool found_late = parser->error == YAML_SCANNER_ERROR && parser->context &&
                      (strstr(parser->problem, "end of stream") || strstr(parser->context, "key"));
    Span place = span_at_mark(arena, source,
                              found_late ? parser->context_mark : parser->problem_mark, first_line);
    Line line = line_at(arena, place);
    const char *cause = cause_in_layout(line);
    if (!cause && !found_late)
        cause = cause_in_value(arena, line);
    if (cause) {
        report(diagnostics, RULE_YAML_SYNTAX, place, "%s", cause);
        offer_fix(diagnostics, line, cause);
        return;
    }
    if (parser->context)
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s %s that starts on line %d",
               parser->problem, parser->context, first_line + (int)parser->context_mark.line + 1);
    else
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s", parser->problem);
}
