/* The ops that --select matches. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "driver/driver.h"

static void free_pattern(void *pattern) {
    pcre2_code_free(pattern);
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

static bool add_matching_ops(Session *session, const char *select, Ops *chosen) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    PCRE2_UCHAR message[128];
    pcre2_code *pattern =
        pcre2_compile((PCRE2_SPTR)select, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
    if (!pattern) {
        pcre2_get_error_message(error, message, sizeof message);
        return give_up(session, "--select: %s at offset %zu", (const char *)message,
                       (size_t)offset);
    }
    arena_defer(session->arena, free_pattern, pattern);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern, NULL);
    if (!match)
        arena_exhausted(session->arena);
    arena_defer(session->arena, free_match, match);
    EACH(op, session->spec.ops) {
        error =
            pcre2_match(pattern, (PCRE2_SPTR)op_name(op), PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
        if (error >= 0)
            PUSH(session->arena, *chosen, op);
        else if (error != PCRE2_ERROR_NOMATCH &&
                 pcre2_get_error_message(error, message, sizeof message))
            return give_up(session, "--select: %s", (const char *)message);
    }
    return chosen->count > 0 || give_up(session, "--select: no op matches '%s'", select);
}

Ops select_ops(Session *session) {
    Ops chosen = {0};
    if (!session->request.select)
        return session->spec.ops;
    return add_matching_ops(session, session->request.select, &chosen) ? chosen : (Ops){0};
}
