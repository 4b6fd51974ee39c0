/* What the server does for a document. A request's function returns its result. */
#ifndef DERIVC_LSP_SERVICES_H
#define DERIVC_LSP_SERVICES_H

#include "lsp/workspace.h"

typedef struct {
    Workspace *workspace;
    const json_t *parameters;
    int start; /* the offsets of its position, or its range */
    int end;
    bool takes_markdown;
} Query;

json_t *hover(const Query *query);
json_t *find_definition(const Query *query);
json_t *complete(const Query *query);
json_t *outline(const Query *query);
json_t *find_actions(const Query *query);

/* ---- actions.c ---- */

/* Whether the op could have an entry, and nobody has written one. */
bool lacks_entry(const Op *op);
/* Its schema on one line, quoted if YAML needs that. */
const char *schema_scalar(Arena *arena, const Op *op);

/* ---- publish.c ---- */

json_t *json_finding(Workspace *workspace, const Diagnostic *finding);
/* Sends the findings of every spec that has an open document. `marked` has a line with the URI of
 * each file that had some last time, and the result has those that do now. */
const char *publish_findings(Arena *arena, const Document *documents, const char *marked);

#endif
