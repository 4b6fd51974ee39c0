#include "engine/call/autograd.h"
#include "engine/call/dispatch.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_optional(const dv_parameter *parameter) {
    return parameter->flags & DV_PARAMETER_OPTIONAL;
}

static void replace_argument(dv_scope *scope, dv_invocation *call, int index, dv_value value) {
    dv_value *arguments = dv_scratch_copy(scope, call->arguments, call->op->schema.parameter_count,
                                          sizeof *arguments);
    if (!arguments)
        return;
    arguments[index] = value;
    call->arguments = arguments;
}

DV_COMPACT static void reject_dtype(dv_scope *scope, const dv_parameter *parameter,
                                    const dv_tensor *tensor) {
    if (dv_dtype_is_complex(tensor->dtype) && (parameter->dtypes & dv_bit(DV_INT64)) &&
        (parameter->dtypes & dv_bit(DV_FLOAT64))) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must be real, but is %s", parameter->name,
                dv_describe(tensor).text);
        return;
    }
    dv_text allowed = {""};
    size_t length = 0;
    for (dv_dtype dtype = DV_BOOL; dtype < DV_DTYPE_COUNT; dtype++)
        if (parameter->dtypes & dv_bit((int)dtype))
            length += (size_t)snprintf(allowed.text + length, sizeof allowed.text - length, "%s%s",
                                       length ? " or " : "", dv_dtype_name(dtype));
    dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must be %s, but is %s", parameter->name, allowed.text,
            dv_describe(tensor).text);
}

static bool allows_dtype(const dv_parameter *parameter, const dv_tensor *tensor) {
    return !parameter->dtypes || parameter->dtypes & dv_bit((int)tensor->dtype);
}

static void note_kind(dv_scope *scope, dv_invocation *call, const dv_tensor *tensor,
                      const dv_parameter *parameter) {
    call->kinds |= dv_bit(tensor->kind);
    if (tensor->batch_tier > call->batch_tier)
        call->batch_tier = tensor->batch_tier;
    dv_check_is_tensor(scope, tensor, parameter->name);
}

/* Sees to what few tensors need. False if it has no elements. */
static __attribute__((noinline)) bool prepare_unusual(dv_scope *scope, dv_invocation *call,
                                                      const dv_parameter *parameter,
                                                      dv_tensor *tensor) {
    if (!tensor || !tensor->storage) {
        if (!tensor || tensor == DV_NONE || !(parameter->flags & DV_PARAMETER_METADATA))
            dv_check_has_elements(scope, tensor, parameter->name);
        return false;
    }
    if (!allows_dtype(parameter, tensor))
        reject_dtype(scope, parameter, tensor);
    if (!dv_is_ordinary(tensor))
        note_kind(scope, call, tensor, parameter);
    if (dv_is_stale_view(tensor) && dv_is_differentiating(scope))
        dv_refresh_view(scope, tensor);
    return true;
}

static inline __attribute__((always_inline)) void prepare_tensor(dv_scope *scope,
                                                                 dv_invocation *call, int index,
                                                                 dv_tensor *tensor,
                                                                 bool allows_none) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    if (allows_none && tensor == DV_NONE)
        return;
    bool is_usual = tensor && tensor->storage && dv_is_ordinary(tensor) &&
                    !dv_is_stale_view(tensor) && allows_dtype(parameter, tensor);
    if ((!is_usual && !prepare_unusual(scope, call, parameter, tensor)) || !tensor)
        return;
    if (scope->modes.grad_enabled && tensor->history.node)
        call->with_history |= dv_bit(index);
    if (scope->modes.tier && tensor->tangents)
        call->with_tangents |= dv_bit(index);
}

static void repeat_only_item(dv_scope *scope, dv_invocation *call, int index, int length) {
    int64_t *items = dv_scratch(scope, length, sizeof *items);
    if (!items)
        return;
    for (int i = 0; i < length; i++)
        items[i] = call->arguments[index].ints.items[0];
    replace_argument(scope, call, index, (dv_value){.ints = {items, length}});
}

