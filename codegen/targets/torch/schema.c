/* An op's schema for PyTorch's dispatcher, and its public function. */
#include "lower/lower.h"
#include "targets/torch/package.h"

static bool is_public(const Package *package, const Op *op) {
    return !op->is_internal && is_own(package->module.spec, op);
}

static const char *argument_name(Arena *arena, const Parameter *parameter) {
    bool is_taken =
        is_python_keyword(parameter->name) || is_one_of(parameter->name, "returned torch");
    return is_taken ? concatenate(arena, parameter->name, "_") : parameter->name;
}

/* Only a SymInt stays symbolic under `torch.compile`. */
static const char *schema_type(Arena *arena, const Parameter *parameter, bool is_symbolic) {
    const char *name = type_name(arena, parameter->type);
    return is_symbolic && starts_with(name, "int") ? concatenate(arena, "SymInt", name + 3) : name;
}

/* A schema has a dtype's number. */
static const char *schema_default(Spec *spec, const Parameter *parameter) {
    static const char *const dtypes[] = {DTYPE_NAMES};
    static const char *const numbers[] = {"11", "0", "3", "4", "6", "7", "9", "10"};
    const char *text = python_default(spec, parameter);
    for (int i = 0; starts_with(text, "torch.") && i < COUNT_OF(dtypes); i++)
        if (same(text + strlen("torch."), dtypes[i]))
            return numbers[i];
    return text;
}

const char *schema_text(Package *package, Op *op) {
    Spec *spec = package->module.spec;
    Arena *arena = spec->arena;
    bool is_whole = is_public(package, op);
    bool is_symbolic = strstr(op->signature->span.text->chars, "SymInt");
    Strings parameters = {0};
    bool has_star = false;
    EACH(parameter, op->signature->parameters) {
        if (is_whole && parameter.keyword_only && !has_star)
            PUSH(arena, parameters, "*");
        has_star |= parameter.keyword_only;
        bool has_default = is_whole && parameter.default_value;
        PUSH(arena, parameters,
             format(arena, "%s %s%s%s", schema_type(arena, &parameter, is_symbolic),
                    argument_name(arena, &parameter), has_default ? "=" : "",
                    has_default ? schema_default(spec, &parameter) : ""));
    }
    Strings returns = {0};
    EACH(result, op->signature->returns)
        PUSH(arena, returns, schema_type(arena, &result, is_symbolic));
    return format(arena, returns.count == 1 ? "%s(%s) -> %s" : "%s(%s) -> (%s)",
                  is_whole ? op_name(op) : concatenate(arena, "_", need_op(&package->module, op)),
                  joined(arena, parameters), joined(arena, returns));
}

static const char *dtypes_text(Arena *arena, const Op *op) {
    static const char *const names[] = {DTYPE_NAMES};
    Strings items = {0};
    for (int i = 0; op->dtypes && i < op->signature->parameters.count; i++) {
        Buffer allowed = {.arena = arena};
        for (Mask set = op->dtypes[i]; set; set &= set - 1)
            append_item(&allowed, " ", names[first_bit(set)]);
        if (allowed.length)
            PUSH(arena, items, format(arena, "%d: \"%s\"", i, allowed.chars));
    }
    return joined(arena, items);
}

void add_schema_options(Package *package, const Op *op, Strings *options) {
    Spec *spec = package->module.spec;
    Arena *arena = spec->arena;
    Strings defaults = {0};
    EACH(parameter, op->signature->parameters)
        if (is_public(package, op) && (parameter.default_value || defaults.count))
            PUSH(arena, defaults,
                 parameter.default_value ? python_default(spec, &parameter) : "None");
    if (defaults.count)
        PUSH(arena, *options, concatenate(arena, "defaults=", python_tuple(arena, defaults)));
    const char *dtypes = dtypes_text(arena, op);
    if (*dtypes)
        PUSH(arena, *options, format(arena, "dtypes={%s}", dtypes));
}

/* `list` is the name of a list's type. */
static const char *public_type(Arena *arena, const Type *type, const char *list) {
    if (type->kind == TYPE_OPTIONAL)
        return concatenate(arena, public_type(arena, type->item, list), " | None");
    if (type->kind == TYPE_LIST)
        return format(arena, "%s%s[%s]", type->length && type->item == &int_type ? "int | " : "",
                      list, public_type(arena, type->item, list));
    return type == &scalar_type ? "complex" : python_type(arena, type);
}

/* A list would be shared by all calls. */
static const char *public_default(Spec *spec, const Parameter *parameter) {
    const char *text = python_default(spec, parameter);
    int length = (int)strlen(text) - 2;
    return *text == '[' ? format(spec->arena, "(%.*s%s)", length, text + 1,
                                 length && !strchr(text, ',') ? "," : "")
                        : text;
}

static const char *result_type(Arena *arena, const Op *op) {
    Strings types = {0};
    EACH(result, op->signature->returns)
        PUSH(arena, types, public_type(arena, result.type, "list"));
    return types.count == 0   ? "None"
           : types.count == 1 ? types.items[0]
                              : format(arena, "tuple[%s]", joined(arena, types));
}

static void put_public_function(Spec *spec, Python *python, const Op *op) {
    Arena *arena = spec->arena;
    Strings parameters = {0};
    Strings arguments = {0};
    bool has_star = false;
    EACH(parameter, op->signature->parameters) {
        const char *name = argument_name(arena, &parameter);
        if (parameter.keyword_only && !has_star)
            PUSH(arena, parameters, "*");
        has_star |= parameter.keyword_only;
        PUSH(arena, parameters,
             format(arena, "%s: %s%s%s", name, public_type(arena, parameter.type, "Sequence"),
                    parameter.default_value ? " = " : "",
                    parameter.default_value ? public_default(spec, &parameter) : ""));
        PUSH(arena, arguments, parameter.keyword_only ? format(arena, "%s=%s", name, name) : name);
    }
    const char *name = op->signature->name;
    const char *overload = strchr(op_name(op), '.');
    const char *callee =
        python_attribute(arena, format(arena, "torch.ops.%s.%s", spec->library, name),
                         overload ? overload + 1 : "default");
    put_bracketed(python, concatenate(arena, "def ", name), parameters,
                  format(arena, " -> %s:", result_type(arena, op)));
    python->indent++;
    put_bracketed(python, format(arena, "returned: %s = %s", result_type(arena, op), callee),
                  arguments, "");
    put(python, "return returned");
    python->indent--;
}

const char *print_public_functions(Package *package) {
    Spec *spec = package->module.spec;
    Arena *arena = spec->arena;
    Python python = {.buffer.arena = arena};
    Table overloads = {0};
    EACH(op, package->chosen)
        table_count(arena, &overloads, op->signature->name);
    Table printed = {0};
    put(&python, "_ = _ops  # importing it registers the ops");
    EACH(op, package->chosen) {
        const char *name = op->signature->name;
        if (table_count(arena, &printed, name))
            continue;
        put_gap(&python);
        put_comment(&python, place_text(arena, op->signature->span));
        if (table_count(arena, &overloads, name) == 1) {
            put_public_function(spec, &python, op);
            continue;
        }
        put(&python, "def %s(*args: Any, **kwargs: Any) -> Any:", name);
        put(&python, "    return torch.ops.%s.%s(*args, **kwargs)", spec->library, name);
    }
    return buffer_text(&python.buffer);
}
