/* From arrays to scalars and kernels. */
#include "nest/lowering.h"

Form *set_form(Lowerer *lowerer, Array *array, Form form) {
    Form *kept = NEW(lowerer->graph->arena, Form);
    *kept = form;
    kept->home = lowerer->sequence;
    map_set(lowerer->graph->arena, &lowerer->forms, array, kept);
    PUSH(lowerer->graph->arena, lowerer->known, array);
    return kept;
}

bool becomes_scalars(const Lowerer *lowerer, const Array *array) {
    return lowerer->is_flat ? array->kind != ARRAY_INPUT
                            : fate_of(&lowerer->plan, array) == FATE_SCALARS;
}

/* ---- Reading ---- */

typedef struct {
    Lowerer *lowerer;
    Scalar *const *axes;
} Reading;

static Scalar *read_form(Lowerer *lowerer, Array *array, Scalar **indices);

static Scalar *replace_reads(Substitution *substitution, Scalar *scalar) {
    const Reading *reading = substitution->context;
    if (scalar->kind == SCALAR_AXIS)
        return reading->axes[scalar->integer];
    if (scalar->kind == SCALAR_VARIABLE)
        return map_get(&reading->lowerer->counters, scalar);
    if (scalar->kind != SCALAR_READ)
        return NULL;
    Scalar *indices[MAX_AXES];
    for (int i = 0; i < scalar->count; i++)
        indices[i] = substitute(substitution, scalar->operands[i]);
    return read_form(reading->lowerer, (Array *)scalar->subject, indices);
}

static Scalar *lower_at(Lowerer *lowerer, Scalar *formula, Scalar *const *axes) {
    return substitute(
        &(Substitution){lowerer->graph, replace_reads, &(Reading){lowerer, axes}, {0}}, formula);
}

Scalar *lower_scalar(Lowerer *lowerer, Scalar *scalar) {
    return lower_at(lowerer, scalar, NULL);
}

/* Selects among the elements that the indices from `axis` on may name. */
static Scalar *choose_element(Graph *graph, Shape shape, Scalar **elements, Scalar **indices,
                              int axis) {
    if (axis == shape.rank)
        return *elements;
    int64_t stride = count_elements((Shape){shape.sizes + axis + 1, shape.rank - axis - 1});
    Scalar *index = indices[axis];
    int64_t last = index->high < shape.sizes[axis] ? index->high : shape.sizes[axis] - 1;
    Scalar *chosen = NULL;
    for (int64_t i = index->low > 0 ? index->low : 0; i <= last; i++) {
        Scalar *element = choose_element(graph, shape, elements + i * stride, indices, axis + 1);
        Scalar *is_named = COMBINE(graph, EQUAL, index, integer_scalar(graph, i));
        chosen = chosen ? select_scalar(graph, is_named, element, chosen) : element;
    }
    return chosen ? chosen : *elements;
}

/* Scalars go to memory when a loop or the data must choose among many of them. */
static void spill(Graph *graph, const Array *array, Form *form) {
    bool is_constant = true;
    for (int64_t i = 0; i < array->count; i++)
        is_constant &= is_known(form->elements[i]);
    form->memory =
        new_memory(graph, is_constant ? NULL : form->home, is_constant ? MEMORY_TABLE : MEMORY_WORK,
                   array->sort, array->count, label_of(array));
    form->memory->constants = is_constant ? form->elements : NULL;
    for (int64_t i = 0; i < array->count && !is_constant; i++)
        add_store(graph, form->home, form->memory, integer_scalar(graph, i), JOIN_REPLACE,
                  form->elements[i]);
}

static Scalar *read_inlined(Lowerer *lowerer, Array *array, Form *form, Scalar **indices) {
    Scalar *key = intern_scalar(
        lowerer->graph,
        (Scalar){.kind = SCALAR_CALL, .operands = indices, .count = array->shape.rank});
    Scalar *element = map_get(&form->inlined, key);
    if (!element) {
        element = lower_at(lowerer, form->formula, indices);
        map_set(lowerer->graph->arena, &form->inlined, key, element);
    }
    return element;
}

static Scalar *read_form(Lowerer *lowerer, Array *array, Scalar **indices) {
    enum { MOST_CHOICES = 4 };
    Graph *graph = lowerer->graph;
    Form *form = map_get(&lowerer->forms, array);
    if (form->formula)
        return read_inlined(lowerer, array, form, indices);
    int64_t choices = 1;
    bool is_chosen_by_data = false;
    for (int i = 0; form->elements && i < array->shape.rank; i++) {
        choices *= is_known(indices[i]) ? 1 : array->shape.sizes[i];
        is_chosen_by_data |= indices[i]->is_data;
    }
    if (form->elements &&
        (choices == 1 || lowerer->is_flat || (is_chosen_by_data && choices <= MOST_CHOICES)))
        return choose_element(graph, array->shape, form->elements, indices, 0);
    if (!form->memory)
        spill(graph, array, form);
    Scalar *place =
        form->strides ? integer_scalar(graph, 0) : flatten_index(graph, array->shape, indices);
    for (int i = 0; form->strides && i < array->shape.rank; i++)
        place = add_multiple(graph, place, form->strides[i], indices[i]);
    return load_scalar(graph, form->memory, place);
}

