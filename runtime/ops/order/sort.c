/* Sorting and selection by rank. Every dtype maps to unsigned keys in the same order, so one sort
 * serves all. NaN is above every number, and equals keep their order. */
#include "ops/index/indexing.h"
#include "ops/order/picked.h"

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
    return bits ^ (-(bits >> 63) | sign_bit);
}

static bool precedes(sort_item left, sort_item right) {
    return left.key != right.key ? left.key < right.key : left.position < right.position;
}

static void insertion_sort(sort_item *items, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        sort_item item = items[next];
        int64_t hole = next;
        for (; hole > 0 && precedes(item, items[hole - 1]); hole--)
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
        bool take_right = right < count && precedes(items[right], spare[left]);
        items[left + right - half] = take_right ? items[right] : spare[left];
        right += take_right;
        left += !take_right;
    }
}

static void swap(sort_item *left, sort_item *right) {
    sort_item kept = *left;
    *left = *right;
    *right = kept;
}

/* Splits the items around the middle one, and returns where that ends up. */
static int64_t partition(sort_item *items, int64_t count) {
    swap(&items[count / 2], &items[count - 1]);
    int64_t smaller = 0;
    sort_item pivot = items[count - 1];
    /* With no branch, since one would be mispredicted half of the time. */
    for (int64_t i = 0; i < count - 1; i++) {
        sort_item item = items[i];
        swap(&items[i], &items[smaller]);
        smaller +=
            (item.key < pivot.key) | ((item.key == pivot.key) & (item.position < pivot.position));
    }
    swap(&items[smaller], &items[count - 1]);
    return smaller;
}

/* Moves the `wanted` smallest items to the front, in any order. Quickselect takes linear time on
 * average, and gives way to the sort if its pivots keep being bad. */
static void select_smallest(sort_item *items, int64_t count, int64_t wanted, sort_item *spare) {
    for (int64_t budget = 8 * count; wanted > 0 && wanted < count; budget -= count) {
        if (count <= LONGEST_INSERTION_SORT || budget < 0) {
            merge_sort(items, count, spare);
            return;
        }
        int64_t pivot = partition(items, count);
        if (pivot >= wanted) {
            count = pivot;
        } else {
            items += pivot + 1;
            count -= pivot + 1;
            wanted -= pivot + 1;
        }
    }
}

static sort_item last_in_order(const sort_item *items, int64_t count) {
    sort_item last = items[0];
    for (int64_t i = 1; i < count; i++)
        last = precedes(last, items[i]) ? items[i] : last;
    return last;
}

/* The places in the sorted order from `first` up to, but not including, `end`. */
typedef struct {
    int64_t first, end;
    bool descending;
} rank_range;

static uint64_t key_at(const dv_iterator *line, bool floating, int64_t i) {
    return floating ? floating_key(DV_AT(double, *line, SELF, i))
                    : integer_key(DV_AT(int64_t, *line, SELF, i));
}

/* `items` has room for one and a half lines. */
static void rank_line(const dv_iterator *line, bool floating, rank_range ranks, sort_item *items) {
    sort_item *spare = items + line->length;
    /* Whenever twice as many are held as are wanted, the worse half goes, and with it from then on
     * any item that does not beat one of the rest. */
    int64_t held = 0, room = 2 * ranks.end + LONGEST_INSERTION_SORT;
    sort_item bound = {UINT64_MAX, INT64_MAX};
    for (int64_t i = 0; i < line->length; i++) {
        uint64_t key = key_at(line, floating, i);
        items[held] = (sort_item){ranks.descending ? ~key : key, i};
        held += precedes(items[held], bound);
        if (held == room) {
            select_smallest(items, held, ranks.end, spare);
            held = ranks.end;
            bound = last_in_order(items, held);
        }
    }
    select_smallest(items, held, ranks.end, spare);
    select_smallest(items, ranks.end, ranks.first, spare);
    merge_sort(items + ranks.first, ranks.end - ranks.first, spare);
    for (int64_t rank = ranks.first; rank < ranks.end; rank++)
        DV_AT(int64_t, *line, INDICES, rank - ranks.first) = items[rank].position;
}

static dv_picked pick_ranks(dv_scope *scope, dv_tensor *self, int64_t dim, rank_range ranks) {
    if (dv_failed(scope) || !dv_require_ordered(scope, self))
        return (dv_picked){0};
    dv_geometry result = dv_geometry_of(self);
    result.sizes[dim] = ranks.end - ranks.first;
    bool floating = dv_dtype_is_floating(dv_dtype_of(self));
    dv_tensor *widened = dv_packed(scope, self, floating ? DV_FLOAT64 : DV_INT64);
    dv_tensor *indices = dv_new_zeroed(scope, DV_INT64, dv_geometry_shape(&result));
    if (!widened || !indices)
        return (dv_picked){0};

    if (dv_numel(indices) > 0) {
        int64_t length = dv_line_length(self, dim);
        sort_item *items = dv_scratch(scope, length + length / 2, sizeof *items);
        if (!items)
            return (dv_picked){0};
        dv_iterator line;
        dv_iterate_lines(&line, dv_shape(self), DV_TENSORS(widened, indices), dim);
        while (dv_next_run(&line))
            rank_line(&line, floating, ranks, items);
    }
    return (dv_picked){dv_gather_cpu(scope, self, dim, indices, false), indices};
}

