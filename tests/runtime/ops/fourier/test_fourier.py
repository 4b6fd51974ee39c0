"""Fourier transforms, against NumPy and against closed forms."""

import itertools
import unittest

import derivc
import numpy as np
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal

KINDS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
random = np.random.default_rng(0)


def signal(kind, shape, precision=np.float64):
    real, imaginary = random.normal(size=(2, *shape)).astype(precision)
    return real if kind.startswith(("rfft", "ihfft")) else real + 1j * imaginary


class Transforms(unittest.TestCase):
    def compare(self, kind, x, *arguments):
        found = getattr(derivc, "fft_" + kind)(tensor(x), *arguments).numpy()
        expected = getattr(np.fft, kind)(x.astype(np.promote_types(x.dtype, float)), *arguments)
        self.assertEqual((found.shape, found.real.dtype), (expected.shape, x.real.dtype))
        error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
        self.assertLess(error, 10 * np.finfo(x.dtype).eps, (kind, x.shape, x.dtype, arguments))

    def test_every_short_length(self):
        for kind, n, lines in itertools.product(KINDS, range(1, 140), (1, 3, 9)):
            self.compare(kind, signal(kind, (lines, n)), n)

    def test_long_lengths_and_primes(self):
        lengths = (4096, 3**8, 59 * 61, 67 * 71, 1009, 2 * 1009, 65537)
        for kind, n, precision in itertools.product(KINDS[:4], lengths, (np.float32, np.float64)):
            self.compare(kind, signal(kind, (2, n), precision), n)

    def test_a_prime_that_a_quadratic_method_would_never_finish(self):
        n, frequency = 1_000_003, 123_457
        wave = np.exp(2j * np.pi * (frequency * np.arange(n) % n) / n)
        spectrum = tensor(wave).fft_fft(norm="forward").numpy()
        assert_allclose(spectrum, np.arange(n) == frequency, rtol=0, atol=1e-14)

    def test_dimensions_sizes_and_norms(self):
        for kind, norm in itertools.product(KINDS, ("backward", "ortho", "forward")):
            x = signal(kind, (5, 6, 37))
            for n, dim in itertools.product((None, 4, 67), range(3)):
                self.compare(kind, x, n, dim, norm)
            if "h" not in kind:
                self.compare(kind + "n", x, None, None, norm)
                self.compare(kind + "n", x, (8, 3), (2, 0), norm)
                self.compare(kind + "2", x, (7, 7), (-2, -1), norm)

    def test_the_hermitian_forms_undo_each_other(self):
        x = signal("ihfft", (3, 4, 5))
        assert_allclose(tensor(x).fft_ihfft2().numpy(), np.fft.ifft2(x)[..., :3], atol=1e-14)
        assert_allclose(tensor(x).fft_ihfftn().fft_hfftn(x.shape).numpy(), x, atol=1e-14)

    def test_nan_stays_in_its_line(self):
        for kind, n in itertools.product(KINDS, (6, 7, 67)):
            x = signal(kind, (3, n))
            x[1, 1] = np.nan
            found = getattr(derivc, "fft_" + kind)(tensor(x), n).numpy()
            assert_array_equal(np.isnan(found).any(1), [False, True, False])

    def test_integers_and_empty_batches(self):
        expected = np.array([10, -2 + 2j, -2], np.complex64)
        assert_array_equal(tensor([1, 2, 3, 4]).fft_rfft().numpy(), expected, strict=True)
        self.assertEqual(tensor(np.zeros((0, 5))).fft_irfft().shape, (0, 8))
        assert_array_equal(tensor(np.zeros(0)).fft_fft(2).numpy(), [0, 0])

    def test_shifts_and_frequencies(self):
        x = signal("fft", (4, 5))
        for name, dim in itertools.product(("fftshift", "ifftshift"), (None, [1])):
            found = getattr(derivc, "fft_" + name)(tensor(x), dim).numpy()
            assert_array_equal(found, getattr(np.fft, name)(x, dim))
        for name, n in itertools.product(("fftfreq", "rfftfreq"), (1, 4, 5)):
            found = getattr(derivc, "fft_" + name)(n, 0.1, dtype=np.float64).numpy()
            assert_allclose(found, getattr(np.fft, name)(n, 0.1), rtol=1e-15)

    def test_refusals(self):
        x = tensor(np.ones((2, 1)))
        for message, attempt in [
            ("'n' must be positive", lambda: x.fft_fft(0)),
            ("'norm' must be", lambda: x.fft_fft(norm="unit")),
            ("twice", lambda: x.fft_fftn(dim=[0, -2])),
            ("differ in length", lambda: x.fft_fft2([2])),
            ("3 dimensions", lambda: x.fft_fftn([2, 2, 2])),
            ("no points", x.fft_irfft),
            ("no points", x[:0].fft_fft2),
            ("complex128", x.fft_fft().fft_rfft),
            ("not the spectrum", lambda: derivc.ops._fft_c2r(x.fft_fft(), [0], 0, 9)),
        ]:
            with self.subTest(message), self.assertRaisesRegex(derivc.Error, message):
                attempt()
