/* Which ops are compiled: those that --select matches, and all that they need. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "cli/run.h"

typedef struct {
    Spec *spec;
    Table planned;
    Plans plans;
} Planner;

static void need_op(Planner *planner, Op *op) {
    if (op && is_own(planner->spec, op) &&
        table_count(planner->spec->arena, &planner->planned, op_name(op)) == 0)
        PUSH(planner->spec->arena, planner->plans, plan_op(planner->spec, op, op->derivative));
}

static bool need_callee(const Node *node, void *planner) {
    need_op(planner, node->op);
    return false;
}

static void free_pattern(void *pattern) {
    pcre2_code_free(pattern);
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

static bool need_selected_ops(Run *run, Planner *planner) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    PCRE2_UCHAR message[128];
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)run->options.select, PCRE2_ZERO_TERMINATED, 0,
                                        &error, &offset, NULL);
    if (!pattern) {
        pcre2_get_error_message(error, message, sizeof message);
        return give_up(run, "--select: %s at offset %zu", (const char *)message, (size_t)offset);
    }
    arena_defer(run->arena, free_pattern, pattern);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern, NULL);
    if (!match)
        arena_exhausted(run->arena);
    arena_defer(run->arena, free_match, match);
    EACH(op, run->spec.ops) {
        error =
            pcre2_match(pattern, (PCRE2_SPTR)op_name(op), PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
        if (error >= 0)
            need_op(planner, op);
        else if (error != PCRE2_ERROR_NOMATCH &&
                 pcre2_get_error_message(error, message, sizeof message))
            return give_up(run, "--select: %s", (const char *)message);
    }
    return planner->plans.count > 0 ||
           give_up(run, "--select: no op matches '%s'", run->options.select);
}

static int compare_plans(const void *left, const void *right) {
    return strcmp(op_name((*(Plan *const *)left)->op), op_name((*(Plan *const *)right)->op));
}

/* Only the kernels that take sparse tensors can see into one, so without them none exists. */
static bool handles_sparse_tensors(const Op *op) {
    return op->sparse && op->c_function;
}

static void need_dependencies(Planner *planner, int chosen_count) {
    bool has_sparse = false;
    for (int i = 0, with_forms = 0; i < planner->plans.count; i++) {
        Plan *plan = planner->plans.items[i];
        /* An op that is only needed gets no test, which would need yet more ops. */
        if (i >= chosen_count)
            plan->samples.count = 0;
        need_op(planner, plan->op->functional);
        need_op(planner, plan->op->batching ? plan->op->batching->other : NULL);
        EACH(callee, plan->op->calls)
            need_op(planner, callee);
        find_node_in_plan(plan, need_callee, planner);
        has_sparse |= handles_sparse_tensors(plan->op);
        for (; has_sparse && with_forms <= i; with_forms++)
            need_op(planner, planner->plans.items[with_forms]->op->sparse_form);
    }
}

bool plan_spec(Run *run, Plans *plans) {
    Planner planner = {.spec = &run->spec};
    if (run->options.select && !need_selected_ops(run, &planner))
        return false;
    int chosen_count = run->options.select ? planner.plans.count : run->spec.ops.count;
    EACH(op, run->spec.ops)
        if (!run->options.select || is_needed_by_runtime(op))
            need_op(&planner, op);
    need_dependencies(&planner, chosen_count);
    check_plans(&run->spec, planner.plans);
    if (planner.plans.count)
        qsort((void *)planner.plans.items, (size_t)planner.plans.count, sizeof(Plan *),
              compare_plans);
    *plans = planner.plans;
    return true;
}
