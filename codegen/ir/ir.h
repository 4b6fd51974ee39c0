/* The intermediate form that formulas, elementwise expressions and scripts all lower to: typed
 * values, each assigned once, in blocks that nest. */
#ifndef DERIVC_IR_IR_H
#define DERIVC_IR_IR_H

#include "parse/syntax.h"
#include "support/strings.h"

typedef struct Op Op;
typedef struct Instruction Instruction;
typedef struct Value Value;
typedef struct Group Group;
typedef VECTOR(Value *) Values;
typedef VECTOR(Instruction *) Instructions;

/* A constant and a tuple belong to no block. A tuple exists only while lowering: instructions take
 * and give its items. */
struct Value {
    const Type *type;
    const char *name;         /* the user's name for it, if any */
    const char *last_read_as; /* the variable through which the source last reads it, if any */
    Instruction *instruction; /* NULL for a parameter */
    int id;                   /* counts up within its function; -1 for a constant or a tuple */
    bool may_be_number;       /* a tensor that stands where a script has a number on some paths */
    Literal literal;
    Values items;
};

typedef enum {
    PURE,
    FALLIBLE, /* may record an error, so it must stay under its conditions */
    METADATA, /* pure, and reads no element of its tensor */
} PrimitiveClass;

/* X(NAME, name, class). Arithmetic takes operands of one type. */
#define PRIMITIVES(X)                               \
    X(CONVERT, convert, PURE)                       \
    X(SELECT, select, PURE)                         \
    X(IS_NONE, is_none, METADATA)                   \
    X(IS_SOME, is_some, METADATA)                   \
    X(ADD, add, PURE)                               \
    X(SUBTRACT, subtract, PURE)                     \
    X(MULTIPLY, multiply, PURE)                     \
    X(DIVIDE, divide, PURE)                         \
    X(FLOOR_DIVIDE, floor_divide, PURE)             \
    X(MODULO, modulo, PURE)                         \
    X(INT_DIVIDE, int_divide, FALLIBLE)             \
    X(INT_REMAINDER, int_remainder, FALLIBLE)       \
    X(INT_FLOOR_DIVIDE, int_floor_divide, FALLIBLE) \
    X(INT_MODULO, int_modulo, FALLIBLE)             \
    X(POWER, power, PURE)                           \
    X(BIT_AND, bit_and, PURE)                       \
    X(BIT_OR, bit_or, PURE)                         \
    X(BIT_XOR, bit_xor, PURE)                       \
    X(SHIFT_LEFT, shift_left, PURE)                 \
    X(SHIFT_RIGHT, shift_right, PURE)               \
    X(EQUAL, equal, PURE)                           \
    X(NOT_EQUAL, not_equal, PURE)                   \
    X(LESS, less, PURE)                             \
    X(LESS_EQUAL, less_equal, PURE)                 \
    X(GREATER, greater, PURE)                       \
    X(GREATER_EQUAL, greater_equal, PURE)           \
    X(NEGATE, negate, PURE)                         \
    X(INVERT, invert, PURE)                         \
    X(NOT, not, PURE)                               \
    X(MINIMUM, minimum, PURE)                       \
    X(MAXIMUM, maximum, PURE)                       \
    X(CONJUGATE, conjugate, PURE)                   \
    X(MATH, math, PURE)                             \
    X(LIST, list, PURE)                             \
    X(COPY, copy, PURE)                             \
    X(LENGTH, length, METADATA)                     \
    X(GET, get, FALLIBLE)                           \
    X(SET, set, FALLIBLE)                           \
    X(APPEND, append, FALLIBLE)                     \
    X(INSERT, insert, FALLIBLE)                     \
    X(REMOVE, remove, FALLIBLE)                     \
    X(CONCATENATE, concatenate, FALLIBLE)           \
    X(REPEAT, repeat, FALLIBLE)                     \
    X(SLICE, slice, FALLIBLE)                       \
    X(CONTAINS, contains, PURE)                     \
    X(RANGE_LENGTH, range_length, FALLIBLE)         \
    X(SORTED, sorted, FALLIBLE)                     \
    X(SUM, sum, PURE)                               \
    X(PRODUCT, product, PURE)                       \
    X(SIZES, sizes, METADATA)                       \
    X(STRIDES, strides, METADATA)                   \
    X(STORAGE_OFFSET, storage_offset, METADATA)     \
    X(RANK, rank, METADATA)                         \
    X(NUMEL, numel, METADATA)                       \
    X(DTYPE, dtype, METADATA)                       \
    X(IS_SPARSE, is_sparse, METADATA)               \
    X(IS_CONTIGUOUS, is_contiguous, METADATA)       \
    X(DEFINED, defined, METADATA)                   \
    X(IS_FLOATING, is_floating, METADATA)           \
    X(IS_COMPLEX, is_complex, METADATA)             \
    X(PROMOTE_TYPES, promote_types, PURE)           \
    X(ELEMENT, element, PURE)                       \
    X(ELEMENT_DTYPE, element_dtype, PURE)           \
    X(REDUCE, reduce, PURE)                         \
    X(WRAP_DIM, wrap_dim, FALLIBLE)                 \
    X(BROADCAST_SHAPES, broadcast_shapes, FALLIBLE) \
    X(WRAP_NUMBER, wrap_number, FALLIBLE)           \
    X(GRAD_ENABLED, grad_enabled, PURE)             \
    X(SAMPLE, sample, FALLIBLE)                     \
    X(ARE_PLAIN, are_plain, METADATA)               \
    X(ABSENT_LIKE, absent_like, FALLIBLE)           \
    X(ITEM_OF_GRADIENTS, item_of_gradients, PURE)   \
    X(FIT_GRADIENT, fit_gradient, FALLIBLE)         \
    X(SPREAD, spread, FALLIBLE)                     \
    X(ACCUMULATE, accumulate, FALLIBLE)             \
    X(ACCUMULATE_RARELY, accumulate_rarely, FALLIBLE)

