#include "lower/overload.h"

enum { OPTIONS_GROUP = 4, FORM_COST = 20 };

static bool is_written_in(const Call *call, const char *namespace) {
    return call->expression->kind == EXPRESSION_CALL && call->expression->name &&
           starts_with(call->expression->name, namespace);
}

/* `std::sqrt` takes only numbers, and `at::sqrt` only tensors. */
static bool is_in_namespace(const Lowering *lowering, const Call *call, const Callee *callee) {
    if (callee->op)
        return !is_written_in(call, "std::");
    return !callee->builtin || callee->builtin->primitive != PRIMITIVE_MATH ||
           lowering->over_elements || !is_written_in(call, "at::");
}

static bool has_form(const Lowering *lowering, const Call *call, const Callee *callee) {
    if (!is_in_namespace(lowering, call, callee) ||
        (callee->library && !lowering->library && !callee->script))
        return false;
    if (callee->helper)
        return !call->is_method;
    if (callee->op)
        return call->is_operator ||
               (call->expression->kind != EXPRESSION_MEMBER &&
                (in_script(lowering) ||
                 !(call->is_method ? callee->op->not_a_method : callee->op->not_a_function)));
    unsigned uses = callee->builtin ? callee->builtin->uses : AS_FUNCTION | AS_METHOD;
    if (uses & SCRIPTS_ONLY && !in_script(lowering))
        return false;
    if (call->expression->kind == EXPRESSION_MEMBER && !call->is_operator)
        return uses & AS_ATTRIBUTE && in_script(lowering);
    /* An element stands for a tensor, so `self.abs()` is `abs(self)`. */
    return uses & (call->is_method ? AS_METHOD : AS_FUNCTION) ||
           (lowering->over_elements && uses & AS_FUNCTION);
}

static Match match_helper(Match match, const Call *call) {
    const Prototype *helper = match.callee->helper;
    int count = call->arguments.count;
    match.fit = count > helper->most_arguments     ? TOO_MANY
                : count < helper->fewest_arguments ? MISSING
                                                   : MATCHES;
    /* Whatever else has this name is known better. */
    match.cost = 2 * OWNER_COST;
    return match;
}

/* C++ takes `dtype, layout, device, pin_memory` as one TensorOptions too. */
static bool takes_options(const Lowering *lowering, Parameters parameters, int index,
                          int arguments_left) {
    return !in_script(lowering) && index + OPTIONS_GROUP <= parameters.count &&
           without_optional(parameters.items[index + OPTIONS_GROUP - 1].type) == &pin_memory_type &&
           arguments_left <= parameters.count - index - (OPTIONS_GROUP - 1);
}

/* A script may write `view(2, 3)` for `view([2, 3])`, and `meshgrid(a, b)`. */
static bool spreads(const Lowering *lowering, Parameters parameters, int index,
                    const Value *argument) {
    const Type *type = parameters.items[index].type;
    return in_script(lowering) && (type == &ints_type || type == &tensors_type) &&
           argument->type == type->item && !parameters.items[index].is_untyped &&
           (index + 1 == parameters.count || parameters.items[index + 1].keyword_only);
}

/* PyTorch's Python has other names for some parameters of its ops. */
static int find_keyword(const Callee *callee, const char *keyword) {
    static const char *const synonyms[][2] = {
        {"input", "self"}, {"axis", "dim"}, {"keepdims", "keepdim"}};
    int index = find_parameter(callee->signature->parameters, keyword);
    for (int i = 0; index < 0 && callee->op && i < COUNT_OF(synonyms); i++)
        if (same(keyword, synonyms[i][0]))
            index = find_parameter(callee->signature->parameters, synonyms[i][1]);
    return index;
}

static Fit place_arguments(const Lowering *lowering, const Call *call, Match *match) {
    Parameters parameters = match->callee->signature->parameters;
    /* A method's object is the parameter `self`, wherever that stands. */
    int self = call->is_method && match->callee->op ? find_parameter(parameters, "self") : -1;
    if (self > 0)
        match->sources[self] = 0;
    int next = 0;
    for (match->argument = self > 0; match->argument < call->arguments.count; match->argument++) {
        const Argument *argument = &call->arguments.items[match->argument];
        if (match->spread >= 0 && !argument->keyword &&
            argument->value->type == parameters.items[match->spread].type->item)
            continue;
        next += next == self && self > 0;
        int index = argument->keyword ? find_keyword(match->callee, argument->keyword) : next++;
        if (argument->keyword && (index < 0 || match->sources[index] != USES_DEFAULT))
            return UNKNOWN_KEYWORD;
        if (index >= parameters.count || match->argument >= MAX_PARAMETERS ||
            (!argument->keyword && in_script(lowering) && parameters.items[index].keyword_only))
            return TOO_MANY;
        match->sources[index] = (signed char)match->argument;
        if (!argument->keyword && spreads(lowering, parameters, index, argument->value))
            match->spread = index;
        if (takes_options(lowering, parameters, index, call->arguments.count - match->argument))
            next += OPTIONS_GROUP - 1;
    }
    return MATCHES;
}

