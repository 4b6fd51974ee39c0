#include "ir/rewrite.h"

#include <math.h>

#include "support/limits.h"
#include "support/table.h"

static Values rewrite_block(Rewriter *rewriter, const Block *block, Value **map);

Rewriter start_rewriter(Arena *arena, const Function *model) {
    Rewriter rewriter = {.arena = arena, .builder = start_function(arena, model->name, (Span){0})};
    rewriter.budget = MAX_INLINED_VALUES + 2 * model->value_count;
    rewriter.builder.function->reduced = model->reduced;
    rewriter.builder.function->columns = model->columns;
    rewriter.builder.function->fuses_reductions = model->fuses_reductions;
    rewriter.builder.function->mutates = model->mutates;
    rewriter.builder.function->unimplemented = model->unimplemented;
    EACH(parameter, model->parameters)
        add_function_parameter(&rewriter.builder, parameter->name, parameter->type);
    return rewriter;
}

Function *finish_rewriter(Rewriter *rewriter, Values results) {
    Function *function = rewriter->builder.function;
    if (rewriter->too_large)
        return NULL;
    function->body.results = results;
    function->result_type = new_tuple(rewriter->arena, results)->type;
    remove_dead_code(rewriter->arena, function);
    verify(rewriter->arena, function, "rewriting");
    return function;
}

static bool repeats(const Instruction *earlier, const Instruction *instruction, const Type *type) {
    bool equal = earlier->kind == instruction->kind &&
                 earlier->primitive == instruction->primitive && earlier->op == instruction->op &&
                 earlier->inputs.count == instruction->inputs.count &&
                 (earlier->name == instruction->name ||
                  (earlier->name && instruction->name && same(earlier->name, instruction->name))) &&
                 (!type || same_type(earlier->outputs.items[0]->type, type));
    for (int i = 0; equal && i < instruction->inputs.count; i++)
        equal = same_value(earlier->inputs.items[i], instruction->inputs.items[i]);
    return equal;
}

static int *bucket_of(const Rewriter *rewriter, uint32_t hash) {
    return &rewriter->buckets[hash % rewriter->bucket_count];
}

static void remember(Rewriter *rewriter, Instruction *instruction, uint32_t hash) {
    int first = rewriter->shareable.count;
    PUSH(rewriter->arena, rewriter->shareable, (Shareable){instruction, hash, 0});
    if ((uint32_t)first == rewriter->bucket_count) {
        rewriter->bucket_count = 4 * rewriter->bucket_count + 17;
        rewriter->buckets = NEW_ARRAY(rewriter->arena, int, (int)rewriter->bucket_count);
        first = 0;
    }
    for (int i = first; i < rewriter->shareable.count; i++) {
        int *bucket = bucket_of(rewriter, rewriter->shareable.items[i].hash);
        rewriter->shareable.items[i].earlier = *bucket;
        *bucket = i + 1;
    }
}

static uint32_t hash_instruction(const Instruction *instruction) {
    uint64_t hash = instruction->name ? hash_string(instruction->name) : instruction->primitive;
    EACH(input, instruction->inputs) {
        LiteralKind kind = input->literal.kind;
        uint64_t part = !is_constant(input)      ? (uint64_t)input->id
                        : kind >= LITERAL_STRING ? hash_string(input->literal.string)
                                                 : (uint64_t)input->literal.integer;
        hash = (hash ^ part ^ part >> 32) * 0x9E3779B97F4A7C15U;
    }
    return (uint32_t)(hash >> 32);
}

/* Adds an instruction like `model`, or finds an earlier one. A new one has no outputs yet. */
static Instruction *add_shared(Rewriter *rewriter, const Instruction *model, const Type *type,
                               bool shares) {
    uint32_t hash = shares ? hash_instruction(model) : 0;
    for (int at = shares && rewriter->buckets ? *bucket_of(rewriter, hash) : 0; at;
         at = rewriter->shareable.items[at - 1].earlier)
        if (repeats(rewriter->shareable.items[at - 1].instruction, model, type))
            return rewriter->shareable.items[at - 1].instruction;
    Instruction *instruction = add_instruction(&rewriter->builder, model->kind, model->inputs);
    instruction->primitive = model->primitive;
    instruction->name = model->name;
    instruction->op = model->op;
    instruction->mutates = model->mutates;
    if (shares)
        remember(rewriter, instruction, hash);
    return instruction;
}

