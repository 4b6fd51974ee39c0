#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/run.h"

static bool make_folders(Run *run, const char *folder) {
    for (const char *end = folder + 1;; end++) {
        if (*end && *end != '/')
            continue;
        const char *path = arena_copy(run->arena, folder, (size_t)(end - folder));
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return give_up(run, "cannot create '%s': %s", path, strerror(errno));
        if (!*end)
            return true;
    }
}

static bool is_unchanged(Arena *arena, const char *path, const Buffer *text) {
    const Source *old = source_read(arena, path);
    return old && (size_t)old->length == text->length &&
           memcmp(old->bytes, text->chars, text->length) == 0;
}

static bool write_file(const char *path, const Buffer *text) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    bool is_whole = fwrite(text->chars, 1, text->length, file) == text->length;
    return fclose(file) == 0 && is_whole;
}

typedef struct {
    const char *path;
    const char *draft;
    const Buffer *text;
} Change;

bool write_files(Run *run, OutputFiles files) {
    if (!make_folders(run, run->options.out))
        return false;
    VECTOR(Change) changes = {0};
    EACH(file, files) {
        const char *path = format(run->arena, "%s/%s", run->options.out, file->name);
        if (!is_unchanged(run->arena, path, &file->writer.buffer))
            PUSH(run->arena, changes,
                 (Change){path, concatenate(run->arena, path, ".new"), &file->writer.buffer});
    }
    const char *failed = NULL;
    EACH(change, changes)
        failed = failed || write_file(change.draft, change.text) ? failed : change.path;
    EACH(change, changes)
        failed = failed || rename(change.draft, change.path) == 0 ? failed : change.path;
    if (!failed)
        return true;
    int error = errno;
    EACH(change, changes)
        remove(change.draft);
    return give_up(run, "cannot write '%s': %s", failed, strerror(error));
}
