/* In place of header.c, in a build without Jansson. */
#include "extras/exchange/format.h"

#include <derivc/kernel.h>

static void refuse(dv_scope *scope) {
    dv_fail(scope, DV_ERROR_UNSUPPORTED, "this build of derivc has no Jansson, which it needs");
}

dv_header dv_parse_header(dv_scope *scope, const char *text, size_t size) {
    (void)text, (void)size;
    refuse(scope);
    return (dv_header){0};
}

dv_bytes dv_format_header(dv_scope *scope, dv_header header) {
    (void)header;
    refuse(scope);
    return (dv_bytes){0};
}
