/* What a checkpoint's node runs again: the caller's function, or a transform of another recipe.
 *
 * The gradient of a checkpoint is a checkpoint of the vjp, its tangent one of the jvp, and outside
 * a tier of vmap it is one of the vmap. So a graph of any order keeps only inputs. */
#ifndef DERIVC_TRANSFORMS_CHECKPOINT_RECIPE_H
#define DERIVC_TRANSFORMS_CHECKPOINT_RECIPE_H

#include "heap/graph.h"
#include "heap/values.h"

typedef struct dv_recipe {
    dv_attachment attachment; /* for the one node that may hold it */
    dv_references references;
    dv_function *run;       /* whose context is the recipe */
    struct dv_recipe *base; /* what is transformed; NULL for the caller's function */
    int64_t output_count;   /* -1 until it has run */
    uint64_t batch_tier;    /* the innermost that was open when its node was recorded, or 0 */
    union {
        struct {
            dv_function *function;
            void *context;
            void (*release)(void *context);
            dv_generator generator; /* as the first run found it */
        } given;
        struct {
            int64_t size;
            unsigned flags;
        } batch;
    };
    max_align_t bytes[]; /* the context's copy; for a vmap, how each input enters it */
} dv_recipe;

/* Each returns a reference, or NULL with an error. */
dv_recipe *dv_recipe_of_function(dv_scope *scope, dv_function *function, void *context,
                                 size_t context_size, void (*release)(void *context));
/* From the inputs and a seed per output, to a gradient per input that requires grad. */
dv_recipe *dv_recipe_of_vjp(dv_scope *scope, dv_recipe *base);
/* From the inputs and a tangent for each, to a tangent per output. */
dv_recipe *dv_recipe_of_jvp(dv_scope *scope, dv_recipe *base);
/* From all samples of those inputs that are batched at the tier, to all samples of each output. */
dv_recipe *dv_recipe_of_vmap(dv_scope *scope, dv_recipe *base, dv_tensors inputs,
                             const dv_batch_tier *batch);
/* Passes over NULL. */
void dv_release_recipe(dv_recipe *recipe);

/* The scope owns the outputs. Fails if their number is not that of the first run. */
dv_tensors dv_run_recipe(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs);

/* dv_map_tensors for a list. Empty on failure. */
dv_tensors dv_map_list(dv_scope *scope, dv_tensors tensors, dv_tensor_map *map,
                       const void *context);

#endif
