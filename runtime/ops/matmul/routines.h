/* The inner loops of matrix products. */
#ifndef DERIVC_OPS_MATMUL_ROUTINES_H
#define DERIVC_OPS_MATMUL_ROUTINES_H

#include "loops/routines.h"

/* For operands with any strides, none of them empty. */
DV_ROUTINE(multiply, const dv_product *product)

#endif
