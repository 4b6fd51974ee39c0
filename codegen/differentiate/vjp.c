#include "differentiate/vjp.h"

#include "differentiate/entry.h"
#include "ir/part.h"

/* The tensors from which a value has its shape and dtype. */
typedef struct {
    Values typed;
    Values untyped; /* they do not make it complex */
} Models;

/* What is kept for each value of the forward function. */
typedef struct {
    Models models;
    Value *adjoint;     /* the sum of what has reached it so far */
    Value *rare;        /* a SEED_RARELY_ADDS that is not yet in that sum */
    Value *replacement; /* a SEED_REPLACES */
    Value *has_items;   /* for a list: whether any item of its adjoint is present */
} Record;

struct Vjp {
    Spec *spec;
    Rewriter *rewriter;
    const Function *forward;
    const Mask *sources;
    Values flags;
    Fitting fitting;
    bool fuses_reductions;
    Value *zeros;
    Value **primals; /* both by the ids of the forward function's values */
    Record *records;
    Obstacle obstacle;
};

Step step_of(const Instruction *instruction) {
    const Op *op = instruction->op;
    if (!op || returns_a_view(op))
        return op ? STEP_VIEW : STEP_PASSIVE;
    /* Its formulas must be able to run whether or not their gradient is wanted. */
    bool always_runs = op->element;
    for (int i = 0; op->derivative && i < instruction->inputs.count; i++)
        always_runs &=
            !(op->derivative->inputs & bit(i)) || parameter_of(op, i)->type == &tensor_type;
    for (int i = 0; op->derivative && i < op->derivative->gradients.count; i++) {
        const Function *formula = op->derivative->gradients.items[i]->function;
        always_runs &= formula && !formula->unimplemented;
    }
    return always_runs ? STEP_ELEMENTWISE : STEP_OTHER;
}

static void give_up(Vjp *vjp, const Instruction *instruction, const char *reason) {
    if (!vjp->obstacle.reason)
        vjp->obstacle = (Obstacle){instruction->span, reason};
}

static bool gives_active(const Mask *sources, const Instruction *instruction) {
    EACH(output, instruction->outputs)
        if (is_active(sources, output))
            return true;
    return false;
}

/* NULL stands for false. */
static Value *either(Vjp *vjp, Value *first, Value *second) {
    return first && second && first != second
               ? APPLY(vjp->rewriter, BIT_OR, &bool_type, first, second)
           : first ? first
                   : second;
}

/* ---- Composites ---- */

typedef struct {
    const Mask *sources;
    bool has_found;
} Inlining;

/* The gradient of a copy is known without its body, which would only add a branch. */
static bool call_body_instead(const Instruction *instruction, void *context) {
    Inlining *inlining = context;
    if (!instruction->op || !is_only_its_body(instruction->op) || instruction->op->is_op_by_op ||
        has_trait(op_facts(instruction->op), TRAIT_COPY) ||
        !gives_active(inlining->sources, instruction))
        return false;
    Instruction *call = (Instruction *)instruction;
    call->kind = INSTRUCTION_CALL;
    call->callee = call->op->body;
    call->op = NULL;
    inlining->has_found = true;
    return false;
}

Function *inline_active_composites(Spec *spec, const Function *function, int first, Mask chosen) {
    enum { DEEPEST = 16 };
    Function *inlined = simplify(spec->arena, function);
    for (int depth = 0; inlined && depth < DEEPEST; depth++) {
        const Mask *given = parameters_as_sources(spec->arena, inlined, first, chosen);
        Inlining inlining = {find_sources(spec, inlined, given), false};
        find_instruction(&inlined->body, call_body_instead, &inlining);
        if (!inlining.has_found)
            break;
        inlined = simplify(spec->arena, inlined);
    }
    return inlined;
}

/* ---- In the order of the forward function ---- */

static void add_models(Arena *arena, Values *models, Values more) {
    EACH(model, more) {
        bool is_known = false;
        EACH(known, *models)
            is_known |= known == model;
        if (!is_known)
            PUSH(arena, *models, model);
    }
}

