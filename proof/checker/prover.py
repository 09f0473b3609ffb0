"""The prover for one function. It verifies each lemma, invariant and bound that inference proposes before using it."""

import enum
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Protocol

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.program import Function
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import (
    Clause,
    convert_to_cnf,
    iter_definedness_conditions,
    make_disjunction,
    negate_literal,
)
from spacebound.machine.sizes.expressions import Size, apply, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom
from spacebound.proof.checker.execution import execute_symbolically
from spacebound.proof.checker.facts import PathFacts
from spacebound.proof.checker.paths import LoopRecord, PathPoint, Paths, VerificationCondition, get_symbols
from spacebound.proof.checker.smt import SmtEncoder
from spacebound.proof.checker.solver import Solver


class Backend(enum.Flag):
    """The provers to try: elimination, and z3 with one of two query budgets."""

    ELIMINATION = enum.auto()
    SMT_FOR_CLAIM = enum.auto()
    SMT_FOR_CANDIDATE = enum.auto()
    ELIMINATION_AND_SMT = ELIMINATION | SMT_FOR_CLAIM


# The z3 query budgets per function. A long query counts as several.
MAX_SOLVER_QUERIES = {Backend.SMT_FOR_CLAIM: 150, Backend.SMT_FOR_CANDIDATE: 100}
MAX_BATCHES = 300
_CHARACTERS_PER_QUERY = 25_000
_MAX_CHECKED_BRANCHES = 8


class InferenceEngine(Protocol):
    def run_stages(self) -> Iterator[Backend]:
        """Add facts to the prover in stages. After each stage, yield the backends to try on the pending conditions."""

    def propose_bounds(
        self, term: Polynomial, side: int, point: PathPoint, keep: Container[str] = ()
    ) -> list[Polynomial]:
        """Propose lower (`side` 1) or upper (-1) bounds on `term`, over the sizes and the symbols in `keep`."""


type InferenceFactory = Callable[[Prover], InferenceEngine]


