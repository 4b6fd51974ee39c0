/* The loops of a kernel, as its schedule has them. */
#include "nest/schedule.h"

#include <math.h>

typedef struct {
    Graph *graph;
    Schedule schedule;
    const Kernel *kernel;
    Scalar *indices[MAX_AXES]; /* of the first point of the tile */
    Memory *partial;           /* `lanes` results for each point of the tile */
} Nest;

typedef void Filler(Nest *nest, Sequence *sequence);

/* A loop of one step is no loop. */
static Sequence *open_loop(Nest *nest, Sequence *outer, Scalar *count, Scalar **index) {
    Sequence *body = is_exactly(count, 1) ? outer : new_body(nest->graph, outer, count->high);
    *index = body == outer ? integer_scalar(nest->graph, 0) : body->counter;
    return body;
}

static void close_loop(Nest *nest, Sequence *outer, Sequence *body, Scalar *count,
                       bool is_independent) {
    if (body != outer && !is_exactly(count, 0))
        add_action(nest->graph, outer,
                   (Action){.kind = ACTION_LOOP,
                            .value = count,
                            .body = body,
                            .is_independent = is_independent});
}

/* Loops over the axes from `axis` to just before `end`, a tile at a time, but for the vector's. */
static void loop_over(Nest *nest, Sequence *sequence, int axis, int end, Filler *fill) {
    Graph *graph = nest->graph;
    if (axis >= end) {
        fill(nest, sequence);
    } else if (axis == nest->schedule.vector) {
        loop_over(nest, sequence, axis + 1, end, fill);
    } else {
        int tile = nest->schedule.tiles[axis];
        Scalar *count = quotient_by(graph, nest->kernel->axes[axis].count, tile);
        Scalar *step = NULL;
        Sequence *body = open_loop(nest, sequence, count, &step);
        nest->indices[axis] = add_multiple(graph, integer_scalar(graph, 0), tile, step);
        loop_over(nest, body, axis + 1, end, fill);
        close_loop(nest, sequence, body, count, false);
    }
}

/* At a point of the tile, and `further` along the last axis. */
static Scalar *at_tile_point(Nest *nest, int point, int further, Scalar *scalar) {
    Scalar *indices[MAX_AXES];
    for (int axis = nest->kernel->rank - 1; axis >= 0; axis--) {
        int tile = nest->schedule.tiles[axis];
        int offset = point % tile + (axis == nest->kernel->rank - 1 ? further : 0);
        indices[axis] = add_constant(nest->graph, nest->indices[axis], offset);
        point /= tile;
    }
    return at_point(nest->graph, nest->kernel, indices, scalar);
}

static Scalar *neutral_value(const Nest *nest) {
    Sort sort = nest->kernel->value->sort;
    bool is_least = nest->kernel->join == JOIN_MAXIMUM;
    if (nest->kernel->join == JOIN_ADD || sort == SORT_BOOL)
        return constant_scalar(nest->graph, sort, nest->kernel->join == JOIN_MINIMUM);
    return sort == SORT_INT ? integer_scalar(nest->graph, is_least ? INT64_MIN : INT64_MAX)
                            : constant_scalar(nest->graph, sort, is_least ? -INFINITY : INFINITY);
}

/* ---- The vector runs along the results ---- */

/* Joins that many steps of the last axis into the results; with none, it makes them neutral. */
static void sweep_results(Nest *nest, Sequence *sequence, int steps, Join join) {
    const Kernel *kernel = nest->kernel;
    int vector = nest->schedule.vector;
    Scalar *count = vector < 0 ? integer_scalar(nest->graph, 1) : kernel->axes[vector].count;
    Sequence *body = open_loop(nest, sequence, count, &nest->indices[vector < 0 ? 0 : vector]);
    for (int point = 0; point < nest->schedule.tile_size; point++) {
        Scalar *total = steps ? NULL : neutral_value(nest);
        for (int step = 0; step < steps; step++)
            total = join_scalars(nest->graph, kernel->join, total,
                                 at_tile_point(nest, point, step, kernel->value));
        add_store(nest->graph, body, kernel->memory, at_tile_point(nest, point, 0, kernel->place),
                  join, total);
    }
    close_loop(nest, sequence, body, count, !kernel->may_overlap);
}

static void store_values(Nest *nest, Sequence *sequence) {
    sweep_results(nest, sequence, 1, nest->kernel->join);
}

static void join_last_axis(Nest *nest, Sequence *sequence) {
    Graph *graph = nest->graph;
    int last = nest->kernel->rank - 1;
    int unrolled = nest->schedule.unrolled;
    Scalar *count = quotient_by(graph, nest->kernel->axes[last].count, unrolled);
    Scalar *block = NULL;
    Sequence *body = open_loop(nest, sequence, count, &block);
    nest->indices[last] = add_multiple(graph, integer_scalar(graph, 0), unrolled, block);
    sweep_results(nest, body, unrolled, nest->kernel->join);
    close_loop(nest, sequence, body, count, false);
    int64_t size = axis_size(nest->kernel, last);
    nest->indices[last] = integer_scalar(graph, size - size % unrolled);
    if (size % unrolled)
        sweep_results(nest, sequence, (int)(size % unrolled), nest->kernel->join);
}

