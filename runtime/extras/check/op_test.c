/* The generated test of an op: its samples as functions to check. */
#include "engine/call/ops.h"
#include "extras/check/check.h"
#include "heap/sparse.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DRAWS = 10 };

static const double intervals[][2] = {{-2, 2}, {0.1, 0.9}, {1.1, 3}};

/* The op as a function of the floating-point tensors that it differentiates. */
typedef struct {
    const dv_op_test *test;
    const dv_derivative *derivative; /* NULL for a composite */
    dv_value arguments[DV_MAX_PARAMETERS];
    uint32_t inputs;
    bool is_complex;                       /* whether every tensor that may be complex is */
    int64_t result_counts[DV_MAX_RETURNS]; /* tensors per return, as last seen */
    bool batches_integers;                 /* under vmap, as equal samples */
    bool has_used_rule;
} sampled_op;

static const dv_op *functional_form(const dv_op *op) {
    return op->form == DV_OP_IN_PLACE ? op->functional : op;
}

const char *dv_first_order_cause(const dv_op_test *test) {
    return test->origin ? test->origin->first_order_because_of : NULL;
}

static dv_tensor *triangle(dv_scope *scope, dv_tensor *matrices, dv_structure structure) {
    int64_t rows = matrices->sizes[matrices->rank - 2];
    int64_t columns = matrices->sizes[matrices->rank - 1];
    dv_tensor *mask = dv_new_tensor(scope, DV_BOOL, DV_SHAPE(rows, columns));
    bool *is_kept = dv_data(mask);
    for (int64_t i = 0; i < dv_numel(mask); i++)
        is_kept[i] =
            structure == DV_LOWER ? i % columns <= i / columns : i % columns >= i / columns;
    return dv_recorded_product(scope, matrices, mask);
}

/* Every perturbation goes through this, so the op sees only matrices of its structure. */
static dv_tensor *project(dv_scope *scope, dv_tensor *tensor, dv_structure structure) {
    if (structure == DV_GENERAL || !tensor)
        return tensor;
    if (tensor->rank < 2)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "%s is no matrix, and so has no structure",
                       dv_describe(tensor).text);
    if (structure != DV_SYMMETRIC)
        return triangle(scope, tensor, structure);
    dv_value adjoint = {.tensor = dv_transposed_matrices(scope, tensor)};
    if (dv_dtype_is_complex(tensor->dtype))
        dv_call(scope, dv_find_op("conj_physical"), &(dv_value){.tensor = adjoint.tensor},
                &adjoint);
    dv_tensor *doubled = dv_recorded_sum(scope, tensor, adjoint.tensor);
    return dv_recorded_product(scope, doubled, dv_wrap_number(scope, dv_float(0.5)));
}

typedef struct {
    dv_tensor *const **next_input; /* NULL where the parameter is a constant */
    dv_dtype precision;
    dv_structure structure;
    bool batches_integers;
} substitution;

static dv_tensor *equal_samples(dv_scope *scope, dv_tensor *constant) {
    if (!constant)
        return NULL;
    dv_tensor *samples = dv_recorded_copy(scope, dv_all_samples(scope, constant, scope->batch));
    return dv_as_one_sample(scope, samples, scope->batch);
}

static dv_tensor *substitute(dv_scope *scope, dv_tensor *sampled, const void *context) {
    const substitution *how = context;
    if (!dv_dtype_is_differentiable(sampled->dtype))
        return how->batches_integers ? equal_samples(scope, sampled) : sampled;
    dv_tensor *tensor =
        how->next_input
            ? *(*how->next_input)++
            : dv_cast_if_needed(scope, sampled, dv_with_precision(sampled->dtype, how->precision));
    if (how->next_input && dv_is_sparse(sampled))
        return dv_sparse_header_of(sampled)->methods->with_values(scope, sampled, tensor);
    return project(scope, tensor, how->structure);
}

/* Results that the entry declares not differentiable become DV_NONE. */
static dv_tensors list_results(dv_scope *scope, sampled_op *sample, const dv_value *results) {
    const dv_schema *schema = &sample->test->op->schema;
    int64_t count = 0;
    for (int i = 0; i < schema->return_count; i++) {
        sample->result_counts[i] = dv_tensors_in(&schema->returns[i], &results[i]).count;
        count += sample->result_counts[i];
    }
    dv_tensor **outputs = dv_scratch(scope, count, sizeof(dv_tensor *));
    if (!outputs)
        return DV_EMPTY(dv_tensors);
    dv_tensor **next = outputs;
    for (int i = 0; i < schema->return_count; i++) {
        dv_tensors tensors = dv_tensors_in(&schema->returns[i], &results[i]);
        bool is_checked = !sample->derivative || (sample->derivative->outputs & dv_bit(i));
        for (int64_t item = 0; item < tensors.count; item++)
            *next++ = is_checked ? tensors.items[item] : DV_NONE;
    }
    return (dv_tensors){outputs, count};
}