/* Puts the item of each rank in its place. Each one cuts the line, so later ones take less. */
static void settle_ranks(sort_item *items, int64_t length, const int64_t *ranks, int64_t count) {
    enum { MOST_SELECTIONS = 32 };
    if (count > MOST_SELECTIONS) {
        merge_sort(items, length, items + length);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t rank = ranks[i], first = 0, end = length;
        for (int64_t earlier = 0; earlier < i; earlier++) {
            first = ranks[earlier] <= rank && ranks[earlier] >= first ? ranks[earlier] + 1 : first;
            end = ranks[earlier] > rank && ranks[earlier] < end ? ranks[earlier] : end;
        }
        if (first > rank)
            continue;
        select_smallest(items + first, end - first, rank - first, items + length);
        sort_item *least = &items[rank];
        for (int64_t later = rank + 1; later < end; later++)
            least = precedes(items[later], *least) ? &items[later] : least;
        swap(least, &items[rank]);
    }
}

dv_tensor *dv_positions_of_ranks_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *ranks) {
    int64_t last = dv_rank(self) - 1;
    bool fits = last >= 0 && dv_rank(ranks) == last + 1;
    for (int64_t dim = 0; fits && dim < last; dim++)
        fits = dv_line_length(ranks, dim) == dv_line_length(self, dim);
    if (!dv_require_ordered(scope, self) ||
        !DV_REQUIRE(scope, fits, "ranks of shape %s do not fit the rows of %s",
                    dv_describe_ints(dv_shape(ranks)).text, dv_describe(self).text))
        return NULL;
    dv_tensor *result = dv_new_copy(scope, ranks, DV_INT64, dv_shape(ranks));
    if (dv_numel(result) == 0)
        return result;
    bool floating = dv_dtype_is_floating(dv_dtype_of(self));
    int64_t length = dv_line_length(self, last), count = dv_line_length(ranks, last);
    dv_tensor *widened = dv_packed(scope, self, floating ? DV_FLOAT64 : DV_INT64);
    sort_item *items = dv_scratch(scope, length + length / 2, sizeof *items);
    if (!items || !dv_checked_indices(scope, result, self, last))
        return NULL;
    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(self), DV_TENSORS(widened, result), last);
    while (dv_next_run(&line)) {
        int64_t *wanted = (int64_t *)line.data[INDICES];
        for (int64_t i = 0; i < length; i++)
            items[i] = (sort_item){key_at(&line, floating, i), i};
        settle_ranks(items, length, wanted, count);
        for (int64_t i = 0; i < count; i++)
            wanted[i] = items[wanted[i]].position;
    }
    return result;
}

static bool require_rank(dv_scope *scope, const dv_tensor *self, int64_t dim, int64_t k,
                         int64_t least) {
    return !dv_failed(scope) &&
           DV_REQUIRE(scope, k >= least && k <= dv_line_length(self, dim),
                      "k = %" PRId64 " is out of range for dimension %" PRId64 " of %s", k, dim,
                      dv_describe(self).text);
}

dv_sort_result dv_sort_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool descending) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    dv_picked picked =
        pick_ranks(scope, self, dim, (rank_range){0, dv_line_length(self, dim), descending});
    return (dv_sort_result){picked.values, picked.indices};
}

dv_topk_result dv_topk_cpu(dv_scope *scope, dv_tensor *self, int64_t k, int64_t dim, bool largest,
                           bool sorted) {
    (void)sorted; /* Sorted is one of the orders that `false` allows. */
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (!require_rank(scope, self, dim, k, 0))
        return (dv_topk_result){0};
    dv_picked picked = pick_ranks(scope, self, dim, (rank_range){0, k, largest});
    return (dv_topk_result){picked.values, picked.indices};
}

dv_kthvalue_result dv_kthvalue_cpu(dv_scope *scope, dv_tensor *self, int64_t k, int64_t dim,
                                   bool keepdim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (!require_rank(scope, self, dim, k, 1))
        return (dv_kthvalue_result){0};
    dv_picked picked = pick_ranks(scope, self, dim, (rank_range){k - 1, k, false});
    if (!keepdim)
        picked = dv_squeeze_picked(scope, picked, dim);
    return (dv_kthvalue_result){picked.values, picked.indices};
}
