#include "loops/vector.h"
#include "ops/convolution/routines.h"

enum { CHAINS = DV_STENCIL_MULTIPLE / DV_MOST_LANES };

void VARIANT(apply_stencil)(void *result, const void *source, int64_t length,
                            const dv_stencil *stencil) {
    const dv_stencil rule = *stencil;
    for (int64_t i = 0; i < length; i += (int64_t)CHAINS * LANES) {
        vector sums[CHAINS];
        UNROLLED for (int chain = 0; chain < CHAINS; chain++) {
            sums[chain] = splat((real)rule.start);
        }
        for (int64_t tap = 0; tap < rule.taps; tap++) {
            const real *terms = (const real *)source + i + rule.offsets[tap];
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
                sums[chain] += ((const real *)rule.weights)[tap] * load(terms + chain * LANES);
            }
        }
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            store((real *)result + i + chain * LANES, sums[chain]);
        }
    }
}
