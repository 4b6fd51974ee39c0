/* The primitives, but for those on numbers and on lists. */
#include "trace/tracer.h"

#include <inttypes.h>

static Datum truth_of(Tracer *tracer, bool value) {
    return number_of(truth_scalar(tracer->graph, value));
}

static Datum dtype_of(Dtype dtype) {
    return (Datum){.kind = DATUM_DTYPE, .dtype = dtype};
}

const char *datum_text(Tracer *tracer, Datum datum) {
    Arena *arena = tracer->arena;
    Buffer items = {.arena = arena};
    switch (datum.kind) {
    case DATUM_NUMBER:
        return !is_known(datum.number)           ? "..."
               : datum.number->sort == SORT_BOOL ? (datum.number->integer ? "True" : "False")
               : datum.number->sort == SORT_INT  ? format(arena, "%" PRId64, datum.number->integer)
                                                 : format(arena, "%g", datum.number->real);
    case DATUM_TENSOR:
        return concatenate(arena, dtype_name(datum.tensor->dtype),
                           shape_text(arena, datum.tensor->shape));
    case DATUM_DTYPE:
        return dtype_name(datum.dtype);
    case DATUM_STRING:
        return datum.string;
    case DATUM_LIST:
        EACH(item, datum.list->items)
            append_item(&items, ", ", datum_text(tracer, item));
        return format(arena, "[%s]", buffer_text(&items));
    default:
        return "None";
    }
}

static Datum converted(Tracer *tracer, Datum datum, const Type *type) {
    type = without_optional(type);
    if (datum.kind == DATUM_LIST && type->kind == TYPE_LIST && type->item &&
        is_number(type->item)) {
        Data items = {0};
        EACH(item, datum.list->items)
            PUSH(tracer->arena, items, converted(tracer, item, type->item));
        return list_datum(tracer, items);
    }
    if ((datum.kind == DATUM_NUMBER && type->kind == TYPE_DTYPE) ||
        (datum.kind == DATUM_DTYPE && is_number(type)))
        fail(tracer, "a dtype is no integer here");
    if (datum.kind != DATUM_NUMBER || type->kind == TYPE_SCALAR || !is_number(type))
        return datum;
    return number_of(type->kind == TYPE_FLOAT
                         ? as_float(tracer, datum.number)
                         : cast_scalar(tracer->graph, datum.number,
                                       type->kind == TYPE_BOOL ? SORT_BOOL : SORT_INT));
}

static Scalar *are_equal(Tracer *tracer, Datum left, Datum right) {
    Graph *graph = tracer->graph;
    if (left.kind != right.kind)
        return truth_scalar(graph, false);
    if (left.kind == DATUM_NUMBER) {
        unify_numbers(tracer, &left.number, &right.number);
        return COMBINE(graph, EQUAL, left.number, right.number);
    }
    if (left.kind != DATUM_LIST)
        return truth_scalar(graph, left.kind == DATUM_DTYPE ? left.dtype == right.dtype
                                                            : left.kind != DATUM_STRING ||
                                                                  same(left.string, right.string));
    Data lists[] = {items_of(tracer, left), items_of(tracer, right)};
    Scalar *equal = truth_scalar(graph, lists[0].count == lists[1].count);
    for (int i = 0; i < lists[0].count && !is_exactly(equal, 0); i++)
        equal = COMBINE(graph, AND, equal, are_equal(tracer, lists[0].items[i], lists[1].items[i]));
    return equal;
}

static Scalar *contains(Tracer *tracer, Datum list, Datum wanted) {
    Data items = items_of(tracer, list);
    Scalar *found = truth_scalar(tracer->graph, false);
    EACH(item, items)
        found = COMBINE(tracer->graph, OR, found, are_equal(tracer, item, wanted));
    return found;
}

static Scalar *range_length(Tracer *tracer, const Datum *bounds) {
    Graph *graph = tracer->graph;
    int64_t step = known_int(tracer, bounds[2], "the step of a range");
    if (step == 0 || step == INT64_MIN)
        fail(tracer, "the step of a range is zero, or too large");
    int64_t stride = step < 0 ? -step : step;
    Scalar *distance = add_multiple(graph, bounds[step > 0].number, -1, bounds[step < 0].number);
    Scalar *ahead = COMBINE(graph, MAXIMUM, add_constant(graph, distance, stride - 1),
                            integer_scalar(graph, 0));
    return quotient_by(graph, ahead, stride);
}

