/* A weight that each step of a loop multiplies by would get a new gradient per step, to be added to
 * those before it. So all but the first are added as the product is written. */
#include "ops/matmul/accumulate.h"

#include "engine/backward/engine.h"
#include "ops/matmul/gemm.h"

/* Naming the ops themselves would link both into a program that calls one. */
extern const dv_origin dv_origin_of_mm __attribute__((weak));
extern const dv_origin dv_origin_of__turned_mm __attribute__((weak));

DV_COMPACT static bool add_product(dv_scope *scope, const dv_node *node, int parameter,
                                   dv_tensor *sum, dv_tensor *gradient) {
    enum { LEFT, RIGHT, BIAS, TURNS };
    const dv_origin *origin = node->op->derivative->origin;
    bool may_turn = origin == &dv_origin_of__turned_mm;
    dv_value in[DV_MAX_FORMULA_INPUTS];
    if (!origin || !(may_turn || origin == &dv_origin_of_mm) || parameter == BIAS ||
        !dv_load_saved(scope, node, dv_bit(parameter), UINT64_MAX, in))
        return false;
    int other = LEFT + RIGHT - parameter;
    if (!dv_is_ordinary(in[other].tensor) || !dv_dtype_is_floating(sum->dtype) ||
        !dv_can_add_in_place(scope, sum, gradient))
        return false;
    /* The gradient of either factor has that of the result in its place, and the other's transpose.
     */
    dv_matrix factors[2];
    factors[parameter] = dv_matrix_of(gradient);
    factors[other] = dv_matrix_of(in[other].tensor);
    if (!(may_turn && in[TURNS + other].boolean))
        factors[other] = dv_transposed(factors[other]);
    bool is_turned = may_turn && in[TURNS + parameter].boolean;
    for (int i = LEFT; is_turned && i <= RIGHT; i++)
        factors[i] = dv_transposed(factors[i]);
    dv_gemm(sum->dtype, dv_int(1), factors[is_turned], factors[!is_turned], dv_int(1),
            dv_data(sum));
    return true;
}

void dv_expect_products(void) {
    if (!atomic_load_explicit(&dv_product_adder, memory_order_relaxed))
        atomic_store_explicit(&dv_product_adder, add_product, memory_order_relaxed);
}
