#include "targets/runtime/function.h"

#include <math.h>

enum { TALLEST_EXPRESSION = 4 };

/* The statements that hold the instruction being visited, from the outermost. */
typedef struct Path {
    const Block *block;
    int position;
    const struct Path *outer;
} Path;

static void note_use(Emitter *emitter, const Value *value, const Path *path, bool borrows) {
    if (is_constant(value))
        return;
    ValueInfo *info = &emitter->values[value->id];
    info->uses++;
    info->user = path->block;
    info->escapes += !borrows;
    while (path && path->block != info->home)
        path = path->outer;
    info->last_use = path ? path->position : -1;
}

/* Whether nothing that the instruction gives can point into the value. */
static bool only_borrows(const Instruction *instruction, const Value *value) {
    if (instruction->kind != INSTRUCTION_PRIMITIVE || makes_tensors(instruction))
        return instruction->kind != INSTRUCTION_LOOP;
    const Type *output = instruction->outputs.items[0]->type;
    if (holds_tensors(value->type))
        return !holds_tensors(output) && !is_list(output);
    return instruction->primitive != PRIMITIVE_LIST && instruction->primitive != PRIMITIVE_SELECT &&
           !(is_list(output) &&
             is_list(without_optional(output)->item ? without_optional(output)->item : output));
}

static void count_uses(Emitter *emitter, const Block *block, const Path *outer) {
    Path path = {block, 0, outer};
    for (; path.position < block->instructions.count; path.position++) {
        const Instruction *instruction = block->instructions.items[path.position];
        EACH(input, instruction->inputs)
            if (!is_primitive(instruction, PRIMITIVE_ELEMENT))
                note_use(emitter, input, &path, only_borrows(instruction, input));
        for (int i = 0; i < instruction->outputs.count; i++) {
            emitter->values[instruction->outputs.items[i]->id].home = block;
            emitter->values[instruction->outputs.items[i]->id].position = i;
        }
        for (int i = 0; i < block_count(instruction); i++)
            count_uses(emitter, &instruction->blocks[i], &path);
    }
    path.position = -1;
    EACH(result, block->results)
        note_use(emitter, result, &path, false);
}

Emitter start_emitter(Writer *writer, const Function *function, const Fusion *fusion) {
    Arena *arena = writer->buffer.arena;
    Emitter emitter = {.arena = arena,
                       .writer = writer,
                       .function = function,
                       .fusion = fusion,
                       .values = NEW_ARRAY(arena, ValueInfo, function->value_count)};
    if (fusion) {
        count_uses(&emitter, &fusion->prologue, NULL);
        table_count(arena, &emitter.names, "count");
    }
    count_uses(&emitter, &function->body, NULL);
    return emitter;
}

const char *variable_name(Emitter *emitter, const char *hint) {
    const char *base = c_identifier(emitter->arena, hint ? hint : "t");
    for (;;) {
        int earlier = table_count(emitter->arena, &emitter->names, base);
        if (earlier == 0 && hint)
            return base;
        const char *name = format(emitter->arena, hint ? "%s_%d" : "%s%d", base, earlier + 1);
        if (table_count(emitter->arena, &emitter->names, name) == 0)
            return name;
    }
}

const char *use_as(Emitter *emitter, const Value *value, const Type *type) {
    if (!is_constant(value))
        return emitter->values[value->id].text;
    const char *text = c_constant(emitter->arena, value->literal, type);
    double real = value->literal.real;
    if (emitter->fusion && type == &float_type && value->literal.kind == LITERAL_FLOAT)
        return format(emitter->arena, fabs(real) < 0x1p62 ? "(T)%s" : "DV_MATH(T, from_double)(%s)",
                      text);
    return *text == '-' ? format(emitter->arena, "(%s)", text) : text;
}

const char *use(Emitter *emitter, const Value *value) {
    return use_as(emitter, value, value->type);
}

