/* Comparing vmap with a loop, both inside differentiation and outside it. */
#include "engine/call/ops.h"
#include "extras/check/check.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>
#include <math.h>

enum { SAMPLE_COUNT = 3 };

/* Small enough to stay in a domain, and far above the tolerance, so that mixed-up samples show. */
static const double SPREAD = 0x1p-8;
static const double FINE_TOLERANCE = 1e-9;
static const double COARSE_TOLERANCE = 1e-5;

/* A function, and what one of the transforms below does to it. */
typedef struct {
    dv_function *function;
    void *context;
    dv_ints dims; /* per input, 0 or DV_NOT_BATCHED */
    bool loops;
    bool has_tangents;
} transformed;

static dv_tensor **new_list(dv_scope *scope, int64_t count) {
    return dv_scratch_zeroed(scope, count, sizeof(dv_tensor *));
}

static dv_tensors loop(dv_scope *scope, dv_tensors inputs, const transformed *how) {
    dv_tensors results[SAMPLE_COUNT];
    dv_tensor **sample = new_list(scope, inputs.count);
    for (int index = 0; index < SAMPLE_COUNT; index++) {
        for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
            sample[i] = inputs.items[i];
            dv_tensors all = how->dims.items[i] == 0 ? dv_unstacked(scope, sample[i]) : inputs;
            if (how->dims.items[i] == 0 && all.count > 0)
                sample[i] = dv_recorded_copy(scope, all.items[index]);
        }
        results[index] = dv_apply_function(scope, how->function, how->context,
                                           (dv_tensors){sample, inputs.count});
    }
    dv_tensor **outputs = new_list(scope, results[0].count);
    for (int64_t i = 0; i < results[0].count && dv_is_usable(scope); i++) {
        dv_tensor *samples[SAMPLE_COUNT];
        for (int index = 0; index < SAMPLE_COUNT; index++)
            samples[index] = i < results[index].count ? results[index].items[i] : NULL;
        outputs[i] = samples[0] == DV_NONE ? DV_NONE
                                           : dv_stacked(scope, (dv_tensors){samples, SAMPLE_COUNT});
    }
    return (dv_tensors){outputs, results[0].count};
}

static dv_tensors mapped(dv_scope *scope, dv_tensors inputs, void *context) {
    const transformed *how = context;
    return how->loops ? loop(scope, inputs, how)
                      : dv_vmap_with(scope, how->function, how->context, inputs, how->dims,
                                     DV_EMPTY(dv_ints), DV_SAME_RANDOMNESS);
}

/* A seed or a tangent that differs between elements, and between the samples of a batched tensor.
 */
static dv_tensor *direction_like(dv_scope *scope, dv_tensor *tensor) {
    dv_modes modes = dv_switch_modes(scope, false, NULL);
    dv_tensor *ramp = dv_new_tensor(scope, DV_FLOAT64, dv_sizes_of(tensor));
    for (int64_t i = 0; i < dv_numel(ramp); i++)
        ((double *)ramp->data)[i] = sin((double)i + 1);
    dv_tensor *direction =
        dv_cast_if_needed(scope, dv_recorded_sum(scope, tensor, ramp), tensor->dtype);
    scope->modes = modes;
    return direction;
}

static dv_tensor *or_zeros(dv_scope *scope, dv_tensor *derivative, const dv_tensor *like) {
    return derivative != DV_NONE || like == DV_NONE
               ? derivative
               : dv_new_zeroed(scope, like->dtype, dv_sizes_of(like));
}

