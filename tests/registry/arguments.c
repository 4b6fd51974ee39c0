#include "arguments.h"

#include <derivc/derivc.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define ONE_OF(scope, items) ((items)[choose(scope, sizeof(items) / sizeof *(items))])

enum { LONGEST_LIST = DV_MAX_RANK + 2 };

int64_t choose(dv_scope *scope, int64_t count) {
    return (int64_t)(dv_random_bits(scope) % (uint64_t)count);
}

static bool is_list(const dv_parameter *parameter) {
    return parameter->flags & DV_PARAMETER_LIST;
}

dv_tensors tensors_in(const dv_parameter *parameter, const dv_value *value) {
    if (parameter->kind != DV_KIND_TENSOR)
        return DV_EMPTY(dv_tensors);
    if (!is_list(parameter))
        return (dv_tensors){&value->tensor, 1};
    return value->tensors.items && value->tensors.count > 0 ? value->tensors : DV_EMPTY(dv_tensors);
}

/* ---- Numbers ---- */

static int64_t huge_integer(dv_scope *scope) {
    static const int64_t sizes[] = {INT32_MAX,        INT64_C(1) << 31, INT64_C(1) << 32,
                                    INT64_C(1) << 40, INT64_C(1) << 58, INT64_C(1) << 62,
                                    INT64_MAX - 1,    INT64_MAX};
    return ONE_OF(scope, sizes);
}

static int64_t arbitrary_integer(dv_scope *scope) {
    switch (choose(scope, 8)) {
    case 0:
    case 1:
        return huge_integer(scope);
    case 2:
        return -huge_integer(scope) - choose(scope, 2);
    case 3:
        return choose(scope, 41) - 20;
    default:
        return choose(scope, 8) - 3;
    }
}

static double arbitrary_real(dv_scope *scope) {
    static const double reals[] = {0,      -0.0, 1,      -1,      0.5,      2,         -2.5,
                                   1e-320, 1e9,  0x1p63, DBL_MAX, INFINITY, -INFINITY, NAN};
    return ONE_OF(scope, reals);
}

static dv_scalar arbitrary_scalar(dv_scope *scope) {
    switch (choose(scope, 10)) {
    case 0:
        return DV_NO_VALUE;
    case 1:
        return dv_bool(choose(scope, 2));
    case 2:
        return dv_complex_scalar(arbitrary_real(scope), 1);
    case 3:
    case 4:
    case 5:
        return dv_float(arbitrary_real(scope));
    default:
        return dv_int(arbitrary_integer(scope));
    }
}

static dv_dtype valid_dtype(dv_scope *scope) {
    return (dv_dtype)(DV_BOOL + choose(scope, DV_DTYPE_COUNT - DV_BOOL));
}

/* ---- Tensors ---- */

/* A tensor that cannot be made is NULL, which is one more wrong argument. */
static dv_tensor *made(dv_scope *child, dv_tensor *tensor) {
    tensor = dv_keep(child, tensor);
    dv_scope_reset(child);
    dv_scope_close(child);
    return tensor;
}

static dv_tensor *filled(dv_scope *scope, dv_ints shape, dv_dtype dtype) {
    dv_scope *child = dv_scope_open(scope);
    bool is_wild = choose(scope, 4) == 0;
    bool is_inexact = dtype >= DV_FLOAT32;
    dv_tensor *values = dv_new_tensor(child, is_inexact ? DV_FLOAT64 : DV_INT64, shape);
    for (int64_t i = 0; i < dv_numel(values); i++) {
        bool is_odd = is_wild && choose(scope, 2);
        if (is_inexact)
            ((double *)dv_data(values))[i] =
                is_odd ? arbitrary_real(scope) : (double)choose(scope, 2000) / 1000 - 0.5;
        else
            ((int64_t *)dv_data(values))[i] = is_odd ? arbitrary_integer(scope) : choose(scope, 2);
    }
    return made(child, dv_packed(child, values, dtype));
}

static dv_tensor *arbitrary_tensor(dv_scope *scope) {
    int64_t sizes[DV_MAX_RANK];
    int64_t rank = choose(scope, 12) ? choose(scope, 5) : DV_MAX_RANK - choose(scope, 2);
    for (int64_t dim = 0; dim < rank; dim++)
        sizes[dim] = rank > 4 && dim < rank - 2 ? 1 : choose(scope, 4);
    return filled(scope, (dv_ints){sizes, rank},
                  choose(scope, 2) ? DV_FLOAT64 : valid_dtype(scope));
}