static __attribute__((noinline)) void prepare_list(dv_scope *scope, dv_invocation *call,
                                                   int index) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    dv_value list = call->arguments[index];
    int64_t count = list.ints.count;
    int length = parameter->fixed_length;
    if ((count == -1 && is_optional(parameter)) ||
        !dv_check_list(scope, list.ints.items, count, parameter->name))
        return;
    if (parameter->kind == DV_KIND_TENSOR) {
        bool allows_none = parameter->flags & DV_PARAMETER_OPTIONAL_ITEMS;
        if (dv_check_tensors(scope, list.tensors, parameter->name, allows_none))
            for (int64_t i = 0; i < count; i++)
                prepare_tensor(scope, call, index, list.tensors.items[i], allows_none);
    } else if (parameter->kind == DV_KIND_INT) {
        if (count == 1 && length > 1)
            repeat_only_item(scope, call, index, length);
    } else if (length > 0 && count != length) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must have %d items, not %" PRId64, parameter->name,
                length, count);
    }
}

/* An optional int, float or bool ends up with the kind that its type names. */
static void convert_number(dv_scope *scope, dv_invocation *call, int index) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    dv_scalar number = call->arguments[index].scalar;
    bool is_real = parameter->kind == DV_KIND_FLOAT;
    dv_scalar converted = dv_int(number.integer);
    if (is_real)
        converted = dv_float(dv_scalar_to_float(number));
    else if (parameter->kind == DV_KIND_BOOL)
        converted = dv_bool(number.integer != 0);
    if (number.kind > (is_real ? DV_SCALAR_FLOAT : DV_SCALAR_INT))
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must be %s", parameter->name,
                is_real ? "a real number" : "an integer");
    else if (converted.kind != number.kind)
        replace_argument(scope, call, index, (dv_value){.scalar = converted});
}

static bool is_number(dv_scalar scalar) {
    return scalar.kind != DV_SCALAR_NONE && (unsigned)scalar.kind <= DV_SCALAR_COMPLEX;
}

static void prepare_number(dv_scope *scope, dv_invocation *call, int index) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    dv_scalar_kind kind = call->arguments[index].scalar.kind;
    if (kind == DV_SCALAR_NONE ? !is_optional(parameter)
                               : !is_number(call->arguments[index].scalar))
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must be a number", parameter->name);
    else if (parameter->kind != DV_KIND_SCALAR && kind != DV_SCALAR_NONE)
        convert_number(scope, call, index);
}

static __attribute__((noinline)) void prepare_option(dv_scope *scope, dv_invocation *call,
                                                     int index) {
    const dv_parameter *parameter = &call->op->schema.parameters[index];
    const dv_value *value = &call->arguments[index];
    switch (parameter->kind) {
    case DV_KIND_STRING:
        if (!value->string && !is_optional(parameter))
            dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is NULL", parameter->name);
        break;
    case DV_KIND_DTYPE:
        if (!dv_dtype_size(value->dtype) && (value->dtype || !is_optional(parameter)))
            dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is %d, which is not a dtype", parameter->name,
                    (int)value->dtype);
        break;
    case DV_KIND_PLACEMENT:
        break;
    default:
        if (parameter->kind == DV_KIND_SCALAR || is_optional(parameter))
            prepare_number(scope, call, index);
    }
}

static bool is_plain(const dv_parameter *parameter, const dv_value *value) {
    dv_kind kind = parameter->kind;
    return kind == DV_KIND_SCALAR
               ? is_number(value->scalar)
               : !is_optional(parameter) &&
                     (kind == DV_KIND_INT || kind == DV_KIND_FLOAT || kind == DV_KIND_BOOL);
}

bool dv_prepare_arguments(dv_scope *scope, dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    if (!call->arguments)
        return dv_check_list(scope, NULL, schema->parameter_count, "arguments");
    for (int i = 0; i < schema->parameter_count; i++) {
        const dv_parameter *parameter = &schema->parameters[i];
        if (dv_is_list(parameter))
            prepare_list(scope, call, i);
        else if (parameter->kind == DV_KIND_TENSOR)
            prepare_tensor(scope, call, i, call->arguments[i].tensor, is_optional(parameter));
        else if (!is_plain(parameter, &call->arguments[i]))
            prepare_option(scope, call, i);
    }
    return dv_is_usable(scope);
}
