/* Reading and writing the elements that sizes, strides and an offset pick from a tensor's row-major
 * flattening. */
#include "heap/tensor.h"
#include "ops/support.h"

typedef void run_function(const dv_iterator *run);

#define DEFINE_ADD(enumerator, name, type)                      \
    static void add_##name(const dv_iterator *run) {            \
        for (int64_t i = 0; i < run->length; i++)               \
            DV_AT(type, *run, 0, i) += DV_AT(type, *run, 1, i); \
    }
#define LIST_ADD(enumerator, name, type) [enumerator] = add_##name,
DV_ADDABLE_DTYPES(DEFINE_ADD)
static run_function *const add_run[DV_DTYPE_COUNT] = {DV_ADDABLE_DTYPES(LIST_ADD)};

/* dv_new_view checks only against the storage, which can be larger than the tensor. */
static bool lies_within(dv_ints size, dv_ints stride, int64_t offset, int64_t count) {
    if (size.count != stride.count || offset < 0)
        return false;
    bool empty = false, overflows = false;
    for (int64_t dim = 0; dim < size.count; dim++) {
        if (size.items[dim] < 0 || stride.items[dim] < 0)
            return false;
        int64_t reach = 0;
        empty = empty || size.items[dim] == 0;
        overflows = overflows ||
                    __builtin_mul_overflow(size.items[dim] - 1, stride.items[dim], &reach) ||
                    __builtin_add_overflow(offset, reach, &offset);
    }
    return empty || (!overflows && offset < count);
}

/* A view of the picked elements of a contiguous tensor. */
static dv_tensor *window_on(dv_scope *scope, const dv_tensor *whole, dv_ints size, dv_ints stride,
                            int64_t offset) {
    if (!lies_within(size, stride, offset, dv_numel(whole)))
        return DV_REJECT(scope, "size %s, stride %s and offset %" PRId64 " do not lie within %s",
                         dv_describe_ints(size).text, dv_describe_ints(stride).text, offset,
                         dv_describe(whole).text);
    /* Only an empty window can start past the end. */
    int64_t start = offset < dv_numel(whole) ? offset : 0;
    return dv_new_view(scope, whole, size, stride, dv_storage_offset(whole) + start);
}

dv_tensor *dv_strided_select_cpu(dv_scope *scope, dv_tensor *self, dv_ints size, dv_ints stride,
                                 int64_t offset) {
    dv_tensor *window = window_on(scope, self, size, stride, offset);
    return window ? dv_clone_cpu(scope, window) : NULL;
}

dv_tensor *dv_strided_replace_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *src, dv_ints size,
                                  dv_ints stride, int64_t offset) {
    dv_tensor *result = dv_clone_cpu(scope, self);
    dv_tensor *window = result ? window_on(scope, result, size, stride, offset) : NULL;
    if (!window || !dv_require_shape(scope, "src", src, size))
        return NULL;
    if (dv_may_overlap_itself(window))
        return DV_REJECT(scope, "size %s and stride %s may write an element twice",
                         dv_describe_ints(size).text, dv_describe_ints(stride).text);
    dv_copy_elements(scope, window, src);
    return result;
}

/* With the coordinates along the other dimensions fixed, those along one that moves all differ. */
static bool may_add_many_terms(const dv_tensor *window) {
    int64_t longest = 1;
    for (int64_t dim = 0; dim < dv_rank(window); dim++)
        if (dv_strides(window).items[dim] > 0 && dv_line_length(window, dim) > longest)
            longest = dv_line_length(window, dim);
    return dv_numel(window) / longest > DV_PLAIN_SUM_LIMIT && dv_may_overlap_itself(window);
}

static void add_elements(dv_tensor *target, dv_tensor *terms) {
    dv_iterator run;
    for (dv_iterate(&run, dv_shape(target), DV_TENSORS(target, terms)); dv_next_run(&run);)
        add_run[dv_dtype_of(target)](&run);
}

dv_tensor *dv_strided_add_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *src, dv_ints size,
                              dv_ints stride, int64_t offset) {
    if (!dv_require_shape(scope, "src", src, size) ||
        !dv_require_dtype(scope, "src", src, dv_dtype_of(self)))
        return NULL;
    dv_tensor *result = dv_clone_cpu(scope, self);
    dv_tensor *window = result ? window_on(scope, result, size, stride, offset) : NULL;
    if (!window)
        return NULL;
    dv_dtype dtype = dv_dtype_of(self);
    if (dv_real_dtype(dtype) == DV_FLOAT32 && may_add_many_terms(window)) {
        dv_dtype wide = dv_promote_dtypes(dtype, DV_FLOAT64);
        result = dv_packed(scope, result, wide);
        src = dv_packed(scope, src, wide);
        window = result && src ? window_on(scope, result, size, stride, offset) : NULL;
        if (!window)
            return NULL;
    }
    /* A copy crosses long rows in tiles that fit the cache, which the sum would not. */
    enum { LONG_ROW = 64 };
    int64_t last = stride.count - 1;
    if (last > 0 && stride.items[last - 1] == 1 && stride.items[last] >= LONG_ROW &&
        size.items[last - 1] >= LONG_ROW) {
        window = dv_transpose_cpu(scope, window, last - 1, last);
        src = dv_packed(scope, dv_transpose_cpu(scope, src, last - 1, last), dv_dtype_of(src));
        if (!window || !src)
            return NULL;
    }
    add_elements(window, src);
    return dv_packed(scope, result, dtype);
}
