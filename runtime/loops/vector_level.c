#include "loops/vector_level.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* __builtin_cpu_supports would add 5 KB to every program. */
static dv_vector_level supported_level(void) {
    enum { SAVES_256_BITS = 0x06, SAVES_512_BITS = 0xE6 };
    unsigned basic = 0, extended = 0, saved = 0, unused[3];
    __get_cpuid(1, &unused[0], &unused[1], &basic, &unused[2]);
    __get_cpuid_count(7, 0, &unused[0], &extended, &unused[1], &unused[2]);
    if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA) || !has_all(extended, bit_AVX2))
        return DV_BASELINE;
    /* Which registers the operating system saves. */
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    if (has_all(saved, SAVES_512_BITS) &&
        has_all(extended, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW))
        return DV_AVX512;
    return has_all(saved, SAVES_256_BITS) ? DV_AVX2 : DV_BASELINE;
}
#else
static dv_vector_level supported_level(void) {
    return DV_BASELINE;
}
#endif

const char *const dv_vector_level_names[DV_VECTOR_LEVELS] = {"baseline", "avx2", "avx512"};

static __attribute__((cold, noinline)) dv_vector_level choose_level(void) {
    const char *cap = getenv("DERIVC_VECTOR_LEVEL");
    dv_vector_level supported = supported_level();
    for (dv_vector_level level = DV_BASELINE; cap && level < supported; level++)
        if (strcmp(cap, dv_vector_level_names[level]) == 0)
            return level;
    return supported;
}

dv_vector_level dv_chosen_vector_level(void) {
    /* Threads that race here all store the same answer. */
    static atomic_int chosen = DV_VECTOR_LEVELS;
    int level = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (level == DV_VECTOR_LEVELS) {
        level = (int)choose_level();
        atomic_store_explicit(&chosen, level, memory_order_relaxed);
    }
    return (dv_vector_level)level;
}
