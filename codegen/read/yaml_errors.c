#include "read/yaml_errors.h"

#include "support/strings.h"

static Span span_at_mark(Arena *arena, Source *source, yaml_mark_t mark) {
    Text *text = NEW(arena, Text);
    *text = text_at_mark(source, mark);
    return whole_span(text);
}

/* Whether the text is an indented key, such as `  self, other`. */
static bool is_key(const char *text) {
    while (is_name_part(*text) || *text == ' ' || *text == ',')
        text++;
    return *text == '\0';
}

/* What probably went wrong, judged by the line itself; NULL if nothing stands out. */
static const char *likely_cause(Arena *arena, Span place) {
    Position position = span_start(arena, place);
    int length = 0;
    const char *line = source_line(arena, place.text->source, position.line, &length);
    const char *at = place.text->source->bytes + position.offset;
    const char *before = arena_copy(arena, line, (size_t)(at - line));
    const char *value = strstr(before, ": ");
    if (value)
        value = line + (value - before) + 1 + strspn(value + 1, " ");

    if (memchr(line, '\t', strspn(line, " \t")))
        return "this line is indented with a tab; YAML allows only spaces";
    if (*at == ':' && is_key(before))
        return "this key is indented more than the one above, so YAML reads it as part of that "
               "value; line the keys up";
    if (*at == ':' && strchr(before, '?'))
        return "YAML takes the ':' of '?:' for the end of a key; quote this formula";
    if (*at == ':')
        return "YAML takes ': ' for the end of a key; quote this formula";
    if (value && *value && strchr("*&!%@`{[|>-?", *value))
        return format(arena, "a leading '%c' means something else to YAML; quote this formula",
                      *value);
    if (value && (*value == '"' || *value == '\'') && *at == '\\')
        return "YAML knows no such escape; put this formula in single quotes";
    if (value && (*value == '"' || *value == '\''))
        return "text follows the closing quote; quote the whole formula, in the other kind of "
               "quotes than it uses itself";
    return NULL;
}

void report_yaml_error(Diagnostics *diagnostics, Source *source, const yaml_parser_t *parser) {
    Arena *arena = diagnostics->arena;
    if (parser->error == YAML_READER_ERROR) {
        int offset = (int)parser->problem_offset;
        report(diagnostics, RULE_YAML_SYNTAX, (Span){source_text(arena, source), offset, offset},
               "this is not UTF-8 text (%s); save the file as UTF-8", parser->problem);
        return;
    }
    /* The scanner finds an unclosed quote, or a key with no colon, only further on. */
    bool found_late = parser->error == YAML_SCANNER_ERROR && parser->context &&
                      (strstr(parser->problem, "end of stream") || strstr(parser->context, "key"));
    Span place =
        span_at_mark(arena, source, found_late ? parser->context_mark : parser->problem_mark);
    const char *cause = found_late ? NULL : likely_cause(arena, place);
    if (cause)
        report(diagnostics, RULE_YAML_SYNTAX, place, "%s", cause);
    else if (parser->context)
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s %s that starts on line %d",
               parser->problem, parser->context, (int)parser->context_mark.line + 1);
    else
        report(diagnostics, RULE_YAML_SYNTAX, place, "invalid YAML: %s", parser->problem);
}
