#include "optimise/group.h"

#include "support/limits.h"

enum { UNFUSABLE = -1 };
/* In instructions, with those of the composites that it inlines, most of which fold away. */
enum { LARGEST_FUSION = 8192 };

typedef enum { HOLDS_UNKNOWN, HOLDS_WRAPPED_NUMBER, HOLDS_BOOL, HOLDS_NUMBERS } Contents;

/* What is known of a tensor. Masks are sets of the group's inputs. */
typedef struct {
    Contents contents;
    Mask shape; /* it is at least as large as these */
    Mask may_be;
    const Instruction *sum; /* the `fit_gradient` that the fusion still owes it, or NULL */
    Mask sources;           /* it surely depends on these */
} Known;

typedef struct {
    Arena *arena;
    Group *group;
    Known *known;
} Inference;

/* A fusion runs only on real numbers that are present and that nothing tracks, so an op is no more
 * than its body. */
static bool specialise(Rewriter *rewriter, const Instruction *instruction, Values inputs,
                       Values *outputs) {
    Op *op = instruction->op;
    if (is_primitive(instruction, PRIMITIVE_IS_COMPLEX) && inputs.items[0]->type != &dtype_type)
        *outputs = VALUES(rewriter->arena, bool_constant(rewriter->arena, false));
    else if (is_primitive(instruction, PRIMITIVE_DEFINED) &&
             inputs.items[0]->type == &tensor_type && !is_constant(inputs.items[0]))
        *outputs = VALUES(rewriter->arena, bool_constant(rewriter->arena, true));
    else if (can_inline_body(rewriter, op) && !only_copies_or_fills(op))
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

static Known known_of(const Inference *inference, const Value *value) {
    return is_constant(value) ? (Known){0} : inference->known[value->id];
}

/* A gradient can be used before its sum only if there is nothing to add up. */
static Known use(Inference *inference, const Value *value) {
    Known known = known_of(inference, value);
    if (known.sum)
        add_span(inference, known.shape);
    known.sum = NULL;
    inference->group->shaping |= known.shape;
    return known;
}

static bool is_costly(const Instruction *instruction, void *context) {
    if (instruction->kind == INSTRUCTION_CALL)
        return find_instruction(&instruction->callee->body, is_costly, context);
    return instruction->kind == INSTRUCTION_LOOP || is_primitive(instruction, PRIMITIVE_POWER) ||
           (is_primitive(instruction, PRIMITIVE_MATH) && instruction->inputs.count > 0 &&
            !is_one_of(instruction->name, "abs copysign isnan isinf isfinite conj real imag"));
}

static int infer_elementwise(Inference *inference, const Instruction *instruction) {
    const Op *op = instruction->op;
    Known result = {.contents = HOLDS_BOOL};
    bool has_number = false;
    bool has_dtype = false;
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        const Parameter *parameter = parameter_of(op, i);
        has_number |= parameter->type == &scalar_type && !parameter->default_value;
        if (!holds_tensors(parameter->type) || is_literal(input, LITERAL_NONE))
            continue;
        Known known = use(inference, input);
        unsigned dtypes = op->dtypes && op->dtypes[i] ? op->dtypes[i] : ~0U;
        unsigned needed = known.contents == HOLDS_BOOL ? DTYPES_BOOL : DTYPES_FLOATING;
        if (known.contents == HOLDS_UNKNOWN || (dtypes & needed) != needed)
            return UNFUSABLE;
        result.shape |= known.shape;
        result.sources |= known.sources;
        has_number |= known.contents != HOLDS_BOOL;
        has_dtype |= known.contents == HOLDS_NUMBERS && (op->promotion != PROMOTE_FIRST || i == 0);
    }
    /* With no tensor of the fusion's dtype among the operands, the op would compute in another. */
    if (!has_dtype && (has_number || op->promotion == PROMOTE_FLOAT))
        return UNFUSABLE;
    if (has_dtype && op->promotion != PROMOTE_BOOL)
        result.contents = HOLDS_NUMBERS;
    if (op->promotion == PROMOTE_FIRST)
        add_span(inference, result.shape = known_of(inference, instruction->inputs.items[0]).shape);
    if (find_instruction(&op->element->body, is_costly, NULL))
        add_span(inference, result.shape);
    EACH(output, instruction->outputs)
        inference->known[output->id] = result;
    PUSH(inference->arena, inference->group->names, op->signature->name);
    return 1;
}

