/* Finds the runs of elementwise operations in a function, and gives each a loop to try first.
 *
 * A node that could be part of a loop waits, joined to the waiting nodes that it reads. Any other
 * node goes ahead of them, unless it reads one, whose run then ends. */
#include "analyse/analyse.h"
#include "optimise/group.h"
#include "support/limits.h"

typedef struct {
    Node *node;
    int run;
} Waiting;

/* The arrays go by the ids of the values that the function had at first. */
typedef struct {
    Spec *spec;
    Function *function;
    const int *reads;
    int *run_of; /* 0 unless its node is waiting */
    bool *is_bool;
    bool *is_new; /* a tensor that its run makes, and that a loop can therefore give */
    const bool *is_reduced;
    bool *is_sum; /* a reduced gradient of terms that are not */
    int run_count;
    int group_count;
} Fuser;

typedef struct {
    Fuser *fuser;
    Builder builder;
    VECTOR(Waiting) waiting;
} Sweep;

static void fuse_block(Fuser *fuser, Block *block);

static void add_as_it_is(Sweep *sweep, Node *node) {
    /* What runs in place of a composite's single node has tensors that no loop would take. */
    bool is_fallback =
        node->kind == NODE_IF && is_primitive(node->inputs.items[0]->node, PRIMITIVE_ARE_PLAIN);
    for (int i = 0; i < block_count(node) && !is_fallback; i++)
        fuse_block(sweep->fuser, &node->blocks[i]);
    PUSH(sweep->builder.arena, sweep->builder.block->nodes, node);
}

static void add_group(Sweep *sweep, const Part *part, const Group *group) {
    Builder *builder = &sweep->builder;
    builder->span = LAST(part->nodes)->span;
    Node *attempt = add_node(builder, NODE_GROUP,
                             copy_values(builder->arena, part->inputs.items, part->inputs.count));
    attempt->group = group;
    attempt->name = "fused";
    Value *applies = add_output(builder, attempt, &bool_type);
    Node *branch = add_shortcut(sweep->fuser->spec, builder, part, applies);
    for (int i = 0; i < part->outputs.count; i++)
        PUSH(builder->arena, branch->blocks[0].results, add_output(builder, attempt, &tensor_type));
    sweep->fuser->group_count++;
}

static void add_run(Sweep *sweep, Nodes nodes) {
    Fuser *fuser = sweep->fuser;
    Part part = make_part(fuser->spec->arena, fuser->function, nodes, fuser->reads, fuser->is_new);
    const Group *group = part.outputs.count ? make_group(fuser->spec, fuser->function, &part,
                                                         marked_among(fuser->is_bool, part.inputs))
                                            : NULL;
    bool is_too_large = part.inputs.count > MAX_COMPILED_PARAMETERS ||
                        (group && (group->loop->inputs.count + part.outputs.count > MAX_OPERANDS ||
                                   group->loop->is_scalar));
    if (is_too_large && nodes.count > 1) {
        int half = nodes.count / 2;
        add_run(sweep, (Nodes){nodes.items, half, 0});
        add_run(sweep, (Nodes){nodes.items + half, nodes.count - half, 0});
    } else if (group && !is_too_large && group->numbers && group->saved_passes > 0) {
        add_group(sweep, &part, group);
    } else {
        EACH(node, nodes)
            add_as_it_is(sweep, node);
    }
}

static void end_run(Sweep *sweep, int run) {
    Nodes nodes = {0};
    int kept = 0;
    EACH(waiting, sweep->waiting) {
        if (waiting.run != run) {
            sweep->waiting.items[kept++] = waiting;
            continue;
        }
        PUSH(sweep->builder.arena, nodes, waiting.node);
        EACH(output, waiting.node->outputs)
            sweep->fuser->run_of[output->id] = 0;
    }
    sweep->waiting.count = kept;
    add_run(sweep, nodes);
}

static void join_runs(Sweep *sweep, int from, int into) {
    for (int i = 0; i < sweep->waiting.count; i++) {
        Waiting *waiting = &sweep->waiting.items[i];
        if (waiting->run != from)
            continue;
        waiting->run = into;
        EACH(output, waiting->node->outputs)
            sweep->fuser->run_of[output->id] = into;
    }
}

/* The node, after the waiting ones that give it numbers and dtypes, which may settle a branch. */
static Nodes with_its_options(const Sweep *sweep, Node *node) {
    Arena *arena = sweep->builder.arena;
    bool *is_read = NEW_ARRAY(arena, bool, sweep->fuser->function->value_count);
    Node **nodes = NEW_ARRAY(arena, Node *, sweep->waiting.count + 1);
    int first = sweep->waiting.count;
    find_within(nodes[first] = node, mark_reads, is_read);
    for (int i = sweep->waiting.count - 1; i >= 0; i--) {
        Node *earlier = sweep->waiting.items[i].node;
        bool is_option = !holds_tensors(earlier->outputs.items[0]->type) ||
                         is_primitive(earlier, PRIMITIVE_WRAP_NUMBER);
        if (is_option && any_marked(is_read, earlier->outputs))
            find_within(nodes[--first] = earlier, mark_reads, is_read);
    }
    return (Nodes){nodes + first, sweep->waiting.count + 1 - first, 0};
}

