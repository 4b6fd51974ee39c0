"""What `--target standalone` writes and refuses."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from compiled import CC, Library, follow_page, generate, run
from exported import STRICT, StatusError
from numpy.testing import assert_allclose, assert_array_equal

MODELS = Path(__file__).parents[1] / "checks/models"
RANDOM = np.random.default_rng(1)


class Target(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, schemas, script="", entries=None):
        files = {"entries.yaml": entries, "ops.yaml": schemas, "ops.dv": "import torch\n" + script}
        for name, text in files.items():
            (self.folder / name).write_text(text or "")
        return [self.folder / name for name, text in files.items() if text]

    def compile(self, *texts, **options):
        return Library(self.folder, *self.write(*texts), **options)

    def refusal(self, *texts):
        with self.assertRaises(AssertionError) as caught:
            generate(self.folder / "out", *self.write(*texts))
        self.assertFalse((self.folder / "out").exists())
        return str(caught.exception).replace(f"{self.folder}/", "")

    def own_test(self):
        run(*CC, *STRICT, "m.c", "m_test.c", "-lm", "-o", "test", folder=self.folder)
        done = subprocess.run([self.folder / "test"], capture_output=True, text=True)
        return done.returncode, done.stdout


class Models(Target):
    def test_the_manual(self):
        page, printed = follow_page("standalone.md", self.folder)
        self.assertIn(f"```text\n{printed}```", page)
        self.assertEqual(printed.count("\n"), 2)

    def test_their_own_test_passes_and_no_compiler_warns(self):
        generate(self.folder, MODELS / "native_functions.yaml", MODELS / "models.dv")
        self.assertEqual(self.own_test(), (0, "12 of 12 ops pass\n"))
        for compiler in filter(shutil.which, ["clang", "g++", "clang++"]):
            language = ["-x", "c++", "-std=c++11"] if "+" in compiler else STRICT[:1]
            with self.subTest(compiler):
                flags = [*language, *STRICT[1:], "-Wconversion", "-fsyntax-only"]
                run(compiler, *flags, "m.c", "m_test.c", folder=self.folder)


class Signatures(Target):
    SCHEMAS = """
- func: mix(Tensor[] parts, Tensor? bias, Tensor? unused, Tensor keep, Tensor count,
            Scalar exp, int[] dims, str mode,
            float work=2, bool? flag=None) -> (Tensor total, Tensor where, Tensor int)
  dtypes: {keep: bool, count: int32}
  standalone:
    fixed: {parts: [[2, 3], [3]], bias: [], unused: null, keep: [3], count: [2],
            dims: [0], mode: "a */ b", work: 3}
    wrt: [bias, parts]
    derivatives: [vjp, jvp, jacobian]
"""
    SCRIPT = """
def mix(parts, bias, unused, keep, count, exp, dims, mode, work, flag):
    assert bias is not None and unused is None and mode == "a */ b"
    i = (parts[0] * parts[1]).sum(dims) * keep * exp
    return i.exp() + work * bias, i > 0, count * 2**30
"""

    def test_each_kind_of_argument_and_result(self):
        library = self.compile(self.SCHEMAS, self.SCRIPT)
        a, b, keep = RANDOM.normal(size=(2, 3)), RANDOM.normal(size=3), [True, False, True]
        total, mask, wrapped, jacobian = library.call("mix", "jacobian", a, b, 0.5, keep, [1, 3], 2)
        inner = 2 * a.sum(0) * b * keep
        assert_allclose(total, np.exp(inner) + 1.5)
        assert_array_equal(mask, inner > 0, strict=True)
        assert_array_equal(wrapped, np.int32([2**30, -(2**30)]), strict=True)
        slopes = np.diag(np.exp(inner) * 2 * keep)
        assert_allclose(jacobian, np.c_[[3] * 3, slopes * b, slopes * b, slopes * a.sum(0)])
        self.assertIn("Columns: bias at 0, parts0 at 1 to 6, parts1 at 7 to 9.", library.header)
        self.assertEqual(self.own_test(), (0, "1 of 1 ops pass\n"))

    def test_float32_does_no_double_arithmetic(self):
        schemas = """
