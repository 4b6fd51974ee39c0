#include "elementwise/elementwise.h"

#include <stdlib.h>
#include <string.h>

static dv_vector_level supported_level(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return DV_BASELINE;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    return has_avx512 ? DV_AVX512 : DV_AVX2;
#else
    return DV_BASELINE;
#endif
}

static dv_vector_level choose_level(void) {
    static const char *const names[DV_VECTOR_LEVELS] = {"baseline", "avx2", "avx512"};
    const char *cap = getenv("DERIVC_VECTOR_LEVEL");
    dv_vector_level supported = supported_level();
    for (dv_vector_level level = DV_BASELINE; cap && level < supported; level++)
        if (strcmp(cap, names[level]) == 0)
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
