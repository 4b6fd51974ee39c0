/* The Jacobian by finite differences. */
#include "extras/check/check.h"
#include "heap/sparse.h"
#include "loops/copy.h"
#include "transforms/transforms.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Near the cube root of each epsilon, where truncation and rounding errors balance. */
static const double FINE_STEP = 0x1p-20;
static const double COARSE_STEP = 0x1p-7;

static dv_tensors made_dense(dv_scope *scope, dv_tensors tensors) {
    dv_tensor **dense = dv_scratch(scope, tensors.count, sizeof(dv_tensor *));
    if (!dense)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < tensors.count; i++)
        dense[i] = dv_dense_if_needed(scope, tensors.items[i]);
    return (dv_tensors){dense, dv_is_usable(scope) ? tensors.count : 0};
}

dv_tensors dv_evaluate_subject(dv_scope *scope, dv_tensors inputs, void *subject) {
    const dv_subject *checked = subject;
    if (scope)
        dv_seed_generator(scope->generator, checked->seed);
    return made_dense(scope, dv_apply_function(scope, checked->function, checked->context, inputs));
}

dv_tensor *dv_with_imaginary_parts(dv_scope *scope, const dv_tensor *real) {
    dv_tensor *result = dv_copy_of_elements(scope, real, DV_COMPLEX128);
    const dv_tensor *draws = dv_sample_tensor(scope, dv_shape(real), -1, 1);
    for (int64_t i = 0; dv_is_usable(scope) && i < result->numel; i++)
        ((double *)result->data)[2 * i + 1] = ((const double *)draws->data)[i];
    return result;
}

static int64_t size_in(const dv_flattening *layout, int64_t index) {
    return layout->starts[index + 1] - layout->starts[index];
}

void dv_flatten_like(dv_scope *scope, const dv_flattening *layout, dv_tensors tensors,
                     double *values) {
    if (tensors.count != layout->tensors.count)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the function gave %" PRId64 " outputs, then %" PRId64,
                layout->tensors.count, tensors.count);
    tensors = made_dense(scope, tensors);
    for (int64_t i = 0; i < tensors.count && dv_is_usable(scope); i++) {
        double *start = values + layout->starts[i];
        const dv_tensor *model = layout->tensors.items[i];
        if (tensors.items[i] == DV_NONE || size_in(layout, i) == 0)
            memset(start, 0, (size_t)size_in(layout, i) * sizeof *start);
        else if (dv_read(scope, tensors.items[i], dv_with_precision(model->dtype, DV_FLOAT64),
                         start, model->numel) != DV_OK)
            return;
    }
}

static dv_flattening flatten(dv_scope *scope, dv_tensors tensors) {
    dv_flattening flat = {tensors, dv_scratch(scope, tensors.count + 1, sizeof(int64_t)), 0, NULL};
    if (!flat.starts)
        return flat;
    flat.starts[0] = 0;
    for (int64_t i = 0; i < tensors.count; i++) {
        const dv_tensor *tensor = tensors.items[i];
        if (dv_dtype_is_differentiable(tensor->dtype))
            flat.size += tensor->numel * (dv_dtype_is_complex(tensor->dtype) ? 2 : 1);
        flat.starts[i + 1] = flat.size;
    }
    flat.values = dv_scratch(scope, flat.size, sizeof(double));
    if (flat.values)
        dv_flatten_like(scope, &flat, tensors, flat.values);
    return flat;
}

/* A copy in every other place of a storage whose gaps are NaN, to expose any read of them. */
static dv_tensor *scatter(dv_scope *scope, const dv_tensor *tensor, dv_dtype dtype,
                          dv_arrangement arrangement) {
    int64_t strides[DV_MAX_RANK];
    int64_t stride = arrangement == DV_SPACED ? 2 : 1;
    for (int i = 0; i < tensor->rank; i++) {
        int dim = arrangement == DV_COLUMN_MAJOR ? i : tensor->rank - 1 - i;
        strides[dim] = stride;
        stride *= tensor->sizes[dim];
    }
    dv_tensor *storage = dv_new_tensor(scope, dtype, DV_SHAPE(stride + 1));
    dv_fill_elements(storage, dv_float(NAN));
    dv_tensor *copy =
        dv_new_view(scope, storage, dv_sizes_of(tensor), (dv_ints){strides, tensor->rank}, 1);
    dv_copy_elements(scope, copy, tensor);
    return copy;
}