static int infer_copy_or_fill(Inference *inference, const Instruction *instruction) {
    Known known = use(inference, instruction->inputs.items[0]);
    if (known.contents < HOLDS_BOOL)
        return UNFUSABLE;
    EACH(input, instruction->inputs)
        if (is_primitive(input->instruction, PRIMITIVE_DTYPE))
            known.contents = known_of(inference, input->instruction->inputs.items[0]).contents;
    known.may_be = returns_a_view(instruction->op) ? known.may_be : 0;
    inference->known[instruction->outputs.items[0]->id] = known;
    return 0;
}

static int infer_fit(Inference *inference, const Instruction *instruction) {
    Known known = use(inference, instruction->inputs.items[FIT_GRADIENT]);
    add_span(inference, known.shape);
    bool has_dtype = false;
    known.shape = 0;
    known.sum = instruction;
    for (int i = FIT_MODELS; i < instruction->inputs.count; i++) {
        const Value *model = instruction->inputs.items[i];
        if (model->instruction)
            return UNFUSABLE;
        known.shape |= use(inference, model).shape;
        has_dtype |= known_of(inference, model).contents == HOLDS_NUMBERS;
    }
    inference->known[instruction->outputs.items[0]->id] = known;
    /* A fusion adds up all that it computes, so it serves only where no term must be dropped. */
    const Value *reached = instruction->inputs.items[FIT_REACHED];
    if (!has_dtype || known.contents != HOLDS_NUMBERS ||
        instruction->inputs.items[FIT_WANTED]->instruction || reached->instruction ||
        (is_constant(reached) && !reached->literal.integer))
        return UNFUSABLE;
    inference->group->required |= is_constant(reached) ? 0 : bit(reached->id);
    return 0;
}

static int infer_accumulation(Inference *inference, const Instruction *instruction) {
    const Value *second = instruction->inputs.items[1];
    Known known = known_of(inference, instruction->inputs.items[0]);
    Known other = known_of(inference, second);
    bool is_rare = instruction->primitive == PRIMITIVE_ACCUMULATE_RARELY;
    if (known.contents != HOLDS_NUMBERS || other.contents != HOLDS_NUMBERS ||
        (is_rare && second->instruction))
        return UNFUSABLE;
    if (is_rare) {
        inference->group->absent |= bit(second->id);
    } else if (!known.sum || !other.sum || known.shape != other.shape) {
        known = use(inference, instruction->inputs.items[0]);
        known.shape |= use(inference, second).shape;
    }
    known.sources |= is_rare ? 0 : other.sources;
    known.may_be = is_rare ? known.may_be : 0;
    inference->known[instruction->outputs.items[0]->id] = known;
    return !is_rare;
}

static int infer_block(Inference *inference, const Block *block);

/* Sides that do more work are better fused apart, since each may read other tensors. */
static int infer_branch(Inference *inference, const Instruction *instruction) {
    int first = infer_block(inference, &instruction->blocks[0]);
    int second = infer_block(inference, &instruction->blocks[1]);
    if (first == UNFUSABLE || second == UNFUSABLE || first > 1 || second > 1)
        return UNFUSABLE;
    for (int i = 0; i < instruction->outputs.count; i++) {
        if (!holds_tensors(instruction->outputs.items[i]->type))
            continue;
        Known known = use(inference, instruction->blocks[0].results.items[i]);
        Known other = use(inference, instruction->blocks[1].results.items[i]);
        if (known.contents != other.contents || known.contents == HOLDS_UNKNOWN)
            return UNFUSABLE;
        /* Only what both sides have is sure. If that is nothing, each must have the whole shape. */
        if (!(known.shape & other.shape) && known.contents != HOLDS_WRAPPED_NUMBER) {
            add_span(inference, known.shape);
            add_span(inference, other.shape);
        } else {
            known.shape &= other.shape;
        }
        known.may_be |= other.may_be;
        known.sources &= other.sources;
        inference->known[instruction->outputs.items[i]->id] = known;
    }
    return first < second ? first : second;
}

