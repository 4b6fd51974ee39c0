/* Tangents that nobody wrote. An entry's gradients are a linear function of those of its results,
 * and the tangent is the transpose of that function: its vjp, which is the same wherever it is
 * taken. So it is taken at zero, and the values there serve only for their shapes and dtypes. */
#include "differentiate/entry.h"
#include "differentiate/vjp.h"

typedef struct {
    Spec *spec;
    const Mask *sources;
} Linear;

/* Whether the call's gradients depend on the elements of its active inputs or of its results. */
static bool is_nonlinear_call(const Linear *linear, const Instruction *instruction, Mask active) {
    Spec *spec = linear->spec;
    Derivative *entry = instruction->op->derivative;
    active &= ~op_metadata_parameters(spec, instruction->op);
    if (!active || (!entry && has_trait(op_facts(instruction->op), TRAIT_COPY)))
        return false;
    const Function *vjp = entry && !(active & ~entry->inputs) ? entry_vjp(spec, entry) : NULL;
    if (!vjp || depends_on_layout(spec, entry))
        return true;
    FormulaLayout layout = layout_of(instruction->op);
    const Reads *reads = find_reads(spec, vjp, layout.wanted, entry->inputs);
    for (int i = 0; i < layout.seeds; i++)
        if ((i >= layout.results || active & bit(i)) && reads[i].values & active)
            return true;
    return false;
}

/* Whether zeros would not do in place of the real values, or the instruction cannot run twice. */
static bool is_obstacle(const Instruction *instruction, void *context) {
    const Linear *linear = context;
    Mask active = 0;
    for (int i = 0; i < instruction->inputs.count && instruction->op; i++)
        active |= is_active(linear->sources, instruction->inputs.items[i]) ? bit(i) : 0;
    return instruction->kind == INSTRUCTION_OPAQUE || is_random_call(instruction, linear->spec) ||
           (reads_layout(instruction, NULL) &&
            is_active(linear->sources, instruction->inputs.items[0])) ||
           (instruction->op && is_nonlinear_call(linear, instruction, active));
}

/* The zeros are absent gradients, which cost nothing, but they stand for present ones. */
static bool take_as_present(const Instruction *instruction, void *context) {
    const Linear *linear = context;
    if (is_primitive(instruction, PRIMITIVE_DEFINED) &&
        is_active(linear->sources, instruction->inputs.items[0]))
        ((Instruction *)instruction)->primitive = PRIMITIVE_IS_SOME;
    return false;
}

static bool mixes_elements(const Instruction *instruction, void *context) {
    const Linear *linear = context;
    bool gives_active = false;
    EACH(output, instruction->outputs)
        gives_active |= is_active(linear->sources, output);
    return gives_active && instruction->kind != INSTRUCTION_IF &&
           !(instruction->op &&
             (instruction->op->element || has_trait(op_facts(instruction->op), TRAIT_COPY)));
}

/* If so, every tangent can have the result's shape and dtype, and nothing is computed on zeros. */
static bool is_pointwise(const Op *op, const Function *gradients, Linear *linear) {
    return op->element && op->complex_result != COMPLEX_TO_REAL &&
           op->signature->returns.count == 1 &&
           !find_instruction(&gradients->body, mixes_elements, linear);
}

static bool has_lists(const Derivative *derivative) {
    const Signature *signature = derivative->op->signature;
    bool has = false;
    for (int i = 0; i < signature->parameters.count; i++)
        has |= derivative->inputs & bit(i) && is_list(signature->parameters.items[i].type);
    EACH(result, signature->returns)
        has |= is_list(result.type);
    return has;
}

/* The gradient formulas run for the inputs that have a tangent. */
static void replay_at_zero(Vjp *vjp, Rewriter *rewriter, const Derivative *derivative,
                           const Function *gradients) {
    FormulaLayout layout = layout_of(derivative->op);
    Value *const *given = rewriter->builder.function->parameters.items;
    for (int i = 0; i < gradients->parameters.count; i++) {
        const Value *parameter = gradients->parameters.items[i];
        Value *primal = NULL;
        if (i < layout.seeds)
            primal = given[i];
        else if (i < layout.wanted && holds_tensors(parameter->type))
            primal = APPLY(rewriter, ABSENT_LIKE, &tensor_type,
                           given[layout.results + i - layout.seeds]);
        else if (i >= layout.wanted && derivative->inputs & bit(i - layout.wanted))
            primal = APPLY(rewriter, DEFINED, &bool_type, given[layout.seeds + i - layout.wanted]);
        else
            primal = i < layout.wanted ? unset_constant(rewriter->arena, parameter->type)
                                       : bool_constant(rewriter->arena, false);
        set_primal(vjp, parameter, primal);
    }
    replay(vjp, gradients->body.instructions);
}

static Function *transpose(Spec *spec, const Derivative *derivative, const Function *gradients,
                           const Mask *sources, Fitting fitting) {
    Arena *arena = spec->arena;
    const Op *op = derivative->op;
    Builder model = start_function(arena, op_name(op), derivative->span);
    declare_formula_parameters(&model, op, true);
    Rewriter rewriter = start_sharing_rewriter(spec, model.function);
    Value *const *tangents = rewriter.builder.function->parameters.items + layout_of(op).seeds;
    Values flags = {0};
    while (flags.count < op->signature->returns.count)
        PUSH(arena, flags, bool_constant(arena, true));
    Vjp *vjp = start_vjp(spec, &rewriter, gradients, sources, flags, fitting);
    replay_at_zero(vjp, &rewriter, derivative, gradients);
    Value *zeros = primal_of(vjp, gradients->parameters.items[layout_of(op).seeds]);
    set_zeros(vjp, zeros);
    Mask inputs = derivative->inputs;
    EACH(gradient, gradients->body.results) {
        Value *tangent = tangents[first_bit(inputs)];
        inputs &= inputs - 1;
        Value *shape = fitting == FIT_AT_THE_END ? zeros : primal_of(vjp, gradient);
        seed(vjp, gradient, APPLY(&rewriter, SPREAD, &tensor_type, tangent, shape), SEED_ADDS);
    }
    if (sweep(vjp).reason)
        return NULL;
    Values results = {0};
    for (Mask outputs = derivative->outputs; outputs; outputs &= outputs - 1) {
        Value *tangent =
            gradient_of(vjp, gradients->parameters.items[layout_of(op).seeds + first_bit(outputs)]);
        PUSH(arena, results, tangent ? tangent : none_constant(arena, &tensor_type));
    }
    return finish_rewriter(&rewriter, results);
}

Function *transpose_entry(Spec *spec, Derivative *derivative) {
    const Function *vjp = entry_vjp(spec, derivative);
    if (!vjp || vjp->mutates || derivative->op->is_op_by_op || has_lists(derivative))
        return NULL;
    int seeds = layout_of(derivative->op).seeds;
    Function *gradients = inline_active_composites(spec, vjp, seeds, derivative->outputs);
    if (!gradients)
        return NULL;
    const Mask *given = parameters_as_sources(spec->arena, gradients, seeds, derivative->outputs);
    Linear linear = {spec, find_sources(spec, gradients, given)};
    if (find_instruction(&gradients->body, is_obstacle, &linear))
        return NULL;
    find_instruction(&gradients->body, take_as_present, &linear);
    return transpose(spec, derivative, gradients, linear.sources,
                     is_pointwise(derivative->op, gradients, &linear) ? FIT_AT_THE_END
                                                                      : FIT_TO_VALUES);
}
