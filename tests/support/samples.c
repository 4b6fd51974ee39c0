#include "samples.h"

#include <float.h>

static dv_dtype dtype;

void choose_variant(int variant) {
    dtype = variant % 2 ? DV_FLOAT64 : DV_FLOAT32;
    dv_set_thread_count(variant / 2 ? 3 : 1);
}

void add_variants(TCase *tests, const TTest *test) {
    tcase_add_loop_test(tests, test, 0, VARIANTS);
}

dv_tensor *whole_numbers(dv_ints shape) {
    return dv_to(s, dv_sub_scalar(s, dv_randint(s, 9, shape), 4), dtype);
}

dv_tensor *normal_numbers(dv_ints shape) {
    return dv_to(s, dv_randn(s, shape), dtype);
}

double *elements_of(dv_tensor *tensor) {
    double *values = dv_scratch(s, dv_numel(tensor), sizeof *values);
    ck_assert_msg(values, "%s", dv_scope_error(s));
    dv_ints shape = dv_shape(tensor), strides = dv_strides(tensor);
    const void *data = dv_data(tensor);
    for (int64_t i = 0; i < dv_numel(tensor); i++) {
        int64_t offset = 0;
        for (int64_t dim = shape.count - 1, rest = i; dim >= 0; rest /= shape.items[dim--])
            offset += rest % shape.items[dim] * strides.items[dim];
        if (dv_dtype_of(tensor) == DV_INT64)
            values[i] = (double)((const int64_t *)data)[offset];
        else
            values[i] = dv_dtype_of(tensor) == DV_FLOAT32 ? ((const float *)data)[offset]
                                                          : ((const double *)data)[offset];
    }
    return values;
}

void expect_near(dv_tensor *found, const double *expected, double epsilons, double floor) {
    const double *values = elements_of(found);
    double tolerance = epsilons * (dtype == DV_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
    for (int64_t i = 0; i < dv_numel(found); i++) {
        bool is_near = isfinite(expected[i]) &&
                       fabs(values[i] - expected[i]) <= tolerance * (fabs(expected[i]) + floor);
        if (!is_near && values[i] != expected[i] && !(isnan(values[i]) && isnan(expected[i])))
            ck_abort_msg("element %ld of %s is %.17g, not %.17g", (long)i, dv_describe(found).text,
                         values[i], expected[i]);
    }
}

dv_tensor *leaf_copy(dv_tensor *values) {
    return dv_set_requires_grad(s, dv_clone(s, values), true);
}

void expect_same_gradients(dv_tensor *found, dv_tensor *expected, dv_tensors inputs,
                           dv_tensor *seed, double epsilons) {
    expect_near(found, elements_of(expected), epsilons, 1);
    dv_tensor *ours[4], *theirs[4];
    ck_assert_int_le(inputs.count, COUNT_OF(ours));
    ck_assert_int_eq(dv_grad(s, DV_TENSORS(found), inputs, DV_TENSORS(seed), 0, ours), DV_OK);
    ck_assert_int_eq(dv_grad(s, DV_TENSORS(expected), inputs, DV_TENSORS(seed), 0, theirs), DV_OK);
    for (int64_t i = 0; i < inputs.count; i++)
        expect_near(ours[i], elements_of(theirs[i]), epsilons, 1);
}