static int infer_primitive(Inference *inference, const Instruction *instruction) {
    switch (instruction->primitive) {
    case PRIMITIVE_WRAP_NUMBER:
        inference->known[instruction->outputs.items[0]->id].contents = HOLDS_WRAPPED_NUMBER;
        return 0;
    case PRIMITIVE_FIT_GRADIENT:
        return infer_fit(inference, instruction);
    case PRIMITIVE_ACCUMULATE:
    case PRIMITIVE_ACCUMULATE_RARELY:
        return infer_accumulation(inference, instruction);
    default:
        EACH(input, instruction->inputs)
            if (holds_tensors(input->type) && known_of(inference, input).contents < HOLDS_BOOL)
                return UNFUSABLE;
        /* An empty fusion would not run, and so not fail. */
        return primitive_class(instruction->primitive) == FALLIBLE ? UNFUSABLE : 0;
    }
}

/* The fewest passes over memory that the block makes. */
static int infer_block(Inference *inference, const Block *block) {
    int passes = 0;
    EACH(instruction, block->instructions) {
        int more =
            instruction->kind == INSTRUCTION_IF          ? infer_branch(inference, instruction)
            : instruction->kind == INSTRUCTION_PRIMITIVE ? infer_primitive(inference, instruction)
            : instruction->kind != INSTRUCTION_OP        ? UNFUSABLE
            : instruction->op->element                   ? infer_elementwise(inference, instruction)
            : only_copies_or_fills(instruction->op) ? infer_copy_or_fill(inference, instruction)
                                                    : UNFUSABLE;
        if (more == UNFUSABLE)
            return UNFUSABLE;
        passes += more;
    }
    return passes;
}

static bool note_conditions(const Instruction *instruction, void *conditions) {
    for (int i = 0; instruction->op && i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        if (is_condition(instruction->op, i) && !is_constant(input) && !input->instruction)
            *(Mask *)conditions |= bit(input->id);
    }
    return false;
}

static void describe_inputs(Inference *inference, const Function *function) {
    Group *group = inference->group;
    find_instruction(&function->body, note_conditions, &group->conditions);
    EACH(input, function->parameters) {
        if (!holds_tensors(input->type))
            continue;
        Mask own = bit(input->id);
        inference->known[input->id] =
            (Known){group->conditions & own ? HOLDS_BOOL : HOLDS_NUMBERS, own, own, NULL, own};
        group->numbers |= own & ~group->conditions;
    }
}

static void describe_output(Inference *inference, const Value *output) {
    Known known = known_of(inference, output);
    const Value *wanted = known.sum ? known.sum->inputs.items[FIT_WANTED] : NULL;
    if (!known.sum && known.contents >= HOLDS_BOOL)
        add_span(inference, use(inference, output).shape);
    inference->group->saved_passes += known.sum != NULL;
    PUSH(inference->arena, inference->group->outputs,
         (GroupOutput){.is_bool = known.contents == HOLDS_BOOL,
                       .sources = known.sources,
                       .may_be = known.contents >= HOLDS_BOOL ? known.may_be : ~(Mask)0,
                       .summed_to = known.sum ? known.shape : 0,
                       .wanted = wanted ? wanted->id : -1});
}

Group *make_group(Arena *arena, const Part *part, Mask known_bools) {
    if (part->inputs.count > MAX_COMPILED_PARAMETERS)
        return NULL;
    EACH(input, part->inputs)
        if (is_list(input->type) || input->type->kind == TYPE_NONE || input->type == &opaque_type)
            return NULL;
    const Function *original = part_as_function(arena, "fusion", part);
    Rewriter rewriter = start_rewriter(arena, original);
    rewriter.intercept = specialise;
    rewriter.budget = LARGEST_FUSION;
    const Function *real = rewrite_function(&rewriter, original);
    if (!real)
        return NULL;

    Group *group = NEW(arena, Group);
    group->conditions = known_bools;
    Inference inference = {arena, group, NEW_ARRAY(arena, Known, real->value_count)};
    describe_inputs(&inference, real);
    int passes = infer_block(&inference, &real->body);
    if (passes == UNFUSABLE)
        return NULL;
    EACH(output, real->body.results)
        describe_output(&inference, output);
    group->saved_passes = passes ? group->saved_passes + passes - 1 : 0;
    group->numbers &= ~group->absent;
    group->fusion = make_group_fusion(arena, real, group->conditions);
    return group->fusion ? group : NULL;
}

const char *describe_group(Arena *arena, const Group *group) {
    Buffer text = {.arena = arena};
    EACH(name, group->names)
        append_item(&text, ", ", name);
    int reads = group->fusion->inputs.count;
    append_format(&text, "%sreads %d tensor%s and writes %d", text.length ? ": " : "", reads,
                  plural(reads), group->outputs.count);
    return buffer_text(&text);
}
