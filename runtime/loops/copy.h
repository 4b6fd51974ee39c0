/* Copying and converting elements. <derivc/kernel.h> has the rest. */
#ifndef DERIVC_LOOPS_COPY_H
#define DERIVC_LOOPS_COPY_H

#include "heap/tensor.h"

/* A contiguous copy of the elements alone. */
dv_tensor *dv_copy_of_elements(dv_scope *scope, const dv_tensor *source, dv_dtype dtype);

/* Evenly spaced elements. */
typedef struct {
    char *data;
    int64_t step; /* in bytes */
    dv_dtype dtype;
} dv_elements;

/* Complex to real keeps the real part, and real to integer is as dv_float_to_int. */
void dv_convert_elements(dv_elements target, dv_elements source, int64_t count);

#endif
