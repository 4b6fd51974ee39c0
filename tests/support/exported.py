"""Calls the functions of stand-alone C, as their header describes them."""

import ast
import ctypes
import re

import numpy as np

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wdouble-promotion", "-Werror"]
ELEMENT_TYPES = {
    "bool": "bool", "uint8_t": "uint8", "int32_t": "int32", "int64_t": "int64",
    "float": "float32", "double": "float64",
}  # fmt: skip
FUNCTION = re.compile(
    r"^/\* The ((?:(?!\*/).)*)\*/\nint (\w+)\((.*?),?\s*void \*work\);", re.M | re.S
)
# These bytes are NaN in either dtype, so reading what was never written shows in a result.
FENCE, FENCE_BYTES = 0xFF, 256


class StatusError(RuntimeError):
    """Its text is what the header says of the status."""


class TrespassError(RuntimeError):
    pass


class Fenced:
    """An array with a fence on each side."""

    def __init__(self, shape, dtype, contents=None):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self.bytes = np.full(size + 2 * FENCE_BYTES, FENCE, np.uint8)
        self.array = self.bytes[FENCE_BYTES : FENCE_BYTES + size].view(dtype).reshape(shape)
        self.is_written = contents is None
        if contents is not None:
            assert np.shape(contents) == shape, f"the header has {shape}, not {np.shape(contents)}"
            self.array[...] = contents
        self.before = self.bytes.copy()
        self.pointer = ctypes.c_void_p(self.bytes.ctypes.data + FENCE_BYTES)

    def is_intact(self):
        changed = self.bytes != self.before
        changed[FENCE_BYTES:-FENCE_BYTES] &= not self.is_written
        return not changed.any()


class Function:
    def __init__(self, compiled, comment, parameters, work_bytes, statuses):
        self.compiled, self.work_bytes, self.statuses = compiled, work_bytes, statuses
        shapes = dict(re.findall(r"^ \* +(?:in|out) +(\w+) +(\[.*\])", comment, re.M))
        self.inputs, self.outputs = [], []
        for constant, kind, star, name in re.findall(r"(const )?(\w+) (\*?)(\w+)", parameters):
            shape = tuple(ast.literal_eval(shapes[name])) if star else None
            port = shape, np.dtype(ELEMENT_TYPES[kind])
            (self.outputs if star and not constant else self.inputs).append(port)

    def __call__(self, *inputs):
        """From all that it reads to all that it writes."""
        assert len(inputs) == len(self.inputs), f"the header has {len(self.inputs)} inputs"
        arrays, passed = [], []
        for (shape, dtype), given in zip(self.inputs, inputs):
            if shape is None:
                passed.append(np.ctypeslib.as_ctypes_type(dtype)(given))
            else:
                arrays.append(Fenced(shape, dtype, given))
                passed.append(arrays[-1].pointer)
        written = [Fenced(*port) for port in [*self.outputs, ((self.work_bytes,), np.uint8)]]
        status = self.compiled(*passed, *(each.pointer for each in written))
        if not all(each.is_intact() for each in arrays + written):
            raise TrespassError("it wrote outside its outputs and its work")
        if status:
            raise StatusError(self.statuses[str(status)])
        return [each.array for each in written[:-1]]


class Library:
    def __init__(self, library, header):
        self.compiled = ctypes.CDLL(str(library))
        self.header = text = header.read_text()
        self.macros = dict(re.findall(r"^#define (\w+) (\d+)$", text, re.M))
        self.declarations = {found[2]: (found[1], found[3]) for found in FUNCTION.finditer(text)}

    def function(self, op, product=""):
        """Such as ("robot_cartpole", "vjp"). None if there is no such function."""
        name = f"{op}_{product}" if product else op
        if name not in self.declarations:
            return None
        work_bytes = int(self.macros[f"{op}_work_bytes".upper()])
        section = self.header[: self.header.index(f"int {op}(")].rpartition("/* ---- ")[2]
        statuses = dict(re.findall(r"\* +(\d+)  (.*)", section))
        compiled = getattr(self.compiled, name)
        return Function(compiled, *self.declarations[name], work_bytes, statuses)

    def pattern(self, op, matrix):
        """The row and the column of each non-zero of the "jacobian" or the "hessian"."""

        def table(part, count):
            found = (ctypes.c_int32 * count).in_dll(self.compiled, f"{op}_{matrix}_{part}")
            return np.array(found, int)

        columns = int(self.macros[f"{op}_columns".upper()])
        count = int(self.macros[f"{op}_{matrix}_nonzeros".upper()])
        starts = table("starts", columns + 1)
        return table("rows", count), np.repeat(np.arange(columns), np.diff(starts))

    def dense(self, op, matrix, nonzeros, shape):
        found = np.zeros(shape, nonzeros.dtype)
        found[self.pattern(op, matrix)] = nonzeros
        return found + np.triu(found, 1).T if matrix == "hessian" else found
