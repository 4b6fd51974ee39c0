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
    bool is_column;         /* or a wrapped number */
    bool drops_row;
} Known;

/* In a shape, besides the inputs: the result of a reduction, and that of a broadcast. */
#define AS_COLUMN bit(MAX_COMPILED_PARAMETERS)
#define AS_WHOLE bit(MAX_COMPILED_PARAMETERS + 1)

typedef struct {
    Arena *arena;
    Group *group;
    Known *known;
    bool is_over_rows;
    bool has_failed;
} Inference;

/* A fusion runs only on real numbers that are present and that nothing tracks, so an op is no more
 * than its body. */
static bool specialise(Rewriter *rewriter, const Instruction *instruction, Values inputs,
                       Values *outputs) {
    Op *op = instruction->op;
    if (is_plain_reduction(instruction))
        return false;
    if (is_primitive(instruction, PRIMITIVE_IS_COMPLEX) &&
        (inputs.items[0]->type != &dtype_type ||
         is_primitive(inputs.items[0]->instruction, PRIMITIVE_DTYPE)))
        *outputs = VALUES(rewriter->arena, bool_constant(rewriter->arena, false));
    else if (is_primitive(instruction, PRIMITIVE_DEFINED) &&
             inputs.items[0]->type == &tensor_type && !is_constant(inputs.items[0]))
        *outputs = VALUES(rewriter->arena, bool_constant(rewriter->arena, true));
    else if (can_inline_body(rewriter, op) && !only_copies_or_fills(op))
        *outputs = inline_function(rewriter, op->body, inputs);
    return outputs->count;
}

static void add_span(Inference *inference, Mask span) {
    Masks *spans = span & AS_COLUMN ? &inference->group->column_spans : &inference->group->spans;
    int kept = 0;
    if (span & AS_WHOLE)
        return;
    span &= ~AS_COLUMN;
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
    inference->group->shaping |= known.shape & (AS_COLUMN - 1);
    inference->has_failed |= known.drops_row;
    return known;
}

/* A column has its shape for sure. */
static void require_full_size(Inference *inference, Known known) {
    if (!known.is_column)
        add_span(inference, known.shape);
}

bool is_costly(const Instruction *instruction, void *unused) {
    if (instruction->kind == INSTRUCTION_CALL)
        return find_instruction(&instruction->callee->body, is_costly, unused);
    return instruction->kind == INSTRUCTION_LOOP || is_primitive(instruction, PRIMITIVE_POWER) ||
           (is_primitive(instruction, PRIMITIVE_MATH) && instruction->inputs.count > 0 &&
            !is_one_of(instruction->name, "abs copysign isnan isinf isfinite conj real imag"));
}

static int infer_elementwise(Inference *inference, const Instruction *instruction) {
    const Op *op = instruction->op;
    Known result = {.contents = HOLDS_BOOL, .is_column = true};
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
        result.is_column &= known.is_column;
        has_number |= known.contents != HOLDS_BOOL;
        has_dtype |= known.contents == HOLDS_NUMBERS && (op->promotion != PROMOTE_FIRST || i == 0);
    }
    /* With no tensor of the fusion's dtype among the operands, the op would compute in another. */
    if (!has_dtype && (has_number || op->promotion == PROMOTE_FLOAT))
        return UNFUSABLE;
    if (has_dtype && op->promotion != PROMOTE_BOOL)
        result.contents = HOLDS_NUMBERS;
    if (op->promotion == PROMOTE_FIRST)
        result.shape = known_of(inference, instruction->inputs.items[0]).shape;
    if (op->promotion == PROMOTE_FIRST || find_instruction(&op->element->body, is_costly, NULL))
        require_full_size(inference, result);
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

/* The instruction, which is the group's own copy, becomes a primitive of its first input. */
static void turn_into(Instruction *instruction, Primitive primitive, const char *name) {
    instruction->kind = INSTRUCTION_PRIMITIVE;
    instruction->primitive = primitive;
    instruction->name = name;
    instruction->op = NULL;
    instruction->inputs.count = 1;
}

static int add_reduction(Inference *inference, Instruction *instruction, const char *name) {
    Known terms = use(inference, instruction->inputs.items[0]);
    if (terms.contents != HOLDS_NUMBERS || terms.is_column)
        return UNFUSABLE;
    add_span(inference, terms.shape);
    inference->known[instruction->outputs.items[0]->id] = (Known){
        .contents = HOLDS_NUMBERS, .shape = AS_COLUMN, .sources = terms.sources, .is_column = true};
    inference->group->reduces = true;
    PUSH(inference->arena, inference->group->names, name);
    turn_into(instruction, PRIMITIVE_REDUCE, name);
    return 1;
}

