/* Reads the equation of an einsum. Letters are numbered in ASCII order, and the dimensions of an
 * ellipsis follow them, counted from its end so that they broadcast. */
#include "ops/support.h"

#include <string.h>

enum { LETTER_COUNT = 52, LABEL_COUNT = LETTER_COUNT + DV_MAX_RANK };

/* The subscripts of one tensor. */
typedef struct {
    int64_t letters[DV_MAX_RANK];
    int64_t count;
    int64_t ellipsis; /* how many letters come before it, or -1 */
} subscripts;

typedef struct {
    dv_scope *scope;
    const char *equation, *at;
    int64_t *labels;
    int64_t label_count;
    int64_t uses[LABEL_COUNT];
} reader;

static bool reject(const reader *in, const char *problem) {
    DV_REJECT(in->scope, "the equation '%s' %s", in->equation, problem);
    return false;
}

/* Stops at a comma, an arrow or the end. */
static bool read_subscripts(reader *in, subscripts *found) {
    *found = (subscripts){.ellipsis = -1};
    for (; *in->at && *in->at != ',' && strncmp(in->at, "->", 2) != 0; in->at++) {
        char next = *in->at;
        bool is_upper = next >= 'A' && next <= 'Z';
        if (is_upper || (next >= 'a' && next <= 'z')) {
            if (found->count == DV_MAX_RANK)
                return reject(in, "has more subscripts than a tensor can have dimensions");
            found->letters[found->count++] = is_upper ? next - 'A' : next - 'a' + 26;
        } else if (strncmp(in->at, "...", 3) == 0) {
            if (found->ellipsis >= 0)
                return reject(in, "has two ellipses for one tensor");
            found->ellipsis = found->count;
            in->at += 2;
        } else if (next != ' ') {
            return reject(in, "may have only letters, commas, '...' and '->'");
        }
    }
    return true;
}

static void add_labels(reader *in, const subscripts *term, int64_t ellipsis_rank) {
    for (int64_t i = 0; i <= term->count; i++) {
        for (int64_t left = ellipsis_rank; i == term->ellipsis && left > 0; left--)
            in->labels[in->label_count++] = LETTER_COUNT + left - 1;
        if (i < term->count)
            in->labels[in->label_count++] = term->letters[i];
    }
}

static bool read_operands(reader *in, dv_ints ranks) {
    for (int64_t i = 0; i < ranks.count; i++) {
        subscripts term;
        if (!read_subscripts(in, &term))
            return false;
        if ((*in->at == ',') != (i + 1 < ranks.count))
            return DV_REQUIRE(in->scope, false, "the equation '%s' is not for %" PRId64 " tensors",
                              in->equation, ranks.count);
        in->at += *in->at == ',';
        int64_t rank = ranks.items[i];
        if (rank < term.count || rank > (term.ellipsis < 0 ? term.count : DV_MAX_RANK))
            return DV_REQUIRE(in->scope, false,
                              "the equation '%s' has %" PRId64 " subscripts for tensor %" PRId64
                              ", which has %" PRId64 " dimensions",
                              in->equation, term.count, i, rank);
        add_labels(in, &term, rank - term.count);
    }
    for (int64_t i = 0; i < in->label_count; i++)
        in->uses[in->labels[i]]++;
    return true;
}

/* With no arrow, the result has the ellipsis, and then the letters that occur once. */
static void add_implicit_result(reader *in, int64_t ellipsis_rank) {
    add_labels(in, &(subscripts){.ellipsis = 0}, ellipsis_rank);
    for (int64_t letter = 0; letter < LETTER_COUNT; letter++)
        if (in->uses[letter] == 1)
            in->labels[in->label_count++] = letter;
}

static bool read_result(reader *in) {
    int64_t ellipsis_rank = 0;
    while (ellipsis_rank < DV_MAX_RANK && in->uses[LETTER_COUNT + ellipsis_rank] > 0)
        ellipsis_rank++;
    if (!*in->at) {
        add_implicit_result(in, ellipsis_rank);
        return true;
    }
    in->at += strlen("->");
    subscripts term;
    if (!read_subscripts(in, &term))
        return false;
    if (*in->at)
        return reject(in, "has more than one result");
    for (int64_t i = 0; i < term.count; i++) {
        if (in->uses[term.letters[i]] == 0)
            return reject(in, "has a letter in its result that is repeated, or is in no operand");
        in->uses[term.letters[i]] = 0;
    }
    add_labels(in, &term, ellipsis_rank);
    return true;
}

dv_ints dv_einsum_labels_cpu(dv_scope *scope, const char *equation, dv_ints ranks) {
    reader in = {.scope = scope, .equation = equation, .at = equation};
    in.labels = dv_scratch(scope, ranks.count * DV_MAX_RANK + LABEL_COUNT, sizeof *in.labels);
    if (!in.labels || !DV_REQUIRE(scope, ranks.count > 0, "the list of tensors is empty") ||
        !read_operands(&in, ranks) || !read_result(&in))
        return DV_EMPTY(dv_ints);
    return (dv_ints){in.labels, in.label_count};
}
