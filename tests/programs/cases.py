"""The inputs that a program is tried on."""

from dataclasses import dataclass, replace

import numpy as np

# The sizes of a tensor parameter, in terms of the rows and columns that a case chooses.
FORMS = ["rc"] * 8 + ["c", "c", "r1", "1c", "1", "", "2rc"]
# Vectors hold 2 to 16 elements, and the runtime works on long rows in pieces.
SIZES = [1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 16, 17]
LARGE_SIZES = [(33, 2), (2, 66), (70, 66), (1, 1030), (70, 19), (3, 300)]
LAYOUTS = ["contiguous"] * 5 + ["transposed", "strided"]
NUMBERS = {
    "int": [0, 1, 2, 3],
    "float": [0.1, -0.7, 0.5, 2.0, 0.0, 1.0],
    "number": [0.1, -0.3, 1.5, 2, -1, 0, 1],
    "List[int]": [[], [1], [2, 0], [1, 3, 2]],
}


@dataclass(frozen=True)
class Input:
    values: np.ndarray
    requires_grad: bool = False
    layout: str = "contiguous"

    @property
    def is_floating(self):
        return self.values.dtype.kind == "f"


@dataclass(frozen=True)
class Case:
    arguments: dict  # an Input, or a plain value, for each parameter
    used: tuple  # the results that derivatives start from, modulo their number
    seed: int  # of gradients that arrive, and of tangents
    has_ties: bool  # the values are a few multiples of 1/2, so many are equal
    is_single: bool = False  # stand-alone C is to be float32, even if no input is

    @property
    def inputs(self):
        return {name: x for name, x in self.arguments.items() if isinstance(x, Input)}

    @property
    def wanted(self):
        return [name for name, x in self.inputs.items() if x.requires_grad]

    def with_input(self, name, **changes):
        changed = replace(self.arguments[name], **changes)
        return replace(self, arguments={**self.arguments, name: changed})


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # an annotation, "Tensor" or "mask"
    form: str = ""

    def __str__(self):
        return self.name if self.type in ("Tensor", "mask") else f"{self.name}: {self.type}"


def _values(numbers, shape, dtype, has_ties):
    if dtype == "bool":
        return np.asarray(numbers.random(shape) < 0.5)
    if dtype == "int64":
        return np.asarray(numbers.integers(-2, 4, shape))
    drawn = numbers.integers(-2, 3, shape) / 2 if has_ties else numbers.uniform(-1.5, 1.5, shape)
    return np.asarray(drawn, dtype)


def _case(chance, parameters, flags, dtypes, has_ties, is_wild):
    numbers = np.random.default_rng(chance.getrandbits(32))
    rows = chance.choice(SIZES[:8])
    columns = rows if chance.random() < 0.3 else chance.choice(SIZES)
    if is_wild and chance.random() < 0.35:
        rows, columns = chance.choice([*LARGE_SIZES, (0, columns), (rows, 0), (0, 1), (0, 0)])
    sizes = {"r": rows, "c": columns, "1": 1, "2": 2}
    share_wanted = chance.choice([0.5, 0.7, 1])
    arguments = {}
    for parameter in parameters:
        if parameter.type == "bool":
            arguments[parameter.name] = flags[parameter.name]
        elif parameter.type in NUMBERS:
            arguments[parameter.name] = chance.choice(NUMBERS[parameter.type])
        else:
            form = parameter.form
            if is_wild and chance.random() < 0.25:
                form = chance.choice([*FORMS, "cr", "r"])
            dtype = "bool" if parameter.type == "mask" else chance.choice(dtypes)
            values = _values(numbers, [sizes[letter] for letter in form], dtype, has_ties)
            is_wanted = values.dtype.kind == "f" and chance.random() < share_wanted
            arguments[parameter.name] = Input(values, is_wanted, chance.choice(LAYOUTS))
    used = tuple(chance.sample(range(6), chance.choice([1, 1, 2, 6])))
    case = Case(arguments, used, chance.getrandbits(32), has_ties)
    floating = [name for name, x in case.inputs.items() if x.is_floating]
    if floating and not case.wanted:
        return case.with_input(chance.choice(floating), requires_grad=True)
    return case


def draw_cases(chance, parameters):
    """The first suits finite differences, and the second has each flag the other way. Programs are
    drawn to run on those two; the third has any shapes, and may well be an error."""
    flags = {parameter.name: chance.random() < 0.5 for parameter in parameters}
    opposite = {name: not flag for name, flag in flags.items()}
    mixed = {name: chance.random() < 0.5 for name in flags}
    dtypes = [["float64"], ["float32"], ["float32", "float64"], ["float32", "float64", "int64"]]
    return (
        _case(chance, parameters, flags, ["float64"], False, False),
        _case(chance, parameters, opposite, chance.choice(dtypes), chance.random() < 0.5, False),
        _case(chance, parameters, mixed, chance.choice(dtypes), chance.random() < 0.3, True),
    )
