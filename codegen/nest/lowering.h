/* What the files that turn arrays into code share. */
#ifndef DERIVC_NEST_LOWERING_H
#define DERIVC_NEST_LOWERING_H

#include "nest/code.h"
#include "nest/plan.h"

/* How an array's elements are got. */
typedef struct {
    Sequence *home;
    Scalar **elements;
    Memory *memory;
    const int64_t *strides; /* in that; NULL for row-major */
    Scalar *formula;        /* if it is inlined */
    Map inlined;            /* from reads to what they gave */
} Form;

typedef struct {
    Graph *graph;
    bool is_flat;
    ArrayPlan plan;
    Map forms;    /* of the arrays that the present sequence can read */
    Arrays known; /* their keys, those of inner sequences last */
    Map counters; /* from those of the recurrences that are being lowered to their loops' */
    Map outputs;  /* from arrays to the memory that they should be stored in */
    Sequence *sequence;
} Lowerer;

/* ---- lower.c ---- */

Form *set_form(Lowerer *lowerer, Array *array, Form form);
bool becomes_scalars(const Lowerer *lowerer, const Array *array);
/* Gives a form to all that the roots need, as far as the counters that it depends on are known. */
void lower_sources(Lowerer *lowerer, Arrays roots);
/* A scalar without axes, whose arrays have forms. */
Scalar *lower_scalar(Lowerer *lowerer, Scalar *scalar);
Scalar *element_at(Lowerer *lowerer, Array *array, int64_t flat);
/* Writes it to the memory in row-major order, from `offset` on. */
void store_array(Lowerer *lowerer, Array *array, Memory *memory, Scalar *offset);

/* ---- recurrence.c ---- */

/* Gives a form to each of its results. */
void lower_recurrence(Lowerer *lowerer, const Recurrence *recurrence);

#endif
