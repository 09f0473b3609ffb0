"""Generate a random `.ram` listing from a seed, to test the range proofs.

The listings contain code that the compiler never emits, such as jumps into loops, empty ranges and registers read
before they are written. A probe is a store into a narrow register on a path that ends immediately. It is guarded by
`coin gate`, so that `support.oracles.proofs` can execute it on every visit and then resume the run.
"""

import random

from spacebound.machine.ir.listing_writer import LISTING_HEADER, LISTING_VERSION

LOWER_BOUNDS = ["0", "0", "0", "1", "1", "2", "-1", "-n", "k", "1 - k", "log(n)"]
UPPER_BOUNDS = [
    *("0", "1", "2", "3", "n", "n", "n - 1", "n + 1", "k", "n - k", "n + k", "2*n", "n*n", "n*k", "n*(n - 1)//2"),
    *("n//2", "log(n)", "sqrt(n)", "2**log(n)", "2**k", "max(k, 3)", "min(n, 4)", "max_degree", "log_star(n)"),
]
WIDE_RANGE = "-1000*n**3..1000*n**3"
REQUIREMENTS = ["n >= 3", "k < n", "2*k <= n or k == n", "k != 2", "n % 2 == 1", "k >= sqrt(n)", "not k < log(n)"]
MEASURES = ["a", "a", "a", "b", "a + b", "a - b", "n - a", "log(a)", "a // 2", "max(a, b)", "a*n + b", "n // a"]
ARITHMETIC_OPCODES = ["add", "add", "add", "sub", "sub", "mul", "div", "mod", "shl", "shr"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


class _ListingGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choose_item = self.random.choice
        self.name_count = 0

    def draw_bool(self, probability):
        return self.random.random() < probability

    def generate_range(self, wide_probability=0.0):
        return (
            WIDE_RANGE
            if self.draw_bool(wide_probability)
            else f"{self.choose_item(LOWER_BOUNDS)}..{self.choose_item(UPPER_BOUNDS)}"
        )

    def make_fresh_name(self, prefix):
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def generate_program(self):
        self.callees = ["f", "g"][: self.choose_item([0, 1, 1, 2])]
        lines = [f"{LISTING_HEADER} {LISTING_VERSION}", "param k: 1..n"]
        lines += [f'require {self.choose_item(REQUIREMENTS)} ""'] * self.draw_bool(0.3)
        lines += [
            f"global shared: {self.generate_range(0.6)}",
            f"global cells: array[{self.generate_range(0.2)}] of {self.generate_range()}",
        ]
        for name in ("main", *self.callees):
            lines += self.generate_function(name)
        return "\n".join(lines) + "\n"

    def generate_function(self, name):
        self.return_instruction = "return" if name == "main" else "return 0"
        self.writable, self.labels = ["x", "y", "%t", "shared"], []
        self.readable = [*self.writable, "size", "given", *(["a", "a", "b"] if name != "main" else [])]
        self.declarations = [f"local {register}: {self.generate_range(0.85)}" for register in self.writable[:3]]
        self.declarations += ["local size: n..n", "local given: 1..n", "local gate: 0..1", "local %c: 0..1"]
        code = ["input size, n", "input given, k", *(f"move {register}, 0" for register in "xy" if self.draw_bool(0.8))]
        if name != "main":
            code += [
                f"{self.choose_item(['le', 'le', 'eq', 'lt'])} %c, a, {self.choose_item(['1', '0', 'b'])}",
                "jz %c, body",
            ]
            code += ["return 1", "body:"]
        code += [
            *(self.generate_call() if self.draw_bool(0.6) else []),
            *self.generate_block(3 if name == "main" else 1),
            self.return_instruction,
        ]
        code = [
            line.replace("ANYWHERE", self.choose_item(self.labels)) if "ANYWHERE" in line else line for line in code
        ]
        header = [f"function {name}"]
        if name != "main":
            header += [f"argument {register}: {self.choose_item(['0..n', '1..n', WIDE_RANGE])}" for register in "ab"]
            header += [
                f"result {self.choose_item(['0..1', '0..n', WIDE_RANGE])}",
                f"decreases {self.choose_item(MEASURES)}",
            ]
        return [*header, *self.declarations, *code]

    def generate_operand(self):
        return self.choose_item([0, 1, 1, 2, 3, -1]) if self.draw_bool(0.3) else self.choose_item(self.readable)

    def make_label(self):
        self.labels.append(self.make_fresh_name("L"))
        return self.labels[-1]

    def generate_block(self, depth):
        simple_generators = [
            self.generate_assignment,
            self.generate_increment,
            self.generate_increment,
            self.generate_access,
            self.generate_call,
        ]
        nested_generators = [
            self.generate_branch,
            self.generate_counted_loop,
            self.generate_counted_loop,
            self.generate_while_loop,
        ] * (depth > 0)
        lines = []
        for _ in range(self.random.randint(1, 3)):
            generate = self.choose_item(simple_generators + nested_generators)
            lines += generate(depth - 1) if generate in nested_generators else generate()
            lines += self.generate_probe() + self.generate_probe()
        return lines

    def generate_probe(self):
        register, skip_label = self.make_fresh_name("probe"), self.make_fresh_name("S")
        self.declarations.append(f"local {register}: {self.generate_range()}")
        store = self.choose_item([f"move {register}, {{}}"] * 2 + [f"sub {register}, {{}}, {self.generate_operand()}"])
        return [
            "coin gate",
            f"jz gate, {skip_label}",
            store.format(self.choose_item(self.readable)),
            'fail "probe"',
            f"{skip_label}:",
        ]

    def generate_assignment(self):
        op, destination = self.choose_item(ARITHMETIC_OPCODES), self.choose_item(self.writable)
        return [f"{op} {destination}, {self.generate_operand()}, {self.generate_operand()}"]

    def generate_increment(self):
        target = self.choose_item(self.writable)
        amount = self.choose_item([1, 1, "%c", self.generate_operand()])
        return [*self.generate_comparison(), f"{self.choose_item(['add', 'add', 'sub'])} {target}, {target}, {amount}"]

    def generate_access(self):
        destination, a, b = self.choose_item(self.writable), self.generate_operand(), self.generate_operand()
        instructions = [
            f"load {destination}, cells, {a}",
            f"store cells, {a}, {b}",
            f"edge {destination}, {a}, given",
            f"degree {destination}, given",
            f"neighbor {destination}, given, {a}",
            f"tape {destination}, {a}, {b}",
            f"emit {a}, vertex",
            f"move {destination}, {a}",
        ]
        return [self.choose_item(instructions)]

    def generate_call(self):
        if not self.callees:
            return self.generate_assignment()
        first_argument, second_argument = ("a", "b") if "a" in self.readable else ("given", "size")
        update_template = self.choose_item(["sub %t, {}, 1"] * 3 + ["div %t, {}, 2", "move %t, {}", "add %t, {}, 1"])
        second_argument = self.choose_item([second_argument, self.generate_operand()])
        return [
            update_template.format(first_argument),
            f"call {self.choose_item(['_', *self.writable])}, {self.choose_item(self.callees)}, %t, {second_argument}",
        ]

    def generate_comparison(self):
        return [f"{self.choose_item(COMPARISONS)} %c, {self.generate_operand()}, {self.generate_operand()}"]

    def generate_branch(self, depth):
        else_label, end_label = self.make_label(), self.make_label()
        jump = [f"jump {'ANYWHERE' if self.draw_bool(0.15) else end_label}"]
        else_lines = self.generate_block(depth) if self.draw_bool(0.4) else []
        return [
            *self.generate_comparison(),
            f"jz %c, {else_label}",
            *self.generate_block(depth),
            *jump,
            f"{else_label}:",
            *else_lines,
            f"{end_label}:",
        ]

    def generate_counted_loop(self, depth):
        counter, header_label, exit_label = (
            self.make_fresh_name(self.choose_item(["i", "%i"])),
            self.make_label(),
            self.make_label(),
        )
        self.declarations.append(f"local {counter}: {self.choose_item([WIDE_RANGE, '0..n'])}")
        start = self.choose_item([1, 1, 0, self.generate_operand()])
        end = self.choose_item(["size", "given", self.generate_operand()])
        guard = [f"gt %c, {start}, {end}", f"jnz %c, {exit_label}"] * self.draw_bool(0.7)
        self.readable.append(counter)
        body = self.generate_block(depth)
        latch = [
            f"ge %c, {counter}, {end}",
            f"jnz %c, {exit_label}",
            f"add {counter}, {counter}, {self.choose_item([1, 1, 1, 2])}",
        ]
        return [
            *guard,
            f"move {counter}, {start}",
            f"{header_label}:",
            *body,
            *latch,
            f"jump {header_label}",
            f"{exit_label}:",
        ]

    def generate_while_loop(self, depth):
        header_label, exit_label, induction_variable = (
            self.make_label(),
            self.make_label(),
            self.choose_item(self.writable),
        )
        op, comparison = self.choose_item([("add", "lt"), ("add", "le"), ("add", "ne"), ("sub", "gt"), ("shr", "gt")])
        exit_test = [f"{comparison} %c, {induction_variable}, {self.generate_operand()}", f"jz %c, {exit_label}"]
        return [
            f"{header_label}:",
            *exit_test,
            *self.generate_block(depth),
            f"{op} {induction_variable}, {induction_variable}, 1",
            f"jump {header_label}",
            f"{exit_label}:",
        ]


def generate_listing(seed):
    return _ListingGenerator(seed).generate_program()
