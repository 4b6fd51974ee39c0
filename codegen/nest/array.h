/* Arrays of fixed shapes that never change. Each says how an element is computed, and nothing about
 * whether it is stored, or where: `lower_arrays` decides that once all their uses are known. */
#ifndef DERIVC_NEST_ARRAY_H
#define DERIVC_NEST_ARRAY_H

#include "nest/scalar.h"

enum { MAX_AXES = 32 };

typedef struct {
    const int64_t *sizes;
    int rank;
} Shape;

/* How a value joins what is in its place already. */
typedef enum { JOIN_REPLACE, JOIN_ADD, JOIN_MINIMUM, JOIN_MAXIMUM } Join;

typedef enum {
    ARRAY_INPUT,
    ARRAY_FORMULA,
    ARRAY_REDUCTION, /* joins `formula` over the axes of `domain` that `shape` lacks */
    ARRAY_ASSEMBLY,  /* `base`, with pieces written over it; without one, they cover all of it */
    ARRAY_CARRIED,   /* what a recurrence has at the start of a step */
    ARRAY_FINAL,     /* what its `base`, a carried array, is after the last step */
    ARRAY_STACK,     /* what its `base` was in each step */
} ArrayKind;

typedef struct Array Array;
typedef VECTOR(Array *) Arrays;
typedef struct Memory Memory;

/* For each point of the domain, a value and its flat index. */
typedef struct {
    Shape domain;
    Scalar *place;
    Scalar *value;
    bool may_overlap; /* two points may have one place */
} Piece;

typedef VECTOR(Piece) Pieces;

typedef struct {
    Array *carried;
    Array *first;
    Array *next; /* NULL if `first` is in each step what the array stands for */
} Carry;

/* A loop over arrays. Several may have the same counter and carried arrays, and so share what is
 * computed from those: a backward pass runs the steps of a loop again that way. */
typedef struct {
    Scalar *counter;
    Scalar *count;
    Scalar *condition; /* it stops before a step in which this is false; or NULL */
    bool is_reversed;
    VECTOR(Carry) carries;
    Arrays results; /* final arrays and stacks */
} Recurrence;

struct Array {
    ArrayKind kind;
    Sort sort;
    int id;
    Shape shape;
    int64_t count;
    const Counters *counters;
    bool is_data;
    const char *name;
    const char *origin; /* what to call its memory if it has no name; or NULL */

    Shape domain;
    Scalar *formula;
    int cost;     /* of that, without what it reads */
    bool is_copy; /* it stays an array of its own, however simple its formula */
    Join join;
    Array *base;
    Pieces pieces;
    Recurrence *recurrence;
    Memory *memory; /* of an input */
    Scalars reads;  /* in its formula or its pieces */
    Array *next;    /* with the same formula */
};

/* A function of scalars that has a loop, and so cannot be part of a formula. */
typedef struct {
    const char *name;
    Scalars parameters;
    Scalar *result;
} Routine;

Shape copy_shape(Arena *arena, const int64_t *sizes, int rank);
Shape join_shapes(Arena *arena, Shape first, Shape second);
int64_t count_elements(Shape shape);
bool same_shape(Shape left, Shape right);
/* The indices that a formula of that shape is written in. */
Scalar **axes_of(Graph *graph, Shape shape);
/* Row-major, both ways. */
Scalar *flatten_index(Graph *graph, Shape shape, Scalar *const *indices);
Scalar **unflatten_index(Graph *graph, Shape shape, Scalar *flat);

/* Each index must stay within its dimension. */
Scalar *read_array(Graph *graph, Array *array, Scalar **indices);
Scalars reads_in(Graph *graph, Scalars scalars);
Scalar *join_scalars(Graph *graph, Join join, Scalar *old, Scalar *value);

Array *input_array(Graph *graph, Sort sort, Shape shape, Memory *memory);
Array *formula_array(Graph *graph, Shape shape, Scalar *formula);
Array *copy_array(Graph *graph, Shape shape, Scalar *formula);
/* It keeps the first `rank` axes of the domain. Only a sum may be of nothing. */
Array *reduction_array(Graph *graph, Shape domain, int rank, Join join, Scalar *formula);
Array *assembly_array(Graph *graph, Sort sort, Shape shape, Array *base, Join join, Pieces pieces);
Array *carried_array(Graph *graph, Sort sort, Shape shape, const Scalar *counter);
/* The recurrence's carries must be in place. Until all results that change with an outer loop are
 * made, none may be read. */
Array *final_array(Graph *graph, Recurrence *recurrence, Array *carried);
Array *stack_array(Graph *graph, Recurrence *recurrence, Array *array);

static inline const char *label_of(const Array *array) {
    return array->name || !array->origin ? array->name : array->origin + strspn(array->origin, "_");
}

/* The arrays that one is computed from; for a result of a recurrence, all that its steps use. */
Arrays sources_of(Graph *graph, const Array *array);

#endif
