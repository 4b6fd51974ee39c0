#include "extras/training/state.h"

#include <stdarg.h>
#include <stdio.h>

dv_tensor **dv_match_saved(dv_scope *scope, dv_checkpoint current, dv_checkpoint saved) {
    dv_tensor **matched = dv_scratch(scope, current.tensor_count, sizeof(dv_tensor *));
    for (int64_t i = 0; i < current.tensor_count && dv_is_usable(scope); i++) {
        dv_named_tensor wanted = current.tensors[i];
        dv_tensor *found = matched[i] = dv_checkpoint_tensor(scope, saved, wanted.name);
        if (dv_check_has_elements(scope, wanted.tensor, wanted.name) &&
            dv_check_has_elements(scope, found, wanted.name) &&
            (found->dtype != wanted.tensor->dtype ||
             !dv_shapes_equal(dv_sizes_of(found), dv_sizes_of(wanted.tensor))))
            dv_fail(scope, DV_ERROR_ARGUMENT, "'%.200s' was saved as %s, but is %s here",
                    wanted.name, dv_describe(found).text, dv_describe(wanted.tensor).text);
    }
    return dv_is_usable(scope) ? matched : NULL;
}

const char *dv_format_name(dv_scope *scope, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = dv_scratch(scope, size, 1);
    va_start(arguments, format);
    if (text)
        (void)vsnprintf(text, (size_t)size, format, arguments);
    va_end(arguments);
    return text;
}
