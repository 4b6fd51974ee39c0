/* Feeds a fusion whole vectors of one type, on as many threads as are worth it. */
#include "loops/copy.h"
#include "loops/deferral.h"
#include "loops/elementwise/elementwise.h"
#include "loops/elementwise/steps.h"
#include "loops/elementwise/stream.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Threads share the elements in blocks of whole vectors and cache lines. */
enum { BLOCK = 64, FEWEST_TO_SHARE = 8192 };

typedef struct {
    dv_scope *scope;
    dv_scope **part_scopes; /* or NULL, if the parts share `scope` */
    const dv_fused *kernel;
    const dv_value *in;
    dv_typed_fusion fusion;
    const dv_complex_steps *steps; /* what runs if the fusion has no function */
    dv_ints shape;
    int64_t numel;
    int operand_count;
    dv_tensor *const *tensors;
    double *totals[DV_MAX_OPERANDS]; /* of an output that is summed, for each part in turn */
} work;

static inline dv_typed_fusion choose_real_fusion(const dv_fusions *fusions, dv_dtype dtype) {
    dv_vector_level level = dv_chosen_vector_level();
    if (dtype == DV_FLOAT32)
        return (dv_typed_fusion){fusions->float32[level], dtype, 4,
                                 DV_NARROWEST_VECTOR / 4 << level};
    return (dv_typed_fusion){fusions->float64[level], dtype, 8, DV_NARROWEST_VECTOR / 8 << level};
}

static dv_typed_fusion choose_fusion(const dv_fusions *fusions, dv_dtype dtype) {
    if (dv_dtype_is_floating(dtype))
        return choose_real_fusion(fusions, dtype);
    if (dv_dtype_is_complex(dtype) && fusions->complex_steps)
        return (dv_typed_fusion){NULL, dtype, dv_element_sizes[dtype],
                                 DV_WIDEST_VECTOR / dv_element_sizes[dtype]};
    if (dv_dtype_is_complex(dtype))
        return (dv_typed_fusion){fusions->complex128, DV_COMPLEX128, 16, 1};
    return (dv_typed_fusion){fusions->int64, DV_INT64, 8, 1};
}

static void run_fusion(const work *job, dv_scope *scope, int64_t count, void *const *operands) {
    if (job->fusion.function)
        job->fusion.function(scope, job->in, count, operands);
    else
        dv_run_steps(job->steps, count, operands);
}

static int64_t end_of_block(const work *job, int64_t block) {
    return block < job->numel / BLOCK + 1 ? block * BLOCK : job->numel;
}

static dv_scope *scope_of(const work *job, int part) {
    return job->part_scopes ? job->part_scopes[part] : job->scope;
}

#ifdef __x86_64__
/* As run_tail, for a real fusion of AVX-512. Loading a vector that was stored in pieces stalls. */
static __attribute__((target("avx512f"))) void run_masked_tail(const work *job, dv_scope *scope,
                                                               int64_t start, int64_t count,
                                                               void *const *arrays) {
    __m512 vectors[DV_MAX_OPERANDS];
    void *operands[DV_MAX_OPERANDS];
    int input_count = job->kernel->input_count, operand_count = job->operand_count;
    int64_t item_size = job->fusion.item_size;
    __mmask16 words = (__mmask16)(dv_bit((int)(count * item_size / 4)) - 1);
    for (int i = 0; i < operand_count; i++) {
        operands[i] = &vectors[i];
        if (i >= input_count)
            continue;
        const void *first = (const char *)arrays[i] + start * item_size;
        __m512 padding = item_size == 4 ? _mm512_set1_ps(*(const float *)first)
                                        : _mm512_castpd_ps(_mm512_set1_pd(*(const double *)first));
        vectors[i] = _mm512_mask_loadu_ps(padding, words, first);
    }
    job->fusion.function(scope, job->in, job->fusion.lanes, operands);
    for (int i = input_count; i < operand_count; i++)
        _mm512_mask_storeu_ps((char *)arrays[i] + start * item_size, words, vectors[i]);
}
#endif

/* Runs the last `count` elements of arrays, which are less than a vector, from `start` on. */
static void run_tail(const work *job, dv_scope *scope, int64_t start, int64_t count,
                     void *const *arrays) {
    _Alignas(DV_WIDEST_VECTOR) char vectors[DV_MAX_OPERANDS][DV_WIDEST_VECTOR];
    void *operands[DV_MAX_OPERANDS];
    const dv_typed_fusion *fusion = &job->fusion;
    int input_count = job->kernel->input_count, operand_count = job->operand_count;
    int64_t size = count * fusion->item_size;
    for (int i = 0; i < operand_count; i++) {
        operands[i] = vectors[i];
        if (i < input_count)
            dv_fill_vector(vectors[i], (char *)arrays[i] + start * fusion->item_size, fusion,
                           count);
    }
    run_fusion(job, scope, fusion->lanes, operands);
    for (int i = input_count; i < operand_count; i++)
        memcpy((char *)arrays[i] + start * fusion->item_size, vectors[i], (size_t)size);
}

