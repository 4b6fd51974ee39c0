/* Keeps freed blocks for reuse, so that a steady loop calls no malloc and touches no new page. */
#ifndef DERIVC_HEAP_POOL_H
#define DERIVC_HEAP_POOL_H

#include <stdbool.h>
#include <stddef.h>

bool dv_pool_serves(size_t size);
/* For a size that it serves. NULL if malloc fails. */
void *dv_take_from_pool(size_t size);
/* `size` is what was asked for. Any thread may return a block. */
void dv_return_to_pool(void *block, size_t size);
size_t dv_pooled_bytes(void);

#endif
