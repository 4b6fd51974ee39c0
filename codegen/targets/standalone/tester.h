/* Tests each function on random inputs. Every derivative is reduced to one number along random
 * directions, which is compared with finite differences of the op, and with the other derivatives.
 * Usage: PROGRAM [OP]... */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { DV_BOOL, DV_UINT8, DV_INT32, DV_INT64, DV_FLOAT32, DV_FLOAT64 } dv_type;
enum {
    DV_VALUE,
    DV_VJP,
    DV_JVP,
    DV_JACOBIAN,
    DV_HESSIAN,
    DV_SPARSE_JACOBIAN,
    DV_SPARSE_HESSIAN,
    DV_FUNCTIONS
};
enum { DV_POINTS = 3, DV_MOST_POINTS = 24, DV_GUARD = 32 };

typedef struct {
    const char *name; /* NULL after the last */
    dv_type type;
    long count;
    bool has_range;
    double low, high;
} dv_array;

typedef struct {
    void **arguments, **seeds, **results, **answers, *work;
} dv_call;

typedef struct {
    const int32_t *starts, *rows;
} dv_pattern;

typedef struct {
    const char *name;
    const dv_array *arguments, *results;
    const int *wrt;
    int wrt_count;
    size_t work_bytes;
    bool is_surrogate; /* its gradient is not meant to be the op's slope */
    int (*functions[DV_FUNCTIONS])(const dv_call *);
    dv_pattern jacobian, hessian;
} dv_subject;

/* Memory that lasts for one point. Each block ends in bytes that must stay as they are. */
typedef struct dv_block {
    struct dv_block *next;
    unsigned char *bytes;
    size_t size;
} dv_block;

typedef struct {
    const dv_subject *op;
    dv_block *blocks;
    uint64_t random;
    dv_type type;
    long rows, columns;
    dv_call call;
    double *point, *along, *across, *weights; /* the last has a number for each row */
    int status;                               /* the last that was not 0 */
    bool has_failed;
} dv_trial;

/* Its bytes read as NaN, which shows an output that is left unwritten. */
static void *dv_take(dv_trial *trial, size_t size) {
    dv_block *block = (dv_block *)malloc(sizeof *block);
    unsigned char *bytes = (unsigned char *)malloc(size + DV_GUARD);
    if (!block || !bytes) {
        fprintf(stderr, "%s: out of memory\n", trial->op->name);
        exit(2);
    }
    block->next = trial->blocks;
    block->bytes = bytes;
    block->size = size;
    trial->blocks = block;
    return memset(bytes, 0xFF, size + DV_GUARD);
}

static void dv_release(dv_trial *trial) {
    while (trial->blocks) {
        dv_block *block = trial->blocks;
        for (size_t i = 0; i < DV_GUARD && !trial->has_failed; i++)
            if ((trial->has_failed = block->bytes[block->size + i] != 0xFF))
                printf("%s: a function writes past the end of an array\n", trial->op->name);
        trial->blocks = block->next;
        free(block->bytes);
        free(block);
    }
}

static double dv_uniform(dv_trial *trial, double low, double high) {
    trial->random = trial->random * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * ((double)(trial->random >> 40) / 16777216.0);
}

static double *dv_random_vector(dv_trial *trial, long count) {
    double *vector = (double *)dv_take(trial, (size_t)count * sizeof(double));
    for (long i = 0; i < count; i++)
        vector[i] = dv_uniform(trial, -1, 1);
    return vector;
}

static double dv_get(dv_type type, const void *array, long i) {
    return type == DV_FLOAT32 ? (double)((const float *)array)[i] : ((const double *)array)[i];
}

static void dv_set(dv_type type, void *array, long i, double value) {
    if (type == DV_FLOAT64)
        ((double *)array)[i] = value;
    else if (type == DV_FLOAT32)
        ((float *)array)[i] = (float)value;
    else if (type == DV_INT64)
        ((int64_t *)array)[i] = (int64_t)value;
    else if (type == DV_INT32)
        ((int32_t *)array)[i] = (int32_t)value;
    else
        ((uint8_t *)array)[i] = (uint8_t)value;
}

static void *dv_take_array(dv_trial *trial, dv_type type, long count) {
    static const size_t sizes[] = {1, 1, 4, 8, 4, 8};
    return dv_take(trial, (size_t)count * sizes[type]);
}

static int dv_length(const dv_array *arrays) {
    int length = 0;
    while (arrays[length].name)
        length++;
    return length;
}

