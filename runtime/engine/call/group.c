/* The fusion of a run of elementwise operations, where it gives what they would. */
#include "engine/call/group.h"
#include "engine/call/ops.h"
#include "loops/elementwise/elementwise.h"

dv_layout dv_layout_of(const dv_tensor *tensor) {
    return (dv_layout){tensor->data, dv_sizes_of(tensor), dv_strides_of(tensor),
                       tensor->dtype == DV_BOOL};
}

dv_dtype dv_check_group_inputs(const dv_scope *scope, const dv_group *group, const dv_value *in) {
    dv_dtype dtype = DV_NO_DTYPE;
    if (!dv_is_usable(scope))
        return DV_NO_DTYPE;
    for (uint32_t rest = group->numbers | group->conditions; rest; rest &= rest - 1) {
        int i = dv_first_bit(rest);
        const dv_tensor *tensor = in[i].tensor;
        if (tensor == DV_NONE && group->optional & dv_bit(i))
            continue;
        if (!tensor || tensor == DV_NONE || tensor->is_wrapped_number ||
            !dv_suits_fusion(scope, tensor))
            return DV_NO_DTYPE;
        if (!dtype && group->numbers & dv_bit(i))
            dtype = tensor->dtype;
        if (tensor->dtype != (group->numbers & dv_bit(i) ? dtype : DV_BOOL))
            return DV_NO_DTYPE;
    }
    for (int i = 0; i < group->kernel.input_count; i++)
        if (!in[group->kernel.inputs[i]].tensor->storage &&
            in[group->kernel.inputs[i]].tensor != DV_NONE)
            return DV_NO_DTYPE;
    for (uint32_t rest = group->absent; rest; rest &= rest - 1)
        if (!dv_is_symbolic_zero(in[dv_first_bit(rest)].tensor))
            return DV_NO_DTYPE;
    for (uint32_t rest = group->required; rest; rest &= rest - 1)
        if (!in[dv_first_bit(rest)].boolean)
            return DV_NO_DTYPE;
    for (uint32_t rest = group->scalars; rest; rest &= rest - 1)
        if (in[dv_first_bit(rest)].scalar.kind == DV_SCALAR_COMPLEX)
            return DV_NO_DTYPE;
    return dv_dtype_is_floating(dtype) ? dtype : DV_NO_DTYPE;
}

/* Gives a gradient that the fusion could not sum, or did not store, its shape. */
static dv_tensor *finish_gradient(dv_scope *scope, dv_tensor *gradient, dv_dtype dtype,
                                  dv_ints shape) {
    if (!gradient)
        return dv_symbolic_zero(scope, dtype, shape);
    dv_tensor *sum = dv_sum_if_needed(scope, gradient, shape);
    if (sum != gradient)
        dv_drop(scope, gradient);
    return sum;
}

static bool find_gradient_shape(dv_joint_shape *target, const dv_joint_shape *whole,
                                const dv_group_output *output, const dv_value *in) {
    (void)whole;
    return output->summed_to && dv_join_shapes(target, in, output->summed_to);
}

typedef bool target_finder(dv_joint_shape *target, const dv_joint_shape *whole,
                           const dv_group_output *output, const dv_value *in);

/* Returns the elements of the whole shape, or -1 if the fusion does not apply. */
static int64_t run_group(dv_scope *scope, const dv_group *group, const dv_value *in,
                         dv_tensor **out, target_finder *find_target) {
    dv_joint_shape whole;
    dv_joint_shape target;
    dv_dtype dtype = dv_check_group_inputs(scope, group, in);
    if (!dtype || !dv_find_group_shape(&whole, group, in))
        return -1;
    for (int i = 0; i < group->kernel.output_count; i++)
        if (dv_is_output_wanted(&group->outputs[i], in) &&
            !dv_has_tiers_of_fusion(scope, &group->kernel, in, group->outputs[i].sources))
            return -1;
    dv_ints shape = dv_joint_sizes(&whole);
    int64_t numel = dv_checked_numel(scope, dtype, shape);
    for (int i = 0; i < group->kernel.output_count; i++) {
        const dv_group_output *output = &group->outputs[i];
        bool sums = find_target(&target, &whole, output, in) &&
                    dv_sums_within_fusion(shape, numel, dv_joint_sizes(&target));
        out[i] =
            !dv_is_output_wanted(output, in)
                ? NULL
                : dv_new_fusion_output(scope, &group->kernel, in, output->is_bool ? DV_BOOL : dtype,
                                       sums ? dv_joint_sizes(&target) : shape);
    }
    if (dv_is_usable(scope))
        dv_run_fused_over(scope, &group->kernel, dtype, in, shape, numel, out);
    for (int i = 0; i < group->kernel.output_count; i++)
        if (find_gradient_shape(&target, &whole, &group->outputs[i], in))
            out[i] = finish_gradient(scope, out[i], dtype, dv_joint_sizes(&target));
    return dv_is_usable(scope) ? numel : 0;
}

bool dv_run_group(dv_scope *scope, const dv_group *group, const dv_value *in, dv_tensor **out) {
    return run_group(scope, group, in, out, find_gradient_shape) >= 0;
}

static void divide_totals(dv_tensor *totals, int64_t count) {
    for (int64_t i = 0; i < totals->numel; i++)
        if (totals->dtype == DV_FLOAT64)
            ((double *)totals->data)[i] /= (double)count;
        else
            ((float *)totals->data)[i] /= (float)count;
}

bool dv_run_summing_group(dv_scope *scope, const dv_group *group, const dv_value *in,
                          dv_tensor **out) {
    if (!dv_is_usable(scope) || scope->batch)
        return dv_run_group(scope, group, in, out);
    int64_t numel = run_group(scope, group, in, out, dv_find_sum_shape);
    for (int i = 0; numel > 0 && i < group->kernel.output_count; i++)
        if (group->outputs[i].is_mean && out[i]->numel < numel)
            divide_totals(out[i], numel / out[i]->numel);
    return numel >= 0;
}
