#include "cli/project.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/paths.h"
#include "support/suggest.h"

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static bool take_pytorch(Arena *arena, const char *folder, Options *options) {
    const char *entries = concatenate(arena, folder, "tools/autograd/derivatives.yaml");
    const char *schemas = concatenate(arena, folder, "aten/src/ATen/native/native_functions.yaml");
    if (!exists(entries) || !exists(schemas))
        return false;
    PUSH(arena, options->files, entries);
    PUSH(arena, options->files, schemas);
    const char *helpers = concatenate(arena, folder, "torch/csrc/autograd/FunctionsManual.h");
    if (has_flag(options->command, FLAG_HELPERS) && exists(helpers))
        PUSH(arena, options->helpers, helpers);
    return true;
}

/* NULL at the root. */
static const char *folder_above(Arena *arena, const char *folder) {
    if (*folder == '/')
        return folder[1] ? folder_of(arena, arena_copy(arena, folder, strlen(folder) - 1)) : NULL;
    const char *above = concatenate(arena, folder, "../");
    struct stat inner;
    struct stat outer;
    if (stat(*folder ? folder : ".", &inner) != 0 || stat(above, &outer) != 0)
        return NULL;
    return inner.st_dev == outer.st_dev && inner.st_ino == outer.st_ino ? NULL : above;
}

const char *find_project(Arena *arena, const char *folder, Options *options) {
    for (; folder; folder = folder_above(arena, folder)) {
        const char *path = concatenate(arena, folder, PROJECT_FILE);
        if (exists(path) || find_unsaved(&options->request, path))
            return path;
        if (take_pytorch(arena, folder, options))
            break;
    }
    return NULL;
}

typedef struct {
    Arena *arena;
    const char *folder;
    Options *options;
    ProjectMistake mistake;
} Reader;

/* Only the first mistake is kept. */
static void refuse(Reader *reader, const Yaml *yaml, const char *message) {
    if (message && !reader->mistake.message)
        reader->mistake = (ProjectMistake){message, yaml_span(yaml)};
}

/* GitHub finds no file whose path starts with `./`. */
static const char *without_dot(const char *path) {
    while (starts_with(path, "./") && path[2] != '/')
        path += strlen("./");
    return path;
}

static const char *from_folder(Arena *arena, const char *folder, const char *path) {
    const char *joined =
        *path == '/' ? path : concatenate(arena, without_dot(folder), without_dot(path));
    return *joined ? joined : ".";
}

static void add_once(Arena *arena, Strings *paths, const char *path) {
    EACH(earlier, *paths)
        if (same(earlier, path))
            return;
    PUSH(arena, *paths, path);
}

static void free_matches(void *matches) {
    globfree(matches);
}

/* As in a shell, a folder that cannot be read has no matches. */
static int is_fatal(const char *folder, int error) {
    (void)folder;
    return error == ENOMEM;
}

Strings match_files(Arena *arena, const Request *request, const char *folder, const char *written) {
    /* The folder's own name may have brackets in it. */
    Buffer escaped = {.arena = arena};
    for (; *folder; folder++)
        append_format(&escaped, "%s%c", strchr("*?[\\", *folder) ? "\\" : "", *folder);
    const char *pattern = from_folder(arena, buffer_text(&escaped), written);
    glob_t *matches = NEW(arena, glob_t);
    arena_defer(arena, free_matches, matches);
    int status = glob(pattern, 0, is_fatal, matches);
    if (status == GLOB_NOSPACE || status == GLOB_ABORTED)
        arena_exhausted(arena);
    Strings paths = {0};
    for (size_t i = 0; i < matches->gl_pathc; i++)
        PUSH(arena, paths, matches->gl_pathv[i]);
    EACH(source, request->unsaved)
        if (fnmatch(pattern, source->path, FNM_PATHNAME | FNM_PERIOD) == 0)
            add_once(arena, &paths, source->path);
    return paths;
}

static void add_values(Reader *reader, const char *key, const Yaml *yaml, Setting setting,
                       Strings *values) {
    Arena *arena = reader->arena;
    const char *text = yaml->text.chars;
    if (yaml->kind != YAML_SCALAR || yaml_is_null(yaml) || !*text) {
        refuse(reader, yaml,
               format(arena, "'%s' takes text, but this is %s", key,
                      yaml->kind == YAML_SCALAR ? "empty" : yaml_kind_name(yaml)));
    } else if (setting == SETTING_PATHS && strpbrk(text, "*?[")) {
        Strings matches = match_files(arena, &reader->options->request, reader->folder, text);
        if (!matches.count)
            refuse(reader, yaml, format(arena, "no file matches '%s'", text));
        EACH(path, matches)
            add_once(arena, values, path);
    } else {
        bool is_path = setting == SETTING_PATH || setting == SETTING_PATHS ||
                       (setting == SETTING_PROGRAM && strchr(text, '/'));
        add_once(arena, values, is_path ? from_folder(arena, reader->folder, text) : text);
    }
}

