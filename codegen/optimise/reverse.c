/* The backward pass of a region: the entries of its ops, inlined from the last to the first. */
#include "analyse/analyse.h"
#include "optimise/region.h"

/* The tensors from which an elementwise result has its shape and dtype. The loops of the backward
 * pass never store such a result, so it cannot be asked. */
typedef struct {
    Values typed;
    Values untyped; /* they do not make it complex */
} Models;

/* The arrays go by the ids of the forward function's values. */
typedef struct {
    Spec *spec;
    Rewriter rewriter;
    const bool *is_active;
    Value **primal;
    Value **wanted;
    Value **adjoint;
    Value **late; /* the gradient of a saved tensor, which only a higher derivative sends */
    /* The seed of a result at which the pass stops, and from which it starts again. */
    Value **whole;
    Value **has_items; /* whether any item of the gradient of a list is present */
    Models *models;
} Reverse;

#define APPLY(reverse, name, type, ...)                                   \
    rewrite_primitive(&(reverse)->rewriter, PRIMITIVE_##name, NULL, type, \
                      VALUES((reverse)->spec->arena, __VA_ARGS__))

static bool is_marked(const bool *marks, const Value *value) {
    return !is_constant(value) && marks[value->id];
}

/* NULL stands for false. */
static Value *either(Reverse *reverse, Value *first, Value *second) {
    return first && second && first != second ? APPLY(reverse, BIT_OR, &bool_type, first, second)
           : first                            ? first
                                              : second;
}

/* The inputs to which the node passes gradients. */
static bool passes_gradient(const Node *node, int input) {
    if (node->op)
        return node->op->derivative && node->op->derivative->inputs & bit(input);
    return node->outputs.count == 1 && holds_tensors(node->outputs.items[0]->type);
}

const bool *find_active_values(Arena *arena, const Function *forward) {
    bool *is_active = NEW_ARRAY(arena, bool, forward->value_count);
    EACH(parameter, forward->parameters)
        is_active[parameter->id] = holds_tensors(parameter->type);
    EACH(node, forward->body.nodes) {
        bool moves = false;
        for (int i = 0; i < node->inputs.count; i++)
            moves |= passes_gradient(node, i) && is_marked(is_active, node->inputs.items[i]);
        for (int i = 0; moves && i < node->outputs.count; i++)
            is_active[node->outputs.items[i]->id] =
                !node->op || node->op->derivative->outputs & bit(i);
    }
    return is_active;
}

const Mask *find_dependents(Arena *arena, const Function *forward, Values values) {
    const bool *is_active = find_active_values(arena, forward);
    Mask *reaching = NEW_ARRAY(arena, Mask, forward->value_count);
    for (int i = 0; i < values.count; i++)
        reaching[values.items[i]->id] |= bit(i);
    for (int at = forward->body.nodes.count - 1; at >= 0; at--) {
        const Node *node = forward->body.nodes.items[at];
        Mask passed = 0;
        EACH(output, node->outputs)
            passed |= is_active[output->id] ? reaching[output->id] : 0;
        for (int i = 0; i < node->inputs.count; i++)
            if (passes_gradient(node, i) && is_marked(is_active, node->inputs.items[i]))
                reaching[node->inputs.items[i]->id] |= passed;
    }
    Mask *dependents = NEW_ARRAY(arena, Mask, values.count);
    for (int i = 0; i < values.count; i++)
        dependents[i] = reaching[values.items[i]->id] & ~bit(i);
    return dependents;
}

/* ---- In the order of the forward pass ---- */

static Value *primal_of(const Reverse *reverse, Value *value) {
    if (is_constant(value))
        return value;
    Value *primal = reverse->primal[value->id];
    return primal ? primal : unset_constant(reverse->spec->arena, value->type);
}

static void add_models(Arena *arena, Values *models, Values more) {
    EACH(model, more) {
        bool is_known = false;
        EACH(known, *models)
            is_known |= known == model;
        if (!is_known)
            PUSH(arena, *models, model);
    }
}

