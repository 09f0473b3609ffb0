"""Interval analysis with endpoints over the sizes, by the arithmetic that the compiler uses to infer ranges.

    a * b + 1,  with a and b in 0..n,    lies in    1..n * n + 1

It discharges most checks on `let` variables and temporaries, however large the exact term is. That includes
the accumulator of a `sum`, which is bounded by the iteration count times the range of a term.
"""

from contextlib import suppress

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.algebra import MONOTONE_FUNCTIONS
from spacebound.machine.sizes.expressions import apply
from spacebound.machine.sizes.intervals import IntervalArithmetic, make_singleton
from spacebound.proof.checker.paths import (
    LoopPhi,
    LoopRecord,
    PathPoint,
    SymbolicValue,
    VerificationCondition,
    get_symbols,
)
from spacebound.proof.checker.prover import Prover

_MAX_DEPTH = 100


class IntervalAnalysis:
    def __init__(self, prover: Prover) -> None:
        self.prover, self.algebra = prover, prover.algebra
        self.intervals = IntervalArithmetic(self.algebra)
        self._interval_cache: dict[SymbolicValue, Range | None] = {}
        self._difference_cache: dict[tuple[SymbolicValue, SymbolicValue], Range | None] = {}
        self._phis = {phi.value: (loop, phi) for loop in prover.paths.loops for phi in loop.phis.values()}

    def prove_condition(self, check: VerificationCondition) -> bool:
        if not check.side:
            return False
        limit, value = check.limit, check.value

        def is_within_limit(interval: Range | None) -> bool:
            return interval is not None and self.algebra.prove_at_most(
                *((limit, interval.lo) if check.side > 0 else (interval.hi, limit))
            )

        return is_within_limit(value.interval) or is_within_limit(
            self._compute_interval(value, check.point_before, _MAX_DEPTH)
        )

    def _compute_interval(self, value: SymbolicValue, point: PathPoint, depth: int) -> Range | None:
        if not get_symbols(value.term) and self.prover.is_total(value.term):
            return make_singleton(value.term.to_size())
        if not value.is_refinable or depth <= 0:
            return value.interval
        if value not in self._interval_cache:
            # This placeholder ends the recursion for a value that depends on itself through a loop.
            self._interval_cache[value] = None
            with suppress(LimitError):
                self._interval_cache[value] = self._derive_interval(value, depth - 1)
        derived = self._interval_cache[value]
        if derived and value.op != "phi":
            return derived
        # The branch conditions may narrow a phi, as they do for `min` and `abs`.
        lo, hi = (self.prover.find_bound(value.term, side, point) for side in (1, -1))
        if not (interval := derived or value.interval):
            return None if lo is None or hi is None else Range(lo, hi)
        return Range(
            interval.lo if lo is None else self.algebra.simplify_max(interval.lo, lo),
            interval.hi if hi is None else self.algebra.simplify_min(interval.hi, hi),
        )

    def _derive_interval(self, value: SymbolicValue, depth: int) -> Range | None:
        if value in self._phis:
            loop, phi = self._phis[value]
            accumulated = self._bound_accumulation(loop, phi, depth)
            initial = accumulated and self._compute_interval(phi.on_entry, loop.entry, depth)
            return self.intervals.add(initial, accumulated) if initial and accumulated else None
        if value.point is None:
            return None
        if value.op == "phi":
            return self._bound_phi(value, value.point, depth)
        operands = [self._compute_interval(operand, value.point, depth) for operand in value.operands]
        return self._apply_operation(value, *filter(None, operands)) if all(operands) else None

    def _bound_phi(self, value: SymbolicValue, join: PathPoint, depth: int) -> Range | None:
        """The hull of the incoming values, narrowed by each that bounds `value` on every path, as in `min(a, b)`."""
        incoming = [
            self._compute_interval(operand, predecessor, depth)
            for operand, (predecessor, _) in zip(value.operands, join.incoming_edges, strict=True)
        ]
        if not all(incoming):
            return None
        hull = self.intervals.join_ranges(*filter(None, incoming))
        lo, hi = hull.lo, hull.hi
        for operand in value.operands:
            source = operand.operands[0] if operand.op == "move" else operand
            if (
                source.point
                and source.point.is_ancestor_of(join)
                and (interval := self._compute_interval(source, join, depth))
            ):
                if self.prover.prove_clause((value.term - source.term,), join):
                    lo = self.algebra.simplify_max(lo, interval.lo)
                if self.prover.prove_clause((source.term - value.term,), join):
                    hi = self.algebra.simplify_min(hi, interval.hi)
        return Range(lo, hi)

    def _bound_accumulation(self, loop: LoopRecord, phi: LoopPhi, depth: int) -> Range | None:
        """The range of `phi.value - phi.on_entry`: the completed iterations times what each adds."""
        counter = (
            loop.phis[min(loop.steps, key=self.prover.paths.definition_indices.__getitem__)] if loop.steps else phi
        )
        if counter is phi or phi.on_back_edge is None:
            return None
        increment = self._bound_difference(phi.on_back_edge, phi.value, depth)
        counter_range = increment and self._compute_interval(counter.value, loop.header, depth)
        if not (increment and counter_range):
            return None
        # The counter has a distinct value in each iteration.
        completed = apply("-", apply("max", apply("+", apply("-", counter_range.hi, counter_range.lo), 1), 0), 1)
        increment = self.intervals.join_ranges(increment, make_singleton(0))
        return self.intervals.make_range(apply("*", completed, increment.lo), apply("*", completed, increment.hi))

    def _bound_difference(self, value: SymbolicValue, base: SymbolicValue, depth: int) -> Range | None:
        """The range of `value - base`, if `value` is `base` with terms added to it."""
        if value is base or depth <= 0:
            return make_singleton(0) if value is base else None
        if (value, base) not in self._difference_cache:
            self._difference_cache[value, base] = self._derive_difference(value, base, depth)
        return self._difference_cache[value, base]

    def _derive_difference(self, value: SymbolicValue, base: SymbolicValue, depth: int) -> Range | None:
        if value.op in ("move", "phi"):
            differences = [self._bound_difference(operand, base, depth - 1) for operand in value.operands]
            return self.intervals.join_ranges(*filter(None, differences)) if all(differences) else None
        if value.op == "add" and value.point:
            difference = self._bound_difference(value.operands[0], base, depth - 1)
            increment = difference and self._compute_interval(value.operands[1], value.point, depth - 1)
        elif value in self._phis:
            difference = self._bound_difference(self._phis[value][1].on_entry, base, depth - 1)
            increment = difference and self._bound_accumulation(*self._phis[value], depth - 1)
        else:
            return None
        return self.intervals.add(difference, increment) if difference and increment else None

    def _apply_operation(self, value: SymbolicValue, *operand_ranges: Range) -> Range:
        if value.op == "move":
            return operand_ranges[0]
        if value.op in MONOTONE_FUNCTIONS:
            return self.intervals.apply_monotone(value.op, *operand_ranges)
        if value.op == "power":
            return self.intervals.power(*operand_ranges)
        if value.op == "mul" and value.operands[0].term == value.operands[1].term:
            return self.intervals.square(operand_ranges[0])
        return self.intervals.apply_opcode(str(value.op), *operand_ranges)
