/* What an entry's formulas mean, and what is missing from it. */
#include "diagnostics/fixes.h"
#include "lint/lint.h"
#include "support/limits.h"

static const char *source_names(Arena *arena, const Function *function, int first, Mask sources) {
    Buffer names = {.arena = arena};
    for (; sources; sources &= sources - 1)
        append_item(
            &names, " and ",
            format(arena, "'%s'", function->parameters.items[first + first_bit(sources)]->name));
    return buffer_text(&names);
}

static const char *gradient_names(Arena *arena, const Derivative *derivative, Mask outputs) {
    Buffer names = {.arena = arena};
    for (; outputs; outputs &= outputs - 1)
        append_item(&names, " and ",
                    format(arena, "'%s'", gradient_name(arena, derivative, first_bit(outputs))));
    return buffer_text(&names);
}

/* A closure has names of its own. */
static const char *seed_names(Arena *arena, const Derivative *derivative, const Function *function,
                              Mask outputs) {
    return derivative->origin == ORIGIN_CLOSURE
               ? source_names(arena, function, layout_of(derivative->op).seeds, outputs)
               : gradient_names(arena, derivative, outputs);
}

static void report_nonlinear(Spec *spec, const Formula *formula, Rule rule, const char *sources,
                             Linearity linearity) {
    Span culprit = linearity.culprit->span;
    bool is_inside = culprit.text == formula_span(formula).text;
    const char *what = format(spec->arena, "'%s'", excerpt(spec->arena, culprit));
    if (!is_inside)
        what = format(spec->arena, "the %s at %s", what,
                      describe_place(spec->arena, culprit, formula->key));
    const char *why = linearity.cause == BECAUSE_OF_PRODUCT         ? "has it in both factors"
                      : linearity.cause == BECAUSE_OF_CONSTANT_TERM ? "brings in a term without it"
                                                                    : "is not linear in it";
    report(spec->diagnostics, rule, is_inside ? culprit : formula_span(formula),
           "this formula must be linear in %s, but %s %s", sources, what, why);
}

/* A helper that is given nothing, and whose body we cannot see, is there to throw. */
static bool is_bare_helper(const Value *value) {
    while (is_primitive(value->instruction, PRIMITIVE_CONVERT))
        value = value->instruction->inputs.items[0];
    return value->instruction && value->instruction->kind == INSTRUCTION_OPAQUE &&
           value->instruction->inputs.count == 0;
}

/* Returns the inputs whose gradient is not known to be zero. */
static Mask lint_gradient(Spec *spec, const Derivative *derivative, const Formula *formula,
                          const Function *function) {
    int seeds = layout_of(derivative->op).seeds;
    const Linearity *results = find_linearity(spec, function, seeds, derivative->outputs);
    Mask live = 0;
    bool is_absent = function->unimplemented || is_bare_helper(function->body.results.items[0]);
    bool reported = is_absent || !derivative->outputs;
    for (int i = 0; i < formula->targets.count; i++) {
        int target = formula->targets.items[i];
        live |= results[i].degree == DEGREE_ZERO || is_absent ? 0 : bit(target);
        if (reported ||
            (results[i].degree != DEGREE_NONLINEAR && results[i].degree != DEGREE_CONSTANT))
            continue;
        reported = true;
        if (results[i].degree == DEGREE_NONLINEAR)
            report_nonlinear(spec, formula, RULE_NONLINEAR_GRADIENT,
                             seed_names(spec->arena, derivative, function, results[i].sources),
                             results[i]);
        else
            report(
                spec->diagnostics, RULE_GRADIENT_IGNORED, formula_span(formula),
                "the gradient of '%s' does not depend on %s; multiply by it, or write 'zeros_like'",
                parameter_of(derivative->op, target)->name,
                seed_names(spec->arena, derivative, function, derivative->outputs));
    }
    return live;
}

/* The helper of a list's tangent finds the tangents through the tensors themselves. */
static Mask list_inputs(const Op *op) {
    Mask lists = 0;
    for (int i = 0; i < op->signature->parameters.count; i++)
        lists |= is_list(parameter_of(op, i)->type) && !is_per_item(op) ? bit(i) : 0;
    return lists;
}

