/* Running `backward` and `jvp` as the formulas of a custom function's op. */
#include "engine/call/formula.h"
#include "engine/call/ops.h"
#include "engine/call/tangent.h"
#include "engine/call/tier.h"
#include "heap/read_watch.h"
#include "heap/sparse.h"
#include "transforms/custom/custom.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>
#include <string.h>

/* One run of a callback. Seeds and answers are per parameter or per output, as `purpose` has it. */
typedef struct {
    const dv_custom_call *call;
    dv_purpose purpose;
    uint32_t wanted;
    dv_value values[DV_MAX_CUSTOM_POSITIONS];
    dv_tensor *seeds[DV_MAX_RETURNS];
    bool is_answered; /* the callback has run already */
} request;

_Static_assert((int)DV_MAX_CUSTOM_PARAMETERS <= (int)DV_MAX_RETURNS, "seeds are of either");

static bool is_backward(const request *asked) {
    return asked->purpose == DV_FOR_BACKWARD;
}

static int seed_count(const request *asked) {
    return is_backward(asked) ? asked->call->output_count : asked->call->parameter_count;
}

static int answer_count(const request *asked) {
    return is_backward(asked) ? asked->call->parameter_count : asked->call->output_count;
}

/* The tensor at a position, of which perhaps only the metadata is left; DV_NONE if it is none. */
static dv_tensor *tensor_at(const request *asked, int position) {
    bool is_tensor =
        position >= asked->call->parameter_count || dv_is_tensor_parameter(asked->call, position);
    return is_tensor ? asked->values[position].tensor : DV_NONE;
}

/* What an answer is the derivative of; DV_NONE if nobody wants that. */
static dv_tensor *subject_of(const request *asked, int answer) {
    if (is_backward(asked))
        return asked->wanted & dv_bit(answer) ? tensor_at(asked, answer) : DV_NONE;
    dv_tensor *output = tensor_at(asked, asked->call->parameter_count + answer);
    bool is_constant =
        (asked->call->constants & dv_bit(answer)) || !dv_dtype_is_differentiable(output->dtype);
    return is_constant ? DV_NONE : output;
}

bool dv_is_still_moving(const dv_scope *scope, const dv_custom_call *call) {
    for (const dv_tier *tier = scope->modes.tier; tier; tier = tier->outer)
        if (tier->number == call->first_moving)
            return true;
    return false;
}

/* ---- The callback itself ---- */

static dv_tensor *fit_tangent(dv_scope *scope, dv_tensor *tangent, const dv_tensor *output) {
    tangent = dv_is_sparse(output) ? tangent : dv_dense_if_needed(scope, tangent);
    return tangent ? dv_fit_tangent(scope, tangent, output) : NULL;
}

/* Versions only grow, so their sum changes with any of them. */
static uint64_t version_of_seeds(const request *asked) {
    uint64_t sum = 0;
    for (int i = 0; i < seed_count(asked); i++)
        sum += dv_version_of(asked->seeds[i]);
    return sum;
}

static dv_tensor *fit_answer(dv_scope *scope, const request *asked, int index, dv_tensor *answer) {
    const dv_tensor *subject = subject_of(asked, index);
    const dv_parameter *parameter = &asked->call->function->parameters[index];
    if (answer != DV_NONE && is_backward(asked) && !dv_is_tensor_parameter(asked->call, index))
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "'backward' returns %s for '%s', which is no tensor; return DV_NONE",
                       dv_describe(answer).text, parameter->name);
    if (answer == DV_NONE || subject == DV_NONE || dv_is_symbolic_zero(answer))
        return DV_NONE;
    if (!is_backward(asked))
        return fit_tangent(scope, answer, subject);
    if (!dv_shape_broadcasts_to(dv_sizes_of(subject), dv_sizes_of(answer)))
        return dv_fail(scope, DV_ERROR_AUTOGRAD, "'backward' returns %s for '%s', which is %s",
                       dv_describe(answer).text, parameter->name, dv_describe(subject).text);
    return dv_fit_gradient(scope, answer, parameter, subject->dtype, dv_sizes_of(subject));
}

/* Returns whether it read the elements of a tensor that is being differentiated. */
static bool run_callback(dv_scope *scope, const request *asked, dv_tensor **answers) {
    const dv_custom_function *function = asked->call->function;
    const char *name = is_backward(asked) ? "backward" : "jvp";
    dv_derivative_callback *callback = is_backward(asked) ? function->backward : function->jvp;
    if (!callback) {
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "the function has no '%s' callback", name);
        return false;
    }
    dv_scope *child = dv_is_usable(scope) ? dv_scope_open(scope) : NULL;
    if (!child)
        return false;
    dv_context context = {child, asked->call, asked->values, asked->wanted,
                          .purpose = asked->purpose};
    uint64_t version = version_of_seeds(asked);
    dv_read_watch watch = {.modes = child->modes}, *outer_watch = dv_current_read_watch;
    dv_current_read_watch = child->read_watch = &watch;
    dv_tensors found = callback(child, &context, (dv_tensors){asked->seeds, seed_count(asked)});
    dv_current_read_watch = outer_watch;
    if (version_of_seeds(asked) != version)
        dv_fail(child, DV_ERROR_AUTOGRAD,
                "'%s' changed a %s in place, but other tensors may share it", name,
                is_backward(asked) ? "gradient" : "tangent");
    if (dv_check_tensors(child, found, name, true) && found.count != answer_count(asked))
        dv_fail(child, DV_ERROR_AUTOGRAD, "'%s' returns %" PRId64 " tensors, but there are %d %s",
                name, found.count, answer_count(asked),
                is_backward(asked) ? "parameters" : "outputs");
    for (int i = 0; i < found.count && dv_is_usable(child); i++)
        answers[i] = dv_keep(child, fit_answer(child, asked, i, found.items[i]));
    dv_scope_close(child);
    return watch.has_read;
}

