/* One run of the tool. Commands write to its two buffers, which `main` prints. */
#ifndef DERIVC_CLI_RUN_H
#define DERIVC_CLI_RUN_H

#include "cli/options.h"

typedef struct {
    Arena *arena;
    Options options;
    Session *session;
    Buffer output;
    Buffer errors;
    bool has_colour;
} Run;

/* Returns the exit status. */
int run_command(Run *run, int count, char **words);

/* ---- output.c ---- */

/* Adds a rule for Make and Ninja, by which the first file depends on all that was read. */
bool add_depfile(Session *session, const char *folder, OutputFiles *files);
/* Replaces the files whose text changed, each at once. It replaces none unless all could be
 * written, and all that were there are derivc's own. */
bool write_files(Session *session, const char *folder, OutputFiles files);

#endif
