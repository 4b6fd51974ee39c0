#include "read/yaml_errors.h"

#include "support/strings.h"

/* The line on which libyaml gave up. */
typedef struct {
    const char *chars;  /* all of it */
    const char *before; /* up to the place */
    char found;         /* at the place */
} Line;

static Line line_at(Arena *arena, Span place) {
    Position position = span_start(arena, place);
    int length = 0;
    const char *start = source_line(arena, place.text->source, position.line, &length);
    const char *at = place.text->source->bytes + position.offset;
    return (Line){arena_copy(arena, start, (size_t)length),
                  arena_copy(arena, start, (size_t)(at - start)), *at};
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
        return "this line has a no-break space; type a plain one";
    if (!key || line.chars[key] != ':')
        return NULL;
    if (line.chars[key + 1] != ':' && line.chars[key + 1] > ' ')
        return "YAML needs a space after the ':' of a key";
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
    /* The scanner finds an unclosed quote, or a key with no colon, only further on. */
    bool found_late = parser->error == YAML_SCANNER_ERROR && parser->context &&
                      (strstr(parser->problem, "end of stream") || strstr(parser->context, "key"));
    Text *text = NEW(arena, Text);
    *text =
        text_at_mark(source, found_late ? parser->context_mark : parser->problem_mark, first_line);
    Span place = whole_span(text);
    Line line = line_at(arena, place);
    const char *cause = cause_in_layout(line);
    if (!cause && !found_late)
        cause = cause_in_value(arena, line);
    if (cause)
        report(diagnostics, RULE_YAML_SYNTAX, place, "%s", cause);
    else if (parser->context)
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s %s that starts on line %d",
               parser->problem, parser->context, first_line + (int)parser->context_mark.line + 1);
    else
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s", parser->problem);
}
