"""Sparse tensors against their dense equals, and what they cost."""

import itertools
import os
import sys
import unittest

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from project import output_of

random = np.random.default_rng(0)


def draw(shape, dtype):
    parts = random.integers(1, 9, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0], dtype)


class Sample:
    """An uncoalesced tensor, and its dense equal made by other means, from the same values."""

    def __init__(self, shape, sparse_dim, dtype=np.float64, count=7):
        self.shape, self.outer = shape, shape[:sparse_dim]
        indices = [random.integers(size, size=count) for size in self.outer]
        self.indices = np.array(indices, np.int64).reshape(sparse_dim, count)
        self.values = derivc.tensor(draw((count, *shape[sparse_dim:]), dtype))

    def sparse(self, values=None):
        values = self.values if values is None else values
        return derivc.sparse_coo_tensor(derivc.tensor(self.indices), values, self.shape)

    def dense(self, values=None):
        values = self.values if values is None else values
        strides = [int(np.prod(self.outer[dim + 1 :])) for dim in range(len(self.outer))]
        rows = derivc.tensor(np.array(strides, np.int64) @ self.indices)
        blank = values.new_zeros([int(np.prod(self.outer)), *values.shape[1:]])
        return blank.index_add(0, rows, values).view(self.shape)


# Of two sparse [3, 4] matrices and a dense one. Those in the first list give a sparse result.
SPARSE = [
    lambda a, b, x: a + b,
    lambda a, b, x: a.sub(b, alpha=2),
    lambda a, b, x: a * b,
    lambda a, b, x: a * x,
    lambda a, b, x: x[0] * a,
    lambda a, b, x: a * x[:, :1],
    lambda a, b, x: -a * 3,
    lambda a, b, x: a.clone() / 2,
    lambda a, b, x: a.t() @ b,
    lambda a, b, x: a.to(np.complex128).conj(),
]
DENSE = [
    lambda a, b, x: x - a,
    lambda a, b, x: a + x[0],
    lambda a, b, x: a.sum(),
    lambda a, b, x: a @ x.t(),
    lambda a, b, x: x.t() @ a,
    lambda a, b, x: a @ x[0],
    lambda a, b, x: x[:, 0] @ a,
    lambda a, b, x: a.mv(x[1]),
    lambda a, b, x: derivc.linear(x, a, x[:, 0]),
    lambda a, b, x: derivc.addmm(x[:, 0], a, x.t(), beta=2, alpha=3),
    lambda a, b, x: derivc.addmm(b, x[:, :3], a, beta=-1),
    lambda a, b, x: x.clone().add_(a, alpha=2),
]


def derivatives(function, inputs):
    """The value, the tangent, the gradients, and theirs in both modes, along fixed directions."""
    leaves = [value.clone().requires_grad_() for value in inputs]
    directions = [value * value for value in inputs]

    def gradients(*values):
        output = function(*values).to_dense()
        found = derivc.grad([output], values, [output * output], create_graph=True)
        return [v * 0 if g is None else g for g, v in zip(found, values)]

    second = derivc.grad(gradients(*leaves), leaves, directions)
    value, tangent = derivc.jvp(lambda *values: [function(*values)], inputs, directions)
    first, mixed = derivc.jvp(gradients, leaves, directions)
    return [0 if t is None else t.numpy() for t in (*value, *tangent, *first, *second, *mixed)]


