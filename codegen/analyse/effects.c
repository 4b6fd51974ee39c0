/* What a call does besides giving its results. */
#include "analyse/analyse.h"
#include "analyse/findings.h"
#include "lower/lower.h"

const Function *op_body(Spec *spec, Op *op) {
    if (op->body && !was_asked(spec, op, FOUND_BODY))
        op->findings->body = simplify(spec->arena, op->body);
    return op->body ? op->findings->body : NULL;
}

bool is_random_call(const Instruction *instruction, void *spec) {
    Op *op = working_op(instruction);
    if (op && !was_asked(spec, op, FOUND_RANDOMNESS)) {
        const Function *body = op_body(spec, op);
        op->findings->is_random =
            has_trait(op_facts(op), TRAIT_RANDOM) || (body && draws_numbers(spec, body));
    }
    return op && op->findings->is_random;
}

bool is_impure_call(const Instruction *instruction, void *spec) {
    return instruction->kind == INSTRUCTION_OPAQUE ||
           (instruction->op && !op_is_pure(spec, instruction->op));
}

/* A kernel may keep state of its own, unless the spec says what function it is. */
static bool is_known_function(const Op *op) {
    const Facts *facts = op_facts(op);
    bool is_described = facts->knows_linearity || facts->traits || declared_linear_inputs(op);
    return op->expression || returns_a_view(op) ||
           (is_described && !has_trait(facts, TRAIT_RANDOM));
}

bool op_is_pure(Spec *spec, Op *op) {
    if (!was_asked(spec, op, FOUND_PURITY)) {
        const Function *body = op_body(spec, op);
        bool is_pure =
            body ? !find_instruction(&body->body, is_impure_call, spec) : is_known_function(op);
        op->findings->is_pure = is_pure && !changes_an_argument(op);
    }
    return op->findings->is_pure;
}

static bool is_pure_call(const Instruction *call, void *spec) {
    return op_is_pure(spec, call->op);
}

Rewriter start_sharing_rewriter(Spec *spec, const Function *model) {
    Rewriter rewriter = start_rewriter(spec->arena, model);
    rewriter.can_share = is_pure_call;
    rewriter.context = spec;
    return rewriter;
}

Mask declared_linear_inputs(const Op *op) {
    const Derivative *derivative = op->derivative;
    bool is_linear = derivative && derivative->tangents.count == 1 &&
                     derivative->tangents.items[0]->kind == FORMULA_AUTO_LINEAR;
    return is_linear ? derivative->inputs : 0;
}

bool is_only_its_body(const Op *op) {
    EACH(parameter, op->signature->parameters)
        if (without_optional(parameter.type)->length > 1)
            return false;
    return is_composite(op) && op->body && !op->body->mutates && !op->sparse_form;
}