dv_tensor **dv_unflatten_like(dv_scope *scope, const dv_flattening *layout, const double *values,
                              dv_dtype precision, dv_arrangement arrangement) {
    dv_tensor **tensors = dv_scratch(scope, layout->tensors.count, sizeof(dv_tensor *));
    for (int64_t i = 0; i < layout->tensors.count && dv_is_usable(scope); i++) {
        const dv_tensor *model = layout->tensors.items[i];
        tensors[i] = DV_NONE;
        if (!dv_dtype_is_differentiable(model->dtype))
            continue;
        dv_dtype dtype = dv_with_precision(model->dtype, precision);
        dv_tensor *tensor = dv_from_data(scope, dv_with_precision(dtype, DV_FLOAT64),
                                         values + layout->starts[i], dv_sizes_of(model));
        if (tensor)
            tensors[i] = arrangement == DV_ROW_MAJOR ? dv_packed(scope, tensor, dtype)
                                                     : scatter(scope, tensor, dtype, arrangement);
    }
    return dv_is_usable(scope) ? tensors : NULL;
}

static dv_tensors evaluate_at_values(dv_scope *scope, const dv_reference *reference) {
    const dv_flattening *inputs = &reference->inputs;
    dv_tensor **copies = dv_unflatten_like(scope, inputs, inputs->values, DV_FLOAT64, DV_ROW_MAJOR);
    return dv_evaluate_subject(scope, (dv_tensors){copies, inputs->tensors.count},
                               (void *)reference->subject);
}

static void evaluate_moved(dv_scope *scope, const dv_reference *reference, int64_t column,
                           double distance, double *values) {
    double *input = &reference->inputs.values[column];
    double original = *input;
    dv_frame frame = dv_enter_frame(scope);
    *input += distance;
    dv_flatten_like(scope, &reference->outputs, evaluate_at_values(scope, reference), values);
    *input = original;
    dv_leave_frame(scope, &frame, 0);
}

/* A kink within the step parts the two one-sided slopes by twice the error that it causes. */
static bool measure_column(dv_scope *scope, dv_reference *reference, int64_t column, double *above,
                           double *below) {
    double step = reference->is_coarse ? COARSE_STEP : FINE_STEP;
    double epsilon = reference->is_coarse ? FLT_EPSILON : DBL_EPSILON;
    evaluate_moved(scope, reference, column, step, above);
    evaluate_moved(scope, reference, column, -step, below);
    if (!dv_is_usable(scope))
        return false;
    for (int64_t row = 0; row < reference->outputs.size; row++) {
        double center = reference->outputs.values[row];
        double slope = (above[row] - below[row]) / (2 * step);
        if (!isfinite(slope) || !isfinite(center))
            return false;
        int64_t cell = row * reference->inputs.size + column;
        reference->slopes[cell] = slope;
        reference->doubts[cell] =
            (fabs(above[row] + below[row] - 2 * center) + 4 * epsilon * fabs(center)) / step;
        reference->steepest = fmax(reference->steepest, fabs(slope));
    }
    return true;
}

bool dv_measure_reference(dv_scope *scope, const dv_subject *subject, dv_reference *reference) {
    reference->subject = subject;
    reference->inputs = flatten(scope, subject->inputs);
    dv_tensors outputs = evaluate_at_values(scope, reference);
    reference->outputs = flatten(scope, outputs);
    for (int64_t i = 0; i < outputs.count; i++)
        reference->is_coarse |= dv_real_dtype(outputs.items[i]->dtype) == DV_FLOAT32;

    int64_t rows = reference->outputs.size;
    size_t row_size = (size_t)reference->inputs.size * sizeof(double);
    reference->slopes = dv_scratch(scope, rows, row_size);
    reference->doubts = dv_scratch(scope, rows, row_size);
    double *above = dv_scratch_zeroed(scope, rows, sizeof(double));
    double *below = dv_scratch_zeroed(scope, rows, sizeof(double));
    for (int64_t column = 0; column < reference->inputs.size; column++)
        if (!measure_column(scope, reference, column, above, below))
            return false;
    return dv_is_usable(scope);
}
