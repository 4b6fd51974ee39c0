/* `# derivc: allow RULE, RULE` comments. */
#include "diagnostics/allow.h"

#include "diagnostics/fixes.h"
#include "support/strings.h"
#include "support/suggest.h"

/* Only the end of a line can be a comment, and a line may be as long as the file. */
enum { LONGEST_COMMENT = 1000 };

static const char *after_word(const char *at, const char *word) {
    while (*at == ' ' || *at == '\t')
        at++;
    return *at == *word && starts_with(at, word) ? at + strlen(word) : NULL;
}

/* What follows `allow` in the comment that starts at `hash`; NULL if it is another comment. */
static const char *find_list(const char *hash) {
    const char *at = after_word(hash + 1, "derivc:");
    at = at ? after_word(at, "allow") : NULL;
    return at && strchr(" \t,\r\n", *at) ? at : NULL;
}

/* Moves to the next word of a list, and returns its length, which is 0 at the end of the line. */
static size_t next_word(const char **at) {
    *at += strspn(*at, " \t,");
    return strcspn(*at, " \t,\r\n");
}

static const char *find_in_line(const char *at, const char *end, const char *rule) {
    for (; (at = memchr(at, '#', (size_t)(end - at))); at++) {
        const char *word = find_list(at);
        for (size_t length; word && (length = next_word(&word)); word += length)
            if (length == strlen(rule) && memcmp(word, rule, length) == 0)
                return word;
    }
    return NULL;
}

/* On that line, or in the comment just above it. */
static const char *find_at(Arena *arena, Source *source, int number, const char *rule) {
    const char *word = NULL;
    for (int above = 0; above < number && !word; above++) {
        int length = 0;
        const char *line = source_line(arena, source, number - above, &length);
        if (above > 0 && line[strspn(line, " \t")] != '#')
            break;
        int skipped = length > LONGEST_COMMENT ? length - LONGEST_COMMENT : 0;
        word = find_in_line(line + skipped, line + length, rule);
    }
    return word;
}

const char *find_allowance(Arena *arena, Rule rule, Span span, Span subject) {
    const char *name = rules[rule].name;
    const Text *text = span.text;
    const char *word = find_at(arena, text->source, span_start(arena, span).line, name);
    /* A scalar of several lines has no room for a comment but before its first. */
    if (!word && text->style != TEXT_FILE)
        word = find_at(arena, text->source, text->line + 1, name);
    if (!word && subject.text)
        word = find_at(arena, subject.text->source, span_start(arena, subject).line, name);
    return word;
}

bool has_allowances(const Source *source) {
    for (const char *at = source->bytes; (at = strchr(at, '#')); at++)
        if (find_list(at))
            return true;
    return false;
}

/* The comment goes with its only word, and the line with its only comment. It is not certain, as
 * the comment may just be on the wrong line. */
static void offer_removal(Diagnostics *diagnostics, Span word, bool is_first) {
    const char *chars = word.text->chars;
    Span gone = word;
    int next = word.end + (int)strspn(chars + word.end, " \t,");
    if (!strchr("\r\n", chars[next])) {
        gone.end = next;
    } else {
        while (is_first && chars[gone.start] != '#')
            gone.start--;
        while (gone.start > 0 && strchr(" \t,", chars[gone.start - 1]))
            gone.start--;
        bool is_alone = gone.start == 0 || strchr("\r\n", chars[gone.start - 1]);
        gone.end = next + (!is_alone                           ? 0
                           : starts_with(chars + next, "\r\n") ? 2
                                                               : chars[next] != 0);
    }
    offer_edit(diagnostics,
               format(diagnostics->arena, "Do not allow '%s'", span_text(diagnostics->arena, word)),
               gone, "", FIX_LIKELY);
}

/* Words after the first may be prose, unless they look like the name of a rule. */
static void check_word(Diagnostics *diagnostics, Span span, bool is_first, const Map *used,
                       const bool *is_checked) {
    Arena *arena = diagnostics->arena;
    const char *word = span_text(arena, span);
    Rule rule = find_rule(word);
    Suggestion suggestion = {.word = word};
    if (rule != RULE_COUNT) {
        if (!is_checked[rule] || map_get(used, span.text->chars + span.start))
            return;
        report(diagnostics, RULE_NEEDLESS_ALLOW, span,
               "this hides no '%s'; remove it, or put it on or just above the line at fault", word);
        offer_removal(diagnostics, span, is_first);
        return;
    }
    for (int i = 0; i < RULE_COUNT; i++)
        suggest(&suggestion, rules[i].name);
    if (!is_first && !suggestion.best)
        return;
    report(diagnostics, RULE_NEEDLESS_ALLOW, span, "no rule is named '%s'%s", excerpt(arena, span),
           suggestion.best ? suggestion_text(arena, &suggestion) : "; 'derivc rule' lists them");
    offer_spelling(diagnostics, span, &suggestion, AMONG_FEW);
}

void check_allowances(Diagnostics *diagnostics, Source *source, const Map *used,
                      const bool *is_checked) {
    enum { MOST_FINDINGS = 100 };
    const Text *text = source_text(diagnostics->arena, source);
    int limit = diagnostics->found.count + MOST_FINDINGS;
    diagnostics->subject = (Subject){0};
    for (const char *at = text->chars;
         diagnostics->found.count < limit && (at = strchr(at, '#'));) {
        const char *list = find_list(at);
        int hash = (int)(at++ - text->chars);
        if (!list)
            continue;
        at = list;
        if (!next_word(&at))
            report(diagnostics, RULE_NEEDLESS_ALLOW, (Span){text, hash, (int)(list - text->chars)},
                   "this names no rule, and so allows nothing");
        const char *first = at;
        for (size_t length; diagnostics->found.count < limit && (length = next_word(&at));
             at += length) {
            int start = (int)(at - text->chars);
            check_word(diagnostics, (Span){text, start, start + (int)length}, at == first, used,
                       is_checked);
        }
    }
}
