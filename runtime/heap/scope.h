/* The inside of a scope: a stack of references and a stack of scratch memory, cut into frames. */
#ifndef DERIVC_HEAP_SCOPE_H
#define DERIVC_HEAP_SCOPE_H

#include <derivc/kernel.h>

typedef struct dv_batched_fusions dv_batched_fusions;
typedef struct dv_deferral dv_deferral;
typedef struct dv_invocation dv_invocation;
typedef struct dv_tier dv_tier;
typedef struct dv_read_watch dv_read_watch;
typedef struct dv_scratch_chunk dv_scratch_chunk;

/* Which derivatives ops compute. */
typedef struct {
    bool grad_enabled;
    dv_tier *tier; /* the innermost active forward-mode tier, or NULL */
} dv_modes;

/* A tier of vmap. Its functions are pointers so that only programs that open one link them. */
typedef struct dv_batch_tier {
    uint64_t number;
    int64_t size;
    unsigned flags;
    const struct dv_batch_tier *outer;
    /* Computes and differentiates an op that is neither composite nor in place. */
    void (*run)(dv_scope *scope, const dv_invocation *call);
    /* Stores the result of an in-place op. */
    void (*write)(dv_scope *scope, dv_tensor *target, dv_tensor *values);
    const dv_batched_fusions *fusions;
} dv_batch_tier;

/* All zero until it is seeded or first drawn from. */
typedef struct {
    uint64_t words[4];
} dv_generator;

/* The top of the scratch stack. */
typedef struct {
    dv_scratch_chunk *chunk; /* NULL in the scope's own first chunk */
    char *next;
    char *end;
} dv_scratch_top;

/* Finds a scope's references by their tensors: a hash table whose chains run from the latest to the
 * oldest. A link is a position plus 1, or 0 at the end. */
typedef struct {
    int64_t *links; /* `capacity` heads of chains, then the next link after each position */
    int64_t capacity;
    int64_t count; /* the positions that it covers, from the bottom */
    int64_t holes; /* made since they were last closed */
} dv_owned_index;

enum { DV_MESSAGE_SIZE = 1024, DV_FIRST_CHUNK_SIZE = 8192 };

struct dv_scope {
    dv_status status;
    dv_modes modes;
    const dv_batch_tier *batch;                      /* the innermost, or NULL */
    bool (*is_anomalous)(const dv_tensor *gradient); /* NULL unless anomalies are detected */
    dv_read_watch *read_watch; /* NULL outside a custom function's derivative */
    dv_tensor **offered_sum;   /* from dv_offer_sum until its kernel runs; else NULL */
    dv_deferral *deferral;     /* NULL but between dv_defer_product and the product's end */

    dv_tensor **owned; /* NULL where one was dropped */
    int64_t owned_count;
    int64_t owned_capacity;
    int64_t frame_start; /* references below this belong to the callers of the running op */
    dv_owned_index index;
    dv_scratch_top scratch;

    dv_scope *parent;
    dv_generator *generator; /* the root's `own_generator` */
    dv_generator own_generator;
    uint64_t first_seed; /* of a root, once it has drawn without a seed */
    bool has_first_seed;
    dv_batch_tier own_batch;
    dv_tier *own_tier;
    void (*close_tier)(dv_tier *tier);

    char message[DV_MESSAGE_SIZE];
    _Alignas(max_align_t) char first_chunk[DV_FIRST_CHUNK_SIZE];
};

static inline bool dv_is_usable(const dv_scope *scope) {
    return scope && scope->status == DV_OK;
}

static inline bool dv_is_differentiating(const dv_scope *scope) {
    return scope->modes.grad_enabled || scope->modes.tier;
}

/* Returns the earlier modes. */
static inline dv_modes dv_switch_modes(dv_scope *scope, bool grad_enabled, dv_tier *tier) {
    dv_modes earlier = scope->modes;
    scope->modes = (dv_modes){grad_enabled, tier};
    return earlier;
}

/* Tiers of forward mode and of vmap are numbered together, so an inner one has a higher number. */
uint64_t dv_next_tier_number(void);

