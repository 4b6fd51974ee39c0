/* Loops that stay loops: those of scripts, of their derivatives, and of transforms. */
#include "nest/plan.h"
#include "trace/tracer.h"

Recurrence *new_recurrence(Tracer *tracer, Scalar *counter, Scalar *count, bool is_reversed) {
    Recurrence *recurrence = NEW(tracer->arena, Recurrence);
    *recurrence = (Recurrence){.counter = counter, .count = count, .is_reversed = is_reversed};
    return recurrence;
}

Scan *open_scan(Tracer *tracer, Recurrence *recurrence) {
    Scan *scan = NEW(tracer->arena, Scan);
    *scan =
        (Scan){.recurrence = recurrence, .steps = recurrence->count, .outside = tracer->context};
    tracer->context.tape = &scan->tape;
    tracer->context.status = integer_scalar(tracer->graph, 0);
    tracer->context.scan = scan;
    return scan;
}

void append_steps(Tracer *tracer, Tape steps) {
    EACH(step, steps)
        PUSH(tracer->arena, *tracer->context.tape, step);
}

static Tensor *tensor_like(Tracer *tracer, const Tensor *model, Array *array, bool is_active) {
    Tensor *tensor = new_tensor(tracer, model->dtype, array->shape, array);
    tensor->identity = is_active && is_floating_dtype(model->dtype) ? tensor : NULL;
    return tensor;
}

Tensor *new_carried(Tracer *tracer, const Scan *scan, const Tensor *model, bool is_active) {
    Array *array = carried_array(tracer->graph, sort_of(model->dtype), model->shape,
                                 scan->recurrence->counter);
    return tensor_like(tracer, model, array, is_active);
}

Tensor *as_excerpt(Tracer *tracer, Tensor *tensor) {
    enum { FAR_SMALLER = 8 };
    const Array *origin = tensor->storage;
    while (origin->kind == ARRAY_ASSEMBLY && origin->base)
        origin = origin->base;
    if (origin->kind != ARRAY_CARRIED || is_small(origin) ||
        count_elements(tensor->shape) > origin->count / FAR_SMALLER)
        return tensor;
    Arrays *excerpts = &tracer->context.scan->excerpts;
    Scalar *element = broadcast_element(tracer, tensor, tensor->shape);
    Array *array = NULL;
    EACH(known, *excerpts)
        array =
            known->formula == element && same_shape(known->shape, tensor->shape) ? known : array;
    if (!array)
        PUSH(tracer->arena, *excerpts, array = copy_array(tracer->graph, tensor->shape, element));
    Tensor *excerpt = new_tensor(tracer, tensor->dtype, tensor->shape, array);
    excerpt->identity = tensor->identity;
    return excerpt;
}

/* An integer that starts as 0, and becomes `value` in each step, or with `keeps_first` only while
 * it is 0. */
static Array *carry_integer(Tracer *tracer, Recurrence *recurrence, Scalar *value, bool keeps_first,
                            const char *name) {
    Graph *graph = tracer->graph;
    Scalar *zero = integer_scalar(graph, 0);
    Array *carried = carried_array(graph, SORT_INT, (Shape){0}, recurrence->counter);
    Scalar *before = read_array(graph, carried, NULL);
    carried->name = name;
    if (keeps_first)
        value = select_scalar(graph, COMBINE(graph, EQUAL, before, zero), value, before);
    PUSH(tracer->arena, recurrence->carries,
         (Carry){carried, formula_array(graph, (Shape){0}, zero),
                 formula_array(graph, (Shape){0}, value)});
    return carried;
}

static Scalar *final_integer(Tracer *tracer, Recurrence *recurrence, Array *carried, int64_t most) {
    Graph *graph = tracer->graph;
    return clamp_integer(graph, read_array(graph, final_array(graph, recurrence, carried), NULL), 0,
                         most);
}

Tensor *history_of(Tracer *tracer, Scan *scan, Tensor *row) {
    EACH(stacking, scan->stackings)
        if (stacking.row == row)
            return stacking.stack;
    Array *array = stack_array(tracer->graph, scan->recurrence, elements_of(tracer, row));
    PUSH(tracer->arena, scan->stackings,
         (Stacking){row, tensor_like(tracer, row, array, row->identity)});
    return LAST(scan->stackings).stack;
}

void close_scan(Tracer *tracer, Scan *scan) {
    Graph *graph = tracer->graph;
    Recurrence *recurrence = scan->recurrence;
    Scalar *status = tracer->context.status;
    tracer->context = scan->outside;
    for (int i = scan->old_passages; i < scan->passages.count; i++) {
        Passage passage = scan->passages.items[i];
        PUSH(tracer->arena, recurrence->carries,
             (Carry){passage.carried->storage, elements_of(tracer, passage.first),
                     elements_of(tracer, passage.next)});
    }
    Array *first_status =
        is_exactly(status, 0) ? NULL : carry_integer(tracer, recurrence, status, true, "status");
    Array *steps = recurrence->condition && scan->steps == recurrence->count
                       ? carry_integer(tracer, recurrence,
                                       add_constant(graph, recurrence->counter, 1), false, "steps")
                       : NULL;
    bool is_active = false;
    for (int i = 0; i < scan->stackings.count; i++) {
        Stacking *stacking = &scan->stackings.items[i];
        Array *array = stack_array(graph, recurrence, elements_of(tracer, stacking->row));
        stacking->stack = tensor_like(tracer, stacking->row, array, stacking->row->identity);
        is_active |= stacking->stack->identity != NULL;
    }
    for (int i = 0; i < scan->passages.count; i++) {
        Passage *passage = &scan->passages.items[i];
        Array *array = final_array(graph, recurrence, passage->carried->storage);
        passage->final = tensor_like(tracer, passage->carried, array, passage->carried->identity);
        passage->final->is_number = passage->carried->is_number;
        is_active |= passage->final->identity != NULL;
    }
    if (steps)
        scan->steps = final_integer(tracer, recurrence, steps, recurrence->counter->high + 1);
    if (first_status)
        add_status(tracer, final_integer(tracer, recurrence, first_status, INT16_MAX));
    if (is_active)
        tape_step(tracer, (TapeStep){.scan = scan});
}
