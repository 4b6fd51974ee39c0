/* A fusion over complex elements is a list of steps, each of which applies one function to a block
 * of them. So all ops share the vector code, and an element that is out of range for it is computed
 * again with care before the next step sees it. */
#ifndef DERIVC_LOOPS_ELEMENTWISE_STEPS_H
#define DERIVC_LOOPS_ELEMENTWISE_STEPS_H

#include "loops/vector_level.h"

#include <derivc/generated/element.h>

/* Runs on `count` elements, which fill whole vectors of DV_WIDEST_VECTOR bytes. If it returns true,
 * the results that are not finite are in doubt. */
typedef bool dv_vector_step(int64_t count, void *results, const void *x, const void *y,
                            const void *z);

struct dv_complex_function {
    dv_complex128 (*careful)(dv_complex128 x, dv_complex128 y, dv_complex128 z);
    dv_vector_step *complex64, *complex128; /* or NULL */
};

/* On x86-64 the vector code is for AVX2 alone, which keeps programs small. */
#ifdef __x86_64__
#define DV_STEP_LEVEL DV_AVX2
#define DV_STEP_ATTRIBUTES __attribute__((target("avx2")))
#else
#define DV_STEP_LEVEL DV_BASELINE
#define DV_STEP_ATTRIBUTES
#endif

typedef struct {
    const dv_complex_function *function; /* NULL for a constant, or a copy of an input */
    uint8_t operands[3]; /* slots: the fusion's inputs, and then the steps' results */
    bool is_constant;
    dv_complex128 constant;
} dv_complex_step;

struct dv_complex_steps {
    dv_dtype dtype;
    int input_count;
    int count;
    int output_count;
    uint8_t outputs[DV_MAX_OPERANDS];
    dv_complex_step items[DV_MAX_STEPS];
};

/* False if the kernel refuses its options, which fails the scope. */
bool dv_list_steps(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                   dv_complex_steps *steps);
/* As a dv_fusion does, on elements of the steps' dtype. */
void dv_run_steps(const dv_complex_steps *steps, int64_t count, void *const *operands);

#endif
