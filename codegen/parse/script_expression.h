/* Python's expressions, for the parser of scripts. */
#ifndef DERIVC_PARSE_SCRIPT_EXPRESSION_H
#define DERIVC_PARSE_SCRIPT_EXPRESSION_H

#include "parse/common.h"

Expression *parse_test(Lexer *lexer);
/* One expression, or a tuple of several without parentheses. */
Expression *parse_tests(Lexer *lexer);
/* The variables after `for`, and the `in` that follows them. */
Expression *parse_loop_targets(Lexer *lexer);
/* parameter = NAME (":" annotation)? ("=" test)?
 * A lambda's has no `parse_annotation`; that gives NULL for one that leaves the type open. */
Parameter parse_parameter(Lexer *lexer, const Type *(*parse_annotation)(Lexer *));

#endif
