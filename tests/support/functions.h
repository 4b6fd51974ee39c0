/* Custom functions. Those without DV_GENERATE_VMAP_RULE compute on raw float64 elements, as foreign
 * code would. */
#ifndef DERIVC_TESTS_TRANSFORMS_FUNCTIONS_H
#define DERIVC_TESTS_TRANSFORMS_FUNCTIONS_H

#include "helpers.h"

#define RETURN(scope, ...) return dv_own_tensors(scope, DV_TENSORS(__VA_ARGS__))
#define APPLY(scope, function, ...) dv_apply(scope, &(function), DV_VALUES(__VA_ARGS__))

extern const dv_custom_function cube;        /* (x) -> x^3, 3 x^2 */
extern const dv_custom_function product;     /* (x, y), which broadcast */
extern const dv_custom_function exponential; /* (x), in place */
extern const dv_custom_function sort;        /* (x, dim=-1) -> values, order, inverse */
extern const dv_custom_function take;        /* (x, order, inverse, dim) */
extern const dv_custom_function select_row;  /* (x, index) */
extern const dv_custom_function scaler;      /* (x, factor=2.0), which scales derivatives only */
extern const dv_custom_function zeros;       /* (x, y) -> x, y, whose derivatives it calls zero */
extern const dv_custom_function sine;        /* (x), once-differentiable */
extern const dv_custom_function square;      /* (x), which saves 2 x as an intermediate */

#endif
