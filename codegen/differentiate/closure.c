/* A closure as an op's entry.
 *
 * A node saves arguments and results. A tensor that the closure captures besides those must keep
 * its own history, or a second derivative would take it for a constant. So the op becomes a
 * composite that computes such tensors, recorded as usual, and passes them to an internal op that
 * has the node. What else is captured, numbers and whatever depends on the results, is computed
 * again in backward. */
#include "analyse/analyse.h"
#include "differentiate/missing.h"
#include "lower/lowering.h"
#include "support/limits.h"

typedef struct {
    Spec *spec;
    Op *op;
    const Script *script;
    const Closure *closure;
    Span span;
    /* Of the op's parameters, with calls inlined. It returns the results, then the captures. */
    Function *forward;
    /* The results that could have a gradient, but that the closure takes none for. A node would
     * save them without their history, so they count as any other tensor that is computed. */
    Mask dropped;
    Values passed; /* the tensors that the composite hands to the internal op */
    Op *kernel;    /* the op as it was implemented, with no derivative */
    bool calls_kernel;
} Split;

static int result_count(const Split *split) {
    return split->op->signature->returns.count;
}

static Values captures_of(const Split *split) {
    return (Values){split->forward->body.results.items + result_count(split),
                    split->closure->capture_count, 0};
}

static Values results_of(const Split *split) {
    return (Values){split->forward->body.results.items, result_count(split), 0};
}

static Values saved_results(const Split *split) {
    Values saved = {0};
    for (int i = 0; i < result_count(split); i++)
        if (!(split->dropped & bit(i)))
            PUSH(split->spec->arena, saved, results_of(split).items[i]);
    return saved;
}

static bool make_forward(Split *split) {
    Spec *spec = split->spec;
    Lowering lowering =
        start_lowering(spec, op_name(split->op), DIALECT_SCRIPT, split->closure->returned);
    Values arguments = {0};
    EACH(parameter, split->op->signature->parameters)
        PUSH(spec->arena, arguments,
             add_function_parameter(&lowering.builder, parameter.name, parameter.type));
    Values values = call_with_op_parameters(&lowering, split->op, split->script, arguments)->items;
    int count = values.count - split->closure->capture_count;
    Values results = {0};
    flatten(spec->arena,
            expect_returns(&lowering, split->op, copy_values(spec->arena, values.items, count),
                           split->closure->returned),
            &results);
    for (int i = count; i < values.count; i++)
        PUSH(spec->arena, results, values.items[i]);
    const Function *function = finish_lowering(&lowering, new_tuple(spec->arena, results));
    split->forward = simplify_or_report(spec->diagnostics, function, split->span);
    return split->forward;
}

/* ---- Which tensors are passed ---- */

static bool *new_marks(const Split *split) {
    return NEW_ARRAY(split->spec->arena, bool, split->forward->value_count);
}

static bool calls(const Instruction *instruction, void *op) {
    return instruction->op == op;
}

/* The results, and what depends on them or on the op's own kernel. */
static bool *find_late_values(const Split *split) {
    bool *late = new_marks(split);
    Values results = saved_results(split);
    EACH(result, results)
        if (result->instruction)
            late[result->id] = true;
    EACH(instruction, split->forward->body.instructions)
        if (find_within(instruction, reads_marked, late) ||
            find_within(instruction, calls, split->op))
            mark_values(late, instruction->outputs);
    return late;
}

/* Besides the captured tensors, whatever they share with the results is passed, so that nothing is
 * computed twice. */
static void find_passed(Split *split) {
    bool *late = find_late_values(split);
    bool *early = new_marks(split);
    bool *wanted = new_marks(split);
    const Block *body = &split->forward->body;
    mark_values(wanted, body->results);
    EACH(capture, captures_of(split))
        if (capture->instruction && holds_tensors(capture->type) && !late[capture->id])
            early[capture->id] = true;
    for (int i = body->instructions.count - 1; i >= 0; i--) {
        Instruction *instruction = body->instructions.items[i];
        bool is_early = any_marked(early, instruction->outputs);
        find_within(instruction, mark_reads, is_early ? early : wanted);
        EACH(output, instruction->outputs)
            if (is_early && wanted[output->id] && holds_tensors(output->type))
                PUSH(split->spec->arena, split->passed, output);
    }
}

/* ---- The ops ---- */

static Op *add_internal_op(const Split *split, const char *suffix) {
    Arena *arena = split->spec->arena;
    Signature *signature = NEW(arena, Signature);
    *signature = *split->op->signature;
    signature->full_name = concatenate(arena, signature->full_name, suffix);
    Op *op = NEW(arena, Op);
    *op = *split->op;
    op->signature = signature;
    op->is_internal = true;
    op->stands_for = split->op;
    op->closure_script = NULL;
    op->findings = NULL;
    return op;
}

