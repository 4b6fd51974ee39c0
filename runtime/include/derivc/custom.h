/* Differentiable functions that are defined at run time, by callbacks. */
#ifndef DERIVC_CUSTOM_H
#define DERIVC_CUSTOM_H

#include <derivc/registry.h>

DV_BEGIN_DECLARATIONS

/* One call of a custom function, as a callback sees it. Valid until the callback returns. */
typedef struct dv_context dv_context;

/* A callback runs in a child scope, and returns a list from an op or from dv_own_tensors. It fails
 * by leaving an error in that scope. */
typedef dv_tensors dv_forward_callback(dv_scope *scope, dv_context *context,
                                       const dv_value *arguments);
/* The type of `backward` and `jvp`. It must not change the tensors that it gets, which may have any
 * strides. */
typedef dv_tensors dv_derivative_callback(dv_scope *scope, dv_context *context, dv_tensors seeds);

/* The `flags` of a dv_custom_function. */
typedef enum {
    /* `backward` and `jvp` may read elements, and need not be made of differentiable calls. They
     * run once per sample under vmap, and differentiating them is an error. Without this flag it is
     * an error too, if they read elements. */
    DV_ONCE_DIFFERENTIABLE = 1,
    /* `forward` is made of ops, so under vmap it can run on batched tensors. */
    DV_GENERATE_VMAP_RULE = 2,
} dv_custom_flag;

/* The most parameters of a function, and the most tensors that it saves for one mode. */
enum { DV_MAX_CUSTOM_PARAMETERS = 16, DV_MAX_SAVED_TENSORS = 32 };

/* A custom function. The struct must outlive the graphs that its calls are part of. */
typedef struct {
    const char *name;
    /* The list ends at the first with no name. A parameter is a tensor unless its `kind` says
     * otherwise, and is checked as an op's is. It cannot be a list of tensors. */
    dv_parameter parameters[DV_MAX_CUSTOM_PARAMETERS];

    /* Returns the outputs. Nothing that it does is recorded. */
    dv_forward_callback *forward;
    /* Gets a gradient per output: zeros if none arrived. Returns one per parameter: DV_NONE for
     * zero, and for what is not a tensor. One that is larger by broadcasting is summed. */
    dv_derivative_callback *backward;
    /* Optional. Gets a tangent per parameter: zeros if it has none, DV_NONE if it is no tensor.
     * Returns one per output: DV_NONE for zero. */
    dv_derivative_callback *jvp;
    /* Optional. Runs in place of `forward` for a whole batch. Each tensor that it gets, returns or
     * saves has one more dimension, the first, for the samples. The other arguments are the
     * caller's, and `backward` and `jvp` still see single samples. */
    dv_forward_callback *vmap;

    unsigned flags;  /* dv_custom_flag */
    void *user_data; /* for the callbacks */
} dv_custom_function;

/* The arguments of dv_apply. */
DV_DECLARE_LIST(dv_value_list, dv_value);
#define DV_VALUES(...) DV_LIST(dv_value_list, dv_value, __VA_ARGS__)

/* Calls the function. Parameters past the end of `arguments` take their defaults. The scope owns
 * the outputs. On failure their count is 0, and the first DV_MAX_RETURNS items are NULL. */
DV_API dv_tensors dv_apply(dv_scope *scope, const dv_custom_function *function,
                           dv_value_list arguments);

/* ---- For `forward` and `vmap`. A mistake is an error in the callback's scope. ---- */

/* Saves tensors for `backward`, or for `jvp`, which get them in the same order from
 * dv_saved_tensor. Saved arguments and outputs keep their derivatives. Any other tensor is an
 * intermediate, and differentiating through it is an error. Outputs and intermediates together are
 * at most DV_MAX_RETURNS - 1. */
DV_API void dv_save_for_backward(dv_context *context, dv_tensors tensors);
DV_API void dv_save_for_forward(dv_context *context, dv_tensors tensors);
/* Keeps a copy of the bytes for dv_saved_data, in place of any earlier ones. */
DV_API void dv_save_data(dv_context *context, const void *data, size_t size);
/* Call this before changing an argument in place, and change it only if that returns true. It must
 * then be one of the outputs. */
DV_API DV_MUST_CHECK bool dv_mark_changed(dv_context *context, dv_tensor *argument);
/* Declares an output, or an intermediate, a constant. */
DV_API void dv_mark_non_differentiable(dv_context *context, dv_tensor *tensor);

/* ---- For `backward` and `jvp` ---- */

/* The saved tensor at that position, owned by the callback's scope; NULL, with an error, if there
 * is none. It may have any strides, unless it is the argument of a DV_PARAMETER_CONTIGUOUS. */
DV_API dv_tensor *dv_saved_tensor(dv_context *context, int64_t index);
/* The bytes from dv_save_data, aligned for any type; NULL if there are none. */
DV_API const void *dv_saved_data(const dv_context *context);

/* ---- For any callback ---- */

/* The call's arguments, one per parameter. After `forward`, only the shape and dtype of a tensor
 * among them may be read. */
DV_API const dv_value *dv_arguments(const dv_context *context);
/* In `forward` and `vmap`, whether the gradient of a parameter may be asked for; in `backward`,
 * whether it is; in `jvp`, whether it has a tangent. */
DV_API bool dv_needs_grad(const dv_context *context, int parameter);
/* The function's `user_data`. */
DV_API void *dv_user_data(const dv_context *context);

DV_END_DECLARATIONS

#endif
