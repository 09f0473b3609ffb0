"""Guesses at bounds on a term, found by taking the quick prover's own steps until only wanted symbols are left."""

import itertools
from collections.abc import Callable, Iterator

from spacebound.machine.sizes.algebra import MONOTONE_FUNCTIONS
from spacebound.machine.sizes.elimination import MAX_POWER, ProofContext
from spacebound.machine.sizes.expressions import Apply, Size, apply
from spacebound.machine.sizes.polynomials import Polynomial, make_atom
from spacebound.proof.checker.facts import MAX_DEPTH
from spacebound.proof.checker.paths import PathPoint, get_symbols
from spacebound.proof.checker.prover import Prover

_ESTIMATES = 3


class Estimates:
    def __init__(self, prover: Prover) -> None:
        self.prover, self.facts, self.algebra = prover, prover.facts, prover.algebra
        # Merged symbols whose bounds are among the facts, so that there is no need to split cases.
        self.summarised: set[str] = set()

    def bounds(self, term: Polynomial, side: int, point: PathPoint, keep: Callable[[str], bool]) -> list[Polynomial]:
        """A few lower (side 1) or upper (side -1) bounds, with only symbols to `keep`."""
        self.facts.reset_fuel()
        return [each * side for each in self._floors(term * side, (point,), keep, MAX_DEPTH)]

    def _floors(
        self, term: Polynomial, where: ProofContext, keep: Callable[[str], bool], depth: int
    ) -> list[Polynomial]:
        unwanted = [each for each in term.atoms if not all(map(keep, get_symbols(make_atom(each))))]
        if not unwanted:
            return [term] if self.prover.is_total(term) else []
        if not self.facts.consume_fuel(term, depth) or term.max_exponent > MAX_POWER:
            return []
        found = self._alternatives(term, max(unwanted, key=self.facts.get_sort_key), where, keep, depth - 1)
        floors: dict[Polynomial, None] = {}
        for each in found:
            floors[each] = None
            if len(floors) == _ESTIMATES:
                break
        return list(floors)

    def _alternatives(
        self, term: Polynomial, variable: Size, where: ProofContext, keep: Callable[[str], bool], depth: int
    ) -> Iterator[Polynomial]:
        if variable not in self.summarised:
            yield from self._floors_of_cases(self.facts.split_cases(term, variable, where), keep, depth)
        if isinstance(variable, Apply) and (rising := _rising_operand(variable)) is not None:
            operand = self.algebra.to_polynomial(variable.operands[rising])
            for side in (1, -1):
                for floor in self._floors(operand * side, where, keep, depth)[:1]:
                    end = (floor * side).to_size()
                    end = apply("max", end, 0) if variable.op == "**" else end
                    bound = apply(variable.op, *variable.operands[:rising], end, *variable.operands[rising + 1 :])
                    slope, rest = term.divide_by_linear(variable, self.algebra.to_polynomial(bound))
                    if self.facts.prove_literal(slope * side, where, depth):
                        yield from self._floors(rest, where, keep, depth)
        for scale, rest in self.facts.iter_reductions(term, variable, where, depth):
            for floor in self._floors(rest, where, keep, depth) if scale.value else ():
                yield (
                    floor
                    if scale.value == 1
                    else -self.algebra.to_polynomial(apply("//", (-floor).to_size(), scale.to_size()))
                )

    def _floors_of_cases(
        self, cases: list[tuple[Polynomial, ProofContext]], keep: Callable[[str], bool], depth: int
    ) -> list[Polynomial]:
        """Floors of one case that hold for the others too or, failing that, the least of one floor from each."""
        floors = [self._floors(case, where, keep, depth) for case, where in cases]
        if not floors or not all(floors):
            return []
        choices = [[own[min(at, len(own) - 1)] for own in floors] for at in range(max(map(len, floors)))]
        shared = [
            floor
            for floor in dict.fromkeys(itertools.chain(*choices))
            if all(
                floor in own or self.facts.prove_literal(case - floor, where, depth)
                for own, (case, where) in zip(floors, cases, strict=True)
            )
        ]
        return shared or [
            self.algebra.to_polynomial(apply("min", *(each.to_size() for each in choice))) for choice in choices
        ]


def _rising_operand(each: Apply) -> int | None:
    """The operand in which the atom never falls, if the others are numbers."""
    first, last = each.operands[0], each.operands[-1]
    if each.op in MONOTONE_FUNCTIONS or (each.op == "//" and isinstance(last, int) and last > 0):
        return 0
    return 1 if each.op == "**" and isinstance(first, int) and first > 0 else None