static int infer_reduction(Inference *inference, Instruction *instruction) {
    const Facts *facts = op_facts(instruction->op);
    const Value *dims = reduced_dims(instruction);
    if (!reduces_rows(instruction) || dims->instruction)
        return UNFUSABLE;
    bool drops_row = !gives_column(instruction);
    inference->group->dims |= bit(dims->id);
    int passes = add_reduction(inference, instruction,
                               has_trait(facts, TRAIT_SUM)       ? "sum"
                               : has_trait(facts, TRAIT_MEAN)    ? "mean"
                               : has_trait(facts, TRAIT_MAXIMUM) ? "max"
                                                                 : "min");
    inference->known[instruction->outputs.items[0]->id].drops_row = drops_row;
    return passes;
}

static int infer_broadcast(Inference *inference, Instruction *instruction) {
    Known known = use(inference, instruction->inputs.items[0]);
    const Value *shape = instruction->inputs.items[1];
    if (!known.is_column || known.contents < HOLDS_BOOL || is_constant(shape) || shape->instruction)
        return UNFUSABLE;
    inference->group->shapes |= bit(shape->id);
    inference->known[instruction->outputs.items[0]->id] = (Known){.contents = known.contents,
                                                                  .shape = AS_WHOLE,
                                                                  .may_be = ~(Mask)0,
                                                                  .sources = known.sources};
    turn_into(instruction, PRIMITIVE_COPY, NULL);
    return 0;
}

