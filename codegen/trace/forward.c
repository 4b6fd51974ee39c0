/* Forward mode: the tangents of the taped calls, from the first to the last. */
#include "trace/tracer.h"

/* The maps go from identities to tangents. */
static void push_tape(Tracer *tracer, Tape tape, Map *tangents);

static void set_tangent(Tracer *tracer, Map *tangents, const Tensor *tensor, Arrival tangent) {
    if (tensor->identity && tangent.tensor && !tangent.tensor->is_absent)
        tangent.tensor = spread_tangent(tracer, tangent.tensor, tensor);
    set_arrival(tracer, tangents, tensor, tangent);
}

/* ---- Calls ---- */

/* A call's tangent has a term for the arguments whose tangents arrive together. A linear op takes
 * zeros to zeros, so it has one term, from settled tangents. */
static Datum tangent_datum(Tracer *tracer, const Map *tangents, Datum input, Arrival term,
                           bool *is_moving) {
    if (input.kind == DATUM_TENSOR) {
        Arrival tangent = find_arrival(tracer, tangents, input.tensor);
        if (!tangent.tensor || (!term.is_settled && tangent.when != term.when))
            return tensor_of(absent_like(tracer, input.tensor));
        *is_moving = true;
        return tensor_of(term.is_settled ? settled(tracer, tangent, NULL) : tangent.tensor);
    }
    Data items = items_of(tracer, input);
    Data mapped = {0};
    EACH(item, items)
        PUSH(tracer->arena, mapped, tangent_datum(tracer, tangents, item, term, is_moving));
    return input.kind == DATUM_LIST ? list_datum(tracer, mapped) : input;
}

static void attach(Tracer *tracer, Map *tangents, Datum output, Datum tangent, Arrival term) {
    if (output.kind == DATUM_TENSOR && output.tensor->identity && is_present(tangent)) {
        term.tensor = spread_tangent(tracer, tangent.tensor, output.tensor);
        set_tangent(tracer, tangents, output.tensor,
                    add_arrivals(tracer, find_arrival(tracer, tangents, output.tensor), term));
    }
    Data outputs = items_of(tracer, output);
    Data items = items_of(tracer, tangent);
    for (int i = 0; i < outputs.count && i < items.count; i++)
        attach(tracer, tangents, outputs.items[i], items.items[i], term);
}

static Tensor *zero_leaf(Tracer *tracer, Tensor *model) {
    return model->identity ? new_leaf(tracer, zeros_like(tracer, model))
                           : absent_like(tracer, model);
}

/* Where a tangent could not be made ahead of time: the gradient formulas are linear, so their own
 * gradient, at any point, is their transpose. */
static void transpose_gradients(Tracer *tracer, const TapeStep *step, Mask moving, Data given,
                                Map *tangents, Arrival term) {
    Trace trace = {0};
    Tensors outputs = {0};
    Data seeds = {0};
    EACH(output, step->outputs) {
        PUSH(tracer->arena, seeds, map_tensors(tracer, output, zero_leaf));
        Tensors own[] = {tensors_in(tracer, output), tensors_in(tracer, LAST(seeds))};
        for (int i = 0; i < own[0].count; i++) {
            PUSH(tracer->arena, outputs, own[0].items[i]);
            PUSH(tracer->arena, trace.inputs, own[1].items[i]);
        }
    }
    int first = tracer->context.tape->count;
    Data gradients = run_gradients(tracer, step, moving, seeds);
    Tensors weights = {0};
    for (int i = 0; i < gradients.count; i++) {
        bool is_list = gradients.items[i].kind == DATUM_LIST;
        Data own[] = {is_list ? items_of(tracer, gradients.items[i]) : DATA(gradients.items[i]),
                      is_list ? items_of(tracer, given.items[i]) : DATA(given.items[i])};
        for (int item = 0; item < own[0].count && item < own[1].count; item++) {
            if (!is_present(own[0].items[item]) || !is_present(own[1].items[item]))
                continue;
            PUSH(tracer->arena, trace.outputs, own[0].items[item].tensor);
            PUSH(tracer->arena, weights, own[1].items[item].tensor);
        }
    }
    trace.tape = steps_since(tracer, first);
    for (int i = 0; i < weights.count; i++)
        weights.items[i] = spread_tangent(tracer, weights.items[i], trace.outputs.items[i]);
    Tensors results = pull_back(tracer, &trace, weights);
    for (int i = 0; i < outputs.count; i++)
        attach(tracer, tangents, tensor_of(outputs.items[i]), tensor_of(results.items[i]), term);
}