/* NULL if it is not open in this scope. */
static inline const dv_batch_tier *dv_find_batch_tier(const dv_scope *scope, uint64_t number) {
    const dv_batch_tier *batch = scope->batch;
    while (batch && batch->number != number)
        batch = batch->outer;
    return batch;
}

static inline bool dv_is_anomalous(const dv_scope *scope, const dv_tensor *gradient) {
    return scope->is_anomalous && gradient && scope->is_anomalous(gradient);
}

/* ---- Random bits ---- */

/* Notes that this thread opens a root scope. The first that ever does is the main one. */
void dv_note_root_scope(void);
/* dv_manual_seed, with no effect on other threads. */
void dv_seed_generator(dv_generator *generator, uint64_t seed);
/* An earlier state of the scope's generator, in a form that gives the same numbers on any thread.
 * One that was all zero is given the seed that its first draw took. */
dv_generator dv_as_started(const dv_scope *scope, dv_generator earlier);

/* ---- Errors ---- */

/* Puts "CONTEXT: " in front of the scope's error, if it has one, and returns the status. */
__attribute__((format(printf, 2, 3))) dv_status dv_explain_error(dv_scope *scope,
                                                                 const char *format, ...);

/* Whether the scope is usable and the caller's argument `name` is a proper list; fails if not. */
bool dv_check_list(dv_scope *scope, const void *items, int64_t count, const char *name);
/* The same, and no item is NULL. */
bool dv_check_tensors(dv_scope *scope, dv_tensors tensors, const char *name, bool allows_none);

/* ---- References ---- */

bool dv_grow_owned(dv_scope *scope);
void dv_free_owned(dv_scope *scope);

/* Hands the caller's reference to the scope. If that fails, it is released and NULL returned. */
static inline dv_tensor *dv_hand_to_scope(dv_scope *scope, dv_tensor *tensor) {
    if (scope->owned_count == scope->owned_capacity && !dv_grow_owned(scope)) {
        dv_release(tensor);
        return NULL;
    }
    scope->owned[scope->owned_count++] = tensor;
    return tensor;
}

/* Gives the scope a reference of its own. */
static inline dv_tensor *dv_share_with_scope(dv_scope *scope, dv_tensor *tensor) {
    return dv_hand_to_scope(scope, dv_retain(tensor));
}

/* A reference for the caller, to a tensor that may be NULL. If the frame got one lately it is that,
 * which spares two changes of the count. */
dv_tensor *dv_take_from_frame(dv_scope *scope, dv_tensor *tensor);

/* Has `action` called when the current frame ends; at once, with an error, if memory runs out. */
void dv_defer(dv_scope *scope, void (*action)(void *context), void *context);

/* ---- Frames ---- */

/* What to go back to when a frame ends. */
typedef struct {
    int64_t outer_start;
    dv_scratch_top scratch;
} dv_frame;

static inline dv_frame dv_enter_frame(dv_scope *scope) {
    dv_frame frame = {scope->frame_start, scope->scratch};
    scope->frame_start = scope->owned_count;
    return frame;
}

/* Releases the current frame's references, but for the latest `kept`. */
void dv_release_frame(dv_scope *scope, int64_t kept);
void dv_free_chunks_above(dv_scope *scope, const dv_scratch_chunk *chunk);

/* Releases the frame's scratch memory and references. The latest `kept` pass to the outer frame. */
static inline void dv_leave_frame(dv_scope *scope, const dv_frame *frame, int64_t kept) {
    if (scope->owned_count - scope->frame_start > kept)
        dv_release_frame(scope, kept);
    if (scope->scratch.chunk != frame->scratch.chunk)
        dv_free_chunks_above(scope, frame->scratch.chunk);
    scope->frame_start = frame->outer_start;
    scope->scratch = frame->scratch;
}

/* A copy of `count` items in scratch memory; NULL, with an error, on failure. */
void *dv_scratch_copy(dv_scope *scope, const void *items, int64_t count, size_t item_size);
void *dv_scratch_zeroed(dv_scope *scope, int64_t count, size_t item_size);

#endif
