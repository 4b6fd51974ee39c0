/* The transforms that scripts call. */
#include "trace/tracer.h"

#include <inttypes.h>

Tensors for_each_index(Tracer *tracer, int64_t count, Sampler *function, const void *context) {
    enum { FEWEST_STEPS = 3 };
    Graph *graph = tracer->graph;
    Tensors stacks = {0};
    if (count > 0 && (count < FEWEST_STEPS || tracer->work_limit)) {
        VECTOR(Tensors) samples = {0};
        for (int64_t i = 0; i < count; i++)
            PUSH(tracer->arena, samples, function(tracer, integer_scalar(graph, i), context));
        while (stacks.count < samples.items[0].count) {
            Tensors rows = {0};
            EACH(sample, samples)
                PUSH(tracer->arena, rows, sample.items[stacks.count]);
            PUSH(tracer->arena, stacks, TRACE(tracer, "stack", tensors_datum(tracer, rows)));
        }
        return stacks;
    }
    if (count == 0)
        fail(tracer, "there is nothing to map over or to differentiate");
    Scalar *counter = new_counter(graph, 0, count - 1);
    Scan *scan =
        open_scan(tracer, new_recurrence(tracer, counter, integer_scalar(graph, count), false));
    Tensors rows = function(tracer, counter, context);
    EACH(row, rows)
        PUSH(tracer->arena, scan->stackings, (Stacking){frozen(tracer, row), NULL});
    close_scan(tracer, scan);
    EACH(stacking, scan->stackings)
        PUSH(tracer->arena, stacks, stacking.stack);
    return stacks;
}

typedef struct {
    Op *function;
    Data arguments;
    Trace trace;
    int moving; /* the input or the output whose block of a Jacobian is being made */
} Subjected;

static Tensors apply_to(Tracer *tracer, const Subjected *subject, Tensors inputs) {
    Data arguments = items_of(tracer, list_datum(tracer, subject->arguments));
    arguments.items[TRANSFORM_INPUTS] = tensors_datum(tracer, inputs);
    arguments.items[TRANSFORM_SEEDS] = list_datum(tracer, (Data){0});
    Datum results = trace_op(tracer, subject->function, arguments).items[0];
    return tensors_in(tracer, map_tensors(tracer, results, frozen));
}

static void trace_subject(Tracer *tracer, Subjected *subject) {
    Trace *trace = &subject->trace;
    trace->inputs = tensors_in(
        tracer, map_tensors(tracer, subject->arguments.items[TRANSFORM_INPUTS], new_leaf));
    int first = tracer->context.tape->count;
    trace->outputs = apply_to(tracer, subject, trace->inputs);
    trace->tape = steps_since(tracer, first);
}

static Tensors joined_tensors(Tracer *tracer, Tensors first, Tensors second) {
    Tensors all = {0};
    EACH(tensor, first)
        PUSH(tracer->arena, all, TRACE(tracer, "clone", tensor_of(tensor)));
    EACH(tensor, second)
        PUSH(tracer->arena, all, tensor);
    return all;
}

static Tensors seeds_for(Tracer *tracer, const Subjected *subject, Tensors models) {
    Tensors seeds = tensors_in(tracer, subject->arguments.items[TRANSFORM_SEEDS]);
    if (seeds.count != models.count)
        fail(tracer, "it needs %d tensor%s, but got %d", models.count, plural(models.count),
             seeds.count);
    for (int i = 0; i < seeds.count; i++)
        if (!same_shape(seeds.items[i]->shape, models.items[i]->shape))
            fail(tracer, "it got %s for %s", datum_text(tracer, tensor_of(seeds.items[i])),
                 datum_text(tracer, tensor_of(models.items[i])));
    return seeds;
}

static Tensors gradient_and_value(Tracer *tracer, const Trace *trace) {
    Tensor *value = trace->outputs.items[0];
    if (value->shape.rank > 0)
        fail(tracer, "the function must give one number, with no dimensions, not %s",
             datum_text(tracer, tensor_of(value)));
    Tensor *one = unit_tensor(tracer, value->dtype, value->shape, integer_scalar(tracer->graph, 0));
    return joined_tensors(tracer, trace->outputs, pull_back(tracer, trace, (Tensors){&one, 1, 0}));
}

/* ---- Jacobians ---- */

static Tensors unit_seeds(Tracer *tracer, Tensors models, int moving, Scalar *index) {
    Tensors seeds = {0};
    EACH(model, models)
        PUSH(tracer->arena, seeds,
             seeds.count == moving ? unit_tensor(tracer, model->dtype, model->shape, index) : NULL);
    return seeds;
}

static Tensors jacobian_row(Tracer *tracer, Scalar *index, const void *context) {
    const Subjected *subject = context;
    return pull_back(tracer, &subject->trace,
                     unit_seeds(tracer, subject->trace.outputs, subject->moving, index));
}

