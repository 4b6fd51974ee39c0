"""Samples from real calls: those of PyTorch's OpInfo tests, and of a user's script."""

from __future__ import annotations

import contextlib
import hashlib
import io
import itertools
import os
import runpy
import sys
import tempfile
import types
import unittest
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .. import _ir as ir
from .isolation import Lost, run_jobs

MOST_ELEMENTS = 4000
MOST_CALLS = 48  # of one op, from one source
MOST_SAMPLES = 20  # of one OpInfo and dtype
# For each op, its calls by what tells them apart. A call is its arguments, saved by `torch.save`.
Calls = dict[str, dict[str, bytes]]


def all_arguments(op: Any, args: Any, kwargs: dict[str, Any]) -> list[Any]:
    """One per parameter of the schema."""
    rest = op._schema.arguments[len(args) :]
    return [*args, *(kwargs.get(parameter.name, parameter.default_value) for parameter in rest)]


def _plain(value: Any) -> Any:
    """A copy on the CPU. Raises TypeError for what is no sample."""
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, Tensor):
        if value.layout != torch.strided or value.is_nested or value.is_quantized:
            raise TypeError
        return torch.empty(value.shape, dtype=value.dtype).copy_(value.detach())
    if isinstance(value, (torch.device, torch.layout, torch.memory_format, torch.Generator)):
        return None
    if value is None or isinstance(value, (int, float, complex, str, torch.dtype)):
        return value
    raise TypeError


class Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: Calls = defaultdict(dict)

    def note(self, op: Any, arguments: list[Any]) -> None:
        tensors = ir.tensors_in(arguments)
        calls = self.calls[op.__name__.removesuffix(".default")]
        if len(calls) >= MOST_CALLS or not any(map(ir.is_inexact, tensors)):
            return
        if sum(tensor.numel() for tensor in tensors) > MOST_ELEMENTS:
            return
        key = ir.message("{} " * len(arguments), *map(_outline, arguments))
        if key not in calls:
            saved = io.BytesIO()
            torch.save(_plain(arguments), saved)
            calls[key] = saved.getvalue()

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with contextlib.suppress(TypeError, RuntimeError, AttributeError):
            self.note(op, all_arguments(op, args, kwargs or {}))
        return op(*args, **(kwargs or {}))


def _outline(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_outline(item) for item in value]
    return ir.message("{}", value)


def _run_sample(info: Any, sample: Any, recorder: Recorder) -> None:
    """Backward too, for the ops that only gradients call. Composite ops reach a dispatch mode whole
    only under inference mode."""
    with contextlib.suppress(Exception), recorder:
        outputs = ir.tensors_in(info(sample.input, *sample.args, **sample.kwargs))
        outputs = [output for output in outputs if output.requires_grad]
        torch.autograd.backward(outputs, [torch.randn_like(output) for output in outputs])
    with contextlib.suppress(Exception), torch.inference_mode(), recorder:
        info(sample.input, *sample.args, **sample.kwargs)


def _record_info(info: Any) -> Calls:
    found: Calls = defaultdict(dict)
    supported = info.supported_dtypes("cpu")
    real = torch.float64 if torch.float64 in supported else torch.float32
    for dtype in (dtype for dtype in (real, torch.complex128) if dtype in supported):
        torch.manual_seed(0)
        recorder = Recorder()
        with contextlib.suppress(Exception):
            drawn = info.sample_inputs("cpu", dtype, requires_grad=True, set_seed=False)
            for sample in spread_over(list(itertools.islice(drawn, 200)), MOST_SAMPLES):
                _run_sample(info, sample, recorder)
        for name, calls in recorder.calls.items():
            found[name].update(calls)
    return found


def spread_over(items: list[Any], most: int) -> list[Any]:
    return items if len(items) <= most else [items[i * len(items) // most] for i in range(most)]


def _record_op_infos() -> Calls:
    # PyTorch's test helpers import `expecttest` only for this base class.
    stand_in: Any = types.SimpleNamespace(TestCase=unittest.TestCase)
    sys.modules.setdefault("expecttest", stand_in)
    from torch.testing._internal.common_methods_invocations import op_db

    infos = [info for info in op_db if info.supports_autograd]
    found: Calls = defaultdict(dict)
    for calls in run_jobs(lambda i: _record_info(infos[i]), len(infos), "recording samples", 60):
        for name in () if isinstance(calls, Lost) else calls:
            found[name].update(calls[name])
    return found


def _archive(calls: Calls) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, saved in calls.items():
            kept = spread_over(list(saved.values()), MOST_CALLS)
            archive.writestr(name, b"".join(len(c).to_bytes(4, "little") + c for c in kept))
    return packed.getvalue()


def _cached_archive() -> bytes:
    """The calls of OpInfo. They are recorded once for each PyTorch, and each way of recording."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "derivc")
    source = (
        Path(__file__).read_bytes() + f"{torch.__version__}{torch.version.git_version}".encode()
    )
    path = home / f"samples-{hashlib.sha256(source).hexdigest()[:16]}.zip"
    if zipfile.is_zipfile(path):
        return path.read_bytes()
    print("derivc: recording the samples of this PyTorch, once", file=sys.stderr)

    def record(_: int) -> bytes | Lost:
        try:
            return _archive(_record_op_infos())
        except ImportError as error:
            return Lost(str(error))

    (packed,) = run_jobs(
        record, 1, "importing OpInfo", 0
    )  # importing it changes PyTorch's settings
    if isinstance(packed, Lost):
        print(f"derivc: there are no samples from OpInfo: {packed.reason}", file=sys.stderr)
        return _archive({})
    try:
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=home, delete=False) as draft:
            draft.write(packed)
        os.replace(draft.name, path)
    except OSError as error:
        print(f"derivc: the samples are not cached: {error}", file=sys.stderr)
    return bytes(packed)


def _record_script(path: str) -> bytes | Lost:
    recorder = Recorder()
    sys.argv, sys.path[0] = [path], str(Path(path).resolve().parent)
    try:
        with recorder, contextlib.suppress(SystemExit):
            runpy.run_path(path, run_name="__main__")
    except Exception as error:
        return Lost(f"{type(error).__name__}: {error}")
    return _archive(recorder.calls)


class Recorded:
    def __init__(self, scripts: list[str], with_op_info: bool) -> None:
        packed = run_jobs(lambda i: _record_script(scripts[i]), len(scripts), "recording", 0)
        for script, result in zip(scripts, packed):
            if isinstance(result, Lost):
                sys.exit(f"derivc: cannot record '{script}': {result.reason}")
        packed += [_cached_archive()] if with_op_info else []
        self.archives = [zipfile.ZipFile(io.BytesIO(archive)) for archive in packed]

    def calls_of(self, name: str) -> list[list[Any]]:
        calls = []
        for archive in (archive for archive in self.archives if name in archive.NameToInfo):
            stream = io.BytesIO(archive.read(name))
            while size := int.from_bytes(stream.read(4), "little"):
                calls.append(torch.load(io.BytesIO(stream.read(size)), weights_only=True))
        return calls
