#ifndef DERIVC_LOOPS_VECTOR_LEVEL_H
#define DERIVC_LOOPS_VECTOR_LEVEL_H

#include <derivc/generated.h>

/* In bytes. Each level doubles the one before. */
enum { DV_NARROWEST_VECTOR = 16, DV_WIDEST_VECTOR = DV_NARROWEST_VECTOR << DV_AVX512 };

/* As DERIVC_VECTOR_LEVEL spells them. */
extern const char *const dv_vector_level_names[DV_VECTOR_LEVELS];

/* The widest level that the CPU has and DERIVC_VECTOR_LEVEL allows. */
dv_vector_level dv_chosen_vector_level(void);

#endif
