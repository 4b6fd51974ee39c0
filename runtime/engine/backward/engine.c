#include "engine/backward/engine.h"

#include "engine/backward/claim.h"
#include "engine/call/formula.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"
#include "heap/sparse.h"
#include "loops/elementwise/elementwise.h"

/* A gradient on its way along an edge. */
typedef struct {
    dv_slot *slot; /* NULL if it is not wanted */
    dv_tensor *gradient;
} delivery;

/* A node runs in stages if somebody looks at the gradient of an output that feeds another: one to
 * complete each such gradient, and then one for its inputs. */
typedef enum { ONLY_STAGE, INNER_STAGE, LAST_STAGE } stage;

bool dv_can_add_in_place(const dv_scope *scope, dv_tensor *sum, const dv_tensor *addend) {
    for (const dv_tensor *total = sum, *term = addend; total && term;
         total = total->inner, term = term->inner)
        if (total->history.node || total->tangents || total->kind != term->kind ||
            total->batch_tier != term->batch_tier || dv_is_tracked(scope, term) ||
            (term->inner && !dv_suits_fusion(scope, term)))
            return false;
    return dv_claim_elements(sum) || dv_is_private_batch(sum);
}

void dv_add_gradient(dv_scope *scope, dv_tensor **sum, dv_tensor *addend) {
    if (!dv_is_usable(scope))
        return;
    if (dv_can_add_in_place(scope, *sum, addend)) {
        dv_add_to_elements(scope, *sum, addend);
        return;
    }
    dv_frame frame = dv_enter_frame(scope);
    dv_tensor *total = dv_retain(dv_recorded_sum(scope, *sum, addend));
    dv_release(*sum);
    *sum = total;
    dv_leave_frame(scope, &frame, 0);
}

void dv_deliver_gradient(dv_scope *scope, dv_slot *slot, dv_tensor *gradient) {
    dv_tensor *earlier = slot->gradient;
    if (!earlier) {
        slot->gradient = gradient;
        return;
    }
    if (dv_is_usable(scope) && dv_can_add_in_place(scope, earlier, gradient)) {
        dv_add_to_elements(scope, earlier, gradient);
    } else {
        slot->gradient = gradient;
        gradient = earlier;
        dv_add_gradient(scope, &slot->gradient, gradient);
    }
    dv_release(gradient);
    if (dv_is_anomalous(scope, slot->gradient))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "adding a gradient to an earlier one gives NaN");
}

/* Returns the parameters whose gradients are wanted. */
static uint32_t address(const dv_schedule *schedule, const dv_node *node, delivery *deliveries,
                        int64_t count) {
    uint32_t wanted = 0;
    for (int64_t i = 0; i < count; i++) {
        deliveries[i] = (delivery){dv_wanted_slot(schedule, node->edges[i].target), NULL};
        if (deliveries[i].slot)
            wanted |= dv_bit(node->edges[i].parameter);
    }
    return wanted;
}

/* Moves an output's gradient to the scope, so that it is freed as soon as the node has run, unless
 * it `stays` in its slot. */
static dv_tensor *take_gradient(dv_scope *scope, const dv_output *output, dv_slot *slot,
                                bool stays) {
    dv_tensor *gradient = slot->gradient;
    if (!gradient)
        return output->dtype ? dv_symbolic_zero(scope, output->dtype, output->shape) : DV_NONE;
    if (!stays)
        slot->gradient = NULL;
    gradient = stays ? dv_share_with_scope(scope, gradient) : dv_hand_to_scope(scope, gradient);
    /* Formulas expect the gradient of a dense result to be dense. */
    return output->is_sparse ? gradient : dv_dense_if_needed(scope, gradient);
}

static void take_gradients(dv_scope *scope, const dv_node *node, dv_slot *slots, bool all_stay,
                           dv_value *gradients) {
    const dv_schema *schema = &node->op->schema;
    if (dv_returns_one_tensor(node->op) && node->output_count == 1) {
        gradients->tensor = take_gradient(scope, node->outputs, slots, all_stay || slots->is_kept);
        return;
    }
    dv_tensor **tensors = dv_scratch(scope, node->output_count, sizeof(dv_tensor *));
    int64_t end = 0;
    for (int i = 0; tensors && i < schema->return_count; i++) {
        int64_t start = end;
        for (; end < node->output_count && node->outputs[end].result == i; end++)
            tensors[end] = take_gradient(scope, &node->outputs[end], &slots[end],
                                         all_stay || slots[end].is_kept);
        if (dv_is_list(&schema->returns[i]))
            gradients[i].tensors = (dv_tensors){tensors + start, end - start};
        else
            gradients[i].tensor = end > start ? tensors[start] : NULL;
    }
}

static void report_anomaly(dv_scope *scope, const dv_op *op, int parameter) {
    const char *name = op->schema.parameters[parameter].name;
    const dv_origin *origin = op->derivative->origin;
    if (origin)
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the formula at %s:%d gives NaN in the gradient of '%s'",
                origin->entry.file, origin->gradients[parameter], name);
    else
        dv_fail(scope, DV_ERROR_AUTOGRAD, "'backward' gives NaN in the gradient of '%s'", name);
}

