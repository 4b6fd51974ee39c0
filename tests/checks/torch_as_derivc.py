"""PyTorch behind the interface of the `derivc` Python module.

The checks run the same code against both, so this file is also the exact list of what they need
from `derivc`. A tensor needs `.numpy()` and `.requires_grad`. Arguments of type ScalarType are
NumPy dtypes.
"""

import numpy as np
import torch


class Tensor:
    def __init__(self, inner):
        self.inner = inner

    @property
    def requires_grad(self):
        return self.inner.requires_grad

    def numpy(self):
        """The values as a dense array of the same shape and dtype, whether or not the tensor
        requires grad.
        """
        return self.inner.detach().to_dense().numpy(force=True).copy()


def tensor(array, requires_grad=False):
    """A new leaf that holds a copy of a NumPy array."""
    return Tensor(torch.from_numpy(np.array(array)).requires_grad_(requires_grad))


def grad(outputs, inputs, grad_outputs, create_graph=False):
    """A list with one gradient per input: None where the outputs do not depend on it."""
    found = torch.autograd.grad(
        _unwrap(outputs),
        _unwrap(inputs),
        _unwrap(grad_outputs),
        create_graph=create_graph,
        allow_unused=True,
    )
    return _wrap(list(found))


def jvp(function, primals, tangents):
    """Forward mode. `function(*primals)` returns a list; so do both results. A tangent of None is
    zero.
    """
    leaves = [tensor(primal.numpy(), requires_grad=True) for primal in primals]
    outputs = function(*leaves)
    live = [output for output in outputs if output.requires_grad]
    dummies = [tensor(np.zeros_like(output.numpy()), requires_grad=True) for output in live]
    pulled = grad(live, leaves, dummies, create_graph=True)
    pairs = [(g, t) for g, t in zip(pulled, tangents) if g is not None and g.requires_grad]
    pushed = iter(
        grad([g for g, _ in pairs], dummies, [t for _, t in pairs]) if pairs else [None] * len(live)
    )
    return outputs, [next(pushed) if output.requires_grad else None for output in outputs]


class _Ops:
    """`ops.add.Tensor(x, y, alpha=2)`, `ops.sin.default(x)`. An unknown op raises AttributeError.

    Several returns come back as a tuple, a Tensor[] as a list.
    """

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return _Ops(getattr(self._target, name))

    def __call__(self, *args, **kwargs):
        return _wrap(
            self._target(*_unwrap(args), **{key: _unwrap(value) for key, value in kwargs.items()})
        )


ops = _Ops(torch.ops.aten)


def _unwrap(value):
    if isinstance(value, (list, tuple)):
        return [_unwrap(item) for item in value]
    if isinstance(value, np.dtype):
        return getattr(torch, value.name)
    return value.inner if isinstance(value, Tensor) else value


def _wrap(value):
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(_wrap(item) for item in value)
    return Tensor(value) if isinstance(value, torch.Tensor) else value
