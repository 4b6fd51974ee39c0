#include "engine/backward/schedule.h"

/* Nodes of different threads can have the same order, and then any fixed rule will do. */
static bool runs_before(const dv_node *left, const dv_node *right) {
    return left->order != right->order ? left->order > right->order
                                       : (uintptr_t)left > (uintptr_t)right;
}

/* A binary heap of the nodes that are found but not yet listed. */
typedef struct {
    dv_node **nodes;
    int64_t count;
    int64_t capacity;
    uint64_t pass;
} frontier;

static bool is_new(const frontier *heap, const dv_node *node, uint64_t oldest) {
    return node && node->order >= oldest &&
           atomic_load_explicit(&node->last_pass, memory_order_relaxed) != heap->pass;
}

static inline void push(dv_scope *scope, frontier *heap, dv_node *node) {
    atomic_store_explicit(&node->last_pass, heap->pass, memory_order_relaxed);
    if (heap->count == heap->capacity) {
        dv_node **nodes = dv_grow_array(scope, heap->nodes, &heap->capacity, sizeof(dv_node *));
        if (!nodes)
            return;
        heap->nodes = nodes;
    }
    int64_t place = heap->count++;
    for (; place > 0 && runs_before(node, heap->nodes[(place - 1) / 2]); place = (place - 1) / 2)
        heap->nodes[place] = heap->nodes[(place - 1) / 2];
    heap->nodes[place] = node;
}

static dv_node *pop(frontier *heap) {
    dv_node *first = heap->nodes[0];
    dv_node *last = heap->nodes[--heap->count];
    int64_t place = 0;
    for (int64_t child = 1; child < heap->count; place = child, child = 2 * child + 1) {
        if (child + 1 < heap->count && runs_before(heap->nodes[child + 1], heap->nodes[child]))
            child++;
        if (!runs_before(heap->nodes[child], last))
            break;
        heap->nodes[place] = heap->nodes[child];
    }
    heap->nodes[place] = last;
    return first;
}

static void append(dv_scope *scope, dv_schedule *schedule, dv_node *node) {
    if (schedule->step_count == schedule->step_capacity) {
        dv_step *steps =
            dv_grow_array(scope, schedule->steps, &schedule->step_capacity, sizeof *steps);
        if (!steps)
            return;
        schedule->steps = steps;
    }
    atomic_store_explicit(&node->place, schedule->step_count, memory_order_relaxed);
    schedule->steps[schedule->step_count++] =
        (dv_step){.node = node, .first_slot = schedule->slot_count, .runs = node->op != NULL};
    schedule->slot_count += node->output_count;
}

static void list_nodes(dv_scope *scope, dv_schedule *schedule, dv_tensors outputs) {
    static atomic_ullong pass_count;
    frontier heap = {.pass = atomic_fetch_add_explicit(&pass_count, 1, memory_order_relaxed) + 1};
    for (int64_t i = 0; i < outputs.count; i++)
        if (is_new(&heap, outputs.items[i]->history.node, schedule->oldest))
            push(scope, &heap, outputs.items[i]->history.node);
    const dv_node *previous = NULL;
    while (heap.count > 0 && dv_is_usable(scope)) {
        dv_node *node = pop(&heap);
        /* It was pushed twice if another thread's pass marked it in between. */
        if (node == previous)
            continue;
        previous = node;
        append(scope, schedule, node);
        for (int64_t i = 0; i < node->edge_count; i++)
            if (is_new(&heap, node->edges[i].target.node, schedule->oldest))
                push(scope, &heap, node->edges[i].target.node);
    }
    dv_deallocate(heap.nodes, (size_t)heap.capacity * sizeof(dv_node *));
}

const dv_step *dv_search_for_step(const dv_schedule *schedule, const dv_node *node) {
    int64_t low = 0;
    int64_t high = schedule->step_count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (schedule->steps[middle].node == node)
            return &schedule->steps[middle];
        if (runs_before(schedule->steps[middle].node, node))
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool feeds_wanted_slot(const dv_schedule *schedule, const dv_node *node) {
    for (int64_t i = 0; i < node->edge_count; i++)
        if (dv_wanted_slot(schedule, node->edges[i].target))
            return true;
    return false;
}

static void mark_wanted(dv_schedule *schedule, const dv_tensors *inputs) {
    for (int64_t i = 0; i < inputs->count; i++) {
        dv_history history = inputs->items[i]->history;
        dv_slot *slot = dv_find_slot(schedule, history);
        if (!slot)
            continue;
        slot->is_wanted = slot->is_kept = true;
        /* Part of its gradient comes from these, inside the node. */
        for (uint32_t rest = dv_dependents_of(history.node, history.output); rest; rest &= rest - 1)
            slot[dv_first_bit(rest) - history.output].is_wanted = true;
    }
    for (int64_t i = schedule->step_count; i-- > 0;) {
        dv_step *step = &schedule->steps[i];
        step->runs = feeds_wanted_slot(schedule, step->node);
        for (int64_t output = 0; output < step->node->output_count; output++) {
            dv_slot *slot = &schedule->slots[step->first_slot + output];
            slot->is_wanted |= step->runs;
            step->is_kept |= slot->is_kept;
        }
    }
}

bool dv_plan_schedule(dv_scope *scope, dv_schedule *schedule, dv_tensors outputs,
                      const dv_tensors *inputs) {
    *schedule = (dv_schedule){.oldest = inputs ? UINT64_MAX : 0};
    for (int64_t i = 0; inputs && i < inputs->count; i++)
        if (inputs->items[i]->history.node->order < schedule->oldest)
            schedule->oldest = inputs->items[i]->history.node->order;
    list_nodes(scope, schedule, outputs);
    if (!dv_is_usable(scope) || schedule->slot_count == 0)
        return dv_is_usable(scope);
    size_t size = (size_t)schedule->slot_count * sizeof(dv_slot);
    schedule->slots = dv_allocate(scope, size);
    if (!schedule->slots)
        return false;
    for (int64_t i = 0; i < schedule->slot_count; i++)
        schedule->slots[i] = (dv_slot){.is_wanted = !inputs};
    if (inputs)
        mark_wanted(schedule, inputs);
    return true;
}

void dv_free_schedule(dv_schedule *schedule) {
    for (int64_t i = 0; schedule->slots && i < schedule->slot_count; i++)
        if (schedule->slots[i].gradient)
            dv_release(schedule->slots[i].gradient);
    dv_deallocate(schedule->slots, (size_t)schedule->slot_count * sizeof(dv_slot));
    dv_deallocate(schedule->steps, (size_t)schedule->step_capacity * sizeof(dv_step));
}