/* The outputs, their tangents, and the gradients of the inputs. */
static dv_tensors differentiated(dv_scope *scope, dv_tensors inputs, void *context) {
    const transformed *how = context;
    dv_tensor **leaves = new_list(scope, inputs.count);
    dv_tensor **tangents = new_list(scope, inputs.count);
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
        leaves[i] = dv_set_requires_grad(scope, dv_recorded_copy(scope, inputs.items[i]), true);
        tangents[i] = how->has_tangents ? direction_like(scope, inputs.items[i]) : DV_NONE;
    }
    dv_tensors values;
    dv_tensors slopes;
    if (dv_jvp(scope, how->function, how->context, (dv_tensors){leaves, inputs.count},
               (dv_tensors){tangents, inputs.count}, &values, &slopes) != DV_OK)
        return DV_EMPTY(dv_tensors);

    dv_tensor **all = new_list(scope, 2 * values.count + inputs.count);
    dv_tensor **roots = new_list(scope, values.count);
    dv_tensor **seeds = new_list(scope, values.count);
    int64_t root_count = 0;
    for (int64_t i = 0; i < values.count && dv_is_usable(scope); i++) {
        all[i] = values.items[i];
        all[values.count + i] = or_zeros(scope, slopes.items[i], all[i]);
        if (dv_dtype_is_differentiable(all[i]->dtype)) {
            roots[root_count] = all[i];
            seeds[root_count++] = direction_like(scope, all[i]);
        }
    }
    dv_tensor **gradients = all ? all + 2 * values.count : NULL;
    if (dv_grad(scope, (dv_tensors){roots, root_count}, (dv_tensors){leaves, inputs.count},
                (dv_tensors){seeds, root_count}, 0, gradients) == DV_OK &&
        gradients)
        for (int64_t i = 0; i < inputs.count; i++)
            gradients[i] = or_zeros(scope, gradients[i], inputs.items[i]);
    return (dv_tensors){all, 2 * values.count + inputs.count};
}

static void compare_elements(dv_scope *scope, dv_tensor *found, dv_tensor *expected) {
    if (found->dtype != expected->dtype || !dv_shapes_equal(dv_shape(found), dv_shape(expected)))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "it is %s, but a loop gives %s", dv_describe(found).text,
                dv_describe(expected).text);
    if (found == DV_NONE || !dv_is_usable(scope))
        return;
    double tolerance =
        dv_real_dtype(found->dtype) == DV_FLOAT32 ? COARSE_TOLERANCE : FINE_TOLERANCE;
    const double *left = dv_data(dv_packed(scope, found, DV_COMPLEX128));
    const double *right = dv_data(dv_packed(scope, expected, DV_COMPLEX128));
    for (int64_t i = 0; i < 2 * found->numel && dv_is_usable(scope); i++)
        if (left[i] != right[i] && !(isnan(left[i]) && isnan(right[i])) &&
            !(fabs(left[i] - right[i]) <= tolerance * (1 + fmin(fabs(left[i]), fabs(right[i])))))
            dv_fail(scope, DV_ERROR_AUTOGRAD, "element %" PRId64 " is %.9g, but a loop gives %.9g",
                    i / 2, left[i], right[i]);
}

/* `map` is the one of the two transforms that `outer` stands for or calls. */
static void compare(dv_scope *scope, dv_function *outer, transformed *how, transformed *map,
                    dv_tensors inputs) {
    map->loops = true;
    dv_tensors expected = dv_apply_function(scope, outer, how, inputs);
    map->loops = false;
    dv_tensors found = dv_apply_function(scope, outer, how, inputs);
    int64_t outputs = (expected.count - inputs.count) / 2;
    for (int64_t i = 0; i < found.count && i < expected.count && dv_is_usable(scope); i++) {
        compare_elements(scope, found.items[i], expected.items[i]);
        if (i < 2 * outputs)
            dv_explain_error(scope, "%soutput %" PRId64, i < outputs ? "" : "the tangent of ",
                             i % outputs);
        else
            dv_explain_error(scope, "the gradient of input %" PRId64, i - 2 * outputs);
    }
}

/* The inputs, with `count` samples near each that is chosen. */
static dv_tensors spread_inputs(dv_scope *scope, dv_tensors inputs, int64_t chosen, int64_t count,
                                dv_ints *dims) {
    dv_tensor **spread = new_list(scope, inputs.count);
    int64_t *items = dv_scratch(scope, inputs.count, sizeof *items);
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
        items[i] = chosen == DV_ALL_TENSORS || chosen == i ? 0 : DV_NOT_BATCHED;
        dv_ints shape = dv_joined_shapes(scope, DV_SHAPE(count), dv_shape(inputs.items[i]));
        dv_modes modes = dv_switch_modes(scope, false, NULL);
        spread[i] = items[i] == 0
                        ? dv_recorded_product(scope, inputs.items[i],
                                              dv_sample_tensor(scope, shape, 1 - SPREAD, 1))
                        : dv_recorded_copy(scope, inputs.items[i]);
        scope->modes = modes;
    }
    *dims = (dv_ints){items, inputs.count};
    return (dv_tensors){spread, inputs.count};
}

