/* A run of elementwise operations as one fusion, and the conditions under which the two agree. A
 * group over rows also has reductions of rows, and broadcasts of the columns that those give. */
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
    /* Nothing but this sum or mean reads it, so the fusion may do that op's work; or NULL. */
    const Instruction *reader;
    int dims; /* the input that has the reader's dimensions, or -1 */
    bool is_column;
    bool drops_row; /* it is a column without the row's dimensions */
} GroupOutput;

typedef struct {
    Mask bools;
    Mask columns;
    bool is_over_rows;
} GroupSetting;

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
    bool sums; /* an output has a reader */
    /* These are for a group over rows, which is one that `reduces`. */
    bool reduces;
    Mask columns;       /* tensors that must have the whole shape with 1 for the row's sizes */
    Mask dims;          /* lists that must be the row's dimensions */
    Mask shapes;        /* lists that must be the whole shape */
    Masks column_spans; /* each must broadcast to the whole shape together with a column */
    VECTOR(GroupOutput) outputs;
    int saved_passes; /* the fewest passes over memory that its operations would make, less one */
    Strings names;    /* of its ops, in order */
};

/* The setting says what is known of the inputs. NULL unless the part is made of operations that
 * such a group can have. The outputs need not all be tensors that a fusion can give. */
Group *make_group(Arena *arena, const Part *part, GroupSetting setting);
/* Whether it takes many times as long as an addition. It suits `find_instruction`. */
bool is_costly(const Instruction *instruction, void *unused);
/* "mul, add: reads 3 tensors and writes 1". */
const char *describe_group(Arena *arena, const Group *group);

#endif
