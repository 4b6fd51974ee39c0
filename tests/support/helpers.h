/* What the runtime's tests add to the harness. */
#ifndef DERIVC_TESTS_HELPERS_H
#define DERIVC_TESTS_HELPERS_H

#include "harness.h"

#include <derivc/generated.h>

#define NO_SEEDS DV_EMPTY(dv_tensors)
#define LEAF(...) leaf(VECTOR(__VA_ARGS__))
#define EXPECT_OK(call) ck_assert_msg((call) == DV_OK, "%s", dv_scope_error(s))
/* As EXPECT_ERROR, for a call whose status must be used. */
#define EXPECT_FAILURE(call, status, part) EXPECT_ERROR(expect_status(call, status), part)

dv_tensor *leaf(dv_tensor *tensor);
void expect_status(dv_status found, dv_status expected);
/* Runs backward from the sum of the tensor. */
dv_status backward_sum(dv_tensor *tensor, unsigned flags);

/* A kernel from one tensor to one, as the generator would describe it. */
dv_op handmade_op(const char *name, dv_body *body, const dv_derivative *derivative);
dv_tensor *call_handmade(dv_scope *scope, const dv_op *op, dv_tensor *self);
/* The same as a function, whose context is the op. */
dv_function apply_handmade;

/* The body of `self * self`, its true gradient, and an entry whose gradient is `backward`. */
dv_body square_body;
dv_body square_backward;
dv_derivative square_entry(dv_body *backward);
/* Positions in the `in` of such a gradient. */
enum { IN_SELF, IN_RESULT, IN_GRAD };

#endif
