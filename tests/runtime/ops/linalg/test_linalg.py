"""Linear algebra: values against NumPy, refusals, and derivatives where the textbook's fail."""

import itertools
import sys
import unittest

import derivc
import numpy as np
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal
from project import run

DTYPES = (np.float32, np.float64, np.complex64, np.complex128)
SQUARE = ((1, 1), (2, 3, 4, 4), (70, 70), (0, 0), (0, 3, 3), (2, 0, 0))
ANY_SHAPE = (*SQUARE, (2, 6, 3), (2, 3, 6), (1, 4), (4, 1), (300, 5), (3, 0), (0, 3), (0, 2, 3))
random = np.random.default_rng(0)


def draw(shape, dtype=np.float64):
    real, imaginary = random.normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return a.swapaxes(-1, -2).conj()


def identity(a):
    return np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape)


def well_conditioned(a):
    return a / np.float32(4 * max(a.shape[-1], 1) ** 0.5) + identity(a)


def call(name, *arguments, **options):
    found = getattr(derivc, name)(
        *(tensor(a) if isinstance(a, np.ndarray) else a for a in arguments), **options
    )
    return [t.numpy() for t in found] if isinstance(found, tuple) else found.numpy()


def assert_near(found, expected):
    assert found.shape == expected.shape, (found.shape, expected.shape)
    scale = max(np.abs(expected).max(initial=0), 1)
    assert_allclose(found, expected, rtol=0, atol=300 * np.finfo(found.dtype).eps * scale)


def gradient(function, a):
    x = tensor(a, requires_grad=True)
    return derivc.grad(function(x), x)[0].numpy()


def push(function, direction):
    return lambda x: derivc.jvp(function, [x], [tensor(direction)])[1][0]


def for_each(shapes):
    def decorate(test):
        def run_all(self):
            for shape, dtype in itertools.product(shapes, DTYPES):
                with self.subTest(shape=shape, dtype=dtype.__name__):
                    test(self, draw(shape, dtype))

        return run_all

    return decorate


