/* Fixes: changes to a file that mend a finding. Each function here adds one to the finding that
 * was just reported. */
#ifndef DERIVC_DIAGNOSTICS_FIXES_H
#define DERIVC_DIAGNOSTICS_FIXES_H

#include "diagnostics/diagnostics.h"
#include "support/suggest.h"

/* A certain fix is what the author must have meant, so `check --fix` applies it unasked. */
typedef enum { FIX_LIKELY, FIX_CERTAIN } Certainty;

/* New text for some bytes of the finding's file. */
typedef struct Fix {
    const char *title;
    Position start;
    Position end;
    const char *text;
    Certainty certainty;
} Fix;

/* NULL if a YAML scalar of that style cannot hold the text. */
const char *escape_for_scalar(Arena *arena, const char *text, TextStyle style);
/* `text` is the span's new value, and is escaped to suit its scalar. */
void offer_replacement(Diagnostics *diagnostics, Span span, const char *text, Certainty certainty);
/* The same with a title of its own. */
void offer_edit(Diagnostics *diagnostics, const char *title, Span span, const char *text,
                Certainty certainty);

/* A new line above the one that `span` starts, indented alike. It is never certain. */
void offer_line_above(Diagnostics *diagnostics, Span span, const char *line);

/* In a long list, such as that of the ops, a word with one letter changed may well be another
 * word: `erfcx` is no slip for `erfc`. */
typedef enum { AMONG_MANY, AMONG_FEW } Candidates;

/* The suggestion, if there is one, in place of its word at the end of the span. */
void offer_spelling(Diagnostics *diagnostics, Span span, const Suggestion *suggestion,
                    Candidates candidates);
/* Makes the fix a matter for the author after all. */
void doubt_fix(Diagnostics *diagnostics);

/* NULL if the finding has none. */
static inline const Fix *certain_fix(const Diagnostic *diagnostic) {
    return diagnostic->fix && diagnostic->fix->certainty == FIX_CERTAIN ? diagnostic->fix : NULL;
}

#endif
