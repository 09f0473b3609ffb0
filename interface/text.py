"""Format numbers and user-supplied text for terminal output."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import groupby

from spacebound.machine.ir.traps import abbreviate_integer
from spacebound.machine.sizes.expressions import format_decimal


class WordSymbol(str):
    """One character of a word. Unlike a vertex's label, it is printed with nothing between it and the next."""


# A value in the user's terms: a vertex's label, a symbol, a bool or a number.
type DisplayValue = int | str | bool

_MAX_LINE_WIDTH = 110

# Control characters, line separators, bidirectional overrides, and surrogates for undecodable bytes.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Return `text` as one line, with each control character replaced by its escape sequence."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_lines(text: str) -> str:
    return "\n".join(escape_control_characters(line.expandtabs()) for line in text.split("\n"))


def wrap_text(prefix: str, text: str) -> str:
    """Wrap `text` after `prefix`, with a hanging indent. A no-break space is printed as a space."""
    lines = textwrap.wrap(
        escape_control_characters(text), _MAX_LINE_WIDTH - len(prefix), break_long_words=False, break_on_hyphens=False
    )
    return (prefix + f"\n{' ' * len(prefix)}".join(lines)).replace("\xa0", " ")


def format_value(value: DisplayValue) -> str:
    if isinstance(value, str):
        return escape_control_characters(value)
    return str(value).lower() if isinstance(value, bool) else abbreviate_integer(value)


def format_tape_values(
    values: Iterable[DisplayValue],
    format_item: Callable[[DisplayValue], str] = format_value,
    format_symbols: Callable[[str], str] = escape_control_characters,
) -> Iterator[str]:
    """Yield one string for each value, except that consecutive `WordSymbol`s are joined into one."""
    for value_type, group in groupby(values, type):
        group_values = list(group)
        yield from (
            [format_symbols("".join(map(str, group_values)))]
            if value_type is WordSymbol
            else map(format_item, group_values)
        )


def format_grouped(value: int) -> str:
    """Format `value` with thousands separators. `Decimal` avoids Python's 4,300-digit limit on formatting an `int`."""
    return f"{Decimal(value):,}"


def format_magnitude(value: int) -> str:
    """Format `value` in full up to 9 digits, and otherwise in scientific notation truncated to 3 significant digits."""
    text = format_decimal(value)
    return f"{value:,}" if len(text) <= 9 else f"{text[0]}.{text[1:3]}e{len(text) - 1}"


def format_exact(value: int) -> str:
    """Format `value` with all its digits, adding scientific notation from 10**12 on."""
    if value < 10**12:
        return f"{value:,}"
    return (
        f"{value:,} ({format_magnitude(value)})"
        if value < 10**45
        else f"{format_magnitude(value)}, exactly {format_decimal(value)}"
    )


def format_quantity(count: int, noun: str, plural: str = "") -> str:
    return f"{format_exact(count)} {noun if count == 1 else plural or noun + 's'}"
