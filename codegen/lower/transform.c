/* The functions of `torch.func`, and `checkpoint`: their options, and the shapes of their results.
 */
#include "lower/callable.h"

enum { MOST_OPTIONS = 3 };

/* The arguments in the order of the words of `names`; NULL for one that is left out. */
static bool read_options(Lowering *lowering, const Call *call, const char *names, int required,
                         Value *values[MOST_OPTIONS]) {
    Strings words = split_words(lowering->arena, names);
    const char *name = excerpt(lowering->arena, call->expression->name_span);
    for (int i = 0; i < call->arguments.count; i++) {
        const Argument *argument = &call->arguments.items[i];
        int place = argument->keyword ? 0 : i;
        while (argument->keyword && place < words.count &&
               !same(words.items[place], argument->keyword))
            place++;
        if (place >= words.count || values[place]) {
            refuse(lowering, RULE_ARGUMENT_COUNT, argument->span,
                   "in a script, the parameters of '%s' are: %s", name, names);
            return false;
        }
        values[place] = argument->value;
    }
    for (int i = 0; i < required; i++) {
        if (!values[i]) {
            refuse(lowering, RULE_ARGUMENT_COUNT, call->expression->name_span, "'%s' needs '%s'",
                   name, words.items[i]);
            return false;
        }
    }
    return !lowering->failed;
}

static Value *pair(Lowering *lowering, Value *first, Value *second) {
    return new_tuple(lowering->arena, VALUES(lowering->arena, first, second));
}

static Value *list_of_leaves(Lowering *lowering, Value *tree) {
    Values leaves = {0};
    flatten(lowering->arena, tree, &leaves);
    return add_primitive(&lowering->builder, PRIMITIVE_LIST, &tensors_type, leaves);
}

static Call call_on(Lowering *lowering, const Call *call, Values values) {
    Call other = {.expression = call->expression};
    EACH(value, values)
        PUSH(lowering->arena, other.arguments,
             (Argument){.value = value, .span = call->expression->span});
    return other;
}

static Mask first_arguments(int count) {
    return count < MAX_PARAMETERS ? bit(count) - 1 : ~(Mask)0;
}

/* ---- Gradients and Jacobians ---- */

/* The derivatives of one output. The op has them in the order of the arguments. */
static Value *take_derivatives(Lowering *lowering, const Callable *how, const Call *call,
                               Mask active, Value *list, int *next) {
    Value *by_argument[MAX_PARAMETERS];
    for (Mask rest = active; rest; rest &= rest - 1)
        by_argument[first_bit(rest)] =
            take_tensors(lowering, call->arguments.items[first_bit(rest)].value->type, list, next);
    Values chosen = {0};
    EACH(argument, how->arguments)
        PUSH(lowering->arena, chosen, by_argument[argument]);
    return how->gives_tuple || !chosen.count ? new_tuple(lowering->arena, chosen) : chosen.items[0];
}

static Value *take_blocks(Lowering *lowering, const Callable *how, const Call *call,
                          const Type *output, Value *list, int *next) {
    if (output == &tensor_type)
        return take_derivatives(lowering, how, call, mask_of(how->arguments), list, next);
    Values rows = {0};
    EACH(item, output->items)
        PUSH(lowering->arena, rows, take_blocks(lowering, how, call, item, list, next));
    return new_tuple(lowering->arena, rows);
}

/* The op gives the function's outputs, and then the gradients. */
static Value *take_gradient(Lowering *lowering, const Callable *how, const Call *call,
                            const Type *output, Value *list) {
    bool is_pair = output->items.count == 2 && output->items.items[0] == &tensor_type;
    if (how->has_aux ? !is_pair : output != &tensor_type)
        return refuse(lowering, RULE_WRONG_RESULT, call->expression->span,
                      "the function of this gradient should return %s, but returns %s",
                      how->has_aux ? "a tensor and one more value" : "one tensor",
                      type_name(lowering->arena, output));
    int next = 0;
    Value *value = take_tensors(lowering, output, list, &next);
    Value *gradient = take_derivatives(lowering, how, call, mask_of(how->arguments), list, &next);
    return how->gives_value ? pair(lowering, gradient, value)
           : how->has_aux   ? pair(lowering, gradient, value->items.items[1])
                            : gradient;
}

static Value *call_derivative(Lowering *lowering, Value *function, Call *call) {
    const Callable *how = function->type->function;
    EACH(argument, how->arguments)
        if (argument >= call->arguments.count || call->arguments.items[argument].keyword)
            return refuse(lowering, RULE_ARGUMENT_COUNT, call->expression->span,
                          "this call has no positional argument %d to differentiate", argument);
    Transformed transformed = transform_call(lowering, how->transform, function->items.items[0],
                                             call, mask_of(how->arguments));
    if (!transformed.op)
        return mistake(lowering);
    Value *list = run_transformed(lowering, transformed);
    return how->transform == TRANSFORM_GRAD
               ? take_gradient(lowering, how, call, transformed.result_type, list)
               : take_blocks(lowering, how, call, transformed.result_type, list, &(int){0});
}

