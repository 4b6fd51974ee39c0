/* Judging an entry. A false alarm stops a build, so a formula is wrong only where it differs from
 * slopes that two steps agree on, and does so again a little further on. */
#include <math.h>

#include "evaluate/trial.h"

enum { STEPS_PER_ENTRY = 2 * 1000 * 1000 };

/* The slopes by one input at one point, which the gradient and the tangent share. */
typedef struct {
    bool is_tried;
    bool is_known;
    Slopes slopes;
} Measurement;

typedef struct {
    Trial trial;
    int first_finding;
    Measurement *measurements; /* by point, for the input that is being judged */
} Judge;

static Complex seed_at(const Point *point, Claim claim) {
    Datum seeded = claim.is_tangent ? point->arguments[claim.input] : point->results[claim.output];
    return is_complex_dtype(seeded.dtype) ? from_parts(point->seed, 1) : point->seed;
}

static bool is_apart_from(const Slopes *slopes, Claim claim, Complex seed, Complex value) {
    return are_apart(value, expected_by(slopes, claim, seed), 4 * slopes->noise);
}

static bool is_surely_wrong_at(const Trial *trial, const Point *point, Claim claim) {
    Complex seed = seed_at(point, claim);
    Complex given = 0;
    Slopes fine;
    Slopes coarse;
    return evaluate_claim(trial, point, claim, seed, &given) &&
           (isfinite(cabs(given)) || !point->is_far) &&
           measure_slopes(trial, point, claim.input, fine_step, &fine) &&
           measure_slopes(trial, point, claim.input, coarse_step, &coarse) &&
           !is_apart_from(&fine, claim, seed, expected_by(&coarse, claim, seed)) &&
           is_apart_from(&fine, claim, seed, given) && is_apart_from(&coarse, claim, seed, given);
}

/* The point itself may lie on a kink. Each input moves by another amount, which undoes ties. */
static bool is_surely_wrong(const Trial *trial, const Point *point, Claim claim) {
    Point nearby = *point;
    for (int i = 0; i < trial->op->signature->parameters.count; i++)
        if (nearby.arguments[i].kind == DATUM_TENSOR && nearby.arguments[i].dtype > DTYPE_INT64)
            nearby.arguments[i].number += (7 + 4 * i) * coarse_step.ahead;
    return is_surely_wrong_at(trial, point, claim) && evaluate_op(trial, &nearby) &&
           is_surely_wrong_at(trial, &nearby, claim);
}

static bool observe_against_op(Judge *judge, int index, Claim claim, Observation *seen) {
    const Trial *trial = &judge->trial;
    Measurement *measured = &judge->measurements[index];
    if (!measured->is_tried)
        measured->is_known =
            measure_slopes(trial, seen->point, claim.input, quick_step, &measured->slopes);
    measured->is_tried = true;
    if (!measured->is_known)
        return false;
    seen->expected = expected_by(&measured->slopes, claim, seen->seed);
    seen->is_wrong = is_apart_from(&measured->slopes, claim, seen->seed, seen->given);
    if (!seen->is_wrong)
        return true;
    Slopes fine;
    if (!is_surely_wrong(trial, seen->point, claim) ||
        !measure_slopes(trial, seen->point, claim.input, fine_step, &fine))
        return false;
    seen->expected = expected_by(&fine, claim, seen->seed);
    return true;
}

static bool observe_against_gradient(const Trial *trial, Claim claim, Claim gradient,
                                     Observation *seen) {
    Slopes slopes;
    if (!isfinite(cabs(seen->given)) ||
        !slopes_of_gradient(trial, seen->point, gradient, &slopes) ||
        (seen->point->is_tie && trial->machine->has_used_a_twin))
        return false;
    seen->expected = expected_by(&slopes, claim, seen->seed);
    seen->is_wrong = are_apart(seen->given, seen->expected, 0);
    seen->is_against_gradient = true;
    return true;
}

/* Returns whether it was found wrong. For a tangent, `gradient` is the claim about the same input
 * and output, with no formula if that cannot be relied on. */
static bool judge_claim(Judge *judge, Claim claim, Claim gradient) {
    const Trial *trial = &judge->trial;
    Observations observations = {0};
    bool is_wrong = false;
    RESERVE(trial->arena, observations, trial->points.count);
    for (int i = 0; i < trial->points.count; i++) {
        const Point *point = trial->points.items[i];
        Observation seen = {.point = point, .seed = seed_at(point, claim)};
        bool is_adjoint =
            point->is_tie || (claim.is_tangent && trial->derivative->surrogates & bit(claim.input));
        trial->machine->has_used_a_twin = false;
        if (point->arguments[claim.input].kind != DATUM_TENSOR ||
            point->arguments[claim.input].dtype <= DTYPE_INT64 ||
            point->results[claim.output].dtype <= DTYPE_INT64 ||
            (is_adjoint && !gradient.formula) ||
            (claim.formula->kind == FORMULA_AUTO_ELEMENT_WISE && !point->is_complex) ||
            !evaluate_claim(trial, point, claim, seen.seed, &seen.given) ||
            !(is_adjoint ? observe_against_gradient(trial, claim, gradient, &seen)
                         : observe_against_op(judge, i, claim, &seen)))
            continue;
        PUSH(trial->arena, observations, seen);
        is_wrong |= seen.is_wrong;
    }
    if (is_wrong)
        report_claim(trial, claim, observations);
    return is_wrong;
}

