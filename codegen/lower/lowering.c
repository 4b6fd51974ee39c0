#include "lower/lowering.h"

#include "support/limits.h"

Lowering start_lowering_in(Arena *arena, Spec *spec, const char *owner, Dialect dialect,
                           Span span) {
    return (Lowering){
        .spec = spec,
        .arena = arena,
        .builder = start_function(arena, owner, span),
        .dialect = dialect,
        .owner = owner,
        .library = spec->library,
    };
}

Function *finish_lowering(Lowering *lowering, Value *result) {
    Function *function = lowering->builder.function;
    function->result_type = result->type;
    flatten(lowering->arena, result, &function->body.results);
    return lowering->failed ? NULL : function;
}

Value *mistake(Lowering *lowering) {
    lowering->failed = true;
    return unset_constant(lowering->arena, &opaque_type);
}

Value *refuse(Lowering *lowering, Rule rule, Span span, const char *pattern, ...) {
    span = in_spellings(lowering) ? python_of(lowering->spec)->spelling_call : span;
    va_list arguments;
    va_start(arguments, pattern);
    report_list(lowering->spec->diagnostics, rule, span, pattern, arguments);
    va_end(arguments);
    return mistake(lowering);
}

bool enter(Lowering *lowering, Span span) {
    if (lowering->spec->depth < MAX_DEPTH && lowering->block_depth <= MAX_NESTING + 1) {
        lowering->spec->depth++;
        return true;
    }
    if (!lowering->failed)
        refuse(lowering, RULE_LIMIT_EXCEEDED, span,
               "calls, branches and early returns nest too deeply here; the limit is %d levels",
               MAX_NESTING);
    return false;
}

void leave(Lowering *lowering) {
    lowering->spec->depth--;
}

Value *add_opaque(Lowering *lowering, const char *name, const Type *type, Values inputs) {
    Instruction *instruction = add_instruction(&lowering->builder, INSTRUCTION_OPAQUE, (Values){0});
    instruction->name = name;
    EACH(input, inputs)
        flatten(lowering->arena, input, &instruction->inputs);
    return add_output(&lowering->builder, instruction, type);
}
