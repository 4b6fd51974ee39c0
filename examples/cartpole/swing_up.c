/* Swings a hanging pole upright by iterative LQR. Usage: swing_up [PLOT.svg] */
#include "swing_up.h"

#include "cartpole.h"

#include <math.h>
#include <stdio.h>

/* Derivatives are by the state and then the force. These functions have no check that can fail. */
enum { FORCE = STATES, ALL = STATES + 1, MOST_ITERATIONS = 500 };

/* A change of the force: a constant, and a multiple of the change of each state. */
typedef struct {
    double offset, gains[STATES];
} Rule;

static union {
    char step[CARTPOLE_STEP_WORK_BYTES], cost[CARTPOLE_COST_WORK_BYTES];
    long double alignment;
} work;

static double urgency(int t) {
    return t < STEPS ? 1 : 1000;
}

/* From the last step to the first: the best rule for a quadratic model of the cost to come. */
static void plan(const Path *path, Rule rules[STEPS + 1]) {
    double slope[STATES] = {0}, curvature[STATES][STATES] = {{0}};
    for (int t = STEPS; t >= 0; t--) {
        const double *x = path->x[t], *u = &path->u[t], one = 1;
        double next[STATES], jacobian[STATES][ALL], cost, q[ALL], qq[ALL][ALL];
        cartpole_step_jacobian(x, u, DT, next, &jacobian[0][0], &work);
        cartpole_cost_vjp(x, u, urgency(t), &one, &cost, q, &q[FORCE], &work);
        cartpole_cost_hessian(x, u, urgency(t), &one, &qq[0][0], &work);

        for (int i = 0; i < ALL; i++) {
            for (int a = 0; a < STATES; a++) {
                q[i] += jacobian[a][i] * slope[a];
                for (int b = 0; b < STATES; b++)
                    for (int j = 0; j < ALL; j++)
                        qq[i][j] += jacobian[a][i] * curvature[a][b] * jacobian[b][j];
            }
        }
        rules[t].offset = -q[FORCE] / qq[FORCE][FORCE];
        for (int a = 0; a < STATES; a++) {
            rules[t].gains[a] = -qq[FORCE][a] / qq[FORCE][FORCE];
            slope[a] = q[a] + rules[t].gains[a] * q[FORCE];
            for (int b = 0; b <= a; b++)
                curvature[a][b] = curvature[b][a] = qq[a][b] + rules[t].gains[a] * qq[FORCE][b];
        }
    }
}

/* The path that the rules give, with a share of each one's offset. */
static Path follow(const Path *old, const Rule rules[STEPS + 1], double share) {
    Path path = *old;
    path.cost = 0;
    for (int t = 0; t <= STEPS; t++) {
        double cost;
        path.u[t] += share * rules[t].offset;
        for (int a = 0; a < STATES; a++)
            path.u[t] += rules[t].gains[a] * (path.x[t][a] - old->x[t][a]);
        cartpole_cost(path.x[t], &path.u[t], urgency(t), &cost, &work);
        path.cost += cost;
        if (t < STEPS)
            cartpole_step(path.x[t], &path.u[t], DT, path.x[t + 1], &work);
    }
    return path;
}

int main(int count, char **arguments) {
    static Rule rules[STEPS + 1];
    Path path = {.x = {{0, acos(-1), 0, 0}}};
    path = follow(&path, rules, 0);

    int iterations = 0;
    for (double gain = INFINITY; gain > 1e-9 * path.cost && iterations < MOST_ITERATIONS;) {
        plan(&path, rules);
        iterations++;
        gain = 0;
        for (int halvings = 0; halvings < 20 && !(gain > 0); halvings++) {
            Path tried = follow(&path, rules, ldexp(1, -halvings));
            gain = path.cost - tried.cost;
            if (gain > 0)
                path = tried;
        }
    }

    bool is_at_rest = true;
    for (int a = 0; a < STATES; a++)
        is_at_rest &= fabs(path.x[STEPS][a]) < 0.01;
    printf("after %d iterations the cost is %.1f, and the pole ends %s, at an angle of %.4f\n",
           iterations, path.cost, is_at_rest ? "upright and at rest" : "astray", path.x[STEPS][1]);
    if (count > 1 && !plot(&path, arguments[1])) {
        perror(arguments[1]);
        return 2;
    }
    return !is_at_rest;
}
