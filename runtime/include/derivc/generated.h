/* The contract between generated code and the runtime: this file and those in generated/. Unlike
 * the other headers, they change with DV_GENERATED_VERSION, so nothing that is written by hand
 * outside the runtime should include them.
 *
 * Masks have bit `i` for parameter `i`, or for return `i`, as their names say. */
#ifndef DERIVC_GENERATED_H
#define DERIVC_GENERATED_H

#include <derivc/autograd.h>
#include <derivc/kernel.h>
#include <derivc/registry.h>

#define DV_GENERATED_VERSION 5

#define DV_JOIN_VERSION(name, version) name##_##version
#define DV_VERSIONED(name, version) DV_JOIN_VERSION(name, version)

/* dv_call, for a project's ops. Its symbol holds the version, so that the loader refuses a shared
 * library which would misread their tables. */
#define dv_call_generated DV_VERSIONED(dv_call_generated, DV_GENERATED_VERSION)
DV_API void dv_call_generated(dv_scope *scope, const dv_op *op, const dv_value *arguments,
                              dv_value *results);

/* A generated function. It stores borrowed values in `out`, which starts as zero bits, may store
 * one tensor several times or pass on one from `in`, and leaves its temporaries in the scope: the
 * caller keeps what it wants and releases the rest. After an error it runs on harmlessly, or
 * returns early. */
typedef void dv_body(dv_scope *scope, const dv_value *in, dv_value *out);

/* Compiles a function for size. One that mostly calls others is no slower for it. */
#define DV_COMPACT __attribute__((cold))

/* A string in a table. A linker can drop it with the table, which it cannot do with a literal. */
#define DV_NAME(text) ((const char[]){text})

/* ---- Fusions ---- */

typedef enum { DV_BASELINE, DV_AVX2, DV_AVX512, DV_VECTOR_LEVELS } dv_vector_level;

/* Runs on `count` contiguous elements of its type. `operands` has the inputs, then the outputs; an
 * output may be the same memory as an input, but not overlap it otherwise. Values that are not
 * tensors are read from `in`. A float fusion has no scalar tail: `count` elements must fill whole
 * vectors of `16 << level` bytes. Nothing need be aligned. */
typedef void dv_fusion(dv_scope *scope, const dv_value *in, int64_t count, void *const *operands);

/* Lists the steps of a fusion over complex elements; see <derivc/generated/element.h>. */
typedef struct dv_complex_steps dv_complex_steps;
typedef void dv_complex_step_lister(dv_scope *scope, const dv_value *in, dv_complex_steps *steps);

enum { DV_MAX_STEPS = 96 };

/* Off x86-64 only the baseline is set. */
typedef struct {
    dv_fusion *float32[DV_VECTOR_LEVELS];
    dv_fusion *float64[DV_VECTOR_LEVELS];
    dv_fusion *int64; /* serves every integer dtype and bool; may be NULL */
    /* At most one of these is set, and serves both complex dtypes. */
    dv_complex_step_lister *complex_steps;
    dv_fusion *complex128;
} dv_fusions;

/* Every operand is converted to and from the fusion's type, so a bool is 0 or 1. An omitted
 * optional tensor is never used, but must be readable. */
typedef struct {
    dv_fusions fusions;
    uint8_t inputs[DV_MAX_OPERANDS]; /* positions in `in` */
    uint8_t input_count;
    uint8_t output_count;
    bool can_fail;
} dv_fused;

/* How an elementwise op chooses its dtype. The common dtype follows PyTorch's promotion over the
 * tensors that are not restricted to bool, and the Scalars; but a Scalar that has a number as its
 * default never turns bool into an integer. */
typedef enum {
    DV_PROMOTE_FLOAT,  /* the common dtype, or float32 if that is an integer or bool */
    DV_PROMOTE_COMMON, /* the common dtype */
    DV_PROMOTE_BOOL,   /* computes in the common dtype, and gives bool */
    DV_PROMOTE_FIRST,  /* the dtype of the first tensor, whose shape the others broadcast to */
} dv_promotion;

typedef struct {
    dv_fused kernel; /* `in` is the arguments */
    dv_promotion promotion;
    bool has_real_result; /* also where it computes in a complex dtype */
    /* The results are a symbolic zero if every parameter in one of these masks is. Ends at 0. */
    uint32_t linear_in[4];
} dv_elementwise;

/* ---- Runs of elementwise operations ---- */

