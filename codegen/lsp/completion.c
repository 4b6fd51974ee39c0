/* All that can stand at the cursor. The editor narrows that down to what has been typed. */
#include "lint/lint.h"
#include "lower/lower.h"
#include "lsp/cursor.h"

/* The protocol's CompletionItemKind. */
typedef enum { KIND_METHOD = 2, KIND_FUNCTION = 3, KIND_VARIABLE = 6, KIND_KEYWORD = 14 } ItemKind;

typedef struct {
    const Cursor *cursor;
    json_t *items;
    Table offered;
} Offers;

/* The names of the place itself sort before the thousands of functions. NULL for a repeat. */
static json_t *offer(Offers *offers, const char *name, ItemKind kind, const char *detail) {
    Arena *arena = offers->cursor->arena;
    if (table_count(arena, &offers->offered, name) > 0)
        return NULL;
    const char *rank = kind == KIND_VARIABLE ? "0" : *name == '_' ? "2" : "1";
    json_t *item = json_pack("{so si so so*}", "label", json_text(name), "kind", (int)kind,
                             "sortText", json_text(concatenate(arena, rank, name)), "detail",
                             detail ? json_text(detail) : NULL);
    json_array_append_new(offers->items, item);
    return item;
}

static void offer_words(Offers *offers, const char *words, ItemKind kind) {
    Strings names = split_words(offers->cursor->arena, words);
    EACH(name, names)
        offer(offers, name, kind, NULL);
}

static bool fits(const Callee *callee, bool as_method, bool in_script, bool is_pytorch) {
    if (callee->builtin)
        return is_written_as(callee->builtin, as_method, in_script);
    const Op *op = callee->op;
    if (!op || !as_method)
        return op ? !op->not_a_function : !as_method;
    /* PyTorch makes no method of an op that does not ask for one. */
    return !op->not_a_method && !(is_pytorch && op->item && !yaml_get(op->item, "variants")) &&
           op->signature->parameters.count &&
           (parameter_of(op, 0)->type->kind == TYPE_TENSOR ||
            find_parameter(op->signature->parameters, "self") >= 0);
}

static void offer_callees(Offers *offers, bool as_method) {
    const Cursor *cursor = offers->cursor;
    const Table *callees = &cursor->spec->callees;
    bool is_pytorch = has_schemas_of_pytorch(cursor->spec);
    for (int i = 0; i < callees->capacity; i++) {
        const char *name = callees->slots[i].key;
        const Callee *callee = name && is_identifier(name) ? callees->slots[i].value : NULL;
        while (callee && !fits(callee, as_method, cursor->place == PLACE_SCRIPT, is_pytorch))
            callee = callee->next;
        if (callee)
            offer(offers, name, as_method ? KIND_METHOD : KIND_FUNCTION,
                  callee_meaning(cursor->arena, name, callee).description);
    }
}

static void offer_item_names(Offers *offers) {
    Meanings names = item_names(offers->cursor);
    EACH(meaning, names)
        offer(offers, meaning.name, KIND_VARIABLE, meaning.description);
}

static void offer_keys(Offers *offers) {
    const Op *op = offers->cursor->op;
    for (int i = 0; op && i < op->signature->parameters.count; i++)
        if (holds_tensors(parameter_of(op, i)->type))
            offer(offers, parameter_of(op, i)->name, KIND_VARIABLE, "its gradient");
    for (int i = 0; op && i < op->signature->returns.count; i++)
        if (holds_tensors(return_of(op, i)->type))
            offer(offers, result_name(op, i), KIND_VARIABLE, "its tangent");
    offer_words(offers, "output_differentiability dispatch", KIND_KEYWORD);
}

