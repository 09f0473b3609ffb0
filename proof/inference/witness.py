"""Evidence that assumptions can be met for arbitrarily large n: without it, any claim would follow from them.

A witness writes n and every other size as an expression in a number m. The search guesses; `is_witness` then proves
that the guess meets every condition for all large m.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import attrs

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import (
    COMPARISONS,
    Apply,
    Size,
    apply,
    collect_free_names,
    evaluate_size,
    substitute_names,
)
from spacebound.machine.sizes.polynomials import count_nodes
from spacebound.proof.checker.claims import WITNESS_INDEX, Assumptions, Witness, is_witness, list_definedness_conditions
from spacebound.proof.checker.growth.decision import Domain, holds_for_large_n
from spacebound.proof.checker.sums import collect_terms, join_terms, split_terms, subtract_sizes

MAX_FAILED_PROOFS = 25
_MAX_NODES = 400
_MAX_RESIDUES = 12

# A guess that fails at these values of n is not worth a proof. With each, how many guesses may fail there.
TRIALS = {2**64: 300, 2**66_000: 20}


def caps_n(domain: Domain) -> bool:
    """Whether the conditions are proved to fail for all large n."""
    return "n" in domain.fixed_names or holds_for_large_n(
        apply("not", apply("and", 1, *domain.conditions)), Domain((), domain.fixed_names)
    )


@lru_cache(maxsize=256)
def find_witness(domain: Domain, unknowns: tuple[str, ...]) -> Witness | None:
    """`unknowns` are the sizes other than n, in the order in which to choose them."""
    if "n" in domain.fixed_names:
        return None
    search = _Search(domain, unknowns)
    for trial in TRIALS:
        for n in _families(domain.conditions):
            if found := search.start(n, trial):
                return found
    # The conditions may begin to hold only beyond any number that can be written down.
    return None if caps_n(domain) else search.start(WITNESS_INDEX, None)


def example_sizes(program: Program, choices: Iterable[int] = TRIALS) -> dict[str, int]:
    """Sizes that the program admits, with n near one of the `choices` and its defaults if they can be, or else none."""
    for at_defaults, n in itertools.product((True, False), choices):
        assumptions = Assumptions(program, Claim(1, at_defaults=at_defaults))
        witness = find_witness(assumptions.runnable_domain, assumptions.unknowns)
        with suppress(SpaceboundError):
            sizes = point(witness, n) if witness else {}
            if sizes and all(evaluate_size(condition, sizes) for condition in assumptions.domain.conditions):
                return sizes
    return {}


def point(witness: Witness, least_n: int) -> dict[str, int]:
    """The sizes that a witness gives, at an n of about `least_n`."""
    return {
        name: evaluate_size(size, {WITNESS_INDEX: _index_for(witness["n"], least_n)}) for name, size in witness.items()
    }


def _index_for(n: Size, least: int) -> int:
    return least.bit_length() - 1 if isinstance(n, Apply) and n.op == "**" and n.operands[1] == WITNESS_INDEX else least


def _parts(sizes: Sequence[Size]) -> Iterator[Size]:
    for size in sizes:
        yield size
        if isinstance(size, Apply):
            yield from _parts(size.operands)


def _families(conditions: Sequence[Size]) -> Iterator[Size]:
    yield WITNESS_INDEX
    scaled = [part for part in _parts(conditions) if isinstance(part, Apply) and part.op in ("%", "//", "*")]
    factors = [factor for part in scaled for factor in part.operands if isinstance(factor, int) and factor]
    # For `n % k == 0`, n must be a multiple of a small guess at k.
    period = math.lcm(*factors, *(6 for part in scaled if part.op == "%" and collect_free_names(part.operands[1])))
    if period > 1:
        yield from (apply("+", apply("*", period, WITNESS_INDEX), rest) for rest in range(min(period, _MAX_RESIDUES)))
    yield apply("**", 2, WITNESS_INDEX)
    yield apply("**", WITNESS_INDEX, 2)
    # For `n % (k**2 + 1) == 1`, the period is the divisor at a small guess at k.
    for divisor in dict.fromkeys(part.operands[1] for part in scaled if part.op == "%"):
        with suppress(SpaceboundError):
            period = evaluate_size(divisor, dict.fromkeys(collect_free_names(divisor), 2))
            yield from (
                apply("+", apply("*", period, WITNESS_INDEX), rest) for rest in range(min(period, _MAX_RESIDUES))
            )


@attrs.define
class _Search:
    domain: Domain
    unknowns: tuple[str, ...]
    failures: int = 0
    guesses: int = 0
    trial: int | None = None

    def start(self, n: Size, trial: int | None) -> Witness | None:
        self.guesses, self.trial = TRIALS.get(trial or 0, MAX_FAILED_PROOFS), trial and _index_for(n, trial)
        found = self._extend({"n": n}, list(self.domain.conditions))
        return found if isinstance(found, dict) else None

    def _extend(self, chosen: dict[str, Size], pending: list[Size]) -> dict[str, Size] | set[str]:
        """A witness, or else the names whose choice may be at fault."""
        due = [condition for condition in pending if collect_free_names(condition) <= chosen.keys()]
        pending = [condition for condition in pending if not collect_free_names(condition) <= chosen.keys()]
        for condition in due:
            if not self._plausible(substitute_names(condition, chosen)):
                self.guesses -= 1
                return set(collect_free_names(condition))
        if len(chosen) > len(self.unknowns):
            if is_witness(chosen, self.domain, self.unknowns):
                return chosen
            self._count_failure()
            conditions = [*self.domain.conditions, *list_definedness_conditions(chosen.values())]
            failed = next((each for each in conditions if not self._proved(substitute_names(each, chosen))), 1)
            return set(collect_free_names(failed) & chosen.keys() or chosen)
        name, at_fault = self.unknowns[len(chosen) - 1], set[str]()
        for guess in dict.fromkeys(self._guesses(name, chosen, pending)):
            if self.guesses <= 0 or self.failures >= MAX_FAILED_PROOFS:
                break
            if count_nodes(guess) <= _MAX_NODES and not (name in self.domain.fixed_names and collect_free_names(guess)):
                found = self._extend({**chosen, name: guess}, pending)
                if isinstance(found, dict) or name not in found:
                    return found
                at_fault |= found
        return at_fault - {name}

    def _plausible(self, condition: Size) -> bool:
        if self.trial is not None:
            try:
                return bool(evaluate_size(condition, {WITNESS_INDEX: self.trial}))
            except LimitError:
                pass
            except SpaceboundError:
                return False
        return self._proved(condition)

    def _proved(self, condition: Size) -> bool:
        if isinstance(condition := collect_terms(condition), int):
            return bool(condition)
        proved = self.failures < MAX_FAILED_PROOFS and holds_for_large_n(condition, Domain(variable=WITNESS_INDEX))
        if not proved:
            self._count_failure()
        return proved

    def _count_failure(self) -> None:
        self.failures += MAX_FAILED_PROOFS if caps_n(self.domain) else 1

    def _guesses(self, name: str, chosen: Witness, conditions: list[Size]) -> Iterator[Size]:
        """Where a comparison that is linear in the name changes its answer, and then some common sizes."""
        equalities: list[Size] = []
        borders: list[Size] = []
        for part in _parts(conditions):
            if isinstance(part, Apply) and part.op in COMPARISONS:
                rest = dict(split_terms(subtract_sizes(*part.operands)))
                slope = rest.pop(name, 0)
                if slope and collect_free_names(join_terms(rest)) <= chosen.keys():
                    border = apply(
                        "//", subtract_sizes(0, join_terms(rest)) if slope > 0 else join_terms(rest), abs(slope)
                    )
                    (equalities if part.op == "==" else borders).append(border)
        common: list[Size] = [1, 2, apply("log", "n"), apply("sqrt", "n"), apply("//", "n", 2), 3, 2**16]
        near = (apply(op, border, 1) for border in (*equalities, *borders) for op in "+-")
        literals = (part for part in _parts(conditions) if isinstance(part, int))
        for guess in itertools.chain(equalities, reversed(borders), common, near, literals):
            yield collect_terms(substitute_names(guess, chosen))