typedef struct {
    bool is_bool;
    uint32_t sources; /* inputs that it surely depends on */
    /* A gradient is summed to the joint shape of these inputs; it is a symbolic zero if the bool at
     * `wanted` is false. */
    uint32_t summed_to;
    int wanted; /* -1 for always */
    /* A sum or a mean follows, over the dimensions at `dims`, or over all if that is -1. The output
     * may have its result already, with those dimensions kept. */
    int dims;
    bool is_reduced;
    bool is_mean;
    bool is_column; /* of a group over rows: it has a number for each */
    bool drops_row; /* and lacks the row's dimensions */
} dv_group_output;

/* Masks have a bit per position in `in`. */
typedef struct {
    dv_fused kernel;
    uint32_t numbers;      /* tensors, which must have one floating dtype */
    uint32_t conditions;   /* tensors that must be bool */
    uint32_t absent;       /* tensors that must be symbolic zeros */
    uint32_t required;     /* bools that must be true */
    uint32_t optional;     /* those that may be DV_NONE */
    uint32_t scalars;      /* they must be real */
    uint32_t shaping;      /* the fusion has the shape to which these broadcast */
    const uint32_t *spans; /* each must broadcast to that shape by itself */
    int span_count;
    const dv_group_output *outputs;
} dv_group;

/* Stores new tensors in `out`. False, with nothing done, if the inputs are not as the group needs,
 * or if an op on them would be recorded or have a tangent. */
DV_API bool dv_run_group(dv_scope *scope, const dv_group *group, const dv_value *in,
                         dv_tensor **out);

/* The same, and it may do the sums that follow, whose code a small program then need not link. */
DV_API bool dv_run_summing_group(dv_scope *scope, const dv_group *group, const dv_value *in,
                                 dv_tensor **out);

/* A group that also reduces rows, which are the last few dimensions of its shape. A column has that
 * shape with sizes of 1 in those. */
typedef struct {
    dv_group group;
    uint32_t columns;      /* tensors that must be columns */
    uint32_t dims;         /* lists that must be the row's dimensions */
    uint32_t shapes;       /* lists that must be the whole shape */
    const uint32_t *spans; /* each must broadcast to that shape together with a column */
    int span_count;
    int kept; /* the rows of memory that the fusion needs for itself */
} dv_row_group;

/* What the `operands` of such a group's fusion point into. Its `count` is the length of a row in
 * whole vectors, all of which it may read and write, except in a column. */
typedef struct {
    void *operands[DV_MAX_OPERANDS];
    int64_t steps[DV_MAX_OPERANDS]; /* from one row to the next, in elements */
    int64_t count;                  /* of rows */
    int64_t length;
    uint32_t summed; /* the operands that it adds to */
    const void *zeros;
    void *kept;
} dv_rows;

/* As dv_run_group. */
DV_API bool dv_run_row_group(dv_scope *scope, const dv_row_group *rows, const dv_value *in,
                             dv_tensor **out);

/* ---- Products that a fusion reads ---- */

/* Comes before the call of an op that is a product, whose elements may then be left unwritten. Up
 * to dv_finish_product they may be read only by ops and groups. The first fusion that does so
 * computes them as it goes. With `is_read_once`, that is of an elementwise op, and nothing else
 * will read them. A body that fails in between may just return. */
DV_API void dv_defer_product(dv_scope *scope, bool is_read_once);
DV_API void dv_finish_product(dv_scope *scope);

/* ---- Derivatives ---- */

/* What a node keeps of an argument or a result: masks of the parameters whose gradients need it.
 * Whatever is not a tensor is kept if either mask applies. */
typedef struct {
    uint32_t values_for;
    uint32_t metadata_for; /* a tensor with no storage is enough */
} dv_saved;

/* One fusion for the gradients of some inputs of an elementwise op, all in the result's shape. It
 * applies when nothing is recorded or carries a tangent, it has code for the gradients' dtype,
 * and each tensor that it reads, unless restricted to bool, has that dtype. For a complex one, so
 * must those of which only the metadata is saved. */
typedef struct {
    uint32_t computes; /* parameters; the kernel's outputs, in order */
    dv_fused kernel;   /* `in` is that of the backward function */
} dv_fused_backward;

typedef enum {
    /* `tangent` takes the arguments, the results, and then per parameter its tangent: a symbolic
     * zero of its shape if it has none, DV_NONE if it is DV_NONE. It stores one per return. */
    DV_TANGENT_WRITTEN,
    /* The op itself, on the tangents of its differentiable inputs. */
    DV_TANGENT_LINEAR,
    /* The Jacobians are diagonal, so on real numbers each is its own transpose: the sum, over the
     * inputs with a tangent, of the input's gradient with that tangent as `grad`. Complex calls
     * take the first rule if there is a `tangent`, and else the last. */
    DV_TANGENT_DIAGONAL,
    /* The backward function is run on a dummy gradient, and differentiated with respect to it: for
     * formulas that could not be transposed at build time. */
    DV_TANGENT_TRANSPOSED,
} dv_tangent_rule;

