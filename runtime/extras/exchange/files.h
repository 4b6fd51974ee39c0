/* Streams of bytes, from and to files or memory. Failures are recorded in the scope, and after one
 * nothing more is read or written. */
#ifndef DERIVC_EXTRAS_EXCHANGE_FILES_H
#define DERIVC_EXTRAS_EXCHANGE_FILES_H

#include <derivc/types.h>
#include <stdio.h>

typedef struct {
    FILE *file; /* or NULL, for memory */
    char *next;
    uint64_t left; /* when reading */
} dv_stream;

/* Only a regular file. Close it with fclose. */
dv_stream dv_open_to_read(dv_scope *scope, const char *path);
/* `size` is at most what is left. */
bool dv_read_bytes(dv_scope *scope, dv_stream *stream, void *bytes, size_t size);
void dv_write_bytes(dv_scope *scope, dv_stream *stream, const void *bytes, size_t size);

/* A new file, beside the one that it is to replace. */
typedef struct {
    dv_stream stream;
    const char *path;
    char *temporary; /* in scratch memory */
} dv_replacement;

dv_replacement dv_start_replacement(dv_scope *scope, const char *path);
/* Puts the new file in place, or removes it if the scope has failed. */
void dv_finish_replacement(dv_scope *scope, dv_replacement replacement);

#endif
