"""Upper bounds on the magnitude of a size, to widen a long range, and on its bit length, to compare growth rates.

    given n >= 1:    bound_magnitude(n**2 - 3 * n)            n**2 + 3 * n
                     bound_log_magnitude(n**2 - 3 * n)        2 * log(n) + 2

A bound is a polynomial with positive coefficients over nonnegative atoms. It holds wherever the size is defined.
"""

from collections.abc import Mapping

from spacebound.machine.sizes.algebra import MONOTONE_FUNCTIONS, Algebra
from spacebound.machine.sizes.clauses import BOOLEAN_OPS
from spacebound.machine.sizes.expressions import Apply, Range, Size, apply, log, sqrt
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, count_nodes, make_constant


class MagnitudeEstimator:
    """A bound with more than `max_nodes` nodes is coarsened. A name in `ranges` is no wider than its range."""

    def __init__(self, algebra: Algebra, max_nodes: int, ranges: Mapping[str, Range] | None = None) -> None:
        self._algebra, self._to_polynomial = algebra, algebra.to_polynomial
        self._max_nodes, self._ranges = max_nodes, ranges or {}

    def bound_magnitude(self, size: Size) -> Polynomial:
        """Return an upper bound on `abs(size)`."""
        total = ZERO
        for monomial, coefficient in self._to_polynomial(size).terms:
            factors = [apply("**", self._bound_atom(atom).to_size(), power) for atom, power in monomial]
            total += self._multiply_factors(abs(coefficient), factors)
        if count_nodes(total.to_size()) <= self._max_nodes:
            return total
        factors = [apply("**", apply("max", atom, 1), max(total.collect_by_power(atom))) for atom in total.atoms]
        return self._multiply_factors(sum(coefficient for _, coefficient in total.terms), factors)

    def bound_log_magnitude(self, size: Size) -> Polynomial:
        """Return an upper bound on `log(abs(size))`: a sum of logarithms of names, each possibly times an exponent."""
        polynomial = self._to_polynomial(size)
        total = make_constant(log(sum(abs(coefficient) for _, coefficient in polynomial.terms)))
        for atom in polynomial.atoms:
            total += self._bound_atom_log(atom) * max(polynomial.collect_by_power(atom))
        return total

    def _multiply_factors(self, coefficient: int, factors: list[Apply]) -> Polynomial:
        product: Size = coefficient
        for factor in factors:
            product = apply("*", product, factor)
        return self._to_polynomial(product)

    def _make_absolute(self, size: Size) -> Size:
        return size if self._algebra.prove_nonnegative(size) else apply("max", size, apply("-", 0, size))

    def _bound_atom(self, size: Size) -> Polynomial:
        if not isinstance(size, Apply):
            return self._to_polynomial(self._make_absolute(size))
        op, first, last = size.op, size.operands[0], size.operands[-1]
        if op in BOOLEAN_OPS:
            return make_constant(1)
        if op == "max" and len(size.operands) == 2 and 1 in size.operands and count_nodes(size) <= 4:
            return self._to_polynomial(size)
        if op in ("//", "%"):
            return self.bound_magnitude(first if op == "//" else last)
        if op == "**":
            exponent = last if count_nodes(last) <= self._max_nodes // 4 else self.bound_magnitude(last).to_size()
            return self._to_polynomial(apply("**", apply("max", self.bound_magnitude(first).to_size(), 1), exponent))
        operand_bounds = [self.bound_magnitude(operand) for operand in size.operands]
        if op in MONOTONE_FUNCTIONS and count_nodes(operand_bounds[0].to_size()) > self._max_nodes // 4:
            argument = operand_bounds[0]
            return self._bound_sqrt(argument) if op == "sqrt" else self.bound_log_magnitude(argument.to_size())
        if op in (*MONOTONE_FUNCTIONS, "*"):
            return self._to_polynomial(Apply(op, tuple(bound.to_size() for bound in operand_bounds)))
        return _join_estimates(operand_bounds)

    def _bound_sqrt(self, estimate: Polynomial) -> Polynomial:
        """Return an upper bound on `sqrt(estimate)`, by taking the root of each factor.

        An unpaired factor keeps its `sqrt` if it is a name, and is otherwise bounded by itself.
        """
        total = ZERO
        for monomial, coefficient in estimate.terms:
            factors = [apply("**", atom, power // 2) for atom, power in monomial]
            odd_power_atoms = [atom for atom, power in monomial if power % 2]
            factors += [atom if isinstance(atom, Apply) else apply("sqrt", atom) for atom in odd_power_atoms]
            total += self._multiply_factors(sqrt(coefficient), factors)
        return total

    def _bound_atom_log(self, size: Size) -> Polynomial:
        match size:
            case str() if size in self._ranges:
                return _join_estimates(
                    [self.bound_log_magnitude(self._ranges[size].lo), self.bound_log_magnitude(self._ranges[size].hi)]
                )
            case Apply(op) if op in BOOLEAN_OPS:
                return ZERO
            case Apply("**", (base, exponent)):
                return self._to_polynomial(
                    apply("*", self.bound_magnitude(exponent).to_size(), self.bound_log_magnitude(base).to_size())
                )
            case Apply("*", (a, b)):
                return self.bound_log_magnitude(a) + self.bound_log_magnitude(b)
            case Apply(_, operands):
                # For every other operation, the magnitude is at most that of the largest operand.
                return _join_estimates([self.bound_log_magnitude(operand) for operand in operands])
        return self._to_polynomial(apply("log", self._make_absolute(size)))


def _join_estimates(estimates: list[Polynomial]) -> Polynomial:
    """Return an upper bound on all `estimates`: each monomial with its largest coefficient."""
    ascending = sorted((term for estimate in estimates for term in estimate.terms), key=lambda term: term[1])
    return Polynomial.from_terms(dict(ascending).items())
