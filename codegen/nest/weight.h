/* Sums of products, as the entries of a matrix of derivatives are. Only these are rearranged: an
 * op's own value is computed as it is written. */
#ifndef DERIVC_NEST_WEIGHT_H
#define DERIVC_NEST_WEIGHT_H

#include "nest/scalar.h"

/* `factor * value`; a NULL value is 1. Constants stay apart, so that they cost nothing on a path.
 */
typedef struct {
    double factor;
    Scalar *value;
} Term;

/* A sum that stays open until it is needed, so that equal sums are added in the same order. */
typedef struct {
    VECTOR(Term) terms;
    Sort sort;
    bool is_strong; /* a zero on either side of it annuls even an infinity, as a mask does */
} Weight;

Weight constant_weight(Graph *graph, Sort sort, double factor);
Weight weight_of(Graph *graph, Scalar *value);
void add_weight(Graph *graph, Weight *sum, Weight weight);
/* Makes it one term at most, as it should be before it is used twice. */
void close_weight(Graph *graph, Weight *weight);
Weight multiply_weights(Graph *graph, Weight left, Weight right);
Scalar *weight_scalar(Graph *graph, Weight weight);

/* Turns `c * (a * b)` into `(c * a) * b` where several share `c * a`, in what is newer than the
 * scalar with the id `first`. */
void share_constants(Graph *graph, Scalars values, int first);
/* About how many instructions they take, on a CPU that multiplies and adds in one. */
int64_t estimate_instructions(Graph *graph, Scalars values);

#endif
