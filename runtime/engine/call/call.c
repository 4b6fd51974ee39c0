#include "engine/call/autograd.h"
#include "engine/call/dispatch.h"
#include "heap/read_watch.h"
#include "heap/sparse.h"
#include "loops/deferral.h"
#include "loops/elementwise/elementwise.h"

const dv_parameter dv_one_result[] = {{.name = "result", .kind = DV_KIND_TENSOR}};

const dv_schema *dv_op_schema(const dv_op *op) {
    return op ? &op->schema : NULL;
}

/* Gives the frame a reference to each tensor of a result, and returns their number. A list, which
 * may be borrowed from a temporary, is copied. */
static int64_t hold_result(dv_scope *scope, const dv_parameter *returned, dv_value *result) {
    if (dv_is_list(returned) && result->ints.count > 0)
        result->ints.items = dv_scratch_copy(scope, result->ints.items, result->ints.count,
                                             dv_list_item_size(returned));
    dv_tensors tensors = dv_tensors_in(returned, result);
    for (int64_t i = 0; i < tensors.count && dv_is_usable(scope); i++) {
        if (tensors.items[i])
            dv_share_with_scope(scope, tensors.items[i]);
        else
            dv_fail(scope, DV_ERROR_ARGUMENT, "the implementation returned NULL without an error");
    }
    return tensors.count;
}

/* Returns the number of references that it has put on top of the frame. */
static __attribute__((noinline)) int64_t hold_results(dv_scope *scope, dv_frame *frame,
                                                      const dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    int64_t kept = 0;
    bool needs_scratch = false;
    for (int i = 0; i < schema->return_count && dv_is_usable(scope); i++) {
        const dv_parameter *returned = &schema->returns[i];
        kept += hold_result(scope, returned, &call->results[i]);
        needs_scratch |= dv_is_list(returned) || returned->kind == DV_KIND_STRING;
    }
    if (needs_scratch)
        frame->scratch = scope->scratch;
    return kept;
}

void dv_return_results(dv_scope *scope, dv_frame *frame, const dv_invocation *call) {
    bool is_on_top = dv_returns_one_tensor(call->op) && scope->owned_count > scope->frame_start &&
                     call->results->tensor &&
                     scope->owned[scope->owned_count - 1] == call->results->tensor;
    int64_t kept = is_on_top ? 1 : hold_results(scope, frame, call);
    dv_leave_frame(scope, frame, dv_is_usable(scope) ? kept : 0);
}

static bool ran_sparse_form(dv_scope *scope, const dv_invocation *call) {
    for (int i = 0; i < call->op->schema.parameter_count; i++) {
        const dv_tensor *sparse = dv_unexpected_sparse(call, i);
        if (sparse) {
            scope->offered_sum = NULL;
            dv_sparse_header_of(sparse)->methods->run_form(scope, call);
            return true;
        }
    }
    return false;
}

void dv_compute(dv_scope *scope, const dv_invocation *call) {
    if (call->op->form == DV_OP_ELEMENTWISE)
        dv_run_elementwise(scope, call);
    else
        dv_run_kernel(scope, call);
}

static void run(dv_scope *scope, const dv_invocation *call) {
    if (scope->deferral)
        scope->deferral->meet(scope, call);
    if (call->kinds && ran_sparse_form(scope, call))
        return;
    if (call->op->form == DV_OP_COMPOSITE) {
        call->op->body(scope, call->arguments, call->results);
    } else if (call->op->form == DV_OP_IN_PLACE) {
        dv_run_in_place(scope, call);
    } else if (scope->batch) {
        scope->batch->run(scope, call);
    } else {
        dv_compute(scope, call);
        if ((call->with_history | call->with_tangents) && dv_is_usable(scope))
            dv_differentiate_call(scope, call);
    }
}

static void clear_results(const dv_op *op, dv_value *results) {
    static const dv_value zero_bits;
    for (int i = 0; i < op->schema.return_count; i++)
        results[i] = zero_bits;
}

void dv_call(dv_scope *scope, const dv_op *op, const dv_value *arguments, dv_value *results) {
    if (!op || (!results && op->schema.return_count > 0)) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "call: '%s' is NULL", op ? "results" : "op");
        return;
    }
    clear_results(op, results);
    if (!dv_is_usable(scope))
        return;

    dv_invocation call = {.op = op, .arguments = arguments, .results = results};
    dv_frame frame = dv_enter_frame(scope);
    dv_pause_read_watch(scope);
    if (dv_prepare_arguments(scope, &call))
        run(scope, &call);
    dv_resume_read_watch(scope);
    dv_return_results(scope, &frame, &call);
    if (!dv_is_usable(scope)) {
        dv_end_deferral(scope);
        clear_results(op, results);
        dv_explain_error(scope, "%s", op->schema.name);
    }
}

void dv_call_generated(dv_scope *scope, const dv_op *op, const dv_value *arguments,
                       dv_value *results) {
    dv_call(scope, op, arguments, results);
}