/* `is_some` is `not is_none`, which the rewriter puts in its place. `reduce` joins the elements
 * of a row, in a fusion; its `name` is sum, mean, max or min.
 *
 * The last seven are for derivatives that are put together at build time. A gradient that did not
 * arrive is absent: it reads as zeros, but is not `defined`.
 *
 * are_plain(values...)       whether they are dense and real, and under no transform but reverse
 * mode absent_like(tensor)        an absent gradient for it, or a list of them for a list
 * item_of_gradients(list, i) an item, or nothing if the list is shorter
 * fit_gradient(...)          undoes broadcasting and promotion; its inputs are below
 * spread(tangent, model)     the transpose of that: expands and casts to the model
 * accumulate(first, second)  their sum, where either may be absent
 * accumulate_rarely          the same, where the second is expected to be absent */
enum {
    FIT_GRADIENT,
    FIT_WANTED,      /* if not, nothing will use the result, which may be absent */
    FIT_REACHED,     /* if not, the gradient means nothing, and the result must be absent */
    FIT_TYPED_COUNT, /* the result is complex only if one of this many models is */
    FIT_MODELS,      /* from here on: tensors that broadcast to the result's shape */
};

typedef enum {
#define ENUMERATE(NAME, name, category) PRIMITIVE_##NAME,
    PRIMITIVES(ENUMERATE)
#undef ENUMERATE
        PRIMITIVE_COUNT
} Primitive;

typedef enum {
    INSTRUCTION_PRIMITIVE, /* for MATH, `name` says which function */
    INSTRUCTION_OP,        /* one input per parameter, and one output per return */
    INSTRUCTION_CALL,      /* of a script function */
    INSTRUCTION_OPAQUE,    /* a call of `name`, which can be checked but not compiled */
    INSTRUCTION_RAISE,     /* `name` is the message, with a {} for each input */
    INSTRUCTION_IF, /* its outputs are the results of blocks[0] if inputs[0] holds, or of blocks[1]
                     */
    /* Its outputs are its variables, which both blocks can read. They start as its inputs, and
     * while the result of blocks[0] holds, they become the results of blocks[1]. */
    INSTRUCTION_LOOP,
    /* Tries the fusion of `group`. Its outputs are whether that applied, and then its results. */
    INSTRUCTION_GROUP,
} InstructionKind;

/* The `name` of a WRAP_NUMBER where Python would go on with the number. */
#define STAYS_A_NUMBER "number"
#define NOT_IMPLEMENTED_MESSAGE "the derivative for '{}' is not implemented"

