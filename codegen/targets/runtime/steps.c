/* A fusion over complex elements as a list of steps, each of which the runtime has vector code for.
 * What is the same for every element, branches included, is settled while the list is made. */
#include "support/limits.h"
#include "targets/runtime/function.h"

typedef struct {
    Emitter emitter;
    Ints operands;      /* the parameters whose elements the fusion gets */
    const char **slots; /* by ids: the variable that says where the runtime has the value */
} Stepper;

/* In a pattern, $0 is the slot of an input, $F and $T those of false and true, and $N the
 * instruction's name. A bool is the number 0 or 1. */
static const char *step_pattern(const Instruction *instruction) {
    static const char *const patterns[PRIMITIVE_COUNT] = {
        [PRIMITIVE_SELECT] = "DV_STEP(select, $0, $1, $2)",
        [PRIMITIVE_ADD] = "DV_STEP(add, $0, $1, 0)",
        [PRIMITIVE_SUBTRACT] = "DV_STEP(subtract, $0, $1, 0)",
        [PRIMITIVE_MULTIPLY] = "DV_STEP(multiply, $0, $1, 0)",
        [PRIMITIVE_DIVIDE] = "DV_STEP(divide, $0, $1, 0)",
        [PRIMITIVE_POWER] = "DV_STEP(pow, $0, $1, 0)",
        [PRIMITIVE_BIT_AND] = "DV_STEP(select, $0, $1, $F)",
        [PRIMITIVE_BIT_OR] = "DV_STEP(select, $0, $T, $1)",
        [PRIMITIVE_BIT_XOR] = "DV_STEP(not_equal, $0, $1, 0)",
        [PRIMITIVE_EQUAL] = "DV_STEP(equal, $0, $1, 0)",
        [PRIMITIVE_NOT_EQUAL] = "DV_STEP(not_equal, $0, $1, 0)",
        [PRIMITIVE_LESS] = "DV_STEP(less, $0, $1, 0)",
        [PRIMITIVE_LESS_EQUAL] = "DV_STEP(less_equal, $0, $1, 0)",
        [PRIMITIVE_GREATER] = "DV_STEP(less, $1, $0, 0)",
        [PRIMITIVE_GREATER_EQUAL] = "DV_STEP(less_equal, $1, $0, 0)",
        [PRIMITIVE_NEGATE] = "DV_STEP(negate, $0, 0, 0)",
        [PRIMITIVE_NOT] = "DV_STEP(equal, $0, $F, 0)",
        [PRIMITIVE_MINIMUM] = "DV_STEP(min, $0, $1, 0)",
        [PRIMITIVE_MAXIMUM] = "DV_STEP(max, $0, $1, 0)",
        [PRIMITIVE_CONJUGATE] = "DV_STEP(conj, $0, 0, 0)",
    };
    if (instruction->primitive == PRIMITIVE_MATH)
        return instruction->inputs.count == 2   ? "DV_STEP($N, $0, $1, 0)"
               : instruction->inputs.count == 1 ? "DV_STEP($N, $0, 0, 0)"
                                                : NULL;
    if (instruction->primitive == PRIMITIVE_CONVERT)
        return instruction->outputs.items[0]->type == &bool_type ? "DV_STEP(not_equal, $0, $F, 0)"
                                                                 : "$0";
    return patterns[instruction->primitive];
}

static bool fit_in_slots(Values values) {
    EACH(value, values)
        if (value->type != &float_type && value->type != &bool_type)
            return false;
    return true;
}

typedef struct {
    bool *is_in_slot;
    int step_count; /* at most */
} Survey;

static int count_outside_slots(const Survey *survey, Values values) {
    int count = 0;
    EACH(value, values)
        count += is_constant(value) || !survey->is_in_slot[value->id];
    return count;
}

static bool is_no_step(const Instruction *instruction, void *context) {
    Survey *survey = context;
    int constants = count_outside_slots(survey, instruction->inputs);
    mark_values(survey->is_in_slot, instruction->outputs);
    survey->step_count += 1 + constants + is_primitive(instruction, PRIMITIVE_NOT) +
                          is_primitive(instruction, PRIMITIVE_CONVERT) +
                          is_primitive(instruction, PRIMITIVE_BIT_AND) +
                          is_primitive(instruction, PRIMITIVE_BIT_OR);
    if (instruction->kind == INSTRUCTION_IF || instruction->kind == INSTRUCTION_RAISE) {
        survey->step_count += instruction->outputs.count;
        return constants < instruction->inputs.count || !fit_in_slots(instruction->outputs);
    }
    if (instruction->kind != INSTRUCTION_PRIMITIVE || !fit_in_slots(instruction->outputs))
        return true;
    return instruction->primitive != PRIMITIVE_ELEMENT &&
           !(step_pattern(instruction) && fit_in_slots(instruction->inputs));
}