/* Where a formula stands in the spec. */
typedef struct {
    const char *file;
    int line;
} dv_place;

/* Kept apart from the code, so that moving a line of the spec recompiles one table. */
typedef struct {
    dv_place entry;
    /* Lines of the entry's file, per parameter and per return: its own where it has no formula. */
    const int *gradients;
    const int *tangents;
    /* An op with no entry that the backward function differentiates through, or NULL. */
    const char *first_order_because_of;
} dv_origin;

/* The tensors that some ops of a region would have saved, had each been a node of its own. A
 * backward pass would run those ops if it starts from one of `outputs` and wants the gradient of
 * one of `inputs`. It would read their tensors if it wants that of one of `reads_for`. `positions`
 * says which of the arguments, and then the results, the region's node keeps in their place. */
typedef struct {
    uint32_t outputs;
    uint32_t inputs;
    uint32_t reads_for;
    uint64_t positions;
} dv_use;

enum { DV_MAX_USES = 32 };

/* Lets the one node of a region behave as the nodes of its ops would. */
typedef struct {
    const uint32_t *sources; /* per return: the parameters that can make it require grad */
    const dv_use *uses;
    int use_count;
    /* For a region in which one return feeds later ones, as `c` does in `h = tanh(c)`; else both
     * are NULL. `dependents` has, per return, those that it feeds. `stages` is `backward` cut at
     * each such return `i`. There `i` also counts as parameter `parameter_count + i`, as it does in
     * `saved` and in `uses`, and that parameter's gradient is what comes back from its dependents.
     * The pass goes on from `i` with only the gradient that `stages` is given for it. */
    const uint32_t *dependents;
    dv_body *stages;
} dv_region_info;

typedef struct {
    const char *node_name;
    const dv_origin *origin;
    /* Parameters with a formula, and those declared `non_differentiable`. Asking for the gradient
     * or the tangent through any other is an error. */
    uint32_t inputs;
    uint32_t ignored_inputs;
    /* Those of `inputs` whose formula is `not_implemented`. They can have no tangent either. */
    uint32_t unimplemented_inputs;
    uint32_t outputs;      /* the differentiable returns */
    const dv_saved *saved; /* per parameter, then per return */

    /* Takes the arguments and the results, as far as they were saved; then per return its gradient,
     * a symbolic zero of its shape if none arrived; then a dv_bools that says per parameter whether
     * its gradient is wanted; then the sums for dv_offer_sum. Stores a gradient or a list of them
     * per parameter: NULL, DV_NONE and an empty list are zero. The engine undoes broadcasting and
     * casts. NULL if `inputs` is 0. */
    dv_body *backward;
    uint32_t summed_inputs;       /* those for which it may call dv_offer_sum */
    const dv_region_info *region; /* or NULL */
    /* One fusion for each input alone, then one for all of them together if there are several. The
     * gradients of `passed_inputs` are `grad` itself, and are in no fusion. */
    const dv_fused_backward *fused;
    int fused_count;
    uint32_t passed_inputs;

    dv_tangent_rule tangent_rule;
    dv_body *tangent;
    /* The whole of a diagonal tangent, if every input has one; or NULL. Its `in` is as that of
     * `tangent`, and it applies as a dv_fused_backward does. */
    const dv_fused *fused_tangent;
} dv_derivative;

/* In a backward function, comes just before the call of an accumulating kernel whose result is the
 * gradient of `parameter` and nothing else. The call may then give that gradient added to the
 * earlier ones. `sums` is the function's last input. */
DV_API void dv_offer_sum(dv_scope *scope, dv_tensors sums, int parameter);

/* ---- Batching ---- */

/* How an op runs on all the samples of a vmap at once; see `batching:` in the manual. */
typedef enum {
    DV_BATCHING_BROADCAST,
    DV_BATCHING_TRAILING,
    DV_BATCHING_MERGE,
    DV_BATCHING_ALONG,
    DV_BATCHING_INSERT,
    DV_BATCHING_REDUCE,
    DV_BATCHING_WHOLE,
    DV_BATCHING_PERMUTE,
    DV_BATCHING_TRANSPOSE,
    DV_BATCHING_STRIDED,
    DV_BATCHING_INDEX,
    DV_BATCHING_PRODUCT,
    DV_BATCHING_DELEGATE,
    DV_BATCHING_SUBSTITUTE,
    DV_BATCHING_INLINE,    /* a part of a composite, whose body then runs as a composite's does */
    DV_BATCHING_POINTWISE, /* such a part that is all elementwise, and so can take whole batches */
} dv_batching_kind;