static inline void run_on_arrays(const work *job, dv_scope *scope, int64_t count,
                                 void *const *arrays) {
    int64_t whole = count & -job->fusion.lanes;
    if (whole > 0)
        run_fusion(job, scope, whole, arrays);
    if (whole == count)
        return;
#ifdef __x86_64__
    if (job->fusion.function && job->fusion.lanes * job->fusion.item_size == DV_WIDEST_VECTOR) {
        run_masked_tail(job, scope, whole, count - whole, arrays);
        return;
    }
#endif
    run_tail(job, scope, whole, count - whole, arrays);
}

/* The common case: every operand is one array of the fusion's type. */
static void run_arrays(void *context, int64_t first_block, int64_t end_block, int part) {
    const work *job = context;
    void *arrays[DV_MAX_OPERANDS];
    int64_t start = first_block * BLOCK;
    for (int i = 0; i < job->operand_count; i++)
        arrays[i] = job->tensors[i]->data + start * job->fusion.item_size;
    run_on_arrays(job, scope_of(job, part), end_of_block(job, end_block) - start, arrays);
}

/* A batched tensor, or one with no storage, has no `data`. */
static inline bool is_array(const dv_tensor *tensor, dv_dtype dtype, int64_t numel) {
    return tensor && tensor->dtype == dtype && tensor->numel == numel && tensor->is_contiguous &&
           tensor->data;
}

/* As many elements as the buffers hold, but stopping where a long run does. Only the vectors that
 * straddle two such runs are then gathered. */
static int64_t chunk_length(const work *job, const dv_stream *streams, int64_t left) {
    /* A number that repeats so few times is gathered faster than it is filled in. */
    enum { SHORT_REPEAT = 3 * DV_SHORT_RUN, LONG_RUN = 8 * DV_SHORT_RUN };
    int64_t count = dv_smaller(left, DV_CHUNK_SIZE / job->fusion.item_size);
    for (int i = 0; i < job->operand_count; i++) {
        int64_t reach = job->tensors[i] ? dv_stream_reach(&streams[i]) : 0;
        if (reach == 0 || (streams[i].period == 1 && streams[i].sizes[0] < SHORT_REPEAT))
            continue;
        if (reach >= DV_SHORT_RUN)
            count = dv_smaller(count, reach);
        else if (streams[i].sizes[0] >= LONG_RUN)
            count = dv_smaller(count, (reach + job->fusion.lanes - 1) & -job->fusion.lanes);
    }
    return count > job->fusion.lanes ? count & -job->fusion.lanes : count;
}

static void run_streams(void *context, int64_t first_block, int64_t end_block, int part) {
    const work *job = context;
    dv_scope *scope = scope_of(job, part);
    dv_stream streams[DV_MAX_OPERANDS];
    void *operands[DV_MAX_OPERANDS];
    int input_count = job->kernel->input_count;
    int64_t start = first_block * BLOCK;
    for (int i = 0; i < job->operand_count; i++) {
        const dv_tensor *tensor = job->tensors[i];
        if (job->totals[i])
            dv_open_totals(&streams[i], &job->fusion, tensor, job->totals[i] + part * tensor->numel,
                           job->shape, start);
        else if (tensor)
            dv_open_stream(&streams[i], &job->fusion, tensor, job->shape, start, i < input_count);
    }
    for (int64_t left = end_of_block(job, end_block) - start; left > 0;) {
        int64_t count = chunk_length(job, streams, left);
        for (int i = 0; i < job->operand_count; i++)
            operands[i] = i < input_count   ? dv_read_stream(&streams[i], count)
                          : job->tensors[i] ? dv_stream_target(&streams[i], count)
                                            : streams[i].buffer;
        run_fusion(job, scope, count < job->fusion.lanes ? job->fusion.lanes : count, operands);
        if (job->kernel->can_fail && !dv_is_usable(scope))
            return;
        for (int i = input_count; i < job->operand_count; i++) {
            if (job->totals[i])
                dv_add_to_totals(&streams[i], count);
            else if (job->tensors[i])
                dv_write_stream(&streams[i], operands[i], count);
        }
        left -= count;
    }
}

static void store_totals(dv_tensor *output, double *totals, int parts) {
    for (int part = 1; part < parts; part++)
        for (int64_t i = 0; i < output->numel; i++)
            totals[i] += totals[part * output->numel + i];
    dv_convert_elements((dv_elements){output->data, dv_element_sizes[output->dtype], output->dtype},
                        (dv_elements){(char *)totals, sizeof *totals, DV_FLOAT64}, output->numel);
}

static void run_in_streams(work *job, int parts, int64_t blocks) {
    for (int i = 0; i < job->operand_count; i++) {
        const dv_tensor *tensor = job->tensors[i];
        bool is_summed = i >= job->kernel->input_count && tensor && tensor->numel < job->numel;
        job->totals[i] =
            is_summed ? dv_scratch_zeroed(job->scope, parts * tensor->numel, sizeof(double)) : NULL;
    }
    if (dv_is_usable(job->scope))
        dv_parallel_for(parts, blocks, run_streams, job);
    for (int i = 0; i < job->operand_count && dv_is_usable(job->scope); i++)
        if (job->totals[i])
            store_totals(job->tensors[i], job->totals[i], parts);
}

