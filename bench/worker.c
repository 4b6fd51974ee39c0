/* Prints the gradients of one step on a line. Then, for each count of steps that it reads from
 * standard input, runs them and prints the microseconds that they took. */
#include "worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void worker_draw(float *values, int64_t count) {
    static uint64_t state = 1;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = (float)(state >> 40) / (1 << 23) - 1;
    }
}

void worker_print(const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        printf("%.9g ", values[i]);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(void) {
    if (!workload_set_up() || !workload_step() || !workload_print_gradients())
        return EXIT_FAILURE;
    putchar('\n');
    char request[32];
    while (fflush(stdout) == 0 && fgets(request, sizeof request, stdin)) {
        long steps = strtol(request, NULL, 10);
        double start = microseconds();
        for (long step = 0; step < steps; step++)
            if (!workload_step())
                return EXIT_FAILURE;
        printf("%.3f\n", microseconds() - start);
    }
    return EXIT_SUCCESS;
}
