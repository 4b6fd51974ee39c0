#ifndef DERIVC_EXTRAS_EXCHANGE_BUFFER_H
#define DERIVC_EXTRAS_EXCHANGE_BUFFER_H

#include <derivc/exchange.h>

/* dv_from_buffer, for a caller that puts its own name in front of an error. */
dv_tensor *dv_adopt_buffer(dv_scope *scope, dv_buffer buffer);

#endif
