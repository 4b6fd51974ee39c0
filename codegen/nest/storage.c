/* The layout of the workspace. Arrays that are not alive together share their place, and a copy of
 * an array that is not needed again is that array. */
#include "nest/code.h"

#include <stdlib.h>

/* Actions are numbered in the order of the text. */
typedef struct {
    Memory *memory;
    int first;
    int last;
    Memory *heir; /* the copy of it that is its last use, or NULL */
    int64_t offset;
} Lifetime;

typedef struct {
    Arena *arena;
    Map lifetimes;
    VECTOR(Lifetime *) all;
    int clock;
    Ints starts; /* of the loops around the present action */
    Ints ends;
    VECTOR(const Action *) copies;
    Ints copy_times;
} Layout;

static int count_actions(const Sequence *sequence) {
    int count = sequence->actions.count;
    EACH(action, sequence->actions)
        count += action.body ? count_actions(action.body) : 0;
    return count;
}

static Lifetime *lifetime_of(Layout *layout, const Memory *memory) {
    Lifetime *lifetime = map_get(&layout->lifetimes, memory);
    if (!lifetime) {
        lifetime = NEW(layout->arena, Lifetime);
        *lifetime = (Lifetime){.memory = (Memory *)memory, .first = INT32_MAX};
        map_set(layout->arena, &layout->lifetimes, memory, lifetime);
        PUSH(layout->arena, layout->all, lifetime);
    }
    return lifetime;
}

static void extend(Lifetime *lifetime, int first, int last) {
    lifetime->first = first < lifetime->first ? first : lifetime->first;
    lifetime->last = last > lifetime->last ? last : lifetime->last;
}

/* What a loop uses from outside it is alive throughout the loop. */
static void touch(Layout *layout, const Memory *memory) {
    if (!memory || memory->kind != MEMORY_WORK)
        return;
    int depth = memory->home->depth;
    bool is_outside = layout->starts.count && depth < layout->starts.count;
    extend(lifetime_of(layout, memory), is_outside ? layout->starts.items[depth] : layout->clock,
           is_outside ? layout->ends.items[depth] : layout->clock);
    touch(layout, memory->same_as);
}

static void find_lifetimes(Layout *layout, const Sequence *sequence) {
    for (int i = 0; i < sequence->actions.count; i++) {
        const Action *action = &sequence->actions.items[i];
        layout->clock++;
        touch(layout, action->memory);
        touch(layout, action->source);
        if (action->kind == ACTION_LET && action->value->kind == SCALAR_LOAD)
            touch(layout, action->value->subject);
        if (action->source && action->memory->home == sequence &&
            action->source->home == sequence) {
            PUSH(layout->arena, layout->copies, action);
            PUSH(layout->arena, layout->copy_times, layout->clock);
        }
        if (action->body) {
            PUSH(layout->arena, layout->starts, layout->clock);
            PUSH(layout->arena, layout->ends, layout->clock + count_actions(action->body));
            find_lifetimes(layout, action->body);
            layout->starts.count--;
            layout->ends.count--;
        }
    }
}

/* What a loop carries may be changed in place only on the way to its own next value. */
static bool may_be_inherited(Layout *layout, const Memory *memory) {
    const Memory *last = memory;
    while (memory->same_as && lifetime_of(layout, last)->heir)
        last = lifetime_of(layout, last)->heir;
    return !memory->same_as || last->feeds == memory->same_as;
}

static void drop_copies(Layout *layout) {
    for (int i = 0; i < layout->copies.count; i++) {
        Lifetime *source = lifetime_of(layout, layout->copies.items[i]->source);
        if (source->last == layout->copy_times.items[i])
            source->heir = layout->copies.items[i]->memory;
    }
    EACH(copy, layout->copies)
        if (!may_be_inherited(layout, copy->source))
            lifetime_of(layout, copy->source)->heir = NULL;
    EACH(copy, layout->copies)
        if (lifetime_of(layout, copy->source)->heir == copy->memory)
            copy->memory->same_as = storage_of(copy->source);
    EACH(lifetime, layout->all)
        extend(map_get(&layout->lifetimes, storage_of(lifetime->memory)), lifetime->first,
               lifetime->last);
}

static int compare_starts(const void *left, const void *right) {
    const Lifetime *const *pair[] = {left, right};
    int order = (*pair[0])->first - (*pair[1])->first;
    return order ? order : (int)((*pair[0])->offset - (*pair[1])->offset);
}

static int64_t padded_bytes(const Memory *memory) {
    enum { ALIGNMENT = 16 };
    return (memory->count * sort_bytes(memory->sort) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Each sort has a part of its own, so that no address is seen as two types. Returns its end. */
static int64_t place_sort(Layout *layout, Sort sort, int64_t start) {
    VECTOR(Lifetime *) alive = {0}; /* by their offsets */
    int64_t end = start;
    EACH(lifetime, layout->all) {
        if (lifetime->memory->sort != sort || lifetime->memory->same_as)
            continue;
        int kept = 0;
        EACH(other, alive)
            if (other->last >= lifetime->first)
                alive.items[kept++] = other;
        alive.count = kept;
        int64_t bytes = padded_bytes(lifetime->memory);
        int at = 0;
        for (lifetime->offset = start;
             at < alive.count && alive.items[at]->offset < lifetime->offset + bytes; at++)
            lifetime->offset = alive.items[at]->offset + padded_bytes(alive.items[at]->memory);
        PUSH(layout->arena, alive, lifetime);
        memmove(alive.items + at + 1, alive.items + at, (size_t)(kept - at) * sizeof(Lifetime *));
        alive.items[at] = lifetime;
        end = lifetime->offset + bytes > end ? lifetime->offset + bytes : end;
    }
    return end;
}

void lay_out_work(Graph *graph, Procedure *procedure) {
    Layout layout = {.arena = graph->arena};
    find_lifetimes(&layout, procedure->body);
    drop_copies(&layout);
    /* Until it is placed, an offset keeps the order the same with any `qsort`. */
    for (int i = 0; i < layout.all.count; i++)
        layout.all.items[i]->offset = i;
    if (layout.all.count)
        qsort(layout.all.items, (size_t)layout.all.count, sizeof(Lifetime *), compare_starts);
    for (Sort sort = 0; sort < SORT_COUNT; sort++)
        procedure->work_bytes = place_sort(&layout, sort, procedure->work_bytes);
    EACH(lifetime, layout.all) {
        if (lifetime->memory->same_as)
            continue;
        lifetime->offset /= sort_bytes(lifetime->memory->sort);
        PUSH(graph->arena, procedure->work, lifetime->memory);
        map_set(graph->arena, &procedure->offsets, lifetime->memory, &lifetime->offset);
    }
}
