"""The expressions of random scripts. A capital in braces is a hole for another expression:

T tensor    M mask    N number    I int    B bool    L list of tensors    K list of ints
D dimension    P a list of tensors to change    Q a list of ints to change

A small letter is a variable of that type. Each program uses only some of the families, so that
their members meet often.
"""

DIMENSIONS = ["0", "0", "-1", "-1", "1"]
LITERALS = {
    "N": ["0.1", "0.3", "0.5", "2", "3", "1", "0", "1.5", "(-0.7)", "(-1)", "1.0"],
    "I": ["0", "1", "1", "2", "3"],
}

# The share of programs that have each family.
FAMILIES = {
    "arithmetic": 1, "views": 0.45, "reductions": 0.4, "maxima": 0.35, "masks": 0.25,
    "branches": 0.35, "loops": 0.17, "lists": 0.17, "dtypes": 0.08, "rare": 0.12,
    "callees": 0.15, "checks": 0.04, "changes": 0.06, "subscripts": 0.2, "python": 0.15,
    "rows": 0.25,
}  # fmt: skip
# Stand-alone C unrolls short loops and folds branches on shapes, so its programs also have these.
TRACED_FAMILIES = {"long loops": 0.4, "data branches": 0.35}
DATA_CONDITIONS = ["bool({T}.sum() > 0.3)", "bool({t}.mean() < {T}.mean())", "bool({M}.any())"]

