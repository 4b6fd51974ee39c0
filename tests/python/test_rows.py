"""Fusions across reductions, against the same text run by Python, which goes op by op."""

import ctypes
import functools
import itertools
import os
import unittest

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_allclose, assert_array_equal
from row_programs import PROGRAMS

LIBRARY = derivc._native.library
# Rows of whole vectors, of parts of one, and of several blocks; and every way to broadcast.
SHAPES = [
    [(3, 5), (5,)],
    [(1, 1), (1,)],
    [(5, 1), (5, 1)],
    [(100, 3), (3,)],
    [(100, 19), (19,)],
    [(100, 32), (100, 32)],
    [(70, 33), (70, 1)],
    [(70, 33), ()],
    [(3, 40, 17), (3, 1, 17)],
    [(3, 40, 17), (40, 17)],
    [(3, 40, 32), (40, 1)],
    [(2, 1, 20), (4, 20)],
    [(67, 1031), (1031,)],
    [(2, 5000), (1, 5000)],
    [(0, 4), (4,)],
]
LAYOUTS = {
    "contiguous": derivc.tensor,
    "transposed": lambda array: derivc.tensor(array.swapaxes(0, -1).copy()).transpose(0, -1),
    "strided": lambda array: derivc.tensor(array.repeat(2, -1))[..., ::2],
    "narrowed": lambda array: derivc.tensor(np.concatenate([array] * 2, -1)).chunk(2, -1)[1],
}


class Usage(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("in_use", "peak", "pooled")]


def op_by_op(name):
    names = {}
    exec(PROGRAMS[name], names)
    return names[name]


def draw(shape, dtype=np.float64, seed=0):
    return np.asarray(np.random.default_rng(seed).uniform(-1, 1, shape), dtype)


def derivatives(function, arrays, wanted=(True, True), order=1, layout="contiguous"):
    tensors = [LAYOUTS[layout](x) if x.size and x.ndim else derivc.tensor(x) for x in arrays]
    tensors = [x.detach().requires_grad_(flag) for x, flag in zip(tensors, wanted)]
    inputs = [x for x in tensors if x.requires_grad]
    found = latest = [function(*tensors)]
    for step in range(order):
        latest = [y for y in latest if y.requires_grad]
        seeds = [derivc.tensor(draw(y.shape, y.dtype, 7)) for y in latest]
        latest = derivc.grad(latest, inputs, seeds, create_graph=step + 1 < order)
        latest = [derivc.zeros_like(x) if g is None else g for g, x in zip(latest, inputs)]
        found = found + latest
    return found


def peak_of(run):
    """The bytes that it takes beyond those in use."""
    measure = ctypes.CFUNCTYPE(Usage)(("dv_measure_memory", LIBRARY))
    LIBRARY.dv_reset_peak_memory()
    before = measure().in_use
    run()
    return measure().peak - before


