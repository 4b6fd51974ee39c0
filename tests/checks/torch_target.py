"""`gen --target torch` on an op of each kind, from torch_ops/, in every use.

With --install, pip builds the package first, so that its loops and its C kernel run.
"""

import contextlib
import copy
import gc
import importlib
import itertools
import os
import re
import runpy
import subprocess
import sys
import tempfile
import unittest
import warnings
import weakref
from pathlib import Path

import torch
from custom_ops import uses
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

HERE = Path(__file__).resolve().parent
BUILD = Path("build").resolve()
INSTALL = "--install" in sys.argv
SPEC = [
    HERE / "torch_ops" / name for name in ("derivatives.yaml", "native_functions.yaml", "ops.dv")
]
close = torch.testing.assert_close


def generate(spec, out, name, *options):
    command = [BUILD / "codegen/derivc", "gen", *spec, "--out", out, "--extend", "--name", name]
    subprocess.run([*command, "--target", "torch", *options], check=True)


def install(project, site):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    found = {
        "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled"),
        "PATH": f"{BUILD / 'codegen'}:{os.environ['PATH']}",
    }
    command = [*pip, "--no-deps", "--root-user-action=ignore", "--target", site, project]
    subprocess.run(command, check=True, env={**os.environ, **found})


def setUpModule():
    global folder, kinds, calls
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    folder = Path(scratch.name)
    generate(SPEC, folder / "out", "kinds", "--source", HERE / "torch_ops/running.c")
    if INSTALL:
        install(folder / "out", folder / "site")
    sys.path.insert(0, str(folder / ("site" if INSTALL else "out")))
    kinds = importlib.import_module("kinds")
    calls = importlib.import_module("torch_ops.expected").calls(kinds)


def drawn(*shapes, dtype=torch.float64):
    random = torch.Generator().manual_seed(len(shapes))
    return tuple(torch.rand(shape, generator=random).to(dtype) * 1.8 - 0.9 for shape in shapes)