/* A huge size comes with an empty one, since any other such tensor is right to take for ever. */
static dv_tensor *with_other_shape(dv_scope *scope, const dv_tensor *tensor) {
    int64_t sizes[DV_MAX_RANK + 1] = {1};
    dv_ints old = dv_shape(tensor);
    for (int64_t dim = 0; dim < old.count; dim++)
        sizes[1 + dim] = old.items[dim];
    int64_t change = old.count == 0 ? 0 : choose(scope, 7);
    int64_t *size = &sizes[1 + choose(scope, old.count ? old.count : 1)];
    dv_ints shape = {sizes + 1, old.count};
    if (change == 0) {
        shape = (dv_ints){sizes, old.count + 1};
    } else if (change == 1) {
        shape = (dv_ints){sizes + 2, old.count - 1};
    } else if (change == 2) {
        *size = huge_integer(scope);
        sizes[1 + choose(scope, old.count)] = 0;
    } else {
        *size = change == 3 ? 0 : change == 4 ? 1 : *size + (change == 5 ? 1 : -1);
    }
    return filled(scope, shape, dv_dtype_of(tensor));
}

static dv_tensor *with_other_layout(dv_scope *scope, dv_tensor *tensor) {
    dv_scope *child = dv_scope_open(scope);
    switch (choose(scope, 4)) {
    case 0:
        return made(child, dv_symbolic_zero(child, dv_dtype_of(tensor), dv_shape(tensor)));
    case 1:
        return made(child, dv_to_sparse(child, tensor));
    case 2:
        return made(child, dv_expand(child, filled(child, DV_EMPTY(dv_ints), dv_dtype_of(tensor)),
                                     dv_shape(tensor)));
    default:
        tensor = dv_clone(child, dv_transpose(child, tensor, 0, -1));
        return made(child, dv_transpose(child, tensor, 0, -1));
    }
}

static dv_tensor *altered_tensor(dv_scope *scope, dv_tensor *tensor) {
    int64_t change = choose(scope, 16);
    if (change == 0)
        return choose(scope, 2) ? DV_NONE : NULL;
    if (change == 1 || !tensor || tensor == DV_NONE)
        return arbitrary_tensor(scope);
    if (change < 5)
        return filled(scope, dv_shape(tensor), valid_dtype(scope));
    if (change < 7)
        return filled(scope, dv_shape(tensor), dv_dtype_of(tensor));
    return change < 10 ? with_other_layout(scope, tensor) : with_other_shape(scope, tensor);
}

/* ---- Values ---- */

static dv_value arbitrary_item(dv_scope *scope, dv_kind kind, dv_value old) {
    static const char *const strings[] = {NULL,    "",        "%s%n", "none", "tanh",     "floor",
                                          "trunc", "ortho",   "U",    "r",    "complete", "nearest",
                                          "sum",   "forward", "same", "fro",  "nuc"};
    switch (kind) {
    case DV_KIND_TENSOR:
        return (dv_value){.tensor = altered_tensor(scope, old.tensor)};
    case DV_KIND_INT:
        return (dv_value){.integer = arbitrary_integer(scope)};
    case DV_KIND_FLOAT:
        return (dv_value){.real = arbitrary_real(scope)};
    case DV_KIND_BOOL:
        return (dv_value){.boolean = choose(scope, 2)};
    case DV_KIND_STRING:
        return (dv_value){.string = ONE_OF(scope, strings)};
    case DV_KIND_DTYPE:
        return (dv_value){.dtype = (dv_dtype)choose(scope, DV_DTYPE_COUNT + 2)};
    default:
        return (dv_value){.scalar = arbitrary_scalar(scope)};
    }
}

static void store_item(dv_scope *scope, dv_kind kind, void *items, int64_t index, dv_value old) {
    dv_value item = arbitrary_item(scope, kind, old);
    if (kind == DV_KIND_TENSOR)
        ((dv_tensor **)items)[index] = item.tensor;
    else if (kind == DV_KIND_BOOL)
        ((bool *)items)[index] = item.boolean;
    else if (kind == DV_KIND_FLOAT)
        ((double *)items)[index] = item.real;
    else if (kind == DV_KIND_SCALAR)
        ((dv_scalar *)items)[index] = item.scalar;
    else
        ((int64_t *)items)[index] = item.integer;
}

