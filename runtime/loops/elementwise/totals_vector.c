#include "loops/vector.h"

/* Several sums at once hide the delay of an addition. */
enum { CHAINS = 4 };

static double sum_of(const real *values, int64_t count) {
    wide sums[CHAINS] = {0};
    int64_t i = 0;
    for (; i + (int64_t)CHAINS * WIDE_LANES <= count; i += (int64_t)CHAINS * WIDE_LANES)
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            sums[chain] += widened(values + i + chain * WIDE_LANES);
        }
    double total = total_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++)
        total += values[i];
    return total;
}

void VARIANT(add_run)(double *totals, bool is_one_total, const void *run, int64_t count) {
    const real *values = run;
    if (is_one_total) {
        *totals += sum_of(values, count);
        return;
    }
    int64_t i = 0;
    for (; i + WIDE_LANES <= count; i += WIDE_LANES)
        *(wide *)(totals + i) += widened(values + i);
    for (; i < count; i++)
        totals[i] += values[i];
}
