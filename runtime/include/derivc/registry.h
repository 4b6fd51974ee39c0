/* Ops as data, for language bindings and tests. A program that calls neither dv_find_op nor
 * dv_op_at links only the ops that it uses. */
#ifndef DERIVC_REGISTRY_H
#define DERIVC_REGISTRY_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* One overload of an op. */
typedef struct dv_op dv_op;

/* One argument or result. An optional int, float or bool is held in `scalar`, an omitted string is
 * NULL, and a placement is ignored. */
typedef union {
    dv_scalar scalar;
    dv_tensor *tensor;
    int64_t integer;
    double real;
    bool boolean;
    const char *string;
    dv_dtype dtype;
    dv_tensors tensors;
    dv_ints ints;
    dv_floats floats;
    dv_bools bools;
    dv_scalars scalars;
} dv_value;

/* The type of a parameter, or of its items if it is a list. */
typedef enum {
    DV_KIND_TENSOR,
    DV_KIND_INT,
    DV_KIND_FLOAT,
    DV_KIND_BOOL,
    DV_KIND_SCALAR,
    DV_KIND_STRING,
    DV_KIND_DTYPE,
    DV_KIND_PLACEMENT, /* a Layout, Device, MemoryFormat, Generator or `pin_memory` */
} dv_kind;

/* The `flags` of a dv_parameter. */
typedef enum {
    DV_PARAMETER_OPTIONAL = 1 << 0,
    DV_PARAMETER_LIST = 1 << 1,           /* of tensors, ints, floats or bools */
    DV_PARAMETER_OPTIONAL_ITEMS = 1 << 2, /* `Tensor?[]` */
    DV_PARAMETER_KEYWORD_ONLY = 1 << 3,
    DV_PARAMETER_HAS_DEFAULT = 1 << 4,
    DV_PARAMETER_CONTIGUOUS = 1 << 5, /* the kernel gets a contiguous tensor */
    DV_PARAMETER_METADATA = 1 << 6,   /* the op reads only the tensor's shape and dtype */
    DV_PARAMETER_SPARSE = 1 << 7,     /* the op itself takes a sparse tensor */
} dv_parameter_flag;

/* A parameter or a return of a schema. */
typedef struct {
    const char *name;
    dv_kind kind;
    unsigned flags;
    unsigned dtypes;  /* bit `1 << dtype` for each that a tensor may have; 0 allows all */
    int fixed_length; /* the N of `int[N]`, to which a list of one is repeated; or 0 */
    dv_value default_value;
} dv_parameter;

/* The most parameters and returns of an op. */
enum { DV_MAX_PARAMETERS = 32, DV_MAX_RETURNS = 16 };

/* An op's signature. */
typedef struct {
    const char *name; /* "add.Tensor", "sin" */
    const dv_parameter *parameters;
    const dv_parameter *returns;
    int parameter_count;
    int return_count;
} dv_schema;

/* The op of that name, such as "add.Tensor"; NULL if there is none. */
DV_API const dv_op *dv_find_op(const char *name);
/* The ops in the order of their names; NULL past the last. */
DV_API const dv_op *dv_op_at(int64_t index);
/* The signature of an op. */
DV_API const dv_schema *dv_op_schema(const dv_op *op);

/* Runs an op on one value per parameter, and stores one per return, owned by the scope. On failure
 * the results are all zero bits: NULL tensors and empty lists. */
DV_API void dv_call(dv_scope *scope, const dv_op *op, const dv_value *arguments, dv_value *results);

DV_END_DECLARATIONS

#endif
