/* The keys of an entry: which inputs and outputs have which kind of formula. */
#include "diagnostics/fixes.h"
#include "model/load.h"
#include "support/limits.h"
#include "support/suggest.h"

typedef struct {
    Spec *spec;
    Derivative *derivative;
    const Op *op;
    const Yaml *mapping;
    bool declines;                   /* the key being read says `non_differentiable` */
    Span input_keys[MAX_PARAMETERS]; /* where each was first named */
    Span output_keys[MAX_PARAMETERS];
} Reader;

__attribute__((format(printf, 4, 5))) static bool refuse(Reader *reader, Rule rule, Span span,
                                                         const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report_list(reader->spec->diagnostics, rule, span, pattern, arguments);
    va_end(arguments);
    reader->derivative->has_mistake = true;
    return false;
}

/* By its name, or by its position as `result0`. */
static int find_output(Arena *arena, const Op *op, const char *name) {
    int count = op->signature->returns.count;
    for (int i = 0; i < count; i++)
        if (same(name, return_of(op, i)->name) || (count == 1 && same(name, "result")) ||
            (starts_with(name, "result") && same(name, format(arena, "result%d", i))))
            return i;
    return -1;
}

static bool mentions_derivative(const char *text) {
    return strstr(text, "grad") || strstr(text, "self_t") || starts_with(text, "auto_");
}

static bool is_in_a_key(const Yaml *mapping, const char *name) {
    for (int i = 0; i < mapping->count; i++)
        if (find_word_in(yaml_key(mapping, i)->text.chars, name))
            return true;
    return false;
}

static bool refuse_unknown(Reader *reader, const Formula *formula, Span span, bool is_alone) {
    Arena *arena = reader->spec->arena;
    const char *name = span_text(arena, span);
    bool has_formula = reader->declines || mentions_derivative(formula->text->chars);
    const Signature *signature = reader->op->signature;
    if (same(name, "result") && signature->returns.count > 1)
        return refuse(reader, RULE_INVALID_KEY, span,
                      "'result' does not say which output of '%s' is meant; they are %s",
                      signature->full_name, names_of(arena, signature->returns, ~(Mask)0, "'"));
    if (!*name || (strchr(name, ' ') && has_formula))
        return refuse(reader, RULE_INVALID_KEY, *name ? span : whole_span(span.text),
                      "the names in a key have one comma between each two");
    Suggestion suggestion = {.word = name};
    EACH(parameter, signature->parameters)
        suggest(&suggestion, parameter.name);
    EACH(result, signature->returns)
        suggest(&suggestion, result.name);
    suggest_words(arena, &suggestion, "dispatch output_differentiability");
    report(reader->spec->diagnostics, is_alone ? RULE_UNKNOWN_KEY : RULE_INVALID_KEY, span,
           "'%s' is not an argument or an output of '%s'%s", excerpt(arena, span),
           signature->full_name, suggestion_text(arena, &suggestion));
    offer_spelling(reader->spec->diagnostics, span, &suggestion,
                   has_formula ? AMONG_FEW : AMONG_MANY);
    if (suggestion.best && is_in_a_key(reader->mapping, suggestion.best))
        doubt_fix(reader->spec->diagnostics);
    /* A framework's own key, which `--allow` may let pass, leaves the rest of the entry sound. */
    reader->derivative->has_mistake |= !is_alone || suggestion.best || has_formula;
    return false;
}

static bool check_target(Reader *reader, Span span, const Parameter *target, Span *earlier) {
    Arena *arena = reader->spec->arena;
    if (!holds_tensors(target->type) && innermost(target->type)->kind != TYPE_OPAQUE &&
        !reader->declines)
        return refuse(reader, RULE_NOT_DIFFERENTIABLE, span,
                      "'%s' has type %s, and only tensors have derivatives", target->name,
                      type_name(arena, target->type));
    if (earlier->text)
        return refuse(reader, RULE_DUPLICATE_KEY, span, "'%s' is already named by the key at %s",
                      target->name, describe_place(arena, *earlier, span));
    *earlier = span;
    return true;
}

