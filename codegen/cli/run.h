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
    const char *summary; /* the end of the errors, or NULL */
    bool has_colour;
} Run;

/* Returns the exit status. For `lsp` it only reads the command line. */
int run_command(Run *run, int count, char **words);

/* All that `check` finds, without what the baseline lists. */
Session *check_spec(Arena *arena, const Options *options);

/* ---- init.c ---- */

void start_project(Run *run);

/* ---- fix.c ---- */

/* After a check, prints the certain fixes, or makes them and leaves the session of the fixed spec.
 * Returns whether there were any. */
bool fix_spec(Run *run);

/* ---- output.c ---- */

/* Adds a rule for Make and Ninja, by which the first file depends on all that was read. */
bool add_depfile(Session *session, const char *folder, OutputFiles *files);
/* Replaces the files whose text changed, each at once. It replaces none unless all could be
 * written, and all that were there are derivc's own. */
bool write_files(Session *session, const char *folder, OutputFiles files);
/* The same for the user's own files, which keep their permissions and the links to them. */
bool replace_sources(Session *session, Sources sources);

#endif
