/* What the built-ins of formulas and scripts compile to. Only generated code includes this.
 *
 * Lists are values in scratch memory: a change gives a new list. After an error each function gives
 * zero or an empty list. */
#ifndef DERIVC_GENERATED_SCRIPT_H
#define DERIVC_GENERATED_SCRIPT_H

#include <derivc/generated/element.h>
#include <string.h>

DV_DECLARE_LIST(dv_dtypes, dv_dtype);
DV_DECLARE_LIST(dv_strings, const char *);
DV_DECLARE_LIST(dv_bools_lists, dv_bools);
DV_DECLARE_LIST(dv_ints_lists, dv_ints);
DV_DECLARE_LIST(dv_floats_lists, dv_floats);
DV_DECLARE_LIST(dv_tensors_lists, dv_tensors);

/* A list of anything. */
typedef struct {
    const void *items;
    int64_t count;
    size_t item_size;
} dv_list;

/* Room after the list that was last appended to, so that appending in a loop takes linear time. */
typedef struct {
    char *items;
    int64_t count;
    int64_t capacity;
} dv_growth;

/* A position in a list, where a negative one counts from the end; -1, with an error, if there is
 * none. `noun` names it in the message. */
DV_API int64_t dv_list_position(dv_scope *scope, int64_t index, int64_t count, const char *noun);
/* Replaces `removed` items, from `at` on, by `added`. Nothing for `at` of -1. */
DV_API dv_list dv_list_splice(dv_scope *scope, dv_list list, int64_t at, int64_t removed,
                              dv_list added);
DV_API dv_list dv_list_append(dv_scope *scope, dv_growth *growth, dv_list list, const void *item);
DV_API dv_list dv_list_repeat(dv_scope *scope, dv_list list, int64_t times);
/* A bound of INT64_MIN is omitted. */
DV_API dv_list dv_list_slice(dv_scope *scope, dv_list list, int64_t start, int64_t stop,
                             int64_t step);

/* Most are constants, which then need no dv_scalar. */
static inline __attribute__((always_inline)) int64_t dv_slice_bound(dv_scalar bound) {
    return bound.kind == DV_SCALAR_NONE ? INT64_MIN : bound.integer + (bound.integer == INT64_MIN);
}

#define DV_LIST_FUNCTIONS(list, type)                                                              \
    static inline dv_list list##_any(list self) {                                                  \
        return (dv_list){self.items, self.count > 0 ? self.count : 0, sizeof(type)};               \
    }                                                                                              \
    static inline list list##_from(dv_list any) {                                                  \
        return (list){(type const *)any.items, any.count};                                         \
    }                                                                                              \
    static inline type list##_get(dv_scope *scope, list self, int64_t index, const char *noun) {   \
        int64_t at = dv_list_position(scope, index, self.count, noun);                             \
        type zero;                                                                                 \
        memset((void *)&zero, 0, sizeof(type));                                                    \
        return at < 0 ? zero : self.items[at];                                                     \
    }                                                                                              \
    static inline list list##_concatenate(dv_scope *scope, list self, list other) {                \
        dv_list any = list##_any(self);                                                            \
        return list##_from(dv_list_splice(scope, any, any.count, 0, list##_any(other)));           \
    }                                                                                              \
    static inline list list##_copy(dv_scope *scope, list self) {                                   \
        return list##_concatenate(scope, self, DV_EMPTY(list));                                    \
    }                                                                                              \
    static inline list list##_set(dv_scope *scope, list self, int64_t index, type item) {          \
        int64_t at = dv_list_position(scope, index, self.count, "index");                          \
        return list##_from(                                                                        \
            dv_list_splice(scope, list##_any(self), at, 1, list##_any((list){&item, 1})));         \
    }                                                                                              \
    static inline list list##_insert(dv_scope *scope, list self, int64_t index, type item) {       \
        int64_t at = dv_clamp_position(index, self.count);                                         \
        return list##_from(                                                                        \
            dv_list_splice(scope, list##_any(self), at, 0, list##_any((list){&item, 1})));         \
    }                                                                                              \
    static inline list list##_remove(dv_scope *scope, list self, int64_t index) {                  \
        int64_t at = dv_list_position(scope, index, self.count, "index");                          \
        return list##_from(                                                                        \
            dv_list_splice(scope, list##_any(self), at, 1, list##_any(DV_EMPTY(list))));           \
    }                                                                                              \
    static inline list list##_append(dv_scope *scope, dv_growth *growth, list self, type item) {   \
        return list##_from(dv_list_append(scope, growth, list##_any(self), (const void *)&item));  \
    }                                                                                              \
    static inline list list##_repeat(dv_scope *scope, list self, int64_t times) {                  \
        return list##_from(dv_list_repeat(scope, list##_any(self), times));                        \
    }                                                                                              \
    static inline list list##_between(dv_scope *scope, list self, int64_t start, int64_t stop,     \
                                      int64_t step) {                                              \
        return list##_from(dv_list_slice(scope, list##_any(self), start, stop, step));             \
    }                                                                                              \
    static inline __attribute__((always_inline))                                                   \
    list list##_slice(dv_scope *scope, list self, dv_scalar start, dv_scalar stop, int64_t step) { \
        return list##_between(scope, self, dv_slice_bound(start), dv_slice_bound(stop), step);     \
    }