const char *bare(Arena *arena, const char *expression) {
    int depth = 0;
    const char *at = expression;
    do
        depth += (*at == '(') - (*at == ')');
    while (*++at && depth > 0 && *at != '"');
    bool is_wrapped = *expression == '(' && *at == '\0';
    return is_wrapped ? arena_copy(arena, expression + 1, (size_t)(at - expression) - 2)
                      : expression;
}

static const char *type_text(const Emitter *emitter, const Type *type) {
    return emitter->fusion && type == &float_type ? "T" : c_type(type);
}

static void declare(Emitter *emitter, const Value *value, const char *initial) {
    ValueInfo *info = &emitter->values[value->id];
    if (info->target) {
        info->text = info->target;
        if (initial)
            line(emitter->writer, "%s = %s;", info->target, bare(emitter->arena, initial));
        return;
    }
    const char *name = info->text = variable_name(emitter, value->name);
    const char *declaration = c_declaration(emitter->arena, type_text(emitter, value->type), name);
    if (initial)
        line(emitter->writer, "%s = %s;", declaration, bare(emitter->arena, initial));
    else
        line(emitter->writer, "%s;", declaration);
}

static bool declare_growth(const Instruction *instruction, void *context) {
    Emitter *emitter = context;
    const char *list = !is_primitive(instruction, PRIMITIVE_APPEND) ? NULL
                       : instruction->outputs.items[0]->name ? instruction->outputs.items[0]->name
                                                             : "list";
    if (list && !table_get(&emitter->growths, list)) {
        const char *name = variable_name(emitter, concatenate(emitter->arena, list, "_growth"));
        *table_slot(emitter->arena, &emitter->growths, list) = (void *)name;
        line(emitter->writer, "dv_growth %s = {0};", name);
    }
    return false;
}

void emit_parameters(Emitter *emitter, int first_flag) {
    for (int i = 0; i < emitter->function->parameters.count; i++) {
        const Value *parameter = emitter->function->parameters.items[i];
        if (!emitter->values[parameter->id].uses)
            continue;
        const char *source = format(emitter->arena, "in[%d].%s", i, value_member(parameter->type));
        if (first_flag >= 0 && i >= first_flag)
            source = format(emitter->arena, "in[%d].bools.items[%d]", first_flag, i - first_flag);
        else if (emitter->fusion && parameter->type == &float_type)
            source = format(emitter->arena, "DV_MATH(T, from_double)(%s)", source);
        declare(emitter, parameter, source);
    }
    find_instruction(&emitter->function->body, declare_growth, emitter);
}

/* Whether the scope holds a reference for this value alone. A branch hands on that of its result.
 */
static bool has_own_reference(const Emitter *emitter, const Value *value) {
    const Instruction *instruction = value->instruction;
    if (!instruction || instruction->kind != INSTRUCTION_IF)
        return instruction && makes_tensors(instruction);
    int index = emitter->values[value->id].position;
    for (int i = 0; i < 2; i++) {
        const Value *result = instruction->blocks[i].results.items[index];
        if (is_constant(result))
            continue;
        const ValueInfo *info = &emitter->values[result->id];
        bool is_of_group = result->instruction && result->instruction->kind == INSTRUCTION_GROUP;
        if (info->escapes > 1 || (info->home != &instruction->blocks[i] && !is_of_group) ||
            !has_own_reference(emitter, result))
            return false;
    }
    return true;
}

/* A tensor that a call made and that is only lent to others can go after its last use. */
static bool is_temporary(const Emitter *emitter, const Value *value) {
    return !is_constant(value) && value->type == &tensor_type &&
           !emitter->values[value->id].escapes && has_own_reference(emitter, value);
}

/* Whether the instruction can be written where its one use is, and not as a statement. */
static bool can_move(const Emitter *emitter, const Instruction *instruction) {
    const ValueInfo *info = &emitter->values[instruction->outputs.items[0]->id];
    bool moves = info->uses == 1 && info->user == info->home;
    EACH(input, instruction->inputs)
        moves &= !is_temporary(emitter, input);
    return moves;
}

