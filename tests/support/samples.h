#ifndef DERIVC_TESTS_SAMPLES_H
#define DERIVC_TESTS_SAMPLES_H

#include "harness.h"

/* Each test runs in float32 and float64, on one thread and on three. */
enum { VARIANTS = 4 };
void choose_variant(int variant);
void add_variants(TCase *tests, const TTest *test);

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof *(array)))

/* Whole numbers from -4 to 4, so that sums are exact in any order, and ties are common. */
dv_tensor *whole_numbers(dv_ints shape);
dv_tensor *normal_numbers(dv_ints shape);
/* The elements in row-major order, read by the public strides alone. They last as the scope does.
 */
double *elements_of(dv_tensor *tensor);
/* Within that many epsilons of the dtype, relative to the expected value plus `floor`. */
void expect_near(dv_tensor *found, const double *expected, double epsilons, double floor);

dv_tensor *leaf_copy(dv_tensor *values);
/* Of two results, and of their gradients in up to four inputs. */
void expect_same_gradients(dv_tensor *found, dv_tensor *expected, dv_tensors inputs,
                           dv_tensor *seed, double epsilons);

static inline void expect_exactly(dv_tensor *found, const double *expected) {
    expect_near(found, expected, 0, 0);
}

#endif
