#include "loops/elementwise/stream.h"
#include "heap/memory.h"
#include "loops/copy.h"
#include "loops/routines.h"

#include <string.h>

enum { FORESEEN_BYTES = 512 };

static void merge_dimensions(dv_stream *stream, dv_ints sizes, const int64_t *strides,
                             int64_t item_size, dv_ints shape) {
    int rank = 0;
    for (int64_t dim = shape.count - 1, own = sizes.count - 1; dim >= 0; dim--, own--) {
        int64_t step = own >= 0 && sizes.items[own] > 1 ? strides[own] * item_size : 0;
        if (shape.items[dim] == 1)
            continue;
        if (rank > 0 && step == stream->steps[rank - 1] * stream->sizes[rank - 1]) {
            stream->sizes[rank - 1] *= shape.items[dim];
        } else {
            stream->sizes[rank] = shape.items[dim];
            stream->steps[rank++] = step;
        }
    }
    for (; rank < 2; rank++) {
        stream->sizes[rank] = 1;
        stream->steps[rank] = 0;
    }
    stream->rank = rank;
}

static void seek(dv_stream *stream, int64_t start) {
    for (int dim = 0; dim < stream->rank; dim++) {
        stream->position[dim] = start ? start % stream->sizes[dim] : 0;
        start = start ? start / stream->sizes[dim] : 0;
        stream->data += dim > 0 ? stream->position[dim] * stream->steps[dim] : 0;
    }
}

void dv_open_stream(dv_stream *stream, const dv_typed_fusion *fusion, const dv_tensor *tensor,
                    dv_ints shape, int64_t start, bool is_input) {
    stream->fusion = fusion;
    stream->dtype = tensor->storage ? tensor->dtype : DV_INT64;
    stream->data = tensor->storage ? tensor->data : dv_zero_storage.data;
    merge_dimensions(stream, dv_sizes_of(tensor), tensor->storage ? dv_strides_of(tensor) : NULL,
                     dv_element_sizes[stream->dtype], shape);
    seek(stream, start);
    bool repeats_row = stream->steps[1] == 0 && stream->sizes[1] > 1 &&
                       stream->sizes[0] * fusion->item_size <= DV_PERIOD_SIZE;
    stream->period = !is_input ? 0 : stream->steps[0] == 0 ? 1 : repeats_row ? stream->sizes[0] : 0;
    stream->repeated = NULL;
}

void dv_open_totals(dv_stream *stream, const dv_typed_fusion *fusion, const dv_tensor *tensor,
                    double *totals, dv_ints shape, int64_t start) {
    stream->fusion = fusion;
    stream->dtype = DV_NO_DTYPE;
    stream->data = (char *)totals;
    merge_dimensions(stream, dv_sizes_of(tensor), dv_strides_of(tensor), sizeof *totals, shape);
    seek(stream, start);
    stream->period = 0;
}

static int64_t left_in_run(const dv_stream *stream) {
    return stream->sizes[0] - stream->position[0];
}

static char *next_element(const dv_stream *stream) {
    return stream->data + stream->position[0] * stream->steps[0];
}

/* Moves on within the current run, or to the start of the next. */
static inline void advance(dv_stream *stream, int64_t count) {
    stream->position[0] += count;
    for (int dim = 0; dim + 1 < stream->rank && stream->position[dim] == stream->sizes[dim];
         dim++) {
        stream->data -= dim > 0 ? stream->sizes[dim] * stream->steps[dim] : 0;
        stream->position[dim] = 0;
        stream->position[dim + 1]++;
        stream->data += stream->steps[dim + 1];
    }
}

int64_t dv_stream_reach(const dv_stream *stream) {
    if (stream->period > 1)
        return (stream->sizes[1] - stream->position[1]) * stream->period - stream->position[0];
    bool suits_fusion =
        stream->dtype == stream->fusion->dtype && stream->steps[0] == stream->fusion->item_size;
    return stream->period || suits_fusion ? left_in_run(stream) : 0;
}

#define COPY(size)                      \
    for (int64_t i = 0; i < count; i++) \
    memcpy(target.data + i * target.step, source.data + i * source.step, size)

static inline void move_elements(dv_elements target, dv_elements source, int64_t count) {
    bool is_short_copy = count < DV_SHORT_RUN && target.dtype == source.dtype;
    if (is_short_copy && source.dtype == DV_FLOAT32)
        COPY(sizeof(float));
    else if (is_short_copy && source.dtype == DV_FLOAT64)
        COPY(sizeof(double));
    else
        dv_convert_elements(target, source, count);
}

/* Moves whole runs as one matrix, as many as `count` covers. Returns how many. */
static int64_t transfer_runs(dv_stream *stream, char *buffer, int64_t count, bool is_input) {
    int64_t size = stream->fusion->item_size, length = stream->sizes[0];
    if (count < 2 * length || stream->position[0] > 0 || stream->dtype != stream->fusion->dtype ||
        !dv_dtype_is_floating(stream->dtype) || (!is_input && stream->steps[0] != size))
        return 0;
    int64_t rows = dv_smaller(count / length, stream->sizes[1] - stream->position[1]);
    dv_matrix own = {stream->data, rows, length, stream->steps[1] / size, stream->steps[0] / size};
    dv_matrix packed = dv_row_major(buffer, rows, length), *target = is_input ? &packed : &own;
    dv_copy_block_for(stream->dtype)((void *)target->data, target->row_stride,
                                     is_input ? &own : &packed);
    /* `advance` sees to the end of the last. */
    stream->position[1] += rows - 1;
    stream->data += (rows - 1) * stream->steps[1];
    return rows;
}