/* The items fill a tensor of their own, so that a sanitizer sees any read past them. */
static dv_value altered_list(dv_scope *scope, dv_kind kind, dv_ints old) {
    static const dv_ints broken[] = {{NULL, -1}, {NULL, -1}, {NULL, 0}, {NULL, 2}, {NULL, -5}};
    if (choose(scope, 8) == 0)
        return (dv_value){.ints = ONE_OF(scope, broken)};
    int64_t kept = old.items && old.count > 0 ? old.count : 0;
    int64_t count = kept > 0 ? kept : 1 + choose(scope, 3);
    if (choose(scope, 4) == 0)
        count =
            choose(scope, 4) ? count - 1 + 2 * choose(scope, 2) : choose(scope, LONGEST_LIST + 1);
    int64_t size = kind == DV_KIND_BOOL ? sizeof(bool) : sizeof(int64_t);
    if (kind == DV_KIND_SCALAR)
        size = sizeof(dv_scalar);
    char *items = dv_data(dv_new_zeroed(scope, DV_UINT8, DV_SHAPE(count * size)));
    for (int64_t byte = 0; kept > 0 && byte < count * size; byte++)
        items[byte] = ((const char *)old.items)[byte % (kept * size)];
    int64_t changed = choose(scope, count + 1);
    for (int64_t i = 0; i < count; i++)
        if (kept == 0 || i == changed || (changed == count && count == kept))
            store_item(
                scope, kind, items, i,
                (dv_value){.tensor = kind == DV_KIND_TENSOR ? ((dv_tensor **)items)[i] : NULL});
    return (dv_value){.ints = {(const int64_t *)items, count}};
}

static dv_kind stored_kind(const dv_parameter *parameter) {
    bool is_number = parameter->kind >= DV_KIND_INT && parameter->kind <= DV_KIND_BOOL;
    bool is_boxed = is_number && (parameter->flags & DV_PARAMETER_OPTIONAL) && !is_list(parameter);
    return is_boxed ? DV_KIND_SCALAR : parameter->kind;
}

dv_value altered_value(dv_scope *scope, const dv_parameter *parameter, dv_value value) {
    return is_list(parameter) ? altered_list(scope, parameter->kind, value.ints)
                              : arbitrary_item(scope, stored_kind(parameter), value);
}

dv_value arbitrary_value(dv_scope *scope, const dv_parameter *parameter) {
    if ((parameter->flags & DV_PARAMETER_HAS_DEFAULT) && choose(scope, 3))
        return parameter->default_value;
    return altered_value(scope, parameter, (dv_value){0});
}

/* ---- Printing ---- */

static void print_value(const dv_parameter *parameter, const dv_value *value) {
    dv_tensors tensors = tensors_in(parameter, value);
    for (int64_t i = 0; i < tensors.count; i++)
        printf("%s%s/%s ", dv_is_sparse(tensors.items[i]) ? "sparse " : "",
               dv_describe(tensors.items[i]).text,
               dv_describe_ints(dv_strides(tensors.items[i])).text);
    dv_kind kind = stored_kind(parameter);
    if (is_list(parameter) && kind == DV_KIND_INT && value->ints.items)
        printf("%s", dv_describe_ints(value->ints).text);
    else if (is_list(parameter))
        printf("(%" PRId64 " items)", value->ints.count);
    else if (kind == DV_KIND_INT || (kind == DV_KIND_SCALAR && value->scalar.kind == DV_SCALAR_INT))
        printf("%" PRId64, kind == DV_KIND_INT ? value->integer : value->scalar.integer);
    else if (kind == DV_KIND_FLOAT || (kind == DV_KIND_SCALAR && value->scalar.kind))
        printf("%g", kind == DV_KIND_FLOAT ? value->real : dv_scalar_to_float(value->scalar));
    else if (kind == DV_KIND_BOOL || kind == DV_KIND_DTYPE)
        printf("%d", kind == DV_KIND_BOOL ? value->boolean : (int)value->dtype);
    else if (kind == DV_KIND_STRING && value->string)
        printf("\"%s\"", value->string);
}

void print_call(const dv_schema *schema, const dv_value *arguments) {
    printf("%s(", schema->name);
    for (int i = 0; i < schema->parameter_count; i++) {
        printf("%s%s=", i ? ", " : "", schema->parameters[i].name);
        print_value(&schema->parameters[i], &arguments[i]);
    }
    printf(")\n");
    (void)fflush(stdout);
}