static void check_choice(dv_scope *scope, const dv_subject *subject, int64_t chosen) {
    transformed inner = {dv_evaluate_subject, (void *)subject,
                         .has_tangents = subject->flags & DV_CHECK_FORWARD_MODE};
    dv_tensors inputs = spread_inputs(scope, subject->inputs, chosen, SAMPLE_COUNT, &inner.dims);
    transformed outer = inner;
    outer.context = &inner;
    outer.function = differentiated;
    compare(scope, mapped, &outer, &outer, inputs);
    if (dv_explain_error(scope, "vmap of derivatives") != DV_OK)
        return;
    outer.function = mapped;
    compare(scope, differentiated, &outer, &inner, inputs);
    dv_explain_error(scope, "derivatives of vmap");
}

void dv_compare_with_loop(dv_scope *scope, const dv_subject *subject) {
    dv_generator generator = *scope->generator;
    dv_modes modes = dv_switch_modes(scope, true, NULL);
    int64_t alone = subject->inputs.count > 1 ? subject->inputs.count : 0;
    for (int64_t chosen = DV_ALL_TENSORS; chosen < alone && dv_is_usable(scope); chosen++) {
        dv_frame frame = dv_enter_frame(scope);
        check_choice(scope, subject, chosen);
        dv_leave_frame(scope, &frame, 0);
        if (chosen != DV_ALL_TENSORS)
            dv_explain_error(scope, "with only input %" PRId64 " batched", chosen);
    }
    scope->modes = modes;
    *scope->generator = generator;
}

void dv_check_empty_batch(dv_scope *scope, const dv_subject *subject) {
    if (!dv_is_usable(scope))
        return;
    transformed inner = {dv_evaluate_subject, (void *)subject, .loops = false};
    dv_tensors inputs = spread_inputs(scope, subject->inputs, DV_ALL_TENSORS, 0, &inner.dims);
    dv_tensors found = dv_vmap(scope, differentiated, &inner, inputs);
    for (int64_t i = 0; i < found.count; i++)
        if (found.items[i]->numel != 0)
            dv_fail(scope, DV_ERROR_AUTOGRAD, "it gives %s", dv_describe(found.items[i]).text);
    dv_explain_error(scope, "vmap over no samples");
}

bool dv_runs_without_loop(const dv_subject *subject) {
    bool succeeds = false;
    for (int64_t chosen = DV_ALL_TENSORS; chosen <= subject->inputs.count && !succeeds; chosen++) {
        dv_scope *root = dv_scope_open(NULL);
        dv_scope *tier = dv_vmap_open(root, SAMPLE_COUNT, DV_FORBID_LOOPS | DV_SAME_RANDOMNESS);
        dv_ints dims = DV_EMPTY(dv_ints);
        dv_tensors inputs = DV_EMPTY(dv_tensors);
        if (tier)
            inputs = spread_inputs(root, subject->inputs, chosen, SAMPLE_COUNT, &dims);
        dv_tensor **samples = dv_is_usable(root) ? new_list(tier, inputs.count) : NULL;
        for (int64_t i = 0; samples && i < inputs.count; i++)
            samples[i] = dims.items[i] == 0 ? dv_batch(tier, inputs.items[i], 0) : inputs.items[i];
        dv_tensors outputs =
            dv_evaluate_subject(tier, (dv_tensors){samples, inputs.count}, (void *)subject);
        for (int64_t i = 0; i < outputs.count; i++)
            succeeds |= dv_is_batched(outputs.items[i]);
        dv_scope_close(tier);
        dv_scope_close(root);
    }
    return succeeds;
}
