/* Blackman and Vigna's xoshiro256**, seeded through SplitMix64 as they advise. */
#include "heap/scope.h"

static uint64_t rotate_left(uint64_t bits, int distance) {
    return bits << distance | bits >> (64 - distance);
}

void dv_manual_seed(dv_scope *scope, uint64_t seed) {
    if (!scope)
        return;
    for (int i = 0; i < 4; i++) {
        seed += 0x9e3779b97f4a7c15;
        uint64_t mixed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        scope->generator->words[i] = mixed ^ mixed >> 31;
    }
}

uint64_t dv_random_bits(dv_scope *scope) {
    if (!scope)
        return 0;
    uint64_t *words = scope->generator->words;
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
