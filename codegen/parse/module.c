/* The top level of a script file: imports, constants and functions. */
#include "parse/parse.h"
#include "parse/script.h"

/* path = "."* NAME ("." NAME)* */
static const char *parse_path(Lexer *lexer) {
    while (accept(lexer, ".") || accept(lexer, ELLIPSIS))
        continue;
    Buffer path = {.arena = lexer->arena};
    while (lexer->token.kind == TOKEN_NAME && !at(lexer, "import")) {
        append_item(&path, ".", expect_name(lexer, "a module"));
        if (!accept(lexer, "."))
            break;
    }
    return buffer_text(&path);
}

static void add_import(Lexer *lexer, ScriptFile *module, const char *name, const char *path) {
    *table_slot(lexer->arena, &module->imports, name) = (void *)path;
    module->imports_torch |= starts_with(path, "torch.");
}

/* import = "import" (path ("as" NAME)? ","?)+ */
static void parse_import(Lexer *lexer, ScriptFile *module) {
    do {
        const char *path = parse_path(lexer);
        const char *name = arena_copy(lexer->arena, path, strcspn(path, "."));
        if (accept(lexer, "as"))
            name = expect_name(lexer, "a name");
        else
            path = name;
        add_import(lexer, module, name, concatenate(lexer->arena, path, "."));
    } while (accept(lexer, ","));
}

/* from = "from" path "import" ("*" | "("? (NAME ("as" NAME)? ","?)+ ")"?) */
static void parse_from(Lexer *lexer, ScriptFile *module) {
    const char *path = parse_path(lexer);
    expect(lexer, "import");
    if (accept(lexer, "*"))
        return;
    bool is_bracketed = accept(lexer, "(");
    do {
        const char *member = expect_name(lexer, "a name");
        add_import(lexer, module, accept(lexer, "as") ? expect_name(lexer, "a name") : member,
                   format(lexer->arena, "%s.%s", path, member));
    } while (accept(lexer, ",") && !at(lexer, ")"));
    if (is_bracketed)
        expect(lexer, ")");
}

static void add_constant(Lexer *lexer, ScriptFile *module, Statement *assignment,
                         Expression *target) {
    Arena *arena = lexer->arena;
    if (target->kind == EXPRESSION_TUPLE || target->kind == EXPRESSION_LIST) {
        EACH(item, target->items)
            add_constant(lexer, module, assignment, item);
        return;
    }
    if (target->kind != EXPRESSION_NAME || table_get(&module->constants, target->name)) {
        syntax_error(lexer, target->span,
                     "'%s' cannot change; outside functions, names are constants",
                     excerpt(arena, target->span));
        return;
    }
    Definition *constant = NEW(arena, Definition);
    constant->signature = (Signature){.name = target->name,
                                      .full_name = target->name,
                                      .span = target->span,
                                      .name_span = target->span};
    PUSH(arena, constant->body, assignment);
    PUSH(arena, constant->body, new_statement(arena, STATEMENT_RETURN, target->span, target));
    constant->broken = lexer->failed;
    *table_slot(arena, &module->constants, target->name) = constant;
}

static void parse_constants(Lexer *lexer, ScriptFile *module) {
    Statement *statement = parse_assignment(lexer);
    if (statement->kind == STATEMENT_ASSIGN)
        add_constant(lexer, module, statement, statement->target);
    else
        syntax_error(lexer, statement->span,
                     "outside functions, a script has only imports and constants");
}

static void skip_line(Lexer *lexer) {
    while (!at_line_end(lexer))
        advance(lexer);
}

/* What Python runs only as a program. */
static void skip_main_block(Lexer *lexer) {
    do {
        skip_line(lexer);
        advance(lexer);
    } while (lexer->indent > 0 && lexer->token.kind != TOKEN_END);
}

/* Others, such as `torch.jit.script`, leave what the function computes as it is. */
static void parse_decorator(Lexer *lexer) {
    int start = lexer->token.start;
    const char *path = parse_path(lexer);
    const char *dot = strrchr(path, '.');
    if (is_one_of(dot ? dot + 1 : path, "no_grad inference_mode vmap grad autocast"))
        syntax_error(lexer, span_since(lexer, start), "scripts do not have the decorator '%s'",
                     path);
    skip_line(lexer);
}

/* line = (import | from | "@" ... | STRING | assignment) NEWLINE */
static void parse_line(Lexer *lexer, ScriptFile *module) {
    if (accept(lexer, "import"))
        parse_import(lexer, module);
    else if (accept(lexer, "from"))
        parse_from(lexer, module);
    else if (accept(lexer, "@"))
        parse_decorator(lexer);
    else if (lexer->token.kind == TOKEN_STRING)
        skip_line(lexer);
    else
        parse_constants(lexer, module);
    if (!at_line_end(lexer))
        expected(lexer, "the end of the line");
    advance(lexer);
}

/* Goes on at the next function after `offset`, so that one run reports the mistake of each. */
static void recover(Lexer *lexer, int offset) {
    const char *next = strstr(lexer->text->chars + offset, "\ndef ");
    restart_lexer(lexer, next ? (int)(next - lexer->text->chars) : lexer->text->length);
}

/* script = (definition | "if" "__name__" ... | line)* */
ScriptFile *parse_script(Diagnostics *diagnostics, const Text *text) {
    Lexer lexer = start_lexer(diagnostics, text, DIALECT_SCRIPT);
    ScriptFile *module = NEW(lexer.arena, ScriptFile);
    while (lexer.token.kind != TOKEN_END) {
        int start = lexer.token.start;
        Lexer next = peek(&lexer);
        if (at(&lexer, "def"))
            PUSH(lexer.arena, module->functions, parse_definition(&lexer));
        else if (at(&lexer, "if") && at(&next, "__name__"))
            skip_main_block(&lexer);
        else
            parse_line(&lexer, module);
        module->is_incomplete |= lexer.failed;
        if (lexer.failed)
            recover(&lexer, start);
    }
    return module;
}