/* The masks are of parameters. */
typedef struct {
    dv_batching_kind kind;
    uint32_t dims;      /* those that name dimensions, or hold strides */
    uint32_t shape;     /* the one that is the result's shape */
    uint32_t shared;    /* tensors that pass as they are, and so must not be batched */
    uint32_t unless;    /* bools that rule it out */
    int rank;           /* the fewest dimensions that the op accepts */
    const dv_op *other; /* of a project's op; the runtime's own are in dv_batched_forms */
} dv_batching;

/* ---- Ops ---- */

typedef enum {
    DV_OP_KERNEL,      /* `body` runs unrecorded, and may return an argument or a view of one */
    DV_OP_VIEW,        /* a kernel whose results share the storage of its first argument */
    DV_OP_ELEMENTWISE, /* `elementwise` */
    DV_OP_COMPOSITE,   /* `body` calls other ops, which record themselves */
    DV_OP_IN_PLACE,    /* `functional`, written back into the first argument */
} dv_op_form;

struct dv_op {
    dv_schema schema;
    dv_op_form form;
    dv_body *body;
    const dv_elementwise *elementwise;
    const dv_op *functional;
    /* NULL where the spec has no entry. A gradient or a tangent that must pass through such a
     * kernel is an error that names the entry to add. */
    const dv_derivative *derivative;
    /* NULL if it is elementwise or composite, or runs once per sample. */
    const dv_batching *batching;
};

/* The returns of most ops: one tensor, named "result". */
DV_API extern const dv_parameter dv_one_result[1];

/* Defined by the generated registry, in the order of their names. */
extern const dv_op *const dv_registered_ops[];
extern const int64_t dv_registered_op_count;

typedef struct {
    const dv_op *op;
    const dv_op *other;
} dv_op_pair;

/* Defined by the generated registry, and ended by NULL: the ops that run in place of others for
 * sparse arguments, and for batched ones. An op that pointed to them would link them into every
 * program that uses it. */
extern const dv_op_pair dv_sparse_forms[];
extern const dv_op_pair dv_batched_forms[];

static inline const dv_op *dv_op_paired_with(const dv_op_pair *pairs, const dv_op *op) {
    while (pairs->op && pairs->op != op)
        pairs++;
    return pairs->other;
}

/* ---- Tensors that only formulas meet ---- */

/* Whether the tensor is a symbolic zero, or a view of one. Any kernel can read it as real zeros. */
DV_API bool dv_is_symbolic_zero(const dv_tensor *tensor);
DV_API dv_tensor *dv_symbolic_zero(dv_scope *scope, dv_dtype dtype, dv_ints shape);
/* A zero-dimensional tensor that takes part in type promotion as a Scalar does. */
DV_API dv_tensor *dv_wrap_number(dv_scope *scope, dv_scalar value);

/* ---- Generated tests ---- */

typedef enum { DV_GENERAL, DV_SYMMETRIC, DV_LOWER, DV_UPPER } dv_structure;

typedef struct {
    const dv_op *op;
    /* Each stores one argument per parameter. `in` has two reals: the interval to draw from for the
     * tensors whose domain the spec does not state. */
    dv_body *const *samples;
    int sample_count;
    const dv_structure *structures; /* per parameter, over its last two dimensions; or NULL */
    const dv_origin *origin;        /* of a composite too, which has only `entry`; or NULL */
    bool is_real_only; /* not to be checked on complex tensors, even if it takes them */
    const char *lacks; /* the parameter that has no sample, which fails the test; or NULL */
    bool is_surrogate; /* its gradient need not be its slope, so the modes only have to agree */
} dv_op_test;

/* A float64 tensor drawn uniformly from an interval, with the scope's generator. */
DV_API dv_tensor *dv_sample_tensor(dv_scope *scope, dv_ints shape, double low, double high);

/* The op without an entry that makes the tested one first-order, or NULL. */
DV_API const char *dv_first_order_cause(const dv_op_test *test);
/* Runs dv_gradcheck's comparisons on each sample, and again with imaginary parts unless the op
 * refuses them; on a first-order op, only those of its gradients. It draws again where a sample is
 * not finite or too near a kink. A failure names the formula's place in the spec, and the seed. */
DV_API DV_MUST_CHECK dv_status dv_check_op(dv_scope *scope, const dv_op_test *test, uint64_t seed);

/* Defined by the generated op_tests.c: one per differentiable op, in the order of their names. */
extern const dv_op_test dv_op_tests[];
extern const int dv_op_test_count;

#endif
