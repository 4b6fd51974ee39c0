/* Feeds a loop whole vectors of one type. Each operand is a stream of elements in row-major order,
 * handed over where they lie if they suit the loop, and through a buffer if not. */
#include "elementwise/elementwise.h"

#include <string.h>

enum { BUFFER_SIZE = 1024, SMALLEST_VECTOR = 16, LARGEST_VECTOR = SMALLEST_VECTOR << DV_AVX512 };

typedef struct {
    dv_loop *function;
    dv_dtype dtype;
    int64_t item_size;
    int64_t lanes;
} typed_loop;

typedef struct {
    dv_elements run;   /* what is left of the current run */
    int64_t left;      /* its length */
    dv_iterator *runs; /* NULL if the whole operand is one run */
    bool is_constant;  /* one repeated element, with which the buffer is already filled */
    char *buffer;
} stream;

static typed_loop choose_loop(const dv_loops *loops, dv_dtype dtype) {
    dv_vector_level level = dv_chosen_vector_level();
    int64_t vector_size = SMALLEST_VECTOR << level;
    if (dtype == DV_FLOAT32)
        return (typed_loop){loops->float32[level], dtype, 4, vector_size / 4};
    if (dtype == DV_FLOAT64)
        return (typed_loop){loops->float64[level], dtype, 8, vector_size / 8};
    if (dv_dtype_is_complex(dtype))
        return (typed_loop){loops->complex128, DV_COMPLEX128, 16, 1};
    return (typed_loop){loops->int64, DV_INT64, 8, 1};
}

/* Repeats the last of `count` elements up to `total`. A real element makes safer padding than a
 * zero, which could take a slow path or fail as a divisor. */
static void pad(char *buffer, const typed_loop *loop, int64_t count, int64_t total) {
    if (loop->item_size == 4)
        for (int64_t i = count; i < total; i++)
            memcpy(buffer + 4 * i, buffer + 4 * (count - 1), 4);
    else if (loop->item_size == 8)
        for (int64_t i = count; i < total; i++)
            memcpy(buffer + 8 * i, buffer + 8 * (count - 1), 8);
    else
        for (int64_t i = count; i < total; i++)
            memcpy(buffer + 16 * i, buffer + 16 * (count - 1), 16);
}

static int64_t whole_vectors(const typed_loop *loop, int64_t count) {
    return (count + loop->lanes - 1) & -loop->lanes;
}

static bool suits_loop(const stream *operand, const typed_loop *loop) {
    return operand->run.dtype == loop->dtype && operand->run.step == loop->item_size;
}

static void advance(stream *operand, int64_t count) {
    operand->left -= count;
    if (operand->left > 0) {
        operand->run.data += count * operand->run.step;
    } else if (operand->runs && dv_next_run(operand->runs)) {
        operand->run.data = operand->runs->data[0];
        operand->left = operand->runs->length;
    }
}

/* Moves the stream's next `count` elements into its buffer, or out of it. */
static void transfer(stream *operand, const typed_loop *loop, int64_t count, bool is_input) {
    dv_elements buffer = {operand->buffer, loop->item_size, loop->dtype};
    while (count > 0) {
        int64_t length = count < operand->left ? count : operand->left;
        if (is_input)
            dv_convert_elements(buffer, operand->run, length);
        else
            dv_convert_elements(operand->run, buffer, length);
        buffer.data += length * buffer.step;
        count -= length;
        advance(operand, length);
    }
}

static bool open_stream(dv_scope *scope, stream *operand, dv_tensor *tensor,
                        const dv_tensor *output) {
    operand->run = (dv_elements){tensor->data, dv_element_sizes[tensor->dtype], tensor->dtype};
    operand->left = output->numel;
    operand->runs = NULL;
    if (!tensor->storage) {
        operand->run = (dv_elements){dv_zero_storage.data, 0, DV_INT64};
    } else if (tensor->numel == 1) {
        operand->run.step = 0;
    } else if (!tensor->is_contiguous || tensor->numel != output->numel) {
        operand->runs = dv_scratch(scope, 1, sizeof *operand->runs);
        if (!operand->runs)
            return false;
        dv_iterate(operand->runs, dv_sizes_of(output), DV_TENSORS(tensor));
        operand->run.step = operand->runs->step[0];
        operand->left = 0;
        advance(operand, 0);
    }
    return true;
}