static bool call_kernel_instead(const Instruction *instruction, void *context) {
    Split *split = context;
    if (instruction->op == split->op) {
        ((Instruction *)instruction)->op = split->kernel;
        split->calls_kernel = true;
    }
    return false;
}

/* Whether the results are just what the op's kernel gives for the arguments. */
static bool is_plain_kernel_call(const Split *split) {
    Values results = results_of(split);
    const Instruction *call = results.count ? results.items[0]->instruction : NULL;
    bool is_plain = call && call->op == split->kernel && !split->passed.count;
    for (int i = 0; is_plain && i < call->inputs.count; i++)
        is_plain = call->inputs.items[i] == split->forward->parameters.items[i] ||
                   is_placement(parameter_of(split->op, i)->type);
    for (int i = 0; is_plain && i < results.count; i++)
        is_plain = results.items[i] == call->outputs.items[i];
    return is_plain;
}

/* The instructions that backward runs again, to get the captures from what a node has saved. */
static Block find_repeated(const Split *split) {
    const Block *body = &split->forward->body;
    bool *saved = new_marks(split);
    bool *needed = new_marks(split);
    bool *is_repeated = NEW_ARRAY(split->spec->arena, bool, body->instructions.count);
    mark_values(saved, split->passed);
    mark_values(saved, saved_results(split));
    mark_values(needed, captures_of(split));
    for (int i = body->instructions.count - 1; i >= 0; i--) {
        EACH(output, body->instructions.items[i]->outputs)
            is_repeated[i] |= needed[output->id] && !saved[output->id];
        if (is_repeated[i])
            find_within(body->instructions.items[i], mark_reads, needed);
    }
    Block repeated = {.results = captures_of(split)};
    for (int i = 0; i < body->instructions.count; i++)
        if (is_repeated[i])
            PUSH(split->spec->arena, repeated.instructions, body->instructions.items[i]);
    return repeated;
}

static Block whole_body(const Split *split, Values results) {
    return (Block){split->forward->body.instructions, results};
}

/* Runs a part of the forward function on `given`: the arguments, the passed tensors, and then the
 * results, as far as there are any. */
static Values evaluate(const Split *split, Rewriter *rewriter, Values given, Block body) {
    Arena *arena = split->spec->arena;
    Function part = *split->forward;
    Values known = copy_values(arena, part.parameters.items, part.parameters.count);
    EACH(value, split->passed)
        PUSH(arena, known, value);
    EACH(value, results_of(split))
        PUSH(arena, known, value);
    Values arguments = part.parameters = (Values){0};
    int first_result = known.count - result_count(split);
    for (int i = 0; i < given.count; i++) {
        bool is_dropped = i >= first_result && split->dropped & bit(i - first_result);
        if (i < split->forward->parameters.count || (known.items[i]->instruction && !is_dropped)) {
            PUSH(arena, part.parameters, known.items[i]);
            PUSH(arena, arguments, given.items[i]);
        }
    }
    part.body = body;
    rewriter->builder.function->mutates |= part.mutates;
    return inline_function(rewriter, &part, arguments);
}

static Rewriter start_body(const Split *split, const Op *op) {
    Builder model = start_function(split->spec->arena, op_name(op), split->span);
    EACH(parameter, op->signature->parameters)
        add_function_parameter(&model, parameter.name, parameter.type);
    model.function->value_count += split->forward->value_count;
    return start_rewriter(split->spec->arena, model.function);
}

static void set_body(Op *op, Rewriter *rewriter, Values results) {
    op->body = finish_rewriter(rewriter, results);
    op->implementation = IMPLEMENTATION_SCRIPT;
    op->expression = NULL;
    op->element = NULL;
    op->c_function = NULL;
    op->contiguous = 0;
    op->findings = NULL;
}

static Op *add_node_op(const Split *split) {
    Arena *arena = split->spec->arena;
    Op *op = add_internal_op(split, ".node");
    Parameters parameters = {0};
    EACH(parameter, op->signature->parameters)
        PUSH(arena, parameters, parameter);
    EACH(value, split->passed) {
        const char *name = value->name && find_parameter(parameters, value->name) < 0
                               ? value->name
                               : format(arena, "captured_%d", parameters.count);
        op->captures |= bit(parameters.count % MAX_PARAMETERS);
        PUSH(arena, parameters,
             (Parameter){.name = name, .type = value->type, .span = split->span, .has_name = true});
    }
    ((Signature *)op->signature)->parameters = parameters;
    op->dtypes = NULL;
    PUSH(arena, split->spec->ops, op);
    return op;
}