static Value *make_derivative(Lowering *lowering, const Call *call, Callable how) {
    Value *options[MOST_OPTIONS] = {0};
    if (!read_options(lowering, call,
                      how.transform == TRANSFORM_GRAD ? "func argnums has_aux" : "func argnums", 1,
                      options))
        return mistake(lowering);
    Value *argnums = options[1] ? options[1] : int_constant(lowering->arena, 0);
    Values numbers = is_sequence(argnums) ? argnums->items : VALUES(lowering->arena, argnums);
    bool is_valid = numbers.count && (!options[2] || is_literal(options[2], LITERAL_BOOL));
    EACH(number, numbers) {
        is_valid &= is_literal(number, LITERAL_INT) && number->literal.integer >= 0 &&
                    number->literal.integer < MAX_PARAMETERS;
        PUSH(lowering->arena, how.arguments, (int)number->literal.integer);
    }
    if (!is_valid)
        return refuse(lowering, RULE_WRONG_TYPE, call->expression->span,
                      "'argnums' and 'has_aux' must be written out, and count from 0");
    how.call = call_derivative;
    how.gives_tuple = is_sequence(argnums);
    how.has_aux = options[2] && options[2]->literal.integer;
    return new_function(lowering->arena, how, VALUES(lowering->arena, options[0]));
}

static Value *make_hessian(Lowering *lowering, const Call *call) {
    Value *jacobian = make_derivative(lowering, call, (Callable){.transform = TRANSFORM_JACREV});
    if (!is_function(jacobian))
        return jacobian;
    Callable how = *jacobian->type->function;
    how.transform = TRANSFORM_JACFWD;
    return new_function(lowering->arena, how, VALUES(lowering->arena, jacobian));
}

/* ---- Products with a Jacobian ---- */

static Value *lower_jvp(Lowering *lowering, const Call *call) {
    Value *options[MOST_OPTIONS] = {0};
    if (!read_options(lowering, call, "func primals tangents", MOST_OPTIONS, options))
        return mistake(lowering);
    if (!is_sequence(options[1]) || !same_type(options[1]->type, options[2]->type))
        return refuse(lowering, RULE_WRONG_TYPE, call->expression->span,
                      "the primals and the tangents should be tuples of the same form");
    Call inner = call_on(lowering, call, options[1]->items);
    Transformed transformed = transform_call(lowering, TRANSFORM_JVP, options[0], &inner,
                                             first_arguments(inner.arguments.count));
    if (!transformed.op)
        return mistake(lowering);
    transformed.inputs.items[TRANSFORM_SEEDS] = list_of_leaves(lowering, options[2]);
    Value *list = run_transformed(lowering, transformed);
    int next = 0;
    Value *value = take_tensors(lowering, transformed.result_type, list, &next);
    return pair(lowering, value, take_tensors(lowering, transformed.result_type, list, &next));
}

/* It runs the function again, which must so draw no random numbers. */
static Value *call_pullback(Lowering *lowering, Value *function, Call *call) {
    Value *primals = function->items.items[1];
    Call inner = call_on(lowering, call, primals->items);
    Transformed transformed = transform_call(lowering, TRANSFORM_VJP, function->items.items[0],
                                             &inner, first_arguments(inner.arguments.count));
    if (!transformed.op)
        return mistake(lowering);
    if (call->arguments.count != 1 ||
        !same_type(call->arguments.items[0].value->type, transformed.result_type))
        return refuse(lowering, RULE_WRONG_TYPE, call->expression->span,
                      "this takes one argument, of type %s",
                      type_name(lowering->arena, transformed.result_type));
    if (draws_numbers(lowering->spec, transformed.op->transformed->body))
        return refuse(
            lowering, RULE_WRONG_RESULT, call->expression->span,
            "the function of a 'vjp' cannot be random in a script; draw the numbers first");
    transformed.inputs.items[TRANSFORM_SEEDS] =
        list_of_leaves(lowering, call->arguments.items[0].value);
    return take_tensors(lowering, primals->type, run_transformed(lowering, transformed), &(int){0});
}

/* The call's arguments after the function, but for keywords among `ignored`. */
static bool split_call(Lowering *lowering, const Call *call, const char *ignored, Call *rest) {
    *rest = (Call){.expression = call->expression};
    for (int i = 1; i < call->arguments.count; i++)
        if (!call->arguments.items[i].keyword ||
            !is_one_of(call->arguments.items[i].keyword, ignored))
            PUSH(lowering->arena, rest->arguments, call->arguments.items[i]);
    if (!call->arguments.count || call->arguments.items[0].keyword)
        refuse(lowering, RULE_ARGUMENT_COUNT, call->expression->name_span,
               "this takes a function, and then its arguments");
    return !lowering->failed;
}

