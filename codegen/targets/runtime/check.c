/* What a spec may say, but C and our runtime cannot express. */
#include "lower/lower.h"
#include "runtime_names.h"
#include "support/limits.h"
#include "support/map.h"
#include "targets/runtime/emit.h"
#include "targets/runtime/function.h"

static bool has_c_form(Values values) {
    EACH(value, values)
        if (!c_type(value->type) ||
            (is_literal(value, LITERAL_SYMBOL) && value->type->kind == TYPE_OPAQUE) ||
            (is_literal(value, LITERAL_SYMBOL) && !is_placement(value->type) &&
             starts_with(value->literal.string, "k")))
            return false;
    return true;
}

static bool is_uncompilable(const Instruction *instruction, void *in_fusion) {
    if (instruction->kind == INSTRUCTION_OPAQUE || !has_c_form(instruction->inputs) ||
        !has_c_form(instruction->outputs))
        return true;
    if (instruction->kind == INSTRUCTION_OP)
        return in_fusion || !(instruction->op->item || instruction->op->is_internal);
    if (is_primitive(instruction, PRIMITIVE_CONVERT))
        return instruction->inputs.count != 1 || instruction->outputs.count != 1 ||
               !can_convert(instruction->inputs.items[0]->type,
                            instruction->outputs.items[0]->type);
    if (is_primitive(instruction, PRIMITIVE_EQUAL) || is_primitive(instruction, PRIMITIVE_IS_NONE))
        return is_placement(instruction->inputs.items[0]->type);
    return in_fusion && instruction->outputs.count && is_list(instruction->outputs.items[0]->type);
}

const Instruction *find_uncompilable(const Function *function) {
    return find_instruction(&function->body, is_uncompilable, NULL);
}

const char *describe_uncompilable(Arena *arena, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_OPAQUE || instruction->kind == INSTRUCTION_OP)
        return format(arena, "'%s' has no implementation here", instruction->name);
    return format(arena, "'%s' involves a type that generated code does not have here",
                  excerpt(arena, instruction->span));
}

static bool needs_real_operands(const Instruction *instruction) {
    if (is_primitive(instruction, PRIMITIVE_MATH))
        return is_one_of(
            instruction->name,
            "atan2 ceil copysign erf erfc floor fmod from_parts hypot lgamma round trunc");
    if (is_primitive(instruction, PRIMITIVE_CONVERT))
        return instruction->outputs.items[0]->type == &int_type;
    return (instruction->kind == INSTRUCTION_PRIMITIVE &&
            instruction->primitive >= PRIMITIVE_LESS &&
            instruction->primitive <= PRIMITIVE_GREATER_EQUAL) ||
           is_primitive(instruction, PRIMITIVE_MINIMUM) ||
           is_primitive(instruction, PRIMITIVE_MAXIMUM) ||
           is_primitive(instruction, PRIMITIVE_FLOOR_DIVIDE) ||
           is_primitive(instruction, PRIMITIVE_MODULO);
}

static bool gives_real(const Instruction *instruction) {
    return is_primitive(instruction, PRIMITIVE_MATH) &&
           is_one_of(instruction->name, "abs real imag");
}

static bool meets_complex(const Instruction *instruction, void *is_complex) {
    return is_primitive(instruction, PRIMITIVE_ELEMENT) || reads_marked(instruction, is_complex) ||
           (is_primitive(instruction, PRIMITIVE_MATH) && same(instruction->name, "from_parts"));
}

/* Visits the instructions in order, and marks the values that may have an imaginary part. */
static bool misuses_complex(const Instruction *instruction, void *marks) {
    bool *is_complex = marks;
    if (!gives_real(instruction) &&
        find_within((Instruction *)instruction, meets_complex, is_complex))
        EACH(output, instruction->outputs)
            is_complex[output->id] = without_optional(output->type) == &float_type ||
                                     without_optional(output->type) == &scalar_type;
    return needs_real_operands(instruction) && any_marked(is_complex, instruction->inputs);
}

static void check_complex_fusion(Spec *spec, const Fusion *fusion) {
    bool *is_complex = NEW_ARRAY(spec->arena, bool, fusion->function->value_count);
    EACH(parameter, fusion->function->parameters)
        is_complex[parameter->id] = without_optional(parameter->type) == &scalar_type;
    const Instruction *instruction =
        find_instruction(&fusion->prologue, misuses_complex, is_complex);
    instruction = instruction
                      ? instruction
                      : find_instruction(&fusion->function->body, misuses_complex, is_complex);
    if (instruction)
        report(spec->diagnostics, RULE_CANNOT_COMPILE, instruction->span,
               "'%s' needs real numbers, but the op takes complex ones; use 'real', 'imag' or "
               "'abs' first",
               excerpt(spec->arena, instruction->span));
}

