#include "optimise/part.h"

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
    bool *is_known;
    Values found;
} Search;

static bool mark_outputs(const Node *node, void *marks) {
    mark_values(marks, node->outputs);
    return false;
}

static bool add_unknown_reads(const Node *node, void *context) {
    Search *search = context;
    for (int i = 0; i < read_list_count(node); i++) {
        Values values = read_list(node, i);
        EACH(value, values) {
            if (!is_constant(value) && !search->is_known[value->id]) {
                search->is_known[value->id] = true;
                PUSH(search->arena, search->found, value);
            }
        }
    }
    return false;
}

Values free_values(Arena *arena, const Function *function, Nodes nodes) {
    Search search = {.arena = arena, .is_known = NEW_ARRAY(arena, bool, function->value_count)};
    find_node(&(Block){.nodes = nodes}, mark_outputs, search.is_known);
    find_node(&(Block){.nodes = nodes}, add_unknown_reads, &search);
    return search.found;
}

Part make_part(Arena *arena, const Function *function, Nodes nodes, const int *reads,
               const bool *can_give) {
    Part part = {.nodes = nodes, .inputs = free_values(arena, function, nodes)};
    int *inner_reads = NEW_ARRAY(arena, int, function->value_count);
    bool *is_repeated = NEW_ARRAY(arena, bool, nodes.count);
    for (int i = nodes.count - 1; i >= 0; i--) {
        EACH(output, nodes.items[i]->outputs)
            is_repeated[i] |= reads[output->id] > inner_reads[output->id] && !can_give[output->id];
        if (!is_repeated[i])
            find_within(nodes.items[i], add_reads, inner_reads);
    }
    for (int i = 0; i < nodes.count; i++) {
        if (is_repeated[i])
            PUSH(arena, part.repeated, nodes.items[i]);
        EACH(output, nodes.items[i]->outputs)
            if (!is_repeated[i] && reads[output->id] > inner_reads[output->id])
                PUSH(arena, part.outputs, output);
    }
    return part;
}

Function part_as_function(const Function *function, const Part *part) {
    Function view = *function;
    view.parameters = part->inputs;
    view.reduced = 0;
    view.body = (Block){part->nodes, part->outputs};
    return view;
}

Node *add_shortcut(Spec *spec, Builder *builder, const Part *part, Value *condition) {
    Function original = part_as_function(builder->function, part);
    Node *branch = add_node(builder, NODE_IF, VALUES(spec->arena, condition));
    Rewriter rewriter = start_rewriter(spec, &original);
    rewriter.builder = *builder;
    rewriter.builder.block = &branch->blocks[1];
    branch->blocks[1].results = inline_function(&rewriter, &original, part->inputs);
    EACH(output, part->outputs) {
        output->node = branch;
        PUSH(spec->arena, branch->outputs, output);
    }
    EACH(node, part->repeated)
        PUSH(spec->arena, builder->block->nodes, node);
    return branch;
}
