"""The elimination backend: Fourier-Motzkin-style proofs from the facts along a path.

It eliminates the most recently defined symbol first, until only sizes remain:

    n - j >= 0    becomes    n - i >= 0    by the fact j <= i, and then    0 >= 0    by the fact i <= n
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

from spacebound.machine.sizes import lemmas
from spacebound.machine.sizes.algebra import Algebra, find_related_atoms
from spacebound.machine.sizes.clauses import Clause
from spacebound.machine.sizes.elimination import EliminationProver, ProofContext
from spacebound.machine.sizes.expressions import Apply, Size
from spacebound.machine.sizes.polynomials import Polynomial, get_sort_key, make_atom
from spacebound.proof.checker.paths import PathPoint, Paths, get_symbols

MAX_DEPTH = 30
_FULL_FUEL = 150
# After failed queries have used this much fuel in one function, each further query gets only `_REDUCED_FUEL`.
_MAX_WASTED_FUEL = 10_000
_REDUCED_FUEL = 10
_MAX_FACTS = 12


class PathFacts(EliminationProver):
    """A proof context is the point of the goal and, within a case split, one predecessor of a join."""

    def __init__(self, paths: Paths, algebra: Algebra) -> None:
        super().__init__()
        self._paths, self._algebra = paths, algebra
        self._sort_keys: dict[Size, tuple[int, tuple[int, str]]] = {}
        self._facts_by_leading_atom: dict[Size, list[tuple[PathPoint, Clause]]] = defaultdict(list)
        self._wasted_fuel = 0
        for point in paths.points:
            for clause in point.facts:
                self._facts_by_leading_atom[self.find_leading_atom(clause)].append((point, clause))

    def assume_clause(self, point: PathPoint, clause: Clause) -> None:
        point.facts.append(clause)
        self._facts_by_leading_atom[self.find_leading_atom(clause)].append((point, clause))
        self._verdict_cache = {}

    def retract_clause(self, point: PathPoint, clause: Clause) -> None:
        point.facts.remove(clause)
        self._facts_by_leading_atom[self.find_leading_atom(clause)].remove((point, clause))
        self._verdict_cache = {}

    def reset_fuel(self) -> int:
        self.fuel = _FULL_FUEL if self._wasted_fuel < _MAX_WASTED_FUEL else _REDUCED_FUEL
        return self.fuel

    def prove_clause(self, clause: Clause, point: PathPoint) -> bool:
        initial_fuel = self.reset_fuel()
        proved = any(self.prove_literal(literal, (point,), MAX_DEPTH) for literal in clause)
        self._wasted_fuel += 0 if proved else initial_fuel - self.fuel
        return proved

    def get_sort_key(self, atom: Size) -> tuple[int, tuple[int, str]]:
        """Return the highest definition index of a symbol in `atom` (-1 if it has none), and then its canonical key."""
        if atom not in self._sort_keys:
            definition_index = max(
                (self._paths.definition_indices[symbol] for symbol in get_symbols(make_atom(atom))), default=-1
            )
            self._sort_keys[atom] = definition_index, get_sort_key(atom)
        return self._sort_keys[atom]

    def find_leading_atom(self, terms: Iterable[Polynomial]) -> Size:
        atoms = (atom for term in terms for monomial, _ in term.terms for atom, _ in monomial)
        return max(atoms, key=self.get_sort_key, default=0)

    def to_polynomial(self, size: Size) -> Polynomial:
        return self._algebra.to_polynomial(size)

    def _search_proof(self, claim: Polynomial, where: ProofContext, depth: int) -> bool:
        proved_by_algebra = not get_symbols(claim) and self._algebra.prove_nonnegative(claim.to_size())
        return proved_by_algebra or super()._search_proof(claim, where, depth)

    def select_pivots(self, claim: Polynomial) -> list[Size]:
        return [self.find_leading_atom([claim])] if get_symbols(claim) else claim.atoms[::-1]

    def iter_facts(self, variable: Size, term: Polynomial, where: ProofContext) -> Iterator[Clause]:
        """Yield the clauses whose leading atom is `variable`: the path's facts, latest first, and then lemmas."""
        path_facts = reversed(self._facts_by_leading_atom.get(variable, ()))
        yield from dict.fromkeys(
            itertools.islice((fact for point, fact in path_facts if _is_on_path(point, where)), _MAX_FACTS)
        )
        # The algebra has already tried its lemmas on atoms over the sizes, but not together with the path's facts.
        if isinstance(variable, Apply) and (get_symbols(make_atom(variable)) or variable.op in ("min", "max")):
            for other in (*find_related_atoms(variable, term), variable):
                yield from (
                    lemma
                    for lemma in self._algebra.instantiate_lemmas(variable, other)
                    if self.find_leading_atom(lemma) == variable
                )
            if term.atoms == [variable]:
                yield from lemmas.instantiate_threshold_lemmas(self.to_polynomial, variable)

    def split_cases(
        self, term: Polynomial, variable: Size, where: ProofContext
    ) -> list[tuple[Polynomial, ProofContext]]:
        join = self._paths.joins.get(variable) if isinstance(variable, str) else None
        if join and _is_on_path(join, where):
            return [
                (term.substitute_names(values), (where[0], predecessor)) for predecessor, values in join.incoming_edges
            ]
        return super().split_cases(term, variable, where)


def _is_on_path(point: PathPoint, where: ProofContext) -> bool:
    return any(map(point.is_ancestor_of, cast(tuple[PathPoint, ...], where)))
