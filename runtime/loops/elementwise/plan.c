/* Broadcasting and type promotion. */
#include "loops/elementwise/elementwise.h"

/* Operands by precedence. One of a lower precedence counts only if it is of a higher category. */
typedef struct {
    dv_dtype dimensioned;
    dv_dtype zero_dimensional;
    dv_category numbers;
} operand_dtypes;

static const dv_dtype default_dtypes[] = {
    [DV_CATEGORY_NONE] = DV_NO_DTYPE,     [DV_CATEGORY_BOOL] = DV_BOOL,
    [DV_CATEGORY_INTEGER] = DV_INT64,     [DV_CATEGORY_FLOATING] = DV_FLOAT32,
    [DV_CATEGORY_COMPLEX] = DV_COMPLEX64,
};

static const dv_category scalar_categories[] = {
    [DV_SCALAR_NONE] = DV_CATEGORY_NONE,       [DV_SCALAR_BOOL] = DV_CATEGORY_BOOL,
    [DV_SCALAR_INT] = DV_CATEGORY_INTEGER,     [DV_SCALAR_FLOAT] = DV_CATEGORY_FLOATING,
    [DV_SCALAR_COMPLEX] = DV_CATEGORY_COMPLEX,
};

static void add_number(operand_dtypes *dtypes, dv_category category) {
    if (category > dtypes->numbers)
        dtypes->numbers = category;
}

static void add_scalar(operand_dtypes *dtypes, const dv_parameter *parameter, dv_scalar scalar) {
    /* `alpha=1` must not make the sum of two masks an integer. */
    bool is_factor = (parameter->flags & DV_PARAMETER_HAS_DEFAULT) &&
                     parameter->default_value.scalar.kind != DV_SCALAR_NONE;
    if (!is_factor || scalar.kind != DV_SCALAR_INT)
        add_number(dtypes, scalar_categories[scalar.kind]);
}

static void add_tensor(operand_dtypes *dtypes, const dv_tensor *tensor) {
    dv_dtype *dtype = tensor->rank > 0 ? &dtypes->dimensioned : &dtypes->zero_dimensional;
    if (tensor->is_wrapped_number)
        add_number(dtypes, dv_category_of(tensor->dtype));
    else if (*dtype != tensor->dtype)
        *dtype = *dtype == DV_NO_DTYPE ? tensor->dtype : dv_promote_dtypes(*dtype, tensor->dtype);
}

static dv_dtype combine(dv_dtype higher, dv_dtype lower) {
    if (dv_category_of(lower) <= dv_category_of(higher))
        return higher;
    /* A complex operand of a lower precedence changes the category but not the precision. */
    return dv_dtype_is_floating(higher) ? dv_promote_dtypes(higher, DV_COMPLEX64) : lower;
}

static void choose_dtypes(dv_promotion promotion, const operand_dtypes *dtypes,
                          const dv_tensor *first, dv_elementwise_plan *plan) {
    dv_dtype dtype = combine(dtypes->dimensioned,
                             combine(dtypes->zero_dimensional, default_dtypes[dtypes->numbers]));
    if (promotion == DV_PROMOTE_FIRST && first)
        dtype = first->dtype;
    else if (promotion == DV_PROMOTE_FLOAT && !dv_dtype_is_differentiable(dtype))
        dtype = DV_FLOAT32;
    else if (dtype == DV_NO_DTYPE)
        dtype = DV_BOOL; /* there are only conditions */
    plan->computed = dtype;
    plan->result = promotion == DV_PROMOTE_BOOL ? DV_BOOL : dtype;
}

static void add_shape(dv_scope *scope, dv_promotion promotion, dv_ints *shape, dv_ints other) {
    if (dv_shapes_equal(*shape, other) || dv_shape_broadcasts_to(other, *shape))
        return;
    if (promotion == DV_PROMOTE_FIRST)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the shape %s does not broadcast to %s",
                dv_describe_ints(other).text, dv_describe_ints(*shape).text);
    else
        *shape = dv_broadcast_shapes(scope, *shape, other);
}

static void check_other_dtype(dv_scope *scope, const dv_elementwise *elementwise,
                              dv_elementwise_plan *plan) {
    const dv_fusions *fusions = &elementwise->kernel.fusions;
    if (dv_dtype_is_floating(plan->computed) ||
        (dv_dtype_is_complex(plan->computed) ? !fusions->complex_steps && !fusions->complex128
                                             : !fusions->int64))
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "not implemented for %s",
                dv_dtype_name(plan->computed));
    if (elementwise->has_real_result)
        plan->result = dv_real_dtype(plan->result);
}

bool dv_plan_elementwise(dv_scope *scope, const dv_invocation *call, dv_elementwise_plan *plan) {
    const dv_schema *schema = &call->op->schema;
    const dv_elementwise *elementwise = call->op->elementwise;
    operand_dtypes dtypes = {DV_NO_DTYPE, DV_NO_DTYPE, DV_CATEGORY_NONE};
    const dv_tensor *first = NULL;
    plan->shape = DV_EMPTY(dv_ints);
    for (int i = 0; i < schema->parameter_count; i++) {
        const dv_parameter *parameter = &schema->parameters[i];
        if (parameter->kind == DV_KIND_SCALAR)
            add_scalar(&dtypes, parameter, call->arguments[i].scalar);
        if (parameter->kind != DV_KIND_TENSOR || call->arguments[i].tensor == DV_NONE)
            continue;
        const dv_tensor *tensor = call->arguments[i].tensor;
        if (!dv_is_condition(parameter))
            add_tensor(&dtypes, tensor);
        if (first) {
            add_shape(scope, elementwise->promotion, &plan->shape, dv_sizes_of(tensor));
        } else {
            first = tensor;
            plan->shape = dv_sizes_of(tensor);
        }
    }
    choose_dtypes(elementwise->promotion, &dtypes, first, plan);
    /* An op on integers has no other fusion, but a Scalar can make the dtype floating. */
    if (!dv_dtype_is_floating(plan->computed) || !elementwise->kernel.fusions.float32[DV_BASELINE])
        check_other_dtype(scope, elementwise, plan);
    if (dtypes.numbers == DV_CATEGORY_COMPLEX && !dv_dtype_is_complex(plan->computed))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%s cannot hold a complex value",
                dv_dtype_name(plan->computed));
    return dv_is_usable(scope);
}
