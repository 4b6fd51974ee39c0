#include "targets/runtime/c_types.h"

#include <math.h>

bool is_boxed(const Type *type) {
    return type->kind == TYPE_SCALAR || (type->kind == TYPE_OPTIONAL && is_number(type->item));
}

typedef struct {
    const char *type;
    const char *member;
    const char *list;
    const char *list_member;
    const char *list_of_lists;
} Forms;

static const Forms *forms_of(const Type *type) {
    static const Forms forms[] = {
        [TYPE_TENSOR] = {"dv_tensor *", "tensor", "dv_tensors", "tensors", "dv_tensors_lists"},
        [TYPE_BOOL] = {"bool", "boolean", "dv_bools", "bools", "dv_bools_lists"},
        [TYPE_INT] = {"int64_t", "integer", "dv_ints", "ints", "dv_ints_lists"},
        [TYPE_FLOAT] = {"double", "real", "dv_floats", "floats", "dv_floats_lists"},
        [TYPE_SCALAR] = {"dv_scalar", "scalar", "dv_scalars", "scalars", NULL},
        [TYPE_STRING] = {"const char *", "string", "dv_strings", NULL, NULL},
        [TYPE_DTYPE] = {"dv_dtype", "dtype", "dv_dtypes", NULL, NULL},
        [TYPE_OPTIONS] = {"dv_dtype", "dtype", "dv_dtypes", NULL, NULL},
        [TYPE_PLACEMENT] = {"int64_t", "integer", NULL, NULL, NULL},
        [TYPE_NONE] = {"int64_t", NULL, NULL, NULL, NULL},
        [TYPE_TUPLE] = {NULL, NULL, NULL, NULL, NULL},
    };
    return &forms[is_boxed(type) ? TYPE_SCALAR : without_optional(type)->kind];
}

const char *c_type(const Type *type) {
    if (!is_list(type))
        return forms_of(type)->type;
    const Type *item = without_optional(type)->item;
    if (!item || !is_list(item))
        return item ? forms_of(item)->list : "dv_ints";
    item = without_optional(item)->item;
    return item ? forms_of(item)->list_of_lists : "dv_ints_lists";
}

const char *value_member(const Type *type) {
    return is_list(type) ? forms_of(without_optional(type)->item)->list_member
                         : forms_of(type)->member;
}

const char *c_declaration(Arena *arena, const char *type, const char *name) {
    return format(arena, ends_with(type, "*") ? "%s%s" : "%s %s", type, name);
}

const char *c_place(Arena *arena, Span span) {
    const char *path = span.text->source->path;
    const char *slash = strrchr(path, '/');
    return format(arena, "%s, %d", c_string(arena, slash ? slash + 1 : path),
                  span_start(arena, span).line);
}

const char *c_float(Arena *arena, double value) {
    if (isfinite(value))
        return float_text(arena, value);
    return isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
}

static const char *c_dtype(Arena *arena, const char *name) {
    static const char *const names[] = {DTYPE_NAMES};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (same(name, names[i]))
            return concatenate(arena, "DV_", upper_case(arena, name));
    return NULL;
}

static const char *c_nothing(Arena *arena, const Type *type, bool is_none) {
    if (is_boxed(type))
        return "DV_NO_VALUE";
    if (is_list(type))
        return format(arena, "%s(%s)", is_none ? "DV_OMITTED" : "DV_EMPTY", c_type(type));
    switch (without_optional(type)->kind) {
    case TYPE_TENSOR:
        return is_none ? "DV_NONE" : "NULL";
    case TYPE_STRING:
        return "NULL";
    case TYPE_DTYPE:
    case TYPE_OPTIONS:
        return "DV_NO_DTYPE";
    case TYPE_BOOL:
        return "false";
    default:
        return "0";
    }
}

const char *c_constant(Arena *arena, Literal literal, const Type *type) {
    const char *text = NULL;
    if (literal.kind <= LITERAL_NONE || is_placement(type))
        return c_type(type) ? c_nothing(arena, type, literal.kind == LITERAL_NONE) : NULL;
    if (literal.kind == LITERAL_STRING)
        return c_string(arena, literal.string);
    if (literal.kind == LITERAL_SYMBOL)
        return c_dtype(arena, literal.string);
    if (literal.kind == LITERAL_FLOAT)
        text = c_float(arena, literal.real);
    else if (literal.kind == LITERAL_BOOL)
        text = literal.integer ? "true" : "false";
    else
        text = literal.integer == INT64_MIN ? "INT64_MIN"
                                            : format(arena, "%lld", (long long)literal.integer);
    if (!is_boxed(type))
        return text;
    return format(arena, "dv_%s(%s)",
                  literal.kind == LITERAL_FLOAT ? "float"
                  : literal.kind == LITERAL_INT ? "int"
                                                : "bool",
                  text);
}

const char *c_name(Arena *arena, const Op *op) {
    if (op->stands_for)
        return format(arena, "%s_%s", c_name(arena, op->stands_for), strrchr(op_name(op), '.') + 1);
    const Yaml *chosen = op->item ? yaml_get(op->item, "c_name") : NULL;
    if (chosen)
        return chosen->text.chars;
    if (op->functional)
        return concatenate(arena, c_name(arena, op->functional), "_");
    char *name = format(arena, "%s", op_name(op));
    for (char *at = name + strlen(op->signature->name); *at; at++)
        *at = (char)(*at == '.' ? '_' : to_lower(*at));
    return name;
}

const char *c_symbol(Arena *arena, const Op *op, const char *role) {
    return format(arena, "%s_%s%s", op->library ? op->library : "dv", role, c_name(arena, op));
}

const char *c_visibility(const Op *op) {
    return op->derivative && op->derivative->origin == ORIGIN_REGION ? "" : "DV_API ";
}

bool has_short_form(const Op *op) {
    EACH(parameter, op->signature->parameters)
        if (is_c_parameter(&parameter, true) && parameter.default_value)
            return true;
    return false;
}

const char *full_function(Arena *arena, const Op *op) {
    const char *name = c_symbol(arena, op, "");
    if (!has_short_form(op))
        return name;
    int length = (int)strlen(name) - ends_with(name, "_");
    return format(arena, "%.*s_with%s", length, name, name + length);
}

const char *c_result_type(Arena *arena, const Op *op) {
    int count = op->signature->returns.count;
    return count == 0   ? "void"
           : count == 1 ? c_type(return_of(op, 0)->type)
                        : concatenate(arena, c_symbol(arena, op, ""), "_result");
}

const char *c_prototype(Arena *arena, const Op *op, const char *function, bool with_defaults) {
    Buffer text = {.arena = arena};
    append_format(&text, "%s(dv_scope *scope",
                  c_declaration(arena, c_result_type(arena, op), function));
    EACH(parameter, op->signature->parameters)
        if (is_c_parameter(&parameter, with_defaults))
            append_item(
                &text, ", ",
                c_declaration(arena, c_type(parameter.type), c_identifier(arena, parameter.name)));
    append(&text, ")");
    return buffer_text(&text);
}