static dv_tensors call_sample(dv_scope *scope, dv_tensors inputs, void *context) {
    sampled_op *sample = context;
    const dv_op_test *test = sample->test;
    const dv_schema *schema = &test->op->schema;
    dv_value arguments[DV_MAX_PARAMETERS];
    dv_tensor *const *next_input = inputs.items;
    for (int i = 0; i < schema->parameter_count; i++) {
        substitution how = {sample->inputs & dv_bit(i) ? &next_input : NULL,
                            dv_real_dtype(inputs.items[0]->dtype),
                            test->structures ? test->structures[i] : DV_GENERAL,
                            sample->batches_integers && scope->batch};
        arguments[i] =
            dv_map_tensors(scope, &schema->parameters[i], sample->arguments[i], substitute, &how);
        if (schema->parameters[i].kind == DV_KIND_DTYPE &&
            dv_real_dtype(arguments[i].dtype) == DV_FLOAT64)
            arguments[i].dtype = dv_with_precision(
                sample->is_complex ? DV_COMPLEX128 : arguments[i].dtype, how.precision);
        if (i == 0 && test->op->form == DV_OP_IN_PLACE)
            arguments[i].tensor = dv_recorded_copy(scope, arguments[i].tensor);
    }
    dv_value results[DV_MAX_RETURNS];
    dv_call(scope, test->op, arguments, results);
    return list_results(scope, sample, results);
}

/* One tensor of a parameter or a return. */
typedef struct {
    int index;
    int64_t item;
    dv_tensor *tensor; /* NULL for a return, and past the last input */
} tensor_place;

static tensor_place find_input(const sampled_op *sample, int64_t number) {
    const dv_schema *schema = &sample->test->op->schema;
    for (int i = 0; i < schema->parameter_count; i++) {
        dv_tensors tensors = dv_tensors_in(&schema->parameters[i], &sample->arguments[i]);
        for (int64_t item = 0; (sample->inputs & dv_bit(i)) && item < tensors.count; item++)
            if (dv_dtype_is_differentiable(dv_dtype_of(tensors.items[item])) && number-- == 0)
                return (tensor_place){i, item, tensors.items[item]};
    }
    return (tensor_place){0, 0, NULL};
}

static tensor_place find_output(const sampled_op *sample, int64_t number) {
    int i = 0;
    while (i + 1 < sample->test->op->schema.return_count && number >= sample->result_counts[i])
        number -= sample->result_counts[i++];
    return (tensor_place){i, number, NULL};
}

static dv_text name_in_schema(const void *context, bool is_output, int64_t number) {
    const sampled_op *sample = context;
    const dv_schema *schema = &sample->test->op->schema;
    tensor_place place = is_output ? find_output(sample, number) : find_input(sample, number);
    const dv_parameter *parameter =
        &(is_output ? schema->returns : schema->parameters)[place.index];
    const char *role = is_output ? "output" : "input";
    const char *name = parameter->name && *parameter->name ? parameter->name : "result";
    dv_text text;
    if (dv_is_list(parameter))
        (void)snprintf(text.text, sizeof text.text, "%s '%s[%" PRId64 "]'", role, name, place.item);
    else
        (void)snprintf(text.text, sizeof text.text, "%s '%s'", role, name);
    return text;
}

static dv_place blamed_formula(const sampled_op *sample, const dv_finding *finding) {
    const dv_origin *origin = sample->derivative->origin;
    if (finding->kind < DV_FOUND_DOUBT)
        return origin->entry;
    if (finding->order == 1 && finding->is_forward)
        return (dv_place){origin->entry.file,
                          origin->tangents[find_output(sample, finding->output.tensor).index]};
    int64_t input = finding->order == 1 ? finding->input.tensor : finding->output.tensor;
    return input == DV_ALL_TENSORS
               ? origin->entry
               : (dv_place){origin->entry.file, origin->gradients[find_input(sample, input).index]};
}