/* Moves the next `count` elements into the buffer, or out of it. */
static inline void transfer(dv_stream *stream, int64_t count, bool is_input) {
    dv_elements buffer = {stream->buffer, stream->fusion->item_size, stream->fusion->dtype};
    while (count > 0) {
        int64_t length = dv_smaller(count, left_in_run(stream));
        int64_t moved = transfer_runs(stream, buffer.data, count, is_input) * length;
        if (moved == 0) {
            dv_elements run = {next_element(stream), stream->steps[0], stream->dtype};
            move_elements(is_input ? buffer : run, is_input ? run : buffer, moved = length);
        }
        buffer.data += moved * buffer.step;
        count -= moved;
        advance(stream, length);
    }
}

void dv_fill_vector(char *vector, const char *elements, const dv_typed_fusion *fusion,
                    int64_t count) {
    int64_t item_size = fusion->item_size, size = count * item_size;
    int64_t end = fusion->lanes * item_size;
    memmove(vector, elements, (size_t)size);
    const char *last = elements + size - item_size;
    uint32_t word;
    if (item_size == sizeof word) {
        memcpy(&word, last, sizeof word);
        for (int64_t at = size; at < end; at += sizeof word)
            memcpy(vector + at, &word, sizeof word);
    } else {
        for (int64_t at = size; at < end; at += sizeof word)
            memcpy(vector + at, last + (at & (item_size - 1)), sizeof word);
    }
}

/* A broadcast column changes with every row, so this avoids calls. It fills whole vectors. */
static void fill_with_first(char *buffer, int64_t item_size, int64_t length) {
    uint32_t words[DV_NARROWEST_VECTOR / sizeof(uint32_t)];
    for (size_t i = 0; i < sizeof words; i += sizeof *words)
        memcpy((char *)words + i, buffer + (i & (size_t)(item_size - 1)), sizeof *words);
    for (int64_t at = 0; at < length * item_size; at += DV_WIDEST_VECTOR)
        for (size_t i = 0; i < DV_WIDEST_VECTOR; i += sizeof words)
            memcpy(buffer + at + i, words, sizeof words);
}

/* Makes the buffer hold at least `length` elements of the repeats. */
static void fill_with_repeats(dv_stream *stream, int64_t length) {
    int64_t item_size = stream->fusion->item_size;
    if (stream->repeated != stream->data) {
        move_elements((dv_elements){stream->buffer, item_size, stream->fusion->dtype},
                      (dv_elements){stream->data, stream->steps[0], stream->dtype}, stream->period);
        stream->repeated = stream->data;
        stream->repeats_length = stream->period;
    }
    if (stream->period == 1 && stream->repeats_length < length) {
        fill_with_first(stream->buffer, item_size, length);
        stream->repeats_length = length;
    }
    int64_t capacity = (int64_t)sizeof stream->buffer / item_size;
    while (stream->repeats_length < length) {
        int64_t more = dv_smaller(stream->repeats_length, capacity - stream->repeats_length);
        memcpy(stream->buffer + stream->repeats_length * item_size, stream->buffer,
               (size_t)(more * item_size));
        stream->repeats_length += more;
    }
}

static void *read_repeats(dv_stream *stream, int64_t count) {
    int64_t phase = stream->period > 1 ? stream->position[0] : 0;
    fill_with_repeats(stream,
                      phase + (count < stream->fusion->lanes ? stream->fusion->lanes : count));
    if (stream->period > 1) {
        /* Whole rows are skipped, and `advance` sees to the end of the last. */
        int64_t rows = (phase + count - 1) / stream->period;
        stream->position[1] += rows;
        count -= rows * stream->period;
    }
    advance(stream, count);
    return stream->buffer + phase * stream->fusion->item_size;
}

void *dv_read_stream(dv_stream *stream, int64_t count) {
    bool is_in_reach = count <= dv_stream_reach(stream);
    bool is_whole = count >= stream->fusion->lanes;
    if (is_in_reach && stream->period && (is_whole || stream->period == 1))
        return read_repeats(stream, count);
    if (is_in_reach && is_whole) {
        char *elements = next_element(stream);
        advance(stream, count);
        /* The CPU does not foresee the jump to the next row of a slice. */
        bool jumps = stream->position[0] == 0 && stream->sizes[1] > 1;
        for (int64_t at = 0; jumps && at < dv_smaller(count * stream->steps[0], FORESEEN_BYTES);
             at += DV_CACHE_LINE)
            __builtin_prefetch(stream->data + at);
        return elements;
    }
    stream->repeated = NULL;
    transfer(stream, count, true);
    if (!is_whole)
        dv_fill_vector(stream->buffer, stream->buffer, stream->fusion, count);
    return stream->buffer;
}

void *dv_stream_target(dv_stream *stream, int64_t count) {
    return count >= stream->fusion->lanes && count <= dv_stream_reach(stream) ? next_element(stream)
                                                                              : stream->buffer;
}

void dv_write_stream(dv_stream *stream, const void *target, int64_t count) {
    if (target == stream->buffer)
        transfer(stream, count, false);
    else
        advance(stream, count);
}

void dv_add_to_totals(dv_stream *stream, int64_t count) {
    dv_add_run_routine *add_run = dv_add_run_for(stream->fusion->dtype);
    for (int64_t done = 0; done < count;) {
        int64_t length = dv_smaller(count - done, left_in_run(stream));
        add_run((double *)next_element(stream), stream->steps[0] == 0,
                stream->buffer + done * stream->fusion->item_size, length);
        advance(stream, length);
        done += length;
    }
}