class Values(unittest.TestCase):
    def assert_orthonormal(self, columns):
        gram = adjoint(columns) @ columns
        assert_near(gram, identity(gram))

    @for_each(SQUARE)
    def test_systems(self, a):
        a = well_conditioned(a)[..., ::-1, :]
        b = draw((2, *a.shape[:-1], 3), a.dtype)
        assert_near(a @ call("linalg_solve", a, b), b)
        assert_near(call("linalg_solve", a, adjoint(b), left=False) @ a, adjoint(b))
        assert_near(a @ call("linalg_solve", a, b[0, ..., 0])[..., None], b[0, ..., :1])
        assert_near(a @ call("linalg_inv", a), identity(a))
        assert_near(call("linalg_matrix_power", a, -3) @ a @ a @ a, identity(a))
        factors = call("linalg_lu_factor", a)
        assert_near(adjoint(a) @ call("linalg_lu_solve", *factors, b, adjoint=True), b)

    @for_each(SQUARE)
    def test_triangular_systems_in_every_layout(self, a):
        a = well_conditioned(a)
        layouts = (
            tensor(a),
            tensor(a.swapaxes(-1, -2)).transpose(-1, -2),
            tensor(a.repeat(2, -1)).slice(-1, None, None, 2),
        )
        for matrix, upper, left, unit, count in itertools.product(
            layouts, *[(False, True)] * 3, (1, 2)
        ):
            read = np.triu(a, unit) if upper else np.tril(a, -unit)
            read = read + identity(a) if unit else read
            b = draw((*a.shape[:-1], count), a.dtype)
            b = b if left else adjoint(b)
            x = call(
                "linalg_solve_triangular", matrix, b, upper=upper, left=left, unitriangular=unit
            )
            assert_near(read @ x if left else x @ read, b)

    @for_each(SQUARE)
    def test_cholesky(self, a):
        a = well_conditioned(a) @ adjoint(well_conditioned(a))
        unread = np.triu(np.full_like(a, np.nan), 1)
        lower = call("linalg_cholesky", a + unread)
        assert_array_equal(np.triu(lower, 1), 0)
        assert_near(lower @ adjoint(lower), a)
        assert_near(call("linalg_cholesky", a + adjoint(unread), upper=True), adjoint(lower))
        assert_near(call("cholesky_inverse", lower + unread) @ a, identity(a))
        assert_near(call("cholesky_solve", a, adjoint(lower + unread), True), identity(a))

    @for_each(SQUARE)
    def test_determinants(self, a):
        a = well_conditioned(a)[..., ::-1, :]
        expected = np.asarray(np.linalg.det(a.astype(complex)))
        sign, magnitude = call("linalg_slogdet", a)
        assert_near(call("linalg_det", a), expected)
        assert_near(np.asarray(sign * np.exp(magnitude)), expected)

    @for_each(ANY_SHAPE)
    def test_lu_and_qr(self, a):
        p, lower, upper = call("linalg_lu", a)
        assert_near(p @ lower @ upper, a)
        for mode, inner in (("complete", a.shape[-2]), ("reduced", min(a.shape[-2:]))):
            q, r = call("linalg_qr", a, mode)
            self.assertEqual(q.shape[-1], inner)
            self.assert_orthonormal(q)
            assert_array_equal(np.tril(r, -1), 0)
            assert_near(q @ r, a)
        assert_array_equal(call("linalg_qr", a, "r")[1], r)

    @for_each(ANY_SHAPE)
    def test_singular_values(self, a):
        k = min(a.shape[-2:])
        for full in (False, True):
            u, s, vh = call("linalg_svd", a, full)
            self.assertEqual((u.shape[-1], vh.shape[-2]), a.shape[-2:] if full else (k, k))
            self.assert_orthonormal(u)
            self.assert_orthonormal(adjoint(vh))
            assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a)
        assert_near(call("linalg_svdvals", a), s)
        assert_near(a @ call("linalg_pinv", a) @ a, a)
        assert_array_equal(call("linalg_matrix_rank", a), np.full(a.shape[:-2], k))

    @for_each(SQUARE)
    def test_eigenvalues(self, a):
        values, vectors = call("linalg_eig", a)
        assert_near(a @ vectors, vectors * values[..., None, :])
        assert_near(np.linalg.norm(vectors, axis=-2), np.ones(values.shape))
        a = a + adjoint(a)
        unread = np.triu(np.full_like(a, np.nan), 1)
        values, vectors = call("linalg_eigh", a + unread)
        self.assert_orthonormal(vectors)
        assert_near(a @ vectors, vectors * values[..., None, :])
        assert_near(call("linalg_eigvalsh", a + adjoint(unread), "U"), values)

    @for_each(SQUARE)
    def test_the_exponential(self, a):
        values, vectors = np.linalg.eigh((a + adjoint(a)).astype(complex))
        expected = vectors * np.exp(values)[..., None, :] @ adjoint(vectors)
        assert_near(call("linalg_matrix_exp", a + adjoint(a)), expected)

    def test_the_exponential_keeps_small_terms_beside_a_large_norm(self):
        e = np.e
        for a, expected in [
            ([[1, 1e12], [0, -1]], [[e, 1e12 * np.sinh(1)], [0, 1 / e]]),
            ([[-1e300, 0], [0, 1]], [[0, 0], [0, e]]),
            ([[-600, 1], [0, -600]], np.exp(-600) * np.array([[1, 1], [0, 1]])),
        ]:
            assert_allclose(call("linalg_matrix_exp", np.array(a, float)), expected, rtol=1e-12)

    def test_vectors_have_a_positive_anchor(self):
        a = np.array([[2.0, 1.0], [1.0, 2.0]])
        assert_near(call("linalg_eigh", a)[1], np.array([[1, 1], [-1, 1]]) / 2**0.5)
        assert_near(call("linalg_svd", 1j * a)[0], np.array([[1, 1], [1, -1]]) / 2**0.5)

    def test_the_cut_off_of_the_pseudo_inverse(self):
        a = np.diag([-4.0, 1.0, 1e-20])
        for options, expected in [
            ({}, [-0.25, 1, 0]),
            ({"hermitian": True}, [-0.25, 1, 0]),
            ({"rtol": 0.5}, [-0.25, 0, 0]),
            ({"atol": 1e-30}, [-0.25, 1, 1e20]),
        ]:
            assert_allclose(call("linalg_pinv", a, **options), np.diag(expected))


