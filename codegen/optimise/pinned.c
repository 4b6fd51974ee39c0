/* The elementwise values of a region that its backward pass may not compute again. */
#include "optimise/region.h"
#include "support/limits.h"

/* The passes that need a value: per result that one starts from, the sources that it may want. */
typedef struct {
    Mask wanted[MAX_COMPILED_RETURNS];
} Passes;

typedef struct {
    Passes needing; /* it, or anything that could be computed again from it */
    Passes saving;  /* op by op, its memory: through itself or through a view */
    bool may_be_needed;
    bool must_be_exact;
} Demand;

static void add_passes(Passes *passes, const Passes *more) {
    for (int i = 0; i < MAX_COMPILED_RETURNS; i++)
        passes->wanted[i] |= more->wanted[i];
}

static bool covers(const Passes *passes, const Passes *others) {
    for (int i = 0; i < MAX_COMPILED_RETURNS; i++)
        if (others->wanted[i] & ~passes->wanted[i])
            return false;
    return true;
}

static const Value *base_of(const Value *value) {
    while (value->instruction &&
           (step_of(value->instruction) == STEP_VIEW || is_item_of_call(value->instruction)) &&
           !is_constant(value->instruction->inputs.items[0]))
        value = value->instruction->inputs.items[0];
    return value;
}

static Demand *find_own_demands(Arena *arena, const Function *forward, const Flow *flow) {
    Demand *demands = NEW_ARRAY(arena, Demand, forward->value_count);
    EACH(saving, flow->savings) {
        Passes passes = {{0}};
        for (Mask rest = saving.use.outputs; rest; rest &= rest - 1)
            passes.wanted[first_bit(rest)] = saving.use.reads_for;
        add_passes(&demands[saving.value->id].needing, &passes);
        add_passes(&demands[base_of(saving.value)->id].saving, &passes);
    }
    return demands;
}

/* Arguments and results belong to the user, who may change them in place. A pass may then fail only
 * if it would op by op. */
static bool relies_on_user(const Demand *demands, const bool *is_result,
                           const Instruction *instruction, const Passes *needing) {
    EACH(input, instruction->inputs) {
        const Value *base =
            is_constant(input) || !holds_tensors(input->type) ? NULL : base_of(input);
        if (base && (!base->instruction || is_result[base->id]) &&
            !covers(&demands[base->id].saving, needing))
            return true;
    }
    return false;
}

/* An op that checks its elements could refuse those that stand in for changed or freed ones. */
static bool is_pinned(Spec *spec, const Demand *demands, const bool *is_result,
                      const Instruction *instruction, const Demand *demand) {
    return (demand->must_be_exact && !is_exact(instruction->op)) ||
           relies_on_user(demands, is_result, instruction, &demand->needing) ||
           (can_raise(instruction->op->element) && op_jumps(spec, instruction->op));
}

static void pass_on(Spec *spec, Demand *demands, const Instruction *instruction,
                    const Demand *demand) {
    Mask jumps = instruction->op ? op_jumps(spec, instruction->op) : 0;
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        if (is_constant(input) || !holds_tensors(input->type))
            continue;
        add_passes(&demands[input->id].needing, &demand->needing);
        demands[input->id].may_be_needed = true;
        demands[input->id].must_be_exact |= demand->must_be_exact || (jumps && jumps & bit(i));
    }
}

const bool *find_pinned(Spec *spec, const Function *forward, const Flow *flow, const Need *needs) {
    Demand *demands = find_own_demands(spec->arena, forward, flow);
    bool *pinned = NEW_ARRAY(spec->arena, bool, forward->value_count);
    bool *is_result = NEW_ARRAY(spec->arena, bool, forward->value_count);
    mark_values(is_result, forward->body.results);
    for (int at = forward->body.instructions.count - 1; at >= 0; at--) {
        const Instruction *instruction = forward->body.instructions.items[at];
        Demand demand = {0};
        EACH(output, instruction->outputs) {
            if (is_result[output->id] || !holds_tensors(output->type))
                continue;
            add_passes(&demand.needing, &demands[output->id].needing);
            demand.may_be_needed |= demands[output->id].may_be_needed || needs[output->id];
            demand.must_be_exact |=
                demands[output->id].must_be_exact || needs[output->id] == NEEDS_EXACT_VALUES;
        }
        if (!demand.may_be_needed || step_of(instruction) == STEP_OTHER)
            continue;
        if (step_of(instruction) == STEP_ELEMENTWISE &&
            is_pinned(spec, demands, is_result, instruction, &demand))
            mark_values(pinned, instruction->outputs);
        else
            pass_on(spec, demands, instruction, &demand);
    }
    return pinned;
}
