#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/run.h"

static const char *for_make(Run *run, const char *path) {
    if (path[strcspn(path, "\n\r\t\\")])
        give_up(run, "a depfile cannot name '%s', which has a backslash, a tab or a line break",
                path);
    Buffer escaped = {.arena = run->arena};
    for (const char *at = path; *at; at++) {
        append(&escaped, *at == '$' ? "$" : strchr(" #:", *at) ? "\\" : "");
        append_bytes(&escaped, at, 1);
    }
    return buffer_text(&escaped);
}

/* Ninja 1.11 takes these characters for the end of a name, and nothing escapes them. So a folder
 * with one that holds both the file and the build is left out, by naming the file from here. */
static const char *for_ninja(Arena *arena, const char *path) {
    char here[PATH_MAX];
    if (path[0] != '/' || !strpbrk(path, "'&\"?*;<>^`|") || !getcwd(here, sizeof here))
        return path;
    const char *folder = format(arena, "%s/", here[1] ? here : "");
    size_t shared = 0;
    for (size_t i = 0; folder[i] && folder[i] == path[i]; i++)
        shared = folder[i] == '/' ? i + 1 : shared;
    Buffer relative = {.arena = arena};
    for (const char *at = folder + shared; *at; at++)
        append(&relative, *at == '/' ? "../" : "");
    append(&relative, path + shared);
    return buffer_text(&relative);
}

bool add_depfile(Run *run, OutputFiles *files) {
    Arena *arena = run->arena;
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){format(arena, "%s_ops.d", run->options.name), {.buffer.arena = arena}};
    Buffer *rule = &file->writer.buffer;
    /* With a rule of its own, a file that has since gone does not stop Make. */
    Buffer empty_rules = {.arena = arena};
    append_format(rule, "%s:",
                  for_make(run, format(arena, "%s/%s", run->options.out, files->items[0]->name)));
    for (int i = 0; i <= run->inputs.count && !run->has_failed; i++) {
        const char *input = i < run->inputs.count ? run->inputs.items[i] : run->tool;
        input = for_make(run, for_ninja(arena, input));
        append_format(rule, " \\\n  %s", input);
        append_format(&empty_rules, "%s:\n", input);
    }
    append_format(rule, "\n%s", buffer_text(&empty_rules));
    PUSH(arena, *files, file);
    return !run->has_failed;
}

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
    /* A depfile's target is the first file, so that must be the last to look up to date. */
    for (int i = files.count; i-- > 0;) {
        const Buffer *text = &files.items[i]->writer.buffer;
        const char *path = format(run->arena, "%s/%s", run->options.out, files.items[i]->name);
        const char *draft = concatenate(run->arena, path, ".new");
        if (is_unchanged(run->arena, path, text))
            remove(draft); /* which a run that was killed may have left */
        else
            PUSH(run->arena, changes, (Change){path, draft, text});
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
