/* The inner loops of the kernels, on raw arrays of float32 or float64. `dv_NAME_for(dtype)` gives
 * the variant of a routine for the chosen vector level. Strides are in elements. Nothing need be
 * aligned but scratch memory, which starts at a multiple of DV_WIDEST_VECTOR. */
#ifndef DERIVC_LOOPS_ROUTINES_H
#define DERIVC_LOOPS_ROUTINES_H

#include "loops/matrix.h"
#include "loops/vector_level.h"

enum { DV_MOST_LANES = DV_WIDEST_VECTOR / sizeof(float) };

#ifdef __x86_64__
#define DV_EACH_LEVEL(X, name) X(name, baseline) X(name, avx2) X(name, avx512)
#else
#define DV_EACH_LEVEL(X, name) X(name, baseline)
#endif

#define DV_DECLARE_VARIANTS(name, level) \
    dv_##name##_routine dv_##name##_float32_##level, dv_##name##_float64_##level;
#define DV_LIST_VARIANTS(name, level) {dv_##name##_float32_##level, dv_##name##_float64_##level},
#define DV_ROUTINE(name, ...)                                                                      \
    typedef void dv_##name##_routine(__VA_ARGS__);                                                 \
    DV_EACH_LEVEL(DV_DECLARE_VARIANTS, name)                                                       \
    static inline dv_##name##_routine *dv_##name##_for(dv_dtype dtype) {                           \
        static dv_##name##_routine *const variants[][2] = {DV_EACH_LEVEL(DV_LIST_VARIANTS, name)}; \
        return variants[dv_chosen_vector_level()][dtype == DV_FLOAT64];                            \
    }

/* The same for one that is compiled for float64 alone, and given by `dv_NAME_for_float64()`. */
#define DV_DECLARE_FLOAT64(name, level) dv_##name##_routine dv_##name##_float64_##level;
#define DV_LIST_FLOAT64(name, level) dv_##name##_float64_##level,
#define DV_FLOAT64_ROUTINE(name, ...)                                                          \
    typedef void dv_##name##_routine(__VA_ARGS__);                                             \
    DV_EACH_LEVEL(DV_DECLARE_FLOAT64, name)                                                    \
    static inline dv_##name##_routine *dv_##name##_for_float64(void) {                         \
        static dv_##name##_routine *const variants[] = {DV_EACH_LEVEL(DV_LIST_FLOAT64, name)}; \
        return variants[dv_chosen_vector_level()];                                             \
    }

/* A routine for dv_share_work: it handles a range of the items that `work` describes. */
#define DV_SHARED_ROUTINE(name) \
    DV_ROUTINE(name, const void *work, int64_t start, int64_t end, void *scratch)

/* Into rows that are `target_stride` apart. It only moves bits, so it serves any dtype of the size.
 */
DV_ROUTINE(copy_block, void *target, int64_t target_stride, const dv_matrix *source)
/* Adds each element to its own total, or all to one. */
DV_ROUTINE(add_run, double *totals, bool is_one_total, const void *run, int64_t count)

#endif
