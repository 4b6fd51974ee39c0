/* Kernels that make, copy, reduce or read tensors, and the table of all that tracing knows. */
#include "trace/kernels.h"

#include "nest/code.h"

#include <math.h>

static Dtype dtype_or(Datum given, Dtype usual) {
    return given.kind == DATUM_DTYPE ? given.dtype : usual;
}

static Data trace_full(Tracer *tracer, const Datum *arguments) {
    Shape shape = known_sizes(tracer, arguments[0]);
    Scalar *value = arguments[1].number;
    Dtype dtype = dtype_or(arguments[2],
                           is_real_sort(value->sort) ? DTYPE_FLOAT32 : dtype_of_sort(value->sort));
    return only(tracer, tensor_of(formula_tensor(tracer, dtype, shape, value)));
}

/* The start may be unknown, if the distance to the end is not. */
static Data trace_arange(Tracer *tracer, const Datum *arguments) {
    Graph *graph = tracer->graph;
    Sort sort = SORT_INT;
    for (int i = 0; i < 3; i++)
        sort = is_real_sort(arguments[i].number->sort) ? SORT_FLOAT64 : sort;
    Scalar *start = cast_scalar(graph, arguments[0].number, sort);
    Scalar *distance = evaluated(
        tracer, COMBINE(graph, SUBTRACT, cast_scalar(graph, arguments[1].number, sort), start));
    Scalar *step = evaluated(tracer, cast_scalar(graph, arguments[2].number, sort));
    known_int(tracer, number_of(distance), "the length of a range");
    known_int(tracer, number_of(step), "the step of a range");
    double steps = ceil(known_real(distance) / known_real(step));
    if (!(steps < 0x1p53) || known_real(distance) / known_real(step) < 0)
        fail(tracer, "cannot count from %s to %s in steps of %s", datum_text(tracer, arguments[0]),
             datum_text(tracer, arguments[1]), datum_text(tracer, arguments[2]));
    Shape shape = copy_shape(tracer->arena, &(int64_t){(int64_t)steps}, 1);
    Dtype dtype = dtype_or(arguments[3], sort == SORT_INT ? DTYPE_INT64 : DTYPE_FLOAT32);
    sort = sort != SORT_INT && dtype == DTYPE_FLOAT32 && tracer->real == SORT_FLOAT32 ? SORT_FLOAT32
                                                                                      : sort;
    Scalar *along =
        COMBINE(graph, MULTIPLY, cast_scalar(graph, axis_scalar(graph, 0, shape.sizes[0]), sort),
                cast_scalar(graph, step, sort));
    return only(tracer, tensor_of(formula_tensor(
                            tracer, dtype, shape,
                            COMBINE(graph, ADD, cast_scalar(graph, start, sort), along))));
}

static Data trace_clone(Tracer *tracer, const Datum *arguments) {
    return only(tracer, tensor_of(fresh_copy(tracer, arguments[0].tensor)));
}

static Data trace_to_copy(Tracer *tracer, const Datum *arguments) {
    const Tensor *self = arguments[0].tensor;
    Scalar *element = broadcast_element(tracer, self, self->shape);
    return only(tracer, tensor_of(formula_tensor(tracer, dtype_or(arguments[1], self->dtype),
                                                 self->shape, element)));
}

/* The rows stay one tensor as long as they can. */
static Data trace_unbind(Tracer *tracer, const Datum *arguments) {
    Tensor *self = arguments[0].tensor;
    if (self->shape.rank == 0)
        fail(tracer, "a tensor with no dimensions has no rows");
    if (!is_exactly(arguments[1].number, 0))
        self = moved(tracer, self, arguments[1], int_of(tracer, 0));
    return only(tracer, list_with_rows(tracer, (Data){0}, self, false));
}

/* ---- Reductions ---- */

/* The elements of a tensor over a domain that has the kept dimensions first. */
typedef struct {
    Shape domain;
    int kept;
    Shape result;
    Scalar *element;
} Lines;

static Lines lines_of(Tracer *tracer, const Tensor *self, Mask reduced, bool keeps_dims) {
    int rank = self->shape.rank;
    int64_t *sizes = NEW_ARRAY(tracer->arena, int64_t, rank);
    int64_t *result = NEW_ARRAY(tracer->arena, int64_t, rank);
    Scalar *indices[MAX_RANK];
    Lines lines = {.domain = {sizes, rank},
                   .kept = rank - count_bits(reduced & (bit(rank) - 1)),
                   .result.sizes = result};
    int next[2] = {0, lines.kept};
    for (int dim = 0; dim < rank; dim++) {
        bool is_reduced = reduced & bit(dim);
        int position = next[is_reduced]++;
        sizes[position] = self->shape.sizes[dim];
        indices[dim] = axis_scalar(tracer->graph, position, sizes[position]);
        if (keeps_dims || !is_reduced)
            result[lines.result.rank++] = is_reduced ? 1 : sizes[position];
    }
    lines.element = element_of(tracer, self, indices);
    return lines;
}