static bool is_movable_primitive(const Emitter *emitter, const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_PRIMITIVE &&
           (primitive_class(instruction->primitive) != FALLIBLE || has_safe_divisor(instruction)) &&
           can_move(emitter, instruction);
}

static int height_above(const Emitter *emitter, Values operands) {
    int height = 1;
    EACH(operand, operands)
        if (!is_constant(operand) && emitter->values[operand->id].height >= height)
            height = emitter->values[operand->id].height + 1;
    return height;
}

/* Makes `text` the value's, as an expression if it `moves` and is short, or else in a variable. */
static void define(Emitter *emitter, const Value *value, const char *text, bool moves, int height) {
    ValueInfo *info = &emitter->values[value->id];
    info->height = moves && height <= TALLEST_EXPRESSION ? height : 0;
    if (info->height)
        info->text = text;
    else if (info->uses)
        declare(emitter, value, text);
    else
        line(emitter->writer, "(void)%s;", text);
}

static void emit_primitive(Emitter *emitter, const Instruction *instruction) {
    const Value *output = instruction->outputs.items[0];
    /* A call that moved into one side of a selection would keep the fusion scalar. */
    bool is_call = is_primitive(instruction, PRIMITIVE_MATH) && instruction->inputs.count &&
                   output->type == &float_type;
    bool keeps_name =
        emitter->fusion && (output->name || (is_call && !emitter->fusion->is_complex));
    define(emitter, output, primitive_text(emitter, instruction),
           is_movable_primitive(emitter, instruction) && !keeps_name,
           height_above(emitter, instruction->inputs));
}

static void emit_call(Emitter *emitter, const Instruction *instruction) {
    Arena *arena = emitter->arena;
    const Op *op = instruction->op;
    Buffer call = {.arena = arena};
    PUSH(arena, emitter->writer->mentioned, op);
    append_format(&call, "%s(scope", full_function(arena, op));
    for (int i = 0; i < instruction->inputs.count; i++)
        if (is_c_parameter(parameter_of(op, i), true))
            append_item(&call, ", ",
                        bare(arena, use_as(emitter, instruction->inputs.items[i],
                                           parameter_of(op, i)->type)));
        else if (!is_constant(instruction->inputs.items[i]))
            line(emitter->writer, "(void)%s;", use(emitter, instruction->inputs.items[i]));
    append(&call, ")");
    int uses = 0;
    EACH(output, instruction->outputs)
        uses += emitter->values[output->id].uses;
    if (uses == 0) {
        line(emitter->writer, "%s;", call.chars);
    } else if (instruction->outputs.count == 1) {
        if (emitter->values[instruction->outputs.items[0]->id].offer)
            line(emitter->writer, "%s", emitter->values[instruction->outputs.items[0]->id].offer);
        declare(emitter, instruction->outputs.items[0], call.chars);
    } else {
        const char *name =
            variable_name(emitter, concatenate(arena, op->signature->name, "_results"));
        line(emitter->writer, "%s %s = %s;", c_result_type(arena, op), name, call.chars);
        for (int i = 0; i < instruction->outputs.count; i++)
            emitter->values[instruction->outputs.items[i]->id].text =
                format(arena, "%s.%s", name, c_identifier(arena, return_of(op, i)->name));
    }
}

static void emit_branch(Emitter *emitter, const Instruction *instruction, int index) {
    const Block *block = &instruction->blocks[index];
    for (int i = 0; i < instruction->outputs.count; i++) {
        const Value *result = block->results.items[i];
        ValueInfo *info = is_constant(result) ? NULL : &emitter->values[result->id];
        if (info && info->home == block && info->uses == 1 &&
            result->instruction->kind != INSTRUCTION_LOOP)
            info->target = use(emitter, instruction->outputs.items[i]);
    }
    emit_block(emitter, block);
    for (int i = 0; i < instruction->outputs.count && !block_raises(block); i++) {
        const Value *output = instruction->outputs.items[i];
        const char *result = use_as(emitter, block->results.items[i], output->type);
        if (!is_literal(block->results.items[i], LITERAL_UNSET) && result != use(emitter, output))
            line(emitter->writer, "%s = %s;", use(emitter, output), bare(emitter->arena, result));
    }
}

