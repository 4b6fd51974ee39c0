#include "optimise/schedule.h"

typedef struct {
    Arena *arena;
    bool *varies;
    Loop *loop;
    int test_count;
} Scheduler;

static bool reads_element(const Node *node, void *varies) {
    return is_primitive(node, PRIMITIVE_ELEMENT) || reads_marked(node, varies);
}

static bool is_pure(const Node *node) {
    return node->kind == NODE_PRIMITIVE && primitive_class(node->primitive) != FALLIBLE;
}

static bool can_become_selection(const Node *branch, bool at_any_cost) {
    for (int i = 0; i < 2; i++) {
        EACH(node, branch->blocks[i].nodes) {
            bool is_costly =
                node->primitive == PRIMITIVE_MATH ||
                (node->primitive >= PRIMITIVE_DIVIDE && node->primitive <= PRIMITIVE_POWER);
            if (!is_pure(node) || (is_costly && !at_any_cost))
                return false;
        }
    }
    return true;
}

/* `is_integral()` is a constant in each compiled loop, so a branch on it costs nothing. */
static bool is_compile_time(const Value *condition) {
    return is_primitive(condition->node, PRIMITIVE_MATH) && condition->node->inputs.count == 0;
}

static void add_selections(Scheduler *scheduler, const Node *branch, Block *block) {
    Builder builder = {scheduler->arena, scheduler->loop->function, block, branch->span};
    for (int i = 0; i < 2; i++)
        EACH(node, branch->blocks[i].nodes)
            PUSH(scheduler->arena, block->nodes, node);
    for (int i = 0; i < branch->outputs.count; i++) {
        Values inputs =
            VALUES(scheduler->arena, branch->inputs.items[0], branch->blocks[0].results.items[i],
                   branch->blocks[1].results.items[i]);
        Node *selection = add_node(&builder, NODE_PRIMITIVE, inputs);
        selection->primitive = PRIMITIVE_SELECT;
        selection->outputs = VALUES(scheduler->arena, branch->outputs.items[i]);
        branch->outputs.items[i]->node = selection;
    }
}

static void flatten_branches(Scheduler *scheduler, Block *block, bool under_element) {
    Block old = *block;
    *block = (Block){.results = old.results};
    EACH(node, old.nodes) {
        if (find_within(node, reads_element, scheduler->varies))
            mark_values(scheduler->varies, node->outputs);
        bool on_element =
            under_element || (node->kind == NODE_IF && any_marked(scheduler->varies, node->inputs));
        for (int i = 0; i < block_count(node); i++)
            flatten_branches(scheduler, &node->blocks[i], on_element);
        if (node->kind == NODE_IF && can_become_selection(node, on_element) &&
            (under_element || !is_compile_time(node->inputs.items[0])))
            add_selections(scheduler, node, block);
        else
            PUSH(scheduler->arena, block->nodes, node);
    }
}

/* What can fail moves only if it would have run in any case. */
static void hoist(Scheduler *scheduler, Block *block, bool always_runs) {
    int kept = 0;
    EACH(node, block->nodes) {
        if ((always_runs || is_pure(node)) &&
            !find_within(node, reads_element, scheduler->varies)) {
            PUSH(scheduler->arena, scheduler->loop->prologue.nodes, node);
            continue;
        }
        block->nodes.items[kept++] = node;
        mark_values(scheduler->varies, node->outputs);
        for (int i = 0; i < block_count(node); i++)
            hoist(scheduler, &node->blocks[i], false);
        if (is_primitive(node, PRIMITIVE_ELEMENT))
            PUSH(scheduler->arena, scheduler->loop->inputs, node->inputs.items[0]->id);
    }
    block->nodes.count = kept;
}

int settled_side(const Variant *variant, const Node *node) {
    for (; node->kind == NODE_IF && variant && variant->outer; variant = variant->outer)
        if (variant->outer->condition == node->inputs.items[0])
            return variant == variant->outer->sides[1];
    return -1;
}

/* The first condition on the settled path that is the same for every element. */
static const Value *find_open_condition(const Scheduler *scheduler, const Variant *variant,
                                        const Block *block) {
    EACH(node, block->nodes) {
        const Value *condition = node->kind == NODE_IF ? node->inputs.items[0] : NULL;
        if (!condition || is_constant(condition) || scheduler->varies[condition->id])
            continue;
        int side = settled_side(variant, node);
        if (side >= 0)
            condition = find_open_condition(scheduler, variant, &node->blocks[side]);
        if (condition)
            return condition;
    }
    return NULL;
}

static void split_variant(Scheduler *scheduler, Variant *variant, int depth) {
    enum { DEEPEST = 6, MOST_TESTS = 11 };
    const Value *open = find_open_condition(scheduler, variant, &scheduler->loop->function->body);
    if (!open || depth == DEEPEST || scheduler->test_count == MOST_TESTS) {
        scheduler->loop->is_scalar |= open != NULL;
        return;
    }
    scheduler->test_count++;
    variant->condition = open;
    for (int i = 0; i < 2; i++) {
        Variant *side = NEW(scheduler->arena, Variant);
        side->outer = variant;
        variant->sides[i] = side;
        split_variant(scheduler, side, depth + 1);
    }
}

/* libm has no vector form of these functions. */
static bool needs_scalar_code(const Node *node, void *varies) {
    return node->kind == NODE_LOOP || (node->kind == NODE_IF && any_marked(varies, node->inputs)) ||
           is_primitive(node, PRIMITIVE_FLOOR_DIVIDE) || is_primitive(node, PRIMITIVE_MODULO) ||
           (is_primitive(node, PRIMITIVE_MATH) && is_one_of(node->name, "fmod lgamma"));
}

Loop *schedule_loop(Arena *arena, Function *function) {
    Loop *loop = NEW(arena, Loop);
    Scheduler scheduler = {arena, NEW_ARRAY(arena, bool, function->value_count), loop, 0};
    loop->function = function;
    flatten_branches(&scheduler, &function->body, false);
    verify(arena, function, "flattening branches");
    /* The two sides of a branch now lie side by side, and may share work. */
    Function *shared = simplify(arena, function);
    loop->function = shared ? shared : function;
    scheduler.varies = NEW_ARRAY(arena, bool, loop->function->value_count);
    hoist(&scheduler, &loop->function->body, true);
    loop->is_scalar = find_node(&loop->function->body, needs_scalar_code, scheduler.varies);
    Variant *whole = NEW(arena, Variant);
    split_variant(&scheduler, whole, 0);
    loop->variants = whole;
    return loop;
}
