/* `# derivc: allow RULE, RULE` comments. */
#include "report/report.h"

static bool allows(const char *line, const char *rule) {
    for (const char *at = line; (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (!starts_with(at, "derivc:"))
            continue;
        at += strlen("derivc:") + strspn(at + strlen("derivc:"), " \t");
        if (!starts_with(at, "allow"))
            continue;
        for (at += strlen("allow"); *at && strchr(" \t,", *at);) {
            at += strspn(at, " \t,");
            size_t length = strcspn(at, " \t,");
            if (length == strlen(rule) && memcmp(at, rule, length) == 0)
                return true;
            at += length;
        }
    }
    return false;
}

static bool is_allowed_at(Arena *arena, Source *source, int number, const char *rule) {
    /* Only the end of a line can be a comment, and a line may be as long as the file. */
    enum { LONGEST_COMMENT = 1000 };
    for (int above = 0; above < number; above++) {
        int length = 0;
        const char *line = source_line(arena, source, number - above, &length);
        if (above > 0 && line[strspn(line, " \t")] != '#')
            return false;
        int skipped = length > LONGEST_COMMENT ? length - LONGEST_COMMENT : 0;
        if (memchr(line + skipped, '#', (size_t)(length - skipped)) &&
            allows(arena_copy(arena, line + skipped, (size_t)(length - skipped)), rule))
            return true;
    }
    return false;
}

bool is_allowed_by_comment(Arena *arena, const Diagnostic *diagnostic) {
    const char *rule = rules[diagnostic->rule].name;
    const Text *text = diagnostic->span.text;
    Span subject = diagnostic->subject.span;
    /* A scalar of several lines has no room for a comment but before its first. */
    return is_allowed_at(arena, text->source, diagnostic->start.line, rule) ||
           (text->style != TEXT_FILE && is_allowed_at(arena, text->source, text->line + 1, rule)) ||
           (subject.text &&
            is_allowed_at(arena, subject.text->source, span_start(arena, subject).line, rule));
}
