/* What the routines are written in. Each file is compiled once per level and dtype, which the build
 * gives as macros: `real` is the element, and `vector` as many of them as a register holds. */
#ifndef DERIVC_LOOPS_VECTOR_H
#define DERIVC_LOOPS_VECTOR_H

#include "loops/routines.h"

#include <math.h>
#include <string.h>

#define PASTE(left, right) PASTE_EXPANDED(left, right)
#define PASTE_EXPANDED(left, right) left##right
#define TEXT(words) TEXT_EXPANDED(words)
#define TEXT_EXPANDED(words) #words

/* This variant of a routine. */
#define VARIANT(name) PASTE(PASTE(dv_##name##_float, DV_REAL_BITS), PASTE(_, DV_LEVEL))
#define OUT_OF_LINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 16")

/* VECTOR_ABI is the level's letter in the names of glibc's vector functions. */
#define VECTOR_ABI PASTE(VECTOR_ABI_, DV_LEVEL)
#define VECTOR_ABI_baseline "b"
#define VECTOR_ABI_avx2 "d"
#define VECTOR_ABI_avx512 "e"

/* Below UNDERFLOW_LOGARITHM, exp gives zero. */
#if DV_REAL_BITS == 32
typedef float real;
typedef int32_t lane_integer;
#define LIBM(name) name##f
#define UNDERFLOW_LOGARITHM (-104)
#else
typedef double real;
typedef int64_t lane_integer;
#define LIBM(name) name
#define UNDERFLOW_LOGARITHM (-746)
#endif

/* A shuffle takes its lanes as a list of constants. */
#define LANES_2(F, x) F(0, x), F(1, x)
#define LANES_4(F, x) LANES_2(F, x), F(2, x), F(3, x)
#define LANES_8(F, x) LANES_4(F, x), F(4, x), F(5, x), F(6, x), F(7, x)
#define LANES_16(F, x) \
    LANES_8(F, x), F(8, x), F(9, x), F(10, x), F(11, x), F(12, x), F(13, x), F(14, x), F(15, x)
#define LIST_LANES PASTE(LANES_, LANES)

/* EACH_DISTANCE applies a macro to the powers of two below LANES. */
#if DV_VECTOR_BITS / DV_REAL_BITS == 16
#define LANES 16
#define EACH_DISTANCE(X) X(8) X(4) X(2) X(1)
#elif DV_VECTOR_BITS / DV_REAL_BITS == 8
#define LANES 8
#define EACH_DISTANCE(X) X(4) X(2) X(1)
#elif DV_VECTOR_BITS / DV_REAL_BITS == 4
#define LANES 4
#define EACH_DISTANCE(X) X(2) X(1)
#else
#define LANES 2
#define EACH_DISTANCE(X) X(1)
#endif

typedef real vector __attribute__((vector_size(DV_VECTOR_BITS / 8)));
/* A comparison gives -1 in the lanes where it holds, and 0 in the others. */
typedef lane_integer integers __attribute__((vector_size(DV_VECTOR_BITS / 8)));

/* As many doubles as a register holds, whatever the dtype. */
enum { WIDE_LANES = DV_VECTOR_BITS / 64 };
typedef double wide __attribute__((vector_size(DV_VECTOR_BITS / 8), aligned(sizeof(double))));

/* Lane `i` of the result is lane `pick(i, x)` of `low` followed by `high`. */
#ifdef __clang__
#define SHUFFLE(low, high, pick, x) __builtin_shufflevector(low, high, LIST_LANES(pick, x))
#else
#define SHUFFLE(low, high, pick, x) __builtin_shuffle(low, high, (integers){LIST_LANES(pick, x)})
#endif

#define THE_SAME(lane, x) (x)
#define THE_PARTNER(lane, distance) ((lane) ^ (distance))

INLINE vector splat(real value) {
    return (vector){LIST_LANES(THE_SAME, value)};
}

INLINE vector load(const real *source) {
    vector loaded;
    memcpy(&loaded, source, sizeof loaded);
    return loaded;
}

