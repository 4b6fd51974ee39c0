/* A stable merge sort. Every dtype maps to unsigned keys in the same order, so one sort serves all.
 * NaN is above every number. */
#include "support.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint64_t key;
    int64_t position;
} sort_item;

enum { LONGEST_INSERTION_SORT = 16 };
enum { SELF, INDICES };

static const uint64_t sign_bit = UINT64_C(1) << 63;

static uint64_t integer_key(int64_t value) {
    return (uint64_t)value ^ sign_bit;
}

static uint64_t floating_key(double value) {
    if (isnan(value))
        return UINT64_MAX;
    uint64_t bits;
    value += 0.0; /* makes -0 equal to 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits & sign_bit ? ~bits : bits | sign_bit;
}

static void insertion_sort(sort_item *items, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        sort_item item = items[next];
        int64_t hole = next;
        for (; hole > 0 && items[hole - 1].key > item.key; hole--)
            items[hole] = items[hole - 1];
        items[hole] = item;
    }
}

/* `spare` has room for half of the items. */
static void merge_sort(sort_item *items, int64_t count, sort_item *spare) {
    if (count <= LONGEST_INSERTION_SORT) {
        insertion_sort(items, count);
        return;
    }
    int64_t half = count / 2;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    memcpy(spare, items, (size_t)half * sizeof *items);
    for (int64_t left = 0, right = half; left < half;) {
        bool take_right = right < count && items[right].key < spare[left].key;
        items[left + right - half] = take_right ? items[right] : spare[left];
        right += take_right;
        left += !take_right;
    }
}

/* `items` has room for one and a half lines. */
static void sort_line(const dv_iterator *line, bool floating, bool descending, sort_item *items) {
    for (int64_t i = 0; i < line->length; i++) {
        uint64_t key = floating ? floating_key(DV_AT(double, *line, SELF, i))
                                : integer_key(DV_AT(int64_t, *line, SELF, i));
        items[i] = (sort_item){descending ? ~key : key, i};
    }
    merge_sort(items, line->length, items + line->length);
    for (int64_t i = 0; i < line->length; i++)
        DV_AT(int64_t, *line, INDICES, i) = items[i].position;
}

dv_sort_result dv_sort_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool descending) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_failed(scope) || !dv_require_ordered(scope, self))
        return (dv_sort_result){0};
    bool floating = dv_dtype_is_floating(dv_dtype_of(self));
    dv_tensor *widened = dv_packed(scope, self, floating ? DV_FLOAT64 : DV_INT64);
    dv_tensor *indices = dv_new_tensor(scope, DV_INT64, dv_shape(self));
    if (!widened || !indices)
        return (dv_sort_result){0};

    if (dv_numel(self) > 0) {
        int64_t length = dv_line_length(self, dim);
        sort_item *items = dv_scratch(scope, length + length / 2, sizeof *items);
        if (!items)
            return (dv_sort_result){0};
        dv_iterator line;
        dv_iterate_lines(&line, dv_shape(self), DV_TENSORS(widened, indices), dim);
        while (dv_next_run(&line))
            sort_line(&line, floating, descending, items);
    }
    return (dv_sort_result){dv_gather_cpu(scope, self, dim, indices, false), indices};
}
