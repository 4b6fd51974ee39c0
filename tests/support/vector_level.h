/* A test that is meant for one vector level must not pass by running another. */
#ifndef DERIVC_TESTS_VECTOR_LEVEL_H
#define DERIVC_TESTS_VECTOR_LEVEL_H

#include "loops/vector_level.h"

#include <stdlib.h>
#include <string.h>

/* The exit status by which Meson knows a skipped test. */
enum { EXIT_SKIPPED = 77 };

static inline bool lacks_vector_level(void) {
    const char *wanted = getenv("DERIVC_VECTOR_LEVEL");
    return wanted && strcmp(wanted, dv_vector_level_names[dv_chosen_vector_level()]) != 0;
}

#endif
