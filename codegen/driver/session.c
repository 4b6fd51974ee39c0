#include <errno.h>

#include "driver/driver.h"
#include "support/limits.h"

Session *start_session(Arena *arena, Request request) {
    Session *session = NEW(arena, Session);
    *session = (Session){
        .arena = arena,
        .request = request,
        .diagnostics = {.arena = arena, .is_strict = request.purpose == PURPOSE_COMPILE},
        .spec = {.arena = arena, .diagnostics = &session->diagnostics},
        .notes = {.arena = arena},
    };
    return session;
}

bool give_up(Session *session, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    PUSH(session->arena, session->failures, format_list(session->arena, pattern, arguments));
    va_end(arguments);
    return false;
}

const Source *find_unsaved(const Request *request, const char *path) {
    EACH(source, request->unsaved)
        if (same(source->path, path))
            return source;
    return NULL;
}

Source *read_file(Arena *arena, const Request *request, const char *path) {
    const Source *unsaved = find_unsaved(request, path);
    if (!unsaved)
        return source_read(arena, path);
    /* A copy, as a session marks its sources, and their tables grow in its arena. */
    Source *source = NEW(arena, Source);
    *source = *unsaved;
    source->line_starts = source->milestones = (Ints){0};
    return source;
}

Source *open_source(Session *session, const char *path) {
    Source *source = read_file(session->arena, &session->request, path);
    if (!source) {
        give_up(session, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    bool is_script = is_script_path(path);
    if (source->is_utf16 && !is_script && !is_yaml_path(path)) {
        give_up(session, "'%s' " IS_UTF16, path);
        return NULL;
    }
    source->order = session->opened.count;
    PUSH(session->arena, session->opened, source);
    set_subject(&session->spec, NULL, (Span){0});
    if (source->too_large)
        report(&session->diagnostics, RULE_LIMIT_EXCEEDED,
               whole_span(source_text(session->arena, source)),
               "this file is larger than the limit of %d MiB", MAX_FILE_BYTES >> 20);
    if (source->is_utf16)
        report(&session->diagnostics, is_script ? RULE_SCRIPT_SYNTAX : RULE_YAML_SYNTAX,
               whole_span(source_text(session->arena, source)), "this file " IS_UTF16);
    return source;
}

bool is_script_path(const char *path) {
    return ends_with(path, ".dv") || ends_with(path, ".DV");
}

bool is_yaml_path(const char *path) {
    return ends_with(path, ".yaml") || ends_with(path, ".yml");
}
