/* Apart from the rest, so that only programs that look ops up link all of them. */
#include <derivc/generated.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *name, const void *op) {
    return strcmp(name, (*(const dv_op *const *)op)->schema.name);
}

const dv_op *dv_find_op(const char *name) {
    if (!name)
        return NULL;
    const dv_op *const *found = bsearch(name, dv_registered_ops, (size_t)dv_registered_op_count,
                                        sizeof(const dv_op *), compare_names);
    return found ? *found : NULL;
}

const dv_op *dv_op_at(int64_t index) {
    return index >= 0 && index < dv_registered_op_count ? dv_registered_ops[index] : NULL;
}
