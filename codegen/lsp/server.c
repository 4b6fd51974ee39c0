/* Only the open documents outlast a message. Each is handled in an arena of its own, so memory does
 * not grow with the number of edits. */
#include "lsp/server.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#include "lsp/services.h"
#include "lsp/transport.h"

enum {
    ERROR_PARSE = -32700,
    ERROR_INVALID_REQUEST = -32600,
    ERROR_METHOD_NOT_FOUND = -32601,
    ERROR_INVALID_PARAMETERS = -32602,
    ERROR_INTERNAL = -32603,
    ERROR_NOT_INITIALIZED = -32002,
};

typedef enum { STATE_NEW, STATE_SERVING, STATE_SHUT_DOWN } State;

typedef struct {
    Arena arena;
    Input input;
    Document *documents;
    char *marked; /* as for publish_findings, or NULL */
    json_t *id;   /* of the request that is being answered, or NULL */
    State state;
    bool is_stale; /* the findings may have changed */
    bool takes_markdown;
    bool has_ended;
} Server;

static void reply(Server *server, json_t *result) {
    send_message(&server->arena, json_pack("{sO so}", "id", server->id, "result", result));
}

/* A notification has no reply, so what is wrong with it goes to the editor's log. */
static void refuse(Server *server, int code, const char *message) {
    enum { MESSAGE_TYPE_ERROR = 1 };
    send_message(&server->arena,
                 server->id ? json_pack("{sO s{si so}}", "id", server->id, "error", "code", code,
                                        "message", json_text(message))
                            : json_pack("{ss s{si so}}", "method", "window/logMessage", "params",
                                        "type", MESSAGE_TYPE_ERROR, "message", json_text(message)));
}

static void initialize(Server *server, json_t *parameters) {
    enum { SYNC_INCREMENTAL = 2 };
    json_t *formats = NULL;
    json_unpack(parameters, "{s{s{s{so}}}}", "capabilities", "textDocument", "hover",
                "contentFormat", &formats);
    for (size_t i = 0; i < json_array_size(formats); i++)
        server->takes_markdown |= json_equal(json_array_get(formats, i), json_string("markdown"));
    server->state = STATE_SERVING;
    reply(server,
          json_pack("{s{ss s{sb si sb} sb sb sb s{s[s]} s{s[s]}} s{ss ss}}", "capabilities",
                    "positionEncoding", "utf-16", "textDocumentSync", "openClose", true, "change",
                    SYNC_INCREMENTAL, "save", true, "hoverProvider", true, "definitionProvider",
                    true, "documentSymbolProvider", true, "completionProvider", "triggerCharacters",
                    ".", "codeActionProvider", "codeActionKinds", "quickfix", "serverInfo", "name",
                    "derivc", "version", DERIVC_VERSION));
}

static const struct Service {
    const char *method;
    const char *place; /* the parameter that says where, or NULL */
    json_t *(*answer)(const Query *);
} services[] = {
    {"textDocument/hover", "position", hover},
    {"textDocument/definition", "position", find_definition},
    {"textDocument/completion", "position", complete},
    {"textDocument/documentSymbol", NULL, outline},
    {"textDocument/codeAction", "range", find_actions},
};

static void answer(Server *server, const struct Service *service, const json_t *parameters) {
    Arena *arena = &server->arena;
    const Document *document = find_document(server->documents, named_uri(parameters));
    if (!document) {
        refuse(server, ERROR_INVALID_PARAMETERS,
               format(arena, "the document '%s' is not open", named_uri(parameters)));
        return;
    }
    Workspace *workspace = find_workspace(arena, server->documents, document);
    Query query = {
        .workspace = workspace, .parameters = parameters, .takes_markdown = server->takes_markdown};
    if (service->place) {
        const Lines *lines = lines_of(workspace, workspace->file);
        const json_t *place = json_object_get(parameters, service->place);
        bool is_range = same(service->place, "range");
        query.start = offset_of(lines, is_range ? json_object_get(place, "start") : place);
        query.end = is_range ? offset_of(lines, json_object_get(place, "end")) : query.start;
    }
    if (query.start < 0 || query.end < query.start)
        refuse(server, ERROR_INVALID_PARAMETERS,
               format(arena, "'%s' is missing or malformed", service->place));
    else
        reply(server, service->answer(&query));
}