/* One datum for each result. */
static Data run_tangents(Tracer *tracer, const TapeStep *step, const Program *program, Data given) {
    const Derivative *entry = step->op->derivative;
    Data operands = {0};
    for (int i = 0; i < step->inputs.count; i++)
        PUSH(tracer->arena, operands,
             (program->jvp_kind == JVP_ITSELF && entry->inputs & bit(i) ? given : step->inputs)
                 .items[i]);
    if (program->jvp_kind == JVP_ITSELF) {
        /* A view that the argument's strides allow need not be one that its tangent's do. */
        if (returns_a_view(step->op) && !is_contiguous_tensor(operands.items[0].tensor))
            operands.items[0].tensor = TRACE(tracer, "clone", operands.items[0]);
        return trace_op(tracer, step->op, operands);
    }
    EACH(output, step->outputs)
        PUSH(tracer->arena, operands, output);
    EACH(tangent, given)
        PUSH(tracer->arena, operands, tangent);
    Data results = run_traced(tracer, program->jvp, operands);
    Data all = {0};
    for (int i = 0, next = 0; i < step->outputs.count; i++)
        PUSH(tracer->arena, all,
             entry->outputs & bit(i) ? results.items[next++] : (Datum){.kind = DATUM_NONE});
    return all;
}

static void push_term(Tracer *tracer, const TapeStep *step, Map *tangents, Arrival term) {
    Mask moving = 0;
    Data given = {0};
    EACH(input, step->inputs) {
        bool is_moving = false;
        PUSH(tracer->arena, given, tangent_datum(tracer, tangents, input, term, &is_moving));
        moving |= is_moving ? bit(given.count - 1) : 0;
    }
    moving &= active_arguments(tracer, step->op, step->inputs);
    if (!moving)
        return;
    Branch *guard = open_guard(tracer, term.when);
    const Program *program = entry_for(tracer, step, moving);
    Data results = {0};
    if (program->jvp_kind == JVP_UNKNOWN)
        transpose_gradients(tracer, step, moving, given, tangents, term);
    else
        results = run_tangents(tracer, step, program, given);
    close_guard(tracer, guard);
    for (int i = 0; i < results.count; i++)
        attach(tracer, tangents, step->outputs.items[i], results.items[i], term);
}

static void push_call(Tracer *tracer, const TapeStep *step, Map *tangents) {
    /* A step may be gone through again, and its earlier tangents must not count. */
    EACH(output, step->outputs) {
        Tensors tensors = tensors_in(tracer, output);
        EACH(tensor, tensors)
            set_tangent(tracer, tangents, tensor, arrival_of(tracer, NULL));
    }
    bool is_linear = program_of(tracer, step->op)->jvp_kind == JVP_ITSELF;
    Scalars terms = {0};
    EACH(input, step->inputs) {
        Tensors tensors = tensors_in(tracer, input);
        EACH(tensor, tensors) {
            Arrival tangent = find_arrival(tracer, tangents, tensor);
            if (step->row && tangent.when_by_row)
                tangent.when = element_of(tracer, tangent.when_by_row, &step->row);
            bool is_new = tangent.tensor;
            EACH(known, terms)
                is_new &= known != tangent.when;
            if (is_linear && terms.count)
                terms.items[0] = either_arrives(tracer, terms.items[0], tangent.when);
            else if (is_new)
                PUSH(tracer->arena, terms, tangent.when);
        }
    }
    EACH(when, terms)
        push_term(tracer, step, tangents, (Arrival){.when = when, .is_settled = is_linear});
}

/* ---- Branches ---- */

static void push_branch(Tracer *tracer, const Branch *primal, Map *tangents) {
    Branch *branch = open_branch(tracer, primal->condition);
    VECTOR(Arrival) sides[2] = {{0}, {0}};
    for (int side = 0; side < 2; side++) {
        enter_branch(tracer, branch, side);
        append_steps(tracer, primal->sides[side]);
        push_tape(tracer, primal->sides[side], tangents);
        EACH(merge, primal->merges)
            PUSH(tracer->arena, sides[side],
                 settled_arrival(tracer, find_arrival(tracer, tangents, merge.sides[side])));
        leave_branch(tracer, branch, side);
    }
    for (int i = 0; i < primal->merges.count; i++)
        set_tangent(tracer, tangents, primal->merges.items[i].merged,
                    merge_arrivals(tracer, branch, sides[0].items[i], sides[1].items[i]));
    close_branch(tracer, branch);
}

/* ---- Loops ---- */

