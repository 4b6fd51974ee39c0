/* The parts of a path. */
#ifndef DERIVC_SUPPORT_PATHS_H
#define DERIVC_SUPPORT_PATHS_H

#include "support/arena.h"

/* What follows the last slash. */
const char *file_name(const char *path);
/* The rest: it ends in a slash, or is "". */
const char *folder_of(Arena *arena, const char *path);
/* The path from the root, with no links in it; NULL, with errno set, if there is no such file. */
const char *real_path(Arena *arena, const char *path);
/* A `file:` URI, or a relative reference for a relative path. */
const char *path_uri(Arena *arena, const char *path);

#endif
