/* Finding the spec of the runtime, which --extend builds on. A list of its files lies beside the
 * tool in a build folder, and in the data folder of an installation. Either is found from the
 * tool's own place, so it does not matter where that is. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "driver/driver.h"
#include "support/paths.h"

#define LIST_NAME "spec_files.txt"

static bool find_tool(Session *session) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    if (length < 0)
        return give_up(session, "--extend: cannot find the tool's own file: %s", strerror(errno));
    session->tool = arena_copy(session->arena, path, (size_t)length);
    return true;
}

Strings find_base_spec(Session *session) {
    Arena *arena = session->arena;
    Strings paths = {0};
    if (!find_tool(session))
        return paths;
    const char *folder = folder_of(arena, session->tool);
    if (access(format(arena, "%s" LIST_NAME, folder), F_OK) != 0)
        folder = format(arena, "%s" DERIVC_SPEC_FROM_TOOL "/", folder);
    const Source *list = open_source(session, format(arena, "%s" LIST_NAME, folder));
    for (const char *at = list ? list->bytes : ""; *at; at += *at == '\n') {
        int length = (int)strcspn(at, "\n");
        if (length > 0)
            PUSH(arena, paths,
                 *at == '/' ? arena_copy(arena, at, (size_t)length)
                            : format(arena, "%s%.*s", folder, length, at));
        at += length;
    }
    if (list && paths.count == 0)
        give_up(session, "'%s' names no file; install derivc again", list->path);
    return paths;
}

const char *find_own_file(Session *session, const char *path) {
    Strings spec = find_base_spec(session);
    return spec.count ? concatenate(session->arena, folder_of(session->arena, spec.items[0]), path)
                      : NULL;
}
