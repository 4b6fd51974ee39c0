/* The shapes of a group, for the runtime and for a package for PyTorch, which has no runtime.
 * Each of those defines dv_layout_of for its own tensors. */
#ifndef DERIVC_GENERATED_GROUP_SHAPE_H
#define DERIVC_GENERATED_GROUP_SHAPE_H

#include <derivc/generated.h>

typedef struct {
    char *data;
    dv_ints sizes;
    const int64_t *strides;
    bool is_bool;
} dv_layout;

__attribute__((visibility("hidden"))) dv_layout dv_layout_of(const dv_tensor *tensor);

typedef struct {
    int64_t sizes[DV_MAX_RANK]; /* the last `rank` of them */
    int rank;
} dv_joint_shape;

static inline dv_ints dv_joint_sizes(const dv_joint_shape *shape) {
    return (dv_ints){shape->sizes + DV_MAX_RANK - shape->rank, shape->rank};
}

static inline bool dv_has_sizes(const dv_joint_shape *shape, dv_ints sizes) {
    bool has = sizes.count == shape->rank;
    for (int dim = 0; has && dim < shape->rank; dim++)
        has = sizes.items[dim] == dv_joint_sizes(shape).items[dim];
    return has;
}

/* Broadcasts the shape with those of the tensors. False if they do not go together. */
__attribute__((noinline, unused)) static bool dv_widen_shape(dv_joint_shape *shape,
                                                             const dv_value *in, uint32_t tensors) {
    for (; tensors; tensors &= tensors - 1) {
        dv_ints own = dv_layout_of(in[__builtin_ctz(tensors)].tensor).sizes;
        for (int back = 1; back <= own.count; back++) {
            int64_t size = own.items[own.count - back];
            int64_t *joint = &shape->sizes[DV_MAX_RANK - back];
            if (back > shape->rank || *joint == 1)
                *joint = size;
            else if (size != 1 && size != *joint)
                return false;
        }
        shape->rank = own.count > shape->rank ? (int)own.count : shape->rank;
    }
    return true;
}

static inline bool dv_join_shapes(dv_joint_shape *shape, const dv_value *in, uint32_t tensors) {
    shape->rank = 0;
    return dv_widen_shape(shape, in, tensors);
}

/* False unless the inputs have shapes for which the fusion gives what the operations would. */
static inline bool dv_find_group_shape(dv_joint_shape *shape, const dv_group *group,
                                       const dv_value *in) {
    dv_joint_shape part;
    if (!dv_join_shapes(shape, in, group->shaping))
        return false;
    for (int i = 0; i < group->span_count; i++)
        if (!dv_join_shapes(&part, in, group->spans[i]) ||
            !dv_has_sizes(shape, dv_joint_sizes(&part)))
            return false;
    return true;
}

/* Sets the sizes of those dimensions to 1, or of all if none is listed, and returns a bit for each.
 * It returns 0 if one is out of range or repeated. */
static inline uint32_t dv_reduce_shape(dv_joint_shape *shape, dv_ints dims) {
    uint32_t reduced = 0;
    for (int64_t i = 0; i < (dims.count > 0 ? dims.count : shape->rank); i++) {
        int64_t dim = dims.count > 0 ? dims.items[i] : i;
        dim += dim < 0 ? shape->rank : 0;
        if (dim < 0 || dim >= shape->rank || reduced >> dim & 1)
            return 0;
        reduced |= 1U << dim;
        shape->sizes[DV_MAX_RANK - shape->rank + dim] = 1;
    }
    return reduced;
}

/* The shape to which the output is summed, or may be. False if it has the whole shape. */
static inline bool dv_find_sum_shape(dv_joint_shape *target, const dv_joint_shape *whole,
                                     const dv_group_output *output, const dv_value *in) {
    if (!output->is_reduced)
        return output->summed_to && dv_join_shapes(target, in, output->summed_to);
    *target = *whole;
    return dv_reduce_shape(target, output->dims < 0 ? (dv_ints){NULL, 0} : in[output->dims].ints);
}

static inline bool dv_is_output_wanted(const dv_group_output *output, const dv_value *in) {
    return !output->summed_to || output->wanted < 0 || in[output->wanted].boolean;
}

#endif
