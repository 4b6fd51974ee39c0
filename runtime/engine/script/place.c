#include "heap/values.h"

#include <derivc/generated/script.h>

bool dv_failed_at(dv_scope *scope, const char *file, int line) {
    return dv_explain_error(scope, "%s:%d", file, line) != DV_OK;
}