static Models models_of_output(const Reverse *reverse, const Node *node, Value *output) {
    Arena *arena = reverse->spec->arena;
    Models models = {0};
    if (step_of(node) != STEP_ELEMENTWISE) {
        if (!is_primitive(node, PRIMITIVE_WRAP_NUMBER))
            PUSH(arena, models.typed, output);
        return models;
    }
    bool is_real =
        node->op->promotion == PROMOTE_BOOL || node->op->complex_result != COMPLEX_TO_COMPLEX;
    EACH(input, node->inputs) {
        if (is_constant(input) || !holds_tensors(input->type))
            continue;
        add_models(arena, is_real ? &models.untyped : &models.typed,
                   reverse->models[input->id].typed);
        add_models(arena, &models.untyped, reverse->models[input->id].untyped);
    }
    return models;
}

static void describe_outputs(Reverse *reverse, const Node *node) {
    Value *wanted = NULL;
    for (int i = 0; i < node->inputs.count; i++) {
        const Value *input = node->inputs.items[i];
        if (passes_gradient(node, i) && is_marked(reverse->is_active, input))
            wanted = either(reverse, wanted, reverse->wanted[input->id]);
    }
    EACH(output, node->outputs) {
        if (!reverse->whole[output->id])
            reverse->wanted[output->id] = wanted;
        reverse->models[output->id] = models_of_output(reverse, node, output);
    }
}

static void replay(Reverse *reverse, const Function *forward, const Checkpoint *checkpoint) {
    Arena *arena = reverse->spec->arena;
    Function part = *forward;
    part.parameters = copy_values(arena, forward->parameters.items, forward->parameters.count);
    EACH(value, checkpoint->returned)
        PUSH(arena, part.parameters, value);
    part.body.nodes = checkpoint->replayed;
    part.body.results = copy_values(arena, part.parameters.items, part.parameters.count);
    EACH(node, checkpoint->replayed)
        EACH(output, node->outputs)
            PUSH(arena, part.body.results, output);
    Values frame = reverse->rewriter.builder.function->parameters;
    Values primals =
        inline_function(&reverse->rewriter, &part, (Values){frame.items, part.parameters.count, 0});
    for (int i = 0; i < primals.count; i++)
        reverse->primal[part.body.results.items[i]->id] = primals.items[i];
}

/* ---- In reverse ---- */

/* Undoes broadcasting and promotion, as the engine does between two nodes. The gradient becomes
 * absent unless `is_reached` holds, or is NULL. */
static Value *fit(Reverse *reverse, const Value *value, Value *gradient, Value *is_reached) {
    Arena *arena = reverse->spec->arena;
    Models models = reverse->models[value->id];
    Value *wanted = reverse->wanted[value->id];
    Values inputs =
        VALUES(arena, gradient,
               is_reached ? APPLY(reverse, BIT_AND, &bool_type, wanted, is_reached) : wanted,
               int_constant(arena, models.typed.count));
    EACH(model, models.typed)
        PUSH(arena, inputs, primal_of(reverse, model));
    EACH(model, models.untyped)
        PUSH(arena, inputs, primal_of(reverse, model));
    return rewrite_primitive(&reverse->rewriter, PRIMITIVE_FIT_GRADIENT, NULL, &tensor_type,
                             inputs);
}

static void send(Reverse *reverse, const Value *value, Value *gradient, Value *is_reached) {
    if (!is_marked(reverse->is_active, value) || is_constant(gradient))
        return;
    if (is_list(value->type)) {
        for (int i = 0; i < value->node->inputs.count; i++)
            send(reverse, value->node->inputs.items[i],
                 APPLY(reverse, ITEM_OF_GRADIENTS, &tensor_type, gradient,
                       int_constant(reverse->spec->arena, i)),
                 is_reached);
        return;
    }
    Value **sum = &reverse->adjoint[value->id];
    gradient = fit(reverse, value, gradient, is_reached);
    *sum = *sum ? APPLY(reverse, ACCUMULATE, &tensor_type, *sum, gradient) : gradient;
}

