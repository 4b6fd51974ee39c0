/* `pow(2, n)` of an integer tensor is an integer tensor, so it is 0 wherever n is negative. */
#include "lint/lint.h"

typedef struct {
    Spec *spec;
    const Op *op;
    const Function *function;
    Mask wanted; /* the inputs of which one or more is floating, or the formula would not run */
} Checker;

static const char *called_name(const Instruction *instruction) {
    return !instruction                              ? ""
           : instruction->kind == INSTRUCTION_OP     ? instruction->op->signature->name
           : instruction->kind == INSTRUCTION_OPAQUE ? instruction->name
                                                     : "";
}

static const Value *unconverted(const Value *value) {
    while (is_primitive(value->instruction, PRIMITIVE_CONVERT) &&
           value->instruction->inputs.count == 1)
        value = value->instruction->inputs.items[0];
    return value;
}

static bool is_integer(const Value *value) {
    value = unconverted(value);
    return is_literal(value, LITERAL_INT) || value->type == &int_type;
}

/* Whether the value is an integer if the inputs that it adds to `inputs` are. */
static bool keeps_integers(const Checker *checker, const Value *value, Mask *inputs, int depth) {
    value = unconverted(value);
    for (int i = 0; i < checker->op->signature->parameters.count; i++) {
        if (value == checker->function->parameters.items[i] && holds_tensors(value->type)) {
            *inputs |= bit(i);
            return !checker->op->dtypes || !checker->op->dtypes[i] ||
                   checker->op->dtypes[i] & DTYPES_INTEGER;
        }
    }
    if (depth == 0 ||
        !is_one_of(called_name(value->instruction), "add sub rsub mul neg abs conj clone"))
        return is_integer(value) || is_literal(value, LITERAL_NONE);
    EACH(input, value->instruction->inputs)
        if (!keeps_integers(checker, input, inputs, depth - 1))
            return false;
    return true;
}

static bool check_power(const Instruction *instruction, void *context) {
    enum { DEEPEST = 4 };
    const Checker *checker = context;
    Mask inputs = 0;
    if (same(called_name(instruction), "pow") && instruction->inputs.count == 2 &&
        is_integer(instruction->inputs.items[0]) &&
        keeps_integers(checker, instruction->inputs.items[1], &inputs, DEEPEST) && inputs &&
        checker->wanted & ~inputs)
        report(checker->spec->diagnostics, RULE_INTEGER_POWER, instruction->span,
               "the base is an integer, so if %s holds integers this power is one too, and is 0 "
               "for a negative exponent; write the base as a float, as in 'pow(2.0, x)'",
               names_of(checker->spec->arena, checker->op->signature->parameters, inputs, "'"));
    return false;
}

void check_powers(Spec *spec, const Op *op, const Function *function, Mask wanted) {
    find_instruction(&function->body, check_power, &(Checker){spec, op, function, wanted});
}
