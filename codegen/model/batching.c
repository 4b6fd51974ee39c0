/* The `batching:` key, which names the rule that runs an op under vmap. */
#include "model/load.h"

typedef enum {
    ROLE_DIMS = 1,
    ROLE_SHAPE = 2,
    ROLE_SHARED = 4,
    ROLE_UNLESS = 8,
    ROLE_RANK = 16,
    ROLE_AS = 32,
} Role;

static const char *const role_keys[] = {"dims", "shape", "shared", "unless", "rank", "as"};

/* What a kind asks of the op. */
typedef struct {
    const char *name;
    unsigned required; /* roles */
    unsigned optional;
    int fewest_tensors;
    int most_tensors; /* 0 for any number, which may be optional */
    bool takes_lists; /* of tensors */
} Kind;

static const Kind kinds[] = {
    {"broadcast", 0, ROLE_SHAPE | ROLE_RANK, 1, 0, false},
    {"trailing", 0, ROLE_SHAPE | ROLE_SHARED | ROLE_UNLESS | ROLE_RANK, 1, 0, false},
    {"merge", 0, ROLE_SHAPE | ROLE_SHARED | ROLE_UNLESS, 1, 0, false},
    {"along", ROLE_DIMS, ROLE_SHAPE | ROLE_SHARED | ROLE_UNLESS, 1, 0, true},
    {"insert", ROLE_DIMS, 0, 1, 0, true},
    {"reduce", ROLE_DIMS, ROLE_UNLESS, 1, 0, false},
    {"whole", ROLE_AS, 0, 1, 1, false},
    {"permute", ROLE_DIMS, 0, 1, 1, false},
    {"transpose", 0, 0, 1, 1, false},
    {"strided", ROLE_DIMS | ROLE_SHAPE, 0, 1, 1, false},
    {"index", ROLE_DIMS, 0, 2, 3, false},
    {"product", 0, ROLE_AS, 2, 3, false},
    {"delegate", ROLE_AS, ROLE_SHARED | ROLE_UNLESS, 1, 0, true},
    {"substitute", ROLE_AS, 0, 1, 0, true},
};

#define REJECT(spec, yaml, ...) \
    report((spec)->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml), __VA_ARGS__)

static const Kind *read_kind(Spec *spec, const Yaml *yaml) {
    const char *names[COUNT_OF(kinds)];
    for (int i = 0; i < COUNT_OF(kinds); i++)
        names[i] = kinds[i].name;
    int index = read_word(spec, yaml, "batching", names, COUNT_OF(kinds));
    return index < 0 ? NULL : &kinds[index];
}

/* NULL if the type suits the role, and otherwise what would. */
static const char *unmet_type(const Kind *kind, Role role, const Type *type) {
    if (role == ROLE_SHARED)
        return holds_tensors(type) ? NULL : "a tensor";
    if (role == ROLE_UNLESS)
        return type == &bool_type ? NULL : "a bool";
    bool is_ints = innermost(type)->kind == TYPE_INT;
    if (role == ROLE_SHAPE || is_one_of(kind->name, "permute strided"))
        return is_ints && type->kind == TYPE_LIST ? NULL : "a list of ints";
    if (same(kind->name, "index"))
        return type == &int_type ? NULL : "an int";
    return is_ints ? NULL : "an int, or a list of them";
}

static Mask read_names(Spec *spec, const Op *op, const Kind *kind, Role role, const Yaml *yaml) {
    Mask mask = 0;
    for (int i = 0; yaml->kind == YAML_SEQUENCE && i < yaml->count; i++)
        mask |= read_names(spec, op, kind, role, yaml->items[i]);
    if (yaml->kind == YAML_SEQUENCE && yaml->count > 0)
        return mask;
    int index = find_parameter(op->signature->parameters, yaml->text.chars);
    const char *wanted =
        index < 0 ? "a name" : unmet_type(kind, role, parameter_of(op, index)->type);
    if (!wanted)
        return bit(index);
    REJECT(spec, yaml, "expected %s among the arguments of '%s'", wanted, op_name(op));
    return 0;
}

/* The rule passes `whole` the tensor and a dimension, and the others the op's own arguments. */
static bool can_stand_in(const Kind *kind, const Op *op, const Op *other) {
    Parameters parameters = other->signature->parameters;
    if (other->signature->returns.count != op->signature->returns.count)
        return false;
    if (is_one_of(kind->name, "delegate substitute") &&
        (returns_a_view(op) || !have_same_types(op->signature->returns, other->signature->returns)))
        return false;
    if (!same(kind->name, "whole"))
        return have_same_types(op->signature->parameters, other->signature->parameters);
    if (parameters.count < 2 || parameters.items[0].type != &tensor_type ||
        innermost(parameters.items[1].type)->kind != TYPE_INT ||
        (!is_list(parameters.items[1].type) &&
         (parameters.items[1].type != &int_type || returns_a_view(op))))
        return false;
    for (int i = 2; i < parameters.count; i++) {
        int own = find_parameter(op->signature->parameters, parameters.items[i].name);
        if (own < 0 ? !parameters.items[i].default_value
                    : !same_type(parameter_of(op, own)->type, parameters.items[i].type))
            return false;
    }
    return true;
}

