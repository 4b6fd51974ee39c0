/* Differentiates an elementwise expression. It is replayed as calls of the ops that have the names
 * of its built-ins, and swept backwards with those ops' own entries, so the generator knows no
 * derivative. The result is an ordinary formula: it can be fused, and differentiated again. */
#include <float.h>

#include "derive/derive.h"
#include "lower/lowering.h"
#include "optimise/part.h"

typedef struct {
    Lowering lowering;
    const Function *element;
    Value *gradient; /* of the first output; it has the dtype that the op computes in */
    bool is_complex; /* whether the elements can be */
    Span obstacle;
    const char *reason; /* why it cannot be differentiated, or NULL */
} Differentiator;

/* Both are by the ids of the element function's values. A replayed value that depends on an element
 * is a tensor, and any other stays a number. */
typedef struct {
    Value **replayed;
    Value **adjoints;
} Tape;

static Value *give_up(Differentiator *state, const Node *node, const char *reason) {
    if (!state->reason) {
        state->obstacle = node->span;
        state->reason = reason;
    }
    return state->gradient;
}

static bool is_tensor(const Value *value) {
    return holds_tensors(value->type);
}

static Value *call(Differentiator *state, const Node *node, const char *name, Values arguments) {
    Lowering *lowering = &state->lowering;
    Call request = {.name = name, .is_operator = true};
    request.expression = new_expression(lowering->arena, EXPRESSION_CALL, node->span);
    EACH(argument, arguments)
        PUSH(lowering->arena, request.arguments, (Argument){.value = argument, .span = node->span});
    Value *result = resolve_call(lowering, &request);
    if (!result->node || result->node->kind != NODE_OP || !is_tensor(result))
        return give_up(state, node, format(lowering->arena, "the spec has no op '%s'", name));
    return result;
}

#define CALL(state, node, name, ...) \
    call(state, node, name, VALUES((state)->lowering.arena, __VA_ARGS__))

static Value *as_tensor(Differentiator *state, Value *value) {
    Builder *builder = &state->lowering.builder;
    return is_tensor(value) ? value
                            : PRIMITIVE(builder, WRAP_NUMBER, &tensor_type,
                                        convert(builder, value, &scalar_type));
}

static Value *own_dtype(Differentiator *state) {
    return PRIMITIVE(&state->lowering.builder, DTYPE, &dtype_type, state->gradient);
}

static Value *cast(Differentiator *state, const Node *node, Value *tensor) {
    return CALL(state, node, "to", convert(&state->lowering.builder, tensor, &tensor_type),
                own_dtype(state));
}

static Value *look_up(const Tape *tape, Value *value) {
    return is_constant(value) ? value : tape->replayed[value->id];
}

static Values look_up_all(Arena *arena, const Tape *tape, Values values) {
    Values found = {0};
    EACH(value, values)
        PUSH(arena, found, look_up(tape, value));
    return found;
}

/* ---- Forwards ---- */

/* `epsilon()` and the like, which outside a loop must ask the dtype. */
static Value *dtype_constant(Differentiator *state, const char *name) {
    Builder *builder = &state->lowering.builder;
    Arena *arena = builder->arena;
    if (same(name, "is_integral"))
        return bool_constant(arena, false);
    if (same(name, "is_complex"))
        return PRIMITIVE(builder, IS_COMPLEX, &bool_type, own_dtype(state));
    bool is_epsilon = same(name, "epsilon");
    bool is_largest = same(name, "largest");
    Value *single =
        new_constant(arena, &dtype_type, (Literal){.kind = LITERAL_SYMBOL, .string = "float32"});
    return PRIMITIVE(builder, SELECT, &float_type,
                     PRIMITIVE(builder, EQUAL, &bool_type, own_dtype(state), single),
                     float_constant(arena, is_epsilon   ? FLT_EPSILON
                                           : is_largest ? FLT_MAX
                                                        : FLT_MIN),
                     float_constant(arena, is_epsilon   ? DBL_EPSILON
                                           : is_largest ? DBL_MAX
                                                        : DBL_MIN));
}

