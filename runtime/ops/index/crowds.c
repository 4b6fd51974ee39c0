#include "ops/index/crowds.h"

#include "ops/support.h"

#include <string.h>

/* To count every index would cost as much as a narrow sum does. So only a sample is counted, whose
 * irregular gaps keep it from falling in step with a pattern. */
enum { GAP_BITS = 7, MEAN_GAP = 1 << (GAP_BITS - 1), CROWDED = DV_PLAIN_SUM_LIMIT / MEAN_GAP };

/* Returns how many positions reach CROWDED. */
static int64_t count_sample(dv_positions positions, uint8_t *hits) {
    int64_t crowded = 0;
    uint64_t state = 0;
    for (int64_t i = 0; i < positions.count; i += 1 + (int64_t)(state >> (64 - GAP_BITS))) {
        uint8_t *count = hits + positions.items[i * positions.step];
        if (*count < CROWDED)
            crowded += ++*count == CROWDED;
        state = state * 6364136223846793005U + 1442695040888963407U;
    }
    return crowded;
}

dv_crowds dv_find_crowds(dv_scope *scope, dv_dtype dtype, dv_positions positions, int64_t width) {
    dv_crowds none = {.count = 0};
    if (dv_real_dtype(dtype) != DV_FLOAT32 || positions.count <= DV_PLAIN_SUM_LIMIT || width == 0)
        return none;
    uint8_t *hits = dv_scratch(scope, positions.length, 1);
    if (!hits)
        return none;
    memset(hits, 0, (size_t)positions.length);
    dv_crowds crowds = {positions, .count = count_sample(positions, hits),
                        .width = dv_dtype_is_complex(dtype) ? 2 * width : width};
    if (crowds.count == 0)
        return none;
    crowds.slots = dv_scratch(scope, positions.length, sizeof *crowds.slots);
    crowds.totals = dv_scratch(scope, crowds.count * crowds.width, sizeof *crowds.totals);
    if (dv_failed(scope))
        return none;
    memset(crowds.totals, 0, (size_t)(crowds.count * crowds.width) * sizeof *crowds.totals);
    for (int64_t position = 0, slot = 0; position < positions.length; position++)
        crowds.slots[position] = hits[position] == CROWDED ? slot++ : -1;
    return crowds;
}

/* A stretch has a constant length, so compilers turn it into vector code. */
enum { STRETCH = 16 };

#define DEFINE_ADD(type)                                                                 \
    static inline void add_to_##type(type *restrict totals, const float *restrict terms, \
                                     int64_t width) {                                    \
        for (; width >= STRETCH; width -= STRETCH, totals += STRETCH, terms += STRETCH)  \
            for (int i = 0; i < STRETCH; i++)                                            \
                totals[i] += terms[i];                                                   \
        for (int64_t i = 0; i < width; i++)                                              \
            totals[i] += terms[i];                                                       \
    }
DEFINE_ADD(float)
DEFINE_ADD(double)

void dv_add_among_crowds(const dv_crowds *crowds, char *table, int64_t table_step,
                         const char *terms, int64_t term_step) {
    dv_positions positions = crowds->positions;
    for (int64_t i = 0; i < positions.count; i++) {
        int64_t position = positions.items[i * positions.step], slot = crowds->slots[position];
        const float *row = (const float *)(terms + i * term_step);
        if (slot < 0)
            add_to_float((float *)(table + position * table_step), row, crowds->width);
        else
            add_to_double(crowds->totals + slot * crowds->width, row, crowds->width);
    }
    dv_add_crowd_totals(crowds, table, table_step);
}

void dv_add_crowd_totals(const dv_crowds *crowds, char *table, int64_t table_step) {
    double *total = crowds->totals;
    for (int64_t position = 0; position < crowds->positions.length; position++) {
        float *row = (float *)(table + position * table_step);
        for (int64_t i = 0; crowds->slots[position] >= 0 && i < crowds->width; i++, total++) {
            row[i] = (float)(row[i] + *total);
            *total = 0;
        }
    }
}