class Agreement(unittest.TestCase):
    def compare(self, function, a, b, x):
        inputs = [a.values, b.values, x]
        found = derivatives(lambda u, v, w: function(a.sparse(u), b.sparse(v), w), inputs)
        expected = derivatives(lambda u, v, w: function(a.dense(u), b.dense(v), w), inputs)
        for ours, theirs in zip(found, expected):
            assert_allclose(ours, theirs, rtol=1e-12)

    def test_values_and_derivatives_are_those_of_dense_tensors(self):
        layouts = [(2, 2, 7), (1, 2, 7), (2, 0, 3), (1, 1, 0)]
        for dtype, (left, right, count) in itertools.product((np.float64, np.complex128), layouts):
            a, b = Sample((3, 4), left, dtype, count), Sample((3, 4), right, dtype)
            x = derivc.tensor(draw((3, 4), dtype))
            for number, function in enumerate(SPARSE + DENSE):
                with self.subTest(number, dtype=dtype, left=left, right=right):
                    result = function(a.sparse(), b.sparse(), x)
                    self.assertEqual(result.is_sparse, function in SPARSE)
                    self.compare(function, a, b, x)

    def test_other_dtypes(self):
        for dtype in (np.uint8, np.int32, np.int64, np.float32, np.complex64):
            a, b = Sample((3, 4), 2, dtype), Sample((3, 4), 1, dtype)
            x = derivc.tensor(draw((3, 4), dtype))
            for number, function in enumerate(SPARSE + DENSE):
                with self.subTest(number, dtype=dtype):
                    expected = function(a.dense(), b.dense(), x).numpy()
                    found = function(a.sparse(), b.sparse(), x).numpy()
                    assert_array_equal(found, expected, strict=True)

    def test_a_round_trip_keeps_every_shape(self):
        for shape in ((), (0,), (3, 0), (2, 3, 2)):
            array = draw(shape, np.int32) % 2 == 0
            for sparse_dim in range(len(shape) + 1):
                sparse = derivc.tensor(array).to_sparse(sparse_dim)
                self.assertEqual((sparse.sparse_dim(), sparse.is_coalesced()), (sparse_dim, True))
                assert_array_equal(sparse.numpy(), array, strict=True)


def matrix(indices=((1, 0, 1), (2, 1, 2)), values=(1.0, 2.0, 4.0), size=(2, 3), **options):
    return derivc.sparse_coo_tensor(derivc.tensor(indices), derivc.tensor(values), size, **options)


class Behaviour(unittest.TestCase):
    def test_coalescing_sorts_and_adds(self):
        self.assertEqual((matrix()._nnz(), matrix().is_coalesced()), (3, False))
        merged = matrix().coalesce()
        assert_array_equal(merged.indices().numpy(), [[0, 1], [1, 2]])
        assert_array_equal(merged.values().numpy(), [2, 5])
        self.assertIn("values=[2., 5.]", repr(merged))

    def test_a_mask_keeps_its_repeated_indices(self):
        x = derivc.tensor([[1.0, 2, 3], [4, 5, 6]], requires_grad=True)
        for source in x, x.to_sparse():
            masked = source.sparse_mask(matrix())
            assert_array_equal(masked._values().numpy(), [6, 2, 6])
            assert_array_equal(derivc.grad(masked.sum(), x)[0].numpy(), [[0, 1, 0], [0, 0, 2]])

    def test_a_sparse_leaf_gathers_a_gradient_where_it_stores_elements(self):
        leaf = matrix().requires_grad_()
        (leaf @ derivc.tensor([1.0, 10, 100])).sum().backward()
        leaf.clone().backward(derivc.tensor(np.ones((2, 3))))
        self.assertTrue(leaf.grad.is_sparse)
        assert_array_equal(leaf.grad.numpy(), [[0, 11, 0], [0, 0, 101]])

    def test_a_sparse_primal_takes_a_sparse_tangent(self):
        tangent = matrix([[1], [2]], [3.0])
        _, (found,) = derivc.jvp(lambda a: [a @ derivc.tensor([1.0, 2, 4])], [matrix()], [tangent])
        assert_array_equal(found.numpy(), [0, 12])
        for primal, other in itertools.permutations([tangent, tangent.to_dense()]):
            with self.assertRaisesRegex(derivc.Error, "cannot have a tangent of"):
                derivc.jvp(lambda a: [a], [primal], [other])

    def test_elements_that_are_not_stored_do_not_meet_infinity(self):
        assert_array_equal((matrix() @ derivc.tensor([np.inf, 1, 1])).numpy(), [2, 5])
        bias = derivc.tensor([np.nan])
        column = derivc.tensor(np.ones((3, 1)))
        assert_array_equal(derivc.addmm(bias, matrix(), column, beta=0).numpy(), [[2], [5]])

    def test_embedding_gathers_sparse_gradients(self):
        weight = derivc.tensor(np.ones((4, 2)), requires_grad=True)
        for rows in ([3, 0, 3], [1, 3]):
            derivc.embedding(weight, derivc.tensor(rows), 0, sparse=True).sum().backward()
        assert_array_equal(weight.grad.indices().numpy(), [[1, 3]])
        assert_array_equal(weight.grad.values().numpy(), [[1, 1], [3, 3]])
        derivc.embedding(weight.exp().log(), derivc.tensor([2]), sparse=True).sum().backward()
        self.assertFalse(weight.grad.is_sparse)
        assert_allclose(weight.grad.numpy()[:, 0], [0, 1, 1, 3])

    def test_mistakes_are_named(self):
        for message, mistake in {
            "index 3 is out of range for dimension 1": lambda: matrix([[0], [3]], [1.0]),
            "index -1 is out of range": lambda: matrix([[-1], [0]], [1.0]),
            "'values'": lambda: matrix(values=[1.0]),
            "a row for each sparse dimension": lambda: matrix(size=[2]),
            "must be int32 or int64": lambda: matrix(indices=np.ones((2, 3))),
            "is too large": lambda: matrix(size=[2**40, 2**40]),
            "repeated or out of order": lambda: matrix(is_coalesced=True),
            "call coalesce": lambda: matrix().values(),
            "must be sparse": lambda: derivc.tensor([1.0]).coalesce(),
            "cannot multiply": lambda: matrix().mm(matrix()),
            "do not broadcast": lambda: matrix() * derivc.tensor(np.ones((2, 2, 3))),
            "cannot change in place": lambda: matrix().mul_(2),
            r"exp: 'self' is sparse float64\[2, 3\], but the op has no sparse form": matrix().exp,
            "cat: 'tensors' is sparse": lambda: derivc.cat([matrix().to_dense(), matrix()]),
        }.items():
            with self.subTest(message), self.assertRaisesRegex(derivc.Error, message):
                mistake()

    def test_no_op_reads_a_sparse_tensor_as_dense(self):
        """Each op that takes one or two tensors gives the dense tensor's answer or an error."""
        sparse = matrix([[0, 0, 1, 1], [0, 1, 0, 1]], [4.0, 1, 2, 3], [2, 2])
        answered = set()
        for name, count in itertools.product(dir(derivc.ops), (1, 2)):
            try:
                found = getattr(derivc.ops, name)(*[sparse] * count)
                expected = getattr(derivc.ops, name)(*[sparse.to_dense()] * count)
            except (derivc.Error, TypeError):
                continue
            if isinstance(found, derivc.Tensor) and not name.startswith(("rand", "empty")):
                assert_array_equal(found.numpy(), expected.numpy(), name)
                answered.add(name)
        self.assertLessEqual({"add", "mm", "neg", "t", "ones_like"}, answered)


