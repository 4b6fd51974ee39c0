/* Lists and subscripts. In the IR a list is a value, so changing one makes another. A lint finds
 * where that would differ from Python. */
#include "lower/lowering.h"

Value *make_list(Lowering *lowering, Values items, Span span) {
    Arena *arena = lowering->arena;
    const Type *type = items.count ? items.items[0]->type : NULL;
    for (int i = 1; type && i < items.count; i++)
        type = common_type(arena, type, items.items[i]->type, lowering->dialect);
    if (items.count && (!type || type->kind == TYPE_TUPLE)) {
        /* C++'s braces can initialise any structure. */
        if (!in_script(lowering))
            return add_opaque(lowering, "{}", &opaque_type, items);
        return refuse(lowering, RULE_WRONG_TYPE, span,
                      "the items of a list must have one type, which is not a tuple");
    }
    Values converted = {0};
    EACH(item, items)
        PUSH(arena, converted, convert(&lowering->builder, item, type));
    return add_primitive(&lowering->builder, PRIMITIVE_LIST,
                         type ? list_of(arena, type, 0) : &empty_list_type, converted);
}

static Value *lower_integer(Lowering *lowering, const Expression *expression) {
    return expect_type(lowering, lower_expression(lowering, expression), &int_type,
                       expression->span, "an index");
}

static bool is_in_range(Lowering *lowering, const Expression *index, const Value *position,
                        int count) {
    int64_t lowest = in_script(lowering) ? -count : 0;
    if (position->literal.integer >= lowest && position->literal.integer < count)
        return true;
    refuse(lowering, RULE_INDEX_OUT_OF_RANGE, index->span, "'%s' has only %d item%s",
           excerpt(lowering->arena, index->left->span), count, plural(count));
    return false;
}

static Value *refuse_subscript(Lowering *lowering, const Expression *subscript,
                               const Value *object) {
    bool needs_get = is_tuple(object) && !in_script(lowering);
    return refuse(lowering, RULE_WRONG_TYPE, subscript->name_span,
                  "'%s' has type %s, which takes no such subscript%s",
                  excerpt(lowering->arena, subscript->left->span),
                  type_name(lowering->arena, object->type),
                  needs_get ? "; write 'std::get<i>(...)'" : "");
}

Value *lower_index(Lowering *lowering, const Expression *index, Value *object) {
    Arena *arena = lowering->arena;
    const Expression *subscript = index->items.items[0];
    if (is_opaque(object))
        return add_opaque(lowering, "[]", &opaque_type,
                          VALUES(arena, object, lower_expression(lowering, subscript)));
    Value *position = lower_integer(lowering, subscript);
    bool is_known = is_literal(position, LITERAL_INT);
    lowering->builder.span = index->name_span;
    if (object->type->kind == TYPE_TENSOR)
        return call_operator(lowering, index, "select",
                             VALUES(arena, object, int_constant(arena, 0), position));
    /* In a script, a test of the list's length may guard the subscript. */
    bool is_literal_list = is_primitive(object->node, PRIMITIVE_LIST) &&
                           !(in_script(lowering) && lowering->block_depth > 0);
    if (is_known && (is_literal_list || (is_tuple(object) && in_script(lowering)))) {
        Values items = is_literal_list ? object->node->inputs : object->items;
        if (!is_in_range(lowering, index, position, items.count))
            return mistake(lowering);
        if (!is_literal_list || !in_script(lowering))
            return items.items[(position->literal.integer + items.count) % items.count];
    }
    if (object->type->kind != TYPE_LIST || !object->type->item)
        return refuse_subscript(lowering, index, object);
    if (is_known && !in_script(lowering) && position->literal.integer < 0)
        return refuse(lowering, RULE_INDEX_OUT_OF_RANGE, subscript->span,
                      "C++ does not count indices from the end; write 'back()' or 'size(-1)'");
    return PRIMITIVE(&lowering->builder, GET, object->type->item, object, position);
}

Value *lower_slice(Lowering *lowering, const Expression *slice, Value *object) {
    Arena *arena = lowering->arena;
    const Type *bound = optional_of(arena, &int_type);
    Value *parts[3];
    for (int i = 0; i < 3; i++) {
        const Expression *part = slice->items.items[i];
        parts[i] = !part ? i == 2 ? int_constant(arena, 1) : none_constant(arena, bound)
                         : expect_type(lowering, lower_expression(lowering, part),
                                       i == 2 ? &int_type : bound, part->span, "a slice's bound");
    }
    if (is_opaque(object))
        return object;
    if (object->type->kind == TYPE_TENSOR)
        return call_operator(
            lowering, slice, "slice",
            VALUES(arena, object, int_constant(arena, 0), parts[0], parts[1], parts[2]));
    if (object->type->kind != TYPE_LIST || !object->type->item)
        return refuse_subscript(lowering, slice, object);
    return PRIMITIVE(&lowering->builder, SLICE, object->type, object, parts[0], parts[1], parts[2]);
}

