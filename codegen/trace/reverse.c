/* Reverse mode: the entries of the taped calls, from the last to the first. What they call is taped
 * in its turn, so the result can be differentiated again. */
#include "trace/tracer.h"

typedef struct {
    Map sums; /* from identities */
    VECTOR(const Tensor *) keys;
} Adjoints;

static void sweep_tape(Tracer *tracer, Tape tape, Adjoints *adjoints);

static void add_adjoint(Tracer *tracer, Adjoints *adjoints, const Tensor *tensor,
                        Arrival gradient) {
    const Tensor *identity = tensor ? tensor->identity : NULL;
    if (!identity || !gradient.tensor || gradient.tensor->is_absent)
        return;
    gradient.tensor = fit_gradient(tracer, gradient.tensor, identity->dtype, identity->shape);
    Array *storage = gradient.tensor->storage;
    if (label_of(identity->storage) && storage->count == count_elements(identity->shape))
        storage->origin = concatenate(tracer->arena, "grad_", label_of(identity->storage));
    Arrival sum = find_arrival(tracer, &adjoints->sums, tensor);
    if (!sum.tensor)
        PUSH(tracer->arena, adjoints->keys, identity);
    set_arrival(tracer, &adjoints->sums, tensor, add_arrivals(tracer, sum, gradient));
}

static Arrival take_adjoint(Tracer *tracer, Adjoints *adjoints, const Tensor *tensor) {
    Arrival sum = find_arrival(tracer, &adjoints->sums, tensor);
    if (sum.tensor)
        set_arrival(tracer, &adjoints->sums, tensor, arrival_of(tracer, NULL));
    return sum;
}

/* ---- Calls ---- */

Data run_gradients(Tracer *tracer, const TapeStep *step, Mask wanted, Data seeds) {
    const Program *program = entry_for(tracer, step, wanted);
    Data activation = {0};
    const Data parts[] = {step->inputs, step->outputs, seeds};
    for (int i = 0; i < COUNT_OF(parts); i++)
        EACH(datum, parts[i])
            PUSH(tracer->arena, activation, datum);
    for (int i = 0; i < step->inputs.count; i++)
        PUSH(tracer->arena, activation, number_of(truth_scalar(tracer->graph, wanted & bit(i))));
    Data results = run_traced(tracer, program->vjp, activation);
    Data gradients = {0};
    for (int i = 0, next = 0; i < step->inputs.count; i++) {
        Datum gradient = step->op->derivative->inputs & bit(i) ? results.items[next++]
                                                               : (Datum){.kind = DATUM_UNSET};
        PUSH(tracer->arena, gradients, wanted & bit(i) ? gradient : (Datum){.kind = DATUM_UNSET});
    }
    return gradients;
}

/* A seed is settled unless it arrives whenever `call` does. */
static Datum take_seed(Tracer *tracer, Adjoints *adjoints, Datum output, Arrival call) {
    if (output.kind == DATUM_TENSOR) {
        Arrival seed = take_adjoint(tracer, adjoints, output.tensor);
        return tensor_of(!seed.tensor ? absent_like(tracer, output.tensor)
                         : call.is_settled || seed.when != call.when ? settled(tracer, seed, NULL)
                                                                     : seed.tensor);
    }
    Data items = items_of(tracer, output);
    Data seeds = {0};
    EACH(item, items)
        PUSH(tracer->arena, seeds, take_seed(tracer, adjoints, item, call));
    return output.kind == DATUM_LIST ? list_datum(tracer, seeds) : output;
}

static void send_gradient(Tracer *tracer, Adjoints *adjoints, Datum input, Datum gradient,
                          Arrival call) {
    call.tensor = gradient.kind == DATUM_TENSOR ? gradient.tensor : NULL;
    if (input.kind == DATUM_TENSOR)
        add_adjoint(tracer, adjoints, input.tensor, call);
    Data inputs = items_of(tracer, input);
    Data gradients = items_of(tracer, gradient);
    for (int i = 0; i < inputs.count && i < gradients.count; i++)
        send_gradient(tracer, adjoints, inputs.items[i], gradients.items[i], call);
}

/* A linear op takes zeros to zeros. So its seeds are settled, which may be far smaller than its
 * gradients. */
static void reverse_call(Tracer *tracer, const TapeStep *step, Adjoints *adjoints) {
    Arrival call = arrival_of(tracer, NULL);
    EACH(output, step->outputs) {
        Tensors tensors = tensors_in(tracer, output);
        EACH(tensor, tensors)
            call.when = either_arrives(tracer, call.when,
                                       find_arrival(tracer, &adjoints->sums, tensor).when);
    }
    if (is_exactly(call.when, 0))
        return;
    call.is_settled = program_of(tracer, step->op)->jvp_kind == JVP_ITSELF;
    Data seeds = {0};
    EACH(output, step->outputs)
        PUSH(tracer->arena, seeds, take_seed(tracer, adjoints, output, call));
    Branch *guard = open_guard(tracer, call.when);
    Data gradients =
        run_gradients(tracer, step, active_arguments(tracer, step->op, step->inputs), seeds);
    close_guard(tracer, guard);
    for (int i = 0; i < gradients.count; i++)
        send_gradient(tracer, adjoints, step->inputs.items[i], gradients.items[i], call);
}

/* ---- Branches. Each new side starts with the old one's steps, as its formulas read their results.
 */

