/* The keys of a schema's item that say how the op is implemented. */
#include "diagnostics/fixes.h"
#include "model/load.h"
#include "support/suggest.h"

static void read_dispatch(Spec *spec, Op *op, const Yaml *dispatch) {
    for (int i = 0; dispatch->kind == YAML_MAPPING && i < dispatch->count; i++) {
        const Yaml *function = yaml_value(dispatch, i);
        Spans keys = split_commas(spec->arena, &yaml_key(dispatch, i)->text);
        EACH(span, keys) {
            const char *key = span_text(spec->arena, span);
            bool is_kernel = is_one_of(key, "CPU CompositeExplicitAutograd");
            if (!is_kernel && !same(key, "CompositeImplicitAutograd"))
                continue;
            if (op->expression) {
                report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, span,
                       "'%s' has both 'elementwise' and a C function; keep one", op_name(op));
            } else if (!op->c_function || same(key, "CPU")) {
                op->implementation = is_kernel ? IMPLEMENTATION_KERNEL : IMPLEMENTATION_C_COMPOSITE;
                op->c_function = function->text.chars;
            }
            if (!is_identifier(function->text.chars))
                report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(function),
                       "'%s' should name a C function", key);
        }
    }
}

int read_word(Spec *spec, const Yaml *yaml, const char *key, const char *const *words, int count) {
    Buffer choices = {.arena = spec->arena};
    for (int i = 0; i < count; i++) {
        if (same(yaml->text.chars, words[i]))
            return i;
        append_item(&choices, ", ", words[i]);
    }
    report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
           "'%s' should be one of %s", key, buffer_text(&choices));
    return -1;
}

static unsigned read_dtype_set(Spec *spec, const Yaml *yaml) {
    static const char *const words[] = {"floating", "integer", "complex", DTYPE_NAMES};
    static const unsigned groups[] = {DTYPES_FLOATING, DTYPES_INTEGER, DTYPES_COMPLEX};
    unsigned set = 0;
    if (yaml->kind == YAML_SEQUENCE) {
        for (int i = 0; i < yaml->count; i++)
            set |= read_dtype_set(spec, yaml->items[i]);
        return set;
    }
    int word = read_word(spec, yaml, "dtypes", words, COUNT_OF(words));
    if (word < 0)
        return 0;
    return word < COUNT_OF(groups) ? groups[word] : 1U << (word - COUNT_OF(groups));
}

Mask read_tensor_name(Spec *spec, const Op *op, const Yaml *yaml) {
    Parameters parameters = op->signature->parameters;
    int index = find_parameter(parameters, yaml->text.chars);
    if (index >= 0 && holds_tensors(parameters.items[index].type))
        return bit(index);
    Suggestion suggestion = {.word = yaml->text.chars};
    EACH(parameter, parameters)
        suggest(&suggestion, parameter.name);
    report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
           "'%s' is not a tensor argument of '%s'%s", excerpt(spec->arena, yaml_span(yaml)),
           op_name(op), suggestion_text(spec->arena, &suggestion));
    offer_spelling(spec->diagnostics, yaml_span(yaml), &suggestion, AMONG_FEW);
    return 0;
}

static void restrict_dtypes(Op *op, Mask parameters, unsigned set) {
    for (; parameters; parameters &= parameters - 1)
        op->dtypes[first_bit(parameters)] = set;
}

static void read_dtypes(Spec *spec, Op *op, const Yaml *yaml) {
    op->dtypes = NEW_ARRAY(spec->arena, unsigned, op->signature->parameters.count);
    if (yaml->kind != YAML_MAPPING)
        restrict_dtypes(op, tensors_among(op->signature->parameters), read_dtype_set(spec, yaml));
    for (int i = 0; yaml->kind == YAML_MAPPING && i < yaml->count; i++)
        restrict_dtypes(op, read_tensor_name(spec, op, yaml_key(yaml, i)),
                        read_dtype_set(spec, yaml_value(yaml, i)));
}

Mask read_tensor_set(Spec *spec, const Op *op, const Yaml *yaml) {
    bool all = false;
    if (yaml_boolean(yaml, &all))
        return all ? tensors_among(op->signature->parameters) : 0;
    YamlItems names = one_or_many(spec->arena, yaml);
    Mask set = 0;
    EACH(name, names)
        set |= read_tensor_name(spec, op, name);
    return set;
}

static void read_sparse(Spec *spec, Op *op) {
    const Yaml *yaml = yaml_get(op->item, "sparse");
    if (yaml)
        op->sparse = read_tensor_set(spec, op, yaml);
    else if ((yaml = yaml_get(op->item, "sparse_form_of")))
        op->sparse = tensors_among(op->signature->parameters);
    if (yaml && op->sparse && (op->expression || changes_an_argument(op)))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
               "'%s' is elementwise or in place, and so cannot take sparse tensors", op_name(op));
}

