/* Functions, blocks and instructions. */
#include "support/limits.h"
#include "trace/tracer.h"

Datum constant_datum_of(Tracer *tracer, const Value *constant) {
    Literal literal = constant->literal;
    Data items = {0};
    if (constant->instruction) {
        EACH(item, constant->instruction->inputs)
            PUSH(tracer->arena, items, constant_datum_of(tracer, item));
        return list_datum(tracer, items);
    }
    Scalar *number = NULL;
    switch (literal.kind) {
    case LITERAL_UNSET:
        return (Datum){.kind = DATUM_UNSET};
    case LITERAL_NONE:
        return (Datum){.kind = DATUM_NONE};
    case LITERAL_BOOL:
        number = truth_scalar(tracer->graph, literal.integer);
        break;
    case LITERAL_INT:
        number = integer_scalar(tracer->graph, literal.integer);
        break;
    case LITERAL_FLOAT:
        number = constant_scalar(tracer->graph, SORT_FLOAT64, literal.real);
        break;
    default:
        for (Dtype dtype = 0; literal.kind == LITERAL_SYMBOL && dtype <= DTYPE_COMPLEX128; dtype++)
            if (same(literal.string, dtype_name(dtype)))
                return (Datum){.kind = DATUM_DTYPE, .dtype = dtype};
        return (Datum){.kind = DATUM_STRING, .string = literal.string};
    }
    return number_of(without_optional(constant->type)->kind == TYPE_FLOAT ? as_float(tracer, number)
                                                                          : number);
}

/* `room` is used if it is large enough. */
static Data load_values(Tracer *tracer, const Activation *activation, Values values, Data room) {
    room.count = 0;
    EACH(value, values)
        PUSH(tracer->arena, room,
             value->id >= 0 ? activation->registers[value->id] : constant_datum_of(tracer, value));
    return room;
}

void set_registers(Activation *activation, Values values, const Datum *data) {
    for (int i = 0; i < values.count; i++)
        activation->registers[values.items[i]->id] = data[i];
}

static const char *message_of(Tracer *tracer, const Instruction *raise, Data values) {
    Buffer text = {.arena = tracer->arena};
    const char *at = raise->name;
    EACH(value, values) {
        const char *hole = strstr(at, "{}");
        if (!hole)
            break;
        append_bytes(&text, at, (size_t)(hole - at));
        append(&text, datum_text(tracer, value));
        at = hole + 2;
    }
    append(&text, text.length || *at ? at : "invalid arguments");
    return text.chars;
}

/* The generated code has the names that the user gave. */
static void pass_names_on(const Instruction *instruction, const Datum *data) {
    for (int i = 0; i < instruction->outputs.count; i++) {
        const char *name = instruction->outputs.items[i]->name;
        Tensor *tensor = data[i].kind == DATUM_TENSOR ? data[i].tensor : NULL;
        if (name && tensor && !tensor->storage->name &&
            count_elements(tensor->shape) == tensor->storage->count)
            tensor->storage->name = name;
    }
}

static bool run_instruction(Tracer *tracer, Activation *activation, const Instruction *instruction,
                            Data inputs, Data *outputs) {
    Scalar *condition = NULL;
    switch (instruction->kind) {
    case INSTRUCTION_PRIMITIVE:
        if (instruction->outputs.count != 1)
            fail(tracer, "a tuple of unknown type has no form in stand-alone C");
        PUSH(tracer->arena, *outputs, run_primitive(tracer, instruction, inputs.items));
        return true;
    case INSTRUCTION_OP:
        *outputs = trace_op(tracer, instruction->op, inputs);
        return true;
    case INSTRUCTION_RAISE:
        if (!activation->is_conditional)
            fail(tracer, "%s", message_of(tracer, instruction, inputs));
        add_check(tracer, truth_scalar(tracer->graph, true),
                  message_of(tracer, instruction, inputs));
        return false;
    case INSTRUCTION_IF:
        condition = inputs.count && inputs.items[0].kind == DATUM_NUMBER
                        ? inputs.items[0].number
                        : truth_scalar(tracer->graph, false);
        return is_known(condition)
                   ? trace_block(tracer, activation, &instruction->blocks[!condition->integer],
                                 outputs)
                   : trace_branch(tracer, activation, instruction, condition, outputs);
    case INSTRUCTION_LOOP:
        EACH(input, inputs)
            PUSH(tracer->arena, *outputs, input);
        return trace_loop(tracer, activation, instruction, outputs);
    default:
        fail(tracer, "'%s' has no implementation here", instruction->name);
    }
}

bool trace_block(Tracer *tracer, Activation *activation, const Block *block, Data *results) {
    enum { FEW = 8 };
    EACH(instruction, block->instructions) {
        Datum room[2][FEW];
        Data inputs = load_values(tracer, activation, instruction->inputs, (Data){room[0], 0, FEW});
        Data outputs = {room[1], 0, FEW};
        bool is_own = is_users(instruction->span);
        if (is_own || tracer->context.call_depth <= 1)
            tracer->context.doing = instruction->op && !instruction->op->is_internal
                                        ? instruction->op->signature->name
                                        : NULL;
        tracer->context.place = is_own ? instruction->span : tracer->context.place;
        tracer->instructions_run++;
        check_work(tracer);
        if (!run_instruction(tracer, activation, instruction, inputs, &outputs))
            return false;
        set_registers(activation, instruction->outputs, outputs.items);
        if (is_own)
            pass_names_on(instruction, outputs.items);
    }
    *results = load_values(tracer, activation, block->results, *results);
    return true;
}

Data run_traced(Tracer *tracer, const Function *function, Data arguments) {
    if (!function)
        fail(tracer, "it has a mistake, or is too large");
    if (++tracer->context.call_depth > MAX_NESTING)
        fail(tracer, "calls nest more than %d deep", MAX_NESTING);
    Activation activation = {.registers = map_get(&tracer->spare_registers, function)};
    if (!activation.registers)
        activation.registers = NEW_ARRAY(tracer->arena, Datum, function->value_count);
    map_set(tracer->arena, &tracer->spare_registers, function, NULL);
    Context caller = tracer->context;
    Data results = {0};
    set_registers(&activation, function->parameters, arguments.items);
    trace_block(tracer, &activation, &function->body, &results);
    map_set(tracer->arena, &tracer->spare_registers, function, activation.registers);
    tracer->context.place = caller.place;
    tracer->context.doing = caller.doing;
    tracer->context.call_depth--;
    return results;
}