/* GCC's __builtin_convertvector would do this in two halves. */
INLINE wide widened(const real *source) {
    wide values = {0};
    UNROLLED for (int lane = 0; lane < WIDE_LANES; lane++) {
        values[lane] = source[lane];
    }
    return values;
}

INLINE double total_of(wide lanes) {
    double total = lanes[0];
    UNROLLED for (int lane = 1; lane < WIDE_LANES; lane++) {
        total += lanes[lane];
    }
    return total;
}

INLINE void store(real *target, vector values) {
    memcpy(target, &values, sizeof values);
}

INLINE vector choose(integers condition, vector if_true, vector if_false) {
    return (vector)((condition & (integers)if_true) | (~condition & (integers)if_false));
}

INLINE vector size_of(vector x) {
    return (vector)((integers)x & ~(integers)splat(-(real)0));
}

/* Passes over a NaN in `candidate`. */
INLINE vector larger(vector candidate, vector best) {
    return choose((integers)(candidate > best), candidate, best);
}

/* These give every lane the answer. */
INLINE vector sum_of_lanes(vector x) {
#define ADD_PARTNER(distance) x += SHUFFLE(x, x, THE_PARTNER, distance);
    EACH_DISTANCE(ADD_PARTNER)
    return x;
}

INLINE vector largest_lane(vector x) {
#define MEET_PARTNER(distance) x = larger(SHUFFLE(x, x, THE_PARTNER, distance), x);
    EACH_DISTANCE(MEET_PARTNER)
    return x;
}

INLINE bool any_lane(integers holds) {
#define JOIN_PARTNER(distance) holds |= SHUFFLE(holds, holds, THE_PARTNER, distance);
    EACH_DISTANCE(JOIN_PARTNER)
    return holds[0];
}

#define THE_UPPER(lane, distance) ((lane) & (distance) ? LANES + (lane) - (distance) : (lane))
#define THE_LOWER(lane, distance) ((lane) & (distance) ? LANES + (lane) : (lane) + (distance))

/* Swaps the off-diagonal blocks of each square of side 2 * distance. */
#define SWAP_BLOCKS(distance)                                                    \
    UNROLLED for (int i = 0; i < LANES; i++) {                                   \
        if (!(i & (distance))) {                                                 \
            vector upper = square[i], lower = square[i | (distance)];            \
            square[i] = SHUFFLE(upper, lower, THE_UPPER, distance);              \
            square[i | (distance)] = SHUFFLE(upper, lower, THE_LOWER, distance); \
        }                                                                        \
    }

INLINE void transpose(vector square[LANES]){EACH_DISTANCE(SWAP_BLOCKS)}

/* Where the vector that covers element `i` starts, so that the last overlaps the one before it and
 * does not pass the end. `count` is at least LANES. */
INLINE int64_t within(int64_t i, int64_t count) {
    return dv_smaller(i, count - LANES);
}

#if defined(__x86_64__) && defined(__GLIBC__)
#if __GLIBC_PREREQ(2, 35)
#define VECTOR_FUNCTION(name) \
    vector vector_##name(vector) __asm__("_ZGV" VECTOR_ABI "N" TEXT(LANES) "v_" TEXT(LIBM(name)));
vector vector_pow(vector, vector) __asm__("_ZGV" VECTOR_ABI "N" TEXT(LANES) "vv_" TEXT(LIBM(pow)));
#endif
#endif
#ifndef VECTOR_FUNCTION
#define VECTOR_FUNCTION(name)                    \
    INLINE vector vector_##name(vector x) {      \
        for (int lane = 0; lane < LANES; lane++) \
            x[lane] = LIBM(name)(x[lane]);       \
        return x;                                \
    }
INLINE vector vector_pow(vector x, vector y) {
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = LIBM(pow)(x[lane], y[lane]);
    return x;
}
#endif

VECTOR_FUNCTION(exp)
VECTOR_FUNCTION(expm1)
VECTOR_FUNCTION(log1p)

#endif