- func: f(Tensor x, float rate=0.1) -> Tensor
  standalone: {fixed: {x: [40, 3]}, dtype: float32, derivatives: [vjp, jvp, hessian]}
"""
        script = """
def f(x, rate):
    time = 0.0
    for _ in range(500):
        time += rate / 3
        x = torch.sin(x * (0.5 if x[0, 0] > 0 else 0.7) + time) * (1 - rate * x[1, 1].item())
    return torch.nn.functional.layer_norm(x, [3]).softmax(0).norm() + torch.arange(0, 4, 0.1).mean()
"""
        self.assertNotIn("double", self.compile(schemas, script).source)

    def test_an_entry_a_closure_and_a_reference_of_the_project(self):
        schemas = """
- func: steep(Tensor self) -> Tensor
  elementwise: floor(self)
- func: kernel(Tensor self) -> Tensor
  dispatch: {CPU: kernel_cpu}
  reference: kernel_script
- func: closed(Tensor self) -> Tensor
- func: f(Tensor x) -> Tensor
  standalone: {fixed: {x: [3]}, derivatives: [jvp, jacobian, hessian]}
"""
        entries = """
- name: steep(Tensor self) -> Tensor
  self: grad * 7  # derivc: allow wrong-gradient
- name: kernel(Tensor self) -> Tensor
  self: (grad * 2).flip({0})
"""
        script = """
def kernel_script(self):
    return (self * 2).flip([0])
def closed(self):
    result = self.exp()
    def backward(grad):
        return grad * result
    return result, backward
def f(x):
    return steep(x) + kernel(x) + closed(x)
"""
        library, x = self.compile(schemas, script, entries), np.array([0.5, 1.5, -1])
        expected = 7 * np.eye(3) + 2 * np.eye(3)[::-1] + np.diag(np.exp(x))
        assert_allclose(library.call("f", "jacobian", x)[1], expected)
        assert_allclose(library.call("f", "jvp", x, x)[1], expected @ x)
        assert_allclose(library.call("f", "hessian", x, x)[0], np.diag(x * np.exp(x)))
        self.assertEqual(self.own_test()[0], 0)

    def test_an_expression_that_branches_on_a_number(self):
        schemas = """
- func: f(Tensor a, Tensor b, float s) -> Tensor
  elementwise: "(s > 0 ? a : b) / b"
  standalone: {fixed: {a: [2, 3], b: [3]}}
"""
        library, a, b = self.compile(schemas), RANDOM.normal(size=(2, 3)), np.array([1.0, 2, 4])
        for s, expected in (1, -a.sum(0) / b**2), (-1, np.zeros(3)):
            assert_allclose(library.call("f", "vjp", a, b, s, np.ones((2, 3)))[2], expected)

    def test_a_gradient_that_is_not_linear(self):
        schemas = """
- func: clip(Tensor self) -> Tensor
- func: f(Tensor x) -> Tensor
  standalone: {fixed: {x: [3]}, derivatives: [jacobian]}
"""
        script = """
def clip(self):
    def backward(grad):
        return grad.clamp(-2, 2)  # derivc: allow nonlinear-gradient
    return self.clone(), backward
def f(x):
    return (clip(x) * torch.tensor([1.0, 5.0, -9.0])).sum()
"""
        found = self.compile(schemas, script).call("f", "jacobian", np.ones(3))[1]
        assert_array_equal(found, [[1, 2, -2]])


class OwnTest(Target):
    def test_it_finds_a_wrong_entry(self):
        schemas = """
- func: f(Tensor x) -> Tensor
  standalone: {fixed: {x: [5]}, dtype: %s, derivatives: [vjp, jvp]}
"""
        script = "def f(x):\n    return x.cumsum(0).sin()\n"
        entry = "- name: f(Tensor x) -> Tensor\n  x: (grad * x.cumsum(0).cos()).%s\n"
        for dtype in "float32", "float64":
            for formula, status in ("flip({0}).cumsum(0).flip({0})", 0), ("cumsum(0)", 1):
                generate(self.folder, *self.write(schemas % dtype, script, entry % formula))
                found = self.own_test()
                self.assertEqual(found[0], status, found[1])
        self.assertRegex(found[1], "f: the .* gives .*, but finite differences")

    def test_it_finds_a_small_mistake_in_each_function(self):
        schemas = """