static Value *lower_vjp(Lowering *lowering, const Call *call) {
    Arena *arena = lowering->arena;
    Call rest;
    if (!split_call(lowering, call, "", &rest))
        return mistake(lowering);
    if (rest.arguments.count && LAST(rest.arguments).keyword)
        return refuse(lowering, RULE_ARGUMENT_COUNT, LAST(rest.arguments).span,
                      "in a script, 'vjp' has no options");
    Value *function = call->arguments.items[0].value;
    Values captured = VALUES(arena, function, new_tuple(arena, call_values(arena, &rest)));
    return pair(lowering, call_function(lowering, function, &rest),
                new_function(arena, (Callable){.call = call_pullback}, captured));
}

/* ---- vmap and checkpoint ---- */

static void add_dims(Lowering *lowering, const Type *tree, Value *dims, Span span, Values *list) {
    bool is_split = is_sequence(dims);
    if (is_split ? dims->items.count != tree->items.count : dims->type != &int_type) {
        refuse(lowering, RULE_WRONG_TYPE, span, "the dims of this 'vmap' do not fit its %s",
               type_name(lowering->arena, tree));
        return;
    }
    if (tree->kind != TYPE_TUPLE)
        PUSH(lowering->arena, *list, dims);
    for (int i = 0; i < tree->items.count; i++)
        add_dims(lowering, tree->items.items[i], is_split ? dims->items.items[i] : dims, span,
                 list);
}

static Value *call_batched(Lowering *lowering, Value *function, Call *call) {
    Span span = call->expression->span;
    Value *in_dims = function->items.items[1];
    Values dims[2] = {{0}, {0}};
    Mask active = 0;
    int count = 0;
    while (count < call->arguments.count && count < MAX_PARAMETERS &&
           !call->arguments.items[count].keyword)
        count++;
    if (is_sequence(in_dims) && in_dims->items.count != count)
        return refuse(lowering, RULE_ARGUMENT_COUNT, span,
                      "'in_dims' has %d item%s, for %d argument%s", in_dims->items.count,
                      plural(in_dims->items.count), count, plural(count));
    for (int i = 0; i < count && !lowering->failed; i++) {
        Value *dim = is_sequence(in_dims) ? in_dims->items.items[i] : in_dims;
        if (dim->type == &none_type)
            continue;
        active |= bit(i);
        add_dims(lowering, call->arguments.items[i].value->type, dim, span, &dims[0]);
    }
    Transformed transformed =
        transform_call(lowering, TRANSFORM_VMAP, function->items.items[0], call, active);
    if (!transformed.op)
        return mistake(lowering);
    add_dims(lowering, transformed.result_type, function->items.items[2], span, &dims[1]);
    for (int i = 0; i < 2; i++)
        transformed.inputs.items[TRANSFORM_INPUT_DIMS + i] =
            add_primitive(&lowering->builder, PRIMITIVE_LIST, &ints_type, dims[i]);
    return take_tensors(lowering, transformed.result_type, run_transformed(lowering, transformed),
                        &(int){0});
}

static Value *make_vmap(Lowering *lowering, const Call *call) {
    Value *options[MOST_OPTIONS] = {0};
    if (!read_options(lowering, call, "func in_dims out_dims", 1, options))
        return mistake(lowering);
    for (int i = 1; i < MOST_OPTIONS; i++)
        options[i] = options[i] ? options[i] : int_constant(lowering->arena, 0);
    return new_function(lowering->arena, (Callable){.call = call_batched},
                        copy_values(lowering->arena, options, MOST_OPTIONS));
}

static Value *lower_checkpoint(Lowering *lowering, const Call *call) {
    Call rest;
    if (!split_call(lowering, call, "use_reentrant", &rest))
        return mistake(lowering);
    Transformed transformed =
        transform_call(lowering, TRANSFORM_CHECKPOINT, call->arguments.items[0].value, &rest, 0);
    return transformed.op ? take_tensors(lowering, transformed.result_type,
                                         run_transformed(lowering, transformed), &(int){0})
                          : mistake(lowering);
}

Value *lower_transform(Lowering *lowering, const Call *call) {
    const char *name = call->name;
    if (is_one_of(name, "func_grad func_grad_and_value"))
        return make_derivative(
            lowering, call,
            (Callable){.transform = TRANSFORM_GRAD, .gives_value = !same(name, "func_grad")});
    if (is_one_of(name, "func_jacrev func_jacfwd"))
        return make_derivative(lowering, call,
                               (Callable){.transform = same(name, "func_jacrev")
                                                           ? TRANSFORM_JACREV
                                                           : TRANSFORM_JACFWD});
    return same(name, "func_hessian")            ? make_hessian(lowering, call)
           : same(name, "func_jvp")              ? lower_jvp(lowering, call)
           : same(name, "func_vjp")              ? lower_vjp(lowering, call)
           : is_one_of(name, "func_vmap vmap")   ? make_vmap(lowering, call)
           : same(name, "checkpoint_checkpoint") ? lower_checkpoint(lowering, call)
                                                 : NULL;
}
