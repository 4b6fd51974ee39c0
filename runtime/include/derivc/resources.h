/* The threads and the memory that the runtime uses. These settings belong to the whole process,
 * and any thread may change them at any time. */
#ifndef DERIVC_RESOURCES_H
#define DERIVC_RESOURCES_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* The most threads that an op uses. */
enum { DV_MAX_THREADS = 256 };

/* How many threads a large op uses, matrix products included. The same count gives the same bits. A
 * count below 1 restores the default, which is OpenMP's. A count above DV_MAX_THREADS is lowered to
 * it. */
DV_API void dv_set_thread_count(int count);
DV_API int dv_thread_count(void);

/* `allocate` returns memory aligned as malloc's is, or NULL. `deallocate` gets the same size. Both
 * are called from each thread that calls the runtime, and from no other. */
typedef struct {
    void *(*allocate)(void *context, size_t size);
    void (*deallocate)(void *context, void *block, size_t size);
    void *context;
} dv_allocator;

/* Takes all further memory straight from `allocator`, or from the pool again if that is NULL. A
 * block goes back to the allocator that gave it, so the struct must outlive its blocks. */
DV_API void dv_set_allocator(const dv_allocator *allocator);

/* The pool takes blocks from malloc, and keeps freed ones for reuse. This sets how many bytes it
 * keeps, of the blocks that were freed last: 256 MiB by default, and 0 turns it off. Each thread
 * also keeps up to 4 MiB of small blocks. */
DV_API void dv_set_pool_limit(size_t bytes);
/* Frees what the pool keeps, except the small blocks of other threads that are still running. */
DV_API void dv_trim_pool(void);

/* What dv_measure_memory gives. */
typedef struct {
    size_t tensor_bytes;      /* the elements of live tensors, and kernels' working memory */
    size_t peak_tensor_bytes; /* the most since the start, or since dv_reset_peak_memory */
    size_t pooled_bytes;      /* what dv_trim_pool would free */
} dv_memory_usage;

/* The memory in use, in the whole process. dv_reset_peak_memory lowers the peak to the present
 * use. */
DV_API dv_memory_usage dv_measure_memory(void);
DV_API void dv_reset_peak_memory(void);

DV_END_DECLARATIONS

#endif
