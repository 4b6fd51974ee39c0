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
    if (!earlier)
        return;
    Span place = earlier->signature->span;
    if (spec->generating || !is_own(spec, earlier) ||
        (!has_sections && place.text->source == signature->span.text->source))
        report(spec->diagnostics, RULE_DUPLICATE_OP, signature->name_span,
               "'%s' is already declared at %s; give this one an overload name of its own",
               signature->full_name, describe_place(spec->arena, place, signature->span));
}

static void append_without_aliases(Buffer *schema, const char *text, const char *end) {
    for (const char *at = text; at < end; at++) {
        if (*at == '(' && at > text && is_name_part(at[-1]))
            at += strcspn(at, ")");
        else
            append_bytes(schema, at, 1);
    }
}

/* The functional form of an op that changes its arguments returns their new values too. */
static const char *functional_schema(Arena *arena, const Signature *changing, const char *name) {
    const char *text = changing->span.text->chars;
    const char *arrow = text;
    for (const char *at = text; (at = strstr(at, "->")); at++)
        arrow = at;
    Buffer schema = {.arena = arena};
    Buffer returns = {.arena = arena};
    append(&schema, name);
    append_without_aliases(&schema, text + changing->name_span.end, arrow);
    int count = 0;
    bool returns_self = false;
    EACH(result, changing->returns) {
        append_item(&returns, ", ", type_name(arena, result.type));
        if (result.has_name && !result.is_mutable)
            append_item(&returns, " ", result.name);
        returns_self |= result.is_mutable;
        count++;
    }
    EACH(parameter, changing->parameters) {
        if (parameter.is_mutable && !(returns_self && same(parameter.name, "self"))) {
            append_item(
                &returns, ", ",
                format(arena, "%s %s_out", type_name(arena, parameter.type), parameter.name));
            count++;
        }
    }
    append_format(&schema, count == 1 ? "-> %s" : "-> (%s)", buffer_text(&returns));
    return buffer_text(&schema);
}

/* `autogen:` lists the forms that PyTorch adds to an op. Those with `out=` have no derivative. */
static void declare_generated(Spec *spec, Op *op) {
    const Yaml *listed = yaml_get(op->item, "autogen");
    if (!listed || !changes_an_argument(op))
        return;
    Spans names = split_commas(spec->arena, &listed->text);
    EACH(span, names) {
        const char *name = span_text(spec->arena, span);
        if (ends_with(name, ".out") || ends_with(name, "_out") || find_op(spec, name))
            continue;
        Text *text = NEW(spec->arena, Text);
        *text = *op->signature->span.text;
        text->chars = functional_schema(spec->arena, op->signature, name);
        text->length = (int)strlen(text->chars);
        const Signature *signature = parse_schema(&(Diagnostics){.arena = spec->arena}, text);
        if (!signature)
            continue;
        Op *generated = declare_op(spec, signature, op->item);
        generated->names_kernel = op->names_kernel;
        op->generated = generated;
    }
}

static void note_broken(Spec *spec, const Yaml *schema) {
    const char *text = schema ? schema->text.chars : "";
    const char *name = arena_copy(spec->arena, text, strcspn(text, ".( "));
    *table_slot(spec->arena, &spec->broken_ops, name) = spec;
}

void load_schemas(Spec *spec, Source *source) {
    bool has_sections = false;
    YamlItems items = read_items(spec, source, "func", &has_sections);
    spec->has_schemas = true;
    EACH(item, items) {
        const Signature *signature = read_schema(spec, item, "func");
        if (!signature) {
            note_broken(spec, yaml_get(item, "func"));
            continue;
        }
        check_redeclaration(spec, signature, has_sections);
        Op *op = declare_op(spec, signature, item);
        op->names_kernel = names_kernel(item);
        op->names_other_ops = names_other_ops(item);
        read_variants(op);
        read_implementation(spec, op);
        if (!spec->generating)
            declare_generated(spec, op);
    }
}

void load_header(Spec *spec, Source *source) {
    spec->has_helpers = true;
    Prototypes prototypes = parse_header(spec->diagnostics, source_text(spec->arena, source));
    for (int i = 0; i < prototypes.count; i++)
        add_callee(spec, prototypes.items[i].name, (Callee){.helper = &prototypes.items[i]});
}
