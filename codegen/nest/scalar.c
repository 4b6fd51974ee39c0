/* Keeping one copy of each expression. */
#include "nest/scalar.h"

#include <stdlib.h>

enum { LARGEST_SIZE = 1 << 20 };

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

static uint64_t hash_scalar(const Scalar *scalar) {
    uint64_t hash = mix(scalar->kind * SORT_COUNT + scalar->sort, (uint64_t)scalar->integer);
    hash = mix(hash, (uintptr_t)scalar->subject);
    for (int i = 0; i < scalar->count; i++)
        hash = mix(mix(hash, (uint64_t)scalar->operands[i]->id),
                   scalar->factors ? (uint64_t)scalar->factors[i] : 0);
    return scalar->kind == SCALAR_VARIABLE ? mix(hash, (uint64_t)scalar->id) : hash;
}

static bool are_alike(const Scalar *left, const Scalar *right) {
    bool alike = left->kind == right->kind && left->sort == right->sort &&
                 left->count == right->count && left->integer == right->integer &&
                 left->subject == right->subject &&
                 (left->kind != SCALAR_AXIS || left->high == right->high);
    for (int i = 0; alike && i < left->count; i++)
        alike = left->operands[i] == right->operands[i] &&
                (!left->factors || left->factors[i] == right->factors[i]);
    return alike;
}

static Scalar **bucket_of(const Graph *graph, const Scalar *scalar) {
    return &graph->buckets[hash_scalar(scalar) & (uint64_t)(graph->bucket_count - 1)];
}

static void grow_buckets(Graph *graph) {
    Scalar **old = graph->buckets;
    int old_count = graph->bucket_count;
    graph->bucket_count = old_count ? 4 * old_count : 256;
    graph->buckets = NEW_ARRAY(graph->arena, Scalar *, graph->bucket_count);
    for (int i = 0; i < old_count; i++) {
        for (Scalar *scalar = old[i], *next; scalar; scalar = next) {
            Scalar **bucket = bucket_of(graph, scalar);
            next = scalar->next;
            scalar->next = *bucket;
            *bucket = scalar;
        }
    }
}

static Scalar *new_scalar(Graph *graph, Scalar model) {
    Scalar *scalar = NEW(graph->arena, Scalar);
    *scalar = model;
    scalar->id = graph->scalar_count++;
    scalar->size = 1;
    scalar->name = NULL;
    if (model.sort == SORT_BOOL && model.kind != SCALAR_CONSTANT)
        scalar->low = 0, scalar->high = 1;
    return scalar;
}

Scalar *intern_scalar(Graph *graph, Scalar model) {
    if (graph->scalar_count >= graph->bucket_count)
        grow_buckets(graph);
    Scalar **bucket = bucket_of(graph, &model);
    for (Scalar *known = *bucket; known; known = known->next)
        if (are_alike(known, &model))
            return known;
    Scalar *scalar = new_scalar(graph, model);
    scalar->operands = NEW_ARRAY(graph->arena, Scalar *, model.count);
    for (int i = 0; i < model.count; i++) {
        Scalar *operand = scalar->operands[i] = model.operands[i];
        scalar->counters = join_counters(graph, scalar->counters, operand->counters);
        scalar->has_axes |= operand->has_axes;
        scalar->is_data |= operand->is_data;
        scalar->size += scalar->size < LARGEST_SIZE ? operand->size : 0;
    }
    scalar->size = scalar->size < LARGEST_SIZE ? scalar->size : LARGEST_SIZE;
    if (model.factors)
        scalar->factors = memcpy(NEW_ARRAY(graph->arena, int64_t, model.count), model.factors,
                                 (size_t)model.count * sizeof(int64_t));
    scalar->next = *bucket;
    return *bucket = scalar;
}

Scalar *integer_scalar(Graph *graph, int64_t value) {
    return intern_scalar(graph,
                         (Scalar){.sort = SORT_INT, .integer = value, .low = value, .high = value});
}

