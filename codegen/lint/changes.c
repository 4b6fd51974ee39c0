/* Changes that someone else can see.
 *
 * Python's `x += y` and `xs.append(x)` change an object, where the IR makes a new value. The two
 * agree as long as nothing reads the object again through an older value: another name, a view, a
 * list that holds it, or the caller. A call such as `x.add_(y)` does change its tensor, and must
 * only keep off the caller's.
 *
 * Tensors, lists, and lists of lists are followed in separate runs. The `depth` of a run is 0 for
 * tensors, or else that of its lists; any deeper list is a container. */
#include "lint/aliases.h"
#include "lint/lint.h"
#include "support/map.h"

enum { DEEPEST = 2 };

typedef struct {
    Object *object; /* NULL for a list display that so far has only been lent to ops */
    int born;
    const Instruction *missed; /* an update from before that */
    bool is_callers;
} State;

/* Per parameter and then per result of a function: the first of them that may be the same object.
 */
typedef const int *Summary;

typedef struct {
    Spec *spec;
    Map summaries[DEEPEST + 1];
} Checker;

typedef struct {
    Checker *checker;
    int depth;
    bool reports;
    bool may_change_arguments;
    long budget; /* of instructions, as a loop is visited twice */
    Aliases aliases;
    State *states; /* by the ids of values */
} Run;

static Summary summarise(Checker *checker, const Function *function, int depth);

static int depth_of(const Type *type) {
    const Type *item = without_optional(type)->item;
    return !is_list(type) ? 0 : item ? 1 + depth_of(item) : 1;
}

static bool is_followed(const Run *run, const Value *value) {
    return !is_constant(value) &&
           (run->depth ? depth_of(value->type) >= run->depth : holds_tensors(value->type));
}

static State *renew(Run *run, const Value *value) {
    State *state = &run->states[value->id];
    *state = (State){.object = new_object(&run->aliases), .born = ++run->aliases.clock};
    return state;
}

static const Instruction *find_missed(const Run *run, const Value *value) {
    if (!is_followed(run, value))
        return NULL;
    const State *state = &run->states[value->id];
    if (state->object)
        return state->missed ? state->missed : find_update_since(state->object, state->born);
    const Instruction *missed = NULL;
    EACH(item, value->instruction->inputs)
        missed = missed ? missed : find_missed(run, item);
    return missed;
}

static void put_into(Run *run, State *list, const Value *item);

/* `cat([a, b])` does not make one object of `a` and `b`, so a display joins them only here. */
static State *state_of(Run *run, const Value *value) {
    State *state = &run->states[value->id];
    if (!state->object) {
        const Instruction *missed = find_missed(run, value);
        renew(run, value)->missed = missed;
        EACH(item, value->instruction->inputs)
            put_into(run, state, item);
    }
    return state;
}

static void may_be(Run *run, State *state, const Value *source) {
    if (!is_followed(run, source))
        return;
    const State *known = state_of(run, source);
    unite(&run->aliases, state->object, known->object);
    state->is_callers |= known->is_callers;
}

static void put_into(Run *run, State *list, const Value *item) {
    if (is_followed(run, item) && root_of(state_of(run, item)->object) == root_of(list->object))
        root_of(list->object)->repeats = true;
    may_be(run, list, item);
}

/* ---- Reports ---- */

static void report_tensor_update(const Run *run, const Instruction *instruction,
                                 const char *seen_by, bool can_change) {
    Arena *arena = run->aliases.arena;
    const char *target = excerpt(arena, instruction->update->left->span);
    const char *operand = excerpt(arena, instruction->update->items.items[0]->span);
    Operator operation = instruction->update->operation;
    const char *in_place =
        format(arena, ", or '%s.%s_(%s)' to change it", target, operator_op(operation), operand);
    report(run->checker->spec->diagnostics, RULE_CHANGES_ARGUMENT, instruction->span,
           "in PyTorch this would change %s; write '%s = %s %s %s' for a new tensor%s", seen_by,
           target, target, operator_spelling(operation), operand, can_change ? in_place : "");
}

