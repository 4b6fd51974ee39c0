/* The four parsers. Each reports the first syntax error of a schema, a formula or a function. */
#ifndef DERIVC_PARSE_PARSE_H
#define DERIVC_PARSE_PARSE_H

#include "diagnostics/diagnostics.h"
#include "parse/syntax.h"

/* NULL after a syntax error. */
Signature *parse_schema(Diagnostics *diagnostics, const Text *text);
/* Whether two schemas are the same but for white space. */
bool same_schema(const Signature *left, const Signature *right);

/* A C++ expression; NULL after a syntax error. */
Expression *parse_formula(Arena *arena, Diagnostics *diagnostics, const Text *text);

ScriptFile *parse_script(Diagnostics *diagnostics, const Text *text);
/* One expression in a script's syntax; NULL after a syntax error. */
Expression *parse_script_expression(Diagnostics *diagnostics, const Text *text);

typedef struct {
    const char *name;
    int fewest_arguments;
    int most_arguments;
    bool is_constant;   /* a variable, enumerator, type or macro, which may be used in any way */
    Strings parameters; /* their names, or what a nameless one's type ends in */
    Span name_span;     /* these two have no text if no header declares it */
    Span span;
} Prototype;

typedef VECTOR(Prototype) Prototypes;

/* What a C++ header declares in its namespaces. It is skimmed, and what is not understood is passed
 * over, so nothing is reported. */
Prototypes parse_header(Diagnostics *diagnostics, const Text *text);

#endif
