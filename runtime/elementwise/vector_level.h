#ifndef DERIVC_ELEMENTWISE_VECTOR_LEVEL_H
#define DERIVC_ELEMENTWISE_VECTOR_LEVEL_H

#include <derivc/generated.h>

/* The widest level that the CPU has and DERIVC_VECTOR_LEVEL allows. */
dv_vector_level dv_chosen_vector_level(void);

#endif
