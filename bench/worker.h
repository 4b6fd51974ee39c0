/* One side of a compiled workload is a process: worker.c, inputs.c and one file from sides/. The
 * sides share no address space, so neither sees the other's allocator, threads or BLAS. */
#ifndef DERIVC_BENCH_WORKER_H
#define DERIVC_BENCH_WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CHAIN_LINKS = 333, ATTENTION_HEADS = 4, MAX_INPUTS = 32 };

typedef enum { INPUT_FLOAT32, INPUT_FLOAT64, INPUT_LABELS } input_type;

typedef struct {
    const double *values;
    int64_t count;
    const int64_t *shape;
    int rank;
    input_type type;
    bool wants_gradient;
} worker_input;

/* A side defines these. On failure they print the cause and return false. */

/* With `counts_memory`, times need not be right; without it, side_peak_bytes need not. */
void side_start(int threads, bool counts_memory);
bool side_add_input(const worker_input *input);
/* Called after the last input. */
bool side_choose(const char *model);
/* The work that is timed. */
bool side_step(void);
/* The latest step's gradient of an input that wants one. */
bool side_read_gradient(int input, double *values, int64_t count);
/* The most bytes that tensors have held at once, the inputs included. */
size_t side_peak_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
