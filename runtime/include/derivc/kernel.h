/* For authors of kernels: the functions that `dispatch: {CPU: function}` names.
 *
 * A kernel is called with no error in its scope, no NULL tensor, and with the dtypes and contiguity
 * that its schema asks for. Nothing that it does is recorded or differentiated, and whatever it
 * leaves in the scope, its results aside, is released when it returns. It fails by calling dv_fail,
 * after which its results are ignored. */
#ifndef DERIVC_KERNEL_H
#define DERIVC_KERNEL_H

#include <derivc/scope.h>
#include <derivc/tensor.h>

DV_BEGIN_DECLARATIONS

/* Text for messages: `dv_fail(scope, status, "got %s", dv_describe(tensor).text)`. */
typedef struct {
    char text[128];
} dv_text;
DV_API dv_text dv_describe(const dv_tensor *tensor); /* "float32[2, 3]" */
DV_API dv_text dv_describe_ints(dv_ints ints);       /* "[2, 3]" */

/* Uninitialised memory for `count` items, aligned for any type. It lasts until the running op
 * returns, or, if the op returns a list, as long as its results. NULL, with an error, on
 * failure. */
DV_API void *dv_scratch(dv_scope *scope, int64_t count, size_t item_size);

/* A contiguous tensor, whose elements are uninitialised or zero. Fails on a negative or overflowing
 * size. */
DV_API dv_tensor *dv_new_tensor(dv_scope *scope, dv_dtype dtype, dv_ints shape);
DV_API dv_tensor *dv_new_zeroed(dv_scope *scope, dv_dtype dtype, dv_ints shape);
/* A tensor on the storage of `source`. Strides and `offset`, which counts from the start of the
 * storage, are in elements and not negative. Fails if an element lies outside the storage. */
DV_API dv_tensor *dv_new_view(dv_scope *scope, const dv_tensor *source, dv_ints shape,
                              dv_ints strides, int64_t offset);
/* Likewise, but reading the storage as elements of `dtype`, in which strides and offset count. */
DV_API dv_tensor *dv_new_typed_view(dv_scope *scope, const dv_tensor *source, dv_dtype dtype,
                                    dv_ints shape, dv_ints strides, int64_t offset);
/* The tensor itself if it is contiguous and of that dtype, or else a copy that is. */
DV_API dv_tensor *dv_packed(dv_scope *scope, dv_tensor *tensor, dv_dtype dtype);
/* Copies `source`, broadcast and converted, into `target`, which must not overlap it. */
DV_API void dv_copy_elements(dv_scope *scope, dv_tensor *target, const dv_tensor *source);
/* Sets every element to `value`. */
DV_API void dv_fill_elements(dv_tensor *target, dv_scalar value);

/* The address of the first element. Write only to tensors that the kernel made. */
DV_API void *dv_data(const dv_tensor *tensor);
/* Where a tensor's elements lie. Strides and the offset are in elements. */
DV_API dv_ints dv_strides(const dv_tensor *tensor);
DV_API int64_t dv_storage_offset(const dv_tensor *tensor);
DV_API bool dv_is_contiguous(const dv_tensor *tensor);

/* Turns a negative dimension into its positive form. A zero-dimensional tensor accepts 0 and -1.
 * Out of range, it records an error and returns 0. */
DV_API int64_t dv_wrap_dim(dv_scope *scope, int64_t dim, int64_t rank);
/* The shape that both broadcast to, in scratch memory; an error if there is none. */
DV_API dv_ints dv_broadcast_shapes(dv_scope *scope, dv_ints left, dv_ints right);
/* PyTorch's `promote_types`. DV_NO_DTYPE yields to the other. */
DV_API dv_dtype dv_promote_dtypes(dv_dtype left, dv_dtype right);

/* Whether it is float32 or float64. */
static inline bool dv_dtype_is_floating(dv_dtype dtype) {
    return dtype == DV_FLOAT32 || dtype == DV_FLOAT64;
}

/* Whether it is complex64 or complex128. */
static inline bool dv_dtype_is_complex(dv_dtype dtype) {
    return dtype == DV_COMPLEX64 || dtype == DV_COMPLEX128;
}

