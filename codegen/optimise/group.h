/* A run of elementwise operations as one fusion, and the conditions under which the two agree. */
#ifndef DERIVC_OPTIMISE_GROUP_H
#define DERIVC_OPTIMISE_GROUP_H

#include "ir/part.h"
#include "optimise/optimise.h"

/* Masks are sets of the group's inputs. */
typedef struct {
    bool is_bool;
    Mask sources;   /* inputs that it surely depends on */
    Mask may_be;    /* inputs that it may be the very tensor of */
    Mask summed_to; /* for a gradient: the inputs whose joint shape it has; else 0 */
    int wanted;     /* the input that says whether such a gradient is needed, or -1 */
} GroupOutput;

/* The fusion's shape is that to which the inputs in `shaping` broadcast. */
struct Group {
    Fusion *fusion;
    Mask numbers;    /* tensors, which must have one floating dtype */
    Mask conditions; /* tensors that must be bool */
    Mask absent;     /* tensors that must be symbolic zeros */
    Mask required;   /* bools that must be true */
    Mask shaping;
    /* Each must broadcast to the whole shape by itself. If not, the fusion would give too large a
     * result, or repeat costly work. */
    Masks spans;
    VECTOR(GroupOutput) outputs;
    int saved_passes; /* the fewest passes over memory that its operations would make, less one */
    Strings names;    /* of its ops, in order */
};

/* `known_bools` has the inputs that are known to be bool. NULL unless the part is made of
 * elementwise operations alone. The outputs need not all be tensors that a fusion can give. */
Group *make_group(Arena *arena, const Part *part, Mask known_bools);
/* "mul, add: reads 3 tensors and writes 1". */
const char *describe_group(Arena *arena, const Group *group);

#endif
