/* One entry, as it is tried at a number of points. */
#ifndef DERIVC_EVALUATE_TRIAL_H
#define DERIVC_EVALUATE_TRIAL_H

#include "evaluate/machine.h"

/* An op with more parameters or returns is not tried. */
enum { MOST_PARAMETERS = 16, MOST_RETURNS = 4 };

typedef struct {
    Datum arguments[MOST_PARAMETERS];
    Datum results[MOST_RETURNS];
    double seed; /* the size of the gradient or the tangent that goes in */
    bool is_complex;
    bool is_far; /* so far out that a sound formula may overflow */
    bool is_tie; /* chosen to lie on a kink, if there is one */
} Point;

/* What a formula says of how one output depends on one input. */
typedef struct {
    const Formula *formula;
    int position; /* among its targets */
    int input;
    int output;
    bool is_tangent;
} Claim;

typedef struct {
    const Point *point;
    Complex seed;
    Complex given; /* by the formula */
    Complex expected;
    bool is_wrong;
    bool is_against_gradient; /* `expected` comes from that, and not from the op */
} Observation;

typedef VECTOR(Observation) Observations;

typedef struct {
    Machine *machine;
    Arena *arena;
    const Derivative *derivative;
    Op *op;       /* the entry's */
    Op *meaning;  /* what is evaluated: that op, its functional form or its twin */
    Spec *home;   /* of `meaning` */
    bool is_twin; /* the spec does not say what its op does */
    VECTOR(const Point *) points;
} Trial;

/* How each output moves along the real axis of an input, and along the imaginary one. */
typedef struct {
    Complex along[2][MOST_RETURNS];
    double noise; /* from rounding */
} Slopes;

/* How far from a point the op is computed, for a difference. */
typedef struct {
    double behind;
    double ahead;
} Step;

/* The first costs half as much as the others, and is enough to see that a formula is right. */
static const Step quick_step = {0, 1e-7};
static const Step fine_step = {1e-6, 1e-6};
static const Step coarse_step = {1e-4, 1e-4};

/* ---- points.c ---- */

/* Adds points at which the op has a finite value. */
void choose_points(Trial *trial, bool with_ties);

/* ---- slopes.c: each returns false if the answer cannot be worked out ---- */

/* Fills in the point's results, which must be finite. */
bool evaluate_op(const Trial *trial, Point *point);
/* By differences. The point's results must be filled in. */
bool measure_slopes(const Trial *trial, const Point *point, int input, Step step, Slopes *slopes);
/* What the claim's formula gives for that gradient or tangent, with all others zero. */
bool evaluate_claim(const Trial *trial, const Point *point, Claim claim, Complex seed,
                    Complex *given);
/* The slopes of one output that a claim about a gradient amounts to. */
bool slopes_of_gradient(const Trial *trial, const Point *point, Claim claim, Slopes *slopes);
/* What the formula should give, by the slopes of the claim's input. */
Complex expected_by(const Slopes *slopes, Claim claim, Complex seed);
/* Whether they differ by more than a constant that is written with four digits can explain. */
bool are_apart(Complex left, Complex right, double slack);

/* ---- messages.c ---- */

/* One of the observations is wrong. */
void report_claim(const Trial *trial, Claim claim, Observations observations);

#endif