Value *lower_list_operator(Lowering *lowering, const Expression *binary, Value *left,
                           Value *right) {
    Builder *builder = &lowering->builder;
    if (binary->operation == OPERATOR_IN && is_tuple(right))
        right = make_list(lowering, right->items, binary->items.items[0]->span);
    Value *list = right->type->kind == TYPE_LIST ? right : left;
    Value *other = list == right ? left : right;
    if (list->type->kind != TYPE_LIST)
        return NULL;
    if (binary->operation == OPERATOR_ADD && other->type->kind == TYPE_LIST) {
        const Type *type = common_type(lowering->arena, left->type, right->type, lowering->dialect);
        if (!type || !type->item)
            return type ? left : NULL;
        left = convert(builder, left, type);
        return PRIMITIVE(builder, CONCATENATE, type, left, convert(builder, right, type));
    }
    const Type *item = list->type->item;
    if (binary->operation == OPERATOR_MULTIPLY && other->type->kind == TYPE_INT)
        return item ? PRIMITIVE(builder, REPEAT, list->type, list, other) : list;
    if (binary->operation == OPERATOR_IN && list == right && item && !holds_tensors(item) &&
        conversion_cost(left->type, item, lowering->dialect) != IMPOSSIBLE)
        return PRIMITIVE(builder, CONTAINS, &bool_type, list, convert(builder, left, item));
    return NULL;
}

Value *copy_list(Builder *builder, Value *list) {
    return is_primitive(list->node, PRIMITIVE_LIST) && !list->name
               ? list
               : PRIMITIVE(builder, COPY, list->type, list);
}

void replace_list(Lowering *lowering, const Expression *target, const Value *old, Value *changed) {
    changed->node->update = target;
    for (int i = 0; i < lowering->environment.variables.count; i++) {
        const Variable *variable = &lowering->environment.variables.items[i];
        if (variable->value == old)
            set_variable(lowering, variable->name, changed);
    }
}

void change_list(Lowering *lowering, const Expression *target, Primitive change, Value *index,
                 Value *item) {
    Arena *arena = lowering->arena;
    Value *list = lower_expression(lowering, target);
    if (is_opaque(list))
        return;
    if (list->type->kind != TYPE_LIST || !list->type->item) {
        refuse(lowering, RULE_WRONG_TYPE, target->span,
               "'%s' has type %s; only a list's items can be set", excerpt(arena, target->span),
               type_name(arena, list->type));
        return;
    }
    if (target->kind != EXPRESSION_NAME) {
        refuse(lowering, RULE_CHANGES_ARGUMENT, target->span,
               "only a list that has a name can be changed; give one to a copy, 'list(%s)'",
               excerpt(arena, target->span));
        return;
    }
    Values inputs = VALUES(arena, list);
    if (index)
        PUSH(arena, inputs, expect_type(lowering, index, &int_type, target->span, "an index"));
    if (item)
        PUSH(arena, inputs,
             expect_type(lowering, item, list->type->item, target->span, "the new item"));
    replace_list(lowering, target, list,
                 add_primitive(&lowering->builder, change, list->type, inputs));
}

static Value *lower_changing_method(Lowering *lowering, const Call *call, Values values) {
    Arena *arena = lowering->arena;
    const Expression *target = call->expression->left;
    if (same(call->name, "copy") && values.count == 1)
        return copy_list(&lowering->builder, values.items[0]);
    /* The middle of `a < b < c` stands twice in its tree, and so does the target of `+=`. */
    if (map_get(&lowering->changes, call->expression))
        return refuse(lowering, RULE_SCRIPT_SYNTAX, call->expression->span,
                      "'%s' cannot be used here, where its value is needed twice; assign it first",
                      excerpt(arena, call->expression->span));
    map_set(arena, &lowering->changes, call->expression, lowering);
    if (same(call->name, "append") && values.count == 2) {
        change_list(lowering, target, PRIMITIVE_APPEND, NULL, values.items[1]);
    } else if (same(call->name, "insert") && values.count == 3) {
        change_list(lowering, target, PRIMITIVE_INSERT, values.items[1], values.items[2]);
    } else if (same(call->name, "pop") && values.count <= 2) {
        Value *index = values.count == 2 ? values.items[1] : int_constant(arena, -1);
        index = expect_type(lowering, index, &int_type, call->expression->span, "an index");
        Value *item =
            PRIMITIVE(&lowering->builder, GET, values.items[0]->type->item, values.items[0], index);
        change_list(lowering, target, PRIMITIVE_REMOVE, index, NULL);
        return item;
    } else {
        return NULL;
    }
    return none_constant(arena, &none_type);
}

/* NULL if the list has no such method that we know. */
Value *lower_list_method(Lowering *lowering, const Call *call) {
    Builder *builder = &lowering->builder;
    Values values = call_values(lowering->arena, call);
    Value *list = values.items[0];
    const Type *item = list->type->item;
    if (!item || in_script(lowering))
        return item ? lower_changing_method(lowering, call, values) : NULL;
    if (values.count == 2 && same(call->name, "at"))
        return PRIMITIVE(builder, GET, item, list,
                         expect_type(lowering, values.items[1], &int_type,
                                     call->arguments.items[1].span, "an index"));
    if (is_one_of(call->name, "slice equals"))
        return add_opaque(lowering, call->name, same(call->name, "slice") ? list->type : &bool_type,
                          values);
    if (values.count != 1)
        return NULL;
    if (is_one_of(call->name, "front back"))
        return PRIMITIVE(builder, GET, item, list,
                         int_constant(lowering->arena, same(call->name, "back") ? -1 : 0));
    if (!is_one_of(call->name, "size empty"))
        return same(call->name, "vec") ? list : NULL;
    Value *length = PRIMITIVE(builder, LENGTH, &int_type, list);
    return same(call->name, "size")
               ? length
               : PRIMITIVE(builder, EQUAL, &bool_type, length, int_constant(lowering->arena, 0));
}
