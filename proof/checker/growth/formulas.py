"""Linear real arithmetic as SMT-LIB text. Z3 reads text far faster than its Python API builds terms."""

from collections.abc import Iterable

from spacebound.machine.sizes.expressions import Rational, format_decimal

Formula = str


class Real:
    """A linear term. Comparing two terms gives a `Formula`; use `make_eq` for `==`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __add__(self, other: Number) -> Real:
        return Real(_format_application("+", self, other))

    def __sub__(self, other: Number) -> Real:
        return Real(_format_application("-", self, other))

    def __rmul__(self, factor: Rational) -> Real:
        return Real(_format_application("*", factor, self))

    def __le__(self, other: Number) -> Formula:
        return _format_application("<=", self, other)

    def __ge__(self, other: Number) -> Formula:
        return _format_application(">=", self, other)

    def __lt__(self, other: Number) -> Formula:
        return _format_application("<", self, other)

    def __gt__(self, other: Number) -> Formula:
        return _format_application(">", self, other)


type Number = Real | Rational


def _format_number(number: Number) -> str:
    if isinstance(number, Real):
        return number.text
    if number < 0:
        return f"(- {_format_number(-number)})"
    if isinstance(number, int):
        return f"{format_decimal(int(number))}.0"
    return f"(/ {_format_number(number.numerator)} {_format_number(number.denominator)})"


def _format_application(symbol: str, *numbers: Number) -> str:
    return f"({symbol} {' '.join(map(_format_number, numbers))})"


def make_sum(numbers: Iterable[Number]) -> Real:
    return Real(_format_application("+", 0, 0, *numbers))


def make_eq(a: Number, b: Number) -> Formula:
    return _format_application("=", a, b)


def make_and(*formulas: Formula) -> Formula:
    return f"(and true {' '.join(formulas)})"


def make_or(*formulas: Formula) -> Formula:
    return f"(or false {' '.join(formulas)})"


def make_implies(premise: Formula, *conclusions: Formula) -> Formula:
    return f"(=> {premise} {make_and(*conclusions)})"
