#include "loops/elementwise/steps.h"

#include "heap/tensor.h"
#include "loops/matrix.h"

#include <string.h>

/* In bytes. The results of all steps stay in the first cache. */
enum { WORK_SIZE = 24576, LONGEST_BLOCK = 2048 };

bool dv_list_steps(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                   dv_complex_steps *steps) {
    steps->dtype = dtype;
    steps->input_count = kernel->input_count;
    steps->count = steps->output_count = 0;
    kernel->fusions.complex_steps(scope, in, steps);
    return dv_is_usable(scope);
}

bool dv_steps_are_single(const dv_complex_steps *steps) {
    return steps->dtype == DV_COMPLEX64;
}

int dv_add_step(dv_complex_steps *steps, const dv_complex_function *function, int x, int y, int z) {
    steps->items[steps->count] =
        (dv_complex_step){.function = function, .operands = {(uint8_t)x, (uint8_t)y, (uint8_t)z}};
    return DV_MAX_OPERANDS + steps->count++;
}

int dv_add_constant(dv_complex_steps *steps, dv_complex128 value) {
    steps->items[steps->count] = (dv_complex_step){.is_constant = true, .constant = value};
    return DV_MAX_OPERANDS + steps->count++;
}

void dv_add_output(dv_complex_steps *steps, int slot) {
    /* Storing an earlier output may overwrite an input. */
    if (slot < DV_MAX_OPERANDS && steps->output_count > 0)
        slot = dv_add_step(steps, NULL, slot, 0, 0);
    steps->outputs[steps->output_count++] = (uint8_t)slot;
}

static dv_complex128 load(const dv_complex_steps *steps, const void *block, int64_t i) {
    return dv_steps_are_single(steps) ? ((const dv_complex64 *)block)[i]
                                      : ((const dv_complex128 *)block)[i];
}

static void store(const dv_complex_steps *steps, void *block, int64_t i, dv_complex128 value) {
    if (dv_steps_are_single(steps))
        ((dv_complex64 *)block)[i] = (dv_complex64)value;
    else
        ((dv_complex128 *)block)[i] = value;
}

static void fill(const dv_complex_steps *steps, char *block, int64_t size, dv_complex128 value) {
    dv_complex128 first[1];
    store(steps, first, 0, value);
    if (dv_steps_are_single(steps))
        store(steps, first, 1, value);
    for (int64_t at = 0; at < size; at += sizeof first)
        memcpy(block + at, first, sizeof first);
}

/* To all elements, or only to those whose results are not finite. */
DV_COMPACT static void apply_carefully(const dv_complex_steps *steps,
                                       const dv_complex_function *function, bool to_all,
                                       int64_t count, void *results, const void *const *operands) {
    for (int64_t i = 0; i < count; i++)
        if (to_all || !DV_COMPLEX_MATH(isfinite)(load(steps, results, i)))
            store(steps, results, i,
                  function->careful(load(steps, operands[0], i), load(steps, operands[1], i),
                                    load(steps, operands[2], i)));
}

static void apply(const dv_complex_steps *steps, const dv_complex_step *step, int64_t count,
                  void *results, char *const *slots) {
    const dv_complex_function *function = step->function;
    const void *x = slots[step->operands[0]], *y = slots[step->operands[1]],
               *z = slots[step->operands[2]];
    dv_vector_step *vector = dv_chosen_vector_level() < DV_STEP_LEVEL ? NULL
                             : dv_steps_are_single(steps)             ? function->complex64
                                                                      : function->complex128;
    if (!vector || vector(count, results, x, y, z))
        apply_carefully(steps, function, !vector, count, results, (const void *[]){x, y, z});
}

/* The step that can write straight to the first output, since that is no input; or -1. */
static int find_direct_step(const dv_complex_steps *steps, void *const *operands) {
    for (int i = 0; i < steps->input_count; i++)
        if (operands[i] == operands[steps->input_count])
            return -1;
    int step = steps->outputs[0] - DV_MAX_OPERANDS;
    return step >= 0 && steps->items[step].function ? step : -1;
}

void dv_run_steps(const dv_complex_steps *steps, int64_t count, void *const *operands) {
    _Alignas(DV_WIDEST_VECTOR) char work[WORK_SIZE];
    char *slots[DV_MAX_OPERANDS + DV_MAX_STEPS];
    char **results = slots + DV_MAX_OPERANDS;
    int64_t item_size = dv_element_sizes[steps->dtype];
    int64_t total = count * item_size;
    int64_t block = dv_smaller(dv_smaller(total, LONGEST_BLOCK),
                               WORK_SIZE / (steps->count | 1) & -DV_WIDEST_VECTOR);
    slots[0] = work; /* for the operands that a step does not have, in a fusion with no inputs */
    for (int i = 0; i < steps->count; i++)
        if (steps->items[i].is_constant)
            fill(steps, work + i * block, block, steps->items[i].constant);
    int direct = find_direct_step(steps, operands);
    for (int64_t done = 0; done < total; done += block) {
        int64_t size = dv_smaller(block, total - done);
        for (int i = 0; i < steps->input_count; i++)
            slots[i] = (char *)operands[i] + done;
        for (int i = 0; i < steps->count; i++) {
            const dv_complex_step *step = &steps->items[i];
            results[i] =
                i == direct ? (char *)operands[steps->input_count] + done : work + i * block;
            if (step->function)
                apply(steps, step, size / item_size, results[i], slots);
            else if (!step->is_constant)
                memcpy(results[i], slots[step->operands[0]], (size_t)size);
        }
        for (int i = direct >= 0; i < steps->output_count; i++)
            memmove((char *)operands[steps->input_count + i] + done, slots[steps->outputs[i]],
                    (size_t)size);
    }
}
