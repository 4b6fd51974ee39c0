/* The lines that have a schema, as in `- name: mul.Tensor(...)`. They are found in the text, so
 * this works where the YAML around them is damaged or half typed. */
#ifndef DERIVC_READ_ITEM_LINES_H
#define DERIVC_READ_ITEM_LINES_H

#include "support/source.h"

typedef struct {
    int start;     /* the offset of the line */
    Span name;     /* with its overload; empty if it is not typed yet */
    bool is_entry; /* its key is `name`, not `func` */
} ItemLine;

typedef VECTOR(ItemLine) ItemLines;

ItemLines find_item_lines(Arena *arena, Source *source);
/* Whether such a line starts an item within these bytes, after their first line. */
bool runs_into_item(const char *start, const char *end);

#endif
