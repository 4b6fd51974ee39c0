/* The findings, as the editor's diagnostics. */
#include "cli/run.h"
#include "lsp/services.h"
#include "lsp/transport.h"

enum { LEVEL_ERROR = 1, LEVEL_WARNING = 2 };

json_t *json_finding(Workspace *workspace, const Diagnostic *finding) {
    Lines *lines = lines_of(workspace, file_of(workspace, finding->span.text->source));
    return json_pack(
        "{so si ss ss so}", "range", json_range(lines, finding->start.offset, finding->end.offset),
        "severity", finding->severity == SEVERITY_ERROR ? LEVEL_ERROR : LEVEL_WARNING, "code",
        rules[finding->rule].name, "source", "derivc", "message", json_text(finding->message));
}

/* What is wrong outside the spec stands at the top of each of its open files. */
static json_t *json_failure(Workspace *workspace, File *file, Span span, const char *message) {
    int start = span.text ? span_start(workspace->arena, span).offset : 0;
    int end = span.text ? span_end(workspace->arena, span).offset : 0;
    return json_pack("{so si ss so}", "range", json_range(lines_of(workspace, file), start, end),
                     "severity", LEVEL_ERROR, "source", "derivc", "message", json_text(message));
}

typedef struct {
    Arena *arena;
    Table sent; /* URIs */
    Buffer marked;
} Round;

static void publish(Round *round, const char *uri, const Document *document, json_t *list) {
    if (table_count(round->arena, &round->sent, uri) > 0)
        return;
    if (json_array_size(list))
        append_format(&round->marked, "%s\n", uri);
    send_message(round->arena,
                 json_pack("{ss s{so so* so}}", "method", "textDocument/publishDiagnostics",
                           "params", "uri", json_text(uri), "version",
                           document ? json_integer(document->version) : NULL, "diagnostics", list));
}

static void publish_file(Round *round, Workspace *workspace, const Session *session, File *file) {
    Arena *arena = round->arena;
    json_t *list = json_array();
    for (int i = 0; file->document && i < session->failures.count; i++)
        json_array_append_new(list,
                              json_failure(workspace, file, (Span){0}, session->failures.items[i]));
    /* The editor has decoded it, but the command line could not. */
    const Source *saved =
        file->document && *file->path == '/' ? source_read(arena, file->path) : NULL;
    if (saved && saved->is_utf16)
        json_array_append_new(list,
                              json_failure(workspace, file, (Span){0}, "this file " IS_UTF16));
    EACH(finding, session->diagnostics.found)
        if (same(finding.span.text->source->path, file->path))
            json_array_append_new(list, json_finding(workspace, &finding));
    if (file->document || json_array_size(list))
        publish(round, file->uri, file->document, list);
}

static void publish_mistake(Round *round, Workspace *workspace) {
    ProjectMistake mistake = workspace->mistake;
    File *file = workspace->file;
    bool is_here = mistake.span.text && same(mistake.span.text->source->path, file->path);
    json_t *list = json_array();
    if (mistake.message)
        json_array_append_new(
            list, json_failure(workspace, file, is_here ? mistake.span : (Span){0},
                               is_here ? mistake.message
                                       : describe_project_mistake(round->arena, mistake)));
    publish(round, file->uri, file->document, list);
}

static void publish_workspace(Round *round, Workspace *workspace) {
    if (!workspace->options.files.count) {
        publish_mistake(round, workspace);
        return;
    }
    Session *session = check_spec(round->arena, &workspace->options);
    /* After a failure they may have no positions yet. */
    settle(session);
    publish_file(round, workspace, session, workspace->file);
    EACH(source, session->opened) {
        File *file = source->is_built_in ? NULL : file_of(workspace, source);
        if (file && !table_get(&round->sent, file->uri))
            publish_file(round, workspace, session, file);
    }
}

const char *publish_findings(Arena *arena, const Document *documents, const char *marked) {
    Round round = {.arena = arena, .marked.arena = arena};
    for (const Document *document = documents; document; document = document->next)
        if (!table_get(&round.sent, document->uri))
            publish_workspace(&round, find_workspace(arena, documents, document));
    for (size_t length; (length = strcspn(marked, "\n")); marked += length + 1)
        publish(&round, arena_copy(arena, marked, length), NULL, json_array());
    return buffer_text(&round.marked);
}
