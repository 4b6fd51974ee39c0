/* Kernels that take elements from places, or put them there. */
#include "trace/kernels.h"

#include <inttypes.h>

static Pieces one_piece(Tracer *tracer, Piece piece) {
    Pieces pieces = {0};
    PUSH(tracer->arena, pieces, piece);
    return pieces;
}

/* Integers are added in 64 bits, and must then wrap around as their dtype does. */
static Data assembled(Tracer *tracer, const Tensor *model, Array *array) {
    Graph *graph = tracer->graph;
    bool may_wrap = model->dtype == DTYPE_UINT8 || model->dtype == DTYPE_INT32;
    return only(
        tracer,
        tensor_of(may_wrap ? formula_tensor(tracer, model->dtype, model->shape,
                                            read_array(graph, array, axes_of(graph, model->shape)))
                           : new_tensor(tracer, model->dtype, model->shape, array)));
}

static void require_same_dtype(Tracer *tracer, const Tensor *self, const Tensor *source) {
    if (self->dtype != source->dtype)
        fail(tracer, "'self' is %s, but 'src' is %s", dtype_name(self->dtype),
             dtype_name(source->dtype));
}

/* A tensor of shape [0] is passed over, whatever the rank of the others. */
static bool is_passed_over(const Tensor *tensor) {
    return tensor->shape.rank == 1 && tensor->shape.sizes[0] == 0;
}

Data trace_cat(Tracer *tracer, const Datum *arguments) {
    Graph *graph = tracer->graph;
    Tensors tensors = tensors_in(tracer, arguments[0]);
    const Tensor *model = NULL;
    Dtype dtype = DTYPE_BOOL;
    EACH(tensor, tensors) {
        model = model && !is_passed_over(model) ? model : tensor;
        dtype = promote_dtypes(dtype, tensor->dtype);
    }
    if (!model || model->shape.rank == 0)
        fail(tracer, model ? "a tensor with no dimensions cannot be joined"
                           : "the list of tensors is empty");
    int dim = is_passed_over(model)
                  ? 0
                  : wrapped_dim(tracer, known_int(tracer, arguments[1], "a dimension"),
                                model->shape.rank);
    Shape shape = copy_shape(tracer->arena, model->shape.sizes, model->shape.rank);
    int64_t *length = (int64_t *)&shape.sizes[dim];
    int64_t total = 0;
    EACH(tensor, tensors) {
        *length =
            dim < tensor->shape.rank && !is_passed_over(tensor) ? tensor->shape.sizes[dim] : 0;
        if (!is_passed_over(tensor) && !same_shape(shape, tensor->shape))
            fail(tracer, "the shapes %s and %s differ outside dimension %d",
                 shape_text(tracer->arena, model->shape), shape_text(tracer->arena, tensor->shape),
                 dim);
        total += *length;
    }
    *length = total;
    Pieces pieces = {0};
    int64_t start = 0;
    EACH(tensor, tensors) {
        if (count_elements(tensor->shape) == 0)
            continue;
        Scalar **axes = axes_of(graph, tensor->shape);
        Scalar *value = cast_element(tracer, element_of(tracer, tensor, axes), dtype);
        axes[dim] = add_constant(graph, axes[dim], start);
        PUSH(tracer->arena, pieces,
             (Piece){tensor->shape, flatten_index(graph, shape, axes), value, false});
        start += tensor->shape.sizes[dim];
    }
    Array *array = pieces.count == 1
                       ? formula_array(graph, shape, pieces.items[0].value)
                       : assembly_array(graph, sort_of(dtype), shape, NULL, JOIN_REPLACE, pieces);
    return only(tracer, tensor_of(new_tensor(tracer, dtype, shape, array)));
}

/* ---- By strides ---- */

/* A view of the storage of `self`. An offset that is not known is kept within it. */
static Tensor *strided_view(Tracer *tracer, const Tensor *self, const Datum *layout) {
    Tensor *view = copy_tensor(tracer, self);
    Shape strides = known_ints(tracer, layout[1], "a stride");
    view->shape = known_sizes(tracer, layout[0]);
    view->strides = strides.sizes;
    view->is_view = true;
    view->is_absent = view->is_number = false;
    Scalar *offset = layout[2].kind == DATUM_NUMBER ? layout[2].number : self->offset;
    double last = (double)self->storage->count - 1;
    bool fits = strides.rank == view->shape.rank;
    for (int i = 0; fits && i < strides.rank; i++) {
        last -= (double)strides.sizes[i] * (double)(view->shape.sizes[i] - 1);
        fits = strides.sizes[i] >= 0;
    }
    bool is_empty = count_elements(view->shape) == 0;
    if (!fits || (!is_empty && (last < 0 || offset->high < 0 || (double)offset->low > last)))
        fail(tracer, "shape %s with strides %s does not fit in %" PRId64 " elements from %s on",
             shape_text(tracer->arena, view->shape), shape_text(tracer->arena, strides),
             self->storage->count, datum_text(tracer, number_of(offset)));
    view->offset = is_empty ? offset : clamp_integer(tracer->graph, offset, 0, (int64_t)last);
    return view;
}

Data trace_as_strided(Tracer *tracer, const Datum *arguments) {
    return only(tracer, tensor_of(strided_view(tracer, arguments[0].tensor, arguments + 1)));
}

