/* Where an entry is tried. The samples of the op's generated test say which arguments make sense.
 * The points are the same in every run, and are short decimals, as a message shows one. */
#include <math.h>

#include "evaluate/trial.h"
#include "lower/lower.h"

enum { MOST_SAMPLES = 8, MOST_TIES = 12, FAR = 3 };

/* For a tensor with no domain. The next tensor starts some places on, so that a pair meets in all
 * signs and orders. */
static const double spread[] = {0.5, 1.6, -0.7, 0.3, -1.4, 2.3, 0.9, -0.2, -2.6, 3.7, -4.3, 6.8};
static const double imaginary_parts[] = {0.4, -0.6, 0.8, -0.3, -0.9};
/* Among `spread`: one in each quadrant, with the parts above. */
static const int complex_places[] = {0, 4, 2, 1};

typedef struct {
    Datum arguments[MOST_PARAMETERS]; /* a random tensor is a range, of NaN if it has no domain */
} Sample;

/* The spec's own are lowered later, if at all, and their mistakes are reported then. */
static OpTest lower_samples(const Trial *trial) {
    Op copy = *trial->meaning;
    Diagnostics *diagnostics = trial->home->diagnostics;
    Diagnostics ignored = {.arena = diagnostics->arena};
    copy.test = (OpTest){0};
    trial->home->diagnostics = &ignored;
    lower_test(trial->home, &copy);
    trial->home->diagnostics = diagnostics;
    return copy.test;
}

static bool is_comparison_of_tensors(const Value *value) {
    return value->instruction && value->instruction->kind == INSTRUCTION_OP &&
           value->instruction->op->promotion == PROMOTE_BOOL;
}

static bool read_sample(const Trial *trial, const Function *function, Sample *sample) {
    Datum bounds[2] = {number_datum(DTYPE_FLOAT64, NAN), number_datum(DTYPE_FLOAT64, NAN)};
    const Op *op = trial->meaning;
    if (function->body.results.count != op->signature->parameters.count)
        return false;
    start_run(trial->machine);
    run_function(trial->machine, function, bounds, sample->arguments);
    for (int i = 0; i < op->signature->parameters.count; i++) {
        Datum *argument = &sample->arguments[i];
        if (is_condition(op, i) || is_comparison_of_tensors(function->body.results.items[i]))
            *argument = tensor_datum(DTYPE_BOOL, 0);
        else if (argument->kind == DATUM_ITEMS || is_placement(parameter_of(op, i)->type))
            *argument = unknown_datum();
        else if (argument->kind == DATUM_UNKNOWN)
            return false;
    }
    return true;
}

static bool reads_as_choice(const Instruction *instruction, void *parameter) {
    bool is_arithmetic =
        instruction->kind == INSTRUCTION_PRIMITIVE &&
        (instruction->primitive == PRIMITIVE_CONVERT ||
         (instruction->primitive >= PRIMITIVE_ADD && instruction->primitive <= PRIMITIVE_DIVIDE));
    EACH(input, instruction->inputs)
        if (input == parameter && !is_arithmetic)
            return true;
    return false;
}

/* Whether an int is a quantity, and not the number of a mode. */
static bool is_quantity(const Op *op, int index) {
    return op->element && !find_instruction(&op->element->body, reads_as_choice,
                                            op->element->parameters.items[index]);
}

/* Numbers keep their signs and their order, and a fraction stays one: outside of that, many an op
 * has no meaning. */
