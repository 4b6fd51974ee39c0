/* What a region saves. Elementwise work costs little inside a fusion that runs anyway, so the
 * backward pass computes such values again from the fewest tensors that will do: a minimum cut
 * between what it reads and what cannot be computed again. */
#include "ir/part.h"
#include "optimise/region.h"
#include "support/cut.h"

/* Roughly the bytes of an element, and one more for having to write it. */
enum { COST_OF_BOOL = 1, COST_OF_STORED = 4, COST_OF_UNSTORED = 5 };

/* The arrays go by the ids of values. */
typedef struct {
    Arena *arena;
    const Function *forward;
    Mask stops;
    Need *needs;
    const bool *is_pinned;
    bool *is_result;
    bool *is_stored; /* the forward pass writes it in any case */
    bool *is_returned;
} Choice;

static void add_need(Choice *choice, const Value *value, Need need) {
    if (need > choice->needs[value->id])
        choice->needs[value->id] = need;
}

/* Differentiates with every value at hand, to see which are read. Stops can only add to those. */
static bool find_needs(Spec *spec, Choice *choice) {
    const Function *forward = choice->forward;
    Values results = forward->body.results;
    Checkpoint all = {.returned = copy_values(spec->arena, results.items, results.count),
                      .is_seeded = choice->is_returned};
    EACH(instruction, forward->body.instructions)
        EACH(output, instruction->outputs)
            if (!choice->is_result[output->id])
                PUSH(spec->arena, all.returned, output);
    const Function *backward = differentiate_region(spec, forward, &all, choice->stops, &(Mask){0});
    const Reads *reads = backward ? find_reads(spec, backward, -1, 1) : NULL;
    const bool *jumps = backward ? find_jumps(spec, backward) : NULL;
    int parameters = forward->parameters.count;
    choice->needs = NEW_ARRAY(spec->arena, Need, forward->value_count);
    for (int i = 0; reads && i < parameters + all.returned.count; i++)
        choice->needs[i < parameters ? i : all.returned.items[i - parameters]->id] =
            reads[i].values     ? jumps[i] ? NEEDS_EXACT_VALUES : NEEDS_VALUES
            : reads[i].metadata ? NEEDS_METADATA
                                : NEEDS_NOTHING;
    return reads;
}

/* Passes the needs of an instruction's outputs on to its inputs. Returns whether it has any. */
static bool pass_needs(Choice *choice, Instruction *instruction) {
    Need need = NEEDS_NOTHING;
    bool gives_tensors = false;
    EACH(output, instruction->outputs) {
        gives_tensors |= holds_tensors(output->type);
        if (!choice->is_returned[output->id] && choice->needs[output->id] > need)
            need = choice->needs[output->id];
    }
    Values inputs = need ? free_values_of(choice->arena, instruction) : (Values){0};
    EACH(input, inputs)
        add_need(choice, input,
                 instruction->op ? NEEDS_VALUES
                 : gives_tensors ? need
                                 : NEEDS_METADATA);
    return need;
}

static void return_what_cannot_be_replayed(Choice *choice, const Instruction *instruction) {
    EACH(output, instruction->outputs) {
        Need need = choice->needs[output->id];
        choice->is_returned[output->id] |= step_of(instruction) == STEP_OTHER
                                               ? need != NEEDS_NOTHING
                                               : step_of(instruction) == STEP_ELEMENTWISE &&
                                                     need == NEEDS_METADATA &&
                                                     choice->is_stored[output->id];
    }
}

static int entry_of(const Value *value) {
    return 2 + 2 * value->id;
}