Data trace_strided_select(Tracer *tracer, const Datum *arguments) {
    Tensor *whole = fresh_copy(tracer, arguments[0].tensor);
    return only(tracer, tensor_of(strided_view(tracer, whole, arguments + 1)));
}

static Data write_strided(Tracer *tracer, const Datum *arguments, Join join) {
    Graph *graph = tracer->graph;
    Tensor *whole = fresh_copy(tracer, arguments[0].tensor);
    const Tensor *source = arguments[1].tensor;
    const Tensor *view = strided_view(tracer, whole, arguments + 2);
    require_same_dtype(tracer, whole, source);
    if (!same_shape(broadcast_together(tracer, source->shape, view->shape), view->shape))
        fail(tracer, "'src' has shape %s, not %s", shape_text(tracer->arena, source->shape),
             shape_text(tracer->arena, view->shape));
    Piece piece = {view->shape, view->offset, broadcast_element(tracer, source, view->shape),
                   may_overlap_itself(view)};
    for (int i = 0; i < view->shape.rank; i++)
        piece.place = add_multiple(graph, piece.place, view->strides[i],
                                   axis_scalar(graph, i, view->shape.sizes[i]));
    Array *array = assembly_array(graph, sort_of(whole->dtype), whole->shape,
                                  elements_of(tracer, whole), join, one_piece(tracer, piece));
    return assembled(tracer, whole, array);
}

Data trace_strided_replace(Tracer *tracer, const Datum *arguments) {
    return write_strided(tracer, arguments, JOIN_REPLACE);
}

Data trace_strided_add(Tracer *tracer, const Datum *arguments) {
    return write_strided(tracer, arguments, JOIN_ADD);
}

/* ---- By indices ---- */

/* A tensor with no dimensions counts as one of one element. */
static int64_t size_along(const Tensor *tensor, int dim) {
    return tensor->shape.rank ? tensor->shape.sizes[dim] : 1;
}

static void require_covers(Tracer *tracer, const Tensor *tensor, const Tensor *index, int spared) {
    int rank = tensor->shape.rank ? tensor->shape.rank : 1;
    bool fits = rank == (index->shape.rank ? index->shape.rank : 1);
    for (int dim = 0; fits && dim < rank; dim++)
        fits = dim == spared || size_along(index, dim) <= size_along(tensor, dim);
    if (!fits && count_elements(index->shape) > 0)
        fail(tracer, "an index of shape %s does not fit a tensor of shape %s",
             shape_text(tracer->arena, index->shape), shape_text(tracer->arena, tensor->shape));
}

static void fill_axes(Tracer *tracer, const Tensor *index, Scalar **indices) {
    for (int i = 0; i < MAX_RANK; i++)
        indices[i] =
            axis_scalar(tracer->graph, i, i < index->shape.rank ? index->shape.sizes[i] : 1);
}

/* Stores the indices of the element of `self` that each element of the index names. */
static void follow_index(Tracer *tracer, const Datum *arguments, Scalar **indices) {
    Graph *graph = tracer->graph;
    const Tensor *self = arguments[0].tensor;
    const Tensor *index = arguments[2].tensor;
    int dim = wrapped_dim(tracer, known_int(tracer, arguments[1], "a dimension"), self->shape.rank);
    int64_t size = size_along(self, dim);
    if (index->dtype != DTYPE_INT64 && index->dtype != DTYPE_INT32)
        fail(tracer, "'index' must be int32 or int64, but is %s", dtype_name(index->dtype));
    require_covers(tracer, self, index, dim);
    fill_axes(tracer, index, indices);
    Scalar *named = element_of(tracer, index, indices);
    check_elements(tracer, index->shape,
                   COMBINE(graph, OR, COMBINE(graph, LESS, named, integer_scalar(graph, 0)),
                           COMBINE(graph, LESS_EQUAL, integer_scalar(graph, size), named)),
                   format(tracer->arena, "an index is out of range for a size of %" PRId64, size));
    indices[dim] = clamp_integer(graph, named, 0, size - 1);
}

Data trace_gather(Tracer *tracer, const Datum *arguments) {
    const Tensor *self = arguments[0].tensor;
    Scalar *indices[MAX_RANK];
    follow_index(tracer, arguments, indices);
    return only(tracer, tensor_of(formula_tensor(tracer, self->dtype, arguments[2].tensor->shape,
                                                 element_of(tracer, self, indices))));
}

static Data scatter(Tracer *tracer, const Datum *arguments, Join join) {
    Tensor *self = arguments[0].tensor;
    const Tensor *index = arguments[2].tensor;
    const Tensor *source = arguments[3].tensor;
    Scalar *indices[MAX_RANK];
    require_same_dtype(tracer, self, source);
    require_covers(tracer, source, index, -1);
    fill_axes(tracer, index, indices);
    Piece piece = {
        .domain = index->shape, .value = element_of(tracer, source, indices), .may_overlap = true};
    follow_index(tracer, arguments, indices);
    piece.place = flatten_index(tracer->graph, self->shape, indices);
    Array *array = assembly_array(tracer->graph, sort_of(self->dtype), self->shape,
                                  elements_of(tracer, self), join, one_piece(tracer, piece));
    return assembled(tracer, self, array);
}

Data trace_scatter(Tracer *tracer, const Datum *arguments) {
    return scatter(tracer, arguments, JOIN_REPLACE);
}

Data trace_scatter_add(Tracer *tracer, const Datum *arguments) {
    return scatter(tracer, arguments, JOIN_ADD);
}
