/* Functions, blocks and control flow. */
#include "evaluate/machine.h"

enum { DEEPEST = 64 };

Machine *new_machine(Spec *spec, bool is_foreign) {
    Machine *machine = NEW(spec->arena, Machine);
    machine->spec = spec;
    machine->is_foreign = is_foreign;
    EACH(derivative, spec->derivatives)
        EACH(formula, derivative->gradients)
            machine->conjugates =
                machine->conjugates || (formula->text && strstr(formula->text->chars, "conj"));
    return machine;
}

void start_run(Machine *machine) {
    machine->has_failed = false;
    machine->element = DTYPE_FLOAT64;
    machine->items_used = 0;
}

static Datum dtype_datum(const char *name) {
    static const char *const names[] = {DTYPE_NAMES};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (same(name, names[i]))
            return (Datum){.kind = DATUM_DTYPE, .dtype = (Dtype)i};
    return unknown_datum();
}

Datum constant_datum(const Value *constant) {
    Literal literal = constant->literal;
    switch (literal.kind) {
    case LITERAL_NONE:
        return (Datum){.kind = DATUM_NONE};
    case LITERAL_BOOL:
        return number_datum(DTYPE_BOOL, (double)literal.integer);
    case LITERAL_INT:
        return number_datum(DTYPE_INT64, (double)literal.integer);
    case LITERAL_FLOAT:
        return number_datum(DTYPE_FLOAT64, literal.real);
    case LITERAL_STRING:
        return (Datum){.kind = DATUM_STRING, .string = literal.string};
    case LITERAL_SYMBOL:
        return dtype_datum(literal.string);
    default:
        return unknown_datum();
    }
}

Datum items_datum(Machine *machine, const Datum *items, int count) {
    if (count > ITEM_COUNT - machine->items_used)
        return unknown_datum();
    Datum *copies = machine->items + machine->items_used;
    machine->items_used += count;
    memcpy(copies, items, (size_t)count * sizeof(Datum));
    return (Datum){.kind = DATUM_ITEMS, .items = copies, .count = count};
}

static inline void load(const Datum *registers, Values values, Datum *data) {
    for (int i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        if (value->id >= 0)
            data[i] = registers[value->id];
        else
            data[i] = constant_datum(value);
    }
}

static void store(Datum *registers, Values values, const Datum *data) {
    for (int i = 0; i < values.count; i++)
        registers[values.items[i]->id] = data[i];
}

static void forget(Datum *data, int count) {
    for (int i = 0; i < count; i++)
        data[i].kind = DATUM_UNKNOWN;
}

/* Room on the stack of registers; NULL, and a failed run, if there is none. */
static Datum *reserve(Machine *machine, int count) {
    machine->has_failed |= count > REGISTER_COUNT - machine->registers_used;
    if (machine->has_failed)
        return NULL;
    machine->registers_used += count;
    return machine->registers + machine->registers_used - count;
}

static void run_block(Machine *machine, Datum *registers, const Block *block, Datum *results);

static void run_loop(Machine *machine, Datum *registers, const Instruction *instruction,
                     Datum *variables, Datum *outputs) {
    for (;;) {
        Datum goes_on = unknown_datum();
        store(registers, instruction->outputs, variables);
        run_block(machine, registers, &instruction->blocks[0], &goes_on);
        if (machine->has_failed || goes_on.kind != DATUM_NUMBER)
            return;
        if (goes_on.number == 0)
            break;
        run_block(machine, registers, &instruction->blocks[1], variables);
    }
    memcpy(outputs, variables, (size_t)instruction->outputs.count * sizeof(Datum));
}

/* An in-place op is as good as its functional form if nothing else can see the change: on a tensor
 * that a formula has just made, or as its last call. */
static bool is_harmless_change(const Machine *machine, const Block *block,
                               const Instruction *instruction) {
    if (machine->depth != 1 || instruction->kind != INSTRUCTION_OP || !instruction->op->is_in_place)
        return false;
    const Instruction *maker = instruction->inputs.items[0]->instruction;
    if (maker)
        return maker->kind == INSTRUCTION_OP && !returns_a_view(maker->op);
    int last = block->instructions.count - 1;
    while (is_primitive(block->instructions.items[last], PRIMITIVE_CONVERT))
        last--;
    return block == machine->outermost && block->instructions.items[last] == instruction;
}

