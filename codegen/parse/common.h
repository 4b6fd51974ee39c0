/* The parts of the grammar that schemas, formulas and scripts share. */
#ifndef DERIVC_PARSE_COMMON_H
#define DERIVC_PARSE_COMMON_H

#include "parse/lexer.h"
#include "parse/syntax.h"

/* Consumes the number or the strings at the token; NULL if it is neither. */
Expression *parse_literal(Lexer *lexer);
/* Consumes `::a::b::name`, and returns it without the first `::`. */
const char *parse_qualified_name(Lexer *lexer, const char *what);
/* Reports `what` as expected, and returns something to go on with. */
Expression *missing_expression(Lexer *lexer, const char *what);
/* Checks the name and the limit on their number. */
void add_parameter(Lexer *lexer, Parameters *parameters, Parameter parameter);

#endif
