/* The IR as Python over `torch.ops.aten`. What Python lacks is in python/derivc_torch/_ir.py, which
 * the text knows as `ir`. */
#ifndef DERIVC_TARGETS_TORCH_FUNCTION_H
#define DERIVC_TARGETS_TORCH_FUNCTION_H

#include "differentiate/program.h"
#include "support/map.h"
#include "targets/torch/text.h"

/* One file of Python. */
typedef struct {
    Spec *spec;
    Python python;
    bool is_foreign; /* the spec is PyTorch's or a back end's, so PyTorch has all its ops */
    bool has_own;    /* PyTorch has those of the project, as it has imported them */
    Ops needed;      /* the ops that the text calls and must define; it grows as they are printed */
    Map stems;       /* of their names */
    Map shortcuts; /* from a group or an `are_plain` to the function that it calls; if it has none,
                      it is false */
    Table names;
    const char *home; /* "MODULE." if another file defines those ops; else NULL */
} Module;

/* ---- call.c ---- */

/* Whether the text calls PyTorch's op of that name, and does not define one. */
bool is_in_pytorch(const Module *module, const Op *op);
/* Adds the op to `needed`, once. Its functions' names start with what this returns, and the object
 * that the text calls is that after `op_`. */
const char *need_op(Module *module, Op *op);

/* ---- function.c ---- */

/* `def name(...)`, which returns a tuple of the results. The function is simplified. */
void put_function(Module *module, const char *name, const Function *function);
/* The same for the op's expression. It takes the dtype that it computes in, and then whole tensors
 * in place of elements. */
void put_element_function(Module *module, const char *name, const Op *op, const Function *element);

/* ---- forward.c ---- */

/* Defines what computes an op that is needed, and returns an expression for it, which takes the
 * arguments and gives a tuple. NULL if the op has neither an expression nor a script. */
const char *put_forward(Module *module, Op *op);
/* The same, with some form of its script, under a name with that suffix. */
const char *put_script(Module *module, Op *op, const char *suffix, const Function *body);
/* "FILE:LINE" */
const char *place_text(Arena *arena, Span span);

/* ---- primitive.c ---- */

/* Why the instruction cannot be printed, or NULL. */
const char *describe_unprintable(Arena *arena, const Instruction *instruction);

/* ---- Shared by the files of the printer ---- */

/* How tightly an expression holds together. */
typedef enum { BINDS_LOOSELY, BINDS_AS_SUM, BINDS_AS_PRODUCT, BINDS_AS_SIGN, BINDS_AS_ATOM } Binds;

typedef struct {
    const char *text;
    Binds binds;
} Term;

typedef struct {
    Term term;
    int uses;
    const Block *home;
    const Block *user;
} Printed;

typedef struct {
    Arena *arena;
    Module *module;
    const Function *function;
    Printed *values;
    Table names;
    /* For an expression over elements: which values may differ from one to the next; else NULL. */
    bool *varies;
    bool may_be_integral;
    const char *dtype;  /* the parameter that has the elements' */
    const char *active; /* which elements take the block that is being printed; NULL for all */
} Printer;

/* In parentheses, unless it binds at least so tightly. */
const char *operand(const Printer *printer, const Value *value, Binds binds);
Strings operands(const Printer *printer, Values values);
Term infix(const Printer *printer, const Instruction *instruction, const char *sign, Binds binds);
Term primitive_term(const Printer *printer, const Instruction *instruction);
Term call_term(const Printer *printer, const Instruction *instruction);

static inline Term atom(const char *text) {
    return (Term){text, BINDS_AS_ATOM};
}

static inline bool varies(const Printer *printer, const Value *value) {
    return printer->varies && !is_constant(value) && printer->varies[value->id];
}

#endif
