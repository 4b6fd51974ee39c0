/* Changes in place. As on the runtime, writing through a view is `_strided_replace` on its base,
 * and reading one that was made before is `_strided_select`, so that both have derivatives. */
#include "trace/tracer.h"

static Tensor *traced_with_layout(Tracer *tracer, const char *name, Data tensors,
                                  const Tensor *view) {
    Data arguments = {0};
    EACH(tensor, tensors)
        PUSH(tracer->arena, arguments, tensor);
    PUSH(tracer->arena, arguments, ints_datum(tracer, view->shape.sizes, view->shape.rank));
    PUSH(tracer->arena, arguments, ints_datum(tracer, view->strides, view->shape.rank));
    PUSH(tracer->arena, arguments, number_of(view->offset));
    return trace_named(tracer, name, arguments);
}

Tensor *refreshed(Tracer *tracer, Tensor *tensor) {
    Tensor *contents = tensor->cell ? tensor->cell->contents : NULL;
    if (!contents || contents == tensor->seen || !tensor->is_view)
        return contents && contents != tensor->seen ? contents : tensor;
    Tensor *view = copy_tensor(tracer, tensor);
    view->storage = contents->storage;
    view->seen = contents;
    view->identity =
        tensor->is_detached || !contents->identity
            ? NULL
            : traced_with_layout(tracer, "_strided_select", DATA(tensor_of(contents)), tensor)
                  ->identity;
    return view;
}

Tensor *frozen(Tracer *tracer, Tensor *tensor) {
    Tensor *copy = copy_tensor(tracer, refreshed(tracer, tensor));
    copy->cell = NULL;
    return copy;
}

void set_contents(Tracer *tracer, Cell *cell, Tensor *contents) {
    Write *write = NEW(tracer->arena, Write);
    *write = (Write){cell, cell->contents};
    PUSH(tracer->arena, tracer->writes, write);
    Tensor *own = fresh_copy(tracer, contents);
    own->identity = contents->identity;
    own->cell = cell;
    cell->contents = own;
}

/* As on the runtime, a layout is safe if each dimension steps over all those of smaller strides. */
bool may_overlap_itself(const Tensor *tensor) {
    for (int i = 0; i < tensor->shape.rank; i++) {
        int64_t reach = 0;
        for (int j = 0; j < tensor->shape.rank; j++)
            if (j != i && tensor->strides[j] <= tensor->strides[i])
                reach += tensor->strides[j] * (tensor->shape.sizes[j] - 1);
        if (tensor->shape.sizes[i] > 1 && tensor->strides[i] <= reach)
            return count_elements(tensor->shape) > 0;
    }
    return false;
}

void write_tensor(Tracer *tracer, Tensor *self, Tensor *value) {
    if (!self->cell || self->cell->is_shared)
        fail(tracer,
             "which tensor this changes depends on a branch or a loop; change a clone of it");
    if (self->is_detached && self->cell->contents->identity)
        fail(tracer, "a change through 'detach' would have no derivative; change a clone");
    if (may_overlap_itself(self))
        fail(tracer, "elements of 'self' overlap in memory; clone it first");
    if (!same_shape(self->shape, value->shape) ||
        category_of(value->dtype) > category_of(self->dtype))
        fail(tracer, "the result is %s, but 'self' is %s", datum_text(tracer, tensor_of(value)),
             datum_text(tracer, tensor_of(self)));
    value = spread_tangent(tracer, value, self);
    if (self->is_view)
        value = traced_with_layout(tracer, "_strided_replace",
                                   DATA(tensor_of(self->cell->contents), tensor_of(value)), self);
    set_contents(tracer, self->cell, refreshed(tracer, value));
}

void find_changed_cells(Tracer *tracer, int first_write, int first_cell, Cells *cells) {
    for (int i = first_write; i < tracer->writes.count; i++) {
        Cell *cell = tracer->writes.items[i]->cell;
        bool is_new = cell->number < first_cell;
        EACH(known, *cells)
            is_new &= known != cell;
        if (is_new)
            PUSH(tracer->arena, *cells, cell);
    }
}

void note_alias(Tensor *result, const Tensor *source, int first_cell) {
    if (source->cell && source->cell->number >= first_cell && !source->cell->is_shared)
        return;
    result->cell->is_shared = true;
    if (source->cell)
        source->cell->is_shared = true;
}
