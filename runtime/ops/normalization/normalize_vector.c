/* Rows shifted to mean 0, scaled to variance 1, weighted and biased; and the gradients of that. A
 * row is gathered into a float64 buffer, measured there, and scattered to the result. */
#include "loops/vector.h"
#include "ops/normalization/residual.h"
#include "ops/normalization/routines.h"

enum { BLOCK = 64 * WIDE_LANES };

typedef real narrow __attribute__((vector_size(WIDE_LANES * sizeof(real)), aligned(sizeof(real))));

/* Sums over the values, and over the direction, which is the gradient times the weights. */
enum { VALUES, SQUARES, DIRECTION, OVERLAP, DIRECTION_SQUARES, SUMS };

typedef struct {
    const dv_normalization *work;
    const dv_normalization_space *space;
    int64_t length;
    int64_t first_element, first_weight;

    /* What gathering takes off each value and each element of the direction, and then finds. */
    double origin, direction_origin;
    double sums[SUMS];

    /* The buffer, less `offset`, is the row less its mean, over 2^exponent. */
    double mean, offset;
    int exponent;
    double squares;     /* their sum */
    double factor;      /* takes them to the standardised row */
    double eps_portion; /* eps / (variance + eps) */

    /* The gradient is (direction - direction_offset + multiple * (values - offset)) * slope. */
    double direction_offset, multiple, slope;
} row_state;

/* ---- Gathering and scattering ---- */

/* Neighbouring elements of a row that have either a weight each, or one for all. */
typedef struct {
    const real *input, *gradient;
    real *result;
    const double *weights, *biases;
    dv_normalization_space space;
} stretch;

/* These are constants wherever they are read. A step takes a whole vector, or else one element, of
 * which each lane has a copy. */
typedef struct {
    bool scatters, is_backward, has_many_weights, is_whole;
} manner;

INLINE wide read_reals(const real *source, manner how) {
    return how.is_whole ? widened(source) : *source - (wide){0};
}

INLINE wide read_doubles(const double *source, manner how) {
    return how.is_whole ? *(const wide *)source : *source - (wide){0};
}

INLINE wide read_parameter(const double *source, int64_t i, manner how) {
    return how.has_many_weights ? read_doubles(source + i, how) : *source - (wide){0};
}

INLINE void write_reals(real *target, wide values, manner how) {
    if (how.is_whole)
        *(narrow *)target = __builtin_convertvector(values, narrow);
    else
        *target = (real)values[0];
}

INLINE void write_doubles(double *target, wide values, manner how) {
    if (how.is_whole)
        *(wide *)target = values;
    else
        *target = values[0];
}

INLINE void gather(const row_state *row, const stretch *at, int64_t i, manner how, wide *sums) {
    wide value = read_reals(at->input + i, how) - row->origin;
    write_doubles(at->space.values + i, value, how);
    sums[VALUES] += value;
    sums[SQUARES] += value * value;
    if (!how.is_backward)
        return;
    wide direction = read_reals(at->gradient + i, how) * read_parameter(at->weights, i, how) -
                     row->direction_origin;
    write_doubles(at->space.direction + i, direction, how);
    sums[DIRECTION] += direction;
    sums[OVERLAP] += direction * value;
    sums[DIRECTION_SQUARES] += direction * direction;
}

/* A single weight's gradient and its bias's gather in `sums`. */
INLINE void scatter(const row_state *row, const stretch *at, int64_t i, manner how, wide *sums) {
    wide value = read_doubles(at->space.values + i, how) - row->offset;
    wide standardized = value * row->factor;
    if (!how.is_backward) {
        wide weight = read_parameter(at->weights, i, how),
             bias = read_parameter(at->biases, i, how);
        write_reals(at->result + i, standardized * weight + bias, how);
        return;
    }
    wide gradient = read_reals(at->gradient + i, how);
    wide direction = read_doubles(at->space.direction + i, how) - row->direction_offset;
    write_reals(at->result + i, (direction + row->multiple * value) * row->slope, how);
    if (how.has_many_weights) {
        double *weight = at->space.weight_totals + i, *bias = at->space.bias_totals + i;
        write_doubles(weight, read_doubles(weight, how) + gradient * standardized, how);
        write_doubles(bias, read_doubles(bias, how) + gradient, how);
    } else {
        sums[OVERLAP] += gradient * standardized;
        sums[DIRECTION] += gradient;
    }
}

