/* Built-ins whose types depend on their arguments: tuples, optionals, casts and constructors. */
#include <stdlib.h>

#include "lower/lowering.h"

static Value *refuse_count(Lowering *lowering, const Call *call, int count) {
    return refuse(lowering, RULE_ARGUMENT_COUNT, call->expression->name_span,
                  "'%s' takes %d argument%s", excerpt(lowering->arena, call->expression->name_span),
                  count, plural(count));
}

/* The type that a C++ name and its template arguments spell; NULL if the name is not a type. */
static const Type *spelt_type(Arena *arena, const Expression *name) {
    if (name->kind == EXPRESSION_LITERAL)
        return &opaque_type;
    const char *word = unqualified(name->name);
    Types items = {0};
    EACH(argument, name->templates) {
        const Type *item = spelt_type(arena, argument);
        PUSH(arena, items, item ? item : &opaque_type);
    }
    if (same(word, "OptionalIntArrayRef"))
        return optional_of(arena, &ints_type);
    if (items.count == 0)
        return is_lower(*word) &&
                       !is_one_of(word, "int bool float double int64_t size_t long string")
                   ? NULL
                   : find_type(word);
    if (is_one_of(word, "tuple pair"))
        return tuple_of(arena, items);
    if (same(word, "optional"))
        return optional_of(arena, items.items[0]);
    if (same(word, "OptionalArrayRef"))
        return optional_of(arena, list_of(arena, items.items[0], 0));
    return is_one_of(word, "vector array ArrayRef") ? list_of(arena, items.items[0], 0) : NULL;
}

/* What `T()` gives; for a tensor that is the undefined one. */
static Value *default_constructed(Lowering *lowering, const Type *type) {
    Values items = {0};
    EACH(item, type->items)
        PUSH(lowering->arena, items, default_constructed(lowering, item));
    if (type->kind == TYPE_TUPLE)
        return new_tuple(lowering->arena, items);
    if (type->kind == TYPE_LIST)
        return add_primitive(&lowering->builder, PRIMITIVE_LIST, type, items);
    if (is_number(type))
        return convert(&lowering->builder, int_constant(lowering->arena, 0), type);
    return none_constant(lowering->arena, type);
}

static Value *cast(Lowering *lowering, const Call *call, const Type *type) {
    const Argument *argument = &call->arguments.items[0];
    if (is_number(type) && is_number(argument->value->type))
        return convert(&lowering->builder, argument->value, type);
    return expect_type(lowering, argument->value, type, argument->span, "this");
}

static Value *construct(Lowering *lowering, const Call *call, const Type *type, Values values) {
    Span span = call->expression->span;
    bool has_braces = call->expression->literal.integer;
    if (values.count == 0)
        return default_constructed(lowering, type);
    if (type->kind == TYPE_TUPLE && (values.count > 1 || type->items.count == 1))
        return expect_type(lowering, new_tuple(lowering->arena, values), type, span, "this tuple");
    if (type->kind == TYPE_LIST && has_braces)
        return expect_type(lowering, make_list(lowering, values, span), type, span, "this list");
    if (same(call->name, "vector") && values.items[0]->type->kind == TYPE_INT &&
        values.count <= 2) {
        Value *item = values.count == 1
                          ? default_constructed(lowering, type->item)
                          : expect_type(lowering, values.items[1], type->item, span, "the item");
        Value *one = make_list(lowering, VALUES(lowering->arena, item), span);
        return PRIMITIVE(&lowering->builder, REPEAT, type, one, values.items[0]);
    }
    return values.count == 1 ? cast(lowering, call, type)
                             : add_opaque(lowering, call->name, type, values);
}

static Value *get_item(Lowering *lowering, const Call *call, Value *tuple) {
    const Expression *index = call->expression->templates.items[0];
    Span span = call->arguments.items[0].span;
    if (is_opaque(tuple) || index->literal.kind != LITERAL_INT || tuple->type->kind == TYPE_LIST)
        return add_opaque(lowering, "get", &opaque_type, VALUES(lowering->arena, tuple));
    if (!is_tuple(tuple))
        return refuse(lowering, RULE_WRONG_TYPE, span, "'std::get' takes a tuple, but '%s' is %s",
                      excerpt(lowering->arena, span), type_name(lowering->arena, tuple->type));
    if (index->literal.integer >= tuple->items.count)
        return refuse(lowering, RULE_INDEX_OUT_OF_RANGE, index->span,
                      "'%s' gives only %d values, so 'std::get<%s>' is past the last",
                      excerpt(lowering->arena, span), tuple->items.count,
                      excerpt(lowering->arena, index->span));
    return tuple->items.items[index->literal.integer];
}

/* Its type is opaque, so that it stands for a tensor, a list or a tuple. */
static Value *not_implemented(Lowering *lowering, const Call *call, Values values) {
    if (values.count < 1 || values.count > 2)
        return refuse_count(lowering, call, 1);
    for (int i = 0; i < values.count; i++)
        values.items[i] = expect_type(lowering, values.items[i], &string_type,
                                      call->arguments.items[i].span, "this");
    Instruction *instruction = add_instruction(&lowering->builder, INSTRUCTION_RAISE, values);
    instruction->name =
        values.count == 1 ? NOT_IMPLEMENTED_MESSAGE : NOT_IMPLEMENTED_MESSAGE ": {}";
    lowering->builder.function->unimplemented = true;
    return unset_constant(lowering->arena, &opaque_type);
}

static Value *choose(Lowering *lowering, Value *condition, Value *if_true, Value *if_false) {
    Instruction *branch =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, condition));
    return join_values(lowering, branch, if_true, if_false);
}

