/* The spec that a document is part of. It is worked out anew for each message, from the disk and
 * the open documents, so nothing can go stale. */
#ifndef DERIVC_LSP_WORKSPACE_H
#define DERIVC_LSP_WORKSPACE_H

#include "cli/project.h"
#include "lsp/documents.h"
#include "lsp/positions.h"

typedef enum { FILE_OTHER, FILE_ENTRIES, FILE_SCHEMAS, FILE_SCRIPT } FileKind;

/* A file as the editor knows it. */
typedef struct {
    const char *path; /* as the spec names it */
    const char *uri;
    const Document *document; /* NULL if it is not open */
    Source *source;
    Lines lines; /* once they are needed */
} File;

typedef struct {
    Arena *arena;
    Options options; /* with no files if the document is no part of a spec */
    VECTOR(File *) files;
    File *file; /* the document's own */
    FileKind kind;
    ProjectMistake mistake; /* why there is no spec, if there should be one */
} Workspace;

Workspace *find_workspace(Arena *arena, const Document *all, const Document *document);
/* NULL for a text that is inside the tool. */
File *file_of(Workspace *workspace, Source *source);
Lines *lines_of(Workspace *workspace, File *file);
/* NULL if the span is in no file. */
json_t *json_location(Workspace *workspace, Span span);

#endif
