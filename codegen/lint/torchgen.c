/* What derivc reads well, but PyTorch's torchgen refuses. It looks an entry's schema up as text,
 * and searches a formula with regular expressions, which also see its comments and strings. */
#include <stdlib.h>

#include "diagnostics/fixes.h"
#include "lint/lint.h"

static Span span_at(const Text *text, const char *at, size_t length) {
    return (Span){text, (int)(at - text->chars), (int)(at - text->chars) + (int)length};
}

/* Where the schema departs from the spacing in which torchgen prints one; or NULL. */
static const char *find_odd_space(const char *schema) {
    int depth = 0;
    for (const char *at = schema; *at; at++) {
        if (is_name_part(*at))
            continue;
        const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        at = closing ? closing : at;
        depth += (*at == '[') - (*at == ']');
        bool is_arrow = starts_with(at, "->");
        if (is_arrow && (at == schema || at[-1] != ' ' || at[2] != ' '))
            return at;
        if (*at == ',' && depth == 0 && at[1] != ' ')
            return at;
        if (is_space(*at) && (*at != ' ' || at == schema || strchr(" (=", at[-1]) ||
                              strchr(",)=", at[1]) || (at[1] == '(' && at[-1] != '>')))
            return at;
    }
    return NULL;
}

static const char *without_namespace(const char *schema) {
    const char *colons = schema + strcspn(schema, ":(");
    return starts_with(colons, "::") ? colons + strlen("::") : schema;
}

static void check_schema(Spec *spec, const Derivative *derivative) {
    const Text *text = derivative->span.text;
    const Yaml *func = derivative->op->item ? yaml_get(derivative->op->item, "func") : NULL;
    const char *declared = derivative->op->signature->span.text->chars;
    const char *odd = find_odd_space(text->chars);
    const char *plain = without_namespace(text->chars);
    if (plain != text->chars) {
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES, span_at(text, text->chars, 1),
               "torchgen finds no schema with a namespace; remove that");
        offer_edit(spec->diagnostics, "Remove the namespace",
                   span_at(text, text->chars, (size_t)(plain - text->chars)), "", FIX_CERTAIN);
    } else if (func && func->text.chars == declared && !same(plain, without_namespace(declared))) {
        const char *exact = collapse_spaces(spec->arena, without_namespace(declared));
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES,
               odd ? span_at(text, odd, 1) : derivative->span,
               "torchgen finds a schema only by its exact text, white space included; write '%s'",
               exact);
        if (text->style != TEXT_BLOCK && same(exact, without_namespace(declared)))
            offer_edit(spec->diagnostics, "Write the declared schema", whole_span(text), exact,
                       FIX_CERTAIN);
    } else if (odd) {
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES, span_at(text, odd, 1),
               "torchgen spaces a schema in one way only: 'f(Tensor a, int b=1) -> Tensor'");
    }
}

static const char *find_size_of_a_dimension(const char *text) {
    for (const char *at = text; (at = strstr(at, "size(")); at++) {
        const char *number = at + strlen("size(");
        number += *number == '-';
        size_t digits = strspn(number, "0123456789");
        if (at > text && strchr(".>", at[-1]) && digits && number[digits] == ')')
            return at;
    }
    return NULL;
}

static const char *find_method(const char *text, const char *call) {
    for (const char *at = text; (at = strstr(at, call)); at++)
        if (at > text && strchr(".>", at[-1]))
            return at;
    return NULL;
}

static void check_sizes(Spec *spec, const Text *text) {
    const char *at = find_method(text->chars, "sizes()");
    at = at ? at : find_method(text->chars, "strides()");
    at = at ? at : find_size_of_a_dimension(text->chars);
    if (!at)
        return;
    Span name = span_at(text, at, strcspn(at, "("));
    const char *symbolic = concatenate(spec->arena, "sym_", span_text(spec->arena, name));
    report(spec->diagnostics, RULE_TORCHGEN_REFUSES, name,
           "torchgen refuses '%s' in a gradient's formula, even in a comment; write '%s'",
           span_text(spec->arena, name), symbolic);
    offer_replacement(spec->diagnostics, name, symbolic, FIX_CERTAIN);
}

/* The words that torchgen takes for gradients, over all the formulas of an entry. */
typedef struct {
    Span first[GRADIENT_STYLE_COUNT];
    bool goes_past_first; /* by `grads[1]` and on, or by the whole of `grads` */
} Mentions;

static void mention(Mentions *mentions, GradientStyle style, const Text *text, const char *word) {
    const char *at = mentions->first[style].text ? NULL : find_word_in(text->chars, word);
    if (at)
        mentions->first[style] = span_at(text, at, strlen(word));
}

