/* The innermost loop is the one along which vectors do most good. A reduction also works on a tile
 * of its results at once, so that they share their loads. */
#include "nest/schedule.h"

/* The figures suit 256-bit vectors, and do no harm with others. */
enum { VECTOR_BYTES = 32, LEAST_REUSE = 4, LONGEST_STEP = 256 };

typedef struct {
    const Kernel *kernel;
    Scalar *const *indices;
    const Map *packed; /* from loads to what stands for them; or NULL */
} Point;

static bool has_axis(const Kernel *kernel, const Scalar *scalar) {
    for (int i = 0; i < kernel->rank; i++)
        if (depends_on(scalar, kernel->axes[i].variable))
            return true;
    return false;
}

static Scalar *replace_axes(Substitution *substitution, Scalar *scalar) {
    const Point *point = substitution->context;
    if (!has_axis(point->kernel, scalar))
        return scalar;
    for (int i = 0; i < point->kernel->rank; i++)
        if (scalar == point->kernel->axes[i].variable)
            return point->indices ? point->indices[i] : scalar;
    if (scalar->kind != SCALAR_LOAD)
        return NULL;
    Scalar *packed = point->packed ? map_get(point->packed, scalar) : NULL;
    return packed ? packed
                  : load_scalar(substitution->graph, scalar->subject,
                                substitute(substitution, scalar->operands[0]));
}

Scalar *at_point(Graph *graph, const Kernel *kernel, Scalar *const *indices, Scalar *scalar) {
    return substitute(&(Substitution){graph, replace_axes, &(Point){kernel, indices, NULL}, {0}},
                      scalar);
}

/* ---- Merging axes ---- */

/* Whether the two axes are used only as the halves of one index. */
static bool can_merge(const Kernel *kernel, Scalars parts, int outer) {
    const Scalar *slow = kernel->axes[outer].variable;
    const Scalar *fast = kernel->axes[outer + 1].variable;
    if (outer + 1 == kernel->kept || !is_known(kernel->axes[outer].count) ||
        !is_known(kernel->axes[outer + 1].count) || kernel->value == slow ||
        kernel->value == fast || kernel->place == slow || kernel->place == fast)
        return false;
    EACH(part, parts) {
        int64_t factors[2] = {0, 0};
        for (int i = 0; i < part->count; i++) {
            if (part->operands[i] != slow && part->operands[i] != fast)
                continue;
            if (part->kind != SCALAR_SUM)
                return false;
            factors[part->operands[i] == fast] = part->factors[i];
        }
        if (factors[0] != factors[1] * (fast->high + 1))
            return false;
    }
    return true;
}

/* `origins` has, for each axis, its index in terms of the axes that the kernel came with. */
static void merge_axes(Graph *graph, Kernel *kernel, Scalar **origins) {
    for (int outer = kernel->rank - 2; outer >= 0; outer--) {
        if (!can_merge(kernel, scalars_under(graph, SCALARS(kernel->value, kernel->place)), outer))
            continue;
        int64_t size = axis_size(kernel, outer) * axis_size(kernel, outer + 1);
        Axis merged = {new_counter(graph, 0, size - 1), integer_scalar(graph, size)};
        Scalar *indices[MAX_AXES];
        for (int i = 0; i < kernel->rank; i++)
            indices[i] = i == outer       ? integer_scalar(graph, 0)
                         : i == outer + 1 ? merged.variable
                                          : kernel->axes[i].variable;
        kernel->value = at_point(graph, kernel, indices, kernel->value);
        kernel->place = at_point(graph, kernel, indices, kernel->place);
        origins[outer] =
            add_multiple(graph, origins[outer + 1], axis_size(kernel, outer + 1), origins[outer]);
        kernel->axes[outer] = merged;
        kernel->kept -= outer < kernel->kept;
        kernel->rank--;
        for (int i = outer + 1; i < kernel->rank; i++) {
            kernel->axes[i] = kernel->axes[i + 1];
            origins[i] = origins[i + 1];
        }
    }
}

/* ---- The innermost loop ---- */

