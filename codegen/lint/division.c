/* A formula is C++, where `1 / 2` is 0. */
#include "lint/lint.h"

/* The count of elements behind one result is a whole number. */
static bool may_drop_remainder(const Node *division) {
    const Value *dividend = division->inputs.items[0];
    const Value *divisor = division->inputs.items[1];
    if (is_constant(dividend) && is_constant(divisor))
        return (divisor->literal.integer > 1 || divisor->literal.integer < -1) &&
               dividend->literal.integer % divisor->literal.integer != 0;
    return is_constant(divisor) || !is_primitive(dividend->node, PRIMITIVE_NUMEL);
}

/* Such a division among the arithmetic on integers that gives the value; or NULL. */
static const Node *find_division(const Value *value, int depth) {
    const Node *node = value->node;
    if (is_primitive(node, PRIMITIVE_INT_DIVIDE) && may_drop_remainder(node))
        return node;
    bool is_arithmetic =
        is_primitive(node, PRIMITIVE_NEGATE) ||
        (node && node->kind == NODE_PRIMITIVE && node->primitive >= PRIMITIVE_ADD &&
         node->primitive <= PRIMITIVE_MULTIPLY);
    const Node *found = NULL;
    for (int i = 0; is_arithmetic && depth > 0 && !found && i < node->inputs.count; i++)
        found = find_division(node->inputs.items[i], depth - 1);
    return found;
}

/* A quotient that stays an integer is a size or an index, and is meant to be whole. */
static bool check_conversion(const Node *node, void *context) {
    enum { DEEPEST = 8 };
    const Spec *spec = context;
    if (!is_primitive(node, PRIMITIVE_CONVERT) || node->inputs.count != 1 ||
        node->outputs.count != 1 || node->inputs.items[0]->type != &int_type)
        return false;
    const Type *type = without_optional(node->outputs.items[0]->type);
    const Node *division = type == &float_type || type == &scalar_type
                               ? find_division(node->inputs.items[0], DEEPEST)
                               : NULL;
    if (division)
        report(spec->diagnostics, RULE_INTEGER_DIVISION, division->span,
               "both sides of this '/' are integers, so it drops the fraction, as in C++; make one "
               "a float, as in '1.0 / 2'");
    return false;
}

void check_divisions(Spec *spec, const Function *function) {
    find_node(&function->body, check_conversion, spec);
}