Scalar *truth_scalar(Graph *graph, bool value) {
    return intern_scalar(
        graph, (Scalar){.sort = SORT_BOOL, .integer = value, .low = value, .high = value});
}

Scalar *constant_scalar(Graph *graph, Sort sort, double value) {
    if (sort == SORT_BOOL)
        return truth_scalar(graph, value != 0);
    if (sort == SORT_INT)
        return integer_scalar(graph,
                              value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN);
    return intern_scalar(
        graph, (Scalar){.sort = sort, .real = sort == SORT_FLOAT32 ? (float)value : value});
}

Scalar *new_variable(Graph *graph, Sort sort, const char *name) {
    Scalar *variable = new_scalar(graph, (Scalar){.kind = SCALAR_VARIABLE,
                                                  .sort = sort,
                                                  .low = INT64_MIN,
                                                  .high = INT64_MAX,
                                                  .is_data = true});
    variable->name = name;
    return variable;
}

/* The counter is newer than all of `rest`. */
static const Counters *with_counter(Graph *graph, Scalar *counter, const Counters *rest) {
    Map *extensions = rest ? &((Counters *)rest)->extensions : &graph->no_counters.extensions;
    Counters *set = map_get(extensions, counter);
    if (!set) {
        set = NEW(graph->arena, Counters);
        *set = (Counters){.counter = counter, .rest = rest};
        map_set(graph->arena, extensions, counter, set);
    }
    return set;
}

Scalar *new_counter(Graph *graph, int64_t low, int64_t high) {
    Scalar *counter = new_scalar(
        graph, (Scalar){.kind = SCALAR_VARIABLE, .sort = SORT_INT, .low = low, .high = high});
    counter->counters = with_counter(graph, counter, NULL);
    return counter;
}

Scalar *axis_scalar(Graph *graph, int position, int64_t size) {
    if (size <= 1)
        return integer_scalar(graph, 0);
    return intern_scalar(graph, (Scalar){.kind = SCALAR_AXIS,
                                         .sort = SORT_INT,
                                         .integer = position,
                                         .high = size - 1,
                                         .has_axes = true});
}

const Counters *join_counters(Graph *graph, const Counters *first, const Counters *second) {
    if (!first || !second || first == second)
        return first ? first : second;
    if (first->counter->id < second->counter->id)
        return join_counters(graph, second, first);
    const Counters *others = first->counter == second->counter ? second->rest : second;
    return with_counter(graph, first->counter, join_counters(graph, first->rest, others));
}

const Counters *without_counter(Graph *graph, const Counters *counters, const Scalar *counter) {
    if (!counters || counters->counter == counter)
        return counters ? counters->rest : NULL;
    return with_counter(graph, counters->counter, without_counter(graph, counters->rest, counter));
}

bool depends_on(const Scalar *scalar, const Scalar *counter) {
    const Counters *counters = scalar->counters;
    while (counters && counters->counter != counter)
        counters = counters->rest;
    return counters;
}

static int compare_ids(const void *left, const void *right) {
    return (*(Scalar *const *)left)->id - (*(Scalar *const *)right)->id;
}

Scalars scalars_under(Graph *graph, Scalars roots) {
    Scalars found = {0};
    Map seen = {0};
    for (int i = -1; i < found.count; i++) {
        Scalars parts =
            i < 0 ? roots : (Scalars){found.items[i]->operands, found.items[i]->count, 0};
        EACH(part, parts) {
            if (!map_get(&seen, part))
                PUSH(graph->arena, found, part);
            map_set(graph->arena, &seen, part, part);
        }
    }
    if (found.count)
        qsort(found.items, (size_t)found.count, sizeof *found.items, compare_ids);
    return found;
}

int scalar_cost(const Scalar *scalar) {
    switch (scalar->kind) {
    case SCALAR_CALL:
        return 100;
    case SCALAR_MATH:
        return (int)((const MathFunction *)scalar->subject)->cost;
    case SCALAR_DIVIDE:
        return 4;
    default:
        return scalar->kind > SCALAR_SUM;
    }
}