/* How often the kernel reads each element of a load, if a packed copy could serve instead; or 0. */
static double find_reuse(const Kernel *kernel, const Scalar *load) {
    double reuse = 1;
    for (int i = 0; i < kernel->rank; i++) {
        if (!is_known(kernel->axes[i].count))
            return 0;
        if (!depends_on(load, kernel->axes[i].variable))
            reuse *= (double)axis_size(kernel, i);
    }
    return reuse >= LEAST_REUSE ? reuse : 0;
}

static bool is_contiguous(const Scalar *index, const Scalar *variable) {
    int64_t stride = 0;
    return find_stride(index, variable, &stride) && stride == 1;
}

static bool is_scattered_load(const Scalar *scalar, const Scalar *variable) {
    return scalar->kind == SCALAR_LOAD && depends_on(scalar, variable) &&
           !is_contiguous(scalar->operands[0], variable);
}

/* About the time for each point, with that axis innermost. */
static double estimate(const Kernel *kernel, Scalars parts, int axis, int width, bool is_free) {
    const Scalar *variable = kernel->axes[axis].variable;
    int64_t size = axis_size(kernel, axis);
    double step = 1;
    EACH(part, parts) {
        double reuse = is_scattered_load(part, variable) ? find_reuse(kernel, part) : -1;
        if (depends_on(part, variable))
            step += reuse > 0    ? 1 + 2 * width / reuse
                    : reuse == 0 ? width
                                 : scalar_cost(part) + (part->kind == SCALAR_LOAD);
    }
    double reduced = 1;
    for (int i = kernel->kept; i < kernel->rank; i++)
        reduced *= (double)axis_size(kernel, i);
    if (axis < kernel->kept && !is_free && !is_contiguous(kernel->place, variable))
        step += 2.0 * width / (reduced < 8 ? reduced : 8);
    int64_t steps = size / width + count_bits((Mask)(size % width));
    double time = (step * (double)steps + 2) / (double)size;
    return time + (axis >= kernel->kept ? (width + 2) / reduced : 0);
}

static int choose_vector_axis(const Kernel *kernel, Scalars parts, int width, bool is_free) {
    int best = kernel->rank - 1;
    for (int axis = best - 1; axis >= 0 && !kernel->may_overlap; axis--)
        if (estimate(kernel, parts, axis, width, is_free) <
            0.95 * estimate(kernel, parts, best, width, is_free))
            best = axis;
    return best;
}

/* Row-major over the axes that `chosen` has, but with `last` innermost. */
static Scalar *lay_out(Graph *graph, const Kernel *kernel, Scalar *const *indices, Mask chosen,
                       int last) {
    Scalar *place = integer_scalar(graph, 0);
    for (int turn = 0; turn <= kernel->rank; turn++) {
        int axis = turn < kernel->rank ? turn : last;
        if (axis >= 0 && chosen & bit(axis) && (axis != last || turn == kernel->rank))
            place = add_multiple(graph, indices[axis], axis_size(kernel, axis), place);
    }
    return place;
}

static Scalar *pack(Graph *graph, Sequence *sequence, const Kernel *kernel, Scalar *load,
                    int last) {
    Kernel copy = {.value = load};
    Scalar *variables[MAX_AXES];
    Mask used = 0;
    int64_t count = 1;
    for (int i = 0; i < kernel->rank; i++) {
        variables[i] = kernel->axes[i].variable;
        if (depends_on(load, variables[i])) {
            used |= bit(i);
            count *= axis_size(kernel, i);
            copy.axes[copy.rank++] = kernel->axes[i];
        }
    }
    const char *name = ((const Memory *)load->subject)->name;
    copy.kept = copy.rank;
    copy.place = lay_out(graph, kernel, variables, used, last);
    copy.memory = new_memory(graph, sequence, MEMORY_WORK, load->sort, count,
                             concatenate(graph->arena, name ? name : "operand", "_packed"));
    add_nest(graph, sequence, &copy);
    return load_scalar(graph, copy.memory, copy.place);
}

static void pack_operands(Graph *graph, Sequence *sequence, Kernel *kernel, Scalars parts,
                          int axis) {
    Map packed = {0};
    EACH(part, parts)
        if (is_scattered_load(part, kernel->axes[axis].variable) && find_reuse(kernel, part) > 0)
            map_set(graph->arena, &packed, part, pack(graph, sequence, kernel, part, axis));
    if (packed.count)
        kernel->value =
            substitute(&(Substitution){graph, replace_axes, &(Point){kernel, NULL, &packed}, {0}},
                       kernel->value);
}

