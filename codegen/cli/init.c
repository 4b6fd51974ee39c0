/* `derivc init`. A project has the files of templates/common and of its target's folder there,
 * each without its `.in`; where both have one, the target's goes after the common one. */
#include <sys/stat.h>

#include "cli/project.h"
#include "cli/run.h"
#include "support/paths.h"

static void fill_in(Buffer *out, const char *text, const Options *options) {
    const char *const blanks[][2] = {
        {"@NAME@", options->request.name},
        {"@UPPER_NAME@", upper_case(out->arena, options->request.name)},
        {"@TARGET@", target_names[options->target]}};
    while (*text) {
        int i = 0;
        while (i < COUNT_OF(blanks) && !starts_with(text, blanks[i][0]))
            i++;
        if (i < COUNT_OF(blanks))
            append(out, blanks[i][1]);
        else
            append_bytes(out, text, 1);
        text += i < COUNT_OF(blanks) ? strlen(blanks[i][0]) : 1;
    }
}

static OutputFile *find_file(Arena *arena, OutputFiles *files, const char *name) {
    EACH(file, *files)
        if (same(file->name, name))
            return file;
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){name, {.buffer.arena = arena}};
    PUSH(arena, *files, file);
    return file;
}

static void add_templates(Run *run, const char *kind, const char *pattern, OutputFiles *files) {
    Arena *arena = run->arena;
    const char *folder = find_own_file(run->session, format(arena, "codegen/templates/%s/", kind));
    Strings paths =
        folder ? match_files(arena, &run->session->request, folder, pattern) : (Strings){0};
    if (folder && !paths.count)
        give_up(run->session, "'%s' lacks its templates; install derivc again", folder);
    EACH(path, paths) {
        const Source *source = open_source(run->session, path);
        const char *name =
            arena_copy(arena, file_name(path), strlen(file_name(path)) - strlen(".in"));
        if (source)
            fill_in(&find_file(arena, files, name)->writer.buffer, source->bytes, &run->options);
    }
}

static bool is_taken(const Run *run, const char *name) {
    struct stat status;
    return lstat(format(run->arena, "%s/%s", run->options.subject, name), &status) == 0;
}

void start_project(Run *run) {
    const char *folder = run->options.subject;
    OutputFiles files = {0};
    add_templates(run, "common", "*.in", &files);
    if (!run->session->failures.count)
        add_templates(run, target_names[run->options.target], "*.in", &files);
    if (!run->session->failures.count && !is_taken(run, ".gitignore"))
        add_templates(run, "common", ".gitignore.in", &files);
    Buffer names = {.arena = run->arena};
    EACH(file, files) {
        if (is_taken(run, file->name) && !run->session->failures.count)
            give_up(run->session,
                    "'%s/%s' is there already, so nothing was written; name a new folder", folder,
                    file->name);
        append_format(&names, "  %s\n", file->name);
    }
    if (run->session->failures.count || !write_files(run->session, folder, files))
        return;
    append_format(&run->output,
                  "Started the project '%s' in '%s':\n%sThere, 'make test' builds and tests it.\n",
                  run->options.request.name, folder, buffer_text(&names));
}