static int infer_fit(Inference *inference, Instruction *instruction) {
    Known gradient = known_of(inference, instruction->inputs.items[FIT_GRADIENT]);
    Known known = gradient;
    bool has_dtype = false;
    known.is_column = true;
    known.shape = 0;
    for (int i = FIT_MODELS; i < instruction->inputs.count; i++) {
        const Value *model = instruction->inputs.items[i];
        if (model->instruction)
            return UNFUSABLE;
        known.shape |= use(inference, model).shape;
        known.is_column &= known_of(inference, model).is_column;
        has_dtype |= known_of(inference, model).contents == HOLDS_NUMBERS;
    }
    known.sum = known.is_column ? NULL : instruction;
    inference->known[instruction->outputs.items[0]->id] = known;
    /* A fusion adds up all that it computes, so it serves only where no term must be dropped. */
    const Value *reached = instruction->inputs.items[FIT_REACHED];
    if (!has_dtype || known.contents != HOLDS_NUMBERS ||
        instruction->inputs.items[FIT_WANTED]->instruction || reached->instruction ||
        (is_constant(reached) && !reached->literal.integer))
        return UNFUSABLE;
    inference->group->required |= is_constant(reached) ? 0 : bit(reached->id);
    /* Two sums in a row are one. */
    if (known.sum && gradient.sum && !(known.shape & ~gradient.shape))
        return 0;
    use(inference, instruction->inputs.items[FIT_GRADIENT]);
    if (!known.is_column)
        add_span(inference, gradient.shape);
    return known.is_column && !gradient.is_column ? add_reduction(inference, instruction, "sum")
                                                  : 0;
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
    known.is_column &= is_rare || other.is_column;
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
        if (known.contents != other.contents || known.contents == HOLDS_UNKNOWN ||
            known.is_column != other.is_column)
            return UNFUSABLE;
        /* Only what both sides have is sure. If that is nothing, each must have the whole shape. */
        if (known.is_column) {
            known.shape = known.contents == HOLDS_WRAPPED_NUMBER ? 0 : AS_COLUMN;
        } else if (!(known.shape & other.shape)) {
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

static int infer_primitive(Inference *inference, Instruction *instruction) {
    switch (instruction->primitive) {
    case PRIMITIVE_WRAP_NUMBER:
        inference->known[instruction->outputs.items[0]->id] =
            (Known){.contents = HOLDS_WRAPPED_NUMBER, .is_column = true};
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

static int infer_call(Inference *inference, Instruction *instruction) {
    const Op *op = instruction->op;
    if (op->element)
        return infer_elementwise(inference, instruction);
    if (only_copies_or_fills(op))
        return infer_copy_or_fill(inference, instruction);
    if (!inference->is_over_rows)
        return UNFUSABLE;
    return has_trait(op_facts(op), TRAIT_BROADCAST) ? infer_broadcast(inference, instruction)
           : is_plain_reduction(instruction)        ? infer_reduction(inference, instruction)
                                                    : UNFUSABLE;
}

/* The fewest passes over memory that the block makes. */
static int infer_block(Inference *inference, const Block *block) {
    int passes = 0;
    EACH(instruction, block->instructions) {
        int more = instruction->kind == INSTRUCTION_IF ? infer_branch(inference, instruction)
                   : instruction->kind == INSTRUCTION_PRIMITIVE
                       ? infer_primitive(inference, instruction)
                   : instruction->kind == INSTRUCTION_OP ? infer_call(inference, instruction)
                                                         : UNFUSABLE;
        if (more == UNFUSABLE || inference->has_failed)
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
            (Known){.contents = group->conditions & own ? HOLDS_BOOL : HOLDS_NUMBERS,
                    .shape = own,
                    .may_be = own,
                    .sources = own,
                    .is_column = group->columns & own};
        group->numbers |= own & ~group->conditions;
    }
}

static void describe_output(Inference *inference, const Value *output) {
    Known known = known_of(inference, output);
    const Value *wanted = known.sum ? known.sum->inputs.items[FIT_WANTED] : NULL;
    if (!known.sum && !known.drops_row && known.contents >= HOLDS_BOOL)
        require_full_size(inference, use(inference, output));
    inference->group->saved_passes += known.sum != NULL;
    PUSH(inference->arena, inference->group->outputs,
         (GroupOutput){.is_bool = known.contents == HOLDS_BOOL,
                       .sources = known.sources,
                       .may_be = known.contents >= HOLDS_BOOL ? known.may_be : ~(Mask)0,
                       .summed_to = known.sum ? known.shape : 0,
                       .wanted = wanted ? wanted->id : -1,
                       .is_column = known.is_column,
                       .drops_row = known.drops_row});
}

static bool is_real_or_bool(const Value *value) {
    return value->type == &float_type || value->type == &bool_type;
}

/* The loops of a row have no branches, and compute with nothing but reals and bools. */
static bool is_beyond_rows(const Instruction *instruction, void *unused) {
    static const char known[] =
        "add bit_and bit_or bit_xor convert divide equal greater greater_equal "
        "less less_equal math maximum minimum multiply negate not not_equal power reduce select "
        "subtract";
    (void)unused;
    if (is_primitive(instruction, PRIMITIVE_ELEMENT))
        return false;
    bool is_beyond = instruction->kind != INSTRUCTION_PRIMITIVE ||
                     !is_one_of(primitive_name(instruction->primitive), known) ||
                     !is_real_or_bool(instruction->outputs.items[0]);
    EACH(input, instruction->inputs)
        is_beyond |= !is_real_or_bool(input) || is_literal(input, LITERAL_UNSET);
    return is_beyond;
}

static bool suits_rows(const Fusion *fusion) {
    return !find_instruction(&fusion->function->body, is_beyond_rows, NULL) &&
           !fusion_can_fail(fusion);
}

Group *make_group(Arena *arena, const Part *part, GroupSetting setting) {
    if (part->inputs.count > MAX_COMPILED_PARAMETERS)
        return NULL;
    EACH(input, part->inputs)
        if ((is_list(input->type) &&
             !(setting.is_over_rows && innermost(input->type) == &int_type)) ||
            input->type->kind == TYPE_NONE || input->type == &opaque_type)
            return NULL;
    const Function *original = part_as_function(arena, "fusion", part);
    Rewriter rewriter = start_rewriter(arena, original);
    rewriter.intercept = specialise;
    rewriter.budget = LARGEST_FUSION;
    const Function *real = rewrite_function(&rewriter, original);
    if (!real)
        return NULL;

    Group *group = NEW(arena, Group);
    group->conditions = setting.bools;
    group->columns = setting.columns;
    Inference inference = {arena, group, NEW_ARRAY(arena, Known, real->value_count),
                           setting.is_over_rows, false};
    describe_inputs(&inference, real);
    int passes = infer_block(&inference, &real->body);
    if (passes == UNFUSABLE)
        return NULL;
    EACH(output, real->body.results)
        describe_output(&inference, output);
    group->saved_passes = passes ? group->saved_passes + passes - 1 : 0;
    group->numbers &= ~group->absent;
    group->columns &= ~group->absent;
    real = group->shapes ? simplify(arena, real) : real;
    group->fusion = real ? make_group_fusion(arena, real, group->conditions) : NULL;
    return group->fusion && (!setting.is_over_rows || suits_rows(group->fusion)) ? group : NULL;
}

const char *describe_group(Arena *arena, const Group *group) {
    Buffer text = {.arena = arena};
    EACH(name, group->names)
        append_item(&text, ", ", name);
    EACH(output, group->outputs)
        if (output.reader)
            append_item(&text, ", ", output.reader->op->signature->name);
    append(&text, group->reduces ? ", row by row" : "");
    int reads = group->fusion->inputs.count;
    append_format(&text, "%sreads %d tensor%s and writes %d", text.length ? ": " : "", reads,
                  plural(reads), group->outputs.count);
    return buffer_text(&text);
}
