/* Blackman and Vigna's xoshiro256**, seeded through SplitMix64 as they advise. */
#include "heap/scope.h"

#include <stdatomic.h>

static atomic_flag has_main_thread = ATOMIC_FLAG_INIT;
static _Thread_local bool is_main_thread;
/* Other threads take their seeds from here, one each. The main thread's seed says where it starts.
 */
static atomic_ullong seed_source;

static uint64_t rotate_left(uint64_t bits, int distance) {
    return bits << distance | bits >> (64 - distance);
}

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void dv_note_root_scope(void) {
    if (!atomic_flag_test_and_set(&has_main_thread))
        is_main_thread = true;
}

void dv_seed_generator(dv_generator *generator, uint64_t seed) {
    for (int i = 0; i < 4; i++)
        generator->words[i] = mix(seed += 0x9e3779b97f4a7c15);
}

void dv_manual_seed(dv_scope *scope, uint64_t seed) {
    if (!scope)
        return;
    dv_seed_generator(scope->generator, seed);
    if (is_main_thread)
        seed_source = mix(seed);
}

/* The seed goes by the thread that first draws, as one thread may open scopes for others. It is
 * kept because transforms wind a generator back, to draw the same numbers again. */
static __attribute__((cold)) void start_generator(dv_scope *root) {
    while (root->parent)
        root = root->parent;
    if (!root->has_first_seed && !is_main_thread)
        root->first_seed = mix(++seed_source);
    root->has_first_seed = true;
    dv_seed_generator(root->generator, root->first_seed);
}

static bool has_started(const uint64_t *words) {
    return words[0] || words[1] || words[2] || words[3];
}

dv_generator dv_as_started(const dv_scope *scope, dv_generator earlier) {
    while (scope->parent)
        scope = scope->parent;
    if (!has_started(earlier.words))
        dv_seed_generator(&earlier, scope->first_seed);
    return earlier;
}

uint64_t dv_random_bits(dv_scope *scope) {
    if (!scope)
        return 0;
    uint64_t *words = scope->generator->words;
    if (!has_started(words))
        start_generator(scope);
    uint64_t bits = rotate_left(words[1] * 5, 7) * 9;
    uint64_t shifted = words[1] << 17;
    words[2] ^= words[0];
    words[3] ^= words[1];
    words[1] ^= words[2];
    words[0] ^= words[3];
    words[2] ^= shifted;
    words[3] = rotate_left(words[3], 45);
    return bits;
}
