#include "heap/values.h"

dv_value dv_map_tensors(dv_scope *scope, const dv_parameter *parameter, dv_value value,
                        dv_tensor_map *map, const void *context) {
    dv_tensors tensors = dv_tensors_in(parameter, &value);
    if (tensors.count == 0)
        return value;
    dv_tensor **items = &value.tensor;
    if (dv_is_list(parameter)) {
        items = dv_scratch_copy(scope, tensors.items, tensors.count, sizeof(dv_tensor *));
        if (!items)
            return (dv_value){.tensors = DV_EMPTY(dv_tensors)};
        value.tensors.items = items;
    }
    for (int64_t i = 0; i < tensors.count && dv_is_usable(scope); i++)
        if (items[i] && items[i] != DV_NONE)
            items[i] = map(scope, items[i], context);
    return value;
}
