"""Each op in PyTorch's own ops, with the shapes of its tensors."""

import torch


def quantise(x):
    surrogate = x - x**3 / 3
    return 0.25 * torch.floor(x.detach() / 0.25) + (surrogate - surrogate.detach())


OPS = {
    "swiglu": (lambda gate, up: gate * gate.sigmoid() * up, [(2, 3), (2, 3)]),
    "snake": (lambda x, alpha: x + (alpha * x).sin() ** 2 / (2 + alpha), [(2, 3, 4), (3, 1)]),
    "quantise": (quantise, [(5,)]),
    "rms_scale": (
        lambda x, weight: x * (x.square().mean(-1, True) + 1e-5).rsqrt() * weight,
        [(2, 3), (3,)],
    ),
    "to_polar": (lambda x, y: (torch.hypot(x, y), torch.atan2(y, x)), [(4,), (4,)]),
}
