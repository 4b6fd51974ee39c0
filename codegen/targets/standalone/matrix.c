/* Jacobians and Hessians; a Hessian is the Jacobian of a gradient. A small one is read off the
 * backward pass, which is linear in its seeds. A large one is a loop over its rows or its columns,
 * whichever are fewer, and those that share no non-zero are computed together. */
#include "targets/standalone/export.h"

#include <stdlib.h>

static int64_t row_count(const Job *job) {
    return is_hessian(job->product) ? job->export->columns : job->export->rows;
}

static int compare_coefficients(const void *left, const void *right) {
    const Coefficient *pair[] = {left, right};
    return pair[0]->result != pair[1]->result ? pair[0]->result - pair[1]->result
                                              : pair[0]->seed - pair[1]->seed;
}

static void sort_by_columns(Coefficients coefficients) {
    if (coefficients.count)
        qsort(coefficients.items, (size_t)coefficients.count, sizeof(Coefficient),
              compare_coefficients);
}

Pattern compress(Arena *arena, const Export *export, Product product, Coefficients coefficients) {
    Pattern pattern = {0};
    sort_by_columns(coefficients);
    for (int column = 0, next = 0; column <= export->columns; column++) {
        PUSH(arena, pattern.starts, pattern.rows.count);
        for (; next < coefficients.count && coefficients.items[next].result == column; next++)
            if (!is_hessian(product) || coefficients.items[next].seed <= column)
                PUSH(arena, pattern.rows, coefficients.items[next].seed);
    }
    return pattern;
}

/* ---- As scalars ---- */

static void add_arrays(Tracer *tracer, Arrays *arrays, Tensors tensors) {
    EACH(tensor, tensors)
        PUSH(tracer->arena, *arrays, elements_of(tracer, tensor));
}

static Scalars joined_scalars(Arena *arena, const Scalars *parts, int count) {
    Scalars all = {0};
    for (int i = 0; i < count; i++)
        EACH(scalar, parts[i])
            PUSH(arena, all, scalar);
    return all;
}

/* Stores the elements of the outputs that the job has so far. */
static LinearFunction flatten_backward_pass(Job *job, Scalars **outputs) {
    Tracer *tracer = job->tracer;
    Tensors seeds = {0};
    EACH(output, job->trace.outputs)
        PUSH(tracer->arena, seeds, input_tensor(tracer, "seed", output->dtype, output->shape));
    Arrays arrays = {0};
    add_arrays(tracer, &arrays, seeds);
    add_arrays(tracer, &arrays, pull_back(tracer, &job->trace, seeds));
    EACH(output, job->outputs)
        PUSH(tracer->arena, arrays, output.array);
    check_work(tracer);
    job->status = tracer->context.status;
    Scalars *elements = flatten_arrays(tracer->graph, arrays, &job->status);
    *outputs = elements + seeds.count + job->trace.inputs.count;
    return (LinearFunction){
        .seeds = joined_scalars(tracer->arena, elements, seeds.count),
        .results = joined_scalars(tracer->arena, elements + seeds.count, job->trace.inputs.count),
        .is_symmetric = is_hessian(job->product),
        .budget = (int)tracer->work_limit};
}

void find_matrix_pattern(Job *job) {
    Scalars *outputs = NULL;
    LinearFunction function = flatten_backward_pass(job, &outputs);
    find_pattern(job->tracer->graph, &function, &job->coefficients);
}

/* A check in a formula may read the seeds, which the finished function does not have. */
static bool reads_seeds(Graph *graph, const LinearFunction *function, Scalar *status) {
    Coefficients found = {0};
    find_pattern(graph, &(LinearFunction){.seeds = function->seeds, .results = SCALARS(status)},
                 &found);
    return found.count > 0;
}

static void put_element(Job *job, Memory *memory, int64_t place, Scalar *value) {
    add_store(job->tracer->graph, job->body, memory, integer_scalar(job->tracer->graph, place),
              JOIN_REPLACE, value);
}

static void store_nonzeros(Job *job, Memory *memory, Scalar *zero) {
    const Pattern *pattern = &job->export->patterns[job->product];
    const Coefficient *next = job->coefficients.items;
    int left = job->coefficients.count;
    for (int column = 0; column < job->export->columns; column++) {
        for (int at = pattern->starts.items[column]; at < pattern->starts.items[column + 1]; at++) {
            bool is_found =
                left > 0 && next->result == column && next->seed == pattern->rows.items[at];
            put_element(job, memory, at, is_found ? next++->value : zero);
            left -= is_found;
        }
    }
    if (left > 0)
        fail(job->tracer, "an entry is outside its pattern");
}

