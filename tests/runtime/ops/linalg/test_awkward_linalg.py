"""Derivatives of linear algebra, where the textbook formula fails."""

from fractions import Fraction
from functools import partial
from itertools import permutations, product
from math import inf

import derivc
import numpy as np
from derivative_case import Case, constant, forward, ops, reverse, taylor
from numpy.testing import assert_allclose

random = np.random.default_rng(0)
GENERAL = np.array([[1, 2, 3], [4, -1, 1], [0, 1, 2]])


def draw(shape, dtype):
    real, imaginary = random.standard_normal((2, *shape))
    return real + 1j * imaginary if np.dtype(dtype).kind == "c" else real


def with_spectrum(values, shape, dtype, is_turned, is_hermitian=False):
    left, right = (np.linalg.qr(draw((n, n), dtype))[0] if is_turned else np.eye(n) for n in shape)
    middle = np.zeros(shape)
    np.fill_diagonal(middle, values)
    return left @ middle @ (left.conj().T if is_hermitian else right)


def of_hermitian(lib, matrix):
    """The largest value, and an element of its projector."""
    values, vectors = lib(matrix)
    return values[-1] ** 2 + (vectors[0, -1] * vectors[3, -1].conj()).real


def of_singular(lib, matrix):
    left, values, right = lib(matrix)
    return values[0] ** 2 + (left[1, 0] * right[0, 0]).real


def of_general(lib, matrix):
    values, vectors = lib(matrix)
    top = int(values.real.argmax().item())
    return (values[top] ** 2 + vectors[0, top] * vectors[-1, top].conj()).real


def mixed_determinants(twice, once):
    """The exact sum of the determinants with one row of `once`, and two of `twice`."""
    total = Fraction(0)
    for row, columns in product(range(3), permutations(range(3))):
        factors = [
            Fraction(float((once if i == row else twice)[i, j])) for i, j in enumerate(columns)
        ]
        total += np.prod(factors) * (1 if (columns[1] - columns[0]) % 3 == 1 else -1)
    return float(total)


