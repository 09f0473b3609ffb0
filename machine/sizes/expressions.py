"""Size expressions: the endpoints of every range, and the conditions of `require` and `when`."""

import math
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import attrs

from spacebound.machine.errors import LimitError, SpaceboundError

MAX_VALUE_BITS = 2**22

type Rational = int | Fraction


class SizeError(SpaceboundError):
    """A size expression cannot be parsed, or is undefined."""


@attrs.frozen(cache_hash=True)
class Apply:
    """The application of `op`, an operator or function in `OPERATIONS`, to `operands`."""

    op: str
    operands: tuple[Size, ...]

    def __str__(self) -> str:
        return format_size(self)


# A number, a name (`n`, `max_degree`, a parameter), or an operation. Only command-line arguments contain fractions.
Size = int | Fraction | str | Apply


@attrs.frozen
class Range:
    lo: Size
    hi: Size

    def __str__(self) -> str:
        return f"{format_size(self.lo)}..{format_size(self.hi)}"


@lru_cache(maxsize=2**14, typed=True)  # Hash consing: equal expressions are mostly identical, so compare quickly.
def apply(op: str, *operands: Size) -> Apply:
    return Apply(op, operands)


def log(x: Rational) -> int:
    return (math.ceil(x) - 1).bit_length() if x > 1 else 0


def sqrt(x: Rational) -> int:
    return math.isqrt(math.ceil(x) - 1) + 1 if x > 0 else 0


def log_star(x: Rational) -> int:
    return 1 + log_star(log(x)) if x > 1 else 0


def _compute_bit_length(x: Rational) -> int:
    return max(x.numerator.bit_length(), x.denominator.bit_length())


def _compute_power(base: Rational, exponent: Rational) -> Rational:
    if exponent < 0 or exponent.denominator != 1:
        raise ArithmeticError("an exponent must be a whole number, 0 or more")
    if (_compute_bit_length(base) - 1) * exponent > MAX_VALUE_BITS:
        raise OverflowError
    return base**exponent.numerator


def _compute_product(a: Rational, b: Rational) -> Rational:
    if _compute_bit_length(a) + _compute_bit_length(b) > MAX_VALUE_BITS + 1:
        raise OverflowError
    return a * b


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
# The comparison opcodes, and their operators.
COMPARISON_OPCODES = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "log": log,
    "sqrt": sqrt,
    "log_star": log_star,
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": _compute_product,
    "/": Fraction,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _compute_power,
    "not": operator.not_,
    "ceil": math.ceil,
    **COMPARISONS,
    **FUNCTIONS,
}


def evaluate_exact(size: Size, values: Mapping[str, Rational]) -> Rational:
    if isinstance(size, str):
        if size not in values:
            hint = f"; the known names are {', '.join(values)}" if values else ""
            raise SizeError(f"`{size}` has no value here{hint}")
        return values[size]
    if not isinstance(size, Apply):
        return size
    operands = (evaluate_exact(operand, values) for operand in size.operands)
    if size.op in ("and", "or"):
        return int(all(operands) if size.op == "and" else any(operands))
    try:
        result: Rational = OPERATIONS[size.op](*operands)
    except OverflowError:
        raise LimitError(f"`{size}` is too large: the limit is {MAX_VALUE_BITS:,} bits") from None
    except ZeroDivisionError:
        raise SizeError(f"`{size}` divides by zero") from None
    except ArithmeticError as error:
        raise SizeError(f"`{size}` has no value: {error}") from None
    return result


def evaluate_size(size: Size, values: Mapping[str, Rational]) -> int:
    """Return the value of `size`, rounded up. A condition evaluates to 1 or 0."""
    return math.ceil(evaluate_exact(size, values))


@lru_cache(maxsize=2**14)
def collect_free_names(size: Size) -> frozenset[str]:
    if isinstance(size, Apply):
        return frozenset().union(*map(collect_free_names, size.operands))
    return frozenset([size] if isinstance(size, str) else [])


def substitute_names(size: Size, replacements: Mapping[str, Size]) -> Size:
    if isinstance(size, Apply):
        return apply(size.op, *[substitute_names(operand, replacements) for operand in size.operands])
    return replacements.get(size, size) if isinstance(size, str) else size


def format_decimal(value: int) -> str:
    """Return `str(value)`, without Python's limit of 4,300 digits."""
    return str(Decimal(value))


_PRECEDENCE = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "**": 8}
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 4) | dict.fromkeys(("*", "/", "//", "%"), 6)
_NEGATION_PRECEDENCE = 7


def format_size(size: Size, outer_precedence: int = 0) -> str:
    """Return text that parses back to `size`. `outer_precedence` is the precedence of the enclosing operator."""
    if isinstance(size, str):
        return size
    if isinstance(size, Fraction):
        return format_size(apply("/", size.numerator, size.denominator), outer_precedence)
    if isinstance(size, int):
        # Python's parser also rejects long decimal literals.
        text = str(size) if size.bit_length() < 10_000 else hex(size)
        precedence = _NEGATION_PRECEDENCE if size < 0 else 9
    elif size.op in FUNCTIONS or size.op == "ceil":
        return f"{size.op}({', '.join(map(format_size, size.operands))})"
    else:
        precedence, (first, *rest) = _PRECEDENCE[size.op], size.operands
        if size.op == "not":
            text = f"not {format_size(first, precedence)}"
        elif size.op == "**":
            text = f"{format_size(first, precedence + 1)}**{format_size(rest[0], precedence)}"
        elif size.op == "-" and first == 0 and not isinstance(rest[0], int):
            text, precedence = f"-{format_size(rest[0], _NEGATION_PRECEDENCE + 1)}", _NEGATION_PRECEDENCE
        else:
            left = format_size(first, precedence if precedence > _PRECEDENCE["<"] else precedence + 1)
            text = f" {size.op} ".join([left, *(format_size(operand, precedence + 1) for operand in rest)])
    return f"({text})" if precedence < outer_precedence else text