static void reduce_into_results(Nest *nest, Sequence *sequence) {
    const Kernel *kernel = nest->kernel;
    int last = kernel->rank - 1;
    bool is_one_sweep = kernel->kept == last && axis_size(kernel, last) == nest->schedule.unrolled;
    nest->indices[last] = integer_scalar(nest->graph, 0);
    sweep_results(nest, sequence, is_one_sweep ? nest->schedule.unrolled : 0, JOIN_REPLACE);
    if (!is_one_sweep)
        loop_over(nest, sequence, kernel->kept, last, join_last_axis);
}

/* ---- The vector runs along a reduced axis, with a partial result in each lane ---- */

/* Joins the values from index `first` on into the lanes; with no `first`, it makes them neutral. */
static void sweep_lanes(Nest *nest, Sequence *sequence, Scalar *first, Scalar *count) {
    Graph *graph = nest->graph;
    if (is_exactly(count, 0))
        return;
    Scalar *lane = NULL;
    Sequence *body = open_loop(nest, sequence, count, &lane);
    nest->indices[nest->schedule.vector] = first ? add_multiple(graph, first, 1, lane) : lane;
    for (int point = 0; point < nest->schedule.tile_size; point++)
        add_store(graph, body, nest->partial,
                  add_constant(graph, lane, (int64_t)point * nest->schedule.lanes),
                  first ? nest->kernel->join : JOIN_REPLACE,
                  first ? at_tile_point(nest, point, 0, nest->kernel->value) : neutral_value(nest));
    close_loop(nest, sequence, body, count, true);
}

static void join_vector_axis(Nest *nest, Sequence *sequence) {
    Graph *graph = nest->graph;
    int lanes = nest->schedule.lanes;
    Scalar *zero = integer_scalar(graph, 0);
    Scalar *size = nest->kernel->axes[nest->schedule.vector].count;
    Scalar *count = quotient_by(graph, size, lanes);
    Scalar *block = NULL;
    Sequence *body = open_loop(nest, sequence, count, &block);
    sweep_lanes(nest, body, add_multiple(graph, zero, lanes, block), integer_scalar(graph, lanes));
    close_loop(nest, sequence, body, count, false);
    sweep_lanes(nest, sequence, add_multiple(graph, zero, lanes, count),
                remainder_by(graph, size, lanes));
}

/* Joins the upper half of the lanes into the lower, in a loop that becomes one vector operation. */
static void halve_lanes(Nest *nest, Sequence *sequence) {
    Graph *graph = nest->graph;
    int half = nest->schedule.lanes /= 2;
    Scalar *count = integer_scalar(graph, half);
    Scalar *lane = NULL;
    Sequence *body = open_loop(nest, sequence, count, &lane);
    add_store(graph, body, nest->partial, lane, nest->kernel->join,
              load_scalar(graph, nest->partial, add_constant(graph, lane, half)));
    close_loop(nest, sequence, body, count, true);
}

static Scalar *join_lanes(Nest *nest, int first, int stride) {
    if (stride == nest->schedule.lanes)
        return load_scalar(nest->graph, nest->partial, integer_scalar(nest->graph, first));
    Scalar *even = join_lanes(nest, first, 2 * stride);
    return join_scalars(nest->graph, nest->kernel->join, even,
                        join_lanes(nest, first + stride, 2 * stride));
}

static void reduce_into_lanes(Nest *nest, Sequence *sequence) {
    Graph *graph = nest->graph;
    const Kernel *kernel = nest->kernel;
    int lanes = nest->schedule.lanes;
    nest->partial = new_memory(graph, sequence, MEMORY_LOCAL, kernel->value->sort,
                               (int64_t)lanes * nest->schedule.tile_size, "partial");
    sweep_lanes(nest, sequence, NULL, integer_scalar(graph, lanes));
    loop_over(nest, sequence, kernel->kept, kernel->rank, join_vector_axis);
    while (kernel->lanes && nest->schedule.tile_size == 1 && nest->schedule.lanes > 4)
        halve_lanes(nest, sequence);
    for (int point = 0; point < nest->schedule.tile_size; point++)
        add_store(graph, sequence, kernel->memory, at_tile_point(nest, point, 0, kernel->place),
                  JOIN_REPLACE, join_lanes(nest, point * lanes, 1));
}

void add_nest(Graph *graph, Sequence *sequence, Kernel *kernel) {
    Nest nest = {.graph = graph, .schedule = schedule_kernel(graph, sequence, kernel)};
    const Kernel *own = nest.kernel = &nest.schedule.kernel;
    for (int i = 0; i < own->rank; i++)
        nest.indices[i] = integer_scalar(graph, 0);
    loop_over(&nest, sequence, 0, own->kept,
              own->kept == own->rank             ? store_values
              : nest.schedule.vector < own->kept ? reduce_into_results
                                                 : reduce_into_lanes);
}
