"""Draws a program from a seed.

Types are right by construction. Shapes are right by trial: each new statement is run by Python, and
drawn again if it fails.
"""

import ast
import random
import re
from contextlib import contextmanager

import grammar
from cases import FORMS, Parameter, draw_cases
from elementary import draw_closure, draw_elementwise
from interpret import PROGRAM_ERRORS, interpret
from observe import Subject
from program import Program
from watch import survey

HOLES = {"Tensor": "T", "mask": "M", "number": "N", "float": "N", "int": "I", "bool": "B"}
HOLES["List[int]"] = "K"
STEMS = {"T": "v", "M": "m", "I": "i", "L": "xs", "K": "ks"}
LIST_TYPES = {"P": "L", "Q": "K"}
TRIES = 6


class NoSuchVariableError(Exception):
    pass


class Script:
    """One function, as it is being drawn."""

    def __init__(self, chance, families, head, parameters, result_count):
        self.chance, self.families, self.result_count = chance, families, result_count
        self.cases = draw_cases(chance, parameters)
        self.lines = [head]
        self.depth = 1
        self.loops = 0
        self.names = 0
        self.types = {parameter.name: HOLES[parameter.type] for parameter in parameters}
        self.fixed = {name for name, hole in self.types.items() if hole != "T"}
        self.unread = [name for name, hole in self.types.items() if hole == "T"]
        self.may_be_refused = False
        self.calls = []
        self.suffixes = [suffix for family in self.enabled(grammar.SUFFIXES) for suffix in family]
        self.forms = {"T": self.enabled(grammar.TENSORS)}
        self.forms.update({hole: self.enabled(table) for hole, table in grammar.OTHERS.items()})

    def enabled(self, table):
        return [table[family] for family in table if family in self.families]

    # Expressions

    def variable(self, hole, to_change=False):
        names = [name for name, found in self.types.items() if found == hole]
        names = [name for name in names if not (to_change and name in self.fixed)]
        if not names:
            raise NoSuchVariableError
        unread = [name for name in names if name in self.unread]
        name = self.chance.choice(unread if unread and self.chance.random() < 0.6 else names)
        if name in self.unread and not to_change:
            self.unread.remove(name)
        return name

    def fill(self, form, depth=2):
        return re.sub(r"\{(\w)\}", lambda found: self.expression(found[1], depth), form)

    def expression(self, hole, depth):
        chance = self.chance
        if hole == "D":
            return chance.choice(grammar.DIMENSIONS)
        if hole == "B" and "data branches" in self.families and chance.random() < 0.6:
            self.may_be_refused = True  # the sides may differ in shape
            return self.fill(chance.choice(grammar.DATA_CONDITIONS), depth - 1)
        if hole in LIST_TYPES:
            return self.variable(LIST_TYPES[hole], to_change=True)
        if hole.islower():
            return self.variable(hole.upper())
        if depth <= 0 or chance.random() < {"T": 0.15, "N": 0.8}.get(hole, 0.5):
            has_variable = hole in self.types.values()
            if hole in grammar.LITERALS and not (has_variable and chance.random() < 0.6):
                return chance.choice(grammar.LITERALS[hole])
            if has_variable:
                return self.operand() if hole == "T" else self.variable(hole)
        return self.compound(hole, depth)

    def operand(self):
        """A variable, a call of a method on one, or again such a call that was written before."""
        known = [(name, text) for name, text in self.calls if name in self.types]
        if known and self.chance.random() < 0.2:
            return self.chance.choice(known)[1]
        name = self.variable("T")
        if self.chance.random() < 0.7:
            return name
        self.calls.append((name, name + self.chance.choice(self.suffixes)))
        return self.calls[-1][1]

    def compound(self, hole, depth):
        while True:
            families = self.forms[hole]
            forms = families[0] if self.chance.random() < 0.3 else self.chance.choice(families)
            form = self.chance.choice(forms)
            if depth < 0 and f"{{{hole}}}" in form:
                continue
            try:
                return self.fill(form, depth - 1)
            except NoSuchVariableError:
                continue

    def comprehension(self):
        with self.scope():
            head = self.loop_head()
            condition = self.fill(" if {B}", 1) if self.chance.random() < 0.3 else ""
            hole = self.chance.choice("TTI")
            return "L" if hole == "T" else "K", f"[{self.compound(hole, 1)} {head}{condition}]"

    def loop_head(self):
        """Declares the loop's variables. A list does not change while a loop runs over it."""
        if "long loops" in self.families and not self.loops and self.chance.random() < 0.8:
            steps = self.chance.choice(["range(9)", "range(2, 12)", "range(20, 0, -2)"])
            return f"for {self.declare('I', is_fixed=True)} in {steps}"
        if self.chance.random() < 0.6 or not {"L", "K"} & {*self.types.values()}:
            count = self.chance.choice(["2", "3", self.fill("{I} % 4", 0)])
            return f"for {self.declare('I', is_fixed=True)} in range({count})"
        hole = self.chance.choice([hole for hole in "LK" if hole in self.types.values()])
        items = self.variable(hole)
        self.fixed.add(items)
        item = self.declare("T" if hole == "L" else "I", is_fixed=True)
        if self.chance.random() < 0.3:
            return f"for {self.declare('I', is_fixed=True)}, {item} in enumerate({items})"
        return f"for {item} in {items}"

    # Bookkeeping

    def declare(self, hole, is_fixed=False):
        self.names += 1
        name = f"{STEMS[hole]}{self.names}"
        self.types[name] = hole
        self.unread.append(name)
        if is_fixed:
            self.fixed.add(name)
        return name

    def write(self, line):
        self.lines.append("    " * self.depth + line)

    def define(self, hole, value):
        name = self.declare(hole)
        self.write(f"{name} = {value}")
        return name

    @contextmanager
    def scope(self):
        types, fixed = dict(self.types), set(self.fixed)
        try:
            yield
        finally:
            self.types, self.fixed = types, fixed

    @contextmanager
    def block(self, head, is_loop=False):
        self.write(head + ":")
        self.depth += 1
        self.loops += is_loop
        try:
            with self.scope():
                yield
        finally:
            self.depth -= 1
            self.loops -= is_loop

    def runs(self):
        function = interpret("\n".join(self.lines))
        try:
            for case in self.cases[:2]:
                if "long loops" in self.families and not survey(Subject(function, case)):
                    return False
                function(*Subject(function, case).arguments().values())
        except PROGRAM_ERRORS:
            return False
        return True

    def attempt(self, draw):
        """Keeps what `draw` writes only if the function still runs."""
        for _ in range(TRIES):
            length, types, unread = len(self.lines), dict(self.types), list(self.unread)
            calls = list(self.calls)
            try:
                draw()
                if self.runs():
                    return True
            except NoSuchVariableError:
                pass
            del self.lines[length:]
            self.types, self.unread, self.calls = types, unread, calls
        return False

    # Statements

    def statement(self):
        families, is_top = self.families, self.depth == 1
        choices = [self.new_tensor] * (4 if is_top else 1) + [self.assign] * (1 if is_top else 4)
        choices += [self.new_mask] * ("masks" in families) + [self.unpack] * ("views" in families)
        choices += [self.new_list, self.change_list, self.change_list] * 2 * ("lists" in families)
        choices += [self.accumulate] * ("python" in families)
        choices += [self.check] * ("checks" in families)
        choices += [self.change_tensor, self.change_alias] * 2 * ("changes" in families)
        if self.depth < 3:
            choices += [self.branch] * 2 * ("branches" in families)
            choices += [self.for_loop, self.for_loop, self.while_loop] * ("loops" in families)
            choices += [self.for_loop] * 4 * (is_top and "long loops" in families)
            choices += [self.leave] * (2 * self.loops + ("branches" in families))
        self.chance.choice(choices)()

    def body(self):
        for _ in range(self.chance.choice([0, 0, 1])):
            self.statement()
        if "lists" in self.families and self.chance.random() < 0.4:
            self.change_list()
        self.assign()

    def new_tensor(self):
        self.define("T", self.compound("T", self.chance.choice([1, 2, 2])))

    def new_mask(self):
        self.define("M", self.compound("M", 1))

    def new_list(self):
        hole = self.chance.choice("LLK")
        is_plain = self.chance.random() < 0.6
        self.define(*((hole, self.compound(hole, 1)) if is_plain else self.comprehension()))

    def assign(self):
        target = self.variable("T", to_change=True)
        forms = ["{T}", "{T}", f"{target} + {{T}}", f"({target} * {{T}}).tanh()"]
        if self.families & grammar.TRACED_FAMILIES.keys():
            forms += [f"({target} + {{T}}.mean()).sin()", f"{target} * 0.5 + {{T}}.sin()"] * 2
        form = self.chance.choice(forms)
        self.write(f"{target} = {self.fill(form, 2 if form == '{T}' else 1)}")
        self.unread.append(target)

    def unpack(self):
        value = self.fill(self.chance.choice(["{T}.chunk(2, {D})"] * 3 + ["{T}.unbind({D})"]))
        self.write(f"{self.declare('T')}, {self.declare('T')} = {value}")

    def change_list(self):
        self.write(self.fill(self.chance.choice(grammar.LIST_CHANGES), 1))

    def accumulate(self):
        """A number that becomes a tensor."""
        start, term = self.fill("{N}", 0), self.fill("{T}", 1)
        total = self.define("T", start)
        with self.block("for _ in range(2)"):
            self.write(self.chance.choice(["{0} += {1}", "{0} = {0} * {1}"]).format(total, term))

    def check(self):
        if self.chance.random() < 0.5:
            self.write(self.fill("assert {B}", 1))
        else:
            with self.block(self.fill("if {B}", 1)):
                self.write("raise ValueError('refused')")

    def change_tensor(self):
        """Changes a tensor that was just made, and so has one name."""
        operand = self.fill("{T}", 1)
        name = self.define("T", self.fill("{T} * {t}", 1))
        forms = ["{} += {}", "{} -= {}", "{} *= {}", "{}.add_({})", "{}.mul_({})"]
        forms += [
            "{}[...] = {}",
            "{}[..., :1] = {}.sum()",
            "{}[0] *= {}.mean()",
            "{}[[-1]] += {}.sum()",
        ]
        self.write(self.chance.choice(forms).format(name, operand))

    def change_alias(self):
        """Changes what another name may see, which the compiler is free to refuse."""
        self.may_be_refused = True
        if self.chance.random() < 0.5:
            view = self.chance.choice(["{t}", "{t}.view([-1])", "{t}[0]", "({t} if {B} else {T})"])
            self.write(f"{self.define('T', self.fill(view, 1))} += 1")
        else:
            first = self.define("L", self.fill("[{t}, {T}]", 1))
            second = self.define("L", self.fill(self.chance.choice([first, "{l}"])))
            change = self.chance.choice([" += [{T}]", ".append({T})", ".pop()", "[0] = {T}"])
            self.write(first + self.fill(change, 1))
            self.define("T", f"{second}[-1] * len({second}) + {second}[0]")

    def branch(self):
        with self.block(self.fill("if {B}", 1)):
            self.body()
        for head in self.chance.choice([[], [], ["else"], ["else"], ["elif {B}", "else"]]):
            with self.block(self.fill(head, 1)):
                self.body()

    def for_loop(self):
        with self.scope(), self.block(self.loop_head(), is_loop=True):
            self.body()

    def while_loop(self):
        with self.scope():
            if "lists" in self.families and self.chance.random() < 0.6:
                items = self.variable("K", to_change=True)
                self.fixed.add(items)
                head, step = f"while len({items}) > 0 and {items}.pop() > 0", None
            else:
                counter = self.define("I", "0")
                self.fixed.add(counter)
                condition = self.fill(self.chance.choice(["", " and {B}"]), 1)
                head, step = f"while {counter} < 3{condition}", f"{counter} += 1"
            with self.block(head, is_loop=True):
                if step:
                    self.write(step)
                self.body()

    def leave(self):
        with self.block(self.fill("if {B}", 1)):
            if self.chance.random() < 0.3:
                self.assign()
            if self.loops and self.chance.random() < 0.75:
                self.write(self.chance.choice(["break", "continue"]))
            else:
                self.give_results(1)

    def call(self, name, parameters, result_count):
        holes = ["{T}" if parameter.type == "Tensor" else "0.3" for parameter in parameters]
        holes = ["{B}" if p.type == "bool" else hole for p, hole in zip(parameters, holes)]
        value = self.fill(f"{name}({', '.join(holes)})", 1)
        self.write(f"{', '.join(self.declare('T') for _ in range(result_count))} = {value}")

    def give_results(self, depth):
        results = []
        for _ in range(self.result_count):
            unread = [name for name in self.unread if self.types.get(name) == "T"]
            luck = self.chance.random()
            if results and luck < 0.05:
                results.append(self.chance.choice(results))
            elif results and luck < 0.08:
                results.append(self.compound("M", 1))
            elif unread and luck < 0.5 and unread[-1][0] == STEMS["T"]:
                results.append(unread[-1])
                self.unread.remove(unread[-1])
            else:
                results.append(self.compound("T", depth))
        self.write("return " + ", ".join(results))

    def draw(self, length, callee=None):
        if "lists" in self.families:
            self.attempt(lambda: self.define("L", self.fill("[{t}, {T}, {t}]", 1)))
            self.define("K", "[1, 2, 3]")
        call_at = self.chance.randint(0, length) if callee else None
        for index in range(length + 1):
            if index == call_at:
                self.attempt(lambda: self.call(*callee))
            if index < length:
                self.attempt(self.statement)
        if "lists" in self.families:
            self.attempt(lambda: self.define("T", self.fill("{l}[-1] * (len({l}) + sum({k}))")))
        if not self.attempt(lambda: self.give_results(2)):
            self.write("return " + ", ".join(self.fill("{t}") for _ in range(self.result_count)))
        return "\n".join(self.lines) + "\n"


