/* What is said of a wrong formula: where it is wrong, and the slip that would explain it. */
#include <math.h>

#include "analyse/analyse.h"
#include "evaluate/trial.h"

/* A part that is far smaller than the other is the noise of the differences. */
static const char *number_text(Arena *arena, Complex z, bool is_complex) {
    const double noise = 1e-7;
    if (isnan(creal(z)) || isnan(cimag(z)))
        return "NaN";
    double real = fabs(creal(z)) < noise * fabs(cimag(z)) ? 0 : creal(z) + 0.0;
    double imaginary = fabs(cimag(z)) < noise * fabs(real) ? 0 : cimag(z) + 0.0;
    return is_complex ? format(arena, "%.5g%+.5gi", real, imaginary) : format(arena, "%.5g", real);
}

static const char *datum_text(Arena *arena, Datum datum) {
    if (datum.kind == DATUM_STRING)
        return format(arena, "\"%s\"", datum.string);
    if (!is_numeric(datum))
        return datum.kind == DATUM_NONE ? "None" : NULL;
    if (datum.dtype == DTYPE_BOOL)
        return datum.number != 0 ? "true" : "false";
    return number_text(arena, datum.number, is_complex_dtype(datum.dtype));
}

static const char *seed_name(const Trial *trial, Claim claim) {
    return claim.is_tangent
               ? concatenate(trial->arena, parameter_of(trial->op, claim.input)->name, "_t")
               : gradient_name(trial->arena, trial->derivative, claim.output);
}

static const char *point_text(const Trial *trial, Claim claim, const Observation *seen) {
    Arena *arena = trial->arena;
    Buffer text = {.arena = arena};
    for (int i = 0; i < trial->op->signature->parameters.count; i++) {
        const char *value = datum_text(arena, seen->point->arguments[i]);
        if (value)
            append_format(&text, "%s=%s, ", parameter_of(trial->op, i)->name, value);
    }
    append_format(&text, "%s=%s", seed_name(trial, claim),
                  number_text(arena, seen->seed, cimag(seen->seed) != 0));
    return buffer_text(&text);
}

/* A slip turns what is expected into what the formula gives. */
typedef struct {
    enum { SLIP_FACTOR, SLIP_TIMES, SLIP_OVER, SLIP_CONJUGATE, SLIP_OTHER_INPUT } kind;
    Complex factor;
    int parameter;
} Slip;

static bool predicts(const Trial *trial, Claim claim, Slip slip, const Observation *seen) {
    Datum argument = seen->point->arguments[slip.parameter];
    Complex factor = claim.is_tangent ? argument.number : conj(argument.number);
    Complex predicted = seen->expected * slip.factor;
    Slopes slopes;
    if (slip.kind == SLIP_CONJUGATE)
        predicted = seen->seed * conj(seen->expected / seen->seed);
    else if (slip.kind != SLIP_FACTOR && !is_numeric(argument))
        return false;
    else if (slip.kind == SLIP_TIMES || slip.kind == SLIP_OVER)
        predicted = slip.kind == SLIP_TIMES ? seen->expected * factor : seen->expected / factor;
    else if (slip.kind == SLIP_OTHER_INPUT)
        return measure_slopes(trial, seen->point, slip.parameter, fine_step, &slopes) &&
               !are_apart(seen->given, expected_by(&slopes, claim, seen->seed), slopes.noise);
    return !are_apart(seen->given, predicted, 0);
}

static bool explains(const Trial *trial, Claim claim, Slip slip, Observations observations) {
    EACH(seen, observations)
        if (!seen.point->is_tie && !predicts(trial, claim, slip, &seen))
            return false;
    return true;
}

/* Whether the formula would be right if the op had been given another value of the option: one
 * at which it was seen to be right. */
static bool is_stuck_at_a_value(const Trial *trial, Claim claim, int option,
                                const Observation *wrong, Observations observations) {
    EACH(seen, observations) {
        Point point = *wrong->point;
        Slopes slopes;
        Complex given = 0;
        point.arguments[option] = seen.point->arguments[option];
        if (!seen.is_wrong && evaluate_op(trial, &point) &&
            evaluate_claim(trial, &point, claim, wrong->seed, &given) &&
            measure_slopes(trial, &point, claim.input, fine_step, &slopes) &&
            !are_apart(given, expected_by(&slopes, claim, wrong->seed), slopes.noise))
            return true;
    }
    return false;
}