static bool is_empty_branch(const Block *block) {
    EACH(result, block->results)
        if (!is_literal(result, LITERAL_UNSET))
            return false;
    return block->instructions.count == 0;
}

/* Whether the block does no more than give one short expression. */
static bool is_expression(const Emitter *emitter, const Block *block) {
    bool is_short = block->results.count == 1 && block->instructions.count < TALLEST_EXPRESSION &&
                    !is_literal(block->results.items[0], LITERAL_UNSET);
    EACH(instruction, block->instructions)
        is_short &= is_movable_primitive(emitter, instruction);
    return is_short;
}

static const char *expression_text(Emitter *emitter, const Block *block, const Type *type) {
    EACH(instruction, block->instructions)
        define(emitter, instruction->outputs.items[0], primitive_text(emitter, instruction), true,
               1);
    return use_as(emitter, block->results.items[0], type);
}

static bool is_choice(const Emitter *emitter, const Instruction *instruction) {
    return !emitter->fusion && is_expression(emitter, &instruction->blocks[0]) &&
           is_expression(emitter, &instruction->blocks[1]);
}

static void emit_choice(Emitter *emitter, const Instruction *instruction) {
    const Value *output = instruction->outputs.items[0];
    const Value *sides[2];
    const char *texts[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = instruction->blocks[i].results.items[0];
        texts[i] = expression_text(emitter, &instruction->blocks[i], output->type);
    }
    const char *condition = use(emitter, instruction->inputs.items[0]);
    const char *text = format(emitter->arena, "(%s ? %s : %s)", condition, texts[0], texts[1]);
    if (output->type == &bool_type && is_literal(sides[0], LITERAL_BOOL) &&
        sides[0]->literal.integer)
        text = format(emitter->arena, "(%s || %s)", condition, texts[1]);
    else if (output->type == &bool_type && is_literal(sides[1], LITERAL_BOOL) &&
             !sides[1]->literal.integer)
        text = format(emitter->arena, "(%s && %s)", condition, texts[0]);
    bool moves = output->type == &bool_type && can_move(emitter, instruction);
    define(emitter, output, text, moves, height_above(emitter, instruction->inputs));
}

static void emit_if(Emitter *emitter, const Instruction *instruction) {
    Arena *arena = emitter->arena;
    for (int i = 0; i < instruction->outputs.count; i++) {
        const Value *output = instruction->outputs.items[i];
        bool is_partial = is_literal(instruction->blocks[0].results.items[i], LITERAL_UNSET) ||
                          is_literal(instruction->blocks[1].results.items[i], LITERAL_UNSET);
        declare(emitter, output, is_partial ? c_constant(arena, (Literal){0}, output->type) : NULL);
    }
    int side = settled_side(emitter->variant, instruction);
    if (side >= 0) {
        emit_branch(emitter, instruction, side);
        return;
    }
    int first = is_empty_branch(&instruction->blocks[0]);
    const char *condition = use(emitter, instruction->inputs.items[0]);
    line(emitter->writer, "if (%s) {",
         first ? concatenate(arena, "!", condition) : bare(arena, condition));
    emit_branch(emitter, instruction, first);
    if (!first && !is_empty_branch(&instruction->blocks[1])) {
        line(emitter->writer, "} else {");
        emit_branch(emitter, instruction, 1);
    }
    line(emitter->writer, "}");
}