static const char *op_for(const Node *node) {
    static const char *const names[PRIMITIVE_COUNT] = {
        [PRIMITIVE_ADD] = "add",
        [PRIMITIVE_SUBTRACT] = "sub",
        [PRIMITIVE_MULTIPLY] = "mul",
        [PRIMITIVE_DIVIDE] = "div",
        [PRIMITIVE_FLOOR_DIVIDE] = "floor_divide",
        [PRIMITIVE_MODULO] = "remainder",
        [PRIMITIVE_POWER] = "pow",
        [PRIMITIVE_BIT_AND] = "logical_and",
        [PRIMITIVE_BIT_OR] = "logical_or",
        [PRIMITIVE_BIT_XOR] = "logical_xor",
        [PRIMITIVE_EQUAL] = "eq",
        [PRIMITIVE_NOT_EQUAL] = "ne",
        [PRIMITIVE_LESS] = "lt",
        [PRIMITIVE_LESS_EQUAL] = "le",
        [PRIMITIVE_GREATER] = "gt",
        [PRIMITIVE_GREATER_EQUAL] = "ge",
        [PRIMITIVE_NEGATE] = "neg",
        [PRIMITIVE_CONJUGATE] = "conj_physical",
        [PRIMITIVE_NOT] = "logical_not",
        [PRIMITIVE_MINIMUM] = "minimum",
        [PRIMITIVE_MAXIMUM] = "maximum",
    };
    return node->primitive == PRIMITIVE_MATH ? node->name : names[node->primitive];
}

static Value *replay_conversion(Differentiator *state, const Node *node, Value *tensor) {
    const Type *type = node->outputs.items[0]->type;
    if (type == &bool_type)
        return CALL(state, node, "ne", convert(&state->lowering.builder, tensor, &tensor_type),
                    int_constant(state->lowering.arena, 0));
    /* A count of conditions, such as `(x > 0) - (x < 0)`, is as good a float as an int. */
    if (type == &float_type || (type == &int_type && node->inputs.items[0]->type == &bool_type))
        return cast(state, node, tensor);
    return give_up(state, node, "an element becomes an integer or an optional");
}

static Value *replay_primitive(Differentiator *state, const Node *node, Values inputs) {
    const Type *type = node->outputs.items[0]->type;
    bool has_tensor = false;
    EACH(input, inputs)
        has_tensor |= is_tensor(input);
    if (node->primitive == PRIMITIVE_MATH && inputs.count == 0)
        return dtype_constant(state, node->name);
    if (!has_tensor || node->primitive == PRIMITIVE_IS_NONE) {
        Value *copy = add_primitive(&state->lowering.builder, node->primitive, type, inputs);
        copy->node->name = node->name;
        return copy;
    }
    if (node->primitive == PRIMITIVE_CONVERT)
        return replay_conversion(state, node, inputs.items[0]);
    const char *name = op_for(node);
    if (!name)
        return give_up(state, node, "no op does the same to tensors");
    /* A constant exponent has an overload of its own, which takes negative bases too. */
    for (int i = 0; i < inputs.count; i++)
        inputs.items[i] =
            i == 1 && same(name, "pow") ? inputs.items[i] : as_tensor(state, inputs.items[i]);
    return call(state, node, name, inputs);
}

static Values replay_block(Differentiator *state, const Block *block, Tape *tape);

static Tape copy_tape(const Differentiator *state, const Tape *tape) {
    Arena *arena = state->lowering.arena;
    int count = state->element->value_count;
    return (Tape){copy_values(arena, tape->replayed, count).items,
                  NEW_ARRAY(arena, Value *, count)};
}

static Values inputs_of(const Differentiator *state, const Node *branch) {
    return free_values_of(state->lowering.arena, state->element, branch);
}

/* Elements for which a branch is not taken may be singular in it. So no derivative of any order may
 * flow in those places: into the branch's inputs here, or out of it in `sweep_branch`. */
