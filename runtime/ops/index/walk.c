#include "ops/index/walk.h"

#include "ops/index/indexing.h"

dv_tensor *dv_distinct_indices(dv_scope *scope, dv_tensor *index, const dv_tensor *indexed,
                               int64_t dim) {
    dv_geometry distinct;
    dv_read_geometry(index, &distinct);
    bool is_expanded = false;
    for (int64_t axis = 0; axis < distinct.rank; axis++) {
        bool repeats = distinct.strides[axis] == 0 && distinct.sizes[axis] > 1;
        distinct.sizes[axis] = repeats ? 1 : distinct.sizes[axis];
        is_expanded |= repeats;
    }
    index = is_expanded ? dv_view_with_geometry(scope, index, &distinct) : index;
    return index ? dv_checked_indices(scope, index, indexed, dim) : NULL;
}

void dv_start_walk(dv_scope *scope, dv_index_walk *walk, dv_ints shape, dv_tensors operands,
                   int64_t dim, bool by_lines) {
    enum { SHORTEST_ROW = 16 };
    dv_tensor *indexed = operands.items[DV_INDEXED];
    dv_geometry firsts;
    dv_read_geometry(indexed, &firsts);
    walk->jump = firsts.strides[dim] * (int64_t)dv_dtype_size(dv_dtype_of(indexed));
    /* A line that crosses long rows would touch another part of the cache with each element. */
    if (by_lines || shape.items[shape.count - 1] < SHORTEST_ROW || dim == shape.count - 1) {
        dv_iterate_lines(&walk->run, shape, operands, dim);
        walk->run.step[DV_INDEXED] = 0;
        return;
    }
    firsts.sizes[dim] = 1;
    dv_tensor *view = dv_view_with_geometry(scope, indexed, &firsts);
    dv_iterate(&walk->run, shape,
               DV_TENSORS(view, operands.items[DV_INDICES], operands.items[DV_IN_STEP]));
}
