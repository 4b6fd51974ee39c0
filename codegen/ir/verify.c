/* What every pass may assume of a function, and must leave true. */
#include "ir/passes.h"

typedef enum { UNDEFINED, IN_SIGHT, OUT_OF_SIGHT } Visibility;

typedef struct {
    Arena *arena;
    const Function *function;
    const char *pass;
    const Value **values; /* by their ids */
    Visibility *visibility;
} Verifier;

static void require(const Verifier *verifier, bool holds, const char *fault) {
    if (!holds)
        abandon_run(verifier->arena,
                    format(verifier->arena, "internal error: after %s, in '%s', %s", verifier->pass,
                           verifier->function->name, fault));
}

static bool has_valid_id(const Verifier *verifier, const Value *value) {
    return value->id >= 0 && value->id < verifier->function->value_count;
}

static void define(Verifier *verifier, Values values, const Node *node) {
    EACH(value, values) {
        require(verifier, has_valid_id(verifier, value), "a value has no id of this function");
        require(verifier, verifier->visibility[value->id] == UNDEFINED, "a value is defined twice");
        require(verifier, value->node == node, "a value does not know its node");
        verifier->values[value->id] = value;
        verifier->visibility[value->id] = IN_SIGHT;
    }
}

static void check_reads(const Verifier *verifier, Values values) {
    EACH(value, values)
        require(verifier,
                value && (is_constant(value) ||
                          (has_valid_id(verifier, value) && verifier->values[value->id] == value &&
                           verifier->visibility[value->id] == IN_SIGHT)),
                "a value is read where it is not defined");
}

/* An optional and its item may stand for each other, and a number for one of another kind. */
static bool can_stand_for(const Value *given, const Value *taken) {
    return is_constant(given) || innermost(given->type)->kind == TYPE_OPAQUE ||
           innermost(taken->type)->kind == TYPE_OPAQUE ||
           (holds_tensors(given->type) == holds_tensors(taken->type) &&
            is_list(given->type) == is_list(taken->type));
}

static void check_yield(const Verifier *verifier, Values given, Values taken) {
    require(verifier, given.count == taken.count, "a block yields the wrong number of values");
    for (int i = 0; i < given.count; i++)
        require(verifier, can_stand_for(given.items[i], taken.items[i]),
                "a block yields a value of the wrong type");
}

static void check_block(Verifier *verifier, const Block *block);

static void check_control(Verifier *verifier, const Node *node) {
    bool is_loop = node->kind == NODE_LOOP;
    if (is_loop)
        define(verifier, node->outputs, node);
    check_block(verifier, &node->blocks[0]);
    check_block(verifier, &node->blocks[1]);
    if (!is_loop)
        define(verifier, node->outputs, node);
    Values condition = is_loop ? node->blocks[0].results : node->inputs;
    require(verifier, condition.count == 1 && !holds_tensors(condition.items[0]->type),
            "a branch or a loop has no condition");
    check_yield(verifier, is_loop ? node->inputs : node->blocks[0].results, node->outputs);
    check_yield(verifier, node->blocks[1].results, node->outputs);
}

static void check_block(Verifier *verifier, const Block *block) {
    EACH(node, block->nodes) {
        check_reads(verifier, node->inputs);
        require(verifier, !node->blocks == (node->kind != NODE_IF && node->kind != NODE_LOOP),
                "a node has the wrong blocks");
        require(verifier, !node->op == (node->kind != NODE_OP), "a call has no op");
        if (node->blocks)
            check_control(verifier, node);
        else
            define(verifier, node->outputs, node);
    }
    check_reads(verifier, block->results);
    EACH(node, block->nodes)
        EACH(output, node->outputs)
            verifier->visibility[output->id] = OUT_OF_SIGHT;
}

void verify(Arena *arena, const Function *function, const char *pass) {
    Verifier verifier = {arena, function, pass,
                         NEW_ARRAY(arena, const Value *, function->value_count),
                         NEW_ARRAY(arena, Visibility, function->value_count)};
    define(&verifier, function->parameters, NULL);
    check_block(&verifier, &function->body);
}