static void vary_options(const Op *op, Point *point, int round) {
    static const double factors[] = {0.6, 0.7, 0.8, 0.9};
    int varied = 0;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        Datum *argument = &point->arguments[i];
        TypeKind kind = without_optional(parameter_of(op, i)->type)->kind;
        double value = creal(argument->number);
        if (argument->kind != DATUM_NUMBER)
            continue;
        if (kind == TYPE_BOOL && (round >> (1 + i % 2)) % 2 == 0)
            argument->number = value == 0;
        else if (kind == TYPE_INT && value > 0 && is_quantity(op, i))
            argument->number = value + 2;
        if (kind != TYPE_FLOAT && kind != TYPE_SCALAR)
            continue;
        double factor = factors[varied < COUNT_OF(factors) ? varied++ : varied - 1];
        *argument = number_datum(DTYPE_FLOAT64, value == 0 ? factor / 4 : value * factor);
        if (point->is_complex && kind == TYPE_SCALAR && round % 4 == 3)
            *argument = number_datum(DTYPE_COMPLEX128, from_parts(creal(argument->number), factor));
    }
}

static double draw(Complex range, int place) {
    double low = creal(range);
    double high = cimag(range);
    if (isnan(low))
        return spread[place];
    /* Steps of 5 visit each twelfth of the range. */
    double value = low + (high - low) * (place * 5 % COUNT_OF(spread) + 0.6) / COUNT_OF(spread);
    double unit = pow(10, floor(log10(fabs(high - low))) - 2);
    return unit > 0 ? unit * nearbyint(value / unit) : value;
}

static bool allows(const Op *op, int index, unsigned dtypes) {
    return !op->dtypes || !op->dtypes[index] || op->dtypes[index] & dtypes;
}

static Point draw_point(const Op *op, const Sample *sample, int round, bool is_complex) {
    Point point = {.seed = round / 2 % 2 ? -2 : 3, .is_complex = is_complex};
    int place = is_complex ? complex_places[round % COUNT_OF(complex_places)] : round;
    for (int i = 0, drawn = 0; i < op->signature->parameters.count; i++) {
        Datum *argument = &point.arguments[i];
        *argument = sample->arguments[i];
        if (argument->kind == DATUM_TENSOR && argument->dtype == DTYPE_BOOL)
            argument->number = (round / 2 + i) % 2;
        if (argument->kind != DATUM_RANGE)
            continue;
        double real = draw(argument->number, (place + drawn * (1 + round / 4)) % COUNT_OF(spread));
        double imaginary = imaginary_parts[(round + 2 * drawn++) % COUNT_OF(imaginary_parts)];
        point.is_far |= fabs(real) > FAR;
        *argument = !allows(op, i, DTYPES_FLOATING | DTYPES_COMPLEX) ? unknown_datum()
                    : is_complex && allows(op, i, DTYPES_COMPLEX)
                        ? tensor_datum(DTYPE_COMPLEX128, from_parts(real, imaginary))
                        : tensor_datum(DTYPE_FLOAT64, real);
    }
    if (round % 2)
        vary_options(op, &point, round);
    return point;
}

static void add_point(Trial *trial, Point point) {
    if (!evaluate_op(trial, &point))
        return;
    Point *kept = NEW(trial->arena, Point);
    *kept = point;
    PUSH(trial->arena, trial->points, kept);
}

/* The first few points have both signs, and are small and large. They do for a twin's further
 * samples, and where it is as slow to compute as a series. */
static void add_real_points(Trial *trial, const Sample *sample, bool is_first) {
    enum { FEW = 6, SLOW = 100 * FEW };
    int steps = trial->machine->steps_left;
    for (int round = 0; round < COUNT_OF(spread); round++) {
        if (round == FEW && trial->is_twin &&
            (!is_first || steps - trial->machine->steps_left > SLOW))
            return;
        add_point(trial, draw_point(trial->meaning, sample, round, false));
    }
}

typedef struct {
    double values[MOST_TIES];
    int count;
} Ties;

static void add_tie(Ties *ties, double value) {
    for (int i = 0; i < ties->count; i++)
        if (ties->values[i] == value)
            return;
    if (ties->count < MOST_TIES && isfinite(value))
        ties->values[ties->count++] = value;
}

