/* Dropping what nothing needs, and giving each scalar its place among the actions. */
#include "nest/code.h"

#include <stdlib.h>

typedef struct {
    int uses;
    int stretch; /* in which it is computed, counting from 1 */
    int weight;  /* of its text */
    int next_operand;
    int64_t ready; /* when its users can start without a wait, in actions of its stretch */
} Usage;

typedef VECTOR(Action *) ActionPointers;

typedef struct {
    Graph *graph;
    Usage *usages;
    bool *is_inlined;
    bool *is_number;
    Scalars live;
    Map writers;    /* from storage to ActionPointers */
    Map loops;      /* from a body to its action */
    Map containers; /* from an action to its sequence */
    Map is_needed;  /* actions and storage, as keys */
    ActionPointers unseen;
    Map scalars; /* from a counter, or the graph, to the Scalars of that sequence */
    int stretch;
    int64_t cost;
} Ordering;

/* Whether it is as short as a name would be, and the same wherever it is written. */
static bool is_written_out(const Scalar *scalar) {
    if (scalar->kind == SCALAR_LOAD) {
        MemoryKind kind = ((const Memory *)scalar->subject)->kind;
        return kind == MEMORY_INPUT && is_known(scalar->operands[0]);
    }
    bool is_index = scalar->kind == SCALAR_SUM && scalar->count <= 4;
    for (int i = 0; is_index && i < scalar->count; i++)
        is_index = scalar->operands[i]->kind == SCALAR_VARIABLE;
    return scalar->count == 0 || is_index;
}

/* ---- What is needed ---- */

static void use_as_number(Ordering *ordering, const Scalar *scalar) {
    ordering->is_number[scalar->id] = true;
    for (int i = 0; scalar->kind == SCALAR_SUM && i < scalar->count; i++)
        ordering->is_number[scalar->operands[i]->id] = true;
}

static void need_action(Ordering *ordering, Action *action) {
    if (!action || map_get(&ordering->is_needed, action))
        return;
    map_set(ordering->graph->arena, &ordering->is_needed, action, action);
    PUSH(ordering->graph->arena, ordering->unseen, action);
}

static void need_memory(Ordering *ordering, const Memory *memory) {
    Memory *storage = storage_of(memory);
    const ActionPointers *writers = map_get(&ordering->writers, storage);
    if (!writers || map_get(&ordering->is_needed, storage))
        return;
    map_set(ordering->graph->arena, &ordering->is_needed, storage, storage);
    EACH(writer, *writers)
        need_action(ordering, writer);
}

static void need_scalar(Ordering *ordering, Scalar *scalar) {
    if (scalar && ordering->usages[scalar->id].uses++ == 0)
        PUSH(ordering->graph->arena, ordering->live, scalar);
}

static void index_actions(Ordering *ordering, Sequence *sequence) {
    Arena *arena = ordering->graph->arena;
    for (int i = 0; i < sequence->actions.count; i++) {
        Action *action = &sequence->actions.items[i];
        map_set(arena, &ordering->containers, action, sequence);
        if (action->body) {
            map_set(arena, &ordering->loops, action->body, action);
            index_actions(ordering, action->body);
        }
        if (!action->memory)
            continue;
        ActionPointers *writers = map_get(&ordering->writers, action->memory);
        if (!writers) {
            writers = NEW(arena, ActionPointers);
            map_set(arena, &ordering->writers, action->memory, writers);
        }
        PUSH(arena, *writers, action);
        if (action->memory->kind == MEMORY_OUTPUT)
            need_action(ordering, action);
    }
}

static void need_parts(Ordering *ordering, const Action *action) {
    need_scalar(ordering, action->value);
    if (action->value)
        use_as_number(ordering, action->value);
    need_scalar(ordering, action->place);
    if (action->source)
        need_memory(ordering, action->source);
    need_action(ordering, map_get(&ordering->loops, map_get(&ordering->containers, action)));
    for (int i = 0; action->body && i < action->body->actions.count; i++)
        if (action->body->actions.items[i].kind == ACTION_BREAK_UNLESS)
            need_action(ordering, &action->body->actions.items[i]);
}

