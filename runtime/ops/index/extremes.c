/* A scatter that keeps the largest or the smallest of what arrives at each place. NaN beats all. */
#include "ops/support.h"

enum { TARGET, INDEX, SOURCE };

typedef enum { OVERWRITE, KEEP_LARGEST, KEEP_SMALLEST } meeting;

/* The iterator is at one line of each operand. */
typedef void line_function(const dv_iterator *line, int64_t count, meeting how);

#define DEFINE_LINE(enumerator, name, type)                                           \
    static void scatter_##name(const dv_iterator *line, int64_t count, meeting how) { \
        for (int64_t i = 0; i < count; i++) {                                         \
            type value = DV_AT(type, *line, SOURCE, i);                               \
            int64_t place = DV_AT(int64_t, *line, INDEX, i);                          \
            type held = DV_AT(type, *line, TARGET, place);                            \
            bool wins = how == KEEP_LARGEST ? value > held : value < held;            \
            if (how == OVERWRITE || wins || __builtin_isnan((double)value))           \
                DV_AT(type, *line, TARGET, place) = value;                            \
        }                                                                             \
    }
#define LIST_LINE(enumerator, name, type) [enumerator] = scatter_##name,
DV_ORDERED_DTYPES(DEFINE_LINE)
static line_function *const scatter_line[DV_DTYPE_COUNT] = {DV_ORDERED_DTYPES(LIST_LINE)};

static bool fits(const dv_tensor *self, int64_t dim, const dv_tensor *index) {
    bool fits = dv_rank(self) > 0 && dv_rank(index) == dv_rank(self);
    for (int64_t other = 0; fits && other < dv_rank(self); other++)
        fits = other == dim || dv_line_length(index, other) <= dv_line_length(self, other);
    return fits;
}

static bool check_places(dv_scope *scope, const dv_iterator *line, int64_t count, int64_t length) {
    for (int64_t i = 0; i < count; i++) {
        int64_t place = DV_AT(int64_t, *line, INDEX, i);
        if (!DV_REQUIRE(scope, place >= 0 && place < length,
                        "index %" PRId64 " is out of range for size %" PRId64, place, length))
            return false;
    }
    return true;
}

dv_tensor *dv_scatter_extreme_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                                  dv_tensor *src, bool largest, bool include_self) {
    dv_dtype dtype = dv_dtype_of(self);
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_failed(scope) || !dv_require_ordered(scope, self) ||
        !dv_require_dtype(scope, "src", src, dtype) ||
        !dv_require_shape(scope, "src", src, dv_shape(index)) ||
        !DV_REQUIRE(scope, fits(self, dim, index), "an index of shape %s does not fit %s",
                    dv_describe_ints(dv_shape(index)).text, dv_describe(self).text))
        return NULL;
    dv_tensor *result = dv_new_copy(scope, self, dtype, dv_shape(self));
    if (dv_numel(index) == 0)
        return result;
    int64_t count = dv_line_length(index, dim);
    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(index), DV_TENSORS(result, index, src), dim);
    while (dv_next_run(&line)) {
        if (!check_places(scope, &line, count, dv_line_length(self, dim)))
            return NULL;
        if (!include_self)
            scatter_line[dtype](&line, count, OVERWRITE);
        scatter_line[dtype](&line, count, largest ? KEEP_LARGEST : KEEP_SMALLEST);
    }
    return result;
}
