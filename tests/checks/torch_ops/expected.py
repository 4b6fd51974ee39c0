"""Calls of the package's ops, the same in PyTorch's own, and the shapes of their tensors."""

import torch

MASK = torch.tensor([True, False, True])


def entropy(p):
    safe = torch.where(p > 0, p, 1)
    return -safe * safe.log()


def running(x):
    steps = torch.arange(len(x), dtype=x.dtype, device=x.device)
    return (0.25 ** (steps[:, None] - steps)).tril() @ x


def calls(kinds):
    return {
        "gated": (kinds.gated, lambda x, bias: x.tanh() + bias, [(2, 3), (3,)]),
        "gated with options": (
            lambda x: kinds.gated(x, gain=-2, form="hard"),
            lambda x: -2 * x * x,
            [(3,)],
        ),
        "entropy": (kinds.entropy, entropy, [(5,)]),
        "blend": (
            lambda a, b: kinds.blend(MASK.to(a.device), a, b),
            lambda a, b: torch.where(MASK.to(a.device), a * b, a / 2),
            [(2, 3), ()],
        ),
        "cube": (
            lambda a, b: torch.view_as_real(kinds.cube(a + 1j * b)),
            lambda a, b: torch.view_as_real((a + 1j * b) ** 3),
            [(3,), (3,)],
        ),
        "root": (lambda x: kinds.root(x + 1), lambda x: (x + 1).sqrt(), [(4,)]),
        "spiral": (kinds.spiral, lambda r, a: (r * a.cos(), r * a.sin()), [(2, 1), (3,)]),
        "layer": (
            kinds.layer,
            lambda x, w, b: (
                entropy(1.5 - (x @ w.T + b).sigmoid()) + torch.arange(4, device=x.device)
            ),
            [(2, 3), (4, 3), (4,)],
        ),
        "product": (kinds.product, torch.mm, [(2, 3), (3, 4)]),
        "mix": (lambda *xs: kinds.mix(xs, [0.25, 2]), lambda a, b: a / 4 + 2 * b, [(2, 3), (3,)]),
        "halves": (kinds.halves, lambda x: [x / 2, x * x], [(3,)]),
        "best": (lambda x: kinds.best(x)[0], lambda x: x.amax(-1), [(2, 3)]),
        "scaled_exp": (kinds.scaled_exp, lambda x, scale: x.exp() * scale, [(2, 3), (3,)]),
        "flipped": (kinds.flipped, lambda x: x.flip(0).double(), [(3, 2)]),
        "passed": (kinds.passed, lambda x: 2 * x - x.detach(), [(3,)]),
        "powers": (lambda x: kinds.powers(x, 2), lambda x: torch.stack([x, x * x]), [(3,)]),
        "powers.Tensor": (kinds.powers, lambda x, y: 2**y * x, [(3,), ()]),
        "running": (
            lambda x: kinds.running(x.double(), 0.25),
            lambda x: running(x.double()),
            [(4,)],
        ),
    }
