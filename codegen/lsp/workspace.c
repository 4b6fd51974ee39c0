#include "lsp/workspace.h"

#include "read/item_lines.h"
#include "support/paths.h"

#define ENTRIES_FILE "derivatives.yaml"
#define SCHEMAS_FILE "native_functions.yaml"

/* An editor sends every YAML file, and `- name:` also starts a step of a CI job. */
static FileKind guess_kind(Arena *arena, Source *source, bool has_file) {
    const char *name = file_name(source->path);
    if (is_script_path(name))
        return FILE_SCRIPT;
    if (is_one_of(name, ENTRIES_FILE " " SCHEMAS_FILE))
        return same(name, ENTRIES_FILE) ? FILE_ENTRIES : FILE_SCHEMAS;
    ItemLines lines =
        has_file && !is_yaml_path(name) ? (ItemLines){0} : find_item_lines(arena, source);
    EACH(line, lines) {
        const char *rest = source->bytes + line.name.end;
        if (*rest == '(' && strstr(arena_copy(arena, rest, strcspn(rest, "\r\n")), "Tensor"))
            return line.is_entry ? FILE_ENTRIES : FILE_SCHEMAS;
    }
    bool has_function = starts_with(source->bytes, "def ") || strstr(source->bytes, "\ndef ");
    return !has_file && has_function ? FILE_SCRIPT : FILE_OTHER;
}

static void add_document(Workspace *workspace, const Document *document, bool is_own) {
    Arena *arena = workspace->arena;
    const char *path = document_path(arena, document);
    if (!path && !is_own)
        return;
    File *file = NEW(arena, File);
    Source *source =
        source_from_bytes(arena, path ? path : "untitled", document->text, document->length);
    if (is_own) {
        workspace->file = file;
        workspace->kind = guess_kind(arena, source, path);
        source->path = !path && workspace->kind == FILE_SCRIPT ? "untitled.dv" : source->path;
    }
    *file =
        (File){.path = source->path, .uri = document->uri, .document = document, .source = source};
    PUSH(arena, workspace->files, file);
    PUSH(arena, workspace->options.request.unsaved, source);
}

/* The spec may reach an open file by another path than the editor does. Returns whether it has the
 * document's own. */
static bool adopt_paths(Workspace *workspace, Strings paths) {
    Arena *arena = workspace->arena;
    bool has_own = false;
    EACH(file, workspace->files) {
        const char *real = real_path(arena, file->path);
        EACH(path, paths) {
            const char *other = real ? real_path(arena, path) : NULL;
            if (!same(path, file->path) && !(other && same(other, real)))
                continue;
            file->path = file->source->path = path;
            has_own |= file == workspace->file;
        }
    }
    return has_own;
}

/* Whether the nearest project has the document, or cannot say. */
static bool join_project(Workspace *workspace) {
    Arena *arena = workspace->arena;
    Options *options = &workspace->options;
    const char *own = workspace->file->path;
    const char *path = *own == '/' ? find_project(arena, folder_of(arena, own), options) : NULL;
    bool is_project_file = path && same(path, own);
    ProjectMistake mistake = path ? read_project(arena, path, options) : (ProjectMistake){0};
    if (!mistake.message && options->files.count)
        mistake.message = settle_options(options);
    if (mistake.message) {
        options->files.count = 0;
        if (is_project_file || workspace->kind != FILE_OTHER)
            workspace->mistake = mistake;
        return true;
    }
    return (int)adopt_paths(workspace, options->files) + adopt_paths(workspace, options->helpers) +
           is_project_file;
}

/* A definition may have led into derivc's own spec. */
static bool join_base_spec(Workspace *workspace) {
    Strings base = find_base_spec(start_session(workspace->arena, (Request){0}));
    if (adopt_paths(workspace, base))
        workspace->options.files = base;
    return workspace->options.files.count;
}

/* Returns its text, or "" if there is no such file. */
static const char *add_neighbour(Workspace *workspace, const char *path) {
    const Source *source = read_file(workspace->arena, &workspace->options.request, path);
    if (source)
        PUSH(workspace->arena, workspace->options.files, path);
    return source ? source->bytes : "";
}

/* With no project, the spec is the document and the files of the usual names beside it. It extends
 * ours if it has any ops or scripts, unless those are PyTorch's. */
static void join_neighbours(Workspace *workspace) {
    Arena *arena = workspace->arena;
    Options *options = &workspace->options;
    const char *own = workspace->file->path;
    const char *folder = folder_of(arena, own);
    const char *schemas = "";
    int entry_files = workspace->kind == FILE_ENTRIES;
    if (*folder) {
        add_neighbour(workspace, entry_files ? own : concatenate(arena, folder, ENTRIES_FILE));
        entry_files = options->files.count;
        schemas = add_neighbour(workspace, workspace->kind == FILE_SCHEMAS
                                               ? own
                                               : concatenate(arena, folder, SCHEMAS_FILE));
        Strings scripts = match_files(arena, &options->request, folder, "*.dv");
        EACH(script, scripts)
            PUSH(arena, options->files, script);
    }
    if (!adopt_paths(workspace, options->files))
        PUSH(arena, options->files, own);
    options->request.extends = options->files.count > entry_files &&
                               !(entry_files && strstr(schemas, "structured_delegate:"));
    settle_options(options);
}

Workspace *find_workspace(Arena *arena, const Document *all, const Document *document) {
    Workspace *workspace = NEW(arena, Workspace);
    *workspace = (Workspace){.arena = arena, .options.command = COMMAND_CHECK};
    add_document(workspace, document, true);
    for (const Document *other = all; other; other = other->next)
        if (other != document)
            add_document(workspace, other, false);
    Options plain = workspace->options;
    if (!join_project(workspace)) {
        workspace->options = plain;
        if (workspace->kind != FILE_OTHER && !join_base_spec(workspace))
            join_neighbours(workspace);
    }
    return workspace;
}

File *file_of(Workspace *workspace, Source *source) {
    Arena *arena = workspace->arena;
    EACH(file, workspace->files)
        if (same(file->path, source->path))
            return file;
    if (*source->path != '/')
        return NULL;
    const char *real = strstr(source->path, "/../") ? real_path(arena, source->path) : NULL;
    File *file = NEW(arena, File);
    *file = (File){
        .path = source->path, .uri = path_uri(arena, real ? real : source->path), .source = source};
    PUSH(arena, workspace->files, file);
    return file;
}

Lines *lines_of(Workspace *workspace, File *file) {
    if (!file->lines.bytes) {
        file->lines = find_lines(workspace->arena, file->source->bytes, file->source->length);
        /* An editor drops a file's byte-order mark, unless it has sent it as a character. */
        file->lines.lead = file->document && file->source->has_mark;
    }
    return &file->lines;
}

json_t *json_location(Workspace *workspace, Span span) {
    File *file = span.text ? file_of(workspace, span.text->source) : NULL;
    if (!file)
        return NULL;
    return json_pack("{so so}", "uri", json_text(file->uri), "range",
                     json_range(lines_of(workspace, file),
                                span_start(workspace->arena, span).offset,
                                span_end(workspace->arena, span).offset));
}
