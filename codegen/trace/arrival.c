/* Gradients and tangents that arrive on some paths only, or in some steps of a loop. Zeros cannot
 * stand in for one that does not: an infinite slope would turn them into NaN. */
#include "trace/tracer.h"

Arrival arrival_of(Tracer *tracer, Tensor *tensor) {
    bool arrives = tensor && !tensor->is_absent;
    return (Arrival){arrives ? tensor : NULL, truth_scalar(tracer->graph, arrives), true, NULL};
}

Arrival find_arrival(Tracer *tracer, const Map *arrivals, const Tensor *tensor) {
    const Arrival *found = tensor && tensor->identity ? map_get(arrivals, tensor->identity) : NULL;
    return found ? *found : arrival_of(tracer, NULL);
}

void set_arrival(Tracer *tracer, Map *arrivals, const Tensor *tensor, Arrival arrival) {
    Arrival *kept = NULL;
    if (arrival.tensor && !arrival.tensor->is_absent && !is_exactly(arrival.when, 0)) {
        *(kept = NEW(tracer->arena, Arrival)) = arrival;
        kept->tensor = frozen(tracer, arrival.tensor);
    }
    if (tensor->identity)
        map_set(tracer->arena, arrivals, tensor->identity, kept);
}

Tensor *settled(Tracer *tracer, Arrival arrival, const Tensor *model) {
    if (!arrival.tensor)
        return zeros_like(tracer, model);
    if (arrival.is_settled || is_exactly(arrival.when, 1))
        return arrival.tensor;
    Branch *branch = open_branch(tracer, arrival.when);
    Tensor *tensor =
        merge_tensors(tracer, branch, arrival.tensor, zeros_like(tracer, arrival.tensor));
    close_branch(tracer, branch);
    return frozen(tracer, tensor);
}

Scalar *either_arrives(Tracer *tracer, Scalar *first, Scalar *second) {
    return shallow(tracer, COMBINE(tracer->graph, OR, first, second));
}

Arrival add_arrivals(Tracer *tracer, Arrival first, Arrival second) {
    if (!first.tensor || !second.tensor)
        return first.tensor ? first : second;
    bool is_settled = first.when != second.when || first.is_settled || second.is_settled;
    Tensor *left = is_settled ? settled(tracer, first, NULL) : first.tensor;
    Tensor *right = is_settled ? settled(tracer, second, NULL) : second.tensor;
    return (Arrival){TRACE(tracer, "add.Tensor", tensor_of(left), tensor_of(right)),
                     either_arrives(tracer, first.when, second.when), is_settled, NULL};
}

/* ---- Branches ---- */

Branch *open_guard(Tracer *tracer, Scalar *when) {
    Branch *guard = open_branch(tracer, when);
    enter_branch(tracer, guard, 0);
    tracer->context.tape = guard->outside.tape;
    return guard;
}

void close_guard(Tracer *tracer, Branch *guard) {
    leave_branch(tracer, guard, 0);
    close_branch(tracer, guard);
}

Arrival settled_arrival(Tracer *tracer, Arrival arrival) {
    arrival.tensor = arrival.tensor ? settled(tracer, arrival, NULL) : NULL;
    arrival.is_settled = true;
    return arrival;
}

Arrival merge_arrivals(Tracer *tracer, Branch *branch, Arrival if_true, Arrival if_false) {
    const Tensor *model = if_true.tensor ? if_true.tensor : if_false.tensor;
    if (!model)
        return if_true;
    Scalar *when = select_scalar(tracer->graph, branch->condition, if_true.when, if_false.when);
    return (Arrival){merge_tensors(tracer, branch, settled(tracer, if_true, model),
                                   settled(tracer, if_false, model)),
                     shallow(tracer, when), true, NULL};
}

/* ---- Loops. A second passage, of a bool, says whether the first has arrived. ---- */

Tensor *flag_tensor(Tracer *tracer, Scalar *when) {
    return formula_tensor(tracer, DTYPE_BOOL, (Shape){0}, when);
}

static Tensor *add_passage(Tracer *tracer, Scan *scan, Tensor *first, const char *name) {
    Tensor *carried = new_carried(tracer, scan, first, true);
    carried->storage->name = name;
    PUSH(tracer->arena, scan->passages, (Passage){.first = first, .carried = carried});
    return carried;
}

Arrival enter_relay(Tracer *tracer, Scan *scan, Relay *relay, const char *name) {
    relay->position = -1;
    if (!relay->first.tensor && !relay->is_fitful)
        return relay->first;
    Context inside = tracer->context;
    tracer->context = scan->outside;
    Tensor *first = settled(tracer, relay->first, relay->model);
    tracer->context = inside;
    relay->position = scan->passages.count;
    relay->is_fitful |= !is_exactly(relay->first.when, 1);
    Arrival arrival = arrival_of(tracer, add_passage(tracer, scan, first, name));
    if (relay->is_fitful)
        arrival.when = element_of(
            tracer, add_passage(tracer, scan, flag_tensor(tracer, relay->first.when), "arrives"),
            NULL);
    return arrival;
}

bool leave_relay(Tracer *tracer, Scan *scan, Relay *relay, Arrival next) {
    if (!relay->is_fitful && next.when != relay->first.when)
        return relay->is_fitful = true;
    relay->next = next.when;
    if (relay->position >= 0)
        scan->passages.items[relay->position].next = settled(tracer, next, relay->model);
    if (relay->is_fitful)
        scan->passages.items[relay->position + 1].next = flag_tensor(tracer, next.when);
    return false;
}

Arrival finish_relay(Tracer *tracer, const Scan *scan, const Relay *relay) {
    if (relay->position < 0)
        return relay->first;
    const Passage *passages = scan->passages.items + relay->position;
    Arrival arrival = arrival_of(tracer, passages[0].final);
    if (relay->is_fitful)
        arrival.when = scan->steps->low > 0 && is_known(relay->next)
                           ? relay->next
                           : element_of(tracer, passages[1].final, NULL);
    return arrival;
}
