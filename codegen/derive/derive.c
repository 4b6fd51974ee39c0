#include "derive/derive.h"

#include "analyse/analyse.h"
#include "optimise/optimise.h"

typedef struct {
    Mask *users; /* by the ids of values: the results that need it */
    Mask current;
} Usage;

static void note_values(const Usage *usage, Values values) {
    EACH(value, values)
        if (!is_constant(value))
            usage->users[value->id] |= usage->current;
}

static bool note_inputs(const Node *node, void *usage) {
    note_values(usage, node->inputs);
    for (int i = 0; i < block_count(node); i++)
        note_values(usage, node->blocks[i].results);
    return false;
}

/* Per node of the body, the results that need it; all of them if it is there for its effect. */
static const Mask *find_users(Arena *arena, const Function *function) {
    Usage usage = {NEW_ARRAY(arena, Mask, function->value_count), 0};
    const Block *body = &function->body;
    Mask *by_node = NEW_ARRAY(arena, Mask, body->nodes.count);
    for (int i = 0; i < body->results.count; i++) {
        usage.current = bit(i);
        note_values(&usage, (Values){body->results.items + i, 1, 0});
    }
    for (int i = body->nodes.count - 1; i >= 0; i--) {
        Node *node = body->nodes.items[i];
        EACH(output, node->outputs)
            by_node[i] |= usage.users[output->id];
        usage.current = by_node[i] = by_node[i] && !function->mutates ? by_node[i] : ~(Mask)0;
        find_node(&(Block){.nodes = {&node, 1, 0}}, note_inputs, &usage);
    }
    return by_node;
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
    formula->function = without_calls(spec, gradients, span) ? simplify(spec, gradients) : NULL;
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
