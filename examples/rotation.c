/* Finds the rotation that takes one cloud of points to another, by the Gauss-Newton method.
 *
 * There are three unknowns and three residuals per point, so the Jacobian takes three passes in
 * forward mode, where reverse mode would take one per residual.
 *
 * Usage: rotation [POINTS] */
#include "example.h"

enum { AXES = 3, MAX_ITERATIONS = 30 };
static const double truth[AXES] = {0.9, -0.5, 0.7}, noise = 0.01, pi = 3.14159265358979323846;

typedef struct {
    dv_tensor *before, *after;
} clouds;

/* Rodrigues' formula, for a vector along the axis whose length is the angle. Its coefficients
 * sin(a) / a and (1 - cos(a)) / a² are written with sinc, and so are right at the start, a = 0. */
static dv_tensor *rotate(dv_scope *s, dv_tensor *rotation, dv_tensor *points) {
    dv_tensor *half_turns = dv_div_scalar(s, dv_linalg_vector_norm(s, rotation), pi);
    dv_tensor *axis = dv_unsqueeze(s, rotation, 0);
    dv_tensor *sideways = dv_linalg_cross(s, axis, points);
    dv_tensor *inwards = dv_linalg_cross(s, axis, sideways);
    dv_tensor *bend = dv_square(s, dv_sinc(s, dv_div_scalar(s, half_turns, 2)));
    dv_tensor *moved = dv_addcmul(s, points, dv_sinc(s, half_turns), sideways);
    return dv_addcmul_with(s, moved, bend, inwards, 0.5);
}

static dv_tensor *residuals(dv_scope *s, dv_tensor *rotation, clouds data) {
    return dv_flatten(s, dv_sub(s, rotate(s, rotation, data.before), data.after));
}

/* A row per unknown. */
static dv_tensor *transposed_jacobian(dv_scope *s, dv_tensor *rotation, clouds data) {
    dv_tensor *directions = dv_eye_with(s, AXES, DV_FLOAT64), *rows[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        dv_scope *tier = dv_jvp_open(s);
        dv_tensor *moving = dv_dual(tier, rotation, dv_select(tier, directions, 0, axis));
        rows[axis] = dv_keep(tier, dv_tangent(tier, residuals(tier, moving, data)));
        dv_scope_close(tier);
    }
    return dv_stack(s, (dv_tensors){rows, AXES});
}

/* Prints the estimate and improves it in place. Returns whether to go on. */
static bool iterate(dv_scope *parent, dv_tensor *rotation, clouds data, int iteration) {
    dv_scope *s = dv_scope_open(parent);
    dv_tensor *errors = residuals(s, rotation, data);
    dv_tensor *slopes = transposed_jacobian(s, rotation, data);
    dv_tensor *step =
        dv_linalg_solve(s, dv_mm(s, slopes, dv_t(s, slopes)), dv_mv(s, slopes, errors));
    double estimate[AXES], mean_square, step_length = 0;
    if (dv_read_f64(s, rotation, estimate, AXES) == DV_OK &&
        dv_item(s, dv_mean(s, dv_square(s, errors)), &mean_square) == DV_OK &&
        dv_item(s, dv_linalg_vector_norm(s, step), &step_length) == DV_OK)
        printf("iteration %2d   rotation %9.6f %9.6f %9.6f   error %.6f\n", iteration, estimate[0],
               estimate[1], estimate[2], sqrt(mean_square));
    dv_sub_(s, rotation, step);
    dv_scope_close(s);
    return step_length > 1e-9;
}

int main(int argc, char **argv) {
    long count = count_argument(argc, argv, 1, 10000);
    if (count < 2)
        return usage(argv[0], "[POINTS], with at least 2");

    dv_scope *s = dv_scope_open(NULL);
    dv_tensor *before = dv_randn_with(s, DV_SHAPE(count, AXES), DV_FLOAT64);
    dv_tensor *after = rotate(s, dv_from_f64(s, truth, DV_SHAPE(AXES)), before);
    clouds data = {before, dv_add_with(s, after, dv_randn_like(s, after), noise)};
    printf("truth          rotation %9.6f %9.6f %9.6f   noise %.6f\n", truth[0], truth[1], truth[2],
           noise);

    dv_tensor *rotation = dv_zeros_with(s, DV_SHAPE(AXES), DV_FLOAT64);
    int iteration = 0;
    while (iteration < MAX_ITERATIONS && iterate(s, rotation, data, iteration))
        iteration++;
    return finish(s);
}
