/* What a spec may say, but a package for PyTorch cannot do. */
#include "lower/lower.h"
#include "targets/torch/package.h"

static bool refuse(const Spec *spec, Span span, const Op *op, const char *reason) {
    report(spec->diagnostics, RULE_CANNOT_COMPILE, span, "'%s' cannot be made for PyTorch, as %s",
           op_name(op->stands_for ? op->stands_for : op), reason);
    return false;
}

static const char *find_problem(Spec *spec, const Parameter *parameter) {
    Arena *arena = spec->arena;
    const Value *usual = parameter->default_value ? lower_default(spec, parameter) : NULL;
    if (parameter->aliases || parameter->is_mutable)
        return "it changes or views an argument; return a new tensor";
    if (is_placement(parameter->type))
        return format(arena, "it would ignore '%s'; leave that out", parameter->name);
    if (parameter->keyword_only && holds_tensors(parameter->type))
        return format(arena, "vmap has no rule for a tensor after '*'; move '%s' before it",
                      parameter->name);
    if (usual && is_literal(usual, LITERAL_FLOAT) && usual->literal.real * 0 != 0)
        return "a schema there has no infinite or NaN default; make the argument optional";
    return NULL;
}

bool can_register(Package *package, const Op *op) {
    Spec *spec = package->module.spec;
    Span name = op->signature->name_span;
    if (op->is_internal || !is_own(spec, op))
        return true;
    const char *overload = strchr(op_name(op), '.');
    if (is_python_keyword(op->signature->name) || starts_with(op_name(op), "__") ||
        is_one_of(op->signature->name,
                  "Any Sequence Tensor _ annotations complex bool float int list name str torch "
                  "tuple _groups _ir _native _node _op _ops _private _testing _transforms") ||
        (overload && is_one_of(overload + 1, "default op overloads")))
        return refuse(spec, name, op, "Python or PyTorch has another use for that name");
    if (op->sparse)
        return refuse(spec, name, op, "it takes sparse tensors");
    EACH(parameter, op->signature->parameters) {
        const char *problem = find_problem(spec, &parameter);
        if (problem)
            return refuse(spec, parameter.span, op, problem);
    }
    EACH(result, op->signature->returns)
        if (result.aliases || (holds_tensors(result.type) && result.type->kind == TYPE_OPTIONAL))
            return refuse(spec, result.span, op, "a result is optional, or a view");
    return true;
}

const Function *reference_for_torch(Spec *spec, const Op *op) {
    const Yaml *key = op->item ? yaml_get(op->item, "reference") : NULL;
    const Function *reference = find_reference(spec, op);
    if (!reference)
        refuse(spec, key ? yaml_span(key) : op->signature->name_span, op,
               key ? "its 'reference' names no script function with its parameters and results"
                   : "it has only a C function; add 'reference: FUNCTION', which names a script "
                     "that computes the same");
    return reference;
}

typedef struct {
    Package *package;
    Map seen;
    const char *reason;
} Search;

static bool is_obstacle(const Instruction *instruction, void *context);

static bool has_obstacle(Search *search, const Function *function) {
    return function && find_instruction(&function->body, is_obstacle, search);
}

/* An op of the base spec that PyTorch lacks comes along, with its gradients. */
static bool is_obstacle(const Instruction *instruction, void *context) {
    Search *search = context;
    Spec *spec = search->package->module.spec;
    Op *op = instruction->op;
    if (!op)
        return (search->reason = describe_unprintable(spec->arena, instruction));
    if (is_own(spec, op) || is_in_pytorch(&search->package->module, op) ||
        map_get(&search->seen, op))
        return false;
    map_set(spec->arena, &search->seen, op, op);
    if (op->c_function || op->sparse || changes_an_argument(op) || returns_a_view(op))
        return (search->reason = format(
                    spec->arena, "it needs '%s', which only derivc's runtime has", op_name(op)));
    const Program *program = make_program(spec, op, op->derivative);
    return has_obstacle(search, program->body) || has_obstacle(search, program->element) ||
           has_obstacle(search, program->vjp);
}

bool is_printable(Package *package, const Function *function) {
    Subject subject = package->module.spec->diagnostics->subject;
    bool is_free = !has_obstacle(&(Search){.package = package}, function);
    package->module.spec->diagnostics->subject = subject;
    return is_free;
}

bool can_print(Package *package, const Function *function) {
    Diagnostics *diagnostics = package->module.spec->diagnostics;
    Subject subject = diagnostics->subject;
    Search search = {.package = package};
    const Instruction *instruction =
        function ? find_instruction(&function->body, is_obstacle, &search) : NULL;
    diagnostics->subject = subject;
    if (!instruction)
        return function;
    report(diagnostics, RULE_CANNOT_COMPILE,
           is_users(instruction->span) ? instruction->span : subject.span,
           "'%s' cannot be made for PyTorch, as %s", subject.name, search.reason);
    return false;
}