static Tensors jacobian_column(Tracer *tracer, Scalar *index, const void *context) {
    const Subjected *subject = context;
    return push_forward(tracer, &subject->trace,
                        unit_seeds(tracer, subject->trace.inputs, subject->moving, index));
}

static Tensors jacobian_blocks(Tracer *tracer, Subjected *subject, bool is_reverse) {
    Tensors inputs = subject->trace.inputs;
    Tensors outputs = subject->trace.outputs;
    Tensors moving = is_reverse ? outputs : inputs;
    Tensors blocks = {NEW_ARRAY(tracer->arena, Tensor *, inputs.count * outputs.count),
                      inputs.count * outputs.count, 0};
    for (int i = 0; i < moving.count; i++) {
        subject->moving = i;
        Tensors stacks = for_each_index(tracer, count_elements(moving.items[i]->shape),
                                        is_reverse ? jacobian_row : jacobian_column, subject);
        for (int j = 0; j < stacks.count; j++) {
            int output = is_reverse ? i : j;
            int input = is_reverse ? j : i;
            Tensor *block =
                is_reverse ? stacks.items[j]
                           : moved(tracer, stacks.items[j], int_of(tracer, 0), int_of(tracer, -1));
            block = reshaped(tracer, block,
                             join_shapes(tracer->arena, outputs.items[output]->shape,
                                         inputs.items[input]->shape));
            blocks.items[output * inputs.count + input] = TRACE(tracer, "clone", tensor_of(block));
        }
    }
    return blocks;
}

/* ---- vmap ---- */

static Tensors map_sample(Tracer *tracer, Scalar *index, const void *context) {
    const Subjected *subject = context;
    Tensors inputs = tensors_in(tracer, subject->arguments.items[TRANSFORM_INPUTS]);
    Data dims = items_of(tracer, subject->arguments.items[TRANSFORM_INPUT_DIMS]);
    for (int i = 0; i < inputs.count; i++)
        inputs.items[i] = TRACE(tracer, "select.int", tensor_of(inputs.items[i]), dims.items[i],
                                number_of(index));
    return apply_to(tracer, subject, inputs);
}

static Tensors map_over_samples(Tracer *tracer, const Subjected *subject) {
    Tensors inputs = tensors_in(tracer, subject->arguments.items[TRANSFORM_INPUTS]);
    Shape dims = known_ints(tracer, subject->arguments.items[TRANSFORM_INPUT_DIMS], "a dimension");
    int64_t count = 0;
    for (int i = 0; i < inputs.count; i++) {
        Shape shape = inputs.items[i]->shape;
        if (shape.rank == 0)
            fail(tracer, "a tensor with no dimensions has no samples");
        int64_t size = shape.sizes[wrapped_dim(tracer, dims.sizes[i], shape.rank)];
        if (i > 0 && size != count)
            fail(tracer, "one input has %" PRId64 " samples, and another %" PRId64, count, size);
        count = size;
    }
    Tensors outputs = for_each_index(tracer, count, map_sample, subject);
    Data places = items_of(tracer, subject->arguments.items[TRANSFORM_OUTPUT_DIMS]);
    for (int i = 0; i < outputs.count; i++)
        outputs.items[i] =
            TRACE(tracer, "clone",
                  tensor_of(moved(tracer, outputs.items[i], int_of(tracer, 0), places.items[i])));
    return outputs;
}

static Tensors apply_transform(Tracer *tracer, const char *name, Subjected *subject) {
    const Trace *trace = &subject->trace;
    if (same(name, "vmap"))
        return map_over_samples(tracer, subject);
    if (same(name, "checkpoint"))
        return joined_tensors(tracer, apply_to(tracer, subject, (Tensors){0}), (Tensors){0});
    trace_subject(tracer, subject);
    if (same(name, "grad"))
        return gradient_and_value(tracer, trace);
    if (same(name, "vjp"))
        return pull_back(tracer, trace, seeds_for(tracer, subject, trace->outputs));
    if (same(name, "jvp"))
        return joined_tensors(
            tracer, trace->outputs,
            push_forward(tracer, trace, seeds_for(tracer, subject, trace->inputs)));
    return jacobian_blocks(tracer, subject, same(name, "jacrev"));
}

Data trace_transform(Tracer *tracer, Op *op, Data arguments) {
    Subjected subject = {.function = op->transformed, .arguments = arguments};
    tracer->context.doing = op->signature->name;
    Datum results = tensors_datum(tracer, apply_transform(tracer, op->signature->name, &subject));
    return only(tracer, active_arguments(tracer, op, arguments)
                            ? results
                            : map_tensors(tracer, results, without_identity));
}
