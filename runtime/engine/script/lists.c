#include <derivc/generated/script.h>
#include <stdlib.h>

int64_t dv_list_position(dv_scope *scope, int64_t index, int64_t count, const char *noun) {
    if (index >= -count && index < count)
        return index < 0 ? index + count : index;
    dv_fail(scope, DV_ERROR_ARGUMENT, "%s %lld is out of range: there are %lld", noun,
            (long long)index, (long long)(count > 0 ? count : 0));
    return -1;
}

/* Copies `count` items, from `first` on, and returns the end of the copy. */
static char *copy_items(char *target, dv_list list, int64_t first, int64_t count) {
    size_t size = (size_t)count * list.item_size;
    if (size)
        memcpy(target, (const char *)list.items + (size_t)first * list.item_size, size);
    return target + size;
}

static char *allocate(dv_scope *scope, dv_list *list, int64_t count) {
    char *items = count > 0 ? dv_scratch(scope, count, list->item_size) : NULL;
    *list = (dv_list){items, items ? count : 0, list->item_size};
    return items;
}

dv_list dv_list_splice(dv_scope *scope, dv_list list, int64_t at, int64_t removed, dv_list added) {
    dv_list result = list;
    char *end = allocate(scope, &result, at < 0 ? 0 : list.count - removed + added.count);
    if (end) {
        end = copy_items(end, list, 0, at);
        end = copy_items(end, added, 0, added.count);
        copy_items(end, list, at + removed, list.count - at - removed);
    }
    return result;
}

dv_list dv_list_append(dv_scope *scope, dv_growth *growth, dv_list list, const void *item) {
    if (list.items != growth->items || list.count != growth->count ||
        list.count == growth->capacity) {
        dv_list room = list;
        char *items = allocate(scope, &room, 2 * list.count + 4);
        if (!items)
            return room;
        copy_items(items, list, 0, list.count);
        *growth = (dv_growth){items, list.count, room.count};
    }
    memcpy(growth->items + (size_t)growth->count++ * list.item_size, item, list.item_size);
    return (dv_list){growth->items, growth->count, list.item_size};
}

dv_list dv_list_repeat(dv_scope *scope, dv_list list, int64_t times) {
    dv_list result = list;
    char *end =
        allocate(scope, &result, times > 0 ? dv_ints_product(DV_INTS(list.count, times)) : 0);
    for (int64_t i = 0; end && i < times; i++)
        end = copy_items(end, list, 0, list.count);
    return result;
}

/* A bound of a slice that runs backwards lies between -1 and the last item. */
static int64_t place_of_bound(int64_t bound, int64_t count, bool backwards, int64_t omitted) {
    if (bound == INT64_MIN)
        return omitted;
    if (backwards && (bound < -count || bound >= count))
        return bound < 0 ? -1 : count - 1;
    return dv_clamp_position(bound, count);
}

dv_list dv_list_slice(dv_scope *scope, dv_list list, int64_t start, int64_t stop, int64_t step) {
    int64_t first = place_of_bound(start, list.count, step < 0, step < 0 ? list.count - 1 : 0);
    int64_t last = place_of_bound(stop, list.count, step < 0, step < 0 ? -1 : list.count);
    dv_list result = list;
    char *end = allocate(scope, &result, dv_range_length(scope, first, last, step));
    for (int64_t i = 0; i < result.count; i++)
        end = copy_items(end, list, first + i * step, 1);
    return result;
}

static int compare_ints(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

dv_ints dv_ints_sorted(dv_scope *scope, dv_ints items) {
    dv_ints copy = dv_ints_copy(scope, items);
    if (copy.count)
        qsort((void *)copy.items, (size_t)copy.count, sizeof(int64_t), compare_ints);
    return copy;
}
