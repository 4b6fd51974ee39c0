/* Checks the derivatives of every op, or of those named, against finite differences. It takes the
 * options of <derivc/generated/test_program.h>, and gives each op a process of its own. */
#include "vector_level.h"

#include <check.h>
#include <derivc/generated/test_program.h>

static uint64_t seed;

START_TEST(matches_finite_differences) {
    dv_scope *scope = dv_scope_open(NULL);
    ck_assert_msg(dv_check_op(scope, &dv_op_tests[_i], seed) == DV_OK, "%s", dv_scope_error(scope));
    dv_scope_close(scope);
}
END_TEST

static void add_test(Suite *suite, int index) {
    dv_print_skipped_orders(&dv_op_tests[index]);
    TCase *test_case = tcase_create(dv_op_tests[index].op->schema.name);
    tcase_set_timeout(test_case, 0);
    tcase_add_loop_test(test_case, matches_finite_differences, index, index + 1);
    suite_add_tcase(suite, test_case);
}

int main(int argc, char **argv) {
    if (!dv_read_test_options(dv_op_tests, argc, argv, &seed))
        return DV_EXIT_WRONG_USAGE;
    if (lacks_vector_level())
        return EXIT_SKIPPED;
    Suite *suite = suite_create("gradients");
    for (int i = 0; i < dv_op_test_count; i++)
        if (dv_test_is_selected(&dv_op_tests[i], argc, argv))
            add_test(suite, i);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passes = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;
    srunner_free(runner);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
