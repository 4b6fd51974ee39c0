"""`casadi: true`, against the same functions in CasADi's expressions. A step of CI runs this."""

import ctypes
import itertools
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import casadi as ca
import numpy as np
from compiled import CC, Library, follow_page, run
from exported import STRICT
from numpy.testing import assert_allclose

SCHEMAS = """
- func: mix(Tensor a, Tensor v, Tensor s, Tensor cube) -> (Tensor matrix, Tensor vector, Tensor)
  standalone:
    fixed: {a: [2, 3], v: [3], s: [], cube: [2, 1, 2]}
    wrt: [v, cube, a, s]
    casadi: true
- func: wave(Tensor x) -> Tensor
  standalone: {fixed: {x: []}, casadi: true}
- func: line(Tensor x, Tensor unread, Tensor empty) -> Tensor
  standalone: {fixed: {x: [3], unread: [2], empty: [0]}, casadi: true}
- func: swing(Tensor x, Tensor u, float dt) -> Tensor
  standalone: {fixed: {x: [2], u: [1], dt: 0.1}, casadi: true}
- func: chain(Tensor x) -> Tensor
  standalone: {fixed: {x: [2000]}, casadi: true}
- func: first(Tensor x) -> Tensor
  standalone: {fixed: {x: [2]}, derivatives: [jacobian], casadi: true}
- func: checked(Tensor x, float limit) -> Tensor
  standalone: {fixed: {x: [2]}, derivatives: [], casadi: true}
"""
SCRIPT = """
import torch
def mix(a, v, s, cube):
    return (a * v).sin().T * s, (a @ v) ** 2 + cube[:, 0, 1].exp(), cube[1, 0, 0] * a[0, 2]
def wave(x):
    return x.sin() * x
def line(x, unread, empty):
    return 2 * x[1:] - x[0]
def swing(x, u, dt):
    spin = x[1] + dt * (u[0] * x[0].cos() - 4 * x[0].sin())
    return torch.stack([x[0] + dt * spin, spin])
def chain(x):
    return x[1:] * x[:-1].sin()
def first(x):
    return x.sin()
def checked(x, limit):
    assert x[0] < limit
    return x * limit
"""
RANDOM = np.random.default_rng(1)


def swing(x, u):
    spin = x[1] + 0.1 * (u * ca.cos(x[0]) - 4 * ca.sin(x[0]))
    return [ca.vertcat(x[0] + 0.1 * spin, spin)]


TWINS = {
    "mix": lambda a, v, s, cube: [
        ca.sin(a * ca.repmat(v.T, 2)).T * s,
        (a @ v) ** 2 + ca.exp(cube[1::2]),
        cube[2] * a[0, 2],
    ],
    "wave": lambda x: [ca.sin(x) * x],
    "line": lambda x, unread, empty: [2 * x[1:] - x[0]],
    "swing": swing,
    "chain": lambda x: [x[1:] * ca.sin(x[:-1])],
}


def derive(expression, x, how):
    """Each of the ways in which CasADi comes to ask for a derivative."""
    if how in ("forward", "reverse"):
        size = expression.numel() if how == "reverse" else x.numel()
        seeds = np.cos(np.arange(size * 3)).reshape(size, 3)
        return ca.vec(ca.jtimes(expression, x, type(x)(ca.DM(seeds)), how == "reverse"))
    return ca.vec(ca.jacobian(expression, x))


