/* Schema files and helper headers. */
#include "model/load.h"

/* Only an op that states its variants is held to them: our own spec states none. */
static void read_variants(Op *op) {
    const Yaml *variants = yaml_get(op->item, "variants");
    if (variants && variants->kind == YAML_SCALAR) {
        op->not_a_function = !strstr(variants->text.chars, "function");
        op->not_a_method = !strstr(variants->text.chars, "method");
    }
}

static void check_redeclaration(Spec *spec, const Signature *signature, bool has_sections) {
    const Op *earlier = find_op(spec, signature->full_name);
    if (!earlier)
        return;
    Span place = earlier->signature->span;
    if (spec->generating || (!has_sections && place.text->source == signature->span.text->source))
        report(spec->diagnostics, RULE_DUPLICATE_OP, signature->name_span,
               "'%s' is already declared at %s; give this one an overload name of its own",
               signature->full_name, describe_place(spec->arena, place, signature->span));
}

void load_schemas(Spec *spec, Source *source) {
    bool has_sections = false;
    YamlItems items = read_items(spec, source, "func", &has_sections);
    spec->has_schemas = true;
    EACH(item, items) {
        const Signature *signature = read_schema(spec, item, "func");
        if (!signature)
            continue;
        check_redeclaration(spec, signature, has_sections);
        Op *op = declare_op(spec, signature, item);
        read_variants(op);
        read_implementation(spec, op);
    }
}

void load_header(Spec *spec, Source *source) {
    Prototypes prototypes = parse_header(spec->diagnostics, source_text(spec->arena, source));
    for (int i = 0; i < prototypes.count; i++)
        add_callee(spec, prototypes.items[i].name, (Callee){.helper = &prototypes.items[i]});
}
