/* Jansson, with its memory in the arena: none of its calls then fails, and nothing is released. */
#ifndef DERIVC_REPORT_JSON_H
#define DERIVC_REPORT_JSON_H

#include <jansson.h>

#include "support/strings.h"

/* Call it before any of Jansson's functions. */
void start_json(Arena *arena);
/* A JSON string; text that is not UTF-8, as a path may be, has its other bytes as '?'. */
json_t *json_text(const char *text);
/* `layout` has the flags of Jansson's `json_dumps`. */
void append_json(Buffer *out, const json_t *value, size_t layout);
/* Indented, and with a line break at its end. */
void print_json(Buffer *out, const json_t *value);

#endif
