"""Runs a function with something between it and each op of the Python module."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass

import derivc
import numpy as np
from interpret import PROGRAM_ERRORS

# These pick, move or compare numbers, so every right implementation gives the same bits.
EXACT = {
    "abs", "amax", "amin", "cat", "chunk", "clamp", "clone", "contiguous", "detach", "expand",
    "expand_as", "flip", "floor", "fmax", "fmin", "masked_fill", "max", "maximum", "min", "minimum",
    "neg", "ones_like", "relu", "reshape", "select", "sign", "slice", "squeeze", "stack", "t", "to",
    "transpose", "unbind", "unsqueeze", "view", "where", "zeros_like", "index", "permute",
}  # fmt: skip
# These round partial sums, which can be far larger than the result.
SUMS = {"addcmul", "cumsum", "lerp", "logsumexp", "matmul", "mean", "mm", "softmax", "sum"}
# PyTorch and the closures find the slopes of these from their results, as in 1 - y * y, and so only
# to a fixed number of decimals.
SATURATING = {"expm1", "sigmoid", "softmax", "tanh"}
ULPS = 4
MOST_ELEMENTS = 20_000


@contextmanager
def _intercepted(replacement):
    """Calls `replacement(name, op, *arguments)` for each op but those that it calls itself."""
    namespace = type(derivc.ops)
    find = namespace.__getattr__

    def find_replaced(ops, name):
        def call(*arguments, **keywords):
            namespace.__getattr__ = find
            try:
                return replacement(name, find(ops, name), *arguments, **keywords)
            finally:
                namespace.__getattr__ = find_replaced

        return call

    namespace.__getattr__ = find_replaced
    try:
        yield
    finally:
        namespace.__getattr__ = find


def _is_floating(value):
    return isinstance(value, derivc.Tensor) and value.dtype.kind == "f"


class TooLargeError(Exception):
    pass


@dataclass
class Survey:
    epsilon: float = float(np.finfo(np.float64).eps)  # of the coarsest dtype on the way
    largest: float = 1  # the largest finite magnitude on the way

    def note(self, value):
        for item in value if isinstance(value, (tuple, list)) else []:
            self.note(item)
        if isinstance(value, derivc.Tensor) and value.numel() > MOST_ELEMENTS:
            raise TooLargeError
        if _is_floating(value):
            values = np.abs(value.numpy())
            self.epsilon = max(self.epsilon, float(np.finfo(values.dtype).eps))
            self.largest = max(self.largest, float(values[np.isfinite(values)].max(initial=0)))


def survey(subject):
    """None if broadcasting makes a tensor that is too large to try in every way."""
    found, arguments = Survey(), subject.arguments()

    def noted(name, op, *operands, **keywords):
        result = op(*operands, **keywords)
        found.note(result)
        return result

    try:
        for argument in arguments.values():
            found.note(argument)
        with _intercepted(noted), suppress(*PROGRAM_ERRORS):
            subject.call(arguments)
    except (TooLargeError, MemoryError):
        return None
    return found


def _jittered(tensor, numbers):
    """The tensor as another right implementation might have rounded it, and its derivatives too.

    Equal elements stay equal, and short binary fractions, which arithmetic gets exactly, stay as
    they are. So a tie breaks only where rounding could break it.
    """
    if not _is_floating(tensor):
        return tensor
    values = tensor.numpy()
    step = np.finfo(values.dtype).eps * ULPS
    distinct, places = np.unique(values, return_inverse=True)
    is_exact = (distinct * 256 % 1 == 0) & (np.abs(distinct) < 256)
    shifts = np.where(is_exact, 0, distinct * step * numbers.uniform(-1, 1, distinct.shape))
    shift = derivc.tensor(shifts[places].reshape(values.shape), dtype=values.dtype)
    slope = derivc.tensor(step * numbers.uniform(-1, 1, values.shape), dtype=values.dtype)
    moved = tensor + shift + (tensor - tensor.detach()) * slope
    return derivc.where(derivc.tensor(np.isfinite(values)), moved, tensor)


def _slope_error(tensor, numbers):
    """Zeros, with first and second derivatives of a few roundings of 1."""
    values, zeros = tensor.numpy(), tensor - tensor.detach()
    errors = np.finfo(values.dtype).eps * ULPS * numbers.uniform(-1, 1, (2, *values.shape))
    first, second = derivc.tensor(errors, dtype=values.dtype)
    return derivc.where(derivc.tensor(np.isfinite(values)), zeros * (first + zeros * second), 0)


def with_other_rounding(function, seed, has_coarse_slopes=False):
    numbers = np.random.default_rng(seed)

    def rounded(name, op, *operands, **keywords):
        if name in EXACT:
            return op(*operands, **keywords)
        if name.endswith("_"):
            return op(*operands, **keywords).copy_(_jittered(operands[0].clone(), numbers))
        if name in SUMS:
            operands = [_jittered(operand, numbers) for operand in operands]
        result = _jittered(op(*operands, **keywords), numbers)
        if has_coarse_slopes and name in SATURATING and _is_floating(operands[0]):
            return result + _slope_error(operands[0], numbers)
        return result

    def run(*arguments):
        with _intercepted(rounded):
            return function(*arguments)

    return run


class UndecidedError(Exception):
    pass


class Failed:
    """Stands for the result of an op that failed, and for everything computed from that."""

    def _propagate(self, *arguments, **keywords):
        return self

    def _give_up(self, *arguments):
        raise UndecidedError

    def __getattr__(self, name):
        if name in ("shape", "size", "dim", "numel", "dtype", "T") or name.endswith("_"):
            raise UndecidedError
        return self._propagate

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = _propagate
    __truediv__ = __rtruediv__ = __neg__ = __invert__ = __getitem__ = _propagate
    __and__ = __rand__ = __or__ = __ror__ = _propagate
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _propagate
    __matmul__ = __rmatmul__ = _propagate
    __iter__ = __bool__ = __len__ = __setitem__ = _give_up


def error_must_show(subject):
    """Whether a function that fails op by op must fail compiled too. A call whose result is never
    read may be left out with its error, so this is certain only of an error that reaches a result,
    and of the script's own `raise` and `assert`."""

    def deferred(name, op, *operands, **keywords):
        given = [*operands, *keywords.values()]
        items = [item for x in given for item in (x if isinstance(x, list) else [x])]
        try:
            if not any(isinstance(item, Failed) for item in items):
                return op(*operands, **keywords)
        except derivc.Error:
            pass
        if name.endswith("_"):
            raise UndecidedError
        return Failed()

    arguments = subject.arguments()
    try:
        with _intercepted(deferred):
            return any(isinstance(result, Failed) for result in subject.call(arguments))
    except (UndecidedError, *PROGRAM_ERRORS) as error:
        return isinstance(error, AssertionError) or error.args == ("refused",)