static Models models_of(const Vjp *vjp, const Value *value) {
    const Instruction *instruction = value->instruction;
    if (is_primitive(instruction, PRIMITIVE_WRAP_NUMBER))
        return (Models){0};
    if (instruction && vjp->fitting == FIT_TO_OPERANDS && step_of(instruction) == STEP_VIEW &&
        instruction->inputs.count == 1 && has_trait(op_facts(instruction->op), TRAIT_COPY))
        return models_of(vjp, instruction->inputs.items[0]);
    return instruction && vjp->fitting == FIT_TO_OPERANDS &&
                   step_of(instruction) == STEP_ELEMENTWISE
               ? vjp->records[value->id].models
               : (Models){.typed = VALUES(vjp->spec->arena, (Value *)value)};
}

static void find_models(Vjp *vjp, const Instruction *instruction) {
    Arena *arena = vjp->spec->arena;
    bool is_real = instruction->op->promotion == PROMOTE_BOOL ||
                   instruction->op->complex_result != COMPLEX_TO_COMPLEX;
    Models models = {0};
    EACH(input, instruction->inputs) {
        if (is_constant(input) || !holds_tensors(input->type))
            continue;
        Models more = models_of(vjp, input);
        add_models(arena, is_real ? &models.untyped : &models.typed, more.typed);
        add_models(arena, &models.untyped, more.untyped);
    }
    EACH(output, instruction->outputs)
        vjp->records[output->id].models = models;
}

Vjp *start_vjp(Spec *spec, Rewriter *rewriter, const Function *forward, const Mask *sources,
               Values flags, Fitting fitting) {
    Vjp *vjp = NEW(spec->arena, Vjp);
    *vjp = (Vjp){.spec = spec,
                 .rewriter = rewriter,
                 .forward = forward,
                 .sources = sources,
                 .flags = flags,
                 .fitting = fitting,
                 .fuses_reductions = fitting == FIT_TO_OPERANDS && forward->fuses_reductions,
                 .primals = NEW_ARRAY(spec->arena, Value *, forward->value_count),
                 .records = NEW_ARRAY(spec->arena, Record, forward->value_count)};
    EACH(instruction, forward->body.instructions)
        if (fitting == FIT_TO_OPERANDS && step_of(instruction) == STEP_ELEMENTWISE)
            find_models(vjp, instruction);
    return vjp;
}

void set_primal(Vjp *vjp, const Value *value, Value *primal) {
    vjp->primals[value->id] = primal;
}

Value *primal_of(const Vjp *vjp, Value *value) {
    if (is_constant(value))
        return value;
    Value *primal = vjp->primals[value->id];
    return primal ? primal : unset_constant(vjp->spec->arena, value->type);
}

static void replay_instructions(Vjp *vjp, Instructions instructions, Values *defined);

/* The backward pass has a branch of its own, so all that this one computes must come out of it. */
static void replay_branch(Vjp *vjp, const Instruction *instruction, Values *defined) {
    Arena *arena = vjp->spec->arena;
    Builder *builder = &vjp->rewriter->builder;
    builder->span = instruction->span;
    Instruction *branch = add_instruction(
        builder, INSTRUCTION_IF, VALUES(arena, primal_of(vjp, instruction->inputs.items[0])));
    Values inner[2] = {{0}, {0}};
    for (int side = 0; side < 2; side++) {
        Outside outside = enter_side(vjp->rewriter, branch, side);
        replay_instructions(vjp, instruction->blocks[side].instructions, &inner[side]);
        leave_side(vjp->rewriter, outside);
    }
    for (int i = 0; i < instruction->outputs.count; i++)
        set_primal(vjp, instruction->outputs.items[i],
                   join_sides(vjp->rewriter, branch, instruction->outputs.items[i]->type,
                              primal_of(vjp, instruction->blocks[0].results.items[i]),
                              primal_of(vjp, instruction->blocks[1].results.items[i])));
    for (int side = 0; side < 2; side++) {
        EACH(value, inner[side]) {
            Value *sides[2] = {primal_of(vjp, value), primal_of(vjp, value)};
            sides[!side] = unset_constant(arena, sides[side]->type);
            set_primal(vjp, value, add_choice(builder, branch, sides[0], sides[1]));
            PUSH(arena, *defined, value);
        }
    }
}