void dv_run_on_operands(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                        dv_ints shape, int64_t numel, dv_tensor *const *operands) {
    work job;
    dv_complex_steps steps;
    job.scope = scope;
    job.kernel = kernel;
    job.in = in;
    job.fusion = choose_fusion(&kernel->fusions, dtype);
    job.shape = shape;
    job.numel = numel;
    job.operand_count = kernel->input_count + kernel->output_count;
    job.tensors = operands;
    job.steps = &steps;
    if (!job.fusion.function && !dv_list_steps(scope, kernel, dtype, in, &steps))
        return;
    bool are_arrays = true;
    for (int i = 0; i < job.operand_count; i++)
        are_arrays &= is_array(operands[i], job.fusion.dtype, numel);
    int64_t blocks = (numel - 1) / BLOCK + 1;
    int parts =
        numel < FEWEST_TO_SHARE ? 1 : dv_count_parts(blocks, (int64_t)BLOCK * job.operand_count);
    /* Each thread records an error in a scope of its own. Closing them passes on the first. */
    job.part_scopes =
        parts > 1 && kernel->can_fail ? dv_scratch(scope, parts, sizeof(dv_scope *)) : NULL;
    for (int part = 0; job.part_scopes && part < parts; part++)
        job.part_scopes[part] = dv_scope_open(scope);
    if (!are_arrays)
        run_in_streams(&job, parts, blocks);
    else if (parts > 1)
        dv_parallel_for(parts, blocks, run_arrays, &job);
    else
        run_arrays(&job, 0, blocks, 0);
    for (int part = 0; job.part_scopes && part < parts; part++)
        dv_scope_close(job.part_scopes[part]);
}

/* For a few real elements the preparations would cost most. False, with nothing done, unless all
 * the operands are arrays. */
static bool run_short_arrays(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype,
                             const dv_value *in, int64_t numel, dv_tensor *const *outputs) {
    void *arrays[DV_MAX_OPERANDS];
    int input_count = kernel->input_count, count = input_count + kernel->output_count;
    for (int i = 0; i < count; i++) {
        const dv_tensor *tensor =
            i < input_count ? in[kernel->inputs[i]].tensor : outputs[i - input_count];
        if (!is_array(tensor, dtype, numel))
            return false;
        arrays[i] = tensor->data;
    }
    work job;
    job.kernel = kernel;
    job.in = in;
    job.fusion = choose_real_fusion(&kernel->fusions, dtype);
    job.operand_count = count;
    job.steps = NULL;
    run_on_arrays(&job, scope, numel, arrays);
    return true;
}

void dv_run_fused_over(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                       dv_ints shape, int64_t numel, dv_tensor *const *outputs) {
    if (scope->deferral && scope->deferral->fuse(scope, kernel, dtype, in, shape, outputs))
        return;
    if (numel < FEWEST_TO_SHARE && dv_category_of(dtype) == DV_CATEGORY_FLOATING &&
        run_short_arrays(scope, kernel, dtype, in, numel, outputs))
        return;
    dv_tensor *operands[DV_MAX_OPERANDS];
    bool is_batched = false;
    for (int i = 0; i < kernel->input_count; i++) {
        operands[i] = in[kernel->inputs[i]].tensor;
        is_batched |= operands[i]->kind == DV_BATCHED;
    }
    for (int i = 0; i < kernel->output_count; i++)
        operands[kernel->input_count + i] = outputs[i];
    if (is_batched)
        scope->batch->fusions->run(scope, kernel, dtype, in, shape, operands);
    else if (numel > 0)
        dv_run_on_operands(scope, kernel, dtype, in, shape, numel, operands);
}

void dv_run_fused(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                  dv_tensor *const *outputs) {
    dv_run_fused_over(scope, kernel, dtype, in, dv_sizes_of(outputs[0]), outputs[0]->numel,
                      outputs);
}

bool dv_sums_within_fusion(dv_ints shape, int64_t numel, dv_ints target) {
    enum { FEWEST_TERMS = 16 };
    int64_t target_numel = 1;
    int64_t run = 1;
    int changes = 0;
    bool was_summed = false;
    for (int64_t dim = shape.count - 1, own = target.count - 1; dim >= 0; dim--, own--) {
        bool is_summed = own < 0 || target.items[own] == 1;
        if (shape.items[dim] == 1)
            continue;
        changes += run > 1 && is_summed != was_summed;
        was_summed = is_summed;
        run *= changes ? 1 : shape.items[dim];
        target_numel *= is_summed ? 1 : shape.items[dim];
    }
    return numel > 0 && run >= DV_SHORT_RUN && target_numel <= numel / FEWEST_TERMS;
}
