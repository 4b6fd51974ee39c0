/* Powers of the elements of a row, for norms of any order. */
#include "loops/vector.h"
#include "ops/reduction/routines.h"

void VARIANT(raise_ratios)(double *powers, const double *values, int64_t count, double unit,
                           double exponent) {
    for (int64_t i = 0; i < count; i += LANES) {
        vector ratios = splat(1);
        size_t size = (size_t)dv_smaller(LANES, count - i) * sizeof(double);
        if (size == sizeof ratios)
            ratios = load(values + i);
        else
            memcpy(&ratios, values + i, size);
        vector raised = vector_pow(size_of(ratios) / unit, splat(exponent));
        if (size == sizeof raised)
            store(powers + i, raised);
        else
            memcpy(powers + i, &raised, size);
    }
}
