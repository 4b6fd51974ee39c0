/* An interpreter of the IR, in which each tensor has one element. What it cannot work out is
 * unknown, and so is all that is computed from that. Every floating dtype is computed in double
 * precision. */
#ifndef DERIVC_EVALUATE_MACHINE_H
#define DERIVC_EVALUATE_MACHINE_H

#include <complex.h>

#include "evaluate/evaluate.h"
#include "support/map.h"

typedef double complex Complex;

typedef enum {
    DATUM_UNKNOWN,
    DATUM_NONE,
    DATUM_NUMBER,
    DATUM_TENSOR,
    DATUM_DTYPE,
    DATUM_STRING,
    DATUM_ITEMS, /* a list or a tuple */
    DATUM_RANGE, /* a random tensor of a sample; the parts of `number` are its bounds */
} DatumKind;

typedef struct Datum Datum;
struct Datum {
    DatumKind kind;
    Dtype dtype;
    union {
        Complex number;
        const char *string;
        struct {
            const Datum *items;
            int count;
        };
    };
};

enum { REGISTER_COUNT = 8192, ITEM_COUNT = 256 };

struct Machine {
    Spec *spec;
    bool is_foreign;
    bool conjugates;  /* some formula of the spec does */
    Spec *twins;      /* derivc's own ops and scripts, once they are needed */
    Map twin_callees; /* from the spec's ops */
    Map defaults;     /* from the twins' parameters to Values */

    /* Of the entry that is being tried. */
    int steps_left;
    bool is_grad_enabled;

    /* Of one run. */
    bool has_failed;      /* it raised an error, or met a limit */
    bool has_used_a_twin; /* of a `*_backward`, whose choice at a kink may not be the original's */
    Dtype element;        /* what a float stands for */
    const Block *outermost;
    int depth;
    int registers_used;
    int items_used;
    Datum registers[REGISTER_COUNT];
    Datum items[ITEM_COUNT];
};

static inline Datum unknown_datum(void) {
    return (Datum){.kind = DATUM_UNKNOWN};
}

static inline Datum number_datum(Dtype dtype, Complex number) {
    return (Datum){.kind = DATUM_NUMBER, .dtype = dtype, .number = number};
}

static inline Datum tensor_datum(Dtype dtype, Complex number) {
    return (Datum){.kind = DATUM_TENSOR, .dtype = dtype, .number = number};
}

static inline bool is_numeric(Datum datum) {
    return datum.kind == DATUM_NUMBER || datum.kind == DATUM_TENSOR;
}

static inline bool is_complex_dtype(Dtype dtype) {
    return dtype >= DTYPE_COMPLEX64;
}

static inline Dtype promoted(Dtype left, Dtype right) {
    return left > right ? left : right;
}

/* Not all compilers have CMPLX, and `real + imaginary * I` spoils infinities. */
static inline Complex from_parts(double real, double imaginary) {
    union {
        double parts[2];
        Complex whole;
    } number = {{real, imaginary}};
    return number.whole;
}

/* ---- machine.c ---- */

void start_run(Machine *machine);
/* Stores one datum per result; all are unknown if the run has failed. */
void run_function(Machine *machine, const Function *function, const Datum *arguments,
                  Datum *results);
Datum constant_datum(const Value *constant);
/* A list or a tuple of copies, which lasts for the run. */
Datum items_datum(Machine *machine, const Datum *items, int count);

/* ---- numbers.c ---- */

/* The one result of a primitive. */
Datum apply_primitive(Machine *machine, const Instruction *instruction, const Datum *inputs);
/* A number or a tensor in another dtype. */
Datum cast_datum(Datum datum, Dtype dtype);

/* ---- calls.c ---- */

/* Stores one datum per return. */
void call_op(Machine *machine, Op *op, const Datum *arguments, Datum *results);
/* The result of a call that the spec does not define. */
Datum call_by_name(Machine *machine, const char *name, const Datum *arguments, int count);

/* ---- twins.c ---- */

/* The callees of that name among derivc's own, in a foreign spec; or NULL. */
const Callee *find_twins(Machine *machine, const char *name);
/* The op or the script that says what an op of a foreign spec does, lowered; or NULL. That of an
 * in-place op is functional. */
const Callee *find_twin(Machine *machine, const Op *op);
/* Returns whether the twin is sound. */
bool lower_twin(Machine *machine, const Callee *twin);

#endif