/* A long sum of float32 is taken in blocks, as a running total would lose the later terms. */
static Array *sum_lines(Graph *graph, Shape domain, int kept, Scalar *element) {
    enum { BLOCK = 2048 };
    int64_t terms = count_elements((Shape){domain.sizes + kept, domain.rank - kept});
    if (element->sort != SORT_FLOAT32 || terms <= 4 * (int64_t)BLOCK || count_elements(domain) == 0)
        return reduction_array(graph, domain, kept, JOIN_ADD, element);
    Scalar **indices = axes_of(graph, domain);
    if (terms / domain.sizes[kept] >= BLOCK / 16) {
        Array *parts = sum_lines(graph, domain, kept + 1, element);
        return sum_lines(graph, parts->shape, kept, read_array(graph, parts, indices));
    }
    Array *terms_array = formula_array(graph, domain, element);
    Shape reduced = {domain.sizes + kept, domain.rank - kept};
    Shape outer = {domain.sizes, kept};
    Scalar *total = NULL;
    for (int is_rest = 0; is_rest < 2; is_rest++) {
        int64_t blocks[] = {is_rest ? 1 : terms / BLOCK, is_rest ? terms % BLOCK : BLOCK};
        Shape blocked = join_shapes(graph->arena, outer, (Shape){blocks, 2});
        Scalar **axes = axes_of(graph, blocked);
        Scalar *flat = add_constant(graph, flatten_index(graph, (Shape){blocks, 2}, axes + kept),
                                    is_rest ? terms - blocks[1] : 0);
        if (blocks[1] == 0)
            continue;
        memcpy(indices + kept, unflatten_index(graph, reduced, flat),
               (size_t)reduced.rank * sizeof *indices);
        Array *parts = reduction_array(graph, blocked, kept + 1, JOIN_ADD,
                                       read_array(graph, terms_array, indices));
        Array *sum = sum_lines(graph, parts->shape, kept, read_array(graph, parts, axes));
        total = join_scalars(graph, JOIN_ADD, total, read_array(graph, sum, axes));
    }
    return total ? formula_array(graph, outer, total) : NULL;
}

static Data trace_sum(Tracer *tracer, const Datum *arguments) {
    const Tensor *self = arguments[0].tensor;
    Shape dims = known_ints(tracer, arguments[1], "a dimension");
    Mask reduced = dims.rank ? 0 : ~(Mask)0;
    for (int i = 0; i < dims.rank; i++) {
        int dim = wrapped_dim(tracer, dims.sizes[i], self->shape.rank);
        if (reduced & bit(dim))
            fail(tracer, "%s names a dimension twice", shape_text(tracer->arena, dims));
        reduced |= bit(dim);
    }
    Dtype dtype =
        dtype_or(arguments[3], is_floating_dtype(self->dtype) ? self->dtype : DTYPE_INT64);
    Lines lines = lines_of(tracer, self, reduced, known_int(tracer, arguments[2], "'keepdim'"));
    Array *sums = sum_lines(tracer->graph, lines.domain, lines.kept,
                            cast_element(tracer, lines.element, dtype));
    Scalar *sum = cast_element(
        tracer, read_array(tracer->graph, sums, axes_of(tracer->graph, sums->shape)), dtype);
    return only(tracer, tensor_of(new_tensor(tracer, dtype, lines.result,
                                             formula_array(tracer->graph, sums->shape, sum))));
}

/* The index is that of the first element which is the extreme, or NaN. */
static Data trace_extreme(Tracer *tracer, const Datum *arguments, Join join) {
    Graph *graph = tracer->graph;
    const Tensor *self = arguments[0].tensor;
    int dim = wrapped_dim(tracer, known_int(tracer, arguments[1], "a dimension"), self->shape.rank);
    int64_t size = self->shape.rank ? self->shape.sizes[dim] : 1;
    if (size == 0)
        fail(tracer, "dimension %d of %s has no elements", dim,
             shape_text(tracer->arena, self->shape));
    Lines lines = lines_of(tracer, self, bit(dim), known_int(tracer, arguments[2], "'keepdim'"));
    Scalar *element = lines.element;
    Array *values = reduction_array(graph, lines.domain, lines.kept, join, element);
    Scalar *is_it = COMBINE(
        graph, OR,
        COMBINE(graph, EQUAL, element, read_array(graph, values, axes_of(graph, values->shape))),
        not_scalar(graph, COMBINE(graph, EQUAL, element, element)));
    Scalar *index = select_scalar(graph, is_it, axis_scalar(graph, lines.kept, size),
                                  integer_scalar(graph, size - 1));
    Array *indices = reduction_array(graph, lines.domain, lines.kept, JOIN_MINIMUM, index);
    Data results = only(tracer, tensor_of(new_tensor(tracer, self->dtype, lines.result, values)));
    PUSH(tracer->arena, results, tensor_of(new_tensor(tracer, DTYPE_INT64, lines.result, indices)));
    return results;
}

