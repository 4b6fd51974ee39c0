#include "heap/tensor.h"
#include "loops/copy.h"

#include <derivc/debug.h>
#include <math.h>

static bool has_nan(const dv_tensor *tensor) {
    while (tensor->inner)
        tensor = tensor->inner;
    if (!dv_dtype_is_differentiable(tensor->dtype))
        return false;
    dv_iterator it;
    for (dv_iterate(&it, dv_sizes_of(tensor), DV_TENSORS((dv_tensor *)tensor)); dv_next_run(&it);) {
        enum { BLOCK_LENGTH = 128 };
        for (int64_t start = 0; start < it.length; start += BLOCK_LENGTH) {
            int64_t count = it.length - start < BLOCK_LENGTH ? it.length - start : BLOCK_LENGTH;
            union {
                double _Complex numbers[BLOCK_LENGTH];
                double parts[2 * BLOCK_LENGTH];
            } block;
            dv_convert_elements(
                (dv_elements){(char *)block.numbers, sizeof *block.numbers, DV_COMPLEX128},
                (dv_elements){it.data[0] + start * it.step[0], it.step[0], tensor->dtype}, count);
            for (int64_t i = 0; i < 2 * count; i++)
                if (isnan(block.parts[i]))
                    return true;
        }
    }
    return false;
}

bool dv_set_anomaly_detection(dv_scope *scope, bool enabled) {
    if (!scope)
        return false;
    bool was_enabled = scope->is_anomalous != NULL;
    scope->is_anomalous = enabled ? has_nan : NULL;
    return was_enabled;
}
