/* Matching a call's arguments to the parameters of one callee. */
#ifndef DERIVC_LOWER_OVERLOAD_H
#define DERIVC_LOWER_OVERLOAD_H

#include "lower/lowering.h"
#include "support/limits.h"

/* From the furthest off to the best. */
typedef enum {
    WRONG_FORM, /* a function called as a method, or the other way round */
    WRONG_OBJECT,
    TOO_MANY,
    UNKNOWN_KEYWORD,
    MISSING,
    WRONG_TYPE,
    MATCHES,
} Fit;

enum { USES_DEFAULT = -1 };

typedef struct {
    const Callee *callee;
    Fit fit;
    int cost;      /* of the conversions, if it matches */
    int parameter; /* the one that is MISSING or has the WRONG_TYPE */
    int argument;  /* the first that is at fault */
    int spread;    /* a list parameter that takes the arguments from its own on, or -1 */
    signed char sources[MAX_PARAMETERS]; /* the argument of each parameter, or USES_DEFAULT */
} Match;

Match match_callee(const Lowering *lowering, const Call *call, const Callee *callee);
bool is_better(const Match *match, const Match *other);
/* One value of the right type per parameter. */
Values bind_arguments(Lowering *lowering, const Call *call, const Match *match);
/* Reports why the closest callee does not fit. */
Value *refuse_mismatch(Lowering *lowering, const Call *call, const Match *match);

#endif
