/* The gradient of a centred row whose terms cancel. */
#ifndef DERIVC_OPS_NORMALIZATION_RESIDUAL_H
#define DERIVC_OPS_NORMALIZATION_RESIDUAL_H

#include <stdint.h>

/* Fits a straight line to the points (values, direction), by least squares, and returns its slope.
 * Leaves the residuals in `direction`, and `values` less their mean. Both keep their digits where
 * they are far smaller than the terms that they come from. All is finite, and the values differ. */
double dv_remove_fitted_line(double *values, double *direction, int64_t length);

#endif