typedef struct {
    Instructions instructions;
    Values results;
} Block;

typedef struct {
    const char *name;
    Values parameters;
    Block body;
    const Type *result_type;
    Op *element_of; /* the op whose `elementwise:` expression it is, or NULL */
    int value_count;
    Mask reduced; /* the parameters that come from reductions */
    Mask columns; /* those that have one number per row */
    bool fuses_reductions;
    bool has_calls;     /* of script functions */
    bool mutates;       /* it changes a tensor in place */
    bool unimplemented; /* it calls `not_implemented` */
    bool is_constant;   /* of a script file, so that in Python all who read it share one object */
} Function;

struct Instruction {
    InstructionKind kind;
    Primitive primitive;
    const char *name;
    Op *op;
    const Function *callee;
    const Group *group;
    Span span;
    Values inputs;
    Values outputs;
    Block *blocks;  /* two, or NULL */
    Mask defaulted; /* of a call as it was lowered: the inputs that the caller left out */
    bool mutates;   /* it is a call that changes a tensor in place */
    /* Where its output is a new value of its first input, which Python would change in place: the
     * list's name, or for a tensor the `x + y` of `x += y`. */
    const Expression *update;
};

const char *primitive_name(Primitive primitive);
PrimitiveClass primitive_class(Primitive primitive);

static inline bool is_tuple(const Value *value) {
    return value->type->kind == TYPE_TUPLE;
}

static inline bool is_function(const Value *value) {
    return value->type->function;
}

static inline bool is_constant(const Value *value) {
    return value->id < 0 && !is_tuple(value);
}

static inline bool is_literal(const Value *value, LiteralKind kind) {
    return is_constant(value) && value->literal.kind == kind;
}

static inline bool is_primitive(const Instruction *instruction, Primitive primitive) {
    return instruction && instruction->kind == INSTRUCTION_PRIMITIVE &&
           instruction->primitive == primitive;
}

static inline bool reads_shape(const Instruction *instruction) {
    return is_primitive(instruction, PRIMITIVE_SIZES) ||
           is_primitive(instruction, PRIMITIVE_NUMEL) || is_primitive(instruction, PRIMITIVE_RANK);
}

static inline int block_count(const Instruction *instruction) {
    return instruction->blocks ? 2 : 0;
}

/* The lists of values that an instruction reads: its inputs, and then the results of each block. */
static inline int read_list_count(const Instruction *instruction) {
    return 1 + block_count(instruction);
}

static inline Values read_list(const Instruction *instruction, int index) {
    return index == 0 ? instruction->inputs : instruction->blocks[index - 1].results;
}

/* Whether the scope holds a reference for each tensor that the instruction gives. */
bool makes_tensors(const Instruction *instruction);
/* Whether it asks where a tensor's elements lie. It suits `find_instruction`. */
bool reads_layout(const Instruction *instruction, void *unused);
/* Whether every path through the block itself raises. */
bool block_raises(const Block *block);
/* Whether the function, or one that it calls, has a `raise`. */
bool can_raise(const Function *function);
bool same_value(const Value *left, const Value *right);
/* Calls `visit` on each instruction, outer ones first, until it returns true; returns that
 * instruction or NULL.
 */
Instruction *find_instruction(const Block *block, bool (*visit)(const Instruction *, void *),
                              void *context);

/* The same, for one instruction and those inside it. */
Instruction *find_within(Instruction *instruction, bool (*visit)(const Instruction *, void *),
                         void *context);

/* For sets of values, kept as a bool per id. An instruction reads its inputs and its blocks'
 * results; the two functions on instructions suit `find_instruction`. */
bool any_marked(const bool *marks, Values values);
Mask marked_among(const bool *marks, Values values); /* by their positions */
void mark_values(bool *marks, Values values);
bool reads_marked(const Instruction *instruction, void *marks);
bool reads_value(const Instruction *instruction, void *value);
bool mark_reads(const Instruction *instruction, void *marks);

/* The text form. */
void print_function(Buffer *out, const Function *function);
/* The same with `closure` nested in it, reading the values that it returns last. */
void print_with_closure(Buffer *out, const Function *function, const Function *closure,
                        int captures);
/* The shortest text that reads back as the same number, and has a '.' or an exponent. */
const char *float_text(Arena *arena, double value);

#endif
