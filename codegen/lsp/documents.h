/* The texts that are open in the editor. They outlast a message, and so are in no arena. */
#ifndef DERIVC_LSP_DOCUMENTS_H
#define DERIVC_LSP_DOCUMENTS_H

#include "report/json.h"

typedef struct Document {
    struct Document *next; /* the one that was changed last comes first */
    char *text;
    size_t length;
    json_int_t version;
    char uri[];
} Document;

/* NULL if it is not open. */
Document *find_document(Document *first, const char *uri);
/* Each takes the parameters of its notification, and returns NULL or what is wrong with them. */
const char *open_document(Arena *arena, Document **first, json_t *parameters);
const char *change_document(Arena *arena, Document **first, json_t *parameters);
const char *close_document(Arena *arena, Document **first, json_t *parameters);
void close_documents(Document **first);

/* The URI among a message's parameters, or "". */
const char *named_uri(const json_t *parameters);
/* NULL for a text that has no file yet. */
const char *document_path(Arena *arena, const Document *document);

#endif