class BadInput(unittest.TestCase):
    def test_refusals_name_their_cause(self):
        eye, singular, tall = np.eye(2), np.array([[1.0, 2], [2, 4]]), np.ones((3, 2))
        batch = np.stack([eye, singular])
        wrong_pivots = np.array([1, 3], np.int32)
        too_large = tensor(0.0).expand(30000, 30000)
        for message, name, *arguments in [
            ("the matrix is singular: pivot 2 of 2", "linalg_solve", singular, eye),
            (r"the matrix at \[1\] is singular", "linalg_inv", batch),
            ("singular", "linalg_lu_factor", singular),
            ("singular", "linalg_matrix_power", singular, -1),
            ("singular", "cholesky_inverse", np.diag([1.0, 0])),
            (r"at \[1\] is not positive definite.*order 2", "linalg_cholesky", batch),
            ("not positive definite.*order 1", "linalg_cholesky", -eye),
            ("not positive definite.*order 2", "linalg_cholesky", np.diag([1, np.nan])),
            ("not finite", "linalg_eig", np.diag([1, np.inf])),
            ("not finite", "linalg_eigh", np.diag([1, np.nan])),
            ("not finite", "linalg_svdvals", np.diag([1, np.nan])),
            ("square", "linalg_det", tall),
            ("square", "linalg_eigh", tall),
            ("matrix or a batch", "linalg_qr", np.ones(3)),
            ("does not match", "linalg_solve", eye, tall),
            ("cannot solve", "linalg_solve", eye, eye.astype(np.float32)),
            ("int64", "linalg_inv", np.eye(2, dtype=int)),
            ("'mode' must be", "linalg_qr", eye, "raw"),
            ("'UPLO' must be", "linalg_eigvalsh", eye, ""),
            ("a pivot is 3", "linalg_lu_solve", eye, wrong_pivots, eye),
            ("32-bit", "linalg_svd", too_large),
        ]:
            with self.subTest(name), self.assertRaisesRegex(derivc.Error, f"^{name}: .*{message}"):
                call(name, *arguments)

    def test_what_is_not_refused(self):
        singular = np.array([[1.0, 2], [2, 4]])
        assert_array_equal(call("linalg_slogdet", singular), [0, -np.inf])
        negative = np.diag([1, -1])
        assert_array_equal(call("logdet", np.stack([singular, negative])), [-np.inf, np.nan])
        assert_array_equal(call("linalg_inv_ex", np.stack([np.eye(2), singular]))[1], [0, 2])
        assert_array_equal(call("linalg_cholesky_ex", np.stack([-singular, singular]))[1], [1, 2])
        for name in ("linalg_det", "linalg_inv", "linalg_matrix_exp"):
            self.assertTrue(np.isnan(call(name, singular * np.nan)).all(), name)

    def test_lapack_never_prints_or_hangs(self):
        done = run(sys.executable, __file__, timeout=200)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "finished\n", ""))


def feed_extremes():
    names = "cholesky det slogdet inv eig eigh eigvalsh lu_factor matrix_exp pinv qr svd svdvals"
    for dtype, order in itertools.product(DTYPES, (2, 5, 40)):
        limits = np.finfo(dtype)
        unit = 1 + 1j if np.dtype(dtype).kind == "c" else 1
        extremes = (np.nan, np.inf, limits.max, limits.max / 2, limits.smallest_subnormal, 0)
        for extreme, share in itertools.product(extremes, (0.2, 1)):
            a = draw((order, order), dtype)
            a[random.random(a.shape) < share] = extreme * unit
            for name in names.split():
                try:
                    outputs = getattr(derivc, "linalg_" + name)(tensor(a, requires_grad=True))
                    first = outputs[0] if isinstance(outputs, tuple) else outputs
                    if order < 40:
                        first.abs().sum().backward()
                except derivc.Error:
                    pass
    print("finished")


def exact_determinant(a):
    """By Laplace's expansion, which is exact on small integers."""
    if len(a) == 0:
        return 1
    minors = (np.delete(a[1:], j, 1) for j in range(len(a)))
    return sum((-1) ** j * a[0, j] * exact_determinant(m) for j, m in enumerate(minors))


def determinant_derivative(a, *directions):
    """The determinant is linear in each row."""
    total = 0
    for rows in itertools.permutations(range(len(a)), len(directions)):
        mixed = a.copy()
        for row, direction in zip(rows, directions):
            mixed[row] = direction[row]
        total += exact_determinant(mixed)
    return total


