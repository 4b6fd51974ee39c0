#include "optimise/group.h"

#include "analyse/analyse.h"
#include "support/limits.h"

enum { UNFUSABLE = -1 };

typedef enum { HOLDS_UNKNOWN, HOLDS_WRAPPED_NUMBER, HOLDS_BOOL, HOLDS_NUMBERS } Contents;

/* What is known of a tensor. Masks are sets of the group's inputs. */
typedef struct {
    Contents contents;
    Mask shape; /* it is at least as large as these */
    Mask may_be;
    const Node *sum; /* the `fit_gradient` that the loop still owes it, or NULL */
} Facts;

typedef struct {
    Arena *arena;
    Group *group;
    Facts *facts;
} Inference;

/* A loop runs only on real numbers that are present and that nothing tracks, so an op is no more
 * than its body. */
static bool specialise(Rewriter *rewriter, const Node *node, Values inputs, Values *outputs) {
    Op *op = node->op;
    if (is_primitive(node, PRIMITIVE_IS_COMPLEX) && inputs.items[0]->type != &dtype_type)
        *outputs = VALUES(rewriter->spec->arena, bool_constant(rewriter->spec->arena, false));
    else if (is_primitive(node, PRIMITIVE_DEFINED) && inputs.items[0]->type == &tensor_type &&
             !is_constant(inputs.items[0]))
        *outputs = VALUES(rewriter->spec->arena, bool_constant(rewriter->spec->arena, true));
    else if (can_inline_body(rewriter, op) && !is_copy_or_fill(op))
        *outputs = inline_function(rewriter, op->body, inputs);
    return outputs->count;
}

static void add_span(Inference *inference, Mask span) {
    Masks *spans = &inference->group->spans;
    int kept = 0;
    EACH(other, *spans)
        if (!(other & ~span))
            return;
    EACH(other, *spans)
        if (span & ~other)
            spans->items[kept++] = other;
    spans->count = kept;
    PUSH(inference->arena, *spans, span);
}

static Facts facts_of(const Inference *inference, const Value *value) {
    return is_constant(value) ? (Facts){0} : inference->facts[value->id];
}

/* A gradient can be used before its sum only if there is nothing to add up. */
static Facts use(Inference *inference, const Value *value) {
    Facts facts = facts_of(inference, value);
    if (facts.sum)
        add_span(inference, facts.shape);
    facts.sum = NULL;
    inference->group->shaping |= facts.shape;
    return facts;
}

static bool is_costly(const Node *node, void *context) {
    if (node->kind == NODE_CALL)
        return find_node(&node->callee->body, is_costly, context);
    return node->kind == NODE_LOOP || is_primitive(node, PRIMITIVE_POWER) ||
           (is_primitive(node, PRIMITIVE_MATH) && node->inputs.count > 0 &&
            !is_one_of(node->name, "abs copysign isnan isinf isfinite conj real imag"));
}

static int infer_elementwise(Inference *inference, const Node *node) {
    const Op *op = node->op;
    Facts result = {.contents = HOLDS_BOOL};
    bool has_number = false;
    bool has_dtype = false;
    for (int i = 0; i < node->inputs.count; i++) {
        const Value *input = node->inputs.items[i];
        const Parameter *parameter = parameter_of(op, i);
        has_number |= parameter->type == &scalar_type && !parameter->default_value;
        if (!holds_tensors(parameter->type) || is_literal(input, LITERAL_NONE))
            continue;
        Facts facts = use(inference, input);
        unsigned dtypes = op->dtypes && op->dtypes[i] ? op->dtypes[i] : ~0U;
        unsigned needed = facts.contents == HOLDS_BOOL ? DTYPES_BOOL : DTYPES_FLOATING;
        if (facts.contents == HOLDS_UNKNOWN || (dtypes & needed) != needed)
            return UNFUSABLE;
        result.shape |= facts.shape;
        has_number |= facts.contents != HOLDS_BOOL;
        has_dtype |= facts.contents == HOLDS_NUMBERS && (op->promotion != PROMOTE_FIRST || i == 0);
    }
    /* With no tensor of the loop's dtype among the operands, the op would compute in another. */
    if (!has_dtype && (has_number || op->promotion == PROMOTE_FLOAT))
        return UNFUSABLE;
    if (has_dtype && op->promotion != PROMOTE_BOOL)
        result.contents = HOLDS_NUMBERS;
    if (op->promotion == PROMOTE_FIRST)
        add_span(inference, result.shape = facts_of(inference, node->inputs.items[0]).shape);
    if (find_node(&op->element->body, is_costly, NULL))
        add_span(inference, result.shape);
    EACH(output, node->outputs)
        inference->facts[output->id] = result;
    PUSH(inference->arena, inference->group->names, op->signature->name);
    return 1;
}

