/* Conversion between dtypes. It goes a block at a time through the widest type of a category, which
 * needs a loop per dtype where going directly would need one per pair. */
#include "loops/copy.h"

#include <string.h>

enum { BLOCK_LENGTH = 128, VECTOR_BLOCK = 16, SHORTEST_REPEAT = 32, LONGEST_REPEAT = 1024 };

#define LOAD(enumerator, name, type)                                   \
    case enumerator:                                                   \
        for (int64_t i = 0; i < count; i++)                            \
            block[i] = *(const type *)(source.data + i * source.step); \
        break;

#define STORE(enumerator, name, type)                                  \
    case enumerator:                                                   \
        for (int64_t i = 0; i < count; i++)                            \
            *(type *)(target.data + i * target.step) = (type)block[i]; \
        break;

#define DEFINE_BLOCK_FUNCTIONS(category, wide_type)                                            \
    static void load_##category(wide_type block[], dv_elements source, int64_t count) {        \
        switch (source.dtype) {                                                                \
            DV_DTYPES(LOAD)                                                                    \
        default:                                                                               \
            memset(block, 0, (size_t)count * sizeof(wide_type));                               \
        }                                                                                      \
    }                                                                                          \
    static void store_##category(dv_elements target, const wide_type block[], int64_t count) { \
        switch (target.dtype) {                                                                \
            DV_DTYPES(STORE)                                                                   \
        default:                                                                               \
            break;                                                                             \
        }                                                                                      \
    }

DEFINE_BLOCK_FUNCTIONS(integers, int64_t)
DEFINE_BLOCK_FUNCTIONS(reals, double)
DEFINE_BLOCK_FUNCTIONS(complexes, double _Complex)

static void convert_block(dv_elements target, dv_elements source, int64_t count) {
    int64_t integers[BLOCK_LENGTH];
    double reals[BLOCK_LENGTH];
    double _Complex complexes[BLOCK_LENGTH];
    if (dv_category_of(source.dtype) <= DV_CATEGORY_INTEGER) {
        load_integers(integers, source, count);
        store_integers(target, integers, count);
    } else if (dv_category_of(target.dtype) == DV_CATEGORY_INTEGER) {
        load_reals(reals, source, count);
        for (int64_t i = 0; i < count; i++)
            integers[i] = dv_float_to_int(reals[i]);
        store_integers(target, integers, count);
    } else if (dv_dtype_is_complex(source.dtype)) {
        load_complexes(complexes, source, count);
        store_complexes(target, complexes, count);
    } else {
        load_reals(reals, source, count);
        store_reals(target, reals, count);
    }
}

#define COPY(enumerator, name, type)                                                            \
    case enumerator:                                                                            \
        for (int64_t i = 0; i < count; i++)                                                     \
            memcpy(target.data + i * target.step, source.data + i * source.step, sizeof(type)); \
        break;

static void copy_unconverted(dv_elements target, dv_elements source, int64_t count) {
    int64_t size = dv_element_sizes[source.dtype];
    if (target.step == size && source.step == size) {
        memcpy(target.data, source.data, (size_t)(count * size));
        return;
    }
    switch (source.dtype) {
        DV_DTYPES(COPY)
    default:
        break;
    }
}

/* Goes on from SHORTEST_REPEAT equal elements by doubling what is filled, up to a stretch that
 * stays in the cache. */
static void repeat_first(char *elements, int64_t size, int64_t count) {
    for (int64_t filled = SHORTEST_REPEAT, length = 0; filled < count; filled += length) {
        length = filled < LONGEST_REPEAT ? filled : LONGEST_REPEAT;
        length = length < count - filled ? length : count - filled;
        memcpy(elements + filled * size, elements, (size_t)(length * size));
    }
}

typedef void array_conversion(void *target, const void *source, int64_t count);

/* X(name, the target's dtype and type, the source's) for the pairs that get a loop of their own. */
#define COMMON_CONVERSIONS(X)                                \
    X(widen, DV_FLOAT64, double, DV_FLOAT32, float)          \
    X(narrow, DV_FLOAT32, float, DV_FLOAT64, double)         \
    X(mask_to_float32, DV_FLOAT32, float, DV_BOOL, uint8_t)  \
    X(mask_to_float64, DV_FLOAT64, double, DV_BOOL, uint8_t) \
    X(mask_to_int64, DV_INT64, int64_t, DV_BOOL, uint8_t)    \
    X(float32_to_mask, DV_BOOL, uint8_t, DV_FLOAT32, float)  \
    X(float64_to_mask, DV_BOOL, uint8_t, DV_FLOAT64, double)

/* The inner loop has a constant length, so compilers turn it into vector code. */
#define DEFINE_CONVERSION(name, to, to_type, from, from_type)                                      \
    static inline to_type name##_one(from_type value) {                                            \
        return (to) == DV_BOOL ? value != 0 : (to_type)value;                                      \
    }                                                                                              \
    static void name(void *restrict target, const void *restrict source, int64_t count) {          \
        int64_t i = 0;                                                                             \
        for (; i + VECTOR_BLOCK <= count; i += VECTOR_BLOCK)                                       \
            for (int lane = 0; lane < VECTOR_BLOCK; lane++)                                        \
                ((to_type *)target)[i + lane] = name##_one(((const from_type *)source)[i + lane]); \
        for (; i < count; i++)                                                                     \
            ((to_type *)target)[i] = name##_one(((const from_type *)source)[i]);                   \
    }
#define LIST_CONVERSION(name, to, to_type, from, from_type) [to][from] = (name),
COMMON_CONVERSIONS(DEFINE_CONVERSION)

/* False, with nothing done, unless both are arrays and their dtypes have a loop. */
static bool convert_arrays(dv_elements target, dv_elements source, int64_t count) {
    static array_conversion *const conversions[DV_DTYPE_COUNT][DV_DTYPE_COUNT] = {
        COMMON_CONVERSIONS(LIST_CONVERSION)};
    array_conversion *convert =
        conversions[dv_real_dtype(target.dtype)][dv_real_dtype(source.dtype)];
    bool is_complex = dv_dtype_is_complex(source.dtype);
    if (!convert || is_complex != dv_dtype_is_complex(target.dtype) ||
        target.step != dv_element_sizes[target.dtype] ||
        source.step != dv_element_sizes[source.dtype])
        return false;
    convert(target.data, source.data, is_complex ? 2 * count : count);
    return true;
}

static void convert_each(dv_elements target, dv_elements source, int64_t count) {
    if (target.dtype == source.dtype) {
        copy_unconverted(target, source, count);
        return;
    }
    if (convert_arrays(target, source, count))
        return;
    for (; count > BLOCK_LENGTH; count -= BLOCK_LENGTH) {
        convert_block(target, source, BLOCK_LENGTH);
        target.data += BLOCK_LENGTH * target.step;
        source.data += BLOCK_LENGTH * source.step;
    }
    convert_block(target, source, count);
}

void dv_convert_elements(dv_elements target, dv_elements source, int64_t count) {
    bool repeats = source.step == 0 && count > SHORTEST_REPEAT &&
                   target.step == dv_element_sizes[target.dtype];
    convert_each(target, source, repeats ? SHORTEST_REPEAT : count);
    if (repeats)
        repeat_first(target.data, target.step, count);
}