static void report_missed(const Run *run, const Instruction *instruction, const Value *value) {
    Arena *arena = run->aliases.arena;
    const char *name = value->last_read_as ? value->last_read_as : value->name;
    /* The variable that is updated sees the change, so the stale read has another name. */
    const char *target = run->depth == 0 ? excerpt(arena, instruction->update->left->span) : "";
    bool is_named = name && !same(name, "result") && !same(name, target);
    const char *other = is_named ? format(arena, "'%s'", name) : "a value";
    if (run->depth == 0)
        report_tensor_update(run, instruction, format(arena, "%s too, which is read later", other),
                             true);
    else
        report(run->checker->spec->diagnostics, RULE_CHANGES_ARGUMENT, instruction->update->span,
               "this list may also be %s, which is read later; change a copy from 'list(...)'",
               other);
}

static void report_callers(const Run *run, const Instruction *instruction) {
    Diagnostics *diagnostics = run->checker->spec->diagnostics;
    if (instruction->mutates)
        report(diagnostics, RULE_CHANGES_ARGUMENT, instruction->span,
               "'%s' would change the caller's tensor; change only a tensor that is made here, "
               "such as a clone",
               instruction->op->signature->name);
    else if (run->depth == 0)
        report_tensor_update(run, instruction, "the caller's tensor", false);
    else
        report(diagnostics, RULE_CHANGES_ARGUMENT, instruction->update->span,
               "'%s' may be the caller's list; change a copy from 'list(...)'",
               excerpt(run->aliases.arena, instruction->update->span));
}

/* One mistake would make many values stale, so a run reports only its first. */
static void check_read(Run *run, const Value *value) {
    const Instruction *missed = run->reports ? find_missed(run, value) : NULL;
    if (missed)
        report_missed(run, missed, value);
    run->reports &= !missed;
}

static void check_owned(Run *run, const Instruction *instruction, const Value *value) {
    if (!run->reports || !is_followed(run, value) || !state_of(run, value)->is_callers)
        return;
    report_callers(run, instruction);
    run->reports = false;
}

/* ---- Instructions ---- */

/* Whether this is the store of `xs[i] += y`, and no other item of `xs` is the same object. */
static bool stores_update(Run *run, const Instruction *instruction) {
    const Instruction *update =
        is_primitive(instruction, PRIMITIVE_SET) ? instruction->inputs.items[2]->instruction : NULL;
    const Instruction *load =
        update && update->update ? update->inputs.items[0]->instruction : NULL;
    const Value *list = load ? instruction->inputs.items[0] : NULL;
    return is_primitive(load, PRIMITIVE_GET) && load->inputs.items[0] == list &&
           is_followed(run, list) && !root_of(state_of(run, list)->object)->repeats;
}

static void check_reads(Run *run, const Instruction *instruction) {
    Mask ignored = stores_update(run, instruction) ? bit(0) : 0;
    if (run->depth == 0 && instruction->op)
        ignored = op_metadata_parameters(run->checker->spec, instruction->op);
    if (run->depth == 0 && instruction->kind == INSTRUCTION_PRIMITIVE &&
        primitive_class(instruction->primitive) == METADATA)
        return;
    for (int i = 0; i < instruction->inputs.count; i++)
        if (i >= 64 || !(ignored & bit(i)))
            check_read(run, instruction->inputs.items[i]);
}

static void follow_primitive(Run *run, const Instruction *instruction, const Value *output) {
    bool is_container = depth_of(output->type) > run->depth;
    State *state = &run->states[output->id];
    if (is_container && instruction->primitive == PRIMITIVE_LIST) {
        state->object = NULL;
        return;
    }
    bool passes_on = instruction->primitive == PRIMITIVE_GET ||
                     instruction->primitive == PRIMITIVE_CONVERT ||
                     instruction->primitive == PRIMITIVE_SELECT;
    for (int i = 0; (is_container || passes_on) && i < instruction->inputs.count; i++)
        (passes_on ? may_be : put_into)(run, state, instruction->inputs.items[i]);
    root_of(state->object)->repeats |= is_container && instruction->primitive == PRIMITIVE_REPEAT;
}

