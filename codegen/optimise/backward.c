/* The backward pass of a region, from what it has saved. */
#include "optimise/region.h"

static void add_flags(Builder *model, Values targets) {
    EACH(target, targets)
        add_function_parameter(
            model, target->name ? concatenate(model->arena, target->name, "_wanted") : NULL,
            &bool_type);
}

/* While it is open what a region saves, there may be more values than a mask has room for. */
static Mask moved_up(Mask mask, int places) {
    return places < (int)(8 * sizeof mask) ? mask << places : 0;
}

static Rewriter start_backward(Spec *spec, const Function *forward, Values returned, Mask stops) {
    Arena *arena = spec->arena;
    Builder model = start_function(arena, forward->name, (Span){0});
    EACH(parameter, forward->parameters)
        add_function_parameter(&model, parameter->name, parameter->type);
    EACH(value, returned)
        add_function_parameter(&model, value->name, value->type);
    EACH(value, returned)
        add_function_parameter(
            &model, value->name ? concatenate(arena, "grad_", value->name) : NULL, value->type);
    add_flags(&model, forward->parameters);
    if (stops)
        add_flags(&model, forward->body.results);
    Mask reduced = marked_among(find_reduced_values(arena, forward), returned);
    model.function->reduced = forward->reduced | moved_up(reduced, forward->parameters.count);
    Mask columns = marked_among(find_columns(arena, forward), returned);
    model.function->columns =
        forward->columns |
        moved_up(columns | moved_up(columns, returned.count), forward->parameters.count);
    return start_sharing_rewriter(spec, model.function);
}

/* A result at which the pass stops is a source, like a parameter after the last. */
static Mask *mark_sources(Spec *spec, const Function *forward, Mask stops) {
    Mask *given = parameters_as_sources(spec->arena, forward, 0, ~(Mask)0);
    for (; stops; stops &= stops - 1)
        given[forward->body.results.items[first_bit(stops)]->id] =
            bit(forward->parameters.count + first_bit(stops));
    return given;
}

/* By ids: the values that some formula may depend on. No derivative of any order reaches the rest,
 * such as a maximum that is only detached. */
static const bool *find_reachable(Arena *arena, const Function *forward, const Mask *sources) {
    bool *is_reachable = NEW_ARRAY(arena, bool, forward->value_count);
    mark_values(is_reachable, forward->body.results);
    for (int i = forward->body.instructions.count - 1; i >= 0; i--) {
        Instruction *instruction = forward->body.instructions.items[i];
        bool is_reached = false;
        EACH(output, instruction->outputs)
            is_reached |= is_reachable[output->id] && is_active(sources, output);
        if (is_reached) {
            mark_values(is_reachable, instruction->outputs);
            find_within(instruction, mark_reads, is_reachable);
        }
    }
    return is_reachable;
}

Function *differentiate_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                               Mask stops, Mask *targets) {
    Values returned = checkpoint->returned;
    Values results = forward->body.results;
    int count = forward->parameters.count;
    Rewriter rewriter = start_backward(spec, forward, returned, stops);
    Values operands = rewriter.builder.function->parameters;
    Value **seeds = operands.items + count + returned.count;
    Values flags = {seeds + returned.count, operands.count - count - 2 * returned.count, 0};
    const Mask *given = mark_sources(spec, forward, stops);
    const Mask *sources = find_sources(spec, forward, given);
    const bool *is_reachable = find_reachable(spec->arena, forward, sources);
    Vjp *vjp = start_vjp(spec, &rewriter, forward, sources, flags, FIT_TO_OPERANDS);
    for (int i = 0; i < count + returned.count; i++)
        set_primal(vjp, i < count ? forward->parameters.items[i] : returned.items[i - count],
                   operands.items[i]);
    replay(vjp, checkpoint->replayed);
    /* Only a higher derivative sends a gradient to what is merely saved. */
    for (int i = 0; i < returned.count; i++)
        if (checkpoint->is_seeded[returned.items[i]->id] && is_reachable[returned.items[i]->id])
            seed(vjp, returned.items[i], seeds[i],
                 i >= results.count ? SEED_RARELY_ADDS
                 : stops & bit(i)   ? SEED_REPLACES
                                    : SEED_ADDS);
    if (sweep(vjp).reason)
        return NULL;

    Values gradients = {0};
    *targets = 0;
    for (int i = 0; i < count + results.count; i++) {
        const Value *value = i < count ? forward->parameters.items[i] : results.items[i - count];
        if (given[value->id] && gradient_of(vjp, value)) {
            *targets |= given[value->id];
            PUSH(spec->arena, gradients, gradient_of(vjp, value));
        }
    }
    return finish_rewriter(&rewriter, gradients);
}
