#include "targets/runtime/plan.h"

#include "differentiate/entry.h"
#include "support/limits.h"
#include "targets/runtime/function.h"

/* More would not fit in a dv_elementwise, which the C compiler would then say. */
enum { MOST_LINEAR_SETS = 3 };

static bool is_linear_in(Spec *spec, const Function *element, Mask parameters) {
    const Linearity *results = find_linearity(spec, element, 0, parameters);
    for (int i = 0; i < element->body.results.count; i++)
        if (results[i].degree != DEGREE_LINEAR)
            return false;
    return true;
}

static void plan_elementwise(Spec *spec, Plan *plan) {
    const Op *op = plan->op;
    const Function *element = plan->program->element;
    plan->fusion = make_forward_fusion(spec->arena, op, false);
    if (op->complex_result)
        plan->complex_fusion = make_forward_fusion(spec->arena, op, true);
    Mask operands = 0;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        if (parameter_of(op, i)->type->kind != TYPE_TENSOR || is_condition(op, i))
            continue;
        operands |= bit(i);
        if (plan->linear_in.count < MOST_LINEAR_SETS && is_linear_in(spec, element, bit(i)))
            PUSH(spec->arena, plan->linear_in, bit(i));
    }
    if (plan->linear_in.count == 0 && operands && is_linear_in(spec, element, operands))
        PUSH(spec->arena, plan->linear_in, operands);
}

/* Whether some path through the block calls no op, when every gradient is wanted. */
static bool can_be_free(const Block *block, int first_flag) {
    EACH(instruction, block->instructions) {
        if (instruction->kind == INSTRUCTION_OP || instruction->kind == INSTRUCTION_LOOP)
            return false;
        if (instruction->kind != INSTRUCTION_IF)
            continue;
        const Value *condition = instruction->inputs.items[0];
        bool is_flag = !condition->instruction && condition->id >= first_flag;
        if (!can_be_free(&instruction->blocks[0], first_flag) &&
            (is_flag || !can_be_free(&instruction->blocks[1], first_flag)))
            return false;
    }
    return true;
}

static bool count_op_calls(const Instruction *instruction, void *count) {
    *(int *)count += instruction->kind == INSTRUCTION_OP;
    return false;
}

/* Whether the gradients are `grad` itself, or only for some options one op on it: a fusion could
 * then only add a copy. */
static bool is_nearly_free(const Plan *plan) {
    int calls = 0;
    find_instruction(&plan->gradients->body, count_op_calls, &calls);
    return calls <= 1 && can_be_free(&plan->gradients->body, layout_of(plan->op).wanted);
}

/* It shares the real fusion's table, so it must give the same gradients from no other tensors. */
static Fusion *complex_gradient_fusion(Spec *spec, const Plan *plan, const Fusion *real) {
    if (plan->op->complex_result != COMPLEX_TO_COMPLEX)
        return NULL;
    Fusion *fusion = make_gradient_fusion(spec->arena, plan->program,
                                          real->computes | plan->passed_inputs, true);
    if (!fusion || fusion->computes != real->computes || !can_be_steps(spec->arena, fusion))
        return NULL;
    int shared = 0;
    EACH(input, fusion->inputs)
        EACH(other, real->inputs)
            shared += input == other;
    return shared == fusion->inputs.count ? fusion : NULL;
}

/* Returns whether the gradients are elementwise. */
static bool plan_gradient_fusions(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    Fusion *whole = make_gradient_fusion(spec->arena, plan->program, derivative->inputs, false);
    if (!whole || !whole->computes || is_nearly_free(plan) ||
        whole->inputs.count + count_bits(whole->computes) > MAX_OPERANDS)
        return whole;
    plan->passed_inputs = whole->passes;
    for (Mask rest = whole->computes; count_bits(whole->computes) > 1 && rest; rest &= rest - 1) {
        Fusion *single =
            make_gradient_fusion(spec->arena, plan->program, bit(first_bit(rest)), false);
        if (!single || !single->computes) {
            plan->gradient_fusions.count = 0;
            return false;
        }
        PUSH(spec->arena, plan->gradient_fusions, single);
    }
    PUSH(spec->arena, plan->gradient_fusions, whole);
    EACH(fusion, plan->gradient_fusions)
        PUSH(spec->arena, plan->complex_gradient_fusions,
             complex_gradient_fusion(spec, plan, fusion));
    return true;
}

/* Fused first, so that one fusion serves all the gradients. A written entry keeps apart what its
 * gradients do not share, and so saves nothing for one that is not wanted. */
static Function *region_gradients(Spec *spec, const Derivative *derivative) {
    Function *function = simplify(spec->arena, derivative->gradients.items[0]->function);
    fuse_runs(spec, derivative->op, function);
    if (function)
        guard_gradients(spec->arena, function, derivative, derivative->inputs, NULL);
    return function;
}

