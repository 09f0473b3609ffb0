"""Check the proofs against the reference interpreter: raise AssertionError if a run contradicts a proved fact."""

from collections import Counter
from functools import lru_cache

from support.drivers.engines import make_random_graph

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.interpreter.reference import ReferenceInterpreter, TrapSignal
from spacebound.machine.ir.frame_layout import ProgramLayout, evaluate_range
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.size_binding import bind_parameters
from spacebound.machine.sizes.expressions import evaluate_size, sqrt
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker import measures
from spacebound.proof.checker.ranges import find_unproved_conditions
from spacebound.proof.inference.strategy import StagedSearch
from spacebound.proof.inference.survival import survival


@lru_cache(maxsize=4)
def get_call_facts(program):
    return measures.derive_call_facts(program, build_algebra(program), StagedSearch)


@lru_cache(maxsize=4)
def get_unproved_locations(program):
    """Return the source locations of the unproved ranges and asserts, and their necessary precondition."""
    conditions = find_unproved_conditions(program, StagedSearch)
    locations = (
        {condition.instruction.location for condition, _ in conditions if bool(condition.goal) == is_range_check}
        for is_range_check in (True, False)
    )
    return *locations, survival(program, conditions).condition


class _CheckingInterpreter(ReferenceInterpreter):
    def __init__(self, layout, graph, settings, coverage):
        super().__init__(layout, graph, settings)
        self.globals_on_entry = {}
        self.call_facts, self.coverage = get_call_facts(layout.program), coverage
        self.unproved_ranges, self.unproved_asserts, self.necessary_precondition = get_unproved_locations(
            layout.program
        )

    def execute_step(self):
        frame, instruction = self.layout.code[self.pc]
        instruction_index, caller, depth = self.pc - frame.start_address, self._top_frame, self.depth
        try:
            super().execute_step()
        except TrapSignal as signal:
            self.check_trap(signal.trap)
            raise
        if instruction.operands == ("gate",):
            self.try_probe()
        elif self.depth > depth:
            self.globals_on_entry[self.depth] = {
                name: value for name, value in self._globals.items() if isinstance(value, int)
            }
            self.check_call(self.call_facts[frame.function.name, instruction_index], caller)

    def try_probe(self):
        """Execute the probe as if the coin `gate` were 1, then restore `pc` and continue with `gate` = 0."""
        probe_address = self.pc
        self.pc += 1
        self.coverage["proved probes"] += self.layout.code[self.pc][1].location not in self.unproved_ranges
        try:
            super().execute_step()
        except TrapSignal as signal:
            self.check_trap(signal.trap)
        self.pc = probe_address
        self.write_register("gate", 0)

    def check_trap(self, trap):
        if trap.fault.kind == "assert":
            self.coverage["failed asserts"] += 1
            assert self.layout.code[trap.stack[-1]][1].location in self.unproved_asserts
        if trap.fault.kind in ("overflow", "index", "division"):
            self.coverage["traps"] += 1
            location = self.layout.code[trap.stack[-1]][1].location
            assert location in self.unproved_ranges, (
                f"{location} is proved, but at {self.layout.sizes}: {trap.format_message()}"
            )

    def check_call(self, fact, caller):
        assert fact.is_reachable
        caller_value = self.evaluate_measure(caller, fact.caller_measure, fact.measure_change)
        callee_value = self.evaluate_measure(self._top_frame, fact.callee_measure, fact.measure_change)
        if fact.measure_change:
            self.coverage[fact.measure_change] += 1
            assert caller_value - callee_value >= (fact.measure_change == "lowers"), (fact, caller_value, callee_value)
        if rate := fact.shrink_rate:
            self.coverage["shrinks"] += 1
            details = fact, caller_value, callee_value
            assert rate.divisor * callee_value <= (rate.divisor - 1) * caller_value + rate.slack, details
            assert rate.root_shift is None or callee_value <= 2**rate.root_shift * sqrt(caller_value), details

    def evaluate_measure(self, frame, measure_range, is_required):
        if not measure_range and not is_required:
            return None
        function, sizes = frame.frame_layout.function, self.layout.sizes
        arguments = {
            argument.name: frame.values[argument.name] for argument in function.arguments if not argument.index_range
        }
        arguments |= self.globals_on_entry[self.depth if frame is self._top_frame else self.depth - 1]
        value = evaluate_size(function.measure, {**sizes, **arguments})
        if measure_range:
            bounds = evaluate_range(measure_range, sizes)
            assert bounds.lo <= value <= bounds.hi, (function.name, value, str(measure_range), sizes)
        return value


def check_proofs_on_run(program, graph, params, max_steps=1500):
    """Check one run, and return counts of the facts that it exercised: none if `program` rejects the sizes."""
    coverage = Counter()
    try:
        input_sizes = {name: size.compute_value(graph) for name, size in get_input_model(program.input).sizes.items()}
        layout = ProgramLayout(program, bind_parameters(program, input_sizes, params))
    except SpaceboundError:
        return coverage
    interpreter = _CheckingInterpreter(layout, graph, Settings(max_steps=max_steps), coverage)
    outcome = interpreter.run_to_completion()
    peak_bits = outcome.peak.bits
    precondition = interpreter.necessary_precondition
    if not outcome.trap and precondition != 1:
        assert evaluate_size(precondition, layout.sizes), (str(precondition), layout.sizes)
        coverage["necessary preconditions"] += 1
    if (bound := compute_space_bound(program).evaluate_bits(layout.sizes)) is not None:
        assert peak_bits <= bound, (peak_bits, bound, layout.sizes)
        coverage["bounds"] += 1
    return coverage


SMALL_GRAPHS = ((1, 0), (2, 1), (3, 0), (5, 1), (8, 0.5))


def check_proofs_on_runs(program, graphs=SMALL_GRAPHS, max_steps=1500):
    """Call `check_proofs_on_run` for each `(n, density)` of `graphs`, with `k` at 1, the midpoint and `n`."""
    coverage = Counter()
    for n, density in graphs:
        for k in {1, (n + 1) // 2, n}:
            graph = make_random_graph(n, k, density, directed=n % 8 == 0)
            coverage += check_proofs_on_run(program, graph, {"k": k}, max_steps)
    return coverage
