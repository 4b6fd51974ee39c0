/* What PyTorch's generator cannot save for the backward pass. It finds saved values by their names
 * in a formula's text, so these rules read the text too. */
#include "lint/lint.h"
#include "parse/lexer.h"

/* The op that `autogen:` makes from this one, if it has no entry and so takes this op's. */
static const Op *find_borrower(const Spec *spec, const Op *op) {
    const Op *functional = op->generated;
    return functional && !find_op(spec, op_name(functional))->derivative ? functional : NULL;
}

static bool at_strides(const Lexer *lexer) {
    Lexer ahead = peek(lexer);
    return accept(&ahead, ".") && at(&ahead, "sym_strides");
}

static const char *find_obstacle(Spec *spec, const Op *op, const Formula *formula,
                                 const Lexer *name) {
    const char *word = span_text(spec->arena, token_span(name));
    int input = find_parameter(op->signature->parameters, word);
    if (input < 0)
        return NULL;
    bool is_self = same(word, "self");
    if (is_self && find_borrower(spec, op))
        return format(spec->arena,
                      "the generated op '%s' shares this formula, and there 'self' cannot be "
                      "saved; give it an entry of its own",
                      op_name(op->generated));
    if (!at_strides(name))
        return NULL;
    if (mask_of(formula->targets) != bit(input))
        return format(spec->arena, "the strides of '%s' are saved only under the key '%s' alone",
                      word, word);
    return is_self && op->is_in_place ? "the strides of 'self' are not saved for an in-place op"
                                      : NULL;
}

void check_saving(Spec *spec, const Derivative *derivative, const Formula *formula) {
    if (!derivative->op->generated && !strstr(formula->text->chars, "sym_strides"))
        return;
    Lexer lexer = start_lexer(spec->diagnostics, formula->text, DIALECT_FORMULA);
    for (; lexer.token.kind != TOKEN_END; advance(&lexer)) {
        const char *obstacle = find_obstacle(spec, derivative->op, formula, &lexer);
        if (obstacle) {
            report(spec->diagnostics, RULE_CANNOT_SAVE, token_span(&lexer), "%s", obstacle);
            return;
        }
    }
}