/* A user may ask for the gradient of any result, so what its stage reads is saved for every input.
 */
static Mask with_inputs(const Derivative *derivative, Mask targets) {
    return targets & ~derivative->inputs ? targets | derivative->inputs : targets;
}

static void plan_stages(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    Mask targets = derivative->region->stages->targets;
    plan->stages = derivative->region->stages->function;
    guard_gradients(spec->arena, plan->stages, derivative, targets, NULL);
    const Reads *staged = find_reads(spec, plan->stages, layout_of(plan->op).wanted, targets);
    Reads *saved = NEW_ARRAY(spec->arena, Reads, layout_of(plan->op).seeds);
    for (int i = 0; i < layout_of(plan->op).seeds; i++)
        saved[i] = (Reads){plan->saved[i].values | with_inputs(derivative, staged[i].values),
                           plan->saved[i].metadata | with_inputs(derivative, staged[i].metadata)};
    plan->saved = saved;
}

static Function *copy_of(Spec *spec, const Function *function) {
    return function ? simplify(spec->arena, function) : NULL;
}

static void plan_region(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    plan->gradients = region_gradients(spec, derivative);
    plan->saved = find_reads(spec, plan->gradients, layout_of(plan->op).wanted, derivative->inputs);
    if (derivative->region->stages)
        plan_stages(spec, plan);
}

/* On real numbers a diagonal Jacobian is its own transpose, so the gradient's code serves again. */
static void plan_diagonal_tangent(Spec *spec, Plan *plan) {
    plan->tangent_rule = TANGENT_DIAGONAL;
    if (plan->op->complex_result)
        plan->tangents = copy_of(spec, plan->program->jvp);
    bool has_several = plan->gradient_fusions.count && count_bits(plan->derivative->inputs) > 1;
    Fusion *fusion = has_several ? make_tangent_fusion(spec->arena, plan->program) : NULL;
    plan->tangent_fusion = fusion && fusion->inputs.count < MAX_OPERANDS ? fusion : NULL;
}

static void plan_entry(Spec *spec, Plan *plan) {
    const Program *program = plan->program;
    Formulas written = plan->derivative->tangents;
    plan->gradients = copy_of(spec, program->vjp);
    plan->saved = program->saved;
    bool is_diagonal = plan->op->element && plan_gradient_fusions(spec, plan) &&
                       plan->op->signature->returns.count == 1;
    is_diagonal |= written.count && written.items[0]->kind == FORMULA_AUTO_ELEMENT_WISE;
    /* Where the gradients have fusions of their own, this function gets only what no fusion takes.
     */
    if (plan->gradient_fusions.count == 0)
        fuse_runs(spec, plan->op, plan->gradients);
    if (program->jvp_kind == JVP_ITSELF) {
        plan->tangent_rule = TANGENT_LINEAR;
    } else if (is_diagonal && program->jvp_kind != JVP_WRITTEN) {
        plan_diagonal_tangent(spec, plan);
    } else if (program->jvp) {
        plan->tangent_rule = TANGENT_WRITTEN;
        plan->tangents = copy_of(spec, program->jvp);
        fuse_runs(spec, plan->op, plan->tangents);
    }
}

Plan *plan_op(Spec *spec, Op *op, Derivative *derivative) {
    const Program *program = make_program(spec, op, derivative);
    Plan *plan = NEW(spec->arena, Plan);
    *plan = (Plan){
        .op = op, .program = program, .derivative = derivative, .tangent_rule = TANGENT_TRANSPOSED};
    plan->body = program->body ? differentiate_ahead(spec, op, program->body) : NULL;
    if (!plan->body)
        plan->body = copy_of(spec, program->body);
    fuse_runs(spec, plan->op, plan->body);
    if (program->element)
        plan_elementwise(spec, plan);
    if (program->vjp)
        (derivative->region ? plan_region : plan_entry)(spec, plan);
    return plan;
}

Instruction *find_instruction_in_plan(const Plan *plan, bool (*visit)(const Instruction *, void *),
                                      void *context) {
    const Function *const functions[] = {plan->body, plan->gradients, plan->stages, plan->tangents,
                                         plan->fusion ? plan->fusion->function : NULL};
    Instruction *found =
        plan->fusion ? find_instruction(&plan->fusion->prologue, visit, context) : NULL;
    for (int i = 0; !found && i < COUNT_OF(functions) + plan->samples.count; i++) {
        const Function *function =
            i < COUNT_OF(functions) ? functions[i] : plan->samples.items[i - COUNT_OF(functions)];
        found = function ? find_instruction(&function->body, visit, context) : NULL;
    }
    return found;
}
