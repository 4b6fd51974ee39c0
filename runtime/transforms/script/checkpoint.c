/* A script's `checkpoint`. Every tensor that the function reads becomes an input of the node, and
 * its other arguments are copied into the node's context. */
#include "heap/values.h"

#include <derivc/checkpoint.h>
#include <derivc/generated/script.h>
#include <string.h>

typedef struct {
    const dv_op *op;
    dv_value in[DV_MAX_PARAMETERS];
    int64_t words[]; /* the items of each list and string in turn */
} kept_call;

static bool is_list(const dv_parameter *parameter) {
    return parameter->flags & DV_PARAMETER_LIST;
}

static int64_t tensors_in(const dv_parameter *parameter, const dv_value *value) {
    if (parameter->kind != DV_KIND_TENSOR)
        return 0;
    return !is_list(parameter) ? 1 : value->tensors.count > 0 ? value->tensors.count : 0;
}

/* Of what the value points to, unless that is tensors. Every list is laid out as a dv_ints. */
static size_t bytes_in(const dv_parameter *parameter, const dv_value *value) {
    if (parameter->kind == DV_KIND_STRING)
        return value->string ? strlen(value->string) + 1 : 0;
    if (parameter->kind == DV_KIND_TENSOR || !is_list(parameter) || value->ints.count <= 0)
        return 0;
    return (size_t)value->ints.count * (parameter->kind == DV_KIND_BOOL ? 1 : sizeof(int64_t));
}

static int64_t words_for(size_t bytes) {
    return (int64_t)((bytes + sizeof(int64_t) - 1) / sizeof(int64_t));
}

static dv_tensors run_kept(dv_scope *scope, dv_tensors inputs, void *context) {
    const kept_call *call = context;
    const int64_t *words = call->words;
    dv_tensor *const *tensors = inputs.items;
    dv_value in[DV_MAX_PARAMETERS];
    for (int i = 0; i < call->op->schema.parameter_count; i++) {
        const dv_parameter *parameter = &call->op->schema.parameters[i];
        in[i] = call->in[i];
        if (parameter->kind == DV_KIND_STRING)
            in[i].string = in[i].string ? (const char *)words : NULL;
        else if (parameter->kind == DV_KIND_TENSOR && is_list(parameter))
            in[i].tensors.items = tensors;
        else if (parameter->kind == DV_KIND_TENSOR)
            in[i].tensor = *tensors;
        else if (is_list(parameter))
            in[i].ints.items = words;
        tensors += tensors_in(parameter, &in[i]);
        words += words_for(bytes_in(parameter, &in[i]));
    }
    dv_value out;
    dv_call(scope, call->op, in, &out);
    return out.tensors;
}

dv_tensors dv_script_checkpoint(dv_scope *scope, const dv_op *function, const dv_value *in) {
    const dv_parameter *parameters = function->schema.parameters;
    int64_t tensor_count = 0;
    int64_t word_count = 0;
    for (int i = 0; i < function->schema.parameter_count; i++) {
        tensor_count += tensors_in(&parameters[i], &in[i]);
        word_count += words_for(bytes_in(&parameters[i], &in[i]));
    }
    size_t size = sizeof(kept_call) + (size_t)word_count * sizeof(int64_t);
    kept_call *call = dv_scratch(scope, 1, size);
    dv_tensor **tensors = dv_scratch(scope, tensor_count + 1, sizeof(dv_tensor *));
    if (!call || !tensors)
        return DV_EMPTY(dv_tensors);

    call->op = function;
    int64_t *words = call->words;
    dv_tensor **next = tensors;
    for (int i = 0; i < function->schema.parameter_count; i++) {
        const dv_parameter *parameter = &parameters[i];
        size_t bytes = bytes_in(parameter, &in[i]);
        call->in[i] = in[i];
        for (int64_t k = 0; k < tensors_in(parameter, &in[i]); k++)
            *next++ = is_list(parameter) ? in[i].tensors.items[k] : in[i].tensor;
        if (bytes)
            memcpy(words, is_list(parameter) ? (const void *)in[i].ints.items : in[i].string,
                   bytes);
        words += words_for(bytes);
    }
    return dv_checkpointed_with(scope, run_kept, call, (dv_tensors){tensors, tensor_count}, size,
                                NULL);
}
