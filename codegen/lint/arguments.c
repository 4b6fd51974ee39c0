/* Slips in the arguments of a call to a backward op or helper, which names give away. */
#include "lint/lint.h"
#include "support/limits.h"

typedef struct {
    Spec *spec;
    const Derivative *derivative;
    const Formula *formula;
    bool is_tangent;
} Checker;

/* A call, with the callee's names for its parameters; "" where it has none. */
typedef struct {
    const Instruction *instruction;
    const char *name;
    Strings parameters;
    Mask omitted;
} NamedCall;

/* Forward ops are often called the other way round on purpose, as in `other.mm(self)`. */
static bool is_backward(const char *name) {
    for (const char *at = name; (at = strchr(at, '_')); at++)
        if (starts_with(at, "_backward") || starts_with(at, "_grad") || starts_with(at, "_bwd") ||
            starts_with(at, "_jvp"))
            return true;
    return false;
}

/* The one prototype that takes that many arguments; or NULL. */
static const Prototype *find_helper(const Spec *spec, const Instruction *instruction) {
    const Prototype *found = NULL;
    for (const Callee *callee = find_callees(spec, instruction->name); callee;
         callee = callee->next) {
        if (callee->helper && (instruction->inputs.count < callee->helper->fewest_arguments ||
                               instruction->inputs.count > callee->helper->most_arguments))
            continue;
        if (found || !callee->helper)
            return NULL;
        found = callee->helper;
    }
    return found;
}

static bool read_call(const Spec *spec, const Instruction *instruction, NamedCall *call) {
    Arena *arena = entry_arena(spec);
    const char *name = instruction->kind == INSTRUCTION_OP       ? instruction->op->signature->name
                       : instruction->kind == INSTRUCTION_CALL   ? instruction->callee->name
                       : instruction->kind == INSTRUCTION_OPAQUE ? instruction->name
                                                                 : "";
    if (!is_backward(name))
        return false;
    *call =
        (NamedCall){.instruction = instruction, .name = name, .omitted = instruction->defaulted};
    const Prototype *helper =
        instruction->kind == INSTRUCTION_OPAQUE ? find_helper(spec, instruction) : NULL;
    if (helper) {
        call->parameters = helper->parameters;
        for (int i = instruction->inputs.count; i < helper->parameters.count && i < MAX_PARAMETERS;
             i++)
            call->omitted |= bit(i);
    } else if (instruction->kind == INSTRUCTION_OP) {
        EACH(parameter, instruction->op->signature->parameters)
            PUSH(arena, call->parameters, is_placement(parameter.type) ? "" : parameter.name);
    } else if (instruction->kind == INSTRUCTION_CALL) {
        EACH(parameter, instruction->callee->parameters)
            PUSH(arena, call->parameters, parameter->name ? parameter->name : "");
    }
    return call->parameters.count >= instruction->inputs.count &&
           instruction->inputs.count <= MAX_PARAMETERS;
}

/* The position in the FormulaLayout of what is passed as it is; or -1. */
static int parameter_position(const Checker *checker, const Value *value) {
    while (is_primitive(value->instruction, PRIMITIVE_CONVERT) &&
           value->instruction->inputs.count == 1)
        value = value->instruction->inputs.items[0];
    Values operands = checker->formula->function->parameters;
    for (int i = 0; !value->instruction && i < operands.count; i++)
        if (operands.items[i] == value)
            return i;
    return -1;
}

/* The name of the argument or the result that is passed there; or NULL. */
static const char *passed_name(const Checker *checker, const NamedCall *call, int index) {
    int position = parameter_position(checker, call->instruction->inputs.items[index]);
    return position >= 0 && position < layout_of(checker->derivative->op).seeds
               ? checker->formula->function->parameters.items[position]->name
               : NULL;
}

static void check_omitted(const Checker *checker, const NamedCall *call) {
    const Op *op = checker->derivative->op;
    for (int i = 0; i < call->parameters.count && i < MAX_PARAMETERS; i++) {
        const char *name = call->parameters.items[i];
        int own = call->omitted & bit(i) ? find_parameter(op->signature->parameters, name) : -1;
        if (own >= 0 &&
            !reads_parameter(entry_arena(checker->spec), checker->formula->function, own))
            report(checker->spec->diagnostics, RULE_DROPPED_ARGUMENT, call->instruction->span,
                   "'%s' is not passed on, so '%s' uses its default, whatever '%s' was given", name,
                   call->name, op_name(op));
    }
}

