/* Diagnostics as lines: for a terminal, and as GitHub's workflow commands. */
#include "report/report.h"

enum { CONTEXT_BYTES = 120, MOST_UNKNOWN_HELPERS = 5 };

/* A control character from a file could move the terminal's cursor, or start a line of its own. */
static void append_visible(Buffer *out, const char *text, size_t length) {
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        bool is_wide_control = text[i] == '\xC2' && ((unsigned char)text[i + 1] & 0xE0) == 0x80;
        if ((unsigned char)text[i] >= ' ' && text[i] != 0x7F && !is_wide_control)
            continue;
        append_bytes(out, text + start, i - start);
        append(out, " ");
        i += is_wide_control;
        start = i + 1;
    }
    append_bytes(out, text + start, start < length ? length - start : 0);
}

/* Of a long line, only the part around the place is shown. */
static void print_excerpt(Buffer *out, const Diagnostic *diagnostic, const char *colour,
                          const char *reset) {
    Source *source = diagnostic->span.text->source;
    int length = 0;
    const char *line = source_line(out->arena, source, diagnostic->start.line, &length);
    if (length == 0)
        return;
    int start = diagnostic->start.offset - (int)(line - source->bytes);
    int end = diagnostic->end.offset - (int)(line - source->bytes);
    start = start < length ? start : length;
    int first = start > CONTEXT_BYTES ? start - CONTEXT_BYTES / 2 : 0;
    int last = length - start > CONTEXT_BYTES ? start + CONTEXT_BYTES : length;
    while (is_continuation(line[first]))
        first++;
    while (last < length && is_continuation(line[last]))
        last++;
    const char *number = format(out->arena, "%5d", diagnostic->start.line);
    append_format(out, "%s | %s", number, first ? "..." : "");
    append_visible(out, line + first, (size_t)(last > first ? last - first : 0));
    append_format(out, "%s\n%*s | %*s%s^", last < length ? "..." : "", (int)strlen(number), "",
                  count_characters(line + first, start - first) + (first ? 3 : 0), "", colour);
    for (int i = count_characters(line + start, (end < last ? end : last) - start); i > 1; i--)
        append(out, "~");
    append_format(out, "%s\n", reset);
}

/* Without --helpers, hundreds of calls may be unknown, which would bury the other findings. */
static bool is_folded(const Diagnostic *diagnostic, int *unknown_helpers) {
    return diagnostic->may_lack_helpers && ++*unknown_helpers > MOST_UNKNOWN_HELPERS;
}

static void print_folded(Buffer *out, const char *prefix, int unknown_helpers) {
    int count = unknown_helpers - MOST_UNKNOWN_HELPERS;
    if (count > 0)
        append_format(out,
                      "%s%d more unknown function%s not shown; name the header that declares the "
                      "helpers with --helpers, such as PyTorch's FunctionsManual.h\n",
                      prefix, count, count == 1 ? " is" : "s are");
}

void print_text_diagnostics(Buffer *out, const Diagnostics *diagnostics, bool has_colour) {
    const char *bold = has_colour ? "\033[1m" : "";
    const char *reset = has_colour ? "\033[0m" : "";
    int unknown_helpers = 0;
    EACH(diagnostic, diagnostics->found) {
        if (is_folded(&diagnostic, &unknown_helpers))
            continue;
        const RuleInfo *rule = &rules[diagnostic.rule];
        const char *colour = !has_colour                             ? ""
                             : diagnostic.severity == SEVERITY_ERROR ? "\033[1;31m"
                                                                     : "\033[1;35m";
        const char *path = diagnostic.span.text->source->path;
        append(out, bold);
        append_visible(out, path, strlen(path));
        append_format(out, ":%d:%d:%s %s%s:%s ", diagnostic.start.line, diagnostic.start.column,
                      reset, colour, severity_name(diagnostic.severity), reset);
        append_visible(out, diagnostic.message, strlen(diagnostic.message));
        append_format(out, " [%s]\n", rule->name);
        print_excerpt(out, &diagnostic, colour, reset);
    }
    print_folded(out, "", unknown_helpers);
    int errors = diagnostics->error_count;
    int warnings = diagnostics->found.count - errors;
    if (diagnostics->found.count > 1)
        append_format(out, "%d error%s, %d warning%s\n", errors, plural(errors), warnings,
                      plural(warnings));
}

static void append_escaped(Buffer *out, const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text))
            append_format(out, "%%%02X", (unsigned)*text);
        else
            append_bytes(out, text, 1);
    }
}

/* GitHub shows only ten annotations of a step, and its log has only their messages. */
static void print_annotation(Buffer *out, const Diagnostic *diagnostic) {
    const char *rule = rules[diagnostic->rule].name;
    const char *path = diagnostic->span.text->source->path;
    Position start = diagnostic->start;
    append_format(out, "::%s file=", severity_name(diagnostic->severity));
    append_escaped(out, path, "%\r\n:,");
    append_format(out, ",line=%d,endLine=%d", start.line, diagnostic->end.line);
    /* GitHub takes columns only within one line. */
    if (start.line == diagnostic->end.line)
        append_format(out, ",col=%d,endColumn=%d", start.column, diagnostic->end.column);
    append_format(out, ",title=%s::", rule);
    const char *text = format(out->arena, "%s:%d:%d: %s [%s]", path, start.line, start.column,
                              diagnostic->message, rule);
    Buffer message = {.arena = out->arena};
    append_visible(&message, text, strlen(text));
    append_escaped(out, buffer_text(&message), "%");
    append(out, "\n");
}

void print_github_annotations(Buffer *out, const Diagnostics *diagnostics) {
    int unknown_helpers = 0;
    EACH(diagnostic, diagnostics->found)
        if (diagnostic.severity == SEVERITY_ERROR && !is_folded(&diagnostic, &unknown_helpers))
            print_annotation(out, &diagnostic);
    print_folded(out, "::notice::", unknown_helpers);
    EACH(diagnostic, diagnostics->found)
        if (diagnostic.severity != SEVERITY_ERROR)
            print_annotation(out, &diagnostic);
}
