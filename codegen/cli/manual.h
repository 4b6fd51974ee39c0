/* The tables of commands.c as help for a terminal, as a man page and as docs/command-line.md. */
#ifndef DERIVC_CLI_MANUAL_H
#define DERIVC_CLI_MANUAL_H

#include "cli/commands.h"
#include "support/strings.h"

void print_overview(Buffer *out);
void print_command_help(Buffer *out, Command command);
void print_man_page(Buffer *out);
void print_commands_page(Buffer *out);

#endif