static void replay_instructions(Vjp *vjp, Instructions instructions, Values *defined) {
    EACH(instruction, instructions) {
        if (vjp->rewriter->too_large)
            return;
        if (instruction->kind == INSTRUCTION_IF && gives_active(vjp->sources, instruction))
            replay_branch(vjp, instruction, defined);
        else
            rewrite_instructions(vjp->rewriter, (Instructions){&instruction, 1, 0}, vjp->primals);
        EACH(output, instruction->outputs)
            PUSH(vjp->spec->arena, *defined, output);
    }
}

void replay(Vjp *vjp, Instructions instructions) {
    replay_instructions(vjp, instructions, &(Values){0});
}

/* ---- In reverse ---- */

static Value *is_wanted(Vjp *vjp, const Value *value) {
    Value *wanted = NULL;
    for (Mask rest = vjp->sources[value->id]; rest; rest &= rest - 1)
        wanted = either(vjp, wanted, vjp->flags.items[first_bit(rest)]);
    return wanted;
}

/* Undoes broadcasting and promotion, as an engine does between two nodes. NULL stands for true. */
static Value *fit(Vjp *vjp, Value *gradient, Value *wanted, Value *is_reached, Values typed,
                  Values untyped) {
    Arena *arena = vjp->spec->arena;
    Value *truth = bool_constant(arena, true);
    Values inputs = VALUES(arena, gradient, wanted ? wanted : truth,
                           is_reached ? is_reached : truth, int_constant(arena, typed.count));
    EACH(model, typed)
        PUSH(arena, inputs, model);
    EACH(model, untyped)
        PUSH(arena, inputs, model);
    return rewrite_primitive(vjp->rewriter, PRIMITIVE_FIT_GRADIENT, NULL, &tensor_type, inputs);
}

static Values primals_of(const Vjp *vjp, Values values) {
    Values primals = {0};
    EACH(value, values)
        PUSH(vjp->spec->arena, primals, primal_of(vjp, value));
    return primals;
}

static void accumulate(Vjp *vjp, const Value *value, Value *gradient) {
    Value **sum = &vjp->records[value->id].adjoint;
    *sum = *sum ? APPLY(vjp->rewriter, ACCUMULATE, &tensor_type, *sum, gradient) : gradient;
}

/* The gradient becomes absent unless `is_reached` holds, or is NULL. */
static void send(Vjp *vjp, const Value *value, Value *gradient, Value *is_reached) {
    if (!is_active(vjp->sources, value) || is_constant(gradient))
        return;
    if (is_list(value->type)) {
        for (int i = 0; i < value->instruction->inputs.count; i++)
            send(vjp, value->instruction->inputs.items[i],
                 APPLY(vjp->rewriter, ITEM_OF_GRADIENTS, &tensor_type, gradient,
                       int_constant(vjp->spec->arena, i)),
                 is_reached);
        return;
    }
    if (vjp->fitting != FIT_AT_THE_END) {
        Models models = models_of(vjp, value);
        gradient = fit(vjp, gradient, is_wanted(vjp, value), is_reached,
                       primals_of(vjp, models.typed), primals_of(vjp, models.untyped));
    }
    accumulate(vjp, value, gradient);
}

static Value *no_gradient(Vjp *vjp, Value *value) {
    if (!holds_tensors(value->type))
        return unset_constant(vjp->spec->arena, value->type);
    return vjp->fitting == FIT_AT_THE_END
               ? vjp->zeros
               : APPLY(vjp->rewriter, ABSENT_LIKE, value->type, primal_of(vjp, value));
}

/* What the instruction that gives the value starts from; NULL if nothing reaches it. */
static Value *incoming(const Vjp *vjp, const Value *value) {
    const Record *record = &vjp->records[value->id];
    return record->replacement ? record->replacement : record->adjoint;
}

/* Whether any gradient of the instruction's outputs is present; NULL where that is taken for
 * granted. */