- func: f(Tensor x) -> Tensor
  standalone: {fixed: {x: [3]}, derivatives: [%s]}
"""
        script = "def f(x):\n    return (x * x.flip(0)).sin()\n"
        outputs = {"vjp": "grad_x", "jvp": "result_t", "jacobian": "jacobian", "hessian": "hessian"}
        outputs |= {"sparse_jacobian": "nonzeros", "sparse_hessian": "nonzeros"}
        for derivative, output in outputs.items():
            with self.subTest(derivative):
                generate(self.folder, *self.write(schemas % derivative, script))
                self.assertEqual(self.own_test()[0], 0)
                source = self.folder / "m.c"
                source.write_text(
                    source.read_text().replace(f"{output}[0] = ", f"{output}[0] = 1e-3 + ")
                )
                self.assertEqual(self.own_test()[0], 1)

    def test_an_op_that_cannot_be_tried_fails(self):
        schemas = "- func: f(Tensor x) -> Tensor\n  standalone: {fixed: {x: [3]}}\n"
        script = "def f(x):\n    return (x - 50).log()\n"
        generate(self.folder, *self.write(schemas, script))
        self.assertIn("test: {domain", self.own_test()[1])
        generate(self.folder, *self.write(schemas + "  test: {domain: [51, 52]}\n", script))
        self.assertEqual(self.own_test()[0], 0)
        generate(self.folder, *self.write(schemas, "def f(x):\n    return x[x.long() + 9]\n"))
        self.assertIn("give status 1", self.own_test()[1])


class Statuses(Target):
    def test_each_check_has_its_line(self):
        schemas = """
- func: f(Tensor x, Tensor index, float limit) -> Tensor
  dtypes: {index: int64}
  standalone: {fixed: {x: [30], index: [40]}, max_steps: 10}
"""
        script = """def f(x, index, limit):
    picked = x[index]
    if limit < 0:
        raise ValueError("the limit {} is negative".format(limit))
    while picked.max() > limit:
        picked = picked / 2
    return torch.linalg.cholesky(picked[:4].diag())
