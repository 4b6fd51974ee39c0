#define _DEFAULT_SOURCE /* for realpath */
#include "support/paths.h"

#include <limits.h>
#include <stdlib.h>

#include "support/strings.h"

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *folder_of(Arena *arena, const char *path) {
    return arena_copy(arena, path, (size_t)(file_name(path) - path));
}

const char *real_path(Arena *arena, const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? arena_copy(arena, resolved, strlen(resolved)) : NULL;
}

const char *path_uri(Arena *arena, const char *path) {
    Buffer uri = {.arena = arena};
    append(&uri, *path == '/' ? "file://" : "");
    for (; *path; path++) {
        if (is_name_part(*path) || strchr("/.-~", *path))
            append_bytes(&uri, path, 1);
        else
            append_format(&uri, "%%%02X", (unsigned char)*path);
    }
    return buffer_text(&uri);
}
