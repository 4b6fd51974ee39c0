/* Python's functions and statements, for the parser of script files. */
#ifndef DERIVC_PARSE_SCRIPT_H
#define DERIVC_PARSE_SCRIPT_H

#include "parse/common.h"

Definition *parse_definition(Lexer *lexer);
/* An assignment, an update such as `x += y`, or an expression alone. */
Statement *parse_assignment(Lexer *lexer);

static inline bool at_line_end(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_NEWLINE || lexer->token.kind == TOKEN_END;
}

#endif
