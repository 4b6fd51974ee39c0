/* Forward mode: the tangents of the taped calls, from the first to the last. */
#include "trace/tracer.h"

/* The maps go from identities to tangents. */
static void push_tape(Tracer *tracer, Tape tape, Map *tangents);

static Tensor *tangent_of(const Map *tangents, const Tensor *tensor) {
    return tensor && tensor->identity ? map_get(tangents, tensor->identity) : NULL;
}

static Tensor *tangent_or_zeros(Tracer *tracer, const Map *tangents, const Tensor *tensor) {
    Tensor *tangent = tangent_of(tangents, tensor);
    return tangent ? tangent : zeros_like(tracer, tensor);
}

/* A step may be gone through again, so no tangent must take the place of an earlier one. */
static void set_tangent(Tracer *tracer, Map *tangents, const Tensor *tensor, Tensor *tangent) {
    if (tangent && tensor->identity)
        tangent =
            tangent->is_absent ? NULL : frozen(tracer, spread_tangent(tracer, tangent, tensor));
    if (tensor->identity)
        map_set(tracer->arena, tangents, tensor->identity, tangent);
}

/* ---- Calls ---- */

static Datum tangent_datum(Tracer *tracer, const Map *tangents, Datum input, bool *is_moving) {
    if (input.kind == DATUM_TENSOR) {
        Tensor *tangent = tangent_of(tangents, input.tensor);
        *is_moving |= tangent != NULL;
        return tensor_of(tangent ? tangent : absent_like(tracer, input.tensor));
    }
    Data items = items_of(tracer, input);
    Data mapped = {0};
    EACH(item, items)
        PUSH(tracer->arena, mapped, tangent_datum(tracer, tangents, item, is_moving));
    return input.kind == DATUM_LIST ? list_datum(tracer, mapped) : input;
}

static void attach(Tracer *tracer, Map *tangents, Datum output, Datum tangent) {
    if (output.kind == DATUM_TENSOR)
        set_tangent(tracer, tangents, output.tensor,
                    tangent.kind == DATUM_TENSOR ? tangent.tensor : NULL);
    Data outputs = items_of(tracer, output);
    Data items = items_of(tracer, tangent);
    for (int i = 0; i < outputs.count; i++)
        attach(tracer, tangents, outputs.items[i],
               i < items.count ? items.items[i] : (Datum){.kind = DATUM_NONE});
}

static Tensor *zero_leaf(Tracer *tracer, Tensor *model) {
    return model->identity ? new_leaf(tracer, zeros_like(tracer, model))
                           : absent_like(tracer, model);
}

/* Where a tangent could not be made ahead of time: the gradient formulas are linear, so their own
 * gradient, at any point, is their transpose. */
static void transpose_gradients(Tracer *tracer, const TapeStep *step, Mask moving, Data given,
                                Map *tangents) {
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
        set_tangent(tracer, tangents, outputs.items[i], results.items[i]);
}

/* One datum for each result. */
static Data run_tangents(Tracer *tracer, const TapeStep *step, const Program *program, Data given) {
    const Derivative *entry = step->op->derivative;
    Data frame = {0};
    for (int i = 0; i < step->inputs.count; i++)
        PUSH(tracer->arena, frame,
             (program->jvp_kind == JVP_ITSELF && entry->inputs & bit(i) ? given : step->inputs)
                 .items[i]);
    if (program->jvp_kind == JVP_ITSELF) {
        /* A view that the argument's strides allow need not be one that its tangent's do. */
        if (returns_a_view(step->op) && !is_contiguous_tensor(frame.items[0].tensor))
            frame.items[0].tensor = TRACE(tracer, "clone", frame.items[0]);
        return trace_op(tracer, step->op, frame);
    }
    EACH(output, step->outputs)
        PUSH(tracer->arena, frame, output);
    EACH(tangent, given)
        PUSH(tracer->arena, frame, tangent);
    Data results = run_traced(tracer, program->jvp, frame);
    Data all = {0};
    for (int i = 0, next = 0; i < step->outputs.count; i++)
        PUSH(tracer->arena, all,
             entry->outputs & bit(i) ? results.items[next++] : (Datum){.kind = DATUM_NONE});
    return all;
}

static void push_call(Tracer *tracer, const TapeStep *step, Map *tangents) {
    Mask moving = 0;
    Data given = {0};
    EACH(input, step->inputs) {
        bool is_moving = false;
        PUSH(tracer->arena, given, tangent_datum(tracer, tangents, input, &is_moving));
        moving |= is_moving ? bit(given.count - 1) : 0;
    }
    moving &= active_arguments(tracer, step->op, step->inputs);
    const Program *program = moving ? entry_for(tracer, step, moving) : NULL;
    if (program && program->jvp_kind == JVP_UNKNOWN) {
        transpose_gradients(tracer, step, moving, given, tangents);
        return;
    }
    Data results = program ? run_tangents(tracer, step, program, given) : (Data){0};
    for (int i = 0; i < step->outputs.count; i++)
        attach(tracer, tangents, step->outputs.items[i],
               program ? results.items[i] : (Datum){.kind = DATUM_NONE});
}