/* Each tensor that is differentiated, or each floating result, by its position; NULL past the last.
 */
static const dv_array *dv_part(const dv_subject *op, bool is_result, int position) {
    const dv_array *result = op->results;
    if (!is_result)
        return position < op->wrt_count ? &op->arguments[op->wrt[position]] : NULL;
    while (result->name && (result->type < DV_FLOAT32 || position-- > 0))
        result++;
    return result->name ? result : NULL;
}

/* An array for each part, with the vector's numbers if there is one. */
static void **dv_split(dv_trial *trial, bool is_result, const double *vector) {
    const dv_subject *op = trial->op;
    void **arrays =
        (void **)dv_take(trial, (size_t)(op->wrt_count + dv_length(op->results)) * sizeof(void *));
    const dv_array *part;
    for (int i = 0; (part = dv_part(op, is_result, i)); i++) {
        arrays[i] = dv_take_array(trial, part->type, part->count);
        for (long j = 0; vector && j < part->count; j++)
            dv_set(part->type, arrays[i], j, *vector++);
    }
    return arrays;
}

/* A sum, and the root of the sum of its terms' squares, by which its rounding goes. */
typedef struct {
    double value, squares;
} dv_sum;

static void dv_add(dv_sum *sum, double term) {
    sum->value += term;
    sum->squares += term * term;
}

/* The arrays are those of the parts, or with `are_results` those of all the results. */
static dv_sum dv_dot(const dv_trial *trial, bool is_result, void **arrays, bool are_results,
                     const double *vector) {
    dv_sum sum = {0, 0};
    const dv_array *part;
    for (int i = 0; (part = dv_part(trial->op, is_result, i)); i++)
        for (long j = 0; j < part->count; j++)
            dv_add(&sum,
                   *vector++ *
                       dv_get(part->type, arrays[are_results ? part - trial->op->results : i], j));
    return sum;
}

/* Later points lie in other ranges, for an op that is not defined in the first. */
static void dv_choose_point(dv_trial *trial, int attempt) {
    static const double lows[] = {-0.9, 0.1, 1.1}, highs[] = {0.9, 0.9, 2};
    const dv_subject *op = trial->op;
    int range = attempt / (DV_MOST_POINTS / 3);
    dv_call *call = &trial->call;
    call->arguments = (void **)dv_take(trial, (size_t)dv_length(op->arguments) * sizeof(void *));
    call->results = (void **)dv_take(trial, (size_t)dv_length(op->results) * sizeof(void *));
    call->work = dv_take(trial, op->work_bytes);
    for (const dv_array *array = op->arguments; array->name; array++) {
        bool is_real = array->type >= DV_FLOAT32;
        double low = array->has_range ? array->low : is_real ? lows[range] : 0;
        double high = array->has_range ? array->high : is_real ? highs[range] : 2 - attempt % 2;
        void *items = call->arguments[array - op->arguments] =
            dv_take_array(trial, array->type, array->count);
        for (long i = 0; i < array->count; i++)
            dv_set(array->type, items, i, low == high ? low : dv_uniform(trial, low, high));
    }
    for (const dv_array *array = op->results; array->name; array++)
        call->results[array - op->results] = dv_take_array(trial, array->type, array->count);
    double *next = trial->point = dv_random_vector(trial, trial->columns);
    for (int i = 0; i < op->wrt_count; i++)
        for (long j = 0; j < op->arguments[op->wrt[i]].count; j++)
            *next++ = dv_get(trial->type, call->arguments[op->wrt[i]], j);
    trial->along = dv_random_vector(trial, trial->columns);
    trial->across = dv_random_vector(trial, trial->columns);
    trial->weights = dv_random_vector(trial, trial->rows);
}

static void dv_move(dv_trial *trial, double along, double across) {
    const dv_subject *op = trial->op;
    long at = 0;
    for (int i = 0; i < op->wrt_count; i++)
        for (long j = 0; j < op->arguments[op->wrt[i]].count; j++, at++)
            dv_set(trial->type, trial->call.arguments[op->wrt[i]], j,
                   trial->point[at] + along * trial->along[at] + across * trial->across[at]);
}