/* After `- name:`, the schemas that have no entry yet, each in place of the rest of the line. */
static void offer_schemas(Offers *offers, Lines *lines) {
    const Cursor *cursor = offers->cursor;
    int start = cursor->item.name.start;
    int end = start + (int)strcspn(cursor->text->chars + start, "\r\n");
    if (cursor->offset < start || cursor->offset > end || cursor->text->chars[start - 1] != ' ')
        return;
    EACH(op, cursor->spec->ops) {
        const char *schema = lacks_entry(op) ? schema_scalar(cursor->arena, op) : NULL;
        json_t *item = schema ? offer(offers, op_name(op), KIND_FUNCTION, schema) : NULL;
        if (item)
            json_object_set_new(item, "textEdit",
                                json_pack("{so so}", "range", json_range(lines, start, end),
                                          "newText", json_text(schema)));
    }
}

/* The words of the function that are neither called nor members. That needs no syntax tree. */
static void offer_variables(Offers *offers) {
    const Cursor *cursor = offers->cursor;
    const char *chars = cursor->text->chars;
    for (int at = cursor->function.start; at < cursor->function.end; at++) {
        if (chars[at] == '#' || chars[at] == '"' || chars[at] == '\'')
            at += 1 + (int)strcspn(chars + at + 1, chars[at] == '#'   ? "\r\n"
                                                   : chars[at] == '"' ? "\"\r\n"
                                                                      : "'\r\n");
        if (at >= cursor->function.end || !is_name_part(chars[at]))
            continue;
        Span word = {cursor->text, at, at};
        while (is_name_part(chars[word.end]))
            word.end++;
        const char *name = span_text(cursor->arena, word);
        if (is_name_start(*name) && at != cursor->word.start && chars[word.end] != '(' &&
            !(at > 0 && chars[at - 1] == '.') && !is_python_keyword(name))
            offer(offers, name, KIND_VARIABLE, NULL);
        at = word.end - 1;
    }
}

static void offer_in_script(Offers *offers) {
    const Cursor *cursor = offers->cursor;
    const ScriptFile *module = module_of(cursor);
    if (is_member(cursor)) {
        Span owner = {cursor->text, cursor->word.start - 1, cursor->word.start - 1};
        while (owner.start > 0 && is_name_part(cursor->text->chars[owner.start - 1]))
            owner.start--;
        const char *name = span_text(cursor->arena, owner);
        offer_callees(offers, !same(name, "torch") && !table_get(&module->imports, name));
        return;
    }
    offer_variables(offers);
    for (int i = 0; i < module->constants.capacity; i++)
        if (module->constants.slots[i].key)
            offer(offers, module->constants.slots[i].key, KIND_VARIABLE, NULL);
    offer_callees(offers, false);
}

static void offer_in_formula(Offers *offers) {
    const Cursor *cursor = offers->cursor;
    bool is_qualified =
        cursor->word.start > 1 && starts_with(cursor->text->chars + cursor->word.start - 2, "::");
    if (!is_member(cursor) && !is_qualified) {
        offer_item_names(offers);
        if (cursor->item.is_entry)
            offer_words(offers,
                        cursor->is_tangent ? "auto_linear auto_element_wise"
                                           : "non_differentiable not_implemented",
                        KIND_KEYWORD);
    }
    offer_callees(offers, is_member(cursor));
    /* Lowering knows these as the methods without the prefix, which torchgen refuses. */
    if (is_member(cursor) && has_schemas_of_pytorch(cursor->spec))
        offer_words(offers, "sym_sizes sym_strides", KIND_METHOD);
}

json_t *complete(const Query *query) {
    Cursor cursor = place_cursor(query);
    Offers offers = {.cursor = &cursor, .items = json_array()};
    /* After `1.` comes a digit. */
    const char *chars = cursor.text->chars;
    int digits = cursor.word.start - is_member(&cursor);
    while (digits > 0 && is_name_part(chars[digits - 1]))
        digits--;
    if (is_digit(chars[digits]))
        return offers.items;
    if (cursor.place == PLACE_SCRIPT)
        offer_in_script(&offers);
    else if (cursor.place == PLACE_FORMULA)
        offer_in_formula(&offers);
    else if (cursor.place == PLACE_KEY && cursor.item.is_entry)
        offer_keys(&offers);
    else if (cursor.place == PLACE_SCHEMA && cursor.item.is_entry)
        offer_schemas(&offers, lines_of(query->workspace, query->workspace->file));
    return offers.items;
}
