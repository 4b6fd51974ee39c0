"""Derivatives of losses, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import inf, log

import derivc
import numpy as np
from derivative_case import Case, constant, ops
from numpy.testing import assert_allclose


def ctc(log_probs, labels):
    targets = constant([labels], np.int64)
    return ops.ctc_loss(log_probs.unsqueeze(1), targets, [log_probs.shape[0]], [len(labels)], 0, 2)


class Derivatives(Case):
    def test_class_weights_whose_total_overflows(self):
        for dtype, huge in ((np.float32, 1e38), (np.float64, 5e307)):
            weight = derivc.tensor([huge, 3 * huge], dtype=dtype)
            loss = partial(ops.nll_loss, target=derivc.tensor([0, 1]), weight=weight)
            self.check(loss, [[[-1, -2], [-3, -5]]], [[[-0.25, 0], [0, -0.75]]], dtype=dtype)
            assert_allclose(loss(derivc.tensor([[-1, -2], [-3, -5]], dtype=dtype)).item(), 4, 1e-6)

    def test_a_beta_that_float32_cannot_hold(self):
        for beta, distance, slope in ((1e-60, -2, -1), (1e-60, 0, 0), (1e50, 1e30, 1e-20)):
            self.check32(partial(ops.smooth_l1_loss, beta=beta), [distance, 0], [slope, -slope])

    def test_ignored_samples(self):
        def loss(*targets):
            return lambda x: ops.cross_entropy_loss(x, derivc.tensor(list(targets)))

        self.check(loss(-100), [[[1, 2]]], [[[0, 0]]])
        self.check(loss(-100, 0), [[[-inf, -inf], [0, 0]]], [[[0, 0], [-0.5, 0.5]]])

    def test_differences_that_overflow(self):
        x = derivc.tensor([1e308] * 8, requires_grad=True)
        assert_allclose(derivc.grad(ops.mse_loss(x, -x.detach()), x)[0].numpy(), 5e307)
        weight = derivc.tensor(0.5, requires_grad=True)
        between = ops.lerp(derivc.tensor(-1e308), derivc.tensor(1e308), weight)
        self.assertEqual(derivc.grad(between, weight, derivc.tensor(0.25))[0].item(), 5e307)

    def test_extreme_class_weights_under_smoothing_and_vmap(self):
        scores, direction = [[log(9), 0], [0, 0]], [[1, 0], [0, 0]]
        target = derivc.tensor([0, 1])
        for (dtype, size), smoothing in product(
            ((np.float32, 2e38), (np.float32, 1e-42), (np.float64, 1e308), (np.float64, 8e307)),
            (0, 0.5),
        ):
            loss = partial(
                ops.cross_entropy_loss,
                weight=constant([size] * 2, dtype),
                label_smoothing=smoothing,
            )

            def mapped(x, loss=loss):
                return derivc.vmap(loss)(x.expand([3, 2, 2]), target.expand([3, 2])).mean()

            for function in (partial(loss, target=target), mapped):
                expected = [(0.9 - (1 - smoothing / 2)) / 2, 0.09 / 2]
                self.along(function, scores, direction, expected, dtype=dtype)

    def test_curvature_at_a_small_probability(self):
        for target, p in ((0, 2e-8), (0, 1e-30), (1e-20, 1e-10), (1, 1 - 2**-24)):
            loss = partial(ops.binary_cross_entropy, target=constant(target, np.float32))
            curvature = target / p**2 + (1 - target) / (1 - p) ** 2
            self.along(loss, p, 1, [None, curvature], dtype=np.float32)

    def test_ctc_on_many_frames(self):
        """All runs of one label are equally likely, and (t + 1) (T - t) of them cover frame t."""
        frames, frame = 20000, 7000
        share = (frame + 1) * (frames - frame) / (frames * (frames + 1) / 2)
        direction = np.zeros((frames, 2))
        direction[frame, 1] = 1
        expected = [-share, -share * (1 - share)]
        self.along(
            partial(ctc, labels=[1]),
            np.full((frames, 2), -7),
            direction,
            expected,
            dtype=np.float32,
        )

    def test_ctc_of_a_very_unlikely_label(self):
        """It is read exactly once, in a frame that is the likelier the less likely its blank is."""
        for dtype, low in ((np.float32, -1e29), (np.float32, -3e38), (np.float64, -1e300)):
            point = [[-log(2), low], [-log(3), low], [-log(5), low]]
            direction = [[0, 0], [0, 1], [0, 0]]
            self.along(
                partial(ctc, labels=[1]), point, direction, [-0.3, -0.21, -0.084], dtype=dtype
            )
            assert_allclose(ctc(constant(point, dtype), [1]).item(), -low, 1e-6)

    def test_ctc_with_impossible_classes(self):
        point, direction = [[-inf, 0], [0, 0]], [[1, 2], [0, 1]]
        self.along(partial(ctc, labels=[1]), point, direction, [-2.5, -0.25])
        self.along(partial(ctc, labels=[1, 1]), point, direction, [0, 0])
