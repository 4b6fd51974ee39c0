/* What a loop can do, found from its syntax before it is lowered. */
#ifndef DERIVC_LOWER_EFFECTS_H
#define DERIVC_LOWER_EFFECTS_H

#include "parse/syntax.h"

typedef struct {
    Arena *arena;
    Strings assigned; /* the variables that it sets, or whose lists it changes */
    bool breaks;
    bool returns;
} Effects;

void note_target(Effects *effects, const Expression *target);
void note_changed_lists(Effects *effects, const Expression *expression);
/* `loops` counts those around the statement, from the one in question inwards. */
void note_statement(Effects *effects, const Statement *statement, int loops);

#endif
