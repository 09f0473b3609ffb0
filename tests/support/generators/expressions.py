"""Generate random expressions, each in both the source language and Python. `programs.py` builds on this module."""

import re
from typing import NamedTuple

BOUNDARY_WIDTHS = [31, 32, 62, 63, 64, 65, 127, 128, 129, 200, 256, 257, 600]
COMPARISONS = ["<", "<=", "==", "!=", ">=", ">"]

# Costs are estimated at n = `TYPICAL_N`, and a function stays near `COST_BUDGET` operations.
TYPICAL_N, COST_BUDGET = 8, 150


def mark_variants(language, python):
    """Return marked text from which `select_variant` selects either `language` or `python`."""
    return f"\1{language}\2{python}\3"


def select_variant(text, python):
    while "\1" in text:
        text = re.sub("\1([^\1\2\3]*)\2([^\1\2\3]*)\3", r"\2" if python else r"\1", text)
    return text


def format_interval(lo, hi):
    return mark_variants("", "span(") + lo + mark_variants("..", ", ") + hi + mark_variants("", ")")


class Type(NamedTuple):
    lo: str
    hi: str
    name: str = ""

    def __str__(self):
        return self.name or f"{self.lo}..{self.hi}"

    @property
    def python_bounds(self):
        return f"({self.lo}, {self.hi})"


VERTEX, BOOL = Type("1", "n", "vertex"), Type("0", "1", "bool")
NARROW_TYPES = [
    VERTEX,
    BOOL,
    Type("0", "n"),
    Type("0", "n * n"),
    Type("-n", "n"),
    Type("-5", "300"),
    Type("0", "k + 3"),
]
INDEX_TYPES = [VERTEX, Type("0", "3"), Type("-2", "2"), Type("0", "log(n)")]


class Array(NamedTuple):
    index: Type
    element: Type
    second_index: Type | None = None

    @property
    def axes(self):
        return [self.index, self.second_index] if self.second_index else [self.index]

    def __str__(self):
        return f"array[{', '.join(map(str, self.axes))}] of {self.element}"


class Callee(NamedTuple):
    """A function signature. `arguments` holds a `Type`, `Array`, "array" (any array) or `Callee` per parameter."""

    name: str
    arguments: tuple
    result: Type | None
    cost: int = 3
    emits: bool = False


