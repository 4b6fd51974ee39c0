/* The core of every normalisation, and its gradients. */
#include "ops/normalization/routines.h"
#include "ops/support.h"

#include <math.h>

enum { SETS, SAMPLES, GROUPS, CHANNELS, RUN, RANK };
enum { ELEMENT_COST = 4, LINE_LENGTH = DV_WIDEST_VECTOR / sizeof(double) };

static bool check_parameter(dv_scope *scope, const char *name, const dv_tensor *parameter,
                            const dv_tensor *self) {
    const int64_t *sizes = dv_shape(self).items;
    return dv_require_dtype(scope, name, parameter, dv_dtype_of(self)) &&
           dv_require_shape(scope, name, parameter,
                            DV_SHAPE(sizes[SETS], 1, sizes[GROUPS], sizes[CHANNELS], 1));
}

static bool describe(dv_scope *scope, const dv_tensor *self, dv_tensor *weight,
                     dv_normalization *work) {
    if (!DV_REQUIRE(scope, dv_rank(self) == RANK, "needs %d dimensions, but got %s", RANK,
                    dv_describe(self).text) ||
        !check_parameter(scope, "weight", weight, self))
        return false;
    const int64_t *sizes = dv_shape(self).items;
    work->samples = sizes[SAMPLES];
    work->groups = sizes[GROUPS];
    work->channels = sizes[CHANNELS];
    work->run = sizes[RUN];
    work->input = dv_data(self);
    work->weights = dv_data(dv_packed(scope, weight, DV_FLOAT64));
    return !dv_failed(scope);
}

/* Each tensor has a row of doubles for each part, or is NULL in the forward pass. */
typedef struct {
    const dv_normalization *work;
    dv_normalize_row_routine *normalize_row;
    dv_tensor *values, *direction, *weight_totals, *bias_totals;
} job;

static double *row_for(const dv_tensor *rows, int part) {
    return rows ? (double *)dv_data(rows) + part * dv_strides(rows).items[0] : NULL;
}

static void normalize_range(void *context, int64_t start, int64_t end, int part) {
    const job *all = context;
    dv_normalization_space space = {row_for(all->values, part), row_for(all->direction, part),
                                    row_for(all->weight_totals, part),
                                    row_for(all->bias_totals, part)};
    for (int64_t row = start; row < end; row++)
        all->normalize_row(all->work, &space, row);
}

/* `self` is not empty. */
static job normalize(dv_scope *scope, const dv_normalization *work, const dv_tensor *self,
                     const dv_tensor *weight) {
    int64_t length = dv_normalized_length(work), rows = dv_numel(self) / length;
    int parts = dv_count_parts(rows, ELEMENT_COST * length);
    int64_t room = (length + LINE_LENGTH - 1) / LINE_LENGTH * LINE_LENGTH;
    job all = {work, dv_normalize_row_for(dv_dtype_of(self)),
               .values = dv_new_tensor(scope, DV_FLOAT64, DV_SHAPE(parts, room))};
    if (work->gradient) {
        all.direction = dv_new_tensor(scope, DV_FLOAT64, DV_SHAPE(parts, room));
        all.weight_totals = dv_new_zeroed(scope, DV_FLOAT64, DV_SHAPE(parts, dv_numel(weight)));
        all.bias_totals = dv_new_zeroed(scope, DV_FLOAT64, DV_SHAPE(parts, dv_numel(weight)));
    }
    if (!dv_failed(scope))
        dv_parallel_for(parts, rows, normalize_range, &all);
    return all;
}

dv__normalize_result dv_normalize_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *weight,
                                      dv_tensor *bias, double eps, bool centred, bool pooled) {
    dv_normalization work = {.pools_samples = pooled, .is_centred = centred, .eps = eps};
    if (!describe(scope, self, weight, &work) ||
        (bias != DV_NONE && !check_parameter(scope, "bias", bias, self)))
        return (dv__normalize_result){0};
    /* Adding -0 changes nothing, not even a zero's sign. */
    work.biases =
        dv_data(bias == DV_NONE ? dv_full_cpu(scope, dv_shape(weight), dv_float(-0.0), DV_FLOAT64)
                                : dv_packed(scope, bias, DV_FLOAT64));
    dv_dtype dtype = dv_dtype_of(self);
    dv_ints rows =
        DV_SHAPE(dv_line_length(self, SETS), pooled ? 1 : work.samples, work.groups, 1, 1);
    dv__normalize_result found = {
        .output = dv_new_tensor(scope, dtype, dv_shape(self)),
        .mean = dv_full_cpu(scope, rows, dv_float(NAN), dtype),
        .inverse_deviation = dv_new_zeroed(scope, dtype, rows),
        .variance = dv_full_cpu(scope, rows, dv_float(NAN), dtype),
    };
    work.result = dv_data(found.output);
    work.means = dv_data(found.mean);
    work.inverse_deviations = dv_data(found.inverse_deviation);
    work.variances = dv_data(found.variance);
    if (dv_numel(self) > 0)
        normalize(scope, &work, self, weight);
    return found;
}

static dv_tensor *added_up(dv_scope *scope, dv_tensor *totals, const dv_tensor *like) {
    if (dv_failed(scope) || !totals)
        return dv_new_zeroed(scope, dv_dtype_of(like), dv_shape(like));
    dv_tensor *total = dv_sum_dim_cpu(scope, totals, DV_INTS(0), false, DV_FLOAT64);
    total = total ? dv_view_cpu(scope, total, dv_shape(like)) : NULL;
    return total ? dv_packed(scope, total, dv_dtype_of(like)) : NULL;
}

dv__normalize_backward_result dv_normalize_backward_cpu(dv_scope *scope, dv_tensor *grad_output,
                                                        dv_tensor *self, dv_tensor *weight,
                                                        double eps, bool centred, bool pooled) {
    dv_normalization work = {.pools_samples = pooled, .is_centred = centred, .eps = eps};
    if (!describe(scope, self, weight, &work) ||
        !dv_require_shape(scope, "grad_output", grad_output, dv_shape(self)))
        return (dv__normalize_backward_result){0};
    work.gradient = dv_data(dv_packed(scope, grad_output, dv_dtype_of(self)));
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    work.result = dv_data(result);
    job done = dv_numel(result) > 0 ? normalize(scope, &work, self, weight) : (job){0};
    return (dv__normalize_backward_result){result, added_up(scope, done.weight_totals, weight),
                                           added_up(scope, done.bias_totals, weight)};
}
