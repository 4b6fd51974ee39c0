/* Writing the IR as C statements. */
#ifndef DERIVC_TARGETS_RUNTIME_FUNCTION_H
#define DERIVC_TARGETS_RUNTIME_FUNCTION_H

#include "optimise/optimise.h"
#include "targets/runtime/c_types.h"

typedef struct {
    const char *text; /* its variable, or the expression that stands in its one use */
    int uses;
    const Block *user; /* the block of its latest use */
    int last_use;      /* the position, in its own block, of the statement that holds that; or -1 */
    const Block *home;
    int position;       /* among its instruction's outputs */
    const char *target; /* the variable of the `if` that it is yielded to, and is computed into */
    int height;         /* of `text` as an expression */
    int escapes;        /* its uses other than by calls that only borrow it */
    const char
        *offer; /* for a gradient that can be added to a sum: the statement before its call */
} ValueInfo;

typedef struct {
    Arena *arena;
    Writer *writer;
    const Function *function;
    const Fusion *fusion; /* if it is the body of one, where `float` is the element type T */
    ValueInfo *values;
    Table names;
    Table growths;
    const char *name;       /* of the C function */
    int group_count;        /* those emitted so far */
    const Variant *variant; /* of the fusion, while one is being written */
    bool makes_steps;       /* it writes the prologue of a fusion's steps */
} Emitter;

static inline bool calls_op_with(const Instruction *instruction, Trait trait) {
    return instruction->kind == INSTRUCTION_OP && !instruction->op->functional &&
           has_trait(op_facts(instruction->op), trait);
}

Emitter start_emitter(Writer *writer, const Function *function, const Fusion *fusion);
/* Declares the parameters that are read. From `first_flag` on they are the items of a dv_bools. */
void emit_parameters(Emitter *emitter, int first_flag);
void emit_block(Emitter *emitter, const Block *block);
/* The value in the form of `type`. Operators come in parentheses, which `bare` takes off. */
const char *use_as(Emitter *emitter, const Value *value, const Type *type);
const char *use(Emitter *emitter, const Value *value);
const char *bare(Arena *arena, const char *expression);
const char *variable_name(Emitter *emitter, const char *hint);

/* A dv_body. `slots` has the position in `out` of each result. Returns those for which it calls
 * dv_offer_sum, which only a function with flags does. */
Mask emit_body(Writer *writer, const char *name, const Function *function, Mask slots,
               int first_flag);
/* Defines the fusions, and returns the initialiser of their dv_fused. */
const char *emit_fusions(Writer *writer, const char *name, const Fusion *fusion, bool for_floats,
                         bool for_integers, const Fusion *for_complex);

/* The same, once the macro `name` is defined. */
const char *emit_typed_fusions(Writer *writer, const char *name, const Fusion *fusion,
                               bool for_floats, bool for_integers, const Fusion *for_complex);

/* ---- rows.c ---- */

/* Defines the macro of a group over rows, and returns the number of rows that it keeps. */
int emit_row_macro(Writer *writer, const char *name, const Group *group);

/* ---- group.c ---- */

/* Defines the fusions of a group instruction and its table `name`: a dv_group or a dv_row_group. */
void emit_group_table(Writer *writer, const char *name, const Instruction *instruction);
/* Defines the fusions and the table of each group in the function, whose C name is `name`. */
void emit_group_tables(Writer *writer, const char *name, const Function *function);
/* Runs the next group of the function, and returns the name of the array of its results. */
const char *emit_group_call(Emitter *emitter, const Instruction *instruction, const char *applies);

/* ---- products.c ---- */

/* If the block's instruction at `index` is a product that a fusion reads next: the position of the
 * statement in which that happens. Else -1. */
int find_product_reader(const Block *block, int index);

/* ---- sums.c ---- */

/* Gives an `offer` to each accumulating kernel that gives a gradient and nothing else, in a
 * backward function with its sums at that position in `in`. Returns the `slots` that have one. */
Mask offer_sums(Emitter *emitter, Mask slots, int sums);

/* ---- steps.c ---- */

/* Whether a complex fusion does the same to each element, in few enough steps. */
bool can_be_steps(Arena *arena, const Fusion *fusion);
/* A dv_complex_step_lister, for a dv_fused whose inputs are the parameters in `operands`. */
void emit_steps(Writer *writer, const char *name, const Fusion *fusion, Ints operands);

/* ---- primitive.c ---- */

const char *primitive_text(Emitter *emitter, const Instruction *instruction);
/* The arguments of dv_fail after the status. */
const char *message_text(Emitter *emitter, const Instruction *raise);
/* Whether it divides integers by a constant other than zero, and so cannot fail. */
bool has_safe_divisor(const Instruction *instruction);
bool can_convert(const Type *from, const Type *to);

#endif
