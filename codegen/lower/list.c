/* Lists and subscripts. In the IR a list is a value, so changing one makes another. A lint finds
 * where that would differ from Python. */
#include "lower/lowering.h"

/* A list cannot hold a tuple, but one whose items have one type is as good as a list. */
static Value *as_item(Lowering *lowering, Value *item, Span span) {
    bool is_uniform = in_script(lowering) && is_sequence(item) && item->items.count;
    EACH(part, item->items)
        is_uniform &= same_type(part->type, item->items.items[0]->type);
    return is_uniform ? make_list(lowering, item->items, span) : item;
}

Value *make_list(Lowering *lowering, Values items, Span span) {
    Arena *arena = lowering->arena;
    items = copy_values(arena, items.items, items.count);
    for (int i = 0; i < items.count; i++)
        items.items[i] = as_item(lowering, items.items[i], span);
    const Type *type = items.count ? items.items[0]->type : NULL;
    for (int i = 1; type && i < items.count; i++)
        type = common_type(arena, type, items.items[i]->type, lowering->dialect);
    if (items.count && (!type || type->kind == TYPE_TUPLE)) {
        /* C++'s braces can initialise any structure. */
        if (!in_script(lowering))
            return add_opaque(lowering, "{}", &opaque_type, items);
        return refuse(
            lowering, RULE_WRONG_TYPE, span,
            "the items of a list must have one type, which is no function or mixed tuple");
    }
    Values converted = {0};
    EACH(item, items)
        PUSH(arena, converted, convert(&lowering->builder, item, type));
    return add_primitive(&lowering->builder, PRIMITIVE_LIST,
                         type ? list_of(arena, type, 0) : &empty_list_type, converted);
}

Value *as_list(Lowering *lowering, Value *value, const Expression *written) {
    if (value->type == &tensor_type)
        return convert(&lowering->builder,
                       call_operator(lowering, written, "unbind", VALUES(lowering->arena, value)),
                       &tensors_type);
    return is_sequence(value) ? make_list(lowering, value->items, written->span) : value;
}

static Value *join_lists(Lowering *lowering, Value *left, Value *right) {
    Builder *builder = &lowering->builder;
    const Type *type = common_type(lowering->arena, left->type, right->type, lowering->dialect);
    if (!type || !type->item)
        return type ? left : NULL;
    left = convert(builder, left, type);
    return PRIMITIVE(builder, CONCATENATE, type, left, convert(builder, right, type));
}

