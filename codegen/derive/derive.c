#include "derive/derive.h"

#include "optimise/optimise.h"

/* Per node of the body, the results that need it; all of them if it is there for its effect. */
static const Mask *find_users(Arena *arena, const Function *function) {
    const Block *body = &function->body;
    Mask *users = NEW_ARRAY(arena, Mask, body->nodes.count);
    /* The last round is for the nodes that no result needs. */
    for (int k = 0; k <= body->results.count; k++) {
        bool for_effects = k == body->results.count;
        bool *needed = NEW_ARRAY(arena, bool, function->value_count);
        mark_values(needed, (Values){body->results.items + k, !for_effects, 0});
        for (int i = body->nodes.count - 1; i >= 0; i--) {
            bool is_effect = for_effects && (!users[i] || function->mutates);
            if (!is_effect && !any_marked(needed, body->nodes.items[i]->outputs))
                continue;
            users[i] |= for_effects ? ~(Mask)0 : bit(k);
            find_within(body->nodes.items[i], mark_reads, needed);
        }
    }
    return users;
}

static void guard_gradients(Arena *arena, Function *function, Frame frame, Ints targets) {
    const Mask *users = find_users(arena, function);
    Block old = function->body;
    Builder builder = {arena, function, &function->body, {0}};
    function->body = (Block){0};
    for (int i = 0; i < old.nodes.count; i++)
        if (count_bits(users[i]) > 1)
            PUSH(arena, function->body.nodes, old.nodes.items[i]);
    for (int k = 0; k < targets.count; k++) {
        Node *branch =
            add_node(&builder, NODE_IF,
                     VALUES(arena, function->parameters.items[frame.wanted + targets.items[k]]));
        for (int i = 0; i < old.nodes.count; i++)
            if (users[i] == bit(k))
                PUSH(arena, branch->blocks[0].nodes, old.nodes.items[i]);
        Value *gradient = old.results.items[k];
        PUSH(arena, function->body.results,
             add_choice(&builder, branch, gradient, unset_constant(arena, gradient->type)));
    }
}

Derivative *add_derived_entry(Spec *spec, Op *op, Span span, const Function *gradients,
                              Mask inputs) {
    Arena *arena = spec->arena;
    Formula *formula = NEW(arena, Formula);
    formula->key = span;
    formula->function = simplify_or_report(spec, gradients, span);
    if (!formula->function)
        return NULL;
    for (Mask rest = inputs; rest; rest &= rest - 1)
        PUSH(arena, formula->targets, first_bit(rest));
    if (formula->targets.count > 1)
        guard_gradients(arena, formula->function, frame_of(op), formula->targets);

    Derivative *derivative = NEW(arena, Derivative);
    *derivative = (Derivative){.op = op, .span = span, .dispatch = "Default", .inputs = inputs};
    derivative->non_differentiable = tensors_among(op->signature->parameters) & ~inputs;
    derivative->outputs = tensors_among(op->signature->returns);
    if (inputs)
        PUSH(arena, derivative->gradients, formula);
    PUSH(arena, spec->derivatives, derivative);
    return op->derivative = derivative;
}

void derive_missing_entries(Spec *spec) {
    /* A closure may add ops, which need nothing more. */
    for (int i = 0, count = spec->ops.count; i < count; i++) {
        Op *op = spec->ops.items[i];
        if (op->closure_script)
            derive_from_closure(spec, op);
        else if (op->element && !op->derivative)
            derive_from_expression(spec, op);
    }
}