static Datum selected(Tracer *tracer, const Datum *inputs) {
    if (inputs[0].kind != DATUM_NUMBER || is_known(inputs[0].number))
        return inputs[0].kind == DATUM_NUMBER && inputs[0].number->integer ? inputs[1] : inputs[2];
    Branch *branch = open_branch(tracer, inputs[0].number);
    Datum merged = merge_data(tracer, branch, inputs[1], inputs[2], tracer->cell_count);
    close_branch(tracer, branch);
    return merged;
}

/* ---- Gradients ---- */

bool is_present(Datum gradient) {
    return gradient.kind == DATUM_TENSOR && !gradient.tensor->is_absent;
}

static Tensor *cast_tensor(Tracer *tracer, Tensor *tensor, Dtype dtype) {
    return tensor->dtype == dtype ? tensor
                                  : TRACE(tracer, "_to_copy", tensor_of(tensor), dtype_of(dtype));
}

Tensor *fit_gradient(Tracer *tracer, Tensor *gradient, Dtype dtype, Shape shape) {
    if (!same_shape(gradient->shape, shape))
        gradient = TRACE(tracer, "sum_to_size", tensor_of(gradient),
                         ints_datum(tracer, shape.sizes, shape.rank));
    return cast_tensor(tracer, gradient, dtype);
}

Tensor *spread_tangent(Tracer *tracer, Tensor *tangent, const Tensor *model) {
    tangent = cast_tensor(tracer, tangent, model->dtype);
    return same_shape(tangent->shape, model->shape)
               ? tangent
               : TRACE(tracer, "expand", tensor_of(tangent),
                       ints_datum(tracer, model->shape.sizes, model->shape.rank));
}

static Datum fitted(Tracer *tracer, const Datum *inputs, int count) {
    Tensor model = {.dtype = DTYPE_FLOAT32};
    for (int i = FIT_MODELS; i < count; i++) {
        if (inputs[i].kind != DATUM_TENSOR)
            continue;
        model.dtype = promote_dtypes(model.dtype, inputs[i].tensor->dtype);
        model.shape = broadcast_together(tracer, model.shape, inputs[i].tensor->shape);
    }
    if (!is_present(inputs[FIT_GRADIENT]) || is_exactly(inputs[FIT_WANTED].number, 0) ||
        is_exactly(inputs[FIT_REACHED].number, 0))
        return tensor_of(absent_like(tracer, &model));
    return tensor_of(fit_gradient(tracer, inputs[FIT_GRADIENT].tensor, model.dtype, model.shape));
}

static Tensor *absent_for(Tracer *tracer, Tensor *model) {
    return absent_like(tracer, model);
}

Datum absent_datum(Tracer *tracer, Datum model) {
    return map_tensors(tracer, model, absent_for);
}

static Datum gradient_primitive(Tracer *tracer, const Instruction *instruction,
                                const Datum *inputs) {
    Data items = {0};
    switch (instruction->primitive) {
    case PRIMITIVE_ABSENT_LIKE:
        return absent_datum(tracer, inputs[0]);
    case PRIMITIVE_ITEM_OF_GRADIENTS:
        items = items_of(tracer, inputs[0]);
        return inputs[1].number->integer < items.count ? items.items[inputs[1].number->integer]
                                                       : (Datum){.kind = DATUM_NONE};
    case PRIMITIVE_FIT_GRADIENT:
        return fitted(tracer, inputs, instruction->inputs.count);
    case PRIMITIVE_SPREAD:
        return is_present(inputs[0]) && inputs[1].kind == DATUM_TENSOR
                   ? tensor_of(spread_tangent(tracer, inputs[0].tensor, inputs[1].tensor))
                   : absent_datum(tracer, inputs[1]);
    default:
        return is_present(inputs[0]) && is_present(inputs[1])
                   ? tensor_of(TRACE(tracer, "add.Tensor", inputs[0], inputs[1]))
                   : inputs[!is_present(inputs[0])];
    }
}

/* ---- The rest ---- */

static Datum property_of(Tracer *tracer, Primitive primitive, Datum datum) {
    if (datum.kind != DATUM_TENSOR)
        return (Datum){.kind = DATUM_UNSET};
    const Tensor *tensor = datum.tensor;
    switch (primitive) {
    case PRIMITIVE_SIZES:
    case PRIMITIVE_STRIDES:
        return ints_datum(tracer,
                          primitive == PRIMITIVE_SIZES ? tensor->shape.sizes : tensor->strides,
                          tensor->shape.rank);
    case PRIMITIVE_STORAGE_OFFSET:
        return number_of(tensor->offset);
    case PRIMITIVE_RANK:
        return int_of(tracer, tensor->shape.rank);
    case PRIMITIVE_NUMEL:
        return int_of(tracer, count_elements(tensor->shape));
    case PRIMITIVE_DTYPE:
        return dtype_of(tensor->dtype);
    default:
        return truth_of(tracer,
                        primitive == PRIMITIVE_IS_CONTIGUOUS && is_contiguous_tensor(tensor));
    }
}

