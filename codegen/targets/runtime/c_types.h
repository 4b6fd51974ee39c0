/* How the spec's types, constants and ops are spelt in C. */
#ifndef DERIVC_TARGETS_RUNTIME_C_TYPES_H
#define DERIVC_TARGETS_RUNTIME_C_TYPES_H

#include "model/spec.h"
#include "support/writer.h"

/* NULL if C has no form for the type. */
const char *c_type(const Type *type);
/* The member of dv_value that holds it; NULL if an op cannot take or return it. */
const char *value_member(const Type *type);
/* "int64_t name", "dv_tensor *name". */
const char *c_declaration(Arena *arena, const char *type, const char *name);
/* An optional number is a dv_scalar too. */
bool is_boxed(const Type *type);
/* The file's name and the line, as two arguments. The folder is left out, so that the output does
 * not depend on where the spec lies. */
const char *c_place(Arena *arena, Span span);
const char *c_float(Arena *arena, double value);
/* The constant in the form of `type`; NULL if the runtime has no such value. */
const char *c_constant(Arena *arena, Literal literal, const Type *type);

/* What follows the prefix, which is `dv_` or a project's own. */
const char *c_name(Arena *arena, const Op *op);
/* The prefix, then `role`, such as "op_" for the descriptor, then the name. */
const char *c_symbol(Arena *arena, const Op *op, const char *role);
/* What starts its declarations. A part of a composite is not exported, as only that calls it. */
const char *c_visibility(const Op *op);
/* The function that takes every parameter. */
const char *full_function(Arena *arena, const Op *op);
bool has_short_form(const Op *op);
const char *c_result_type(Arena *arena, const Op *op);
/* "TYPE function(dv_scope *scope, ...)", with all parameters or just those without defaults. */
const char *c_prototype(Arena *arena, const Op *op, const char *function, bool with_defaults);

static inline bool is_c_parameter(const Parameter *parameter, bool with_defaults) {
    return !is_placement(parameter->type) && (with_defaults || !parameter->default_value);
}

#endif
