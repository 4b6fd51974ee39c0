/* The kernels that references are written in. Each takes the op's arguments. */
#ifndef DERIVC_TRACE_KERNELS_H
#define DERIVC_TRACE_KERNELS_H

#include "trace/tracer.h"

/* placing.c */
TracedKernel trace_cat, trace_as_strided, trace_strided_select, trace_strided_replace,
    trace_strided_add, trace_gather, trace_scatter, trace_scatter_add;

#endif
