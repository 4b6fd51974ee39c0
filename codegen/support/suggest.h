/* "Did you mean": the closest of the candidates offered for a misspelt word. */
#ifndef DERIVC_SUPPORT_SUGGEST_H
#define DERIVC_SUPPORT_SUGGEST_H

#include "support/arena.h"

typedef struct {
    const char *word;
    const char *best;
    int distance;
    bool is_tied; /* another candidate is as close */
} Suggestion;

void suggest(Suggestion *suggestion, const char *candidate);
/* Offers each of `words`, which are separated by spaces. */
void suggest_words(Arena *arena, Suggestion *suggestion, const char *words);
/* "; did you mean 'x'?", or "" if no candidate was close. */
const char *suggestion_text(Arena *arena, const Suggestion *suggestion);

#endif