static unsigned flags_for(const dv_op_test *test) {
    const dv_op *op = test->op;
    unsigned flags = DV_CHECK_FLOAT32;
    if (!dv_first_order_cause(test))
        flags |= DV_CHECK_FORWARD_MODE | (test->is_surrogate ? 0 : DV_CHECK_SECOND_ORDER);
    for (int i = 0; i < op->schema.parameter_count; i++) {
        unsigned dtypes = op->schema.parameters[i].dtypes;
        if ((dtypes & dv_bit(DV_FLOAT64)) && !(dtypes & dv_bit(DV_FLOAT32)))
            flags &= ~(unsigned)DV_CHECK_FLOAT32;
    }
    return flags;
}

/* An op that addresses storage has other values on any other layout. One that takes a view may
 * refuse a transposed input, and one that views only reals pairs them up in memory. */
static dv_arrangement last_arrangement_for(const dv_op *op) {
    for (int i = 0; i < op->schema.parameter_count; i++)
        if (strcmp(op->schema.parameters[i].name, "storage_offset") == 0)
            return DV_ROW_MAJOR;
    if (op->form == DV_OP_VIEW &&
        op->schema.parameters[0].dtypes == (dv_bit(DV_FLOAT32) | dv_bit(DV_FLOAT64)))
        return DV_ROW_MAJOR;
    return op->form == DV_OP_VIEW || op->form == DV_OP_COMPOSITE ? DV_SPACED : DV_COLUMN_MAJOR;
}

