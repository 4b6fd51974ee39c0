/* One side of a compiled workload is a process: worker.c and one file from workloads/. The sides
 * share no address space, so neither sees the other's allocator or BLAS. */
#ifndef DERIVC_BENCH_WORKER_H
#define DERIVC_BENCH_WORKER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The workload defines these. On failure they print the cause and return false. */
bool workload_set_up(void);
/* The work that is timed: one forward and one backward pass. */
bool workload_step(void);
/* Passes each gradient of the latest step to worker_print. */
bool workload_print_gradients(void);

/* Fills `values` from [-1, 1). Both sides get the same numbers if they ask in the same order. */
void worker_draw(float *values, int64_t count);
void worker_print(const float *values, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
