#include "diagnostics/fixes.h"

#include "support/strings.h"

const char *escape_for_scalar(Arena *arena, const char *text, TextStyle style) {
    if (style == TEXT_PLAIN && (strstr(text, ": ") || strstr(text, " #")))
        return NULL;
    Buffer escaped = {.arena = arena};
    for (; *text; text++) {
        if (style == TEXT_SINGLE_QUOTED && *text == '\'')
            append(&escaped, "'");
        if (style == TEXT_DOUBLE_QUOTED && (*text == '"' || *text == '\\'))
            append(&escaped, "\\");
        append_bytes(&escaped, text, 1);
    }
    return buffer_text(&escaped);
}

static Diagnostic *latest(const Diagnostics *diagnostics) {
    return diagnostics->found.count && !diagnostics->has_dropped_latest ? &LAST(diagnostics->found)
                                                                        : NULL;
}

void offer_edit(Diagnostics *diagnostics, const char *title, Span span, const char *text,
                Certainty certainty) {
    Arena *arena = diagnostics->arena;
    Diagnostic *finding = latest(diagnostics);
    text = escape_for_scalar(arena, text, span.text->style);
    if (!finding || !text || !is_users(span) || span.text->source != finding->span.text->source)
        return;
    Fix fix = {title, span_start(arena, span), span_end(arena, span), text, certainty};
    if (fix.start.offset > fix.end.offset)
        return;
    finding->fix = NEW(arena, Fix);
    *finding->fix = fix;
}

void offer_replacement(Diagnostics *diagnostics, Span span, const char *text, Certainty certainty) {
    offer_edit(diagnostics, format(diagnostics->arena, "Write '%s'", text), span, text, certainty);
}

void offer_line_above(Diagnostics *diagnostics, Span span, const char *line) {
    Arena *arena = diagnostics->arena;
    Source *source = span.text->source;
    Position place = span_start(arena, span);
    const char *below = source_line(arena, source, place.line, &(int){0});
    int indent = (int)strspn(below, " ");
    if (below + indent == source->bytes + place.offset)
        offer_edit(diagnostics, format(arena, "Add '%s'", line),
                   (Span){source_text(arena, source), place.offset, place.offset},
                   format(arena, "%s%s%*s", line, source_line_break(source), indent, ""),
                   FIX_LIKELY);
}

/* Whether they have the same letters, whatever their order and their case. */
static bool is_anagram(const char *left, const char *right) {
    int counts[256] = {0};
    for (; *left && *right; left++, right++) {
        counts[(unsigned char)to_lower(*left)]++;
        counts[(unsigned char)to_lower(*right)]--;
    }
    for (int i = 0; i < COUNT_OF(counts); i++)
        if (counts[i])
            return false;
    return !*left && !*right;
}

/* `mat1` and `mat2` are two things, and so are `N` and `n`. */
static bool is_surely_meant(const Suggestion *suggestion, Candidates candidates) {
    enum { SHORTEST_SWAPPED = 3, SHORTEST_CHANGED = 4 };
    const char *word = suggestion->word;
    const char *best = suggestion->best;
    size_t shorter = strlen(word) < strlen(best) ? strlen(word) : strlen(best);
    size_t shared = 0;
    while (word[shared] && word[shared] == best[shared])
        shared++;
    if (suggestion->is_tied || suggestion->distance > 1 || is_digit(word[shared]) ||
        is_digit(best[shared]))
        return false;
    return is_anagram(word, best) ? shorter >= SHORTEST_SWAPPED
                                  : candidates == AMONG_FEW && shorter >= SHORTEST_CHANGED;
}

void offer_spelling(Diagnostics *diagnostics, Span span, const Suggestion *suggestion,
                    Candidates candidates) {
    int length = (int)strlen(suggestion->word);
    if (!suggestion->best || span.end - span.start < length ||
        memcmp(span.text->chars + span.end - length, suggestion->word, (size_t)length) != 0)
        return;
    span.start = span.end - length;
    offer_replacement(diagnostics, span, suggestion->best,
                      is_surely_meant(suggestion, candidates) ? FIX_CERTAIN : FIX_LIKELY);
}

void doubt_fix(Diagnostics *diagnostics) {
    if (latest(diagnostics) && latest(diagnostics)->fix)
        latest(diagnostics)->fix->certainty = FIX_LIKELY;
}
