"""Generate pure functions of a vertex that call one another on its neighbours, to a chosen recursion depth."""

# A range, and a template that maps a value into it. With the identity template "({})", the value may overflow.
RESULT_TYPES = [
    ("0..1", "({}) % 2"),
    ("0..254", "({}) % 255"),
    ("0..255", "({}) % 256"),
    ("-70000..70000", "({}) % 140001 - 70000"),
    ("0..2**63 - 1", "2**63 - 1 - ({}) % 1000"),
    ("-(2**90)..2**90", "({}) % 2**40"),
    ("-(2**90)..2**90", "({}) % 7 + 2**62 - 6 + (v == 3)"),
    ("-(2**200)..2**200", "({})"),
    ("-500..500", "({})"),
]


def generate_memo_source(random, recursion_depth):
    return _ProgramGenerator(random, recursion_depth).generate_program()


class _ProgramGenerator:
    def __init__(self, random, recursion_depth):
        self.random, self.choose_item, self.recursion_depth = random, random.choice, recursion_depth

    def generate_program(self):
        (f_range, f_template), (g_range, g_template) = (
            self.choose_item(self.choose_item([RESULT_TYPES, RESULT_TYPES[:6]])) for _ in range(2)
        )
        depth_parameter, choose_item = f"t: 0..{self.recursion_depth}", self.choose_item
        pair_term = choose_item(["edge(x, u) and edge(y, u)", "edge(y, u) and edge(u, x)", "edge(x, u) * (u > y)"])
        # Deep recursions run without a step limit, so their loops must terminate.
        nonterminating_updates = ["y // 2 if y != 6 else 6"] * (self.recursion_depth <= 3)
        return "\n".join(
            [
                "var a: array[1..n] of 0..9",
                "def small(x: vertex) -> 0..99:",
                f"    return {choose_item(['x % 7', 'a[x]', 'degree(x) % 5', '99 // degree(x)', 'tape(x, 0..50)'])}",
                "def tall(x: vertex) -> 0..99:",
                "    var y: 0..2**100 = x",
                f"    while y > {choose_item([1, 4, 'n - 1'])}: "
                f"y = {choose_item(['y // 2', 'y - 1', *nonterminating_updates])}",
                "    return (y + small(x)) % 100",
                "def pair(x: vertex, y: vertex) -> 0..n:",
                f"    return sum({pair_term} for u in vertices)",
                f"def whole({depth_parameter}) -> 0..n decreases t:",
                f"    return sum(g(t, u) % 2 for u in 1..{choose_item(['n', '2'])})",
                f"def g({depth_parameter}, v: vertex) -> {g_range} decreases t:",
                f"    if t == 0: return {g_template.format(choose_item(['1', 'v', 'small(v)']))}",
                "    return "
                + g_template.format(choose_item(["f(t - 1, v)", "f(t - 1, v) + v", self.generate_value("f")])),
                f"def f({depth_parameter}, v: vertex) -> {f_range} decreases t:",
                f"    if t == 0{choose_item(['', '', ' or v % 5 == 0'])}: "
                f"return {f_template.format(choose_item(['1', 'v']))}",
                f"    return {f_template.format(self.generate_value(choose_item('fg')))}",
                "def main():",
                "    for v in vertices: a[v] = v * v % 10",
                *(f"    {self.generate_main_statement()}" for _ in range(self.random.randint(1, 3))),
            ]
        )

    def generate_value(self, callee):
        terms = [self.generate_reduction(callee)]
        if self.random.random() < 0.4:
            extra_terms = [f"{callee}(t - 1, v)", "whole(t - 1)", "small(v)", "tall(v)", "pair(1, v)", "pair(v, 2)"]
            extra_term = self.choose_item(
                [*extra_terms, f"{callee}(t - 1, v % n + 1)", self.generate_reduction(callee)]
            )
            terms.append(
                self.choose_item(
                    [extra_term, extra_term, f"({extra_term} if v % 3 else 0)", f"({extra_term} if v == n else 1)"]
                )
            )
        return " + ".join(terms)

    def generate_reduction(self, callee):
        u, loop_clause = self.choose_item(
            [
                *[("neighbor(v, i)", "i in 1..degree(v)")] * 3,
                *[("u", "u in vertices if edge(u, v)")] * 2,
                ("u", "u in vertices if edge(v, u)"),
                ("u", "u in v + 1..n if edge(v, u) and u % 3"),
                ("u", "u in vertices if u != v and edge(u, v)"),
                ("u", "u in vertices"),
                ("neighbor(v, i)", "i in 1..2"),
                ("neighbor(neighbor(v, i), j)", "i in 1..min(2, degree(v)) for j in 1..degree(neighbor(v, i)) // 2"),
            ]
        )
        call = f"{callee}(t - 1, {u})"
        term = self.choose_item(
            [call] * 4 + [f"{call} * edge({u}, v)", f"small({u})", f"{call} - a[{u}]", f"{call} // 3"]
        )
        return self.choose_item(
            [f"sum({term} for {loop_clause})"] * 4
            + [
                f"max(({term} for {loop_clause}), default=0)",
                f"any({term} > 5 for {loop_clause})",
                f"sum({term} > 0 for {loop_clause})",
            ]
        )

    def generate_main_statement(self):
        t = self.choose_item([self.recursion_depth, self.recursion_depth, self.recursion_depth // 2])
        call = self.choose_item([f"f({t}, v)", f"f({t}, v)", f"g({t}, v)"])
        return self.choose_item(
            [
                *[f"emit sum({call} for v in vertices)"] * 2,
                f"for v in vertices: emit {call}",
                f"emit sum({call} for v in 2..n - 1 if degree(v) > 0)",
                f"emit sum({call} > w for w in 0..2 for v in w + 1..n)",
                f"emit sum({call.replace('v)', 'w * 7 % n + 1)')} for w in 1..n // 2)",
                f"emit sum({call} for w in 1..3 for v in vertices if edge(v, w))",
                "emit sum(pair(w, v) * pair(w, v) for w in 1..min(n, 7) for v in w + 1..n)",
                "emit sum(pair(w, v) + pair(v, w) for _ in 1..2 for w in 1..min(n, 6) for v in vertices)",
            ]
        )
