"""The representation of costs: sums of products of counts, such as 5 steps times the counts of two nested loops."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import attrs

from spacebound.machine.ir.program import SourceLocation
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.claims import Resource
from spacebound.machine.sizes.expressions import Apply, Size, apply, substitute_names
from spacebound.machine.sizes.polynomials import Monomial, Polynomial
from spacebound.proof.checker.paths import PathPoint, get_symbols
from spacebound.proof.checker.prover import Backend, Prover
from spacebound.proof.checker.sums import add_sizes, multiply_sizes

# The unit "calls" counts the calls within a cycle of the call graph.
CostUnit = Resource | Literal["calls"]

# A count's `formula` is a nondecreasing expression in this variable.
FORMULA_VARIABLE = "%x"
BIT_LENGTH = apply("log", apply("+", FORMULA_VARIABLE, 1))


@attrs.frozen(cache_hash=True)
class Count:
    """An execution count of at most `upper_bound`, which is at least 1. If that is None, `cause` gives the reason.

    If `term`, a polynomial in the function's arguments, is set, the count is also at most `max(1, formula(term))`.
    """

    upper_bound: Size | None
    formula: Size = FORMULA_VARIABLE
    term: Polynomial | None = None
    cause: tuple[SourceLocation, str] | None = None
    location: SourceLocation | None = attrs.field(default=None, eq=False)


# Maps a unit and a product to its coefficient. No count is negative, so `|` bounds the maximum of two costs.
Cost = Counter[tuple[CostUnit, tuple[Count, ...]]]


def make_unbounded_count(location: SourceLocation, cause: str) -> Count:
    return Count(None, cause=(location, cause))


def multiply_cost(cost: Cost, *counts: Count) -> Cost:
    result = Cost()
    for (unit, factors), coefficient in cost.items():
        symbolic = []
        for count in (*factors, *counts):
            if isinstance(count.upper_bound, int):
                coefficient *= count.upper_bound
            else:
                symbolic.append(count)
        # One unbounded factor is enough to represent an unbounded product.
        product = [factor for factor in symbolic if factor.upper_bound is None][:1] or sorted(
            symbolic, key=_get_sort_key
        )
        result[unit, tuple(product)] += coefficient
    return result


def _get_sort_key(count: Count) -> tuple[str, str]:
    return str(count.upper_bound), str(count.term and count.term.to_size())


def round_up_bound(size: Size, algebra: Algebra) -> Size:
    """Return an upper bound on `max(1, size)`. Rounding n - 2 up to n, and min(1, n) up to 1, keeps formulas short."""
    terms = algebra.to_polynomial(size).terms
    base = Polynomial.from_terms(
        (monomial, coefficient) for monomial, coefficient in terms if not _is_small_minimum(monomial)
    )
    candidates = (
        (base - base.constant_term + max(base.constant_term, min_constant)).to_size() for min_constant in (0, 1, 2)
    )
    valid = (
        candidate
        for candidate in candidates
        if algebra.prove_at_most(1, candidate) and algebra.prove_at_most(size, candidate)
    )
    return next(valid, algebra.simplify_max(1, size))


def _is_small_minimum(monomial: Monomial) -> bool:
    return any(isinstance(atom, Apply) and atom.op == "min" and atom.operands[0] in (0, 1, 2) for atom, _ in monomial)


def derive_count(prover: Prover, formula: Size, term: Polynomial, point: PathPoint, backends: Backend) -> Count | None:
    """Bound `formula` applied to the value of `term` at `point`; None if no upper bound on `term` is proved."""
    max_value = prover.find_bound(term, -1, point, backends)
    if max_value is None:
        return None
    upper_bound = round_up_bound(substitute_names(formula, {FORMULA_VARIABLE: max_value}), prover.algebra)
    arguments = frozenset[str]().union(*map(get_symbols, prover.paths.arguments.values()))
    for bound in prover.inference.propose_bounds(term, -1, point, arguments):
        is_usable = get_symbols(bound) and get_symbols(bound) <= arguments and prover.is_total(bound)
        if is_usable and prover.prove_clause((bound - term,), point):
            return Count(upper_bound, formula, bound)
    return Count(upper_bound)


def collect_products(cost: Cost, unit: CostUnit) -> Counter[tuple[Size, ...]] | None:
    """Return the products of `cost` in `unit`, keyed by their upper bounds; None if a count is unbounded."""
    products = Counter[tuple[Size, ...]]()
    for (product_unit, factors), coefficient in cost.items():
        if product_unit == unit:
            upper_bounds = tuple(factor.upper_bound for factor in factors if factor.upper_bound is not None)
            if len(upper_bounds) < len(factors):
                return None
            products[upper_bounds] += coefficient
    return products


def multiply_bounds(upper_bounds: Iterable[Size]) -> Size:
    powers = Counter(upper_bounds)
    return multiply_sizes(*(bound if power == 1 else apply("**", bound, power) for bound, power in powers.items()))


def sum_products(products: Counter[tuple[Size, ...]]) -> Size:
    return add_sizes(
        multiply_sizes(coefficient, multiply_bounds(upper_bounds)) for upper_bounds, coefficient in products.items()
    )