"""
        library, index = self.compile(schemas, script), np.arange(40) % 30
        x = np.full(30, 1024.0)
        assert_allclose(library.call("f", "", x, index, 1)[0], np.eye(4))
        for message, *arguments in [
            ("ops.dv:3: .*out of range", x, index + 2**40, -1),
            ("ops.dv:3: .*out of range", x, index - 31, 1),
            (r"ops.dv:5: the limit \.\.\. is negative", x, index, -1),
            ("ops.dv:6: .*more than 10 steps", x, index, 0.9),
            ("ops.dv:8: linalg_cholesky", -x, index, 1),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(StatusError, message, library.call, "f", "", *arguments)
                self.assertRaisesRegex(
                    StatusError, message, library.call, "f", "vjp", *arguments, np.eye(4)
                )


class Refusals(Target):
    def test_scripts(self):
        schemas = "- func: f(Tensor x) -> Tensor\n  standalone: {fixed: {x: [3, 4]}}\n"
        for body, message in [
            (
                "return x @ x",
                r"3:\d+: error: matmul: cannot multiply shape \[3, 4\] by shape \[3, 4\]",
            ),
            ("return x + x.T", r"3:.*add: the shapes \[3, 4\] and \[4, 3\] do not broadcast"),
            ("return x[5]", r"3:.*select: "),
            ("return x[torch.tensor([0, 7])]", r"3:.*out of range"),
            ("return x[x > 0]", r"3:.*depend on the data"),
            ("return x[: int(x[0, 0])]", r"3:.*must be known at build time"),
            ("return x * torch.rand(4)", r"3:.*rand: .*random numbers"),
            ("return torch.fft.rfft(x).abs()", r"3:.*fft_rfft: it needs the kernel"),
            ("return x if x.sum() > 0 else x.T", r"3:.*float64\[3, 4\] on one side"),
            (
                "return torch.igamma(x, x)",
                r"3:.*in the vjp, igamma: it has no derivative for 'self'",
            ),
            ("while x.sum() > 0:\n        x = x[1:]\n    return x", r"3:.*'x' changes from"),
            ("for i in range(999):\n        x = x + x[i]\n    return x", r"4:.*select: "),
            (
                "y = x * 2\n    z = y if x[0, 0] > 0 else x * 3\n    y[0] = 1\n    return z",
                "5:.*a clone",
            ),
            (
                "n = 1\n    while n:\n        x, n = x + 1, 2 * n % 7\n    return x",
                "4:.*must stay a loop",
            ),
        ]:
            with self.subTest(body):
                self.assertRegex(
                    self.refusal(schemas, f"def f(x):\n    {body}\n"), "ops.dv:" + message
                )

    def test_keys(self):
        script = "def f(x, n):\n    return x * n\n"
        for key, message in [
            ("true", "should be a mapping"),
            ("{fixed: {n: 1}}", "needs the shape of 'x'"),
            ("{fixed: {x: [2]}}", "needs the value of 'n'"),
            ("{fixed: {x: 2, n: 1}}", "list of at most 16 sizes"),
            ("{fixed: {x: (3, 2), n: 1}}", "no tuples"),
            ("{fixed: {x: [-1], n: 1}}", "list of at most 16 sizes"),
            ("{fixed: {x: [99999, 99999], n: 1}}", "more than 2147483647 elements"),
            ("{fixed: {x: [2], n: 1.5}}", "'n' should be int"),
            ("{fixed: {xx: [2], n: 1}}", "'xx' is not an argument of 'f'"),
            ("{fixed: {x: [2], n: 1}, derivative: vjp}", "did you mean 'derivatives'"),
            ("{fixed: {x: [2], n: 1}, derivatives: [grad]}", "one of vjp, jvp"),
            ("{fixed: {x: [2], n: 1}, dtype: half}", "one of float32, float64"),
            ("{fixed: {x: [2], n: 1}, wrt: [n]}", "not a tensor argument"),
            ("{fixed: {x: [2], n: 1}, wrt: [x, x]}", "named twice"),
            ("{fixed: {x: [2], n: 1}, unroll: 3}", "true or false"),
            ("{fixed: {x: [2], n: 1}, max_steps: 0}", "from 1 to"),
        ]:
            with self.subTest(key):
                found = self.refusal(
                    f"- func: f(Tensor x, int n) -> Tensor\n  standalone: {key}\n", script
                )
                self.assertRegex(found, f"ops.yaml:2:.*{message}")

    def test_no_op_has_the_key(self):
        found = self.refusal("- func: f(Tensor x) -> Tensor\n  elementwise: x * x\n")
        self.assertIn("no op has a 'standalone:' key", found)
        found = self.refusal("- func: f(Tensor x) -> Tensor\n  elementwise: x\n  standalon: {}\n")
        self.assertRegex(found, "on line 3, .*did you mean 'standalone'")

    def test_an_op_with_no_body(self):
        found = self.refusal("- func: f(Tensor x) -> Tensor\n  standalone: {fixed: {x: []}}\n")
        self.assertIn("'f' needs 'elementwise:', or a script function of its name", found)

    def test_what_casadi_cannot_take(self):
        for schema, keys, problem in [
            ("Tensor x, float y=1", "fixed: {x: [2]}", "by 'y' for zeros; give it a value"),
            ("Tensor x, Tensor y", "fixed: {x: [2], y: []}, wrt: x", "add it to 'wrt'"),
            ("Tensor x, int y=1", "fixed: {x: [2]}, dtype: float32", "but 'x' is float32"),
            ("Tensor x, int y=1", "fixed: {x: [2]}, derivatives: []", "but 'result' is bool"),
        ]:
            schemas = f"- func: f({schema}) -> Tensor\n  standalone: {{{keys}, casadi: true}}\n"
            self.assertIn(problem, self.refusal(schemas, "def f(x, y):\n    return x > y\n"))
        schemas = "- func: a__b(Tensor x) -> Tensor\n  standalone: {fixed: {x: []}, casadi: true}\n"
        self.assertIn("no name with '__'", self.refusal(schemas + "  elementwise: x\n"))

    def test_names_that_are_taken(self):
        item = "- func: %s(Tensor x) -> Tensor\n  elementwise: x * x\n"
        item += "  standalone: {fixed: {x: []}, casadi: true}\n"
        for other in "f_vjp", "f_hessian_rows", "f_casadi_work":
            found = self.refusal(item % "f" + item % other)
            self.assertIn(f"both have the C name 'm_{other}'", found)
        for name, problem in ("size", "'size_t' is a name that C"), ("math", "would hide"):
            with self.assertRaisesRegex(AssertionError, problem):
                options = ["--extend", "--target", "standalone", "--out", self.folder / "out"]
                run(os.environ["DERIVC"], "gen", *self.write(item % "t"), "--name", name, *options)


class Warnings(Target):
    def test_digits_and_derivatives_that_are_lost(self):
        schemas = "- func: f(Tensor x, float h) -> Tensor\n  standalone: {fixed: {x: [2]}}\n"
        options = ["--extend", "--name", "m", "--target", "standalone", "--out", self.folder]
        for body, rule in [
            ("y = torch.zeros(2); y[0] = x[1]", "rounded-to-float32"),
            ("y = torch.tensor([0.5, 0.1])", "rounded-to-float32"),
            ("y = torch.eye(2) * h", "rounded-to-float32"),
            ("y = torch.arange(2) / 3", "rounded-to-float32"),
            ("y = (x > 0) * 0.1", "rounded-to-float32"),
            ("y = torch.tensor([x[1], x[0]])", "detached-items"),
            ("y = x.new_tensor([[x[1], x[0]]])", "detached-items"),
            ("y = torch.as_tensor([item for item in x])", "detached-items"),
            ("y = 2 * torch.eye(2) + torch.tensor([0.5, 4]) + (x > 0) * 0.25", None),
            ("y = x.new_zeros(2); y[0] = x[1] * 0.1 + x.new_tensor([0.1, h]).sum()", None),
            ("y = x.float()  # derivc: allow rounded-to-float32", None),
        ]:
            with self.subTest(body):
                lines = body.replace("; ", "\n    ")
                files = self.write(schemas, f"def f(x, h):\n    {lines}\n    return x * y\n")
                command = [os.environ["DERIVC"], "gen", *files, *options]
                done = subprocess.run(command, capture_output=True, text=True, check=True)
                found = re.findall(r"ops.dv:(\d+):\d+: warning: .*\[(.*)\]", done.stderr)
                last = str(3 + body.count("; "))
                self.assertEqual(found, [(last, rule)] if rule else [], done.stderr)


class Scale(Target):
    def test_long_loops_and_large_tensors_are_compact(self):
        schemas = """