static int infer_copy_or_fill(Inference *inference, const Node *node) {
    Facts facts = use(inference, node->inputs.items[0]);
    if (facts.contents < HOLDS_BOOL)
        return UNFUSABLE;
    EACH(input, node->inputs)
        if (is_primitive(input->node, PRIMITIVE_DTYPE))
            facts.contents = facts_of(inference, input->node->inputs.items[0]).contents;
    facts.may_be = returns_a_view(node->op) ? facts.may_be : 0;
    inference->facts[node->outputs.items[0]->id] = facts;
    return 0;
}

static int infer_fit(Inference *inference, const Node *node) {
    Facts facts = use(inference, node->inputs.items[FIT_GRADIENT]);
    add_span(inference, facts.shape);
    bool has_dtype = false;
    facts.shape = 0;
    facts.sum = node;
    for (int i = FIT_MODELS; i < node->inputs.count; i++) {
        const Value *model = node->inputs.items[i];
        if (model->node)
            return UNFUSABLE;
        facts.shape |= use(inference, model).shape;
        has_dtype |= facts_of(inference, model).contents == HOLDS_NUMBERS;
    }
    inference->facts[node->outputs.items[0]->id] = facts;
    return has_dtype && facts.contents == HOLDS_NUMBERS && !node->inputs.items[FIT_WANTED]->node
               ? 0
               : UNFUSABLE;
}

static int infer_accumulation(Inference *inference, const Node *node) {
    const Value *second = node->inputs.items[1];
    Facts facts = facts_of(inference, node->inputs.items[0]);
    Facts other = facts_of(inference, second);
    bool is_rare = node->primitive == PRIMITIVE_ACCUMULATE_RARELY;
    if (facts.contents != HOLDS_NUMBERS || other.contents != HOLDS_NUMBERS ||
        (is_rare && second->node))
        return UNFUSABLE;
    if (is_rare) {
        inference->group->absent |= bit(second->id);
    } else if (!facts.sum || !other.sum || facts.shape != other.shape) {
        facts = use(inference, node->inputs.items[0]);
        facts.shape |= use(inference, second).shape;
    }
    facts.may_be = is_rare ? facts.may_be : 0;
    inference->facts[node->outputs.items[0]->id] = facts;
    return !is_rare;
}

static int infer_block(Inference *inference, const Block *block);

/* Sides that do more work are better fused apart, since each may read other tensors. */
static int infer_branch(Inference *inference, const Node *node) {
    int first = infer_block(inference, &node->blocks[0]);
    int second = infer_block(inference, &node->blocks[1]);
    if (first == UNFUSABLE || second == UNFUSABLE || first > 1 || second > 1)
        return UNFUSABLE;
    for (int i = 0; i < node->outputs.count; i++) {
        if (!holds_tensors(node->outputs.items[i]->type))
            continue;
        Facts facts = use(inference, node->blocks[0].results.items[i]);
        Facts other = use(inference, node->blocks[1].results.items[i]);
        if (facts.contents != other.contents || facts.contents == HOLDS_UNKNOWN)
            return UNFUSABLE;
        facts.shape &= other.shape;
        facts.may_be |= other.may_be;
        inference->facts[node->outputs.items[i]->id] = facts;
    }
    return first < second ? first : second;
}

