/* What each workload gives its model. All sides get the same numbers. */
#ifndef DERIVC_BENCH_INPUTS_H
#define DERIVC_BENCH_INPUTS_H

#include "worker.h"

enum { MAX_INPUT_RANK = 4 };

typedef enum { PARAMETER, DATA, LABELS } input_role;

typedef struct {
    input_role role;
    double low, high;
    int64_t shape[MAX_INPUT_RANK + 1]; /* ends at 0 */
} input_recipe;

typedef struct {
    const char *name;
    const char *model;
    input_type type;
    /* Few enough values that sums before a kink are exact, so that no side rounds across it. */
    bool is_coarse;
    input_recipe inputs[MAX_INPUTS + 1]; /* ends at one with no shape */
} workload;

/* NULL if there is none. */
const workload *find_workload(const char *name);
/* `stretch` multiplies the first dimension. The caller frees the values, NULL on failure. `shape`
 * has room for MAX_INPUT_RANK sizes. */
worker_input draw_input(const workload *work, int index, int64_t stretch, int64_t *shape);

#endif
