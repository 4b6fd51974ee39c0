#include "nest/plan.h"

#include <stdlib.h>

static int compare_ids(const void *left, const void *right) {
    return (*(Array *const *)left)->id - (*(Array *const *)right)->id;
}

typedef struct {
    Array *array;
    Arrays sources;
    int next; /* source to look at; -1 before the array is reached */
} Visit;

static Arrays find_arrays(Graph *graph, Arrays roots, const Map *done, Map *visits) {
    Arrays found = {0};
    for (int i = -1; i < found.count; i++) {
        Arrays sources = i < 0 ? roots : ((const Visit *)map_get(visits, found.items[i]))->sources;
        EACH(source, sources) {
            if (map_get(visits, source) || map_get(done, source))
                continue;
            Visit *visit = NEW(graph->arena, Visit);
            *visit = (Visit){source, sources_of(graph, source), -1};
            map_set(graph->arena, visits, source, visit);
            PUSH(graph->arena, found, source);
        }
    }
    if (found.count)
        qsort(found.items, (size_t)found.count, sizeof *found.items, compare_ids);
    return found;
}

Arrays order_arrays(Graph *graph, Arrays roots, const Map *done) {
    Map visits = {0};
    Arrays found = find_arrays(graph, roots, done, &visits);
    Arrays ordered = {0};
    VECTOR(Visit *) path = {0};
    EACH(array, found) {
        for (Visit *visit = map_get(&visits, array);;) {
            if (visit && visit->next < 0) {
                visit->next = 0;
                PUSH(graph->arena, path, visit);
            }
            while (path.count && LAST(path)->next == LAST(path)->sources.count)
                PUSH(graph->arena, ordered, path.items[--path.count]->array);
            if (!path.count)
                break;
            visit = map_get(&visits, LAST(path)->sources.items[LAST(path)->next++]);
        }
    }
    return ordered;
}

bool is_small(const Array *array) {
    enum { MOST_ELEMENTS = 16, MOST_POINTS = 128, MOST_CHOICES = 4 };
    int64_t points = count_elements(array->domain);
    EACH(piece, array->pieces) {
        points += count_elements(piece.domain);
        if ((piece.place->is_data || piece.place->counters) && array->count > MOST_CHOICES)
            return false;
    }
    return array->count <= MOST_ELEMENTS && points <= MOST_POINTS && array->kind != ARRAY_INPUT &&
           array->kind != ARRAY_STACK;
}

/* How an array is read. */
typedef struct {
    Fate fate;
    bool must_be_stored;
    double evaluations;
    const Array *kernel; /* a stored array whose loops compute each element once; or NULL */
    int depth;           /* of the formulas that it would be inlined through */
} Demand;

static Demand *demand_for(Graph *graph, Map *demands, const Array *array) {
    Demand *demand = map_get(demands, array);
    if (!demand) {
        demand = NEW(graph->arena, Demand);
        map_set(graph->arena, demands, array, demand);
    }
    return demand;
}

/* Computing an element again is better than storing it, if that is rare or if it is cheap and the
 * array is far larger than what it is computed from. */
static bool is_worth_inlining(const Array *array, const Demand *demand) {
    enum { DEEPEST = 48, CHEAP = 2, FAR_LARGER = 8, LARGE = 4096 };
    if (array->kind != ARRAY_FORMULA || demand->must_be_stored || demand->depth > DEEPEST)
        return false;
    double repeats = demand->evaluations / (double)array->count - 1;
    int64_t read = 0;
    EACH(source, array->reads)
        read += ((const Array *)source->subject)->count;
    return repeats * (array->cost + (array->reads.count > 2)) <= CHEAP ||
           (array->cost <= CHEAP && array->count >= LARGE && array->count >= FAR_LARGER * read);
}

