/* What the ops of a region would do one by one: which gradients pass through each, and which
 * tensors it would save for them. */
#include "differentiate/entry.h"
#include "optimise/region.h"

static Mask mask_at(const Mask *masks, const Value *value) {
    return is_constant(value) ? 0 : masks[value->id];
}

/* Of the inputs in `among`. */
static Mask sources_of_inputs(Spec *spec, const Mask *sources, const Instruction *instruction,
                              Mask among) {
    Mask found = 0;
    for (int i = 0; i < instruction->inputs.count; i++)
        if (among & bit(i < 63 ? i : 63) && passes_gradient(spec, instruction, i))
            found |= mask_at(sources, instruction->inputs.items[i]);
    return found;
}

static Mask *find_all_sources(Spec *spec, const Function *forward, Mask stops) {
    const Mask *given = parameters_as_sources(spec->arena, forward, 0, ~(Mask)0);
    Mask *sources = (Mask *)find_sources(spec, forward, given);
    for (; stops; stops &= stops - 1)
        sources[forward->body.results.items[first_bit(stops)]->id] |=
            bit(forward->parameters.count + first_bit(stops));
    EACH(instruction, forward->body.instructions)
        EACH(output, instruction->outputs)
            if (sources[output->id])
                sources[output->id] |= sources_of_inputs(spec, sources, instruction, ~(Mask)0);
    return sources;
}

static Mask sinks_of_outputs(const Flow *flow, const Instruction *instruction) {
    Mask found = 0;
    EACH(output, instruction->outputs)
        found |= flow->sources[output->id] ? flow->sinks[output->id] : 0;
    return found;
}

static void add_savings(Spec *spec, Flow *flow, const Instruction *instruction) {
    Derivative *entry = instruction->op ? instruction->op->derivative : NULL;
    Mask outputs = sinks_of_outputs(flow, instruction);
    const Function *vjp = entry && outputs ? entry_vjp(spec, entry) : NULL;
    if (!vjp)
        return;
    FormulaLayout layout = layout_of(instruction->op);
    const Reads *reads = find_reads(spec, vjp, layout.wanted, entry->inputs);
    Mask inputs = sources_of_inputs(spec, flow->sources, instruction, ~(Mask)0);
    for (int i = 0; i < layout.seeds; i++) {
        Value *value = i < layout.results ? instruction->inputs.items[i]
                                          : instruction->outputs.items[i - layout.results];
        Mask reads_for = sources_of_inputs(spec, flow->sources, instruction, reads[i].values);
        if (reads_for && !is_constant(value) && holds_tensors(value->type))
            PUSH(spec->arena, flow->savings, (Saving){value, {outputs, inputs, reads_for, 0}});
    }
}

Flow find_flow(Spec *spec, const Function *forward, Values returned, Mask stops) {
    Flow flow = {.sources = find_all_sources(spec, forward, stops),
                 .sinks = NEW_ARRAY(spec->arena, Mask, forward->value_count)};
    for (int i = 0; i < returned.count; i++)
        flow.sinks[returned.items[i]->id] |= bit(i);
    for (int at = forward->body.instructions.count - 1; at >= 0; at--) {
        const Instruction *instruction = forward->body.instructions.items[at];
        for (int i = 0; i < instruction->inputs.count; i++)
            if (is_active(flow.sources, instruction->inputs.items[i]) &&
                passes_gradient(spec, instruction, i))
                flow.sinks[instruction->inputs.items[i]->id] |=
                    sinks_of_outputs(&flow, instruction);
        add_savings(spec, &flow, instruction);
    }
    return flow;
}

/* By ids: the arguments and returns from whose elements the backward pass gets the value. */
static const Mask *find_positions(Spec *spec, const Function *forward,
                                  const Checkpoint *checkpoint) {
    Mask *positions = parameters_as_sources(spec->arena, forward, 0, ~(Mask)0);
    for (int i = 0; i < checkpoint->returned.count; i++)
        positions[checkpoint->returned.items[i]->id] = bit(forward->parameters.count + i);
    EACH(instruction, checkpoint->replayed) {
        Mask read = 0;
        EACH(input, instruction->inputs)
            read |= mask_at(positions, input);
        EACH(output, instruction->outputs)
            if (holds_tensors(output->type) && !positions[output->id])
                positions[output->id] = read;
    }
    return positions;
}

static void add_use(Arena *arena, Region *region, Use use) {
    for (int i = 0; i < region->uses.count; i++) {
        Use *known = &region->uses.items[i];
        if (known->outputs == use.outputs && known->inputs == use.inputs &&
            known->reads_for == use.reads_for) {
            known->positions |= use.positions;
            return;
        }
    }
    PUSH(arena, region->uses, use);
}

Region *describe_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                        const Flow *flow) {
    Region *region = NEW(spec->arena, Region);
    region->sources = NEW_ARRAY(spec->arena, Mask, checkpoint->returned.count);
    for (int i = 0; i < checkpoint->returned.count; i++)
        region->sources[i] =
            flow->sources[checkpoint->returned.items[i]->id] & (bit(forward->parameters.count) - 1);
    const Mask *positions = find_positions(spec, forward, checkpoint);
    EACH(saving, flow->savings) {
        saving.use.positions = positions[saving.value->id];
        add_use(spec->arena, region, saving.use);
    }
    return region;
}