/* ---- Tiles ---- */

static int largest_divisor(int64_t size, int limit) {
    while (limit > 1 && size % limit != 0)
        limit--;
    return limit > 1 ? limit : 1;
}

/* Whether the points of the axis have a load in common that the innermost loop repeats. */
static bool shares_loads(const Schedule *schedule, Scalars parts, int axis) {
    const Axis *axes = schedule->kernel.axes;
    EACH(part, parts)
        if (part->kind == SCALAR_LOAD && depends_on(part, axes[schedule->vector].variable) &&
            !depends_on(part, axes[axis].variable))
            return is_known(axes[axis].count);
    return false;
}

static void choose_tiles(Schedule *schedule, Scalars parts, int width) {
    const Kernel *kernel = &schedule->kernel;
    int cost = 1;
    EACH(part, parts)
        cost += depends_on(part, kernel->axes[schedule->vector].variable) ? scalar_cost(part) : 0;
    int room = LONGEST_STEP / cost > 1 ? LONGEST_STEP / cost : 1;
    if (schedule->vector < kernel->kept && is_known(kernel->axes[kernel->rank - 1].count)) {
        int64_t size = axis_size(kernel, kernel->rank - 1);
        schedule->unrolled = size <= 12 && size <= room ? (int)size : room < 8 ? room : 8;
        room /= schedule->unrolled;
    }
    room = room < LARGEST_TILE ? room : LARGEST_TILE;
    int candidates = 0;
    for (int axis = 0; axis < kernel->kept; axis++)
        candidates += shares_loads(schedule, parts, axis);
    for (int axis = kernel->kept - 1; axis >= 0; axis--) {
        if (!shares_loads(schedule, parts, axis))
            continue;
        int limit = room / schedule->tile_size;
        schedule->tiles[axis] =
            largest_divisor(axis_size(kernel, axis), candidates-- > 1 && limit > 5 ? 5 : limit);
        schedule->tile_size *= schedule->tiles[axis];
    }
    /* Four sums in flight hide the latency of an addition. */
    int lanes = width * (schedule->tile_size > 2 || cost > 16 ? 1 : 4 / schedule->tile_size);
    while (lanes > 1 && lanes * (lanes > width ? 4LL : 1) > axis_size(kernel, schedule->vector))
        lanes /= 2;
    schedule->lanes = kernel->lanes ? kernel->lanes : lanes;
}

Schedule schedule_kernel(Graph *graph, Sequence *sequence, Kernel *kernel) {
    Schedule schedule = {.kernel = *kernel, .lanes = 1, .unrolled = 1, .tile_size = 1};
    Kernel *own = &schedule.kernel;
    Scalar *origins[MAX_AXES] = {0};
    Scalar *variables[MAX_AXES] = {0};
    for (int i = 0; i < kernel->rank; i++) {
        origins[i] = kernel->axes[i].variable;
        schedule.tiles[i] = 1;
    }
    bool is_free = !kernel->place;
    if (is_free)
        own->place = lay_out(graph, own, origins, bit(own->kept) - 1, -1);
    merge_axes(graph, own, origins);
    int width = VECTOR_BYTES / (kernel->value->sort == SORT_FLOAT32 ? 4 : 8);
    Scalars parts = scalars_under(graph, SCALARS(own->value));
    schedule.vector = choose_vector_axis(own, parts, width, is_free);
    if (is_free) {
        for (int i = 0; i < own->rank; i++)
            variables[i] = own->axes[i].variable;
        own->place = lay_out(graph, own, variables, bit(own->kept) - 1, schedule.vector);
        kernel->place = lay_out(graph, own, origins, bit(own->kept) - 1, schedule.vector);
    }
    if (own->rank > 0)
        pack_operands(graph, sequence, own, parts, schedule.vector);
    if (own->kept < own->rank)
        choose_tiles(&schedule, scalars_under(graph, SCALARS(own->value)), width);
    return schedule;
}