class Derivatives(Case):
    def assert_follows(self, function, reference, point, direction, dtype, orders=3):
        expected = taylor(lambda t: reference(point + t * direction), 0.05, orders)
        rtol = 1e-5 if np.finfo(dtype).bits == 64 else 2e-3
        self.along(function, point, direction, expected, dtype=dtype, rtol=rtol)

    def test_a_simple_eigenvalue_beside_repeated_ones(self):
        for dtype, is_turned in product((np.float32, np.float64, np.complex128), (False, True)):
            point = with_spectrum([1, 1, 1, 4], (4, 4), dtype, is_turned, True)
            direction = draw((4, 4), dtype)
            direction = (direction + direction.conj().T) / 2
            check = partial(self.assert_follows, point=point, direction=direction, dtype=dtype)
            check(lambda a: ops.linalg_eigvalsh(a)[3], lambda a: np.linalg.eigvalsh(a)[3])
            check(lambda a: of_hermitian(ops.linalg_eigh, a), partial(of_hermitian, np.linalg.eigh))
            check(partial(of_general, ops.linalg_eig), partial(of_general, np.linalg.eig))

    def test_a_simple_singular_value_beside_repeated_ones(self):
        shapes, spectra = ((3, 3), (5, 3), (3, 4)), ([4, 1, 1], [4, 0, 0])
        for dtype, shape, values, is_turned in product(
            (np.float64, np.complex128), shapes, spectra, (False, True)
        ):
            point = with_spectrum(values, shape, dtype, is_turned)
            check = partial(
                self.assert_follows, point=point, direction=draw(shape, dtype), dtype=dtype
            )
            check(lambda a: ops.linalg_svdvals(a)[0], partial(np.linalg.norm, ord=2))
            check(partial(of_singular, ops.linalg_svd), partial(of_singular, np.linalg.svd))

    def test_a_simple_eigenvalue_beside_a_jordan_block(self):
        for dtype, size, repeated, is_turned in product(
            (np.float32, np.float64, np.complex128), (2, 3, 6), (2, 0), (False, True)
        ):
            point = repeated * np.eye(size + 1) + np.eye(size + 1, k=-1)
            point[size] = [1] * size + [7]
            if is_turned:
                basis = np.linalg.qr(draw(point.shape, dtype))[0]
                point = basis @ point @ basis.conj().T
            function, reference = (
                partial(of_general, lib) for lib in (ops.linalg_eig, np.linalg.eig)
            )
            self.assert_follows(function, reference, point, draw(point.shape, dtype), dtype, 2)

    def test_a_jordan_block_in_a_batch(self):
        point = [[[2, 0, 0], [1, 2, 0], [1, 1, 5]], np.diag([1, 2, 3]), np.diag([0, 4, 0])]
        self.along(
            lambda a: ops.linalg_eigvals(a).real.amax([1]).sum(),
            point,
            [GENERAL] * 3,
            [11 / 3 + 2 - 1],
        )

    def test_the_matrix_may_change_before_the_backward_pass(self):
        for function in (ops.linalg_eigh, ops.linalg_eig, ops.linalg_svd):
            x = derivc.tensor(GENERAL + GENERAL.T + 0.0, requires_grad=True)
            expected = derivc.grad(function(x)[1].sum().real, x)[0].numpy()
            matrix = x.clone()
            total = function(matrix)[1].sum().real
            matrix.mul_(2)
            assert_allclose(derivc.grad(total, x)[0].numpy(), expected)

    def test_the_determinant_with_rows_and_columns_in_other_units(self):
        regular, singular = (
            np.array([[2, 1, 1], [1, 3, 1], [1, 1, 4]]),
            np.array([[2, 1, 1], [1, 3, 1], [3, 4, 2]]),
        )
        for (dtype, bits), matrix in product(
            ((np.float32, 13), (np.complex64, 20), (np.float64, 100)), (regular, singular)
        ):
            units, ones = 2.0 ** np.array([-bits, bits, 0]), np.ones(3)
            for rows, columns in ((units, ones), (ones, units), (units, units[::-1])):
                scale = np.outer(rows, columns)
                for direction in (GENERAL * scale, GENERAL):
                    expected = [None, 2 * mixed_determinants(direction, matrix * scale)]
                    if direction is not GENERAL:
                        expected.append(2 * mixed_determinants(direction, direction))
                    self.along(
                        lambda a: a.linalg_det().real,
                        matrix * scale,
                        direction,
                        expected,
                        dtype=dtype,
                    )

    def test_curvature_of_a_determinant_whose_partial_products_leave_the_range(self):
        point = np.diag([2.0**-10] * 20 + [2.0**10] * 20)
        direction = np.diag([1] + [0] * 38 + [1])
        self.along(ops.linalg_det, point, direction, [None, 2], dtype=np.float32)

    def test_an_infinite_element_does_not_vanish(self):
        functions = (
            ops.linalg_inv,
            partial(ops.linalg_matrix_power, n=-2),
            lambda a: ops.linalg_solve(a, ops.ones_like(a)),
        )
        for dtype, place in product((np.float32, np.complex128), np.ndindex(3, 3)):
            batch = np.stack([GENERAL, GENERAL, np.eye(3) + 1]).astype(dtype)
            batch[1:, place[0], place[1]] = inf
            on_diagonal = (ops.cholesky_inverse, lambda a: ops.cholesky_solve(ops.ones_like(a), a))
            for function in functions + (on_diagonal if place[0] == place[1] else ()):
                is_finite = np.isfinite(function(derivc.tensor(batch)).numpy()).all((1, 2))
                self.assertEqual(is_finite.tolist(), [True, False, False], place)

    def test_the_sum_over_a_jordan_block(self):
        point = [[2, 0, 0], [1, 2, 0], [1, 1, 5]]
        self.along(lambda a: ops.linalg_eigvals(a).real.sum(), point, GENERAL, [2])
        block = reverse(lambda a: ops.linalg_eigvals(a).real.sort()[0][:2].sum(), constant(GENERAL))
        x = derivc.tensor(point, requires_grad=True, dtype=np.float64)
        assert_allclose(block(x).item(), 2 - 11 / 3)

    def test_curvature_that_needs_repeated_values_is_not_finite(self):
        step = constant(GENERAL + GENERAL.T)
        for values, diagonal in product(
            (ops.linalg_eigvalsh, ops.linalg_svdvals), ([0, 0, 4], [1, 1, 4])
        ):
            curvature = forward(reverse(lambda a, f=values: f(a).square().sum(), step), step)
            x = derivc.tensor(np.diag(diagonal), requires_grad=True, dtype=np.float64)
            self.assertFalse(np.isfinite(curvature(x).item()))