/* A C++ helper's tuple is one opaque value until it is converted. */
static void spread_items(Datum tuple, Datum *outputs, int count) {
    if (tuple.kind == DATUM_ITEMS && tuple.count == count)
        memcpy(outputs, tuple.items, (size_t)count * sizeof(Datum));
}

/* The outputs start as unknown. */
static void run_instruction(Machine *machine, Datum *registers, const Instruction *instruction,
                            Datum *inputs, Datum *outputs) {
    switch (instruction->kind) {
    case INSTRUCTION_PRIMITIVE:
        if (instruction->outputs.count == 1)
            outputs[0] = apply_primitive(machine, instruction, inputs);
        else if (instruction->primitive == PRIMITIVE_CONVERT && instruction->inputs.count == 1)
            spread_items(inputs[0], outputs, instruction->outputs.count);
        break;
    case INSTRUCTION_OP:
        if (instruction->outputs.count == instruction->op->signature->returns.count)
            call_op(machine, instruction->op, inputs, outputs);
        break;
    case INSTRUCTION_CALL:
        if (instruction->outputs.count == instruction->callee->body.results.count &&
            instruction->inputs.count == instruction->callee->parameters.count)
            run_function(machine, instruction->callee, inputs, outputs);
        break;
    case INSTRUCTION_OPAQUE:
        if (instruction->outputs.count == 1)
            outputs[0] =
                call_by_name(machine, instruction->name, inputs, instruction->inputs.count);
        break;
    case INSTRUCTION_IF:
        if (inputs[0].kind == DATUM_NUMBER)
            run_block(machine, registers, &instruction->blocks[inputs[0].number == 0], outputs);
        break;
    case INSTRUCTION_LOOP:
        run_loop(machine, registers, instruction, inputs, outputs);
        break;
    default:
        machine->has_failed = true;
    }
}

static void run_block(Machine *machine, Datum *registers, const Block *block, Datum *results) {
    int used = machine->registers_used;
    machine->steps_left -= 1 + block->instructions.count;
    machine->has_failed |= machine->steps_left < 0;
    EACH(instruction, block->instructions) {
        /* Most instructions are of this kind. */
        if (instruction->kind == INSTRUCTION_PRIMITIVE && instruction->outputs.count == 1 &&
            instruction->inputs.count <= 2) {
            Datum operands[2];
            load(registers, instruction->inputs, operands);
            registers[instruction->outputs.items[0]->id] =
                apply_primitive(machine, instruction, operands);
            continue;
        }
        machine->has_failed |=
            instruction->mutates && !is_harmless_change(machine, block, instruction);
        Datum *inputs = reserve(machine, instruction->inputs.count + instruction->outputs.count);
        if (!inputs)
            return;
        Datum *outputs = inputs + instruction->inputs.count;
        load(registers, instruction->inputs, inputs);
        forget(outputs, instruction->outputs.count);
        run_instruction(machine, registers, instruction, inputs, outputs);
        store(registers, instruction->outputs, outputs);
        machine->registers_used = used;
    }
    if (!machine->has_failed)
        load(registers, block->results, results);
}

void run_function(Machine *machine, const Function *function, const Datum *arguments,
                  Datum *results) {
    int used = machine->registers_used;
    /* A change under a condition that is unknown would be missed. */
    machine->has_failed |= machine->depth == DEEPEST || (function->mutates && machine->depth > 0);
    Datum *registers = reserve(machine, function->value_count);
    if (registers) {
        if (machine->depth++ == 0)
            machine->outermost = &function->body;
        store(registers, function->parameters, arguments);
        run_block(machine, registers, &function->body, results);
        machine->depth--;
    }
    machine->registers_used = used;
    if (machine->has_failed)
        forget(results, function->body.results.count);
}
