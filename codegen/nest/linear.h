/* The matrix of a linear function that is given as scalars. */
#ifndef DERIVC_NEST_LINEAR_H
#define DERIVC_NEST_LINEAR_H

#include "nest/scalar.h"

typedef struct {
    int seed;
    int result;
    Scalar *value;
} Coefficient;

typedef VECTOR(Coefficient) Coefficients;

typedef struct {
    Scalars seeds; /* loads, which nothing else uses */
    Scalars results;
    bool is_symmetric; /* then only the entries with `seed <= result` are given */
    int budget;        /* of scalars that may be made on the way */
} LinearFunction;

/* Stores the entries that are not always zero. False if the function is not plainly linear in the
 * seeds, or if it would pass the budget. */
bool find_coefficients(Graph *graph, const LinearFunction *function, Coefficients *coefficients);
/* Stores those that may not be zero, with no values. The function need not be linear. */
void find_pattern(Graph *graph, const LinearFunction *function, Coefficients *coefficients);

#endif