INLINE void step(const row_state *row, const stretch *at, int64_t i, manner how, wide *sums) {
    if (how.scatters)
        scatter(row, at, i, how, sums);
    else
        gather(row, at, i, how, sums);
}

/* The state is a copy, so that no store can seem to change it. */
INLINE void visit_stretch(row_state row, stretch at, int64_t length, manner how, double *totals) {
    wide even[SUMS] = {0}, odd[SUMS] = {0}, rest[SUMS] = {0};
    int64_t i = 0;
    for (how.is_whole = true; i + (int64_t)2 * WIDE_LANES <= length; i += (int64_t)2 * WIDE_LANES) {
        step(&row, &at, i, how, even);
        step(&row, &at, i + WIDE_LANES, how, how.is_backward ? even : odd);
    }
    for (how.is_whole = false; i < length; i++)
        step(&row, &at, i, how, rest);
    UNROLLED for (int sum = 0; sum < SUMS; sum++) {
        totals[sum] += total_of(even[sum] + odd[sum]) + rest[sum][0];
    }
}

INLINE void visit_row(row_state *row, manner how) {
    const dv_normalization *work = row->work;
    int64_t group_length = work->channels * work->run;
    int64_t length = how.has_many_weights ? work->channels : work->run;
    for (int64_t done = 0, sample = 0; done < row->length; sample++) {
        int64_t element = row->first_element + sample * work->groups * group_length;
        for (int64_t weight = row->first_weight, end = done + group_length; done < end;
             done += length, element += length, weight++) {
            stretch at = {.input = (const real *)work->input + element,
                          .result = (real *)work->result + element,
                          .weights = work->weights + weight,
                          .space.values = row->space->values + done};
            if (how.is_backward) {
                at.gradient = (const real *)work->gradient + element;
                at.space.direction = row->space->direction + done;
                at.space.weight_totals = row->space->weight_totals + weight;
                at.space.bias_totals = row->space->bias_totals + weight;
            } else {
                at.biases = work->biases + weight;
            }
            double totals[SUMS] = {0};
            visit_stretch(*row, at, length, how, how.scatters ? totals : row->sums);
            if (how.scatters && how.is_backward && !how.has_many_weights) {
                *at.space.weight_totals += totals[OVERLAP];
                *at.space.bias_totals += totals[DIRECTION];
            }
        }
    }
}

INLINE void visit_in_manner(row_state *row, bool scatters) {
    bool has_many_weights = row->work->run == 1;
    if (row->work->gradient && has_many_weights)
        visit_row(row, (manner){scatters, .is_backward = true, .has_many_weights = true});
    else if (row->work->gradient)
        visit_row(row, (manner){scatters, .is_backward = true});
    else if (has_many_weights)
        visit_row(row, (manner){scatters, .has_many_weights = true});
    else
        visit_row(row, (manner){.scatters = scatters});
}

static OUT_OF_LINE void gather_row(row_state *row) {
    visit_in_manner(row, false);
}

static OUT_OF_LINE void scatter_row(row_state *row) {
    visit_in_manner(row, true);
}

/* ---- Passes over the buffer ---- */

/* The operands of one pass, which updates `values` and adds up a term of each. */
typedef struct {
    double *values;
    const double *other;
    double amount;
} pass;

/* STEP takes the type that it works on, a vector or one element, and gives the term. Pairwise. */
#define DEFINE_PASS(name, STEP)                                                    \
    static OUT_OF_LINE double name(const pass *operands, int64_t i, int64_t end) { \
        if (end - i > BLOCK) {                                                     \
            int64_t middle = i + (end - i) / BLOCK * (BLOCK / 2);                  \
            return name(operands, i, middle) + name(operands, middle, end);        \
        }                                                                          \
        const pass on = *operands;                                                 \
        wide even = {0}, odd = {0};                                                \
        while (i + (int64_t)2 * WIDE_LANES <= end) {                               \
            even += STEP(wide);                                                    \
            i += WIDE_LANES;                                                       \
            odd += STEP(wide);                                                     \
            i += WIDE_LANES;                                                       \
        }                                                                          \
        double total = 0;                                                          \
        for (; i < end; i++)                                                       \
            total += STEP(double);                                                 \
        return total + total_of(even + odd);                                       \
    }

INLINE double squared_double(double x) {
    return x * x;
}

