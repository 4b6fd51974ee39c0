#include "trace/tracer.h"

#include <inttypes.h>

Sort sort_of(Dtype dtype) {
    return dtype == DTYPE_BOOL      ? SORT_BOOL
           : dtype <= DTYPE_INT64   ? SORT_INT
           : dtype == DTYPE_FLOAT32 ? SORT_FLOAT32
                                    : SORT_FLOAT64;
}

Dtype dtype_of_sort(Sort sort) {
    static const Dtype dtypes[] = {DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT32, DTYPE_FLOAT64};
    return dtypes[sort];
}

const char *dtype_name(Dtype dtype) {
    static const char *const names[] = {DTYPE_NAMES};
    return names[dtype];
}

int category_of(Dtype dtype) {
    return (dtype > DTYPE_BOOL) + (dtype > DTYPE_INT64) + (dtype > DTYPE_FLOAT64);
}

Dtype promote_dtypes(Dtype left, Dtype right) {
    return left > right ? left : right;
}

const char *shape_text(Arena *arena, Shape shape) {
    Buffer sizes = {.arena = arena};
    for (int i = 0; i < shape.rank; i++)
        append_item(&sizes, ", ", format(arena, "%" PRId64, shape.sizes[i]));
    return format(arena, "[%s]", buffer_text(&sizes));
}

Shape broadcast_together(Tracer *tracer, Shape left, Shape right) {
    int rank = left.rank > right.rank ? left.rank : right.rank;
    int64_t *sizes = NEW_ARRAY(tracer->arena, int64_t, rank);
    for (int i = 1; i <= rank; i++) {
        int64_t first = i <= left.rank ? left.sizes[left.rank - i] : 1;
        int64_t second = i <= right.rank ? right.sizes[right.rank - i] : 1;
        if (first != second && first != 1 && second != 1)
            fail(tracer, "the shapes %s and %s do not broadcast", shape_text(tracer->arena, left),
                 shape_text(tracer->arena, right));
        sizes[rank - i] = first == 1 ? second : first;
    }
    return (Shape){sizes, rank};
}

Tensor *copy_tensor(Tracer *tracer, const Tensor *tensor) {
    Tensor *copy = NEW(tracer->arena, Tensor);
    *copy = *tensor;
    return copy;
}

Tensor *new_tensor(Tracer *tracer, Dtype dtype, Shape shape, Array *array) {
    if (dtype >= DTYPE_COMPLEX64)
        fail(tracer, "stand-alone C has no complex numbers");
    if (shape.rank > MAX_RANK || count_elements(shape) > MAX_TRACED_ELEMENTS)
        fail(tracer, "a tensor of shape %s is too large", shape_text(tracer->arena, shape));
    int64_t *strides = NEW_ARRAY(tracer->arena, int64_t, shape.rank);
    for (int64_t i = shape.rank - 1, stride = 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape.sizes[i] > 1 && array->count ? shape.sizes[i] : 1;
    }
    Tensor *tensor = copy_tensor(tracer, &(Tensor){.dtype = dtype,
                                                   .shape = shape,
                                                   .strides = strides,
                                                   .offset = integer_scalar(tracer->graph, 0),
                                                   .storage = array,
                                                   .cell = NEW(tracer->arena, Cell)});
    *tensor->cell = (Cell){.contents = tensor, .number = tracer->cell_count++};
    tensor->seen = tensor;
    return tensor;
}

Scalar *cast_element(Tracer *tracer, Scalar *element, Dtype dtype) {
    Graph *graph = tracer->graph;
    element = cast_scalar(graph, element, sort_of(dtype));
    int64_t low = dtype == DTYPE_INT32 ? INT32_MIN : 0;
    int64_t high = dtype == DTYPE_INT32 ? INT32_MAX : UINT8_MAX;
    if ((dtype != DTYPE_INT32 && dtype != DTYPE_UINT8) ||
        (element->low >= low && element->high <= high))
        return element;
    Scalar *bits =
        COMBINE(graph, AND, add_constant(graph, element, -low), integer_scalar(graph, high - low));
    return add_constant(graph, bits, low);
}

Tensor *formula_tensor(Tracer *tracer, Dtype dtype, Shape shape, Scalar *formula) {
    return new_tensor(tracer, dtype, shape,
                      formula_array(tracer->graph, shape, cast_element(tracer, formula, dtype)));
}

Tensor *zeros_like(Tracer *tracer, const Tensor *model) {
    return formula_tensor(tracer, model->dtype, model->shape, integer_scalar(tracer->graph, 0));
}

Tensor *absent_like(Tracer *tracer, const Tensor *model) {
    Tensor *zeros = zeros_like(tracer, model);
    zeros->is_absent = true;
    return zeros;
}

Tensor *unit_tensor(Tracer *tracer, Dtype dtype, Shape shape, Scalar *flat) {
    Graph *graph = tracer->graph;
    Scalar *place = flatten_index(graph, shape, axes_of(graph, shape));
    return formula_tensor(tracer, dtype, shape, COMBINE(graph, EQUAL, place, flat));
}

Scalar *element_of(Tracer *tracer, const Tensor *tensor, Scalar *const *indices) {
    Graph *graph = tracer->graph;
    if (count_elements(tensor->shape) == 0)
        return constant_scalar(graph, sort_of(tensor->dtype), 0);
    if (!tensor->is_view && same_shape(tensor->shape, tensor->storage->shape))
        return read_array(graph, tensor->storage, (Scalar **)indices);
    Scalar *flat = tensor->offset;
    for (int i = 0; i < tensor->shape.rank; i++)
        flat = add_multiple(graph, flat, tensor->strides[i], indices[i]);
    return read_array(graph, tensor->storage, unflatten_index(graph, tensor->storage->shape, flat));
}

Scalar *broadcast_element(Tracer *tracer, const Tensor *tensor, Shape shape) {
    Scalar *indices[MAX_RANK];
    for (int i = 0; i < tensor->shape.rank; i++)
        indices[i] =
            axis_scalar(tracer->graph, i + shape.rank - tensor->shape.rank, tensor->shape.sizes[i]);
    return element_of(tracer, tensor, indices);
}

Array *elements_of(Tracer *tracer, Tensor *tensor) {
    tensor = refreshed(tracer, tensor);
    return formula_array(tracer->graph, tensor->shape,
                         broadcast_element(tracer, tensor, tensor->shape));
}

bool is_contiguous_tensor(const Tensor *tensor) {
    int64_t stride = 1;
    for (int i = tensor->shape.rank - 1; i >= 0 && count_elements(tensor->shape) > 0; i--) {
        if (tensor->shape.sizes[i] != 1 && tensor->strides[i] != stride)
            return false;
        stride *= tensor->shape.sizes[i];
    }
    return true;
}

Tensor *fresh_copy(Tracer *tracer, Tensor *tensor) {
    tensor = refreshed(tracer, tensor);
    return new_tensor(tracer, tensor->dtype, tensor->shape,
                      tensor->is_view ? elements_of(tracer, tensor) : tensor->storage);
}

Tensor *new_leaf(Tracer *tracer, Tensor *tensor) {
    if (!is_floating_dtype(tensor->dtype))
        fail(tracer, "a tensor of %s cannot be differentiated", dtype_name(tensor->dtype));
    Tensor *leaf = TRACE(tracer, "clone", tensor_of(tensor));
    leaf->identity = leaf;
    return leaf;
}
