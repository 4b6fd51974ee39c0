/* The messages of the Language Server Protocol, on standard input and output. */
#ifndef DERIVC_LSP_TRANSPORT_H
#define DERIVC_LSP_TRANSPORT_H

#include "report/json.h"

/* What has been read and not yet used. All zero is the start; the owner frees `bytes`. */
typedef struct {
    char *bytes;
    size_t start;
    size_t end;
    size_t capacity;
    bool is_lost; /* after a bad header, until the next length */
} Input;

typedef struct {
    const char *body; /* valid until the next read; NULL if there is none */
    size_t length;
    const char *fault; /* why there is none; NULL at the end of the input */
} Received;

/* Waits for a whole message. */
Received read_message(Input *input);
/* Whether more has arrived. */
bool has_input(const Input *input);
/* Adds the protocol's version. If the client has gone, the next read finds the end. */
void send_message(Arena *arena, json_t *message);

#endif