/* The dtype of the parts of a complex dtype; any other as it is. */
static inline dv_dtype dv_real_dtype(dv_dtype dtype) {
    return dtype == DV_COMPLEX64 ? DV_FLOAT32 : dtype == DV_COMPLEX128 ? DV_FLOAT64 : dtype;
}

/* The value of a Scalar, or its real part. */
static inline double dv_scalar_to_float(dv_scalar scalar) {
    return scalar.kind >= DV_SCALAR_FLOAT ? scalar.real : (double)scalar.integer;
}

/* A complex number, from its parts or from a Scalar. */
static inline dv_complex128 dv_complex_from_parts(double real, double imaginary) {
    dv_complex128 value = real;
    __imag__ value = imaginary;
    return value;
}

static inline dv_complex128 dv_scalar_to_complex(dv_scalar scalar) {
    return dv_complex_from_parts(dv_scalar_to_float(scalar), scalar.imaginary);
}

/* Truncates. NaN and values out of range, for which C's conversion is undefined, give INT64_MIN. */
static inline int64_t dv_float_to_int(double value) {
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

/* The value of a Scalar, truncated as by dv_float_to_int. */
static inline int64_t dv_scalar_to_int(dv_scalar scalar) {
    return scalar.kind >= DV_SCALAR_FLOAT ? dv_float_to_int(scalar.real) : scalar.integer;
}

/* 64 random bits from the scope's generator. */
DV_API uint64_t dv_random_bits(dv_scope *scope);

/* Handles the items from `start` up to `end`. It may run on another thread, so it must not use a
 * scope: give each part its own piece of scratch memory beforehand, and report failures after. */
typedef void dv_parallel_body(void *context, int64_t start, int64_t end, int part);
/* How many parts to cut `count` items into, if each costs as much as adding `item_cost` elements:
 * 1 for little work and inside another part, and never more than the items or the threads. */
DV_API int dv_count_parts(int64_t count, int64_t item_cost);
/* Runs the parts side by side, and waits for them. Their ranges depend on the two counts alone. */
DV_API void dv_parallel_for(int parts, int64_t count, dv_parallel_body *body, void *context);

/* The most tensors that an iterator walks. */
enum { DV_MAX_OPERANDS = 16 };

/* Walks several tensors in step, a run of elements at a time, in row-major order:
 *
 *     dv_iterator it;
 *     for (dv_iterate(&it, shape, DV_TENSORS(result, self)); dv_next_run(&it);)
 *         for (int64_t i = 0; i < it.length; i++)
 *             DV_AT(float, it, 0, i) = DV_AT(float, it, 1, i);
 */
typedef struct {
    int64_t length;
    char *data[DV_MAX_OPERANDS];   /* each operand's first element in this run */
    int64_t step[DV_MAX_OPERANDS]; /* bytes between its elements */

    /* The rest is private. */
    int operand_count;
    int rank;
    bool started;
    int64_t runs_left;
    int64_t sizes[DV_MAX_RANK];
    int64_t position[DV_MAX_RANK];
    int64_t strides[DV_MAX_RANK][DV_MAX_OPERANDS];
} dv_iterator;

/* Element `index` of the present run, of the operand at that position. */
#define DV_AT(type, iterator, operand, index) \
    (*(type *)((iterator).data[operand] + (index) * (iterator).step[operand]))

/* Starts a walk over `shape`, to which each operand must broadcast. Runs are as long as the strides
 * allow. There are none if an operand is NULL, as after a failure. */
DV_API void dv_iterate(dv_iterator *iterator, dv_ints shape, dv_tensors operands);
/* Starts a walk in which each run is one whole line along `dim`, even an empty line. `dim` is not
 * negative. The operands have the rank of `shape`. Along `dim` they may have any size; along each
 * other dimension they have size 1, which is broadcast, or at least the size in `shape`. A
 * zero-dimensional shape is one line of one element. */
DV_API void dv_iterate_lines(dv_iterator *iterator, dv_ints shape, dv_tensors operands,
                             int64_t dim);
/* Moves to the next run, and returns false after the last. */
DV_API bool dv_next_run(dv_iterator *iterator);

DV_END_DECLARATIONS

#endif