#define DV_LIST_COMPARISONS(list, type, equal)                 \
    static inline bool list##_equal(list self, list other) {   \
        bool same = self.count == other.count;                 \
        for (int64_t i = 0; same && i < self.count; i++)       \
            same = equal(self.items[i], other.items[i]);       \
        return same;                                           \
    }                                                          \
    static inline bool list##_contains(list self, type item) { \
        bool found = false;                                    \
        for (int64_t i = 0; !found && i < self.count; i++)     \
            found = equal(self.items[i], item);                \
        return found;                                          \
    }

/* As Python's slices and `insert` do. */
static inline int64_t dv_clamp_position(int64_t index, int64_t count) {
    index += index < 0 ? count : 0;
    return index < 0 || count < 0 ? 0 : index > count ? count : index;
}

static inline bool dv_string_equal(const char *left, const char *right) {
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static inline bool dv_is_integer_scalar(dv_scalar scalar) {
    return scalar.kind < DV_SCALAR_FLOAT;
}

static inline bool dv_scalar_equal(dv_scalar left, dv_scalar right) {
    if (left.kind == DV_SCALAR_NONE || right.kind == DV_SCALAR_NONE)
        return left.kind == right.kind;
    if (dv_is_integer_scalar(left) && dv_is_integer_scalar(right))
        return left.integer == right.integer;
    return dv_scalar_to_float(left) == dv_scalar_to_float(right) &&
           left.imaginary == right.imaginary;
}

static inline bool dv_scalar_less(dv_scalar left, dv_scalar right) {
    if (dv_is_integer_scalar(left) && dv_is_integer_scalar(right))
        return left.integer < right.integer;
    return dv_scalar_to_float(left) < dv_scalar_to_float(right);
}

static inline bool dv_scalar_at_most(dv_scalar left, dv_scalar right) {
    return dv_scalar_less(left, right) || dv_scalar_equal(left, right);
}

static inline bool dv_scalar_to_bool(dv_scalar scalar) {
    return dv_scalar_to_float(scalar) != 0 || scalar.imaginary != 0;
}

static inline dv_scalar dv_scalar_conjugate(dv_scalar scalar) {
    if (scalar.kind == DV_SCALAR_COMPLEX)
        scalar.imaginary = -scalar.imaginary;
    return scalar;
}

/* `operation` is one of + - * /. Integers stay integers, except in a division. */
DV_API dv_scalar dv_scalar_arithmetic(dv_scalar left, char operation, dv_scalar right);

#define DV_SAME(left, right) ((left) == (right))
DV_LIST_FUNCTIONS(dv_ints, int64_t)
DV_LIST_FUNCTIONS(dv_floats, double)
DV_LIST_FUNCTIONS(dv_bools, bool)
DV_LIST_FUNCTIONS(dv_tensors, dv_tensor *)
DV_LIST_FUNCTIONS(dv_scalars, dv_scalar)
DV_LIST_FUNCTIONS(dv_dtypes, dv_dtype)
DV_LIST_FUNCTIONS(dv_strings, const char *)
DV_LIST_FUNCTIONS(dv_bools_lists, dv_bools)
DV_LIST_FUNCTIONS(dv_ints_lists, dv_ints)
DV_LIST_FUNCTIONS(dv_floats_lists, dv_floats)
DV_LIST_FUNCTIONS(dv_tensors_lists, dv_tensors)
DV_LIST_COMPARISONS(dv_ints, int64_t, DV_SAME)
DV_LIST_COMPARISONS(dv_floats, double, DV_SAME)
DV_LIST_COMPARISONS(dv_bools, bool, DV_SAME)
DV_LIST_COMPARISONS(dv_scalars, dv_scalar, dv_scalar_equal)
DV_LIST_COMPARISONS(dv_dtypes, dv_dtype, DV_SAME)
DV_LIST_COMPARISONS(dv_strings, const char *, dv_string_equal)
DV_LIST_COMPARISONS(dv_bools_lists, dv_bools, dv_bools_equal)
DV_LIST_COMPARISONS(dv_ints_lists, dv_ints, dv_ints_equal)
DV_LIST_COMPARISONS(dv_floats_lists, dv_floats, dv_floats_equal)

DV_API dv_ints dv_ints_sorted(dv_scope *scope, dv_ints items);
/* Both stop at INT64_MAX where they would overflow, which no size can then reach. */
DV_API int64_t dv_ints_sum(dv_ints items);
DV_API int64_t dv_ints_product(dv_ints items);
DV_API int64_t dv_range_length(dv_scope *scope, int64_t start, int64_t stop, int64_t step);

/* The divisor; or 1, with an error, if it is 0. */
DV_API int64_t dv_nonzero_divisor(dv_scope *scope, int64_t divisor);
/* dv_failed, which also puts a place in a script before the error's message. */
DV_API bool dv_failed_at(dv_scope *scope, const char *file, int line);
DV_API dv_text dv_describe_scalar(dv_scalar scalar);

static inline bool dv_is_defined(const dv_tensor *tensor) {
    return tensor && tensor != DV_NONE && !dv_is_symbolic_zero(tensor);
}

/* ---- For derivatives that were put together at build time ---- */

/* Whether they are dense and real, outside forward mode and anomaly detection. */
DV_API bool dv_are_plain(const dv_scope *scope, dv_tensors tensors, dv_scalars scalars);
/* Symbolic zeros of the same shapes and dtypes; DV_NONE for what is no tensor. */
DV_API dv_tensor *dv_absent_gradient(dv_scope *scope, dv_tensor *tensor);
DV_API dv_tensors dv_absent_gradients(dv_scope *scope, dv_tensors tensors);
/* Sums and casts a gradient for the result of elementwise operations on `models`, which is complex
 * only if one of the first `typed_count` is. A symbolic zero if it is absent or not wanted. */
DV_API dv_tensor *dv_fit_to(dv_scope *scope, dv_tensor *gradient, bool is_wanted,
                            int64_t typed_count, dv_tensors models);
/* The transpose of that, for one model: expands and casts a tangent, which may be absent. */
DV_API dv_tensor *dv_spread(dv_scope *scope, dv_tensor *tangent, dv_tensor *model);
/* The sum of two gradients of one shape, either of which may be absent. */
DV_API dv_tensor *dv_accumulate(dv_scope *scope, dv_tensor *first, dv_tensor *second);

static inline dv_tensor *dv_item_of_gradients(dv_tensors gradients, int64_t index) {
    return index < gradients.count ? gradients.items[index] : NULL;
}

/* ---- Transforms of a script's function ---- */

/* `function` is an op that takes these arguments, and returns one list of tensors. The rest of `in`
 * is passed on to it. */
enum { DV_TRANSFORM_INPUTS, DV_TRANSFORM_SEEDS, DV_TRANSFORM_INPUT_DIMS, DV_TRANSFORM_OUTPUT_DIMS };
typedef dv_tensors dv_script_transform(dv_scope *scope, const dv_op *function, const dv_value *in);

/* The outputs, and then the gradients of the first, which has no dimensions. */
DV_API dv_script_transform dv_script_grad;
/* Only the gradients. */
DV_API dv_script_transform dv_script_vjp;
/* The outputs, and then their tangents. */
DV_API dv_script_transform dv_script_jvp;
DV_API dv_script_transform dv_script_jacrev, dv_script_jacfwd, dv_script_vmap, dv_script_checkpoint;

#endif
