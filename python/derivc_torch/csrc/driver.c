/* Runs a fusion over tensors of any layout, a tile of elements at a time. */
#include <stdlib.h>
#include <string.h>

#include "package.h"

enum { TILE = 1024, WIDEST_VECTOR = 16, MOST_DIMENSIONS = 64, ELEMENTS_PER_THREAD = 16384 };
/* So few elements are added up in their own precision. */
enum { LONGEST_SUM = 16 * WIDEST_VECTOR };
enum { CACHE_LINE = 64 };

typedef struct {
    char *data;
    int64_t strides[MOST_DIMENSIONS];
    bool is_contiguous;
    int64_t span; /* the number of elements of an output that is summed; else 0 */
} Operand;

/* Dimensions go from the innermost outwards. */
typedef struct {
    dv_fusion *fusion;
    const dv_value *in;
    int64_t item_size;
    int64_t total;
    int64_t buffer_size; /* in bytes, for each operand and thread */
    int64_t sum_count;   /* of all the outputs that are summed */
    int rank;
    int input_count;
    int count;
    int64_t sizes[MOST_DIMENSIONS];
    Operand operands[DV_MAX_OPERANDS];
} Job;

dv_vector_level package_vector_level(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return DV_BASELINE;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")
               ? DV_AVX512
               : DV_AVX2;
#else
    return DV_BASELINE;
#endif
}

int package_count_parts(int64_t elements, int threads) {
    int64_t worthwhile = elements / ELEMENTS_PER_THREAD;
    return worthwhile < 2 ? 1 : worthwhile < threads ? (int)worthwhile : threads;
}

static int64_t padded(int64_t count) {
    return count + (-count & (WIDEST_VECTOR - 1));
}

/* Dimensions of size 1 are left out, and neighbours merge where they do in every operand. No more
 * than 63 can remain, as their product is a count. */
static void read_layout(Job *job, const int64_t *layout) {
    int64_t given = layout[0];
    const int64_t *records = layout + 1 + given;
    job->total = 1;
    for (int64_t d = given; d-- > 0;) {
        int64_t size = layout[1 + d];
        bool merges = job->rank > 0;
        for (int k = 0; merges && k < job->count; k++)
            merges = records[k * (given + 1) + 1 + d] ==
                     job->operands[k].strides[job->rank - 1] * job->sizes[job->rank - 1];
        job->total *= size;
        if (merges) {
            job->sizes[job->rank - 1] *= size;
        } else if (size > 1 || (d == 0 && job->rank == 0)) {
            for (int k = 0; k < job->count; k++)
                job->operands[k].strides[job->rank] = records[k * (given + 1) + 1 + d];
            job->sizes[job->rank++] = size;
        }
    }
    for (int k = 0; k < job->count; k++) {
        Operand *operand = &job->operands[k];
        memcpy((void *)&operand->data, &records[k * (given + 1)], sizeof operand->data);
        int64_t span = 1;
        operand->is_contiguous = true;
        for (int d = 0; d < job->rank; d++) {
            operand->is_contiguous &= operand->strides[d] == span;
            span *= operand->strides[d] ? job->sizes[d] : 1;
        }
        operand->span = k >= job->input_count && span < job->total ? span : 0;
        job->sum_count += operand->span;
    }
    if (job->rank == 0)
        job->sizes[job->rank++] = 1;
}

/* Where an element lies, and how many from it on share its innermost row. */
static int64_t locate(const Job *job, const Operand *operand, int64_t element, int64_t *run) {
    int64_t offset = 0;
    *run = job->sizes[0] - element % job->sizes[0];
    for (int d = 0; d < job->rank; element /= job->sizes[d++])
        offset += element % job->sizes[d] * operand->strides[d];
    return offset;
}

/* Elsewhere the loader may be unable to choose among the copies. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define AT_EACH_LEVEL __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define AT_EACH_LEVEL
#endif

#define DEFINE_MOVES(T)                                                             \
    AT_EACH_LEVEL static void read_##T(void *to, const void *from, int64_t stride,  \
                                       int64_t count) {                             \
        const T first = *(const T *)from;                                           \
        if (stride == 0)                                                            \
            for (int64_t i = 0; i < count; i++)                                     \
                ((T *)to)[i] = first;                                               \
        else                                                                        \
            for (int64_t i = 0; i < count; i++)                                     \
                ((T *)to)[i] = ((const T *)from)[i * stride];                       \
    }                                                                               \
    AT_EACH_LEVEL static void add_##T(double *to, const void *from, int64_t stride, \
                                      int64_t count) {                              \
        T lanes[WIDEST_VECTOR] = {0};                                               \
        int64_t i = 0;                                                              \
        for (; stride == 0 && i + WIDEST_VECTOR <= count; i += WIDEST_VECTOR)       \
            for (int lane = 0; lane < WIDEST_VECTOR; lane++)                        \
                lanes[lane] += ((const T *)from)[i + lane];                         \
        for (int half = WIDEST_VECTOR / 2; half > 0; half /= 2)                     \
            for (int lane = 0; lane < half; lane++)                                 \
                lanes[lane] += lanes[lane + half];                                  \
        *to += lanes[0];                                                            \
        if (stride == 1)                                                            \
            for (; i < count; i++)                                                  \
                to[i] += ((const T *)from)[i];                                      \
        for (; i < count; i++)                                                      \
            to[i * stride] += ((const T *)from)[i];                                 \
    }

DEFINE_MOVES(float)
DEFINE_MOVES(double)

/* The input's elements: where they lie if that will do, or else in the buffer. The last is repeated
 * to fill a vector. */
