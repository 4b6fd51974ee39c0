/* What a script file has outside its functions: imports and constants. */
#include "lower/lowering.h"

Python *python_of(Spec *spec) {
    if (!spec->python)
        spec->python = NEW(spec->arena, Python);
    return spec->python;
}

static bool is_known_module(const char *path) {
    return is_one_of(path, "math Reduction torch torch.nn torch.nn.functional torch.linalg "
                           "torch.fft torch.special torch.func torch.utils torch.utils.checkpoint "
                           "torch.ops torch.ops.aten torch._C torch._C._nn");
}

/* The dotted path that a name stands for, or NULL. Three modules need no import. */
static const char *find_import(const Lowering *lowering, const char *name) {
    const char *path = lowering->module ? table_get(&lowering->module->imports, name) : NULL;
    if (!path && is_one_of(name, "torch math Reduction"))
        path = concatenate(lowering->arena, name, ".");
    return path && !find_variable(&lowering->environment, name) ? path : NULL;
}

const Expression *resolve_import(Lowering *lowering, const Expression *base, Chain *chain) {
    Arena *arena = lowering->arena;
    bool is_name = base->kind == EXPRESSION_NAME || base->kind == EXPRESSION_CALL;
    const char *path = is_name && in_script(lowering) ? find_import(lowering, base->name) : NULL;
    if (!path)
        return base;
    bool is_module = ends_with(path, ".");
    path = arena_copy(arena, path, strlen(path) - is_module);
    Expression *name = NEW(arena, Expression);
    *name = *base;
    while ((is_module || is_known_module(path)) && name->kind == EXPRESSION_NAME && chain->count &&
           (LAST(*chain)->kind == EXPRESSION_MEMBER || LAST(*chain)->kind == EXPRESSION_METHOD)) {
        const Expression *member = chain->items[--chain->count];
        path = format(arena, "%s.%s", path, member->name);
        name->kind = member->kind == EXPRESSION_METHOD ? EXPRESSION_CALL : EXPRESSION_NAME;
        name->items = member->items;
        name->span = member->span;
        name->name_span.end = member->name_span.end;
        is_module = false;
    }
    const char *dot = strrchr(path, '.');
    if (!dot)
        return base;
    const char *module = arena_copy(arena, path, (size_t)(dot - path));
    const char *last = strrchr(module, '.');
    /* What comes from another of the project's files is in the one namespace. */
    const Callee *own = find_callees(lowering->spec, dot + 1);
    while (own &&
           !(own->library == lowering->library && (own->script || (own->op && own->op->script))))
        own = own->next;
    name->name = is_known_module(module)
                     ? format(arena, "%s::%s", last ? last + 1 : module, dot + 1)
                 : own ? dot + 1
                       : path;
    return name;
}

static Script *find_constant_script(Lowering *lowering, const Definition *definition) {
    Spec *spec = lowering->spec;
    Script *script = map_get(&python_of(spec)->constants, definition);
    if (!script) {
        script = new_script(spec->arena, lowering->module, definition, lowering->library);
        map_set(spec->arena, &python_of(spec)->constants, definition, script);
    }
    return script;
}

typedef struct {
    Spec *spec;
    Map seen;
} Search;

static bool draws(const Instruction *instruction, void *context) {
    Search *search = context;
    Op *op = working_op(instruction);
    const Function *body = op ? op->body : instruction->callee;
    if (!body && op && op->script && !op->script->is_being_lowered)
        body = lower_script(search->spec, op->script);
    if (!body || map_get(&search->seen, body))
        return op && has_trait(op_facts(op), TRAIT_RANDOM);
    map_set(search->spec->arena, &search->seen, body, search);
    return find_instruction(&body->body, draws, search);
}

bool draws_numbers(Spec *spec, const Function *function) {
    return find_instruction(&function->body, draws, &(Search){.spec = spec});
}

/* Numbers stay literals, so that they can choose an item of a tuple, or the type of a power. */
static Value *as_literal(const Function *function) {
    Values results = function->body.results;
    bool is_plain = function->result_type->kind != TYPE_TUPLE && is_constant(results.items[0]);
    return is_plain ? results.items[0] : NULL;
}

Value *lower_module_constant(Lowering *lowering, const Expression *name) {
    const Definition *definition =
        lowering->module ? table_get(&lowering->module->constants, name->name) : NULL;
    if (!definition)
        return NULL;
    Script *script = find_constant_script(lowering, definition);
    if (script->is_being_lowered)
        return refuse(lowering, RULE_RECURSION, name->name_span, "'%s' depends on itself",
                      name->name);
    bool is_new = !script->is_lowered;
    if (!lower_script(lowering->spec, script))
        return mistake(lowering);
    if (is_new && draws_numbers(lowering->spec, script->function)) {
        script->function = NULL;
        return refuse(lowering, RULE_WRONG_RESULT, definition->signature.name_span,
                      "'%s' is random, and so no constant; pass it as an argument", name->name);
    }
    script->function->is_constant = true;
    Value *literal = as_literal(script->function);
    return literal ? literal : add_call(&lowering->builder, script->function, (Values){0});
}

Value *lower_in_module(Lowering *lowering, const ScriptFile *module, const Expression *expression) {
    Lowering outside = *lowering;
    outside.environment = (Environment){0};
    outside.dialect = DIALECT_SCRIPT;
    outside.module = module;
    outside.find_name = NULL;
    outside.offer_names = NULL;
    Value *value = lower_expression(&outside, expression);
    lowering->failed |= outside.failed;
    return value;
}