/* Work on numbers alone stays outside, unless it depends on a waiting node. */
static bool concerns_tensors(const Fuser *fuser, const Node *node, Values inputs) {
    bool concerns = false;
    EACH(output, node->outputs)
        concerns |= holds_tensors(output->type);
    EACH(input, inputs)
        concerns |= holds_tensors(input->type) || fuser->run_of[input->id];
    return concerns && node->outputs.count > 0;
}

/* If so, it also notes what the node's outputs are. */
static bool can_wait(const Sweep *sweep, Node *node) {
    Fuser *fuser = sweep->fuser;
    Part part = {.nodes = with_its_options(sweep, node), .outputs = node->outputs};
    part.inputs = free_values(fuser->spec->arena, fuser->function, part.nodes);
    const Group *group =
        make_group(fuser->spec, fuser->function, &part, marked_among(fuser->is_bool, part.inputs));
    /* It would slow down all that shared its loop, and change their last bits. */
    if (!group || group->loop->is_scalar)
        return false;
    for (int i = 0; i < node->outputs.count; i++) {
        const GroupOutput *output = &group->outputs.items[i];
        int id = node->outputs.items[i]->id;
        fuser->is_bool[id] = output->is_bool;
        fuser->is_new[id] = output->may_be != ~(Mask)0;
        for (Mask rest = output->may_be; rest && fuser->is_new[id]; rest &= rest - 1) {
            /* A gradient that goes to several inputs is written once, and then summed for each. */
            int source = part.inputs.items[first_bit(rest)]->id;
            fuser->is_new[id] =
                fuser->run_of[source] && fuser->is_new[source] && fuser->reads[source] == 1;
        }
    }
    return true;
}

/* Work on a reduced tensor gets a loop of its own size. Among larger tensors it would be repeated,
 * or need a sum that is not yet complete, and so keep their loop from applying. */
static void end_runs_of_another_size(Sweep *sweep, const Node *node, Values inputs) {
    Fuser *fuser = sweep->fuser;
    if (node->outputs.count == 0 || !holds_tensors(node->outputs.items[0]->type))
        return;
    int id = node->outputs.items[0]->id;
    const Value *first = node->inputs.count ? node->inputs.items[0] : NULL;
    Mask sums = marked_among(fuser->is_sum, inputs);
    bool adds_sums = (is_primitive(node, PRIMITIVE_ACCUMULATE_RARELY) && sums & 1) ||
                     (is_primitive(node, PRIMITIVE_ACCUMULATE) && sums == 3);
    fuser->is_sum[id] =
        adds_sums || (is_primitive(node, PRIMITIVE_FIT_GRADIENT) && fuser->is_reduced[id] &&
                      first && !is_constant(first) && !fuser->is_reduced[first->id]);
    EACH(input, inputs)
        if (!adds_sums && fuser->run_of[input->id] && fuser->is_reduced[input->id] &&
            (fuser->is_sum[input->id] || !fuser->is_reduced[id]))
            end_run(sweep, fuser->run_of[input->id]);
}

static bool may_change_tensors(const Node *node, void *spec) {
    return node->op && !op_is_pure(spec, node->op);
}

static void visit(Sweep *sweep, Node *node) {
    Fuser *fuser = sweep->fuser;
    Values inputs = free_values_of(fuser->spec->arena, fuser->function, node);
    end_runs_of_another_size(sweep, node, inputs);
    if (concerns_tensors(fuser, node, inputs) && can_wait(sweep, node)) {
        int run = ++fuser->run_count;
        PUSH(fuser->spec->arena, sweep->waiting, (Waiting){node, -run});
        EACH(input, inputs)
            if (fuser->run_of[input->id])
                join_runs(sweep, fuser->run_of[input->id], run);
        join_runs(sweep, -run, run);
        return;
    }
    EACH(input, inputs)
        if (fuser->run_of[input->id])
            end_run(sweep, fuser->run_of[input->id]);
    bool is_barrier = find_within(node, may_change_tensors, fuser->spec);
    while (is_barrier && sweep->waiting.count)
        end_run(sweep, sweep->waiting.items[0].run);
    EACH(output, node->outputs)
        fuser->is_bool[output->id] = node->op && node->op->promotion == PROMOTE_BOOL;
    add_as_it_is(sweep, node);
}

static void fuse_block(Fuser *fuser, Block *block) {
    Nodes nodes = block->nodes;
    Sweep sweep = {.fuser = fuser, .builder = {fuser->spec->arena, fuser->function, block, {0}}};
    block->nodes = (Nodes){0};
    EACH(node, nodes)
        visit(&sweep, node);
    while (sweep.waiting.count)
        end_run(&sweep, sweep.waiting.items[0].run);
}

int fuse_runs(Spec *spec, Function *function) {
    if (!function || function->mutates || function->value_count > MAX_FUSED_VALUES)
        return 0;
    Arena *arena = spec->arena;
    Fuser fuser = {.spec = spec,
                   .function = function,
                   .reads = count_reads(arena, function),
                   .run_of = NEW_ARRAY(arena, int, function->value_count),
                   .is_reduced = find_reduced_values(arena, function),
                   .is_sum = NEW_ARRAY(arena, bool, function->value_count),
                   .is_bool = NEW_ARRAY(arena, bool, function->value_count),
                   .is_new = NEW_ARRAY(arena, bool, function->value_count)};
    fuse_block(&fuser, &function->body);
    remove_dead_code(arena, function);
    return fuser.group_count;
}
