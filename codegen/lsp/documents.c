#include "lsp/documents.h"

#include <stdlib.h>

#include "lsp/positions.h"
#include "support/limits.h"

static Document **find_link(Document **link, const char *uri) {
    while (*link && !same((*link)->uri, uri))
        link = &(*link)->next;
    return link;
}

Document *find_document(Document *first, const char *uri) {
    return *find_link(&first, uri);
}

const char *named_uri(const json_t *parameters) {
    const char *uri =
        json_string_value(json_object_get(json_object_get(parameters, "textDocument"), "uri"));
    return uri ? uri : "";
}

static void forget(Document **link) {
    Document *document = *link;
    *link = document->next;
    free(document->text);
    free(document);
}

/* Puts the document first, with this text in place of any that it had. */
static void store(Arena *arena, Document **first, json_t *parameters, const char *text,
                  size_t length) {
    const char *uri = named_uri(parameters);
    Document *document = malloc(sizeof(Document) + strlen(uri) + 1);
    char *copy = malloc(length + 1);
    if (!document || !copy) {
        free(document);
        free(copy);
        arena_exhausted(arena);
    }
    Document **old = find_link(first, uri);
    if (*old)
        forget(old);
    const json_t *version = json_object_get(json_object_get(parameters, "textDocument"), "version");
    *document =
        (Document){*first, memcpy(copy, text, length + 1), length, json_integer_value(version)};
    memcpy(document->uri, uri, strlen(uri) + 1);
    *first = document;
}

const char *open_document(Arena *arena, Document **first, json_t *parameters) {
    const json_t *text = json_object_get(json_object_get(parameters, "textDocument"), "text");
    if (!*named_uri(parameters) || !json_is_string(text))
        return "'textDocument' needs a 'uri' and a 'text'";
    store(arena, first, parameters, json_string_value(text), json_string_length(text));
    return NULL;
}

/* False if the change is malformed. */
static bool apply_change(Buffer *text, const json_t *change) {
    const json_t *inserted = json_object_get(change, "text");
    const json_t *range = json_object_get(change, "range");
    int start = 0;
    int end = (int)text->length;
    if (range && !json_is_null(range)) {
        Lines lines = find_lines(text->arena, buffer_text(text), end);
        start = offset_of(&lines, json_object_get(range, "start"));
        end = offset_of(&lines, json_object_get(range, "end"));
    }
    size_t added = json_string_length(inserted);
    if (!json_is_string(inserted) || start < 0 || end < start ||
        text->length + added > (size_t)4 * MAX_FILE_BYTES)
        return false;
    size_t rest = text->length - (size_t)end;
    /* This only makes room. */
    append_bytes(text, json_string_value(inserted), added);
    memmove(text->chars + start + added, text->chars + end, rest);
    memcpy(text->chars + start, json_string_value(inserted), added);
    text->length = (size_t)start + added + rest;
    text->chars[text->length] = '\0';
    return true;
}

static const char *describe_closed(Arena *arena, const json_t *parameters) {
    return format(arena, "the document '%s' is not open", named_uri(parameters));
}

const char *change_document(Arena *arena, Document **first, json_t *parameters) {
    const Document *document = find_document(*first, named_uri(parameters));
    const json_t *changes = json_object_get(parameters, "contentChanges");
    if (!document)
        return describe_closed(arena, parameters);
    Buffer text = {.arena = arena};
    append_bytes(&text, document->text, document->length);
    bool is_sound = json_is_array(changes);
    for (size_t i = 0; is_sound && i < json_array_size(changes); i++)
        is_sound = apply_change(&text, json_array_get(changes, i));
    if (!is_sound)
        return "'contentChanges' is a list, each with a 'text' and perhaps a 'range' that runs "
               "forwards";
    store(arena, first, parameters, buffer_text(&text), text.length);
    return NULL;
}

const char *close_document(Arena *arena, Document **first, json_t *parameters) {
    Document **link = find_link(first, named_uri(parameters));
    if (!*link)
        return describe_closed(arena, parameters);
    forget(link);
    return NULL;
}

void close_documents(Document **first) {
    while (*first)
        forget(first);
}

const char *document_path(Arena *arena, const Document *document) {
    const char *at = document->uri;
    if (!starts_with(at, "file:/"))
        return NULL;
    at += strlen("file:");
    if (starts_with(at, "//"))
        at += strlen("//") + strcspn(at + strlen("//"), "/");
    Buffer path = {.arena = arena};
    for (; *at; at++) {
        bool is_escape = *at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2;
        char byte = (char)(is_escape ? strtol(arena_copy(arena, at + 1, 2), NULL, 16) : *at);
        append_bytes(&path, &byte, 1);
        at += is_escape ? 2 : 0;
    }
    return path.length ? buffer_text(&path) : NULL;
}
