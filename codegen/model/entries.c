/* Derivatives files: each entry's op, outputs and dispatch keys. */
#include "diagnostics/fixes.h"
#include "model/load.h"
#include "read/item_lines.h"
#include "support/suggest.h"

static const char dispatch_keys[] =
    "Default AutogradNestedTensor AutogradCPU AutogradCUDA AutogradHIP AutogradXLA AutogradMTIA "
    "AutogradMPS AutogradIPU AutogradXPU AutogradHPU AutogradVE AutogradLazy AutogradMeta "
    "AutogradMAIA AutogradPrivateUse1 AutogradPrivateUse2 AutogradPrivateUse3";

/* An earlier entry for the same op. */
typedef struct Seen {
    struct Seen *next;
    Span span;
    Versions versions;
} Seen;

typedef struct {
    Spec *spec;
    EntryCensus *import;
    Table seen;
    Derivatives derivatives;
} Loader;

static void report_unknown_op(Spec *spec, const Signature *named) {
    Buffer overloads = {.arena = spec->arena};
    for (const Callee *callee = find_callees(spec, named->name); callee; callee = callee->next)
        if (callee->op && callee->op->item)
            append_item(&overloads, "', '", op_name(callee->op));
    if (overloads.length) {
        report(spec->diagnostics, RULE_UNKNOWN_OP, named->name_span,
               "no schema declares '%s'; the overloads of '%s' are '%s'", named->full_name,
               named->name, buffer_text(&overloads));
        return;
    }
    Suggestion suggestion = {.word = named->full_name};
    for (int i = 0; i < spec->ops.count && is_worth_suggesting(spec->diagnostics); i++)
        suggest(&suggestion, op_name(spec->ops.items[i]));
    report(spec->diagnostics, RULE_UNKNOWN_OP, named->name_span, "no schema declares '%s'%s",
           named->full_name, suggestion_text(spec->arena, &suggestion));
    offer_spelling(spec->diagnostics, named->name_span, &suggestion, AMONG_MANY);
}

static void report_mismatch(Spec *spec, const Signature *named, Span declared) {
    const char *schema = collapse_spaces(spec->arena, declared.text->chars);
    report(spec->diagnostics, RULE_SCHEMA_MISMATCH, named->span,
           "this differs from the schema of '%s' at %s, which is '%s'", named->full_name,
           describe_place(spec->arena, declared, named->span), schema);
    offer_edit(spec->diagnostics, "Write the declared schema", named->span, schema, FIX_LIKELY);
}

/* Where no declaration agrees, the entry's own schema serves, so that its formulas are checked. */
static Op *resolve_op(Loader *loader, const Signature *named) {
    Spec *spec = loader->spec;
    Op *first = find_op(spec, named->full_name);
    for (Op *op = first; op; op = op->redeclared)
        if (same_schema(op->signature, named) && (op->item || !spec->has_schemas))
            return op;
    if (first && first->item)
        report_mismatch(spec, named, first->signature->span);
    else if (loader->import)
        PUSH(spec->arena, loader->import->undeclared, named->full_name);
    else if (spec->has_schemas && !table_get(&spec->broken_ops, named->name))
        report_unknown_op(spec, named);
    return loader->import ? NULL : declare_op(spec, named, NULL);
}

static void check_duplicate(Loader *loader, const Signature *named, Versions versions) {
    Spec *spec = loader->spec;
    void **slot = table_slot(spec->arena, &loader->seen, named->full_name);
    for (const Seen *seen = *slot; seen; seen = seen->next) {
        if (versions_overlap(seen->versions, versions)) {
            report(spec->diagnostics, RULE_DUPLICATE_ENTRY, named->name_span,
                   "'%s' already has an entry at %s", named->full_name,
                   describe_place(spec->arena, seen->span, named->span));
            return;
        }
    }
    Seen *seen = NEW(spec->arena, Seen);
    *seen = (Seen){*slot, named->span, versions};
    *slot = seen;
}

/* Formulas could not tell such an argument from the name's other meaning. */
static bool check_reserved_names(Spec *spec, const Signature *named) {
    bool valid = true;
    EACH(parameter, named->parameters) {
        int output = find_parameter(named->returns, parameter.name);
        bool is_output = output >= 0 && !named->returns.items[output].is_mutable &&
                         !named->returns.items[output].has_name;
        if (is_output || same(parameter.name, "result") ||
            same(parameter.name, "grad_input_mask")) {
            Span span = {named->span.text, parameter.span.start, parameter.span.end};
            report(spec->diagnostics, RULE_RESERVED_NAME, span,
                   "'%s' has a meaning of its own in formulas; give this argument another name",
                   parameter.name);
            valid = false;
        }
    }
    return valid;
}

static bool read_output_flags(Spec *spec, Derivative *common, const Yaml *list) {
    const Op *op = common->op;
    for (int i = 0; i < list->count; i++) {
        const Yaml *item = list->items[i];
        bool differentiable = false;
        if (yaml_boolean(item, &differentiable)) {
            common->outputs &= differentiable ? ~(Mask)0 : ~bit(i);
        } else if (list->count == 1 && item->kind == YAML_SCALAR && !yaml_is_null(item)) {
            common->condition = &item->text;
        } else {
            report(spec->diagnostics, RULE_OUTPUT_DIFFERENTIABILITY, yaml_span(item),
                   "each item of 'output_differentiability' is true or false; only an op with one "
                   "output may have a condition");
            return false;
        }
    }
    if (op->is_in_place && list->count == 1 && !common->outputs &&
        holds_tensors(return_of(op, 0)->type))
        report(spec->diagnostics, RULE_OUTPUT_DIFFERENTIABILITY, yaml_span(list),
               "'output_differentiability' cannot be false for an in-place op, as its result is "
               "its argument");
    return true;
}

