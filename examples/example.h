/* What the examples share. */
#ifndef DERIVC_EXAMPLES_EXAMPLE_H
#define DERIVC_EXAMPLES_EXAMPLE_H

#include <derivc/derivc.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The optional last argument, at `position`, which is a positive number. 0 if it is wrong. */
static inline long count_argument(int argc, char **argv, int position, long fallback) {
    if (argc != position + 1)
        return argc == position ? fallback : 0;
    char *rest = NULL;
    long count = strtol(argv[position], &rest, 10);
    return *rest || count < 0 ? 0 : count;
}

static inline int usage(const char *program, const char *arguments) {
    fprintf(stderr, "usage: %s %s\n", program, arguments);
    return 2;
}

/* Closes the scope, prints its error if it has one, and gives the exit status. */
static inline int finish(dv_scope *s) {
    bool failed = dv_scope_status(s) != DV_OK;
    if (failed)
        fprintf(stderr, "%s\n", dv_scope_error(s));
    dv_scope_close(s);
    return failed;
}

/* A child scope in which nothing is recorded. */
static inline dv_scope *open_inference(dv_scope *parent) {
    dv_scope *s = dv_scope_open(parent);
    dv_set_grad_enabled(s, false);
    return s;
}

/* Whether `step` is one of about `reports` that are spread evenly, up to the last. */
static inline bool is_report_due(long step, long steps, long reports) {
    return step % ((steps - 1) / reports + 1) == 0 || step == steps;
}

/* Prints the loss and the accuracy of a classifier's log-probabilities. */
static inline void print_scores(dv_scope *s, long step, dv_tensor *scores, dv_tensor *labels) {
    dv_tensor *right = dv_eq(s, dv_argmax_with(s, scores, 1, false), labels);
    double loss, accuracy;
    if (dv_item(s, dv_nll_loss(s, scores, labels), &loss) == DV_OK &&
        dv_item(s, dv_mean_with(s, right, DV_FLOAT64), &accuracy) == DV_OK)
        printf("step %5ld   loss %.4f   accuracy %5.1f%%   %.*s\n", step, loss, 100 * accuracy,
               (int)(30 * accuracy), "##############################");
}

#endif
