/* Linear maps along one dimension, in which each output is a weighted sum of nearby inputs.
 * Average pooling and interpolation are separable, so they are one such map per dimension. */
#include "heap/tensor.h"
#include "loops/copy.h"
#include "ops/convolution/windows.h"
#include "ops/index/indexing.h"
#include "ops/support.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    int64_t output, input;
    double weight;
} term;

/* A sparse matrix, with a row per window of the axis and a column per position. */
typedef struct {
    dv_window_axis axis;
    term *terms;
    int64_t term_count;
} line_map;

/* A weight of zero is left out, so that an infinite neighbour gives no NaN. */
static void add_term(line_map *map, int64_t output, int64_t input, double weight) {
    int64_t last = map->axis.length - 1;
    input = input < 0 ? 0 : input > last ? last : input;
    if (weight != 0)
        map->terms[map->term_count++] = (term){output, input, weight};
}

static void add_average(line_map *map, int64_t output, dv_range inputs, int64_t divisor) {
    for (int64_t input = inputs.first; input < inputs.end; input++)
        add_term(map, output, input, 1 / (double)divisor);
}

/* ---- Applying a map ---- */

/* Maps one contiguous [lines, width] block to `size` elements, summing in float64. */
typedef void block_function(const line_map *map, const void *source, int64_t width, double *sums,
                            void *target, int64_t size);

#define DEFINE_BLOCK(enumerator, name, type)                                                     \
    static void map_##name(const line_map *map, const void *source, int64_t width, double *sums, \
                           void *target, int64_t size) {                                         \
        memset(sums, 0, (size_t)size * sizeof *sums);                                            \
        const term *each = map->terms, *end = each + map->term_count;                            \
        for (; width == 1 && each < end; each++)                                                 \
            sums[each->output] += each->weight * ((const type *)source)[each->input];            \
        for (; each < end; each++) {                                                             \
            const type *from = (const type *)source + each->input * width;                       \
            double *to = sums + each->output * width, weight = each->weight;                     \
            for (int64_t i = 0; i < width; i++)                                                  \
                to[i] += weight * from[i];                                                       \
        }                                                                                        \
        dv_convert_elements((dv_elements){target, sizeof(type), enumerator},                     \
                            (dv_elements){(char *)sums, sizeof *sums, DV_FLOAT64}, size);        \
    }
#define LIST_BLOCK(enumerator, name, type) [enumerator] = map_##name,
DV_FLOATING_DTYPES(DEFINE_BLOCK)
static block_function *const map_block[DV_DTYPE_COUNT] = {DV_FLOATING_DTYPES(LIST_BLOCK)};

/* Adds the terms of one output. */
typedef void row_function(line_map *map, int64_t output, const void *context);

typedef struct {
    dv_window_axis axis;
    int64_t most_terms; /* per output */
    row_function *add_row;
    const void *context;
} map_rule;

static bool build_map(dv_scope *scope, map_rule rule, bool adjoint, line_map *map) {
    term *terms = dv_scratch(scope, rule.axis.count * rule.most_terms, sizeof *terms);
    if (dv_failed(scope))
        return false;
    *map = (line_map){rule.axis, terms, 0};
    for (int64_t output = 0; output < rule.axis.count; output++)
        rule.add_row(map, output, rule.context);
    for (int64_t i = 0; adjoint && i < map->term_count; i++)
        terms[i] = (term){terms[i].input, terms[i].output, terms[i].weight};
    return true;
}

/* The input of which each output is a copy, or NULL if some output is not one. */
static const int64_t *copied_inputs(dv_scope *scope, const line_map *map, int64_t outputs) {
    int64_t *inputs =
        map->term_count == outputs ? dv_scratch(scope, outputs, sizeof *inputs) : NULL;
    for (int64_t i = 0; inputs && i < outputs; i++) {
        if (map->terms[i].output != i || map->terms[i].weight != 1)
            return NULL;
        inputs[i] = map->terms[i].input;
    }
    return inputs;
}

