/* Reverse mode: the entries of the taped calls, from the last to the first. What they call is taped
 * in its turn, so the result can be differentiated again. */
#include "trace/tracer.h"

typedef struct {
    Map sums; /* from identities */
    VECTOR(const Tensor *) keys;
} Adjoints;

static void sweep_tape(Tracer *tracer, Tape tape, Adjoints *adjoints);

static void add_adjoint(Tracer *tracer, Adjoints *adjoints, const Tensor *tensor,
                        Tensor *gradient) {
    const Tensor *identity = tensor ? tensor->identity : NULL;
    if (!identity || !gradient || gradient->is_absent)
        return;
    gradient = fit_gradient(tracer, gradient, identity->dtype, identity->shape);
    Tensor *sum = map_get(&adjoints->sums, identity);
    if (sum)
        gradient = TRACE(tracer, "add.Tensor", tensor_of(sum), tensor_of(gradient));
    else
        PUSH(tracer->arena, adjoints->keys, identity);
    map_set(tracer->arena, &adjoints->sums, identity, frozen(tracer, gradient));
}

/* NULL if nothing has reached it. */
static Tensor *take_adjoint(Tracer *tracer, Adjoints *adjoints, const Tensor *tensor) {
    Tensor *sum = tensor->identity ? map_get(&adjoints->sums, tensor->identity) : NULL;
    if (sum)
        map_set(tracer->arena, &adjoints->sums, tensor->identity, NULL);
    return sum;
}

static Tensor *or_zeros(Tracer *tracer, Tensor *tensor, const Tensor *model) {
    return tensor ? tensor : zeros_like(tracer, model);
}

/* ---- Calls ---- */

Data run_gradients(Tracer *tracer, const TapeStep *step, Mask wanted, Data seeds) {
    const Program *program = entry_for(tracer, step, wanted);
    Data frame = {0};
    const Data parts[] = {step->inputs, step->outputs, seeds};
    for (int i = 0; i < COUNT_OF(parts); i++)
        EACH(datum, parts[i])
            PUSH(tracer->arena, frame, datum);
    for (int i = 0; i < step->inputs.count; i++)
        PUSH(tracer->arena, frame, number_of(truth_scalar(tracer->graph, wanted & bit(i))));
    Data results = run_traced(tracer, program->vjp, frame);
    Data gradients = {0};
    for (int i = 0, next = 0; i < step->inputs.count; i++) {
        Datum gradient = step->op->derivative->inputs & bit(i) ? results.items[next++]
                                                               : (Datum){.kind = DATUM_UNSET};
        PUSH(tracer->arena, gradients, wanted & bit(i) ? gradient : (Datum){.kind = DATUM_UNSET});
    }
    return gradients;
}

static Datum take_seed(Tracer *tracer, Adjoints *adjoints, Datum output, bool *is_reached) {
    if (output.kind == DATUM_TENSOR) {
        Tensor *gradient = take_adjoint(tracer, adjoints, output.tensor);
        *is_reached |= gradient != NULL;
        return tensor_of(gradient ? gradient : absent_like(tracer, output.tensor));
    }
    Data items = items_of(tracer, output);
    Data seeds = {0};
    EACH(item, items)
        PUSH(tracer->arena, seeds, take_seed(tracer, adjoints, item, is_reached));
    return output.kind == DATUM_LIST ? list_datum(tracer, seeds) : output;
}

static void send_gradient(Tracer *tracer, Adjoints *adjoints, Datum input, Datum gradient) {
    if (input.kind == DATUM_TENSOR && gradient.kind == DATUM_TENSOR)
        add_adjoint(tracer, adjoints, input.tensor, gradient.tensor);
    Data inputs = items_of(tracer, input);
    Data gradients = items_of(tracer, gradient);
    for (int i = 0; i < inputs.count && i < gradients.count; i++)
        send_gradient(tracer, adjoints, inputs.items[i], gradients.items[i]);
}

static void reverse_call(Tracer *tracer, const TapeStep *step, Adjoints *adjoints) {
    bool is_reached = false;
    Data seeds = {0};
    EACH(output, step->outputs)
        PUSH(tracer->arena, seeds, take_seed(tracer, adjoints, output, &is_reached));
    if (!is_reached)
        return;
    Data gradients =
        run_gradients(tracer, step, active_arguments(tracer, step->op, step->inputs), seeds);
    for (int i = 0; i < gradients.count; i++)
        send_gradient(tracer, adjoints, step->inputs.items[i], gradients.items[i]);
}

