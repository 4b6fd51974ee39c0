/* Lists. Their lengths are known, and they exist only at build time. */
#include "trace/tracer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_LIST = 1 << 20 };

Datum list_with_rows(Tracer *tracer, Data items, Tensor *rows, bool is_open) {
    List *list = NEW(tracer->arena, List);
    *list = (List){.rows = rows, .is_open = is_open};
    RESERVE(tracer->arena, list->items, items.count);
    EACH(item, items)
        PUSH(tracer->arena, list->items, item);
    return (Datum){.kind = DATUM_LIST, .list = list};
}

Datum list_datum(Tracer *tracer, Data items) {
    return list_with_rows(tracer, items, NULL, false);
}

Data only(Tracer *tracer, Datum datum) {
    Data data = {0};
    RESERVE(tracer->arena, data, 1);
    PUSH(tracer->arena, data, datum);
    return data;
}

Datum ints_datum(Tracer *tracer, const int64_t *items, int count) {
    Data data = {0};
    for (int i = 0; i < count; i++)
        PUSH(tracer->arena, data, int_of(tracer, items[i]));
    return list_datum(tracer, data);
}

Datum tensors_datum(Tracer *tracer, Tensors tensors) {
    Data data = {0};
    EACH(tensor, tensors)
        PUSH(tracer->arena, data, tensor_of(tensor));
    return list_datum(tracer, data);
}

static int64_t length_of(Tracer *tracer, Datum list) {
    if (list.kind != DATUM_LIST)
        return 0;
    if (list.list->is_open)
        fail(tracer, "a list that a loop appends to is read in that loop");
    return list.list->items.count + (list.list->rows ? list.list->rows->shape.sizes[0] : 0);
}

static Datum row_of(Tracer *tracer, Tensor *rows, Scalar *index) {
    return tensor_of(
        TRACE(tracer, "select.int", tensor_of(rows), int_of(tracer, 0), number_of(index)));
}

Data items_of(Tracer *tracer, Datum list) {
    int64_t length = length_of(tracer, list);
    if (length == 0 || !list.list->rows)
        return length ? (Data){list.list->items.items, (int)length, (int)length} : (Data){0};
    Data items = {0};
    EACH(item, list.list->items)
        PUSH(tracer->arena, items, item);
    while (items.count < length)
        PUSH(tracer->arena, items,
             row_of(tracer, list.list->rows,
                    integer_scalar(tracer->graph, items.count - list.list->items.count)));
    return items;
}

Tensors tensors_in(Tracer *tracer, Datum datum) {
    Tensors tensors = {0};
    Data items = datum.kind == DATUM_LIST ? items_of(tracer, datum) : (Data){&datum, 1, 1};
    EACH(item, items)
        if (item.kind == DATUM_TENSOR)
            PUSH(tracer->arena, tensors, item.tensor);
    return tensors;
}

Datum map_tensors(Tracer *tracer, Datum datum, Tensor *(*function)(Tracer *, Tensor *)) {
    if (datum.kind == DATUM_TENSOR)
        return tensor_of(function(tracer, datum.tensor));
    Data items = items_of(tracer, datum);
    if (items.count == 0 || items.items[0].kind == DATUM_NUMBER)
        return datum;
    Data mapped = {0};
    EACH(item, items)
        PUSH(tracer->arena, mapped, map_tensors(tracer, item, function));
    return list_datum(tracer, mapped);
}

Shape known_ints(Tracer *tracer, Datum list, const char *what) {
    Data items = items_of(tracer, list);
    int64_t *values = NEW_ARRAY(tracer->arena, int64_t, items.count);
    for (int i = 0; i < items.count; i++)
        values[i] = known_int(tracer, items.items[i], what);
    return (Shape){values, items.count};
}

Shape known_sizes(Tracer *tracer, Datum list) {
    Shape shape = known_ints(tracer, list, "a size");
    bool fits = shape.rank <= MAX_RANK;
    for (int i = 0; i < shape.rank; i++)
        fits &= shape.sizes[i] >= 0;
    if (!fits || count_elements(shape) > MAX_TRACED_ELEMENTS)
        fail(tracer, "a tensor cannot have the shape %s", shape_text(tracer->arena, shape));
    return shape;
}

