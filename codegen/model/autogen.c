/* The functional ops that PyTorch adds for an `autogen:` key. */
#include "model/load.h"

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

void declare_generated_ops(Spec *spec) {
    for (int i = 0, count = spec->ops.count; i < count; i++)
        declare_generated(spec, spec->ops.items[i]);
}
