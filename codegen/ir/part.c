#include "ir/part.h"

#include "support/map.h"

static bool add_reads(const Node *node, void *context) {
    int *reads = context;
    for (int i = 0; i < read_list_count(node); i++) {
        Values values = read_list(node, i);
        EACH(value, values)
            if (!is_constant(value))
                reads[value->id]++;
    }
    return false;
}

const int *count_reads(Arena *arena, const Function *function) {
    int *reads = NEW_ARRAY(arena, int, function->value_count);
    find_node(&function->body, add_reads, reads);
    add_reads(&(Node){.inputs = function->body.results}, reads);
    return reads;
}

typedef struct {
    Arena *arena;
    Map known;
    Values found;
} Search;

static bool note_outputs(const Node *node, void *context) {
    Search *search = context;
    EACH(output, node->outputs)
        map_set(search->arena, &search->known, output, output);
    return false;
}

static bool add_unknown_reads(const Node *node, void *context) {
    Search *search = context;
    for (int i = 0; i < read_list_count(node); i++) {
        Values values = read_list(node, i);
        EACH(value, values) {
            if (!is_constant(value) && !map_get(&search->known, value)) {
                map_set(search->arena, &search->known, value, value);
                PUSH(search->arena, search->found, value);
            }
        }
    }
    return false;
}

Values free_values(Arena *arena, Nodes nodes) {
    Search search = {.arena = arena};
    find_node(&(Block){.nodes = nodes}, note_outputs, &search);
    find_node(&(Block){.nodes = nodes}, add_unknown_reads, &search);
    return search.found;
}

/* A map from each output of a part's nodes to an int: how often it is read outside those that have
 * been visited. */
static bool discount_reads(const Node *node, void *outer_reads) {
    for (int i = 0; i < read_list_count(node); i++) {
        Values values = read_list(node, i);
        EACH(value, values) {
            int *count = map_get(outer_reads, value);
            if (count)
                --*count;
        }
    }
    return false;
}

static bool is_read_outside(const Map *outer_reads, const Value *value) {
    return *(const int *)map_get(outer_reads, value) > 0;
}

Part make_part(Arena *arena, Nodes nodes, const int *reads, const bool *can_give) {
    Part part = {.nodes = nodes, .inputs = free_values(arena, nodes)};
    Map outer_reads = {0};
    EACH(node, nodes) {
        EACH(output, node->outputs) {
            int *count = NEW(arena, int);
            *count = reads[output->id];
            map_set(arena, &outer_reads, output, count);
        }
    }
    bool *is_repeated = NEW_ARRAY(arena, bool, nodes.count);
    for (int i = nodes.count - 1; i >= 0; i--) {
        EACH(output, nodes.items[i]->outputs)
            is_repeated[i] |= is_read_outside(&outer_reads, output) && !can_give[output->id];
        if (!is_repeated[i])
            find_within(nodes.items[i], discount_reads, &outer_reads);
    }
    for (int i = 0; i < nodes.count; i++) {
        if (is_repeated[i])
            PUSH(arena, part.repeated, nodes.items[i]);
        EACH(output, nodes.items[i]->outputs)
            if (!is_repeated[i] && is_read_outside(&outer_reads, output))
                PUSH(arena, part.outputs, output);
    }
    return part;
}

static Values copies_of(Arena *arena, const Map *copies, Values values) {
    Values found = copy_values(arena, values.items, values.count);
    for (int i = 0; i < values.count; i++)
        if (!is_constant(values.items[i]))
            found.items[i] = map_get(copies, values.items[i]);
    return found;
}

static void copy_block(Builder builder, Map *copies, const Block *block) {
    EACH(node, block->nodes) {
        Node *copy = add_node(&builder, node->kind, (Values){0});
        Block *blocks = copy->blocks;
        *copy = *node;
        copy->inputs = copies_of(builder.arena, copies, node->inputs);
        copy->outputs = (Values){0};
        copy->blocks = blocks;
        EACH(output, node->outputs) {
            add_output(&builder, copy, output->type)->name = output->name;
            map_set(builder.arena, copies, output, LAST(copy->outputs));
        }
        for (int i = 0; i < block_count(node); i++) {
            Builder inside = builder;
            inside.block = &blocks[i];
            copy_block(inside, copies, &node->blocks[i]);
        }
    }
    builder.block->results = copies_of(builder.arena, copies, block->results);
}

Function *part_as_function(Arena *arena, const char *name, const Part *part) {
    Builder builder = start_function(arena, name, (Span){0});
    Map copies = {0};
    EACH(input, part->inputs)
        map_set(arena, &copies, input, add_function_parameter(&builder, input->name, input->type));
    copy_block(builder, &copies, &(Block){part->nodes, part->outputs});
    return builder.function;
}

Node *add_shortcut(Builder *builder, const Part *part, Value *condition) {
    Arena *arena = builder->arena;
    Node *branch = add_node(builder, NODE_IF, VALUES(arena, condition));
    Map copies = {0};
    EACH(input, part->inputs)
        map_set(arena, &copies, input, input);
    Builder inside = *builder;
    inside.block = &branch->blocks[1];
    copy_block(inside, &copies, &(Block){part->nodes, part->outputs});
    EACH(output, part->outputs) {
        output->node = branch;
        PUSH(arena, branch->outputs, output);
    }
    EACH(node, part->repeated)
        PUSH(arena, builder->block->nodes, node);
    return branch;
}
