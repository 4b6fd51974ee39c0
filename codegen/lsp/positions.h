/* Offsets in a text, and the protocol's positions: lines end only at CR and LF, and columns count
 * the units of UTF-16, both from 0. */
#ifndef DERIVC_LSP_POSITIONS_H
#define DERIVC_LSP_POSITIONS_H

#include "report/json.h"
#include "support/source.h"

typedef struct {
    const char *bytes;
    int length;
    int lead; /* the columns of the first line that come before `bytes` */
    Ints starts;
    /* The latest answer. A file may be one line, so the next is counted from there. */
    int offset;
    int line;
    int column;
} Lines;

Lines find_lines(Arena *arena, const char *bytes, int length);
/* The offset of the line that has this one. */
int start_of_line(const char *chars, int offset);
/* A place past the end of its line, or of the text, is that end. -1 if it is no position. */
int offset_of(const Lines *lines, const json_t *position);
json_t *json_range(Lines *lines, int start, int end);

#endif