static void point_at(Graph *graph, Shape shape, int64_t flat, Scalar **indices) {
    for (int i = shape.rank - 1; i >= 0; i--) {
        indices[i] = integer_scalar(graph, flat % shape.sizes[i]);
        flat /= shape.sizes[i];
    }
}

Scalar *element_at(Lowerer *lowerer, Array *array, int64_t flat) {
    Scalar *indices[MAX_AXES];
    point_at(lowerer->graph, array->shape, flat, indices);
    return read_form(lowerer, array, indices);
}

/* ---- Arrays that become scalars ---- */

static void write_scalar_piece(Lowerer *lowerer, const Array *array, Piece piece,
                               Scalar **elements) {
    Graph *graph = lowerer->graph;
    Scalar *indices[MAX_AXES];
    for (int64_t point = 0, count = count_elements(piece.domain); point < count; point++) {
        point_at(graph, piece.domain, point, indices);
        Scalar *place = lower_at(lowerer, piece.place, indices);
        Scalar *value = lower_at(lowerer, piece.value, indices);
        for (int64_t i = place->low > 0 ? place->low : 0; i <= place->high && i < array->count;
             i++) {
            Scalar *is_here = COMBINE(graph, EQUAL, place, integer_scalar(graph, i));
            Scalar *joined = join_scalars(graph, array->join, elements[i], value);
            elements[i] = elements[i] ? select_scalar(graph, is_here, joined, elements[i]) : joined;
        }
    }
}

static void expand_array(Lowerer *lowerer, Array *array) {
    Graph *graph = lowerer->graph;
    Scalar **elements = NEW_ARRAY(graph->arena, Scalar *, array->count);
    Scalar *indices[MAX_AXES];
    int64_t points = array->formula ? count_elements(array->domain) : 0;
    for (int64_t point = 0; point < points; point++) {
        Scalar **element = &elements[point / (points / array->count)];
        point_at(graph, array->domain, point, indices);
        *element =
            join_scalars(graph, array->join, *element, lower_at(lowerer, array->formula, indices));
    }
    for (int64_t i = 0; array->base && i < array->count; i++)
        elements[i] = element_at(lowerer, array->base, i);
    EACH(piece, array->pieces)
        write_scalar_piece(lowerer, array, piece, elements);
    for (int64_t i = 0; array->name && i < array->count; i++)
        if (elements[i] && !elements[i]->name && elements[i]->kind > SCALAR_LOAD)
            elements[i]->name = array->count == 1
                                    ? array->name
                                    : format(graph->arena, "%s_%d", array->name, (int)i);
    set_form(lowerer, array, (Form){.elements = elements});
}

/* ---- Arrays that are stored ---- */

/* Stores in `indices` what stands for each axis of the domain. One of size 1 needs no loop. */
static Kernel start_kernel(Graph *graph, Shape domain, int kept, Memory *memory, Scalar **indices) {
    Kernel kernel = {.memory = memory};
    for (int i = 0; i < domain.rank; i++) {
        indices[i] = integer_scalar(graph, 0);
        if (domain.sizes[i] == 1)
            continue;
        indices[i] = new_counter(graph, 0, domain.sizes[i] - 1);
        kernel.axes[kernel.rank++] = (Axis){indices[i], integer_scalar(graph, domain.sizes[i])};
        kernel.kept += i < kept;
    }
    return kernel;
}

void store_array(Lowerer *lowerer, Array *array, Memory *memory, Scalar *offset) {
    Graph *graph = lowerer->graph;
    const Form *form = map_get(&lowerer->forms, array);
    if (form->memory == memory || array->count == 0)
        return;
    if (form->elements) {
        for (int64_t i = 0; i < array->count; i++)
            add_store(graph, lowerer->sequence, memory, add_constant(graph, offset, i),
                      JOIN_REPLACE, form->elements[i]);
    } else if (form->memory && !form->strides && form->memory->kind == MEMORY_WORK &&
               memory->kind == MEMORY_WORK && memory->count == array->count) {
        add_action(graph, lowerer->sequence,
                   (Action){.kind = ACTION_COPY, .memory = memory, .source = form->memory});
    } else {
        Scalar *indices[MAX_AXES];
        Kernel kernel = start_kernel(graph, array->shape, array->shape.rank, memory, indices);
        kernel.value = read_form(lowerer, array, indices);
        kernel.place = add_multiple(graph, offset, 1, flatten_index(graph, array->shape, indices));
        add_nest(graph, lowerer->sequence, &kernel);
    }
}

