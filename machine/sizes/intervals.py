"""Interval arithmetic on ranges whose endpoints are size expressions.

    add(1..n, 0..n)        1..2 * n
    mod(0..n * n, 1..n)    0..n - 1

A result contains every value that the operation can produce without trapping. Its endpoints are defined wherever those
of the operands are, because divisors and exponents are guarded. Ranges may be empty.
"""

from spacebound.machine.errors import LimitError
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import COMPARISON_OPCODES, Apply, Range, Size, apply
from spacebound.machine.sizes.magnitudes import MagnitudeEstimator
from spacebound.machine.sizes.polynomials import Polynomial, count_nodes

BIT_RANGE = Range(0, 1)
VERTEX_RANGE = Range(1, "n")

# An endpoint above the threshold is widened to a simpler one. If it still exceeds the maximum, that is an error.
WIDENING_THRESHOLD_NODES = 48
MAX_ENDPOINT_NODES = 240

_MAX_SHIFT_BITS = 4096


def make_singleton(size: Size) -> Range:
    return Range(size, size)


def is_singleton(range_: Range) -> bool:
    return range_.lo == range_.hi


def _negate_size(size: Size) -> Size:
    return apply("-", 0, size)


def _is_power_of_two(size: Polynomial) -> bool:
    return len(size.terms) == 1 and all(
        coefficient > 0
        and coefficient.bit_count() == 1
        and all(isinstance(atom, Apply) and atom.op == "**" and atom.operands[0] == 2 for atom, _ in monomial)
        for monomial, coefficient in size.terms
    )


