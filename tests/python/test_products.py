"""Products that also do the fusion or the sum that follows them, against doing that op by op."""

import itertools
import unittest

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_allclose, assert_array_equal

LIBRARY = derivc._native.library
# Of an input `x`, a weight `w`, a bias `b`, and a tensor `y` that broadcasts to the product.
BODIES = {
    "saves_its_result": "linear(x, w, b).relu()",
    "saves_its_input": "gelu(linear(x, w, b))",
    "bias_of_any_shape": "linear(x, w, y).tanh()",
    "residual": "y + linear(x, w, b)",
    "gated": "y * x.matmul(w.t())",
    "compared": "x.matmul(w.t()) > y",
    "chosen": "where(y > 0, linear(x, w, b), y)",
    "in_a_region": "(0.5 * linear(x, w, None) + y).tanh()",
    "read_twice": "(lambda p: p * p.sigmoid())(linear(x, w, b))",
    "read_later": "(lambda p: p.exp().flip([-1]) + p)(linear(x, w, b))",
    "summed": "(linear(x, w, b) * y).sum([0])",
    "in_parts": "(lambda p: p[0].tanh() * p[1])(linear(x, w, b).chunk(2, 0))",
    "two_layers": "linear(linear(x, w, b).relu(), w.t(), None).sigmoid()",
    "with_a_matrix": "addmm(y, x.flatten(0, -2), w.t(), beta=2, alpha=0.5).relu()",
    "in_one_node": "(x.flatten(0, -2).mm(w.t()) + b).tanh() * 2",
}
# Those of `x` and `w`: one tile, several with ragged edges each way, and too few elements for any.
SHAPES = [((200, 7), (190, 7)), ((2, 551, 5), (301, 5)), ((6, 3), (30_001, 3)), ((4, 3), (5, 3))]


def op_by_op(name):
    names = {op: getattr(derivc, op) for op in ("linear", "gelu", "where", "addmm")}
    return eval(f"lambda x, w, b, y: {BODIES[name]}", names)


def draw(shape, dtype=np.float64, seed=0):
    return derivc.tensor(np.asarray(np.random.default_rng(seed).uniform(-1, 1, shape), dtype))


def arguments_for(name, x, w, other=lambda shape: shape, dtype=np.float64):
    product = (np.prod(x[:-1]), w[0]) if name == "with_a_matrix" else (*x[:-1], w[0])
    return [draw(shape, dtype, seed) for seed, shape in enumerate((x, w, w[:1], other(product)))]


def with_gradients(function, arguments, order=1):
    inputs = [x.detach().requires_grad_() for x in arguments]
    found = latest = [function(*inputs)]
    for step in range(order):
        latest = [y for y in latest if y is not None and y.requires_grad]
        seeds = [draw(y.shape, y.dtype, 7) for y in latest]
        latest = derivc.grad(latest, inputs, seeds, create_graph=step + 1 < order) if latest else []
        found = found + [derivc.zeros_like(x) if g is None else g for g, x in zip(latest, inputs)]
    return found


def alone(function, arguments):
    return [function(*arguments)]