static void publish(Server *server) {
    server->is_stale = false;
    char *marked = strdup(
        publish_findings(&server->arena, server->documents, server->marked ? server->marked : ""));
    if (!marked)
        arena_exhausted(&server->arena);
    free(server->marked);
    server->marked = marked;
}

static void handle_request(Server *server, const char *method, json_t *parameters) {
    if (server->is_stale)
        publish(server);
    const struct Service *service = services;
    while (service < services + COUNT_OF(services) && !same(service->method, method))
        service++;
    if (server->state == STATE_NEW && same(method, "initialize")) {
        initialize(server, parameters);
    } else if (server->state == STATE_NEW) {
        refuse(server, ERROR_NOT_INITIALIZED, "'initialize' comes first");
    } else if (server->state == STATE_SHUT_DOWN) {
        refuse(server, ERROR_INVALID_REQUEST, "only 'exit' comes after 'shutdown'");
    } else if (same(method, "initialize")) {
        refuse(server, ERROR_INVALID_REQUEST, "'initialize' comes only once");
    } else if (same(method, "shutdown")) {
        server->state = STATE_SHUT_DOWN;
        reply(server, json_null());
    } else if (service < services + COUNT_OF(services)) {
        answer(server, service, parameters);
    } else {
        refuse(server, ERROR_METHOD_NOT_FOUND,
               format(&server->arena, "derivc has no method '%s'", method));
    }
}

/* The protocol has a server ignore those that it does not know. */
static void handle_notification(Server *server, const char *method, json_t *parameters) {
    server->has_ended = same(method, "exit");
    if (server->state != STATE_SERVING)
        return;
    const char *(*update)(Arena *, Document **, json_t *) =
        same(method, "textDocument/didOpen")     ? open_document
        : same(method, "textDocument/didChange") ? change_document
        : same(method, "textDocument/didClose")  ? close_document
                                                 : NULL;
    const char *problem = update ? update(&server->arena, &server->documents, parameters) : NULL;
    if (problem)
        refuse(server, ERROR_INVALID_PARAMETERS, format(&server->arena, "%s: %s", method, problem));
    else
        server->is_stale |=
            update || is_one_of(method, "textDocument/didSave workspace/didChangeWatchedFiles");
}

static void handle_message(Server *server) {
    Received received = read_message(&server->input);
    if (!received.body && !received.fault) {
        server->has_ended = true;
        return;
    }
    json_error_t error;
    json_t *message = received.body ? json_loadb(received.body, received.length,
                                                 JSON_DECODE_ANY | JSON_ALLOW_NUL, &error)
                                    : NULL;
    json_t *id = json_object_get(message, "id");
    const char *method = json_string_value(json_object_get(message, "method"));
    bool has_valid_id = json_is_number(id) || json_is_string(id);
    server->id = has_valid_id ? id : json_null();
    if (!message) {
        refuse(server, ERROR_PARSE,
               received.fault ? received.fault
                              : concatenate(&server->arena, "this is not JSON: ", error.text));
    } else if (method && !id) {
        server->id = NULL;
        handle_notification(server, method, json_object_get(message, "params"));
    } else if (method && has_valid_id) {
        handle_request(server, method, json_object_get(message, "params"));
    } else if (method ||
               !(json_object_get(message, "result") || json_object_get(message, "error"))) {
        refuse(server, ERROR_INVALID_REQUEST,
               "a request is an object with a 'method', and a number or a string as its 'id'");
    }
}

/* A run that is abandoned costs its message. If even that cannot be said, the server ends. */
static void report_abandoned(Server *server) {
    if (setjmp(server->arena.abandoned))
        server->has_ended = true;
    else
        refuse(server, ERROR_INTERNAL, server->arena.reason);
}

/* Edits that arrive together are checked once. */
static void take_step(Server *server) {
    server->id = NULL;
    if (setjmp(server->arena.abandoned))
        report_abandoned(server);
    else if (server->is_stale && !has_input(&server->input))
        publish(server);
    else
        handle_message(server);
    arena_free(&server->arena);
}

int serve(void) {
    Server server = {0};
#ifdef M_MMAP_THRESHOLD
    /* Left to itself, glibc would keep the arena's chunks, and clear a whole one for each message.
     */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    signal(SIGPIPE, SIG_IGN);
    start_json(&server.arena);
    while (!server.has_ended)
        take_step(&server);
    close_documents(&server.documents);
    free(server.input.bytes);
    free(server.marked);
    return server.state == STATE_SHUT_DOWN ? EXIT_SUCCESS : EXIT_FAILURE;
}