static Value *is_reached(Vjp *vjp, const Instruction *instruction) {
    Value *any = NULL;
    for (int i = 0; vjp->fitting != FIT_AT_THE_END && i < instruction->outputs.count; i++) {
        const Value *output = instruction->outputs.items[i];
        Value *gradient = incoming(vjp, output);
        any = either(vjp, any,
                     !gradient || is_list(output->type)
                         ? vjp->records[output->id].has_items
                         : APPLY(vjp->rewriter, DEFINED, &bool_type, gradient));
    }
    return any;
}

static bool sends_to(const Vjp *vjp, const Instruction *instruction, int input) {
    return is_active(vjp->sources, instruction->inputs.items[input]) &&
           passes_gradient(vjp->spec, instruction, input);
}

static Value *flag_for(Vjp *vjp, const Instruction *instruction, int index) {
    Value *input = instruction->inputs.items[index];
    if (!sends_to(vjp, instruction, index) || step_of(instruction) == STEP_ELEMENTWISE)
        return bool_constant(vjp->spec->arena, sends_to(vjp, instruction, index));
    if (!input->instruction || parameter_of(instruction->op, index)->type->kind != TYPE_OPTIONAL)
        return is_wanted(vjp, input);
    Value *is_none = APPLY(vjp->rewriter, IS_NONE, &bool_type, primal_of(vjp, input));
    return APPLY(vjp->rewriter, BIT_AND, &bool_type, is_wanted(vjp, input),
                 APPLY(vjp->rewriter, NOT, &bool_type, is_none));
}

static bool reads_more_than_shape(const Instruction *instruction, void *tensor) {
    return reads_value(instruction, tensor) && !reads_shape(instruction);
}

/* What is reduced may never have been stored. If the formula asks only for its shape, it gets a
 * tensor that has that and no elements. */
static Value *terms_of(Vjp *vjp, const Instruction *reduction) {
    Value *terms = reduction->inputs.items[0];
    const Function *gradients = entry_vjp(vjp->spec, reduction->op->derivative);
    Models models = models_of(vjp, terms);
    Values all = primals_of(vjp, models.typed);
    add_models(vjp->spec->arena, &all, primals_of(vjp, models.untyped));
    if (all.count == 0 ||
        find_instruction(&gradients->body, reads_more_than_shape, gradients->parameters.items[0]))
        return primal_of(vjp, terms);
    if (all.count == 1)
        return all.items[0];
    return fit(vjp, APPLY(vjp->rewriter, ABSENT_LIKE, &tensor_type, all.items[0]),
               bool_constant(vjp->spec->arena, false), NULL, all, (Values){0});
}

static Values formula_arguments(Vjp *vjp, const Instruction *instruction) {
    Arena *arena = vjp->spec->arena;
    Values operands = primals_of(vjp, instruction->inputs);
    if (operands.count && vjp->fuses_reductions && is_plain_reduction(instruction))
        operands.items[0] = terms_of(vjp, instruction);
    EACH(output, instruction->outputs)
        PUSH(arena, operands, primal_of(vjp, output));
    EACH(output, instruction->outputs) {
        Value *gradient = incoming(vjp, output);
        /* With no fitting on the way, a real value may have got a complex gradient. */
        if (gradient && vjp->fitting == FIT_AT_THE_END &&
            instruction->op->complex_result == COMPLEX_TO_REAL)
            gradient = fit(vjp, gradient, NULL, NULL, (Values){0}, VALUES(arena, gradient));
        PUSH(arena, operands, gradient ? gradient : no_gradient(vjp, output));
    }
    for (int i = 0; i < instruction->inputs.count; i++)
        PUSH(arena, operands, flag_for(vjp, instruction, i));
    return operands;
}

static Values inline_if(Vjp *vjp, Value *condition, const Function *function, Values arguments) {
    Arena *arena = vjp->spec->arena;
    Builder *builder = &vjp->rewriter->builder;
    Instruction *branch = add_instruction(builder, INSTRUCTION_IF, VALUES(arena, condition));
    Outside outside = enter_side(vjp->rewriter, branch, 0);
    Values results = inline_function(vjp->rewriter, function, arguments);
    leave_side(vjp->rewriter, outside);
    for (int i = 0; i < results.count; i++)
        results.items[i] = add_choice(builder, branch, results.items[i],
                                      unset_constant(arena, results.items[i]->type));
    return results;
}

