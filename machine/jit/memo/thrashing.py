"""Noticing that a table is too small: it keeps recording calls that it has recorded before, and lost.

A table that is merely full does no harm, as long as what it loses is no longer needed.
"""

import attrs

from spacebound.machine.jit.llvm.ir import IRFunction, Word
from spacebound.machine.jit.llvm.memory import MemoryMap

# Calls are sampled by their hashes: about 2**11 of those that fit in the table, of the last 2**18 seen.
_SAMPLE_BITS, _KNOWN_BITS = 11, 18

# Where the table cannot grow, the run goes on until costly calls are repeated this many times each.
COSTLY_STEPS, _TOLERATED_REPEATS = 2**12, 8

# The name of a word that the host sets if the run must go on regardless.
IGNORED = "crowding is ignored"


@attrs.frozen
class Room:
    """The words that one function's table may take. It has `grown` if it has been too small before.

    The room is `final` if the computer has no more to give.
    """

    words: int
    grown: bool = False
    final: bool = False


class Crowding:
    """A repeated call adds to a debt, and a new one pays some of it off."""

    def __init__(self, memory: MemoryMap, entries: int, final: bool, min_repeats: int) -> None:
        self._final = final
        self._sparseness = max(0, entries.bit_length() - _SAMPLE_BITS)
        self._most_debt = max(entries // 4, min_repeats) >> self._sparseness
        self._known, self._debt = memory.reserve_region(2**_KNOWN_BITS), memory.reserve_region()
        self._ignored = memory.get_or_reserve(IGNORED)

    def note(self, code: IRFunction, hashed: Word, rank: Word) -> Word:
        """Note a call that the table did not hold. Returns whether the table is too small."""
        sampled = (hashed & 2**self._sparseness - 1).equals(0)
        with code.if_then(sampled & (rank >= (COSTLY_STEPS if self._final else 0)), unlikely=True):
            known = self._known.get_pointer(code).offset_by(hashed >> 64 - _KNOWN_BITS)
            change = known[0].equals(hashed).select(1, -_TOLERATED_REPEATS if self._final else -1)
            self._debt.emit_store(code, (self._debt.emit_load(code) + change).max(0))
            known[0] = hashed
        return (self._debt.emit_load(code) > self._most_debt) & self._ignored.emit_load(code).equals(0)
