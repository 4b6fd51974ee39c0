"""The Python module: conversions, errors, and the two modes."""

import copy
import operator
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from project import BUILD, output_of


class Vmap(unittest.TestCase):
    def test_levels_nest_and_give_gradients_per_sample(self):
        a, b = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4)
        inner = derivc.vmap(derivc.dot, in_dims=(None, 1))
        product = derivc.vmap(inner, in_dims=(0, None), out_dims=1)
        assert_allclose(product(derivc.tensor(a), derivc.tensor(b)).numpy(), (a @ b).T)
        w = derivc.tensor([1.0, 2, 3], requires_grad=True)
        [each] = derivc.vmap(lambda x: derivc.grad(x.dot(w * w), w))(derivc.tensor(a))
        assert_allclose(each.numpy(), 2 * a * w.numpy())

    def test_an_error_ends_the_level(self):
        x = derivc.tensor([1.0, 2])
        with self.assertRaisesRegex(derivc.Error, "only ops can read it"):
            derivc.vmap(lambda sample: sample.item())(x)
        x.requires_grad_().sum().backward()
        assert_allclose(x.grad.numpy(), [1, 1])


class Assignment(unittest.TestCase):
    def test_every_augmented_operator_writes_through_views_and_items(self):
        names = "add sub mul truediv floordiv mod pow and or xor matmul"
        for name in names.split():
            dtype = np.int64 if name in ("and", "or", "xor") else np.float64
            array, other = (
                np.arange(1, 9, dtype=dtype).reshape(2, 2, 2),
                np.array([[2, 3], [1, 2]], dtype),
            )
            x, apply = derivc.tensor(array), getattr(operator, f"i{name}")
            with self.subTest(name):
                apply(x[0], derivc.tensor(other))
                x[1] = apply(x[1], derivc.tensor(other))
                assert_allclose(x.numpy(), getattr(operator, f"__{name}__")(array, other))

    def test_items_and_parts_take_numbers_lists_and_tensors(self):
        def fill(x, wrap):
            x[0] = 1
            x[1, ::2] = [2j, 3]
            x[:, 1] = wrap(np.array([4.0, 5]))
            x[0, 1:] = x[0, :2]
            x[0] += 10
            x.real *= 2
            x.imag += 1
            return x

        found = fill(derivc.zeros([2, 3], dtype=np.complex128), derivc.tensor)
        assert_array_equal(found.numpy(), fill(np.zeros((2, 3), complex), np.array))

    def test_they_are_differentiated(self):
        x = derivc.tensor([2.0, 3], requires_grad=True)
        y = x.clone()
        y[0] += x[1]
        y[0] **= 2
        y[1] **= y[1]
        y.sum().backward()
        assert_allclose(x.grad.numpy(), [10, 10 + 27 * (np.log(3) + 1)])

    def test_one_that_fails_changes_nothing(self):
        x, leaf = derivc.tensor([[1, 2]]), derivc.tensor([1.0], requires_grad=True)
        for message, apply, target, other in (
            ("does not fit", operator.ipow, x, 0.5),
            ("does not fit", operator.imatmul, x, derivc.tensor([[1], [1]])),
            ("does not fit", operator.ior, x[0], x),
            ("leaf", operator.ipow, leaf, 2),
        ):
            self.assertRaisesRegex(derivc.Error, message, apply, target, other)
        self.assertRaisesRegex(derivc.Error, "broadcast", operator.setitem, x, 0, [7, 8, 9])
        self.assertRaises(TypeError, operator.ipow, x, "2")
        self.assertEqual((x.numpy().tolist(), leaf.item()), ([[1, 2]], 1))


class Processes(unittest.TestCase):
    def test_the_generator_goes_on_from_a_state(self):
        state, drawn = derivc.random_state(), derivc.rand([3])
        derivc.set_random_state(state)
        assert_array_equal(derivc.rand([3]), drawn)
        self.assertRaisesRegex(derivc.Error, r"int64\[4\]", derivc.set_random_state, drawn)

    def test_threads_draw_their_own_masks_which_follow_the_seed(self):
        def masks(seed):
            derivc.manual_seed(seed)
            found = []
            for _ in range(3):
                with ThreadPoolExecutor(1) as pool:
                    mask = pool.submit(derivc.dropout, derivc.ones([64]), 0.5, True).result()
                    found.append(mask.numpy().tobytes())
            return found

        self.assertEqual(masks(1), masks(1))
        self.assertEqual(len({*masks(1), *masks(2)}), 6)

    def test_the_library_can_be_loaded_after_a_fork_from_openmp(self):
        code = """if True:
            import ctypes, os, signal
            body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
            ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)
            if os.fork() == 0:
                signal.alarm(200)
                import derivc
                print(derivc.ones([1 << 20]).neg().sum().item(), flush=True)
                os._exit(0)
            os.wait()
        """
        printed = output_of("env", "OMP_NUM_THREADS=2", sys.executable, "-c", code)
        self.assertEqual(printed, "-1048576.0\n")


