"""Exact evaluation of sizes such as `log(2**n + 1)`, whose value is small but whose subexpressions are huge.

A subexpression of over `MAX_VALUE_BITS` bits is enclosed in an interval of sparse integers.
"""

import itertools
from collections.abc import Iterable, Mapping
from functools import cmp_to_key

from spacebound.machine.errors import LimitError
from spacebound.machine.sizes.expressions import COMPARISONS, MAX_VALUE_BITS, Apply, Size, evaluate_size, log_star

# The precision of a product, and the maximum bit length of an exponent whose base is not a power of two.
PRECISION_BITS = 4096
MAX_EXPONENT_BITS = 1024
_MIN_GAP_BITS = 64
_MAX_TERMS = 16

# The sum of c * 2**e over pairs (c, e), by ascending e. Over `_MIN_GAP_BITS` bits separate adjacent terms.
type SparseInteger = tuple[tuple[int, int], ...]
# A lower and an upper bound.
type SparseInterval = tuple[SparseInteger, SparseInteger]


class _PrecisionError(Exception):
    pass


class HugeValueEvaluator:
    """Evaluates sizes under the assignment `values`, and memoizes subexpressions."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self.values = dict(values)
        self._cache: dict[Size, int | SparseInterval] = {}

    def __call__(self, size: Size) -> int:
        try:
            if isinstance(value := self._evaluate_size(size), int):
                return value
        except _PrecisionError:
            pass
        raise LimitError(f"`{size}` is too large to evaluate exactly: the limit is {MAX_VALUE_BITS:,} bits")

    def _evaluate_size(self, size: Size) -> int | SparseInterval:
        if not isinstance(size, Apply) or size.op in ("and", "or"):
            return evaluate_size(size, self.values)
        if size not in self._cache:
            operands = [self._evaluate_size(operand) for operand in size.operands]
            integer_operands = {
                f"%{index}": operand for index, operand in enumerate(operands) if isinstance(operand, int)
            }
            try:
                if len(integer_operands) < len(operands):
                    raise LimitError("the size is too large to compute")
                self._cache[size] = evaluate_size(Apply(size.op, tuple(integer_operands)), integer_operands)
            except LimitError:
                self._cache[size] = _convert_if_exact(_apply_operator(size.op, operands))
        return self._cache[size]


def _normalize_sparse(terms: Iterable[tuple[int, int]]) -> SparseInteger:
    merged: list[tuple[int, int]] = []
    for coefficient, exponent in sorted(terms, key=lambda term: term[1]):
        while merged and exponent <= merged[-1][1] + merged[-1][0].bit_length() + _MIN_GAP_BITS:
            previous_coefficient, previous_exponent = merged.pop()
            min_exponent = min(previous_exponent, exponent)
            coefficient = (coefficient << exponent - min_exponent) + (
                previous_coefficient << previous_exponent - min_exponent
            )
            exponent = min_exponent
        if coefficient:
            trailing_zeros = (coefficient & -coefficient).bit_length() - 1
            merged.append((coefficient >> trailing_zeros, exponent + trailing_zeros))
    return tuple(merged)


def _to_interval(value: int | SparseInterval) -> SparseInterval:
    return (_normalize_sparse([(value, 0)]),) * 2 if isinstance(value, int) else value


def _convert_if_exact(value: int | SparseInterval) -> int | SparseInterval:
    if isinstance(value, int) or value[0] != value[1] or any(c.bit_length() + e > MAX_VALUE_BITS for c, e in value[0]):
        return value
    return sum(coefficient << exponent for coefficient, exponent in value[0])


def _negate_sparse(x: SparseInteger) -> SparseInteger:
    return tuple((-coefficient, exponent) for coefficient, exponent in x)


def _get_sign(x: SparseInteger) -> int:
    return 0 if not x else 1 if x[-1][0] > 0 else -1


def _compare_sparse(x: SparseInteger, y: SparseInteger) -> int:
    return _get_sign(_normalize_sparse(x + _negate_sparse(y)))


_SPARSE_SORT_KEY = cmp_to_key(_compare_sparse)


def _round_sparse(x: SparseInteger, direction: int) -> SparseInteger:
    """Round `x` down (`direction` -1) or up (1) if it exceeds `_MAX_TERMS` or `PRECISION_BITS`."""
    if len(x) <= _MAX_TERMS and all(coefficient.bit_length() <= PRECISION_BITS for coefficient, _ in x):
        return x
    coefficient, exponent = x[-1]
    excess_bits = max(coefficient.bit_length() - PRECISION_BITS, -min(_MIN_GAP_BITS, exponent))
    mantissa = coefficient >> excess_bits if excess_bits >= 0 else coefficient << -excess_bits
    return _normalize_sparse([(mantissa + 2 * direction, exponent + excess_bits)])


def _multiply_intervals(a: SparseInterval, b: SparseInterval) -> SparseInterval:
    endpoints = [{_round_sparse(lo, -1), _round_sparse(hi, 1)} for lo, hi in (a, b)]
    corners = [_normalize_sparse((c * d, e + f) for c, e in x for d, f in y) for x, y in itertools.product(*endpoints)]
    return min(corners, key=_SPARSE_SORT_KEY), max(corners, key=_SPARSE_SORT_KEY)


def _raise_interval(base: SparseInterval, exponent: int) -> SparseInterval:
    match base:
        case (((1, shift),), high) if high == base[0]:
            return (((1, shift * exponent),),) * 2
    if exponent.bit_length() > MAX_EXPONENT_BITS:
        raise _PrecisionError
    result = _to_interval(1)
    for bit in f"{exponent:b}":
        result = _multiply_intervals(result, result)
        result = _multiply_intervals(result, base) if bit == "1" else result
    return result


def _divide_sparse(x: SparseInteger, divisor: int, direction: int) -> SparseInteger:
    """Divide `x` exactly if `divisor` is a power of two; else return a lower (`direction` -1) or upper (1) bound."""
    shift = divisor.bit_length() - 1
    if divisor.bit_count() == 1:
        low = sum(c << e for c, e in x if e < shift) >> shift
        return _normalize_sparse([(low, 0), *((c, e - shift) for c, e in x if e >= shift)])
    coefficient, exponent = x[-1] if x else (0, 0)
    if exponent < shift + _MIN_GAP_BITS:
        raise _PrecisionError
    return _normalize_sparse(
        [((coefficient << shift + _MIN_GAP_BITS) // divisor + 4 * direction, exponent - shift - _MIN_GAP_BITS)]
    )


def _compute_log(x: SparseInteger) -> int:
    if _get_sign(x) <= 0:
        return 0
    coefficient, exponent = x[-1]
    # log(x) is the bit length of x - 1, which borrows from the leading term unless the lower terms are positive.
    leading = coefficient if _get_sign(x[:-1]) > 0 else coefficient - 1
    return leading.bit_length() + exponent


def _require_equal(*values: int) -> int:
    if len(set(values)) > 1:
        raise _PrecisionError
    return values[0]


def _apply_operator(op: str, operands: list[int | SparseInterval]) -> int | SparseInterval:
    intervals = [_to_interval(operand) for operand in operands]
    (lo, hi), (other_lo, other_hi), last_operand = intervals[0], intervals[-1], operands[-1]
    if op == "+":
        return _normalize_sparse(lo + other_lo), _normalize_sparse(hi + other_hi)
    if op == "-":
        return _normalize_sparse(lo + _negate_sparse(other_hi)), _normalize_sparse(hi + _negate_sparse(other_lo))
    if op == "*":
        return _multiply_intervals(*intervals)
    if op == "**" and isinstance(last_operand, int) and last_operand >= 0:
        return _raise_interval(intervals[0], last_operand)
    if op == "//" and isinstance(last_operand, int) and last_operand > 0:
        return _divide_sparse(lo, last_operand, -1), _divide_sparse(hi, last_operand, 1)
    if op in ("min", "max"):
        lo, hi = (
            sorted(endpoints, key=_SPARSE_SORT_KEY)[0 if op == "min" else -1]
            for endpoints in zip(*intervals, strict=True)
        )
        return lo, hi
    if op == "log":
        return _require_equal(_compute_log(lo), _compute_log(hi))
    if op == "log_star":
        return _require_equal(
            *(1 + log_star(_compute_log(endpoint)) if _compute_log(endpoint) else 0 for endpoint in (lo, hi))
        )
    if op in COMPARISONS:
        return int(COMPARISONS[op](_require_equal(_compare_sparse(lo, other_hi), _compare_sparse(hi, other_lo)), 0))
    raise _PrecisionError
