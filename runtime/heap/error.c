#include "heap/scope.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

dv_status dv_scope_status(const dv_scope *scope) {
    return scope ? scope->status : DV_ERROR_MEMORY;
}

const char *dv_scope_error(const dv_scope *scope) {
    if (!scope)
        return "out of memory for a scope";
    return scope->status == DV_OK ? "" : scope->message;
}

dv_tensor *dv_fail(dv_scope *scope, dv_status status, const char *format, ...) {
    if (!dv_is_usable(scope))
        return NULL;
    scope->status = status == DV_OK ? DV_ERROR_ARGUMENT : status;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(scope->message, sizeof scope->message, format, arguments);
    va_end(arguments);
    return NULL;
}

dv_status dv_explain_error(dv_scope *scope, const char *format, ...) {
    if (!scope || scope->status == DV_OK)
        return dv_scope_status(scope);
    char context[DV_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    /* An op that the generator split off from another has the same name. */
    if (length < sizeof context && strncmp(scope->message, context, length) == 0 &&
        scope->message[length] == ':')
        return scope->status;

    /* The cause matters most, so context that would push it out is left off. */
    size_t cause_size = strlen(scope->message) + 1;
    if (length < sizeof context && length + 2 + cause_size <= sizeof scope->message) {
        memmove(scope->message + length + 2, scope->message, cause_size);
        memcpy(scope->message, context, length);
        scope->message[length] = ':';
        scope->message[length + 1] = ' ';
    }
    return scope->status;
}

bool dv_check_list(dv_scope *scope, const void *items, int64_t count, const char *name) {
    if (count == -1)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' cannot be omitted", name);
    else if (count < 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' has a count of %" PRId64, name, count);
    else if (count > 0 && !items)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the items of '%s' are NULL", name);
    else
        return dv_is_usable(scope);
    return false;
}

bool dv_check_tensors(dv_scope *scope, dv_tensors tensors, const char *name, bool allows_none) {
    if (!dv_check_list(scope, tensors.items, tensors.count, name))
        return false;
    for (int64_t i = 0; i < tensors.count; i++) {
        if (!tensors.items[i] || (tensors.items[i] == DV_NONE && !allows_none)) {
            dv_fail(scope, DV_ERROR_ARGUMENT, "item %" PRId64 " of '%s' is %s", i, name,
                    tensors.items[i] ? "DV_NONE" : "NULL");
            return false;
        }
    }
    return true;
}