static bool is_aligned(const Array *reader, const Scalar *read) {
    bool aligned = same_shape(reader->domain, ((const Array *)read->subject)->shape) &&
                   reader->kind != ARRAY_ASSEMBLY;
    for (int i = 0; aligned && i < read->count; i++)
        aligned = is_known(read->operands[i])
                      ? reader->domain.sizes[i] == 1
                      : read->operands[i]->kind == SCALAR_AXIS && read->operands[i]->integer == i;
    return aligned;
}

static void pass_demand_on(Graph *graph, Map *demands, const Array *array, const Demand *own) {
    bool is_inlined = own->fate == FATE_INLINED;
    const Array *kernel = is_inlined ? own->kernel : array;
    double evaluations = is_inlined ? own->evaluations : (double)count_elements(array->domain);
    if (array->kind == ARRAY_ASSEMBLY) {
        evaluations = 0;
        EACH(piece, array->pieces)
            if ((double)count_elements(piece.domain) > evaluations)
                evaluations = (double)count_elements(piece.domain);
    }
    EACH(read, array->reads) {
        const Array *source = read->subject;
        Demand *demand = demand_for(graph, demands, source);
        const Array *shared = is_aligned(array, read) ? kernel : NULL;
        if (!shared || shared != demand->kernel) {
            demand->kernel = demand->evaluations == 0 ? shared : NULL;
            demand->evaluations += evaluations;
        }
        if (is_inlined && own->depth >= demand->depth)
            demand->depth = own->depth + 1;
        /* It would be computed in each step of a loop that does not change it. */
        demand->must_be_stored |= source->counters != array->counters;
    }
    if (array->kind == ARRAY_ASSEMBLY && array->base)
        demand_for(graph, demands, array->base)->evaluations += (double)array->count;
}

/* A loop that takes an exponential or the like of a few elements is much faster on a vector of
 * them, provided that what it carries need not be taken apart. */
static Mask find_vector_counts(Graph *graph, Arrays arrays) {
    Mask counts = 0;
    EACH(array, arrays) {
        bool fills_vectors = array->count * sort_bytes(array->sort) % 32 == 0;
        Scalars parts =
            array->kind == ARRAY_FORMULA && array->counters && fills_vectors && is_small(array)
                ? scalars_under(graph, SCALARS(array->formula))
                : (Scalars){0};
        EACH(part, parts)
            counts |=
                part->kind == SCALAR_MATH && ((const MathFunction *)part->subject)->is_for_vectors
                    ? bit((int)array->count)
                    : 0;
    }
    return counts;
}

static bool is_kept_apart(const ArrayPlan *plan, const Array *array) {
    return is_small(array) && !(plan->vector_counts & bit((int)array->count));
}

Fate fate_of(const ArrayPlan *plan, const Array *array) {
    const Demand *demand = map_get(&plan->fates, array);
    return is_kept_apart(plan, array) ? FATE_SCALARS : demand ? demand->fate : FATE_STORED;
}

ArrayPlan plan_arrays(Graph *graph, Arrays roots) {
    Arrays arrays = order_arrays(graph, roots, &(Map){0});
    ArrayPlan plan = {.vector_counts = find_vector_counts(graph, arrays)};
    Map demands = {0};
    EACH(root, roots)
        demand_for(graph, &demands, root)->must_be_stored = true;
    for (int i = arrays.count - 1; i >= 0; i--) {
        const Array *array = arrays.items[i];
        Demand *demand = demand_for(graph, &demands, array);
        demand->fate = is_kept_apart(&plan, array)        ? FATE_SCALARS
                       : is_worth_inlining(array, demand) ? FATE_INLINED
                                                          : FATE_STORED;
        if (demand->fate == FATE_INLINED && array->formula->kind == SCALAR_READ && array->name)
            ((Array *)array->formula->subject)->origin = array->name;
        pass_demand_on(graph, &demands, array, demand);
        Arrays whole = array->recurrence ? sources_of(graph, array) : (Arrays){0};
        EACH(source, whole)
            demand_for(graph, &demands, source)->evaluations +=
                array == array->recurrence->results.items[0] ? (double)source->count : 0;
    }
    plan.fates = demands;
    return plan;
}