static dv_sum dv_matrix_sum(dv_trial *trial, int function, const void *entries) {
    bool is_hessian = function == DV_HESSIAN || function == DV_SPARSE_HESSIAN;
    const dv_pattern *pattern = function < DV_SPARSE_JACOBIAN ? NULL
                                : is_hessian                  ? &trial->op->hessian
                                                              : &trial->op->jacobian;
    const double *left = is_hessian ? trial->across : trial->weights;
    long rows = is_hessian ? trial->columns : trial->rows;
    dv_sum sum = {0, 0};
    for (long column = 0; column < trial->columns; column++) {
        for (long at = pattern ? pattern->starts[column] : 0;
             at < (pattern ? pattern->starts[column + 1] : rows); at++) {
            long row = pattern ? pattern->rows[at] : at;
            double entry =
                dv_get(trial->type, entries, pattern ? at : row * trial->columns + column);
            dv_add(&sum, left[row] * entry * trial->along[column]);
            if (pattern && is_hessian && row != column)
                dv_add(&sum, left[column] * entry * trial->along[row]);
        }
    }
    return sum;
}

/* The weighted sum of the results; its slope along one direction; or that slope's along the other.
 * NaN if the function gives a status. */
static dv_sum dv_measure(dv_trial *trial, int function) {
    const dv_subject *op = trial->op;
    dv_call call = trial->call;
    dv_sum failed = {(double)NAN, (double)NAN};
    void *entries = NULL;
    if (function >= DV_JACOBIAN)
        entries = dv_take_array(trial, trial->type,
                                function == DV_JACOBIAN ? trial->rows * trial->columns
                                : function == DV_HESSIAN
                                    ? trial->columns * trial->columns
                                    : (function == DV_SPARSE_JACOBIAN ? op->jacobian : op->hessian)
                                          .starts[trial->columns]);
    if (function != DV_VALUE) {
        call.seeds =
            dv_split(trial, function != DV_JVP, function == DV_JVP ? trial->along : trial->weights);
        call.answers = entries ? &entries : dv_split(trial, function == DV_JVP, NULL);
    }
    int status = op->functions[function](&call);
    if (status != 0) {
        trial->status = status;
        return failed;
    }
    return entries                ? dv_matrix_sum(trial, function, entries)
           : function == DV_VALUE ? dv_dot(trial, true, call.results, true, trial->weights)
                                  : dv_dot(trial, function == DV_JVP, call.answers, false,
                                           function == DV_JVP ? trial->weights : trial->along);
}

static double dv_epsilon(const dv_trial *trial) {
    return trial->type == DV_FLOAT32 ? 1.2e-7 : 2.3e-16;
}

/* Central differences of the value, or of a slope across; mixed ones of the value if there is none.
 */
static dv_sum dv_difference(dv_trial *trial, int order, int slope, double step) {
    dv_sum sum = {0, 0};
    bool is_mixed = order == 2 && slope == DV_VALUE;
    for (int corner = 0; corner < (is_mixed ? 4 : 2); corner++) {
        double first = corner & 1 ? step : -step, second = corner & 2 ? step : -step;
        dv_move(trial, order == 1 ? first : is_mixed ? second : 0, order == 1 ? 0 : first);
        dv_sum measured = dv_measure(trial, order == 1 ? DV_VALUE : slope);
        double divisor = is_mixed ? 4 * first * second : 2 * first;
        sum.value += measured.value / divisor;
        sum.squares += measured.squares / (divisor * divisor);
    }
    dv_move(trial, 0, 0);
    return sum;
}

/* The best estimate over steps of several sizes, each judged by how it differs from the next. */
static double dv_estimate(dv_trial *trial, int order, int slope, double *error) {
    double best = (double)NAN, step = 0.03;
    dv_sum wide = dv_difference(trial, order, slope, step);
    *error = (double)INFINITY;
    for (int i = 0; i < (trial->type == DV_FLOAT32 ? 7 : 13); i++) {
        dv_sum narrow = dv_difference(trial, order, slope, step /= 3);
        double doubt =
            fabs(narrow.value - wide.value) + 8 * dv_epsilon(trial) * sqrt(narrow.squares);
        if (doubt < *error) {
            *error = doubt;
            best = narrow.value;
        }
        wide = narrow;
    }
    return best;
}

typedef enum { DV_AGREES, DV_DIFFERS, DV_UNCLEAR } dv_verdict;

static const char *const dv_function_names[] = {
    "value", "vjp", "jvp", "jacobian", "hessian", "sparse_jacobian", "sparse_hessian"};

static bool dv_is_near(const dv_trial *trial, dv_sum first, dv_sum second) {
    return fabs(first.value - second.value) <= (trial->type == DV_FLOAT32 ? 1e-3 : 1e-9) *
                                                   (sqrt(first.squares + second.squares) + 1e-6);
}

