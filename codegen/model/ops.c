/* Schema files and helper headers. */
#include "model/load.h"
#include "read/item_lines.h"

/* Only an op that states its variants is held to them: our own spec states none. */
static void read_variants(Op *op) {
    const Yaml *variants = yaml_get(op->item, "variants");
    if (variants && variants->kind == YAML_SCALAR) {
        op->not_a_function = !strstr(variants->text.chars, "function");
        op->not_a_method = !strstr(variants->text.chars, "method");
    }
}

static bool names_kernel(const Yaml *item) {
    const Yaml *dispatch = yaml_get(item, "dispatch");
    for (int i = 0; dispatch && dispatch->kind == YAML_MAPPING && i < dispatch->count; i++)
        if (!starts_with(yaml_key(dispatch, i)->text.chars, "CompositeImplicit"))
            return true;
    return (dispatch && dispatch->count == 0) || yaml_get(item, "structured_delegate") ||
           yaml_get(item, "manual_kernel_registration");
}

static void check_redeclaration(Spec *spec, const Signature *signature, bool has_sections) {
    const Op *earlier = find_op(spec, signature->full_name);
    if (!earlier || !is_own(spec, earlier))
        return;
    Span place = earlier->signature->span;
    if (!has_sections && place.text->source == signature->span.text->source)
        report(spec->diagnostics, RULE_DUPLICATE_OP, signature->name_span,
               "'%s' is already declared at %s; give this one an overload name of its own",
               signature->full_name, describe_place(spec->arena, place, signature->span));
}

static void note_broken(Spec *spec, const char *text) {
    const char *name = arena_copy(spec->arena, text, strcspn(text, ".( "));
    *table_slot(spec->arena, &spec->broken_ops, name) = spec;
}

/* The ops that a YAML error has cost, so that nothing which names them is reported. */
static void note_lost(Spec *spec, Source *source) {
    ItemLines lines = find_item_lines(spec->arena, source);
    EACH(line, lines) {
        const char *name = span_text(spec->arena, line.name);
        const Op *op = find_op(spec, name);
        if (!op || !is_own(spec, op))
            note_broken(spec, name);
    }
}

void load_schemas(Spec *spec, Source *source) {
    bool has_sections = false;
    int errors = spec->diagnostics->error_count;
    YamlItems items = read_items(spec, source, "func", &has_sections);
    bool is_meant_for_us = spec->is_meant_for_us;
    spec->has_schemas = true;
    EACH(item, items)
        is_meant_for_us |= yaml_get(item, "elementwise") != NULL;
    EACH(item, items) {
        const Signature *signature = read_schema(spec, item, "func");
        if (!signature) {
            note_broken(spec, yaml_get(item, "func") ? yaml_get(item, "func")->text.chars : "");
            continue;
        }
        check_redeclaration(spec, signature, has_sections);
        Op *op = declare_op(spec, signature, item);
        op->names_kernel = names_kernel(item);
        read_variants(op);
        read_own_keys(spec, op, is_meant_for_us);
    }
    if (spec->diagnostics->error_count > errors)
        note_lost(spec, source);
}

void load_header(Spec *spec, Source *source) {
    spec->has_helpers = true;
    Prototypes prototypes = parse_header(spec->diagnostics, source_text(spec->arena, source));
    for (int i = 0; i < prototypes.count; i++)
        add_callee(spec, prototypes.items[i].name, (Callee){.helper = &prototypes.items[i]});
}
