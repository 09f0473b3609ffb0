"""A prover of `polynomial >= 0` by variable elimination in the style of Fourier-Motzkin. It is sound but incomplete.

    claim 2*n - k - 1,  fact n - k >= 0        eliminate k: n - 1
    claim n - 1,        fact n - 1 >= 0        eliminate n: 0, which is nonnegative

Each step replaces one atom by a bound from a fact, or splits into cases, until a constant remains. A subclass supplies
the facts: `Algebra` those about the sizes, and the range proofs those along a path. Work is limited by fuel, never by
time. An instance holds the state of a search, so none is shared between calls of the API.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from math import comb

from spacebound.machine.sizes.clauses import Clause, negate_literal, tighten_literal
from spacebound.machine.sizes.expressions import Apply, Size
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom, make_constant

MAX_TERMS = 64
MAX_POWER = 16
_TERMS_PER_FUEL = 12
_ONE = make_constant(1)

# The program point of a claim. It is opaque to `EliminationProver`: only a subclass interprets it.
type ProofContext = tuple[Hashable, ...]


class EliminationProver(ABC):
    def __init__(self) -> None:
        self.fuel = 0
        self._verdict_cache: dict[tuple[Polynomial, ProofContext], bool] = {}

    @abstractmethod
    def to_polynomial(self, size: Size) -> Polynomial: ...

    @abstractmethod
    def iter_facts(self, variable: Size, term: Polynomial, where: ProofContext) -> Iterable[Clause]:
        """Yield clauses that hold in the context `where`, and may bound the atom `variable` of `term`."""

    @abstractmethod
    def select_pivots(self, claim: Polynomial) -> list[Size]:
        """Return the atoms of `claim` to try to eliminate, best first."""

    def split_cases(
        self, term: Polynomial, variable: Size, where: ProofContext
    ) -> list[tuple[Polynomial, ProofContext]]:
        """Return cases, each a polynomial and its context, such that `term` equals one of them; or [] for no split."""
        if isinstance(variable, Apply) and variable.op in ("min", "max"):
            return [
                (term.divide_by_linear(variable, self.to_polynomial(operand))[1], where)
                for operand in variable.operands
            ]
        return []

    def consume_fuel(self, term: Polynomial, depth: int) -> bool:
        """Consume one unit of fuel, and return whether fuel remains and `depth` and `term` are within their limits."""
        self.fuel -= 1
        return self.fuel >= 0 and depth > 0 and len(term.terms) <= MAX_TERMS

    def prove_literal(self, claim: Polynomial, where: ProofContext, depth: int) -> bool:
        if claim.value is not None:
            return claim.value >= 0
        claim = tighten_literal(claim)
        if (claim, where) in self._verdict_cache:
            return self._verdict_cache[claim, where]
        if not self.consume_fuel(claim, depth):
            return False
        # Break cycles: a recursive query for the same claim gets False.
        self._verdict_cache[claim, where] = False
        verdict = self._verdict_cache[claim, where] = self._search_proof(claim, where, depth - 1)
        if not verdict and self.fuel < 0:
            del self._verdict_cache[claim, where]
        return verdict

    def _search_proof(self, claim: Polynomial, where: ProofContext, depth: int) -> bool:
        return any(self._prove_by_eliminating(claim, pivot, where, depth) for pivot in self.select_pivots(claim))

    def _prove_by_eliminating(self, claim: Polynomial, variable: Size, where: ProofContext, depth: int) -> bool:
        powers = _collect_by_power(claim, variable)
        if max(powers) > MAX_POWER:
            return all(self.prove_literal(subgoal, where, depth) for subgoal in (*powers.values(), make_atom(variable)))
        for scale, remainder in self.iter_reductions(claim, variable, where, depth):
            # The claim is an integer, so it suffices to prove that it exceeds -1.
            if self.prove_literal(remainder + (scale - 1), where, depth):
                return True
        cases = self.split_cases(claim, variable, where)
        return bool(cases) and all(self.prove_literal(case, case_context, depth) for case, case_context in cases)

    def iter_reductions(
        self, term: Polynomial, variable: Size, where: ProofContext, depth: int
    ) -> Iterator[tuple[Polynomial, Polynomial]]:
        """Yield pairs `(scale, remainder)` with `scale > 0` and `remainder <= scale * term`, eliminating `variable`."""
        degree = max(_collect_by_power(term, variable))
        for clause in self.iter_facts(variable, term, where):
            for literal in clause:
                if self.fuel < 0:
                    return
                # A power of the bound is expanded in each term, and large results use more fuel.
                expanded_terms = comb(degree + max(len(literal.terms) - 2, 0), degree)
                if expanded_terms <= MAX_TERMS and (reduction := _reduce_by_fact(term, variable, literal)):
                    self.fuel -= expanded_terms * len(term.terms) // _TERMS_PER_FUEL
                    scale, slope, remainder = reduction
                    premises = (negate_literal(other) for other in clause if other is not literal)
                    if all(self.prove_literal(condition, where, depth) for condition in (slope, scale - 1, *premises)):
                        yield scale, remainder


_collect_by_power = lru_cache(maxsize=2**12)(Polynomial.collect_by_power)


@lru_cache(maxsize=2**13)
def _reduce_by_fact(
    term: Polynomial, variable: Size, fact: Polynomial
) -> tuple[Polynomial, Polynomial, Polynomial] | None:
    """Return `(scale, slope, remainder)` such that `scale * term == slope * fact + remainder`, or None.

    `remainder` does not contain `variable`.
    """
    term_powers, fact_powers = _collect_by_power(term, variable), _collect_by_power(fact, variable)
    if max(fact_powers) == 0:
        return None
    factor = fact_powers[1].value if max(fact_powers) == 1 else None
    fact_offset = fact_powers.get(0, ZERO)
    if factor is None and variable not in (term - fact).atoms:
        return _ONE, _ONE, term - fact
    if max(term_powers) == max(fact_powers) == 1 and (leading := factor or term_powers[1].value):
        scale, slope = (fact_powers[1], term_powers[1]) if leading > 0 else (-fact_powers[1], -term_powers[1])
        is_slope_negative = slope.value is not None and slope.value < 0
        return None if is_slope_negative else (scale, slope, term_powers.get(0, ZERO) * scale - slope * fact_offset)
    if factor in (1, -1):
        slope, remainder = term.divide_by_linear(variable, fact_offset * -factor)
        return _ONE, slope * factor, remainder
    return None
