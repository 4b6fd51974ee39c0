/* A formula is C++, where `1 / 2` is 0. */
#include "lint/lint.h"

static bool divides_constants(const Instruction *division) {
    return is_constant(division->inputs.items[0]) && is_constant(division->inputs.items[1]);
}

/* The count of elements behind one result is a whole number. */
static bool may_drop_remainder(const Instruction *division) {
    const Value *dividend = division->inputs.items[0];
    const Value *divisor = division->inputs.items[1];
    if (divides_constants(division))
        return (divisor->literal.integer > 1 || divisor->literal.integer < -1) &&
               dividend->literal.integer % divisor->literal.integer != 0;
    return is_constant(divisor) || !is_primitive(dividend->instruction, PRIMITIVE_NUMEL);
}

/* Such a division among the arithmetic on integers that gives the value; or NULL. */
static const Instruction *find_division(const Value *value, int depth) {
    const Instruction *instruction = value->instruction;
    if (is_primitive(instruction, PRIMITIVE_INT_DIVIDE) && may_drop_remainder(instruction))
        return instruction;
    bool is_arithmetic =
        is_primitive(instruction, PRIMITIVE_NEGATE) ||
        (instruction && instruction->kind == INSTRUCTION_PRIMITIVE &&
         instruction->primitive >= PRIMITIVE_ADD && instruction->primitive <= PRIMITIVE_MULTIPLY);
    const Instruction *found = NULL;
    for (int i = 0; is_arithmetic && depth > 0 && !found && i < instruction->inputs.count; i++)
        found = find_division(instruction->inputs.items[i], depth - 1);
    return found;
}

/* With no schema file, the operators on tensors are calls that we do not know. */
static bool is_unknown_arithmetic(const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_OPAQUE && instruction->inputs.count == 2 &&
           is_one_of(instruction->name, "add sub mul div pow");
}

/* A quotient that stays an integer is a size or an index, and is meant to be whole. */
static bool takes_real_numbers(const Instruction *instruction) {
    if (instruction->outputs.count != 1)
        return false;
    const Type *type = without_optional(instruction->outputs.items[0]->type);
    if (is_primitive(instruction, PRIMITIVE_CONVERT))
        return type == &float_type || type == &scalar_type;
    return is_unknown_arithmetic(instruction) &&
           instruction->inputs.items[0]->type->kind == TYPE_TENSOR;
}

static bool check_operands(const Instruction *instruction, void *context) {
    enum { DEEPEST = 8 };
    const Spec *spec = context;
    bool is_real = takes_real_numbers(instruction);
    if (!is_real && !is_unknown_arithmetic(instruction))
        return false;
    EACH(operand, instruction->inputs) {
        const Instruction *division =
            operand->type == &int_type ? find_division(operand, DEEPEST) : NULL;
        /* Beside a value of unknown type it may be a size, but nobody writes a size as `1 / 2`. */
        if (division && (is_real || divides_constants(division)))
            report(spec->diagnostics, RULE_INTEGER_DIVISION, division->span,
                   "both sides of this '/' are integers, so it drops the fraction, as in C++; make "
                   "one a float, as in '1.0 / 2'");
    }
    return false;
}

void check_divisions(Spec *spec, const Function *function) {
    find_instruction(&function->body, check_operands, spec);
}