static void find_needs(Ordering *ordering) {
    for (int seen = 0; seen < ordering->live.count || ordering->unseen.count;) {
        if (ordering->unseen.count) {
            need_parts(ordering, ordering->unseen.items[--ordering->unseen.count]);
            continue;
        }
        const Scalar *scalar = ordering->live.items[seen++];
        for (int i = 0; i < scalar->count; i++) {
            need_scalar(ordering, scalar->operands[i]);
            if (scalar->kind != SCALAR_LOAD && !is_written_out(scalar))
                use_as_number(ordering, scalar->operands[i]);
        }
        if (scalar->kind == SCALAR_LOAD)
            need_memory(ordering, scalar->subject);
    }
}

/* ---- Places ---- */

static const void *sequence_key(const Ordering *ordering, const Scalar *counter) {
    return counter ? (const void *)counter : ordering->graph;
}

static int compare_ids(const void *left, const void *right) {
    return (*(Scalar *const *)left)->id - (*(Scalar *const *)right)->id;
}

static void sort_into_sequences(Ordering *ordering) {
    Arena *arena = ordering->graph->arena;
    if (ordering->live.count)
        qsort(ordering->live.items, (size_t)ordering->live.count, sizeof(Scalar *), compare_ids);
    EACH(scalar, ordering->live) {
        ordering->cost += scalar_cost(scalar) < 8 ? scalar_cost(scalar) > 0 : 8;
        if ((ordering->is_inlined[scalar->id] = is_written_out(scalar)))
            continue;
        const void *key =
            sequence_key(ordering, scalar->counters ? scalar->counters->counter : NULL);
        Scalars *scalars = map_get(&ordering->scalars, key);
        if (!scalars) {
            scalars = NEW(arena, Scalars);
            map_set(arena, &ordering->scalars, key, scalars);
        }
        PUSH(arena, *scalars, scalar);
    }
}

/* Something in the present stretch uses the scalar. Returns what that adds to its text. */
static int use_here(Ordering *ordering, const Scalar *scalar) {
    enum { HEAVIEST = 5 };
    const Usage *usage = &ordering->usages[scalar->id];
    if (usage->stretch != ordering->stretch || usage->uses > 1 || scalar->name ||
        usage->weight > HEAVIEST || scalar_cost(scalar) > 8)
        return 0;
    ordering->is_inlined[scalar->id] = true;
    return usage->weight;
}

/* Each scalar comes just before its first use, which keeps few of them alive at once. */
static void place_scalar(Ordering *ordering, Sequence *placed, Scalar *root, Scalars *path) {
    Arena *arena = ordering->graph->arena;
    for (Scalar *scalar = root;;) {
        if (scalar && ordering->usages[scalar->id].stretch == ordering->stretch &&
            !ordering->usages[scalar->id].weight)
            PUSH(arena, *path, scalar);
        while (path->count &&
               ordering->usages[LAST(*path)->id].next_operand == LAST(*path)->count) {
            Scalar *done = path->items[--path->count];
            int weight = 1;
            for (int i = 0; i < done->count; i++)
                weight += use_here(ordering, done->operands[i]);
            ordering->usages[done->id].weight = weight;
            PUSH(arena, placed->actions, (Action){.kind = ACTION_LET, .value = done});
        }
        if (!path->count)
            return;
        scalar = LAST(*path)->operands[ordering->usages[LAST(*path)->id].next_operand++];
    }
}

typedef struct {
    Action action;
    int64_t time;
    int position;
} Timed;

static int compare_times(const void *left, const void *right) {
    const Timed *pair[] = {left, right};
    return pair[0]->time != pair[1]->time ? (pair[0]->time > pair[1]->time ? 1 : -1)
                                          : pair[0]->position - pair[1]->position;
}

static void wait_for(const Ordering *ordering, Timed *timed, const Scalar *scalar) {
    const Usage *usage = scalar ? &ordering->usages[scalar->id] : NULL;
    if (usage && usage->stretch == ordering->stretch && usage->ready > timed->time)
        timed->time = usage->ready;
}

/* What waits for a division or a sine moves behind work that need not. A CPU hides short waits by
 * itself, but does not look far enough ahead for these. No load may pass a store. */
