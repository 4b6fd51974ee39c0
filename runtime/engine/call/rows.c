/* A fusion over rows, where it gives what its operations would. */
#include "engine/call/group.h"
#include "heap/values.h"
#include "loops/deferral.h"
#include "loops/vector_level.h"

#include <derivc/generated/rows.h>

static bool are_in_memory(const dv_group *group, const dv_value *in) {
    for (uint32_t rest = group->numbers | group->conditions; rest; rest &= rest - 1) {
        const dv_tensor *tensor = in[dv_first_bit(rest)].tensor;
        if (tensor == DV_NONE || !dv_is_ordinary(tensor))
            return false;
    }
    return true;
}

bool dv_run_row_group(dv_scope *scope, const dv_row_group *rows, const dv_value *in,
                      dv_tensor **out) {
    const dv_group *group = &rows->group;
    dv_row_plan plan;
    dv_dtype dtype = dv_check_group_inputs(scope, group, in);
    if (!dtype || !are_in_memory(group, in) ||
        !dv_plan_rows(&plan, rows, in, dtype == DV_FLOAT64, dv_chosen_vector_level()))
        return false;
    dv_end_deferral(scope);
    void *arrays[DV_MAX_OPERANDS];
    for (int i = 0; i < group->kernel.output_count; i++) {
        const dv_group_output *output = &group->outputs[i];
        dv_joint_shape shape = dv_row_output_shape(&plan, i);
        bool is_wanted = dv_is_output_wanted(output, in);
        out[i] = (is_wanted ? dv_new_tensor : dv_symbolic_zero)(
            scope, output->is_bool ? DV_BOOL : dtype, dv_joint_sizes(&shape));
        arrays[i] = is_wanted && out[i] ? out[i]->data : NULL;
    }
    int parts = dv_count_parts(plan.rows, plan.length * dv_count_row_operands(&plan));
    char *scratch = dv_scratch(scope, dv_row_scratch_size(&plan, parts), 1);
    if (!dv_is_usable(scope))
        return true;
    dv_place_rows(&plan, arrays, scratch);
    dv_parallel_for(parts, plan.rows, dv_run_row_part, &plan);
    dv_end_rows(&plan, parts);
    return true;
}
