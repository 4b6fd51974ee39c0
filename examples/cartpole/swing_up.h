#ifndef SWING_UP_H
#define SWING_UP_H

#include <stdbool.h>

enum { STATES = 4, STEPS = 200 };
#define DT 0.02

/* The force at the last state stays 0. */
typedef struct {
    double x[STEPS + 1][STATES], u[STEPS + 1], cost;
} Path;

/* Writes an SVG file. False if it cannot. */
bool plot(const Path *path, const char *name);

#endif