static Strings read_values(Reader *reader, const char *key, const Yaml *yaml, Setting setting) {
    Strings values = {0};
    bool is_on = false;
    bool is_list = setting == SETTING_TEXTS || setting == SETTING_PATHS;
    if (setting == SETTING_SWITCH && !yaml_boolean(yaml, &is_on))
        refuse(reader, yaml, format(reader->arena, "'%s' is true or false", key));
    else if (is_on)
        PUSH(reader->arena, values, "");
    else if (yaml->kind == YAML_SEQUENCE && is_list)
        for (int i = 0; i < yaml->count; i++)
            add_values(reader, key, yaml->items[i], setting, &values);
    else if (setting != SETTING_SWITCH && !(is_list && yaml_is_null(yaml)))
        add_values(reader, key, yaml, setting, &values);
    return values;
}

static void read_setting(Reader *reader, const Yaml *key, const Yaml *yaml) {
    Arena *arena = reader->arena;
    const char *name = key->text.chars;
    Suggestion suggestion = {.word = name};
    suggest(&suggestion, "spec");
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (flags[flag].setting == SETTING_NONE)
            continue;
        suggest(&suggestion, flags[flag].name);
        if (!same(name, flags[flag].name))
            continue;
        if (!has_flag(reader->options->command, flag))
            return;
        Strings values = read_values(reader, name, yaml, flags[flag].setting);
        EACH(value, values)
            refuse(reader, yaml, apply_flag(arena, reader->options, flag, value));
        return;
    }
    refuse(reader, key,
           format(arena, "'%s' is not a key of a project file%s", excerpt(arena, yaml_span(key)),
                  suggestion_text(arena, &suggestion)));
}

static void read_settings(Reader *reader, const Yaml *root) {
    Strings *files = &reader->options->files;
    for (int i = 0; root->kind == YAML_MAPPING && i < root->count; i++) {
        if (same(yaml_key(root, i)->text.chars, "spec"))
            *files = read_values(reader, "spec", yaml_value(root, i), SETTING_PATHS);
        else
            read_setting(reader, yaml_key(root, i), yaml_value(root, i));
    }
    /* A file at the top of PyTorch's checkout may only add a baseline, say. */
    if (!files->count && !take_pytorch(reader->arena, reader->folder, reader->options))
        refuse(reader, root,
               "name the files, as in 'spec: [derivatives.yaml, native_functions.yaml]'");
}

static ProjectMistake as_mistake(Arena *arena, const Diagnostic *diagnostic) {
    Span span = diagnostic->span;
    int offset = span_start(arena, span).offset;
    const char *bytes = span.text->source->bytes;
    offset -= offset > 0 && bytes[offset - 1] == '*';
    if (bytes[offset] != '*')
        return (ProjectMistake){diagnostic->message, span};
    return (ProjectMistake){
        "YAML takes a leading '*' for an alias; write './*', or quote the pattern",
        {source_text(arena, span.text->source), offset, offset + 1}};
}

ProjectMistake read_project(Arena *arena, const char *path, Options *options) {
    Source *source = read_file(arena, &options->request, path);
    if (!source || source->too_large)
        return (ProjectMistake){.message = format(arena, "cannot read '%s': %s", path,
                                                  strerror(source ? EFBIG : errno))};
    if (source->is_utf16)
        return (ProjectMistake){.message = format(arena, "'%s' " IS_UTF16, path)};
    Diagnostics diagnostics = {.arena = arena};
    const Yaml *root = read_yaml(&diagnostics, source);
    if (diagnostics.found.count)
        return as_mistake(arena, &diagnostics.found.items[0]);
    Reader reader = {.arena = arena, .folder = folder_of(arena, path), .options = options};
    read_settings(&reader, root);
    return reader.mistake;
}

const char *describe_project_mistake(Arena *arena, ProjectMistake mistake) {
    if (!mistake.span.text)
        return mistake.message;
    Position place = span_start(arena, mistake.span);
    return format(arena, "%s:%d:%d: %s", mistake.span.text->source->path, place.line, place.column,
                  mistake.message);
}