static void follow_call(Run *run, const Instruction *instruction, const Function *callee,
                        int result) {
    Summary summary = summarise(run->checker, callee, run->depth);
    int count = instruction->inputs.count;
    State *state = &run->states[instruction->outputs.items[result]->id];
    state->is_callers = callee->is_constant;
    for (int i = 0; summary && i < count + result; i++)
        if (summary[i] == summary[count + result])
            may_be(run, state,
                   i < count ? instruction->inputs.items[i]
                             : instruction->outputs.items[i - count]);
}

static void follow_output(Run *run, const Instruction *instruction, int result) {
    const Value *output = instruction->outputs.items[result];
    State *state = renew(run, output);
    const Op *op = instruction->op;
    if (instruction->kind == INSTRUCTION_PRIMITIVE) {
        follow_primitive(run, instruction, output);
        return;
    }
    if (op && return_of(op, result)->aliases) {
        for (int i = 0; i < instruction->inputs.count; i++)
            if (parameter_of(op, i)->aliases)
                may_be(run, state, instruction->inputs.items[i]);
    } else if (instruction->callee || (op && op->body && is_composite(op))) {
        follow_call(run, instruction, op ? op->body : instruction->callee, result);
    }
    root_of(state->object)->repeats |= depth_of(output->type) > run->depth;
}

static bool is_change_at(const Instruction *instruction, void *depth) {
    return instruction->mutates ? *(int *)depth == 0
                                : instruction->update &&
                                      depth_of(instruction->inputs.items[0]->type) == *(int *)depth;
}

static void visit_plain(Run *run, const Instruction *instruction) {
    check_reads(run, instruction);
    bool changes = is_change_at(instruction, &run->depth);
    for (int i = 0; changes && instruction->mutates && i < instruction->inputs.count; i++)
        if (parameter_of(instruction->op, i)->is_mutable && !run->may_change_arguments)
            check_owned(run, instruction, instruction->inputs.items[i]);
    if (changes && instruction->update && is_followed(run, instruction->inputs.items[0])) {
        check_owned(run, instruction, instruction->inputs.items[0]);
        update_object(&run->aliases, state_of(run, instruction->inputs.items[0])->object,
                      instruction);
    }
    for (int i = 0; i < instruction->outputs.count; i++)
        if (is_followed(run, instruction->outputs.items[i]))
            follow_output(run, instruction, i);
}

static void visit_block(Run *run, const Block *block);

static const Instruction **find_all_missed(const Run *run, Values values) {
    const Instruction **missed = NEW_ARRAY(run->aliases.arena, const Instruction *, values.count);
    for (int i = 0; i < values.count && run->budget >= 0; i++)
        missed[i] = find_missed(run, values.items[i]);
    return missed;
}

/* Makes each output of a branch or a loop either of two values. `missed` is what the first ones
 * had missed on their own path. */
static void join(Run *run, const Instruction *instruction, Values first, const Instruction **missed,
                 Values second) {
    if (run->budget < 0)
        return;
    State *joined = NEW_ARRAY(run->aliases.arena, State, first.count);
    for (int i = 0; i < first.count; i++) {
        if (!is_followed(run, instruction->outputs.items[i]))
            continue;
        joined[i] = (State){.object = new_object(&run->aliases),
                            .born = ++run->aliases.clock,
                            .missed = missed[i] ? missed[i] : find_missed(run, second.items[i])};
        may_be(run, &joined[i], first.items[i]);
        may_be(run, &joined[i], second.items[i]);
    }
    for (int i = 0; i < first.count; i++)
        run->states[instruction->outputs.items[i]->id] = joined[i];
}

static void visit_branch(Run *run, const Instruction *instruction) {
    int first_update = run->aliases.log.count;
    visit_block(run, &instruction->blocks[0]);
    const Instruction **missed = find_all_missed(run, instruction->blocks[0].results);
    Undos undone = undo_updates(&run->aliases, first_update);
    visit_block(run, &instruction->blocks[1]);
    join(run, instruction, instruction->blocks[0].results, missed, instruction->blocks[1].results);
    redo_updates(&run->aliases, undone);
}

static int count_callers(const Run *run, Values values) {
    int count = 0;
    EACH(value, values)
        count += run->states[value->id].is_callers;
    return count;
}

/* The first round finds which variables come to share objects, and the second what that does. Any
 * more pass the caller's objects on from one variable to the next. */