static void reverse_branch(Tracer *tracer, const Branch *forward, Adjoints *adjoints) {
    VECTOR(Arrival) seeds = {0};
    EACH(merge, forward->merges)
        PUSH(tracer->arena, seeds, take_adjoint(tracer, adjoints, merge.merged));
    Branch *branch = open_branch(tracer, forward->condition);
    Adjoints sides[2] = {{.sums = {0}}, {.sums = {0}}};
    for (int side = 0; side < 2; side++) {
        Map *sums = &sides[side].sums;
        enter_branch(tracer, branch, side);
        append_steps(tracer, forward->sides[side]);
        for (int i = 0; i < seeds.count; i++)
            add_adjoint(tracer, &sides[side], forward->merges.items[i].sides[side], seeds.items[i]);
        sweep_tape(tracer, forward->sides[side], &sides[side]);
        EACH(key, sides[side].keys)
            set_arrival(tracer, sums, key,
                        settled_arrival(tracer, find_arrival(tracer, sums, key)));
        leave_branch(tracer, branch, side);
    }
    Adjoints merged = {0};
    for (int side = 0; side < 2; side++) {
        EACH(key, sides[side].keys) {
            Arrival if_true = take_adjoint(tracer, &sides[0], key);
            Arrival if_false = take_adjoint(tracer, &sides[1], key);
            add_adjoint(tracer, &merged, key, merge_arrivals(tracer, branch, if_true, if_false));
        }
    }
    close_branch(tracer, branch);
    EACH(key, merged.keys)
        add_adjoint(tracer, adjoints, key, take_adjoint(tracer, &merged, key));
}

/* ---- Loops. The backward loop reads what each step started with, and runs the step again. ---- */

typedef struct {
    Scan *forward;
    /* One for each passage, and then for what the steps read from outside and give a gradient to.
     */
    VECTOR(Relay) relays;
    int passage_count;
    VECTOR(Arrival) stack_seeds;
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
                             .outputs = only(tracer, tensor_of(passage.carried)),
                             .row = recurrence->counter});
    }
    append_steps(tracer, forward->tape);
}

/* Returns whether a gradient has come or stayed away in a way that was not foreseen. */
static bool reverse_step(Tracer *tracer, Reversal *reversal, Scan *scan, Adjoints *outside) {
    const Scan *forward = reversal->forward;
    Adjoints adjoints = {0};
    for (int i = reversal->relays.count - 1; i >= 0; i--) {
        Relay *relay = &reversal->relays.items[i];
        const char *name = relay->model->storage->name;
        add_adjoint(tracer, &adjoints,
                    i < reversal->passage_count ? forward->passages.items[i].next : relay->model,
                    enter_relay(tracer, scan, relay,
                                name ? concatenate(tracer->arena, "grad_", name) : "grad"));
    }
    for (int i = 0; i < reversal->stack_seeds.count; i++) {
        Arrival seed = reversal->stack_seeds.items[i];
        if (seed.tensor)
            seed.tensor = TRACE(tracer, "select.int", tensor_of(seed.tensor), int_of(tracer, 0),
                                number_of(scan->recurrence->counter));
        add_adjoint(tracer, &adjoints, forward->stackings.items[i].row, seed);
    }
    sweep_tape(tracer, forward->tape, &adjoints);

    bool has_changed = false;
    for (int i = 0; i < reversal->relays.count; i++) {
        Relay *relay = &reversal->relays.items[i];
        has_changed |=
            leave_relay(tracer, scan, relay, take_adjoint(tracer, &adjoints, relay->model));
    }
    EACH(key, adjoints.keys) {
        if (!take_adjoint(tracer, &adjoints, key).tensor)
            continue;
        Arrival first = take_adjoint(tracer, outside, key);
        PUSH(tracer->arena, reversal->relays,
             (Relay){.model = key, .first = first, .is_fitful = !first.tensor});
        has_changed = true;
    }
    return has_changed;
}

static void reverse_scan(Tracer *tracer, Scan *forward, Adjoints *adjoints) {
    Reversal reversal = {.forward = forward, .passage_count = forward->passages.count};
    bool is_reached = false;
    EACH(passage, forward->passages) {
        Arrival seed = take_adjoint(tracer, adjoints, passage.final);
        PUSH(tracer->arena, reversal.relays, (Relay){.model = passage.carried, .first = seed});
        is_reached |= seed.tensor != NULL;
    }
    EACH(stacking, forward->stackings) {
        PUSH(tracer->arena, reversal.stack_seeds, take_adjoint(tracer, adjoints, stacking.stack));
        is_reached |= LAST(reversal.stack_seeds).tensor != NULL;
    }
    if (!is_reached)
        return;
    Scan *scan = NULL;
    for (Bookmark mark = bookmark(tracer);; go_back(tracer, mark)) {
        scan = open_scan(tracer, new_recurrence(tracer, forward->recurrence->counter,
                                                forward->steps, !forward->recurrence->is_reversed));
        recall_step(tracer, forward, scan->recurrence);
        if (!reverse_step(tracer, &reversal, scan, adjoints))
            break;
    }
    close_scan(tracer, scan);
    for (int i = reversal.relays.count - 1; i >= 0; i--) {
        const Relay *relay = &reversal.relays.items[i];
        add_adjoint(tracer, adjoints,
                    i < reversal.passage_count ? forward->passages.items[i].first : relay->model,
                    finish_relay(tracer, scan, relay));
    }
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
        add_adjoint(tracer, &adjoints, trace->outputs.items[i],
                    arrival_of(tracer, gradients.items[i]));
    sweep_tape(tracer, trace->tape, &adjoints);
    Tensors results = {0};
    EACH(input, trace->inputs)
        PUSH(tracer->arena, results,
             TRACE(tracer, "clone",
                   tensor_of(settled(tracer, take_adjoint(tracer, &adjoints, input), input))));
    return results;
}
