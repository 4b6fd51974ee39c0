"""`derivc lsp` in a checkout of PyTorch: the time from an edit to its findings, and its memory.

The times are those that the editor sees, by the clock on the wall.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from linter import pytorch_files
from measure import BenchmarkError, Report, Setting

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/codegen"))
from client import Client, position

ENTRIES = "tools/autograd/derivatives.yaml"
CHECKOUT = [
    ENTRIES,
    "aten/src/ATen/native/native_functions.yaml",
    "torch/csrc/autograd/FunctionsManual.h",
]
FORMULA = "-self.sin().conj()"
EDITS = 10_000
REQUESTS = 50


def milliseconds(step: Callable[[], object], count: int) -> str:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        step()
        times.append((time.perf_counter() - start) * 1e3)
    high = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"median {statistics.median(times):.0f} ms, 99th percentile {high:.0f} ms"


def cpu_milliseconds(client: Client) -> float:
    fields = Path(f"/proc/{client.server.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) * 1e3 / os.sysconf("SC_CLK_TCK")


def measure(client: Client) -> Report:
    text = (client.folder / ENTRIES).read_text()
    sign = text.index(FORMULA)
    span = {"start": position(text, sign), "end": position(text, sign + 1)}
    signs = ["-", "+"]

    def edit() -> None:
        """Makes the sign of a gradient wrong, or right again."""
        signs.reverse()
        client.change(ENTRIES, {"range": span, "text": signs[0]})
        found = client.receive()["params"]["diagnostics"]
        if any(each["code"] == "wrong-gradient" for each in found) != (signs[0] == "+"):
            raise BenchmarkError("the findings do not follow the edits")

    client.start()
    client.open(ENTRIES, text)
    client.wait()
    milliseconds(edit, 100)
    client.wait()
    before = client.resident_kilobytes()
    start = cpu_milliseconds(client)
    yield f"findings after each of {EDITS} edits: {milliseconds(edit, EDITS)}"
    yield f"the server's CPU time: {(cpu_milliseconds(client) - start) / EDITS:.0f} ms per edit"
    client.wait()
    yield f"resident memory: {before} KB before those, {client.resident_kilobytes()} KB after"
    where = client.document(ENTRIES) | {"position": position(text, sign + 1), "range": span}
    for method in "hover", "definition", "completion", "codeAction", "documentSymbol":
        request = partial(client.ask, f"textDocument/{method}", where)
        yield f"{method}: {milliseconds(request, REQUESTS)}"


def workload(_name: str, setting: Setting) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        for source, name in zip(pytorch_files(setting), CHECKOUT):
            Path(folder, name).parent.mkdir(parents=True)
            shutil.copy(source, Path(folder, name))
        client = Client(setting.build / "codegen/derivc", Path(folder))
        try:
            yield from measure(client)
        finally:
            client.end()
