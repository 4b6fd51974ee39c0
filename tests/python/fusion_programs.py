"""Script functions of three tensors that are also Python."""

BODIES = {
    "cell": """
    gates = a.mm(b.t()) + c
    left, right = gates.chunk(2, 1)
    state = left.sigmoid() * right.tanh()
    return state.tanh() * right.sigmoid(), state
""",
    "scaled": """
    y = (a * b + c).tanh()
    return y * b, (y + 1).sum([-1])
""",
    "selected": """
    y = where(a > b, a * c, (b - c).exp())
    return y * 2 + 1, y.abs().sqrt()
""",
    "joined": """
    y = cat([(a * b + c).sin(), (a + b * c).cos()], 0)
    return (y * y).exp().mean(), y.t()
""",
    "detached": """
    peak = a.detach().amax([-1], True)
    y = (a - peak).exp() * b
    return y / (y * y + 1).sum([-1], True) + c, peak * 2
""",
    "normalised": """
    scale = (a.pow(2).mean([-1], True) + 0.5).rsqrt()
    return a * scale * b, (a - a.sum() * 0.5) * c
""",
    "viewed": """
    view = (a * b + c).t()
    return (view * view).tanh() + 1, view
""",
    "repeated": """
    return (a * b).sin() * c + (a * b).floor(), a * b
""",
    "powers": """
    exponent = a.shape[0] * 0.01 + 0.25
    y = (a * a + 1).pow(exponent) * (b * b + 1).pow(exponent + 1)
    return y.pow(exponent / 2) + c, y
""",
    "remainders": """
    y = ((a * 5).fmod(b.abs() + 1) * c).tanh()
    return ((y * y + 1).lgamma() * b).sin(), y.exp()
""",
    "singular": """
    left, right = (b * c.abs().sqrt()).chunk(2, 1)
    return a * b + c, where(left > 1, left, right).atan2(left).sum() + cat([right], 0).sum()
""",
    "stepped": """
    y = a
    for _ in range(3):
        y = (y * b + c).tanh()
    return y, (y * a + 1).relu()
""",
}

PROGRAMS = {f"trial_{name}": f"def trial_{name}(a, b, c):{body}" for name, body in BODIES.items()}