/* What cannot be computed again is saved only where the ops themselves would save it. */
static void add_to_network(const Choice *choice, Network *network, Value *value) {
    Instruction *instruction = value->instruction;
    Step step = instruction && !choice->is_result[value->id] ? step_of(instruction) : STEP_OTHER;
    bool is_private = instruction && !choice->is_result[value->id] && step >= STEP_ELEMENTWISE;
    int cost = !is_private                                  ? UNCUTTABLE
               : instruction->op->promotion == PROMOTE_BOOL ? COST_OF_BOOL
               : choice->is_stored[value->id]               ? COST_OF_STORED
                                                            : COST_OF_UNSTORED;
    int entry = entry_of(value);
    add_edge(network, entry, entry + 1, cost);
    if (step == STEP_OTHER || choice->is_returned[value->id]) {
        if (choice->needs[value->id] < NEEDS_VALUES)
            add_edge(network, entry + 1, SINK, UNCUTTABLE);
        return;
    }
    if (step == STEP_ELEMENTWISE && choice->needs[value->id])
        add_edge(network, SOURCE, entry, UNCUTTABLE);
    if (choice->is_pinned[value->id])
        add_edge(network, entry + 1, SINK, UNCUTTABLE);
    EACH(input, instruction->inputs)
        if (!is_constant(input) && holds_tensors(input->type))
            add_edge(network, entry + 1, entry_of(input), UNCUTTABLE);
}

static void return_the_cut(Choice *choice) {
    const Function *forward = choice->forward;
    Network network = start_network(choice->arena, 2 + 2 * forward->value_count);
    Values tensors = {0};
    EACH(parameter, forward->parameters)
        add_to_network(choice, &network, parameter);
    EACH(instruction, forward->body.instructions)
        EACH(output, instruction->outputs)
            if (holds_tensors(output->type))
                PUSH(choice->arena, tensors, output);
    EACH(tensor, tensors)
        add_to_network(choice, &network, tensor);
    const bool *is_before = find_minimum_cut(&network);
    EACH(tensor, tensors)
        choice->is_returned[tensor->id] |=
            is_before[entry_of(tensor)] && !is_before[entry_of(tensor) + 1];
}

static void choose(Spec *spec, Choice *choice, const Flow *flow, Checkpoint *checkpoint) {
    const Block *body = &choice->forward->body;
    for (int i = body->instructions.count - 1; i >= 0; i--) {
        return_what_cannot_be_replayed(choice, body->instructions.items[i]);
        if (step_of(body->instructions.items[i]) < STEP_ELEMENTWISE)
            pass_needs(choice, body->instructions.items[i]);
    }
    choice->is_pinned = find_pinned(spec, choice->forward, flow, choice->needs);
    return_the_cut(choice);
    bool *is_replayed = NEW_ARRAY(choice->arena, bool, body->instructions.count);
    for (int i = body->instructions.count - 1; i >= 0; i--) {
        return_what_cannot_be_replayed(choice, body->instructions.items[i]);
        is_replayed[i] = pass_needs(choice, body->instructions.items[i]);
    }
    *checkpoint = (Checkpoint){
        .returned = copy_values(choice->arena, body->results.items, body->results.count),
        .is_seeded = choice->is_returned};
    for (int i = 0; i < body->instructions.count; i++) {
        if (is_replayed[i])
            PUSH(choice->arena, checkpoint->replayed, body->instructions.items[i]);
        EACH(output, body->instructions.items[i]->outputs)
            if (choice->is_returned[output->id] && !choice->is_result[output->id])
                PUSH(choice->arena, checkpoint->returned, output);
    }
}

bool choose_checkpoint(Spec *spec, const Function *forward, Mask stops, Checkpoint *checkpoint) {
    Arena *arena = spec->arena;
    Choice choice = {.arena = arena,
                     .forward = forward,
                     .stops = stops,
                     .is_result = NEW_ARRAY(arena, bool, forward->value_count),
                     .is_stored = NEW_ARRAY(arena, bool, forward->value_count),
                     .is_returned = NEW_ARRAY(arena, bool, forward->value_count)};
    mark_values(choice.is_result, forward->body.results);
    mark_values(choice.is_returned, forward->body.results);
    EACH(instruction, forward->body.instructions) {
        if (step_of(instruction) != STEP_ELEMENTWISE)
            find_within(instruction, mark_reads, choice.is_stored);
        if (step_of(instruction) == STEP_OTHER)
            mark_values(choice.is_stored, instruction->outputs);
    }
    Flow flow = find_flow(spec, forward, forward->body.results, stops);
    /* What is saved gets gradients of its own, whose formulas may need more. */
    *checkpoint = (Checkpoint){0};
    for (int before = -1; checkpoint->returned.count > before;) {
        before = checkpoint->returned.count;
        if (!find_needs(spec, &choice))
            return false;
        choose(spec, &choice, &flow, checkpoint);
    }
    return true;
}