static void visit_loop(Run *run, const Instruction *instruction) {
    const Instruction **missed = find_all_missed(run, instruction->inputs);
    join(run, instruction, instruction->inputs, missed, instruction->inputs);
    int rounds =
        run->reports && find_within((Instruction *)instruction, is_change_at, &run->depth) ? 2 : 1;
    for (; rounds > 0 && run->budget >= 0; rounds--) {
        int callers = count_callers(run, instruction->outputs);
        visit_block(run, &instruction->blocks[0]);
        visit_block(run, &instruction->blocks[1]);
        join(run, instruction, instruction->outputs, missed, instruction->blocks[1].results);
        rounds += rounds == 1 && run->reports && count_callers(run, instruction->outputs) > callers;
    }
}

static void visit_block(Run *run, const Block *block) {
    EACH(instruction, block->instructions) {
        if (--run->budget < 0)
            return;
        if (instruction->kind == INSTRUCTION_IF)
            visit_branch(run, instruction);
        else if (instruction->kind == INSTRUCTION_LOOP)
            visit_loop(run, instruction);
        else
            visit_plain(run, instruction);
    }
}

/* ---- Functions ---- */

/* False if its loops nest too deeply. */
static bool visit_function(Run *run, const Function *function) {
    Arena *arena = run->checker->spec->arena;
    run->aliases.arena = arena;
    run->budget = 1000000 + 16L * function->value_count;
    run->states = NEW_ARRAY(arena, State, function->value_count);
    EACH(parameter, function->parameters)
        renew(run, parameter)->is_callers = true;
    visit_block(run, &function->body);
    return run->budget >= 0;
}

/* NULL in a recursion, which is reported elsewhere. */
static Summary summarise(Checker *checker, const Function *function, int depth) {
    Arena *arena = checker->spec->arena;
    Map *summaries = &checker->summaries[depth];
    void *known = map_get(summaries, function);
    if (known)
        return known == checker ? NULL : known;
    map_set(arena, summaries, function, checker);
    Run run = {.checker = checker, .depth = depth};
    bool is_known = visit_function(&run, function);
    Values parameters = function->parameters;
    int count = parameters.count + function->body.results.count;
    int *summary = NEW_ARRAY(arena, int, count + 1);
    Object **objects = NEW_ARRAY(arena, Object *, count);
    for (int i = 0; is_known && i < count; i++) {
        const Value *value = i < parameters.count
                                 ? parameters.items[i]
                                 : function->body.results.items[i - parameters.count];
        objects[i] =
            is_followed(&run, value) ? state_of(&run, value)->object : new_object(&run.aliases);
    }
    for (int i = 0; is_known && i < count; i++)
        while (root_of(objects[summary[i]]) != root_of(objects[i]))
            summary[i]++;
    map_set(arena, summaries, function, summary);
    return summary;
}

static void check_function(Checker *checker, const Function *function, bool may_change_arguments) {
    for (int depth = 0; function && depth <= DEEPEST; depth++) {
        const Instruction *change = find_instruction(&function->body, is_change_at, &depth);
        if (!change)
            continue;
        Run run = {.checker = checker,
                   .depth = depth,
                   .reports = true,
                   .may_change_arguments = may_change_arguments};
        if (!visit_function(&run, function)) {
            report(checker->spec->diagnostics, RULE_LIMIT_EXCEEDED, change->span,
                   "this function's loops nest too deeply to tell who can see this change");
            return;
        }
        EACH(result, function->body.results)
            check_read(&run, result);
    }
}

void lint_scripts(Spec *spec) {
    Checker checker = {.spec = spec};
    EACH(script, spec->scripts) {
        const Signature *signature = &script->definition->signature;
        set_subject(spec, signature->name, signature->name_span);
        check_function(&checker, script->function, script->op && changes_an_argument(script->op));
        check_function(&checker, script->closure.lifted, false);
    }
}

void lint_changes_in_formulas(Spec *spec) {
    Checker checker = {.spec = spec};
    EACH(derivative, spec->derivatives) {
        set_subject(spec, op_name(derivative->op), derivative->span);
        EACH(formula, derivative->gradients)
            check_function(&checker, formula->text ? formula->function : NULL, false);
        EACH(formula, derivative->tangents)
            check_function(&checker, formula->function, false);
    }
}