bool is_generic(const Lowering *lowering, const Callee *callee) {
    const Script *script = callee->script;
    return script && lowering->script &&
           (script->library == lowering->spec->library ||
            script->module == python_of(lowering->spec)->spellings_module);
}

static int argument_cost(const Lowering *lowering, const Match *match, int index,
                         const Value *value) {
    Parameters parameters = match->callee->signature->parameters;
    const Type *type = parameters.items[index].type;
    if (index == match->spread)
        return FORM_COST;
    if (parameters.items[index].is_untyped && is_generic(lowering, match->callee) &&
        !is_opaque(value))
        return same_type(value->type, type) ? 0 : FORM_COST;
    if (is_placement(value->type) && takes_options(lowering, parameters, index, 0))
        return 2;
    if (is_tuple(value) && value->items.count == 0 && is_list(type))
        return 1;
    int cost = conversion_cost(value->type, type, lowering->dialect);
    if (cost == IMPOSSIBLE && (match->callee->script || lowering->over_elements))
        cost = conversion_cost(value->type, type, DIALECT_SCRIPT);
    /* In C++ `{dim}` is as good an int as a list. */
    if (cost == IMPOSSIBLE && !in_script(lowering) &&
        is_primitive(value->instruction, PRIMITIVE_LIST) && value->instruction->inputs.count == 1 &&
        same_type(value->type->item, type))
        return FORM_COST;
    return cost;
}

/* In Python a bare name is the file's own, and `torch.f`, a method or an operator is PyTorch's. */
static int owner_cost(const Lowering *lowering, const Call *call, const Callee *callee) {
    if (!in_script(lowering) && !lowering->library)
        return 0;
    bool means_own = !call->is_operator && (!in_script(lowering) || is_bare(call));
    bool is_own =
        callee->library == lowering->library &&
        (callee->library ||
         (callee->script && callee->script->module != python_of(lowering->spec)->spellings_module));
    return is_own == means_own ? 0 : OWNER_COST;
}

Match match_callee(const Lowering *lowering, const Call *call, const Callee *callee) {
    Match match = {.callee = callee, .fit = WRONG_FORM, .spread = -1};
    if (!has_form(lowering, call, callee))
        return match;
    if (callee->helper)
        return match_helper(match, call);
    match.cost = owner_cost(lowering, call, callee);
    memset(match.sources, USES_DEFAULT, sizeof match.sources);
    match.fit = place_arguments(lowering, call, &match);
    Parameters parameters = callee->signature->parameters;
    for (int i = 0; i < parameters.count && match.fit == MATCHES; i++) {
        match.parameter = i;
        if (match.sources[i] == USES_DEFAULT && !parameters.items[i].default_value &&
            !is_placement(parameters.items[i].type))
            match.fit = MISSING;
    }
    for (int i = 0; i < parameters.count; i++) {
        int source = (int)match.sources[i];
        int cost = source == USES_DEFAULT
                       ? 0
                       : argument_cost(lowering, &match, i, call->arguments.items[source].value);
        bool is_object = cost == IMPOSSIBLE && source == 0 && call->is_method;
        if (is_object || (cost == IMPOSSIBLE && match.fit == MATCHES)) {
            match.fit = is_object ? WRONG_OBJECT : WRONG_TYPE;
            match.parameter = i;
            match.argument = source;
        }
        match.cost += cost == IMPOSSIBLE ? FORM_COST : cost;
    }
    return match;
}

bool is_better(const Match *match, const Match *other) {
    return match->fit != other->fit ? match->fit > other->fit : match->cost < other->cost;
}

static Value *bind_argument(Lowering *lowering, const Call *call, const Match *match, int index) {
    const Parameter *parameter = &match->callee->signature->parameters.items[index];
    int source = (int)match->sources[index];
    if (source == USES_DEFAULT) {
        if (!parameter->default_value)
            return none_constant(lowering->arena, parameter->type);
        bool is_open = parameter->is_untyped && is_generic(lowering, match->callee);
        Value *value = is_open ? NULL : add_default(lowering, parameter);
        if (!value && match->callee->script)
            value =
                lower_in_module(lowering, match->callee->script->module, parameter->default_value);
        return value
                   ? value
                   : add_opaque(lowering, excerpt(lowering->arena, parameter->default_value->span),
                                parameter->type, (Values){0});
    }
    Value *value = call->arguments.items[source].value;
    Values items = {0};
    for (; index == match->spread && source < call->arguments.count &&
           !call->arguments.items[source].keyword;
         source++)
        PUSH(lowering->arena, items, call->arguments.items[source].value);
    if (items.count || (is_tuple(value) && !value->items.count && is_list(parameter->type)))
        return make_list(lowering, items, call->expression->span);
    if (parameter->is_untyped && is_generic(lowering, match->callee))
        return value->type == &empty_list_type ? convert(&lowering->builder, value, &tensors_type)
                                               : value;
    if (is_primitive(value->instruction, PRIMITIVE_LIST) && value->instruction->inputs.count == 1 &&
        is_number(parameter->type))
        return value->instruction->inputs.items[0];
    if (is_placement(value->type) && without_optional(parameter->type)->kind == TYPE_DTYPE)
        return none_constant(lowering->arena, parameter->type);
    return value;
}