static Value *absent_like(Reverse *reverse, Value *value) {
    if (!holds_tensors(value->type))
        return unset_constant(reverse->spec->arena, value->type);
    return APPLY(reverse, ABSENT_LIKE, value->type, primal_of(reverse, value));
}

/* Takes a condition before the parameters of `gradients`, and calls that only if it holds. */
static const Function *conditionally(Arena *arena, const Function *gradients, Span span) {
    Builder builder = start_function(arena, gradients->name, span);
    Function *function = builder.function;
    Value *condition = add_function_parameter(&builder, NULL, &bool_type);
    Values arguments = {0};
    EACH(parameter, gradients->parameters)
        PUSH(arena, arguments, add_function_parameter(&builder, parameter->name, parameter->type));
    Node *branch = add_node(&builder, NODE_IF, VALUES(arena, condition));
    builder.block = &branch->blocks[0];
    Node *call = add_node(&builder, NODE_CALL, arguments);
    call->callee = gradients;
    EACH(result, gradients->body.results)
        PUSH(arena, function->body.results,
             add_choice(&builder, branch, add_output(&builder, call, result->type),
                        unset_constant(arena, result->type)));
    return function;
}

/* NULL if no gradient reaches the value. */
static Value *gradient_of(const Reverse *reverse, const Value *value) {
    return reverse->whole[value->id] ? reverse->whole[value->id] : reverse->adjoint[value->id];
}

static Value *is_present(Reverse *reverse, const Value *value) {
    Value *gradient = gradient_of(reverse, value);
    return !gradient || is_list(value->type) ? reverse->has_items[value->id]
                                             : APPLY(reverse, DEFINED, &bool_type, gradient);
}

/* The engine skips a node whose gradients are all absent. Its formulas might read those as zeros,
 * and multiply them by what is infinite. So a kernel's do not run, and of the others, which must go
 * under no condition to share a loop, the results are dropped. */
static void reverse_op(Reverse *reverse, const Node *node) {
    Arena *arena = reverse->spec->arena;
    const Function *gradients = combine_gradients(reverse->spec, node->op->derivative);
    reverse->rewriter.too_large |= !gradients;
    if (!gradients)
        return;
    Value *is_reached = NULL;
    EACH(output, node->outputs)
        is_reached = either(reverse, is_reached, is_present(reverse, output));
    Values frame = {0};
    if (step_of(node) == STEP_OTHER) {
        gradients = conditionally(arena, gradients, node->op->derivative->span);
        PUSH(arena, frame, is_reached);
        is_reached = NULL;
    }
    EACH(input, node->inputs)
        PUSH(arena, frame, primal_of(reverse, input));
    EACH(output, node->outputs)
        PUSH(arena, frame, primal_of(reverse, output));
    EACH(output, node->outputs) {
        Value *adjoint = gradient_of(reverse, output);
        PUSH(arena, frame, adjoint ? adjoint : absent_like(reverse, output));
    }
    for (int i = 0; i < node->inputs.count; i++) {
        const Value *input = node->inputs.items[i];
        bool is_active = passes_gradient(node, i) && is_marked(reverse->is_active, input);
        PUSH(arena, frame,
             is_active && step_of(node) != STEP_ELEMENTWISE ? reverse->wanted[input->id]
                                                            : bool_constant(arena, is_active));
    }
    Values results = inline_function(&reverse->rewriter, gradients, frame);
    Mask inputs = node->op->derivative->inputs;
    for (int i = 0; inputs; inputs &= inputs - 1, i++) {
        bool is_passed_on = results.items[i] == gradient_of(reverse, node->outputs.items[0]);
        send(reverse, node->inputs.items[first_bit(inputs)], results.items[i],
             is_passed_on ? NULL : is_reached);
    }
}

