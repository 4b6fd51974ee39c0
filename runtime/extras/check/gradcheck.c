/* Which comparisons a check makes, and how it reports what it finds. */
#include "engine/call/ops.h"
#include "extras/check/check.h"

#include <inttypes.h>
#include <stdio.h>

static const dv_variant plain = {"", DV_ALL_TENSORS, DV_RETAIN_GRAPH, DV_FLOAT64, DV_ROW_MAJOR};

dv_tensor *dv_sample_tensor(dv_scope *scope, dv_ints shape, double low, double high) {
    dv_tensor *tensor = dv_new_tensor(scope, DV_FLOAT64, shape);
    double *values = dv_data(tensor);
    for (int64_t i = 0; i < dv_numel(tensor); i++)
        values[i] = low + (high - low) * ((double)(dv_random_bits(scope) >> 11) * 0x1p-53);
    return tensor;
}

static void compare_variants(dv_scope *scope, const dv_reference *reference, dv_finding *finding) {
    static const dv_variant variants[] = {
        {" with DV_CREATE_GRAPH", DV_ALL_TENSORS, DV_CREATE_GRAPH, DV_FLOAT64, DV_ROW_MAJOR},
        {" on strided inputs", DV_ALL_TENSORS, DV_RETAIN_GRAPH, DV_FLOAT64, DV_SPACED},
        {" on transposed inputs", DV_ALL_TENSORS, DV_RETAIN_GRAPH, DV_FLOAT64, DV_COLUMN_MAJOR},
        {" in float32", DV_ALL_TENSORS, DV_RETAIN_GRAPH, DV_FLOAT32, DV_ROW_MAJOR},
    };
    const dv_subject *subject = reference->subject;
    dv_variant alone = plain;
    alone.name = " with only one input requiring grad";
    for (int64_t i = 0; subject->inputs.count > 1 && i < subject->inputs.count; i++) {
        alone.only_input = i;
        dv_compare_reverse(scope, reference, &alone, finding);
    }
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
        if (variants[i].arrangement <= subject->last_arrangement &&
            (variants[i].dtype != DV_FLOAT32 || (subject->flags & DV_CHECK_FLOAT32)))
            dv_compare_reverse(scope, reference, &variants[i], finding);
}

static void check_order(dv_scope *scope, const dv_subject *subject, dv_reference *reference,
                        dv_finding *finding) {
    finding->is_forward = false;
    finding->variant = "";
    if (!dv_measure_reference(scope, subject, reference)) {
        finding->kind = DV_FOUND_NOT_FINITE;
        return;
    }
    if (subject->is_surrogate)
        dv_trust_reverse(scope, reference, &plain);
    dv_compare_reverse(scope, reference, &plain, finding);
    if (finding->order == 1)
        compare_variants(scope, reference, finding);
    if (subject->flags & DV_CHECK_FORWARD_MODE)
        dv_compare_forward(scope, reference, finding);
}

/* The gradient, as a function of the inputs followed by a seed per output. */
static dv_tensors gradient_function(dv_scope *scope, dv_tensors arguments, void *subject) {
    int64_t count = ((const dv_subject *)subject)->inputs.count;
    dv_tensor **inputs = dv_scratch_copy(scope, arguments.items, count, sizeof(dv_tensor *));
    dv_tensor **gradients = dv_scratch(scope, count, sizeof(dv_tensor *));
    dv_tensor **outputs = dv_scratch(scope, arguments.count, sizeof(dv_tensor *));
    dv_tensor **seeds = dv_scratch(scope, arguments.count, sizeof(dv_tensor *));
    if (!dv_is_usable(scope))
        return DV_EMPTY(dv_tensors);
    bool is_recorded = dv_requires_grad(inputs[0]);
    for (int64_t i = 0; i < count && !is_recorded; i++)
        inputs[i] = dv_set_requires_grad(scope, dv_recorded_copy(scope, inputs[i]), true);

    dv_tensors values = dv_evaluate_subject(scope, (dv_tensors){inputs, count}, subject);
    int64_t seeded = 0;
    for (int64_t i = 0; i < values.count && count + i < arguments.count; i++) {
        if (dv_dtype_is_differentiable(values.items[i]->dtype)) {
            outputs[seeded] = values.items[i];
            seeds[seeded++] = arguments.items[count + i];
        }
    }
    if (dv_grad(scope, (dv_tensors){outputs, seeded}, (dv_tensors){inputs, count},
                (dv_tensors){seeds, seeded}, is_recorded ? DV_CREATE_GRAPH : 0, gradients) != DV_OK)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < count; i++)
        if (gradients[i] == DV_NONE)
            gradients[i] = dv_new_zeroed(scope, dv_dtype_of(inputs[i]), dv_shape(inputs[i]));
    return (dv_tensors){gradients, count};
}

