/* Which names a script function takes from outside itself. */
#ifndef DERIVC_PARSE_MENTIONS_H
#define DERIVC_PARSE_MENTIONS_H

#include "parse/syntax.h"

typedef struct {
    Strings free; /* what it or a function in it reads or calls, and does not set; each once */
    Table read;   /* the same, with its own variables */
    bool calls_parameter; /* an untyped one */
} Mentions;

Mentions find_mentions(Arena *arena, const Definition *definition);

#endif
