#include "targets/torch/function.h"

#include <math.h>

enum { LONGEST_NESTED_TERM = 56 };

static void count_uses(Printer *printer, const Block *block);

static void note_uses(Printer *printer, Values values, const Block *block) {
    EACH(value, values) {
        if (!is_constant(value)) {
            printer->values[value->id].uses++;
            printer->values[value->id].user = block;
        }
    }
}

static void count_uses(Printer *printer, const Block *block) {
    EACH(instruction, block->instructions) {
        note_uses(printer, instruction->inputs, block);
        EACH(output, instruction->outputs)
            printer->values[output->id].home = block;
        for (int i = 0; i < block_count(instruction); i++)
            count_uses(printer, &instruction->blocks[i]);
    }
    note_uses(printer, block->results, block);
}

static const char *fresh_name(Printer *printer, const char *hint) {
    const char *base = python_identifier(printer->arena, hint ? hint : "t");
    for (;;) {
        int earlier = table_count(printer->arena, &printer->names, base);
        if (earlier == 0 && hint)
            return base;
        const char *name = format(printer->arena, hint ? "%s_%d" : "%s%d", base, earlier + 1);
        if (table_count(printer->arena, &printer->names, name) == 0)
            return name;
    }
}

static const char *name_value(Printer *printer, const Value *value) {
    printer->values[value->id].term = atom(fresh_name(printer, value->name));
    return printer->values[value->id].term.text;
}

/* Among integers, a float would promote them. */
static Term constant_term(const Printer *printer, const Value *value) {
    const char *text = python_constant(printer->arena, value);
    double real = value->literal.real;
    if (printer->may_be_integral && is_literal(value, LITERAL_FLOAT))
        text = real == trunc(real) && fabs(real) < 0x1p53 && (real != 0 || !signbit(real))
                   ? format(printer->arena, "%.0f", real)
                   : format(printer->arena, "ir.as_element(%s, %s)", text, printer->dtype);
    return (Term){text, *text == '-' ? BINDS_AS_SIGN : BINDS_AS_ATOM};
}

const char *operand(const Printer *printer, const Value *value, Binds binds) {
    Term term =
        is_constant(value) ? constant_term(printer, value) : printer->values[value->id].term;
    return term.binds < binds ? format(printer->arena, "(%s)", term.text) : term.text;
}

Strings operands(const Printer *printer, Values values) {
    Strings texts = {0};
    EACH(value, values)
        PUSH(printer->arena, texts, operand(printer, value, BINDS_LOOSELY));
    return texts;
}

Term infix(const Printer *printer, const Instruction *instruction, const char *sign, Binds binds) {
    Binds left = binds == BINDS_LOOSELY ? BINDS_AS_SUM : binds;
    return (Term){format(printer->arena, "%s %s %s",
                         operand(printer, instruction->inputs.items[0], left), sign,
                         operand(printer, instruction->inputs.items[1], binds + 1)),
                  binds};
}

/* Whether the instruction can be written where its one use is. The differentiator's names say
 * little. */
static bool can_nest(const Printer *printer, const Instruction *instruction, Term term) {
    const Value *output = instruction->outputs.items[0];
    const Printed *printed = &printer->values[output->id];
    if (term.binds == BINDS_AS_ATOM && is_identifier(term.text))
        return true;
    if (is_primitive(instruction, PRIMITIVE_WRAP_NUMBER))
        return true;
    return printed->uses == 1 && printed->user == printed->home && !printer->function->mutates &&
           !is_random_call(instruction, printer->module->spec) &&
           (!output->name || starts_with(output->name, "grad_")) &&
           strlen(term.text) <= LONGEST_NESTED_TERM;
}

static void put_definition(Printer *printer, const Instruction *instruction, Term term) {
    if (instruction->outputs.count == 1 && can_nest(printer, instruction, term)) {
        printer->values[instruction->outputs.items[0]->id].term = term;
        return;
    }
    Strings names = {0};
    bool is_read = false;
    EACH(output, instruction->outputs) {
        is_read |= printer->values[output->id].uses > 0;
        PUSH(printer->arena, names,
             printer->values[output->id].uses ? name_value(printer, output) : "_");
    }
    put(&printer->module->python, "%s = %s", is_read ? joined(printer->arena, names) : "_",
        term.text);
}

static void put_block(Printer *printer, const Block *block);

static void put_raise(Printer *printer, const Instruction *instruction) {
    Python *python = &printer->module->python;
    Strings parts = {0};
    PUSH(printer->arena, parts,
         python_string(printer->arena,
                       *instruction->name ? instruction->name : "invalid arguments"));
    EACH(input, instruction->inputs)
        PUSH(printer->arena, parts, operand(printer, input, BINDS_LOOSELY));
    if (printer->active)
        put(python, "if ir.holds_anywhere(%s):", printer->active);
    put(python, "%sraise %s(ir.message(%s))", printer->active ? "    " : "",
        starts_with(instruction->name, NOT_IMPLEMENTED_MESSAGE) ? "NotImplementedError"
                                                                : "ValueError",
        joined(printer->arena, parts));
}