/* `self` is contiguous, and the rule's axis has been checked. */
static dv_tensor *apply(dv_scope *scope, dv_tensor *self, int64_t dim, map_rule rule,
                        bool adjoint) {
    int64_t from = adjoint ? rule.axis.count : rule.axis.length;
    int64_t to = adjoint ? rule.axis.length : rule.axis.count;
    dv_geometry geometry = dv_geometry_of(self);
    if (!DV_REQUIRE(scope, dim >= 0 && dim < geometry.rank && geometry.sizes[dim] == from,
                    "dimension %" PRId64 " of %s must have size %" PRId64, dim,
                    dv_describe(self).text, from) ||
        !DV_REQUIRE(scope, rule.axis.length > 0, "a spatial dimension is empty"))
        return NULL;
    geometry.sizes[dim] = to;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_geometry_shape(&geometry));
    line_map map;
    if (dv_numel(result) == 0 || !build_map(scope, rule, adjoint, &map))
        return result;
    const int64_t *inputs = copied_inputs(scope, &map, to);
    if (inputs) {
        dv_access_rows(scope, DV_READ, self, dim, inputs, result);
        return result;
    }

    int64_t width = 1, element_size = (int64_t)dv_dtype_size(dv_dtype_of(self));
    for (int64_t inner = dim + 1; inner < geometry.rank; inner++)
        width *= geometry.sizes[inner];
    double *sums = dv_scratch(scope, to * width, sizeof *sums);
    const char *source = dv_data(self);
    char *target = dv_data(result);
    for (int64_t i = 0, blocks = dv_numel(result) / (to * width); sums && i < blocks; i++)
        map_block[dv_dtype_of(self)](&map, source + i * from * width * element_size, width, sums,
                                     target + i * to * width * element_size, to * width);
    return result;
}

/* ---- Sliding averages ---- */

typedef struct {
    bool counts_padding;
    dv_scalar divisor;
} averaging;

/* The last window may reach past the padding, and that part is never counted. */
static void add_sliding_row(line_map *map, int64_t output, const void *context) {
    const averaging *how = context;
    const dv_window_axis *axis = &map->axis;
    dv_range taps = dv_taps_inside(axis, output);
    int64_t origin = dv_tap_position(axis, output, 0);
    int64_t room = axis->length + axis->padding - origin;
    int64_t divisor = taps.end - taps.first;
    if (how->divisor.kind != DV_SCALAR_NONE)
        divisor = dv_scalar_to_int(how->divisor);
    else if (how->counts_padding)
        divisor = room < axis->kernel ? room : axis->kernel;
    add_average(map, output, (dv_range){origin + taps.first, origin + taps.end}, divisor);
}

dv_tensor *dv_average_along_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, int64_t length,
                                int64_t count, int64_t kernel_size, int64_t stride, int64_t padding,
                                bool count_include_pad, dv_scalar divisor, bool adjoint) {
    dv_window_axis axis = {length, count, kernel_size, stride, padding, 1};
    if (!dv_check_window_axis(scope, axis) ||
        !DV_REQUIRE(scope, divisor.kind == DV_SCALAR_NONE || dv_scalar_to_int(divisor) != 0,
                    "the divisor cannot be zero"))
        return NULL;
    averaging how = {count_include_pad, divisor};
    map_rule rule = {axis, kernel_size < length ? kernel_size : length, add_sliding_row, &how};
    return apply(scope, self, dim, rule, adjoint);
}

/* ---- Interpolation ---- */

typedef struct {
    bool aligns_corners;
    double scale; /* outputs per input; the ratio of the sizes unless it is positive */
} sampling;

/* Where the centre of an output lies, in units in which the inputs' centres are whole numbers. Far
 * past the end, only the last input counts, so the result is kept small enough to convert. */
static double centre_of(const dv_window_axis *axis, int64_t output, const sampling *how) {
    if (how->aligns_corners)
        return output == 0 ? 0 : (double)(output * (axis->length - 1)) / (double)(axis->count - 1);
    double centre = (double)output + 0.5;
    centre =
        how->scale > 0 ? centre / how->scale : centre * (double)axis->length / (double)axis->count;
    return fmin(centre - 0.5, (double)axis->length + 1);
}

static void add_nearest_row(line_map *map, int64_t output, const void *context) {
    const sampling *how = context;
    int64_t input = output * map->axis.length / map->axis.count;
    if (how->scale > 0) {
        /* A scale such as 1.1 is rounded, and must not push 33 / 1.1 below 30. */
        double position = (double)output / how->scale * (1 + 2 * DBL_EPSILON);
        input = (int64_t)fmin(position, (double)map->axis.length);
    }
    add_term(map, output, input, 1);
}