class Conversions(unittest.TestCase):
    def test_arrays_keep_their_dtype_shape_and_values(self):
        for dtype in (bool, np.uint8, np.int32, np.int64, np.float32, np.float64):
            for array in (np.arange(6).reshape(2, 3).T, np.array(1), np.zeros((0, 2))):
                with self.subTest(dtype=dtype, shape=array.shape):
                    expected = array.astype(dtype)
                    assert_array_equal(derivc.tensor(expected).numpy(), expected, strict=True)

    def test_numpy_reads_a_tensor_as_numbers(self):
        assert_array_equal(np.asarray(derivc.tensor([1.0, 2])), np.array([1.0, 2]), strict=True)

    def test_operators_agree_with_numpy(self):
        def mix(a, b):
            return (1 - a) * b / 2 + np.float64(3) / b - (-a) ** 2 + abs(a @ b) * ~(a > 1)

        def integral(a, b):
            return 2.0**a + a // b + a % b

        a, b = np.array([[1.0, 2], [-3, 4]]), np.array([[2.0, 1], [5, -1]])
        assert_allclose(mix(derivc.tensor(a), derivc.tensor(b)).numpy(), mix(a, b))
        assert_allclose(integral(derivc.tensor(a), derivc.tensor(b)).numpy(), integral(a, b))

    def test_ops_are_functions_methods_and_overloads(self):
        x = derivc.arange(6, dtype=np.float64).view(2, 3)
        self.assertEqual(derivc.ops.add.Tensor(x, x, alpha=2).sum().item(), 45)
        self.assertEqual(x.sum(0, keepdim=True).shape, (1, 3))
        self.assertIsInstance(x.max(1), tuple)
        self.assertEqual([piece.shape for piece in x.split(2, dim=1)], [(2, 2), (2, 1)])
        self.assertEqual([float(item) for item in x[1, ::2]], [3, 5])
        self.assertEqual([piece.shape for piece in x.hsplit(3)], [(2, 1)] * 3)

    def test_the_version_is_the_tools(self):
        self.assertIn(derivc.__version__, output_of(BUILD / "codegen/derivc", "--version").split())

    def test_repr_shows_the_history(self):
        x = derivc.tensor([1.0, 2.0], requires_grad=True)
        self.assertEqual(repr(x), "tensor([1., 2.], dtype=float64, requires_grad=True)")
        self.assertEqual(repr(x * x), "tensor([1., 4.], dtype=float64, grad_fn=<MulBackward0>)")
        derivc.vmap(lambda y: self.assertIn("tensor(<batched>, size=()", repr(y)) or y)(x)


class Errors(unittest.TestCase):
    def test_wrong_arguments_raise(self):
        x = derivc.tensor([1.0, 2.0])
        for error, message, call in (
            (AttributeError, "no op 'sine'", lambda: x.sine()),
            (AttributeError, "no overload 'out'", lambda: derivc.ops.sin.out),
            (TypeError, "'self': expected a tensor, got NoneType", lambda: derivc.sin(None)),
            (TypeError, "'dim' is missing", lambda: x.unsqueeze()),
            (TypeError, "expected an int, got float", lambda: x.unsqueeze(0.5)),
            (TypeError, "'axis' is not a parameter", lambda: x.sum(axis=0)),
            (TypeError, "'self' is given twice", lambda: derivc.sin(x, self=x)),
            (TypeError, "takes 1 positional", lambda: x.sin(x)),
            (TypeError, "no dtype float16", lambda: x.to(np.float16)),
            (TypeError, "one device", lambda: derivc.zeros(2, device="cuda")),
            (TypeError, "cannot be copied", lambda: copy.copy(x)),
            (TypeError, "make a tensor with", lambda: derivc.Tensor(3)),
            (ValueError, "NUL", lambda: x.gelu(approximate="tanh\0")),
            (OverflowError, "64 bits", lambda: x.select(0, 2**64)),
            (ValueError, "0 tangents", lambda: derivc.jvp(derivc.sin, [x], [])),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                call()

    def test_an_error_does_not_outlive_its_call(self):
        x = derivc.tensor([1.0, 2.0])

        def recover(y):
            with self.assertRaisesRegex(derivc.Error, r"mm: .*float64\[2\]"):
                y.mm(y)
            return y * y

        recover(x)
        assert_array_equal(derivc.jvp(recover, [x], [x])[1][0].numpy(), [2, 8])


class Derivatives(unittest.TestCase):
    def test_backward_gathers_until_grad_is_cleared(self):
        x = derivc.tensor([1.0, 2.0], requires_grad=True)
        self.assertIsNone(x.grad)
        for _ in range(2):
            (x * x).sum().backward()
        with derivc.no_grad():
            x -= x.grad
        assert_array_equal(x.numpy(), [-3, -6])
        x.grad = derivc.ones(2)
        assert_array_equal(x.grad.numpy(), np.ones(2), strict=True)
        x.grad = None
        self.assertIsNone(x.grad)

    def test_grad_is_none_for_an_unused_input_and_can_be_differentiated(self):
        x, unused = (derivc.tensor(2.0, requires_grad=True) for _ in range(2))
        slope, nothing = derivc.grad(x**3, [x, unused], create_graph=True)
        self.assertIsNone(nothing)
        self.assertEqual(derivc.grad(slope, x)[0].item(), 12)

    def test_forward_mode_nests(self):
        one = derivc.tensor(1.0)

        def slope(x):
            return derivc.jvp(lambda y: y**3, [x], [one])[1]

        (first,), (second,) = derivc.jvp(slope, [derivc.tensor(3.0)], [one])
        self.assertEqual((first.item(), second.item()), (27, 18))

    def test_jvp_gives_the_function_copies(self):
        x, y = derivc.tensor(2.0), derivc.tensor(3.0)
        (product,), (slope,) = derivc.jvp(copy.copy(derivc.mul_), [x, y], [None, y])
        self.assertEqual((x.item(), product.item(), slope.item()), (2, 6, 6))

    def test_no_grad_belongs_to_its_thread(self):
        x = derivc.tensor(1.0, requires_grad=True)
        with derivc.no_grad(), ThreadPoolExecutor(1) as pool:
            self.assertFalse(x.sin().requires_grad)
            self.assertTrue(pool.submit(x.sin).result().requires_grad)
        self.assertTrue(x.sin().requires_grad)
