"""Translation of growth rates from mathematical notation to the syntax of size expressions.

n^(2/3) log² n        n ** (2 / 3) * (log(n) ** 2)
"""

import re

from spacebound.machine.errors import LimitError
from spacebound.machine.sizes.parser import MAX_NESTING

# `n^O(T)` is translated to `n ** (ANY_CONSTANT * (T))`.
ANY_CONSTANT = "__constant__"

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_OPERATOR_TRANSLATIONS = str.maketrans(
    {"^": "**", "√": " sqrt ", "{": "(", "}": ")"} | dict.fromkeys("·⋅\N{MULTIPLICATION SIGN}", " * ")
)
_TOKEN_PATTERN = re.compile(r"0[xob]\w+|[0-9][0-9_]*(?:\.[0-9]+)?|\w+(?:\.\w+)*|\*\*|//|<<|>>|[<>=!]=|\S")
_FUNCTIONS = ("log", "log_star", "sqrt", "min", "max", "abs")
_CONNECTIVES = ("and", "or", "not")
# Each is a logarithm only before an operand, as it could name a parameter too. The base is a constant factor.
_LOG_ALIASES = ("lg", "log2", "log_2")


def normalize_notation(text: str) -> str:
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda digits: f"^{digits[0].translate(_SUPERSCRIPTS)} ", text)
    text = re.sub(r"\blog ?(\^ ?)?\*(?!\*)", "log_star ", text)
    return _NotationParser(_TOKEN_PATTERN.findall(text.translate(_OPERATOR_TRANSLATIONS))).parse_sequence(MAX_NESTING)


class _NotationParser:
    """A recursive-descent parser. It copies unrecognized tokens to its output, for `parse_size` to reject."""

    def __init__(self, tokens: list[str]) -> None:
        self._remaining_tokens = ["", "", *reversed(tokens)]

    def _is_at_operand(self) -> bool:
        return bool(re.match(r"[\w(]", self._remaining_tokens[-1])) and self._remaining_tokens[-1] not in _CONNECTIVES

    def parse_sequence(self, remaining_depth: int) -> str:
        """Parse up to the closing parenthesis, inserting `*` between adjacent operands."""
        parts, after_operand = [], False
        while self._remaining_tokens[-1] and (self._remaining_tokens[-1] != ")" or remaining_depth == MAX_NESTING):
            is_operand = self._is_at_operand()
            if is_operand and after_operand:
                parts.append("*")
            parts.append(self._parse_power(remaining_depth) if is_operand else self._remaining_tokens.pop())
            after_operand = is_operand
        return " ".join(parts)

    def _parse_power(self, remaining_depth: int) -> str:
        return self._parse_operand(remaining_depth) + self._parse_exponent(remaining_depth)

    def _parse_exponent(self, remaining_depth: int) -> str:
        if self._remaining_tokens[-1] != "**":
            return ""
        self._remaining_tokens.pop()
        if self._remaining_tokens[-2:] == ["(", "O"]:
            self._remaining_tokens.pop()
            return f" ** ({ANY_CONSTANT} * {self._parse_operand(remaining_depth - 1)})"
        return f" ** {self._parse_power(remaining_depth - 1)}"

    def _parse_operand(self, remaining_depth: int) -> str:
        if remaining_depth <= 0:
            raise LimitError(f"a claim may have {MAX_NESTING} levels of nesting")
        if not self._is_at_operand():
            return ""
        token = self._remaining_tokens.pop()
        if token == "(":
            contents = self.parse_sequence(remaining_depth - 1)
            closing = self._remaining_tokens.pop() if self._remaining_tokens[-1] else ""
            return f"({contents}{closing}"
        if token not in (*_FUNCTIONS, *_LOG_ALIASES, "ceil"):
            return token
        exponent = self._parse_exponent(remaining_depth - 1)
        if not self._is_at_operand():
            return token + exponent
        # `log(n)^2` squares the logarithm, and `log n^2` squares n.
        argument = (
            self._parse_operand(remaining_depth - 1)
            if self._remaining_tokens[-1] == "("
            else f"({self._parse_power(remaining_depth - 1)})"
        )
        return f"({'log' if token in _LOG_ALIASES else token}{argument}{exponent})"