- func: roll_out(Tensor x, Tensor u) -> Tensor
  standalone: {fixed: {x: [2], u: [10000, 2]}, derivatives: [vjp, jvp]}
- func: store(Tensor x, Tensor u) -> Tensor
  standalone: {fixed: {x: [2], u: [10000, 2]}, derivatives: [vjp, jvp]}
- func: spread(Tensor x) -> Tensor
  standalone: {fixed: {x: [1000003]}, dtype: float32}
"""
        script = """
def roll_out(x, u):
    path = [x]
    for push in u:
        path.append(torch.sin(0.5 * path[-1] + push))
    return torch.stack(path)
def store(x, u):
    path = x.new_zeros(10001, 2)
    path[0] = x
    for step in range(10000):
        path[step + 1] = torch.sin(0.5 * path[step] + u[step])
    return path
def spread(x):
    return (x * x).sum()
"""
        library = self.compile(schemas, script, optimisation="-O2")
        self.assertLess(len(library.source), 30_000)
        x, u, grad = (RANDOM.normal(size=shape) for shape in [2, (10000, 2), (10001, 2)])
        path, back = [x], [grad[-1]]
        for push in u:
            path.append(np.sin(0.5 * path[-1] + push))
        for step in reversed(range(10000)):
            back.append(grad[step] + 0.5 * back[-1] * np.cos(0.5 * path[step] + u[step]))
        for op in "roll_out", "store":
            self.assertLess(library.function(f"m_{op}").work_bytes, 8 * u.nbytes)
            value, for_x, _ = library.call(op, "vjp", x, u, grad)
            assert_allclose(value, path, atol=1e-13)
            assert_allclose(for_x, back[-1])
        tenths = np.full(1000003, 0.1, np.float32)
        assert_allclose(library.call("spread", "", tenths)[0], 10000.03, 2e-6)

    def test_unrolling_can_be_turned_off(self):
        schemas = "- func: f(Tensor x) -> Tensor\n  standalone: {fixed: {x: [8, 8]}, unroll: %s}\n"
        sizes = []
        for unroll in "true", "false":
            generate(self.folder, *self.write(schemas % unroll, "def f(x):\n    return x @ x\n"))
            sizes.append((self.folder / "m.c").stat().st_size)
        self.assertLess(sizes[1], sizes[0] / 4)

    def test_a_large_sparse_problem(self):
        schemas = """