static void make_composite(const Split *split, Op *node_op) {
    Rewriter rewriter = start_body(split, split->op);
    Values arguments = rewriter.builder.function->parameters;
    Values inputs = copy_values(split->spec->arena, arguments.items, arguments.count);
    Values passed = evaluate(split, &rewriter, arguments, whole_body(split, split->passed));
    EACH(value, passed)
        PUSH(split->spec->arena, inputs, value);
    Instruction *call = add_op_call(&rewriter.builder, node_op, inputs);
    call->span = split->span;
    EACH(result, node_op->signature->returns)
        add_output(&rewriter.builder, call, result.type);
    set_body(split->op, &rewriter, call->outputs);
}

/* Returns the op that gets the entry. */
static Op *arrange_ops(Split *split) {
    split->kernel = add_internal_op(split, ".kernel");
    find_instruction(&split->forward->body, call_kernel_instead, split);
    if (is_plain_kernel_call(split))
        return split->op;
    if (split->calls_kernel)
        PUSH(split->spec->arena, split->spec->ops, split->kernel);
    Op *node_op = split->passed.count ? add_node_op(split) : split->op;
    Rewriter rewriter = start_body(split, node_op);
    set_body(node_op, &rewriter,
             evaluate(split, &rewriter, rewriter.builder.function->parameters,
                      whole_body(split, results_of(split))));
    if (split->passed.count)
        make_composite(split, node_op);
    return node_op;
}

/* ---- The entry ---- */

/* The outputs whose gradients the closure takes: those that an entry states, or else the first
 * tensors. 0 after an error. */
static Mask match_gradients(const Split *split) {
    const Signature *own = &split->closure->definition->signature;
    Mask stated = split->op->stated_outputs;
    Mask tensors = stated ? stated : tensors_among(split->op->signature->returns);
    Mask outputs = 0;
    bool fits = stated ? own->parameters.count == count_bits(stated) : own->parameters.count > 0;
    EACH(parameter, own->parameters) {
        fits &= tensors && conversion_cost(return_of(split->op, first_bit(tensors))->type,
                                           parameter.type, DIALECT_SCRIPT) != IMPOSSIBLE;
        outputs |= tensors & -tensors;
        tensors &= tensors - 1;
    }
    if (!fits)
        report(split->spec->diagnostics, RULE_INVALID_CLOSURE, own->name_span,
               "'%s' should take one gradient for each differentiable output of '%s', with that "
               "output's type",
               own->name, op_name(split->op));
    return fits ? outputs : 0;
}

static void find_dropped(Split *split, Mask outputs) {
    Parameters returns = split->op->signature->returns;
    const Signature *own = &split->closure->definition->signature;
    Mask others = split->op->stated_outputs ? 0 : tensors_among(returns) & ~outputs;
    split->dropped = others ? others & find_active_results(split->spec, split->forward) : 0;
    if (split->dropped)
        report(split->spec->diagnostics, RULE_GRADIENT_DROPPED, own->name_span,
               "'%s' takes no gradient for %s, which would so be dropped; add a parameter, or an "
               "entry for '%s' that has only 'output_differentiability'",
               own->name, names_of(split->spec->arena, returns, split->dropped, "'"),
               op_name(split->op));
}

/* The parameter of the op that each of the script's stands for. */
static Ints match_parameters(const Split *split) {
    Parameters written = split->script->definition->signature.parameters;
    Ints indices = {0};
    for (int i = 0; i < split->op->signature->parameters.count && indices.count < written.count;
         i++)
        if (stands_for_parameter(&written.items[indices.count], parameter_of(split->op, i)))
            PUSH(split->spec->arena, indices, i);
    return indices;
}

static bool check_result(const Split *split, const Type *type, int index, Mask *inputs) {
    Arena *arena = split->spec->arena;
    const Parameter *parameter = parameter_of(split->op, index);
    const Signature *own = &split->closure->definition->signature;
    bool is_tensor = holds_tensors(parameter->type);
    if (type->kind == TYPE_NONE) {
        if (is_tensor && can_be_floating(split->op, bit(index)))
            report(split->spec->diagnostics, RULE_NONE_FOR_TENSOR, own->name_span,
                   "'%s' returns None for '%s', which so gets no gradient even if it requires one",
                   own->name, parameter->name);
        return true;
    }
    *inputs |= bit(index);
    if (is_tensor && (type->kind == TYPE_OPAQUE ||
                      (holds_tensors(type) && is_list(type) == is_list(parameter->type))))
        return true;
    report(split->spec->diagnostics, RULE_WRONG_RESULT, own->name_span,
           "'%s' returns %s for '%s', but should return %s", own->name, type_name(arena, type),
           parameter->name,
           !is_tensor                 ? "None"
           : is_list(parameter->type) ? "a list of tensors"
                                      : "a tensor");
    return false;
}

