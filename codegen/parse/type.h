/* The types of schemas, formulas and scripts. */
#ifndef DERIVC_PARSE_TYPE_H
#define DERIVC_PARSE_TYPE_H

#include "support/arena.h"

typedef enum {
    TYPE_OPAQUE, /* unknown to us, or the result of a mistake; nothing is reported about it */
    TYPE_TENSOR,
    TYPE_BOOL,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_SCALAR,
    TYPE_STRING,
    TYPE_DTYPE,
    TYPE_OPTIONS,   /* TensorOptions, of which our runtime has only the dtype */
    TYPE_PLACEMENT, /* Layout, Device and the like: checked, but gone at run time */
    TYPE_NONE,
    TYPE_LIST,
    TYPE_OPTIONAL,
    TYPE_TUPLE,
} TypeKind;

typedef struct Type Type;
typedef VECTOR(const Type *) Types;

struct Type {
    TypeKind kind;
    const char *name;
    const Type *item; /* of a list or an optional; NULL for the empty list, which fits any */
    int length;       /* the N of `int[N]`, or 0 */
    Types items;      /* of a tuple */
    const struct Signature *named_by; /* whose returns a tuple's items are, or NULL */
    /* A function as a value is the tuple of what it has captured. Its type says which it is. */
    const struct Callable *function;
};

extern const Type opaque_type, tensor_type, bool_type, int_type, float_type, scalar_type,
    string_type, dtype_type, options_type, layout_type, device_type, memory_format_type,
    generator_type, pin_memory_type, none_type, empty_list_type, ints_type, tensors_type, void_type;

/* The type that a schema, C++ or a script calls by this name, without namespaces; or NULL. */
const Type *find_type(const char *name);
const Type *list_of(Arena *arena, const Type *item, int length);
const Type *optional_of(Arena *arena, const Type *item);
const Type *tuple_of(Arena *arena, Types items);

/* The lengths of lists do not count. */
bool same_type(const Type *left, const Type *right);
/* As a schema spells it. */
const char *type_name(Arena *arena, const Type *type);

static inline bool is_number(const Type *type) {
    return type->kind >= TYPE_BOOL && type->kind <= TYPE_SCALAR;
}

static inline const Type *without_optional(const Type *type) {
    return type->kind == TYPE_OPTIONAL ? type->item : type;
}

/* What is left inside all lists and optionals. */
const Type *innermost(const Type *type);

static inline bool holds_tensors(const Type *type) {
    return innermost(type)->kind == TYPE_TENSOR;
}

static inline bool is_placement(const Type *type) {
    return without_optional(type)->kind == TYPE_PLACEMENT;
}

static inline bool is_list(const Type *type) {
    return without_optional(type)->kind == TYPE_LIST;
}

#endif