static void gather_mentions(Spec *spec, const Derivative *derivative, const Text *text,
                            Mentions *mentions) {
    Parameters returns = derivative->op->signature->returns;
    mention(mentions, PLAIN_GRAD, text, "grad");
    mention(mentions, INDEXED_GRADS, text, "grads");
    for (int i = 0; i < returns.count; i++)
        if (returns.items[i].has_name &&
            (derivative->outputs | derivative->implicit_outputs) & bit(i))
            mention(mentions, NAMED_GRAD, text,
                    concatenate(entry_arena(spec), "grad_", returns.items[i].name));
    for (const char *at = text->chars; (at = find_word_in(at, "grads")); at += strlen("grads")) {
        const char *index = at + strlen("grads");
        size_t digits = *index == '[' ? strspn(index + 1, "0123456789") : 0;
        long number = digits && index[1 + digits] == ']' ? strtol(index + 1, NULL, 10) : -1;
        mentions->goes_past_first |= number != 0;
        if (number >= returns.count)
            report(
                spec->diagnostics, RULE_TORCHGEN_REFUSES, span_at(text, at, strlen("grads")),
                "torchgen takes this for a gradient past the last, even in a comment or a string");
    }
}

static void check_gradients(Spec *spec, const Derivative *derivative) {
    Mentions mentions = {0};
    EACH(formula, derivative->gradients) {
        check_sizes(spec, formula->text);
        gather_mentions(spec, derivative, formula->text, &mentions);
    }
    Span indexed = mentions.first[INDEXED_GRADS];
    Span used = mentions.first[derivative->style];
    for (int style = 0; style < GRADIENT_STYLE_COUNT; style++) {
        Span stray = mentions.first[style];
        if (stray.text && used.text &&
            stray.text->chars + stray.start != used.text->chars + used.start) {
            report(spec->diagnostics, RULE_TORCHGEN_REFUSES, stray,
                   "torchgen takes this '%s' for a gradient, even in a comment or a string, and "
                   "refuses it beside '%s'",
                   span_text(spec->arena, stray), span_text(spec->arena, used));
            return;
        }
        used = used.text ? used : stray;
    }
    if (indexed.text && !mentions.goes_past_first)
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES, indexed,
               "torchgen takes this for a use of 'grads[0]' alone, even in a comment or a string");
}

/* The helper of a list's tangent finds the tangents through the tensors themselves. */
static bool names_a_tangent(Spec *spec, const Derivative *derivative, const Text *text) {
    for (Mask rest = derivative->inputs; rest; rest &= rest - 1) {
        const Parameter *input = parameter_of(derivative->op, first_bit(rest));
        if (is_list(input->type) ||
            find_word_in(text->chars, concatenate(entry_arena(spec), input->name, "_t")))
            return true;
    }
    return !derivative->inputs;
}

static void check_tangent(Spec *spec, const Derivative *derivative, const Formula *formula) {
    const Op *op = derivative->op;
    const Text *text = formula->text;
    const char *keyword =
        formula->kind == FORMULA_AUTO_LINEAR ? "auto_linear" : "auto_element_wise";
    if (formula->kind != FORMULA_EXPRESSION && !same(text->chars, keyword)) {
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES, whole_span(text),
               "torchgen knows '%s' only in lower case, with no space or line break after it; "
               "write it on the line of its key",
               keyword);
        if (text->style != TEXT_BLOCK && (size_t)text->length == strlen(keyword))
            offer_replacement(spec->diagnostics, whole_span(text), keyword, FIX_CERTAIN);
    }
    if (formula->kind == FORMULA_EXPRESSION && !names_a_tangent(spec, derivative, text))
        report(spec->diagnostics, RULE_TORCHGEN_REFUSES, whole_span(text),
               "torchgen wants a tangent's formula to name the tangent of an input; for zeros, "
               "write 'zeros_like' of that");
    for (Mask rest = derivative->inputs; rest; rest &= rest - 1) {
        const Parameter *input = parameter_of(op, first_bit(rest));
        const char *at = find_word_in(text->chars, input->name);
        if (at && (!is_list(input->type) || is_per_item(op)))
            report(
                spec->diagnostics, RULE_TORCHGEN_REFUSES, span_at(text, at, strlen(input->name)),
                "torchgen takes this for the input '%s', which a tangent's formula may not name, "
                "even in a comment, in a string or as a method",
                input->name);
    }
}

/* Only PyTorch's own file declares `add` in this way. */
bool has_schemas_of_pytorch(const Spec *spec) {
    for (const Op *op = find_op(spec, "add.Tensor"); op; op = op->redeclared)
        if (op->item && yaml_get(op->item, "structured_delegate"))
            return true;
    return false;
}

void lint_for_torchgen(Spec *spec, const Derivative *derivative, int first_finding) {
    if (derivative->origin != ORIGIN_ENTRY)
        return;
    bool is_sound = !derivative->has_mistake;
    for (int i = first_finding; i < spec->diagnostics->found.count; i++)
        is_sound &= !spoils_the_spec(spec->diagnostics->found.items[i].rule);
    set_subject(spec, op_name(derivative->op), derivative->span);
    check_schema(spec, derivative);
    if (!is_sound)
        return;
    check_gradients(spec, derivative);
    EACH(formula, derivative->tangents)
        check_tangent(spec, derivative, formula);
}

void report_yaml_for_torchgen(Spec *spec) {
    Diagnostics *diagnostics = spec->diagnostics;
    set_subject(spec, NULL, (Span){0});
    EACH(liberty, diagnostics->liberties)
        report(diagnostics, RULE_TORCHGEN_REFUSES, liberty.span, "torchgen refuses %s",
               liberty.what);
}
