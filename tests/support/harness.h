/* Tests through the public API. Each file is one case, which tests/runtime/meson.build lists. */
#ifndef DERIVC_TESTS_HARNESS_H
#define DERIVC_TESTS_HARNESS_H

#include <check.h>
#include <derivc/derivc.h>
#include <derivc/kernel.h>
#include <math.h>

/* A new scope for each test. */
extern dv_scope *s;

#define NO_DIMENSIONS DV_EMPTY(dv_ints)
#define VECTOR(...) vector_of(DV_FLOATS(__VA_ARGS__))
#define INDICES(...) dv_to(s, VECTOR(__VA_ARGS__), DV_INT64)
#define VARIABLE(...) dv_set_requires_grad(s, VECTOR(__VA_ARGS__), true)
/* A batch of one, with one channel. */
#define SIGNAL(vector) dv_view(s, vector, DV_SHAPE(1, 1, -1))
/* float64. */
dv_tensor *vector_of(dv_floats values);
/* 0, 1, 2 and so on, in float64. */
dv_tensor *counting(dv_ints shape);
/* The gradient of the sum of `output`, itself differentiable. */
dv_tensor *gradient_of(dv_tensor *output, dv_tensor *input);

/* `description` is as in "float64[2, 3]". Values match to the dtype's precision, relatively. */
#define EXPECT(tensor, description, ...) \
    expect_at(__FILE__, __LINE__, tensor, description, DV_FLOATS(__VA_ARGS__))
#define EXPECT_EMPTY(tensor, description) \
    expect_at(__FILE__, __LINE__, tensor, description, DV_EMPTY(dv_floats))
void expect_at(const char *file, int line, dv_tensor *tensor, const char *description,
               dv_floats values);

/* Makes the call in a scope of its own, and wants an error whose message holds `part`. */
#define EXPECT_ERROR(call, part) (enter_scope(), (void)(call), leave_failed(#call, part))
void enter_scope(void);
void leave_failed(const char *call, const char *part);

#endif
