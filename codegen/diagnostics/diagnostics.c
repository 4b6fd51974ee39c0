#include "diagnostics/diagnostics.h"

#include <stdlib.h>

#include "support/strings.h"

/* Finding a position takes time in proportion to its scalar or its line, so a flood of mistakes in
 * one would take quadratic time. */
enum { MAX_PER_SCALAR = 100, LONGEST_EXCERPT = 60 };

static bool is_flooded(const Diagnostics *diagnostics, Span span) {
    int first = diagnostics->found.count - MAX_PER_SCALAR;
    return first >= 0 && span.text->style != TEXT_FILE &&
           diagnostics->found.items[first].span.text == span.text &&
           LAST(diagnostics->found).span.text == span.text;
}

void report_list(Diagnostics *diagnostics, Rule rule, Span span, const char *pattern,
                 va_list arguments) {
    bool is_raised = diagnostics->is_strict && rules[rule].means_wrong_derivative;
    Severity severity = is_raised ? SEVERITY_ERROR : rules[rule].severity;
    diagnostics->error_count += severity == SEVERITY_ERROR;
    diagnostics->has_dropped_latest = is_flooded(diagnostics, span);
    if (diagnostics->has_dropped_latest)
        return;
    Diagnostic diagnostic = {
        .rule = rule,
        .severity = severity,
        .message = format_list(diagnostics->arena, pattern, arguments),
        .subject = diagnostics->subject,
        .span = span,
        .sequence = diagnostics->found.count,
    };
    PUSH(diagnostics->arena, diagnostics->found, diagnostic);
}

void report(Diagnostics *diagnostics, Rule rule, Span span, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report_list(diagnostics, rule, span, pattern, arguments);
    va_end(arguments);
}

const char *excerpt(Arena *arena, Span span) {
    if (span.end - span.start <= LONGEST_EXCERPT)
        return collapse_spaces(arena, span_text(arena, span));
    span.end = span.start + LONGEST_EXCERPT;
    while (span.end > span.start && is_continuation(span.text->chars[span.end]))
        span.end--;
    return format(arena, "%s...", collapse_spaces(arena, span_text(arena, span)));
}

const char *describe_place(Arena *arena, Span place, Span from) {
    int line = span_start(arena, place).line;
    if (place.text->source == from.text->source)
        return format(arena, "line %d", line);
    return format(arena, "%s:%d", place.text->source->path, line);
}

static int compare_places(const Diagnostic *left, const Diagnostic *right) {
    int files = left->span.text->source->order - right->span.text->source->order;
    return files ? files : left->start.offset - right->start.offset;
}

static int compare_diagnostics(const void *left, const void *right) {
    int places = compare_places(left, right);
    return places ? places
                  : ((const Diagnostic *)left)->sequence - ((const Diagnostic *)right)->sequence;
}

/* An anchored formula is checked once for each alias, but its mistake is one. */
static bool is_new(const Diagnostic *diagnostic, void *context) {
    Diagnostic *previous = context;
    bool repeats = previous->message && compare_places(previous, diagnostic) == 0 &&
                   previous->rule == diagnostic->rule &&
                   (same(previous->message, diagnostic->message) ||
                    previous->subject.span.text != diagnostic->subject.span.text);
    *previous = *diagnostic;
    return !repeats;
}

void settle_diagnostics(Diagnostics *diagnostics) {
    if (diagnostics->found.count == 0)
        return;
    for (int i = 0; i < diagnostics->found.count; i++) {
        Diagnostic *diagnostic = &diagnostics->found.items[i];
        diagnostic->start = span_start(diagnostics->arena, diagnostic->span);
        diagnostic->end = span_end(diagnostics->arena, diagnostic->span);
        if (diagnostic->end.offset < diagnostic->start.offset)
            diagnostic->end = diagnostic->start;
    }
    qsort(diagnostics->found.items, (size_t)diagnostics->found.count, sizeof(Diagnostic),
          compare_diagnostics);
    filter_diagnostics(diagnostics, is_new, &(Diagnostic){0});
}

void filter_diagnostics(Diagnostics *diagnostics, bool (*keep)(const Diagnostic *, void *),
                        void *context) {
    int kept = 0;
    diagnostics->error_count = 0;
    EACH(diagnostic, diagnostics->found) {
        if (!keep(&diagnostic, context))
            continue;
        diagnostics->found.items[kept++] = diagnostic;
        diagnostics->error_count += diagnostic.severity == SEVERITY_ERROR;
    }
    diagnostics->found.count = kept;
}