static void check_second_order(dv_scope *scope, const dv_reference *first, dv_finding *finding) {
    dv_tensors inputs = first->inputs.tensors;
    dv_tensors outputs = first->outputs.tensors;
    dv_tensor **arguments = dv_scratch(scope, inputs.count + outputs.count, sizeof(dv_tensor *));
    if (!arguments)
        return;
    for (int64_t i = 0; i < inputs.count; i++)
        arguments[i] = inputs.items[i];
    for (int64_t i = 0; i < outputs.count; i++) {
        bool has_seed = dv_dtype_is_differentiable(outputs.items[i]->dtype);
        arguments[inputs.count + i] =
            dv_sample_tensor(scope, has_seed ? dv_shape(outputs.items[i]) : DV_SHAPE(0), -1, 1);
        if (dv_dtype_is_complex(outputs.items[i]->dtype))
            arguments[inputs.count + i] =
                dv_with_imaginary_parts(scope, arguments[inputs.count + i]);
    }
    if (!dv_is_usable(scope))
        return;
    dv_subject gradient = *first->subject;
    gradient.function = gradient_function;
    gradient.context = (void *)first->subject;
    gradient.inputs = (dv_tensors){arguments, inputs.count + outputs.count};
    dv_reference reference = {.is_coarse = first->is_coarse};
    finding->order = 2;
    check_order(scope, &gradient, &reference, finding);
}

static dv_status explain_stage(dv_scope *scope, const dv_finding *finding) {
    static const char *const stages[2][2] = {
        {"first order, reverse mode", "first order, forward mode"},
        {"second order, reverse over reverse", "second order, forward over reverse"},
    };
    return dv_explain_error(scope, "%s%s", stages[finding->order - 1][finding->is_forward],
                            finding->variant);
}

dv_finding dv_check_subject(dv_scope *scope, const dv_subject *subject) {
    dv_finding finding = {.order = 1, .is_surrogate = subject->is_surrogate};
    dv_generator generator = *scope->generator;
    dv_modes modes = dv_switch_modes(scope, true, NULL);
    dv_frame frame = dv_enter_frame(scope);
    dv_reference reference = {0};
    check_order(scope, subject, &reference, &finding);
    if ((subject->flags & DV_CHECK_SECOND_ORDER) && dv_check_goes_on(scope, &finding))
        check_second_order(scope, &reference, &finding);
    dv_leave_frame(scope, &frame, 0);
    scope->modes = modes;
    *scope->generator = generator;
    if (explain_stage(scope, &finding) != DV_OK)
        finding.kind = DV_FOUND_NOTHING;
    return finding;
}

static dv_text describe_location(dv_location location, const char *role, const char *all,
                                 dv_text name) {
    dv_text text;
    if (location.tensor == DV_ALL_TENSORS)
        (void)snprintf(text.text, sizeof text.text, "a weighted sum of all %s", all);
    else
        (void)snprintf(text.text, sizeof text.text, "%.22selement %" PRId64 " of %.16s%.56s",
                       location.part, location.element, role, name.text);
    return text;
}

void dv_report_finding(dv_scope *scope, const dv_finding *finding, int64_t input_count,
                       dv_namer *namer, const void *context) {
    if (finding->kind == DV_FOUND_NOTHING || !dv_is_usable(scope))
        return;
    if (finding->kind == DV_FOUND_NOT_FINITE) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "the %s is not finite at or next to these inputs",
                finding->order == 1 ? "function" : "gradient");
        return;
    }
    bool is_second = finding->order == 2;
    bool is_seed = finding->input.tensor >= input_count;
    dv_text output =
        describe_location(finding->output, is_second ? "the gradient of " : "", "outputs",
                          namer(context, !is_second, finding->output.tensor));
    dv_text input = describe_location(
        finding->input, is_seed ? "the seed of " : "", "inputs",
        namer(context, is_seed, finding->input.tensor - (is_seed ? input_count : 0)));
    dv_fail(scope, DV_ERROR_AUTOGRAD,
            "the derivative of %s with respect to %s is %.9g, but %s %.9g%s", output.text,
            input.text, finding->computed,
            finding->is_surrogate ? "its surrogate gradient gives" : "finite differences give",
            finding->expected,
            finding->kind == DV_FOUND_DOUBT ? "; a kink or a jump nearby may be the cause" : "");
    explain_stage(scope, finding);
}

static dv_text name_by_number(const void *context, bool is_output, int64_t index) {
    (void)context;
    dv_text name;
    (void)snprintf(name.text, sizeof name.text, "%s %" PRId64, is_output ? "output" : "input",
                   index);
    return name;
}

dv_status dv_gradcheck(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs,
                       unsigned flags) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    if (dv_check_tensors(scope, inputs, "inputs", false) && inputs.count == 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "there are no inputs");
    if (flags & ~(unsigned)DV_CHECK_EVERYTHING)
        dv_fail(scope, DV_ERROR_ARGUMENT, "%u is not a combination of dv_check_flag", flags);
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++)
        if (dv_real_dtype(inputs.items[i]->dtype) != DV_FLOAT64)
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "input %" PRId64 " is %s, but finite differences need float64 or complex128", i,
                    dv_describe(inputs.items[i]).text);
    if (dv_is_usable(scope)) {
        dv_subject subject = {function, context, inputs, 0, flags, DV_SPACED, false};
        dv_finding finding = dv_check_subject(scope, &subject);
        dv_report_finding(scope, &finding, inputs.count, name_by_number, NULL);
        if ((flags & DV_CHECK_VMAP) && dv_is_usable(scope))
            dv_compare_with_loop(scope, &subject);
    }
    return dv_explain_error(scope, "gradcheck");
}
