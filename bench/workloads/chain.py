"""333 times `y = tanh(y * w + x)` on 8 elements, then a sum: the cost of recording a small op."""

from collections.abc import Iterator

from compiled import against_libtorch
from measure import Comparison, Setting


def compare(setting: Setting) -> Iterator[Comparison]:
    yield against_libtorch(setting, "chain")
