/* Numbers in twice the precision of a double. */
#ifndef DERIVC_OPS_DOUBLE_PAIR_H
#define DERIVC_OPS_DOUBLE_PAIR_H

typedef struct {
    double high, low;
} dv_double_pair;

/* The rounded sum and its rounding error, by Knuth's method. The sum must be finite. */
static inline dv_double_pair dv_exact_sum(double left, double right) {
    double sum = left + right, right_part = sum - left;
    return (dv_double_pair){sum, (left - (sum - right_part)) + (right - right_part)};
}

#endif