class ExpressionGenerator:
    """`trap_probability` is the probability of omitting a trap guard. With `is_pure`, code has no side effects."""

    def __init__(self, random):
        self.random, self.choose_item = random, random.choice
        self.trap_probability = self.choose_item([0, 0, 0, 0.01, 0.08])
        self.wide_probability = self.choose_item([0, 0, 0.25])
        self.values, self.arrays, self.callees = {"n": VERTEX, "k": VERTEX}, {}, []
        self.is_pure, self.trip_count, self.cost = False, 1, 0

    def draw_bool(self, probability):
        # Hypothesis shrinks towards 0, which must map to False.
        return self.random.randrange(100) >= 100 - 100 * probability

    def make_fresh_name(self, prefix):
        """Return a name that is not in scope. Names whose scope has ended are reused on purpose."""
        return f"{prefix}{len(self.values) + len(self.arrays)}"

    def generate_type(self):
        if self.draw_bool(self.wide_probability):
            power = f"2**{self.choose_item(BOUNDARY_WIDTHS)}"
            return self.choose_item([Type("0", f"{power} - 1"), Type(f"-{power}", power), Type("0", f"{power} * n")])
        return self.choose_item(NARROW_TYPES)

    def generate_number(self):
        if self.draw_bool(self.wide_probability):
            power = 2 ** self.choose_item(BOUNDARY_WIDTHS)
            sign = self.choose_item([1, 1, -1])
            return f"({sign * self.choose_item([power, power - 1, self.random.randrange(power)])})"
        return self.choose_item(
            ["0", "1", "2", "3", "5", "17", "100", "(-1)", "(-7)", "True", "False", "0x1f", "max_degree"]
        )

    def generate_atom(self):
        return (
            self.generate_number()
            if self.draw_bool(0.3)
            else self.choose_item(list(self.values)[-self.choose_item([1, 8, 8]) :])
        )

    def generate_typed(self, type_, depth):
        """Return an expression whose value lies in `type_`, unless its guard is omitted (`trap_probability`)."""
        names = [name for name, value_type in self.values.items() if value_type == type_]
        if names and (depth <= 0 or self.draw_bool(0.4)):
            return self.choose_item(names)
        value = self.generate_expression(depth)
        if self.draw_bool(self.trap_probability):
            return value
        if self.draw_bool(0.3):
            return f"min(max({value}, {type_.lo}), {type_.hi})"
        return f"({type_.lo} + {value} % ({type_.hi} - ({type_.lo}) + 1))"

    def generate_small_value(self, max_value, depth):
        return f"({self.generate_expression(depth)} % {max_value + 1}{' - 1' * self.draw_bool(self.trap_probability)})"

    def generate_expression(self, depth):
        self.cost += self.trip_count
        if depth <= 0:
            return self.generate_atom()
        generators = [self.generate_arithmetic] * 4 + [
            self.generate_unbracketed,
            self.generate_logical,
            self.generate_logical,
            self.generate_builtin_call,
            self.generate_query,
        ]
        generators += (
            [self.generate_call] * 3
            + [self.generate_array_read, self.generate_reduction]
            + [self.generate_random_call] * (not self.is_pure)
        )
        return self.choose_item(generators)(depth - 1) or self.generate_atom()

    def generate_arithmetic(self, depth):
        op = self.choose_item(["+", "-", "*", "+", "-", "*", "//", "%", "<<", ">>", "**", "2**"])
        a = self.generate_expression(depth)
        if self.draw_bool(0.15):
            return f"({self.choose_item('+~')}{a} {self.choose_item('&|^')} +{self.generate_expression(depth)})"
        if op in ("//", "%"):
            b = self.generate_expression(depth)
            return (
                f"({a} {op} {b if self.draw_bool(self.trap_probability) else f'({b} or {self.choose_item([3, -2])})'})"
            )
        if op in ("<<", ">>"):
            max_shift = self.choose_item([3, 70 if self.wide_probability else 9])
            return f"({a} {op} {self.generate_small_value(max_shift, depth)})"
        if op in ("**", "2**"):
            base, exponent = (
                (self.generate_atom(), self.generate_small_value(3, depth))
                if op == "**"
                else ("2", self.generate_small_value(20, depth))
            )
            return mark_variants("(", "power(") + base + mark_variants(" ** ", ", ") + exponent + ")"
        return f"({a} {op} {self.generate_expression(depth)})"

    def generate_unbracketed(self, depth):
        """Return an expression whose value depends on Python's operator precedence and associativity."""

        def generate_term():
            suffix = self.choose_item(["", "", " // 3", " % 5", " // -2", " ** 2"])
            return f"{self.choose_item(['', '', '-', '+', '- -'])}{self.generate_atom()}{suffix}"

        def generate_sum():
            terms = "".join(f" {self.choose_item('+-*')} {generate_term()}" for _ in range(self.random.randint(0, 2)))
            return (
                generate_term()
                + terms
                + self.choose_item(["", "", " << 2", " >> 1 + 1", " & k + 1 | 4", " | 1 ^ k & -2"])
            )

        operators = [*COMPARISONS, "and", "or", "and not", "or not"]
        expression = generate_sum()
        for _ in range(self.random.randint(0, 2)):
            expression += f" {self.choose_item(operators)} {generate_sum()}"
        return f"({expression})"

    def generate_logical(self, depth):
        templates = ["{} and {}", "{} or {}", "{} or {} and {}", "not {}", "-{}", "{} if {} else {}"]
        templates += [
            f"{{}} {self.choose_item(COMPARISONS)} {{}}",
            f"{{}} {self.choose_item(COMPARISONS)} {{}} <= {{}}",
        ]
        return f"({self.fill_template(self.choose_item(templates), depth)})"

    def generate_builtin_call(self, depth):
        templates = ["log({})", "sqrt({})", "log_star({})", "abs({})", "bool({})", "int({})", "min({}, {})"]
        return self.fill_template(self.choose_item([*templates, "max({}, {})", "max({}, {}, {})"]), depth)

    def fill_template(self, template, depth):
        return template.format(*(self.generate_expression(depth) for _ in range(template.count("{}"))))

    def generate_query(self, depth):
        v = self.generate_typed(VERTEX, depth)
        builtin = self.choose_item(["edge", "edge", "degree", "neighbor", "vertex", "tape"])
        if builtin == "tape":
            range_argument = self.choose_item(
                [
                    "",
                    ", vertices",
                    f", {format_interval('-3', 'k')}",
                    f", {format_interval(self.generate_small_value(2, 0), '2**40')}",
                ]
            )
            index_type = Type("0", self.choose_item(["99", "2**70" if self.wide_probability else "n"]))
            return f"tape({self.generate_typed(index_type, depth)}{range_argument})"
        second_argument = {"edge": self.generate_typed(VERTEX, 0), "neighbor": self.generate_small_value(3, 0)}.get(
            builtin
        )
        return f"{builtin}({v}, {second_argument})" if second_argument else f"{builtin}({v})"

    def generate_random_call(self, depth):
        ranges = [
            "vertices",
            format_interval("0", "5"),
            format_interval("-k", self.generate_small_value(4, depth)),
            format_interval("1", "max_degree + 1"),
        ]
        return self.choose_item(["coin()", f"random({self.choose_item(ranges)})"])

    def generate_array_read(self, depth):
        if not self.arrays:
            return None
        name = self.choose_item(list(self.arrays))
        is_one_dimensional = self.arrays[name] != "array" and not self.arrays[name].second_index
        aggregates = [
            f"{'len' if is_one_dimensional else 'sum'}({name})",
            f"sum({name})",
            f"({self.generate_atom()} {self.choose_item(['in', 'not in'])} {name})",
        ]
        if self.arrays[name] == "array" or self.draw_bool(0.2):
            self.cost += self.trip_count * TYPICAL_N
            return self.choose_item(aggregates)
        return self.generate_subscript(name, depth)

    def generate_subscript(self, name, depth):
        return f"{name}[{', '.join(self.generate_typed(axis, depth) for axis in self.arrays[name].axes)}]"

    def generate_array_type(self, element):
        return Array(
            self.choose_item(INDEX_TYPES), element, self.choose_item(INDEX_TYPES[1:]) if self.draw_bool(0.3) else None
        )

    def generate_call(self, depth, allow_void=False):
        candidates = [
            callee
            for callee in self.callees
            if (allow_void or callee.result)
            and self.cost + self.trip_count * callee.cost < 3 * COST_BUDGET
            and all(
                self.list_compatible_arrays(parameter_type)
                for parameter_type in callee.arguments
                if parameter_type == "array" or isinstance(parameter_type, Array)
            )
        ]
        if not candidates:
            return None
        callee = self.choose_item(candidates)
        self.cost += self.trip_count * callee.cost
        arguments = [self.generate_argument(parameter_type, depth) for parameter_type in callee.arguments]
        return f"{callee.name}({', '.join(arguments)})"

    def list_compatible_arrays(self, parameter_type):
        return [name for name, array_type in self.arrays.items() if parameter_type in ("array", array_type)]

    def generate_argument(self, parameter_type, depth):
        if isinstance(parameter_type, Type):
            return self.generate_typed(parameter_type, depth)
        if not isinstance(parameter_type, Callee):
            return self.choose_item(self.list_compatible_arrays(parameter_type))
        names = [callee.name for callee in self.callees if callee[1:3] == parameter_type[1:3] and callee.cost < 10]
        if names and self.draw_bool(0.5):
            return self.choose_item(names)
        saved_scope, name = (dict(self.values), self.trip_count), self.make_fresh_name("z")
        self.values[name], self.trip_count = parameter_type.arguments[0], self.trip_count * TYPICAL_N
        body = self.generate_typed(parameter_type.result, 1)
        self.values, self.trip_count = saved_scope
        function = f"lambda {name}: {body}"
        return (
            mark_variants(
                "", f"typed([{parameter_type.arguments[0].python_bounds}], {parameter_type.result.python_bounds})("
            )
            + function
            + mark_variants("", ")")
        )

    def generate_loop_header(self):
        """Return `NAME in ITERABLE`, and add the name to the scope. The caller restores `values` and `trip_count`."""
        name, type_, trip_count = self.make_fresh_name("i"), None, TYPICAL_N
        kind = self.choose_item(["vertices", "vertices", "tail", "short", *["array"] * bool(self.arrays)])
        if kind == "vertices":
            iterable, type_ = "vertices", VERTEX
        elif kind == "tail":
            lo = f"{self.generate_typed(VERTEX, 0)} + 1"
            iterable, type_ = format_interval(lo, self.choose_item(["n", "k", "n - 1"])), VERTEX
        elif kind == "short":
            lo = self.choose_item(["-1", "0", "2", self.generate_small_value(2, 0)])
            iterable, trip_count = format_interval(lo, self.generate_small_value(3, 1)), 3
        else:
            iterable = self.choose_item(list(self.arrays))
        self.values[name], self.trip_count = type_, self.trip_count * trip_count
        return f"{name} in reversed({iterable})" if self.draw_bool(0.2) else f"{name} in {iterable}"

    def generate_reduction(self, depth):
        if self.trip_count > TYPICAL_N or self.cost > COST_BUDGET:
            return None
        saved_scope, clauses = (dict(self.values), self.trip_count), ""
        for _ in range(1 + (self.trip_count == 1 and self.draw_bool(0.2))):
            clauses += f" for {self.generate_loop_header()}" + (
                f" if {self.generate_expression(1)}" if self.draw_bool(0.4) else ""
            )
        generator = self.generate_expression(min(depth, 1)) + clauses
        self.values, self.trip_count = saved_scope
        name = self.choose_item(["sum", "sum", "any", "all", "min", "max"])
        if name in ("min", "max") and not self.draw_bool(self.trap_probability):
            return f"{name}(({generator}), default={self.generate_atom()})"
        return f"{name}({generator})"
