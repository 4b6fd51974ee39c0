"""Derivatives that were silently wrong or NaN, each standing for a kind of fault. The cases are
model-labelled.

Expected values are closed forms, or literals from mpmath at 120 digits.
"""

import sys

import derivc
import numpy as np

ops = derivc.ops
vmap = derivc.vmap
f32, f64, i64 = np.float32, np.float64, np.int64
inf, pi, exp, log, sqrt = np.inf, np.pi, np.exp, np.log, np.sqrt
TOLERANCE = {f32: 1e-3, f64: 1e-8}


def const(values, dtype=f64):
    return derivc.tensor(np.array(values, dtype))


def leaf(values, dtype=f64):
    return derivc.tensor(np.array(values, dtype), requires_grad=True)


def gradient(f, x):
    y = f(x)
    found = derivc.grad([y], [x], create_graph=True)[0] if y.requires_grad else None
    return ops.zeros_like(x) if found is None else found


def tangent(f, x, v):
    outputs, tangents = derivc.jvp(f, [x], [v])
    return ops.zeros_like(outputs[0]) if tangents[0] is None else tangents[0]


def is_close(found, expected, tolerance):
    """Relative to each element; an expected 0 is absolute. NaN is never close."""
    expected = np.asarray(expected, f64)
    bound = tolerance * np.where(expected == 0, 1e-3, np.abs(expected))
    return found.shape == expected.shape and bool(np.all(np.abs(found - expected) <= bound))


def same(tensor, expected, dtype=f64):
    found = tensor.numpy()
    assert is_close(found, expected, TOLERANCE[dtype]), f"expected {expected}, got {found.tolist()}"


def along(f, x, v, order, expected, dtype=f64, tolerance=None):
    """The order-th derivative of the scalar f(x + t v) at t = 0, by every nesting of the two modes.

    A nesting is named from the outside in: 'FR' is forward over reverse, as in dv_hessian.
    """
    direction = const(v, dtype)

    def by(modes):
        if not modes:
            return f
        inner = by(modes[1:])
        if modes[0] == "R":
            return lambda y: (gradient(inner, y) * direction).sum()
        return lambda y: tangent(inner, y, direction)

    wrong = []
    for choice in np.ndindex(*[2] * order):
        modes = "".join("RF"[each] for each in choice)
        try:
            found = by(modes)(leaf(x, dtype)).numpy()
        except RuntimeError as error:
            wrong.append(f"{modes} raises ({str(error)[:60]})")
            continue
        if not is_close(found, expected, tolerance or TOLERANCE[dtype]):
            wrong.append(f"{modes} {float(found):.7g}")
    assert not wrong, f"expected {expected:.7g}, got " + ", ".join(wrong)


def one_hot(shape, index):
    values = np.zeros(shape)
    values[index] = 1
    return values


def logistic(x):
    return 1 / (1 + exp(-x))


def ctc(log_probs, labels):
    targets = const(labels, i64).view(1, len(labels))
    return ops.ctc_loss(log_probs, targets, [log_probs.shape[0]], [len(labels)], 0, 2)


attend = ops.scaled_dot_product_attention
GENERAL = [[1, 2, 3], [4, -1, 1], [0, 1, 2]]
SYMMETRIC = [[1, 2, 3], [2, -1, 1], [3, 1, 2]]


def case_eigenvalue_beside_jordan_block():
    """5 is simple, with right vector e3 and left one w = (4/9, 1/3, 1), and moves by w E e3."""
    matrix = [[2, 0, 0], [1, 2, 0], [1, 1, 5]]
    along(lambda a: ops.real(ops.linalg_eigvals(a)).max(), matrix, GENERAL, 1, 11 / 3)


def case_ctc_long_float32():
    """All T (T + 1) / 2 runs of one label are equally likely, and (t + 1) (T - t) of them cover
    frame t.
    """
    shape, t = (3000, 1, 2), 1500
    expected = -(t + 1) * (3000 - t) / (3000 * 3001 / 2)
    along(
        lambda x: ctc(x, [1]), np.full(shape, -7), one_hot(shape, (t, 0, 1)), 1, expected, f32, 1e-2
    )


def case_many_repeated_indices():
    """The mean of three million lookups of one number is that number."""
    indices = const(np.zeros(3_000_000), i64)
    along(lambda w: ops.embedding(w, indices).mean(), [[0.5]], [[1]], 1, 1, f32)


def case_det_curvature_scaled():
    """The rows' units multiply to 1, so this is det(A + t E)'' for small integers: -52."""
    units = np.diag([2.0**-13, 1, 2.0**13])
    along(ops.linalg_det, units @ [[2, 1, 1], [1, 3, 1], [1, 1, 4]], units @ GENERAL, 2, -52, f32)


