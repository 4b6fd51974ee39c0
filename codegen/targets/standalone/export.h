/* An op with a `standalone:` key, on its way to plain C. */
#ifndef DERIVC_TARGETS_STANDALONE_EXPORT_H
#define DERIVC_TARGETS_STANDALONE_EXPORT_H

#include "nest/code.h"
#include "nest/linear.h"
#include "trace/trace.h"

/* X(NAME, what `derivatives:` calls it, and what follows the op's name in C) */
#define PRODUCTS(X)                       \
    X(VALUE, "")                          \
    X(VJP, "vjp")                         \
    X(JVP, "jvp")                         \
    X(JACOBIAN, "jacobian")               \
    X(HESSIAN, "hessian")                 \
    X(SPARSE_JACOBIAN, "sparse_jacobian") \
    X(SPARSE_HESSIAN, "sparse_hessian")

typedef enum {
#define ENUMERATE(NAME, word) PRODUCT_##NAME,
    PRODUCTS(ENUMERATE)
#undef ENUMERATE
        PRODUCT_COUNT
} Product;

extern const char *const product_names[PRODUCT_COUNT];

typedef enum {
    PORT_NUMBER,
    PORT_TENSOR,
    PORT_RESULT,
    PORT_RESULT_GRADIENT,
    PORT_GRADIENT,
    PORT_TANGENT,
    PORT_RESULT_TANGENT,
    PORT_MATRIX,
} PortKind;

/* A parameter of a C function. */
typedef struct {
    PortKind kind;
    const char *name;
    Dtype dtype;
    Shape shape;
    int parameter; /* of the op, for one of its arguments */
} Port;

typedef VECTOR(Port) Ports;

/* Compressed columns. */
typedef struct {
    Ints starts;
    Ints rows;
} Pattern;

typedef struct {
    Op *op;
    Span span; /* of its key */
    const char *c_name;
    Dtype dtype;
    Mask products;
    bool is_for_casadi;
    bool may_unroll;
    const Yaml **fixed; /* for each parameter; NULL where it is a port or has its default */
    Ports arguments;
    Ints wrt; /* positions among those */

    /* Once it is compiled. */
    Ports results;
    int64_t rows, columns; /* of its Jacobian */
    Pattern patterns[PRODUCT_COUNT];
    int64_t work_bytes;
    Tracer tracer;
} Export;

typedef VECTOR(Export *) Exports;

/* ---- settings.c ---- */

/* NULL if the op has no such key, or after reporting what is wrong with it. */
Export *read_export(Spec *spec, Op *op);
bool read_real(const Yaml *yaml, double *value);
/* What a parameter that is no port is compiled with. */
Datum fixed_datum(Tracer *tracer, const Export *export, int parameter);

/* ---- ports.c ---- */

/* The parameters of the function, but for `work`. Those that it reads come first. */
Ports ports_of(Arena *arena, const Export *export, Product product);
const char *element_type(Dtype dtype);
const char *function_name(Arena *arena, const Export *export, Product product);
/* The name of one of the op's macros. */
const char *macro_name(Arena *arena, const Export *export, const char *suffix);
/* The head of the function. A definition also says that its arrays do not overlap. */
void print_prototype(Writer *writer, const Export *export, Product product, bool is_definition);

static inline bool is_written(const Port *port) {
    return port->kind == PORT_RESULT || port->kind == PORT_GRADIENT ||
           port->kind >= PORT_RESULT_TANGENT;
}

static inline bool is_hessian(Product product) {
    return product == PRODUCT_HESSIAN || product == PRODUCT_SPARSE_HESSIAN;
}

static inline bool is_sparse(Product product) {
    return product >= PRODUCT_SPARSE_JACOBIAN;
}

/* ---- function.c ---- */

/* One try at one function. */
typedef struct {
    Export *export;
    Product product;
    Tracer *tracer;
    Trace trace;    /* for a Hessian, of the gradients */
    Tensors values; /* the op's results */
    Ports ports;
    Outputs outputs;
    Scalar *status;
    Sequence *body;
    Coefficients coefficients; /* of its matrix, by seeds that are rows */
} Job;

/* Writes the definitions of all its functions. False after reporting why it cannot. */
bool compile_export(Export *export, Printer *printer, Writer *writer);
/* Runs the op on the function's arguments. */
void trace_export(Job *job);
/* A tensor that the function reads through a parameter of that name. */
Tensor *input_tensor(Tracer *tracer, const char *name, Dtype dtype, Shape shape);
Memory *output_memory(Tracer *tracer, const Port *port);
/* The tensor goes to the next port that is written. */
void add_output_tensor(Job *job, Tensor *tensor);

/* ---- matrix.c ---- */

/* These take a Job whose op is traced. The first finds its `coefficients`, without their values. */
void find_matrix_pattern(Job *job);
void build_flat_matrix(Job *job);
void build_matrix_in_loops(Job *job);
Pattern compress(Arena *arena, const Export *export, Product product, Coefficients coefficients);

/* ---- header.c, tests.c and casadi.c ---- */

/* `more` is declarations to end it with. */
void print_standalone_header(Writer *writer, const char *name, Exports exports, const char *more);
const char *pattern_name(Arena *arena, const Export *export, Product product, const char *part);
/* An array, with its initialiser. */
void print_integers(Writer *writer, const char *declaration, Ints integers);
void print_patterns(Writer *writer, const Export *export);
void print_standalone_tests(Writer *writer, const char *name, Exports exports);
/* The names that its external function takes in C, if it has one. */
Strings names_for_casadi(Arena *arena, const Export *export);
/* Adds the functions that CasADi's call. Both are false after reporting what it cannot take. */
bool prepare_for_casadi(Spec *spec, Export *export);
bool has_results_for_casadi(Spec *spec, const Export *export);
void print_for_casadi(Writer *header, Writer *source, const char *name, Exports exports);

#endif
