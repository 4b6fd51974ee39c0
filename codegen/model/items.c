/* What schema files and derivatives files have in common. */
#include "model/load.h"

bool expect_text(Spec *spec, const Yaml *yaml, const char *what) {
    if (yaml->kind == YAML_SCALAR && !yaml_is_null(yaml))
        return true;
    report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(yaml), "%s should be text, but is %s",
           what, yaml_kind_name(yaml));
    return false;
}

static bool is_section(const Yaml *yaml, const char *key) {
    for (int i = 0; yaml->kind == YAML_SEQUENCE && i < yaml->count; i++)
        if (yaml_get(yaml->items[i], key))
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

static bool is_other_kind_of_file(const Yaml *root, const char *key) {
    return !is_section(root, key) && is_section(root, same(key, "name") ? "func" : "name");
}

YamlItems read_items(Spec *spec, Source *source, const char *key, bool *has_sections) {
    YamlItems items = {0};
    set_subject(spec, NULL, (Span){0});
    int errors = spec->diagnostics->error_count;
    const Yaml *root = read_yaml(spec->diagnostics, source);
    *has_sections = root && root->kind == YAML_MAPPING;
    if (!root)
        return items;
    if (is_other_kind_of_file(root, key)) {
        bool has_schemas = same(key, "name");
        report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(root->items[0]),
               "this looks like a %s file; name the derivatives file first, and the schemas after "
               "it%s",
               has_schemas ? "schema" : "derivatives",
               has_schemas ? "; for ops of your own, --extend needs no derivatives file" : "");
        return items;
    }
    if (root->kind == YAML_SEQUENCE) {
        gather(spec, root, key, false, &items);
        return items;
    }
    /* The sections may be in a part that could not be read. */
    bool found =
        has_empty_section(root) || (*has_sections && spec->diagnostics->error_count > errors);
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

/* An entry nearly always repeats its op's schema to the letter, and then shares its parameters. */
static const Signature *find_repeated_schema(Spec *spec, const Text *text) {
    const Op *op = find_op(spec, arena_copy(spec->arena, text->chars, strcspn(text->chars, "(")));
    if (!op || !same(op->signature->span.text->chars, text->chars))
        return NULL;
    Signature *signature = NEW(spec->arena, Signature);
    *signature = *op->signature;
    signature->span.text = signature->name_span.text = text;
    return signature;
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
    const Signature *signature =
        same(key, "name") ? find_repeated_schema(spec, &schema->text) : NULL;
    if (!signature)
        signature = parse_schema(spec->diagnostics, &schema->text);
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

YamlItems one_or_many(Arena *arena, const Yaml *yaml) {
    YamlItems items = {0};
    if (yaml->kind == YAML_SEQUENCE)
        return (YamlItems){yaml->items, yaml->count, 0};
    PUSH(arena, items, yaml);
    return items;
}
