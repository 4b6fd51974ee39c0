/* Checking a function's derivatives against finite differences. */
#ifndef DERIVC_GRADCHECK_H
#define DERIVC_GRADCHECK_H

#include <derivc/autograd.h>

DV_BEGIN_DECLARATIONS

/* What dv_gradcheck checks besides reverse mode. */
typedef enum {
    DV_CHECK_FORWARD_MODE = 1, /* tangents too */
    DV_CHECK_SECOND_ORDER = 2, /* the derivatives of the gradient too */
    DV_CHECK_FLOAT32 = 4,      /* the gradient at float32 inputs too */
    DV_CHECK_VMAP = 8,         /* vmap, inside differentiation and outside it, against a loop */
    DV_CHECK_EVERYTHING = 15,
} dv_check_flag;

/* Compares the Jacobian of `function` at `inputs`, which are float64 or complex128, with central
 * differences. The two parts of a complex element count as two real elements.
 * Reverse mode is always checked: for each element of each floating-point output and for all
 * together, for each input alone, with DV_CREATE_GRAPH, and on inputs that are not contiguous.
 *
 * The function gets copies of the inputs, and the same random numbers every time. A disagreement is
 * a DV_ERROR_AUTOGRAD that names the mode, the elements and both values, and says so if a kink may
 * be the cause. The cost grows with the product of the inputs' and the outputs' sizes. */
DV_API DV_MUST_CHECK dv_status dv_gradcheck(dv_scope *scope, dv_function *function, void *context,
                                            dv_tensors inputs, unsigned flags);

DV_END_DECLARATIONS

#endif