Values gather_arguments(Lowering *lowering, const Call *call, const Match *match) {
    Values values = {0};
    RESERVE(lowering->arena, values, match->callee->signature->parameters.count);
    for (int i = 0; i < match->callee->signature->parameters.count; i++)
        values.items[values.count++] = bind_argument(lowering, call, match, i);
    return values;
}

void pass_arguments(Lowering *lowering, Values arguments, const Signature *signature,
                    Values *inputs) {
    for (int i = 0; i < arguments.count; i++)
        flatten(
            lowering->arena,
            convert(&lowering->builder, arguments.items[i], signature->parameters.items[i].type),
            inputs);
}

static Value *refuse_form(Lowering *lowering, const Call *call, const Match *match) {
    const char *name = call->name;
    Span span = call->expression->name_span;
    if (match->callee->builtin && match->callee->builtin->uses & SCRIPTS_ONLY &&
        python_advice(name))
        return refuse_python(lowering, RULE_UNKNOWN_METHOD, call->expression, python_advice(name));
    if (call->expression->kind == EXPRESSION_MEMBER)
        return refuse(lowering, RULE_UNKNOWN_METHOD, span, "'%s' is no attribute; call it: '%s()'",
                      name, name);
    if (!is_in_namespace(lowering, call, match->callee))
        return refuse(lowering, RULE_UNKNOWN_FUNCTION, span,
                      "'%s' is in another namespace: '%s::%s'", name,
                      match->callee->op ? "at" : "std", name);
    if (call->is_method)
        return refuse(lowering, RULE_UNKNOWN_METHOD, span,
                      "'%s' is not a method; call it as '%s(%s, ...)'", name, name,
                      excerpt(lowering->arena, call->arguments.items[0].span));
    return refuse(lowering, RULE_UNKNOWN_FUNCTION, span,
                  "'%s' is only a method; call it as 'x.%s(...)'", name, name);
}

static const char *usage(Arena *arena, const Call *call, const Signature *signature) {
    Buffer list = {.arena = arena};
    EACH(parameter, signature->parameters) {
        append_item(&list, ", ",
                    format(arena, "%s %s", type_name(arena, parameter.type), parameter.name));
        if (parameter.default_value)
            append(&list, "=...");
    }
    return format(arena, "%s(%s)", call->name, buffer_text(&list));
}

static Value *refuse_count(Lowering *lowering, const Call *call, const Prototype *helper) {
    int fewest = helper->fewest_arguments;
    bool few = call->arguments.count < fewest;
    int bound = few ? fewest : helper->most_arguments;
    const char *how = fewest == helper->most_arguments ? "" : few ? "at least " : "at most ";
    return refuse(lowering, RULE_ARGUMENT_COUNT, call->expression->name_span,
                  "'%s' takes %s%d argument%s, not %d", call->name, how, bound, plural(bound),
                  call->arguments.count);
}

Value *refuse_mismatch(Lowering *lowering, const Call *call, const Match *match) {
    Arena *arena = lowering->arena;
    Span span = call->expression->name_span;
    if (match->fit == WRONG_FORM)
        return refuse_form(lowering, call, match);
    if (match->callee->helper)
        return refuse_count(lowering, call, match->callee->helper);
    const Signature *signature = match->callee->signature;
    const char *expected_call = usage(arena, call, signature);
    if (match->fit == MISSING) {
        const char *advice = in_script(lowering) || !same(call->name, "size")
                                 ? ""
                                 : "; the whole shape is 'sizes()'";
        return refuse(lowering, RULE_ARGUMENT_COUNT, span, "too few arguments for '%s'%s",
                      expected_call, advice);
    }
    const Argument *argument = &call->arguments.items[match->argument];
    const char *given = excerpt(arena, argument->span);
    const char *type = type_name(arena, argument->value->type);
    if (match->fit == TOO_MANY)
        return refuse(lowering, RULE_ARGUMENT_COUNT, argument->span, "too many arguments for '%s'",
                      expected_call);
    if (match->fit == UNKNOWN_KEYWORD)
        return refuse(lowering, RULE_ARGUMENT_COUNT, argument->span,
                      "'%s' has no parameter '%s' left to set", expected_call, argument->keyword);
    if (match->fit == WRONG_OBJECT)
        return refuse(lowering, RULE_UNKNOWN_METHOD, span,
                      "'%s' has type %s, which has no method '%s'", given, type, call->name);
    const Parameter *parameter = &signature->parameters.items[match->parameter];
    return refuse(lowering, RULE_WRONG_TYPE, argument->span,
                  "'%s' takes %s for '%s', but '%s' is %s", call->name,
                  type_name(arena, parameter->type), parameter->name, given, type);
}
