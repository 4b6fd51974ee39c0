/* The compiled part of a package for PyTorch. _native.py calls it, through ctypes. */
#ifndef DERIVC_PACKAGE_H
#define DERIVC_PACKAGE_H

#include <derivc/generated.h>

#define PACKAGE_API __attribute__((visibility("default")))

/* These three are generated. */
PACKAGE_API extern const uint32_t package_fingerprint;
extern const dv_fused *const package_fusions[];
extern const dv_op *const package_kernels[];

dv_vector_level package_vector_level(void);
/* How many of the threads that many elements are worth. */
int package_count_parts(int64_t elements, int threads);

/* `layout` has the rank and the sizes of a shape with elements, and then for each input and output
 * its address and its strides. An output is contiguous, but has a stride of 0 where it is summed.
 * Returns 0, or 1 for lack of memory. */
PACKAGE_API int package_run_fusion(int index, int is_double, int threads, const dv_value *in,
                                   const int64_t *layout);

/* These two take the index of a group's fusion, and tensors as package_run_kernel does. The first
 * returns whether the group applies. If so, `shapes` gets the whole shape and then each output's:
 * whether it is wanted, its rank, and its sizes. */
PACKAGE_API int package_plan_group(int index, int is_over_rows, int is_double, const dv_value *in,
                                   int64_t *shapes);
/* An output is contiguous, or NULL if it is not wanted. Returns 0, or 1 for lack of memory. */
PACKAGE_API int package_run_rows(int index, int is_double, int threads, const dv_value *in,
                                 void *const *outputs);

/* Gives the memory for the next tensor of a result. */
typedef void *package_allocator(int result, int dtype, int64_t rank, const int64_t *sizes);

/* In place of each tensor, the arguments have NULL or the address of these integers: its address,
 * its dtype, its rank, its sizes and its strides. Returns 0, or 1 with a message. */
PACKAGE_API int package_run_kernel(int index, const dv_value *arguments,
                                   package_allocator *allocate, char *error, int room);

#endif
