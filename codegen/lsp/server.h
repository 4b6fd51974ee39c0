/* `derivc lsp`: a language server on standard input and output. */
#ifndef DERIVC_LSP_SERVER_H
#define DERIVC_LSP_SERVER_H

/* Returns the exit status: 0 if the client asked it to shut down first, and otherwise 1. */
int serve(void);

#endif