/* ---- Branches. Each new side starts with the old one's steps, as its formulas read their results.
 */

static void reverse_branch(Tracer *tracer, const Branch *forward, Adjoints *adjoints) {
    Tensors seeds = {0};
    EACH(merge, forward->merges)
        PUSH(tracer->arena, seeds, take_adjoint(tracer, adjoints, merge.merged));
    Branch *branch = open_branch(tracer, forward->condition);
    Adjoints sides[2] = {{.sums = {0}}, {.sums = {0}}};
    for (int side = 0; side < 2; side++) {
        enter_branch(tracer, branch, side);
        append_steps(tracer, forward->sides[side]);
        for (int i = 0; i < seeds.count; i++)
            add_adjoint(tracer, &sides[side], forward->merges.items[i].sides[side], seeds.items[i]);
        sweep_tape(tracer, forward->sides[side], &sides[side]);
        leave_branch(tracer, branch, side);
    }
    VECTOR(Stacking) found = {0};
    for (int side = 0; side < 2; side++) {
        EACH(key, sides[side].keys) {
            Tensor *if_true = take_adjoint(tracer, &sides[0], key);
            Tensor *if_false = take_adjoint(tracer, &sides[1], key);
            if (if_true || if_false)
                PUSH(tracer->arena, found,
                     (Stacking){(Tensor *)key,
                                merge_tensors(tracer, branch, or_zeros(tracer, if_true, key),
                                              or_zeros(tracer, if_false, key))});
        }
    }
    close_branch(tracer, branch);
    EACH(pair, found)
        add_adjoint(tracer, adjoints, pair.row, pair.stack);
}

/* ---- Loops. The backward loop reads what each step started with, and runs the step again. ---- */

typedef struct {
    Scan *forward;
    Tensor **final_seeds; /* for each passage; NULL for one that no gradient passes through */
    Tensor **stack_seeds;
    Tensors outer; /* what the steps read from outside, and give a gradient to */
    Map outer_seeds;
} Reversal;

/* What the array was in the step of the forward loop that is being gone back over. */
static Carry recalled(Graph *graph, Recurrence *forward, Array *array) {
    Scalar *indices[MAX_AXES] = {forward->counter};
    for (int i = 0; i < array->shape.rank; i++)
        indices[i + 1] = axis_scalar(graph, i, array->shape.sizes[i]);
    Scalar *element = read_array(graph, stack_array(graph, forward, array), indices);
    return (Carry){array, formula_array(graph, array->shape, element), NULL};
}

static void recall_step(Tracer *tracer, Scan *forward, Recurrence *recurrence) {
    EACH(carry, forward->recurrence->carries)
        PUSH(tracer->arena, recurrence->carries,
             carry.next ? recalled(tracer->graph, forward->recurrence, carry.carried) : carry);
    EACH(excerpt, forward->excerpts)
        PUSH(tracer->arena, recurrence->carries,
             recalled(tracer->graph, forward->recurrence, excerpt));
    EACH(passage, forward->passages) {
        if (!passage.carried->identity)
            continue;
        Datum history = tensor_of(frozen(tracer, history_of(tracer, forward, passage.carried)));
        tape_step(tracer,
                  (TapeStep){.op = find_base_op(tracer->spec, "select.int"),
                             .inputs = items_of(
                                 tracer, list_datum(tracer, DATA(history, int_of(tracer, 0),
                                                                 number_of(recurrence->counter)))),
                             .outputs = only(tracer, tensor_of(passage.carried))});
    }
    append_steps(tracer, forward->tape);
}

static Tensor *add_passage(Tracer *tracer, Scan *scan, Tensor *first, const Tensor *model,
                           const char *name) {
    Tensor *carried = new_carried(tracer, scan, model, true);
    carried->storage->name = name ? concatenate(tracer->arena, "grad_", name) : "grad";
    PUSH(tracer->arena, scan->passages, (Passage){.first = first, .carried = carried});
    return carried;
}

