/* One run of the tool. Commands write to its two buffers, which `main` prints. */
#ifndef DERIVC_CLI_RUN_H
#define DERIVC_CLI_RUN_H

#include "cli/options.h"
#include "emit/emit.h"

typedef struct {
    Arena *arena;
    Options options;
    Diagnostics diagnostics;
    Spec spec;
    Strings inputs;   /* the files that were read */
    const char *tool; /* its own file, under --extend */
    Buffer output;
    Buffer errors;
    bool has_colour;
    bool has_failed; /* for a reason outside the spec */
} Run;

/* Returns the exit status. */
int run_command(Run *run, int count, char **words);
/* Says why the run cannot go on, and returns false. */
__attribute__((format(printf, 2, 3))) bool give_up(Run *run, const char *pattern, ...);

/* ---- compile.c: the stages in order ---- */

/* NULL after saying why. */
Source *open_source(Run *run, const char *path);
/* Reads, lowers and lints the spec. False if a file cannot be read. */
bool compile_spec(Run *run);
/* The same for files that are already in memory, the derivatives file first. */
bool compile_sources(Run *run, Sources files, Sources headers);

/* ---- base.c ---- */

/* The files of the runtime's spec, the derivatives first; none after saying why. */
Strings find_base_spec(Run *run);

/* ---- select.c ---- */

/* Plans for the ops that match --select and all that they need, in the order of their names. */
bool plan_spec(Run *run, Plans *plans);

/* ---- import.c ---- */

/* Puts the entries of --import in place of the spec's own, and lists those that it leaves out. */
bool import_entries(Run *run);

/* ---- output.c ---- */

/* Adds a rule for Make and Ninja, by which the first file depends on all that was read. */
bool add_depfile(Run *run, OutputFiles *files);
/* Replaces the files whose text changed, each at once, and none unless all could be written. */
bool write_files(Run *run, OutputFiles files);

#endif