static void put_side(Printer *printer, const Instruction *instruction, int side) {
    Python *python = &printer->module->python;
    const Block *block = &instruction->blocks[side];
    size_t start = python->buffer.length;
    python->indent++;
    put_block(printer, block);
    for (int i = 0; i < instruction->outputs.count && (printer->active || !block_raises(block));
         i++)
        put(python, "%s = %s", printer->values[instruction->outputs.items[i]->id].term.text,
            operand(printer, block->results.items[i], BINDS_LOOSELY));
    if (python->buffer.length == start)
        put(python, "pass");
    python->indent--;
}

/* A type checker would take the first assignment's type for the variable's. */
static void declare_variables(Printer *printer, const Instruction *instruction) {
    EACH(output, instruction->outputs) {
        const char *name = name_value(printer, output);
        if (output->type != &tensor_type)
            put(&printer->module->python, "%s: Any", name);
    }
}

static void put_if(Printer *printer, const Instruction *instruction) {
    Python *python = &printer->module->python;
    declare_variables(printer, instruction);
    bool is_negated = !instruction->outputs.count && !instruction->blocks[0].instructions.count;
    put(python, "if %s%s:", is_negated ? "not " : "",
        operand(printer, instruction->inputs.items[0], is_negated ? BINDS_AS_ATOM : BINDS_LOOSELY));
    put_side(printer, instruction, is_negated);
    if (!is_negated && (instruction->outputs.count || instruction->blocks[1].instructions.count)) {
        put(python, "else:");
        put_side(printer, instruction, 1);
    }
}

static bool needs_active(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->kind == INSTRUCTION_RAISE || instruction->kind == INSTRUCTION_LOOP;
}

static const char *narrowed(const Printer *printer, const char *condition) {
    return printer->active ? format(printer->arena, "%s & %s", printer->active, condition)
                           : condition;
}

/* Each element takes its own side, so both are computed. */
static void put_selection(Printer *printer, const Instruction *instruction) {
    Python *python = &printer->module->python;
    const char *condition = operand(printer, instruction->inputs.items[0], BINDS_AS_ATOM);
    if (!is_identifier(condition)) {
        const char *name = fresh_name(printer, "taken");
        put(python, "%s = %s", name, operand(printer, instruction->inputs.items[0], BINDS_LOOSELY));
        condition = name;
    }
    const char *outer = printer->active;
    for (int side = 0; side < 2; side++) {
        if (find_instruction(&instruction->blocks[side], needs_active, NULL))
            printer->active = narrowed(
                printer, side ? format(printer->arena, "ir.negation(%s)", condition) : condition);
        put_block(printer, &instruction->blocks[side]);
        printer->active = outer;
    }
    for (int i = 0; i < instruction->outputs.count; i++) {
        const char *if_true =
            operand(printer, instruction->blocks[0].results.items[i], BINDS_LOOSELY);
        const char *if_false =
            operand(printer, instruction->blocks[1].results.items[i], BINDS_LOOSELY);
        put(python, "%s = ir.choose(%s, %s, %s, %s)",
            name_value(printer, instruction->outputs.items[i]), condition, if_true, if_false,
            instruction->outputs.items[i]->type == &float_type ? printer->dtype : "None");
    }
}

/* Over elements, it goes on while any does, and leaves the others as they are. */
static void put_loop(Printer *printer, const Instruction *instruction) {
    Arena *arena = printer->arena;
    Python *python = &printer->module->python;
    for (int i = 0; i < instruction->outputs.count; i++)
        put(python, "%s: Any = %s", name_value(printer, instruction->outputs.items[i]),
            operand(printer, instruction->inputs.items[i], BINDS_LOOSELY));
    put(python, "while True:");
    python->indent++;
    put_block(printer, &instruction->blocks[0]);
    const Value *test = instruction->blocks[0].results.items[0];
    const char *going = operand(printer, test, BINDS_AS_ATOM);
    const char *outer = printer->active;
    bool is_masked = outer || varies(printer, test);
    if (is_masked) {
        const char *name = fresh_name(printer, "going");
        put(python, "%s = %s", name, narrowed(printer, going));
        printer->active = name;
        going = format(arena, "ir.holds_anywhere(%s)", name);
    }
    put(python, "if not %s:", going);
    put(python, "    break");
    put_block(printer, &instruction->blocks[1]);
    Strings variables = operands(printer, instruction->outputs);
    Strings next = operands(printer, instruction->blocks[1].results);
    for (int i = 0; is_masked && i < next.count; i++)
        next.items[i] = format(
            arena, "ir.choose(%s, %s, %s, %s)", printer->active, next.items[i], variables.items[i],
            instruction->outputs.items[i]->type == &float_type ? printer->dtype : "None");
    if (next.count)
        put(python, "%s = %s", joined(arena, variables), joined(arena, next));
    printer->active = outer;
    python->indent--;
}

