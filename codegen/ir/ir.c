#include "ir/ir.h"

static const struct {
    const char *name;
    PrimitiveClass category;
} primitives[] = {
#define DESCRIBE(NAME, name, category) {#name, category},
    PRIMITIVES(DESCRIBE)
#undef DESCRIBE
};

const char *primitive_name(Primitive primitive) {
    return primitives[primitive].name;
}

PrimitiveClass primitive_class(Primitive primitive) {
    return primitives[primitive].category;
}

bool same_value(const Value *left, const Value *right) {
    if (left == right)
        return true;
    if (!is_constant(left) || !is_literal(right, left->literal.kind) ||
        !same_type(left->type, right->type))
        return false;
    if (left->literal.kind == LITERAL_STRING || left->literal.kind == LITERAL_SYMBOL)
        return same(left->literal.string, right->literal.string);
    /* For a float this compares the bits, which tells 0 from -0. */
    return left->literal.integer == right->literal.integer;
}

Node *find_node(const Block *block, bool (*visit)(const Node *, void *), void *context) {
    EACH(node, block->nodes) {
        Node *found = visit(node, context) ? node : NULL;
        for (int i = 0; !found && i < block_count(node); i++)
            found = find_node(&node->blocks[i], visit, context);
        if (found)
            return found;
    }
    return NULL;
}

bool makes_tensors(const Node *node) {
    return node->kind == NODE_OP || node->kind == NODE_GROUP ||
           is_primitive(node, PRIMITIVE_WRAP_NUMBER) || is_primitive(node, PRIMITIVE_ABSENT_LIKE) ||
           (node->kind == NODE_PRIMITIVE && node->primitive >= PRIMITIVE_FIT_GRADIENT);
}

bool reads_layout(const Node *node, void *unused) {
    (void)unused;
    return is_primitive(node, PRIMITIVE_STRIDES) || is_primitive(node, PRIMITIVE_STORAGE_OFFSET);
}

bool block_raises(const Block *block) {
    EACH(node, block->nodes)
        if (node->kind == NODE_RAISE)
            return true;
    return false;
}

static bool raises(const Node *node, void *context) {
    (void)context;
    return node->kind == NODE_RAISE || (node->kind == NODE_CALL && can_raise(node->callee));
}

bool can_raise(const Function *function) {
    return find_node(&function->body, raises, NULL);
}

Node *find_within(Node *node, bool (*visit)(const Node *, void *), void *context) {
    return find_node(&(Block){.nodes = {&node, 1, 0}}, visit, context);
}

bool any_marked(const bool *marks, Values values) {
    EACH(value, values)
        if (!is_constant(value) && marks[value->id])
            return true;
    return false;
}

Mask marked_among(const bool *marks, Values values) {
    Mask marked = 0;
    for (int i = 0; i < values.count && i < 8 * (int)sizeof marked; i++)
        marked |= marks[values.items[i]->id] ? bit(i) : 0;
    return marked;
}

void mark_values(bool *marks, Values values) {
    EACH(value, values)
        if (!is_constant(value))
            marks[value->id] = true;
}

bool reads_marked(const Node *node, void *marks) {
    bool reads = false;
    for (int i = 0; i < read_list_count(node); i++)
        reads |= any_marked(marks, read_list(node, i));
    return reads;
}

bool mark_reads(const Node *node, void *marks) {
    for (int i = 0; i < read_list_count(node); i++)
        mark_values(marks, read_list(node, i));
    return false;
}