/* Whether the functions of one order agree among themselves, and with the op's differences. */
static dv_verdict dv_judge(dv_trial *trial, int order, dv_sum value, char *problem, size_t room) {
    const dv_subject *op = trial->op;
    int slope = DV_VALUE, first = DV_VALUE;
    dv_sum found = {0, 0};
    for (int function = DV_FUNCTIONS - 1; function > DV_VALUE; function--) {
        bool is_second = function == DV_HESSIAN || function == DV_SPARSE_HESSIAN;
        slope = op->functions[function] && !is_second ? function : slope;
        if (!op->functions[function] || is_second != (order == 2))
            continue;
        dv_sum own = dv_measure(trial, function);
        const char *name = dv_function_names[function];
        snprintf(problem, room, "the %s gives another value than the op", name);
        if (!dv_is_near(trial, value,
                        dv_dot(trial, true, trial->call.results, true, trial->weights)))
            return DV_DIFFERS;
        snprintf(problem, room, "the %s gives %.9g, but the %s %.9g", name, own.value,
                 dv_function_names[first], found.value);
        if (first && !dv_is_near(trial, own, found))
            return DV_DIFFERS;
        first = function;
        found = own;
    }
    if (!first || op->is_surrogate)
        return DV_AGREES;
    double error, expected = dv_estimate(trial, order, slope, &error);
    dv_measure(trial, DV_VALUE);
    snprintf(problem, room, "the %s gives %.9g, but finite differences %.9g",
             dv_function_names[first], found.value, expected);
    double size = fabs(expected) + sqrt(found.squares);
    if (!(error <= 0.02 * size) && !(found.squares == 0 && expected == 0))
        return isfinite(found.value) || !isfinite(expected) ? DV_UNCLEAR : DV_DIFFERS;
    return fabs(found.value - expected) <= 4 * error + 1000 * dv_epsilon(trial) * size ? DV_AGREES
                                                                                       : DV_DIFFERS;
}

/* A point may lie next to a kink, where differences mislead, so one in four may differ. */
static bool dv_test(const dv_subject *op) {
    dv_trial trial;
    int counts[3] = {0, 0, 0};
    char problem[200] = "", latest[200] = "";
    const dv_array *part;
    memset(&trial, 0, sizeof trial);
    trial.op = op;
    for (int is_result = 0; is_result < 2; is_result++) {
        for (int i = 0; (part = dv_part(op, is_result, i)); i++) {
            *(is_result ? &trial.rows : &trial.columns) += part->count;
            trial.type = part->type;
        }
    }
    for (int attempt = 0;
         attempt < DV_MOST_POINTS && counts[DV_AGREES] < DV_POINTS && counts[DV_DIFFERS] < 2;
         attempt++) {
        dv_choose_point(&trial, attempt);
        dv_sum value = dv_measure(&trial, DV_VALUE);
        dv_verdict verdict = isfinite(value.value) ? DV_AGREES : DV_UNCLEAR;
        for (int order = 1; order <= 2 && verdict == DV_AGREES; order++)
            verdict = dv_judge(&trial, order, value, latest, sizeof latest);
        if (verdict == DV_DIFFERS)
            memcpy(problem, latest, sizeof problem);
        counts[verdict]++;
        dv_release(&trial);
    }
    if (counts[DV_AGREES] < DV_POINTS && *problem)
        printf("%s: %s\n", op->name, problem);
    else if (counts[DV_AGREES] < DV_POINTS && trial.status)
        printf(
            "%s: random inputs give status %d, which the header explains; if the op is not meant "
            "for them, give it a `test: {domain: ...}`\n",
            op->name, trial.status);
    else if (counts[DV_AGREES] < DV_POINTS)
        printf(
            "%s: random inputs give NaN or no clear slope; give the op a `test: {domain: ...}`\n",
            op->name);
    return counts[DV_AGREES] == DV_POINTS && !trial.has_failed;
}

static int dv_test_all(const dv_subject *ops, int count, char **names, int name_count) {
    int tested = 0, passed = 0;
    for (int i = 0; i < count; i++) {
        bool is_chosen = name_count == 0;
        for (int j = 0; j < name_count; j++)
            is_chosen |= strcmp(names[j], ops[i].name) == 0;
        tested += is_chosen;
        passed += is_chosen && dv_test(&ops[i]);
    }
    printf("%d of %d ops pass\n", passed, tested);
    return tested == 0 || passed < tested;
}
