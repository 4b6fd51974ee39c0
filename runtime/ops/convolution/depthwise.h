/* A convolution in which each channel has a filter of its own, and so gains nothing from a matrix
 * product. */
#ifndef DERIVC_OPS_CONVOLUTION_DEPTHWISE_H
#define DERIVC_OPS_CONVOLUTION_DEPTHWISE_H

#include "ops/convolution/windows.h"

/* Any two of the three give the third. All are contiguous. */
typedef enum {
    DV_IMAGE,  /* [batch, groups * inputs, lengths...] */
    DV_WEIGHT, /* [groups * outputs, inputs, kernel sizes...] */
    DV_OUTPUT, /* [batch, groups * outputs, window counts...] */
    DV_CONVOLUTION_OPERANDS
} dv_convolution_operand;

/* Adds to the `wanted` tensor, which holds its bias or zeros. None is empty. False, with that
 * tensor as it was, if the convolution is not one that this can do. */
bool dv_convolve_depthwise(dv_scope *scope, dv_tensor *const *tensors,
                           dv_convolution_operand wanted, const dv_windows *windows);

#endif