/* Returns whether a gradient has reached something that was not foreseen. */
static bool reverse_step(Tracer *tracer, Reversal *reversal, Scan *scan, int stack_count) {
    const Scan *forward = reversal->forward;
    Adjoints adjoints = {0};
    EACH(tensor, reversal->outer)
        add_adjoint(tracer, &adjoints, tensor,
                    add_passage(tracer, scan, map_get(&reversal->outer_seeds, tensor), tensor,
                                tensor->storage->name));
    for (int i = 0; i < forward->passages.count; i++) {
        Passage passage = forward->passages.items[i];
        if (reversal->final_seeds[i])
            add_adjoint(tracer, &adjoints, passage.next,
                        add_passage(tracer, scan, reversal->final_seeds[i], passage.carried,
                                    passage.carried->storage->name));
    }
    for (int i = 0; i < stack_count; i++)
        if (reversal->stack_seeds[i])
            add_adjoint(tracer, &adjoints, forward->stackings.items[i].row,
                        TRACE(tracer, "select.int", tensor_of(reversal->stack_seeds[i]),
                              int_of(tracer, 0), number_of(scan->recurrence->counter)));
    sweep_tape(tracer, forward->tape, &adjoints);

    bool has_grown = false;
    Passage *passage = scan->passages.items;
    EACH(tensor, reversal->outer)
        passage++->next = take_adjoint(tracer, &adjoints, tensor);
    for (int i = 0; i < forward->passages.count; i++) {
        const Tensor *carried = forward->passages.items[i].carried;
        Tensor *gradient = take_adjoint(tracer, &adjoints, carried);
        has_grown |= gradient && !reversal->final_seeds[i];
        if (reversal->final_seeds[i])
            passage++->next = or_zeros(tracer, gradient, carried);
        else if (gradient)
            reversal->final_seeds[i] = zeros_like(tracer, carried);
    }
    EACH(key, adjoints.keys) {
        if (take_adjoint(tracer, &adjoints, key)) {
            PUSH(tracer->arena, reversal->outer, (Tensor *)key);
            has_grown = true;
        }
    }
    return has_grown;
}

static void reverse_scan(Tracer *tracer, Scan *forward, Adjoints *adjoints) {
    int stack_count = forward->stackings.count;
    Reversal reversal = {.forward = forward,
                         .final_seeds = NEW_ARRAY(tracer->arena, Tensor *, forward->passages.count),
                         .stack_seeds = NEW_ARRAY(tracer->arena, Tensor *, stack_count)};
    bool is_reached = false;
    for (int i = 0; i < forward->passages.count; i++)
        is_reached |= !!(reversal.final_seeds[i] =
                             take_adjoint(tracer, adjoints, forward->passages.items[i].final));
    for (int i = 0; i < stack_count; i++)
        is_reached |= !!(reversal.stack_seeds[i] =
                             take_adjoint(tracer, adjoints, forward->stackings.items[i].stack));
    if (!is_reached)
        return;
    Scan *scan = NULL;
    for (Bookmark mark = bookmark(tracer);; go_back(tracer, mark)) {
        EACH(tensor, reversal.outer)
            if (!map_get(&reversal.outer_seeds, tensor))
                map_set(tracer->arena, &reversal.outer_seeds, tensor,
                        or_zeros(tracer, take_adjoint(tracer, adjoints, tensor), tensor));
        scan = open_scan(tracer, new_recurrence(tracer, forward->recurrence->counter,
                                                forward->steps, !forward->recurrence->is_reversed));
        recall_step(tracer, forward, scan->recurrence);
        if (!reverse_step(tracer, &reversal, scan, stack_count))
            break;
    }
    close_scan(tracer, scan);
    const Passage *passage = scan->passages.items;
    EACH(tensor, reversal.outer)
        add_adjoint(tracer, adjoints, tensor, passage++->final);
    for (int i = 0; i < forward->passages.count; i++)
        if (reversal.final_seeds[i])
            add_adjoint(tracer, adjoints, forward->passages.items[i].first, passage++->final);
}

static void sweep_tape(Tracer *tracer, Tape tape, Adjoints *adjoints) {
    Context caller = tracer->context;
    for (int i = tape.count - 1; i >= 0; i--) {
        const TapeStep *step = tape.items[i];
        if (step->op)
            reverse_call(tracer, step, adjoints);
        else if (step->branch)
            reverse_branch(tracer, step->branch, adjoints);
        else
            reverse_scan(tracer, step->scan, adjoints);
    }
    tracer->context.place = caller.place;
    tracer->context.doing = caller.doing;
}

Tensors pull_back(Tracer *tracer, const Trace *trace, Tensors gradients) {
    Adjoints adjoints = {0};
    for (int i = 0; i < gradients.count; i++)
        add_adjoint(tracer, &adjoints, trace->outputs.items[i], gradients.items[i]);
    sweep_tape(tracer, trace->tape, &adjoints);
    Tensors results = {0};
    EACH(input, trace->inputs)
        PUSH(tracer->arena, results,
             TRACE(tracer, "clone",
                   tensor_of(or_zeros(tracer, take_adjoint(tracer, &adjoints, input), input))));
    return results;
}
