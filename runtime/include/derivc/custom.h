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
/* It must not change the tensors that it gets, which may have any strides. */
typedef dv_tensors dv_derivative_callback(dv_scope *scope, dv_context *context, dv_tensors seeds);

typedef enum {
    /* `backward` and `jvp` are not made of differentiable calls, and may read elements. They run
     * once per sample under vmap, and differentiating them is an error. That error also comes to
     * one that reads elements without this flag. */
    DV_ONCE_DIFFERENTIABLE = 1,
    /* `forward` is made of ops, so under vmap it can run on batched tensors. */
    DV_GENERATE_VMAP_RULE = 2,
} dv_custom_flag;

enum { DV_MAX_CUSTOM_PARAMETERS = 16, DV_MAX_SAVED_TENSORS = 32 };

/* Must outlive the graphs that its calls are part of. */
typedef struct {
    const char *name;
    /* Up to the first with no name. A parameter is a tensor unless its `kind` says otherwise, and
     * is checked as an op's is. It cannot be a list of tensors. */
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

DV_DECLARE_LIST(dv_value_list, dv_value);
#define DV_VALUES(...) DV_LIST(dv_value_list, dv_value, __VA_ARGS__)

/* Calls the function with its first arguments, and the defaults of the rest. The scope owns the
 * outputs. On failure their count is 0, and the first DV_MAX_RETURNS items are NULL. */
DV_API dv_tensors dv_apply(dv_scope *scope, const dv_custom_function *function,
                           dv_value_list arguments);

/* ---- For `forward` and `vmap`. A mistake is an error in the callback's scope. ---- */

/* Adds to the tensors that `backward`, or `jvp`, gets from dv_saved_tensor. Arguments and outputs
 * keep their derivatives. Any other tensor is an intermediate, and differentiating through it is an
 * error. There are at most DV_MAX_RETURNS - 1 outputs and intermediates together. */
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

/* Owned by the callback's scope; NULL, with an error, if there is no such tensor. The argument of a
 * DV_PARAMETER_CONTIGUOUS is contiguous here too; any other tensor may have any strides. */
DV_API dv_tensor *dv_saved_tensor(dv_context *context, int64_t index);
/* Aligned for any type; NULL if there is none. */
DV_API const void *dv_saved_data(const dv_context *context);

/* ---- For any callback ---- */

/* One per parameter. After `forward`, only the shape and dtype of a tensor here may be read. */
DV_API const dv_value *dv_arguments(const dv_context *context);
/* In `forward` and `vmap`, whether the gradient of a parameter may be asked for; in `backward`,
 * whether it is; in `jvp`, whether it has a tangent. */
DV_API bool dv_needs_grad(const dv_context *context, int parameter);
DV_API void *dv_user_data(const dv_context *context);

DV_END_DECLARATIONS

#endif
