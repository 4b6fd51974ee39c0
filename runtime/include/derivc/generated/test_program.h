/* The `main` of generated gradient tests. It is all in this header, as the library never prints.
 *
 *     [DERIVC_TEST_SEED=N] PROGRAM [OP]...
 *
 * "add" stands for all its overloads, and "add.Tensor" for one. */
#ifndef DERIVC_GENERATED_TEST_PROGRAM_H
#define DERIVC_GENERATED_TEST_PROGRAM_H

#include <derivc/generated.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DV_EXIT_WRONG_USAGE = 2 };

static inline bool dv_test_has_name(const dv_op_test *test, const char *name) {
    const char *full_name = test->op->schema.name;
    size_t length = strlen(name);
    return strncmp(full_name, name, length) == 0 &&
           (full_name[length] == '\0' || full_name[length] == '.');
}

static inline bool dv_test_is_selected(const dv_op_test *test, int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (dv_test_has_name(test, argv[i]))
            return true;
    return argc <= 1;
}

/* Reads the seed, and checks the ops' names. False after saying what is wrong. */
static inline bool dv_read_test_options(const dv_op_test *tests, int argc, char **argv,
                                        uint64_t *seed) {
    const char *text = getenv("DERIVC_TEST_SEED");
    char *end = NULL;
    errno = 0;
    *seed = text ? strtoull(text, &end, 10) : 0;
    if (text && (end == text || *end != '\0' || errno != 0)) {
        (void)fprintf(stderr, "%s: DERIVC_TEST_SEED must be a whole number\n", argv[0]);
        return false;
    }
    for (int i = 1; i < argc; i++) {
        const dv_op_test *test = tests;
        while (test->op && !dv_test_has_name(test, argv[i]))
            test++;
        if (!test->op) {
            (void)fprintf(stderr, "%s: no differentiable op is named '%s'\n", argv[0], argv[i]);
            return false;
        }
    }
    return true;
}

static inline void dv_print_skipped_orders(const dv_op_test *test) {
    const char *cause = dv_first_order_cause(test);
    if (cause)
        printf("%s: skipping the tangent and the second order, since '%s' has no entry\n",
               test->op->schema.name, cause);
}

/* `tests` ends at one with no op. Returns the program's exit status. */
static inline int dv_run_op_tests(const dv_op_test *tests, int argc, char **argv) {
    uint64_t seed = 0;
    if (!dv_read_test_options(tests, argc, argv, &seed))
        return DV_EXIT_WRONG_USAGE;
    int passed = 0;
    int failed = 0;
    for (const dv_op_test *test = tests; test->op; test++) {
        if (!dv_test_is_selected(test, argc, argv))
            continue;
        dv_print_skipped_orders(test);
        dv_scope *scope = dv_scope_open(NULL);
        if (dv_check_op(scope, test, seed) == DV_OK) {
            printf("%s: ok\n", test->op->schema.name);
            passed++;
        } else {
            printf("FAILED: %s\n", dv_scope_error(scope));
            failed++;
        }
        (void)fflush(stdout);
        dv_scope_close(scope);
    }
    printf("%d passed, %d failed\n", passed, failed);
    if (passed + failed == 0)
        printf("FAILED: no op has a derivative to test; a kernel needs an entry\n");
    return failed == 0 && passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
