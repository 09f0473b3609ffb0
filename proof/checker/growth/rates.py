"""Convert a claim's real-valued growth to a size in integers that is at most a constant times it.

Rounding a factor changes a product by a constant factor, but rounding an exponent or an operand of `-` does not.
Those are rounded down in a numerator and up in a denominator:

    k / n * log(n)    becomes   k * log(n) // n
    n**log(7)         becomes   7**log(n)
    n**log(n)         becomes   n**max(0, log(n) - 1)
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import Apply, Range, Size, SizeError, apply, collect_free_names, format_size
from spacebound.machine.sizes.intervals import is_singleton
from spacebound.proof.checker.growth.decision import Domain, holds_for_large_n, is_big_o
from spacebound.proof.checker.growth.enclosures import Enclosure, compute_enclosure, has_division
from spacebound.proof.checker.sums import collect_terms, multiply_sizes

# An additive error up to this counts as a constant.
_MAX_ERROR = 2**24

# A numerator and a denominator, each at least 1.
type Quotient = tuple[Size, Size]


def read_growth(claim: Claim, algebra: Algebra, domain: Domain) -> Size:
    """The size that the bound must be O of, or that its logarithm must be O of if `claim` is `base**O(growth)`."""
    reader = _GrowthReader(algebra, domain)
    if claim.base is None:
        return reader.estimate_growth(claim.growth, upward=False)
    base = compute_enclosure(claim.base, algebra)
    if base.constant_bounds:
        return reader.estimate_growth(claim.growth, upward=False) if base.constant_bounds[0] > 1 else 1
    return apply(
        "max", 1, reader.estimate_growth(claim.growth, upward=False, factor=apply("log", base.integer_bounds.lo))
    )


class _GrowthReader:
    """An integer or a logarithm is read as at least 1 where it is a factor, or a term of a sum.

    An estimate is at most a constant times the real value or, if `upward`, at least a constant times it.
    """

    def __init__(self, algebra: Algebra, domain: Domain) -> None:
        self._algebra, self._domain = algebra, domain

    def estimate_growth(self, growth: Size, upward: bool, factor: Size = 1) -> Size:
        """Estimate `growth * factor`. A quotient is rounded once, at the end, so that `k / n * n` is k."""
        numerator, denominator = _multiply_quotients(self._estimate_quotient(growth, upward), (factor, 1))
        return numerator if denominator == 1 else apply("max", 1, apply("//", numerator, denominator))

    def _estimate_quotient(self, growth: Size, upward: bool) -> Quotient:
        if not collect_free_names(growth):
            return 1, 1
        match growth:
            case Apply("*", (left, right)):
                return _multiply_quotients(
                    self._estimate_quotient(left, upward), self._estimate_quotient(right, upward)
                )
            case Apply("/", (left, right)):
                divisor = self._estimate_quotient(right, not upward)
                return _multiply_quotients(self._estimate_quotient(left, upward), _invert_quotient(divisor))
            case Apply("max", (1, Apply("-") as difference)):
                rounded = self._round_enclosure(compute_enclosure(difference, self._algebra), upward)
                return self._clamp_to_one(rounded), 1
            case Apply("+" | "min" | "max" as op, operands):
                numerators, denominators = zip(*(self._estimate_quotient(x, upward) for x in operands), strict=True)
                scaled = (
                    multiply_sizes(x, *denominators[:i], *denominators[i + 1 :]) for i, x in enumerate(numerators)
                )
                return Apply(op, tuple(scaled)), multiply_sizes(*denominators)
            case Apply("sqrt", (operand,)):
                numerator, denominator = self._estimate_quotient(operand, upward)
                return apply("sqrt", numerator), 1 if denominator == 1 else apply("sqrt", denominator)
            case Apply("**", (base, Apply("-", (0, exponent)))):
                return _invert_quotient(self._estimate_quotient(apply("**", base, exponent), not upward))
            case Apply("**", (Apply("sqrt", (int(radicand),)), exponent)):
                return self._estimate_power(radicand, apply("/", exponent, 2), upward)
            case Apply("**", (base, exponent)):
                return self._estimate_power(base, exponent, upward)
            case Apply("log" | "log_star" as op, (operand,)):
                argument = self._get_exact_size(operand) or self.estimate_growth(operand, upward)
                if has_division(operand) and is_big_o(argument, 1, self._domain):
                    raise _build_small_factor_error(growth)
                return self._clamp_to_one(apply(op, argument)), 1
            case Apply("-", (Apply("log", (dividend,)), Apply("log", (divisor,)))):
                return self._estimate_quotient(apply("log", apply("/", dividend, divisor)), upward)
            case Apply("//", operands) if self._get_exact_size(growth) is None:
                return self.estimate_growth(Apply("/", operands), upward), 1
        enclosure = compute_enclosure(growth, self._algebra)
        may_be_fraction = enclosure.exact_size is None
        if may_be_fraction and not holds_for_large_n(apply(">=", enclosure.integer_bounds.lo, 1), self._domain):
            raise _build_small_factor_error(growth)
        return self._clamp_to_one(self._round_enclosure(enclosure, upward)), 1

    def _estimate_power(self, base: Size, exponent: Size, upward: bool) -> Quotient:
        power = compute_enclosure(exponent, self._algebra)
        if power.constant_bounds and is_singleton(power.scaled_bounds):
            return self._estimate_constant_power(base, *power.constant_bounds, upward)
        if (
            power.exact_size is not None
            and collect_free_names(power.exact_size) <= self._domain.fixed_names
            and collect_free_names(base)
        ):
            numerator, denominator = self._estimate_quotient(base, upward)
            numerator_power = apply("**", numerator, power.exact_size)
            return numerator_power, 1 if denominator == 1 else apply("**", denominator, power.exact_size)
        for integer_base, equal_exponent in self._list_equal_powers(base, exponent):
            equal_power = compute_enclosure(equal_exponent, self._algebra)
            if equal_power.exact_size is not None or (
                not collect_free_names(integer_base) and self._has_constant_error(equal_power)
            ):
                return apply("**", integer_base, self._round_enclosure(equal_power, upward)), 1
        if power.constant_bounds:
            return self._estimate_constant_power(base, *power.constant_bounds, upward)
        base_enclosure = compute_enclosure(base, self._algebra)
        if (
            base_enclosure.constant_bounds
            and 0 < base_enclosure.constant_bounds[0] <= base_enclosure.constant_bounds[1] < 1
        ):
            return _invert_quotient(self._estimate_power(apply("/", 1, base), exponent, not upward))
        if base_enclosure.constant_bounds and base_enclosure.constant_bounds[0] >= 1:
            logarithm = compute_enclosure(apply("*", apply("log", base), exponent), self._algebra)
            return apply("**", 2, self._round_enclosure(logarithm, upward)), 1
        if not (collect_free_names(base) and holds_for_large_n(apply(">=", power.integer_bounds.lo, 0), self._domain)):
            raise SizeError(f"cannot bound the real value of `{format_size(apply('**', base, exponent))}` in a claim")
        base_bounds = base_enclosure.integer_bounds
        # A quotient may be below 1, where a power falls as its exponent rises.
        if has_division(base) and not upward and not self._algebra.prove_at_most(1, base_bounds.lo):
            raise SizeError(
                f"cannot bound `{format_size(apply('**', base, exponent))}` in a claim: its base may be below 1"
            )
        base_endpoint = self._clamp_to_one(_get_endpoint(base_bounds, upward))
        return apply("**", base_endpoint, _get_endpoint(power.integer_bounds, upward)), 1

    def _estimate_constant_power(self, base: Size, lo: Fraction, hi: Fraction, upward: bool) -> Quotient:
        """The exponent is a constant in `lo..hi`."""
        if lo < 0 < hi:
            raise SizeError(f"cannot tell the sign of the exponent of `{format_size(base)}` in a claim")
        if lo < 0:
            return _invert_quotient(self._estimate_constant_power(base, -hi, -lo, not upward))
        numerator, denominator = self._estimate_quotient(base, upward)
        return _raise_to_power(numerator, hi if upward else lo), _raise_to_power(denominator, lo if upward else hi)

    def _list_equal_powers(self, base: Size, exponent: Size) -> Iterator[tuple[Size, Size]]:
        """The forms of `base**exponent` that have an integer base, by `a**(x * log(b)) == b**(x * log(a))`."""
        if (exact_base := self._get_exact_size(base)) is None:
            return
        yield self._clamp_to_one(exact_base), exponent
        for argument, exchanged in _exchange_logarithm(exponent, exact_base):
            if (exact_argument := self._get_exact_size(argument)) is not None:
                yield self._clamp_to_one(exact_argument), exchanged

    def _round_enclosure(self, enclosure: Enclosure, upward: bool) -> Size:
        """Bound the value of `enclosure` up to an additive constant. Given a choice, round as a size does."""
        if self._has_constant_error(enclosure):
            return collect_terms(apply("//", enclosure.scaled_bounds.hi, enclosure.scale))
        return _get_endpoint(enclosure.integer_bounds, upward)

    def _has_constant_error(self, enclosure: Enclosure) -> bool:
        return self._algebra.prove_at_most(
            enclosure.scaled_bounds.hi, apply("+", enclosure.scaled_bounds.lo, _MAX_ERROR * enclosure.scale)
        )

    def _get_exact_size(self, size: Size) -> Size | None:
        with suppress(SizeError):
            return compute_enclosure(size, self._algebra).exact_size
        return None

    def _clamp_to_one(self, size: Size) -> Size:
        return size if self._algebra.prove_at_most(1, size) else apply("max", 1, size)


def _build_small_factor_error(factor: Size) -> SizeError:
    return SizeError(
        f"cannot read a claim with `{format_size(factor)}`, which may be between 0 and 1: write it as a quotient"
    )


def _exchange_logarithm(exponent: Size, replacement: Size) -> Iterator[tuple[Size, Size]]:
    """For each factor `log(argument)` of `exponent`: `argument`, and `exponent` with `log(replacement)` instead."""
    match exponent:
        case Apply("log", (argument,)):
            yield argument, apply("log", replacement)
        case Apply("*" | "/" as op, (left, right)):
            yield from ((argument, apply(op, x, right)) for argument, x in _exchange_logarithm(left, replacement))
            if op == "*":
                yield from ((argument, apply(op, left, x)) for argument, x in _exchange_logarithm(right, replacement))


def _raise_to_power(base: Size, exponent: Fraction) -> Size:
    """Rounding the logarithm changes a fractional power by a constant factor."""
    if base == 1:
        return 1
    if exponent.denominator == 1:
        return apply("**", base, exponent.numerator)
    return apply("**", 2, apply("//", apply("*", exponent.numerator, apply("log", base)), exponent.denominator))


def _get_endpoint(bounds: Range, upward: bool) -> Size:
    return bounds.hi if upward else bounds.lo


def _multiply_quotients(left: Quotient, right: Quotient) -> Quotient:
    return multiply_sizes(left[0], right[0]), multiply_sizes(left[1], right[1])


def _invert_quotient(quotient: Quotient) -> Quotient:
    return quotient[1], quotient[0]
