/* Joining two lists of keys, of which the second is sorted. */
#include "ops/support.h"

typedef struct {
    int64_t start;
    int64_t end;
} run;

/* The run of `key`. Keys often come in order, so the place after the last run is tried first. */
static run find_run(dv_ints sorted, int64_t key, run last) {
    int64_t low = 0;
    int64_t high = sorted.count;
    if (last.end < high && sorted.items[last.end] >= key &&
        (last.end == 0 || sorted.items[last.end - 1] < key))
        low = high = last.end;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sorted.items[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < sorted.count && sorted.items[high] == key)
        high++;
    return (run){low, high};
}

dv__matching_pairs_result dv_matching_pairs_cpu(dv_scope *scope, dv_tensor *keys,
                                                dv_tensor *sorted_keys) {
    dv_ints wanted = {dv_data(keys), dv_numel(keys)};
    dv_ints sorted = {dv_data(sorted_keys), dv_numel(sorted_keys)};
    int64_t count = 0;
    run found = {0, 0};
    for (int64_t i = 0; i < wanted.count; i++) {
        found = find_run(sorted, wanted.items[i], found);
        count += found.end - found.start;
    }
    dv__matching_pairs_result pairs = {dv_new_tensor(scope, DV_INT64, DV_SHAPE(count)),
                                       dv_new_tensor(scope, DV_INT64, DV_SHAPE(count))};
    int64_t *first = dv_data(pairs.first);
    int64_t *second = dv_data(pairs.second);
    found = (run){0, 0};
    for (int64_t i = 0; i < wanted.count && !dv_failed(scope); i++) {
        found = find_run(sorted, wanted.items[i], found);
        for (int64_t j = found.start; j < found.end; j++) {
            *first++ = i;
            *second++ = j;
        }
    }
    return pairs;
}
