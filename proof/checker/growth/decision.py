"""Prove statements for all large n by refuting their negation with z3. A result of False means "not proved".

is_big_o(log(n)**2, n, Domain())    is True
"""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

import attrs

from spacebound.machine.sizes.expressions import Apply, Size, collect_free_names
from spacebound.machine.sizes.polynomials import compute_nesting_depth
from spacebound.proof.checker.growth.axioms import CONSTANT_FACTOR, AxiomSet
from spacebound.proof.checker.growth.formulas import Formula, make_and
from spacebound.proof.checker.growth.pair_axioms import TermValues, find_violated_axioms
from spacebound.proof.checker.solver import Solver

# Limits on work, not timeouts, so that a verdict is the same on every machine.
MAX_TERMS = 150
MAX_NESTING = 16
SOLVER_RESOURCES = 2_000_000

# A number that depends only on the fixed parameters, and bounds every term over them and literals.
FIXED_CONSTANT = "%constant"

# The hidden constant of an O(...) is 2**(BIG_O_SLACK * FIXED_CONSTANT), and n is assumed to be far larger.
BIG_O_SLACK = CONSTANT_FACTOR**3
LARGE_N_FACTOR = CONSTANT_FACTOR**6


@attrs.frozen
class Domain:
    """The points that satisfy `conditions`, as `variable` grows and `fixed_names` stay constant."""

    conditions: tuple[Size, ...] = ()
    fixed_names: frozenset[str] = frozenset()
    variable: str = "n"

    def select_relevant_conditions(self, *sizes: Size) -> list[Size]:
        """Select the conditions that transitively share names with `sizes`. Omitting a condition is sound."""
        relevant_names = set[str]().union(*map(collect_free_names, sizes))
        named_conditions = [
            (collect_free_names(condition) - {self.variable}, condition) for condition in self.conditions
        ]
        while (
            added := set[str]().union(*(names for names, _ in named_conditions if names & relevant_names))
            - relevant_names
        ):
            relevant_names |= added
        return [condition for names, condition in named_conditions if names <= relevant_names]


@lru_cache(maxsize=4096)
def is_big_o(size: Size, growth: Size, domain: Domain) -> bool:
    """Whether `size <= C * max(1, |growth|)` is proved for large n, with C depending only on `domain.fixed_names`."""

    def encode_violation(axioms: AxiomSet) -> Formula:
        x = axioms.encode_term(size)
        limit = axioms.encode_term(growth).order + BIG_O_SLACK * axioms.encode_term(FIXED_CONSTANT).value
        return make_and(x.value >= 1, x.order > limit)

    return (
        isinstance(size, int)
        or size == growth
        or _refute_statement(encode_violation, domain.select_relevant_conditions(size, growth), domain)
    )


@lru_cache(maxsize=4096)
def holds_for_large_n(condition: Size, domain: Domain) -> bool:
    return _refute_statement(
        lambda axioms: axioms.encode_condition(condition, False), domain.select_relevant_conditions(condition), domain
    )


def _refute_statement(
    encode_statement: Callable[[AxiomSet], Formula], conditions: Iterable[Size], domain: Domain
) -> bool:
    axioms = AxiomSet()
    premises = [encode_statement(axioms), *map(axioms.encode_condition, conditions)]
    constant = axioms.encode_term(FIXED_CONSTANT).value
    # log_star(n) tends to infinity, and bounds n and its iterated logarithms from below.
    premises += [constant >= 1, axioms.encode_term(domain.variable).height >= LARGE_N_FACTOR * constant]
    for size, x in axioms.terms.items():
        if collect_free_names(size) <= domain.fixed_names:
            premises.append(x.magnitude <= constant)
        elif _is_unbounded(size, domain.variable):
            premises.append(x.height >= LARGE_N_FACTOR * constant)
    is_within_limits = len(axioms.terms) <= MAX_TERMS and max(map(compute_nesting_depth, axioms.terms)) <= MAX_NESTING
    return is_within_limits and _is_unsatisfiable(axioms, premises)


def _is_unbounded(size: Size, variable: str) -> bool:
    if isinstance(size, Apply) and size.op in ("log", "sqrt", "log_star"):
        return _is_unbounded(size.operands[0], variable)
    return size == variable


def _is_unsatisfiable(axioms: AxiomSet, premises: list[Formula]) -> bool:
    unknowns = {x: [real.text for real in (x.value, x.magnitude, x.order, x.height)] for x in axioms.terms.values()}
    asserted = set[Formula]()

    def refine_model(values: Mapping[str, Fraction]) -> list[Formula]:
        model = {x: TermValues(*(values[name] for name in names)) for x, names in unknowns.items()}
        new_axioms = [formula for formula in find_violated_axioms(axioms, model) if formula not in asserted]
        asserted.update(new_axioms)
        return new_axioms

    sorts = {name: "Real" for names in unknowns.values() for name in names}
    # Use a fresh solver, so that the result does not depend on earlier queries in this process.
    with Solver() as solver:
        return solver.is_unsatisfiable(sorts, [*axioms.facts, *premises], SOLVER_RESOURCES, refine_model)
