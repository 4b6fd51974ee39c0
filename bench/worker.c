/* Usage: PROGRAM WORKLOAD MODEL_SUFFIX STRETCH THREADS time|memory
 *
 * To time, it prints a line for each gradient of the second step, which shows what the first did
 * to a model that is trained, and then an empty line. For each count of steps that it reads from
 * standard input, it runs them and prints the microseconds that they took. For memory, it prints
 * the peak of those two steps. */
#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORKLOAD = 1, MODEL_SUFFIX, STRETCH, THREADS, MODE, ARGUMENT_COUNT };
enum { FIRST_STEPS = 2, PRINTED_ELEMENTS = 1 << 17 };

static int64_t counts[MAX_INPUTS];

static bool add_inputs(const workload *work, int64_t stretch) {
    bool added = true;
    for (int index = 0; added && work->inputs[index].shape[0] > 0; index++) {
        int64_t shape[MAX_INPUT_RANK];
        worker_input input = draw_input(work, index, stretch, shape);
        added = input.values && side_add_input(&input);
        counts[index] = input.wants_gradient ? input.count : 0;
        free((void *)input.values);
    }
    return added;
}

/* Of a long gradient it prints an even sample. */
static bool print_gradient(int index) {
    double *values = malloc((size_t)counts[index] * sizeof *values);
    bool was_read = values && side_read_gradient(index, values, counts[index]);
    for (int64_t i = 0; was_read && i < counts[index]; i += counts[index] / PRINTED_ELEMENTS | 1)
        printf("%.17g ", values[i]);
    free(values);
    return was_read && putchar('\n') != EOF;
}

static double microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static bool serve_timings(clockid_t clock) {
    for (int index = 0; index < MAX_INPUTS; index++)
        if (counts[index] > 0 && !print_gradient(index))
            return false;
    putchar('\n');
    char request[32];
    while (fflush(stdout) == 0 && fgets(request, sizeof request, stdin)) {
        long steps = strtol(request, NULL, 10);
        double start = microseconds(clock);
        for (long step = 0; step < steps; step++)
            if (!side_step())
                return false;
        printf("%.3f\n", microseconds(clock) - start);
    }
    return true;
}

int main(int argc, char **argv) {
    const workload *work = argc == ARGUMENT_COUNT ? find_workload(argv[WORKLOAD]) : NULL;
    if (!work) {
        fprintf(stderr, "%s is run by scripts/bench\n", argv[0]);
        return EXIT_FAILURE;
    }
    int threads = (int)strtol(argv[THREADS], NULL, 10);
    bool counts_memory = strcmp(argv[MODE], "memory") == 0;
    char model[64];
    snprintf(model, sizeof model, "%s%s", work->model, argv[MODEL_SUFFIX]);
    side_start(threads, counts_memory);
    if (!add_inputs(work, strtol(argv[STRETCH], NULL, 10)) || !side_choose(model))
        return EXIT_FAILURE;
    for (int step = 0; step < FIRST_STEPS; step++)
        if (!side_step())
            return EXIT_FAILURE;
    if (counts_memory)
        return printf("%zu\n", side_peak_bytes()) > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    /* CPU time leaves out what other processes take, but would add up several threads. */
    clockid_t clock = threads == 1 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    return serve_timings(clock) ? EXIT_SUCCESS : EXIT_FAILURE;
}