def with_gradients(function, inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    results = tree_leaves(function(*inputs))
    return results, torch.autograd.grad(sum(x.sin().sum() for x in results), inputs)


def batched_backward(function, inputs):
    inputs = [x.requires_grad_() for x in inputs]
    result = tree_leaves(function(*inputs))[-1]
    (grads,) = drawn((2, *result.shape))
    return torch.vmap(lambda grad: torch.autograd.grad(result, inputs, grad))(grads)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = map(torch.nn.Parameter, drawn((3, 3), (3,), dtype=torch.float32))

    def forward(self, x):
        hidden = kinds.product(torch.nn.functional.linear(x, self.weight), self.weight)
        return kinds.scaled_exp(kinds.gated(hidden, self.bias), self.bias)


def train_in_parallel(rank, path):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{path}", rank=rank, world_size=2)
    (batches,) = drawn((2, 4, 3), dtype=torch.float32)
    alone, shared = Model(), torch.nn.parallel.DistributedDataParallel(Model())
    (alone(batches.flatten(0, 1)).sum() / 2).backward()
    shared(batches[rank]).sum().backward()
    close([p.grad for p in shared.parameters()], [p.grad for p in alone.parameters()])
    torch.distributed.destroy_process_group()


class Uses(unittest.TestCase):
    def test_every_op_under_every_transform(self):
        for name, (op, expected, shapes) in calls.items():
            ours, theirs = uses(drawn(*shapes), "aot_eager"), uses(drawn(*shapes), "eager")
            for use in ours:
                # The reference's graph is the same without the compiler, and far quicker to run.
                plain = {"compile": "backward", "compile of jvp": "jvp"}.get(use, use)
                with self.subTest(op=name, use=use):
                    close(tree_leaves(ours[use](op)), tree_leaves(theirs[plain](expected)))

    def test_a_batch_is_differentiated_by_the_entry(self):
        for name, (op, expected, shapes) in calls.items():
            first, *rest = drawn((2, *shapes[0]), *shapes[1:])
            dims = (0, *[None] * len(rest))
            with self.subTest(name):
                close(
                    *(with_gradients(torch.vmap(f, dims), [first, *rest]) for f in (op, expected))
                )

    def test_a_backward_pass_takes_a_batch_of_gradients(self):
        for name, (op, expected, shapes) in calls.items():
            with self.subTest(name):
                close(*(batched_backward(f, drawn(*shapes)) for f in (op, expected)))

    def test_the_generated_tests_pass(self):
        tests = runpy.run_path(str(folder / "out/tests/test_kinds.py"))
        tests = {name: test for name, test in tests.items() if name.startswith("test_")}
        self.assertEqual(len(tests), 4 * 18)
        for name, test in tests.items():
            with self.subTest(name):
                test()

    def test_a_model_is_compiled_exported_and_checkpointed(self):
        model, inputs = Model(), drawn((4, 3), (7, 3), dtype=torch.float32)
        compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
        exported = torch.export.export(
            model, inputs[:1], dynamic_shapes=[{0: torch.export.Dim("batch")}]
        )
        self.assertIn("kinds.gated", str(exported.graph))
        ways = [compiled, exported.module(), lambda x: checkpoint(model, x, use_reentrant=False)]
        with torch._dynamo.config.patch(error_on_recompile=True):
            for way, x in itertools.product(ways, inputs):
                close(with_gradients(way, [x]), with_gradients(model, [x]))

    def test_autocast_and_narrow_floats(self):
        model, inputs = Model(), drawn((4, 3), dtype=torch.float32)
        expected, rough = with_gradients(model, inputs), {"rtol": 0.05, "atol": 0.05}
        close(with_gradients(torch.autocast("cpu")(model), inputs), expected, **rough)
        for dtype in (torch.bfloat16, torch.float16):
            found = with_gradients(copy.deepcopy(model).to(dtype), [inputs[0].to(dtype)])
            self.assertEqual({x.dtype for x in tree_leaves(found)}, {dtype})
            close(found, expected, check_dtype=False, **rough)

    def test_two_processes_share_their_gradients(self):
        code = "import sys, kinds, torch_target as t; t.kinds = kinds; "
        code += "t.train_in_parallel(int(sys.argv[1]), sys.argv[2])"
        environment = {**os.environ, "PYTHONPATH": f"{sys.path[0]}:{HERE}"}
        commands = [[sys.executable, "-c", code, rank, folder / "meeting"] for rank in "01"]
        workers = [subprocess.Popen(command, env=environment) for command in commands]
        for worker in workers:
            self.addCleanup(worker.kill)
        self.assertEqual([worker.wait(300) for worker in workers], [0, 0])


class Behaviour(unittest.TestCase):
    def test_a_node_saves_only_what_its_formulas_read(self):
        x, weight = drawn((2, 3), (3, 4))
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
            kinds.product(x.requires_grad_(), weight)
            kinds.flipped(x)
        self.assertEqual([id(tensor) for tensor in saved], [id(weight)])

    def test_a_result_is_freed_without_the_collector(self):
        self.addCleanup(gc.enable)
        gc.disable()
        result = weakref.ref(kinds.root(torch.ones(2, requires_grad=True)))
        self.assertIsNone(result())

    def test_changes_in_place_are_safe(self):
        x = torch.ones(2, requires_grad=True)
        kinds.passed(x).mul_(3).sum().backward()
        close((x, x.grad), (torch.ones(2), torch.full([2], 6.0)))
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            kinds.root(x).mul_(3).sum().backward()

    def test_dtypes_are_those_of_pytorch(self):
        whole, single = torch.tensor([7, -7, 2**40 + 1]), torch.tensor(0.5)
        close(kinds.blend(whole < 0, whole, whole), torch.tensor([3, 49, 2**39]))
        close(kinds.entropy(whole[:2]), torch.tensor([-13.62137, 0]))
        close(kinds.above(single.requires_grad_(), 0.25), torch.tensor(True))
        close(kinds.powers(single, single), 2**single * single)
        close(kinds.gated(torch.ones(2), single.double()), torch.ones(2).tanh() + 0.5)
        batch = torch.ones(3, dtype=torch.float64)
        self.assertEqual(
            torch.vmap(kinds.gated, (None, 0))(single[None], batch).dtype, single.dtype
        )
        self.assertFalse(kinds.best(torch.ones(2, requires_grad=True))[1].requires_grad)

    def test_what_an_op_cannot_do_raises(self):
        z = torch.ones(2, 2, dtype=torch.complex64, requires_grad=True)
        for call, words in (
            (lambda: kinds.root(-torch.ones(1)), "the root of a negative number"),
            (lambda: kinds.running(torch.ones(2)), "'x' is torch.float32, not float64"),
            (lambda: kinds.entropy(z), "no complex numbers"),
            (lambda: kinds.product(z, z).sum().real.backward(), "derivatives.yaml:4.*complex"),
            (lambda: kinds.gated(torch.ones(2), torch.ones(3)), "broadcast|must match|ismatch"),
        ):
            with self.subTest(words), self.assertRaisesRegex(Exception, words):
                call()

    def test_any_layout_on_any_number_of_threads(self):
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        shapes = [(), (1,), (0, 1), (33,), (1, 33), (1100, 1), (1100, 33), (2, 1, 33)]
        for threads, pair in itertools.product((1, 3), itertools.product(shapes, repeat=2)):
            torch.set_num_threads(threads)
            with contextlib.suppress(RuntimeError):
                pair += (torch.broadcast_shapes(*pair),)
            if len(pair) == 3:
                r, angle = drawn(pair[0], (2, *pair[1][::-1]))
                inputs = r, angle.permute(*range(angle.dim())[::-1])[..., 1]
                with self.subTest(pair):
                    close(*(with_gradients(f, inputs) for f in calls["spiral"][:2]))

    def test_a_lazily_negated_tensor_is_read_as_it_shows(self):
        negated = torch.complex(*drawn((3,), (3,))).conj().imag
        self.assertTrue(negated.is_neg())
        close(*(with_gradients(f, [negated, negated]) for f in calls["spiral"][:2]))

    def test_compiled_code_runs_only_once_it_is_built(self):
        from torch.profiler import profile

        with profile() as trace:
            with_gradients(kinds.gated, drawn((3,)))
        self.assertEqual("aten::tanh" in {event.name for event in trace.events()}, not INSTALL)
        refusal = self.assertRaisesRegex(RuntimeError, "the kernel needs a vector")
        with refusal if INSTALL else contextlib.nullcontext():
            kinds.running(*drawn((2, 2)))


@unittest.skipUnless(INSTALL, "only a package that is built has fusions")
class Rows(unittest.TestCase):
    ENTRY = """
def entered(a, b):
    return a * (a.square().mean([-1], True) + 0.1).rsqrt() * b
def entered_backward(grad, a, b):
    scale = (a.square().mean([-1], True) + 0.1).rsqrt()
    unit, scaled = a * scale, grad * b
    return scale * (scaled - unit * (scaled * unit).mean([-1], True)), grad * unit
"""

    @classmethod
    def setUpClass(cls):
        programs = runpy.run_path(HERE.parent / "python/row_programs.py")["PROGRAMS"]
        cls.names, cls.plain = [*programs, "entered"], {}
        schema = "{}(Tensor a, Tensor b) -> Tensor\n"
        texts = {
            "derivatives.yaml": f"- name: {schema.format('entered')}"
            "  a, b: entered_backward(grad, a, b)\n",
            "ops.yaml": "".join(f"- func: {schema.format(name)}" for name in cls.names),
            "ops.dv": "\n".join([*programs.values(), cls.ENTRY]),
        }
        exec(texts["ops.dv"], cls.plain)
        for name, text in texts.items():
            (folder / name).write_text(text)
        generate([folder / name for name in texts], folder / "rows", "by_rows")
        install(folder / "rows", folder / "site")
        importlib.invalidate_caches()
        cls.package = importlib.import_module("by_rows")
        sys.modules["by_rows._groups"].FEWEST_ELEMENTS = 0

    def compare(self, use, inputs):
        for name in self.names:
            with self.subTest(name, shapes=[x.shape for x in inputs]):
                close(use(getattr(self.package, name), inputs), use(self.plain[name], inputs))

    def test_any_shapes_and_layouts(self):
        for other in (301,), (3, 1, 301), (110, 1), (3, 110, 301), ():
            self.compare(with_gradients, drawn((3, 110, 301), other))
        a, b = drawn((301, 330), (301,))
        self.compare(with_gradients, (a.t(), b))
        self.compare(with_gradients, (a.t(), b.float()))

    def test_transforms_and_higher_orders(self):
        def use(function, inputs):
            a, b = (x.detach().requires_grad_() for x in inputs)
            (slope,) = torch.autograd.grad(function(a, b).sin().sum(), a, create_graph=True)
            second = torch.autograd.grad(slope.sin().sum(), (a, b), materialize_grads=True)
            tangent = torch.func.jvp(function, inputs, inputs)
            return second, tangent, batched_backward(function, [x.clone() for x in inputs])

        self.compare(use, drawn((330, 301), (301,)))

    def test_the_fusions_do_the_work(self):
        a, b = (x.requires_grad_() for x in drawn((330, 1, 301), (301,)))
        for name in "row_scaled", "row_centred", "row_softmax", "row_logarithm", "entered":
            with self.subTest(name), torch.profiler.profile() as profile:
                torch.autograd.grad(getattr(self.package, name)(a, b), (a, b), a.detach())
            called = {event.name for event in profile.events()}
            self.assertIn("aten::empty", called)
            self.assertFalse(called & {"aten::div", "aten::exp", "aten::mean", "aten::amax"}, name)
            # The entry's second gradient is a lone product.
            self.assertEqual("aten::mul" in called, name == "entered", name)


class Projects(unittest.TestCase):
    def test_a_wrong_formula_fails_its_test_on_its_line(self):
        text = SPEC[0].read_text().replace("x.t().mm(grad)", "x.t().mm(grad) * 1.01")
        (folder / "derivatives.yaml").write_text(text)
        spec = [folder / "derivatives.yaml", *SPEC[1:]]
        generate(spec, folder / "wrong", "wrong", "--select", "^product$")
        sys.path.append(str(folder / "wrong"))
        tests = runpy.run_path(str(folder / "wrong/tests/test_wrong.py"))
        with self.assertRaisesRegex(
            AssertionError, "derivatives.yaml:4: 'product' fails gradcheck"
        ):
            tests["test_product_first_order"]()

    def test_a_pytorch_without_a_private_name_is_refused(self):
        generate(SPEC, folder / "future", "future", "--select", "^product$")
        sys.path.append(str(folder / "future"))
        self.addCleanup(setattr, torch._C, "_is_alias_of", torch._C._is_alias_of)
        del torch._C._is_alias_of
        with self.assertRaisesRegex(ImportError, "needs a private part of PyTorch"):
            importlib.import_module("future")

    def test_the_example_trains(self):
        example = HERE.parents[1] / "examples/pytorch"
        if INSTALL:
            subprocess.run(["cp", "-r", example, folder / "example"], check=True)
            install(folder / "example", folder / "trainer")
        else:
            spec = [
                example / name for name in ("derivatives.yaml", "native_functions.yaml", "ops.dv")
            ]
            generate(spec, folder / "trainer", "waves")
        environment = {**os.environ, "PYTHONPATH": str(folder / "trainer")}
        log = subprocess.check_output([sys.executable, example / "train.py"], env=environment)
        losses = [float(loss) for loss in re.findall(rb"loss (\S+)", log)]
        self.assertLess(losses[-1], losses[0] / 50)


class BaseSpec(unittest.TestCase):
    """What call.c takes for granted, of the PyTorch that the spec follows."""

    def test_the_ops_that_are_taken_for_pytorchs_have_its_schemas(self):
        root = HERE.parents[1]
        source = (root / "codegen/targets/torch/call.c").read_text()
        private = re.findall(r"\b_\w+", re.search(r"private_in_both\[\] =(.*?);", source, re.S)[1])
        schemas = re.findall(r"^- func: (.*)", (root / "native_functions.yaml").read_text(), re.M)
        self.assertGreater(len(schemas), 500)
        for ours in map(torch._C.parse_schema, schemas):
            if ours.name in private or not ours.name.startswith("_"):
                with self.subTest(str(ours)):
                    packet = getattr(torch.ops.aten, ours.name)
                    theirs = getattr(packet, ours.overload_name or "default")._schema
                    self.assertEqual(*(outline(schema) for schema in (ours, theirs)))


def outline(schema):
    arguments = [(x.name, str(x.type), x.kwarg_only, x.default_value) for x in schema.arguments]
    return arguments, [str(x.type) for x in schema.returns]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    unittest.main(argv=[word for word in sys.argv if word != "--install"], warnings="ignore")
