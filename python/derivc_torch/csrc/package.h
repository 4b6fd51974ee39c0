/* The compiled part of a package for PyTorch. _native.py calls it, through ctypes. */
#ifndef DERIVC_PACKAGE_H
#define DERIVC_PACKAGE_H

#include <derivc/generated.h>

#define PACKAGE_API __attribute__((visibility("default")))

/* These three are generated. */
PACKAGE_API extern const uint32_t package_fingerprint;
extern const dv_fused package_fusions[];
extern const dv_op *const package_kernels[];

/* `layout` has the rank and the sizes of a shape with elements, and then for each input and output
 * its address and its strides. An output is contiguous, but has a stride of 0 where it is summed.
 * Returns 0, or 1 for lack of memory. */
PACKAGE_API int package_run_fusion(int index, int is_double, int threads, const dv_value *in,
                                   const int64_t *layout);

/* Gives the memory for the next tensor of a result. */
typedef void *package_allocator(int result, int dtype, int64_t rank, const int64_t *sizes);

/* In place of each tensor, the arguments have NULL or the address of these integers: its address,
 * its dtype, its rank, its sizes and its strides. Returns 0, or 1 with a message. */
PACKAGE_API int package_run_kernel(int index, const dv_value *arguments,
                                   package_allocator *allocate, char *error, int room);

#endif