Value *lower_display(Lowering *lowering, const Expression *display) {
    Values items = {0};
    Value *front = NULL; /* up to the last list that is spliced in */
    for (int i = 0; i <= display->items.count; i++) {
        const Expression *item = i < display->items.count ? display->items.items[i] : NULL;
        bool is_spliced = item && in_script(lowering) && is_starred(item);
        Value *value =
            item ? lower_expression(lowering, is_spliced ? item->items.items[0] : item) : NULL;
        if (value && !is_spliced) {
            PUSH(lowering->arena, items, value);
        } else if (value && is_sequence(value)) {
            EACH(part, value->items)
                PUSH(lowering->arena, items, part);
        } else if (value || front) {
            Value *parts[] = {front, make_list(lowering, items, display->span),
                              value ? as_list(lowering, value, item) : NULL};
            front = parts[0] ? join_lists(lowering, parts[0], parts[1]) : parts[1];
            front = front && parts[2] ? join_lists(lowering, front, parts[2]) : front;
            if (!front || front->type->kind != TYPE_LIST)
                return lowering->failed
                           ? mistake(lowering)
                           : refuse(lowering, RULE_WRONG_TYPE, display->span,
                                    "with '*', these must be lists and items of one type");
            items = (Values){0};
        }
    }
    return front                              ? front
           : display->kind == EXPRESSION_LIST ? make_list(lowering, items, display->span)
                                              : new_tuple(lowering->arena, items);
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

Values lower_bounds(Lowering *lowering, const Expression *slice) {
    Arena *arena = lowering->arena;
    const Type *bound = optional_of(arena, &int_type);
    Values bounds = {0};
    for (int i = 0; i < 3; i++) {
        const Expression *part = slice->items.items[i];
        PUSH(arena, bounds,
             !part ? i == 2 ? int_constant(arena, 1) : none_constant(arena, bound)
                   : expect_type(lowering, lower_expression(lowering, part),
                                 i == 2 ? &int_type : bound, part->span, "a slice's bound"));
    }
    return bounds;
}

/* The place among a tuple's items that a literal bound stands for, as Python clamps it. */
static int place_of(const Value *bound, int count, int missing) {
    int64_t place = bound->literal.kind == LITERAL_INT ? bound->literal.integer : missing;
    place += place < 0 ? count : 0;
    return place < 0 ? 0 : place > count ? count : (int)place;
}

static Value *lower_slice(Lowering *lowering, const Expression *index, Value *object) {
    const Expression *slice = index->items.items[0];
    Value *const *bounds = lower_bounds(lowering, slice).items;
    if (is_sequence(object) && is_constant(bounds[0]) && is_constant(bounds[1]) &&
        !slice->items.items[2]) {
        int count = object->items.count;
        int start = place_of(bounds[0], count, 0);
        int end = place_of(bounds[1], count, count);
        return new_tuple(lowering->arena, copy_values(lowering->arena, object->items.items + start,
                                                      end > start ? end - start : 0));
    }
    object = as_list(lowering, object, index->left);
    if (is_opaque(object))
        return object;
    if (object->type->kind != TYPE_LIST || !object->type->item)
        return refuse_subscript(lowering, index, object);
    return PRIMITIVE(&lowering->builder, SLICE, object->type, object, bounds[0], bounds[1],
                     bounds[2]);
}

Value *lower_index(Lowering *lowering, const Expression *index, Value *object) {
    Arena *arena = lowering->arena;
    const Expression *subscript = index->items.items[0];
    if (object->type == &tensor_type && in_script(lowering))
        return read_selection(lowering, select_in_tensor(lowering, index, object));
    if (in_script(lowering) && (index->items.count > 1 || is_function(object)))
        return is_opaque(object) ? object : refuse_subscript(lowering, index, object);
    if (subscript->kind == EXPRESSION_SLICE)
        return lower_slice(lowering, index, object);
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
    bool is_literal_list = is_primitive(object->instruction, PRIMITIVE_LIST) &&
                           !(in_script(lowering) && lowering->block_depth > 0);
    if (is_known && (is_literal_list || (is_tuple(object) && in_script(lowering)))) {
        Values items = is_literal_list ? object->instruction->inputs : object->items;
        if (!is_in_range(lowering, index, position, items.count))
            return mistake(lowering);
        if (!is_literal_list || !in_script(lowering))
            return items.items[(position->literal.integer + items.count) % items.count];
    }
    object = in_script(lowering) ? as_list(lowering, object, index->left) : object;
    if (is_opaque(object))
        return object;
    if (object->type->kind != TYPE_LIST || !object->type->item)
        return refuse_subscript(lowering, index, object);
    if (is_known && !in_script(lowering) && position->literal.integer < 0)
        return refuse(lowering, RULE_INDEX_OUT_OF_RANGE, subscript->span,
                      "C++ does not count indices from the end; write 'back()' or 'size(-1)'");
    return PRIMITIVE(&lowering->builder, GET, object->type->item, object, position);
}

Value *lower_list_operator(Lowering *lowering, const Expression *binary, Value *left,
                           Value *right) {
    Builder *builder = &lowering->builder;
    if (binary->operation == OPERATOR_ADD && is_sequence(left) && is_sequence(right)) {
        Values items = copy_values(lowering->arena, left->items.items, left->items.count);
        EACH(item, right->items)
            PUSH(lowering->arena, items, item);
        return new_tuple(lowering->arena, items);
    }
    left = is_sequence(left) ? as_list(lowering, left, binary->left) : left;
    right = is_sequence(right) ? as_list(lowering, right, binary->items.items[0]) : right;
    if (is_opaque(left) || is_opaque(right))
        return mistake(lowering);
    Value *list = right->type->kind == TYPE_LIST ? right : left;
    Value *other = list == right ? left : right;
    if (list->type->kind != TYPE_LIST)
        return NULL;
    if (binary->operation == OPERATOR_ADD && other->type->kind == TYPE_LIST)
        return join_lists(lowering, left, right);
    const Type *item = list->type->item;
    if (binary->operation == OPERATOR_MULTIPLY && other->type->kind == TYPE_INT)
        return item ? PRIMITIVE(builder, REPEAT, list->type, list, other) : list;
    if (binary->operation == OPERATOR_IN && list == right && item && !holds_tensors(item) &&
        conversion_cost(left->type, item, lowering->dialect) != IMPOSSIBLE)
        return PRIMITIVE(builder, CONTAINS, &bool_type, list, convert(builder, left, item));
    return NULL;
}

Value *copy_list(Builder *builder, Value *list) {
    return is_primitive(list->instruction, PRIMITIVE_LIST) && !list->name
               ? list
               : PRIMITIVE(builder, COPY, list->type, list);
}

void replace_list(Lowering *lowering, const Expression *target, const Value *old, Value *changed) {
    changed->instruction->update = target;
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
               "'%s' has type %s; only the items of a list or a tensor can be set",
               excerpt(arena, target->span), type_name(arena, list->type));
        return;
    }
    if (target->kind != EXPRESSION_NAME || !find_variable(&lowering->environment, target->name)) {
        refuse(lowering, RULE_CHANGES_ARGUMENT, target->span,
               "only a list in a variable can be changed; give one a copy, 'list(%s)'",
               excerpt(arena, target->span));
        return;
    }
    Values inputs = VALUES(arena, list);
    if (index)
        PUSH(arena, inputs, expect_type(lowering, index, &int_type, target->span, "an index"));
    if (change == PRIMITIVE_CONCATENATE)
        item = expect_type(lowering, as_list(lowering, item, target), list->type, target->span,
                           "what is added");
    else if (item)
        item = expect_type(lowering, item, list->type->item, target->span,
                           list->type == &tensors_type
                               ? "unless the list has an annotation, the new item"
                               : "the new item");
    if (item)
        PUSH(arena, inputs, item);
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
    } else if (same(call->name, "extend") && values.count == 2) {
        change_list(lowering, target, PRIMITIVE_CONCATENATE, NULL, values.items[1]);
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
