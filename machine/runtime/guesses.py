"""Guess values. A sequence of them identifies one branch of a nondeterministic run."""

import attrs

from spacebound.machine.ir.program import Tag
from spacebound.machine.ir.traps import Fault

MISSING_GUESS = Fault("guess", "no value is given for guess number {}")


@attrs.frozen(cache_hash=True)
class Guess:
    """One guess, with its value under each tag for which it has one.

    Users write a vertex as its label and a symbol as itself, so one token can have up to three interpretations.
    """

    number: int | None = None
    vertex: int | None = None
    symbol: int | None = None

    def get_value(self, tag: Tag) -> int | None:
        return self.vertex if tag == "vertex" else self.symbol if tag == "symbol" else self.number


def make_guess(value: int, tag: Tag) -> Guess:
    return Guess(**{tag if tag in ("vertex", "symbol") else "number": value})


def make_guess_range_fault(tag: Tag) -> Fault:
    """Return the fault for an out-of-range guess. Its values are the guess's 1-based index, `lo` and `hi`."""
    if tag == "vertex":
        return Fault("guess", "guess number {} must be one of the vertices from {vertex} to {vertex}")
    if tag == "symbol":
        return Fault("guess", "guess number {} must be one of the symbols from {symbol} to {symbol}")
    return Fault("guess", "guess number {} must be in {}..{}")
