/* The only element of a tensor, as a number. */
#include "ops/support.h"

dv_scalar dv_item_scalar_cpu(dv_scope *scope, dv_tensor *self) {
    if (!DV_REQUIRE(scope, dv_numel(self) == 1, "needs a tensor of one element, but got %s",
                    dv_describe(self).text))
        return dv_int(0);
    dv_dtype dtype = dv_dtype_of(self);
    if (dv_dtype_is_floating(dv_real_dtype(dtype))) {
        double parts[2] = {0};
        if (dv_read(scope, self, DV_COMPLEX128, parts, 1) != DV_OK)
            return dv_int(0);
        return (dv_scalar){.kind = dv_dtype_is_complex(dtype) ? DV_SCALAR_COMPLEX : DV_SCALAR_FLOAT,
                           .real = parts[0],
                           .imaginary = parts[1]};
    }
    int64_t value = 0;
    if (dv_read_i64(scope, self, &value, 1) != DV_OK)
        return dv_int(0);
    return dtype == DV_BOOL ? dv_bool(value != 0) : dv_int(value);
}

bool dv_is_nonzero_cpu(dv_scope *scope, dv_tensor *self) {
    return DV_REQUIRE(scope, dv_numel(self) == 1,
                      "%s is neither true nor false, as it does not have exactly one element; "
                      "use 'any' or 'all'",
                      dv_describe(self).text) &&
           dv_scalar_to_complex(dv_item_scalar_cpu(scope, self)) != 0;
}
