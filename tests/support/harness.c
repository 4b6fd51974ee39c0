#include "harness.h"
#include "vector_level.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE_CASE(name) void add_##name##_tests(TCase *tests);
TEST_CASES(DECLARE_CASE)

dv_scope *s;
static dv_scope *root;

static void set_up(void) {
    s = root = dv_scope_open(NULL);
}

static void tear_down(void) {
    ck_assert_str_eq(dv_scope_error(root), "");
    dv_scope_close(root);
}

dv_tensor *vector_of(dv_floats values) {
    return dv_from_f64(s, values.items, DV_SHAPE(values.count));
}

dv_tensor *counting(dv_ints shape) {
    int64_t count = dv_numel(dv_zeros(s, shape));
    return dv_view(s, dv_arange_with(s, count, DV_FLOAT64), shape);
}

dv_tensor *gradient_of(dv_tensor *output, dv_tensor *input) {
    dv_tensor *gradient = NULL;
    dv_status status = dv_grad(s, DV_TENSORS(dv_sum(s, output)), DV_TENSORS(input),
                               DV_EMPTY(dv_tensors), DV_CREATE_GRAPH, &gradient);
    ck_assert_msg(status == DV_OK, "%s", dv_scope_error(s));
    return gradient;
}

static bool matches(double found, double expected, dv_dtype dtype) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(found) : found == expected;
    double precision = dtype == DV_FLOAT32 ? 1e-6 : dtype == DV_FLOAT64 ? 1e-13 : 0;
    return fabs(found - expected) <= precision * fabs(expected);
}

void expect_at(const char *file, int line, dv_tensor *tensor, const char *description,
               dv_floats values) {
    double found[64];
    ck_assert_int_le(values.count, 64);
    ck_assert_msg(tensor, "%s:%d: %s", file, line, dv_scope_error(s));
    ck_assert_msg(strcmp(dv_describe(tensor).text, description) == 0, "%s:%d: got %s", file, line,
                  dv_describe(tensor).text);
    ck_assert_int_eq(dv_read_f64(s, tensor, found, values.count), DV_OK);
    for (int i = 0; i < values.count; i++)
        ck_assert_msg(matches(found[i], values.items[i], dv_dtype_of(tensor)),
                      "%s:%d: element %d is %.17g, not %.17g", file, line, i, found[i],
                      values.items[i]);
}

void enter_scope(void) {
    ck_assert_str_eq(dv_scope_error(root), "");
    s = dv_scope_open(root);
}

void leave_failed(const char *call, const char *part) {
    ck_assert_msg(strstr(dv_scope_error(s), part), "%s gave \"%s\", not \"%s\"", call,
                  dv_scope_error(s), part);
    dv_scope_reset(s);
    dv_scope_close(s);
    s = root;
}

static void add_case(Suite *suite, const char *name, void (*add_tests)(TCase *)) {
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 0);
    add_tests(tests);
    suite_add_tcase(suite, tests);
}

int main(void) {
    if (lacks_vector_level())
        return EXIT_SKIPPED;
    Suite *suite = suite_create(SUITE_NAME);
#define ADD_CASE(name) add_case(suite, #name, add_##name##_tests);
    TEST_CASES(ADD_CASE)
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passes = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;
    srunner_free(runner);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