/* The built-ins that are settled once the elements are known to be real, or complex. */
static Value *fold_for_elements(const Rewriter *rewriter, const char *name, Values inputs) {
    Arena *arena = rewriter->arena;
    if (same(name, "is_complex"))
        return bool_constant(arena, rewriter->over_complex);
    if (same(name, "is_integral") && !rewriter->may_be_integral)
        return bool_constant(arena, false);
    if (rewriter->over_complex)
        return NULL;
    if (same(name, "imag"))
        return float_constant(arena, 0);
    return is_one_of(name, "real from_parts") ? inputs.items[0] : NULL;
}

Value *rewrite_primitive(Rewriter *rewriter, Primitive primitive, const char *name,
                         const Type *type, Values inputs) {
    if (primitive == PRIMITIVE_IS_SOME)
        return APPLY(rewriter, NOT, type, APPLY(rewriter, IS_NONE, type, inputs.items[0]));
    /* A square is rounded once either way. */
    bool is_power =
        primitive == PRIMITIVE_POWER || (primitive == PRIMITIVE_MATH && same(name, "pow"));
    if (is_power && is_literal(inputs.items[1], LITERAL_FLOAT) &&
        inputs.items[1]->literal.real == 2)
        return rewrite_primitive(rewriter, PRIMITIVE_MULTIPLY, NULL, type,
                                 VALUES(rewriter->arena, inputs.items[0], inputs.items[0]));
    if (primitive == PRIMITIVE_MATH && same(name, "abs") && type == &float_type &&
        is_literal(inputs.items[0], LITERAL_FLOAT))
        return float_constant(rewriter->arena, fabs(inputs.items[0]->literal.real));
    Value *folded = primitive == PRIMITIVE_MATH && rewriter->over_elements
                        ? fold_for_elements(rewriter, name, inputs)
                        : fold_primitive(rewriter, primitive, type, inputs);
    if (folded)
        return folded;
    Instruction model = {
        .kind = INSTRUCTION_PRIMITIVE, .primitive = primitive, .name = name, .inputs = inputs};
    bool shares = primitive != PRIMITIVE_SAMPLE && primitive != PRIMITIVE_LIST &&
                  primitive != PRIMITIVE_WRAP_NUMBER;
    Instruction *instruction = add_shared(rewriter, &model, type, shares);
    return instruction->outputs.count ? instruction->outputs.items[0]
                                      : add_output(&rewriter->builder, instruction, type);
}

Value *rewrite_conversion(Rewriter *rewriter, Value *value, const Type *type) {
    return rewrite_primitive(rewriter, PRIMITIVE_CONVERT, NULL, type,
                             VALUES(rewriter->arena, value));
}

/* A tensor that is changed later must stay a tensor of its own. */
static bool can_share(const Rewriter *rewriter, const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_OP && rewriter->can_share &&
           !rewriter->builder.function->mutates &&
           rewriter->can_share(instruction, rewriter->context);
}

static Values rewrite_plain(Rewriter *rewriter, const Instruction *instruction, Values inputs) {
    if (instruction->kind == INSTRUCTION_PRIMITIVE && instruction->outputs.count == 1)
        return VALUES(rewriter->arena,
                      rewrite_primitive(rewriter, instruction->primitive, instruction->name,
                                        instruction->outputs.items[0]->type, inputs));
    Instruction model = *instruction;
    model.inputs = inputs;
    Instruction *copy = add_shared(rewriter, &model, NULL, can_share(rewriter, instruction));
    while (copy->outputs.count < instruction->outputs.count)
        add_output(&rewriter->builder, copy, instruction->outputs.items[copy->outputs.count]->type);
    return copy->outputs;
}

Outside enter_side(Rewriter *rewriter, Instruction *instruction, int side) {
    Outside outside = {rewriter->builder.block, rewriter->shareable.count, rewriter->facts.count};
    rewriter->builder.block = &instruction->blocks[side];
    if (instruction->kind == INSTRUCTION_IF)
        PUSH(rewriter->arena, rewriter->facts, (Fact){instruction->inputs.items[0], side == 0});
    return outside;
}

