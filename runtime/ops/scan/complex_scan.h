/* The complex side of scan.c, which says what each kind computes. */
#ifndef DERIVC_OPS_SCAN_COMPLEX_SCAN_H
#define DERIVC_OPS_SCAN_COMPLEX_SCAN_H

#include "ops/support.h"

typedef enum {
    DV_RUNNING_SUM,
    DV_LINKED_FORWARDS,
    DV_LINKED_BACKWARDS,
} dv_scan_kind;

/* `factors` is NULL, or has the shape of `self`. `dim` is not negative. */
dv_tensor *dv_scan_complex(dv_scope *scope, dv_scan_kind kind, dv_tensor *self, dv_tensor *factors,
                           int64_t dim);

#endif