int wrapped_dim(Tracer *tracer, int64_t dim, int rank) {
    rank = rank > 0 ? rank : 1;
    if (dim < -rank || dim >= rank)
        fail(tracer, "dimension %" PRId64 " is not between %d and %d", dim, -rank, rank - 1);
    return (int)(dim < 0 ? dim + rank : dim);
}

/* ---- Items ---- */

static int position_in(Tracer *tracer, Datum index, int64_t length) {
    int64_t position = known_int(tracer, index, "an index into a list");
    if (position < -length || position >= length)
        fail(tracer, "index %" PRId64 " is out of range for %" PRId64 " items", position, length);
    return (int)(position < 0 ? position + length : position);
}

static Datum chosen_by_data(Tracer *tracer, Datum list, Scalar *index) {
    Graph *graph = tracer->graph;
    Data items = items_of(tracer, list);
    if (items.count && items.items[0].kind == DATUM_TENSOR)
        return row_of(tracer, TRACE(tracer, "stack", list), index);
    if (!items.count || items.items[0].kind != DATUM_NUMBER)
        fail(tracer, "the data can choose only among numbers, or tensors of one shape");
    add_check(tracer,
              COMBINE(graph, OR, COMBINE(graph, LESS, index, integer_scalar(graph, -items.count)),
                      COMBINE(graph, LESS_EQUAL, integer_scalar(graph, items.count), index)),
              "an index into a list is out of range");
    Scalar *chosen = items.items[0].number;
    for (int i = 1; i < items.count; i++) {
        Scalar *item = items.items[i].number;
        Scalar *is_named =
            COMBINE(graph, OR, COMBINE(graph, EQUAL, index, integer_scalar(graph, i)),
                    COMBINE(graph, EQUAL, index, integer_scalar(graph, i - items.count)));
        unify_numbers(tracer, &item, &chosen);
        chosen = shallow(tracer, select_scalar(graph, is_named, item, chosen));
    }
    return number_of(chosen);
}

static Datum get_item(Tracer *tracer, Datum list, Datum index) {
    Data items = list.kind == DATUM_LIST ? list.list->items : (Data){0};
    Scalar *number = index.number;
    if (items.count && list.list->is_open && is_known(number) && number->integer < 0 &&
        number->integer >= -items.count)
        return items.items[items.count + number->integer];
    int64_t length = length_of(tracer, list);
    if (length > 0 && items.count == 0)
        return row_of(tracer, list.list->rows, number);
    if (number->is_data)
        return chosen_by_data(tracer, list, number);
    int position = position_in(tracer, index, length);
    return position < items.count ? items.items[position]
                                  : row_of(tracer, list.list->rows,
                                           integer_scalar(tracer->graph, position - items.count));
}

/* The newest list on some room grows in it, so that a loop of appends takes linear time. */
static Datum appended(Tracer *tracer, Datum old, Datum item) {
    List *list = NEW(tracer->arena, List);
    if (old.kind == DATUM_LIST)
        *list = old.list->rows ? (List){.items = items_of(tracer, old)} : *old.list;
    if (!list->used || *list->used != list->items.count) {
        list->items = list_datum(tracer, list->items).list->items;
        list->used = NEW(tracer->arena, int);
    }
    PUSH(tracer->arena, list->items, item);
    *list->used = list->items.count;
    return (Datum){.kind = DATUM_LIST, .list = list};
}

/* With `added` in place of `removed` items from `position` on. */
static Datum spliced(Tracer *tracer, Data items, int position, int removed, Data added) {
    Data result = {0};
    for (int i = 0; i <= items.count; i++) {
        for (int j = 0; i == position && j < added.count; j++)
            PUSH(tracer->arena, result, added.items[j]);
        if (i < items.count && (i < position || i >= position + removed))
            PUSH(tracer->arena, result, items.items[i]);
    }
    return list_datum(tracer, result);
}

static int64_t slice_bound(Tracer *tracer, Datum bound, int64_t length, int64_t step,
                           int64_t usual) {
    if (bound.kind != DATUM_NUMBER)
        return usual;
    int64_t position = known_int(tracer, bound, "the bound of a slice");
    position += position < 0 ? length : 0;
    int64_t low = step > 0 ? 0 : -1;
    return position < low ? low : position > length + low ? length + low : position;
}

