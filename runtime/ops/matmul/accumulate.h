#ifndef DERIVC_OPS_MATMUL_ACCUMULATE_H
#define DERIVC_OPS_MATMUL_ACCUMULATE_H

/* Lets backward passes add the gradients of products in place. */
void dv_expect_products(void);

#endif
