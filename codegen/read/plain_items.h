/* Most items of a spec are only lines of `key: words`, which take libyaml several times as long as
 * they take here. This reports nothing: whatever it is not sure of, it leaves to libyaml. */
#ifndef DERIVC_READ_PLAIN_ITEMS_H
#define DERIVC_READ_PLAIN_ITEMS_H

#include "read/yaml.h"

typedef struct {
    Arena *arena;
    Source *source;
    const char *at; /* the start of a line */
    int line;       /* from 0 */
} LineCursor;

static inline bool is_at_item(const LineCursor *cursor) {
    return cursor->at[0] == '-' && cursor->at[1] == ' ';
}

static inline bool is_at_end(const LineCursor *cursor) {
    return cursor->at == cursor->source->bytes + cursor->source->length;
}

/* Passes the lines that are blank, or have only a comment in ASCII. */
void skip_comment_lines(LineCursor *cursor);
/* Reads the item that the cursor is at, and moves to the next or to the end of the file. NULL, with
 * the cursor where it was, if the item is not plain. */
const Yaml *read_plain_item(LineCursor *cursor);

#endif
