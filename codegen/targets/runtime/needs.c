/* Which ops are compiled: those that are chosen, and all that they need. */
#include <stdlib.h>

#include "targets/runtime/plan.h"

typedef struct {
    Spec *spec;
    Table planned;
    Plans plans;
} Planner;

bool is_needed_by_runtime(const Op *op) {
    return is_one_of(op_name(op), "add.Tensor mul.Tensor sum_to_size _to_copy clone expand "
                                  "transpose.int _strided_select _strided_replace "
                                  "as_strided copy_ permute reshape stack unbind.int");
}

static void need_op(Planner *planner, Op *op) {
    if (op && is_own(planner->spec, op) &&
        table_count(planner->spec->arena, &planner->planned, op_name(op)) == 0)
        PUSH(planner->spec->arena, planner->plans, plan_op(planner->spec, op, op->derivative));
}

static bool need_callee(const Instruction *instruction, void *planner) {
    need_op(planner, instruction->op);
    return false;
}

static int compare_plans(const void *left, const void *right) {
    return strcmp(op_name((*(Plan *const *)left)->op), op_name((*(Plan *const *)right)->op));
}

/* Only the kernels that take sparse tensors can see into one, so without them none exists. */
static bool handles_sparse_tensors(const Op *op) {
    return op->sparse && op->c_function;
}

static void need_dependencies(Planner *planner) {
    bool has_sparse = false;
    for (int i = 0, with_forms = 0; i < planner->plans.count; i++) {
        Plan *plan = planner->plans.items[i];
        need_op(planner, plan->op->functional);
        need_op(planner, plan->op->batching ? plan->op->batching->other : NULL);
        need_op(planner, plan->op->transformed);
        EACH(callee, plan->op->calls)
            need_op(planner, callee);
        find_instruction_in_plan(plan, need_callee, planner);
        has_sparse |= handles_sparse_tensors(plan->op);
        for (; has_sparse && with_forms <= i; with_forms++)
            need_op(planner, planner->plans.items[with_forms]->op->sparse_form);
    }
}

static void add_test(Spec *spec, Plan *plan) {
    const Op *op = plan->op;
    set_subject(spec, op_name(op), op->signature->span);
    plan->is_tested = op->test.samples.count || op->test.lacks;
    EACH(sample, op->test.samples) {
        Function *function =
            simplify_or_report(spec->diagnostics, sample, op->signature->name_span);
        if (function)
            PUSH(spec->arena, plan->samples, function);
    }
}

Plans plan_ops(Spec *spec, Ops chosen) {
    Planner planner = {.spec = spec};
    EACH(op, chosen)
        need_op(&planner, op);
    /* An op that is only needed gets no test, which would need yet more ops. */
    EACH(plan, planner.plans)
        add_test(spec, plan);
    EACH(op, spec->ops)
        if (is_needed_by_runtime(op))
            need_op(&planner, op);
    need_dependencies(&planner);
    if (planner.plans.count)
        qsort((void *)planner.plans.items, (size_t)planner.plans.count, sizeof(Plan *),
              compare_plans);
    return planner.plans;
}
