/* The op and its formulas at one point. */
#include <float.h>
#include <math.h>

#include "evaluate/trial.h"

static bool is_finite(Complex z) {
    return isfinite(creal(z)) && isfinite(cimag(z));
}

/* Within a factor of 1.5 of the modulus, and much cheaper. */
static double size_of(Complex z) {
    return fabs(creal(z)) + fabs(cimag(z));
}

bool are_apart(Complex left, Complex right, double slack) {
    const double relative = 2e-4;
    const double smallest_scale = 0.1;
    return !is_finite(left) || !is_finite(right) ||
           size_of(left - right) >
               relative * (fmax(size_of(left), size_of(right)) + smallest_scale) + slack;
}

static bool call_meaning(const Trial *trial, const Datum *arguments, Datum *results) {
    int count = trial->op->signature->returns.count;
    for (int i = 0; i < count; i++)
        results[i] = unknown_datum();
    start_run(trial->machine);
    call_op(trial->machine, trial->meaning, arguments, results);
    for (int i = 0; i < count; i++)
        if (results[i].kind != DATUM_TENSOR || !is_finite(results[i].number))
            return false;
    return !trial->machine->has_failed;
}

bool evaluate_op(const Trial *trial, Point *point) {
    return call_meaning(trial, point->arguments, point->results);
}

bool measure_slopes(const Trial *trial, const Point *point, int input, Step step, Slopes *slopes) {
    const double lost_bits = 64;
    double width = step.behind + step.ahead;
    Datum arguments[MOST_PARAMETERS];
    Datum at = point->arguments[input];
    memcpy(arguments, point->arguments, sizeof(Datum) * trial->op->signature->parameters.count);
    *slopes = (Slopes){0};
    for (int axis = 0; axis <= is_complex_dtype(at.dtype); axis++) {
        Datum sides[2][MOST_RETURNS];
        memcpy(sides[0], point->results, sizeof sides[0]);
        for (int side = step.behind == 0; side < 2; side++) {
            double shift = side ? step.ahead : -step.behind;
            arguments[input].number = at.number + (axis ? from_parts(0, shift) : shift);
            if (!call_meaning(trial, arguments, sides[side]))
                return false;
        }
        for (int i = 0; i < trial->op->signature->returns.count; i++) {
            slopes->along[axis][i] = (sides[1][i].number - sides[0][i].number) / width;
            slopes->noise =
                fmax(slopes->noise, lost_bits * DBL_EPSILON * size_of(sides[0][i].number) / width);
        }
    }
    return true;
}

/* A tensor like the model, or nothing where the model is absent. */
static Datum seed_like(Datum model, Complex seed) {
    return model.kind == DATUM_TENSOR ? tensor_datum(model.dtype, seed) : model;
}

static Datum run_formula(const Trial *trial, const Point *point, Claim claim, Complex seed) {
    FormulaLayout layout = layout_of(trial->op);
    int returns = layout.seeds - layout.results;
    Datum values[2 * (MOST_PARAMETERS + MOST_RETURNS)];
    memcpy(values, point->arguments, sizeof(Datum) * layout.results);
    memcpy(values + layout.results, point->results, sizeof(Datum) * returns);
    for (int i = 0; i < returns && !claim.is_tangent; i++)
        values[layout.seeds + i] = seed_like(point->results[i], i == claim.output ? seed : 0);
    for (int i = 0; i < layout.results; i++) {
        if (claim.is_tangent)
            values[layout.seeds + i] = seed_like(point->arguments[i], i == claim.input ? seed : 0);
        else
            values[layout.wanted + i] =
                number_datum(DTYPE_BOOL, point->arguments[i].kind == DATUM_TENSOR);
    }
    Datum results[MOST_PARAMETERS];
    start_run(trial->machine);
    trial->machine->is_grad_enabled = point->seed < 0;
    run_function(trial->machine, claim.formula->function, values, results);
    /* Each target of a C++ helper's tuple gets the whole of it. */
    Datum result = results[claim.position];
    if (result.kind == DATUM_ITEMS && claim.formula->targets.count > 1)
        return claim.position < result.count ? result.items[claim.position] : unknown_datum();
    return result;
}

static Datum run_auto_linear(const Trial *trial, const Point *point, Claim claim, Complex seed) {
    Point tangents = *point;
    for (Mask rest = trial->derivative->inputs; rest; rest &= rest - 1) {
        int i = first_bit(rest);
        tangents.arguments[i] = seed_like(point->arguments[i], i == claim.input ? seed : 0);
    }
    return evaluate_op(trial, &tangents) ? tangents.results[claim.output] : unknown_datum();
}

/* As PyTorch makes it: the gradient's formula, between two conjugations. */
static Datum run_auto_element_wise(const Trial *trial, const Point *point, Claim claim,
                                   Complex seed) {
    Claim gradient = {trial->derivative->gradients.items[0], 0, claim.input, claim.output, false};
    if (point->results[claim.output].dtype != point->arguments[claim.input].dtype)
        return unknown_datum();
    Datum result = run_formula(trial, point, gradient, conj(seed));
    return result.kind == DATUM_TENSOR ? tensor_datum(result.dtype, conj(result.number)) : result;
}

bool evaluate_claim(const Trial *trial, const Point *point, Claim claim, Complex seed,
                    Complex *given) {
    FormulaKind kind = claim.formula->kind;
    Datum result = kind == FORMULA_EXPRESSION    ? run_formula(trial, point, claim, seed)
                   : kind == FORMULA_AUTO_LINEAR ? run_auto_linear(trial, point, claim, seed)
                                                 : run_auto_element_wise(trial, point, claim, seed);
    if (result.kind != DATUM_TENSOR && result.kind != DATUM_NONE)
        return false;
    Datum model = claim.is_tangent ? point->results[claim.output] : point->arguments[claim.input];
    *given = result.kind == DATUM_NONE       ? 0
             : is_complex_dtype(model.dtype) ? result.number
                                             : creal(result.number);
    return true;
}

bool slopes_of_gradient(const Trial *trial, const Point *point, Claim claim, Slopes *slopes) {
    Complex of_real = 0;
    Complex of_imaginary = 0;
    if (!evaluate_claim(trial, point, claim, 1, &of_real) ||
        (is_complex_dtype(point->results[claim.output].dtype) &&
         !evaluate_claim(trial, point, claim, from_parts(0, 1), &of_imaginary)))
        return false;
    *slopes = (Slopes){0};
    slopes->along[0][claim.output] = from_parts(creal(of_real), creal(of_imaginary));
    slopes->along[1][claim.output] = from_parts(cimag(of_real), cimag(of_imaginary));
    return is_finite(of_real) && is_finite(of_imaginary);
}

Complex expected_by(const Slopes *slopes, Claim claim, Complex seed) {
    Complex real = slopes->along[0][claim.output];
    Complex imaginary = slopes->along[1][claim.output];
    if (claim.is_tangent)
        return creal(seed) * real + cimag(seed) * imaginary;
    return from_parts(creal(conj(seed) * real), creal(conj(seed) * imaginary));
}