class Rows(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        programs = {
            **PROGRAMS,
            "total": "def total(a, b):\n    return (a * b).sum([-1])\n",
            "whole": "def whole(a, b):\n    return (a * b).sum()\n",
            "peak": "def peak(a, b):\n    return (a * b).amax([-1])\n",
        }
        schemas = "".join(f"- func: {name}(Tensor a, Tensor b) -> Tensor\n" for name in programs)
        schemas += "- func: along(Tensor a, int[] dims=[]) -> Tensor\n"
        schemas += "- func: apart(Tensor a, Tensor b) -> Tensor\n  fuse_reductions: false\n"
        script = "\n".join([*programs.values(), programs["total"].replace("total", "apart")])
        script += "\ndef along(a, dims: List[int]):\n    return a - (a * a).sum(dims, True)\n"
        level = "-O1" if "LD_PRELOAD" in os.environ else "-O2"
        cls.own = Extension(schemas, script, flags=[level], deny_warnings=True)

    def compare(self, compute, shapes=SHAPES, dtype=np.float64, tolerance=1e-12):
        for name, pair in itertools.product(PROGRAMS, shapes):
            arrays = [draw(shape, dtype, seed) for seed, shape in enumerate(pair)]
            with self.subTest(program=PROGRAMS[name], shapes=pair):
                found = compute(getattr(self.own, name), arrays)
                for got, expected in zip(found, compute(op_by_op(name), arrays), strict=True):
                    self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
                    scale = 1 + np.abs(np.nan_to_num(expected.numpy())).max(initial=0)
                    assert_allclose(got.numpy(), expected.numpy(), 0, tolerance * scale)

    def test_gradients_of_any_inputs(self):
        for wanted in (True, True), (True, False), (False, True):
            self.compare(lambda f, arrays, w=wanted: derivatives(f, arrays, w))

    def test_single_precision(self):
        self.compare(derivatives, dtype=np.float32, tolerance=2e-5)

    def test_any_layout(self):
        for layout in LAYOUTS:
            self.compare(lambda f, arrays, name=layout: derivatives(f, arrays, layout=name))

    def test_several_threads(self):
        self.addCleanup(LIBRARY.dv_set_thread_count, LIBRARY.dv_thread_count())
        LIBRARY.dv_set_thread_count(3)
        self.compare(derivatives, [[(301, 1031), (1031,)], [(7, 2001, 19), (7, 1, 19)]])

    def test_higher_orders(self):
        self.compare(lambda f, arrays: derivatives(f, arrays, order=3), SHAPES[:7], tolerance=1e-10)

    def test_tangents_and_batches(self):
        def transformed(function, arrays):
            a, b = map(derivc.tensor, arrays)
            _, tangents = derivc.jvp(lambda a, b: [function(a, b)], [a, b], [a * a, b + 1])
            return [*tangents, derivc.vmap(function, (0, None))(derivc.stack([a, a * 2]), b)]

        self.compare(transformed, SHAPES[:9])

    def test_dimensions_that_are_arguments(self):
        a = derivc.tensor(draw((4, 40, 20)))
        for dims in [2], [-1, 1], [], [0], [1], [0, 2]:
            assert_allclose(self.own.along(a, dims).numpy(), (a - (a * a).sum(dims, True)).numpy())
        for dims, cause in ([3], "out of range"), ([2, -1], "twice|more than once"):
            with self.assertRaisesRegex(derivc.Error, f"sum.*({cause})"):
                self.own.along(a, dims)

    def test_a_maximum_passes_nan_on_and_needs_an_element(self):
        a = draw((37, 37))
        np.fill_diagonal(a[1:], np.nan)
        a[0] = -np.inf
        found = self.own.peak(derivc.tensor(a), derivc.tensor(1.0))
        assert_array_equal(found.numpy(), [-np.inf] + [np.nan] * 36)
        with self.assertRaisesRegex(derivc.Error, "amax"):
            self.own.peak(derivc.zeros([2, 0]), derivc.zeros([0]))

    def test_long_sums_are_as_accurate_as_the_op(self):
        errors = []
        for length, spread in itertools.product((1000, 4096, 50_000, 65_536), (0, 0.1)):
            terms = 0.1 + spread * draw((64, length), np.float32)
            a, one = derivc.tensor(terms), derivc.tensor(np.ones(length, np.float32))
            exact = [terms.sum(axis, np.float64) for axis in (-1, None)] * 2
            found = self.own.total(a, one), self.own.whole(a, one), a.sum([-1]), a.sum()
            errors.append([np.abs(x.numpy() / y - 1).max() for x, y in zip(found, exact)])
        worst = np.max(errors, 0)
        self.assertLessEqual(worst[:2].max(), worst[2:].max() + np.finfo(np.float32).eps / 2)

    def test_terms_are_not_stored(self):
        a, b = derivc.tensor(draw((512, 512))), derivc.tensor(draw((512,)))
        for function in self.own.total, self.own.whole, self.own.peak, self.own.row_columns:
            self.assertLess(peak_of(lambda f=function: f(a, b)), 1.1 * a.numpy().nbytes)
        for function in self.own.total, self.own.whole:
            self.assertLess(peak_of(lambda f=function: f(a, b)), 0.1 * a.numpy().nbytes)

    def test_the_runtime_s_own_ops_store_no_terms(self):
        a, b = (derivc.tensor(draw((512, 512), seed=seed) ** 2) for seed in (0, 1))
        calls = dict.fromkeys(["mse_loss", "kl_div", "linalg_vecdot"], (a, b))
        calls["binary_cross_entropy_with_logits"] = a, b
        calls["cosine_embedding_loss"] = a, b, derivc.ones([512])
        calls["linalg_vector_norm"] = a, 1, [-1]
        calls["nansum"] = a, [-1]
        for name, arguments in calls.items():
            peak = peak_of(functools.partial(getattr(derivc.ops, name), *arguments))
            self.assertLess(peak, 0.1 * a.numpy().nbytes, name)

    def test_an_op_can_keep_its_reductions_apart(self):
        a, b = derivc.tensor(draw((512, 512))), derivc.tensor(draw((512,)))
        self.assertGreaterEqual(peak_of(lambda: self.own.apart(a, b)), a.numpy().nbytes)

    def test_a_fused_mean_counts_the_elements_that_its_operands_broadcast_to(self):
        a, b = draw((5, 1, 37)), draw((7, 1), seed=1)
        found = derivc.ops.l1_loss(derivc.tensor(a), derivc.tensor(b))
        assert_allclose(found.numpy(), np.abs(a - b).mean())

    def test_a_fused_mean_of_nothing_is_a_constant(self):
        a = derivc.zeros([0, 3])
        values, tangents = derivc.jvp(lambda x: [derivc.ops.l1_loss(x, a)], [a], [a])
        assert_array_equal([values[0].numpy(), tangents[0].numpy()], [np.nan, 0])

    def test_a_backward_pass_makes_only_the_gradients(self):
        a, b = (derivc.tensor(draw(shape), requires_grad=True) for shape in ((512, 512), (512,)))
        for name in "row_scaled", "row_centred", "row_softmax", "row_logarithm":
            x = a.view([-1, 1, 512])
            result, seed = getattr(self.own, name)(x, b), x.detach()
            peak = peak_of(lambda y=result, x=x, seed=seed: derivc.grad([y], [x, b], [seed]))
            self.assertLess(peak, 1.1 * seed.numpy().nbytes, name)

    def test_each_way_is_one_fusion(self):
        for name in "row_scaled", "row_centred", "row_softmax", "row_logarithm":
            steps = [x for x in self.own.derivc("explain", name).split("\n") if "one fusion" in x]
            self.assertEqual(["row by row" in step for step in steps], [True, True], steps)

    def test_a_small_operand_that_is_saved_leaves_the_fusion_its_rows(self):
        self.assertIn("    forward: add.Scalar\n", self.own.derivc("explain", "row_scaled"))