static bool is_shortcut(const Instruction *instruction) {
    return instruction && (instruction->group || is_primitive(instruction, PRIMITIVE_ARE_PLAIN));
}

static void put_shortcut(Printer *printer, const Instruction *instruction) {
    const char *function = map_get(&printer->module->shortcuts, instruction);
    if (function)
        put_definition(
            printer, instruction,
            atom(format(printer->arena, "%s(%s)", function,
                        joined(printer->arena, operands(printer, instruction->inputs)))));
}

/* If the branch is on a shortcut that is never taken, it puts just the other side. */
static bool put_long_way(Printer *printer, const Instruction *branch) {
    const Instruction *test = branch->inputs.items[0]->instruction;
    if (!is_shortcut(test) || map_get(&printer->module->shortcuts, test))
        return false;
    put_block(printer, &branch->blocks[1]);
    for (int i = 0; i < branch->outputs.count; i++)
        put(&printer->module->python, "%s = %s", name_value(printer, branch->outputs.items[i]),
            operand(printer, branch->blocks[1].results.items[i], BINDS_LOOSELY));
    return true;
}

static void put_block(Printer *printer, const Block *block) {
    EACH(instruction, block->instructions) {
        if (instruction->kind == INSTRUCTION_IF && put_long_way(printer, instruction))
            continue;
        if (printer->varies && !is_primitive(instruction, PRIMITIVE_IS_NONE) &&
            find_within(instruction, reads_marked, printer->varies))
            mark_values(printer->varies, instruction->outputs);
        if (instruction->kind == INSTRUCTION_RAISE)
            put_raise(printer, instruction);
        else if (is_shortcut(instruction))
            put_shortcut(printer, instruction);
        else if (instruction->kind == INSTRUCTION_LOOP)
            put_loop(printer, instruction);
        else if (instruction->kind == INSTRUCTION_IF)
            (varies(printer, instruction->inputs.items[0]) ? put_selection : put_if)(printer,
                                                                                     instruction);
        else
            put_definition(printer, instruction,
                           (instruction->kind == INSTRUCTION_PRIMITIVE
                                ? primitive_term
                                : call_term)(printer, instruction));
    }
}

static Printer start_printer(Module *module, const Function *function) {
    Arena *arena = module->spec->arena;
    Printer printer = {.arena = arena,
                       .module = module,
                       .function = function,
                       .values = NEW_ARRAY(arena, Printed, function->value_count)};
    count_uses(&printer, &function->body);
    return printer;
}

static void put_body(Printer *printer, const char *name, Strings parameters) {
    Python *python = &printer->module->python;
    const Block *body = &printer->function->body;
    put_bracketed(python, concatenate(printer->arena, "def ", name), parameters,
                  " -> tuple[Any, ...]:");
    python->indent++;
    put_block(printer, body);
    if (!block_raises(body))
        put(python, "return %s", python_tuple(printer->arena, operands(printer, body->results)));
    python->indent--;
    put_gap(python);
}

void put_function(Module *module, const char *name, const Function *function) {
    Printer printer = start_printer(module, function);
    Strings parameters = {0};
    EACH(parameter, function->parameters)
        PUSH(printer.arena, parameters,
             format(printer.arena, "%s: %s", name_value(&printer, parameter),
                    python_type(printer.arena, parameter->type)));
    put_body(&printer, name, parameters);
}

void put_element_function(Module *module, const char *name, const Op *op, const Function *element) {
    Printer printer = start_printer(module, element);
    Arena *arena = printer.arena;
    printer.varies = NEW_ARRAY(arena, bool, element->value_count);
    printer.may_be_integral = op->promotion != PROMOTE_FLOAT;
    printer.dtype = fresh_name(&printer, "dtype");
    Strings parameters = {0};
    PUSH(arena, parameters, concatenate(arena, printer.dtype, ": torch.dtype"));
    for (int i = 0; i < element->parameters.count; i++) {
        const Value *parameter = element->parameters.items[i];
        const Type *type = parameter_of(op, i)->type;
        printer.varies[parameter->id] = holds_tensors(type);
        PUSH(arena, parameters,
             format(arena, "%s: %s", name_value(&printer, parameter), python_type(arena, type)));
    }
    put_body(&printer, name, parameters);
}
