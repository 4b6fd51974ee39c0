/* An elementwise expression as a function of whole tensors, made of the ops that have the names of
 * its built-ins. */
#ifndef DERIVC_DIFFERENTIATE_LIFT_H
#define DERIVC_DIFFERENTIATE_LIFT_H

#include "differentiate/vjp.h"

/* The function takes the op's arguments, and then a tensor with the shape of the results and the
 * dtype that the op computes in, whose elements it does not read. It gives the results, and then
 * zeros like them. NULL, with the obstacle, if the spec has no such ops. */
const Function *lift_expression(Spec *spec, const Op *op, const Function *element,
                                Obstacle *obstacle);

#endif
