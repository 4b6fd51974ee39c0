/* The C of one function, as it is being printed. */
#ifndef DERIVC_NEST_TEXT_H
#define DERIVC_NEST_TEXT_H

#include "nest/code.h"

typedef struct {
    Printer *printer;
    Arena *arena;
    const Procedure *procedure;
    Map names;   /* from scalars and memory */
    Table taken; /* how often each name was asked for */
    Table used;  /* the parameters that the text has, as keys */
    Writer tables;
} Scope;

/* ---- expression.c ---- */

/* By its name, if it has one. */
const char *scalar_text(Scope *scope, const Scalar *scalar);
/* What computes it. */
const char *formula_text(Scope *scope, const Scalar *scalar);
const char *condition_against(Scope *scope, const Scalar *condition);
const char *element_text(Scope *scope, const Memory *memory, const Scalar *place);
/* Of a variable that holds it. */
const char *type_text(const Scalar *scalar);
/* The function of helpers.h for the minimum or the maximum. */
const char *extreme_name(Arena *arena, bool is_least, Sort sort);

/* ---- print.c ---- */

const char *memory_name(Scope *scope, const Memory *memory);
/* It prints the routine on first use. */
const char *routine_name(Printer *printer, const Routine *routine);

#endif