static void check_parameters(Spec *spec, const Op *op, Parameters parameters, int most) {
    Table names = {0};
    if (parameters.count > most)
        report(spec->diagnostics, RULE_LIMIT_EXCEEDED, op->signature->name_span,
               "a compiled op has at most %d parameters and %d returns", MAX_COMPILED_PARAMETERS,
               MAX_COMPILED_RETURNS);
    EACH(parameter, parameters) {
        if (!value_member(parameter.type))
            report(spec->diagnostics, RULE_CANNOT_COMPILE, parameter.span,
                   "the runtime has no form for the type of '%s' (%s)", parameter.name,
                   type_name(spec->arena, parameter.type));
        else if (parameter.default_value && !is_placement(parameter.type) &&
                 !lower_default(spec, &parameter))
            report(spec->diagnostics, RULE_WRONG_TYPE, parameter.default_value->span,
                   "the default of '%s' should be a constant of type %s", parameter.name,
                   type_name(spec->arena, parameter.type));
        if (table_count(spec->arena, &names, c_identifier(spec->arena, parameter.name)))
            report(spec->diagnostics, RULE_C_NAME_CLASH, parameter.span,
                   "'%s' has the same name in C as another parameter", parameter.name);
    }
}

static bool has_script_named(const Spec *spec, const char *name) {
    EACH(script, spec->scripts)
        if (same(script->name, name))
            return true;
    return false;
}

static void check_implementation(Spec *spec, const Plan *plan) {
    const Op *op = plan->op;
    Span name = op->signature->name_span;
    if (op->implementation == IMPLEMENTATION_NONE)
        report(spec->diagnostics, RULE_MISSING_IMPLEMENTATION, name,
               "'%s' needs 'elementwise:', 'dispatch: {CPU: function}', or %s with the same "
               "parameter types%s",
               op_name(op),
               op->is_in_place ? "an op without the '_'" : "a script function of its name",
               op->is_in_place || has_script_named(spec, op->signature->name)
                   ? ""
                   : "; no file that was given has such a function, so if a .dv file does, name it "
                     "too");
    if (plan->fusion && plan->fusion->inputs.count + op->signature->returns.count > MAX_OPERANDS)
        report(spec->diagnostics, RULE_LIMIT_EXCEEDED, name,
               "an elementwise op has at most %d tensors, with its outputs", MAX_OPERANDS);
    if (plan->derivative && op->functional)
        report(spec->diagnostics, RULE_CANNOT_COMPILE, plan->derivative->span,
               "'%s' uses the entry of '%s'; remove this one", op_name(op),
               op_name(op->functional));
    else if (op->implementation == IMPLEMENTATION_KERNEL && changes_an_argument(op))
        report(spec->diagnostics, RULE_CANNOT_COMPILE, name,
               "a C kernel cannot change an argument, as no graph would notice; give it to an op "
               "that returns the new values, and declare the in-place op with no implementation");
    else if (plan->derivative && plan->derivative->inputs && changes_an_argument(op) &&
             return_of(op, 0)->is_mutable)
        report(spec->diagnostics, RULE_CANNOT_COMPILE, plan->derivative->span,
               "an in-place kernel cannot be differentiated; declare the op without the '_', and "
               "give that the kernel and the entry");
}

static void claim_name(Spec *spec, Table *owners, const Op *op, const char *name) {
    void **owner = table_slot(spec->arena, owners, name);
    const Yaml *chosen = op->item ? yaml_get(op->item, "c_name") : NULL;
    Span span = chosen ? yaml_span(chosen) : op->signature->name_span;
    if (!is_identifier(name))
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'c_name' may have only letters, digits and '_'");
    else if (*owner)
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'%s' is also the C name of '%s'; set 'c_name' on one of them", name,
               op_name(*owner));
    else if (is_one_of(name, RUNTIME_NAMES))
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "the runtime already has a '%s'; set 'c_name' to something else", name);
    *owner = (void *)op;
}

static void check_names(Spec *spec, Table *owners, const Op *op) {
    Arena *arena = spec->arena;
    int errors = spec->diagnostics->error_count;
    claim_name(spec, owners, op, c_symbol(arena, op, ""));
    if (errors != spec->diagnostics->error_count)
        return;
    claim_name(spec, owners, op, c_symbol(arena, op, "op_"));
    if (has_short_form(op))
        claim_name(spec, owners, op, full_function(arena, op));
    if (op->signature->returns.count > 1)
        claim_name(spec, owners, op, c_result_type(arena, op));
}