/* Where the loop finds the stream's next `count` elements. */
static char *next_elements(stream *operand, const typed_loop *loop, int64_t count, bool is_input) {
    if (operand->is_constant)
        return operand->buffer;
    if (count >= loop->lanes && count <= operand->left && suits_loop(operand, loop)) {
        char *data = operand->run.data;
        advance(operand, count);
        return data;
    }
    if (is_input) {
        transfer(operand, loop, count, true);
        pad(operand->buffer, loop, count, loop->lanes);
    }
    return operand->buffer;
}

static void run_streams(dv_scope *scope, const dv_fused *kernel, const typed_loop *loop,
                        const dv_value *in, dv_tensor *const *tensors, const dv_tensor *output) {
    _Alignas(LARGEST_VECTOR) char buffers[DV_MAX_OPERANDS][BUFFER_SIZE];
    stream streams[DV_MAX_OPERANDS];
    void *operands[DV_MAX_OPERANDS];
    int operand_count = kernel->input_count + kernel->output_count;
    int64_t left = output->numel;
    int64_t capacity = BUFFER_SIZE / loop->item_size;
    for (int i = 0; i < operand_count; i++) {
        stream *operand = &streams[i];
        if (!open_stream(scope, operand, tensors[i], output))
            return;
        operand->buffer = buffers[i];
        operand->is_constant =
            i < kernel->input_count && operand->run.step == 0 && operand->left == left;
        if (operand->is_constant) {
            transfer(operand, loop, 1, true);
            pad(operand->buffer, loop, 1, left < capacity ? whole_vectors(loop, left) : capacity);
        }
    }

    while (left > 0 && dv_is_usable(scope)) {
        int64_t count = left < capacity ? left : capacity;
        if (count > loop->lanes)
            count &= -loop->lanes;
        for (int i = 0; i < operand_count; i++)
            operands[i] = next_elements(&streams[i], loop, count, i < kernel->input_count);
        loop->function(scope, in, whole_vectors(loop, count), operands);
        for (int i = kernel->input_count; i < operand_count; i++)
            if (operands[i] == buffers[i])
                transfer(&streams[i], loop, count, false);
        left -= count;
    }
}

/* The common case: every operand is one array of the loop's type. */
static void run_arrays(dv_scope *scope, const dv_fused *kernel, const typed_loop *loop,
                       const dv_value *in, dv_tensor *const *tensors, int64_t numel) {
    void *operands[DV_MAX_OPERANDS];
    int operand_count = kernel->input_count + kernel->output_count;
    int64_t whole = numel & -loop->lanes;
    if (whole > 0) {
        for (int i = 0; i < operand_count; i++)
            operands[i] = tensors[i]->data;
        loop->function(scope, in, whole, operands);
    }
    if (whole == numel)
        return;

    _Alignas(LARGEST_VECTOR) char vectors[DV_MAX_OPERANDS][LARGEST_VECTOR];
    int64_t start = whole * loop->item_size;
    size_t size = (size_t)((numel - whole) * loop->item_size);
    for (int i = 0; i < operand_count; i++) {
        operands[i] = vectors[i];
        if (i < kernel->input_count) {
            memcpy(vectors[i], tensors[i]->data + start, size);
            pad(vectors[i], loop, numel - whole, loop->lanes);
        }
    }
    loop->function(scope, in, loop->lanes, operands);
    for (int i = kernel->input_count; i < operand_count; i++)
        memcpy(tensors[i]->data + start, vectors[i], size);
}

void dv_run_fused(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                  dv_tensor *const *outputs) {
    int64_t numel = outputs[0]->numel;
    if (numel == 0)
        return;
    typed_loop loop = choose_loop(&kernel->loops, dtype);
    dv_tensor *tensors[DV_MAX_OPERANDS];
    bool are_arrays = true;
    for (int i = 0; i < kernel->input_count + kernel->output_count; i++) {
        dv_tensor *tensor = i < kernel->input_count ? in[kernel->inputs[i]].tensor
                                                    : outputs[i - kernel->input_count];
        tensors[i] = tensor;
        are_arrays &= tensor->dtype == loop.dtype && tensor->is_contiguous &&
                      tensor->numel == numel && tensor->storage;
    }
    if (are_arrays)
        run_arrays(scope, kernel, &loop, in, tensors, numel);
    else
        run_streams(scope, kernel, &loop, in, tensors, outputs[0]);
}
