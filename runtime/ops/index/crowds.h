/* Positions that an index names very often. A sum in single precision loses digits with each term,
 * so theirs are taken in double precision. */
#ifndef DERIVC_OPS_INDEX_CROWDS_H
#define DERIVC_OPS_INDEX_CROWDS_H

#include <derivc/types.h>

typedef struct {
    const int64_t *items;
    int64_t count, step;
    int64_t length; /* each item is below this */
} dv_positions;

typedef struct {
    dv_positions positions;
    int64_t *slots; /* for each position, its place among the crowded ones, or -1 */
    int64_t count;
    int64_t width;  /* in real numbers */
    double *totals; /* a row per slot, all zero between sums */
} dv_crowds;

/* For rows of `width` elements. The count is 0 if plain sums will do, and after a failure. */
dv_crowds dv_find_crowds(dv_scope *scope, dv_dtype dtype, dv_positions positions, int64_t width);

/* Adds each row of `terms` to that of `table` at its position. The steps between rows are in bytes.
 */
void dv_add_among_crowds(const dv_crowds *crowds, char *table, int64_t table_step,
                         const char *terms, int64_t term_step);
/* Moves the totals into the crowded rows. */
void dv_add_crowd_totals(const dv_crowds *crowds, char *table, int64_t table_step);

#endif
