/* Compiled for float64 alone, whose lanes are as wide as an index. */
#include "loops/vector.h"
#include "ops/index/routines.h"

typedef uint64_t words __attribute__((vector_size(DV_VECTOR_BITS / 8), aligned(sizeof(uint64_t))));

/* An index in range gives neither term a sign. */
#define SIGNS(index) ((index) | ((uint64_t)size - 1 - (index)))

void VARIANT(check_positions)(bool *all_fit, int64_t *copy, dv_ints indices, int64_t size) {
    words lanes = {0};
    int64_t i = 0;
    for (; i + LANES <= indices.count; i += LANES) {
        words some = *(const words *)(indices.items + i);
        lanes |= SIGNS(some);
        if (copy)
            *(words *)(copy + i) = some;
    }
    for (; i < indices.count; i++) {
        int64_t index = indices.items[i];
        lanes |= SIGNS((uint64_t)index);
        if (copy)
            copy[i] = index;
    }
    *all_fit = !any_lane((integers)(lanes >> 63));
}
