#include "extras/training/state.h"

enum { WORD_COUNT = sizeof(dv_generator) / sizeof(int64_t) };

dv_tensor *dv_random_state(dv_scope *scope) {
    if (!dv_is_usable(scope))
        return NULL;
    /* A generator that was never seeded gets its seed with its first draw. */
    dv_generator earlier = *scope->generator;
    dv_random_bits(scope);
    *scope->generator = dv_as_started(scope, earlier);
    return dv_from_data(scope, DV_INT64, scope->generator->words, DV_SHAPE(WORD_COUNT));
}

dv_generator dv_read_generator(dv_scope *scope, const dv_tensor *state) {
    dv_generator generator = {0};
    const uint64_t *words = generator.words;
    if (!dv_check_has_elements(scope, state, "state"))
        return generator;
    if (state->dtype != DV_INT64 || state->rank != 1 || state->numel != WORD_COUNT)
        dv_fail(scope, DV_ERROR_ARGUMENT, "a random state is int64[%d], not %s", WORD_COUNT,
                dv_describe(state).text);
    else if (dv_read(scope, state, DV_INT64, generator.words, WORD_COUNT) == DV_OK &&
             !(words[0] | words[1] | words[2] | words[3]))
        dv_fail(scope, DV_ERROR_ARGUMENT, "a random state is never all zero");
    return generator;
}

dv_status dv_set_random_state(dv_scope *scope, const dv_tensor *state) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    dv_generator generator = dv_read_generator(scope, state);
    if (dv_is_usable(scope))
        *scope->generator = generator;
    return dv_explain_error(scope, "set_random_state");
}