class Casadi(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        (cls.folder / "ops.yaml").write_text(SCHEMAS)
        (cls.folder / "ops.dv").write_text(SCRIPT)
        cls.library = Library(cls.folder, cls.folder / "ops.yaml", cls.folder / "ops.dv")

    def external(self, name):
        return ca.external(f"m_{name}_casadi", str(self.folder / "m.so"))

    def both(self, name):
        ours = self.external(name)
        inputs = ours.sx_in()
        return ours, ca.Function("twin", inputs, TWINS[name](*inputs))

    def derivative(self, function, ways):
        x = ca.MX.sym("x", function.nnz_in())
        ends = np.cumsum([0] + [function.nnz_in(i) for i in range(function.n_in())])
        parts = [
            ca.reshape(part, function.size_in(i))
            for i, part in enumerate(ca.vertsplit(x, ends.tolist()))
        ]
        expression = ca.sin(ca.veccat(*function.call(parts)))
        for how in ways:
            expression = derive(expression, x, how)
        return ca.Function("derivative", [x], [expression])

    def test_values_and_derivatives_in_each_mode(self):
        modes = ["forward", "reverse", "jacobian"]
        for name, order in itertools.product(["mix", "wave", "line", "swing"], range(3)):
            ours, twin = self.both(name)
            point = RANDOM.normal(size=ours.nnz_in())
            for ways in itertools.product(modes, repeat=order):
                with self.subTest(name=name, ways=ways):
                    found, expected = (self.derivative(f, ways)(point) for f in (ours, twin))
                    assert_allclose(found.full(), expected.full(), rtol=1e-11, atol=1e-12)

    def test_each_function_is_as_casadi_would_make_it(self):
        pairs = [self.both("mix")]
        pairs += [[f.reverse(1) for f in pairs[0]]]
        pairs += [[f.jacobian() for f in pair] for pair in pairs]
        pairs += [[f.jacobian() for f in pairs[2]]]
        self.assertEqual(pairs[0][0].name_in(), ["a", "v", "s", "cube"])
        for ours, twin in pairs:
            self.assertEqual(ours.class_name(), "External")
            inputs = [ca.DM.rand(ours.sparsity_in(i)) for i in range(ours.n_in())]
            for found, expected in zip(ours.call(inputs), twin.call(inputs), strict=True):
                assert_allclose(found.full(), expected.full(), rtol=1e-11, atol=1e-12)

    def test_a_large_hessian_stays_sparse(self):
        x, point = ca.MX.sym("x", 2000), RANDOM.normal(size=2000)
        found, expected = (
            ca.Function("h", [x], [ca.hessian(ca.sumsqr(f(x)), x)[0]])(point)
            for f in self.both("chain")
        )
        self.assertEqual(found.nnz(), 3 * 2000 - 2)
        self.assertLess(float(ca.norm_inf(found - expected)), 1e-11)

    def solve(self, step, symbol):
        states, controls = symbol.sym("x", 2, 31), symbol.sym("u", 1, 30)
        gaps = [step(states[:, k], controls[k]) - states[:, k + 1] for k in range(30)]
        problem = {
            "x": ca.veccat(states, controls),
            "f": ca.sumsqr(controls),
            "g": ca.vertcat(states[:, 0], *gaps, states[:, -1] - ca.DM([1.2, 0])),
        }
        options = {"print_level": 0, "sb": "yes", "hessian_approximation": "exact", "tol": 1e-10}
        solver = ca.nlpsol("solver", "ipopt", problem, {"ipopt": options, "print_time": False})
        solution = solver(lbg=0, ubg=0, lbx=-3, ubx=3)
        self.assertEqual(solver.stats()["return_status"], "Solve_Succeeded")
        self.assertGreater(solver.stats()["n_call_nlp_hess_l"], 3)
        return solution["x"].full(), solver.stats()["iterations"]["obj"]

    def test_ipopt_takes_the_same_steps(self):
        ours, twin = self.both("swing")
        for found, expected in zip(self.solve(ours, ca.MX), self.solve(twin, ca.SX), strict=True):
            assert_allclose(found, expected, rtol=1e-7, atol=1e-9)

    def test_a_derivative_that_is_left_out_is_an_error(self):
        self.derivative(self.external("first"), ["jacobian"])
        for name, order in ("first", 2), ("checked", 1), ("wave", 3):
            with self.subTest(name), self.assertRaisesRegex(RuntimeError, "[Dd]erivatives cannot"):
                self.derivative(self.external(name), ["jacobian"] * order)

    def test_a_failed_check_fails_the_call(self):
        checked = self.external("checked")
        assert_allclose(checked([1, 2], 3).full().ravel(), [3, 6])
        with self.assertRaisesRegex(RuntimeError, "Evaluation failed"):
            checked([4, 2], 3)

    def test_null_pointers_and_the_integers_of_acados(self):
        flags = ["-Dcasadi_int=int", "-shared", "-fPIC", "m.c", "-lm", "-o", "narrow.so"]
        run(*CC, *STRICT, *flags, folder=self.folder)
        library = ctypes.CDLL(str(self.folder / "narrow.so"))
        library.m_mix_casadi_sparsity_out.restype = ctypes.POINTER(ctypes.c_int)
        self.assertEqual(library.m_mix_casadi_sparsity_out(0)[:3], [3, 2, 1])
        for prefix in "jac_jac_", "jac_adj1_", "adj1_", "jac_", "":
            name, size, second = f"{prefix}m_mix_casadi", ctypes.c_int(), np.zeros(50)
            library[name + "_work"](None, None, None, ctypes.byref(size))
            work = np.full(size.value + 1000, np.nan)
            arguments = (ctypes.c_void_p * 100)()
            results = (ctypes.c_void_p * 100)(0, second.ctypes.data)
            self.assertEqual(library[name](arguments, results, None, work.ctypes, 0), 0)
            self.assertTrue(np.isnan(work[size.value :]).all() and np.isfinite(second).all())
        assert_allclose(second[:3], [1, 1, 0])

    def test_it_is_cxx_too_and_has_no_writable_data(self):
        for compiler in filter(shutil.which, ["g++", "clang++"]):
            flags = ["-x", "c++", "-std=c++11", *STRICT[1:], "-fPIC", "-c", "m.c"]
            run(compiler, *flags, folder=self.folder)
            self.assertFalse(re.findall(r" [bBdD] .*", run("nm", self.folder / "m.o")))

    def test_the_manual(self):
        folder = self.folder / "manual"
        folder.mkdir()
        page, _ = follow_page("solvers.md", folder)
        code = re.search(r"```c\n(.*?)```", page, re.DOTALL)[1]
        promised = re.search(r"print.*  # (.*)", page)[1]
        self.assertEqual(run(sys.executable, "solve.py", folder=folder).splitlines()[-1], promised)
        includes = '#include "robot.h"\n#include <stdio.h>\n#include <stdlib.h>\n'
        (folder / "main.c").write_text(f"{includes}int main(void) {{{code}}}\n")
        run(*CC, "main.c", "robot.c", "-lm", folder=folder)
        self.assertEqual(run(folder / "a.out"), "0 0 -2\n0 1 1\n1 1 -4\n1 2 1\n2 2 -6\n2 3 1\n")
