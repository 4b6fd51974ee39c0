/* One operand of a fusion, as a stream of elements in row-major order. They are handed over where
 * they lie if they suit the fusion, and through a buffer if not. */
#ifndef DERIVC_LOOPS_ELEMENTWISE_STREAM_H
#define DERIVC_LOOPS_ELEMENTWISE_STREAM_H

#include "heap/tensor.h"
#include "loops/matrix.h"
#include "loops/vector_level.h"

/* In bytes: what the fusion gets at a time, and the longest row that the buffer repeats. */
enum { DV_CHUNK_SIZE = 2048, DV_PERIOD_SIZE = 1024 };

/* A run of fewer elements than this does not pay for a call of its own. */
enum { DV_SHORT_RUN = 32 };

typedef struct {
    dv_fusion *function;
    dv_dtype dtype;
    int64_t item_size;
    int64_t lanes;
} dv_typed_fusion;

typedef struct {
    const dv_typed_fusion *fusion;
    dv_dtype dtype;
    char *data; /* the start of the current run */

    /* Its dimensions, merged where the strides allow, from the innermost. Steps are in bytes. */
    int rank;
    int64_t sizes[DV_MAX_RANK + 1];
    int64_t steps[DV_MAX_RANK + 1];
    int64_t position[DV_MAX_RANK + 1];

    /* A broadcast input repeats this many elements for a while; 0 if it does not. */
    int64_t period;
    const char *repeated; /* those whose repeats fill the buffer, or NULL */
    int64_t repeats_length;
    _Alignas(DV_WIDEST_VECTOR) char buffer[DV_CHUNK_SIZE + DV_PERIOD_SIZE];
} dv_stream;

/* Starts at element `start` of `shape`, to which the tensor broadcasts. DV_NONE reads as zeros. */
void dv_open_stream(dv_stream *stream, const dv_typed_fusion *fusion, const dv_tensor *tensor,
                    dv_ints shape, int64_t start, bool is_input);
/* A stream over the row-major doubles in which the sum to `tensor`'s shape gathers. */
void dv_open_totals(dv_stream *stream, const dv_typed_fusion *fusion, const dv_tensor *tensor,
                    double *totals, dv_ints shape, int64_t start);

/* How many elements it can give next without gathering them; 0 if it always must. */
int64_t dv_stream_reach(const dv_stream *stream);

/* The next `count` elements of an input, padded to a whole vector. */
void *dv_read_stream(dv_stream *stream, int64_t count);
/* Where the fusion is to put the next `count` elements of an output. */
void *dv_stream_target(dv_stream *stream, int64_t count);
/* Moves past them once the fusion has run, and stores them if they are in the buffer. */
void dv_write_stream(dv_stream *stream, const void *target, int64_t count);
/* Adds the first `count` elements of the buffer to the next totals. */
void dv_add_to_totals(dv_stream *stream, int64_t count);

/* Copies `count` elements, which may be there already, and repeats the last up to a whole vector. A
 * real element makes safer padding than a zero, which could take a slow path or fail as a divisor.
 */
void dv_fill_vector(char *vector, const char *elements, const dv_typed_fusion *fusion,
                    int64_t count);

#endif
