/* From a recurrence to a loop. A small array is carried in a variable for each element, and a large
 * one in the workspace. */
#include "nest/lowering.h"

typedef VECTOR(Memory *) Memories;

/* The same storage, as a loop's steps see it. */
static Memory *seen_from(Graph *graph, Sequence *body, Memory *outside) {
    Memory *inside = NEW(graph->arena, Memory);
    *inside = *outside;
    inside->home = body;
    inside->same_as = outside;
    return inside;
}

static Memories start_carry(Lowerer *lowerer, Carry carry) {
    Graph *graph = lowerer->graph;
    const Array *array = carry.carried;
    Scalar *zero = integer_scalar(graph, 0);
    bool is_apart = becomes_scalars(lowerer, array);
    const char *name = array->name ? array->name : "carried";
    Memories memories = {0};
    for (int i = 0; i < (is_apart ? array->count : 1); i++) {
        Scalar *first = is_apart ? element_at(lowerer, carry.first, i) : NULL;
        Memory *memory = new_memory(
            graph, lowerer->sequence, is_apart ? MEMORY_LOCAL : MEMORY_WORK, array->sort,
            is_apart ? 1 : array->count,
            is_apart && array->count > 1 ? format(graph->arena, "%s_%d", name, i) : name);
        memory->is_carried = true;
        if (is_apart)
            add_store(graph, lowerer->sequence, memory, zero, JOIN_REPLACE, first);
        else
            store_array(lowerer, carry.first, memory, zero);
        PUSH(graph->arena, memories, memory);
    }
    return memories;
}

static Form read_carry(Lowerer *lowerer, const Array *array, Memories memories) {
    Graph *graph = lowerer->graph;
    bool is_apart = becomes_scalars(lowerer, array);
    Form form = {.elements = is_apart ? NEW_ARRAY(graph->arena, Scalar *, array->count) : NULL};
    for (int i = 0; i < memories.count; i++) {
        Memory *memory = memories.items[i];
        if (memory->home != lowerer->sequence)
            memory = seen_from(graph, lowerer->sequence, memory);
        if (is_apart)
            form.elements[i] = load_scalar(graph, memory, integer_scalar(graph, 0));
        else
            form.memory = memory;
    }
    return form;
}

/* All the next values are in hand before the first is stored, as they may be each other's. */
static void advance_carries(Lowerer *lowerer, const Recurrence *recurrence,
                            const Memories *carried) {
    Graph *graph = lowerer->graph;
    Scalar *zero = integer_scalar(graph, 0);
    VECTOR(Action) stores = {0};
    for (int i = 0; i < recurrence->carries.count; i++) {
        Array *next = recurrence->carries.items[i].next;
        for (int item = 0; next && item < carried[i].count; item++) {
            Action store = {.memory = carried[i].items[item], .kind = ACTION_STORE};
            if (store.memory->kind == MEMORY_LOCAL) {
                store.place = zero;
                store.value = element_at(lowerer, next, item);
                if (store.value->kind == SCALAR_LOAD &&
                    storage_of(store.value->subject) == store.memory)
                    continue; /* Clang warns of `x = x` */
            } else {
                store.kind = ACTION_COPY;
                store.source =
                    new_memory(graph, lowerer->sequence, MEMORY_WORK, next->sort, next->count,
                               concatenate(graph->arena, "next_", store.memory->name));
                store.source->feeds = store.memory;
                store_array(lowerer, next, store.source, zero);
            }
            PUSH(graph->arena, stores, store);
        }
    }
    EACH(store, stores)
        add_action(graph, lowerer->sequence, store);
}

static void lower_one(Lowerer *lowerer, Array *array) {
    lower_sources(lowerer, (Arrays){&array, 1, 0});
}

