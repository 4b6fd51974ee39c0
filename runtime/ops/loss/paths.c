/* The recursions over the lattice of CTC, which native_functions.yaml describes. */
#include "ops/double_pair.h"
#include "ops/support.h"

#include <math.h>

enum { STEPS = 3 };

typedef struct {
    int64_t batch, frames, states;
} lattice;

static bool read_lattice(dv_scope *scope, const dv_tensor *tensor, lattice *sizes) {
    if (!DV_REQUIRE(scope, dv_rank(tensor) == 3 && dv_line_length(tensor, 2) < INT64_MAX / STEPS,
                    "needs shape [batch, frames, states], but got %s", dv_describe(tensor).text))
        return false;
    const int64_t *shape = dv_shape(tensor).items;
    *sizes = (lattice){shape[0], shape[1], shape[2]};
    return true;
}

/* `totals` and `rests` are those of the state itself, behind which lie those of `count` - 1 others.
 * A total carries its rounding error along: the shares depend on small differences between totals,
 * which one very unlikely frame would otherwise absorb. */
static dv_double_pair join_paths(const double *totals, const double *rests, int64_t count,
                                 double parts[STEPS]) {
    int64_t best = 0;
    for (int64_t step = 1; step < count; step++) {
        double lead = (totals[-step] - totals[-best]) + (rests[-step] - rests[-best]);
        if (lead > 0 || isnan(totals[-step]))
            best = step;
    }
    if (totals[-best] == -INFINITY)
        return (dv_double_pair){-INFINITY, 0};
    double others = 0;
    for (int64_t step = 0; step < count; step++)
        if (step != best)
            others += parts[step] =
                exp((totals[-step] - totals[-best]) + (rests[-step] - rests[-best]));
    parts[best] = 1;
    double share = 1 / (1 + others);
    for (int64_t step = 0; step < count; step++)
        parts[step] *= share;
    return (dv_double_pair){totals[-best], rests[-best] + log1p(others)};
}

static dv_double_pair emit(dv_double_pair joined, double emission) {
    dv_double_pair sum = dv_exact_sum(joined.high, emission);
    if (!isfinite(sum.high))
        return (dv_double_pair){sum.high, 0};
    return dv_exact_sum(sum.high, sum.low + joined.low);
}

/* The states go downwards, so that one row of `rests` serves both frames. */
static void advance(int64_t states, const bool *may_skip, double *totals, double *rests,
                    double *shares) {
    for (int64_t state = states - 1; state >= 0; state--) {
        double parts[STEPS] = {0};
        int64_t count = dv_smaller(state + 1, may_skip[state] ? STEPS : STEPS - 1);
        dv_double_pair total =
            emit(join_paths(totals - states + state, rests + state, count, parts), totals[state]);
        totals[state] = total.high;
        rests[state] = total.low;
        for (int64_t step = 0; step < STEPS; step++)
            shares[step * states + state] = parts[step];
    }
}

dv__path_totals_result dv_path_totals_cpu(dv_scope *scope, dv_tensor *emissions,
                                          dv_tensor *may_skip) {
    dv__path_totals_result result = {0};
    lattice n;
    if (!read_lattice(scope, emissions, &n) ||
        !dv_require_shape(scope, "may_skip", may_skip, DV_SHAPE(n.batch, 1, n.states)))
        return result;
    result.totals = dv_new_copy(scope, emissions, DV_FLOAT64, dv_shape(emissions));
    result.shares = dv_new_zeroed(scope, DV_FLOAT64, DV_SHAPE(n.batch, n.frames, STEPS * n.states));
    double *rests = dv_numel(emissions) > 0 ? dv_scratch(scope, n.states, sizeof *rests) : NULL;
    for (int64_t sample = 0; rests && sample < n.batch && !dv_failed(scope); sample++) {
        for (int64_t state = 0; state < n.states; state++)
            rests[state] = 0;
        for (int64_t frame = 1; frame < n.frames; frame++) {
            int64_t at = (sample * n.frames + frame) * n.states;
            advance(n.states, (const bool *)dv_data(may_skip) + sample * n.states,
                    (double *)dv_data(result.totals) + at, rests,
                    (double *)dv_data(result.shares) + STEPS * at);
        }
    }
    return result;
}

/* Between a frame and the one before it, in either direction. */
static void carry(int64_t states, double *later, const double *shares, bool reverse) {
    double *earlier = later - states;
    for (int64_t step = 0; step < STEPS; step++, shares += states) {
        for (int64_t state = step; reverse && state < states; state++)
            earlier[state - step] += shares[state] * later[state];
        for (int64_t state = step; !reverse && state < states; state++)
            later[state] += shares[state] * earlier[state - step];
    }
}

dv_tensor *dv_path_scan_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *shares, bool reverse) {
    lattice n;
    if (!read_lattice(scope, self, &n) ||
        !dv_require_shape(scope, "shares", shares, DV_SHAPE(n.batch, n.frames, STEPS * n.states)))
        return NULL;
    dv_tensor *result = dv_new_copy(scope, self, DV_FLOAT64, dv_shape(self));
    for (int64_t sample = 0; dv_numel(result) > 0 && sample < n.batch; sample++) {
        for (int64_t done = 1; done < n.frames; done++) {
            int64_t at = (sample * n.frames + (reverse ? n.frames - done : done)) * n.states;
            carry(n.states, (double *)dv_data(result) + at,
                  (const double *)dv_data(shares) + STEPS * at, reverse);
        }
    }
    return result;
}