class Derivatives(unittest.TestCase):
    def test_the_determinant_at_every_rank_and_order(self):
        def integers(*shape):
            real, imaginary = random.integers(-3, 4, (2, *shape))
            return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)

        for dtype, rank in itertools.product((np.float64, np.complex128), range(6)):
            a = integers(4, rank) @ integers(rank, 4) if rank < 5 else np.triu(integers(4, 4), 1)
            function, directions = derivc.linalg_det, []
            for order in range(4):
                with self.subTest(dtype=dtype, rank=rank, order=order):
                    units = np.eye(16).reshape(16, 4, 4)
                    slopes = [determinant_derivative(a, *directions, unit) for unit in units]
                    found = gradient(lambda x, f=function: f(x).real, a)
                    assert_allclose(found, np.conj(slopes).reshape(4, 4), rtol=1e-11, atol=1e-8)
                directions.append(integers(4, 4))
                function = push(function, directions[-1])

    def test_cofactors_that_fit_where_the_determinant_does_not(self):
        for diagonal, expected in [
            ([1e-200, 1e-200], [1e-200, 1e-200]),
            ([1e200, 1e200], [1e200, 1e200]),
            ([1e-200, 1e-200, 1e300, 0], [0, 0, 0, 1e-100]),
            ([1e-310, 2], [2, 1e-310]),
        ]:
            found = gradient(derivc.linalg_det, np.diag(diagonal))
            assert_allclose(found, np.diag(expected), rtol=1e-12)

    def test_repeated_values_spoil_only_their_own_vectors(self):
        a, step = np.diag([3.0, 0, 0]), np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, 0]])
        for function in (
            lambda x: x.linalg_eigh()[1][1, 2],
            lambda x: x.linalg_eig()[1][1, 0].real,
            lambda x: x.linalg_svd()[0][1, 0],
        ):
            assert_allclose(np.sum(gradient(function, a) * step), 1 / 3)
            assert_allclose(push(function, step)(tensor(a)).item(), 1 / 3)
        self.assertFalse(np.isfinite(gradient(lambda x: x.linalg_eigh()[1].sum(), a)).all())

    def test_sums_of_repeated_values(self):
        for function in (
            lambda x: x.linalg_eigvalsh().sum(),
            lambda x: x.linalg_eigvals().sum().real,
            lambda x: x.linalg_svd()[1].sum(),
            lambda x: x.linalg_svdvals().sum(),
        ):
            assert_near(gradient(function, 2 * np.eye(3)), np.eye(3))
            assert_allclose(push(function, np.ones((3, 3)))(tensor(2 * np.eye(3))).item(), 3)

    def test_the_null_space_of_a_full_decomposition(self):
        a, weights = draw((5, 2)), tensor(draw((5, 5)))

        def by_basis(x):
            rest = x.linalg_svd()[0][:, 2:]
            return (rest @ rest.t() * weights).sum()

        expected = gradient(lambda x: -(x @ x.linalg_pinv() * weights).sum(), a)
        assert_near(gradient(by_basis, a), expected)
        with self.assertRaisesRegex(derivc.Error, "use mode 'reduced'"):
            gradient(lambda x: x.linalg_qr("complete")[0].sum(), a)

    def test_a_pseudo_inverse_that_drops_values_which_are_not_zero(self):
        step = 1e-5
        for dtype, (rows, columns) in itertools.product(DTYPES[1::2], [(4, 4), (6, 4), (4, 6)]):
            left, right = (np.linalg.qr(draw((2, n, 4), dtype))[0] for n in (rows, columns))
            a = left * [[[3, 3, 1, 1]], [[4, 1.5, 0, 0]]] @ adjoint(right)
            weights = tensor(draw((2, columns, rows), dtype))

            def function(x, weights=weights):
                return (x.linalg_pinv(atol=2.0) * weights).sum().real

            for order in range(3):
                with self.subTest(dtype=dtype, shape=a.shape, order=order):
                    direction = draw(a.shape, dtype)
                    ends = [function(tensor(a + h * direction)).item() for h in (step, -step)]
                    expected = (ends[0] - ends[1]) / (2 * step)
                    assert_allclose(np.vdot(gradient(function, a), direction).real, expected, 1e-6)
                    function = push(function, direction)
                    assert_allclose(function(tensor(a)).item(), expected, 1e-6)

    def test_a_hermitian_pseudo_inverse_reads_one_triangle(self):
        a, weights = draw((3, 3), complex), tensor(draw((3, 3), complex))
        a = a + adjoint(a)
        lower = a + np.triu(np.full_like(a, np.nan), 1)
        for rtol in None, 0.7:

            def function(x, hermitian=True, rtol=rtol):
                return (x.linalg_pinv(rtol=rtol, hermitian=hermitian) * weights).sum().real

            assert_near(gradient(function, lower), gradient(lambda x, f=function: f(x, False), a))

    def test_derivatives_follow_the_scale(self):
        a, weights = draw((4, 3)), draw((4, 3))
        for function, degree in [
            (lambda x: (x.linalg_svd(False)[0] * tensor(weights)).sum(), 0),
            (lambda x: (x.linalg_pinv() * tensor(weights.T)).sum(), -1),
        ]:
            for scale in (1e-100, 1e100) if degree else (1e-250, 1e250):
                assert_near(
                    gradient(function, a * scale) * scale ** (1 - degree), gradient(function, a)
                )
        slope = push(derivc.linalg_matrix_exp, weights[:3])(tensor(a[:3])).numpy()
        huge = push(derivc.linalg_matrix_exp, weights[:3] * 1e200)(tensor(a[:3])).numpy()
        assert_near(huge / 1e200, slope)


if __name__ == "__main__":
    feed_extremes()