static void run_formulas(dv_scope *scope, const dv_node *node, dv_slot *slots, uint32_t wanted,
                         dv_claim claim, stage which, dv_tensor **sums, dv_value *gradients) {
    const dv_schema *schema = &node->op->schema;
    dv_value in[DV_MAX_FORMULA_INPUTS];
    if (!dv_load_saved(scope, node, wanted, claim.positions, in))
        return;
    take_gradients(scope, node, slots, which == INNER_STAGE,
                   in + schema->parameter_count + schema->return_count);
    dv_run_formulas(scope,
                    &(dv_formula_call){node->op, wanted, in, node, which != ONLY_STAGE, sums},
                    gradients);
}

/* Whether a formula has given a tensor that can go along the edge as it is, as most do. */
static bool is_ready(const dv_parameter *parameter, const dv_value *value, const dv_output *input) {
    const dv_tensor *gradient = dv_is_list(parameter) ? NULL : value->tensor;
    return gradient && gradient->dtype == input->dtype && gradient->storage != &dv_zero_storage &&
           !gradient->is_snapshot && !dv_is_stale_view(gradient) &&
           dv_shapes_equal(dv_sizes_of(gradient), input->shape);
}

static dv_tensor *fitted_gradient(dv_scope *scope, const dv_parameter *parameter,
                                  const dv_value *value, int64_t item, const dv_output *input) {
    if (dv_is_usable(scope) && is_ready(parameter, value, input))
        return value->tensor;
    dv_tensor *gradient = dv_formula_item(scope, parameter, value, item);
    return gradient ? dv_fit_gradient(scope, gradient, parameter, input->dtype, input->shape)
                    : NULL;
}

static void fill_deliveries(dv_scope *scope, const dv_node *node, const dv_value *gradients,
                            delivery *deliveries, int64_t count) {
    const dv_schema *schema = &node->op->schema;
    for (int64_t i = 0; i < count; i++) {
        if (!deliveries[i].slot)
            continue;
        const dv_edge *edge = &node->edges[i];
        const dv_parameter *parameter = &schema->parameters[edge->parameter];
        const dv_output *input = &edge->target.node->outputs[edge->target.output];
        dv_tensor *gradient =
            fitted_gradient(scope, parameter, &gradients[edge->parameter], edge->item, input);
        if (gradient)
            deliveries[i].gradient = dv_take_from_frame(scope, gradient);
        if (dv_is_anomalous(scope, deliveries[i].gradient))
            report_anomaly(scope, node->op, edge->parameter);
    }
}

/* A weight that each step of a loop multiplies by, or looks rows up in, would get a new gradient
 * per step. So the sum so far leaves its slot, for the formula to add to. Returns whether any has.
 */
static bool lend_sums(const dv_scope *scope, const dv_node *node, const delivery *deliveries,
                      int64_t count, dv_tensor **sums) {
    uint32_t summed = node->op->derivative ? node->op->derivative->summed_inputs : 0;
    if (!summed || dv_is_differentiating(scope) || scope->batch || scope->is_anomalous)
        return false;
    bool has_lent = false;
    for (int i = 0; i < node->op->schema.parameter_count; i++)
        sums[i] = NULL;
    for (int64_t i = 0; i < count; i++) {
        dv_slot *slot = deliveries[i].slot;
        dv_tensor *sum = slot && summed & dv_bit(node->edges[i].parameter) ? slot->gradient : NULL;
        if (sum && dv_is_ordinary(sum) && dv_can_add_in_place(scope, sum, sum)) {
            sums[node->edges[i].parameter] = sum;
            slot->gradient = NULL;
            has_lent = true;
        }
    }
    return has_lent;
}

static void return_sums(const dv_node *node, const delivery *deliveries, int64_t count,
                        dv_tensor *const *sums) {
    for (int64_t i = 0; i < count; i++)
        if (sums[node->edges[i].parameter])
            deliveries[i].slot->gradient = sums[node->edges[i].parameter];
}

