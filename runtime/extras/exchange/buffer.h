#ifndef DERIVC_EXTRAS_EXCHANGE_BUFFER_H
#define DERIVC_EXTRAS_EXCHANGE_BUFFER_H

#include "heap/tensor.h"

#include <derivc/exchange.h>

/* dv_from_buffer, for a caller that puts its own name in front of an error. */
dv_tensor *dv_adopt_buffer(dv_scope *scope, dv_buffer buffer);

/* Counts one more outsider of the storage. False, with an error, if memory runs out. */
bool dv_expose(dv_scope *scope, dv_storage *storage);

#endif