TENSORS = {
    "arithmetic": [
        "({T} + {T})", "({T} + {T})", "({T} - {T})", "({T} * {T})", "({T} * {T})", "({T} * {T})",
        "({T} * {N})", "({N} * {T})", "({T} + {N})", "({N} - {T})", "({T} / 3)", "(-{T})",
        "({T} / ({t}.square() + 1))", "{T}.tanh()", "{T}.tanh()", "{T}.sin()", "{T}.cos()",
        "{T}.sigmoid()", "{t}.exp()", "({T} ** 2)",
    ],
    "views": [
        "{t}[0]", "{t}[0]", "{T}[-1]", "{T}.select({D}, 0)", "{T}[{I}]", "{T}[1:]", "{T}[:1]",
        "{T}.narrow({D}, 0, 1)", "{T}[::2]", "{T}.t()", "{T}.transpose(0, -1)", "{T}.reshape([-1])",
        "{T}.reshape({t}.shape)", "{t}.view([-1, 1])", "{T}.unsqueeze({D})", "{T}.squeeze({D})",
        "{T}.expand({t}.shape)", "{T}.expand_as({t})", "{T}.chunk(2, {D})[0]",
        "{T}.chunk(2, {D})[-1]", "{T}.unbind({D})[0]", "torch.stack([{T}])",
        "torch.stack([{T}, {T}], {D})", "torch.cat([{T}, {T}], {D})", "{T}.flip([{D}])",
    ],
    "reductions": [
        "{T}.sum()", "{T}.sum([{D}])", "{T}.sum([{D}], True)", "{T}.sum([{D}], True)",
        "{T}.mean()", "{T}.mean([{D}], True)", "{T}.mean([{D}])", "{T}.cumsum({D})",
        "{T}.softmax({D})", "{T}.logsumexp([{D}], True)", "{T}.mm({t}.t())",
    ],
    "rows": [
        "({T} * {T}.sum([-1], True))", "({T} - {T}.mean([-1], True))", "{T}.mean([-1], True)",
        "({t} - {t}.amax([-1], True)).exp()", "({T} - {T}.amin([-1], True).detach())",
        "({T} / ({T}.square().sum([{D}], True) + 1))", "({T} * {T}).sum([-1])",
        "({T} * ({T}.square().mean([-1], True) + 0.5).rsqrt())", "{T}.tanh().amax([-1])",
        "({T} + {T}.sin().mean([-1, -2], True))", "({T} - {T}).square().mean()",
        "{t}.exp().sum([-1], True).log()", "{T}.sum([-1], True).expand({t}.shape)",
    ],
    "maxima": [
        "torch.maximum({T}, {T})", "torch.maximum({T}, {T})", "torch.minimum({T}, {T})",
        "torch.fmax({T}, {T})", "torch.fmin({T}, {T})", "{T}.amax([{D}], True)", "{T}.amin([{D}])",
        "{T}.max()", "{T}.min()", "{T}.max({D}, True)[0]", "{T}.clamp(-0.5, 0.5)",
        "{T}.clamp(min={N})", "{T}.clamp(max={T})", "{T}.relu()", "{T}.abs()",
    ],
    "masks": [
        "torch.where({M}, {T}, {T})", "torch.where({M}, {T}, {T})", "torch.where({M}, {T}, {N})",
        "torch.where({M}, {N}, {T})", "({T} * {M})", "({M} + {T})", "{T}.masked_fill({M}, {N})",
    ],
    "branches": ["({T} if {B} else {T})", "({t} * {N} if {B} else {T} * {N})"],
    "lists": [
        "{l}[0]", "{l}[-1]", "{l}[{I}]", "{P}.pop()", "{P}.pop()", "{P}.pop(0)",
        "torch.stack({L}).sum([0])", "torch.cat({L}, {D})", "({P}.pop() if {B} else {T})",
        "({T} * {I})", "({T} + {I})",
    ],
    "subscripts": [
        "{T}[..., None]", "{T}[None]", "{T}[..., ::2]", "{T}[..., -1]", "{T}[:, 0]", "{T}[0, ...]",
        "{T}[-2:, None]", "{T}[None, ..., {I}:]", "{T}[[0, -1, 0]]", "{T}[..., [0]]",
        "{T}[[0], None, [-1, 0]]",
    ],
    "python": [
        "{T}.T", "({T} @ {t}.T)", "sum([{T}, {T}])", "({T}, {T})[1]", "torch.maximum(*({T}, {T}))",
        "sum((w * w for w in torch.stack(({t}, {t}))), {N})", "({T} * len({t}.reshape((-1,))))",
        "(lambda w: w * {t} + w)({T})", "(lambda w, k=2: w * k)({T}, {N})",
        "(lambda f, w: f(f(w)))(lambda w: (w * {t}).sin(), {T})",
    ],
    "dtypes": [
        "{T}.to(torch.float32)", "{T}.to(torch.float64)", "{T}.to({t}.dtype)", "{M}.to({t}.dtype)",
        "({M}.to(torch.int64) * {T})", "({M}.sum() * {T})", "({T} * {t}.argmax({D}, True))",
    ],
    "rare": [
        "{T}.detach()", "{T}.clone()", "{T}.contiguous()", "torch.zeros_like({T})",
        "torch.ones_like({T})", "{T}.floor()", "{T}.sign()", "({T}.abs() + 1).log()",
        "({T}.square() + 0.5).rsqrt()", "{T}.abs().sqrt()", "({T}.square() + 1).pow({N})",
        "({T}.square() + 1).lgamma()", "{T}.erf()", "{T}.atan()", "{t}.expm1()",
        "torch.atan2({T}, {t}.exp())", "torch.add({T}, {T}, alpha={N})",
        "torch.addcmul({t}, {T}, {T})", "torch.lerp({t}, {T}, 0.3)", "(1 / ({T}.square() + 1))",
    ],
}  # fmt: skip

SUFFIXES = {
    "arithmetic": [".sin()", ".tanh()"],
    "views": ["[0]", "[0]", "[0]", "[-1]", "[-1]", "[:1]"],
    "reductions": [".sum()"],
}