static Data trace_max(Tracer *tracer, const Datum *arguments) {
    return trace_extreme(tracer, arguments, JOIN_MAXIMUM);
}

static Data trace_min(Tracer *tracer, const Datum *arguments) {
    return trace_extreme(tracer, arguments, JOIN_MINIMUM);
}

/* ---- From tensors to numbers ---- */

static Scalar *sole_element(Tracer *tracer, const Tensor *tensor) {
    if (count_elements(tensor->shape) != 1)
        fail(tracer, "needs a tensor of one element, but got shape %s",
             shape_text(tracer->arena, tensor->shape));
    return evaluated(tracer, broadcast_element(tracer, tensor, tensor->shape));
}

static Data trace_item(Tracer *tracer, const Datum *arguments) {
    Scalar *element = sole_element(tracer, arguments[0].tensor);
    return only(tracer,
                number_of(is_real_sort(element->sort) ? as_float(tracer, element) : element));
}

static Data trace_is_nonzero(Tracer *tracer, const Datum *arguments) {
    return only(tracer, number_of(cast_scalar(
                            tracer->graph, sole_element(tracer, arguments[0].tensor), SORT_BOOL)));
}

static Data trace_nonzero(Tracer *tracer, const Datum *arguments) {
    Graph *graph = tracer->graph;
    Array *array = elements_of(tracer, arguments[0].tensor);
    if (array->is_data || array->counters || !is_cheap_to_evaluate(tracer, (Arrays){&array, 1, 0}))
        fail(tracer, "the size of its result would depend on the data; 'where' keeps shapes fixed");
    Scalars elements = *flatten_arrays(graph, (Arrays){&array, 1, 0}, NULL);
    Scalars found = {0};
    int64_t sizes[] = {0, array->shape.rank};
    for (int flat = 0; flat < elements.count; flat++) {
        if (is_exactly(elements.items[flat], 0))
            continue;
        Scalar **indices = unflatten_index(graph, array->shape, integer_scalar(graph, flat));
        for (int i = 0; i < array->shape.rank; i++)
            PUSH(tracer->arena, found, indices[i]);
        sizes[0]++;
    }
    Shape shape = copy_shape(tracer->arena, sizes, 2);
    return only(tracer, tensor_of(new_tensor(tracer, DTYPE_INT64, shape,
                                             table_array(graph, SORT_INT, found))));
}

static Data trace_characters(Tracer *tracer, const Datum *arguments) {
    Data codes = {0};
    for (const char *at = arguments[0].string; *at; at++)
        PUSH(tracer->arena, codes, int_of(tracer, (unsigned char)*at));
    return only(tracer, list_datum(tracer, codes));
}

TracedKernel *find_traced_kernel(const Op *op) {
    static const struct {
        const char *name;
        TracedKernel *kernel;
    } kernels[] = {
        {"_character_codes", trace_characters},
        {"_strided_add", trace_strided_add},
        {"_strided_replace", trace_strided_replace},
        {"_strided_select", trace_strided_select},
        {"_to_copy", trace_to_copy},
        {"arange.start_step", trace_arange},
        {"as_strided", trace_as_strided},
        {"cat", trace_cat},
        {"clone", trace_clone},
        {"full", trace_full},
        {"gather", trace_gather},
        {"is_nonzero", trace_is_nonzero},
        {"item", trace_item},
        {"max.dim", trace_max},
        {"min.dim", trace_min},
        {"nonzero", trace_nonzero},
        {"scatter.src", trace_scatter},
        {"scatter_add", trace_scatter_add},
        {"sum.dim_IntList", trace_sum},
        {"unbind.int", trace_unbind},
    };
    for (int i = 0; op->c_function && !op->library && i < COUNT_OF(kernels); i++)
        if (same(op_name(op), kernels[i].name))
            return kernels[i].kernel;
    return NULL;
}
