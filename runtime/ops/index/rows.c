/* Moving whole slices of a contiguous tensor. */
#include "ops/index/crowds.h"
#include "ops/index/indexing.h"
#include "ops/support.h"

#include <string.h>

/* Handles the `count` rows, of `width` elements each, that share their leading coordinates. */
typedef void block_function(void *table, void *rows, const int64_t *positions, int64_t count,
                            int64_t width);

/* A stretch has a constant length, so compilers turn it into vector code. */
enum { STRETCH = 16 };

#define DEFINE_BLOCK(name, type, statement)                                                      \
    static inline void name##_stretch(type *restrict entry, type *restrict row, int64_t width) { \
        for (int64_t i = 0; i < width; i++)                                                      \
            statement;                                                                           \
    }                                                                                            \
    static void name(void *table, void *rows, const int64_t *positions, int64_t count,           \
                     int64_t width) {                                                            \
        for (int64_t each = 0; width == 1 && each < count; each++)                               \
            name##_stretch((type *)table + positions[each], (type *)rows + each, 1);             \
        for (int64_t each = 0; width > 1 && each < count; each++) {                              \
            type *entry = (type *)table + positions[each] * width;                               \
            type *row = (type *)rows + each * width;                                             \
            int64_t done = 0;                                                                    \
            for (; done + STRETCH <= width; done += STRETCH)                                     \
                name##_stretch(entry + done, row + done, STRETCH);                               \
            name##_stretch(entry + done, row + done, width - done);                              \
        }                                                                                        \
    }
#define DEFINE_BLOCKS(enumerator, name, type)           \
    DEFINE_BLOCK(read_##name, type, row[i] = entry[i])  \
    DEFINE_BLOCK(write_##name, type, entry[i] = row[i]) \
    DEFINE_BLOCK(add_##name, type, entry[i] += row[i])
#define LIST_BLOCKS(enumerator, name, type) \
    [enumerator] = {[DV_READ] = read_##name, [DV_WRITE] = write_##name, [DV_ADD] = add_##name},
DV_ADDABLE_DTYPES(DEFINE_BLOCKS)
static block_function *const block_functions[DV_DTYPE_COUNT][DV_ACCESS_COUNT] = {
    DV_ADDABLE_DTYPES(LIST_BLOCKS)};

typedef struct {
    int64_t first, end;
} span;

/* The longest run of positions that follow each other, as most of those of padding do. */
static span find_neighbours(const int64_t *positions, int64_t count) {
    span longest = {0, 1};
    for (int64_t i = 1, first = 0; i < count; i++) {
        first = positions[i] == positions[i - 1] + 1 ? first : i;
        longest = i + 1 - first > longest.end - longest.first ? (span){first, i + 1} : longest;
    }
    return longest;
}

void dv_access_rows(dv_scope *scope, dv_access access, dv_tensor *table, int64_t dim,
                    const int64_t *positions, dv_tensor *rows) {
    if (dv_numel(rows) == 0)
        return;
    int64_t blocks = 1, count = dv_line_length(rows, dim), length = dv_line_length(table, dim);
    for (int64_t leading = 0; leading < dim; leading++)
        blocks *= dv_line_length(rows, leading);
    int64_t width = dv_numel(rows) / blocks / count;
    int64_t row_bytes = width * (int64_t)dv_dtype_size(dv_dtype_of(rows));
    block_function *visit = block_functions[dv_dtype_of(rows)][access];
    dv_crowds crowds = {.count = 0};
    if (access == DV_ADD)
        crowds = dv_find_crowds(scope, dv_dtype_of(rows),
                                (dv_positions){positions, count, 1, length}, width);
    span joined = blocks > 1 && width < STRETCH ? find_neighbours(positions, count) : (span){0};
    int64_t joined_width = (joined.end - joined.first) * width;
    for (int64_t block = 0; block < blocks; block++) {
        char *entries = (char *)dv_data(table) + block * length * row_bytes;
        char *given = (char *)dv_data(rows) + block * count * row_bytes;
        if (crowds.count > 0) {
            dv_add_among_crowds(&crowds, entries, row_bytes, given, row_bytes);
            continue;
        }
        if (joined_width < STRETCH) {
            visit(entries, given, positions, count, width);
            continue;
        }
        visit(entries, given, positions, joined.first, width);
        visit(entries + positions[joined.first] * row_bytes, given + joined.first * row_bytes,
              &(int64_t){0}, 1, joined_width);
        visit(entries, given + joined.end * row_bytes, positions + joined.end, count - joined.end,
              width);
    }
}

static bool is_repeated_zero(const dv_tensor *tensor) {
    static const double _Complex zero;
    dv_ints shape = dv_shape(tensor);
    for (int64_t dim = 0; dim < shape.count; dim++)
        if (shape.items[dim] != 1 && dv_strides(tensor).items[dim] != 0)
            return false;
    return dv_numel(tensor) > 0 &&
           memcmp(dv_data(tensor), &zero, dv_dtype_size(dv_dtype_of(tensor))) == 0;
}

dv_tensor *dv_start_writing(dv_scope *scope, dv_tensor *self) {
    dv_tensor *sum =
        dv_take_offered_sum(scope, is_repeated_zero(self), dv_dtype_of(self), dv_shape(self));
    return sum ? sum : dv_clone_cpu(scope, self);
}