def _parameters(chance, families):
    parameters = [Parameter(name, "Tensor", chance.choice(FORMS)) for name in "abc"]
    del parameters[chance.choice([1, 2, 2, 2, 3, 3]) :]
    has_control = bool({"branches", "loops", "lists", "checks"} & families)
    for name, annotation, share in [
        ("mask", "mask", 0.4 * ("masks" in families)),
        ("flag", "bool", 0.9 * has_control),
        ("count", "int", 0.5 * has_control),
        ("scale", "float", 0.15),
        ("shift", "number", 0.15),
        ("sizes", "List[int]", 0.3 * ("lists" in families)),
    ]:
        if chance.random() < share:
            parameters.append(Parameter(name, annotation, chance.choice(FORMS)))
    return parameters


def _head(decorator, name, parameters):
    return f"{decorator}def {name}({', '.join(map(str, parameters))}):"


def _draw_function(chance, name):
    """A script for the main one to call: a helper, or an op in its own right."""
    parameters = [Parameter("a", "Tensor", "rc"), Parameter("b", "Tensor", "rc")]
    parameters.append(Parameter("flag", "bool"))
    families = {"arithmetic", chance.choice(["branches", "maxima", "reductions", "loops"])}
    count = chance.choice([1, 1, 2])
    head = _head(chance.choice(["", "@op\n"]), name, parameters)
    return Script(chance, families, head, parameters, count).draw(1), parameters, count


def draw_program(seed, index, is_traced=False):
    chance = random.Random(f"{seed}/{index}")
    if chance.random() < 0.12:
        draw = chance.choice([draw_elementwise] * 3 + [draw_closure])
        text, parameters, _ = draw(chance, "trial")
        return Program(ast.unparse(ast.parse(text)), draw_cases(chance, parameters))

    families = {name for name, share in grammar.FAMILIES.items() if chance.random() < share}
    for name, share in grammar.TRACED_FAMILIES.items() if is_traced else []:
        families |= {name, name.split()[1]} if chance.random() < share else set()
    before, callee = "", None
    if "callees" in families:
        draw = chance.choice([draw_elementwise, draw_closure, _draw_function])
        before, *signature = draw(chance, "callee")
        callee = "callee", *signature
    parameters = _parameters(chance, families)
    head = before + _head("@op\n", "trial", parameters)
    script = Script(chance, families, head, parameters, chance.choice([1, 1, 1, 2, 2, 2, 3]))
    text = script.draw(chance.choice([0, 1, 1, 1, 2, 2, 3, 4]), callee)
    return Program(ast.unparse(ast.parse(text)), script.cases, script.may_be_refused)
