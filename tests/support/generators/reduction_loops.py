"""Generate sum, min and max reduction loops over terms that vary with the vertex."""

import re

COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]

DEGREE_TERMS = ["degree(u)", "degree(v)"]

# A range, and a value in it. They cover each element width, each lane width, and the limits of a machine word.
TYPED_VALUES = [
    ("0..1", "u % 2"),
    ("3..4", "3 + u // 3 % 2"),
    ("0..200", "u * 37 % 201"),
    ("0..n", "u"),
    ("-9..9", "u * u % 19 - 9"),
    ("-300..-1", "-1 - u * 71 % 300"),
    ("0..2**24", "2**24 - u % 7"),
    ("0..2**31 - 1", "2**31 - 1 - u * 99991 % 1000"),
    ("-(2**31)..2**31", "(u % 3 - 1) * 2**31"),
    ("0..2**40", "u * 7**13 % 2**40"),
    ("0..2**63 - 1", "2**63 - 1 - u % 5"),
    ("-(2**62)..2**62 - 1", "u * 3**39 % 2**63 - 2**62"),
    ("0..2**90", "u * u"),
    ("0..2**90", "2**63 - 20 + u % 23"),
    ("-(2**70)..2**70", "(u % 3 - 1) * (2**62 + u % 29 // 27 - u % 2)"),
    ("2**70..2**70 + 9", "2**70 + u % 10"),
]
# The narrow ranges overflow partway through a loop.
ACCUMULATOR_RANGES = [
    "-(2**100)..2**100",
    "0..2**200",
    "-(2**62)..2**62",
    "0..2**66",
    "0..2**36",
    "-40..40",
    "-900..3000",
]
ACCUMULATOR_RANGES += ["-(2**100)..2**100", "-n * n..n * n // 2", "-20 * n..20 * n"]


def generate_reduction_source(random):
    """Return a program of reduction loops that suits n from 32 to about 140."""
    return _ReductionGenerator(random).generate_program()


def generate_matvec_source(random):
    """Return a program that repeats one reduction loop for successive vertices `v`. It suits n from 32.

    Only the edge test changes between repetitions, and occasionally `w`, so the sums form a matrix-vector product.
    """
    return _MatvecGenerator(random).generate_program()