def case_simple_value_curvature():
    """The eigenvalue 4 is simple, so its second derivative is 2 (E02² + E12²) / (4 - 1), though 1
    repeats.
    """
    along(lambda a: ops.linalg_eigvalsh(a)[2], np.diag([1, 1, 4]), SYMMETRIC, 2, 20 / 3)


def case_simple_vector_curvature():
    """The projector on a simple eigenvalue is analytic; mpmath gives -2/9 for this element."""

    def projector(a):
        vectors = ops.linalg_eigh(a)[1]
        return vectors[0, 2] * vectors[2, 2]

    along(projector, np.diag([1, 1, 4]), SYMMETRIC, 2, -2 / 9)


def case_underflowed_probability():
    """A class at -120 adds under 1e-49; the entropy of logits (t, 1) has slope p (1 - p) at 0."""
    expected = logistic(1) * logistic(-1)
    along(
        lambda x: ops.special_entr(ops.softmax(x, 0)).sum(),
        [-120, 0, 1],
        [0, 1, 0],
        1,
        expected,
        f32,
    )


def case_bce_curvature_small():
    """With target 0 the loss is -log(1 - p), whose second derivative is 1 / (1 - p)²."""
    along(lambda p: ops.binary_cross_entropy(p, const([0], f32)), [2e-8], [1], 2, 1, f32)


def case_logsumexp_curvature():
    """The Hessian of log(e^x + e^y) is p (1 - p) [[1, -1], [-1, 1]]."""
    along(lambda x: ops.logsumexp(x, [0]), [18, 0], [1, 0], 2, logistic(18) * logistic(-18), f32)


def case_product_curvature_range():
    """Two factors multiply to 1 and so do the rest: (0.1 + t) (10 + t). No Hessian element passes
    100.
    """
    along(ops.prod, [0.1] * 50 + [10] * 50, [1] + [0] * 98 + [1], 2, 2, f32)


def case_renorm_dominant():
    """x / (N + e) has slope (y³ / N² + e) / (N + e)² for the 3-norm N, with e = 1e-7."""
    along(
        lambda x: ops.renorm(x, 3, 0, 1.0)[0, 0],
        [[400, 1]],
        [[1, 0]],
        1,
        (400.0**-2 + 1e-7) / 400**2,
        f32,
    )


def case_attention_scores_overflow():
    """The first key wins by 1e40, so the output is the first value."""
    query, key = const([[1e20]], f32), const([[2e20], [1e20]], f32)
    along(lambda value: attend(query, key, value).sum(), [[1], [2]], [[3], [5]], 1, 3, f32)


def case_ctc_very_unlikely():
    """One frame and one label leave one path, so the loss is minus that log-probability."""
    along(lambda x: ctc(x, [1]), [[[0, -1e29]]], [[[0, 1]]], 1, -1, f32)


def case_class_weight_total():
    """Equal weights cancel: the slope is (p - smoothed target) / 2 = (0.9 - 0.75) / 2."""
    target, weight = const([0, 1], i64), const([2e38, 2e38], f32)

    def loss(x):
        return ops.cross_entropy_loss(x, target, weight, 1, -100, 0.5)

    along(loss, [[log(9), 0], [0, 0]], [[1, 0], [0, 0]], 1, 0.075, f32)


def case_power_just_overflows():
    """The slope of 1.5^y is log(1.5) 1.5^y, which is 2.2e38 and fits float32."""
    along(lambda y: ops.pow(const([1.5], f32), y).sum(), [220], [1], 1, log(1.5) * 1.5**220, f32)


def case_curvature_near_zero():
    """asin''(x) is x / (1 - x²)^1.5."""
    along(lambda x: ops.asin(x).sum(), [2e-8], [1], 2, 2e-8, f32)


def case_curvature_open_interval():
    """A bin from 1 to infinity: erf(inf - m) is constant, and -erf(1 - m) has curvature 4 / (e
    sqrt(pi)).
    """
    edges, signs = const([1, inf]), const([-1, 1])
    along(lambda m: (signs * ops.erf(edges - m)).sum(), [0], [1], 2, 4 / exp(1) / sqrt(pi))


def main(names):
    cases = {name[5:]: case for name, case in names.items() if name.startswith("case_")}
    right = 0
    for name, case in cases.items():
        try:
            case()
            right += 1
        except (AssertionError, RuntimeError) as error:
            print(f"{name}: {error}")
    print(f"{right} of {len(cases)} awkward inputs are right")
    return 0 if right == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main(globals()))