static void write_piece(Lowerer *lowerer, const Array *array, Piece piece, Memory *memory) {
    enum { FEW = 16 };
    Graph *graph = lowerer->graph;
    Scalar *indices[MAX_AXES];
    int64_t count = count_elements(piece.domain);
    for (int64_t point = 0; count <= FEW && point < count; point++) {
        point_at(graph, piece.domain, point, indices);
        Scalar *place = lower_at(lowerer, piece.place, indices);
        add_store(graph, lowerer->sequence, memory, place, array->join,
                  lower_at(lowerer, piece.value, indices));
    }
    if (count <= FEW)
        return;
    Kernel kernel = start_kernel(graph, piece.domain, piece.domain.rank, memory, indices);
    kernel.value = lower_at(lowerer, piece.value, indices);
    kernel.place = lower_at(lowerer, piece.place, indices);
    kernel.join = array->join;
    kernel.may_overlap = piece.may_overlap;
    add_nest(graph, lowerer->sequence, &kernel);
}

/* Returns the strides, or NULL for row-major. */
static const int64_t *compute(Lowerer *lowerer, const Array *array, Memory *memory) {
    Graph *graph = lowerer->graph;
    Scalar *indices[MAX_AXES];
    Kernel kernel = start_kernel(graph, array->domain, array->shape.rank, memory, indices);
    Scalar *row_major = flatten_index(graph, array->shape, indices);
    kernel.value = lower_at(lowerer, array->formula, indices);
    kernel.place = memory->kind == MEMORY_OUTPUT ? row_major : NULL;
    kernel.join = array->join;
    add_nest(graph, lowerer->sequence, &kernel);
    if (kernel.place == row_major)
        return NULL;
    int64_t *strides = NEW_ARRAY(graph->arena, int64_t, array->shape.rank);
    for (int i = 0; i < array->shape.rank; i++)
        find_stride(kernel.place, indices[i], &strides[i]);
    return strides;
}

static void lower_stored(Lowerer *lowerer, Array *array) {
    Form form = {.memory = map_get(&lowerer->outputs, array)};
    if (!form.memory)
        form.memory = new_memory(lowerer->graph, lowerer->sequence, MEMORY_WORK, array->sort,
                                 array->count, label_of(array));
    if (array->formula)
        form.strides = compute(lowerer, array, form.memory);
    if (array->base)
        store_array(lowerer, array->base, form.memory, integer_scalar(lowerer->graph, 0));
    EACH(piece, array->pieces)
        write_piece(lowerer, array, piece, form.memory);
    set_form(lowerer, array, form);
}

/* ---- All of them ---- */

static bool is_ready(const Lowerer *lowerer, const Array *array) {
    for (const Counters *counters = array->counters; counters; counters = counters->rest)
        if (!map_get(&lowerer->counters, counters->counter))
            return false;
    return array->kind != ARRAY_CARRIED && !map_get(&lowerer->forms, array);
}

void lower_sources(Lowerer *lowerer, Arrays roots) {
    Arrays arrays = order_arrays(lowerer->graph, roots, &lowerer->forms);
    EACH(array, arrays) {
        if (!is_ready(lowerer, array))
            continue;
        if (array->recurrence)
            lower_recurrence(lowerer, array->recurrence);
        else if (array->kind == ARRAY_INPUT)
            set_form(lowerer, array, (Form){.memory = array->memory});
        else if (becomes_scalars(lowerer, array))
            expand_array(lowerer, array);
        else if (fate_of(&lowerer->plan, array) == FATE_INLINED)
            set_form(lowerer, array, (Form){.formula = array->formula});
        else
            lower_stored(lowerer, array);
    }
}

static void lower_all(Lowerer *lowerer, Arrays arrays, Scalar **result) {
    Graph *graph = lowerer->graph;
    Arrays roots = {0};
    EACH(array, arrays)
        PUSH(graph->arena, roots, array);
    Scalars reads = result ? reads_in(graph, SCALARS(*result)) : (Scalars){0};
    EACH(read, reads)
        PUSH(graph->arena, roots, (Array *)read->subject);
    lowerer->sequence = NEW(graph->arena, Sequence);
    if (!lowerer->is_flat)
        lowerer->plan = plan_arrays(graph, roots);
    lower_sources(lowerer, roots);
    if (result)
        *result = lower_scalar(lowerer, *result);
}

Sequence *lower_arrays(Graph *graph, Outputs outputs, Scalar **result, bool is_flat) {
    Lowerer lowerer = {.graph = graph, .is_flat = is_flat};
    Arrays arrays = {0};
    EACH(output, outputs) {
        PUSH(graph->arena, arrays, output.array);
        if (!output.memory->element_type)
            map_set(graph->arena, &lowerer.outputs, output.array, output.memory);
    }
    lower_all(&lowerer, arrays, result);
    EACH(output, outputs)
        store_array(&lowerer, output.array, output.memory, integer_scalar(graph, 0));
    return lowerer.sequence;
}

Scalars *flatten_arrays(Graph *graph, Arrays arrays, Scalar **result) {
    Lowerer lowerer = {.graph = graph, .is_flat = true};
    lower_all(&lowerer, arrays, result);
    Scalars *elements = NEW_ARRAY(graph->arena, Scalars, arrays.count);
    for (int i = 0; i < arrays.count; i++)
        for (int64_t flat = 0; flat < arrays.items[i]->count; flat++)
            PUSH(graph->arena, elements[i], element_at(&lowerer, arrays.items[i], flat));
    return elements;
}