static Op *read_other(Spec *spec, const Op *op, const Kind *kind, const Yaml *yaml) {
    Op *other = find_op(spec, yaml->text.chars);
    if (!other && is_broken_op(spec, yaml->text.chars))
        return NULL;
    if (!other)
        REJECT(spec, yaml, "there is no op '%s'", excerpt(spec->arena, yaml_span(yaml)));
    else if (other == op || !can_stand_in(kind, op, other))
        REJECT(spec, yaml, "the arguments of '%s' do not let it stand in for '%s' as a '%s'",
               op_name(other), op_name(op), kind->name);
    return other;
}

static void read_role(Spec *spec, Op *op, const Kind *kind, Role role, const Yaml *yaml) {
    Batching *batching = op->batching;
    const char *text = yaml->text.chars;
    if (role == ROLE_AS) {
        batching->other = read_other(spec, op, kind, yaml);
    } else if (role == ROLE_RANK) {
        batching->rank = text[0] - '0';
        if (!is_digit(text[0]) || text[1])
            REJECT(spec, yaml, "'rank' should be a number from 0 to 9");
    } else {
        Mask *masks[] = {&batching->dims, &batching->shape, &batching->shared, &batching->unless};
        *masks[first_bit(role)] = read_names(spec, op, kind, role, yaml);
    }
}

/* Returns the roles that are stated. */
static unsigned read_roles(Spec *spec, Op *op, const Kind *kind, const Yaml *yaml) {
    unsigned stated = 0;
    for (int i = 0; yaml->kind == YAML_MAPPING && i < yaml->count; i++) {
        const Yaml *key = yaml_key(yaml, i);
        if (same(key->text.chars, "kind"))
            continue;
        int index = read_word(spec, key, "a key of batching", role_keys, COUNT_OF(role_keys));
        Role role = index < 0 ? 0 : (Role)(1U << index);
        if (role & (kind->required | kind->optional))
            read_role(spec, op, kind, role, yaml_value(yaml, i));
        else if (role)
            REJECT(spec, key, "the kind '%s' has no use for '%s'", kind->name, role_keys[index]);
        stated |= role;
    }
    int dim = find_parameter(op->signature->parameters, "dim");
    if ((kind->required & ~stated & ROLE_DIMS) && dim >= 0 &&
        !unmet_type(kind, ROLE_DIMS, parameter_of(op, dim)->type)) {
        op->batching->dims = bit(dim);
        stated |= ROLE_DIMS;
    }
    return stated;
}

static bool has_suitable_tensors(const Kind *kind, const Op *op) {
    int count = 0;
    bool suits = op->signature->returns.count > 0;
    EACH(parameter, op->signature->parameters) {
        count += holds_tensors(parameter.type);
        if (holds_tensors(parameter.type) && parameter.type != &tensor_type)
            suits &= !kind->most_tensors && (kind->takes_lists || !is_list(parameter.type));
    }
    EACH(result, op->signature->returns)
        suits &= kind->takes_lists ? holds_tensors(result.type) : result.type == &tensor_type;
    if (kind->most_tensors)
        suits &= count <= kind->most_tensors && op->signature->returns.count == 1 &&
                 op->signature->parameters.count > 0 && parameter_of(op, 0)->type == &tensor_type;
    return suits && count >= kind->fewest_tensors;
}

void read_batching(Spec *spec, Op *op) {
    const Yaml *yaml = yaml_get(op->item, "batching");
    if (!yaml)
        return;
    const Yaml *name = yaml_get(yaml, "kind");
    const Kind *kind = read_kind(spec, name ? name : yaml);
    if (!kind)
        return;
    op->batching = NEW(spec->arena, Batching);
    op->batching->kind = kind->name;
    unsigned missing = kind->required & ~read_roles(spec, op, kind, yaml);
    if (missing)
        REJECT(spec, yaml, "the kind '%s' needs '%s'", kind->name, role_keys[first_bit(missing)]);
    else if (!has_suitable_tensors(kind, op))
        REJECT(spec, yaml, "the tensors that '%s' takes and returns do not suit the kind '%s'",
               op_name(op), kind->name);
    else if (op->expression || op->functional)
        REJECT(spec, yaml, "an %s op needs no 'batching'",
               op->expression ? "elementwise" : "in-place");
}