OTHERS = {
    "M": {
        "arithmetic": [
            "({T} > {N})", "({T} > 0)", "({T} < {T})", "({T} >= {T})", "({t} == {T})",
            "({M} & {M})", "({M} | {M})", "(~{M})",
        ],
        "maxima": ["({t} >= {t}.amax([{D}], True))"],
    },
    "N": {
        "arithmetic": ["({n} * 0.5)", "({N} + 0.1)", "{I}", "(1 / ({t}.numel() + 1))"],
        "branches": ["(0.1 if {B} else 0.3)"],
    },
    "I": {
        "arithmetic": [
            "({I} + 1)", "({I} - {I})", "({I} % 2)", "({I} // 2)", "{t}.dim()", "{t}.size({D})",
            "min({I}, 2)",
        ],
        "branches": ["({I} if {B} else {I})"],
        "lists": ["len({l})", "len({k})", "sum({K})", "{k}[-1]", "{Q}.pop()", "{Q}.pop()"] * 2,
    },
    "B": {
        "arithmetic": [
            "({i} > {I})", "({i} == {I})", "({i} % 2 == 0)", "({t}.dim() > 1)",
            "({t}.size({D}) > 2)", "({t}.numel() > {t}.numel())", "({t}.shape == {t}.shape)",
            "(not {B})", "({B} and {B})", "({B} or {B})",
        ],
        "lists": [
            "(len({l}) > {I})", "({I} in {K})", "({B} and {Q}.pop() > 1)",
            "({B} or {P}.pop().dim() > 1)", "(len({k}) > 2 and {k}[2] > 0)",
        ],
    },
    "L": {
        "arithmetic": [
            "[{T}]", "[{T}, {T}]", "[{T}, {T}]", "[{t}, {T}, {t}]", "({l} + [{T}])", "{l}[1:]",
            "list({l})", "([{T}] * 2)", "list({T}.unbind({D}))", "list({T}.chunk(2, {D}))",
        ],
    },
    "K": {
        "arithmetic": [
            "[{I}, {I}]", "[1, 2, 3]", "[{I}, 2, {I}]", "({k} + [{I}])", "list({k})",
            "list({t}.shape)", "list(range({I} % 4))",
        ],
    },
}  # fmt: skip

LIST_CHANGES = [
    "{P}.append({T})", "{P}.append({T})", "{P}.insert({I}, {T})", "{P}.pop()", "{P}[0] = {T}",
    "{P}[-1] = {T}", "{P} += [{T}]", "{Q}.append({I})", "{Q}.insert(0, {I})", "{Q}.pop()",
    "{Q}[0] = {I}", "{Q} += [{I}]",
]  # fmt: skip

# Expressions over one element, for `elementwise:` ops. E is a number and C a condition.
ELEMENT_LITERALS = ["0.1", "0.3", "0.5", "2.0", "1.0", "(-0.7)"]
ELEMENTS = {
    "E": [
        "({E} + {E})", "({E} - {E})", "({E} * {E})", "({E} * {E})", "({E} * {E})", "(-{E})",
        "({E} / (abs({E}) + 1.0))", "tanh({E})", "tanh({E})", "sin({E})", "cos({E})", "exp({e})",
        "erf({E})", "atan({E})", "abs({E})", "log1p(abs({E}))", "sqrt(abs({E}) + 0.5)",
        "pow({e}, 2.0)", "pow(abs({E}) + 1.0, {e})", "hypot({E}, 1.0)", "floor({E})",
        "max({E}, {E})", "max({E}, {E})", "min({E}, {E})", "({E} if {C} else {E})",
        "({E} if {C} else {E})", "({E} * (0.1 if {C} else 0.3))", "(log(a) if a > 0.0 else {E})",
    ],
    "C": [
        "({e} > 0.0)", "({E} > {E})", "({e} <= {E})", "({e} == {E})", "({C} and {C})",
        "({C} or {C})", "(not {C})",
    ],
}  # fmt: skip

# For closures: a function of x with its slope, which may read the value y.
SLOPES = [
    ("{x}.sin()", "{x}.cos()"),
    ("{x}.exp()", "{y}"),
    ("{x}.tanh()", "(1 - {y} * {y})"),
    ("{x}.sigmoid()", "({y} * (1 - {y}))"),
    ("({x} * {x})", "(2 * {x})"),
    ("({x} * 0.1)", "0.1"),
]
# A function of x and y, and the gradients of both from the gradient g.
PARTIALS = [
    ("{x} * {y}", "{g} * {y}", "{g} * {x}"),
    ("{x} + {y}", "{g}", "{g}"),
    ("{x} - {y} * 2", "{g}", "{g} * -2"),
    ("{x} * {y}.cos()", "{g} * {y}.cos()", "-{g} * {x} * {y}.sin()"),
]