static Datum sliced(Tracer *tracer, const Datum *inputs) {
    int64_t length = length_of(tracer, inputs[0]);
    int64_t step =
        inputs[3].kind == DATUM_NUMBER ? known_int(tracer, inputs[3], "the step of a slice") : 1;
    if (step == 0)
        fail(tracer, "the step of a slice is zero");
    step = step > length ? length + 1 : step < -length ? -length - 1 : step;
    int64_t start = slice_bound(tracer, inputs[1], length, step, step > 0 ? 0 : length - 1);
    int64_t stop = slice_bound(tracer, inputs[2], length, step, step > 0 ? length : -1);
    const List *list = inputs[0].list;
    Tensor *rows = length && step == 1 && stop > list->items.count ? list->rows : NULL;
    if (rows)
        rows = TRACE(tracer, "slice.Tensor", tensor_of(rows), int_of(tracer, 0),
                     int_of(tracer, start > list->items.count ? start - list->items.count : 0),
                     int_of(tracer, stop - list->items.count));
    Data items = rows ? list->items : items_of(tracer, inputs[0]);
    Data chosen = {0};
    for (int64_t i = start; step > 0 ? i < stop && i < items.count : i > stop; i += step)
        PUSH(tracer->arena, chosen, items.items[i]);
    return list_with_rows(tracer, chosen, rows, false);
}

static Datum repeated(Tracer *tracer, Data items, int64_t times) {
    if (times > LONGEST_LIST || times * items.count > LONGEST_LIST)
        fail(tracer, "a list may have at most %d items", LONGEST_LIST);
    Data all = {0};
    for (int64_t i = 0; i < times * items.count && times > 0; i++)
        PUSH(tracer->arena, all, items.items[i % items.count]);
    return list_datum(tracer, all);
}

static int compare_ints(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static Datum sorted(Tracer *tracer, Datum list) {
    Shape values = known_ints(tracer, list, "what is sorted");
    if (values.rank)
        qsort((void *)values.sizes, (size_t)values.rank, sizeof(int64_t), compare_ints);
    return ints_datum(tracer, values.sizes, values.rank);
}

static Datum folded(Tracer *tracer, Datum list, bool adds) {
    Data items = items_of(tracer, list);
    Scalar *total = integer_scalar(tracer->graph, !adds);
    EACH(item, items)
        total =
            combine_scalars(tracer->graph, adds ? SCALAR_ADD : SCALAR_MULTIPLY, total, item.number);
    return number_of(total);
}

static Datum changed(Tracer *tracer, Primitive primitive, Data items, const Datum *inputs) {
    if (primitive == PRIMITIVE_CONCATENATE)
        return spliced(tracer, items, items.count, 0, items_of(tracer, inputs[1]));
    if (primitive == PRIMITIVE_REPEAT)
        return repeated(tracer, items, known_int(tracer, inputs[1], "the length of a list"));
    if (primitive == PRIMITIVE_INSERT)
        return spliced(tracer, items, (int)slice_bound(tracer, inputs[1], items.count, 1, 0), 0,
                       DATA(inputs[2]));
    return spliced(tracer, items, position_in(tracer, inputs[1], items.count), 1,
                   primitive == PRIMITIVE_SET ? DATA(inputs[2]) : (Data){0});
}

Datum list_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs) {
    switch (instruction->primitive) {
    case PRIMITIVE_LIST:
        return list_datum(tracer, (Data){(Datum *)inputs, instruction->inputs.count, 0});
    case PRIMITIVE_COPY:
        return inputs[0];
    case PRIMITIVE_LENGTH:
        return int_of(tracer, length_of(tracer, inputs[0]));
    case PRIMITIVE_GET:
        return get_item(tracer, inputs[0], inputs[1]);
    case PRIMITIVE_APPEND:
        return appended(tracer, inputs[0], inputs[1]);
    case PRIMITIVE_SLICE:
        return sliced(tracer, inputs);
    case PRIMITIVE_SORTED:
        return sorted(tracer, inputs[0]);
    case PRIMITIVE_SUM:
    case PRIMITIVE_PRODUCT:
        return folded(tracer, inputs[0], instruction->primitive == PRIMITIVE_SUM);
    default:
        return changed(tracer, instruction->primitive, items_of(tracer, inputs[0]), inputs);
    }
}
