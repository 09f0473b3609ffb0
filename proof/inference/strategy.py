"""The order of work on one function, from quickest to strongest. A proof stops at the first stage that settles it."""

from collections.abc import Container, Iterator

from spacebound.machine.sizes.expressions import Apply
from spacebound.machine.sizes.polynomials import Polynomial, make_atom
from spacebound.proof.checker.array_invariants import run_array_houdini
from spacebound.proof.checker.paths import ArrayInvariant, PathPoint, get_symbols
from spacebound.proof.checker.prover import Backend, Prover
from spacebound.proof.inference.cell_laws import CellLaws
from spacebound.proof.inference.estimates import Estimates
from spacebound.proof.inference.invariants import Invariants


class StagedSearch:
    def __init__(self, prover: Prover) -> None:
        self.prover, self.paths, self.estimates = prover, prover.paths, Estimates(prover)

    def propose_bounds(
        self, term: Polynomial, side: int, point: PathPoint, keep: Container[str] = ()
    ) -> list[Polynomial]:
        return self.estimates.bounds(term, side, point, keep.__contains__)

    def run_stages(self) -> Iterator[Backend]:
        yield Backend.ELIMINATION
        invariants = Invariants(self.prover, self.estimates)
        self._project_branches()
        self._summarise_joins()
        invariants.find_limits(Backend.ELIMINATION)
        invariants.find_totals(Backend.ELIMINATION)
        self._use_remainders()
        yield Backend.ELIMINATION
        yield Backend.ELIMINATION_AND_SMT
        if invariants.loops:
            invariants.find_limits(Backend.SMT_FOR_CANDIDATE)
            self._project_branches()
            invariants.find_totals(Backend.ELIMINATION | Backend.SMT_FOR_CANDIDATE)
            invariants.find_series(Backend.ELIMINATION)
            invariants.find_relations(Backend.SMT_FOR_CANDIDATE)
            self._project_on_counters()
            yield Backend.ELIMINATION_AND_SMT
        laws = CellLaws(self.prover, invariants)
        for find in (laws.find_marks, laws.find_ceilings, laws.find_gains, laws.find_shapes) if laws.changed else ():
            find()
            yield Backend.ELIMINATION_AND_SMT
        if any(each.goal for each in self.prover.pending_conditions) and (alternatives := invariants.alternatives()):
            run_array_houdini(self.prover, [(loop, ArrayInvariant(clause, [])) for loop, clause in alternatives])
            yield Backend.ELIMINATION_AND_SMT

    def _project_branches(self) -> None:
        """What each branch says of the sizes: `u < n`, for a vertex u, means that n is at least 2."""
        for point, test in self._tests():
            assert point.parent
            for most in self.propose_bounds(test, -1, point.parent):
                if len(most.atoms) == 1 and not self.prover.prove_clause((most,), point):
                    self.prover.learn_lemma(most, point, via=test)

    def _project_on_counters(self) -> None:
        """What each branch says of the outer loops' counters: `v < n`, for a v above u, means that u < n - 1."""
        counters = {symbol for loop in self.paths.loops for symbol in loop.steps}
        for point, test in self._tests():
            assert point.parent
            for most in (
                self.propose_bounds(test, -1, point.parent, counters - get_symbols(test))
                if get_symbols(test) <= counters
                else ()
            ):
                if get_symbols(most) and not self.prover.prove_clause((most,), point):
                    self.prover.learn_lemma(most, point, via=test)

    def _use_remainders(self) -> None:
        """A value of at most `k * (n // (k + 1))` leaves as much room below n as the division's remainder, or more."""
        for check in (each for each in self.prover.pending_conditions if each.side):
            for reach in self.propose_bounds(check.value.term, check.side, check.point_before):
                for quotient in (each for each in reach.atoms if isinstance(each, Apply) and each.op == "//"):
                    dividend, divisor = map(self.prover.algebra.to_polynomial, quotient.operands)
                    self.prover.learn_lemma(
                        check.goal[0], check.point_before, via=dividend - divisor * make_atom(quotient)
                    )

    def _tests(self) -> list[tuple[PathPoint, Polynomial]]:
        branches = (point for point in self.paths.points if point.is_branch)
        return [
            (each, clause[0])
            for each in branches
            for clause in each.facts
            if len(clause) == 1 and get_symbols(clause[0])
        ]

    def _summarise_joins(self) -> None:
        """Bounds on each merged symbol by values from before the paths split, unless a loop lies between.

        They name no other summarised symbol, so a long chain of branches is one step for the prover.
        """
        ages, summarised = self.paths.definition_indices, self.estimates.summarised
        loop_ages = [ages[symbol] for loop in self.paths.loops for symbol in loop.initial_values]
        for symbol, join in self.paths.joins.items():
            assert join.parent

            def is_base(each: str, age: int = join.parent.definition_index) -> bool:
                return ages[each] < age and each not in summarised

            if any(join.parent.definition_index <= age < join.definition_index for age in loop_ages):
                continue
            ends = {side: self.estimates.bounds(make_atom(symbol), side, join, is_base) for side in (1, -1)}
            if all(ends.values()):
                margins = [(make_atom(symbol) - end) * side for side, found in ends.items() for end in reversed(found)]
                learnt = [self.prover.learn_lemma(margin, join) for margin in margins]
                if any(learnt):
                    summarised.add(symbol)