/* Generated code names its own functions and tables ROLE_of_OP. */
static bool is_reserved_for_generated_code(const Spec *spec, const Table *owners,
                                           const char *name) {
    for (const char *at = name; (at = strstr(at, "_of_")); at++)
        if (table_get(owners, format(spec->arena, "%s_%s", spec->library ? spec->library : "dv",
                                     at + strlen("_of_"))))
            return true;
    return same(name, "results");
}

static const char *kernel_type(Arena *arena, const Op *op) {
    Buffer types = {.arena = arena};
    append(&types, c_result_type(arena, op) ? c_result_type(arena, op) : "");
    EACH(parameter, op->signature->parameters)
        if (is_c_parameter(&parameter, true) && c_type(parameter.type))
            append_item(&types, ", ", c_type(parameter.type));
    return buffer_text(&types);
}

static void check_kernel_name(Spec *spec, const Table *owners, Table *kernels, const Op *op) {
    const char *name = op->c_function;
    if (!name)
        return;
    set_subject(spec, op_name(op), op->signature->span);
    Span span = yaml_span(yaml_get(op->item, "dispatch"));
    const Op *owner = table_get(owners, name);
    const Op **sharer = (const Op **)table_slot(spec->arena, kernels, name);
    bool is_ours = starts_with(name, "dv_") && !spec->library;
    if (owner)
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'%s' is the C name of '%s'; call the kernel '%s_cpu'", name, op_name(owner), name);
    else if ((is_ours ? is_one_of(name, RUNTIME_NAMES)
                      : !same(c_identifier(spec->arena, name), name) && *name != '_') ||
             is_reserved_for_generated_code(spec, owners, name))
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'%s' is reserved by C, the runtime or generated code; rename the kernel", name);
    else if (*sharer && !same(kernel_type(spec->arena, *sharer), kernel_type(spec->arena, op)))
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'%s' is also the kernel of '%s', which has other types", name, op_name(*sharer));
    *sharer = op;
}

typedef struct {
    Spec *spec;
    Map states; /* by op: its own address while it is being searched, and the map's after */
} Recursion;

static bool closes_cycle(const Instruction *instruction, void *context);

static void search_op(Recursion *recursion, Op *op) {
    Spec *spec = recursion->spec;
    const Function *body = map_get(&recursion->states, op) ? NULL : op_body(spec, op);
    if (!body)
        return;
    map_set(spec->arena, &recursion->states, op, (void *)op);
    const Instruction *call = find_instruction(&body->body, closes_cycle, recursion);
    if (call)
        report(spec->diagnostics, RULE_RECURSION, call->span,
               "'%s' is called from within itself; write a loop or a helper", call->name);
    map_set(spec->arena, &recursion->states, op, &recursion->states);
}

static bool closes_cycle(const Instruction *instruction, void *context) {
    Recursion *recursion = context;
    Op *op = working_op(instruction);
    if (op)
        search_op(recursion, op);
    return op && map_get(&recursion->states, op) == op;
}

void check_plans(Spec *spec, Plans plans) {
    Table owners = {0};
    Recursion recursion = {.spec = spec};
    EACH(plan, plans) {
        Op *op = plan->op;
        set_subject(spec, op_name(op), op->signature->span);
        check_parameters(spec, op, op->signature->parameters, MAX_COMPILED_PARAMETERS);
        check_parameters(spec, op, op->signature->returns, MAX_COMPILED_RETURNS);
        check_implementation(spec, plan);
        check_names(spec, &owners, op);
        if (plan->complex_fusion)
            check_complex_fusion(spec, plan->complex_fusion);
        search_op(&recursion, op);
        const Instruction *instruction = find_instruction_in_plan(plan, is_uncompilable, NULL);
        if (!instruction && plan->fusion)
            instruction =
                find_instruction(&plan->fusion->function->body, is_uncompilable, plan->fusion);
        if (!instruction && plan->fusion)
            instruction = find_instruction(&plan->fusion->prologue, is_uncompilable, plan->fusion);
        if (instruction)
            report(spec->diagnostics, RULE_CANNOT_COMPILE, instruction->span, "%s",
                   describe_uncompilable(spec->arena, instruction));
    }
    Table kernels = {0};
    EACH(plan, plans)
        check_kernel_name(spec, &owners, &kernels, plan->op);
}
