#include "nest/array.h"

Shape copy_shape(Arena *arena, const int64_t *sizes, int rank) {
    return join_shapes(arena, (Shape){sizes, rank}, (Shape){0});
}

Shape join_shapes(Arena *arena, Shape first, Shape second) {
    int64_t *sizes = NEW_ARRAY(arena, int64_t, first.rank + second.rank);
    for (int i = 0; i < first.rank + second.rank; i++)
        sizes[i] = i < first.rank ? first.sizes[i] : second.sizes[i - first.rank];
    return (Shape){sizes, first.rank + second.rank};
}

int64_t count_elements(Shape shape) {
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++)
        if (__builtin_mul_overflow(count, shape.sizes[i], &count))
            count = INT64_MAX;
    return count;
}

bool same_shape(Shape left, Shape right) {
    bool is_same = left.rank == right.rank;
    for (int i = 0; is_same && i < left.rank; i++)
        is_same = left.sizes[i] == right.sizes[i];
    return is_same;
}

Scalar **axes_of(Graph *graph, Shape shape) {
    Scalar **axes = NEW_ARRAY(graph->arena, Scalar *, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        axes[i] = axis_scalar(graph, i, shape.sizes[i]);
    return axes;
}

Scalar *flatten_index(Graph *graph, Shape shape, Scalar *const *indices) {
    Scalar *flat = integer_scalar(graph, 0);
    for (int i = 0; i < shape.rank; i++)
        flat = add_multiple(graph, indices[i], shape.sizes[i], flat);
    return flat;
}

Scalar **unflatten_index(Graph *graph, Shape shape, Scalar *flat) {
    Scalar **indices = NEW_ARRAY(graph->arena, Scalar *, shape.rank);
    for (int i = shape.rank - 1; i >= 0; i--) {
        int64_t size = shape.sizes[i] ? shape.sizes[i] : 1;
        indices[i] = i > 0 ? remainder_by(graph, flat, size) : flat;
        flat = i > 0 ? quotient_by(graph, flat, size) : flat;
    }
    return indices;
}

Scalar *join_scalars(Graph *graph, Join join, Scalar *old, Scalar *value) {
    static const ScalarKind kinds[] = {
        [JOIN_ADD] = SCALAR_ADD, [JOIN_MINIMUM] = SCALAR_MINIMUM, [JOIN_MAXIMUM] = SCALAR_MAXIMUM};
    return join == JOIN_REPLACE || !old ? value : combine_scalars(graph, kinds[join], old, value);
}

/* ---- Reading ---- */

static Scalar *replace_axes(Substitution *substitution, Scalar *scalar) {
    if (scalar->kind == SCALAR_AXIS)
        return ((Scalar *const *)substitution->context)[scalar->integer];
    if (!scalar->has_axes || scalar->kind != SCALAR_READ)
        return scalar->has_axes ? NULL : scalar;
    Scalar *indices[MAX_AXES];
    for (int i = 0; i < scalar->count; i++)
        indices[i] = substitute(substitution, scalar->operands[i]);
    return read_array(substitution->graph, (Array *)scalar->subject, indices);
}

static Scalar *formula_at(Graph *graph, Scalar *formula, Scalar **indices) {
    return substitute(&(Substitution){graph, replace_axes, indices, {0}}, formula);
}

/* Views, constants and masks are never arrays of their own, so their zeros fold at once. */
static bool is_trivial(const Array *array) {
    enum { CHEAP = 4, SHORT = 48 };
    const Scalar *formula = array->formula;
    return array->kind == ARRAY_FORMULA && !array->is_copy && formula->size <= SHORT &&
           (array->reads.count == 0 ? array->cost <= CHEAP && (formula->has_axes || !formula->count)
                                    : array->reads.count == 1 && formula->kind == SCALAR_READ);
}

Scalar *read_array(Graph *graph, Array *array, Scalar **indices) {
    if (array->count == 0)
        return constant_scalar(graph, array->sort, 0);
    if (is_trivial(array))
        return formula_at(graph, array->formula, indices);
    return intern_scalar(
        graph,
        (Scalar){.kind = SCALAR_READ,
                 .sort = array->sort,
                 .subject = array,
                 .operands = indices,
                 .count = array->shape.rank,
                 .low = array->formula && array->join != JOIN_ADD ? array->formula->low : INT64_MIN,
                 .high =
                     array->formula && array->join != JOIN_ADD ? array->formula->high : INT64_MAX,
                 .counters = array->counters,
                 .is_data = array->is_data});
}

static Scalars reads_among(Graph *graph, Scalars parts) {
    Scalars reads = {0};
    EACH(part, parts)
        if (part->kind == SCALAR_READ)
            PUSH(graph->arena, reads, part);
    return reads;
}

Scalars reads_in(Graph *graph, Scalars scalars) {
    return reads_among(graph, scalars_under(graph, scalars));
}

/* The array of that shape of which the scalar reads each element in its own place; or NULL. */
static Array *read_as_it_is(Graph *graph, Shape shape, const Scalar *scalar) {
    Array *array = scalar->kind == SCALAR_READ ? (Array *)scalar->subject : NULL;
    bool is_same = array && same_shape(array->shape, shape);
    for (int i = 0; is_same && i < shape.rank; i++)
        is_same = scalar->operands[i] == axis_scalar(graph, i, shape.sizes[i]);
    return is_same ? array : NULL;
}

/* ---- Making ---- */

static Array *new_array(Graph *graph, ArrayKind kind, Sort sort, Shape shape) {
    Array *array = NEW(graph->arena, Array);
    *array = (Array){.kind = kind,
                     .sort = sort,
                     .id = graph->array_count++,
                     .origin = graph->origin ? *graph->origin : NULL,
                     .shape = shape,
                     .domain = shape,
                     .count = count_elements(shape),
                     .is_data = kind == ARRAY_INPUT || kind >= ARRAY_CARRIED};
    return array;
}

static void add_work(Graph *graph, int64_t count) {
    enum { MOST = 1 << 30 };
    graph->work += count < MOST ? count : MOST;
}

static void note_scalars(Graph *graph, Array *array, Scalars roots) {
    EACH(root, roots) {
        array->counters = join_counters(graph, array->counters, root->counters);
        array->is_data |= root->is_data;
    }
    Scalars parts = scalars_under(graph, roots);
    EACH(part, parts)
        array->cost += scalar_cost(part);
    array->reads = reads_among(graph, parts);
}

Array *input_array(Graph *graph, Sort sort, Shape shape, Memory *memory) {
    Array *array = new_array(graph, ARRAY_INPUT, sort, shape);
    array->memory = memory;
    return array;
}

static Array *computed_array(Graph *graph, Shape domain, int rank, Join join, Scalar *formula) {
    Array *first = map_get(&graph->formulas, formula);
    for (Array *known = first; known; known = known->next)
        if (known->join == join && known->shape.rank == rank && same_shape(known->domain, domain))
            return known;
    Array *array = new_array(graph, rank < domain.rank ? ARRAY_REDUCTION : ARRAY_FORMULA,
                             formula->sort, (Shape){domain.sizes, rank});
    array->domain = domain;
    array->formula = formula;
    array->join = join;
    array->next = first;
    map_set(graph->arena, &graph->formulas, formula, array);
    note_scalars(graph, array, SCALARS(formula));
    if (!is_trivial(array))
        add_work(graph, count_elements(domain));
    return array;
}

static bool is_added_to_zeros(const Array *array) {
    return array && array->kind == ARRAY_ASSEMBLY && array->join == JOIN_ADD && array->base &&
           array->base->kind == ARRAY_FORMULA && is_exactly(array->base->formula, 0);
}

Array *formula_array(Graph *graph, Shape shape, Scalar *formula) {
    if (count_elements(shape) == 0)
        formula = constant_scalar(graph, formula->sort, 0);
    Array *itself = read_as_it_is(graph, shape, formula);
    if (itself)
        return itself;
    /* The gradient of a small part of an array is added to that part, not to the whole. */
    for (int side = 0; formula->kind == SCALAR_ADD && side < 2; side++) {
        Array *sum = read_as_it_is(graph, shape, formula->operands[side]);
        const Array *part = read_as_it_is(graph, shape, formula->operands[!side]);
        if (sum && is_added_to_zeros(part))
            return assembly_array(graph, sum->sort, shape, sum, JOIN_ADD, part->pieces);
    }
    return computed_array(graph, shape, shape.rank, JOIN_REPLACE, formula);
}

Array *copy_array(Graph *graph, Shape shape, Scalar *formula) {
    Array *array = new_array(graph, ARRAY_FORMULA, formula->sort, shape);
    array->formula = formula;
    array->is_copy = true;
    note_scalars(graph, array, SCALARS(formula));
    return array;
}

Array *reduction_array(Graph *graph, Shape domain, int rank, Join join, Scalar *formula) {
    enum { FEW = 4 };
    Shape shape = {domain.sizes, rank};
    Shape reduced = {domain.sizes + rank, domain.rank - rank};
    int64_t count = count_elements(reduced);
    if (count == 0 || count_elements(shape) == 0 || is_exactly(formula, 0))
        return formula_array(graph, shape, constant_scalar(graph, formula->sort, 0));
    if (count > FEW)
        return computed_array(graph, domain, rank, join, formula);
    Scalar **indices = axes_of(graph, domain);
    Scalar *total = NULL;
    for (int64_t i = 0; i < count; i++) {
        Scalar **point = unflatten_index(graph, reduced, integer_scalar(graph, i));
        for (int axis = 0; axis < reduced.rank; axis++)
            indices[rank + axis] = point[axis];
        total = join_scalars(graph, join, total, formula_at(graph, formula, indices));
    }
    return total ? formula_array(graph, shape, total) : NULL;
}

Array *assembly_array(Graph *graph, Sort sort, Shape shape, Array *base, Join join, Pieces pieces) {
    Pieces kept = {0};
    Scalars roots = {0};
    EACH(piece, pieces) {
        if (count_elements(piece.domain) == 0 || (join == JOIN_ADD && is_exactly(piece.value, 0)))
            continue;
        PUSH(graph->arena, kept, piece);
        PUSH(graph->arena, roots, piece.place);
        PUSH(graph->arena, roots, piece.value);
        add_work(graph, count_elements(piece.domain));
    }
    if (kept.count == 0 || count_elements(shape) == 0)
        return base ? base : formula_array(graph, shape, constant_scalar(graph, sort, 0));
    Array *array = new_array(graph, ARRAY_ASSEMBLY, sort, shape);
    array->base = base;
    array->join = join;
    array->pieces = kept;
    array->counters = base ? base->counters : NULL;
    array->is_data = base && base->is_data;
    note_scalars(graph, array, roots);
    add_work(graph, array->count / 8);
    return array;
}

Array *carried_array(Graph *graph, Sort sort, Shape shape, const Scalar *counter) {
    Array *array = new_array(graph, ARRAY_CARRIED, sort, shape);
    array->counters = counter->counters;
    return array;
}

static const Counters *counters_outside(Graph *graph, const Recurrence *recurrence) {
    const Counters *counters = recurrence->count->counters;
    if (recurrence->condition)
        counters = join_counters(graph, counters, recurrence->condition->counters);
    EACH(carry, recurrence->carries) {
        counters = join_counters(graph, counters, carry.first->counters);
        counters = join_counters(graph, counters, carry.next ? carry.next->counters : NULL);
    }
    EACH(result, recurrence->results)
        counters = join_counters(graph, counters, result->base->counters);
    return without_counter(graph, counters, recurrence->counter);
}

static Array *new_result(Graph *graph, ArrayKind kind, Shape shape, Recurrence *recurrence,
                         Array *base) {
    EACH(known, recurrence->results)
        if (known->kind == kind && known->base == base)
            return known;
    Array *array = new_array(graph, kind, base->sort, shape);
    array->base = base;
    array->recurrence = recurrence;
    PUSH(graph->arena, recurrence->results, array);
    const Counters *counters = counters_outside(graph, recurrence);
    EACH(result, recurrence->results)
        result->counters = counters;
    return array;
}

Array *final_array(Graph *graph, Recurrence *recurrence, Array *carried) {
    return new_result(graph, ARRAY_FINAL, carried->shape, recurrence, carried);
}

Array *stack_array(Graph *graph, Recurrence *recurrence, Array *array) {
    int64_t steps = recurrence->counter->high + 1;
    Shape shape = join_shapes(graph->arena, (Shape){&steps, 1}, array->shape);
    return new_result(graph, ARRAY_STACK, shape, recurrence, array);
}

Arrays sources_of(Graph *graph, const Array *array) {
    const Recurrence *recurrence = array->recurrence;
    Arrays sources = {0};
    Scalars reads = array->reads;
    if (recurrence) {
        Scalar *condition = recurrence->condition;
        reads =
            reads_in(graph, SCALARS(recurrence->count, condition ? condition : recurrence->count));
        EACH(carry, recurrence->carries) {
            PUSH(graph->arena, sources, carry.first);
            if (carry.next)
                PUSH(graph->arena, sources, carry.next);
        }
        EACH(result, recurrence->results)
            PUSH(graph->arena, sources, result->base);
    } else if (array->base) {
        PUSH(graph->arena, sources, array->base);
    }
    EACH(read, reads)
        PUSH(graph->arena, sources, (Array *)read->subject);
    return sources;
}
