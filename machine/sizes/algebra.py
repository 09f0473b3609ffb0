"""Normalization of size expressions, and proofs of inequalities that hold under a program's preconditions.

    given n >= 1:    simplify_size(max(n, 1) + 2 * (n - 1))        3 * n - 2
                     prove_at_most(log(n), n)                      True

The prover is sound but incomplete: True means proved wherever both sides are defined, and False means "not proved".
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from math import prod
from operator import mul

import attrs

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes import lemmas
from spacebound.machine.sizes.clauses import Clause, convert_to_cnf, negate_literal, tighten_literal
from spacebound.machine.sizes.elimination import MAX_POWER, MAX_TERMS, EliminationProver, ProofContext
from spacebound.machine.sizes.expressions import FUNCTIONS, Apply, Range, Size, apply, evaluate_size, format_size
from spacebound.machine.sizes.polynomials import (
    ZERO,
    Polynomial,
    compute_nesting_depth,
    count_nodes,
    get_sort_key,
    make_atom,
    make_constant,
)

MONOTONE_FUNCTIONS = ("log", "sqrt", "log_star")

# Above these limits, a product or a power is not expanded and stays an atom, and a proof search fails.
_MAX_EXPANDED_NODES = 4000
_MAX_DEGREE = MAX_POWER // 2
_MAX_EXPONENT = 1024
_MAX_FOLDED_BITS = 2**14
_MAX_DEPTH = 12
_FULL_FUEL = 120

# Each subexpression of an atom starts separate searches, so a claim above one of these limits gets `_REDUCED_FUEL`.
_MAX_SEARCH_NESTING = 10
_MAX_SEARCH_NODES = 150
_MAX_SEARCH_ATOMS = 7
_REDUCED_FUEL = 3

# A monotone function is bounded below by its value at the first of these that its argument is proved to reach.
_SEED_THRESHOLDS = (16, 4, 2, 1)


@attrs.frozen
class Precondition:
    """A `condition` that holds on every run. With a `size_name`, the condition is that this size lies in lo..hi."""

    condition: Size
    size_name: str | None = None
    lo: Size = 0
    hi: Size | None = None

    @staticmethod
    def from_range(size_name: str, lo: Size, hi: Size | None) -> Precondition:
        lower_bound = apply("<=", lo, size_name)
        condition = lower_bound if hi is None else apply("and", lower_bound, apply("<=", size_name, hi))
        return Precondition(condition, size_name, lo, hi)

    def __str__(self) -> str:
        return format_size(self.condition) if self.hi is None else f"{self.size_name} in {Range(self.lo, self.hi)}"


class Algebra(EliminationProver):
    """A simplifier and prover that assumes `preconditions`. `precondition_clauses` is their conjunctive normal form."""

    def __init__(self, preconditions: Sequence[Precondition]) -> None:
        self.preconditions = preconditions
        self.precondition_clauses: list[Clause] = []
        self._declaration_order = {
            precondition.size_name: index for index, precondition in enumerate(preconditions) if precondition.size_name
        }
        self._clauses_by_atom: dict[Size, list[Clause]] = {}
        self._samples: list[dict[str, int]] = []
        self._clear_caches()
        for precondition in preconditions:
            for clause in convert_to_cnf(self.to_polynomial, precondition.condition):
                self.precondition_clauses.append(clause)
                for atom in [precondition.size_name] if precondition.size_name else _collect_atoms(clause):
                    self._clauses_by_atom.setdefault(atom, []).append(clause)
            # Results cached before this precondition was added are sound, but may be weaker than necessary.
            self._clear_caches()
        self._samples = list(_generate_samples(preconditions))

    def _clear_caches(self) -> None:
        super().__init__()
        self._polynomial_cache: dict[Size, Polynomial] = {}
        self._proof_cache: dict[Polynomial, bool] = {}
        self._comparison_cache: dict[tuple[Size, Size], bool] = {}
        self._lemma_cache: dict[tuple[Apply, Apply], list[Clause]] = {}
        self._bound_cache: dict[tuple[Apply, Apply], list[Clause]] = {}
        self._sample_values: dict[Size, list[int | None]] = {}

    def simplify_size(self, size: Size) -> Size:
        """Return the normal form of `size`, which has the same value wherever `size` is defined."""
        return self.to_polynomial(size).to_size()

    def prove_at_most(self, a: Size, b: Size) -> bool:
        if (a, b) not in self._comparison_cache:
            self._comparison_cache[a, b] = a == b or self._prove_with_new_fuel(
                self.to_polynomial(b) - self.to_polynomial(a)
            )
        return self._comparison_cache[a, b]

    def prove_nonnegative(self, size: Size) -> bool:
        return self._prove_with_new_fuel(self.to_polynomial(size))

    def prove_equal(self, a: Size, b: Size) -> bool:
        return self.prove_at_most(a, b) and self.prove_at_most(b, a)

    def simplify_min(self, *sizes: Size) -> Size:
        return self.simplify_size(apply("min", *sizes))

    def simplify_max(self, *sizes: Size) -> Size:
        return self.simplify_size(apply("max", *sizes))

    def to_polynomial(self, size: Size) -> Polynomial:
        if isinstance(size, int):
            return make_constant(size)
        if not isinstance(size, Apply):
            return make_atom(size)
        if size not in self._polynomial_cache:
            self._polynomial_cache[size] = self._apply_operation(
                size.op, [self.to_polynomial(operand) for operand in size.operands]
            )
        return self._polynomial_cache[size]

    def _apply_operation(self, op: str, operands: list[Polynomial]) -> Polynomial:
        a, b = operands[0], operands[-1]
        if op in ("+", "-"):
            return a + b if op == "+" else a - b
        if op == "*" and _is_short_product(a, b):
            return a * b
        if op in ("min", "max"):
            return self._normalize_min_max(op, operands)
        expression = apply(op, *(operand.to_size() for operand in operands))
        if all(operand.value is not None for operand in operands):
            if op != "*" and (op != "**" or a.coefficient_bits * b.constant_term <= _MAX_FOLDED_BITS):
                with suppress(SpaceboundError):
                    return make_constant(evaluate_size(expression, {}))
        elif op == "**":
            power = b.value
            if power is not None and power >= 0 and a.coefficient_bits * power <= _MAX_FOLDED_BITS:
                if len(a.terms) == 1 and power:
                    ((monomial, coefficient),) = a.terms
                    if max(exponent for _, exponent in monomial) * power <= _MAX_EXPONENT:
                        factors = tuple((atom, exponent * power) for atom, exponent in monomial)
                        return Polynomial(((factors, coefficient**power),))
                elif power <= _MAX_DEGREE and len(a.terms) ** power <= min(
                    MAX_TERMS, _MAX_EXPANDED_NODES // a.node_count
                ):
                    return reduce(mul, [a] * power, make_constant(1))
            if a.value == 1:
                return a
        elif op in ("//", "%"):
            if a == ZERO:
                return a
            if b.value and all(coefficient % b.value == 0 for monomial, coefficient in a.terms if monomial):
                quotient = Polynomial.from_terms(
                    (monomial, coefficient // b.value) for monomial, coefficient in a.terms
                )
                return quotient if op == "//" else a - quotient * b
        return make_atom(expression)

    def _normalize_min_max(self, op: str, operands: list[Polynomial]) -> Polynomial:
        sign, extrema = (1 if op == "max" else -1), list[Polynomial]()
        flattened: list[Size] = []
        for size in (operand.to_size() for operand in operands):
            flattened += size.operands if isinstance(size, Apply) and size.op == op else [size]
        for candidate in map(self.to_polynomial, sorted(set(flattened), key=get_sort_key)):
            if not any(self._prove_with_new_fuel((other - candidate) * sign) for other in extrema):
                extrema = [other for other in extrema if not self._prove_with_new_fuel((candidate - other) * sign)]
                extrema.append(candidate)
        if len(extrema) == 1:
            return extrema[0]
        return make_atom(Apply(op, tuple(extremum.to_size() for extremum in extrema)))

    def instantiate_lemmas(self, atom: Apply, other: Apply) -> list[Clause]:
        """Return the lemmas that relate `atom` and `other`, or the lemmas of `atom` alone if they are equal."""
        if (atom, other) not in self._lemma_cache:
            clauses = (
                lemmas.instantiate_atom_lemmas(self.to_polynomial, atom)
                if atom == other
                else lemmas.instantiate_pair_lemmas(self.to_polynomial, atom, other)
            )
            self._lemma_cache[atom, other] = clauses
        return self._lemma_cache[atom, other]

    def _prove_with_new_fuel(self, claim: Polynomial) -> bool:
        """Return whether `claim >= 0` is proved, with a fuel budget separate from that of any enclosing proof."""
        if claim.value is not None:
            return claim.value >= 0
        if claim not in self._proof_cache:
            self._proof_cache[claim] = False
            outer_fuel, self.fuel = self.fuel, _FULL_FUEL if _is_small_claim(claim) else _REDUCED_FUEL
            self._proof_cache[claim] = self.prove_literal(claim, (), _MAX_DEPTH)
            self.fuel = outer_fuel
        return self._proof_cache[claim]

    def select_pivots(self, claim: Polynomial) -> list[Size]:
        if self._has_counterexample(claim):
            return []
        return sorted(claim.atoms, key=self._get_elimination_order, reverse=True)[:2]

    def _get_elimination_order(self, atom: Size) -> tuple[int, tuple[int, str]]:
        """Return the sort key of `atom`.

        Bounds name only simpler atoms and earlier sizes, so the atom with the greatest key is eliminated first.
        """
        return (self._declaration_order.get(atom, 2**30) if isinstance(atom, str) else 2**31), get_sort_key(atom)

    def iter_facts(self, variable: Size, term: Polynomial, where: ProofContext) -> Iterator[Clause]:
        if not isinstance(variable, Apply):
            yield from self._clauses_by_atom.get(variable, ())
            return
        for other in find_related_atoms(variable, term):
            yield from self._derive_lemma_bounds(variable, other)
        yield from self._clauses_by_atom.get(variable, ())
        yield from ((bound,) for bound in self._get_seed_bounds(variable))
        yield from self._derive_lemma_bounds(variable, variable)

    def _get_seed_bounds(self, variable: Apply) -> list[Polynomial]:
        if variable.op not in MONOTONE_FUNCTIONS:
            return []
        threshold = next((x for x in _SEED_THRESHOLDS if self.prove_at_most(x, variable.operands[0])), 0)
        return [make_atom(variable) - FUNCTIONS[variable.op](threshold)]

    def _derive_lemma_bounds(self, variable: Apply, other: Apply) -> list[Clause]:
        """Return the conclusions that bound `variable`, from the lemmas on it and `other` whose premises are proved."""
        if (variable, other) in self._bound_cache:
            return self._bound_cache[variable, other]
        # Break cycles: a premise whose proof recurses to this atom finds no bounds.
        self._bound_cache[variable, other] = []
        clauses = self.instantiate_lemmas(variable, other)
        match variable:
            case Apply("**", (2, Apply("log") as exponent)) if variable == other:
                clauses = [*clauses, *self.instantiate_lemmas(exponent, exponent)]
        assumptions = {*self._iter_definedness_facts(variable), *self._iter_definedness_facts(other)}
        seed_bounds, bounds = self._get_seed_bounds(variable), list[Polynomial]()
        for clause in clauses:
            conclusions = [literal for literal in clause if variable in literal.atoms]
            if len(conclusions) != 1 or any(_implies_literal(bound, conclusions[0]) for bound in seed_bounds + bounds):
                continue
            atoms = (atom for atom in conclusions[0].atoms if atom != other)
            max_atom = max(atoms, key=get_sort_key, default=variable)
            premises = (negate_literal(literal) for literal in clause if literal is not conclusions[0])
            if get_sort_key(max_atom) <= get_sort_key(variable) and all(
                premise in assumptions or self._prove_with_new_fuel(premise) for premise in premises
            ):
                bounds += conclusions
        self._bound_cache[variable, other] = [(bound,) for bound in bounds]
        return self._bound_cache[variable, other]

    def _iter_definedness_facts(self, atom: Apply) -> Iterator[Polynomial]:
        """Yield literals that hold wherever `atom` is defined. A claim applies only there, so they may be assumed."""
        right_operand = self.to_polynomial(atom.operands[-1])
        if atom.op == "**":
            yield tighten_literal(right_operand)
        elif atom.op in ("//", "%") and self._prove_with_new_fuel(right_operand):
            yield tighten_literal(right_operand - 1)

    def _has_counterexample(self, claim: Polynomial) -> bool:
        """Return whether `claim` is negative at one of the sample points. This only prunes a search that would fail."""
        for atom in claim.atoms:
            if atom not in self._sample_values:
                self._sample_values[atom] = [_evaluate_if_small(atom, sample) for sample in self._samples]
        for i in range(len(self._samples)):
            values = {atom: value for atom in claim.atoms if (value := self._sample_values[atom][i]) is not None}
            terms = (
                coefficient * prod(values[atom] ** power for atom, power in monomial)
                for monomial, coefficient in claim.terms
            )
            if len(values) == len(claim.atoms) and sum(terms) < 0:
                return True
        return False


def find_related_atoms(variable: Size, term: Polynomial) -> list[Apply]:
    """Return the other atoms of `term` that have the same operator as `variable`."""
    op = variable.op if isinstance(variable, Apply) else None
    return [atom for atom in term.atoms if isinstance(atom, Apply) and atom.op == op and atom != variable]


def _collect_atoms(clause: Clause) -> list[Size]:
    return list(dict.fromkeys(atom for literal in clause for atom in literal.atoms))


def _implies_literal(fact: Polynomial, literal: Polynomial) -> bool:
    difference = (literal - fact).value
    return difference is not None and difference >= 0


def _is_small_claim(claim: Polynomial) -> bool:
    is_short = claim.node_count <= _MAX_SEARCH_NODES and len(claim.atoms) <= _MAX_SEARCH_ATOMS
    return is_short and max(map(compute_nesting_depth, claim.atoms)) <= _MAX_SEARCH_NESTING


def _is_short_product(a: Polynomial, b: Polynomial) -> bool:
    """Return whether `a * b` is small enough to expand, which copies each side's atoms for each term of the other."""
    copied_nodes = a.node_count * (len(b.terms) - 1) + b.node_count * (len(a.terms) - 1)
    return (
        len(a.terms) * len(b.terms) <= MAX_TERMS
        and copied_nodes <= _MAX_EXPANDED_NODES
        and a.coefficient_bits + b.coefficient_bits <= _MAX_FOLDED_BITS
    )


def _evaluate_if_small(size: Size, sample: dict[str, int]) -> int | None:
    with suppress(SpaceboundError):
        if (
            count_nodes(size) <= _MAX_SEARCH_NODES
            and (value := evaluate_size(size, sample)).bit_length() <= _MAX_EXPONENT
        ):
            return value
    return None


def _generate_samples(preconditions: Sequence[Precondition]) -> Iterator[dict[str, int]]:
    """Yield a few points that satisfy `preconditions`, each size at its lower bound or as near to n as possible."""
    for n, use_near_n in ((1, False), (2, True), (9, False), (150, True), (2**70, False), (2**300, True)):
        sample = {"n": n}
        with suppress(SpaceboundError):
            for precondition in preconditions:
                if precondition.size_name and precondition.size_name != "n":
                    hi = 2 * n if precondition.hi is None else precondition.hi
                    near_n = apply("min", apply("max", precondition.lo, n), hi)
                    sample[precondition.size_name] = evaluate_size(near_n if use_near_n else precondition.lo, sample)
            if all(evaluate_size(precondition.condition, sample) for precondition in preconditions):
                yield sample