/* After an error, values are zeros that might keep a loop going. */
static void open_loop(Emitter *emitter, const Block *test) {
    if (is_expression(emitter, test)) {
        const char *condition = expression_text(emitter, test, &bool_type);
        if (emitter->fusion)
            line(emitter->writer, "while (%s) {", bare(emitter->arena, condition));
        else
            line(emitter->writer, "while (!dv_failed(scope) && %s) {", condition);
        return;
    }
    line(emitter->writer, emitter->fusion ? "for (;;) {" : "while (!dv_failed(scope)) {");
    emit_block(emitter, test);
    line(emitter->writer, "if (!%s)", use(emitter, test->results.items[0]));
    line(emitter->writer, "    break;");
}

static void emit_loop(Emitter *emitter, const Instruction *instruction) {
    Arena *arena = emitter->arena;
    Values variables = instruction->outputs;
    for (int i = 0; i < variables.count; i++)
        declare(emitter, variables.items[i],
                use_as(emitter, instruction->inputs.items[i], variables.items[i]->type));
    open_loop(emitter, &instruction->blocks[0]);
    emit_block(emitter, &instruction->blocks[1]);
    /* The variables change all at once, so a value that reads an earlier one is taken first. */
    Strings next = {0};
    for (int i = 0; i < variables.count; i++) {
        const Value *value = instruction->blocks[1].results.items[i];
        PUSH(arena, next, bare(arena, use_as(emitter, value, variables.items[i]->type)));
        bool is_stale = false;
        for (int k = 0; k < i; k++)
            is_stale |= strstr(LAST(next), use(emitter, variables.items[k])) != NULL;
        if (is_stale && !is_constant(value) &&
            (value->instruction == instruction || emitter->values[value->id].height)) {
            const char *name = variable_name(emitter, "next");
            line(emitter->writer, "%s = %s;",
                 c_declaration(arena, type_text(emitter, variables.items[i]->type), name),
                 LAST(next));
            LAST(next) = name;
        }
    }
    for (int i = 0; i < variables.count; i++)
        if (instruction->blocks[1].results.items[i] != variables.items[i])
            line(emitter->writer, "%s = %s;", use(emitter, variables.items[i]), next.items[i]);
    line(emitter->writer, "}");
}

static void emit_group(Emitter *emitter, const Instruction *instruction) {
    const char *applies = variable_name(emitter, "is_fused");
    const char *results = emit_group_call(emitter, instruction, applies);
    for (int i = 0; i < instruction->outputs.count; i++)
        emitter->values[instruction->outputs.items[i]->id].text =
            i == 0 ? applies : format(emitter->arena, "%s[%d]", results, i - 1);
}

static bool names_line(const Emitter *emitter, const Instruction *instruction) {
    return emitter->writer->names_lines && !emitter->fusion && is_users(instruction->span);
}

static void emit_instruction(Emitter *emitter, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_PRIMITIVE) {
        emit_primitive(emitter, instruction);
    } else if (instruction->kind == INSTRUCTION_OP) {
        emit_call(emitter, instruction);
    } else if (instruction->kind == INSTRUCTION_IF && is_choice(emitter, instruction)) {
        emit_choice(emitter, instruction);
    } else if (instruction->kind == INSTRUCTION_IF) {
        emit_if(emitter, instruction);
    } else if (instruction->kind == INSTRUCTION_GROUP) {
        emit_group(emitter, instruction);
    } else if (instruction->kind == INSTRUCTION_LOOP) {
        emit_loop(emitter, instruction);
    } else {
        bool is_missing = starts_with(instruction->name, NOT_IMPLEMENTED_MESSAGE);
        line(emitter->writer, "dv_fail(scope, %s, %s);",
             is_missing ? "DV_ERROR_UNSUPPORTED" : "DV_ERROR_ARGUMENT",
             message_text(emitter, instruction));
        if (names_line(emitter, instruction))
            line(emitter->writer, "dv_failed_at(scope, %s);",
                 c_place(emitter->arena, instruction->span));
        line(emitter->writer, "return;");
    }
}