class _ReductionGenerator:
    def __init__(self, random):
        self.random, self.choose_item = random, random.choice

    def generate_program(self):
        (element_range, element_value), (result_range, result_value) = (
            self.choose_item(self.choose_item([TYPED_VALUES, TYPED_VALUES[:6]])) for _ in range(2)
        )
        # The function's cost is uniform, takes a few values, or takes many.
        trip_count = self.choose_item(["1", "u % 2", "u % 11 * (u < 24)"])
        return "\n".join(
            [
                "param k: 1..n = (n + 1) // 2",
                f"var a: array[0..n + 1] of {element_range}",
                "var total: -(2**80)..2**80 = 0",
                f"def f(t: 0..1, u: vertex) -> {result_range}:",
                f"    for i in 1..{trip_count}:",
                f"        if t and edge(1, u) and i > {self.choose_item('19')}: break",
                f"    return {result_value}",
                *self.generate_helpers(),
                "def main():",
                f"    for u in 0..n + 1: a[u] = {element_value}",
                *["    emit sum(f(0, u) > 3 for u in vertices)"] * (self.random.random() < 0.4),
                *self.generate_main_loop(),
            ]
        )

    def generate_helpers(self):
        return []

    def generate_main_loop(self):
        outer_range = self.choose_item(["1..3", "n - 2..n", "k..k + 3"])
        loops = [line for index in range(self.random.randint(2, 3)) for line in self.generate_loop(f"s{index}")]
        return [f"    for v in {outer_range}:", *(f"        {line}" for line in loops)]

    def generate_term(self, depth=2):
        if depth == 0 or self.random.random() < 0.45:
            return self.choose_item(
                ["u", "u", "a[u]", "a[u]", "a[u - 1]", "f(0, u)", "f(0, u)", "f(v % 2, u)", "v", "a[v]", *DEGREE_TERMS]
            )
        a, b = self.generate_term(depth - 1), self.generate_term(depth - 1)
        constant = self.choose_item([1, 2, 3, 7, 8, 30])
        return self.choose_item(
            [
                *[f"({a} {self.choose_item('+-*')} {b})"] * 4,
                f"({a} {self.choose_item(['//', '%', '>>', '<<', '*', '&', '|', '^'])} {constant})",
                f"({a} {self.choose_item(['//', '%'])} {self.choose_item([constant, constant, 'k', -3, '(v - 2)'])})",
                f"({a} {self.choose_item('&|^')} {b})",
                f"({self.choose_item([constant, 2**20, 2**33, 0])} {self.choose_item('+-*')} {a})",
                f"((2 * edge(u, v) - 1) * {a})",
                f"(edge(v, u) * {a})",
                f"{self.choose_item(['min', 'max'])}({a}, {b})",
                f"({a} if {self.generate_condition()} else {b})",
            ]
        )

    def generate_condition(self):
        if self.random.random() < 0.6:
            return self.choose_item(["edge(u, v)", "edge(v, u)"] * 3 + ["not edge(u, v)", "edge(u, k)", "u != v"])
        a, op = self.generate_term(1), self.choose_item(COMPARISONS)
        b = self.choose_item([self.generate_term(1), self.generate_term(0), 0, 3, 2**62])
        return f"{a} {op} {b}"

    def generate_loop(self, accumulator):
        iterable = self.choose_item(["vertices"] * 4 + ["v + 1..n", "1..k", "k..n", "2..n - 1"])
        condition = self.generate_condition() + self.choose_item(
            ["", "", "", f" and {self.generate_condition()}", f" or {self.generate_condition()}"]
        )
        a, b, clause = self.generate_term(), self.generate_term(1), self.choose_item([f" if {condition}"] * 3 + [""])
        if self.random.random() < 0.3:
            return [f"emit sum({a} for u in {iterable}{clause})"]
        if self.random.random() < 0.2:
            return [f"emit {self.choose_item(['min', 'max'])}(({a} for u in {iterable}{clause}), default=0)"]
        if self.random.random() < 0.15:
            return self.generate_min_max_loop(accumulator, iterable, condition)
        body = self.choose_item(
            [
                [f"if {condition}: {accumulator} += {a}"],
                [f"if {condition}: {accumulator} -= {a}"],
                [f"if {condition}: {accumulator} += {a}", f"else: {accumulator} -= {b}"],
                [f"if {condition}: {accumulator} += {a}", f"else: {accumulator} += 1"],
                [f"if {condition}: {accumulator} += {a}; {accumulator} -= {b}"],
                [f"if {condition}: {accumulator} = {a} + {accumulator} - 2", f"total += {b}"],
                [f"if {condition}: {accumulator} = {self.choose_item(['min', 'max'])}({accumulator}, {a})"],
                [
                    f"if {condition} and {b} {self.choose_item(COMPARISONS)} {accumulator}: {accumulator} = {b}",
                    "total += u",
                ],
                [f"if {condition}: total += {accumulator} % 5 + {b}", f"if u % 29 == 0: {accumulator} += 1"],
                [f"if {condition}: {accumulator} += {b}", f"if {accumulator} > 900: break"],
                [f"if {condition}: {accumulator} += {b}", "if u % 23 == 7: a[u + 1] = a[u - 3]"],
                [
                    f"var x{accumulator}: {self.choose_item(['0..99', '-5..2**30', '-(2**33)..2**33'])} = {b}",
                    f"if {condition}: {accumulator} += x{accumulator}",
                ],
            ]
        )
        declaration = f"var {accumulator}: {self.choose_item(ACCUMULATOR_RANGES)} = {self.choose_item('0009')}"
        return [
            declaration,
            f"for u in {iterable}:",
            *(f"    {line}" for line in body),
            f"emit {accumulator}",
            "emit total",
        ]

    def generate_min_max_loop(self, accumulator, iterable, condition):
        comparison = self.choose_item([f"x {{}} {accumulator}", f"{accumulator} {{}} x"]).format(
            self.choose_item(["<", "<=", ">", ">="])
        )
        extra_statement = self.choose_item(["", "", "; total += 1", "; total += x", "; emit u"])
        update = self.choose_item(
            [
                f"if {comparison}: {accumulator} = x{extra_statement}",
                f"{accumulator} = {accumulator} if {comparison} else x",
            ]
        )
        loop = [
            f"for u in {iterable}:",
            f"    if {condition}:",
            f"        let x = {self.generate_term(1)}",
            f"        {update}",
        ]
        return [
            f"var {accumulator}: {self.choose_item(ACCUMULATOR_RANGES[:3])} = {self.choose_item([0, 9, 2**40])}",
            *loop,
            f"emit {accumulator}",
            "emit total",
        ]


class _MatvecGenerator(_ReductionGenerator):
    def generate_helpers(self):
        edge = self.choose_item(["edge(u, v)", "edge(v, u)"])
        lines = [re.sub(r"edge\(\w, \w\)", edge, re.sub(r"\bv\b", "w", line)) for line in self.generate_sum_loop()]
        return ["def sums(v: vertex, w: vertex):", *(f"    {line}" for line in lines)]

    def generate_sum_loop(self):
        if self.random.random() < 0.25:
            return self.generate_loop("s")
        extra_lines = self.choose_item(
            [[], [], [f"    else: s -= {self.generate_term()}"], [f"    total += {self.generate_term()}"]]
        )
        iterable = self.choose_item(["vertices", "vertices", "v + 1..n", "3..n - 2"])
        loop = [
            f"for u in {iterable}:",
            f"    if {self.generate_condition()}: s += {self.generate_term()}",
            *extra_lines,
        ]
        return [
            f"var s: {self.choose_item(['-(2**100)..2**100'] * 12 + ACCUMULATOR_RANGES)} = 0",
            *loop,
            "emit s",
            "emit total",
        ]

    def generate_term(self, depth=1):
        simple_terms = ["a[u]", "a[u - 1]", "f(0, u)", "f(1, u)", "f(v % 2, u)", "(u * u - v)", "degree(u)"]
        return self.choose_item(simple_terms) if self.random.random() < 0.7 else super().generate_term(depth)

    def generate_main_loop(self):
        array_update = ["        if v == 9: a[2] = a[3]"] * (self.random.random() < 0.2)
        return ["    for v in 1..20:", "        sums(v, v // 12 + 1)", *array_update]

    def generate_condition(self):
        return self.choose_item(
            ["edge(u, v)"] * 3 + [f"edge(u, v) and {super().generate_condition()}", super().generate_condition()]
        )