/* Outside all loops the tangents join the loop itself, so that it runs once. */
static Scan *open_tangent_scan(Tracer *tracer, const Scan *primal) {
    Recurrence *recurrence = primal->recurrence;
    if (tracer->context.scan || primal->outside.scan) {
        recurrence =
            new_recurrence(tracer, recurrence->counter, primal->steps, recurrence->is_reversed);
        EACH(carry, primal->recurrence->carries)
            PUSH(tracer->arena, recurrence->carries, carry);
    }
    Scan *scan = open_scan(tracer, recurrence);
    scan->steps = primal->steps;
    EACH(passage, primal->passages)
        PUSH(tracer->arena, scan->passages, passage);
    EACH(excerpt, primal->excerpts)
        PUSH(tracer->arena, scan->excerpts, excerpt);
    scan->old_passages = scan->passages.count;
    append_steps(tracer, primal->tape);
    return scan;
}

/* Returns whether a tangent has come or stayed away in a way that was not foreseen. */
static bool push_step(Tracer *tracer, const Scan *primal, Scan *scan, Relay *relays,
                      Map *tangents) {
    for (int i = 0; i < primal->passages.count; i++) {
        const char *name = relays[i].model->storage->name;
        set_tangent(tracer, tangents, relays[i].model,
                    enter_relay(tracer, scan, &relays[i],
                                name ? concatenate(tracer->arena, name, "_t") : NULL));
    }
    push_tape(tracer, primal->tape, tangents);
    bool has_changed = false;
    for (int i = 0; i < primal->passages.count; i++)
        has_changed |= leave_relay(tracer, scan, &relays[i],
                                   find_arrival(tracer, tangents, primal->passages.items[i].next));
    return has_changed;
}

static void push_scan(Tracer *tracer, const Scan *primal, Map *tangents) {
    Relay *relays = NEW_ARRAY(tracer->arena, Relay, primal->passages.count);
    for (int i = 0; i < primal->passages.count; i++)
        relays[i] =
            (Relay){.model = primal->passages.items[i].carried,
                    .first = find_arrival(tracer, tangents, primal->passages.items[i].first)};
    Bookmark mark = bookmark(tracer);
    Scan *scan = open_tangent_scan(tracer, primal);
    while (push_step(tracer, primal, scan, relays, tangents)) {
        go_back(tracer, mark);
        scan = open_tangent_scan(tracer, primal);
    }
    Ints rows = {0};
    EACH(stacking, primal->stackings) {
        Arrival row = find_arrival(tracer, tangents, stacking.row);
        PUSH(tracer->arena, rows, row.tensor ? scan->stackings.count : -1);
        if (!row.tensor)
            continue;
        PUSH(tracer->arena, scan->stackings, (Stacking){settled(tracer, row, NULL), NULL});
        PUSH(tracer->arena, scan->stackings, (Stacking){flag_tensor(tracer, row.when), NULL});
    }
    close_scan(tracer, scan);
    for (int i = 0; i < primal->passages.count; i++)
        set_tangent(tracer, tangents, primal->passages.items[i].final,
                    finish_relay(tracer, scan, &relays[i]));
    for (int i = 0; i < rows.count; i++) {
        const Stacking *own = rows.items[i] < 0 ? NULL : &scan->stackings.items[rows.items[i]];
        Arrival stack = arrival_of(tracer, own ? own[0].stack : NULL);
        if (own && !is_known(element_of(tracer, own[1].row, NULL)))
            stack.when_by_row = own[1].stack;
        set_tangent(tracer, tangents, primal->stackings.items[i].stack, stack);
    }
}

static void push_tape(Tracer *tracer, Tape tape, Map *tangents) {
    Context caller = tracer->context;
    EACH(step, tape) {
        if (step->op)
            push_call(tracer, step, tangents);
        else if (step->branch)
            push_branch(tracer, step->branch, tangents);
        else
            push_scan(tracer, step->scan, tangents);
    }
    tracer->context.place = caller.place;
    tracer->context.doing = caller.doing;
}

Tensors push_forward(Tracer *tracer, const Trace *trace, Tensors given) {
    Map tangents = {0};
    for (int i = 0; i < given.count; i++)
        set_tangent(tracer, &tangents, trace->inputs.items[i], arrival_of(tracer, given.items[i]));
    push_tape(tracer, trace->tape, &tangents);
    Tensors results = {0};
    EACH(output, trace->outputs)
        PUSH(tracer->arena, results,
             TRACE(tracer, "clone",
                   tensor_of(settled(tracer, find_arrival(tracer, &tangents, output), output))));
    return results;
}