/* The tensor is converted inside the branch, so that only there is it read. */
static Value *wrap_if(Lowering *lowering, const Call *call, Values values) {
    if (values.count != 2)
        return refuse_count(lowering, call, 2);
    Value *tensor =
        expect_type(lowering, values.items[0], &tensor_type, call->arguments.items[0].span, "this");
    Value *condition = to_condition(lowering, values.items[1], call->arguments.items[1].span);
    return choose(lowering, condition, tensor, none_constant(lowering->arena, &none_type));
}

static Value *lower_optional_method(Lowering *lowering, const Call *call, Values values) {
    Builder *builder = &lowering->builder;
    Value *optional = values.items[0];
    if (!is_one_of(call->name, "has_value value value_or unchecked_unwrap_optional"))
        return NULL;
    int count = same(call->name, "value_or");
    if (values.count != 1 + count)
        return refuse_count(lowering, call, count);
    const Type *type = without_optional(optional->type);
    if (same(call->name, "has_value"))
        return to_condition(lowering, optional, call->expression->span);
    Value *value = convert(builder, optional, type);
    if (count == 0)
        return value;
    const Argument *fallback = &call->arguments.items[1];
    Value *other =
        is_number(type) && is_number(fallback->value->type)
            ? convert(builder, fallback->value, type)
            : expect_type(lowering, fallback->value, type, fallback->span, "the fallback");
    return choose(lowering, PRIMITIVE(builder, IS_NONE, &bool_type, optional), other, value);
}

/* `float("inf")`. */
static Value *read_float(Lowering *lowering, const Argument *argument) {
    const char *text = argument->value->literal.string;
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end)
        return refuse(lowering, RULE_WRONG_TYPE, argument->span, "this string is not a number");
    return float_constant(lowering->arena, number);
}

static Value *lower_cast(Lowering *lowering, const Call *call, Value *value) {
    Argument *argument = &call->arguments.items[0];
    if (same(call->name, "float") && is_literal(value, LITERAL_STRING))
        return read_float(lowering, argument);
    if (same(call->name, "bool"))
        return to_condition(lowering, value, argument->span);
    if (value->type == &tensor_type)
        argument->value = convert(
            &lowering->builder,
            call_operator(lowering, call->expression, "item", VALUES(lowering->arena, value)),
            &scalar_type);
    return cast(lowering, call, find_type(call->name));
}

/* It would be the op here, and in Python the sum of the rows. */
static bool is_ambiguous_sum(const Lowering *lowering, const Call *call, Values values) {
    const Callee *known = find_callees(lowering->spec, "sum");
    return same(call->expression->name, "sum") && values.count == 1 &&
           values.items[0]->type == &tensor_type && lowering->module &&
           lowering->module->imports_torch && known && !known->last->script;
}

static Value *lower_script_generic(Lowering *lowering, const Call *call, Values values) {
    if (is_ambiguous_sum(lowering, call, values))
        return refuse(lowering, RULE_WRONG_TYPE, call->expression->name_span,
                      "Python's 'sum' adds a tensor's rows; write 'x.sum(0)' or 'x.sum()'");
    if (!is_one_of(call->name, "len list tuple int float bool"))
        return NULL;
    if (values.count != 1)
        return refuse_count(lowering, call, 1);
    Value *value = values.items[0];
    if (!is_one_of(call->name, "len list tuple"))
        return lower_cast(lowering, call, value);
    if (same(call->name, "len") && value->type == &tensor_type)
        return call_operator(lowering, call->expression, "size",
                             VALUES(lowering->arena, value, int_constant(lowering->arena, 0)));
    if (is_sequence(value) && !same(call->name, "list"))
        return same(call->name, "len") ? int_constant(lowering->arena, value->items.count) : value;
    value = as_list(lowering, value, call->expression);
    if (value->type->kind != TYPE_LIST && !is_opaque(value))
        return refuse(lowering, RULE_WRONG_TYPE, call->arguments.items[0].span,
                      "'%s' takes a list, a tuple or a tensor, but this is %s", call->name,
                      type_name(lowering->arena, value->type));
    return same(call->name, "len") ? PRIMITIVE(&lowering->builder, LENGTH, &int_type, value)
                                   : copy_list(&lowering->builder, value);
}

static Value *lower_formula_generic(Lowering *lowering, const Call *call, Values values) {
    const Expression *expression = call->expression;
    const Type *type = spelt_type(lowering->arena, expression);
    if (type)
        return construct(lowering, call, type, values);
    if (is_one_of(call->name, "make_tuple make_pair tuple forward_as_tuple"))
        return new_tuple(lowering->arena, values);
    if (is_one_of(expression->name, "std::min std::max") && values.count == 1 &&
        is_list(values.items[0]->type))
        return add_opaque(lowering, call->name, innermost(values.items[0]->type), values);
    if (same(call->name, "wrap_opt_if"))
        return wrap_if(lowering, call, values);
    if (!is_one_of(call->name, "get static_cast") || expression->templates.count != 1)
        return NULL;
    if (values.count != 1)
        return refuse_count(lowering, call, 1);
    if (same(call->name, "get"))
        return get_item(lowering, call, values.items[0]);
    type = spelt_type(lowering->arena, expression->templates.items[0]);
    return cast(lowering, call, type ? type : &opaque_type);
}

Value *lower_generic(Lowering *lowering, const Call *call) {
    if (call->is_method && call->arguments.items[0].value->type->kind != TYPE_OPTIONAL)
        return NULL;
    Values values = call_values(lowering->arena, call);
    if (call->is_method)
        return lower_optional_method(lowering, call, values);
    if (is_one_of(call->name, "not_implemented not_implemented_list"))
        return not_implemented(lowering, call, values);
    return in_script(lowering) ? lower_script_generic(lowering, call, values)
                               : lower_formula_generic(lowering, call, values);
}
