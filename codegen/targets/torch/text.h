/* Writing Python text. Whatever comes from the spec goes through one of the quoting functions. */
#ifndef DERIVC_TARGETS_TORCH_TEXT_H
#define DERIVC_TARGETS_TORCH_TEXT_H

#include "model/spec.h"

typedef struct {
    Buffer buffer;
    int indent;
} Python;

__attribute__((format(printf, 2, 3))) void put(Python *python, const char *pattern, ...);
/* The two empty lines between definitions. */
void put_gap(Python *python);
/* Comment lines, of at most about 100 characters. */
void put_comment(Python *python, const char *text);
/* `head(items)tail`: on one line if that is short, or else with a line for each item. */
void put_bracketed(Python *python, const char *head, Strings items, const char *tail);

const char *python_string(Arena *arena, const char *text);
bool is_python_keyword(const char *name);
/* The name, changed if Python or the generated code has another use for it. */
const char *python_identifier(Arena *arena, const char *name);
const char *python_constant(Arena *arena, const Value *constant);
const char *python_type(Arena *arena, const Type *type);
const char *python_bool(bool value);
const char *joined(Arena *arena, Strings items);
const char *python_tuple(Arena *arena, Strings items);
/* The positions of the bits, as a tuple. */
const char *python_positions(Arena *arena, Mask mask);

#endif
