/* Notices a caller's code reading the elements of a tensor that is being differentiated. What it
 * computes from them has lost its derivatives. */
#ifndef DERIVC_HEAP_READ_WATCH_H
#define DERIVC_HEAP_READ_WATCH_H

#include "heap/tensor.h"

struct dv_read_watch {
    dv_modes modes; /* those that the caller's code was called in */
    int pauses;     /* the library's own calls that are running under it */
    bool has_read;
};

/* The thread's innermost, or NULL. The functions that give elements out take no scope. */
extern _Thread_local dv_read_watch *dv_current_read_watch;

static inline void dv_note_read(const dv_tensor *tensor) {
    dv_read_watch *watch = dv_current_read_watch;
    if (watch && watch->pauses == 0 && dv_is_tracked_in(watch->modes, tensor))
        watch->has_read = true;
}

/* Around a call that differentiates what it reads. */
static inline void dv_pause_read_watch(dv_scope *scope) {
    if (scope->read_watch)
        scope->read_watch->pauses++;
}

static inline void dv_resume_read_watch(dv_scope *scope) {
    if (scope->read_watch)
        scope->read_watch->pauses--;
}

#endif