/* NULL if gradients can pass through the call by its op's entry. */
static const char *find_fault(const Vjp *vjp, const Instruction *instruction) {
    Derivative *entry = instruction->op->derivative;
    if (!entry)
        return "has no entry";
    if (instruction->mutates || instruction->op->is_op_by_op || entry->condition)
        return "must be recorded";
    const Function *gradients = entry_vjp(vjp->spec, entry);
    if (!gradients || gradients->mutates)
        return "has an entry that cannot be inlined";
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        if (sends_to(vjp, instruction, i) && !(entry->inputs & bit(i)))
            return "lacks a formula";
        if (sends_to(vjp, instruction, i) && is_list(input->type) &&
            !is_primitive(input->instruction, PRIMITIVE_LIST))
            return "takes a list of unknown length";
    }
    return NULL;
}

/* An engine skips a node whose gradients are all absent. Its formulas might read those as zeros,
 * and multiply them by what is infinite. So a kernel's do not run, and of the others, which must go
 * under no condition to share a fusion, the results are dropped. */
static void reverse_op(Vjp *vjp, const Instruction *instruction) {
    Derivative *entry = instruction->op->derivative;
    Value *first = incoming(vjp, instruction->outputs.items[0]);
    if (!entry && has_trait(op_facts(instruction->op), TRAIT_COPY)) {
        send(vjp, instruction->inputs.items[0], first, NULL);
        return;
    }
    const char *fault = find_fault(vjp, instruction);
    if (!entry || fault) {
        give_up(vjp, instruction, format(vjp->spec->arena, "'%s' %s", instruction->name, fault));
        return;
    }
    const Function *gradients = entry_vjp(vjp->spec, entry);
    Value *reached = is_reached(vjp, instruction);
    Values operands = formula_arguments(vjp, instruction);
    bool is_guarded = reached && step_of(instruction) == STEP_OTHER &&
                      !(vjp->fuses_reductions && gives_column(instruction));
    Values results = is_guarded ? inline_if(vjp, reached, gradients, operands)
                                : inline_function(vjp->rewriter, gradients, operands);
    int at = 0;
    for (Mask inputs = entry->inputs; inputs; inputs &= inputs - 1, at++) {
        bool is_passed_on = instruction->outputs.count == 1 && results.items[at] == first;
        send(vjp, instruction->inputs.items[first_bit(inputs)], results.items[at],
             is_guarded || is_passed_on ? NULL : reached);
    }
}

bool is_item_of_call(const Instruction *instruction) {
    const Value *index =
        is_primitive(instruction, PRIMITIVE_GET) ? instruction->inputs.items[1] : NULL;
    return index && is_literal(index, LITERAL_INT) && index->literal.integer >= 0 &&
           instruction->inputs.items[0]->instruction &&
           instruction->inputs.items[0]->instruction->op;
}

static void reverse_item(Vjp *vjp, const Instruction *instruction) {
    Value *list = instruction->inputs.items[0];
    Record *record = &vjp->records[list->id];
    record->adjoint = APPLY(
        vjp->rewriter, SET, list->type, record->adjoint ? record->adjoint : no_gradient(vjp, list),
        instruction->inputs.items[1], incoming(vjp, instruction->outputs.items[0]));
    record->has_items = either(vjp, record->has_items, is_reached(vjp, instruction));
}

static void reverse_block(Vjp *vjp, const Block *block);

