"""Script functions that reduce rows, and are also Python. `a` has the whole shape."""

BODIES = {
    "scaled": """
    return a * (a.square().mean([-1], True) + 0.1).rsqrt() * (1 + b)
""",
    "centred": """
    y = a - a.mean([-2, -1], True)
    return y / ((y * y).mean([-1, -2], True) + 0.1).sqrt() * b + b
""",
    "softmax": """
    y = a * b
    weights = (y - y.amax([-1], True)).exp()
    return weights / weights.sum([-1], True)
""",
    "logarithm": """
    y = a - a.detach().amin([-1], True)
    return y - (y * b).exp().sum([-1], True).log()
""",
    "masked": """
    keep = a > a.mean([-1], True) * 0.9
    return (a * b * keep).sum([-1], True) * a.masked_fill(keep, 0.5)
""",
    "products": """
    return (a * b).sum([-1]) - (a + b).tanh().amax([-1])
""",
    "columns": """
    return (a - b).square().sum([0]) + (a * b).mean()
""",
}

PROGRAMS = {f"row_{name}": f"def row_{name}(a, b):{body}" for name, body in BODIES.items()}