static void run_node(dv_scope *scope, const dv_schedule *schedule, const dv_step *step, stage which,
                     bool retains_graph) {
    dv_node *node = step->node;
    enum { FEW_EDGES = 8 };
    int64_t count = node->edge_count;
    delivery few[FEW_EDGES];
    delivery *deliveries = count <= FEW_EDGES ? few : dv_scratch(scope, count, sizeof *deliveries);
    if (!deliveries)
        return;
    uint32_t wanted = address(schedule, node, deliveries, count);
    dv_slot *slots = &schedule->slots[step->first_slot];
    dv_claim claim = dv_claim_for(node, slots, wanted);
    if (!dv_check_has_formulas(scope, node->op, wanted) ||
        !dv_take_claim(scope, node, claim, retains_graph))
        return;
    if (count == 1 && deliveries->slot && deliveries->slot->gradient &&
        dv_add_to_part(scope, node, deliveries->slot->gradient, slots->gradient)) {
        take_gradient(scope, node->outputs, slots, slots->is_kept);
    } else {
        dv_value gradients[DV_MAX_PARAMETERS];
        dv_tensor *sums[DV_MAX_PARAMETERS];
        bool lends = which == ONLY_STAGE && lend_sums(scope, node, deliveries, count, sums);
        run_formulas(scope, node, slots, wanted, claim, which, lends ? sums : NULL, gradients);
        if (lends)
            return_sums(node, deliveries, count, sums);
        fill_deliveries(scope, node, gradients, deliveries, count);
    }

    /* With the temporaries gone, a gradient is often the only holder of its buffer. */
    if (scope->owned_count > scope->frame_start)
        dv_release_frame(scope, 0);
    if (!retains_graph)
        dv_spend_claim(node, claim);
    for (int64_t i = 0; i < count; i++)
        if (deliveries[i].gradient)
            dv_deliver_gradient(scope, deliveries[i].slot, deliveries[i].gradient);
}

static bool has_gradient(const dv_schedule *schedule, const dv_step *step) {
    for (int64_t output = 0; output < step->node->output_count; output++)
        if (schedule->slots[step->first_slot + output].gradient)
            return true;
    return false;
}

static void blame(dv_scope *scope, const dv_node *node) {
    if (!dv_is_usable(scope))
        dv_explain_error(scope, "%s of %s", dv_node_name_of_op(node->op), node->op->schema.name);
}

/* Adds to the gradient of an output what reaches it inside the node. */
DV_COMPACT static void complete_gradient(dv_scope *scope, dv_node *node, dv_slot *slots,
                                         int output) {
    bool is_reached = false;
    for (uint32_t rest = dv_dependents_of(node, output); rest; rest &= rest - 1)
        is_reached |= slots[dv_first_bit(rest)].gradient != NULL;
    if (!is_reached || !slots[output].is_wanted)
        return;
    int target = node->op->schema.parameter_count + output;
    const dv_parameter *returned = &node->op->schema.returns[output];
    dv_value gradients[DV_MAX_PARAMETERS];
    dv_frame frame = dv_enter_frame(scope);
    dv_claim claim = dv_claim_for(node, slots, dv_bit(target));
    if (dv_take_claim(scope, node, claim, true))
        run_formulas(scope, node, slots, dv_bit(target), claim, INNER_STAGE, NULL, gradients);
    dv_tensor *part =
        dv_retain(fitted_gradient(scope, returned, &gradients[target], 0, &node->outputs[output]));
    dv_leave_frame(scope, &frame, 0);
    if (part)
        dv_deliver_gradient(scope, &slots[output], part);
    blame(scope, node);
}

static bool needs_stages(const dv_node *node, const dv_slot *slots) {
    for (const dv_attachment *hook = node->attachments; hook; hook = hook->next)
        if (dv_dependents_of(node, hook->output))
            return true;
    for (int64_t output = 0; output < node->output_count; output++)
        if (slots[output].is_kept && dv_dependents_of(node, output))
            return true;
    return false;
}

enum { EVERY_OUTPUT = -1 };

static void run_hooks(dv_scope *scope, const dv_node *node, dv_slot *slots, int64_t output) {
    const dv_attachment *next = node->attachments;
    while (next && dv_is_usable(scope)) {
        const dv_attachment *hook = next;
        next = hook->next;
        if (hook->run && (output == EVERY_OUTPUT || output == hook->output))
            hook->run(scope, hook, &slots[hook->output]);
    }
}

/* Shows the gradients of the node's outputs to those who look at them. Returns what is left to run.
 */
static stage show_gradients(dv_scope *scope, dv_node *node, dv_slot *slots) {
    if (!needs_stages(node, slots)) {
        run_hooks(scope, node, slots, EVERY_OUTPUT);
        return ONLY_STAGE;
    }
    for (int output = (int)node->output_count; output-- > 0 && dv_is_usable(scope);) {
        complete_gradient(scope, node, slots, output);
        run_hooks(scope, node, slots, output);
    }
    return LAST_STAGE;
}

void dv_run_schedule(dv_scope *scope, const dv_schedule *schedule, bool retains_graph) {
    for (int64_t i = 0; i < schedule->step_count && dv_is_usable(scope); i++) {
        const dv_step *step = &schedule->steps[i];
        stage left = step->is_kept || step->node->attachments
                         ? show_gradients(scope, step->node, &schedule->slots[step->first_slot])
                         : ONLY_STAGE;
        if (!step->runs || !has_gradient(schedule, step) || !dv_is_usable(scope))
            continue;
        dv_frame frame = dv_enter_frame(scope);
        run_node(scope, schedule, step, left, retains_graph);
        dv_leave_frame(scope, &frame, 0);
        blame(scope, step->node);
    }
}