class Prover:
    def __init__(
        self,
        analysis: ProgramAnalysis,
        function: Function,
        algebra: Algebra,
        solver: Solver,
        inference_factory: InferenceFactory,
        paths: Paths | None = None,
    ) -> None:
        self.function, self.algebra = function, algebra
        self.paths = paths or execute_symbolically(analysis, function, algebra)
        self.facts = PathFacts(self.paths, algebra)
        self._encoder = SmtEncoder(algebra, solver)
        self._remaining_queries = dict(MAX_SOLVER_QUERIES)
        self._remaining_batches = MAX_BATCHES
        # The conditions that are not proved yet, which direct the inference.
        self.pending_conditions: list[VerificationCondition] = []
        self.inference = inference_factory(self)

    def prove_clause(self, goal: Clause, point: PathPoint, backends: Backend = Backend.ELIMINATION) -> bool:
        if any(literal.value is not None and literal.value >= 0 for literal in goal):
            return True
        if Backend.ELIMINATION in backends and self.facts.prove_clause(goal, point):
            return True
        smt_backend = backends & ~Backend.ELIMINATION
        is_false_candidate = smt_backend is Backend.SMT_FOR_CANDIDATE and not any(literal.atoms for literal in goal)
        if is_false_candidate or self._remaining_queries.get(smt_backend, 0) <= 0:
            return False
        proved, query_length = self._encoder.prove_clause(
            goal, point, smt_backend is Backend.SMT_FOR_CLAIM and self._remaining_batches > 0
        )
        self._remaining_queries[smt_backend] -= 1 + query_length // _CHARACTERS_PER_QUERY
        return proved

    def find_unproved(self, goals: list[Clause], point: PathPoint) -> set[int]:
        """Return the indices of the `goals` that z3 does not prove at `point`, using one batch query."""
        if not goals or self._remaining_batches <= 0:
            return set(range(len(goals)))
        unproved, query_length = self._encoder.find_unproved(goals, point)
        self._remaining_batches -= 1 + query_length // _CHARACTERS_PER_QUERY
        if unproved is None:
            self._remaining_batches -= MAX_BATCHES // 3
            return set(range(len(goals)))
        return unproved

    def is_unreachable(self, point: PathPoint) -> bool:
        """Whether one of the last `_MAX_CHECKED_BRANCHES` branches before `point` is provably never taken."""
        branches = [ancestor for ancestor in point.list_ancestors() if ancestor.is_branch][:_MAX_CHECKED_BRANCHES]
        return any(
            all(self.prove_clause((negate_literal(literal),), branch.parent) for literal in clause)
            for branch in branches
            for clause in branch.facts
            if branch.parent
        )

    def is_total(self, term: Polynomial) -> bool:
        """Whether `term` is defined everywhere, so that it may be used outside the path that computed it."""
        conditions = (condition for atom in term.atoms for condition in iter_definedness_conditions(atom))
        clauses = (
            clause for condition in conditions for clause in convert_to_cnf(self.algebra.to_polynomial, condition)
        )
        return all(any(self.algebra.prove_nonnegative(literal.to_size()) for literal in clause) for clause in clauses)

    def assume_passed(self, check: VerificationCondition) -> None:
        """Assume `check` after it, proved or not, because the machine stops a run that fails it."""
        for clause in make_disjunction(check.goal):
            if clause not in check.point_after.facts:
                self.facts.assume_clause(check.point_after, clause)

    def learn_lemma(self, literal: Polynomial, point: PathPoint, via: Polynomial = ZERO) -> bool:
        """Add `literal >= 0` to the facts at `point` if `literal >= via >= 0` is proved; return whether it is."""
        proved = self.is_total(literal) and self.is_total(via)
        proved = proved and self.prove_clause((via,), point) and self.prove_clause((literal - via,), point)
        for clause in make_disjunction([literal]) if proved else ():
            self.facts.assume_clause(point, clause)
        return proved

    def find_bound(
        self, term: Polynomial, side: int, point: PathPoint, backends: Backend = Backend.ELIMINATION
    ) -> Size | None:
        """Return the tightest lower (`side` 1) or upper (-1) bound over the sizes that is proposed and proved."""
        proposed = [
            bound
            for bound in self.inference.propose_bounds(term, side, point)
            if not get_symbols(bound) and self.is_total(bound)
        ]
        proved = [bound.to_size() for bound in proposed if self.prove_clause(((term - bound) * side,), point)]
        proved = proved or [
            bound.to_size() for bound in proposed if self.prove_clause(((term - bound) * side,), point, backends)
        ]
        return self.algebra.simplify_size(apply("max" if side > 0 else "min", *proved)) if proved else None

    def is_loop_invariant(self, symbol: str, loop: LoopRecord) -> bool:
        """Whether `symbol` is defined before `loop`, and so is constant while it runs."""
        return all(
            self.paths.definition_indices[symbol] < self.paths.definition_indices[loop_symbol]
            for loop_symbol in loop.initial_values
        )

    def may_be_invariant(self, loop: LoopRecord, candidate: Polynomial) -> bool:
        """Whether `candidate` is new and total, and has symbols of `loop` and otherwise only loop-invariant ones."""
        outer_symbols = get_symbols(candidate).difference(loop.initial_values)
        is_new = outer_symbols != get_symbols(candidate) and (candidate,) not in loop.header.facts
        return (
            is_new
            and all(self.is_loop_invariant(symbol, loop) for symbol in outer_symbols)
            and self.is_total(candidate)
        )

    def run_houdini(self, candidates: Iterable[tuple[LoopRecord, Polynomial]], backends: Backend) -> None:
        """Add the largest provably inductive subset of `candidates` to the facts at their loop headers (Houdini).

        All are assumed at once, and those not proved on entry and on the back edge are dropped, until a fixpoint.
        """
        assumed = [(loop, candidate) for loop, candidate in candidates if self.may_be_invariant(loop, candidate)]
        for loop, candidate in reversed(assumed):
            self.facts.assume_clause(loop.header, (candidate,))
        # A failing candidate is a false assumption until it is dropped, so the last pass must drop nothing.
        dropped = True
        while dropped:
            dropped = False
            for loop, candidate in list(assumed):
                edges = [
                    (loop.initial_values, loop.entry),
                    *([(loop.next_values, loop.back_edge)] if loop.back_edge else []),
                ]
                if not all(
                    self.prove_clause((self._substitute_values(candidate, values),), point, backends)
                    for values, point in edges
                ):
                    self.facts.retract_clause(loop.header, (candidate,))
                    assumed.remove((loop, candidate))
                    dropped = True

    def _substitute_values(self, candidate: Polynomial, values: Mapping[str, Polynomial]) -> Polynomial:
        if all(isinstance(atom, str) or get_symbols(make_atom(atom)).isdisjoint(values) for atom in candidate.atoms):
            return candidate.substitute_names(values)
        return self.algebra.to_polynomial(
            substitute_names(candidate.to_size(), {symbol: term.to_size() for symbol, term in values.items()})
        )