static dv_tensors list_inputs(dv_scope *scope, const sampled_op *sample) {
    int64_t count = 0;
    while (dv_is_usable(scope) && find_input(sample, count).tensor)
        count++;
    if (count == 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the sample has no floating-point input");
    dv_tensor **inputs = dv_scratch(scope, count, sizeof(dv_tensor *));
    for (int64_t i = 0; inputs && i < count; i++) {
        dv_tensor *input = find_input(sample, i).tensor;
        inputs[i] = input && input->kind == DV_SPARSE ? input->inner : input;
    }
    return (dv_tensors){inputs, count};
}

static dv_tensor *made_complex(dv_scope *scope, dv_tensor *tensor, const void *context) {
    if (dv_is_sparse(tensor))
        return dv_sparse_header_of(tensor)->methods->with_values(
            scope, tensor, made_complex(scope, tensor->inner, context));
    return dv_dtype_is_floating(dv_dtype_of(tensor)) ? dv_with_imaginary_parts(scope, tensor)
                                                     : tensor;
}

/* Returns whether any parameter can be both real and complex. */
static bool draw_arguments(dv_scope *scope, sampled_op *sample, dv_body *draw,
                           const double *interval) {
    const dv_schema *schema = &sample->test->op->schema;
    for (int i = 0; i < schema->parameter_count; i++)
        sample->arguments[i] = (dv_value){0};
    draw(scope, (const dv_value[]){{.real = interval[0]}, {.real = interval[1]}},
         sample->arguments);
    bool has_choice = false;
    for (int i = 0; i < schema->parameter_count && dv_is_usable(scope); i++) {
        const dv_parameter *parameter = &schema->parameters[i];
        unsigned dtypes = parameter->dtypes ? parameter->dtypes : ~0U;
        if (parameter->kind != DV_KIND_TENSOR || !(dtypes & dv_bit(DV_COMPLEX128)))
            continue;
        bool can_be_real = dtypes & dv_bit(DV_FLOAT64);
        has_choice |= can_be_real;
        if (sample->is_complex || !can_be_real)
            sample->arguments[i] =
                dv_map_tensors(scope, parameter, sample->arguments[i], made_complex, NULL);
    }
    return has_choice;
}

/* Only running a kernel or a script tells. An error sticks, so that takes a scope of its own. */
static bool takes_complex(sampled_op *sample, dv_body *draw) {
    dv_scope *trial = dv_scope_open(NULL);
    bool differs = draw_arguments(trial, sample, draw, intervals[0]);
    dv_tensors inputs = list_inputs(trial, sample);
    if (differs && dv_is_usable(trial))
        call_sample(trial, inputs, sample);
    dv_status status = dv_scope_status(trial);
    dv_scope_close(trial);
    return differs && status != DV_ERROR_ARGUMENT && status != DV_ERROR_UNSUPPORTED;
}

static bool has_argument(const sampled_op *sample, bool (*is_such)(const dv_tensor *)) {
    const dv_schema *schema = &sample->test->op->schema;
    for (int i = 0; i < schema->parameter_count; i++) {
        dv_tensors tensors = dv_tensors_in(&schema->parameters[i], &sample->arguments[i]);
        for (int64_t item = 0; item < tensors.count; item++)
            if (is_such(tensors.items[item]))
                return true;
    }
    return false;
}

static bool holds_integers(const dv_tensor *tensor) {
    return tensor != DV_NONE && !dv_dtype_is_differentiable(tensor->dtype);
}

static void check_batching(dv_scope *scope, sampled_op *sample, const dv_subject *subject) {
    if (has_argument(sample, dv_is_sparse))
        return;
    int variants = has_argument(sample, holds_integers) ? 2 : 1;
    for (int variant = 0; variant < variants && dv_is_usable(scope); variant++) {
        sample->batches_integers = variant == 1;
        dv_compare_with_loop(scope, subject);
        if (variant == 0)
            dv_check_empty_batch(scope, subject);
        else
            dv_explain_error(scope, "with the integer tensors batched");
        if (sample->test->op->batching && !sample->has_used_rule)
            sample->has_used_rule = dv_runs_without_loop(subject);
    }
    sample->batches_integers = false;
    /* That refusal is the right answer where a result or a gradient is sparse. */
    if (strstr(dv_scope_error(scope), DV_SPARSE_IS_NOT_BATCHED))
        scope->status = DV_OK;
}

/* Reports only what another draw cannot change, unless this is the last. */
static dv_finding check_draw(dv_scope *scope, sampled_op *sample, dv_body *draw,
                             const double *interval, bool is_last) {
    const dv_op *op = sample->test->op;
    dv_finding finding = {0};
    dv_frame frame = dv_enter_frame(scope);
    draw_arguments(scope, sample, draw, interval);
    dv_subject subject = {
        .function = call_sample,
        .context = sample,
        .inputs = list_inputs(scope, sample),
        .seed = dv_random_bits(scope),
        .flags = flags_for(sample->test),
        .last_arrangement = last_arrangement_for(op),
        .is_surrogate = sample->test->is_surrogate,
    };
    if (dv_is_usable(scope))
        finding = dv_check_subject(scope, &subject);
    if (dv_check_goes_on(scope, &finding))
        check_batching(scope, sample, &subject);
    if (finding.kind == DV_FOUND_MISMATCH || is_last)
        dv_report_finding(scope, &finding, subject.inputs.count, name_in_schema, sample);
    if (finding.kind == DV_FOUND_NOT_FINITE)
        dv_explain_error(scope, "no interval suits the op; give it a `domain` under `test:`");
    if (sample->derivative && !dv_is_usable(scope)) {
        dv_place place = blamed_formula(sample, &finding);
        dv_explain_error(scope, "%s:%d", place.file, place.line);
    }
    dv_leave_frame(scope, &frame, 0);
    return finding;
}

/* Passing takes a draw that agrees everywhere, so drawing again cannot hide a wrong formula. */
static void check_sample(dv_scope *scope, sampled_op *sample, dv_body *draw) {
    size_t interval = 0;
    size_t last_interval = sizeof intervals / sizeof *intervals - 1;
    for (int draws = 1; dv_is_usable(scope); draws++) {
        dv_finding finding =
            check_draw(scope, sample, draw, intervals[interval], draws == MAX_DRAWS);
        if (finding.kind == DV_FOUND_NOTHING)
            return;
        if (finding.kind == DV_FOUND_NOT_FINITE && interval < last_interval)
            interval++;
    }
}

dv_status dv_check_op(dv_scope *scope, const dv_op_test *test, uint64_t seed) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    if (test->lacks) {
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "%s could not be tested; add `test: {samples: [{%s: ...}]}` to its schema",
                test->op->schema.name, test->lacks);
        return scope->status;
    }
    const dv_derivative *derivative = functional_form(test->op)->derivative;
    sampled_op sample = {
        .test = test,
        .derivative = derivative,
        .inputs = derivative ? derivative->inputs & ~derivative->unimplemented_inputs : UINT32_MAX,
    };
    dv_manual_seed(scope, seed);
    for (int i = 0; i < test->sample_count && dv_is_usable(scope); i++) {
        sample.is_complex = false;
        check_sample(scope, &sample, test->samples[i]);
        sample.is_complex = true;
        if (dv_is_usable(scope) && !test->is_real_only &&
            takes_complex(&sample, test->samples[i])) {
            check_sample(scope, &sample, test->samples[i]);
            dv_explain_error(scope, "on complex tensors");
        }
        dv_explain_error(scope, "%s, sample %d, seed %" PRIu64, test->op->schema.name, i + 1, seed);
    }
    if (test->op->batching && !sample.has_used_rule)
        dv_fail(scope, DV_ERROR_ARGUMENT, "%s: its `batching` serves none of its samples",
                test->op->schema.name);
    return scope->status;
}
