#include "report/json.h"

/* Jansson's allocation functions take no context. */
static Arena *json_arena;

static void *allocate(size_t size) {
    return arena_allocate(json_arena, size);
}

static void release(void *memory) {
    (void)memory;
}

void start_json(Arena *arena) {
    json_arena = arena;
    json_set_alloc_funcs(allocate, release);
}

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = arena_copy(json_arena, text, strlen(text));
    for (char *at = ascii; *at; at++)
        *at = (char)((unsigned char)*at < 0x80 ? *at : '?');
    return json_string(ascii);
}

static int write_bytes(const char *bytes, size_t length, void *out) {
    append_bytes(out, bytes, length);
    return 0;
}

void append_json(Buffer *out, const json_t *value, size_t layout) {
    json_dump_callback(value, write_bytes, out, layout);
}

void print_json(Buffer *out, const json_t *value) {
    append_json(out, value, JSON_INDENT(2));
    append(out, "\n");
}