static void add_exact_nearest_row(line_map *map, int64_t output, const void *context) {
    double position = centre_of(&map->axis, output, context) + 0.5;
    add_term(map, output, (int64_t)(position * (1 + 2 * DBL_EPSILON)), 1);
}

/* As in PyTorch, a dimension that keeps its size is copied, whatever the scale. */
static void add_linear_row(line_map *map, int64_t output, const void *context) {
    bool is_copy = map->axis.count == map->axis.length;
    double centre = is_copy ? (double)output : fmax(centre_of(&map->axis, output, context), 0);
    int64_t left = (int64_t)centre;
    double fraction = centre - (double)left;
    add_term(map, output, left, 1 - fraction);
    add_term(map, output, left + 1, fraction);
}

/* How many inputs lie between two outputs. */
static double spacing_of(const dv_window_axis *axis, const sampling *how) {
    if (how->aligns_corners)
        return axis->count > 1 ? (double)(axis->length - 1) / (double)(axis->count - 1) : 0;
    return how->scale > 0 ? 1 / how->scale : (double)axis->length / fmax((double)axis->count, 1);
}

/* A triangle as wide as the outputs are apart, so that shrinking an image skips no input. */
static void add_antialiased_row(line_map *map, int64_t output, const void *context) {
    if (map->axis.count == map->axis.length) {
        add_term(map, output, output, 1);
        return;
    }
    double spacing = spacing_of(&map->axis, context), radius = fmax(spacing, 1);
    double centre = spacing * ((double)output + 0.5) - 0.5, length = (double)map->axis.length;
    int64_t first = (int64_t)fmin(fmax(ceil(centre - radius), 0), length);
    int64_t end = (int64_t)fmin(ceil(centre + radius), length), first_term = map->term_count;
    double total = 0;
    for (int64_t input = first; input < end; input++) {
        double weight = fmax(1 - fabs((double)input - centre) / radius, 0);
        add_term(map, output, input, weight);
        total += weight;
    }
    for (int64_t i = first_term; i < map->term_count; i++)
        map->terms[i].weight /= total;
}

/* Keys' kernel: the piecewise cubic that is 1 at 0 and 0 at 1 and 2, with slope -3/4 at 1. */
static double cubic_weight(double distance) {
    const double slope = -0.75;
    if (distance <= 1)
        return (distance - 1) * ((slope + 2) * distance * distance - distance - 1);
    return slope * (distance - 1) * (distance - 2) * (distance - 2);
}

static void add_cubic_row(line_map *map, int64_t output, const void *context) {
    double centre = centre_of(&map->axis, output, context);
    int64_t left = (int64_t)floor(centre);
    for (int64_t input = left - 1; input <= left + 2; input++)
        add_term(map, output, input, cubic_weight(fabs(centre - (double)input)));
}

static void add_area_row(line_map *map, int64_t output, const void *context) {
    (void)context;
    dv_range inputs = dv_adaptive_window(map->axis.length, map->axis.count, output);
    add_average(map, output, inputs, inputs.end - inputs.first);
}

dv_tensor *dv_interpolate_along_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, int64_t length,
                                    int64_t count, const char *mode, bool align_corners,
                                    double scale, bool adjoint) {
    dv_window_axis axis = {length, count, .kernel = 1, .stride = 1, .dilation = 1};
    if (!dv_check_window_axis(scope, axis))
        return NULL;
    sampling how = {align_corners, scale};
    int64_t widest = (int64_t)fmin(2 * spacing_of(&axis, &how) + 4, (double)length);
    const struct {
        const char *name;
        int64_t most_terms;
        row_function *add_row;
    } modes[] = {
        {"nearest", 1, add_nearest_row}, {"nearest-exact", 1, add_exact_nearest_row},
        {"linear", 2, add_linear_row},   {"antialiased", widest, add_antialiased_row},
        {"cubic", 4, add_cubic_row},     {"area", count > 0 ? length / count + 2 : 0, add_area_row},
    };
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(mode, modes[i].name) == 0)
            return apply(scope, self, dim,
                         (map_rule){axis, modes[i].most_terms, modes[i].add_row, &how}, adjoint);
    return DV_REJECT(scope, "'%s' is not a mode of interpolation", mode);
}