static Tape guard_inputs(Differentiator *state, const Node *branch, const Tape *tape,
                         Value *taken) {
    Tape guarded = copy_tape(state, tape);
    Values inputs = inputs_of(state, branch);
    EACH(input, inputs) {
        Value *value = tape->replayed[input->id];
        if (value->type == &tensor_type && input->type == &float_type)
            guarded.replayed[input->id] =
                CALL(state, branch, "where", taken, value, CALL(state, branch, "detach", value));
    }
    return guarded;
}

/* The elements for which one side is taken, or NULL if the condition is no tensor. */
static Value *taken_where(Differentiator *state, const Node *branch, const Tape *tape, int side) {
    Value *condition = look_up(tape, branch->inputs.items[0]);
    return !is_tensor(condition) ? NULL
           : side == 0           ? condition
                                 : CALL(state, branch, "logical_not", condition);
}

/* Starts one side: in the block of `test`, or with guarded inputs if every element chooses. */
static Tape enter_side(Differentiator *state, const Node *branch, const Tape *tape, Node *test,
                       int side) {
    if (!test)
        return guard_inputs(state, branch, tape, taken_where(state, branch, tape, side));
    state->lowering.builder.block = &test->blocks[side];
    return copy_tape(state, tape);
}

static Node *add_test(Differentiator *state, const Node *branch, const Tape *tape) {
    Value *condition = look_up(tape, branch->inputs.items[0]);
    return is_tensor(condition) ? NULL
                                : add_node(&state->lowering.builder, NODE_IF,
                                           VALUES(state->lowering.arena, condition));
}

static Value *join_sides(Differentiator *state, const Node *branch, const Tape *tape, Node *test,
                         Value *if_true, Value *if_false) {
    Builder *builder = &state->lowering.builder;
    Block *outer = builder->block;
    Value *sides[2] = {if_true, if_false};
    for (int i = 0; i < 2 && (!test || is_tensor(if_true) || is_tensor(if_false)); i++) {
        builder->block = test ? &test->blocks[i] : outer;
        sides[i] =
            as_tensor(state, is_literal(sides[i], LITERAL_UNSET) ? int_constant(builder->arena, 0)
                                                                 : sides[i]);
    }
    builder->block = outer;
    if (test)
        return add_choice(builder, test, sides[0], sides[1]);
    return CALL(state, branch, "where", look_up(tape, branch->inputs.items[0]), sides[0], sides[1]);
}

static void replay_branch(Differentiator *state, const Node *branch, Tape *tape) {
    Block *outer = state->lowering.builder.block;
    Node *test = add_test(state, branch, tape);
    Values results[2];
    for (int side = 0; side < 2; side++) {
        Tape inside = enter_side(state, branch, tape, test, side);
        results[side] = replay_block(state, &branch->blocks[side], &inside);
        state->lowering.builder.block = outer;
    }
    for (int i = 0; i < branch->outputs.count; i++) {
        const Value *output = branch->outputs.items[i];
        Value *value =
            join_sides(state, branch, tape, test, results[0].items[i], results[1].items[i]);
        /* A choice between two numbers would have their dtype. */
        tape->replayed[output->id] =
            is_tensor(value) && output->type != &bool_type ? cast(state, branch, value) : value;
    }
}

/* The forward pass has succeeded, so nothing raises. */
static Values replay_block(Differentiator *state, const Block *block, Tape *tape) {
    Arena *arena = state->lowering.arena;
    EACH(node, block->nodes) {
        state->lowering.builder.span = node->span;
        if (node->kind == NODE_IF)
            replay_branch(state, node, tape);
        else if (node->kind == NODE_PRIMITIVE)
            tape->replayed[node->outputs.items[0]->id] =
                replay_primitive(state, node, look_up_all(arena, tape, node->inputs));
        else
            EACH(output, node->outputs)
                tape->replayed[output->id] = give_up(state, node, "it has a loop");
    }
    return look_up_all(arena, tape, block->results);
}

/* ---- Backwards ---- */

