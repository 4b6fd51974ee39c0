/* Adding values and instructions to a function. */
#ifndef DERIVC_IR_BUILD_H
#define DERIVC_IR_BUILD_H

#include "ir/ir.h"

typedef struct {
    Arena *arena;
    Function *function;
    Block *block; /* where instructions go */
    Span span;    /* what they get */
} Builder;

Builder start_function(Arena *arena, const char *name, Span span);
Value *add_function_parameter(Builder *builder, const char *name, const Type *type);

Value *new_constant(Arena *arena, const Type *type, Literal literal);
Value *int_constant(Arena *arena, int64_t value);
Value *bool_constant(Arena *arena, bool value);
Value *float_constant(Arena *arena, double value);
Value *none_constant(Arena *arena, const Type *type);
Value *unset_constant(Arena *arena, const Type *type);
Value *new_tuple(Arena *arena, Values items);

/* Appends the value, or the items of a tuple. */
void flatten(Arena *arena, Value *value, Values *leaves);

Instruction *add_instruction(Builder *builder, InstructionKind kind, Values inputs);
/* For a tuple type, one output per item, and a tuple of them. */
Value *add_output(Builder *builder, Instruction *instruction, const Type *type);
Value *add_primitive(Builder *builder, Primitive primitive, const Type *type, Values inputs);
/* Calls a script function with flat inputs. */
Value *add_call(Builder *builder, const Function *callee, Values inputs);
/* An output of an `if` that is one of two values of one type; the value itself, where that does. */
Value *add_choice(Builder *builder, Instruction *branch, Value *if_true, Value *if_false);

Values copy_values(Arena *arena, Value *const *items, int count);
#define VALUES(arena, ...) \
    copy_values(arena, (Value *const[]){__VA_ARGS__}, COUNT_OF(((Value *const[]){__VA_ARGS__})))
#define PRIMITIVE(builder, name, type, ...) \
    add_primitive(builder, PRIMITIVE_##name, type, VALUES((builder)->arena, __VA_ARGS__))

#endif
