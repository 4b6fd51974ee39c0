#include "support/suggest.h"

#include <stdlib.h>

#include "support/strings.h"

enum { LONGEST_WORD = 80, FARTHEST = 3 };

static int smaller(int left, int right) {
    return left < right ? left : right;
}

/* Edits of one letter and swaps of two, ignoring case; more than `limit` if it exceeds that. */
static int edit_distance(const char *left, const char *right, int columns, int limit) {
    int rows[3][LONGEST_WORD + 1] = {{0}};
    for (int j = 0; j <= columns; j++)
        rows[0][j] = j;
    int i = 1;
    for (; left[i - 1]; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3];
        int least = row[0] = i;
        for (int j = 1; j <= columns; j++) {
            int changed = to_lower(left[i - 1]) != to_lower(right[j - 1]);
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + changed);
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                row[j] = smaller(row[j], rows[(i + 1) % 3][j - 2] + 1);
            least = smaller(least, row[j]);
        }
        if (least > limit)
            return least;
    }
    return rows[(i - 1) % 3][columns];
}

void suggest(Suggestion *suggestion, const char *candidate) {
    int length = (int)strnlen(suggestion->word, LONGEST_WORD + 1);
    int columns = (int)strnlen(candidate, LONGEST_WORD + 1);
    int limit = suggestion->best ? suggestion->distance : smaller((length + 2) / 3, FARTHEST);
    if (length > LONGEST_WORD || columns > LONGEST_WORD || abs(length - columns) > limit ||
        same(suggestion->word, candidate))
        return;
    int distance = edit_distance(suggestion->word, candidate, columns, limit);
    if (distance > limit || distance >= length)
        return;
    if (!suggestion->best || distance < limit)
        suggestion->is_tied = false;
    else if (!same(candidate, suggestion->best))
        suggestion->is_tied = true;
    /* Ties go by spelling, so that the order of the candidates does not matter. */
    if (!suggestion->best || distance < limit || strcmp(candidate, suggestion->best) < 0) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void suggest_words(Arena *arena, Suggestion *suggestion, const char *words) {
    Strings candidates = split_words(arena, words);
    EACH(candidate, candidates)
        suggest(suggestion, candidate);
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion) {
    return suggestion->best ? format(arena, "; did you mean '%s'?", suggestion->best) : "";
}
