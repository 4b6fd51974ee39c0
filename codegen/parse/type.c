#include "parse/type.h"

#include "support/strings.h"

const Type opaque_type = {.kind = TYPE_OPAQUE, .name = "an unknown type"};
const Type tensor_type = {.kind = TYPE_TENSOR, .name = "Tensor"};
const Type bool_type = {.kind = TYPE_BOOL, .name = "bool"};
const Type int_type = {.kind = TYPE_INT, .name = "int"};
const Type float_type = {.kind = TYPE_FLOAT, .name = "float"};
const Type scalar_type = {.kind = TYPE_SCALAR, .name = "Scalar"};
const Type string_type = {.kind = TYPE_STRING, .name = "str"};
const Type dtype_type = {.kind = TYPE_DTYPE, .name = "ScalarType"};
const Type options_type = {.kind = TYPE_OPTIONS, .name = "TensorOptions"};
const Type layout_type = {.kind = TYPE_PLACEMENT, .name = "Layout"};
const Type device_type = {.kind = TYPE_PLACEMENT, .name = "Device"};
const Type memory_format_type = {.kind = TYPE_PLACEMENT, .name = "MemoryFormat"};
const Type generator_type = {.kind = TYPE_PLACEMENT, .name = "Generator"};
const Type pin_memory_type = {.kind = TYPE_PLACEMENT, .name = "bool"};
const Type none_type = {.kind = TYPE_NONE, .name = "None"};
const Type empty_list_type = {.kind = TYPE_LIST};
const Type ints_type = {.kind = TYPE_LIST, .item = &int_type};
const Type tensors_type = {.kind = TYPE_LIST, .item = &tensor_type};
const Type void_type = {.kind = TYPE_TUPLE};

/* The commonest come first. */
static const struct {
    const char *name;
    const Type *type;
} named_types[] = {
    {"Tensor", &tensor_type},
    {"int", &int_type},
    {"bool", &bool_type},
    {"SymInt", &int_type},
    {"Scalar", &scalar_type},
    {"float", &float_type},
    {"ScalarType", &dtype_type},
    {"str", &string_type},
    {"Layout", &layout_type},
    {"Device", &device_type},
    {"Generator", &generator_type},
    {"MemoryFormat", &memory_format_type},
    {"TensorOptions", &options_type},
    {"SymBool", &bool_type},
    {"SymFloat", &float_type},
    {"DeviceIndex", &int_type},
    {"double", &float_type},
    {"int64_t", &int_type},
    {"int32_t", &int_type},
    {"size_t", &int_type},
    {"long", &int_type},
    {"string", &string_type},
    {"string_view", &string_type},
    {"IntArrayRef", &ints_type},
    {"SymIntArrayRef", &ints_type},
    {"TensorList", &tensors_type},
    {"variable_list", &tensors_type},
    {"Variable", &tensor_type},
    {"number", &scalar_type},
    {"dtype", &dtype_type},
    {"device", &device_type},
    {"layout", &layout_type},
};

const Type *find_type(const char *name) {
    for (int i = 0; i < COUNT_OF(named_types); i++)
        if (same(named_types[i].name, name))
            return named_types[i].type;
    return NULL;
}

static const Type *new_type(Arena *arena, Type type) {
    return memcpy(NEW(arena, Type), &type, sizeof type);
}

const Type *list_of(Arena *arena, const Type *item, int length) {
    if (length == 0 && (item == &int_type || item == &tensor_type))
        return item == &int_type ? &ints_type : &tensors_type;
    return new_type(arena, (Type){.kind = TYPE_LIST, .item = item, .length = length});
}

const Type *optional_of(Arena *arena, const Type *item) {
    if (item->kind == TYPE_OPTIONAL || item->kind == TYPE_NONE || item->kind == TYPE_OPAQUE)
        return item;
    static const Type optional_tensor = {.kind = TYPE_OPTIONAL, .item = &tensor_type};
    if (item == &tensor_type)
        return &optional_tensor;
    return new_type(arena, (Type){.kind = TYPE_OPTIONAL, .item = item});
}

const Type *tuple_of(Arena *arena, Types items) {
    return new_type(arena, (Type){.kind = TYPE_TUPLE, .items = items});
}

bool same_type(const Type *left, const Type *right) {
    if (left == right)
        return true;
    if (!left || !right || left->kind != right->kind || left->kind == TYPE_PLACEMENT ||
        left->items.count != right->items.count || left->function != right->function)
        return false;
    for (int i = 0; i < left->items.count; i++)
        if (!same_type(left->items.items[i], right->items.items[i]))
            return false;
    return same_type(left->item, right->item);
}

const char *type_name(Arena *arena, const Type *type) {
    if (type->name)
        return type->name;
    if (type->function)
        return "a function";
    if (type->kind == TYPE_TUPLE) {
        Buffer items = {.arena = arena};
        EACH(item, type->items)
            append_item(&items, ", ", type_name(arena, item));
        return format(arena, "(%s)", buffer_text(&items));
    }
    if (!type->item)
        return "an empty list";
    const char *item = type_name(arena, type->item);
    if (type->kind == TYPE_OPTIONAL)
        return format(arena, "%s?", item);
    return type->length ? format(arena, "%s[%d]", item, type->length) : format(arena, "%s[]", item);
}

const Type *innermost(const Type *type) {
    while (type->item)
        type = type->item;
    return type;
}