static void read_expression(Spec *spec, Op *op, const Yaml *yaml) {
    op->implementation = IMPLEMENTATION_ELEMENTWISE;
    if (expect_text(spec, yaml, "an elementwise expression"))
        op->expression = yaml;
}

static void read_complex(Spec *spec, Op *op, const Yaml *yaml) {
    static const char *const results[] = {"false", "true", "to_real"};
    bool accepts = false;
    int word = yaml_boolean(yaml, &accepts)
                   ? accepts
                   : read_word(spec, yaml, "complex", results, COUNT_OF(results));
    if (word == COMPLEX_TO_REAL && op->implementation != IMPLEMENTATION_ELEMENTWISE)
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
               "'to_real' is for elementwise ops; write 'complex: true'");
    else if (word >= 0)
        op->complex_result = (ComplexResult)word;
}

/* An unknown key is no error, so a slip in `contiguous` would hand a kernel memory that it
 * misreads. */
static void check_spelling(Spec *spec, const Op *op) {
    const Yaml *item = op->item;
    static const char keys[] =
        "ahead_of_time batching c_name calls complex contiguous dispatch dtypes "
        "elementwise fill func fuse_reductions is linear_in metadata_only promote reference "
        "sized_by sparse sparse_form_of standalone test variants";
    for (int i = 0; i < item->count; i++) {
        const Yaml *key = yaml_key(item, i);
        Suggestion suggestion = {.word = key->text.chars};
        if (is_one_of(key->text.chars, keys))
            continue;
        suggest_words(spec->arena, &suggestion, keys);
        int input = find_parameter(op->signature->parameters, key->text.chars);
        if (!suggestion.best && input >= 0 && holds_tensors(parameter_of(op, input)->type))
            report(spec->diagnostics, RULE_MISSPELT_KEY, yaml_span(key),
                   "the key '%s' is ignored; a gradient belongs in the derivatives file, under "
                   "'- name: SCHEMA'",
                   excerpt(spec->arena, yaml_span(key)));
        if (!suggestion.best)
            continue;
        report(spec->diagnostics, RULE_MISSPELT_KEY, yaml_span(key), "the key '%s' is ignored%s",
               excerpt(spec->arena, yaml_span(key)), suggestion_text(spec->arena, &suggestion));
        offer_spelling(spec->diagnostics, yaml_span(key), &suggestion, AMONG_MANY);
        if (yaml_get(item, suggestion.best))
            doubt_fix(spec->diagnostics);
    }
}

static void read_kernel(Spec *spec, Op *op) {
    const Yaml *dispatch = yaml_get(op->item, "dispatch");
    check_spelling(spec, op);
    if (dispatch)
        read_dispatch(spec, op, dispatch);
}

void read_kernels(Spec *spec) {
    EACH(op, spec->ops) {
        set_subject(spec, op_name(op), op->signature->span);
        if (!op->expression)
            read_kernel(spec, op);
    }
}

/* Leaves the setting as it is if the key is absent. */
static void read_switch(Spec *spec, const Op *op, const char *key, bool *setting) {
    const Yaml *yaml = yaml_get(op->item, key);
    if (yaml && !yaml_boolean(yaml, setting))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
               "'%s' should be true or false", key);
}

static void read_implementation(Spec *spec, Op *op) {
    static const char *const promotions[] = {"float", "common", "bool", "first"};
    const Yaml *yaml = NULL;
    if ((yaml = yaml_get(op->item, "elementwise")))
        read_expression(spec, op, yaml);
    /* No other format has that key, so the item is meant for us. */
    if (op->expression)
        read_kernel(spec, op);
    bool is_ahead = true;
    read_switch(spec, op, "ahead_of_time", &is_ahead);
    read_switch(spec, op, "fuse_reductions", &op->fuses_reductions);
    if ((yaml = yaml_get(op->item, "promote"))) {
        int word = read_word(spec, yaml, "promote", promotions, COUNT_OF(promotions));
        op->promotion = word < 0 ? PROMOTE_FLOAT : (Promotion)word;
    }
    if ((yaml = yaml_get(op->item, "complex")))
        read_complex(spec, op, yaml);
    if ((yaml = yaml_get(op->item, "dtypes")))
        read_dtypes(spec, op, yaml);
    if ((yaml = yaml_get(op->item, "contiguous")))
        op->contiguous = read_tensor_set(spec, op, yaml);
    read_sparse(spec, op);
    op->is_op_by_op = !is_ahead || op->sparse;
}

void read_own_keys(Spec *spec, Op *op, bool is_meant_for_us) {
    Diagnostics *diagnostics = spec->diagnostics;
    int count = diagnostics->found.count;
    int error_count = diagnostics->error_count;
    op->names_other_ops = is_meant_for_us && names_other_ops(op->item);
    read_implementation(spec, op);
    read_facts(spec, op);
    if (is_meant_for_us || diagnostics->error_count == error_count)
        return;
    diagnostics->found.count = count;
    diagnostics->error_count = error_count;
    op->dtypes = NULL;
    op->facts = NULL;
}
