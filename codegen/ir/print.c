#include <math.h>
#include <stdlib.h>

#include "ir/ir.h"

const char *float_text(Arena *arena, double value) {
    const char *text = NULL;
    for (int digits = 15; !text || (digits <= 17 && strtod(text, NULL) != value); digits++)
        text = format(arena, "%.*g", digits, value);
    return !isfinite(value) || strpbrk(text, ".e") ? text : format(arena, "%s.0", text);
}

static const char *value_text(Arena *arena, const Value *value) {
    if (!is_constant(value))
        return format(arena, "%%%s%s%d", value->name ? value->name : "", value->name ? "." : "",
                      value->id);
    switch (value->literal.kind) {
    case LITERAL_UNSET:
        return "unset";
    case LITERAL_NONE:
        return "None";
    case LITERAL_BOOL:
        return value->literal.integer ? "True" : "False";
    case LITERAL_INT:
        return format(arena, "%lld", (long long)value->literal.integer);
    case LITERAL_FLOAT:
        return float_text(arena, value->literal.real);
    case LITERAL_STRING:
        return format(arena, "\"%s\"", collapse_spaces(arena, value->literal.string));
    default:
        return value->literal.string;
    }
}

static const char *list_text(Arena *arena, Values values, bool with_types) {
    Buffer list = {.arena = arena};
    EACH(value, values) {
        append_item(&list, ", ", value_text(arena, value));
        if (with_types)
            append_format(&list, ": %s", type_name(arena, value->type));
    }
    return buffer_text(&list);
}

static const char *instruction_text(Arena *arena, const Instruction *instruction) {
    switch (instruction->kind) {
    case INSTRUCTION_PRIMITIVE:
        return format(arena, "$%s",
                      instruction->name ? instruction->name
                                        : primitive_name(instruction->primitive));
    case INSTRUCTION_CALL:
        return format(arena, "call %s", instruction->callee->name);
    case INSTRUCTION_OPAQUE:
        return format(arena, "opaque %s", instruction->name);
    case INSTRUCTION_RAISE:
        return format(arena, "raise \"%s\"", collapse_spaces(arena, instruction->name));
    case INSTRUCTION_IF:
        return "if";
    case INSTRUCTION_LOOP:
        return "loop";
    default:
        return instruction->name;
    }
}

static void print_block(Buffer *out, const Block *block, int indent, const char *ending) {
    EACH(instruction, block->instructions) {
        append_format(
            out, "%*s%s%s%s(%s)\n", indent, "", list_text(out->arena, instruction->outputs, true),
            instruction->outputs.count ? " = " : "", instruction_text(out->arena, instruction),
            list_text(out->arena, instruction->inputs, false));
        for (int i = 0; i < block_count(instruction); i++) {
            const char *label = instruction->kind == INSTRUCTION_LOOP ? (i ? "do" : "while")
                                                                      : (i ? "else" : "then");
            append_format(out, "%*s%s:\n", indent + 2, "", label);
            print_block(out, &instruction->blocks[i], indent + 4, "yield");
        }
    }
    if (block->results.count)
        append_format(out, "%*s%s %s\n", indent, "", ending,
                      list_text(out->arena, block->results, false));
}

void print_function(Buffer *out, const Function *function) {
    append_format(out, "function %s(%s):\n", function->name,
                  list_text(out->arena, function->parameters, true));
    print_block(out, &function->body, 2, "return");
}

void print_with_closure(Buffer *out, const Function *function, const Function *closure,
                        int captures) {
    Arena *arena = out->arena;
    Values results = function->body.results;
    results.count -= captures;
    Values captured = {results.items + results.count, captures, 0};
    Values own = {closure->parameters.items + captures, closure->parameters.count - captures, 0};
    append_format(out, "function %s(%s):\n", function->name,
                  list_text(arena, function->parameters, true));
    print_block(out, &(Block){.instructions = function->body.instructions}, 2, "");
    append_format(out, "  closure %s(%s), where (%s) are (%s):\n", closure->name,
                  list_text(arena, own, true),
                  list_text(arena, (Values){closure->parameters.items, captures, 0}, false),
                  list_text(arena, captured, false));
    print_block(out, &closure->body, 4, "return");
    append_format(out, "  return %s, %s\n", list_text(arena, results, false), closure->name);
}