static bool add_compared_constants(const Instruction *instruction, void *ties) {
    bool compares =
        instruction->kind == INSTRUCTION_CALL ||
        (instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive >= PRIMITIVE_EQUAL &&
         instruction->primitive <= PRIMITIVE_MAXIMUM);
    EACH(input, instruction->inputs)
        if (compares && is_constant(input) && constant_datum(input).kind == DATUM_NUMBER)
            add_tie(ties, creal(constant_datum(input).number));
    return false;
}

/* Puts the chosen tensors at the value, if their domains have it. */
static void add_tie_point(Trial *trial, const Sample *sample, Point point, Mask chosen,
                          double value) {
    for (; chosen; chosen &= chosen - 1) {
        Complex range = sample->arguments[first_bit(chosen)].number;
        if (value < creal(range) || value > cimag(range))
            return;
        point.arguments[first_bit(chosen)].number = value;
    }
    point.is_tie = true;
    add_point(trial, point);
}

/* Kinks lie where tensors are equal, or zero, or meet a Scalar or a constant. */
static void add_ties(Trial *trial, const Sample *sample) {
    const Op *op = trial->meaning;
    Point point = draw_point(op, sample, 0, false);
    Ties ties = {.count = 1};
    Mask drawn = 0;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        drawn |= sample->arguments[i].kind == DATUM_RANGE ? bit(i) : 0;
        if (point.arguments[i].kind == DATUM_NUMBER) {
            add_tie(&ties, creal(point.arguments[i].number));
            add_tie(&ties, -creal(point.arguments[i].number));
        }
    }
    if (op->element)
        find_instruction(&op->element->body, add_compared_constants, &ties);
    for (Mask rest = drawn; rest; rest &= rest - 1) {
        for (int i = 0; i < ties.count; i++)
            add_tie_point(trial, sample, point, bit(first_bit(rest)), ties.values[i]);
        for (Mask others = rest & (rest - 1); others; others &= others - 1)
            add_tie_point(trial, sample, point, bit(first_bit(others)),
                          creal(point.arguments[first_bit(rest)].number));
    }
    if (count_bits(drawn) > 1)
        add_tie_point(trial, sample, point, drawn, 0);
}

/* A framework that gives no schemas, and never conjugates, has no complex numbers. Of a twin that
 * does not say whether it takes them, only the entry tells. */
static bool takes_complex(const Trial *trial) {
    const Derivative *derivative = trial->derivative;
    bool conjugates = false;
    EACH(formula, derivative->gradients)
        conjugates |= strstr(formula->text->chars, "conj") != NULL;
    if (trial->meaning->complex_result == COMPLEX_UNSTATED)
        return (conjugates || strstr(op_name(trial->op), "conj")) && trial->is_twin &&
               !trial->meaning->element;
    return trial->machine->spec->has_schemas || trial->machine->conjugates;
}

static bool are_alike(const Op *op, const Sample *left, const Sample *right) {
    for (int i = 0; i < op->signature->parameters.count; i++) {
        Datum a = left->arguments[i];
        Datum b = right->arguments[i];
        if (a.kind != b.kind || (a.kind == DATUM_NUMBER && a.number != b.number) ||
            (a.kind == DATUM_STRING && !same(a.string, b.string)))
            return false;
    }
    return true;
}

void choose_points(Trial *trial, bool with_ties) {
    const Op *op = trial->meaning;
    OpTest test = lower_samples(trial);
    Sample previous;
    bool has_previous = false;
    int complex_count = !test.is_real_only && takes_complex(trial) ? COUNT_OF(complex_places) : 0;
    for (int i = 0; i < test.samples.count && i < MOST_SAMPLES; i++) {
        Sample sample;
        if (!read_sample(trial, test.samples.items[i], &sample) ||
            (has_previous && are_alike(op, &sample, &previous)))
            continue;
        previous = sample;
        has_previous = true;
        add_real_points(trial, &sample, i == 0);
        for (int round = 0; round < complex_count; round++)
            add_point(trial, draw_point(op, &sample, round, true));
        if (with_ties)
            add_ties(trial, &sample);
    }
}
