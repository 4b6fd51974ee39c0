/* A script's subscripts of tensors. As in PyTorch, integers, slices and None make a view, and the
 * tensors among the subscripts then index that. */
#include "lower/lowering.h"

typedef enum { BY_INTEGER, BY_SLICE, BY_TENSOR, NEW_DIMENSION, THE_REST } PlaceKind;

typedef struct {
    PlaceKind kind;
    Values values;
} Place;

typedef VECTOR(Place) Places;

#define CALL(name, ...) call_operator(lowering, written, name, VALUES(lowering->arena, __VA_ARGS__))

static Place place_for(Lowering *lowering, const Expression *written, Value *value) {
    const Type *type = value->type;
    if (is_sequence(value) || type->kind == TYPE_LIST) {
        value = as_list(lowering, value, written);
        type = value->type->item ? value->type->item : &int_type;
        /* PyTorch takes some lists of lists and of tensors for tuples. */
        if (type == &int_type || type == &bool_type)
            return (Place){BY_TENSOR, VALUES(lowering->arena, CALL("_index_from", value))};
    } else if (type == &int_type || type == &tensor_type || type == &none_type) {
        PlaceKind kind = type == &int_type    ? BY_INTEGER
                         : type == &none_type ? NEW_DIMENSION
                                              : BY_TENSOR;
        return (Place){kind, VALUES(lowering->arena, value)};
    }
    if (!is_opaque(value))
        refuse(lowering, RULE_WRONG_TYPE, written->span,
               "an index should be an int, a slice, None, '...', a list of ints or a tensor, but "
               "is %s",
               type_name(lowering->arena, value->type));
    return (Place){BY_INTEGER, VALUES(lowering->arena, unset_constant(lowering->arena, &int_type))};
}

static Places lower_places(Lowering *lowering, const Expression *index) {
    Places places = {0};
    bool has_rest = false;
    EACH(item, index->items) {
        if (item->kind == EXPRESSION_NAME && same(item->name, ELLIPSIS)) {
            if (has_rest)
                refuse(lowering, RULE_SCRIPT_SYNTAX, item->span,
                       "a subscript has at most one '...'");
            has_rest = true;
            PUSH(lowering->arena, places, (Place){.kind = THE_REST});
        } else if (item->kind == EXPRESSION_SLICE) {
            Expression *const *bounds = item->items.items;
            bool is_whole = !bounds[0] && !bounds[1] && !bounds[2];
            PUSH(lowering->arena, places,
                 (Place){BY_SLICE, is_whole ? (Values){0} : lower_bounds(lowering, item)});
        } else {
            Value *value = lower_expression(lowering, item);
            bool is_several = index->items.count == 1 && is_sequence(value);
            Values parts = is_several ? value->items : VALUES(lowering->arena, value);
            EACH(part, parts)
                PUSH(lowering->arena, places, place_for(lowering, item, part));
        }
    }
    return places;
}

static Value *add_to(Builder *builder, Value *dim, int amount) {
    return is_constant(dim)
               ? int_constant(builder->arena, dim->literal.integer + amount)
               : PRIMITIVE(builder, ADD, &int_type, dim, int_constant(builder->arena, amount));
}

/* The dimension at which the places after `...` start. */
static Value *skip_rest(Lowering *lowering, const Expression *written, Value *view, Places places,
                        int rest) {
    Builder *builder = &lowering->builder;
    Value *dim = PRIMITIVE(builder, RANK, &int_type, view);
    int taken = 0;
    for (int i = rest + 1; i < places.count; i++) {
        taken += places.items[i].kind == BY_INTEGER || places.items[i].kind == BY_SLICE;
        if (places.items[i].kind == BY_TENSOR)
            dim = PRIMITIVE(builder, SUBTRACT, &int_type, dim,
                            CALL("_index_width", places.items[i].values.items[0]));
    }
    return add_to(builder, dim, -taken);
}

Selection select_in_tensor(Lowering *lowering, const Expression *index, Value *tensor) {
    Arena *arena = lowering->arena;
    const Expression *written = index;
    Places places = lower_places(lowering, index);
    Selection selection = {.written = index, .view = tensor};
    Value *dim = int_constant(arena, 0);
    Value *covered = dim; /* the dimensions that the indices so far stand for */
    lowering->builder.span = index->name_span;
    for (int i = 0; i < places.count && !lowering->failed; i++) {
        Place place = places.items[i];
        Value *const *values = place.values.items;
        if (place.kind == BY_INTEGER) {
            selection.view = CALL("select", selection.view, dim, values[0]);
        } else if (place.kind == THE_REST) {
            dim = skip_rest(lowering, written, selection.view, places, i);
        } else if (place.kind == BY_TENSOR) {
            Value *indices = selection.indices ? selection.indices
                                               : make_list(lowering, (Values){0}, index->span);
            Value *state = CALL("_add_index", selection.view, indices, covered, dim, values[0]);
            if (!is_tuple(state))
                break;
            selection.view = state->items.items[0];
            selection.indices = state->items.items[1];
            covered = state->items.items[2];
            dim = state->items.items[3];
        } else {
            if (place.kind == NEW_DIMENSION)
                selection.view = CALL("unsqueeze", selection.view, dim);
            else if (place.values.count)
                selection.view =
                    CALL("slice", selection.view, dim, values[0], values[1], values[2]);
            dim = add_to(&lowering->builder, dim, 1);
        }
    }
    return selection;
}

Value *read_selection(Lowering *lowering, Selection selection) {
    const Expression *written = selection.written;
    return selection.indices ? CALL("_read_at", selection.view, selection.indices) : selection.view;
}

/* The changes are not left to spellings.dv, so that a lint sees whose tensor they change. */
void write_selection(Lowering *lowering, Selection selection, Value *value) {
    const Expression *written = selection.written;
    Value *view = selection.view;
    if (value->type != &tensor_type && !is_number(value->type) && !is_opaque(value)) {
        refuse(lowering, RULE_WRONG_TYPE, written->span,
               "a tensor's elements are set to a tensor or a number, but this is %s",
               type_name(lowering->arena, value->type));
        return;
    }
    value = CALL("_to_store", value, view);
    if (!selection.indices) {
        CALL("copy_", view, value);
        return;
    }
    Value *target = CALL("_target_at", view, selection.indices);
    if (is_tuple(target))
        CALL("index_put_", target->items.items[0], target->items.items[1], value);
}
