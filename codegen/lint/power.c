/* `pow(2, n)` of an integer tensor is an integer tensor, so it is 0 wherever n is negative. */
#include "lint/lint.h"

typedef struct {
    Spec *spec;
    const Op *op;
    const Function *function;
    Mask wanted; /* the inputs of which one or more is floating, or the formula would not run */
} Checker;

static const char *called_name(const Node *node) {
    return !node                       ? ""
           : node->kind == NODE_OP     ? node->op->signature->name
           : node->kind == NODE_OPAQUE ? node->name
                                       : "";
}

static const Value *unconverted(const Value *value) {
    while (is_primitive(value->node, PRIMITIVE_CONVERT) && value->node->inputs.count == 1)
        value = value->node->inputs.items[0];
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
    if (depth == 0 || !is_one_of(called_name(value->node), "add sub rsub mul neg abs conj clone"))
        return is_integer(value) || is_literal(value, LITERAL_NONE);
    EACH(input, value->node->inputs)
        if (!keeps_integers(checker, input, inputs, depth - 1))
            return false;
    return true;
}

static bool check_power(const Node *node, void *context) {
    enum { DEEPEST = 4 };
    const Checker *checker = context;
    Mask inputs = 0;
    if (same(called_name(node), "pow") && node->inputs.count == 2 &&
        is_integer(node->inputs.items[0]) &&
        keeps_integers(checker, node->inputs.items[1], &inputs, DEEPEST) && inputs &&
        checker->wanted & ~inputs)
        report(checker->spec->diagnostics, RULE_INTEGER_POWER, node->span,
               "the base is an integer, so if %s holds integers this power is one too, and is 0 "
               "for a negative exponent; write the base as a float, as in 'pow(2.0, x)'",
               names_of(checker->spec->arena, checker->op->signature->parameters, inputs, "'"));
    return false;
}

void check_powers(Spec *spec, const Op *op, const Function *function, Mask wanted) {
    find_node(&function->body, check_power, &(Checker){spec, op, function, wanted});
}
