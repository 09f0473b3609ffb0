"""Axiomatize size expressions in linear real arithmetic. Every axiom holds at every point, with no asymptotics.

Each term x has four unknowns: its `value`; its `magnitude`, max(1, |x|); its `order`, the real base-2 logarithm of the
magnitude; and its `height`, log_star(x). Products and powers are linear in the orders:

    x = a * b    gives    a != 0 and b != 0 implies x.order == a.order + b.order

An undefined operation (a zero divisor, a negative exponent) is left unconstrained.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

import attrs

from spacebound.machine.sizes.clauses import BOOLEAN_OPS, NEGATED_COMPARISONS
from spacebound.machine.sizes.expressions import COMPARISONS, Apply, Size, apply, log_star
from spacebound.proof.checker.growth.formulas import Formula, Real, make_and, make_eq, make_implies, make_or, make_sum
from spacebound.proof.checker.sums import collect_terms, split_terms

# Represents an arbitrary constant factor in the axioms that need one. A larger value would only prove more.
LOG_CONSTANT_FACTOR = 24
CONSTANT_FACTOR = 2**LOG_CONSTANT_FACTOR

_SMALL_EXPONENTS = range(9)


@attrs.frozen(eq=False)
class EncodedTerm:
    size: Size
    value: Real
    magnitude: Real
    order: Real
    height: Real

    @property
    def nonzero(self) -> Formula:
        return make_or(self.value >= 1, self.value <= -1)

    @property
    def zero(self) -> Formula:
        return make_eq(self.value, 0)


def bound_log2(number: int) -> tuple[Fraction, Fraction]:
    """Return rational lower and upper bounds on log2(max(1, |number|)), which are equal if it is an integer."""
    number = max(1, abs(number))
    if number.bit_count() == 1:
        return Fraction(number.bit_length() - 1), Fraction(number.bit_length() - 1)
    nearest = round(math.log2(number) * 2**16)
    return Fraction(nearest - 1, 2**16), Fraction(nearest + 1, 2**16)


class AxiomSet:
    """The encoded `terms` and their axioms, `facts`. `encode_term` extends both."""

    def __init__(self) -> None:
        self.terms: dict[Size, EncodedTerm] = {}
        self.facts: list[Formula] = []

    def encode_term(self, size: Size) -> EncodedTerm:
        size = collect_terms(size)
        if size not in self.terms:
            x = self.terms[size] = EncodedTerm(size, *(Real(f"{kind}{len(self.terms)}") for kind in "vmoh"))
            self.facts += [*_iter_common_axioms(x), *self._iter_operation_axioms(x)]
        return self.terms[size]

    def encode_condition(self, condition: Size, polarity: bool = True) -> Formula:
        """Encode `condition`, or its negation if `polarity` is false. Over the integers, `a < b` is `a + 1 <= b`."""
        match condition:
            case Apply("not", (inner,)):
                return self.encode_condition(inner, not polarity)
            case Apply("and" | "or" as op, operands):
                return (make_and if (op == "and") == polarity else make_or)(
                    *(self.encode_condition(operand, polarity) for operand in operands)
                )
            case Apply(op, (left, right)) if op in COMPARISONS:
                a, b = self.encode_term(left).value, self.encode_term(right).value
                less, greater = a + 1 <= b, b + 1 <= a
                relations = {"<": less, "<=": a <= b, "==": make_eq(a, b), "!=": make_or(less, greater), ">=": a >= b}
                return relations.get(op if polarity else NEGATED_COMPARISONS[op], greater)
        return self.encode_term(condition).nonzero if polarity else self.encode_term(condition).zero

    def _iter_operation_axioms(self, x: EncodedTerm) -> Iterator[Formula]:
        size = x.size
        if isinstance(size, int):
            low, high = bound_log2(size)
            yield make_and(make_eq(x.value, size), x.order >= low, x.order <= high, make_eq(x.height, log_star(size)))
        elif split_terms(size) != {size: 1}:
            yield from self._iter_sum_axioms(x)
        elif isinstance(size, Apply):
            if size.op in BOOLEAN_OPS:
                yield make_or(
                    make_and(self.encode_condition(size), make_eq(x.value, 1)),
                    make_and(self.encode_condition(size, False), x.zero),
                )
            elif size.op == "%":
                yield from self._iter_remainder_axioms(x, *map(self.encode_term, size.operands))
            elif size.op == "**":
                yield from self._iter_power_axioms(x, *map(self.encode_term, size.operands))
            elif size.op in ("min", "max"):
                yield from _iter_min_max_axioms(x, size.op, [*map(self.encode_term, size.operands)])
            else:
                yield from _OPERATOR_AXIOMS[size.op](x, *map(self.encode_term, size.operands))

    def _iter_sum_axioms(self, x: EncodedTerm) -> Iterator[Formula]:
        summands = [(self.encode_term(size), coefficient) for size, coefficient in split_terms(x.size).items()]
        yield make_eq(x.value, make_sum(coefficient * summand.value for summand, coefficient in summands))
        low, high = bound_log2(sum(abs(coefficient) for _, coefficient in summands))
        yield make_or(*(x.order <= summand.order + high for summand, _ in summands))
        if len(summands) == 1:
            yield make_implies(x.nonzero, x.order >= summands[0][0].order + low)

    def _iter_remainder_axioms(self, x: EncodedTerm, a: EncodedTerm, b: EncodedTerm) -> Iterator[Formula]:
        yield make_implies(
            b.value >= 1, x.value >= 0, x.value + 1 <= b.value, make_implies(a.value >= 0, x.value <= a.value)
        )
        yield make_implies(b.value <= -1, x.value <= 0, x.value >= b.value + 1)
        if isinstance(b.size, int) and b.size:
            yield make_eq(x.value, a.value - b.size * self.encode_term(apply("//", a.size, b.size)).value)

    def _iter_power_axioms(self, x: EncodedTerm, base: EncodedTerm, exponent: EncodedTerm) -> Iterator[Formula]:
        e = exponent.value
        yield make_implies(exponent.zero, make_eq(x.value, 1))
        yield make_implies(e >= 1, x.magnitude >= base.magnitude, make_implies(base.zero, x.zero))
        yield make_implies(
            e >= 0, make_implies(base.value >= 1, x.value >= 1), make_implies(base.magnitude <= 1, x.magnitude <= 1)
        )
        if isinstance(exponent.size, int):
            yield make_implies(e >= 0, make_eq(x.order, exponent.size * base.order))
        elif isinstance(base.size, int):
            low, high = bound_log2(base.size)
            yield make_implies(e >= 0, x.order >= low * e, x.order <= high * e)
            if base.size == 2:
                yield make_implies(e >= 1, make_eq(x.height, exponent.height + 1))
        else:
            for c in _SMALL_EXPONENTS:
                yield make_implies(make_and(e >= 0, e <= c), x.order <= c * base.order)
                yield make_implies(e >= c, x.order >= c * base.order)
            if shift := split_terms(exponent.size).get(1):
                unshifted = self.encode_term(apply("**", base.size, apply("-", exponent.size, shift)))
                yield make_implies(e >= max(0, shift), make_eq(x.order, unshifted.order + shift * base.order))
            # The order is e * log2|base|, and rounding that logarithm up at most doubles it.
            magnitude = apply("max", base.size, apply("-", 0, base.size))
            rounded = self.encode_term(apply("*", exponent.size, apply("log", magnitude))).value
            yield make_implies(e >= 0, x.order <= rounded, 2 * x.order >= rounded)


def _iter_common_axioms(x: EncodedTerm) -> Iterator[Formula]:
    v, m = x.value, x.magnitude
    yield make_or(
        make_and(v >= 1, make_eq(m, v)), make_and(x.zero, make_eq(m, 1)), make_and(v <= -1, make_eq(m + v, 0))
    )
    yield make_or(make_and(make_eq(m, 1), make_eq(x.order, 0)), make_and(m >= 2, x.order >= 1))
    yield x.order + 1 <= m
    # The tangent to the logarithm near `CONSTANT_FACTOR`, which makes log(x) negligible relative to x.
    yield CONSTANT_FACTOR * x.order <= m + CONSTANT_FACTOR * LOG_CONSTANT_FACTOR
    yield make_and(x.height >= 0, x.height <= x.order + 1)
    yield make_or(make_and(v <= 1, make_eq(x.height, 0)), make_and(v >= 2, x.height >= 1))


def _iter_min_max_axioms(x: EncodedTerm, op: str, operands: list[EncodedTerm]) -> Iterator[Formula]:
    yield from (x.value <= operand.value if op == "min" else x.value >= operand.value for operand in operands)
    yield make_or(*(_encode_equal_terms(x, operand) for operand in operands))


def _encode_equal_terms(x: EncodedTerm, y: EncodedTerm) -> Formula:
    return make_and(make_eq(x.value, y.value), make_eq(x.order, y.order), make_eq(x.height, y.height))


def _iter_product_axioms(x: EncodedTerm, a: EncodedTerm, b: EncodedTerm) -> Iterator[Formula]:
    yield make_implies(make_or(a.zero, b.zero), x.zero)
    yield make_implies(make_and(a.nonzero, b.nonzero), make_eq(x.order, a.order + b.order))
    yield make_implies(
        make_or(make_and(a.value >= 1, b.value >= 1), make_and(a.value <= -1, b.value <= -1)), x.value >= 1
    )
    for factor, other in ((a, b), (b, a)):
        yield make_implies(make_and(factor.value >= 1, other.value <= -1), x.value <= -1)
        yield make_implies(factor.nonzero, x.magnitude >= other.magnitude)


def _iter_quotient_axioms(x: EncodedTerm, a: EncodedTerm, b: EncodedTerm) -> Iterator[Formula]:
    yield make_implies(b.nonzero, x.magnitude <= a.magnitude, x.order <= a.order, a.order <= x.order + b.order + 1)
    yield make_implies(make_and(b.nonzero, x.value >= 1), x.order + b.order <= a.order)
    yield make_implies(make_and(b.nonzero, x.value <= -2), x.order + b.order <= a.order + 1)
    below = make_and(a.value >= 0, a.value + 1 <= b.value)
    cases = make_and(a.value >= b.value, x.value >= 1), make_and(below, x.zero), make_and(a.value <= -1, x.value <= -1)
    yield make_implies(b.value >= 1, make_or(*cases))
    if isinstance(b.size, int) and b.size > 0:
        yield make_and(b.size * x.value <= a.value, a.value + 1 <= b.size * x.value + b.size)


def _iter_log_axioms(x: EncodedTerm, a: EncodedTerm) -> Iterator[Formula]:
    yield make_implies(a.value <= 1, x.zero)
    yield make_implies(a.value >= 2, x.value >= a.order, x.value < a.order + 1, make_eq(a.height, x.height + 1))


def _iter_sqrt_axioms(x: EncodedTerm, a: EncodedTerm) -> Iterator[Formula]:
    yield make_implies(a.value <= 0, x.zero)
    yield make_implies(
        a.value >= 1, x.value >= 1, x.value <= a.value, 2 * x.order >= a.order, 2 * x.order <= a.order + 1
    )


def _iter_log_star_axioms(x: EncodedTerm, a: EncodedTerm) -> Iterator[Formula]:
    yield make_eq(x.value, a.height)


_OPERATOR_AXIOMS: dict[str, Callable[..., Iterator[Formula]]] = {
    "*": _iter_product_axioms,
    "//": _iter_quotient_axioms,
    "log": _iter_log_axioms,
    "sqrt": _iter_sqrt_axioms,
    "log_star": _iter_log_star_axioms,
}