/* ---- A once-differentiable callback, as a kernel ----
 *
 * So it gets ordinary tensors, one sample at a time, and its results get a history that fails. It
 * takes the function's name, the request, and a list of the seeds and then one item per position.
 * A callback that turned out to read elements is not run again: its answers end the list.
 */

enum { OPAQUE_NAME, OPAQUE_REQUEST, OPAQUE_TENSORS, OPAQUE_PARAMETERS };

static void refuse_second_order(dv_scope *scope, const char *name) {
    dv_fail(scope, DV_ERROR_AUTOGRAD,
            "'%s' is once-differentiable, by its flag or because its callback reads elements, so "
            "its derivative has no derivative",
            name);
}

static void opaque_derivative(dv_scope *scope, const dv_value *in, dv_value *out) {
    (void)out;
    refuse_second_order(scope, in[OPAQUE_NAME].string);
}

static void opaque_body(dv_scope *scope, const dv_value *in, dv_value *out) {
    request asked = *(const request *)dv_hidden_pointer(in[OPAQUE_REQUEST]);
    dv_tensor *const *tensors = in[OPAQUE_TENSORS].tensors.items;
    for (int i = 0; i < seed_count(&asked); i++)
        asked.seeds[i] = *tensors++;
    for (int i = 0; i < dv_position_count(asked.call); i++)
        if (tensors[i] != DV_NONE)
            asked.values[i].tensor = tensors[i];
    dv_tensor **answers = dv_scratch_zeroed(scope, answer_count(&asked), sizeof(dv_tensor *));
    if (!answers)
        return;
    if (asked.is_answered)
        memcpy(answers, tensors + dv_position_count(asked.call),
               (size_t)answer_count(&asked) * sizeof(dv_tensor *));
    else
        run_callback(scope, &asked, answers);
    /* A zero here may not be one nearby, or for the next sample. */
    for (int i = 0; i < answer_count(&asked) && dv_is_usable(scope); i++) {
        const dv_tensor *subject = subject_of(&asked, i);
        if (answers[i] == DV_NONE && subject != DV_NONE)
            answers[i] = dv_new_zeroed(scope, subject->dtype, dv_sizes_of(subject));
    }
    out[0].tensors = (dv_tensors){answers, answer_count(&asked)};
}

static const dv_parameter opaque_positions[] = {
    {.name = "name", .kind = DV_KIND_STRING},
    {.name = "request", .kind = DV_KIND_PLACEMENT},
    {.name = "tensors",
     .flags = DV_PARAMETER_LIST | DV_PARAMETER_OPTIONAL_ITEMS | DV_PARAMETER_SPARSE},
    {.name = "derivatives", .flags = DV_PARAMETER_LIST},
};

static const dv_derivative opaque_entry = {
    .node_name = "OnceDifferentiable",
    .inputs = 1 << OPAQUE_TENSORS,
    .outputs = 1,
    .saved = (const dv_saved[OPAQUE_PARAMETERS + 1]){{.metadata_for = UINT32_MAX}},
    .backward = opaque_derivative,
    .tangent_rule = DV_TANGENT_WRITTEN,
    .tangent = opaque_derivative,
};

static const dv_op opaque_op = {
    .schema = {"callback", opaque_positions, opaque_positions + OPAQUE_PARAMETERS,
               OPAQUE_PARAMETERS, 1},
    .form = DV_OP_KERNEL,
    .body = opaque_body,
    .derivative = &opaque_entry,
};

static void run_opaque(dv_scope *scope, const request *asked, dv_tensor **answers) {
    const dv_custom_call *call = asked->call;
    if (dv_is_still_moving(scope, call))
        refuse_second_order(scope, call->function->name);
    dv_tensor *tensors[2 * DV_MAX_RETURNS + DV_MAX_CUSTOM_POSITIONS];
    int count = 0;
    for (int i = 0; i < seed_count(asked); i++)
        tensors[count++] = asked->seeds[i];
    for (int i = 0; i < dv_position_count(call); i++)
        tensors[count++] = tensor_at(asked, i)->storage ? tensor_at(asked, i) : DV_NONE;
    for (int i = 0; asked->is_answered && i < answer_count(asked); i++)
        tensors[count++] = answers[i];
    dv_tensors found = DV_CALL(scope, opaque_op, {.string = call->function->name},
                               dv_hidden_argument(asked), {.tensors = {tensors, count}})
                           .tensors;
    for (int i = 0; i < found.count; i++)
        answers[i] = found.items[i];
}

