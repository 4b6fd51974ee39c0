#include "nest/code.h"

Memory *new_memory(Graph *graph, Sequence *home, MemoryKind kind, Sort sort, int64_t count,
                   const char *name) {
    Memory *memory = NEW(graph->arena, Memory);
    *memory = (Memory){.kind = kind, .sort = sort, .count = count, .name = name, .home = home};
    if (kind == MEMORY_LOCAL)
        add_action(graph, home, (Action){.kind = ACTION_DECLARE, .memory = memory});
    return memory;
}

Array *table_array(Graph *graph, Sort sort, Scalars constants) {
    Memory *table = new_memory(graph, NULL, MEMORY_TABLE, sort, constants.count, NULL);
    table->constants = constants.items;
    Array *array = input_array(graph, sort, copy_shape(graph->arena, &table->count, 1), table);
    array->is_data = false;
    return array;
}

Scalar *load_scalar(Graph *graph, const Memory *memory, Scalar *place) {
    if (memory->constants && is_known(place))
        return memory->constants[place->integer];
    const Scalar *counter = memory->home ? memory->home->counter : NULL;
    /* Compilers warn of a comparison that the element's type decides, so it must fold here. */
    const char *narrow = memory->element_type;
    bool is_byte = narrow && same(narrow, "uint8_t");
    return intern_scalar(graph, (Scalar){.kind = SCALAR_LOAD,
                                         .sort = memory->sort,
                                         .subject = memory,
                                         .operands = &place,
                                         .count = 1,
                                         .low = is_byte  ? 0
                                                : narrow ? INT32_MIN
                                                         : INT64_MIN,
                                         .high = is_byte  ? UINT8_MAX
                                                 : narrow ? INT32_MAX
                                                          : INT64_MAX,
                                         .counters = counter ? counter->counters : NULL,
                                         .is_data = true});
}

void add_action(Graph *graph, Sequence *sequence, Action action) {
    action.scalars_before = graph->scalar_count;
    PUSH(graph->arena, sequence->actions, action);
}

void add_store(Graph *graph, Sequence *sequence, Memory *memory, Scalar *place, Join join,
               Scalar *value) {
    if (join != JOIN_ADD || !is_exactly(value, 0))
        add_action(graph, sequence,
                   (Action){.kind = ACTION_STORE,
                            .memory = memory,
                            .place = place,
                            .join = join,
                            .value = value});
}

Sequence *new_body(Graph *graph, const Sequence *outer, int64_t most_steps) {
    Sequence *body = NEW(graph->arena, Sequence);
    body->counter = new_counter(graph, 0, most_steps > 1 ? most_steps - 1 : 1);
    body->depth = outer->depth + 1;
    return body;
}

Memory *storage_of(const Memory *memory) {
    while (memory->same_as)
        memory = memory->same_as;
    return (Memory *)memory;
}
