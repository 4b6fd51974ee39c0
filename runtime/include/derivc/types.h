/* The values that ops take and return. */
#ifndef DERIVC_TYPES_H
#define DERIVC_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of these headers, as in `#if DV_VERSION >= DV_MAKE_VERSION(0, 1, 0)`. */
#define DV_MAKE_VERSION(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))
#define DV_VERSION DV_MAKE_VERSION(0, 1, 0)

#ifdef __cplusplus
#define DV_BEGIN_DECLARATIONS extern "C" {
#define DV_END_DECLARATIONS }
#else
#define DV_BEGIN_DECLARATIONS
#define DV_END_DECLARATIONS
#endif

#define DV_API __attribute__((visibility("default")))
#define DV_MUST_CHECK __attribute__((warn_unused_result))

DV_BEGIN_DECLARATIONS

/* The DV_VERSION of the library that is running. */
DV_API int dv_version(void);

/* Opaque handles. */
typedef struct dv_scope dv_scope;
typedef struct dv_tensor dv_tensor;

/* What a call that can fail returns; dv_scope_error has the message. */
typedef enum {
    DV_OK,
    DV_ERROR_ARGUMENT,    /* a wrong shape, dtype, dimension, index or option */
    DV_ERROR_AUTOGRAD,    /* a freed graph, a saved tensor that changed, a missing derivative */
    DV_ERROR_UNSUPPORTED, /* valid, but not implemented */
    DV_ERROR_MEMORY,
    DV_ERROR_FILE, /* it cannot be read or written, or its contents are damaged */
} dv_status;

/* The most dimensions that a tensor can have. */
enum { DV_MAX_RANK = 16 };

/* A real part and then an imaginary part, as in C++'s std::complex. */
__extension__ typedef float _Complex dv_complex64;
__extension__ typedef double _Complex dv_complex128;

/* The dtypes, each as X(enumerator, name, C type). */
#define DV_DTYPES(X)                           \
    X(DV_BOOL, bool, bool)                     \
    X(DV_UINT8, uint8, uint8_t)                \
    X(DV_INT32, int32, int32_t)                \
    X(DV_INT64, int64, int64_t)                \
    X(DV_FLOAT32, float32, float)              \
    X(DV_FLOAT64, float64, double)             \
    X(DV_COMPLEX64, complex64, float _Complex) \
    X(DV_COMPLEX128, complex128, double _Complex)

/* The type of a tensor's elements: one of DV_DTYPES. */
typedef enum {
    DV_NO_DTYPE, /* an omitted `ScalarType?` */
#define DV_ENUMERATE(enumerator, name, type) enumerator,
    DV_DTYPES(DV_ENUMERATE)
#undef DV_ENUMERATE
        DV_DTYPE_COUNT
} dv_dtype;

/* "float32" and so on; "none" for anything that is not a dtype. */
DV_API const char *dv_dtype_name(dv_dtype dtype);
/* Bytes per element; 0 for anything that is not a dtype. */
DV_API size_t dv_dtype_size(dv_dtype dtype);

/* The `reduction` argument of the losses. */
enum { DV_REDUCTION_NONE, DV_REDUCTION_MEAN, DV_REDUCTION_SUM };

/* An omitted `Tensor?`, or a gradient that does not exist. NULL always means failure. */
DV_API extern dv_tensor dv_none_tensor;
#define DV_NONE (&dv_none_tensor)

/* A list is a struct of `items` and their `count`, and borrows the items. A count of -1 is an
 * omitted optional list. */
#define DV_DECLARE_LIST(name, type) \
    typedef struct {                \
        type const *items;          \
        int64_t count;              \
    } name

/* The lists that ops take and return. */
DV_DECLARE_LIST(dv_ints, int64_t);
DV_DECLARE_LIST(dv_floats, double);
DV_DECLARE_LIST(dv_bools, bool);
DV_DECLARE_LIST(dv_tensors, dv_tensor *);

/* A list of one or more items that lives until the end of the enclosing block, or in C++ of the
 * statement. Each item is evaluated once. */
#ifdef __cplusplus
#define DV_LIST(list, type, ...) (dv_list_of<list, type>({__VA_ARGS__}))
#define DV_LIST_OF_COUNT(list, count) (list{nullptr, count})
#else
#define DV_LIST(list, type, ...) \
    ((list){(type const[]){__VA_ARGS__}, sizeof((type const[]){__VA_ARGS__}) / sizeof(type)})
#define DV_LIST_OF_COUNT(list, count) ((list){NULL, count})
#endif

