/* Writing C text. Whatever comes from the spec goes through one of the three quoting functions. */
#ifndef DERIVC_SUPPORT_WRITER_H
#define DERIVC_SUPPORT_WRITER_H

#include "support/strings.h"

typedef struct Op Op;

typedef struct {
    Buffer buffer;
    VECTOR(const Op *) mentioned; /* ops whose functions the text defines or calls */
    int indent;
    bool names_lines; /* an error in the function that is being written says where it stands */
    bool in_macro;    /* lines end in a backslash */
} Writer;

/* One line. A leading `}` closes a level of indentation, and a trailing `{` opens one. */
__attribute__((format(printf, 2, 3))) void line(Writer *writer, const char *pattern, ...);
void blank_line(Writer *writer);

const char *c_string(Arena *arena, const char *text);
/* Fit to stand on one line inside a block comment. */
const char *c_comment(Arena *arena, const char *text);
/* The name, changed if C, C++ or our own code has another use for it. */
const char *c_identifier(Arena *arena, const char *name);

#endif