INLINE wide squared_wide(wide x) {
    return x * x;
}

#define AT(T, array) (*(T *)(on.array + i))
#define SUBTRACT(T) (AT(T, values) -= on.amount)
#define SUBTRACT_AND_SQUARE(T) squared_##T(SUBTRACT(T))
#define SUBTRACT_AND_MULTIPLY(T) (SUBTRACT(T) * AT(const T, other))
#define PROJECT_AND_SQUARE(T) squared_##T(AT(T, values) -= on.amount * AT(const T, other))

DEFINE_PASS(subtract_and_sum, SUBTRACT)
DEFINE_PASS(subtract_and_sum_squares, SUBTRACT_AND_SQUARE)
DEFINE_PASS(subtract_and_dot, SUBTRACT_AND_MULTIPLY)
DEFINE_PASS(project_and_sum_squares, PROJECT_AND_SQUARE)

/* ---- Measuring ---- */

/* Returns the variance plus eps, in the units of the buffer. */
static double set_squares(row_state *row, double squares, double eps) {
    double total = squares / (double)row->length + eps;
    row->squares = squares;
    row->factor = 1 / sqrt(total);
    row->eps_portion = eps / total;
    return total;
}

/* Whether all values but one are equal, next to the spread of the row. Two of any three then are.
 */
static bool has_outlier(const row_state *row) {
    const double *values = row->space->values, near = 0x1p-32 * row->squares;
    if (row->length < 3)
        return false;
    double usual = squared_double(values[0] - values[1]) < near ? values[0] : values[2];
    int far = 0;
    for (int64_t i = 0; i < row->length && far < 2; i++)
        far += !(squared_double(values[i] - usual) < near);
    return far == 1;
}

/* The sums of one pass give a float32 row all its digits, unless most of their own cancel. */
static bool measure_from_sums(row_state *row) {
    const double *sums = row->sums, least_left = 0x1p-10;
    bool is_centred = row->work->is_centred;
    double offset = is_centred ? sums[VALUES] / (double)row->length : 0;
    double squares = sums[SQUARES] - offset * sums[VALUES];
    if (!(squares > least_left * sums[SQUARES]))
        return false;
    set_squares(row, squares, row->work->eps);
    if (row->work->gradient) {
        double direction_offset = sums[DIRECTION] / (double)row->length;
        double overlap = sums[OVERLAP] - offset * sums[DIRECTION], multiple = overlap / squares;
        double left =
            sums[DIRECTION_SQUARES] - direction_offset * sums[DIRECTION] - multiple * overlap;
        if (!is_centred || !(left > least_left * sums[DIRECTION_SQUARES]) || has_outlier(row))
            return false;
        row->direction_offset = direction_offset;
        row->multiple = multiple * (row->eps_portion - 1);
        row->slope = row->factor;
    }
    row->offset = offset;
    row->mean = row->origin + offset;
    return true;
}

/* Returns the mean that is yet to be taken off, which is 0 if rows are not centred. Taking the
 * first element off first makes a constant row exactly zero, and keeps the rounding of a large mean
 * out of a small spread. */
static double start_centring(const row_state *row, double *values) {
    if (!row->work->is_centred)
        return 0;
    return subtract_and_sum(&(pass){values, .amount = values[0]}, 0, row->length) /
           (double)row->length;
}

/* Returns as set_squares does. */
static double measure_buffer(row_state *row, double eps) {
    double *values = row->space->values, first = row->work->is_centred ? values[0] : 0;
    pass operands = {values, .amount = start_centring(row, values)};
    row->mean = row->origin + first + operands.amount;
    return set_squares(row, subtract_and_sum_squares(&operands, 0, row->length), eps);
}

static void measure_in_any_range(row_state *row) {
    double *values = row->space->values, eps = row->work->eps, total = measure_buffer(row, eps);
    if (total > 0x1p-900 && total < 0x1p900)
        return;
    row->origin = 0;
    gather_row(row);
    double largest = sqrt(fabs(eps));
    for (int64_t i = 0; i < row->length; i++)
        largest = fmax(largest, fabs(values[i]));
    if (largest > 0 && isfinite(largest))
        row->exponent = ilogb(largest);
    for (int64_t i = 0; i < row->length; i++)
        values[i] = ldexp(values[i], -row->exponent);
    measure_buffer(row, ldexp(eps, -2 * row->exponent));
}

