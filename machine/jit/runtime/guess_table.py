"""The guesses of one branch, as a table that generated code reads.

The header has the row count and the words per row. A row holds the vertex and the symbol (-1 for none), the number's
length in limbs (0 for none), and its limbs, padded to the longest that any `guess` instruction accepts.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spacebound.machine.ir.program import Tag
from spacebound.machine.jit.llvm.integers import BoundedInteger, count_words_for_interval
from spacebound.machine.jit.llvm.ir import READ_ONLY, IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.loader.execution import WordArray
from spacebound.machine.runtime.guesses import Guess

_TAG_COLUMNS = {"vertex": 0, "symbol": 1}
_LENGTH_COLUMN, _LIMBS_COLUMN = 2, 3


class GuessTable:
    def __init__(self, memory: MemoryMap) -> None:
        self.address_region, self._limb_count = memory.reserve_region(), 1

    def _load_table_pointer(self, builder: IRFunction) -> Pointer:
        return self.address_region.get_read_only_pointer(builder).load_pointer(READ_ONLY)

    def emit_guess_count(self, builder: IRFunction) -> Word:
        return self._load_table_pointer(builder)[0]

    def emit_read_guess(
        self, index: Word, lo: BoundedInteger, hi: BoundedInteger, tag: Tag
    ) -> tuple[BoundedInteger, BoundedInteger]:
        """Emit whether guess number `index` lies in `lo..hi`, and its value if so."""
        factory, table = lo.factory, self._load_table_pointer(lo.builder)
        row = table.offset_by(2 + index * table[1])
        words = 1 if tag in _TAG_COLUMNS else count_words_for_interval(lo.lo, hi.hi)
        self._limb_count, limit = max(self._limb_count, words), 2 ** (64 * words - 1)
        fits = lo.builder.make_bool(True) if tag in _TAG_COLUMNS else (row[_LENGTH_COLUMN] - 1).unsigned_less(words)
        value = factory.make_integer(-limit, limit - 1, row.offset_by(_TAG_COLUMNS.get(tag, _LIMBS_COLUMN)))
        return factory.make_integer(0, 1, fits) * (value >= lo) * (value <= hi), value.narrow_interval(lo.lo, hi.hi)

    def encode_guesses(self, guesses: Sequence[Guess]) -> WordArray:
        def encode_limbs(value: int, word_count: int = 1) -> bytes:
            return value.to_bytes(8 * word_count, "little", signed=True)

        @cache
        def encode_row(guess: Guess) -> bytes:
            tag_columns = b"".join(
                encode_limbs(-1 if value is None else value) for value in (guess.vertex, guess.symbol)
            )
            if (
                guess.number is None
                or (length := count_words_for_interval(guess.number, guess.number)) > self._limb_count
            ):
                return tag_columns + encode_limbs(0, 1 + self._limb_count)
            return tag_columns + encode_limbs(length) + encode_limbs(guess.number, self._limb_count)

        header = encode_limbs(len(guesses)) + encode_limbs(_LIMBS_COLUMN + self._limb_count)
        return np.frombuffer(b"".join([header, *map(encode_row, guesses)]), np.uint64)