static void *read_tile(const Job *job, const Operand *input, int64_t first, int64_t count,
                       char *buffer) {
    int64_t size = job->item_size;
    if (input->is_contiguous && count % WIDEST_VECTOR == 0)
        return input->data + first * size;
    void (*read)(void *, const void *, int64_t, int64_t) = size == 4 ? read_float : read_double;
    for (int64_t done = 0, run = 0; done < count; done += run) {
        char *from = input->data + locate(job, input, first + done, &run) * size;
        if (input->strides[0] == 1 && done == 0 && run >= count && count % WIDEST_VECTOR == 0)
            return from;
        run = run < count - done ? run : count - done;
        if (input->strides[0] == 1)
            memcpy(buffer + done * size, from, (size_t)(run * size));
        else
            read(buffer + done * size, from, input->strides[0], run);
    }
    read(buffer + count * size, buffer + (count - 1) * size, 0, padded(count) - count);
    return buffer;
}

static void sum_tile(const Job *job, const Operand *output, int64_t first, int64_t count,
                     const char *buffer, double *sums) {
    for (int64_t done = 0, run = 0; done < count; done += run) {
        int64_t offset = locate(job, output, first + done, &run);
        run = run < count - done ? run : count - done;
        run = run < LONGEST_SUM ? run : LONGEST_SUM;
        (job->item_size == 4 ? add_float : add_double)(
            sums + offset, buffer + done * job->item_size, output->strides[0], run);
    }
}

static void run_tile(const Job *job, int64_t first, int64_t count, char *buffers, double *sums) {
    int64_t size = job->item_size;
    bool is_whole = count % WIDEST_VECTOR == 0;
    void *tiles[DV_MAX_OPERANDS];
    for (int k = 0; k < job->count; k++) {
        const Operand *operand = &job->operands[k];
        char *buffer = buffers + job->buffer_size * k;
        tiles[k] = k < job->input_count         ? read_tile(job, operand, first, count, buffer)
                   : is_whole && !operand->span ? operand->data + first * size
                                                : buffer;
    }
    job->fusion(NULL, job->in, padded(count), tiles);
    for (int k = 0; k < job->count; k++) {
        const Operand *operand = &job->operands[k];
        if (operand->span)
            sum_tile(job, operand, first, count, tiles[k], sums);
        else if (k >= job->input_count && !is_whole)
            memcpy(operand->data + first * size, tiles[k], (size_t)(count * size));
        sums += operand->span;
    }
}

/* Each thread has summed its own part, in double precision. */
static void store_sums(const Job *job, const double *sums, int threads) {
    for (int k = job->input_count; k < job->count; sums += job->operands[k++].span) {
        for (int64_t i = 0; i < job->operands[k].span; i++) {
            double sum = 0;
            for (int thread = 0; thread < threads; thread++)
                sum += sums[thread * job->sum_count + i];
            if (job->item_size == 4)
                ((float *)job->operands[k].data)[i] = (float)sum;
            else
                ((double *)job->operands[k].data)[i] = sum;
        }
    }
}

static void run_part(const Job *job, int part, int parts, char *buffers, double *sums) {
    int64_t tiles = (job->total + TILE - 1) / TILE;
    for (int64_t tile = tiles * part / parts; tile < tiles * (part + 1) / parts; tile++) {
        int64_t left = job->total - tile * TILE;
        run_tile(job, tile * TILE, left < TILE ? left : TILE,
                 buffers + job->buffer_size * job->count * part, sums + job->sum_count * part);
    }
}

int package_run_fusion(int index, int is_double, int threads, const dv_value *in,
                       const int64_t *layout) {
    const dv_fused *fused = package_fusions[index];
    Job job = {.fusion = (is_double ? fused->fusions.float64
                                    : fused->fusions.float32)[package_vector_level()],
               .in = in,
               .item_size = is_double ? 8 : 4,
               .input_count = fused->input_count,
               .count = fused->input_count + fused->output_count};
    read_layout(&job, layout);
    int parts = package_count_parts(job.total, threads);
    /* A large request would cost a small call more than its work does. */
    job.buffer_size = job.item_size * padded(job.total < TILE ? job.total : TILE);
    char *memory = malloc((size_t)(job.buffer_size * job.count * parts) + CACHE_LINE);
    char *buffers = memory ? memory + -(uintptr_t)memory % CACHE_LINE : NULL;
    double *sums = calloc((size_t)(job.sum_count * parts) + 1, sizeof(double));
    bool has_memory = buffers && sums;
    if (has_memory && parts == 1) {
        run_part(&job, 0, 1, buffers, sums);
    } else if (has_memory) {
#ifdef _OPENMP
#pragma omp parallel for num_threads(parts)
#endif
        for (int part = 0; part < parts; part++)
            run_part(&job, part, parts, buffers, sums);
    }
    if (has_memory)
        store_sums(&job, sums, parts);
    free(memory);
    free(sums);
    return !has_memory;
}
