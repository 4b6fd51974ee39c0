/* Comparing each mode with the reference. Both modes multiply a vector of weights on one side of
 * the Jacobian into a vector on the other: first each element alone, then all with random weights.
 */
#include "extras/check/check.h"

#include <math.h>

typedef struct {
    double absolute;
    double relative;
} tolerance;

typedef struct comparison comparison;
struct comparison {
    const dv_reference *reference;
    dv_finding *finding;
    /* Stores the product for weights that are zero outside one tensor, or DV_ALL_TENSORS. */
    void (*multiply)(dv_scope *scope, const comparison *run, int64_t tensor);
    const dv_flattening *weighted;
    const dv_flattening *produced;
    double *weights;
    double *product;
    tolerance allowed;

    /* The graph, in reverse mode. */
    const dv_variant *variant;
    dv_tensors leaves;
    dv_tensors outputs;
};

static tolerance tolerance_for(const dv_reference *reference, dv_dtype dtype) {
    if (dtype == DV_FLOAT32 || reference->is_coarse)
        return (tolerance){1e-4 * (1 + reference->steepest), 1e-3};
    return (tolerance){1e-7, 1e-6};
}

static dv_location locate(const dv_flattening *flat, int64_t index) {
    if (index == DV_ALL_TENSORS)
        return (dv_location){DV_ALL_TENSORS, 0, ""};
    int64_t tensor = 0;
    while (flat->starts[tensor + 1] <= index)
        tensor++;
    index -= flat->starts[tensor];
    if (!dv_dtype_is_complex(flat->tensors.items[tensor]->dtype))
        return (dv_location){tensor, index, ""};
    return (dv_location){tensor, index / 2,
                         index % 2 ? "the imaginary part of " : "the real part of "};
}

static void compare_element(const comparison *run, int64_t probe, int64_t element) {
    const dv_reference *reference = run->reference;
    dv_finding *finding = run->finding;
    double expected = 0;
    double doubt = 0;
    double allowed = 0;
    int64_t end = probe == DV_ALL_TENSORS ? run->weighted->size : probe + 1;
    for (int64_t i = probe == DV_ALL_TENSORS ? 0 : probe; i < end; i++) {
        int64_t cell = finding->is_forward ? element * reference->inputs.size + i
                                           : i * reference->inputs.size + element;
        double slope = reference->slopes[cell];
        expected += run->weights[i] * slope;
        doubt += run->weights[i] * reference->doubts[cell];
        allowed += run->weights[i] * (run->allowed.absolute + run->allowed.relative * fabs(slope));
    }
    double error = fabs(run->product[element] - expected);
    if (error <= allowed)
        return;
    finding->kind = error <= allowed + doubt ? DV_FOUND_DOUBT : DV_FOUND_MISMATCH;
    finding->input = locate(&reference->inputs, finding->is_forward ? probe : element);
    finding->output = locate(&reference->outputs, finding->is_forward ? element : probe);
    finding->computed = run->product[element];
    finding->expected = expected;
}

static void compare_product(dv_scope *scope, const comparison *run, int64_t probe) {
    dv_frame frame = dv_enter_frame(scope);
    run->multiply(scope, run, locate(run->weighted, probe).tensor);
    dv_leave_frame(scope, &frame, 0);

    int64_t only = run->variant ? run->variant->only_input : DV_ALL_TENSORS;
    int64_t start = only == DV_ALL_TENSORS ? 0 : run->produced->starts[only];
    int64_t end = only == DV_ALL_TENSORS ? run->produced->size : run->produced->starts[only + 1];
    for (int64_t i = start; i < end && dv_check_goes_on(scope, run->finding); i++)
        compare_element(run, probe, i);
}

static void compare_products(dv_scope *scope, comparison *run) {
    int64_t count = run->weighted->size;
    run->weights = dv_scratch_zeroed(scope, count, sizeof(double));
    run->product = dv_scratch_zeroed(scope, run->produced->size, sizeof(double));
    for (int64_t probe = 0; probe < count && dv_check_goes_on(scope, run->finding); probe++) {
        run->weights[probe] = 1;
        compare_product(scope, run, probe);
        run->weights[probe] = 0;
    }
    if (!dv_check_goes_on(scope, run->finding))
        return;
    const dv_tensor *weights = dv_sample_tensor(scope, DV_SHAPE(count), 0.25, 2);
    if (dv_read_f64(scope, weights, run->weights, count) == DV_OK)
        compare_product(scope, run, DV_ALL_TENSORS);
}

static void multiply_in_reverse(dv_scope *scope, const comparison *run, int64_t tensor) {
    const dv_variant *variant = run->variant;
    dv_tensor **seeds =
        dv_unflatten_like(scope, run->weighted, run->weights, variant->dtype, variant->arrangement);
    dv_tensor **outputs = dv_scratch(scope, run->outputs.count, sizeof(dv_tensor *));
    dv_tensor **gradients = dv_scratch(scope, run->leaves.count, sizeof(dv_tensor *));
    if (!dv_is_usable(scope))
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < run->outputs.count; i++) {
        if (seeds[i] != DV_NONE && (tensor == DV_ALL_TENSORS || tensor == i)) {
            outputs[count] = run->outputs.items[i];
            seeds[count++] = seeds[i];
        }
    }
    for (int64_t i = 0; i < run->leaves.count; i++)
        gradients[i] = DV_NONE;
    int64_t first = variant->only_input == DV_ALL_TENSORS ? 0 : variant->only_input;
    dv_tensors inputs = {run->leaves.items + first,
                         variant->only_input == DV_ALL_TENSORS ? run->leaves.count : 1};
    if (dv_grad(scope, (dv_tensors){outputs, count}, inputs, (dv_tensors){seeds, count},
                variant->backward_flags, gradients + first) == DV_OK)
        dv_flatten_like(scope, run->produced, (dv_tensors){gradients, run->leaves.count},
                        run->product);
}

