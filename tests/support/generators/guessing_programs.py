"""Generate nondeterministic programs. Their oracle enumerates every branch, without merging states."""

from typing import NamedTuple

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.interpreter.reference import ReferenceInterpreter, TrapSignal
from spacebound.machine.runtime.guesses import make_guess


def _include_if(condition, items):
    return items if condition else []


class _ProgramGenerator:
    def __init__(self, random):
        self.random, self.choose_item, self.counter_count = random, random.choice, 0

    def draw_bool(self, probability):
        return self.random.random() < probability

    def generate_program(self):
        self.reads_stream = self.draw_bool(0.15)
        self.trap_probability, self.loop_probability = self.choose_item([0, 0, 0.05]), self.choose_item([0, 0.3, 1])
        self.wide_limit = self.choose_item([3, 3, 3, "2**70", "2**300"])
        lines = _include_if(self.reads_stream, ['input w: stream of "ab"'])
        lines += ["var shared: 0..3", "var table: array[0..1] of 0..3", f"var wide: -1..{self.wide_limit}"]
        self.callees = []
        for name in ["f", "g", "h"][: self.choose_item([0, 1, 2, 3])]:
            lines += [f"def {name}(level: 0..2, a: 0..3, cells: array[0..1] of 0..3) -> 0..3:"]
            lines += self.generate_body(name, may_guess=self.draw_bool(0.7), arrays=["cells"], values=["a", "level"])
            self.callees.append(name)
        return (
            "\n".join([*lines, "def main():", *self.generate_body("main", may_guess=True, arrays=[], values=[])]) + "\n"
        )

    def generate_body(self, name, may_guess, arrays, values):
        self.function_name, self.may_guess, self.arrays = name, may_guess, [*arrays, "table", "own"]
        self.variables, self.values = ["x", "y", "shared"], values
        lines = ["var x: 0..3", "var y: 0..3", "var own: array[0..1] of 0..3"]
        lines += _include_if(name == "main", [f"{self.choose_item(self.variables)} = guess(0..2)"])
        lines += self.generate_block(2 if name == "main" else 1)
        final_lines = (
            [f"if {self.generate_condition()} and {self.generate_condition()}: accept"]
            if name == "main"
            else [f"return {self.generate_value()}"]
        )
        return self.indent_lines([*lines, *final_lines])

    def indent_lines(self, lines):
        return [f"    {line}" for line in lines]

    def generate_subscript(self):
        return f"{self.choose_item(self.arrays)}[{self.choose_item([0, 1, 'x % 2', 'shared % 2'])}]"

    def generate_atom(self):
        candidates = [self.choose_item(self.variables + self.values)] * 4 + [
            self.generate_subscript(),
            str(self.choose_item(range(4))),
            "(wide % 4)",
        ]
        candidates += _include_if(not self.loop_probability, ["coin()"]) + _include_if(
            not self.reads_stream, ["degree(1) % 4"]
        )
        candidates += _include_if(
            self.may_guess, [self.choose_item(["guess()", "guess(0..2)", "guess(1..x)", "guess(y..2)"])] * 2
        )
        return self.choose_item(candidates)

    def generate_value(self):
        if self.draw_bool(0.5):
            return self.generate_atom()
        return f"({self.generate_atom()} {self.choose_item('+-*')} {self.generate_atom()})" + (
            "" if self.draw_bool(self.trap_probability) else " % 4"
        )

    def generate_condition(self):
        return f"{self.generate_atom()} {self.choose_item(['==', '==', '!=', '<', '>='])} {self.generate_atom()}"

    def generate_block(self, depth):
        simple_generators = [self.generate_assignment] * 3 + [self.generate_call] * 3 + [self.generate_exit]
        nested_generators = [
            self.generate_if,
            self.generate_if,
            self.generate_for_loop,
            self.generate_counter_loop,
            *_include_if(self.draw_bool(self.loop_probability), [self.generate_while_loop]),
        ]
        nested_generators += _include_if(
            self.reads_stream and self.function_name == "main" and depth == 2, [self.generate_stream_pass]
        )
        generators = [
            self.choose_item(simple_generators + _include_if(depth > 0, nested_generators))
            for _ in range(self.random.randint(1, 3))
        ]
        return [
            line
            for generate in generators
            for line in (generate(depth - 1) if generate in nested_generators else generate())
        ]

    def generate_assignment(self):
        target = self.choose_item([*self.variables, self.generate_subscript(), self.generate_subscript()])
        assignment = [f"{target} = {self.generate_value()}"]
        emit = [f"emit {self.generate_value()}"]
        wide_value = f"guess({self.wide_limit} - 1..{self.wide_limit})" if self.may_guess else "x"
        return self.choose_item([assignment] * 5 + [emit, [f"wide = {wide_value}"]])

    def generate_call(self):
        is_recursive = self.function_name != "main" and self.draw_bool(0.4)
        if not (is_recursive or self.callees):
            return self.generate_assignment()
        callee, level = (
            (self.function_name, "level - 1")
            if is_recursive
            else (self.choose_item(self.callees), self.choose_item("012"))
        )
        target = self.choose_item(self.variables)
        call = f"{target} = {callee}({level}, {self.generate_value()}, {self.choose_item(self.arrays)})"
        if is_recursive and self.draw_bool(self.trap_probability * 4):
            return [f"if {self.generate_condition()}: {call.replace('level - 1', 'level')}"]
        return [f"if level > 0: {call}" if is_recursive else call]

    def generate_exit(self):
        exit_statements = [
            "reject",
            "reject",
            "accept",
            "return" if self.function_name == "main" else f"return {self.generate_value()}",
        ]
        condition = self.generate_condition()
        statement = "assert False" if self.draw_bool(self.trap_probability * 4) else self.choose_item(exit_statements)
        return [f"if {condition}: {statement}"]

    def generate_if(self, depth):
        else_lines = ["else:", *self.indent_lines(self.generate_block(depth))]
        else_lines = _include_if(self.draw_bool(0.4), else_lines)
        return [f"if {self.generate_condition()}:", *self.indent_lines(self.generate_block(depth)), *else_lines]

    def generate_for_loop(self, depth):
        return [f"for _ in 1..{self.choose_item([2, 3, 'x'])}:", *self.indent_lines(self.generate_block(depth))]

    def generate_stream_pass(self, depth):
        return [
            "for symbol in w:",
            *self.indent_lines(["if symbol == 'a':", *self.indent_lines(self.generate_block(depth))]),
        ]

    def generate_counter_loop(self, depth):
        """Return a loop that rejects when a monotone counter reaches a limit, or a near miss of that pattern."""
        self.counter_count += 1
        counter = f"clock{self.counter_count}"
        upper_bound = self.choose_item([2, 3, 3, 3])
        exit_statement = self.choose_item(["reject"] * 5 + ["break"])
        body = [*self.generate_block(depth), f"if {self.generate_condition()}: {self.choose_item(['break', 'accept'])}"]
        body += _include_if(self.draw_bool(0.1), [f"y = {counter} % 4"])
        exit_condition = self.choose_item(
            [f"{counter} > 2", f"{counter} >= 2", f"2 < {counter}", f"not {counter} <= y % 3"]
        )
        counter_lines = [f"{counter} += 1", f"if {exit_condition}: {exit_statement}"][:: self.choose_item([1, -1])]
        return [
            f"var {counter}: 0..{upper_bound} = {self.choose_item([0, 'x % 2'])}",
            "while True:",
            *self.indent_lines([*counter_lines, *body]),
        ]

    def generate_while_loop(self, depth):
        return [f"while {self.generate_condition()}:", *self.indent_lines(self.generate_block(depth))]