void leave_side(Rewriter *rewriter, Outside outside) {
    for (; rewriter->shareable.count > outside.shareable; rewriter->shareable.count--)
        *bucket_of(rewriter, LAST(rewriter->shareable).hash) = LAST(rewriter->shareable).earlier;
    rewriter->facts.count = outside.facts;
    rewriter->builder.block = outside.block;
}

static Values rewrite_inner(Rewriter *rewriter, Instruction *instruction, int side,
                            const Block *block, Value **map) {
    Outside outside = enter_side(rewriter, instruction, side);
    Values results = rewrite_block(rewriter, block, map);
    leave_side(rewriter, outside);
    return results;
}

static const Type *element_type(Arena *arena, const Type *type) {
    if (without_optional(type)->kind != TYPE_TENSOR)
        return type;
    return type->kind == TYPE_TENSOR ? &float_type : optional_of(arena, &float_type);
}

/* Gives a block's result the type of the instruction's output. Only elements can need that. */
static Value *conform(Rewriter *rewriter, Block *block, Value *value, const Type *type) {
    if (same_type(value->type, type) || !is_number(without_optional(type)))
        return value;
    if (is_constant(value))
        return rewrite_conversion(rewriter, value, type);
    Builder inside = rewriter->builder;
    inside.block = block;
    return PRIMITIVE(&inside, CONVERT, type, value);
}

Value *join_sides(Rewriter *rewriter, Instruction *branch, const Type *old_type, Value *if_true,
                  Value *if_false) {
    const Type *type = old_type;
    if (rewriter->over_elements && holds_tensors(old_type))
        type = same_type(if_true->type, if_false->type) ? if_true->type
                                                        : element_type(rewriter->arena, old_type);
    if_true = conform(rewriter, &branch->blocks[0], if_true, type);
    if_false = conform(rewriter, &branch->blocks[1], if_false, type);
    if (type == &bool_type && is_literal(if_true, LITERAL_BOOL) &&
        is_literal(if_false, LITERAL_BOOL) && if_true->literal.integer &&
        !if_false->literal.integer)
        return branch->inputs.items[0];
    Value *choice = add_choice(&rewriter->builder, branch, if_true, if_false);
    if (choice->instruction == branch)
        choice->type = type;
    return choice;
}

static Values rewrite_if(Rewriter *rewriter, const Instruction *instruction, Value *condition,
                         Value **map) {
    EACH(fact, rewriter->facts)
        if (fact.condition == condition)
            return rewrite_block(rewriter, &instruction->blocks[!fact.holds], map);
    if (is_constant(condition))
        return rewrite_block(rewriter, &instruction->blocks[!condition->literal.integer], map);
    Instruction *branch =
        add_instruction(&rewriter->builder, INSTRUCTION_IF, VALUES(rewriter->arena, condition));
    Values if_true = rewrite_inner(rewriter, branch, 0, &instruction->blocks[0], map);
    Values if_false = rewrite_inner(rewriter, branch, 1, &instruction->blocks[1], map);
    for (int i = 0; i < if_true.count; i++)
        if_true.items[i] = join_sides(rewriter, branch, instruction->outputs.items[i]->type,
                                      if_true.items[i], if_false.items[i]);
    return if_true;
}

static Values rewrite_loop(Rewriter *rewriter, const Instruction *instruction, Values inputs,
                           Value **map) {
    Arena *arena = rewriter->arena;
    Types types = {0};
    for (int i = 0; i < inputs.count; i++) {
        const Type *type = instruction->outputs.items[i]->type;
        PUSH(arena, types, rewriter->over_elements ? element_type(arena, type) : type);
        inputs.items[i] = conform(rewriter, rewriter->builder.block, inputs.items[i], LAST(types));
    }
    Instruction *loop = add_instruction(&rewriter->builder, INSTRUCTION_LOOP, inputs);
    for (int i = 0; i < inputs.count; i++)
        map[instruction->outputs.items[i]->id] =
            add_output(&rewriter->builder, loop, types.items[i]);
    for (int i = 0; i < 2; i++)
        loop->blocks[i].results = rewrite_inner(rewriter, loop, i, &instruction->blocks[i], map);
    for (int i = 0; i < inputs.count; i++)
        loop->blocks[1].results.items[i] =
            conform(rewriter, &loop->blocks[1], loop->blocks[1].results.items[i], types.items[i]);
    return loop->outputs;
}