static void make_opaque(dv_scope *scope, request asked, dv_tensor **answers) {
    asked.is_answered = true;
    run_opaque(scope, &asked, answers);
}

/* ---- Going back into the tiers that a layer lies outside of ---- */

static dv_tensor *one_sample(dv_scope *tier, dv_tensor *tensor) {
    if (!tensor || tensor == DV_NONE)
        return tensor;
    if (tensor->storage)
        return dv_batch(tier, tensor, 0);
    dv_tensor *stand_in = dv_absent_like(tier, tensor, NULL);
    return dv_as_one_sample(tier, stand_in, tier->batch);
}

static void answer(dv_scope *scope, const request *asked, int lifts_left, dv_tensor **answers);

static void answer_lifted(dv_scope *scope, const request *asked, int lift, dv_tensor **answers) {
    const dv_custom_call *call = asked->call;
    uint32_t batched = call->lifts[lift].batched;
    dv_scope *tier = dv_vmap_open(scope, call->lifts[lift].size, 0);
    request sample = *asked;
    for (int i = 0; i < dv_position_count(call) && dv_is_usable(tier); i++)
        if (i >= call->parameter_count || (batched & dv_bit(i)))
            sample.values[i].tensor = one_sample(tier, asked->values[i].tensor);
    for (int i = 0; i < seed_count(asked) && dv_is_usable(tier); i++)
        if (is_backward(asked) || (batched & dv_bit(i)))
            sample.seeds[i] = one_sample(tier, asked->seeds[i]);
    answer(tier, &sample, lift, answers);
    for (int i = 0; i < answer_count(asked) && dv_is_usable(tier); i++)
        if (answers[i] != DV_NONE)
            answers[i] = dv_keep(tier, dv_sum_if_needed(tier, dv_unbatch(tier, answers[i], 0),
                                                        dv_sizes_of(subject_of(asked, i))));
    dv_scope_close(tier);
}

static void answer(dv_scope *scope, const request *asked, int lifts_left, dv_tensor **answers) {
    if (!dv_is_usable(scope))
        return;
    if (lifts_left > 0)
        answer_lifted(scope, asked, lifts_left - 1, answers);
    else if (asked->call->function->flags & DV_ONCE_DIFFERENTIABLE)
        run_opaque(scope, asked, answers);
    else if (run_callback(scope, asked, answers) && dv_is_usable(scope))
        make_opaque(scope, *asked, answers);
}

/* ---- The formulas ---- */

static request read_request(const dv_value *in, dv_purpose purpose) {
    request asked = {.call = dv_hidden_pointer(in[0]), .purpose = purpose};
    memcpy(asked.values, in + 1, (size_t)dv_position_count(asked.call) * sizeof *in);
    return asked;
}

static void store_answers(dv_scope *scope, const request *asked, dv_value *out) {
    dv_tensor *answers[DV_MAX_RETURNS] = {0};
    answer(scope, asked, asked->call->lift_count, answers);
    for (int i = 0; i < answer_count(asked) && dv_is_usable(scope); i++)
        out[i].tensor = answers[i];
}

void dv_custom_backward(dv_scope *scope, const dv_value *in, dv_value *out) {
    request asked = read_request(in, DV_FOR_BACKWARD);
    const dv_custom_call *call = asked.call;
    const dv_value *gradients = in + 1 + dv_position_count(call);
    for (int i = 0; i < call->return_count; i++) {
        asked.seeds[i] = gradients[i].tensor;
        if (i >= call->output_count && !dv_is_symbolic_zero(asked.seeds[i]))
            dv_fail(scope, DV_ERROR_AUTOGRAD,
                    "a derivative passes through a saved intermediate, %s; return it as an output, "
                    "or mark it as not differentiable",
                    dv_describe(asked.seeds[i]).text);
    }
    for (int i = 0; i < call->parameter_count; i++)
        asked.wanted |= gradients[call->return_count].bools.items[1 + i] ? dv_bit(i) : 0;
    store_answers(scope, &asked, out + 1);
}

void dv_custom_tangent(dv_scope *scope, const dv_value *in, dv_value *out) {
    request asked = read_request(in, DV_FOR_FORWARD);
    const dv_value *tangents = in + 1 + dv_position_count(asked.call) + 1;
    for (int i = 0; i < asked.call->parameter_count; i++) {
        asked.seeds[i] = dv_is_tensor_parameter(asked.call, i) ? tangents[i].tensor : DV_NONE;
        if (asked.seeds[i] != DV_NONE && !dv_is_symbolic_zero(asked.seeds[i]))
            asked.wanted |= dv_bit(i);
    }
    store_answers(scope, &asked, out);
}