/* key = NAME ("," NAME)*, all inputs or all outputs */
static bool read_key(Reader *reader, Formula *formula, bool *is_tangent) {
    Arena *arena = reader->spec->arena;
    const Op *op = reader->op;
    Spans names = split_commas(arena, formula->key.text);
    bool valid = true;
    EACH(span, names) {
        const char *name = span_text(arena, span);
        int input = find_parameter(op->signature->parameters, name);
        int output = find_output(arena, op, name);
        if (input >= 0 && output >= 0 && return_of(op, output)->has_name)
            return refuse(reader, RULE_RESERVED_NAME, span,
                          "'%s' is both an argument and an output of '%s', so this key could mean "
                          "either; rename one",
                          name, op_name(op));
        if (input < 0 && output < 0) {
            valid = refuse_unknown(reader, formula, span, names.count == 1);
            continue;
        }
        if (formula->targets.count && *is_tangent != (input < 0))
            return refuse(reader, RULE_INVALID_KEY, span,
                          "a key names inputs or outputs, not both; give '%s' a key of its own",
                          name);
        *is_tangent = input < 0;
        valid &=
            *is_tangent
                ? check_target(reader, span, return_of(op, output), &reader->output_keys[output])
                : check_target(reader, span, parameter_of(op, input), &reader->input_keys[input]);
        PUSH(arena, formula->targets, *is_tangent ? output : input);
    }
    return valid;
}

static bool check_value(Reader *reader, const Formula *formula, const Yaml *value) {
    Arena *arena = reader->spec->arena;
    if (value->kind != YAML_SCALAR)
        return refuse(reader, RULE_WRONG_STRUCTURE, yaml_span(value),
                      "YAML reads the formula for '%s' as %s; quote this formula",
                      excerpt(arena, formula->key), yaml_kind_name(value));
    if (yaml_is_null(value) || value->text.chars[strspn(value->text.chars, " \t\r\n")] == '\0')
        return refuse(reader, RULE_WRONG_STRUCTURE, formula->key,
                      "the formula for '%s' is empty; write one, or 'non_differentiable'",
                      excerpt(arena, formula->key));
    return true;
}

/* Whether the text is just this word, in any case. */
static bool is_keyword(const Text *text, const char *word) {
    const char *at = text->chars + strspn(text->chars, " \t\r\n");
    for (; *word; word++)
        if (to_lower(*at++) != *word)
            return false;
    return at[strspn(at, " \t\r\n")] == '\0';
}

static void add_formula(Reader *reader, Formula *formula, bool is_tangent) {
    Derivative *derivative = reader->derivative;
    Span span = whole_span(formula->text);
    bool non_differentiable = reader->declines;
    if (is_keyword(formula->text, "auto_linear"))
        formula->kind = FORMULA_AUTO_LINEAR;
    if (is_keyword(formula->text, "auto_element_wise"))
        formula->kind = FORMULA_AUTO_ELEMENT_WISE;

    if (is_tangent && non_differentiable) {
        refuse(reader, RULE_WRONG_MODE, span,
               "'non_differentiable' is for inputs; mark an output in 'output_differentiability'");
    } else if (is_tangent) {
        PUSH(reader->spec->arena, derivative->tangents, formula);
    } else if (formula->kind != FORMULA_EXPRESSION) {
        refuse(reader, RULE_WRONG_MODE, span,
               "'%s' gives an output's tangent; an input needs a formula for its gradient",
               excerpt(reader->spec->arena, span));
    } else if (non_differentiable) {
        derivative->non_differentiable |= mask_of(formula->targets);
    } else {
        derivative->inputs |= mask_of(formula->targets);
        PUSH(reader->spec->arena, derivative->gradients, formula);
    }
}

void read_formulas(Spec *spec, Derivative *derivative, const Yaml *mapping, const char *reserved) {
    Reader reader = {
        .spec = spec, .derivative = derivative, .op = derivative->op, .mapping = mapping};
    for (int i = 0; i < mapping->count; i++) {
        if (is_one_of(yaml_key(mapping, i)->text.chars, reserved))
            continue;
        Formula *formula = NEW(spec->arena, Formula);
        formula->key = yaml_span(yaml_key(mapping, i));
        formula->text = &yaml_value(mapping, i)->text;
        bool is_tangent = false;
        reader.declines = is_keyword(formula->text, "non_differentiable");
        if (read_key(&reader, formula, &is_tangent) &&
            check_value(&reader, formula, yaml_value(mapping, i)))
            add_formula(&reader, formula, is_tangent);
    }
}

const char *gradient_name(Arena *arena, const Derivative *derivative, int output) {
    const Parameter *returned = return_of(derivative->op, output);
    if (derivative->style == NAMED_GRAD && returned->has_name)
        return concatenate(arena, "grad_", returned->name);
    if (count_bits(derivative->outputs) == 1 && is_list(returned->type))
        return "grads";
    if (count_bits(derivative->outputs) == 1 && derivative->style == PLAIN_GRAD)
        return "grad";
    return format(arena, "grads[%d]", count_bits(derivative->outputs & (bit(output) - 1)));
}
