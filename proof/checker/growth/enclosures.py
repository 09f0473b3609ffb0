"""Fixed-point interval arithmetic: integer bounds on the real value of an expression in a claim.

In a claim, `log`, `sqrt` and `/` are real-valued, whereas a size rounds them up:

    n * log(3)   lies in   (103871 * n .. 103873 * n) / 65536
    log(n)       lies in   max(0, log(n) - 1) .. log(n),   where these are sizes
"""

import math
from fractions import Fraction

import attrs

from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import (
    Apply,
    Range,
    Rational,
    Size,
    SizeError,
    apply,
    evaluate_exact,
    format_size,
    sqrt,
)
from spacebound.machine.sizes.intervals import IntervalArithmetic, is_singleton, make_singleton
from spacebound.proof.checker.growth.axioms import bound_log2
from spacebound.proof.checker.sums import collect_terms, multiply_sizes

_SQRT_SCALE = 2**16
_MAX_PROPAGATED_ERROR = 4


@attrs.frozen
class Enclosure:
    """The real value lies between `scaled_bounds.lo / scale` and `scaled_bounds.hi / scale`."""

    scaled_bounds: Range
    scale: int = 1

    @staticmethod
    def from_constants(lo: Rational, hi: Rational) -> Enclosure:
        scale = math.lcm(lo.denominator, hi.denominator)
        return Enclosure(Range(int(lo * scale), int(hi * scale)), scale)

    @property
    def exact_size(self) -> Size | None:
        """The size that equals the value, if the value is known to be an integer."""
        return self.scaled_bounds.lo if is_singleton(self.scaled_bounds) and self.scale == 1 else None

    @property
    def constant_bounds(self) -> tuple[Fraction, Fraction] | None:
        """Both bounds, if they are numbers."""
        lo, hi = self.scaled_bounds.lo, self.scaled_bounds.hi
        if isinstance(lo, int) and isinstance(hi, int):
            return Fraction(lo, self.scale), Fraction(hi, self.scale)
        return None

    @property
    def integer_bounds(self) -> Range:
        """The bounds, rounded outward."""
        if self.scale == 1:
            return self.scaled_bounds
        rounded_up = apply("+", self.scaled_bounds.hi, self.scale - 1)
        return Range(
            collect_terms(apply("//", self.scaled_bounds.lo, self.scale)),
            collect_terms(apply("//", rounded_up, self.scale)),
        )

    def rescale_bounds(self, scale: int) -> Range:
        """The bounds times `scale`, which is a multiple of `self.scale`."""
        return Range(
            multiply_sizes(scale // self.scale, self.scaled_bounds.lo),
            multiply_sizes(scale // self.scale, self.scaled_bounds.hi),
        )


def compute_enclosure(size: Size, algebra: Algebra) -> Enclosure:
    """Bound the real value of `size` at every point that `algebra` admits. Raises `SizeError` if there is no rule."""
    if isinstance(size, Fraction):
        return Enclosure.from_constants(size, size)
    if not isinstance(size, Apply):
        return Enclosure(make_singleton(size))
    if size.op == "ceil":
        return _enclose_ceiling(size.operands[0], algebra)
    operands = [compute_enclosure(operand, algebra) for operand in size.operands]
    result = _enclose_constant(size, operands) or _enclose_operation(size, operands, algebra)
    if result is None:
        raise SizeError(
            f"cannot bound the real value of `{format_size(size)}` in a claim: round its operands with `ceil`"
        )
    return Enclosure.from_constants(*result.constant_bounds) if result.constant_bounds else result


def _enclose_ceiling(operand: Size, algebra: Algebra) -> Enclosure:
    match operand:
        case Apply("log" | "sqrt" as op, (argument,)):
            # Both functions reach each integer at an integer, so rounding `argument` up changes nothing.
            bounds = _enclose_ceiling(argument, algebra).scaled_bounds
            return Enclosure(Range(collect_terms(apply(op, bounds.lo)), collect_terms(apply(op, bounds.hi))))
    inner = compute_enclosure(operand, algebra)
    return Enclosure(
        make_singleton(inner.integer_bounds.hi) if is_singleton(inner.scaled_bounds) else inner.integer_bounds
    )


def _enclose_constant(size: Apply, operands: list[Enclosure]) -> Enclosure | None:
    """Enclose the operations on constants that have tighter bounds than two integers."""
    match size.op, [operand.constant_bounds for operand in operands]:
        case "log", [(Fraction() as lo, Fraction() as hi)] if lo > 0:
            return Enclosure.from_constants(_bound_log(lo)[0], _bound_log(hi)[1])
        case "sqrt", [(Fraction() as lo, Fraction() as hi)]:
            below, above = math.isqrt(math.floor(max(lo, Fraction(0)) * _SQRT_SCALE**2)), sqrt(hi * _SQRT_SCALE**2)
            return Enclosure(Range(below, above), _SQRT_SCALE)
        case "**", [(Fraction() as lo, Fraction() as hi), _] if lo > 0 and isinstance(
            power := operands[1].exact_size, int
        ):
            endpoints = [Fraction(evaluate_exact(apply("**", endpoint, abs(power)), {})) for endpoint in (lo, hi)]
            return Enclosure.from_constants(
                *(endpoints if power >= 0 else [1 / endpoint for endpoint in reversed(endpoints)])
            )
    return None


def _bound_log(number: Fraction) -> tuple[Rational, Rational]:
    numerator, denominator = bound_log2(number.numerator), bound_log2(number.denominator)
    return numerator[0] - denominator[1], numerator[1] - denominator[0]


def _enclose_operation(size: Apply, operands: list[Enclosure], algebra: Algebra) -> Enclosure | None:
    op, first, last = size.op, operands[0], operands[-1]
    exact_operands = [operand.exact_size for operand in operands if operand.exact_size is not None]
    if len(exact_operands) == len(operands) and op not in ("log", "sqrt", "/"):
        return Enclosure(make_singleton(collect_terms(apply(op, *exact_operands))))
    intervals, scale = IntervalArithmetic(algebra), math.lcm(*(operand.scale for operand in operands))
    match op:
        case "+" | "-":
            combine = intervals.add if op == "+" else intervals.sub
            return Enclosure(combine(first.rescale_bounds(scale), last.rescale_bounds(scale)), scale)
        case "min" | "max":
            return Enclosure(
                intervals.apply_min_max(op, *(operand.rescale_bounds(scale) for operand in operands)), scale
            )
        case "*":
            return Enclosure(intervals.mul(first.scaled_bounds, last.scaled_bounds), first.scale * last.scale)
        case "/":
            return _enclose_quotient(first, last, intervals)
        case "//" if quotient := _enclose_quotient(first, last, intervals):
            return Enclosure(intervals.div(quotient.scaled_bounds, make_singleton(quotient.scale)))
        case "log" if has_division(size) and not algebra.prove_at_most(1, first.integer_bounds.lo):
            return None  # The logarithm may be negative.
        case "log" | "sqrt":
            return _enclose_monotone(op, first.integer_bounds, intervals)
        case "log_star":
            return Enclosure(intervals.apply_monotone(op, _enclose_ceiling(size.operands[0], algebra).scaled_bounds))
        case "**" if algebra.prove_nonnegative(first.integer_bounds.lo) and algebra.prove_nonnegative(
            last.integer_bounds.lo
        ):
            base, exponent = first.integer_bounds, last.integer_bounds
            # A base below 1 gives a power that falls as the exponent rises.
            lower_bound = apply("*", apply("min", base.lo, 1), apply("**", base.lo, exponent.lo))
            return Enclosure(intervals.make_range(lower_bound, apply("**", apply("max", base.hi, 1), exponent.hi)))
    return None


def _enclose_monotone(op: str, argument: Range, intervals: IntervalArithmetic) -> Enclosure:
    """`log` and `sqrt` fall by at most d when their argument does, so a constant error stays constant."""
    rounded_up = intervals.apply_monotone(op, argument)
    errors = (
        d
        for d in range(_MAX_PROPAGATED_ERROR)
        if intervals.algebra.prove_at_most(argument.hi, apply("+", argument.lo, d))
    )
    error = next(errors, None)
    lower_bound = apply("-", rounded_up.lo, 1) if error is None else apply("-", rounded_up.hi, error + 1)
    return Enclosure(intervals.make_range(apply("max", 0, lower_bound), rounded_up.hi))


def has_division(size: Size) -> bool:
    if isinstance(size, Apply):
        return size.op == "/" or any(map(has_division, size.operands))
    return isinstance(size, Fraction)


def _enclose_quotient(dividend: Enclosure, divisor: Enclosure, intervals: IntervalArithmetic) -> Enclosure | None:
    """A `divisor` that depends on the sizes must be nonnegative, and is read as at least 1."""
    if (constants := divisor.constant_bounds) and constants[0] * constants[1] > 0:
        reciprocal = Enclosure.from_constants(1 / constants[1], 1 / constants[0])
        return Enclosure(
            intervals.mul(dividend.scaled_bounds, reciprocal.scaled_bounds), dividend.scale * reciprocal.scale
        )
    if constants or not intervals.algebra.prove_nonnegative(divisor.scaled_bounds.lo):
        return None
    at_least_one = intervals.apply_min_max("max", divisor.scaled_bounds, make_singleton(divisor.scale))
    floor = intervals.div(dividend.rescale_bounds(dividend.scale * divisor.scale), at_least_one)
    return Enclosure(intervals.add(floor, Range(0, 1)), dividend.scale)