static bool can_fail(const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_OP ||
           (instruction->kind == INSTRUCTION_PRIMITIVE &&
            primitive_class(instruction->primitive) == FALLIBLE);
}

/* The ops of a fused node name their own lines. */
static const char *place_of(const Emitter *emitter, const Instruction *instruction) {
    bool is_region = instruction->op && instruction->op->derivative &&
                     instruction->op->derivative->origin == ORIGIN_REGION;
    return is_region || !names_line(emitter, instruction)
               ? ""
               : c_place(emitter->arena, instruction->span);
}

/* After the last call of a line, whether any has failed. */
static void emit_line_check(const Emitter *emitter, const Block *block, int index) {
    const Instruction *instruction = block->instructions.items[index];
    if (!emitter->writer->names_lines || emitter->fusion || !can_fail(instruction))
        return;
    const char *place = place_of(emitter, instruction);
    const Instruction *next =
        index + 1 < block->instructions.count ? block->instructions.items[index + 1] : NULL;
    if (next && can_fail(next) && same(place, place_of(emitter, next)))
        return;
    line(emitter->writer, *place ? "if (dv_failed_at(scope, %s))" : "if (dv_failed(scope%s))",
         place);
    line(emitter->writer, "    return;");
}

/* Returns the position of the statement that the product waits for, or -1. */
static int defer_product(const Emitter *emitter, const Block *block, int index) {
    int reader = find_product_reader(block, index);
    if (reader >= 0) {
        const Value *product = block->instructions.items[index]->outputs.items[0];
        const Op *op = block->instructions.items[reader]->op;
        bool is_read_once = op && op->element && emitter->values[product->id].uses == 1;
        line(emitter->writer, "dv_defer_product(scope, %s);", is_read_once ? "true" : "false");
    }
    return reader;
}

void emit_block(Emitter *emitter, const Block *block) {
    Values *dropped = NEW_ARRAY(emitter->arena, Values, block->instructions.count);
    int product_reader = -1;
    for (int i = 0; i < block->instructions.count; i++) {
        const Instruction *instruction = block->instructions.items[i];
        if (i > product_reader)
            product_reader = defer_product(emitter, block, i);
        emit_instruction(emitter, instruction);
        if (i == product_reader)
            line(emitter->writer, "dv_finish_product(scope);");
        emit_line_check(emitter, block, i);
        EACH(output, instruction->outputs) {
            const ValueInfo *info = &emitter->values[output->id];
            if (info->uses && info->last_use >= 0 && is_temporary(emitter, output))
                PUSH(emitter->arena, dropped[info->last_use], output);
        }
        /* The caller releases what is left at the end. */
        bool is_end = block == &emitter->function->body && i == block->instructions.count - 1;
        for (int k = 0; !is_end && instruction->kind != INSTRUCTION_RAISE && k < dropped[i].count;
             k++)
            line(emitter->writer, "dv_drop(scope, %s);", use(emitter, dropped[i].items[k]));
    }
}

Mask emit_body(Writer *writer, const char *name, const Function *function, Mask slots,
               int first_flag) {
    Emitter emitter = start_emitter(writer, function, NULL);
    emitter.name = name;
    emit_group_tables(writer, name, function);
    line(writer, "DV_COMPACT static void %s(dv_scope *scope, const dv_value *in, dv_value *out) {",
         name);
    emit_parameters(&emitter, first_flag);
    Mask offered = first_flag < 0 ? 0 : offer_sums(&emitter, slots, first_flag + 1);
    emit_block(&emitter, &function->body);
    EACH(result, function->body.results) {
        if (!is_literal(result, LITERAL_UNSET))
            line(writer, "out[%d].%s = %s;", first_bit(slots), value_member(result->type),
                 bare(emitter.arena, use(&emitter, result)));
        slots &= slots - 1;
    }
    line(writer, "}");
    blank_line(writer);
    return offered;
}
