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
/* Added for a callee that is the project's where PyTorch's is meant, or the other way round. */
enum { OWNER_COST = 10000 };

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
/* One value per parameter, as it was given. */
Values gather_arguments(Lowering *lowering, const Call *call, const Match *match);
/* Converts them to the parameters' types, and appends their leaves. */
void pass_arguments(Lowering *lowering, Values arguments, const Signature *signature,
                    Values *inputs);
/* Whether this call chooses the types of the script's untyped parameters. */
bool is_generic(const Lowering *lowering, const Callee *callee);
/* `function` is the value that is called, or NULL. */
Value *call_script(Lowering *lowering, const Call *call, const Match *match, Value *function);
/* Reports why the closest callee does not fit. */
Value *refuse_mismatch(Lowering *lowering, const Call *call, const Match *match);

#endif