static bool read_outputs(Spec *spec, Derivative *common, const Yaml *list) {
    Parameters returns = common->op->signature->returns;
    common->outputs = tensors_among(returns);
    common->states_outputs = list != NULL;
    if (!list)
        return true;
    if (list->kind != YAML_SEQUENCE)
        report(spec->diagnostics, RULE_OUTPUT_DIFFERENTIABILITY, yaml_span(list),
               "'output_differentiability' is a list with true or false for each output, such as "
               "[true]");
    else if (list->count != returns.count)
        report(spec->diagnostics, RULE_OUTPUT_DIFFERENTIABILITY, yaml_span(list),
               "'output_differentiability' has %d item%s, but '%s' has %d output%s", list->count,
               plural(list->count), op_name(common->op), returns.count, plural(returns.count));
    else
        return read_output_flags(spec, common, list);
    return false;
}

static void add_derivative(Loader *loader, const Derivative *common, const char *dispatch,
                           const Yaml *mapping, const char *reserved) {
    Derivative *derivative = NEW(loader->spec->arena, Derivative);
    *derivative = *common;
    derivative->dispatch = dispatch;
    read_formulas(loader->spec, derivative, mapping, reserved);
    PUSH(loader->spec->arena, loader->derivatives, derivative);
}

static void read_dispatch(Loader *loader, const Derivative *common, const Yaml *item,
                          const char *reserved) {
    Spec *spec = loader->spec;
    const Yaml *dispatch = yaml_get(item, "dispatch");
    for (int i = 0; i < item->count; i++) {
        const Yaml *key = yaml_key(item, i);
        if (!is_one_of(key->text.chars, reserved))
            report(spec->diagnostics, RULE_UNKNOWN_KEY, yaml_span(key),
                   "'%s' is ignored beside 'dispatch'; a formula goes under a dispatch key such as "
                   "'Default'",
                   excerpt(spec->arena, yaml_span(key)));
    }
    if (dispatch->kind != YAML_MAPPING)
        report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(dispatch),
               "'dispatch' should map dispatch keys to formulas, but is %s",
               yaml_kind_name(dispatch));
    for (int i = 0; dispatch->kind == YAML_MAPPING && i < dispatch->count; i++) {
        const Yaml *key = yaml_key(dispatch, i);
        const Yaml *formulas = yaml_value(dispatch, i);
        Suggestion suggestion = {.word = key->text.chars};
        if (!is_one_of(key->text.chars, dispatch_keys)) {
            suggest_words(spec->arena, &suggestion, dispatch_keys);
            report(spec->diagnostics, RULE_UNKNOWN_DISPATCH_KEY, yaml_span(key),
                   "'%s' is not 'Default' or an Autograd dispatch key%s",
                   excerpt(spec->arena, yaml_span(key)), suggestion_text(spec->arena, &suggestion));
            offer_spelling(spec->diagnostics, yaml_span(key), &suggestion, AMONG_MANY);
            if (suggestion.best && yaml_get(dispatch, suggestion.best))
                doubt_fix(spec->diagnostics);
        }
        if (formulas->kind == YAML_MAPPING)
            add_derivative(loader, common, key->text.chars, formulas, "");
        else if (!suggestion.best && is_one_of(key->text.chars, dispatch_keys))
            report(spec->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(key),
                   "'%s' should map inputs to formulas, but is %s", key->text.chars,
                   yaml_kind_name(formulas));
    }
}

static void load_entry(Loader *loader, const Yaml *item, const Signature *named) {
    Spec *spec = loader->spec;
    Op *op = resolve_op(loader, named);
    if (!op)
        return;
    if (!is_own(spec, op)) {
        report(spec->diagnostics, RULE_DUPLICATE_ENTRY, named->name_span,
               "'%s' is an op of the base spec, whose derivative a project cannot change",
               op_name(op));
        return;
    }
    bool has_versions = find_parameter(named->parameters, "version") < 0;
    const char *reserved = has_versions ? "name dispatch output_differentiability version"
                                        : "name dispatch output_differentiability";
    check_duplicate(loader, named,
                    read_versions(spec, has_versions ? yaml_get(item, "version") : NULL));
    Derivative common = {.op = op, .span = named->span, .is_unparsed = true};
    common.origin = loader->import ? ORIGIN_IMPORTED : ORIGIN_ENTRY;
    common.has_mistake = !check_reserved_names(spec, named);
    common.has_mistake |= !read_outputs(spec, &common, yaml_get(item, "output_differentiability"));
    if (yaml_get(item, "dispatch"))
        read_dispatch(loader, &common, item, reserved);
    else
        add_derivative(loader, &common, "Default", item, reserved);
}

static void note_lost(const Loader *loader, Source *source) {
    Spec *spec = loader->spec;
    ItemLines lines = find_item_lines(spec->arena, source);
    EACH(line, lines) {
        const char *name = span_text(spec->arena, line.name);
        if (!table_get(&loader->seen, name))
            *table_slot(spec->arena, &spec->lost_entries, name) = spec;
    }
}

Derivatives load_entries(Spec *spec, Source *source, EntryCensus *import) {
    Loader loader = {.spec = spec, .import = import};
    bool has_sections = false;
    int errors = spec->diagnostics->error_count;
    YamlItems items = read_items(spec, source, "name", &has_sections);
    EACH(item, items) {
        const Signature *named = read_schema(spec, item, "name");
        if (named)
            load_entry(&loader, item, named);
    }
    if (spec->diagnostics->error_count > errors)
        note_lost(&loader, source);
    if (import)
        import->count = items.count;
    return loader.derivatives;
}
