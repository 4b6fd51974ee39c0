/* A file's entries, schemas, functions and constants. It needs no other file. */
#include <stdlib.h>

#include "lsp/services.h"
#include "read/item_lines.h"

/* The protocol's SymbolKind. */
enum { SYMBOL_FUNCTION = 12, SYMBOL_CONSTANT = 14 };

typedef struct {
    Span name;
    int start;
    int kind;
} Symbol;

typedef VECTOR(Symbol) Symbols;

static int compare_symbols(const void *left, const void *right) {
    return ((const Symbol *)left)->name.start - ((const Symbol *)right)->name.start;
}

static Symbols script_symbols(Arena *arena, Source *source) {
    const ScriptFile *module =
        parse_script(&(Diagnostics){.arena = arena}, source_text(arena, source));
    Symbols symbols = {0};
    EACH(function, module->functions) {
        Span name = function->signature.name_span;
        if (*function->signature.name)
            PUSH(arena, symbols,
                 (Symbol){name, start_of_line(source->bytes, name.start), SYMBOL_FUNCTION});
    }
    for (int i = 0; i < module->constants.capacity; i++) {
        const Definition *constant = module->constants.slots[i].value;
        Span name = constant ? constant->signature.name_span : (Span){0};
        if (constant)
            PUSH(arena, symbols, (Symbol){name, name.start, SYMBOL_CONSTANT});
    }
    if (symbols.count)
        qsort(symbols.items, (size_t)symbols.count, sizeof(Symbol), compare_symbols);
    return symbols;
}

static Symbols item_symbols(Arena *arena, Source *source) {
    ItemLines lines = find_item_lines(arena, source);
    Symbols symbols = {0};
    EACH(line, lines)
        if (line.name.end > line.name.start)
            PUSH(arena, symbols, (Symbol){line.name, line.start, SYMBOL_FUNCTION});
    return symbols;
}

json_t *outline(const Query *query) {
    Workspace *workspace = query->workspace;
    File *file = workspace->file;
    json_t *list = json_array();
    if (workspace->kind == FILE_OTHER)
        return list;
    Symbols symbols = (workspace->kind == FILE_SCRIPT ? script_symbols : item_symbols)(
        workspace->arena, file->source);
    for (int i = 0; i < symbols.count; i++) {
        Symbol symbol = symbols.items[i];
        int end = i + 1 < symbols.count ? symbols.items[i + 1].start : file->source->length;
        while (end > symbol.name.end && is_space(file->source->bytes[end - 1]))
            end--;
        json_t *range = json_range(lines_of(workspace, file), symbol.start,
                                   end > symbol.name.end ? end : symbol.name.end);
        json_array_append_new(list, json_pack("{so si s{so so}}", "name",
                                              json_text(span_text(workspace->arena, symbol.name)),
                                              "kind", symbol.kind, "location", "uri",
                                              json_text(file->uri), "range", range));
    }
    return list;
}
