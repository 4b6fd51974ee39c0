/* Where the cursor stands, and what the names there mean. The place is found in the text, so that a
 * half-typed formula or function, which has no syntax tree, still has its names. */
#ifndef DERIVC_LSP_CURSOR_H
#define DERIVC_LSP_CURSOR_H

#include "lsp/services.h"
#include "read/item_lines.h"

typedef enum {
    PLACE_NONE,    /* in a comment, or before the first item */
    PLACE_SCHEMA,  /* on the line of an item's schema */
    PLACE_KEY,     /* on another key of an item */
    PLACE_FORMULA, /* in the value of that key */
    PLACE_SCRIPT,
} Place;

typedef struct {
    Arena *arena;
    Session *session; /* the spec, lowered, with the occurrences in this file */
    Spec *spec;
    const Text *text;
    int offset;
    Span word; /* the name that the cursor is in or just after; it may be empty */
    Place place;
    ItemLine item;   /* in a YAML file */
    Op *op;          /* of that item, or NULL */
    bool is_tangent; /* the formula's key names a result */
    Span function;   /* in a script, the top-level function or statement */
} Cursor;

Cursor place_cursor(const Query *query);
/* Whether the word follows a `.` or a `->`. */
bool is_member(const Cursor *cursor);
/* The file's constants and imports; NULL if it is no script. */
const ScriptFile *module_of(const Cursor *cursor);

/* ---- meanings.c ---- */

typedef struct {
    const char *name;
    const char *description; /* a type, a schema or a prototype */
    Span place;              /* of its definition; with no text if it has none */
    const Op *op;            /* if it is one */
} Meaning;

typedef VECTOR(Meaning) Meanings;

Meaning callee_meaning(Arena *arena, const char *name, const Callee *callee);
/* The arguments, results, gradients and tangents that the cursor's item can name here. */
Meanings item_names(const Cursor *cursor);
/* The meaning that lowering chose for the word; or else all that it could have. */
Meanings find_meanings(const Cursor *cursor);

#endif
