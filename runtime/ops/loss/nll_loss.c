/* The negative log-likelihood loss. It touches one element per sample, so it computes in float64
 * for either dtype. */
#include "ops/support.h"

#include <math.h>

/* The checked arguments that the loss and its gradient share. */
typedef struct {
    int64_t samples, classes;
    const int64_t *targets; /* each is a class, or `ignored` */
    int64_t ignored;
    const dv_tensor *weight;
    double weight_scale; /* 1, but for a mean with extreme weights */
    dv_ints loss_shape;
} labelled_batch;

static double load(const dv_tensor *tensor, int64_t offset) {
    return dv_get_real(dv_dtype_of(tensor), dv_data(tensor), offset);
}

static void store(dv_tensor *tensor, int64_t offset, double value) {
    dv_set_real(dv_dtype_of(tensor), dv_data(tensor), offset, value);
}

static double class_weight(const labelled_batch *batch, int64_t target) {
    if (batch->weight == DV_NONE)
        return 1;
    return batch->weight_scale * load(batch->weight, target * dv_strides(batch->weight).items[0]);
}

/* `terms` has room for one per sample. */
static double sum_weights(const labelled_batch *batch, double *terms) {
    for (int64_t i = 0; i < batch->samples; i++)
        terms[i] = batch->targets[i] == batch->ignored ? 0 : class_weight(batch, batch->targets[i]);
    return dv_sum_doubles(terms, batch->samples);
}

/* What a mean divides by. If the total is near an end of the range, the weights are scaled away
 * from that from here on, so that their products with the scores fit too. */
static double divisor_of_mean(dv_scope *scope, labelled_batch *batch, double total) {
    bool is_large = fabs(total) > 0x1p512, is_small = total != 0 && fabs(total) < 0x1p-512;
    double *terms = is_large || is_small ? dv_scratch(scope, batch->samples, sizeof *terms) : NULL;
    if (!terms || batch->weight == DV_NONE)
        return total;
    batch->weight_scale = is_large ? 0x1p-512 : 0x1p512;
    return sum_weights(batch, terms);
}

static bool check_shapes(dv_scope *scope, const dv_tensor *self, const dv_tensor *target,
                         const dv_tensor *weight) {
    dv_ints shape = dv_shape(self);
    bool matches = shape.count == 2
                       ? dv_has_shape(target, (dv_ints){shape.items, 1})
                       : shape.count == 1 && dv_rank(target) <= 1 && dv_numel(target) == 1;
    if (!DV_REQUIRE(scope, matches,
                    "needs shapes [samples, classes] and [samples], or [classes] and [], "
                    "but got %s and %s",
                    dv_describe(self).text, dv_describe(target).text))
        return false;
    return weight == DV_NONE ||
           (dv_require_shape(scope, "weight", weight, DV_SHAPE(shape.items[shape.count - 1])) &&
            dv_require_dtype(scope, "weight", weight, dv_dtype_of(self)));
}

static bool read_batch(dv_scope *scope, const dv_tensor *self, dv_tensor *target,
                       const dv_tensor *weight, int64_t reduction, int64_t ignore_index,
                       labelled_batch *batch) {
    if (!DV_REQUIRE(scope, reduction >= DV_REDUCTION_NONE && reduction <= DV_REDUCTION_SUM,
                    "%" PRId64 " is not a reduction", reduction) ||
        !check_shapes(scope, self, target, weight) ||
        !(target = dv_packed(scope, target, DV_INT64)))
        return false;
    dv_ints shape = dv_shape(self);
    *batch = (labelled_batch){
        .samples = dv_numel(target),
        .classes = shape.items[shape.count - 1],
        .targets = dv_data(target),
        .ignored = ignore_index,
        .weight = weight,
        .weight_scale = 1,
        .loss_shape = {shape.items, reduction == DV_REDUCTION_NONE ? shape.count - 1 : 0},
    };
    for (int64_t i = 0; i < batch->samples; i++) {
        int64_t label = batch->targets[i];
        if (!DV_REQUIRE(scope, label == ignore_index || (label >= 0 && label < batch->classes),
                        "target %" PRId64 " is not one of the classes of %s", label,
                        dv_describe(self).text))
            return false;
    }
    return true;
}

dv_nll_loss_forward_result dv_nll_loss_forward_cpu(dv_scope *scope, dv_tensor *self,
                                                   dv_tensor *target, dv_tensor *weight,
                                                   int64_t reduction, int64_t ignore_index) {
    labelled_batch batch;
    if (!read_batch(scope, self, target, weight, reduction, ignore_index, &batch))
        return (dv_nll_loss_forward_result){0};
    dv_tensor *output = dv_new_tensor(scope, dv_dtype_of(self), batch.loss_shape);
    dv_tensor *total_weight = dv_new_zeroed(scope, dv_dtype_of(self), DV_EMPTY(dv_ints));
    double *losses = dv_scratch(scope, batch.samples, sizeof *losses);
    if (dv_failed(scope))
        return (dv_nll_loss_forward_result){0};

    double total = batch.loss_shape.count > 0 ? 0 : sum_weights(&batch, losses);
    double divisor = reduction == DV_REDUCTION_MEAN ? divisor_of_mean(scope, &batch, total) : 1;
    store(total_weight, 0, total);
    dv_ints strides = dv_strides(self);
    for (int64_t i = 0; i < batch.samples; i++) {
        int64_t label = batch.targets[i];
        losses[i] = 0;
        if (label == batch.ignored)
            continue;
        int64_t offset = i * strides.items[0] + label * strides.items[strides.count - 1];
        losses[i] = -class_weight(&batch, label) * load(self, offset);
    }
    for (int64_t i = 0; batch.loss_shape.count > 0 && i < batch.samples; i++)
        store(output, i, losses[i]);
    if (batch.loss_shape.count == 0)
        store(output, 0, dv_sum_doubles(losses, batch.samples) / divisor);
    return (dv_nll_loss_forward_result){output, total_weight};
}

dv_tensor *dv_nll_loss_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *self,
                                    dv_tensor *target, dv_tensor *weight, int64_t reduction,
                                    int64_t ignore_index, dv_tensor *total_weight) {
    labelled_batch batch;
    if (!read_batch(scope, self, target, weight, reduction, ignore_index, &batch) ||
        !dv_require_shape(scope, "grad_output", grad_output, batch.loss_shape) ||
        !dv_require_shape(scope, "total_weight", total_weight, DV_EMPTY(dv_ints)))
        return NULL;
    dv_tensor *result = dv_new_zeroed(scope, dv_dtype_of(self), dv_shape(self));
    if (!result)
        return NULL;
    int64_t stride = batch.loss_shape.count > 0 ? dv_strides(grad_output).items[0] : 0;
    double divisor =
        reduction == DV_REDUCTION_MEAN ? divisor_of_mean(scope, &batch, load(total_weight, 0)) : 1;
    for (int64_t i = 0; i < batch.samples; i++) {
        int64_t label = batch.targets[i];
        if (label != batch.ignored)
            store(result, i * batch.classes + label,
                  -class_weight(&batch, label) / divisor * load(grad_output, i * stride));
    }
    return result;
}
