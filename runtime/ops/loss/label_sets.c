/* The margin loss of several labels per sample, in time that goes by the number of labels. */
#include "ops/support.h"

/* A stretch has a constant length, so compilers turn it into vector code. */
enum { STRETCH = 8 };

/* Returns how far the label falls short of leading each rival by 1, in all, and adds the slopes of
 * that. `are_rivals` is 1 for the classes that are no labels, and else 0. */
typedef double contest(const void *scores, const void *are_rivals, void *slopes, int64_t classes,
                       int64_t label);

#define DEFINE_CONTEST(enumerator, name, type)                                                   \
    static inline void meet_##name(const type *restrict scores, const type *restrict are_rivals, \
                                   type *restrict slopes, type lead, type *restrict shortfalls,  \
                                   type *restrict counts, int64_t count) {                       \
        for (int64_t i = 0; i < count; i++) {                                                    \
            type shortfall = lead + scores[i], is_rival = are_rivals[i];                         \
            type is_short = shortfall <= 0 ? 0 : is_rival;                                       \
            shortfalls[i] += is_short != 0 ? shortfall : 0;                                      \
            counts[i] += is_short;                                                               \
            slopes[i] += is_short;                                                               \
        }                                                                                        \
    }                                                                                            \
    static double contest_##name(const void *scores, const void *are_rivals, void *slopes,       \
                                 int64_t classes, int64_t label) {                               \
        const type *row = scores, *rivals = are_rivals;                                          \
        type shortfalls[STRETCH] = {0}, counts[STRETCH] = {0}, lead = 1 - row[label];            \
        int64_t done = 0;                                                                        \
        for (; done + STRETCH <= classes; done += STRETCH)                                       \
            meet_##name(row + done, rivals + done, (type *)slopes + done, lead, shortfalls,      \
                        counts, STRETCH);                                                        \
        meet_##name(row + done, rivals + done, (type *)slopes + done, lead, shortfalls, counts,  \
                    classes - done);                                                             \
        double total = 0;                                                                        \
        for (int i = 0; i < STRETCH; i++) {                                                      \
            total += shortfalls[i];                                                              \
            ((type *)slopes)[label] -= counts[i];                                                \
        }                                                                                        \
        return total;                                                                            \
    }
#define LIST_CONTEST(enumerator, name, type) [enumerator] = contest_##name,
DV_FLOATING_DTYPES(DEFINE_CONTEST)
static contest *const contests[DV_DTYPE_COUNT] = {DV_FLOATING_DTYPES(LIST_CONTEST)};

/* The number of a sample's labels, which end at its first -1. */
static int64_t count_labels(dv_scope *scope, const int64_t *labels, int64_t classes) {
    for (int64_t i = 0; i < classes; i++)
        if (!DV_REQUIRE(scope, labels[i] >= -1 && labels[i] < classes,
                        "a label is neither a class nor -1"))
            return 0;
    int64_t count = 0;
    while (count < classes && labels[count] >= 0)
        count++;
    return count;
}

dv__label_shortfalls_result dv_label_shortfalls_cpu(dv_scope *scope, dv_tensor *scores,
                                                    dv_tensor *labels) {
    if (!DV_REQUIRE(scope, dv_rank(scores) == 2, "%s is not a matrix", dv_describe(scores).text) ||
        !dv_require_shape(scope, "labels", labels, dv_shape(scores)))
        return (dv__label_shortfalls_result){0};
    dv_dtype dtype = dv_dtype_of(scores);
    int64_t samples = dv_line_length(scores, 0), classes = dv_line_length(scores, 1);
    dv__label_shortfalls_result result = {dv_new_zeroed(scope, dtype, DV_SHAPE(samples)),
                                          dv_new_zeroed(scope, dtype, dv_shape(scores))};
    void *are_rivals = dv_scratch(scope, samples > 0 ? classes : 0, dv_dtype_size(dtype));
    for (int64_t sample = 0; sample < samples && classes > 0 && !dv_failed(scope); sample++) {
        const int64_t *own = (const int64_t *)dv_data(labels) + sample * classes;
        int64_t count = count_labels(scope, own, classes);
        int64_t offset = sample * classes * (int64_t)dv_dtype_size(dtype);
        for (int64_t i = 0; i < classes; i++)
            dv_set_real(dtype, are_rivals, i, 1);
        for (int64_t i = 0; i < count; i++)
            dv_set_real(dtype, are_rivals, own[i], 0);
        double total = 0;
        for (int64_t i = 0; i < count; i++)
            total += contests[dtype]((char *)dv_data(scores) + offset, are_rivals,
                                     (char *)dv_data(result.slopes) + offset, classes, own[i]);
        dv_set_real(dtype, dv_data(result.totals), sample, total);
    }
    return result;
}
