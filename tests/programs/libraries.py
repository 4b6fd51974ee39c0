"""derivc's Python module and PyTorch, behind the same few functions."""

import warnings

import derivc
import numpy as np


def _size(tensor, dim=None):
    return tensor.shape if dim is None else tensor.shape[dim]


class DerivcAsTorch:
    """What a script means by `torch`."""

    float32, float64, int32, int64 = np.float32, np.float64, np.int32, np.int64
    uint8, bool = np.uint8, np.bool_

    def __getattr__(self, name):
        return getattr(derivc.ops, name)


class Derivc:
    torch = DerivcAsTorch()
    jvp = staticmethod(derivc.jvp)
    vmap = staticmethod(derivc.vmap)
    tensor = staticmethod(derivc.tensor)

    def __init__(self):
        # Built-ins of scripts that the module's tensors lack.
        derivc.Tensor.size = _size
        derivc.Tensor.dim = lambda tensor: len(tensor.shape)
        derivc.Tensor.numel = lambda tensor: int(np.prod(tensor.shape))

    def array(self, tensor):
        return tensor.numpy()

    def grad(self, outputs, inputs, seeds, **options):
        return derivc.grad(outputs, inputs, seeds, **options)


class PyTorch:
    def __init__(self):
        import torch
        from torch.autograd import forward_ad

        torch.set_num_threads(1)
        self.torch, self.forward_ad, self.vmap = torch, forward_ad, torch.vmap
        # Each mode imports much on its first use, which forked processes should not repeat.
        x = torch.ones(1, requires_grad=True)
        self.grad([x * x], [x], [x])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            self.jvp(lambda y: [y * x], [x], [x])

    def tensor(self, values):
        return self.torch.from_numpy(np.array(values, order="C"))

    def array(self, tensor):
        return tensor.detach().clone().numpy(force=True)

    def grad(self, outputs, inputs, seeds, **options):
        return self.torch.autograd.grad(outputs, inputs, seeds, allow_unused=True, **options)

    def jvp(self, function, primals, tangents):
        with self.forward_ad.dual_level():
            outputs = function(*map(self.forward_ad.make_dual, primals, tangents))
            pairs = [self.forward_ad.unpack_dual(output) for output in outputs]
        # PyTorch lets some tangents be wider than their primals.
        return [y for y, _ in pairs], [t if t is None else t.to(y.dtype) for y, t in pairs]


DERIVC = Derivc()