class Products(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        schema = "- func: {}(Tensor x, Tensor w, Tensor b, Tensor y) -> Tensor\n"
        script = "".join(f"def {name}(x, w, b, y):\n    return {BODIES[name]}\n" for name in BODIES)
        cls.own = Extension("".join(map(schema.format, BODIES)), script, deny_warnings=True)

    def compare(self, compute, shapes=SHAPES, change=None, tolerance=1e-12, **options):
        for name, (x, w) in itertools.product(BODIES, shapes):
            arguments = arguments_for(name, x, w, **options)
            arguments = list(map(change, arguments)) if change else arguments
            with self.subTest(program=BODIES[name], x=x, w=w):
                found = compute(getattr(self.own, name), arguments)
                for got, expected in zip(found, compute(op_by_op(name), arguments), strict=True):
                    self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
                    expected = expected.numpy().astype(np.complex128)
                    scale = 1 + np.abs(expected).max(initial=0)
                    assert_allclose(got.numpy(), expected, 0, tolerance * scale)

    def test_the_generator_finds_them(self):
        bodies = self.own.source.split("/* ==== ")
        for name in BODIES.keys() - {"in_parts", "summed"}:
            code = "".join(body for body in bodies if body.startswith(name))
            self.assertIn("dv_defer_product", code, name)

    def test_with_nothing_to_record(self):
        self.compare(alone)

    def test_gradients(self):
        self.compare(with_gradients)
        self.compare(lambda f, arguments: with_gradients(f, arguments, 2), SHAPES[:1])

    def test_single_precision(self):
        self.compare(alone, dtype=np.float32, tolerance=2e-6)

    def test_operands_that_broadcast(self):
        for other in (
            lambda shape: shape[-1:],
            lambda shape: (*shape[:-1], 1),
            lambda shape: shape[-2:],
            lambda shape: (),
        ):
            self.compare(with_gradients, SHAPES[:2], other=other)

    def test_operands_that_no_tile_can_take(self):
        def turned(tensor):
            return tensor.transpose(0, -1).contiguous().transpose(0, -1)

        self.compare(with_gradients, SHAPES[:2], turned)
        x, w, b, y = arguments_for("residual", *SHAPES[0])
        others = derivc.stack([y, -y]), y.to(np.float32), y.to(np.complex128), y > 0, y[:0, None]
        for name, other in itertools.product(("residual", "gated", "bias_of_any_shape"), others):
            with self.subTest(program=BODIES[name], other=(other.shape, other.dtype)):
                if name != "bias_of_any_shape" or other.dtype != np.complex128:
                    found = getattr(self.own, name)(x, w, b, other)
                    assert_allclose(found.numpy(), op_by_op(name)(x, w, b, other).numpy(), 0, 1e-12)

    def test_several_threads(self):
        self.addCleanup(LIBRARY.dv_set_thread_count, LIBRARY.dv_thread_count())
        LIBRARY.dv_set_thread_count(3)
        self.compare(with_gradients, SHAPES[1:3])

    def test_tangents_and_batches(self):
        def transformed(function, arguments):
            x, *others = arguments
            _, tangents = derivc.jvp(lambda x: [function(x, *others)], [x], [x * x])
            mapped = derivc.vmap(lambda x: function(x, *others))(derivc.stack([x, x * 2]))
            return [mapped, *(tangent for tangent in tangents if tangent is not None)]

        self.compare(transformed, SHAPES[:1])

    def test_an_error_in_between_leaves_nothing_waiting(self):
        x, w, b, y = arguments_for("residual", *SHAPES[0])
        expected = self.own.residual(x, w, b, y).numpy()
        with self.assertRaisesRegex(derivc.Error, "add.*broadcast"):
            self.own.residual(x, w, b, y[:, :3])
        assert_allclose(derivc.linear(x, w, b).numpy() + y.numpy(), expected, 0, 1e-12)
        assert_array_equal(self.own.residual(x, w, b, y).numpy(), expected)


# The gradient of `w` in `x @ w`, and how many kernels in it may add to an earlier one.
FORMULAS = {
    "x.t().mm(grad)": 1,
    "x.size(0) > 2 ? x.t().mm(grad) : grad.t().mm(x).t()": 1,
    "x.t().mm(grad * 2) / 2": 0,
    "x.t().mm(at::eye(x.size(0), x.scalar_type()).mm(grad))": 1,
    "(x.t().mm(grad) * 2).index_add(0, at::arange(3), -x.t().mm(grad))": 1,
    "x.t().mm(grad).select(0, 0).expand({3, 3}).index_add(0, at::arange(3), "
    "x.t().mm(grad) - x.t().mm(grad).select(0, 0))": 1,
}


class Sums(unittest.TestCase):
    def test_a_formula_gives_the_same_beside_earlier_gradients(self):
        schemas = [f"times{i}(Tensor x, Tensor w) -> Tensor" for i in range(len(FORMULAS))]
        own = Extension(
            "".join(f"- func: {schema}\n" for schema in schemas),
            "".join(f"def times{i}(x, w):\n    return x.mm(w)\n" for i in range(len(FORMULAS))),
            "".join(
                f'- name: {schema}\n  x: grad.mm(w.t())\n  w: "{formula}"\n'
                for schema, formula in zip(schemas, FORMULAS)
            ),
        )
        for (i, offers), rows in itertools.product(enumerate(FORMULAS.values()), (2, 3)):
            code = own.source.split(f"void gradients_of_times{i}(")[1].split("\n}")[0]
            self.assertEqual(code.count("tensors, 1);"), offers)
            found, expected = (
                with_gradients(
                    lambda x, w, f=f: f(f(f(x, w).sin(), w), w), [draw((rows, 3)), draw((3, 3))]
                )
                for f in (getattr(own, f"times{i}"), derivc.mm)
            )
            for got, wanted in zip(found, expected):
                assert_allclose(got.numpy(), wanted.numpy(), 0, 1e-12)

    def test_a_project_cannot_promise_what_only_the_runtime_does(self):
        for word in "product", "accumulating":
            with self.assertRaisesRegex(derivc.Error, "only for derivc's own ops"):
                Extension(
                    f"- func: f(Tensor x) -> Tensor\n  is: {word}\n", "def f(x):\n    return x\n"
                )