- func: chain(Tensor x) -> Tensor
  standalone: {fixed: {x: [3000]}, derivatives: [sparse_jacobian, sparse_hessian]}
"""
        library = self.compile(schemas, "def chain(x):\n    return (x[1:] * x[:-1]).sin()\n")
        self.assertLess(len(re.sub(r"[\d, ]+\n", "", library.source)), 20_000)
        x, grad = RANDOM.normal(size=3000), RANDOM.normal(size=2999)
        product, (rows, columns) = x[1:] * x[:-1], library.pattern("m_chain", "jacobian")
        self.assertEqual(len(rows), 2 * 2999)
        expected = np.cos(product[rows]) * x[2 * rows + 1 - columns]
        assert_allclose(library.call("chain", "sparse_jacobian", x)[1], expected)
        rows, columns = library.pattern("m_chain", "hessian")
        self.assertEqual(len(rows), 3000 + 2999)
        bend = -grad * np.sin(product)
        diagonal = np.r_[bend * x[1:] ** 2, 0] + np.r_[0, bend * x[:-1] ** 2]
        beside = np.r_[grad * np.cos(product) + bend * product, 0]
        expected = np.where(rows == columns, diagonal[rows], beside[rows])
        assert_allclose(library.call("chain", "sparse_hessian", x, grad)[0], expected)


class Mathematics(Target):
    def test_functions_that_replace_libm(self):
        names, count = ["exp", "log", "tanh", "sin", "cos"], 200_000
        for dtype in np.float32, np.float64:
            limits = np.finfo(dtype)
            schemas = "".join(
                f"- func: our_{name}(Tensor x) -> Tensor\n  elementwise: {name}(x)\n"
                f"  standalone: {{fixed: {{x: [{count}]}}, dtype: {limits.dtype},"
                " derivatives: []}\n"
                for name in names
            )
            (self.folder / str(limits.dtype)).mkdir()
            library = Library(
                self.folder / str(limits.dtype), *self.write(schemas), optimisation="-O3"
            )
            edges = [0, np.inf, np.nan, 1, limits.max, limits.tiny, limits.smallest_subnormal]
            edges += [np.log(limits.max), np.log(limits.smallest_subnormal)]
            sizes = [2 ** RANDOM.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 20_000)]
            sizes += [edges, np.arange(5000) * np.pi / 2, RANDOM.uniform(0, 800, 20_000)]
            sizes = np.resize(np.r_[np.concatenate(sizes), RANDOM.uniform(0, 4, count)], count // 2)
            x = np.r_[sizes, -sizes].astype(dtype)
            for name in names:
                with self.subTest(name, dtype=dtype), np.errstate(all="ignore"):
                    (found,) = library.call(f"our_{name}", "", x)
                    exact = getattr(np, name)(x.astype(np.longdouble))
                    rounded = exact.astype(dtype)
                    fits = np.isfinite(rounded) & (rounded != 0)
                    assert_array_equal(found[~fits], rounded[~fits])
                    units = np.abs(found[fits] - exact[fits]) / np.spacing(np.abs(rounded[fits]))
                    self.assertLess(units.max(), 4)
