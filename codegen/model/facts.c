/* The keys of a schema's item that say what the op is. */
#include "model/load.h"

static Mask read_number_or_tensor(Spec *spec, const Op *op, const Yaml *yaml) {
    int index = find_parameter(op->signature->parameters, yaml->text.chars);
    return index >= 0 && is_number(without_optional(parameter_of(op, index)->type))
               ? bit(index)
               : read_tensor_name(spec, op, yaml);
}

static Mask read_numbers_or_tensors(Spec *spec, const Op *op, const Yaml *yaml) {
    YamlItems names = one_or_many(spec->arena, yaml);
    Mask set = 0;
    EACH(name, names)
        set |= read_number_or_tensor(spec, op, name);
    return set;
}

/* sets = "[" (NAME | "[" NAME* "]")* "]" */
static void read_linearity(Spec *spec, const Op *op, const Yaml *sets, Facts *facts) {
    facts->knows_linearity = true;
    YamlItems items = one_or_many(spec->arena, sets);
    EACH(item, items) {
        Mask set = read_numbers_or_tensors(spec, op, item);
        if (set)
            PUSH(spec->arena, facts->linear_in, set);
    }
}

static void read_traits(Spec *spec, const Yaml *yaml, Facts *facts) {
#define SPELL(NAME, word) word,
    static const char *const words[] = {TRAITS(SPELL)};
#undef SPELL
    YamlItems items = one_or_many(spec->arena, yaml);
    EACH(item, items) {
        int trait = read_word(spec, item, "is", words, COUNT_OF(words));
        facts->traits |= trait < 0 ? 0 : bit(trait);
    }
}

static void read_fill(Spec *spec, const Op *op, const Yaml *yaml, Facts *facts) {
    int index = find_parameter(op->signature->parameters, yaml->text.chars);
    if (index >= 0 && is_number(parameter_of(op, index)->type))
        facts->fill_from = bit(index);
    else if (is_one_of(yaml->text.chars, "0 1"))
        facts->fill = int_constant(spec->arena, *yaml->text.chars == '1');
    else
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml),
               "'fill' should be 0, 1, or the name of an argument that is a number");
    facts->traits |= facts->fill && facts->fill->literal.integer == 0 ? bit(TRAIT_ZERO) : 0;
}

static bool maps_a_tensor_to_one(const Op *op) {
    const Signature *signature = op->signature;
    return signature->parameters.count > 0 && parameter_of(op, 0)->type == &tensor_type &&
           signature->returns.count == 1 && return_of(op, 0)->type == &tensor_type;
}

static bool has_parameter(const Op *op, int index, const Type *type) {
    return index < op->signature->parameters.count &&
           without_optional(parameter_of(op, index)->type) == type;
}

static bool has_ints(const Op *op, int index) {
    const Type *type = index < op->signature->parameters.count
                           ? without_optional(parameter_of(op, index)->type)
                           : NULL;
    return type && is_list(type) && type->item == &int_type;
}

static bool has_reduction_schema(const Op *op) {
    bool has_dims =
        has_ints(op, REDUCTION_DIMS) && has_parameter(op, REDUCTION_KEEPDIM, &bool_type);
    int count = has_dims ? REDUCTION_KEEPDIM + 1 : 1;
    return maps_a_tensor_to_one(op) &&
           count + has_parameter(op, count, &dtype_type) == op->signature->parameters.count;
}

/* Generated code takes these ops' arguments by their positions. */
static void check_shape_traits(Spec *spec, const Op *op, const Yaml *traits, Facts *facts) {
    if (is_known_reduction(facts) && !has_reduction_schema(op))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(traits),
               "a sum, a mean, a maximum or a minimum takes a tensor, then optionally 'int[] dim, "
               "bool keepdim' and a dtype, and returns one tensor");
    if (has_trait(facts, TRAIT_BROADCAST) && !(maps_a_tensor_to_one(op) && has_ints(op, 1)))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(traits),
               "a broadcast takes a tensor and then a shape, and returns one tensor");
    if (facts->traits & (bit(TRAIT_PRODUCT) | bit(TRAIT_ACCUMULATING)) && op->library)
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(traits),
               "'product' and 'accumulating' are only for derivc's own ops; call one of those "
               "from a script");
    facts->traits |= is_known_reduction(facts) ? bit(TRAIT_REDUCTION) : 0;
}

void read_facts(Spec *spec, Op *op) {
    const Yaml *linear = yaml_get(op->item, "linear_in");
    const Yaml *metadata = yaml_get(op->item, "metadata_only");
    const Yaml *traits = yaml_get(op->item, "is");
    const Yaml *fill = yaml_get(op->item, "fill");
    const Yaml *sizing = yaml_get(op->item, "sized_by");
    if (!linear && !metadata && !traits && !fill && !sizing)
        return;
    Facts *facts = NEW(spec->arena, Facts);
    if (linear)
        read_linearity(spec, op, linear, facts);
    if (metadata)
        facts->metadata = read_tensor_set(spec, op, metadata);
    if (sizing)
        facts->sizing = read_numbers_or_tensors(spec, op, sizing);
    if (traits) {
        read_traits(spec, traits, facts);
        check_shape_traits(spec, op, traits, facts);
    }
    if (fill)
        read_fill(spec, op, fill, facts);
    if (is_copy_or_fill(facts) && !maps_a_tensor_to_one(op))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(fill ? fill : traits),
               "a copy or a fill takes a tensor first, and returns one tensor");
    if (is_copy_or_fill(facts) && !linear) {
        bool is_copy = has_trait(facts, TRAIT_COPY);
        facts->knows_linearity = true;
        facts->metadata |= is_copy ? 0 : bit(0);
        if (!facts->fill)
            PUSH(spec->arena, facts->linear_in, is_copy ? bit(0) : facts->fill_from);
    }
    op->facts = facts;
}
