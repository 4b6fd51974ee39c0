/* The parts of a gradient check. */
#ifndef DERIVC_EXTRAS_CHECK_CHECK_H
#define DERIVC_EXTRAS_CHECK_CHECK_H

#include "heap/values.h"

#include <derivc/gradcheck.h>

/* Layouts of a tensor, each further from row-major than the last. */
typedef enum { DV_ROW_MAJOR, DV_SPACED, DV_COLUMN_MAJOR } dv_arrangement;

/* A function at a point. */
typedef struct {
    dv_function *function;
    void *context;
    dv_tensors inputs;
    uint64_t seed;
    unsigned flags;
    dv_arrangement last_arrangement; /* up to which it is the same function */
    bool is_surrogate;               /* reverse mode is the reference, and not the differences */
} dv_subject;

/* The floating-point elements of some tensors, laid end to end. A complex one is two reals. */
typedef struct {
    dv_tensors tensors;
    int64_t *starts; /* per tensor, and one past the last */
    int64_t size;
    double *values;
} dv_flattening;

/* The Jacobian by central differences, with a row per output element. */
typedef struct {
    const dv_subject *subject;
    dv_flattening inputs;
    dv_flattening outputs;
    double *slopes;
    double *doubts; /* how far a kink or rounding may have moved each slope */
    double steepest;
    bool is_coarse; /* the function rounds to float32 */
} dv_reference;

typedef enum {
    DV_FOUND_NOTHING,
    DV_FOUND_NOT_FINITE, /* a value of the function */
    DV_FOUND_DOUBT,      /* a disagreement that the differences may be to blame for */
    DV_FOUND_MISMATCH,
} dv_finding_kind;

enum { DV_ALL_TENSORS = -1 };

/* An element of an input or an output, or all of them at once. */
typedef struct {
    int64_t tensor;
    int64_t element;
    const char *part; /* "the real part of ", and so on; empty for a real element */
} dv_location;

/* How far a check got. At the second order, the outputs are the gradients of the function's inputs,
 * and the inputs are those followed by the seeds of its outputs. */
typedef struct {
    dv_finding_kind kind;
    int order;
    bool is_forward;
    bool is_surrogate;
    const char *variant;
    dv_location input;
    dv_location output;
    double computed;
    double expected;
} dv_finding;

static inline bool dv_check_goes_on(const dv_scope *scope, const dv_finding *finding) {
    return dv_is_usable(scope) && finding->kind == DV_FOUND_NOTHING;
}

/* ---- reference.c ---- */

/* Real or complex as `dtype` is, with the precision of float32 or float64. */
static inline dv_dtype dv_with_precision(dv_dtype dtype, dv_dtype precision) {
    return dv_dtype_is_complex(dtype) ? dv_promote_dtypes(precision, DV_COMPLEX64) : precision;
}

/* A complex128 copy of a real tensor, with random imaginary parts. */
dv_tensor *dv_with_imaginary_parts(dv_scope *scope, const dv_tensor *real);

/* Runs the function with its generator freshly seeded. */
dv_tensors dv_evaluate_subject(dv_scope *scope, dv_tensors inputs, void *subject);
/* Stores tensors in the places of those of `layout`; DV_NONE reads as zeros. */
void dv_flatten_like(dv_scope *scope, const dv_flattening *layout, dv_tensors tensors,
                     double *values);
/* The inverse, in new tensors. Those that have no place in `layout` are DV_NONE. */
dv_tensor **dv_unflatten_like(dv_scope *scope, const dv_flattening *layout, const double *values,
                              dv_dtype precision, dv_arrangement arrangement);
/* Fills in a reference that is zero, or only coarse. False after an error, or if the function is
 * not finite near the point. */
bool dv_measure_reference(dv_scope *scope, const dv_subject *subject, dv_reference *reference);

/* ---- comparison.c ---- */

/* One way to run reverse mode. */
typedef struct {
    const char *name;
    int64_t only_input; /* the one that requires grad, or DV_ALL_TENSORS */
    unsigned backward_flags;
    dv_dtype dtype;
    dv_arrangement arrangement;
} dv_variant;

void dv_compare_reverse(dv_scope *scope, const dv_reference *reference, const dv_variant *variant,
                        dv_finding *finding);
/* Puts the Jacobian by reverse mode in place of that by differences. */
void dv_trust_reverse(dv_scope *scope, dv_reference *reference, const dv_variant *variant);
void dv_compare_forward(dv_scope *scope, const dv_reference *reference, dv_finding *finding);

/* ---- batched.c: each fails if the check does ---- */

/* Compares the values, tangents and gradients under vmap with those of a loop, with all inputs
 * batched and with each alone. */
void dv_compare_with_loop(dv_scope *scope, const dv_subject *subject);
void dv_check_empty_batch(dv_scope *scope, const dv_subject *subject);
/* Whether some choice of batched inputs gives a batched output by batching rules alone. */
bool dv_runs_without_loop(const dv_subject *subject);

/* ---- gradcheck.c ---- */

/* Stops at the first finding, or at an error, which then says what was being checked. */
dv_finding dv_check_subject(dv_scope *scope, const dv_subject *subject);

/* Names input or output `index` of the function in a message. */
typedef dv_text dv_namer(const void *context, bool is_output, int64_t index);

/* Records the finding as an error. */
void dv_report_finding(dv_scope *scope, const dv_finding *finding, int64_t input_count,
                       dv_namer *namer, const void *context);

#endif