def generate_guessing_program(random):
    return _ProgramGenerator(random).generate_program()


class StepLimitExceeded(Exception):
    pass


class Branch(NamedTuple):
    """`sort_key` orders branches as the spec does. `accepted` and `trap` are None without a verdict or a trap."""

    sort_key: tuple
    guesses: tuple
    accepted: bool | None
    trap: object
    peak_bits: int
    halted: bool


class _PendingGuess(Exception):
    pass


class _BranchInterpreter(ReferenceInterpreter):
    """Runs one branch from the start. `choice_stack` holds the choices of each active call that may guess."""

    def run_branch(self, offsets, guessing_functions, fuel):
        self.offsets, self.guessing_functions, self.guesses_made, self.choice_stack = (
            list(offsets),
            guessing_functions,
            [],
            [[]],
        )
        trap, visited_states = None, set()
        try:
            while not self.is_halted:
                if next(fuel, None) is None:
                    raise StepLimitExceeded
                address = self.pc
                self.execute_step()
                # A branch that revisits a state is in a cycle. Only a backward jump can close one.
                if self.pc <= address and self.layout.code[address][1].op in ("jump", "jz", "jnz"):
                    if (state := repr((self.capture_state(), self.counts["coin"]))) in visited_states:
                        break
                    visited_states.add(state)
        except TrapSignal as signal:
            trap = signal.trap
        choice_stack = self.choice_stack
        while len(choice_stack) > 1:
            callee_choices = choice_stack.pop()
            choice_stack[-1] = [*choice_stack[-1], (not trap, len(callee_choices), callee_choices)]
        return Branch(
            (len(choice_stack[0]), choice_stack[0]),
            tuple(self.guesses_made),
            self.accepted,
            trap,
            self._peak[0],
            self.is_halted,
        )

    def choose_guess(self, lo, hi, tag):
        if not self.offsets:
            raise _PendingGuess(hi - lo + 1)
        value = lo + self.offsets.pop(0)
        self.guesses_made.append(make_guess(value, tag))
        self.choice_stack[-1].append(value)
        return value

    def check_arguments(self, function, arguments):
        if function in self.guessing_functions:
            self.choice_stack.append([])
        return super().check_arguments(function, arguments)

    def leave_function(self, value):
        if self.depth and self._top_frame.frame_layout.function.name in self.guessing_functions:
            callee_choices = self.choice_stack.pop()
            self.choice_stack[-1].append((True, len(callee_choices), callee_choices))
        super().leave_function(value)


def enumerate_branches(layout, graph, settings, max_steps=30_000):
    """Return all branches, sorted by `sort_key`. Raise `StepLimitExceeded` after `max_steps` steps in total."""
    effects = ProgramAnalysis(layout.program).effects
    guessing_functions = {name for name in effects if "guess" in effects[name].ops}
    branches, worklist, fuel = [], [()], iter(range(max_steps))
    while worklist:
        offsets = worklist.pop()
        try:
            branches.append(_BranchInterpreter(layout, graph, settings).run_branch(offsets, guessing_functions, fuel))
        except _PendingGuess as pending_guess:
            worklist += [(*offsets, offset) for offset in range(pending_guess.args[0])]
    return sorted(branches, key=lambda branch: branch.sort_key)