/* Returns the inputs whose tangents it uses. */
static Mask lint_tangent(Spec *spec, const Derivative *derivative, const Formula *formula,
                         const Function *function) {
    int seeds = layout_of(derivative->op).seeds;
    const Linearity *results = find_linearity(spec, function, seeds, derivative->inputs);
    Mask used = function->unimplemented ? derivative->inputs : 0;
    for (int i = 0; i < formula->targets.count; i++) {
        used |= results[i].sources;
        if (results[i].degree == DEGREE_NONLINEAR) {
            report_nonlinear(spec, formula, RULE_NONLINEAR_TANGENT,
                             source_names(spec->arena, function, seeds, results[i].sources),
                             results[i]);
            return derivative->inputs;
        }
        /* The outputs of other keys may use every tangent, and so hide this one's fault. */
        if (results[i].degree == DEGREE_CONSTANT && derivative->tangents.count > 1 &&
            !function->unimplemented && !list_inputs(derivative->op)) {
            report(spec->diagnostics, RULE_TANGENT_IGNORED, whole_span(formula->text),
                   "the tangent of '%s' does not depend on that of any input",
                   return_of(derivative->op, formula->targets.items[i])->name);
            return derivative->inputs;
        }
    }
    return used;
}

/* The gradient of a linear op does not depend on where it is taken. */
static void check_op_is_linear(Spec *spec, const Derivative *derivative, Span span) {
    FormulaLayout layout = layout_of(derivative->op);
    Mask points = derivative->inputs;
    if (layout.seeds <= MAX_PARAMETERS)
        points |= derivative->outputs << layout.results;
    EACH(formula, derivative->gradients) {
        const Function *function =
            without_calls(spec->diagnostics, formula->function, formula->key);
        const Linearity *found = function ? find_linearity(spec, function, 0, points) : NULL;
        if (found && (found->degree == DEGREE_LINEAR || found->degree == DEGREE_NONLINEAR) &&
            found->sources) {
            report(spec->diagnostics, RULE_NONLINEAR_TANGENT, span,
                   "'auto_linear' is for linear ops, but the gradient of '%s' depends on %s",
                   excerpt(spec->arena, formula->key),
                   source_names(spec->arena, function, 0, found->sources));
            return;
        }
    }
}

static void check_automatic(Spec *spec, Derivative *derivative, const Formula *formula) {
    Span span = formula_span(formula);
    const char *problem = NULL;
    if (derivative->tangents.count > 1 || formula->targets.count > 1)
        problem = "one differentiable output";
    else if (!derivative->inputs)
        problem = "an input with a gradient formula";
    else if (formula->kind == FORMULA_AUTO_ELEMENT_WISE && count_bits(derivative->inputs) > 1)
        problem = "one differentiable input";
    else if (formula->kind == FORMULA_AUTO_ELEMENT_WISE && derivative->op->is_in_place)
        problem = "an op that is not in-place";
    if (problem)
        report(spec->diagnostics, RULE_INVALID_AUTO, span,
               "'%s' needs %s; write the tangent out, or leave it to be derived",
               excerpt(spec->arena, span), problem);
    else if (formula->kind == FORMULA_AUTO_LINEAR)
        check_op_is_linear(spec, derivative, span);
    derivative->has_mistake |= problem != NULL;
}

static void check_tangent_outputs(Spec *spec, Derivative *derivative) {
    Parameters returns = derivative->op->signature->returns;
    Mask covered = 0;
    EACH(formula, derivative->tangents) {
        Mask extra = mask_of(formula->targets) & ~derivative->outputs & tensors_among(returns);
        covered |= mask_of(formula->targets);
        if (extra)
            report(spec->diagnostics, RULE_NOT_DIFFERENTIABLE, formula->key,
                   "%s is not a differentiable output, so it has no tangent",
                   names_of(spec->arena, returns, extra, "'"));
        derivative->has_mistake |= extra != 0;
    }
    if (covered && derivative->outputs & ~covered && !derivative->has_mistake) {
        report(spec->diagnostics, RULE_MISSING_TANGENT, derivative->tangents.items[0]->key,
               "some outputs have a tangent, but not %s; write all of them, or none",
               names_of(spec->arena, returns, derivative->outputs & ~covered, "'"));
        derivative->has_mistake = true;
    }
}

bool names_integers(const char *name) {
    static const char words[] =
        "mask masks cond condition index indexes indices idx idxs ids argmax offs offsets "
        "lengths lens len seqlen seqlens seqused pivots perm permutation counts seed";
    enum { LONGEST = 16 };
    /* The last word says what it is: `mask_value` is a number, and `padding_mask` a mask. A letter
     * or two after it only tell several apart, as in `cu_seqlens_q`. */
    for (const char *end = name + strlen(name); end > name;) {
        const char *start = end;
        char word[LONGEST] = "";
        while (start > name && start[-1] != '_')
            start--;
        for (int i = 0; start + i < end && i < LONGEST - 1 && !is_digit(start[i]); i++)
            word[i] = to_lower(start[i]);
        if (strlen(word) > 2)
            return is_one_of(word, words);
        end = start > name ? start - 1 : name;
    }
    return false;
}

