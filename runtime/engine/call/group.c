/* The fusion of a run of elementwise operations, where it gives what they would. */
#include "engine/call/ops.h"
#include "loops/elementwise/elementwise.h"

typedef struct {
    int64_t sizes[DV_MAX_RANK]; /* the last `rank` of them */
    int rank;
} joint_shape;

static dv_ints sizes_of(const joint_shape *shape) {
    return (dv_ints){shape->sizes + DV_MAX_RANK - shape->rank, shape->rank};
}

/* False if the tensors do not broadcast. */
static bool broadcast(joint_shape *shape, const dv_value *in, uint32_t tensors) {
    shape->rank = 0;
    for (; tensors; tensors &= tensors - 1) {
        const dv_tensor *tensor = in[dv_first_bit(tensors)].tensor;
        for (int back = 1; back <= tensor->rank; back++) {
            int64_t size = tensor->sizes[tensor->rank - back];
            int64_t *joint = &shape->sizes[DV_MAX_RANK - back];
            if (back > shape->rank || *joint == 1)
                *joint = size;
            else if (size != 1 && size != *joint)
                return false;
        }
        shape->rank = tensor->rank > shape->rank ? tensor->rank : shape->rank;
    }
    return true;
}

/* The dtype of the fusion, or DV_NO_DTYPE if the inputs are not of the kinds that it takes. */
static dv_dtype check_inputs(const dv_scope *scope, const dv_group *group, const dv_value *in) {
    dv_dtype dtype = DV_NO_DTYPE;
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

static bool find_shape(joint_shape *shape, const dv_group *group, const dv_value *in) {
    joint_shape part;
    if (!broadcast(shape, in, group->shaping))
        return false;
    for (int i = 0; i < group->span_count; i++)
        if (!broadcast(&part, in, group->spans[i]) ||
            !dv_shapes_equal(sizes_of(&part), sizes_of(shape)))
            return false;
    return true;
}

static bool is_wanted(const dv_group_output *output, const dv_value *in) {
    return !output->summed_to || output->wanted < 0 || in[output->wanted].boolean;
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

bool dv_run_group(dv_scope *scope, const dv_group *group, const dv_value *in, dv_tensor **out) {
    joint_shape whole;
    joint_shape target;
    dv_dtype dtype = dv_is_usable(scope) ? check_inputs(scope, group, in) : DV_NO_DTYPE;
    if (!dtype || !find_shape(&whole, group, in))
        return false;
    for (int i = 0; i < group->kernel.output_count; i++)
        if (is_wanted(&group->outputs[i], in) &&
            !dv_has_tiers_of_fusion(scope, &group->kernel, in, group->outputs[i].sources))
            return false;
    dv_ints shape = sizes_of(&whole);
    int64_t numel = dv_checked_numel(scope, dtype, shape);
    for (int i = 0; i < group->kernel.output_count; i++) {
        const dv_group_output *output = &group->outputs[i];
        bool sums = output->summed_to && broadcast(&target, in, output->summed_to) &&
                    dv_sums_within_fusion(shape, numel, sizes_of(&target));
        out[i] = !is_wanted(output, in) ? NULL
                                        : dv_new_fusion_output(scope, &group->kernel, in,
                                                               output->is_bool ? DV_BOOL : dtype,
                                                               sums ? sizes_of(&target) : shape);
    }
    if (dv_is_usable(scope))
        dv_run_fused_over(scope, &group->kernel, dtype, in, shape, numel, out);
    for (int i = 0; i < group->kernel.output_count; i++)
        if (group->outputs[i].summed_to && broadcast(&target, in, group->outputs[i].summed_to))
            out[i] = finish_gradient(scope, out[i], dtype, sizes_of(&target));
    return true;
}
