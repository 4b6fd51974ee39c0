#include "ops/reduction/lines.h"

#include "heap/tensor.h"
#include "loops/copy.h"

enum { SELF, RESULT, OTHER };

static dv_elements doubles_at(double *values) {
    return (dv_elements){(char *)values, sizeof *values, DV_FLOAT64};
}

static void load(double *target, const dv_iterator *line, int operand, dv_dtype dtype) {
    if (line->length > 0)
        dv_convert_elements(doubles_at(target),
                            (dv_elements){line->data[operand], line->step[operand], dtype},
                            line->length);
}

static void store(double *source, int64_t count, const dv_iterator *line, dv_dtype dtype) {
    dv_convert_elements((dv_elements){line->data[RESULT], line->step[RESULT], dtype},
                        doubles_at(source), count);
}

static dv_line new_line(dv_scope *scope, int64_t length, const void *options) {
    double *values = dv_scratch(scope, length + 1, 2 * sizeof *values);
    return (dv_line){values, values ? values + length : NULL, length, options};
}

static dv_tensor *swapped_with_last(dv_scope *scope, dv_tensor *tensor, int64_t dim) {
    dv_tensor *view = tensor ? dv_transpose_cpu(scope, tensor, dim, -1) : NULL;
    return view ? dv_packed(scope, view, dv_dtype_of(view)) : NULL;
}

static dv_tensor *map_each_line(dv_scope *scope, dv_tensor *self, dv_tensor *other, int64_t dim,
                                dv_line_map *map, const void *options) {
    dv_dtype dtype = dv_dtype_of(self);
    dv_tensor *result = dv_new_tensor(scope, dtype, dv_shape(self));
    if (!result || dv_numel(result) == 0)
        return result;
    dv_line line = new_line(scope, dv_line_length(self, dim), options);
    if (!line.values)
        return NULL;

    dv_iterator lines;
    dv_iterate_lines(&lines, dv_shape(self), DV_TENSORS(self, result, other ? other : self), dim);
    while (dv_next_run(&lines)) {
        load(line.values, &lines, SELF, dtype);
        if (other)
            load(line.other, &lines, OTHER, dv_dtype_of(other));
        map(line);
        store(line.values, line.length, &lines, dtype);
    }
    return result;
}

dv_tensor *dv_map_lines(dv_scope *scope, dv_tensor *self, dv_tensor *other, int64_t dim,
                        dv_line_map *map, const void *options) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_failed(scope) || (other && !DV_REQUIRE(scope, dv_has_shape(other, dv_shape(self)),
                                                  "%s and %s must have the same shape",
                                                  dv_describe(self).text, dv_describe(other).text)))
        return NULL;
    /* A long line across rows would touch a cache line for each element. */
    enum { MANY = 32 };
    if (dv_numel(self) == 0 || dv_line_length(self, dim) < MANY ||
        dv_lines_along(self, dim).inner < MANY)
        return map_each_line(scope, self, other, dim, map, options);
    self = swapped_with_last(scope, self, dim);
    other = swapped_with_last(scope, other, dim);
    if (dv_failed(scope))
        return NULL;
    return swapped_with_last(
        scope, map_each_line(scope, self, other, dv_rank(self) - 1, map, options), dim);
}

dv_tensor *dv_map_rows(dv_scope *scope, dv_tensor *self, const dv_row_method *method,
                       double option) {
    dv_geometry shape = dv_geometry_of(self);
    int64_t dim = dv_wrap_dim(scope, -1, shape.rank);
    if (method->reduces)
        shape.sizes[dim] = 1;
    dv_dtype dtype = dv_dtype_of(self);
    dv_tensor *rows = dv_packed(scope, self, dtype);
    dv_tensor *result = dv_new_tensor(scope, dtype, dv_geometry_shape(&shape));
    if (dv_failed(scope))
        return NULL;

    dv_line line = {0};
    dv_iterator row;
    dv_iterate_lines(&row, dv_shape(self), DV_TENSORS(rows, result), dim);
    while (dv_numel(result) > 0 && dv_next_run(&row)) {
        if (method->plain((dv_row){dtype, row.data[SELF], row.length, row.data[RESULT], option}))
            continue;
        line = line.values ? line : new_line(scope, row.length, &option);
        if (!line.values)
            return NULL;
        load(line.values, &row, SELF, dtype);
        method->careful(line);
        store(line.values, method->reduces ? 1 : line.length, &row, dtype);
    }
    return method->reduces ? dv_squeeze_cpu(scope, result, dim) : result;
}