/* A kernel that misreads a layout can still have a gradient that matches. */
static void compare_values(dv_scope *scope, const comparison *run) {
    const dv_flattening *expected = &run->reference->outputs;
    double *values = dv_scratch_zeroed(scope, expected->size, sizeof(double));
    dv_flatten_like(scope, expected, run->outputs, values);
    for (int64_t i = 0; i < expected->size && dv_is_usable(scope); i++)
        if (!(fabs(values[i] - expected->values[i]) <=
              run->allowed.absolute + run->allowed.relative * fabs(expected->values[i])))
            dv_fail(scope, DV_ERROR_AUTOGRAD, "a value of the function changes from %.9g to %.9g",
                    expected->values[i], values[i]);
}

/* Records the graph. */
static comparison start_reverse(dv_scope *scope, const dv_reference *reference,
                                const dv_variant *variant) {
    const dv_flattening *inputs = &reference->inputs;
    dv_tensor **leaves =
        dv_unflatten_like(scope, inputs, inputs->values, variant->dtype, variant->arrangement);
    for (int64_t i = 0; leaves && i < inputs->tensors.count; i++)
        if (variant->only_input == DV_ALL_TENSORS || variant->only_input == i)
            dv_set_requires_grad(scope, leaves[i], true);
    comparison run = {
        .reference = reference,
        .multiply = multiply_in_reverse,
        .weighted = &reference->outputs,
        .produced = inputs,
        .allowed = tolerance_for(reference, variant->dtype),
        .variant = variant,
        .leaves = {leaves, inputs->tensors.count},
    };
    run.outputs = dv_evaluate_subject(scope, run.leaves, (void *)reference->subject);
    return run;
}

void dv_compare_reverse(dv_scope *scope, const dv_reference *reference, const dv_variant *variant,
                        dv_finding *finding) {
    if (!dv_check_goes_on(scope, finding))
        return;
    finding->is_forward = false;
    finding->variant = variant->name;
    dv_frame frame = dv_enter_frame(scope);
    comparison run = start_reverse(scope, reference, variant);
    run.finding = finding;
    compare_values(scope, &run);
    compare_products(scope, &run);
    dv_leave_frame(scope, &frame, 0);
}

void dv_trust_reverse(dv_scope *scope, dv_reference *reference, const dv_variant *variant) {
    int64_t columns = reference->inputs.size;
    dv_frame frame = dv_enter_frame(scope);
    comparison run = start_reverse(scope, reference, variant);
    run.weights = dv_scratch_zeroed(scope, reference->outputs.size, sizeof(double));
    reference->steepest = 0;
    for (int64_t row = 0; row < reference->outputs.size && dv_is_usable(scope); row++) {
        run.weights[row] = 1;
        run.product = reference->slopes + row * columns;
        multiply_in_reverse(scope, &run, locate(run.weighted, row).tensor);
        run.weights[row] = 0;
        for (int64_t column = 0; column < columns; column++) {
            reference->doubts[row * columns + column] = 0;
            reference->steepest = fmax(reference->steepest, fabs(run.product[column]));
        }
    }
    dv_leave_frame(scope, &frame, 0);
}

static void multiply_forward(dv_scope *scope, const comparison *run, int64_t tensor) {
    const dv_flattening *inputs = run->weighted;
    int64_t count = inputs->tensors.count;
    dv_tensor **primals =
        dv_unflatten_like(scope, inputs, inputs->values, DV_FLOAT64, DV_ROW_MAJOR);
    dv_tensor **tangents = dv_unflatten_like(scope, inputs, run->weights, DV_FLOAT64, DV_ROW_MAJOR);
    for (int64_t i = 0; tangents && i < count; i++)
        if (tensor != DV_ALL_TENSORS && tensor != i)
            tangents[i] = DV_NONE;
    dv_tensors outputs;
    dv_tensors slopes;
    if (dv_jvp(scope, dv_evaluate_subject, (void *)run->reference->subject,
               (dv_tensors){primals, count}, (dv_tensors){tangents, count}, &outputs,
               &slopes) == DV_OK)
        dv_flatten_like(scope, run->produced, slopes, run->product);
}

void dv_compare_forward(dv_scope *scope, const dv_reference *reference, dv_finding *finding) {
    if (!dv_check_goes_on(scope, finding))
        return;
    finding->is_forward = true;
    finding->variant = "";
    comparison run = {
        .reference = reference,
        .finding = finding,
        .multiply = multiply_forward,
        .weighted = &reference->inputs,
        .produced = &reference->outputs,
        .allowed = tolerance_for(reference, DV_FLOAT64),
    };
    compare_products(scope, &run);
}
