/* Groups of operations: their shapes, and the fusions of those that reduce rows. */
#include <stdlib.h>

#include "package.h"

/* A package with a kernel links the runtime too, which has the function of that name. */
#define dv_layout_of dv_layout_of_words
#include <derivc/generated/rows.h>

dv_layout dv_layout_of(const dv_tensor *tensor) {
    const int64_t *words = (const int64_t *)tensor;
    dv_layout layout = {NULL, {words + 3, words[2]}, words + 3 + words[2], words[1] == DV_BOOL};
    memcpy((void *)&layout.data, words, sizeof layout.data);
    return layout;
}

static int64_t *put_shape(int64_t *words, const dv_joint_shape *shape, bool is_wanted) {
    *words++ = is_wanted;
    *words++ = shape->rank;
    memcpy(words, dv_joint_sizes(shape).items, (size_t)shape->rank * sizeof *words);
    return words + shape->rank;
}

/* A group's table starts with its kernel. */
static bool plan_rows(dv_row_plan *plan, int index, int is_double, const dv_value *in) {
    return dv_plan_rows(plan, (const dv_row_group *)package_fusions[index], in, is_double,
                        package_vector_level());
}

int package_plan_group(int index, int is_over_rows, int is_double, const dv_value *in,
                       int64_t *shapes) {
    const dv_group *group = (const dv_group *)package_fusions[index];
    dv_row_plan plan;
    if (!(is_over_rows ? plan_rows(&plan, index, is_double, in)
                       : dv_find_group_shape(&plan.whole, group, in)))
        return 0;
    shapes = put_shape(shapes, &plan.whole, true);
    for (int i = 0; i < group->kernel.output_count; i++) {
        dv_joint_shape shape;
        if (is_over_rows)
            shape = dv_row_output_shape(&plan, i);
        else if (!dv_find_sum_shape(&shape, &plan.whole, &group->outputs[i], in))
            shape = plan.whole;
        shapes = put_shape(shapes, &shape, dv_is_output_wanted(&group->outputs[i], in));
    }
    return 1;
}

int package_run_rows(int index, int is_double, int threads, const dv_value *in,
                     void *const *outputs) {
    dv_row_plan plan;
    if (!plan_rows(&plan, index, is_double, in))
        return 1;
    int parts = package_count_parts(plan.rows * plan.length, threads);
    char *scratch = malloc((size_t)dv_row_scratch_size(&plan, parts));
    if (!scratch)
        return 1;
    dv_place_rows(&plan, outputs, scratch);
#ifdef _OPENMP
#pragma omp parallel for num_threads(parts) if (parts > 1)
#endif
    for (int part = 0; part < parts; part++)
        dv_run_row_part(&plan, plan.rows * part / parts, plan.rows * (part + 1) / parts, part);
    dv_end_rows(&plan, parts);
    free(scratch);
    return 0;
}
