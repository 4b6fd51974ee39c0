/* What the ops of a region would do one by one: which gradients pass through each, and which
 * tensors it would save for them. */
#include "differentiate/entry.h"
#include "optimise/region.h"

static Mask mask_at(const Mask *masks, const Value *value) {
    return is_constant(value) ? 0 : masks[value->id];
}

/* Of the inputs in `among`. */
static Mask sources_of_inputs(Spec *spec, const Mask *sources, const Node *node, Mask among) {
    Mask found = 0;
    for (int i = 0; i < node->inputs.count; i++)
        if (among & bit(i < 63 ? i : 63) && passes_gradient(spec, node, i))
            found |= mask_at(sources, node->inputs.items[i]);
    return found;
}

static Mask *find_all_sources(Spec *spec, const Function *forward, Mask stops) {
    const Mask *given = parameters_as_sources(spec->arena, forward, 0, ~(Mask)0);
    Mask *sources = (Mask *)find_sources(spec, forward, given);
    for (; stops; stops &= stops - 1)
        sources[forward->body.results.items[first_bit(stops)]->id] |=
            bit(forward->parameters.count + first_bit(stops));
    EACH(node, forward->body.nodes)
        EACH(output, node->outputs)
            if (sources[output->id])
                sources[output->id] |= sources_of_inputs(spec, sources, node, ~(Mask)0);
    return sources;
}

static Mask sinks_of_outputs(const Flow *flow, const Node *node) {
    Mask found = 0;
    EACH(output, node->outputs)
        found |= flow->sources[output->id] ? flow->sinks[output->id] : 0;
    return found;
}

static void add_savings(Spec *spec, Flow *flow, const Node *node) {
    Derivative *entry = node->op ? node->op->derivative : NULL;
    Mask outputs = sinks_of_outputs(flow, node);
    const Function *vjp = entry && outputs ? entry_vjp(spec, entry) : NULL;
    if (!vjp)
        return;
    Frame frame = frame_of(node->op);
    const Reads *reads = find_reads(spec, vjp, frame.wanted, entry->inputs);
    Mask inputs = sources_of_inputs(spec, flow->sources, node, ~(Mask)0);
    for (int i = 0; i < frame.seeds; i++) {
        Value *value =
            i < frame.results ? node->inputs.items[i] : node->outputs.items[i - frame.results];
        Mask reads_for = sources_of_inputs(spec, flow->sources, node, reads[i].values);
        if (reads_for && !is_constant(value) && holds_tensors(value->type))
            PUSH(spec->arena, flow->savings, (Saving){value, {outputs, inputs, reads_for, 0}});
    }
}

Flow find_flow(Spec *spec, const Function *forward, Values returned, Mask stops) {
    Flow flow = {.sources = find_all_sources(spec, forward, stops),
                 .sinks = NEW_ARRAY(spec->arena, Mask, forward->value_count)};
    for (int i = 0; i < returned.count; i++)
        flow.sinks[returned.items[i]->id] |= bit(i);
    for (int at = forward->body.nodes.count - 1; at >= 0; at--) {
        const Node *node = forward->body.nodes.items[at];
        for (int i = 0; i < node->inputs.count; i++)
            if (is_active(flow.sources, node->inputs.items[i]) && passes_gradient(spec, node, i))
                flow.sinks[node->inputs.items[i]->id] |= sinks_of_outputs(&flow, node);
        add_savings(spec, &flow, node);
    }
    return flow;
}

/* By ids: the arguments and returns from whose elements the backward pass gets the value. */
static const Mask *find_positions(Spec *spec, const Function *forward,
                                  const Checkpoint *checkpoint) {
    Mask *positions = parameters_as_sources(spec->arena, forward, 0, ~(Mask)0);
    for (int i = 0; i < checkpoint->returned.count; i++)
        positions[checkpoint->returned.items[i]->id] = bit(forward->parameters.count + i);
    EACH(node, checkpoint->replayed) {
        Mask read = 0;
        EACH(input, node->inputs)
            read |= mask_at(positions, input);
        EACH(output, node->outputs)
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
