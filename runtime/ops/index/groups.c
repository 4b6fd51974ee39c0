/* Scatters that combine all that arrives at each place: the largest, the smallest or the product.
 * NaN beats all. */
#include "ops/index/walk.h"

typedef enum { OVERWRITE, KEEP_LARGEST, KEEP_SMALLEST, MULTIPLY, PASS_ON, MEETING_COUNT } meeting;
typedef void run_function(const dv_index_walk *walk);

/* A stretch has a constant length, so compilers turn it into vector code. */
enum { STRETCH = 16 };

/* The statement updates `held[i]` from `value[i]`. Under one index, a run of both is a row. */
#define DEFINE_RUN(name, type, statement)                                                        \
    static inline void name##_stretch(type *restrict held, type *restrict value, int count) {    \
        for (int i = 0; i < count; i++) {                                                        \
            statement;                                                                           \
        }                                                                                        \
    }                                                                                            \
    static void name(const dv_index_walk *walk) {                                                \
        dv_index_run run = dv_current_run(walk);                                                 \
        const int64_t *step = run.step;                                                          \
        bool are_rows = step[DV_INDICES] == 0 && step[DV_INDEXED] == sizeof(type) &&             \
                        step[DV_IN_STEP] == sizeof(type);                                        \
        int64_t i = 0;                                                                           \
        for (; are_rows && i + STRETCH <= run.length; i += STRETCH)                              \
            name##_stretch(&DV_INDEXED_AT(type, run, i), &DV_IN_STEP_AT(type, run, i), STRETCH); \
        for (; i < run.length; i++)                                                              \
            name##_stretch(&DV_INDEXED_AT(type, run, i), &DV_IN_STEP_AT(type, run, i), 1);       \
    }

#define IS_NAN(number) __builtin_isnan((number) + 0.0F)
#define KEEP(type, wins)                       \
    type better = (wins) ? value[i] : held[i]; \
    held[i] = IS_NAN(value[i]) ? value[i] : better
#define DEFINE_EXTREMES(enumerator, name, type)                      \
    DEFINE_RUN(overwrite_##name, type, held[i] = value[i])           \
    DEFINE_RUN(largest_##name, type, KEEP(type, value[i] > held[i])) \
    DEFINE_RUN(smallest_##name, type, KEEP(type, value[i] < held[i]))
#define LIST_EXTREMES(enumerator, name, type)                                                \
    [OVERWRITE][enumerator] = overwrite_##name, [KEEP_LARGEST][enumerator] = largest_##name, \
    [KEEP_SMALLEST][enumerator] = smallest_##name,
DV_ORDERED_DTYPES(DEFINE_EXTREMES)

/* Passing on leaves each value the product of those before it. */
#define DEFINE_PRODUCTS(enumerator, name, type)                                   \
    DEFINE_RUN(multiply_##name, type, held[i] *= value[i])                        \
    DEFINE_RUN(pass_on_##name, type, type earlier = held[i]; held[i] *= value[i]; \
               value[i] = earlier)
#define LIST_PRODUCTS(enumerator, name, type) \
    [MULTIPLY][enumerator] = multiply_##name, [PASS_ON][enumerator] = pass_on_##name,
DV_WRAPPING_DTYPES(DEFINE_PRODUCTS)
DV_COMPLEX_DTYPES(DEFINE_PRODUCTS)

DEFINE_RUN(pass_on_bool, bool, bool earlier = held[i]; held[i] &= value[i]; value[i] = earlier)

static run_function *const run_functions[MEETING_COUNT][DV_DTYPE_COUNT] = {
    DV_ORDERED_DTYPES(LIST_EXTREMES) DV_WRAPPING_DTYPES(LIST_PRODUCTS)
        DV_COMPLEX_DTYPES(LIST_PRODUCTS)[MULTIPLY][DV_BOOL] = smallest_bool,
    [PASS_ON][DV_BOOL] = pass_on_bool};

static bool fits(const dv_tensor *self, int64_t dim, const dv_tensor *index) {
    bool fits = dv_rank(self) > 0 && dv_rank(index) == dv_rank(self);
    for (int64_t other = 0; fits && other < dv_rank(self); other++)
        fits = other == dim || dv_line_length(index, other) <= dv_line_length(self, other);
    return fits;
}

/* Returns a copy of `self`, or NULL with an error. */
static dv_tensor *start_scatter(dv_scope *scope, dv_tensor *self, int64_t dim,
                                const dv_tensor *index, const dv_tensor *src) {
    if (dv_failed(scope) || !dv_require_dtype(scope, "src", src, dv_dtype_of(self)) ||
        !dv_require_shape(scope, "src", src, dv_shape(index)) ||
        !DV_REQUIRE(scope, fits(self, dim, index), "an index of shape %s does not fit %s",
                    dv_describe_ints(dv_shape(index)).text, dv_describe(self).text))
        return NULL;
    return dv_new_copy(scope, self, dv_dtype_of(self), dv_shape(self));
}

static dv_tensor *meet(dv_scope *scope, meeting how, dv_tensor *result, int64_t dim,
                       dv_tensor *index, dv_tensor *src) {
    if (!result || dv_numel(index) == 0)
        return result;
    dv_tensor *indices = dv_distinct_indices(scope, index, result, dim);
    if (!indices)
        return NULL;
    dv_index_walk walk;
    dv_start_walk(scope, &walk, dv_shape(index), DV_TENSORS(result, indices, src), dim, false);
    while (dv_next_run(&walk.run))
        run_functions[how][dv_dtype_of(result)](&walk);
    return result;
}

dv_tensor *dv_scatter_extreme_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                                  dv_tensor *src, bool largest, bool include_self) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_failed(scope) || !dv_require_ordered(scope, self))
        return NULL;
    dv_tensor *result = start_scatter(scope, self, dim, index, src);
    if (!include_self)
        result = meet(scope, OVERWRITE, result, dim, index, src);
    return meet(scope, largest ? KEEP_LARGEST : KEEP_SMALLEST, result, dim, index, src);
}

dv_tensor *dv_scatter_product_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                                  dv_tensor *src) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    return meet(scope, MULTIPLY, start_scatter(scope, self, dim, index, src), dim, index, src);
}

dv_tensor *dv_earlier_factors_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                                  dv_tensor *src) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    dv_tensor *products = start_scatter(scope, self, dim, index, src);
    dv_tensor *result = products ? dv_new_copy(scope, src, dv_dtype_of(src), dv_shape(src)) : NULL;
    return result && meet(scope, PASS_ON, products, dim, index, result) ? result : NULL;
}
