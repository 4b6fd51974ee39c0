/* Padding. The amounts come in pairs, before and after, from the last dimension backwards. A
 * negative amount crops. */
#include "ops/index/indexing.h"
#include "ops/support.h"

/* Sets the sizes of `padded`, which starts as the geometry of `self`. */
static bool add_padding(dv_ints amounts, dv_geometry *padded) {
    if (amounts.count % 2 != 0 || amounts.count / 2 > padded->rank)
        return false;
    for (int64_t i = 0; i < amounts.count; i++) {
        int64_t *size = &padded->sizes[padded->rank - 1 - i / 2];
        if (__builtin_add_overflow(*size, amounts.items[i], size))
            return false;
    }
    return true;
}

static dv_tensor *reject_padding(dv_scope *scope, const dv_tensor *self, dv_ints amounts) {
    return DV_REJECT(scope, "%s cannot be padded by %s", dv_describe(self).text,
                     dv_describe_ints(amounts).text);
}

dv_tensor *dv_constant_pad_nd_cpu(dv_scope *scope, dv_tensor *self, dv_ints pad, dv_scalar value) {
    dv_geometry kept = dv_geometry_of(self), padded = kept;
    if (!add_padding(pad, &padded))
        return reject_padding(scope, self, pad);
    for (int64_t i = 0; i < pad.count; i++) {
        int64_t dim = kept.rank - 1 - i / 2, amount = pad.items[i];
        if (amount < -kept.sizes[dim])
            return reject_padding(scope, self, pad);
        if (amount < 0) {
            kept.sizes[dim] += amount;
            kept.offset -= i % 2 == 0 ? amount * kept.strides[dim] : 0;
        }
    }
    dv_tensor *result = dv_full_cpu(scope, dv_geometry_shape(&padded), value, dv_dtype_of(self));
    dv_tensor *source = dv_view_with_geometry(scope, self, &kept);
    if (dv_failed(scope) || dv_numel(source) == 0)
        return result;
    int64_t offset = 0;
    for (int64_t i = 0; i < pad.count; i += 2)
        if (pad.items[i] > 0)
            offset += pad.items[i] * dv_strides(result).items[kept.rank - 1 - i / 2];
    dv_tensor *part = dv_new_view(scope, result, dv_shape(source), dv_strides(result), offset);
    return dv_overwrite_part(scope, result, part, "self", source);
}

typedef int64_t fold_function(int64_t position, int64_t length);

static int64_t reflect(int64_t position, int64_t length) {
    return position < 0 ? -position : position < length ? position : 2 * (length - 1) - position;
}

static int64_t replicate(int64_t position, int64_t length) {
    return position < 0 ? 0 : position < length ? position : length - 1;
}

/* `self` has channels and `padded_rank` dimensions to pad, and may have a batch in front. */
static bool plan_padding(dv_scope *scope, const dv_tensor *self, dv_ints padding,
                         int64_t padded_rank, fold_function *fold, dv_geometry *padded) {
    *padded = dv_geometry_of(self);
    int64_t leading = padded->rank - padded_rank;
    bool valid = (leading == 1 || leading == 2) && padding.count == 2 * padded_rank &&
                 add_padding(padding, padded);
    for (int64_t i = 0; valid && i < padding.count; i++) {
        int64_t dim = padded->rank - 1 - i / 2, length = dv_line_length(self, dim);
        valid =
            length > 0 && padded->sizes[dim] > 0 && (fold != reflect || padding.items[i] < length);
    }
    if (!valid)
        reject_padding(scope, self, padding);
    return valid;
}

/* Position `i` of the padded dimension reads `fold(i - before, length)`. */
typedef struct {
    int64_t dim, length, padded_length, before;
    fold_function *fold;
} folding;

/* Pads one dimension, or adds each element to the place that it would be read from. */
static dv_tensor *apply_folding(dv_scope *scope, dv_access access, dv_tensor *given, folding how) {
    bool reading = access == DV_READ;
    dv_dtype dtype = dv_dtype_of(given);
    dv_geometry resized = dv_geometry_of(given);
    resized.sizes[how.dim] = reading ? how.padded_length : how.length;
    dv_tensor *result =
        (reading ? dv_new_tensor : dv_new_zeroed)(scope, dtype, dv_geometry_shape(&resized));
    if (dv_numel(result) == 0)
        return result;
    given = dv_packed(scope, given, dtype);
    int64_t *positions = dv_scratch(scope, how.padded_length, sizeof *positions);
    if (!given || !positions)
        return NULL;
    for (int64_t i = 0; i < how.padded_length; i++)
        positions[i] = how.fold(i - how.before, how.length);
    dv_access_rows(scope, access, reading ? given : result, how.dim, positions,
                   reading ? result : given);
    return result;
}

/* Pads `self`; or, given the gradient of the result, finds that of `self`. */
static dv_tensor *pad_from_edges(dv_scope *scope, dv_tensor *gradient, dv_tensor *self,
                                 dv_ints padding, int64_t padded_rank, fold_function *fold) {
    dv_geometry padded;
    if (!plan_padding(scope, self, padding, padded_rank, fold, &padded) ||
        (gradient && !dv_require_shape(scope, "grad_output", gradient, dv_geometry_shape(&padded))))
        return NULL;
    dv_tensor *result = gradient ? gradient : self;
    for (int64_t i = 0; result && i < padded_rank; i++) {
        int64_t dim = padded.rank - 1 - i;
        folding how = {dim, dv_line_length(self, dim), padded.sizes[dim], padding.items[2 * i],
                       fold};
        result = apply_folding(scope, gradient ? DV_ADD : DV_READ, result, how);
    }
    return result;
}

#define DEFINE_PADDING(name, padded_rank, fold)                                                   \
    dv_tensor *dv_##name##_cpu(dv_scope *scope, dv_tensor *self, dv_ints padding) {               \
        return pad_from_edges(scope, NULL, self, padding, padded_rank, fold);                     \
    }                                                                                             \
    dv_tensor *dv_##name##_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *self, \
                                        dv_ints padding) {                                        \
        return pad_from_edges(scope, grad_output, self, padding, padded_rank, fold);              \
    }
DEFINE_PADDING(reflection_pad1d, 1, reflect)
DEFINE_PADDING(reflection_pad2d, 2, reflect)
DEFINE_PADDING(reflection_pad3d, 3, reflect)
DEFINE_PADDING(replication_pad1d, 1, replicate)
DEFINE_PADDING(replication_pad2d, 2, replicate)
DEFINE_PADDING(replication_pad3d, 3, replicate)