LARGE = """
import resource
import derivc
import numpy as np
from numpy.testing import assert_allclose

n = 10**6
random = np.random.default_rng(0)
rows, columns = indices = random.integers(n, size=(2, n))
values = derivc.tensor(random.random(n), requires_grad=True)
x = derivc.tensor(random.random((n, 4)), requires_grad=True)

def product(values):
    return derivc.sparse_coo_tensor(derivc.tensor(indices), values, [n, n]) @ x

product(values).sum().backward()
assert_allclose(values.grad.numpy(), x.numpy().sum(1)[columns])
assert_allclose(x.grad.numpy()[:, 0], np.bincount(columns, values.numpy(), n))

with derivc.no_grad():
    _, (tangent,) = derivc.jvp(product, [values], [derivc.ones_like(values)])
assert_allclose(tangent[:, 0].numpy(), np.bincount(rows, x[:, 0].numpy()[columns], n))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""


class Cost(unittest.TestCase):
    def test_no_op_or_derivative_is_as_large_as_the_shape(self):
        n = 10**8
        values = derivc.tensor([2.0, 3.0], requires_grad=True)
        a = derivc.sparse_coo_tensor(derivc.tensor([[n - 1, 5], [5, 7]]), values, [n, n])
        total = (a @ a + a.t() * 2 - a * a).sparse_mask(a + a @ a).sum()  # xy - x² - y²
        (gradient,) = derivc.grad([total], [values], create_graph=True)
        (second,) = derivc.grad([gradient[0]], [values])
        assert_array_equal([gradient.numpy(), second.numpy()], [[-1, -4], [-2, 1]])

    @unittest.skipIf("LD_PRELOAD" in os.environ, "a sanitizer holds on to freed memory")
    def test_a_million_elements_of_a_huge_matrix_take_under_500_mb(self):
        self.assertLess(int(output_of(sys.executable, "-c", LARGE)), 500e6)