static int infer_primitive(Inference *inference, const Node *node) {
    switch (node->primitive) {
    case PRIMITIVE_WRAP_NUMBER:
        inference->facts[node->outputs.items[0]->id].contents = HOLDS_WRAPPED_NUMBER;
        return 0;
    case PRIMITIVE_FIT_GRADIENT:
        return infer_fit(inference, node);
    case PRIMITIVE_ACCUMULATE:
    case PRIMITIVE_ACCUMULATE_RARELY:
        return infer_accumulation(inference, node);
    default:
        EACH(input, node->inputs)
            if (holds_tensors(input->type) && facts_of(inference, input).contents < HOLDS_BOOL)
                return UNFUSABLE;
        /* An empty loop would not run, and so not fail. */
        return primitive_class(node->primitive) == FALLIBLE ? UNFUSABLE : 0;
    }
}

/* The fewest passes over memory that the block makes. */
static int infer_block(Inference *inference, const Block *block) {
    int passes = 0;
    EACH(node, block->nodes) {
        int more = node->kind == NODE_IF          ? infer_branch(inference, node)
                   : node->kind == NODE_PRIMITIVE ? infer_primitive(inference, node)
                   : node->kind != NODE_OP        ? UNFUSABLE
                   : node->op->element            ? infer_elementwise(inference, node)
                   : is_copy_or_fill(node->op)    ? infer_copy_or_fill(inference, node)
                                                  : UNFUSABLE;
        if (more == UNFUSABLE)
            return UNFUSABLE;
        passes += more;
    }
    return passes;
}

static bool note_conditions(const Node *node, void *conditions) {
    for (int i = 0; node->op && i < node->inputs.count; i++) {
        const Value *input = node->inputs.items[i];
        if (is_condition(node->op, i) && !is_constant(input) && !input->node)
            *(Mask *)conditions |= bit(input->id);
    }
    return false;
}

static void describe_inputs(Inference *inference, const Function *function) {
    Group *group = inference->group;
    find_node(&function->body, note_conditions, &group->conditions);
    EACH(input, function->parameters) {
        if (!holds_tensors(input->type))
            continue;
        Mask own = bit(input->id);
        inference->facts[input->id] =
            (Facts){group->conditions & own ? HOLDS_BOOL : HOLDS_NUMBERS, own, own, NULL};
        group->numbers |= own & ~group->conditions;
    }
}

static void describe_output(Inference *inference, const Value *output) {
    Facts facts = facts_of(inference, output);
    const Value *wanted = facts.sum ? facts.sum->inputs.items[FIT_WANTED] : NULL;
    if (!facts.sum && facts.contents >= HOLDS_BOOL)
        add_span(inference, use(inference, output).shape);
    inference->group->saved_passes += facts.sum != NULL;
    PUSH(inference->arena, inference->group->outputs,
         (GroupOutput){.is_bool = facts.contents == HOLDS_BOOL,
                       .may_be = facts.contents >= HOLDS_BOOL ? facts.may_be : ~(Mask)0,
                       .summed_to = facts.sum ? facts.shape : 0,
                       .wanted = wanted ? wanted->id : -1});
}

Group *make_group(Spec *spec, const Function *function, const Part *part, Mask known_bools) {
    Arena *arena = spec->arena;
    if (part->inputs.count > MAX_COMPILED_PARAMETERS)
        return NULL;
    EACH(input, part->inputs)
        if (is_list(input->type) || input->type->kind == TYPE_NONE || input->type == &opaque_type)
            return NULL;
    Function original = part_as_function(function, part);
    const Function *real = expand_ops(spec, &original, specialise);
    if (!real)
        return NULL;

    Group *group = NEW(arena, Group);
    group->conditions = known_bools;
    Inference inference = {arena, group, NEW_ARRAY(arena, Facts, real->value_count)};
    describe_inputs(&inference, real);
    int passes = infer_block(&inference, &real->body);
    if (passes == UNFUSABLE)
        return NULL;
    EACH(output, real->body.results)
        describe_output(&inference, output);
    group->saved_passes = passes ? group->saved_passes + passes - 1 : 0;
    group->numbers &= ~group->absent;
    group->loop = make_group_loop(spec, real, group->conditions);
    return group->loop ? group : NULL;
}

const char *describe_group(Arena *arena, const Group *group) {
    Buffer text = {.arena = arena};
    EACH(name, group->names)
        append_item(&text, ", ", name);
    int reads = group->loop->inputs.count;
    append_format(&text, "%sreads %d tensor%s and writes %d", text.length ? ": " : "", reads,
                  plural(reads), group->outputs.count);
    return buffer_text(&text);
}