/* Lists of each type, as in DV_SHAPE(2, 3) or DV_TENSORS(x, y). They live as DV_LIST does. */
#define DV_INTS(...) DV_LIST(dv_ints, int64_t, __VA_ARGS__)
#define DV_FLOATS(...) DV_LIST(dv_floats, double, __VA_ARGS__)
#define DV_BOOLS(...) DV_LIST(dv_bools, bool, __VA_ARGS__)
#define DV_TENSORS(...) DV_LIST(dv_tensors, dv_tensor *, __VA_ARGS__)
#define DV_SHAPE(...) DV_INTS(__VA_ARGS__)

/* A list with no items, and an optional list that is left out. DV_EMPTY(dv_ints) is the shape of a
 * zero-dimensional tensor. */
#define DV_EMPTY(list) DV_LIST_OF_COUNT(list, 0)
#define DV_OMITTED(list) DV_LIST_OF_COUNT(list, -1)

/* What a dv_scalar holds. */
typedef enum {
    DV_SCALAR_NONE,
    DV_SCALAR_BOOL,
    DV_SCALAR_INT,
    DV_SCALAR_FLOAT,
    DV_SCALAR_COMPLEX,
} dv_scalar_kind;

/* A `Scalar`, or an optional `Scalar`, `int`, `float` or `bool`. Ops are also macros that wrap
 * these arguments in DV_SCALAR, so callers pass plain numbers, or DV_NO_VALUE to omit one. */
typedef struct {
    dv_scalar_kind kind;
    union {
        int64_t integer; /* DV_SCALAR_BOOL and DV_SCALAR_INT */
        double real;     /* DV_SCALAR_FLOAT and DV_SCALAR_COMPLEX */
    };
    double imaginary;
} dv_scalar;

/* A `Scalar[]`, as in DV_SCALARS(dv_int(1), dv_float(0.5)). */
DV_DECLARE_LIST(dv_scalars, dv_scalar);
#define DV_SCALARS(...) DV_LIST(dv_scalars, dv_scalar, __VA_ARGS__)

/* A dv_scalar of each kind. */
static inline dv_scalar dv_int(int64_t value) {
    dv_scalar scalar = {DV_SCALAR_INT, {value}, 0};
    return scalar;
}

static inline dv_scalar dv_bool(bool value) {
    dv_scalar scalar = {DV_SCALAR_BOOL, {value}, 0};
    return scalar;
}

static inline dv_scalar dv_float(double value) {
    dv_scalar scalar = {DV_SCALAR_FLOAT, {0}, 0};
    scalar.real = value;
    return scalar;
}

static inline dv_scalar dv_complex_scalar(double real, double imaginary) {
    dv_scalar scalar = {DV_SCALAR_COMPLEX, {0}, imaginary};
    scalar.real = real;
    return scalar;
}

static inline dv_scalar dv_scalar_of_complex(dv_complex128 value) {
    return dv_complex_scalar(__real__ value, __imag__ value);
}

static inline dv_scalar dv_no_value(void) {
    dv_scalar scalar = {DV_SCALAR_NONE, {0}, 0};
    return scalar;
}

/* An omitted optional number. */
#define DV_NO_VALUE dv_no_value()

static inline dv_scalar dv_same_scalar(dv_scalar value) {
    return value;
}

/* The dv_scalar for a number of any type, or for a dv_scalar. */
#ifdef __cplusplus
#define DV_SCALAR(value) dv_scalar_of(value)
#else
/* clang-format off */
#define DV_SCALAR(value)                            \
    _Generic((value),                               \
        dv_scalar: dv_same_scalar,                  \
        bool: dv_bool,                              \
        float: dv_float,                            \
        double: dv_float,                           \
        long double: dv_float,                      \
        float _Complex: dv_scalar_of_complex,       \
        double _Complex: dv_scalar_of_complex,      \
        long double _Complex: dv_scalar_of_complex, \
        default: dv_int)(value)
/* clang-format on */
#endif

DV_END_DECLARATIONS

#ifdef __cplusplus
extern "C++" {
template <class List, class Item, size_t count> inline List dv_list_of(const Item (&items)[count]) {
    return List{items, static_cast<int64_t>(count)};
}

/* clang-format off */
template <class Integer> inline dv_scalar dv_scalar_of(Integer value) { return dv_int(value); }
inline dv_scalar dv_scalar_of(dv_scalar value) { return value; }
inline dv_scalar dv_scalar_of(bool value) { return dv_bool(value); }
inline dv_scalar dv_scalar_of(float value) { return dv_float(value); }
inline dv_scalar dv_scalar_of(double value) { return dv_float(value); }
inline dv_scalar dv_scalar_of(long double value) { return dv_float(static_cast<double>(value)); }
inline dv_scalar dv_scalar_of(dv_complex64 value) { return dv_scalar_of_complex(value); }
inline dv_scalar dv_scalar_of(dv_complex128 value) { return dv_scalar_of_complex(value); }
/* clang-format on */
}
#endif

#endif