static void bind_carried(Lowerer *lowerer, const Recurrence *recurrence, const Memories *carried) {
    for (int i = 0; i < recurrence->carries.count; i++) {
        Carry carry = recurrence->carries.items[i];
        if (carry.next) {
            set_form(lowerer, carry.carried, read_carry(lowerer, carry.carried, carried[i]));
            continue;
        }
        lower_one(lowerer, carry.first);
        set_form(lowerer, carry.carried, *(const Form *)map_get(&lowerer->forms, carry.first));
    }
}

static void lower_step(Lowerer *lowerer, const Recurrence *recurrence, const Memories *carried,
                       Memory *const *stacks) {
    Graph *graph = lowerer->graph;
    bind_carried(lowerer, recurrence, carried);
    if (recurrence->condition) {
        Scalars reads = reads_in(graph, SCALARS(recurrence->condition));
        EACH(read, reads)
            lower_one(lowerer, (Array *)read->subject);
        Scalar *goes_on = lower_scalar(lowerer, recurrence->condition);
        add_action(graph, lowerer->sequence,
                   (Action){.kind = ACTION_BREAK_UNLESS, .value = goes_on});
    }
    /* What is stacked as the step starts is out of the way of changes in place. */
    for (int is_late = 0; is_late < 2; is_late++) {
        if (is_late)
            lower_sources(lowerer, sources_of(graph, recurrence->results.items[0]));
        for (int i = 0; i < recurrence->results.count; i++) {
            Array *row = recurrence->results.items[i]->base;
            if (stacks[i] && (row->kind != ARRAY_CARRIED) == is_late)
                store_array(lowerer, row, stacks[i],
                            add_multiple(graph, integer_scalar(graph, 0), row->count,
                                         lowerer->sequence->counter));
        }
    }
    advance_carries(lowerer, recurrence, carried);
}

void lower_recurrence(Lowerer *lowerer, const Recurrence *recurrence) {
    Graph *graph = lowerer->graph;
    Arena *arena = graph->arena;
    Sequence *outer = lowerer->sequence;
    Memories *carried = NEW_ARRAY(arena, Memories, recurrence->carries.count);
    Memory **stacks = NEW_ARRAY(arena, Memory *, recurrence->results.count);
    for (int i = 0; i < recurrence->carries.count; i++)
        if (recurrence->carries.items[i].next)
            carried[i] = start_carry(lowerer, recurrence->carries.items[i]);
    for (int i = 0; i < recurrence->results.count; i++) {
        const Array *result = recurrence->results.items[i];
        stacks[i] = result->kind == ARRAY_STACK ? map_get(&lowerer->outputs, result) : NULL;
        if (result->kind == ARRAY_STACK && !stacks[i])
            stacks[i] = new_memory(
                graph, outer, MEMORY_WORK, result->sort, result->count,
                concatenate(arena, result->base->name ? result->base->name : "all", "_steps"));
    }
    Scalar *count = lower_scalar(lowerer, recurrence->count);

    int known = lowerer->known.count;
    Sequence *body = lowerer->sequence = new_body(graph, outer, recurrence->counter->high + 1);
    map_set(arena, &lowerer->counters, recurrence->counter, body->counter);
    lower_step(lowerer, recurrence, carried, stacks);
    map_set(arena, &lowerer->counters, recurrence->counter, NULL);
    while (lowerer->known.count > known)
        map_set(arena, &lowerer->forms, lowerer->known.items[--lowerer->known.count], NULL);
    lowerer->sequence = outer;
    add_action(graph, outer,
               (Action){.kind = ACTION_LOOP,
                        .value = count,
                        .body = body,
                        .is_reversed = recurrence->is_reversed});

    for (int i = 0; i < recurrence->results.count; i++) {
        Array *result = recurrence->results.items[i];
        int carry = 0;
        while (!stacks[i] && recurrence->carries.items[carry].carried != result->base)
            carry++;
        set_form(lowerer, result,
                 stacks[i] ? (Form){.memory = stacks[i]}
                           : read_carry(lowerer, result, carried[carry]));
    }
}
