"""A script that changes a list, or uses `+=`, gives what Python gives, or is refused."""

import tempfile
import unittest
from pathlib import Path

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_array_equal
from project import BUILD, run

# Each is the body of a function of a tensor `x` and a bool `c`, after `xs = [1, 2, 3]`. It leaves a
# list of integers in `ys`, or returns a tensor.
AGREE = [
    "ys = [xs.pop() for i in range(2)] + xs",
    "ys = [i for i in range(3) if xs.pop() > 1] + [len(xs)]",
    "ys = [xs.pop() for i in range(3) if i != 1] + xs",
    "ys = [xs.pop() if c else 9] + xs",
    "ys = [9 if c else xs.pop(0), len(xs)]",
    "k = c and xs.pop() > 0; ys = xs + [1 if k else 0]",
    "k = c or xs.pop() > 0; ys = xs + [1 if k else 0]",
    "n = 0; while xs.pop() > 1: n += 1; ys = xs + [n]",
    "n = 0; while len(xs) > 0 and xs.pop() > 0: n += 1; ys = xs + [n]",
    "ys = xs; xs += [7]",
    "xs += [xs.pop()]; ys = xs + [xs.pop(0)]",
    "ys = xs; xs.append(7); ys[0] = 5; ys = ys + xs",
    "ys = xs; if c: xs *= 2",
    "ys = list(xs); xs += [7]; ys.insert(0, len(xs))",
    "ys = xs.copy(); xs[0] = 5",
    "ys = [4]; if len(ys) > 2 and ys[2] > 0: ys = xs",
    "ys = [len(xs) - 3 or 5, len(xs) and 7, len(xs) or 9]",
    "y = x * 2; y += 1; y *= x; return y",
    "y = x * 2; for i in xs: y += x * i; return y",
    "y = x * 2; if c: y += 1; y -= 3; return y",
    "y = x * 2; z = torch.stack([x, y]); y += 1; return z + y + x",
    "y = x * 2; v = y.view([-1]); v += 1; return v",
    "y = x * 2; v = y.view([-1]); v.add_(1); return y",
    "y = x * 2; z = y; y += 1; return y + z.size(0)",
    "ts = [x * 1, x * 2]; ts[0] += ts[1]; return torch.stack(ts)",
    "ts = [x]; for i in xs: t = x * i, t += 1, ts.append(t); return torch.stack(ts)",
]
REFUSED = {
    "y = x * 2; v = y.view([-1]); v += 1; return y": "'v = v + 1' for a new tensor, or 'v.add_(1)'",
    "y = x * 2; v = y; v *= x; return y": "'y' too",
    "y = x * 2; v = y[0]; y -= 1; return v": "'v' too",
    "y = x * 2; v = same(y); v += 1; return y": "'y' too",
    "y = x * 2; v = y if c else x * 3; v += 1; return y": "'y' too",
    "y = x * 2; ts = [y]; y += 1; return torch.cat(ts)": "'ts' too",
    "ts = [x * 2] * 2; ts[0] += 1; return torch.cat(ts)": "'ts' too",
    "y = x * 2; ts = [x]; for i in xs: y += 1, ts.append(y); return torch.cat(ts)": "'ts' too",
    "y = x * 2; z = x * 3; w = x * 4; for i in xs: y += 1, w = w + z, z = y; return w": "'z' too",
    "x += 1; return x": "the caller's tensor",
    "v = x.t(); v += 1; return v": "the caller's tensor",
    "v = x if c else x * 2; v.add_(1); return v": "the caller's tensor",
    "ys = xs if c else [0]; xs += [7]": "may also be 'ys'",
    "ys = xs; for i in range(2): xs.append(i)": "may also be",
    "for i in xs: xs.pop(); ys = xs": "may also be",
    "rows = [xs]; xs.append(4); ys = rows[0]": "may also be 'rows'",
    "ys = [1 if 0 < xs.pop() < 3 else 0]": "assign it first",
}
HELPERS = "def same(t):\n    return t\n"


def definition(name, body):
    lines = ["xs = [1, 2, 3]"]
    for statement in body.split("; "):
        head, _, block = statement.partition(": ")
        lines += [head + ":", *("    " + s for s in block.split(", "))] if block else [head]
    if "return" not in body:
        lines += ["code = 1", "for item in ys:", "    code = 10 * code + item", "return x * code"]
    return f"def {name}(x, c: bool):\n" + "".join(f"    {line}\n" for line in lines)


def schema(name):
    return f"- func: {name}(Tensor x, bool c) -> Tensor\n"


class Changes(unittest.TestCase):
    def test_these_give_what_python_gives(self):
        texts = {f"f{i}": definition(f"f{i}", body) for i, body in enumerate(AGREE)}
        ops = Extension("".join(map(schema, texts)), "".join(texts.values()))
        derivc.Tensor.size = lambda tensor, dim: tensor.shape[dim]
        for name, text in texts.items():
            python = {"torch": derivc}
            exec(text, python)
            for flag in False, True:
                with self.subTest(text, c=flag):
                    x = derivc.tensor(np.array([[1.0, 2.0]]))
                    assert_array_equal(
                        getattr(ops, name)(x, flag).numpy(), python[name](x, flag).numpy()
                    )

    def test_these_are_refused(self):
        for body, words in REFUSED.items():
            files = {"entries.yaml": "", "ops.yaml": schema("f")}
            files["ops.dv"] = definition("f", body) + HELPERS
            with self.subTest(body), tempfile.TemporaryDirectory() as folder:
                for name, text in files.items():
                    Path(folder, name).write_text(text)
                done = run(BUILD / "codegen/derivc", "check", *files, "--extend", cwd=folder)
                self.assertEqual(
                    (done.returncode, done.stderr.count("error:")), (1, 1), done.stderr
                )
                self.assertIn(words, done.stderr)