static bool check_results(const Split *split, Ints indices, Mask *inputs) {
    const Signature *own = &split->closure->definition->signature;
    Values results = split->closure->lifted->body.results;
    bool valid = results.count == indices.count;
    if (!valid)
        report(split->spec->diagnostics, RULE_WRONG_RESULT, own->name_span,
               "'%s' returns %d value%s, but '%s' has %d parameter%s; return one for each, and "
               "None where there is no gradient",
               own->name, results.count, plural(results.count),
               split->script->definition->signature.name, indices.count, plural(indices.count));
    for (int i = 0; results.count == indices.count && i < results.count; i++)
        valid &= check_result(split, results.items[i]->type, indices.items[i], inputs);
    return valid;
}

static Function *make_gradients(const Split *split, const Op *node_op, Ints indices, Mask inputs,
                                Mask outputs) {
    Arena *arena = split->spec->arena;
    Builder model = start_function(arena, op_name(node_op), split->span);
    declare_formula_parameters(&model, node_op, false);
    model.function->value_count +=
        split->forward->value_count + split->closure->lifted->value_count;
    model.function->mutates = split->closure->lifted->mutates;
    model.function->unimplemented = split->closure->lifted->unimplemented;
    Rewriter rewriter = start_rewriter(split->spec->arena, model.function);
    Values operands = rewriter.builder.function->parameters;
    int seeds = layout_of(node_op).seeds;
    Values arguments =
        evaluate(split, &rewriter, (Values){operands.items, seeds, 0}, find_repeated(split));
    for (; outputs; outputs &= outputs - 1)
        PUSH(arena, arguments, operands.items[seeds + first_bit(outputs)]);
    Values all = inline_function(&rewriter, split->closure->lifted, arguments);
    Values gradients = {0};
    for (int i = 0; i < all.count && i < indices.count; i++)
        if (inputs & bit(indices.items[i]))
            PUSH(arena, gradients, all.items[i]);
    return finish_rewriter(&rewriter, gradients);
}

static bool is_op(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->op;
}

static bool is_change(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->mutates;
}

/* Parts of the forward function run apart, or twice, which not every op allows. */
static bool can_be_split(const Split *split) {
    Block repeated = find_repeated(split);
    const Instruction *random = find_instruction(&repeated, is_random_call, split->spec);
    bool is_taken_apart = split->passed.count || find_instruction(&repeated, is_op, NULL);
    const Instruction *change =
        is_taken_apart ? find_instruction(&split->forward->body, is_change, NULL) : NULL;
    if (random)
        report(
            split->spec->diagnostics, RULE_INVALID_CLOSURE, random->span,
            "'%s' would draw other numbers in backward; draw them before the results are computed",
            random->name);
    else if (change)
        report(split->spec->diagnostics, RULE_INVALID_CLOSURE, change->span,
               "a function whose closure captures tensors that it computes cannot use '%s'; move "
               "that part into an op of its own",
               change->name);
    return !random && !change;
}

void derive_from_closure(Spec *spec, Op *op) {
    const Script *script = op->closure_script;
    Split split = {.spec = spec,
                   .op = op,
                   .script = script,
                   .closure = &script->closure,
                   .span = script->definition->signature.name_span};
    set_subject(spec, script->definition->signature.name, split.span);
    if (op->derivative && op->derivative->origin == ORIGIN_ENTRY)
        report(spec->diagnostics, RULE_DUPLICATE_ENTRY, split.span,
               "'%s' has two derivatives: this closure, and the entry at %s", op_name(op),
               describe_place(spec->arena, op->derivative->span, split.span));
    if (!script->function || (op->derivative && op->derivative->origin == ORIGIN_ENTRY))
        return;
    Ints indices = match_parameters(&split);
    Mask inputs = 0;
    Mask outputs = match_gradients(&split);
    if (!check_results(&split, indices, &inputs) || !outputs || !make_forward(&split))
        return;
    if (!op->derivative) {
        find_dropped(&split, outputs);
        find_passed(&split);
    }
    if (op->signature->parameters.count + split.passed.count > MAX_PARAMETERS) {
        report(spec->diagnostics, RULE_LIMIT_EXCEEDED, split.span,
               "with what its closure captures, this has more than %d parameters", MAX_PARAMETERS);
        return;
    }
    /* Beside an imported entry, the function is still the op's body. */
    Op *node_op = arrange_ops(&split);
    if (op->derivative || !can_be_split(&split))
        return;
    const Function *gradients = make_gradients(&split, node_op, indices, inputs, outputs);
    if (gradients)
        add_derived_entry(spec, node_op, ORIGIN_CLOSURE,
                          split.closure->definition->signature.name_span, gradients, inputs)
            ->outputs = outputs;
    else
        report_too_large(spec->diagnostics, split.span);
}