static const char *slip_in_arguments(const Trial *trial, Claim claim, const Observation *wrong,
                                     Observations observations) {
    Arena *arena = trial->arena;
    for (int i = 0; i < trial->op->signature->parameters.count; i++) {
        const Parameter *parameter = parameter_of(trial->op, i);
        if (explains(trial, claim, (Slip){.kind = SLIP_OVER, .parameter = i}, observations))
            return format(arena, "a factor of '%s' seems to be left out", parameter->name);
        if (explains(trial, claim, (Slip){.kind = SLIP_TIMES, .parameter = i}, observations))
            return format(arena, "it seems to have a factor of '%s' too many", parameter->name);
        if (i != claim.input && trial->derivative->inputs & bit(i) &&
            explains(trial, claim, (Slip){.kind = SLIP_OTHER_INPUT, .parameter = i}, observations))
            return format(arena, "it gives the derivative by '%s'", parameter->name);
    }
    for (int i = 0; i < trial->op->signature->parameters.count; i++)
        if (!holds_tensors(parameter_of(trial->op, i)->type) && claim.formula->function &&
            !reads_parameter(trial->arena, claim.formula->function, i) &&
            is_stuck_at_a_value(trial, claim, i, wrong, observations))
            return format(arena, "'%s' is left out", parameter_of(trial->op, i)->name);
    return NULL;
}

/* The Scalar that is complex wherever the formula is wrong; or NULL. */
static const char *find_complex_scalar(const Trial *trial, Observations observations) {
    for (int i = 0; i < trial->op->signature->parameters.count; i++) {
        bool is_to_blame = true;
        EACH(seen, observations) {
            Datum argument = seen.point->arguments[i];
            is_to_blame &= !seen.is_wrong ||
                           (argument.kind == DATUM_NUMBER && is_complex_dtype(argument.dtype));
        }
        if (is_to_blame)
            return parameter_of(trial->op, i)->name;
    }
    return NULL;
}

static const char *slip_in_complex(const Trial *trial, Claim claim, Observations observations) {
    if (claim.formula->kind == FORMULA_AUTO_ELEMENT_WISE)
        return "'auto_element_wise' is only for an op that is holomorphic; write the tangent out";
    if (explains(trial, claim, (Slip){.kind = SLIP_CONJUGATE}, observations))
        return claim.is_tangent ? "a tangent's factor takes no 'conj'" : "a 'conj' is missing";
    const char *scalar = find_complex_scalar(trial, observations);
    if (scalar && !claim.is_tangent)
        return format(trial->arena, "'%s' may be complex, and seems to lack a 'conj'", scalar);
    return "it is right for real numbers, so check each 'conj', and the branch of each root";
}

static const char *find_slip(const Trial *trial, Claim claim, const Observation *wrong,
                             Observations observations) {
    Complex ratio = wrong->given / wrong->expected;
    if (!isfinite(cabs(wrong->given)))
        return NULL;
    if (wrong->point->is_tie)
        return "the two modes must make the same choice at a kink";
    if (claim.formula->kind == FORMULA_AUTO_LINEAR)
        return "'auto_linear' is only for an op that is linear";
    if (wrong->point->is_complex)
        return slip_in_complex(trial, claim, observations);
    Observations real = {0};
    EACH(seen, observations)
        if (!seen.point->is_complex)
            PUSH(trial->arena, real, seen);
    if (explains(trial, claim, (Slip){.factor = -1}, real))
        return "the sign is wrong";
    if (ratio != 0 && real.count > 1 && explains(trial, claim, (Slip){.factor = ratio}, real))
        return format(trial->arena, "it is %.4g times what it should be", creal(ratio));
    EACH(seen, real)
        if (seen.expected != 0 || wrong->is_against_gradient || claim.is_tangent)
            return slip_in_arguments(trial, claim, wrong, real);
    return "if it is a surrogate, add '# derivc: allow wrong-gradient'";
}

/* Real numbers are easier to follow than complex ones, and a tie is the least of the faults. */
static const Observation *plainest_wrong(Observations observations) {
    const Observation *best = NULL;
    for (int i = 0; i < observations.count; i++) {
        const Observation *seen = &observations.items[i];
        if (seen->is_wrong && (!best || 2 * seen->point->is_tie + seen->point->is_complex <
                                            2 * best->point->is_tie + best->point->is_complex))
            best = seen;
    }
    return best;
}

void report_claim(const Trial *trial, Claim claim, Observations observations) {
    Arena *arena = trial->arena;
    const Observation *wrong = plainest_wrong(observations);
    const char *slip = find_slip(trial, claim, wrong, observations);
    bool is_complex = cimag(wrong->given) != 0 || cimag(wrong->expected) != 0;
    report(trial->machine->spec->diagnostics,
           claim.is_tangent ? RULE_WRONG_TANGENT : RULE_WRONG_GRADIENT, formula_span(claim.formula),
           "at %s the %s of '%s' is %s, but by %s it should be %s%s%s",
           point_text(trial, claim, wrong), claim.is_tangent ? "tangent" : "gradient",
           claim.is_tangent ? result_name(trial->op, claim.output)
                            : parameter_of(trial->op, claim.input)->name,
           number_text(arena, wrong->given, is_complex),
           wrong->is_against_gradient ? "the gradient's formula" : "the op's slope",
           number_text(arena, wrong->expected, is_complex), slip ? "; " : "", slip ? slip : "");
}