static void store_dense(Job *job, Memory *memory, Scalar *zero) {
    enum { FEW_ZEROS = 256 };
    Graph *graph = job->tracer->graph;
    int64_t columns = job->export->columns;
    int64_t entries = (int64_t)job->coefficients.count * (is_hessian(job->product) ? 2 : 1);
    bool *is_stored =
        memory->count - entries <= FEW_ZEROS ? NEW_ARRAY(graph->arena, bool, memory->count) : NULL;
    if (!is_stored) {
        Scalar *place = new_counter(graph, 0, memory->count - 1);
        add_nest(graph, job->body,
                 &(Kernel){.axes = {{place, integer_scalar(graph, memory->count)}},
                           .rank = 1,
                           .kept = 1,
                           .value = zero,
                           .memory = memory,
                           .place = place});
    }
    EACH(entry, job->coefficients) {
        int64_t places[] = {entry.seed * columns + entry.result,
                            entry.result * columns + entry.seed};
        for (int i = 0; i < 1 + (is_hessian(job->product) && entry.seed != entry.result); i++) {
            put_element(job, memory, places[i], entry.value);
            if (is_stored)
                is_stored[places[i]] = true;
        }
    }
    for (int64_t place = 0; is_stored && place < memory->count; place++)
        if (!is_stored[place])
            put_element(job, memory, place, zero);
}

void build_flat_matrix(Job *job) {
    Tracer *tracer = job->tracer;
    Graph *graph = tracer->graph;
    Scalars *outputs = NULL;
    LinearFunction function = flatten_backward_pass(job, &outputs);
    if (reads_seeds(graph, &function, job->status) ||
        !find_coefficients(graph, &function, &job->coefficients))
        fail(tracer, "its matrix cannot be read off its backward pass");
    sort_by_columns(job->coefficients);
    job->body = NEW(tracer->arena, Sequence);
    for (int i = 0; i < job->outputs.count; i++)
        for (int place = 0; place < outputs[i].count; place++)
            put_element(job, job->outputs.items[i].memory, place, outputs[i].items[place]);
    (is_sparse(job->product) ? store_nonzeros : store_dense)(
        job, output_memory(tracer, &LAST(job->ports)), constant_scalar(graph, tracer->real, 0));
}

/* ---- In loops ---- */

typedef struct {
    const Job *job;
    bool is_reverse;
    Array *colours; /* of the rows or the columns; NULL if each has its own */
} Sweeps;

static Tensor *as_vector(Tracer *tracer, Tensor *tensor) {
    int64_t count = count_elements(tensor->shape);
    return reshaped(tracer, tensor, (Shape){&count, 1});
}

static Tensors sweep_colour(Tracer *tracer, Scalar *colour, const void *context) {
    const Sweeps *sweeps = context;
    const Trace *trace = &sweeps->job->trace;
    Graph *graph = tracer->graph;
    Tensors models = sweeps->is_reverse ? trace->outputs : trace->inputs;
    Tensors seeds = {0};
    int64_t first = 0;
    EACH(model, models) {
        Scalar *own = add_constant(
            graph, flatten_index(graph, model->shape, axes_of(graph, model->shape)), first);
        own = sweeps->colours ? read_array(graph, sweeps->colours, &own) : own;
        PUSH(
            tracer->arena, seeds,
            formula_tensor(tracer, model->dtype, model->shape, COMBINE(graph, EQUAL, own, colour)));
        first += count_elements(model->shape);
    }
    Tensors parts = (sweeps->is_reverse ? pull_back : push_forward)(tracer, trace, seeds);
    for (int i = 0; i < parts.count; i++)
        parts.items[i] = as_vector(tracer, parts.items[i]);
    Tensors line = {0};
    PUSH(tracer->arena, line, TRACE(tracer, "cat", tensors_datum(tracer, parts)));
    return line;
}

typedef struct {
    int *colours;
    int count;
} Colouring;

/* `lines[i]` has the places of the non-zeros of line i, and `crossings[j]` the lines that have one
 * at place j. Each line gets the first colour that no line which shares a place with it has. */
