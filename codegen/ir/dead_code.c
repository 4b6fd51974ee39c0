#include "ir/passes.h"

typedef struct {
    Arena *arena;
    bool *is_read;
    int *positions; /* among the outputs of a branch or a loop */
    Values pending;
} Liveness;

static void read_value(Liveness *liveness, Value *value) {
    if (is_constant(value) || liveness->is_read[value->id])
        return;
    liveness->is_read[value->id] = true;
    PUSH(liveness->arena, liveness->pending, value);
}

/* What the node needs in order to run at all. */
static void run_node(Liveness *liveness, const Node *node) {
    if (node->kind == NODE_LOOP) {
        read_value(liveness, node->blocks[0].results.items[0]);
        return;
    }
    EACH(input, node->inputs)
        read_value(liveness, input);
}

/* A script calls `wrap_dim` for its check as often as for its result. */
bool has_effect(const Node *node, void *unused) {
    (void)unused;
    if (node->kind == NODE_OP)
        return node->outputs.count == 0 || node->mutates;
    return node->kind == NODE_RAISE || node->kind == NODE_CALL ||
           is_primitive(node, PRIMITIVE_WRAP_DIM) || is_primitive(node, PRIMITIVE_BROADCAST_SHAPES);
}

static bool run_effects(Liveness *liveness, const Block *block) {
    bool any = false;
    EACH(node, block->nodes) {
        bool runs = has_effect(node, NULL);
        for (int i = 0; i < block_count(node); i++)
            runs |= run_effects(liveness, &node->blocks[i]);
        for (int i = 0; node->blocks && i < node->outputs.count; i++)
            liveness->positions[node->outputs.items[i]->id] = i;
        if (runs)
            run_node(liveness, node);
        any |= runs;
    }
    return any;
}

static void read_sources(Liveness *liveness, const Value *value) {
    const Node *node = value->node;
    run_node(liveness, node);
    if (!node->blocks)
        return;
    int at = liveness->positions[value->id];
    read_value(liveness,
               (node->kind == NODE_LOOP ? node->inputs : node->blocks[0].results).items[at]);
    read_value(liveness, node->blocks[1].results.items[at]);
}

static void remove_dead_outputs(const bool *is_read, Node *node) {
    Values *const lists[] = {&node->outputs,
                             node->kind == NODE_LOOP ? &node->inputs : &node->blocks[0].results,
                             &node->blocks[1].results};
    int kept = 0;
    for (int i = 0, count = node->outputs.count; i < count; i++) {
        bool is_live = is_read[node->outputs.items[i]->id];
        for (int k = 0; is_live && k < COUNT_OF(lists); k++)
            lists[k]->items[kept] = lists[k]->items[i];
        kept += is_live;
    }
    for (int k = 0; k < COUNT_OF(lists); k++)
        lists[k]->count = kept;
}

static void sweep(const bool *is_read, Block *block) {
    int kept = 0;
    EACH(node, block->nodes) {
        bool is_needed = has_effect(node, NULL);
        for (int i = 0; i < block_count(node); i++) {
            sweep(is_read, &node->blocks[i]);
            is_needed |= node->blocks[i].nodes.count > 0;
        }
        if (node->blocks)
            remove_dead_outputs(is_read, node);
        EACH(output, node->outputs)
            is_needed |= is_read[output->id];
        if (is_needed)
            block->nodes.items[kept++] = node;
    }
    block->nodes.count = kept;
}

const bool *remove_dead_code(Arena *arena, Function *function) {
    Liveness liveness = {.arena = arena,
                         .is_read = NEW_ARRAY(arena, bool, function->value_count),
                         .positions = NEW_ARRAY(arena, int, function->value_count)};
    run_effects(&liveness, &function->body);
    EACH(result, function->body.results)
        read_value(&liveness, result);
    while (liveness.pending.count) {
        const Value *value = liveness.pending.items[--liveness.pending.count];
        if (value->node)
            read_sources(&liveness, value);
    }
    sweep(liveness.is_read, &function->body);
    return liveness.is_read;
}
