/* Layers whose parameters an optimiser trains. */
#ifndef DERIVC_EXAMPLES_LAYERS_H
#define DERIVC_EXAMPLES_LAYERS_H

#include <derivc/derivc.h>

#include <math.h>

enum { MAX_PARAMETERS = 64 };

/* The tensors that an optimiser is to update. */
typedef struct {
    dv_tensor *items[MAX_PARAMETERS];
    int64_t count;
} parameter_list;

static inline dv_tensor *add_parameter(dv_scope *s, parameter_list *list, dv_tensor *value) {
    if (list->count == MAX_PARAMETERS)
        return NULL;
    return list->items[list->count++] = dv_set_requires_grad(s, value, true);
}

typedef struct {
    dv_tensor *weight, *bias;
} layer;

/* The first size is the number of outputs. Each starts with about the variance of an input. */
static inline layer add_layer(dv_scope *s, parameter_list *list, dv_ints shape) {
    dv_tensor *noise = dv_randn(s, shape);
    double inputs = (double)dv_numel(noise) / (double)shape.items[0];
    dv_tensor *weight = add_parameter(s, list, dv_div_scalar(s, noise, sqrt(inputs)));
    return (layer){weight, add_parameter(s, list, dv_zeros(s, DV_SHAPE(shape.items[0])))};
}

static inline dv_tensor *dense(dv_scope *s, dv_tensor *x, layer parameters) {
    return dv_linear_with(s, x, parameters.weight, parameters.bias);
}

static inline dv_optimizer *new_adamw(dv_scope *s, const parameter_list *list, double rate) {
    return dv_adamw_new(s, (dv_tensors){list->items, list->count}, dv_adamw_defaults(rate));
}

/* One update. Returns whether it worked. */
static inline bool descend(dv_scope *s, dv_optimizer *optimizer, dv_tensor *loss) {
    return dv_backward(s, loss) == DV_OK && dv_optimizer_step(s, optimizer) == DV_OK;
}

#endif