/* Takes its mean, and the multiple of the row that is returned, out of the direction. */
static double remove_row(const row_state *row, double *squares_left) {
    double *direction = row->space->direction;
    pass operands = {direction, row->space->values, start_centring(row, direction)};
    double overlap = subtract_and_dot(&operands, 0, row->length);
    operands.amount = row->squares > 0 ? overlap / row->squares : 0;
    *squares_left = project_and_sum_squares(&operands, 0, row->length);
    return operands.amount;
}

/* Whether the gradient has an element that is all but lost beside the multiple that was removed. */
static bool has_lost_element(const row_state *row, double multiple) {
    double least = 0x1p-32 * fabs(multiple) * sqrt(row->squares / (double)row->length);
    double kept = multiple * row->eps_portion;
    for (int64_t i = 0; i < row->length; i++)
        if (fabs(row->space->direction[i] + kept * row->space->values[i]) < least)
            return true;
    return false;
}

/* As remove_row, but slowly, and from elements that no subtraction has rounded. */
static double remove_row_exactly(const row_state *row) {
    row_state whole = *row;
    whole.origin = whole.direction_origin = 0;
    gather_row(&whole);
    for (int64_t i = 0; row->exponent != 0 && i < row->length; i++)
        row->space->values[i] = ldexp(row->space->values[i], -row->exponent);
    return dv_remove_fitted_line(row->space->values, row->space->direction, row->length);
}

/* Stretching a row changes its result only through eps, so that direction keeps just the portion
 * that eps has of the variance. Taking it out whole and putting that back avoids computing the
 * portion as a difference. A second pass clears the rounding error of the first. That matters if
 * little else was there, or if one element makes up nearly all of a row. In a centred row, the
 * subtraction of the mean has by then rounded away what is left in either case. */
static void project_direction(row_state *row) {
    double left = 0, multiple = remove_row(row, &left);
    bool is_little_left = left < 0x1p-20 * multiple * multiple * row->squares;
    if (!row->work->is_centred || is_little_left)
        multiple += remove_row(row, &left);
    if (row->work->is_centred && row->length > 2 && isfinite(multiple) &&
        (has_outlier(row) || (is_little_left && has_lost_element(row, multiple))))
        multiple = remove_row_exactly(row);
    multiple *= row->eps_portion;
    /* A row that can move in one direction only leaves nothing but rounding error. */
    double *direction = row->space->direction;
    if (row->length - row->work->is_centred == 1 && row->squares > 0)
        memset(direction, 0, (size_t)row->length * sizeof *direction);
    row->multiple = row->exponent == 0 ? multiple : 0;
    row->slope = row->exponent == 0 ? row->factor : 1;
    /* The inverse deviation may be out of range where the gradient is not. */
    for (int64_t i = 0; row->exponent != 0 && i < row->length; i++)
        direction[i] =
            ldexp((direction[i] + multiple * row->space->values[i]) * row->factor, -row->exponent);
}

static real unscaled(double value, int exponent) {
    return (real)(exponent == 0 ? value : ldexp(value, exponent));
}

void VARIANT(normalize_row)(const dv_normalization *work, const dv_normalization_space *space,
                            int64_t index) {
    int64_t group = index % work->groups, outer = index / work->groups;
    int64_t sample = work->pools_samples ? outer * work->samples : outer;
    row_state row = {
        .work = work,
        .space = space,
        .length = dv_normalized_length(work),
        .first_element = (sample * work->groups + group) * work->channels * work->run,
        .first_weight = (sample / work->samples * work->groups + group) * work->channels,
    };
    if (work->is_centred)
        row.origin = ((const real *)work->input)[row.first_element];
    if (work->is_centred && work->gradient)
        row.direction_origin =
            ((const real *)work->gradient)[row.first_element] * work->weights[row.first_weight];
    gather_row(&row);
    if (sizeof(real) == sizeof(double) || !measure_from_sums(&row)) {
        measure_in_any_range(&row);
        if (work->gradient)
            project_direction(&row);
    }
    scatter_row(&row);
    if (work->gradient)
        return;
    ((real *)work->means)[index] = unscaled(row.mean, row.exponent);
    ((real *)work->inverse_deviations)[index] = unscaled(row.factor, -row.exponent);
    ((real *)work->variances)[index] =
        unscaled(row.squares / (double)(row.length - 1), 2 * row.exponent);
}