static Dtype dtype_in(Datum datum) {
    return datum.kind == DATUM_TENSOR   ? datum.tensor->dtype
           : datum.kind == DATUM_NUMBER ? dtype_of_sort(datum.number->sort)
           : datum.kind == DATUM_DTYPE  ? datum.dtype
                                        : DTYPE_BOOL;
}

static Datum wrapped_number(Tracer *tracer, Scalar *number) {
    Tensor *tensor = formula_tensor(
        tracer, is_real_sort(number->sort) ? DTYPE_FLOAT64 : dtype_of_sort(number->sort),
        (Shape){0}, number);
    tensor->is_number = true;
    return tensor_of(tensor);
}

static Datum shape_primitive(Tracer *tracer, Primitive primitive, const Datum *inputs) {
    if (primitive == PRIMITIVE_WRAP_DIM)
        return int_of(tracer, wrapped_dim(tracer, known_int(tracer, inputs[0], "a dimension"),
                                          (int)known_int(tracer, inputs[1], "a rank")));
    Shape shape = broadcast_together(tracer, known_ints(tracer, inputs[0], "a size"),
                                     known_ints(tracer, inputs[1], "a size"));
    return ints_datum(tracer, shape.sizes, shape.rank);
}

Datum run_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs) {
    Primitive primitive = instruction->primitive;
    switch (primitive) {
    case PRIMITIVE_CONVERT:
        return instruction->inputs.count
                   ? converted(tracer, inputs[0], instruction->outputs.items[0]->type)
                   : (Datum){.kind = DATUM_NONE};
    case PRIMITIVE_SELECT:
        return selected(tracer, inputs);
    case PRIMITIVE_IS_NONE:
    case PRIMITIVE_IS_SOME:
        return truth_of(tracer, (inputs[0].kind <= DATUM_NONE) == (primitive == PRIMITIVE_IS_NONE));
    case PRIMITIVE_EQUAL:
        return number_of(are_equal(tracer, inputs[0], inputs[1]));
    case PRIMITIVE_NOT_EQUAL:
        return number_of(not_scalar(tracer->graph, are_equal(tracer, inputs[0], inputs[1])));
    case PRIMITIVE_CONTAINS:
        return number_of(contains(tracer, inputs[0], inputs[1]));
    case PRIMITIVE_RANGE_LENGTH:
        return number_of(range_length(tracer, inputs));
    case PRIMITIVE_DEFINED:
        return truth_of(tracer, is_present(inputs[0]));
    case PRIMITIVE_IS_FLOATING:
        return truth_of(tracer, is_floating_dtype(dtype_in(inputs[0])));
    case PRIMITIVE_IS_COMPLEX:
        return truth_of(tracer, dtype_in(inputs[0]) >= DTYPE_COMPLEX64);
    case PRIMITIVE_PROMOTE_TYPES:
        return dtype_of(promote_dtypes(inputs[0].dtype, inputs[1].dtype));
    case PRIMITIVE_WRAP_DIM:
    case PRIMITIVE_BROADCAST_SHAPES:
        return shape_primitive(tracer, primitive, inputs);
    case PRIMITIVE_WRAP_NUMBER:
        return inputs[0].kind == DATUM_NUMBER ? wrapped_number(tracer, inputs[0].number)
                                              : inputs[0];
    case PRIMITIVE_GRAD_ENABLED: /* any formula may be differentiated in its turn */
        return truth_of(tracer, true);
    default:
        break;
    }
    if (primitive <= PRIMITIVE_MATH)
        return number_primitive(tracer, instruction, inputs);
    if (primitive <= PRIMITIVE_PRODUCT)
        return list_primitive(tracer, instruction, inputs);
    if (primitive <= PRIMITIVE_IS_CONTIGUOUS)
        return property_of(tracer, primitive, inputs[0]);
    if (primitive < PRIMITIVE_ABSENT_LIKE)
        fail(tracer, "'%s' has no meaning in stand-alone C", primitive_name(primitive));
    return gradient_primitive(tracer, instruction, inputs);
}