static Values translate(Arena *arena, Values values, Value *const *map) {
    Values translated = copy_values(arena, values.items, values.count);
    for (int i = 0; i < values.count; i++)
        if (!is_constant(values.items[i]))
            translated.items[i] = map[values.items[i]->id];
    return translated;
}

static Values rewrite_instruction(Rewriter *rewriter, const Instruction *instruction, Value **map) {
    Values inputs = translate(rewriter->arena, instruction->inputs, map);
    Values outputs = {0};
    /* What is inlined from derivc's own files stands where the user called it. */
    if (is_users(instruction->span) || !is_users(rewriter->builder.span))
        rewriter->builder.span = instruction->span;
    if (instruction->kind == INSTRUCTION_IF)
        return rewrite_if(rewriter, instruction, inputs.items[0], map);
    if (instruction->kind == INSTRUCTION_LOOP)
        return rewrite_loop(rewriter, instruction, inputs, map);
    if (instruction->kind == INSTRUCTION_CALL && rewriter->keeps_call &&
        rewriter->keeps_call(instruction, inputs, rewriter->context)) {
        flatten(rewriter->arena, add_call(&rewriter->builder, instruction->callee, inputs),
                &outputs);
        return outputs;
    }
    if (instruction->kind == INSTRUCTION_CALL)
        return inline_function(rewriter, instruction->callee, inputs);
    if (rewriter->intercept && rewriter->intercept(rewriter, instruction, inputs, &outputs))
        return outputs;
    return rewrite_plain(rewriter, instruction, inputs);
}

static Values unset_values(Arena *arena, Values models) {
    Values values = {0};
    EACH(model, models)
        PUSH(arena, values, unset_constant(arena, model->type));
    return values;
}

void rewrite_instructions(Rewriter *rewriter, Instructions instructions, Value **map) {
    rewriter->too_large |= ++rewriter->depth > MAX_DEPTH;
    EACH(instruction, instructions) {
        rewriter->too_large |= --rewriter->budget < 0;
        if (rewriter->too_large)
            break;
        Values outputs = rewrite_instruction(rewriter, instruction, map);
        for (int i = 0; i < outputs.count; i++) {
            Value **mapped = &map[instruction->outputs.items[i]->id];
            *mapped = *mapped ? *mapped : outputs.items[i];
            if (outputs.items[i]->instruction && !outputs.items[i]->name)
                outputs.items[i]->name = instruction->outputs.items[i]->name;
        }
    }
    rewriter->depth--;
}

static Values rewrite_block(Rewriter *rewriter, const Block *block, Value **map) {
    rewrite_instructions(rewriter, block->instructions, map);
    Arena *arena = rewriter->arena;
    return rewriter->too_large ? unset_values(arena, block->results)
                               : translate(arena, block->results, map);
}

Values inline_function(Rewriter *rewriter, const Function *function, Values arguments) {
    Value **map = NEW_ARRAY(rewriter->arena, Value *, function->value_count);
    for (int i = 0; i < arguments.count; i++)
        map[function->parameters.items[i]->id] = arguments.items[i];
    return rewrite_block(rewriter, &function->body, map);
}

Function *rewrite_function(Rewriter *rewriter, const Function *function) {
    return finish_rewriter(
        rewriter, inline_function(rewriter, function, rewriter->builder.function->parameters));
}

Function *simplify(Arena *arena, const Function *function) {
    Rewriter rewriter = start_rewriter(arena, function);
    return rewrite_function(&rewriter, function);
}

void report_too_large(Diagnostics *diagnostics, Span span) {
    report(diagnostics, RULE_LIMIT_EXCEEDED, span,
           "inlining the functions that this calls gives more than %d values", MAX_INLINED_VALUES);
}

Function *simplify_or_report(Diagnostics *diagnostics, const Function *function, Span span) {
    Function *simplified = function ? simplify(diagnostics->arena, function) : NULL;
    if (function && !simplified)
        report_too_large(diagnostics, span);
    return simplified;
}

const Function *without_calls(Diagnostics *diagnostics, const Function *function, Span span) {
    return function && function->has_calls ? simplify_or_report(diagnostics, function, span)
                                           : function;
}