static void check_missing_formulas(Spec *spec, const Derivative *derivative) {
    const Op *op = derivative->op;
    Mask missing = tensors_among(op->signature->parameters) & ~derivative->inputs &
                   ~derivative->non_differentiable;
    for (int i = 0; i < op->signature->parameters.count; i++)
        if (missing & bit(i) &&
            (!can_be_floating(op, bit(i)) || names_integers(parameter_of(op, i)->name)))
            missing &= ~bit(i);
    if (!missing || !derivative->outputs || derivative->origin == ORIGIN_CLOSURE)
        return;
    const char *key = names_of(spec->arena, op->signature->parameters, missing, "");
    report(spec->diagnostics, RULE_MISSING_FORMULA, derivative->span,
           "no formula for %s; write one, or add the line '%s: non_differentiable'",
           names_of(spec->arena, op->signature->parameters, missing, "'"), key);
    if (derivative->origin == ORIGIN_ENTRY && derivative->gradients.count)
        offer_line_above(spec->diagnostics, derivative->gradients.items[0]->key,
                         concatenate(spec->arena, key, ": non_differentiable"));
}

static void check_gradient(Spec *spec, Derivative *derivative, const Formula *formula) {
    if (!formula->function || derivative->origin != ORIGIN_ENTRY || derivative->has_mistake)
        return;
    check_saving(spec, derivative, formula);
    Parameters returns = derivative->op->signature->returns;
    if (derivative->outputs || returns.count == 0)
        return;
    report(spec->diagnostics, RULE_NOT_DIFFERENTIABLE, formula->key,
           "this formula is never used, as no output of '%s' is differentiable; write "
           "'non_differentiable'",
           op_name(derivative->op));
    derivative->has_mistake = true;
}

/* The rules about single operations, in the formula as it is written. */
static void check_operations(Spec *spec, const Derivative *derivative, const Formula *formula,
                             bool is_tangent) {
    check_divisions(spec, formula->function);
    check_powers(spec, derivative->op, formula->function,
                 is_tangent ? derivative->inputs : mask_of(formula->targets));
    check_arguments(spec, derivative, formula, is_tangent);
}

void lint_derivative(Spec *spec, Derivative *derivative) {
    const Op *op = derivative->op;
    if (derivative->origin == ORIGIN_EXPRESSION)
        return;
    set_subject(spec, op_name(op), derivative->span);
    Mask live = 0;
    Mask used = derivative->tangents.count ? list_inputs(op) : derivative->inputs;
    EACH(formula, derivative->gradients) {
        check_gradient(spec, derivative, formula);
        const Function *function =
            without_calls(spec->diagnostics, formula->function, formula_span(formula));
        if (function && formula->text)
            check_operations(spec, derivative, formula, false);
        live |= function && !derivative->has_mistake
                    ? lint_gradient(spec, derivative, formula, function)
                    : 0;
    }
    EACH(formula, derivative->tangents) {
        const Function *function =
            without_calls(spec->diagnostics, formula->function, formula_span(formula));
        if (function)
            check_operations(spec, derivative, formula, true);
        if (formula->kind != FORMULA_EXPRESSION && !derivative->has_mistake)
            check_automatic(spec, derivative, formula);
        used |= function && !derivative->has_mistake
                    ? lint_tangent(spec, derivative, formula, function)
                    : derivative->inputs;
    }
    if (!derivative->has_mistake)
        check_tangent_outputs(spec, derivative);
    if (derivative->has_mistake)
        return;
    check_missing_formulas(spec, derivative);
    if (live & ~used)
        report(spec->diagnostics, RULE_TANGENT_IGNORED,
               whole_span(derivative->tangents.items[0]->text),
               "%s has a gradient, but its tangent is left out of this formula",
               names_of(spec->arena, op->signature->parameters, live & ~used, "'"));
}

static bool has_kernel(const Op *op) {
    return op->names_kernel || op->expression;
}

static bool needs_kernel(const Derivative *derivative) {
    return derivative->inputs && derivative->op->item && same(derivative->dispatch, "Default");
}

void lint_composites(Spec *spec) {
    int balance = 0;
    EACH(derivative, spec->derivatives)
        if (needs_kernel(derivative))
            balance += has_kernel(derivative->op) ? 1 : -9;
    /* Unless nine ops in ten name a kernel, these files leave kernels to something else. Our own
     * runtime lets a composite op have an entry. */
    if (balance < 0 || spec->scripts.count)
        return;
    EACH(derivative, spec->derivatives) {
        if (!needs_kernel(derivative) || has_kernel(derivative->op))
            continue;
        set_subject(spec, op_name(derivative->op), derivative->span);
        report(spec->diagnostics, RULE_COMPOSITE_OP, derivative->span,
               "'%s' has formulas, so its schema at %s needs a 'dispatch' key such as 'CPU' or "
               "'CompositeExplicitAutograd'",
               op_name(derivative->op),
               describe_place(spec->arena, derivative->op->signature->span, derivative->span));
    }
}