static Colouring colour_lines(Arena *arena, const Ints *lines, int count, const Ints *crossings) {
    Colouring colouring = {NEW_ARRAY(arena, int, count), 1};
    int *barred_for = NEW_ARRAY(arena, int, count + 1);
    for (int line = 0; line < count; line++) {
        EACH(place, lines[line])
            EACH(other, crossings[place])
                if (other < line)
                    barred_for[colouring.colours[other]] = line + 1;
        int *colour = &colouring.colours[line];
        while (barred_for[*colour] == line + 1)
            ++*colour;
        colouring.count = *colour < colouring.count ? colouring.count : *colour + 1;
    }
    return colouring;
}

static int longest(const Ints *lines, int count) {
    int most = 0;
    for (int i = 0; i < count; i++)
        most = lines[i].count > most ? lines[i].count : most;
    return most;
}

static Array *integer_table(Graph *graph, const int *items, int count) {
    Scalars constants = {0};
    for (int i = 0; i < count; i++)
        PUSH(graph->arena, constants, integer_scalar(graph, items[i]));
    return table_array(graph, SORT_INT, constants);
}

static Tensor *sparse_in_loops(Job *job) {
    Tracer *tracer = job->tracer;
    Graph *graph = tracer->graph;
    const Pattern *pattern = &job->export->patterns[job->product];
    int counts[] = {(int)job->export->columns, (int)row_count(job)};
    Ints *lines[] = {NEW_ARRAY(tracer->arena, Ints, counts[0]),
                     NEW_ARRAY(tracer->arena, Ints, counts[1])};
    for (int column = 0; column < counts[0]; column++) {
        for (int at = pattern->starts.items[column]; at < pattern->starts.items[column + 1]; at++) {
            int ends[] = {pattern->rows.items[at], column};
            for (int turn = 0; turn < 1 + (is_hessian(job->product) && ends[0] != ends[1]);
                 turn++) {
                PUSH(tracer->arena, lines[0][ends[!turn]], ends[turn]);
                PUSH(tracer->arena, lines[1][ends[turn]], ends[!turn]);
            }
        }
    }
    /* The longest row bounds the colours of the columns from below, and the other way round. */
    bool is_reverse = longest(lines[0], counts[0]) < longest(lines[1], counts[1]);
    Colouring colouring =
        colour_lines(tracer->arena, lines[is_reverse], counts[is_reverse], lines[!is_reverse]);
    Sweeps sweeps = {job, is_reverse, integer_table(graph, colouring.colours, counts[is_reverse])};
    Array *swept = elements_of(
        tracer,
        as_vector(tracer, for_each_index(tracer, colouring.count, sweep_colour, &sweeps).items[0]));
    Ints places = {0};
    for (int column = 0; column < counts[0]; column++) {
        for (int at = pattern->starts.items[column]; at < pattern->starts.items[column + 1]; at++) {
            int ends[] = {column, pattern->rows.items[at]};
            PUSH(tracer->arena, places,
                 colouring.colours[ends[is_reverse]] * counts[!is_reverse] + ends[!is_reverse]);
        }
    }
    if (swept->count > INT32_MAX)
        fail(tracer, "it has too many rows and columns that share a non-zero");
    Array *table = integer_table(graph, places.items, places.count);
    Scalar *place = clamp_integer(graph, read_array(graph, table, axes_of(graph, table->shape)), 0,
                                  swept->count - 1);
    return formula_tensor(tracer, job->export->dtype, table->shape,
                          read_array(graph, swept, &place));
}

void build_matrix_in_loops(Job *job) {
    Tracer *tracer = job->tracer;
    Graph *graph = tracer->graph;
    Shape shape = LAST(job->ports).shape;
    if (count_elements(shape) > INT32_MAX)
        fail(tracer, "it has more than %d entries; ask for a sparse one", INT32_MAX);
    if (count_elements(shape) == 0 || is_sparse(job->product)) {
        if (count_elements(shape) > 0)
            add_output_tensor(job, sparse_in_loops(job));
        return;
    }
    Sweeps sweeps = {job, shape.sizes[0] < shape.sizes[1], NULL};
    Array *lines = elements_of(
        tracer,
        for_each_index(tracer, shape.sizes[!sweeps.is_reverse], sweep_colour, &sweeps).items[0]);
    Scalar **axes = axes_of(graph, shape);
    Scalar *indices[] = {axes[!sweeps.is_reverse], axes[sweeps.is_reverse]};
    if (is_hessian(job->product)) {
        indices[0] = COMBINE(graph, MINIMUM, axes[0], axes[1]);
        indices[1] = COMBINE(graph, MAXIMUM, axes[0], axes[1]);
    }
    add_output_tensor(
        job, formula_tensor(tracer, job->export->dtype, shape, read_array(graph, lines, indices)));
}
