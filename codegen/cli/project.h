/* Project files, and checkouts of PyTorch, which need none. */
#ifndef DERIVC_CLI_PROJECT_H
#define DERIVC_CLI_PROJECT_H

#include "cli/options.h"

#define PROJECT_FILE "derivc.yaml"

/* The project file of the folder, or of the nearest one above it that has one; or NULL. `folder`
 * ends in a slash, or is "" for the current one, and the result starts as it does. If a checkout of
 * PyTorch is nearer, the result is NULL and `options` gets its files. */
const char *find_project(Arena *arena, const char *folder, Options *options);

/* The files that a shell's pattern matches from that folder, the unsaved ones included. */
Strings match_files(Arena *arena, const Request *request, const char *folder, const char *written);

typedef struct {
    const char *message; /* NULL if all is well */
    Span span;           /* with no text if the file cannot be read */
} ProjectMistake;

/* Sets the options that the file has for `options->command`. A file among the request's `unsaved`
 * counts as being there. */
ProjectMistake read_project(Arena *arena, const char *path, Options *options);
/* The message, after its place. */
const char *describe_project_mistake(Arena *arena, ProjectMistake mistake);

#endif
