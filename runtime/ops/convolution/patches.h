/* Lays the windows of an image out as the columns of a matrix, and back.
 *
 * The image is `channels` contiguous planes. The matrix is contiguous, with a row per channel and
 * tap, and a column per window. */
#ifndef DERIVC_OPS_CONVOLUTION_PATCHES_H
#define DERIVC_OPS_CONVOLUTION_PATCHES_H

#include "ops/convolution/windows.h"

/* Leaves the elements that stand for padding alone, so a matrix that was zeroed once serves for
 * one image after another. */
void dv_extract_patches(const dv_windows *windows, dv_dtype dtype, int64_t channels,
                        const void *image, void *patches);
/* The adjoint: adds each element of the matrix to the pixel that it stands for. */
void dv_add_patches(const dv_windows *windows, dv_dtype dtype, int64_t channels,
                    const void *patches, void *image);

#endif