/* ---- Branches ---- */

static void push_branch(Tracer *tracer, const Branch *primal, Map *tangents) {
    Branch *branch = open_branch(tracer, primal->condition);
    Tensors sides[2] = {{0}, {0}};
    for (int side = 0; side < 2; side++) {
        enter_branch(tracer, branch, side);
        append_steps(tracer, primal->sides[side]);
        push_tape(tracer, primal->sides[side], tangents);
        EACH(merge, primal->merges)
            PUSH(tracer->arena, sides[side], tangent_of(tangents, merge.sides[side]));
        leave_branch(tracer, branch, side);
    }
    for (int i = 0; i < primal->merges.count; i++) {
        const Tensor *merged = primal->merges.items[i].merged;
        Tensor *pair[] = {sides[0].items[i], sides[1].items[i]};
        bool is_moving = pair[0] || pair[1];
        for (int side = 0; is_moving && side < 2; side++)
            pair[side] = pair[side] ? pair[side] : zeros_like(tracer, merged);
        set_tangent(tracer, tangents, merged,
                    is_moving ? merge_tensors(tracer, branch, pair[0], pair[1]) : NULL);
    }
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

/* Returns whether a tangent has reached a passage that was not known to move. */
static bool push_step(Tracer *tracer, const Scan *primal, Scan *scan, Tensor **firsts,
                      Map *tangents) {
    for (int i = 0; i < primal->passages.count; i++) {
        const Tensor *carried = primal->passages.items[i].carried;
        Tensor *tangent = firsts[i] ? new_carried(tracer, scan, carried, true) : NULL;
        set_tangent(tracer, tangents, carried, tangent);
        if (!tangent)
            continue;
        tangent->storage->name = carried->storage->name
                                     ? concatenate(tracer->arena, carried->storage->name, "_t")
                                     : NULL;
        PUSH(tracer->arena, scan->passages, (Passage){.first = firsts[i], .carried = tangent});
    }
    push_tape(tracer, primal->tape, tangents);
    bool has_grown = false;
    for (int i = 0, own = scan->old_passages; i < primal->passages.count; i++) {
        const Tensor *next = primal->passages.items[i].next;
        has_grown |= !firsts[i] && tangent_of(tangents, next);
        if (firsts[i])
            scan->passages.items[own++].next = tangent_or_zeros(tracer, tangents, next);
        else if (tangent_of(tangents, next))
            firsts[i] = zeros_like(tracer, next);
    }
    return has_grown;
}

static void push_scan(Tracer *tracer, const Scan *primal, Map *tangents) {
    Tensor **firsts = NEW_ARRAY(tracer->arena, Tensor *, primal->passages.count);
    for (int i = 0; i < primal->passages.count; i++)
        firsts[i] = tangent_of(tangents, primal->passages.items[i].first);
    Bookmark mark = bookmark(tracer);
    Scan *scan = open_tangent_scan(tracer, primal);
    while (push_step(tracer, primal, scan, firsts, tangents)) {
        go_back(tracer, mark);
        scan = open_tangent_scan(tracer, primal);
    }
    Ints rows = {0};
    EACH(stacking, primal->stackings) {
        Tensor *row = tangent_of(tangents, stacking.row);
        PUSH(tracer->arena, rows, row ? scan->stackings.count : -1);
        if (row)
            PUSH(tracer->arena, scan->stackings, (Stacking){row, NULL});
    }
    close_scan(tracer, scan);
    for (int i = 0, own = scan->old_passages; i < primal->passages.count; i++)
        set_tangent(tracer, tangents, primal->passages.items[i].final,
                    firsts[i] ? scan->passages.items[own++].final : NULL);
    for (int i = 0; i < rows.count; i++)
        set_tangent(tracer, tangents, primal->stackings.items[i].stack,
                    rows.items[i] < 0 ? NULL : scan->stackings.items[rows.items[i]].stack);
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
        set_tangent(tracer, &tangents, trace->inputs.items[i], given.items[i]);
    push_tape(tracer, trace->tape, &tangents);
    Tensors results = {0};
    EACH(output, trace->outputs)
        PUSH(tracer->arena, results,
             TRACE(tracer, "clone", tensor_of(tangent_or_zeros(tracer, &tangents, output))));
    return results;
}