static bool asks_for_dtype(const Instruction *instruction, void *context) {
    (void)context;
    return is_primitive(instruction, PRIMITIVE_ELEMENT_DTYPE);
}

bool can_be_steps(Arena *arena, const Fusion *fusion) {
    const Function *function = fusion->function;
    Survey survey = {NEW_ARRAY(arena, bool, function->value_count), function->body.results.count};
    return !find_instruction(&fusion->prologue, asks_for_dtype, NULL) &&
           !find_instruction(&function->body, is_no_step, &survey) &&
           survey.step_count <= MAX_STEPS;
}

static bool has_slot(const Stepper *stepper, const Value *value) {
    return !is_constant(value) && stepper->slots[value->id];
}

static const char *slot_of(Stepper *stepper, const Value *value) {
    Emitter *emitter = &stepper->emitter;
    if (has_slot(stepper, value))
        return stepper->slots[value->id];
    return format(emitter->arena, "dv_add_constant(steps, %s)",
                  bare(emitter->arena, use(emitter, value)));
}

static const char *step_text(Stepper *stepper, const Instruction *instruction) {
    Arena *arena = stepper->emitter.arena;
    Value *const *inputs = instruction->inputs.items;
    if (instruction->primitive == PRIMITIVE_ELEMENT) {
        int operand = 0;
        while (stepper->operands.items[operand] != inputs[0]->id)
            operand++;
        return format(arena, "%d", operand);
    }
    if (instruction->primitive == PRIMITIVE_SELECT && !has_slot(stepper, inputs[0]))
        return format(arena, "%s ? %s : %s", use(&stepper->emitter, inputs[0]),
                      slot_of(stepper, inputs[1]), slot_of(stepper, inputs[2]));
    Buffer text = {.arena = arena};
    for (const char *at = step_pattern(instruction); *at; at++) {
        if (*at != '$')
            append_bytes(&text, at, 1);
        else if (is_digit(*++at))
            append(&text, slot_of(stepper, inputs[*at - '0']));
        else if (*at == 'N')
            append(&text, instruction->name);
        else
            append_format(&text, "dv_add_constant(steps, %d)", *at == 'T');
    }
    return buffer_text(&text);
}

static const char *name_slot(Stepper *stepper, const Value *value) {
    return stepper->slots[value->id] = variable_name(&stepper->emitter, value->name);
}

static void emit_steps_of(Stepper *stepper, const Block *block);

static void emit_branch(Stepper *stepper, const Instruction *branch) {
    Emitter *emitter = &stepper->emitter;
    EACH(output, branch->outputs)
        line(emitter->writer, "int %s = 0;", name_slot(stepper, output));
    line(emitter->writer, "if (%s) {", bare(emitter->arena, use(emitter, branch->inputs.items[0])));
    for (int side = 0; side < 2; side++) {
        const Block *block = &branch->blocks[side];
        emit_steps_of(stepper, block);
        for (int i = 0; i < branch->outputs.count && !block_raises(block); i++)
            line(emitter->writer, "%s = %s;", stepper->slots[branch->outputs.items[i]->id],
                 slot_of(stepper, block->results.items[i]));
        line(emitter->writer, side == 0 ? "} else {" : "}");
    }
}

static void emit_steps_of(Stepper *stepper, const Block *block) {
    EACH(instruction, block->instructions) {
        if (instruction->kind == INSTRUCTION_IF) {
            emit_branch(stepper, instruction);
        } else if (instruction->kind == INSTRUCTION_RAISE) {
            emit_block(&stepper->emitter, &(Block){.instructions = {&instruction, 1, 0}});
        } else {
            const char *text = step_text(stepper, instruction);
            line(stepper->emitter.writer, "int %s = %s;",
                 name_slot(stepper, instruction->outputs.items[0]), text);
        }
    }
}

void emit_steps(Writer *writer, const char *name, const Fusion *fusion, Ints operands) {
    const Function *function = fusion->function;
    Stepper stepper = {start_emitter(writer, function, fusion), operands,
                       NEW_ARRAY(writer->buffer.arena, const char *, function->value_count)};
    stepper.emitter.makes_steps = true;
    table_count(writer->buffer.arena, &stepper.emitter.names, "steps");
    writer->in_macro = true;
    line(writer, "#define %s(T)", name);
    writer->indent++;
    emit_parameters(&stepper.emitter, -1);
    emit_block(&stepper.emitter, &fusion->prologue);
    emit_steps_of(&stepper, &function->body);
    for (int i = 0; i < function->body.results.count && !block_raises(&function->body); i++)
        line(writer, "dv_add_output(steps, %s);",
             slot_of(&stepper, function->body.results.items[i]));
    writer->indent--;
    writer->in_macro = false;
    blank_line(writer);
    line(writer, "DV_DEFINE_COMPLEX_STEPS(%s)", name);
}