/* Returns what reaches each of the values from this side alone, or NULL. */
static Values reverse_side(Vjp *vjp, const Instruction *instruction, int side, Values outer) {
    Values before = {0};
    EACH(value, outer) {
        PUSH(vjp->spec->arena, before, vjp->records[value->id].adjoint);
        vjp->records[value->id].adjoint = NULL;
    }
    for (int i = 0; i < instruction->outputs.count; i++)
        if (incoming(vjp, instruction->outputs.items[i]))
            seed(vjp, instruction->blocks[side].results.items[i],
                 incoming(vjp, instruction->outputs.items[i]), SEED_ADDS);
    reverse_block(vjp, &instruction->blocks[side]);
    Values found = {0};
    for (int i = 0; i < outer.count; i++) {
        PUSH(vjp->spec->arena, found, vjp->records[outer.items[i]->id].adjoint);
        vjp->records[outer.items[i]->id].adjoint = before.items[i];
    }
    return found;
}

static void reverse_branch(Vjp *vjp, const Instruction *instruction) {
    Arena *arena = vjp->spec->arena;
    Rewriter *rewriter = vjp->rewriter;
    Values read = free_values_of(arena, instruction);
    Values outer = {0};
    EACH(value, read) {
        if (is_active(vjp->sources, value) && is_list(value->type))
            give_up(vjp, instruction, "a list of tensors enters a branch");
        if (is_active(vjp->sources, value))
            PUSH(arena, outer, value);
    }
    Instruction *branch =
        add_instruction(&rewriter->builder, INSTRUCTION_IF,
                        VALUES(arena, primal_of(vjp, instruction->inputs.items[0])));
    Values found[2];
    for (int side = 0; side < 2; side++) {
        Outside outside = enter_side(rewriter, branch, side);
        found[side] = reverse_side(vjp, instruction, side, outer);
        leave_side(rewriter, outside);
    }
    for (int i = 0; i < outer.count; i++) {
        if (!found[0].items[i] && !found[1].items[i])
            continue;
        for (int side = 0; side < 2; side++) {
            Outside outside = enter_side(rewriter, branch, side);
            if (!found[side].items[i])
                found[side].items[i] = no_gradient(vjp, outer.items[i]);
            leave_side(rewriter, outside);
        }
        accumulate(
            vjp, outer.items[i],
            join_sides(rewriter, branch, &tensor_type, found[0].items[i], found[1].items[i]));
    }
}

/* Returns whether a gradient reaches any output. */
static bool complete_adjoints(Vjp *vjp, const Instruction *instruction) {
    bool any = false;
    EACH(output, instruction->outputs) {
        Record *record = &vjp->records[output->id];
        if (record->rare)
            record->adjoint = record->adjoint ? APPLY(vjp->rewriter, ACCUMULATE_RARELY,
                                                      &tensor_type, record->adjoint, record->rare)
                                              : record->rare;
        any |= incoming(vjp, output) != NULL;
    }
    return any;
}

static void reverse_block(Vjp *vjp, const Block *block) {
    for (int i = block->instructions.count - 1; i >= 0; i--) {
        const Instruction *instruction = block->instructions.items[i];
        if (vjp->rewriter->too_large)
            give_up(vjp, instruction, "it is too large");
        if (vjp->obstacle.reason || !complete_adjoints(vjp, instruction))
            continue;
        vjp->rewriter->builder.span = instruction->span;
        if (instruction->op)
            reverse_op(vjp, instruction);
        else if (instruction->kind == INSTRUCTION_IF)
            reverse_branch(vjp, instruction);
        else if (is_item_of_call(instruction))
            reverse_item(vjp, instruction);
        else
            give_up(vjp, instruction,
                    instruction->kind == INSTRUCTION_LOOP ? "it has a loop" : "it handles a list");
    }
}

void seed(Vjp *vjp, const Value *value, Value *gradient, SeedKind kind) {
    if (!is_active(vjp->sources, value))
        return;
    if (kind == SEED_ADDS)
        accumulate(vjp, value, gradient);
    else if (kind == SEED_RARELY_ADDS)
        vjp->records[value->id].rare = gradient;
    else
        vjp->records[value->id].replacement = gradient;
}

void set_zeros(Vjp *vjp, Value *zeros) {
    vjp->zeros = zeros;
}

Obstacle sweep(Vjp *vjp) {
    reverse_block(vjp, &vjp->forward->body);
    return vjp->obstacle;
}

Value *gradient_of(const Vjp *vjp, const Value *source) {
    return vjp->records[source->id].adjoint;
}
