/* The sample arguments of an op's generated test, from its `test:` key or by default. */
#include "lower/lowering.h"

typedef struct {
    Lowering lowering;
    Op *op;
    const Yaml *domain;
    const Yaml *given; /* a sample from the spec, or NULL */
    /* The second default sample has shapes that broadcast, and numbers other than the defaults. */
    bool varies;
    int tensors_drawn;
} Sampler;

static Value *lower_yaml(Lowering *lowering, const Yaml *yaml) {
    if (yaml->kind == YAML_SEQUENCE) {
        Values items = {0};
        for (int i = 0; i < yaml->count; i++)
            PUSH(lowering->arena, items, lower_yaml(lowering, yaml->items[i]));
        return make_list(lowering, items, yaml_span(yaml));
    }
    bool truth = false;
    if (yaml_boolean(yaml, &truth))
        return bool_constant(lowering->arena, truth);
    if (yaml_is_null(yaml))
        return none_constant(lowering->arena, &none_type);
    if (yaml->kind == YAML_MAPPING)
        return refuse(lowering, RULE_INVALID_TEST, yaml_span(yaml),
                      "an argument is a script expression or a list, not a mapping");
    const Expression *expression =
        parse_script_expression(lowering->spec->diagnostics, &yaml->text);
    return expression ? lower_expression(lowering, expression) : mistake(lowering);
}

static Value *draw(Sampler *sampler, const Parameter *parameter, Value *shape) {
    Lowering *lowering = &sampler->lowering;
    const Yaml *domain = sampler->domain;
    if (domain && domain->kind == YAML_MAPPING)
        domain = yaml_get(domain, parameter->name);
    Values inputs = VALUES(lowering->arena, convert(&lowering->builder, shape, &ints_type));
    if (domain && (domain->kind != YAML_SEQUENCE || domain->count != 2))
        return refuse(lowering, RULE_INVALID_TEST, yaml_span(domain),
                      "a domain is written '[low, high]'");
    for (int i = 0; i < 2; i++)
        PUSH(lowering->arena, inputs,
             !domain ? lowering->builder.function->parameters.items[i]
                     : expect_type(lowering, lower_yaml(lowering, domain->items[i]), &float_type,
                                   yaml_span(domain->items[i]), "a bound"));
    return add_primitive(&lowering->builder, PRIMITIVE_SAMPLE, &tensor_type, inputs);
}

static Value *lower_tensor(Sampler *sampler, const Parameter *parameter, const Yaml *yaml) {
    Value *value = lower_yaml(&sampler->lowering, yaml);
    bool is_shape = value->type == &empty_list_type || same_type(value->type, &ints_type);
    return is_shape ? draw(sampler, parameter, value) : value;
}

static Value *lower_given(Sampler *sampler, const Parameter *parameter, const Yaml *yaml) {
    Lowering *lowering = &sampler->lowering;
    if (!holds_tensors(parameter->type))
        return lower_yaml(lowering, yaml);
    if (!is_list(parameter->type) || yaml->kind != YAML_SEQUENCE)
        return lower_tensor(sampler, parameter, yaml);
    Values items = {0};
    for (int i = 0; i < yaml->count; i++)
        PUSH(lowering->arena, items, lower_tensor(sampler, parameter, yaml->items[i]));
    return make_list(lowering, items, yaml_span(yaml));
}

static Value *draw_default(Sampler *sampler, const Parameter *parameter) {
    static const int64_t broadcasting[][4] = {{2, 1, 3}, {4, 1}, {3}};
    static const int64_t plain[] = {2, 3, 0};
    Arena *arena = sampler->lowering.arena;
    bool broadcasts =
        sampler->varies && sampler->op->expression && sampler->op->promotion != PROMOTE_FIRST;
    Values sizes = {0};
    for (const int64_t *size = broadcasts ? broadcasting[sampler->tensors_drawn++ % 3] : plain;
         *size; size++)
        PUSH(arena, sizes, int_constant(arena, *size));
    return draw(sampler, parameter, make_list(&sampler->lowering, sizes, parameter->span));
}

static Value *draw_condition(Sampler *sampler, const Parameter *parameter) {
    Lowering *lowering = &sampler->lowering;
    Value *tensor = draw_default(sampler, parameter);
    Arena *arena = lowering->arena;
    return call_operator(lowering, new_expression(arena, EXPRESSION_BINARY, parameter->span),
                         operator_op(OPERATOR_GREATER),
                         VALUES(arena, tensor, float_constant(arena, 0.5)));
}

static Value *lower_omitted(Sampler *sampler, int index) {
    Lowering *lowering = &sampler->lowering;
    Arena *arena = lowering->arena;
    const Parameter *parameter = parameter_of(sampler->op, index);
    TypeKind kind = without_optional(parameter->type)->kind;
    bool is_real = kind == TYPE_SCALAR || kind == TYPE_FLOAT;
    bool is_varied = sampler->varies && sampler->op->expression && (is_real || kind == TYPE_TENSOR);
    Value *value = parameter->default_value && !is_varied ? add_default(lowering, parameter) : NULL;
    if (value)
        return value;
    if (kind == TYPE_TENSOR && (parameter->type->kind == TYPE_TENSOR || !sampler->given))
        return is_condition(sampler->op, index) ? draw_condition(sampler, parameter)
                                                : draw_default(sampler, parameter);
    if (is_real && (is_varied || parameter->type->kind != TYPE_OPTIONAL))
        return float_constant(arena, (sampler->varies ? 0.4 : 1.3) + 0.3 * index);
    if (parameter->type->kind == TYPE_OPTIONAL || kind == TYPE_PLACEMENT)
        return none_constant(arena, parameter->type);
    if (same_type(parameter->type, &tensors_type))
        return make_list(
            lowering,
            VALUES(arena, draw_default(sampler, parameter), draw_default(sampler, parameter)),
            parameter->span);
    if (kind == TYPE_INT || kind == TYPE_BOOL)
        return convert(&lowering->builder, int_constant(arena, 1), parameter->type);
    if (!sampler->op->test.lacks)
        sampler->op->test.lacks = parameter->name;
    report(lowering->spec->diagnostics, sampler->given ? RULE_INVALID_TEST : RULE_MISSING_SAMPLE,
           sampler->given ? yaml_span(sampler->given) : parameter->span,
           "the generated test of '%s' needs a value for '%s'; give one under 'test: {samples: "
           "[{%s: ...}]}'",
           op_name(sampler->op), parameter->name, parameter->name);
    return mistake(lowering);
}