static void accumulate(Differentiator *state, const Node *node, Tape *tape, const Value *value,
                       Value *term) {
    if (is_constant(value) || !is_tensor(tape->replayed[value->id]) ||
        without_optional(value->type) != &float_type)
        return;
    Value **adjoint = &tape->adjoints[value->id];
    *adjoint = *adjoint ? CALL(state, node, "add", *adjoint, term) : term;
}

/* The gradient of one input of a replayed call, by the formula of its op; NULL if it has none. */
static Value *apply_entry(Differentiator *state, const Node *node, const Node *replayed, int input,
                          Value *result, Value *adjoint) {
    Arena *arena = state->lowering.arena;
    Derivative *derivative = replayed->op->derivative;
    if (!derivative)
        return give_up(state, node, format(arena, "'%s' has no entry", replayed->name));
    lower_derivative(state->lowering.spec, derivative);
    EACH(formula, derivative->gradients) {
        if (!(mask_of(formula->targets) & bit(input)))
            continue;
        if (!formula->function)
            return give_up(state, node,
                           format(arena, "the entry of '%s' has a mistake", replayed->name));
        Values frame = copy_values(arena, replayed->inputs.items, replayed->inputs.count);
        PUSH(arena, frame, result);
        PUSH(arena, frame,
             state->is_complex && replayed->op->complex_result == COMPLEX_TO_REAL
                 ? CALL(state, node, "real", adjoint)
                 : adjoint);
        for (int i = 0; i < replayed->inputs.count; i++)
            PUSH(arena, frame, bool_constant(arena, i == input));
        int position = 0;
        while (formula->targets.items[position] != input)
            position++;
        Value *gradient =
            add_call(&state->lowering.builder, formula->function, frame)->items.items[position];
        return convert(&state->lowering.builder, gradient, &tensor_type);
    }
    return NULL;
}

static void sweep_primitive(Differentiator *state, const Node *node, Tape *tape,
                            Value *saved_result) {
    const Value *output = node->outputs.items[0];
    Value *adjoint = tape->adjoints[output->id];
    Value *result = tape->replayed[output->id];
    for (int i = 0; adjoint && !state->reason && i < node->inputs.count; i++) {
        Value *input = node->inputs.items[i];
        if (!is_tensor(look_up(tape, input)))
            continue;
        Value *term = node->primitive == PRIMITIVE_CONVERT
                          ? adjoint
                          : apply_entry(state, node, result->node, i,
                                        saved_result ? saved_result : result, adjoint);
        if (term)
            accumulate(state, node, tape, input, term);
    }
}

static void sweep_block(Differentiator *state, const Block *block, Tape *tape,
                        Values saved_results);

static Tape sweep_side(Differentiator *state, const Node *branch, const Tape *tape, Node *test,
                       int side) {
    Block *outer = state->lowering.builder.block;
    const Block *block = &branch->blocks[side];
    Tape inside = enter_side(state, branch, tape, test, side);
    Value *taken = taken_where(state, branch, tape, side);
    replay_block(state, block, &inside);
    for (int i = 0; i < branch->outputs.count; i++) {
        Value *adjoint = tape->adjoints[branch->outputs.items[i]->id];
        if (adjoint && taken)
            adjoint = CALL(state, branch, "where", taken, adjoint,
                           int_constant(state->lowering.arena, 0));
        if (adjoint)
            accumulate(state, branch, &inside, block->results.items[i], adjoint);
    }
    sweep_block(state, block, &inside, (Values){0});
    state->lowering.builder.block = outer;
    return inside;
}

static void sweep_branch(Differentiator *state, const Node *branch, Tape *tape) {
    Value *zero = CALL(state, branch, "zeros_like", state->gradient);
    Node *test = add_test(state, branch, tape);
    Tape sides[2];
    for (int side = 0; side < 2; side++)
        sides[side] = sweep_side(state, branch, tape, test, side);
    Values inputs = inputs_of(state, branch);
    Values terms = {0};
    /* All outputs of the test come before anything that follows it. */
    EACH(input, inputs) {
        Value *if_true = sides[0].adjoints[input->id];
        Value *if_false = sides[1].adjoints[input->id];
        PUSH(state->lowering.arena, terms,
             if_true || if_false ? join_sides(state, branch, tape, test, if_true ? if_true : zero,
                                              if_false ? if_false : zero)
                                 : NULL);
    }
    for (int i = 0; i < terms.count; i++)
        if (terms.items[i])
            accumulate(state, branch, tape, inputs.items[i], terms.items[i]);
}