/* A formula gets one finding. One that is not linear, say, may have been allowed on purpose. */
static bool is_blamed(const Judge *judge, const Formula *formula) {
    const Diagnostics *diagnostics = judge->trial.machine->spec->diagnostics;
    for (int i = judge->first_finding; i < diagnostics->found.count; i++) {
        const Diagnostic *found = &diagnostics->found.items[i];
        /* That warning only suspects a mistake, which the numbers can prove. */
        if (found->rule == RULE_INTEGER_DIVISION && !diagnostics->is_strict)
            continue;
        if (found->span.text == formula->text &&
            (found->severity == SEVERITY_ERROR || rules[found->rule].means_wrong_derivative))
            return true;
    }
    return false;
}

/* Its formula is NULL if there is none to try. */
static Claim find_claim(const Judge *judge, int input, int output, bool is_tangent) {
    const Derivative *derivative = judge->trial.derivative;
    Formulas formulas = is_tangent ? derivative->tangents : derivative->gradients;
    Claim claim = {.input = input, .output = output, .is_tangent = is_tangent};
    EACH(formula, formulas) {
        for (int i = 0; i < formula->targets.count; i++) {
            if (formula->targets.items[i] == (is_tangent ? output : input) &&
                (formula->function || formula->kind != FORMULA_EXPRESSION) &&
                !is_blamed(judge, formula)) {
                claim.formula = formula;
                claim.position = i;
            }
        }
    }
    return claim;
}

static void judge_input(Judge *judge, int input) {
    const Trial *trial = &judge->trial;
    memset(judge->measurements, 0, sizeof(Measurement) * trial->points.count);
    for (Mask outputs = trial->derivative->outputs; outputs; outputs &= outputs - 1) {
        Claim gradient = find_claim(judge, input, first_bit(outputs), false);
        Claim tangent = find_claim(judge, input, first_bit(outputs), true);
        if (gradient.formula && !(trial->derivative->surrogates & bit(input)) &&
            judge_claim(judge, gradient, (Claim){0}))
            gradient.formula = NULL;
        /* Our own compiler derives a right tangent for `auto_element_wise`. */
        if (tangent.formula && (tangent.formula->kind != FORMULA_AUTO_ELEMENT_WISE ||
                                (gradient.formula && trial->is_twin)))
            judge_claim(judge, tangent, gradient);
    }
}

static bool find_meaning(Trial *trial) {
    Op *op = trial->op->functional ? trial->op->functional : trial->op;
    trial->home = trial->machine->spec;
    trial->is_twin = !op->expression && !op->script && trial->machine->is_foreign;
    trial->meaning = op;
    if (!trial->is_twin)
        return op->item && (op->element || op->body);
    /* A call of the op itself finds a twin that is a script. */
    const Callee *twin = find_twin(trial->machine, op);
    if (twin && twin->op) {
        trial->meaning = twin->op;
        trial->home = trial->machine->twins;
    }
    return twin && trial->meaning->item;
}

static bool has_written_tangent(const Derivative *derivative) {
    return derivative->tangents.count && derivative->tangents.items[0]->kind == FORMULA_EXPRESSION;
}

void evaluate_entry(Machine *machine, const Derivative *derivative, int first_finding) {
    const Signature *signature = derivative->op->signature;
    Judge judge = {
        .trial = {.machine = machine,
                  .arena = entry_arena(machine->spec),
                  .derivative = derivative,
                  .op = derivative->op},
        .first_finding = first_finding,
    };
    if (derivative->origin != ORIGIN_ENTRY || derivative->has_mistake || derivative->condition ||
        !derivative->inputs || signature->parameters.count > MOST_PARAMETERS ||
        signature->returns.count > MOST_RETURNS || !find_meaning(&judge.trial))
        return;
    /* Of a spec that is compiled, the formulas for other devices are not used. */
    if (!machine->is_foreign && derivative != derivative->op->derivative)
        return;
    machine->steps_left = STEPS_PER_ENTRY;
    choose_points(&judge.trial, has_written_tangent(derivative));
    judge.measurements = NEW_ARRAY(judge.trial.arena, Measurement, judge.trial.points.count + 1);
    set_subject(machine->spec, op_name(derivative->op), derivative->span);
    for (Mask inputs = derivative->inputs; inputs; inputs &= inputs - 1)
        judge_input(&judge, first_bit(inputs));
}