static void check_names(Spec *spec, const Op *op, const Yaml *mapping) {
    for (int i = 0; mapping && mapping->kind == YAML_MAPPING && i < mapping->count; i++) {
        const Yaml *key = yaml_key(mapping, i);
        Suggestion suggestion = {.word = key->text.chars};
        EACH(parameter, op->signature->parameters)
            suggest(&suggestion, parameter.name);
        if (find_parameter(op->signature->parameters, key->text.chars) < 0)
            report(spec->diagnostics, RULE_INVALID_TEST, yaml_span(key),
                   "'%s' is not an argument of '%s'%s", excerpt(spec->arena, yaml_span(key)),
                   op_name(op), suggestion_text(spec->arena, &suggestion));
    }
}

/* Returns whether it could. */
static bool add_sample(Spec *spec, Op *op, const Yaml *domain, const Yaml *given, bool varies) {
    Sampler sampler = {.op = op, .domain = domain, .given = given, .varies = varies};
    Lowering *lowering = &sampler.lowering;
    *lowering = start_lowering(spec, op_name(op), DIALECT_SCRIPT, op->signature->name_span);
    add_function_parameter(&lowering->builder, "low", &float_type);
    add_function_parameter(&lowering->builder, "high", &float_type);
    check_names(spec, op, given);
    Values arguments = {0};
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const Parameter *parameter = parameter_of(op, i);
        const Yaml *yaml = given ? yaml_get(given, parameter->name) : NULL;
        Value *value = yaml ? lower_given(&sampler, parameter, yaml) : lower_omitted(&sampler, i);
        value =
            expect_type(lowering, value, parameter->type, yaml ? yaml_span(yaml) : parameter->span,
                        format(spec->arena, "'%s'", parameter->name));
        PUSH(spec->arena, arguments, value);
        set_variable(lowering, parameter->name, value);
    }
    Function *sample = finish_lowering(lowering, new_tuple(spec->arena, arguments));
    if (sample)
        PUSH(spec->arena, op->test.samples, sample);
    return sample;
}

static void read_structures(Spec *spec, Op *op, const Yaml *mapping) {
    check_names(spec, op, mapping);
    op->test.structures = NEW_ARRAY(spec->arena, const char *, op->signature->parameters.count);
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const Yaml *word = yaml_get(mapping, parameter_of(op, i)->name);
        op->test.structures[i] = word ? word->text.chars : "general";
        if (word && !is_one_of(word->text.chars, "symmetric lower upper"))
            report(spec->diagnostics, RULE_INVALID_TEST, yaml_span(word),
                   "a structure is 'symmetric', 'lower' or 'upper'");
    }
}

static bool check_shape(Spec *spec, Op *op, const Yaml *test) {
    const Yaml *samples = yaml_get(test, "samples");
    const Yaml *structure = yaml_get(test, "structure");
    bool valid = test->kind == YAML_MAPPING && (!structure || structure->kind == YAML_MAPPING) &&
                 (!samples || (samples->kind == YAML_SEQUENCE && samples->count > 0));
    for (int i = 0; valid && i < test->count; i++)
        valid = is_one_of(yaml_key(test, i)->text.chars, "samples domain structure complex");
    bool checks_complex = true;
    if (valid && yaml_get(test, "complex"))
        valid = yaml_boolean(yaml_get(test, "complex"), &checks_complex);
    op->test.is_real_only = !checks_complex;
    for (int i = 0; valid && samples && i < samples->count; i++)
        valid = samples->items[i]->kind == YAML_MAPPING;
    if (!valid)
        report(spec->diagnostics, RULE_INVALID_TEST, yaml_span(test),
               "'test' may have 'samples', a list of mappings from arguments to values; 'domain'; "
               "'structure', a mapping; and 'complex', a boolean");
    return valid;
}

void lower_test(Spec *spec, Op *op) {
    set_subject(spec, op_name(op), op->signature->span);
    const Yaml *test = yaml_get(op->item, "test");
    if (test && !check_shape(spec, op, test))
        return;
    const Yaml *domain = test ? yaml_get(test, "domain") : NULL;
    const Yaml *samples = test ? yaml_get(test, "samples") : NULL;
    check_names(spec, op, domain);
    if (test && yaml_get(test, "structure"))
        read_structures(spec, op, yaml_get(test, "structure"));
    for (int i = 0; samples && i < samples->count; i++)
        add_sample(spec, op, domain, samples->items[i], false);
    if (!samples && add_sample(spec, op, domain, NULL, false) && op->expression)
        add_sample(spec, op, domain, NULL, true);
}
