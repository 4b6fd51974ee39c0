/* What schema files and derivatives files have in common. */
#include "model/load.h"

bool expect_text(Spec *spec, const Yaml *node, const char *what) {
    if (node->kind == YAML_SCALAR && !yaml_is_null(node))
        return true;
    report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(node), "%s should be text, but is %s",
           what, yaml_kind_name(node));
    return false;
}

static bool is_section(const Yaml *node, const char *key) {
    for (int i = 0; node->kind == YAML_SEQUENCE && i < node->count; i++)
        if (yaml_get(node->items[i], key))
            return true;
    return false;
}

/* A back end lists the ops of PyTorch that it supports by their names alone. */
static bool only_names_an_op(const Yaml *item) {
    const Yaml *name = item->kind == YAML_SCALAR ? item : yaml_get(item, "func");
    return name && name->text.length && !strpbrk(name->text.chars, "( ");
}

static void gather(Spec *spec, const Yaml *list, const char *key, bool in_section,
                   YamlItems *items) {
    for (int i = 0; i < list->count; i++) {
        const Yaml *item = list->items[i];
        if (in_section && same(key, "func") && only_names_an_op(item))
            continue;
        if (item->kind == YAML_MAPPING)
            PUSH(spec->arena, *items, item);
        else if (strstr(item->text.chars, NO_BREAK_SPACE))
            report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(item),
                   "YAML reads this item as text, as it has a no-break space; type a plain one");
        else
            report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(item),
                   "this item is %s; each should start with '- %s: SCHEMA'", yaml_kind_name(item),
                   key);
    }
}

/* A file of sections that are all still empty is as good as an empty list. */
static bool has_empty_section(const Yaml *root) {
    for (int i = 0; root->kind == YAML_MAPPING && i < root->count; i++) {
        const Yaml *value = yaml_value(root, i);
        if (yaml_is_null(value) || (value->kind == YAML_SEQUENCE && value->count == 0))
            return true;
    }
    return false;
}

YamlItems read_items(Spec *spec, Source *source, const char *key, bool *has_sections) {
    YamlItems items = {0};
    set_subject(spec, NULL, (Span){0});
    const Yaml *root = read_yaml(spec->diagnostics, source);
    *has_sections = root && root->kind == YAML_MAPPING;
    if (!root)
        return items;
    if (root->kind == YAML_SEQUENCE) {
        gather(spec, root, key, false, &items);
        return items;
    }
    bool found = has_empty_section(root);
    for (int i = 0; *has_sections && i < root->count; i++) {
        if (is_section(yaml_value(root, i), key)) {
            gather(spec, yaml_value(root, i), key, true, &items);
            found = true;
        }
    }
    if (yaml_get(root, key) || !found)
        report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(root),
               "this file should be a list, with each item starting '- %s: SCHEMA'", key);
    return items;
}

const Signature *read_schema(Spec *spec, const Yaml *item, const char *key) {
    const Yaml *schema = yaml_get(item, key);
    set_subject(spec, NULL, yaml_span(item));
    if (!schema) {
        report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(item),
               "this item has no '%s' with a schema", key);
        return NULL;
    }
    if (!expect_text(spec, schema, "a schema"))
        return NULL;
    const Signature *signature = parse_schema(spec->diagnostics, &schema->text);
    if (signature)
        set_subject(spec, signature->full_name, signature->span);
    return signature;
}

Spans split_commas(Arena *arena, const Text *text) {
    Spans pieces = {0};
    for (int start = 0; start <= text->length;) {
        int comma = start + (int)strcspn(text->chars + start, ",");
        Span piece = {text, start, comma};
        while (piece.start < piece.end && is_space(text->chars[piece.start]))
            piece.start++;
        while (piece.start < piece.end && is_space(text->chars[piece.end - 1]))
            piece.end--;
        PUSH(arena, pieces, piece);
        start = comma + 1;
    }
    return pieces;
}

bool same_parameter_types(const Signature *left, const Signature *right) {
    bool equal = left->parameters.count == right->parameters.count;
    for (int i = 0; equal && i < left->parameters.count; i++)
        equal = same_type(left->parameters.items[i].type, right->parameters.items[i].type);
    return equal;
}
