/* Checks the derivatives of every op, or of those named, against finite differences.
 *
 *     [DERIVC_TEST_SEED=N] test_gradients [OP]...
 *
 * "add" stands for all its overloads, and "add.Tensor" for one. */
#include <check.h>
#include <derivc/generated.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WRONG_USAGE = 2 };

static uint64_t seed;

START_TEST(matches_finite_differences) {
    dv_scope *scope = dv_scope_open(NULL);
    ck_assert_msg(dv_check_op(scope, &dv_op_tests[_i], seed) == DV_OK, "%s", dv_scope_error(scope));
    dv_scope_close(scope);
}
END_TEST

static bool read_seed(void) {
    const char *text = getenv("DERIVC_TEST_SEED");
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    seed = strtoull(text, &end, 10);
    return end != text && *end == '\0' && errno == 0;
}

static bool has_name(const dv_op_test *test, const char *name) {
    const char *full_name = test->op->schema.name;
    size_t length = strlen(name);
    return strncmp(full_name, name, length) == 0 &&
           (full_name[length] == '\0' || full_name[length] == '.');
}

static bool is_known(const char *name) {
    for (int i = 0; i < dv_op_test_count; i++)
        if (has_name(&dv_op_tests[i], name))
            return true;
    return false;
}

static bool is_selected(const dv_op_test *test, char **names, int name_count) {
    for (int i = 0; i < name_count; i++)
        if (has_name(test, names[i]))
            return true;
    return name_count == 0;
}

static void add_test(Suite *suite, int index) {
    const dv_op *op = dv_op_tests[index].op;
    const char *cause = dv_first_order_cause(&dv_op_tests[index]);
    if (cause)
        printf("%s: skipping the tangent and the second order, since '%s' has no entry\n",
               op->schema.name, cause);
    TCase *test_case = tcase_create(op->schema.name);
    tcase_set_timeout(test_case, 0);
    tcase_add_loop_test(test_case, matches_finite_differences, index, index + 1);
    suite_add_tcase(suite, test_case);
}

int main(int argc, char **argv) {
    if (!read_seed()) {
        fprintf(stderr, "test_gradients: DERIVC_TEST_SEED must be a whole number\n");
        return WRONG_USAGE;
    }
    for (int i = 1; i < argc; i++) {
        if (!is_known(argv[i])) {
            fprintf(stderr, "test_gradients: no differentiable op is named '%s'\n", argv[i]);
            return WRONG_USAGE;
        }
    }
    Suite *suite = suite_create("gradients");
    for (int i = 0; i < dv_op_test_count; i++)
        if (is_selected(&dv_op_tests[i], argv + 1, argc - 1))
            add_test(suite, i);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