class IntervalArithmetic:
    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self._magnitudes = MagnitudeEstimator(algebra, WIDENING_THRESHOLD_NODES)

    def apply_opcode(self, op: str, a: Range, b: Range) -> Range:
        """Return the range of the result of the arithmetic or comparison opcode `op` on `a` and `b`."""
        if op in COMPARISON_OPCODES:
            return BIT_RANGE
        arithmetic_rules = {"add": self.add, "sub": self.sub, "mul": self.mul, "div": self.div, "mod": self.mod}
        bitwise_rules = {"shl": self.shl, "shr": self.shr, "and": self.and_, "or": self.or_, "xor": self.xor}
        return (arithmetic_rules | bitwise_rules)[op](a, b)

    def make_range(self, lo: Size, hi: Size) -> Range:
        """Return lo..hi in normal form, widening an endpoint that has more than `WIDENING_THRESHOLD_NODES` nodes."""
        lo, hi = self.algebra.simplify_size(lo), self.algebra.simplify_size(hi)
        if lo == hi and count_nodes(lo) <= MAX_ENDPOINT_NODES:
            return make_singleton(lo)
        if count_nodes(lo) > WIDENING_THRESHOLD_NODES:
            lo = (
                0
                if self.algebra.prove_nonnegative(lo)
                else self.algebra.simplify_size(_negate_size(self._magnitudes.bound_magnitude(lo).to_size()))
            )
        if count_nodes(hi) > WIDENING_THRESHOLD_NODES:
            hi = self._magnitudes.bound_magnitude(hi).to_size()
        if max(count_nodes(lo), count_nodes(hi)) > MAX_ENDPOINT_NODES:
            raise LimitError(f"the range of this value has more than {MAX_ENDPOINT_NODES} terms and operations")
        return Range(lo, hi)

    def prove_contains(self, outer: Range, inner: Range) -> bool:
        return self.algebra.prove_at_most(outer.lo, inner.lo) and self.algebra.prove_at_most(inner.hi, outer.hi)

    def join_ranges(self, *ranges: Range) -> Range:
        if len(set(ranges)) == 1:
            return ranges[0]
        return self.make_range(
            apply("min", *(range_.lo for range_ in ranges)), apply("max", *(range_.hi for range_ in ranges))
        )

    def apply_min_max(self, op: str, *ranges: Range) -> Range:
        """Return the range of `op`, which is `min` or `max`, over `ranges`."""
        return self.make_range(
            apply(op, *(range_.lo for range_ in ranges)), apply(op, *(range_.hi for range_ in ranges))
        )

    def apply_monotone(self, function: str, a: Range) -> Range:
        """Return the range of `function`, which is `log`, `sqrt` or `log_star`, on `a`."""
        return self.make_range(apply(function, a.lo), apply(function, a.hi))

    def negate(self, a: Range) -> Range:
        return self.make_range(_negate_size(a.hi), _negate_size(a.lo))

    def abs(self, a: Range) -> Range:
        if self._infer_sign(a):
            return a if self._infer_sign(a) > 0 else self.negate(a)
        max_magnitude = apply("max", a.hi, _negate_size(a.lo))
        return self.make_range(max_magnitude if is_singleton(a) else 0, max_magnitude)

    def add(self, a: Range, b: Range) -> Range:
        return self.make_range(apply("+", a.lo, b.lo), apply("+", a.hi, b.hi))

    def sub(self, a: Range, b: Range) -> Range:
        return self.make_range(apply("-", a.lo, b.hi), apply("-", a.hi, b.lo))

    def mul(self, a: Range, b: Range) -> Range:
        if not (is_singleton(a) and is_singleton(b)):
            for x, y in ((a, b), (b, a)):
                if self._infer_sign(y) > 0:
                    return self._scale_range("*", x, y.lo, y.hi)
            for x, y in ((a, b), (b, a)):
                if self._infer_sign(y) < 0:
                    return self.mul(self.negate(x), self.negate(y))
        corners = [apply("*", x, y) for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
        return self.make_range(apply("min", *corners), apply("max", *corners))

    def square(self, a: Range) -> Range:
        return self.mul(self.abs(a), self.abs(a))

    def div(self, a: Range, b: Range) -> Range:
        if is_singleton(a) and is_singleton(b):
            return self._make_exact_range(apply("//", a.lo, self._guard_divisor(b.lo)))
        if self._infer_sign(b) > 0:
            return self._scale_range("//", a, apply("max", b.hi, 1), apply("max", b.lo, 1))
        if self._infer_sign(b) < 0:
            return self.div(self.negate(a), self.negate(b))
        max_magnitude = self.abs(a).hi
        return self.make_range(_negate_size(max_magnitude), max_magnitude)

    def mod(self, a: Range, b: Range) -> Range:
        if is_singleton(a) and is_singleton(b):
            return self._make_exact_range(apply("%", a.lo, self._guard_divisor(b.lo)))
        max_remainder = apply("-", b.hi, 1)
        if self._infer_sign(b) > 0:
            is_reduced = self._infer_sign(a) > 0 and self.algebra.prove_at_most(a.hi, max_remainder)
            return self.make_range(0, a.hi if is_reduced else max_remainder)
        return self.make_range(apply("min", apply("+", b.lo, 1), 0), apply("max", max_remainder, 0))

    def shl(self, a: Range, b: Range) -> Range:
        return self.mul(a, self.power(make_singleton(2), b))

    def shr(self, a: Range, b: Range) -> Range:
        # Never build 2**b for a `b` that may be huge: it could not be evaluated.
        is_small_shift = isinstance(b.lo, int) and b.lo <= _MAX_SHIFT_BITS
        if is_singleton(b) and is_small_shift:
            return self.div(a, self.power(make_singleton(2), b))
        if is_singleton(a) and is_singleton(b):
            shift = apply("min", b.lo, apply("+", apply("log", self.abs(a).hi), 1))
            return self.div(a, self.power(make_singleton(2), make_singleton(shift)))
        quotient = self.div(a, self.power(make_singleton(2), make_singleton(b.lo if is_small_shift else 0)))
        return self.join_ranges(quotient, make_singleton(0))

    def and_(self, a: Range, b: Range) -> Range:
        if upper_bounds := [operand.hi for operand in (a, b) if self._infer_sign(operand) > 0]:
            return self.make_range(0, apply("min", *upper_bounds, upper_bounds[0]))
        return self.xor(a, b)

    def or_(self, a: Range, b: Range) -> Range:
        xor_range = self.xor(a, b)
        return self.make_range(apply("max" if xor_range.lo == 0 else "min", a.lo, b.lo), xor_range.hi)

    def xor(self, a: Range, b: Range) -> Range:
        """Bound the result by the width of the wider operand. A negative x has the bits of -x - 1, inverted."""
        complements = [apply("-", -1, operand.lo) for operand in (a, b) if self._infer_sign(operand) <= 0]
        exclusive_bound = self.algebra.to_polynomial(apply("+", apply("max", a.hi, b.hi, *complements), 1))
        bound = exclusive_bound.to_size()
        mask = apply("-", bound if _is_power_of_two(exclusive_bound) else apply("**", 2, apply("log", bound)), 1)
        if not complements and isinstance(a.hi, int) and isinstance(b.hi, int):
            mask = apply("min", mask, a.hi + b.hi)
        return self.make_range(apply("-", -1, mask) if complements else 0, mask)

    def power(self, base: Range, exponent: Range) -> Range:
        min_exponent, max_exponent = apply("max", exponent.lo, 0), apply("max", exponent.hi, 0)
        if is_singleton(base) and is_singleton(exponent):
            return self._make_exact_range(apply("**", base.lo, min_exponent))
        max_magnitude = apply("**", apply("max", self.abs(base).hi, 1), max_exponent)
        if self.algebra.prove_at_most(1, base.lo):
            return self.make_range(apply("**", base.lo, min_exponent), max_magnitude)
        is_even = is_singleton(exponent) and isinstance(exponent.lo, int) and exponent.lo % 2 == 0
        return self.make_range(
            0 if is_even or self._infer_sign(base) > 0 else _negate_size(max_magnitude), max_magnitude
        )

    def _make_exact_range(self, size: Size) -> Range:
        return self.make_range(size, size)

    def _infer_sign(self, a: Range) -> int:
        """Return 1 if `a` is proved nonnegative, -1 if it is proved nonpositive, and 0 otherwise."""
        return 1 if self.algebra.prove_nonnegative(a.lo) else -1 if self.algebra.prove_at_most(a.hi, 0) else 0

    def _guard_divisor(self, divisor: Size) -> Size:
        if self.algebra.prove_nonnegative(divisor):
            return apply("max", divisor, 1)
        if self.algebra.prove_at_most(divisor, 0):
            return apply("min", divisor, -1)
        return apply("+", divisor, apply("==", divisor, 0))

    def _scale_range(self, op: str, a: Range, shrinking: Size, growing: Size) -> Range:
        """Return the range of `a op b`, where b has the endpoints `shrinking` and `growing`.

        `shrinking` gives the result that is nearest to 0, and `growing` the one that is farthest.
        """

        def compute_endpoint(min_or_max: str, size: Size, grows: bool, shrinks: bool) -> Size:
            factors = [growing] if grows else [shrinking] if shrinks else [shrinking, growing]
            return apply(min_or_max, *(apply(op, size, factor) for factor in factors))

        prove_at_most, prove_nonnegative = self.algebra.prove_at_most, self.algebra.prove_nonnegative
        return self.make_range(
            compute_endpoint("min", a.lo, prove_at_most(a.lo, 0), prove_nonnegative(a.lo)),
            compute_endpoint("max", a.hi, self._infer_sign(a) > 0 or prove_nonnegative(a.hi), prove_at_most(a.hi, 0)),
        )
