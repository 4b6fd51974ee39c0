#ifndef BOARD_H
#define BOARD_H

/* These write to the debugger's console. */
void print(const char *text);
void print_number(unsigned number);

#endif