/* One helper may serve two inputs that play the same part, each in the first place in turn. */
static bool serves_another_key(const Checker *checker, const NamedCall *call) {
    EACH(formula, checker->derivative->gradients)
        if (formula != checker->formula && formula->text &&
            find_word_in(formula->text->chars, call->name))
            return true;
    return false;
}

/* The place of the parameter that is named as what is passed at `index`; or -1. */
static int proper_place(const Checker *checker, const NamedCall *call, int index) {
    const char *name = passed_name(checker, call, index);
    for (int i = 0; name && i < call->instruction->inputs.count; i++)
        if (same(call->parameters.items[i], name))
            return i;
    return -1;
}

/* Only a ring of misplaced arguments counts: a row of them may just be numbered otherwise. */
static void check_swaps(const Checker *checker, const NamedCall *call) {
    for (int i = 0; i < call->instruction->inputs.count; i++) {
        int proper = proper_place(checker, call, i);
        int place = proper;
        for (int steps = 0; place > i && steps < call->instruction->inputs.count; steps++)
            place = proper_place(checker, call, place);
        if (proper <= i || place != i ||
            (holds_tensors(call->instruction->inputs.items[i]->type) &&
             serves_another_key(checker, call)))
            continue;
        report(checker->spec->diagnostics, RULE_SWAPPED_ARGUMENTS, call->instruction->span,
               "'%s' gets '%s' for its parameter '%s', and '%s' for '%s'", call->name,
               passed_name(checker, call, i), call->parameters.items[i],
               passed_name(checker, call, proper), call->parameters.items[proper]);
        return;
    }
}

static int find_named_result(const Op *op, const char *name) {
    int index = find_parameter(op->signature->returns, name);
    return index >= 0 && return_of(op, index)->has_name ? index : -1;
}

/* The first parameter takes a gradient whatever its name, and a backward op's own results are
 * named as gradients. */
static void check_gradients_passed(const Checker *checker, const NamedCall *call) {
    const Derivative *derivative = checker->derivative;
    FormulaLayout layout = layout_of(derivative->op);
    for (int i = 0; i < call->instruction->inputs.count; i++) {
        const char *parameter = call->parameters.items[i];
        int output = parameter_position(checker, call->instruction->inputs.items[i]) - layout.seeds;
        if (output < 0 || output >= layout.wanted - layout.seeds)
            continue;
        bool is_gradient = starts_with(parameter, "grad_");
        int named = find_named_result(derivative->op, parameter + (is_gradient ? 5 : 0));
        const char *passed = gradient_name(entry_arena(checker->spec), derivative, output);
        if (named >= 0 && !is_gradient && i > 0 && !strstr(parameter, "grad"))
            report(checker->spec->diagnostics, RULE_GRADIENT_FOR_RESULT, call->instruction->span,
                   "'%s' gets '%s' for its parameter '%s'; pass the result '%s', not a gradient",
                   call->name, passed, parameter, parameter);
        else if (named >= 0 && is_gradient && named != output)
            report(checker->spec->diagnostics, RULE_GRADIENT_FOR_RESULT, call->instruction->span,
                   "'%s' gets '%s' for its parameter '%s', but that is the gradient of '%s'",
                   call->name, passed, parameter, return_of(derivative->op, output)->name);
    }
}

static bool check_call(const Instruction *instruction, void *context) {
    const Checker *checker = context;
    NamedCall call;
    if (instruction->kind == INSTRUCTION_PRIMITIVE || !read_call(checker->spec, instruction, &call))
        return false;
    check_omitted(checker, &call);
    check_swaps(checker, &call);
    if (!checker->is_tangent)
        check_gradients_passed(checker, &call);
    return false;
}

void check_arguments(Spec *spec, const Derivative *derivative, const Formula *formula,
                     bool is_tangent) {
    find_instruction(&formula->function->body, check_call,
                     &(Checker){spec, derivative, formula, is_tangent});
}