static void reverse_node(Reverse *reverse, const Node *node) {
    bool is_reached = false;
    EACH(output, node->outputs) {
        Value **adjoint = &reverse->adjoint[output->id];
        Value *late = reverse->late[output->id];
        if (late)
            *adjoint =
                *adjoint ? APPLY(reverse, ACCUMULATE_RARELY, &tensor_type, *adjoint, late) : late;
        is_reached |= gradient_of(reverse, output) != NULL;
    }
    if (is_reached && node->op) {
        reverse_op(reverse, node);
    } else if (is_reached) {
        Value *list = node->inputs.items[0];
        Value **adjoint = &reverse->adjoint[list->id];
        *adjoint = APPLY(reverse, SET, list->type, *adjoint ? *adjoint : absent_like(reverse, list),
                         node->inputs.items[1], reverse->adjoint[node->outputs.items[0]->id]);
        reverse->has_items[list->id] = either(reverse, reverse->has_items[list->id],
                                              is_present(reverse, node->outputs.items[0]));
    }
}

static void add_flags(Builder *model, Values targets) {
    EACH(target, targets)
        add_function_parameter(
            model, target->name ? concatenate(model->arena, target->name, "_wanted") : NULL,
            &bool_type);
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
    model.function->reduced = forward->reduced | reduced << forward->parameters.count;
    Rewriter rewriter = start_rewriter(spec, model.function);
    rewriter.shares_ops = true;
    return rewriter;
}

/* Gives the parameters and the stops their flags, and what is returned its seeds. */
static void sow(Reverse *reverse, const Function *forward, const Checkpoint *checkpoint,
                Mask stops) {
    Values returned = checkpoint->returned;
    Value **seeds = reverse->rewriter.builder.function->parameters.items +
                    forward->parameters.count + returned.count;
    Value **flags = seeds + returned.count;
    EACH(parameter, forward->parameters) {
        reverse->wanted[parameter->id] = flags[parameter->id];
        reverse->models[parameter->id].typed = VALUES(reverse->spec->arena, parameter);
    }
    for (int i = 0; i < returned.count; i++) {
        int id = returned.items[i]->id;
        bool is_result = i < forward->body.results.count;
        if (is_result && stops & bit(i)) {
            reverse->whole[id] = seeds[i];
            reverse->wanted[id] = flags[forward->parameters.count + i];
        } else if (checkpoint->is_seeded[id] && reverse->is_active[id]) {
            (is_result ? reverse->adjoint : reverse->late)[id] = seeds[i];
        }
    }
}

Function *differentiate_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                               Mask stops, Mask *targets) {
    Arena *arena = spec->arena;
    int count = forward->value_count;
    Reverse reverse = {.spec = spec,
                       .rewriter = start_backward(spec, forward, checkpoint->returned, stops),
                       .is_active = find_active_values(arena, forward),
                       .primal = NEW_ARRAY(arena, Value *, count),
                       .wanted = NEW_ARRAY(arena, Value *, count),
                       .adjoint = NEW_ARRAY(arena, Value *, count),
                       .late = NEW_ARRAY(arena, Value *, count),
                       .whole = NEW_ARRAY(arena, Value *, count),
                       .has_items = NEW_ARRAY(arena, Value *, count),
                       .models = NEW_ARRAY(arena, Models, count)};
    sow(&reverse, forward, checkpoint, stops);
    EACH(node, forward->body.nodes)
        describe_outputs(&reverse, node);
    replay(&reverse, forward, checkpoint);
    for (int i = forward->body.nodes.count - 1; i >= 0; i--)
        reverse_node(&reverse, forward->body.nodes.items[i]);

    Values gradients = {0};
    int parameters = forward->parameters.count;
    *targets = 0;
    for (int i = 0; i < parameters + forward->body.results.count; i++) {
        int id = i < parameters ? i : forward->body.results.items[i - parameters]->id;
        if (reverse.adjoint[id] && (i < parameters || reverse.whole[id])) {
            *targets |= bit(i);
            PUSH(arena, gradients, reverse.adjoint[id]);
        }
    }
    return finish_rewriter(&reverse.rewriter, gradients);
}
