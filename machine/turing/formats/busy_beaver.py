"""Parses busy beaver notation, such as 1RB1LB_1LA1RZ: a row for each state A, B, ..., with a rule for each digit."""

import re
from string import ascii_uppercase, digits

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.turing.formats.common import MOVES_BY_NAME
from spacebound.machine.turing.transition_table import (
    BLANK,
    ControlState,
    NegatedSymbols,
    ReadPattern,
    Rule,
    TuringMachine,
)

_ROW_PATTERN = "(?:[0-9][LR][A-Z]|---)+"


def is_busy_beaver_notation(text: str) -> bool:
    return bool(re.fullmatch(f"{_ROW_PATTERN}(?:_{_ROW_PATTERN})*", text))


def parse_busy_beaver_notation(text: str, name: str) -> TuringMachine:
    """Parse `text`. The digit 0 is the blank. A letter that names no state halts, and `---` means `1RZ`."""
    rows = [re.findall("...", row) for row in text.replace("---", "1RZ").split("_")]
    symbols = digits[: len(rows[0])]
    if len(rows) >= len(ascii_uppercase) or any(len(row) != len(symbols) for row in rows):
        raise SpaceboundError("this notation takes up to 25 states, each with one rule for each of up to 10 symbols")
    if unknown_symbols := {action[0] for row in rows for action in row} - {*symbols}:
        raise SpaceboundError(f"a rule writes {min(unknown_symbols)}, but the states have no rule for reading it")
    reads: list[ReadPattern] = [NegatedSymbols(symbols[1:]), *symbols[1:]]

    def parse_rule(read: ReadPattern, action: str) -> Rule:
        write, move, letter = action[0].replace("0", BLANK), MOVES_BY_NAME[action[1]], action[2]
        return Rule((read,), (write,), (move,), min(ascii_uppercase.index(letter), len(rows)))

    states = [
        ControlState(ascii_uppercase[i], tuple(map(parse_rule, reads, row, strict=True))) for i, row in enumerate(rows)
    ]
    return TuringMachine(name, ("work",), (*states, ControlState("halt", ending="halt")))
