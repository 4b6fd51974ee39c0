/* What a host program that uses OpenMP and OpenBLAS itself sees of us. The linker puts the two
 * wrappers between the library and OpenBLAS. */
#include "helpers.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOST_THREADS = 3, SIDE = 512 };

static atomic_int calls, calls_with_threads;

static void note_call(void) {
    calls++;
    if (openblas_get_parallel() == OPENBLAS_OPENMP)
        calls_with_threads += omp_get_max_threads() > 1 && !omp_in_parallel();
    else
        calls_with_threads += openblas_get_num_threads() > 1;
}

typedef void gemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                  double, double *, int);
typedef void potrf(const char *, const int *, void *, const int *, int *, size_t);
gemm real_gemm __asm__("__real_cblas_dgemm"), wrapped_gemm __asm__("__wrap_cblas_dgemm");
potrf real_potrf __asm__("__real_dpotrf_"), wrapped_potrf __asm__("__wrap_dpotrf_");

void wrapped_gemm(int order, int turns_a, int turns_b, int m, int n, int k, double alpha,
                  const double *a, int lda, const double *b, int ldb, double beta, double *c,
                  int ldc) {
    note_call();
    real_gemm(order, turns_a, turns_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

void wrapped_potrf(const char *uplo, const int *n, void *a, const int *lda, int *info,
                   size_t length) {
    note_call();
    real_potrf(uplo, n, a, lda, info, length);
}

/* Returns its argument, a matrix of ones, if the results are right. */
static void *multiply_and_factorise(void *ones) {
    dv_scope *scope = dv_scope_open(NULL);
    dv_tensor *product = dv_mm(scope, ones, ones);
    dv_tensor *factor =
        dv_linalg_cholesky(scope, dv_diag_embed(scope, dv_select(scope, product, 0, 0)));
    double total = 0;
    dv_status status = dv_item(scope, dv_sum(scope, factor), &total);
    dv_scope_close(scope);
    return status == DV_OK && fabs(total / pow(SIDE, 1.5) - 1) < 1e-12 ? ones : NULL;
}

static dv_tensor *matrix_of_ones(void) {
    return dv_ones_with(s, DV_SHAPE(SIDE, SIDE), DV_FLOAT64);
}

START_TEST(the_host_keeps_its_thread_counts) {
    openblas_set_num_threads(HOST_THREADS);
    omp_set_num_threads(HOST_THREADS + 1);
    dv_set_thread_count(1 + _i);
    dv_tensor *ones = matrix_of_ones();
    pthread_t other;
    void *result = NULL;
    ck_assert_int_eq(pthread_create(&other, NULL, multiply_and_factorise, ones), 0);
    ck_assert_ptr_nonnull(multiply_and_factorise(ones));
    ck_assert_int_eq(pthread_join(other, &result), 0);
    ck_assert_ptr_nonnull(result);
    EXPECT_ERROR(dv_linalg_cholesky(s, dv_neg(s, ones)), "positive");

    ck_assert_int_ge(calls, 3);
    ck_assert_int_eq(calls_with_threads, 0);
    ck_assert_int_eq(openblas_get_num_threads(), HOST_THREADS);
    ck_assert_int_eq(omp_get_max_threads(), HOST_THREADS + 1);
}
END_TEST

static void note_thread(void *threads, int64_t start, int64_t end, int part) {
    (void)start, (void)end;
    ((pthread_t *)threads)[part] = pthread_self();
}

/* In a child, and in its child. One that hangs is ended by the alarm. */
static bool works_after_forks(int generations) {
    pid_t child = fork();
    if (child == 0) {
        alarm(300);
        pthread_t threads[2];
        dv_parallel_for(2, 2, note_thread, threads);
        _exit(pthread_equal(threads[0], threads[1]) || !multiply_and_factorise(matrix_of_ones()) ||
              (generations > 1 && !works_after_forks(generations - 1)));
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

START_TEST(a_child_has_threads_though_the_host_s_team_is_gone) {
    atomic_int members = 0;
#pragma omp parallel num_threads(2)
    members++;
    ck_assert_int_eq(members, 2);
    dv_set_thread_count(2);
    ck_assert(works_after_forks(2));
}
END_TEST

START_TEST(a_kernel_with_narrower_vectors_than_ours_gets_no_product) {
    dv_tensor *ones = matrix_of_ones();
    EXPECT(dv_mean(s, dv_mm(s, ones, ones)), "float64[]", SIDE);
#ifdef __x86_64__
    if (strcmp(openblas_get_corename(), "Prescott") == 0 && __builtin_cpu_supports("avx2"))
        ck_assert_int_eq(calls, 0);
    if (strcmp(openblas_get_corename(), "Zen") == 0 ||
        strcmp(openblas_get_corename(), "Haswell") == 0)
        ck_assert_int_eq(calls == 0, __builtin_cpu_supports("avx512vl") != 0);
#endif
}
END_TEST

static dv_tensor *complex_sample(int64_t rows, int64_t columns, bool is_turned) {
    dv_ints shape = is_turned ? DV_SHAPE(columns, rows) : DV_SHAPE(rows, columns);
    dv_tensor *whole = dv_complex(s, dv_round(s, dv_sample_tensor(s, shape, -4, 4)),
                                  dv_round(s, dv_sample_tensor(s, shape, -4, 4)));
    return is_turned ? dv_t(s, whole) : whole;
}

/* Whole numbers, so that every order of summing gives the same. */
START_TEST(complex_products_are_exact_on_any_kernel) {
    const int64_t sizes[][3] = {{1, 1, 1}, {3, 0, 2}, {1, 130, 17}, {260, 129, 1}, {259, 131, 19}};
    const dv_complex128 factors[] = {1, 0, dv_complex_from_parts(2, -3)};
    dv_dtype dtype = _i % 2 ? DV_COMPLEX64 : DV_COMPLEX128;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        dv_tensor *left = dv_to(s, complex_sample(sizes[i][0], sizes[i][1], _i & 2), dtype);
        dv_tensor *right = dv_to(s, complex_sample(sizes[i][1], sizes[i][2], _i & 4), dtype);
        dv_tensor *bias = dv_to(s, complex_sample(sizes[i][0], sizes[i][2], false), dtype);
        dv_tensor *terms = dv_mul(s, dv_unsqueeze(s, left, 2), right);
        dv_tensor *plain = dv_sum_dim(s, terms, DV_INTS(1));
        for (int j = 0; j < 9; j++) {
            dv_complex128 beta = factors[j % 3], alpha = factors[j / 3];
            dv_tensor *expected =
                dv_add(s, dv_mul_scalar(s, bias, beta), dv_mul_scalar(s, plain, alpha));
            EXPECT(dv_sum(s, dv_ne(s, dv_addmm_with(s, bias, left, right, beta, alpha), expected)),
                   "int64[]", 0);
        }
    }
}
END_TEST

void add_host_tests(TCase *tests) {
    tcase_add_loop_test(tests, complex_products_are_exact_on_any_kernel, 0, 8);
    tcase_add_loop_test(tests, the_host_keeps_its_thread_counts, 0, 2);
    tcase_add_test(tests, a_child_has_threads_though_the_host_s_team_is_gone);
    tcase_add_test(tests, a_kernel_with_narrower_vectors_than_ours_gets_no_product);
}