static void sweep_block(Differentiator *state, const Block *block, Tape *tape,
                        Values saved_results) {
    for (int i = block->nodes.count - 1; i >= 0 && !state->reason; i--) {
        const Node *node = block->nodes.items[i];
        state->lowering.builder.span = node->span;
        Value *saved = NULL;
        for (int k = 0; k < saved_results.count; k++)
            saved = block->results.items[k]->node == node ? saved_results.items[k] : saved;
        if (node->kind == NODE_IF)
            sweep_branch(state, node, tape);
        else if (node->kind == NODE_PRIMITIVE)
            sweep_primitive(state, node, tape, saved);
    }
}

static Function *differentiate(Differentiator *state, const Op *op, Mask inputs) {
    Arena *arena = state->lowering.arena;
    const Function *element = state->element;
    Builder *builder = &state->lowering.builder;
    const Node whole = {.span = yaml_span(op->expression)};
    declare_frame(builder, op, false);
    Value *const *frame = builder->function->parameters.items;
    state->gradient = frame[frame_of(op).seeds];
    Tape tape = {NEW_ARRAY(arena, Value *, element->value_count),
                 NEW_ARRAY(arena, Value *, element->value_count)};
    for (int i = 0; i < element->parameters.count; i++)
        tape.replayed[i] = frame[i]->type == &tensor_type && !is_condition(op, i)
                               ? cast(state, &whole, frame[i])
                               : frame[i];
    state->is_complex = op->complex_result;
    if (op->complex_result == COMPLEX_TO_REAL)
        give_up(state, &whole, "it takes complex numbers to real ones");
    replay_block(state, &element->body, &tape);
    for (int i = 0; i < element->body.results.count; i++)
        accumulate(state, &whole, &tape, element->body.results.items[i],
                   frame[frame_of(op).seeds + i]);
    sweep_block(state, &element->body, &tape,
                copy_values(arena, frame + frame_of(op).results, element->body.results.count));

    Values gradients = {0};
    for (; inputs; inputs &= inputs - 1) {
        Value *adjoint = tape.adjoints[first_bit(inputs)];
        PUSH(arena, gradients,
             adjoint ? adjoint : CALL(state, &whole, "zeros_like", state->gradient));
    }
    return finish_lowering(&state->lowering, new_tuple(arena, gradients));
}

void derive_from_expression(Spec *spec, Op *op) {
    Span span = yaml_span(op->expression);
    Mask inputs = 0;
    for (Mask tensors = tensors_among(op->signature->parameters); tensors; tensors &= tensors - 1)
        inputs |= can_be_floating(op, tensors & -tensors) ? tensors & -tensors : 0;
    Differentiator state = {.lowering = start_lowering(spec, op_name(op), DIALECT_SCRIPT, span)};
    if (inputs && op->promotion != PROMOTE_BOOL)
        state.element = (op->complex_result ? simplify : simplify_for_reals)(spec, op->element);
    if (!state.element)
        return;
    set_subject(spec, op_name(op), op->signature->span);
    const Function *gradients = differentiate(&state, op, inputs);
    Derivative *derivative =
        gradients && !state.reason ? add_derived_entry(spec, op, span, gradients, inputs) : NULL;
    if (derivative)
        derivative->origin = ORIGIN_EXPRESSION;
    else if (state.reason && spec->generating)
        report(spec->diagnostics, RULE_MISSING_FORMULA, state.obstacle,
               "'%s' cannot be differentiated from its expression, as %s; give it an entry",
               op_name(op), state.reason);
}