static void fill_waits(Ordering *ordering, Action *actions, int count) {
    enum { SLOW = 4, ACTIONS_PER_COST = 10 };
    Timed *all = NEW_ARRAY(ordering->graph->arena, Timed, count);
    int64_t last_store = 0;
    for (int i = 0; i < count; i++) {
        Timed *timed = &all[i];
        const Scalar *value = actions[i].value;
        *timed = (Timed){actions[i], i, i};
        if (actions[i].kind != ACTION_LET) {
            wait_for(ordering, timed, value);
            wait_for(ordering, timed, actions[i].place);
            last_store = timed->time = timed->time > last_store ? timed->time : last_store;
            continue;
        }
        if (value->kind == SCALAR_LOAD && ((const Memory *)value->subject)->kind != MEMORY_INPUT)
            return;
        for (int operand = 0; operand < value->count; operand++)
            wait_for(ordering, timed, value->operands[operand]);
        int64_t cost = scalar_cost(value);
        ordering->usages[value->id].ready =
            timed->time + (cost < SLOW ? 0 : cost * ACTIONS_PER_COST);
    }
    qsort(all, (size_t)count, sizeof *all, compare_times);
    for (int i = 0; i < count; i++)
        actions[i] = all[i].action;
}

/* Whether the scalars that were made before it must also be computed before it. */
static bool ends_stretch(const Action *action) {
    const Memory *memory = action->memory;
    return action->kind == ACTION_STORE ? memory->kind == MEMORY_WORK || memory->is_carried
                                        : action->kind != ACTION_DECLARE;
}

static void place_stretch(Ordering *ordering, Sequence *placed, ActionPointers actions,
                          Scalars scalars, Scalar *result) {
    Scalars path = {0};
    int start = placed->actions.count;
    ordering->stretch++;
    EACH(scalar, scalars)
        ordering->usages[scalar->id].stretch = ordering->stretch;
    EACH(action, actions) {
        place_scalar(ordering, placed, action->place, &path);
        place_scalar(ordering, placed, action->value, &path);
        for (int i = 0; ends_stretch(action) && i < scalars.count; i++)
            place_scalar(ordering, placed, scalars.items[i], &path);
        if (action->place)
            use_here(ordering, action->place);
        if (action->value && !action->body)
            use_here(ordering, action->value);
        PUSH(ordering->graph->arena, placed->actions, *action);
        ordering->cost++;
    }
    if (result) {
        place_scalar(ordering, placed, result, &path);
        use_here(ordering, result);
    }
    int count = placed->actions.count - start - 1; /* the last may end the stretch */
    if (count > 1)
        fill_waits(ordering, placed->actions.items + start, count);
}

static void place_sequence(Ordering *ordering, Sequence *sequence, Scalar *result) {
    const Scalars *own = map_get(&ordering->scalars, sequence_key(ordering, sequence->counter));
    Scalars rest = own ? *own : (Scalars){0};
    Sequence placed = {0};
    ActionPointers stretch = {0};
    for (int i = 0; i < sequence->actions.count; i++) {
        Action *action = &sequence->actions.items[i];
        if (!map_get(&ordering->is_needed, action))
            continue;
        PUSH(ordering->graph->arena, stretch, action);
        if (!ends_stretch(action))
            continue;
        Scalars before = {rest.items, 0, 0};
        while (before.count < rest.count && rest.items[before.count]->id < action->scalars_before)
            before.count++;
        place_stretch(ordering, &placed, stretch, before, NULL);
        rest = (Scalars){before.count ? rest.items + before.count : rest.items,
                         rest.count - before.count, 0};
        stretch.count = 0;
        if (action->body)
            place_sequence(ordering, action->body, NULL);
    }
    place_stretch(ordering, &placed, stretch, rest, result);
    sequence->actions = placed.actions;
}

Procedure finish_procedure(Graph *graph, Sequence *body, Scalar *result) {
    Ordering ordering = {.graph = graph,
                         .usages = NEW_ARRAY(graph->arena, Usage, graph->scalar_count),
                         .is_inlined = NEW_ARRAY(graph->arena, bool, graph->scalar_count),
                         .is_number = NEW_ARRAY(graph->arena, bool, graph->scalar_count)};
    index_actions(&ordering, body);
    need_scalar(&ordering, result);
    find_needs(&ordering);
    sort_into_sequences(&ordering);
    place_sequence(&ordering, body, result);
    Procedure procedure = {.body = body,
                           .result = result,
                           .is_inlined = ordering.is_inlined,
                           .is_number = ordering.is_number,
                           .cost = ordering.cost};
    lay_out_work(graph, &procedure);
    return procedure;
}
