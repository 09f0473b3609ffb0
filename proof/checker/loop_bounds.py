"""Loop bounds from ranking functions and amortized analysis. Each proposed bound is proved before it is used.

while i < n: i += 1    with i from 0 and the ranking function n - i:    the header runs at most n + 1 times
"""

from collections.abc import Mapping
from typing import Literal

import attrs

from spacebound.machine.sizes.expressions import apply, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom, make_constant
from spacebound.proof.checker.counts import BIT_LENGTH, FORMULA_VARIABLE, Count, derive_count
from spacebound.proof.checker.paths import LoopRecord, PathPoint, get_symbols
from spacebound.proof.checker.prover import Backend, Prover


@attrs.frozen
class RankingFunction:
    """A `value` that is at least 1 (0 if it "rises") at the start of each iteration that reaches the back edge.

    It "falls" or "rises" by `step`, "shrinks" by the fraction 1 / (step + 1), or "grows" by the fraction 1 / step.
    """

    value: Polynomial
    change: Literal["falls", "rises", "shrinks", "grows"] = "falls"
    step: Polynomial = attrs.Factory(lambda: make_constant(1))


@attrs.frozen
class AmortizedBound:
    """Bounds an inner loop's total iterations by `initial_potential` plus `potential_increment` per outer iteration."""

    initial_potential: Count
    potential_increment: int


class LoopBounds:
    """The loop bounds of one function, keyed by header block. `header_counts` are executions per entry of the loop."""

    def __init__(self, prover: Prover, parent_headers: Mapping[int, int]) -> None:
        self.prover, self.parent_headers = prover, parent_headers
        self.loops = {loop.header_block: loop for loop in prover.paths.loops if loop.back_edge}
        self.header_counts: dict[int, Count] = {}
        self.amortized_bounds: dict[int, AmortizedBound] = {}

    def substitute_values(self, value: Polynomial, values: Mapping[str, Polynomial]) -> Polynomial:
        return self.prover.algebra.to_polynomial(
            substitute_names(value.to_size(), {name: term.to_size() for name, term in values.items()})
        )

    def _is_well_defined(self, value: Polynomial, loop: LoopRecord) -> bool:
        """Whether `value` is the same at the end of one iteration of `loop` and at the start of the next."""
        outer_symbols = get_symbols(value).difference(loop.initial_values)
        return (
            bool(loop.initial_values)
            and all(self.prover.is_loop_invariant(symbol, loop) for symbol in outer_symbols)
            and self.prover.is_total(value)
        )

    def is_valid_ranking(self, loop: LoopRecord, ranking: RankingFunction, backends: Backend) -> bool:
        assert loop.back_edge
        before, step = ranking.value, ranking.step
        if not self._is_well_defined(before, loop) or get_symbols(step) or not self.prover.is_total(step):
            return False
        after = self.substitute_values(before, loop.next_values)
        margins = {
            "falls": before - after - step,
            "rises": after - before - step,
            "shrinks": before * step - after * (step + 1),
            "grows": after * step - before * (step + 1),
        }
        goals = (margins[ranking.change], before if ranking.change == "rises" else before - 1)
        is_step_positive = self.prover.algebra.prove_at_most(1, step.to_size())
        return is_step_positive and all(self.prover.prove_clause((goal,), loop.back_edge, backends) for goal in goals)

    def try_ranking(self, loop: LoopRecord, ranking: RankingFunction, backends: Backend) -> bool:
        """Record a header count, which is 1 more than the back edges taken, if `ranking` is valid and bounded."""
        assert loop.back_edge
        if not self.is_valid_ranking(loop, ranking, backends):
            return False
        value, step = ranking.value, ranking.step.to_size()
        initial = self.substitute_values(value, loop.initial_values)
        # `step` iterations at least halve a value that shrinks, or double one that grows.
        iterations, max_term, point = {
            "falls": (apply("//", apply("+", FORMULA_VARIABLE, apply("-", step, 1)), step), initial, loop.entry),
            "rises": (apply("+", apply("sqrt", FORMULA_VARIABLE), 1), value * value, loop.back_edge),
            "shrinks": (apply("*", step, BIT_LENGTH), initial, loop.entry),
            "grows": (apply("*", step, BIT_LENGTH), value, loop.back_edge),
        }[ranking.change]
        if not (count := derive_count(self.prover, apply("+", iterations, 1), max_term, point, backends)):
            return False
        if (previous := self.header_counts.get(loop.header_block)) and previous.upper_bound and count.upper_bound:
            upper_bound = self.prover.algebra.simplify_min(previous.upper_bound, count.upper_bound)
            count = attrs.evolve(count if count.term else previous, upper_bound=upper_bound)
        self.header_counts[loop.header_block] = count
        return True

    def try_amortized_bound(
        self, loop: LoopRecord, value: Polynomial, potential: Polynomial, increment: int, backends: Backend
    ) -> bool:
        """Record an amortized bound if `value` ranks `loop` and the outer loop's `potential` covers its decrease."""
        outer = self.loops[self.parent_headers[loop.header_block]]
        assert outer.back_edge
        if increment < 1 or not self._is_well_defined(potential, outer):
            return False
        if not self.is_valid_ranking(loop, RankingFunction(value), backends):
            return False
        decrease = self._compute_potential_decrease(
            loop, self.substitute_values(value, loop.initial_values) - value, outer.back_edge, outer.header, {}
        )
        goals = (
            (potential + increment - decrease - self.substitute_values(potential, outer.next_values), outer.back_edge),
            (potential, outer.header),
        )
        if not all(self.prover.prove_clause((goal,), point, backends) for goal, point in goals):
            return False
        entry_potential = self.substitute_values(potential, outer.initial_values)
        if initial_potential := derive_count(self.prover, FORMULA_VARIABLE, entry_potential, outer.entry, backends):
            self.amortized_bounds[loop.header_block] = AmortizedBound(initial_potential, increment)
        return bool(initial_potential)

    def _compute_potential_decrease(
        self,
        loop: LoopRecord,
        decrease: Polynomial,
        point: PathPoint,
        start: PathPoint,
        cache: dict[PathPoint, Polynomial],
    ) -> Polynomial:
        """Return a term that equals `decrease` if the path from `start` to `point` enters `loop`, and 0 otherwise."""
        if loop.header.is_ancestor_of(point):
            return decrease
        for join in (ancestor for ancestor in point.list_ancestors(stop=start) if ancestor.incoming_edges):
            if join not in cache:
                values = [
                    self._compute_potential_decrease(loop, decrease, predecessor, start, cache)
                    for predecessor, _ in join.incoming_edges
                ]
                cache[join] = ZERO
                if any(value != ZERO for value in values):
                    symbol = self.prover.paths.new_symbol("spent")
                    self.prover.paths.joins[symbol], cache[join] = join, make_atom(symbol)
                    for (_, phi_values), value in zip(join.incoming_edges, values, strict=True):
                        phi_values[symbol] = value
            if cache[join] != ZERO:
                return cache[join]
        return ZERO
