/* A matrix product that waits for the fusion that reads it; see dv_defer_product. */
#ifndef DERIVC_LOOPS_DEFERRAL_H
#define DERIVC_LOOPS_DEFERRAL_H

#include "heap/values.h"
#include "loops/matrix.h"

enum { DV_PRODUCT_OPERANDS = 3 };

/* Its functions are pointers so that only programs which defer a product link them. Whatever might
 * read a waiting product's elements tells one of them first. */
struct dv_deferral {
    /* For the product's kernel. True if it may leave `result` unwritten. `operands` hold the
     * elements that the product reads, and may be NULL. */
    bool (*take)(dv_scope *scope, const dv_product *product, const dv_tensor *result,
                 const dv_tensor *const operands[DV_PRODUCT_OPERANDS]);
    /* Before each op: computes the product, unless the op would read it only through a fusion. */
    void (*meet)(dv_scope *scope, const dv_invocation *call);
    /* Before each fusion. True if it has run the fusion too. */
    bool (*fuse)(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                 dv_ints shape, dv_tensor *const *outputs);
    /* Computes the product, unless the scope has failed, and ends the deferral. */
    void (*finish)(dv_scope *scope);
};

static inline void dv_end_deferral(dv_scope *scope) {
    if (scope->deferral)
        scope->deferral->finish(scope);
}

#endif
