"""Columns: the summaries of f(..., i, ...) for consecutive i, laid out so that a loop can use them a word at a time.

Position p stands for i = p + 1. A column copies from the function's table and sheets, and never calls it. Its height
and depth are the greatest of its entries': charging more of those than a stretch needs can only make a summary be
entered again, never change a count.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import attrs

from spacebound.machine.ir.frame_layout import Bounds
from spacebound.machine.jit.llvm.bitsets import emit_set_bit
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory, get_value_interval
from spacebound.machine.jit.llvm.ir import LINE_WORDS, IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.memo.calls import Entry, Summaries
from spacebound.machine.jit.memo.sheets import kept_results
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.runtime.inputs import count_words_for_bits

# The most calls in one planned loop, which may all hold a column at once.
MOST_SITES = 4
_MOST_KEPT = 16
_ROOM_WORDS = 2**25

# The first words of a kept column, then some for each kind's own use. Its fixed arguments follow them.
_USED_AT, _NUMBER, _HEIGHT, _DEPTH = range(4)
OWN_WORDS = range(4, 9)
_HEADER = OWN_WORDS.stop


@attrs.frozen
class ColumnKey:
    """`indexed` marks the arguments that are the index. A `run` serves a call that every plain trip makes."""

    callee: str
    indexed: tuple[bool, ...]
    run: bool


class Column(ABC):
    """Keeps the columns for a few choices of the other arguments, and drops the least recently used."""

    def __init__(self, key: ColumnKey, summaries: Summaries, memory: MemoryMap, n: int) -> None:
        self._key, self._summaries, self._memory = key, summaries, memory
        self.cost_words = summaries.cost_words
        convention = summaries.convention
        ends = [
            slot.bounds.hi for slot, indexed in zip(convention.frame.arguments, key.indexed, strict=True) if indexed
        ]
        self.capacity = max(1, min(*ends, max(n, 2**16), _ROOM_WORDS // MOST_SITES // (self.cost_words + 2)))
        self._mask_words = count_words_for_bits(self.capacity)
        result = convention.result_slot and attrs.evolve(
            convention.result_slot, bounds=kept_results(convention.result_slot.bounds)
        )
        self._truth = result is not None and get_value_interval(result.bounds) == (0, 1)
        self.cells = (
            CellStorage(attrs.evolve(result, index_bounds=Bounds(0, 64 * self._mask_words))) if result else None
        )
        self._fixed = key.indexed.count(False)
        self._size = 0
        self._part(_HEADER + self._fixed)
        self._values = self._part(self._mask_words + 1 if self._truth or not self.cells else self.cells.word_count)
        self._lay_out()
        # Even costs take none of this room, so it lies apart, where its pages need not be touched.
        self._costs_size = 64 * (self._mask_words + 1) * self.cost_words
        fitting = _ROOM_WORDS // (self._size + self._costs_size)
        self._kept = max(MOST_SITES, min(_MOST_KEPT, fitting)) if self._fixed else 1
        self._region, self._costs = (
            memory.reserve_huge_pages(self._kept * size) for size in (self._size, self._costs_size)
        )
        self._clock, self._latest = memory.reserve_region(), memory.reserve_region()
        summaries.on_drop.append(self._forget_all)

    def _part(self, words: int) -> int:
        """Each starts on a cache line, so that no vector straddles two."""
        start = self._size
        self._size += -(-words // LINE_WORDS) * LINE_WORDS
        return start

    @abstractmethod
    def _lay_out(self) -> None: ...

    def _forget(self, column: Pointer) -> None:
        column.offset_by(_HEIGHT).fill_words(_HEADER - _HEIGHT)

    def _forget_all(self, code: IRFunction) -> None:
        with code.for_range(0, self._kept) as index:
            self._forget(self._at(code, index))

    def _routine(self, code: IRFunction, build: Callable[..., Word | None], *arguments: Word | Pointer) -> Word:
        result: Word = code.call_helper(
            build, *arguments, name=f"column{self._region.start}.{build.__name__}", attributes="noinline"
        )
        return result

    def _at(self, code: IRFunction, index: Word) -> Pointer:
        return self._region.get_pointer(code).with_alias_class(None).offset_by(index * self._size)

    def _cost_word(self, column: Pointer, index: Word) -> Pointer:
        return (
            self._costs.get_pointer(column.builder)
            .with_alias_class(None)
            .offset_by(column[_NUMBER] * self._costs_size + index)
        )

    def _matches(self, column: Pointer, fixed: tuple[Word, ...]) -> Word:
        return column[_USED_AT].not_equals(0) & column.offset_by(_HEADER).equals_words(fixed)

    def open(self, code: IRFunction, *fixed: Word) -> Pointer:
        if not fixed:
            return self._at(code, code.make_word(0))
        with code.if_then(~self._matches(self._at(code, self._latest.emit_load(code)), fixed)):
            self._latest.emit_store(code, self._routine(code, self._find, *fixed))
        return self._at(code, self._latest.emit_load(code))

    def _find(self, code: IRFunction, *fixed: Word) -> Word:
        now = self._clock.emit_load(code) + 1
        self._clock.emit_store(code, now)
        oldest = code.declare_local(0)
        with code.for_range(0, self._kept) as index:
            column = self._at(code, index)
            with code.if_then(self._matches(column, fixed)):
                column[_USED_AT] = now
                code.emit_return(index)
            oldest.set((column[_USED_AT] < self._at(code, oldest.value)[_USED_AT]).select(index, oldest.value))
        column = self._at(code, oldest.value)
        self._forget(column)
        column[_USED_AT], column[_NUMBER] = now, oldest.value
        column.offset_by(_HEADER).store_words(fixed)
        return oldest.value

    def extent(self, column: Pointer) -> tuple[Word, Word]:
        return column[_HEIGHT], column[_DEPTH]

    def values(self, column: Pointer) -> Pointer:
        """The results: as bits if they are 0 or 1, else as `cells`."""
        return column.offset_by(self._values)

    def _arguments(self, numbers: IntegerFactory, column: Pointer, position: Word, absent: str) -> list[BoundedInteger]:
        code, slots = numbers.builder, self._summaries.convention.frame.arguments
        fixed, arguments = (column[_HEADER + i] for i in range(self._fixed)), []
        for slot, indexed in zip(slots, self._key.indexed, strict=True):
            word, (lo, hi) = position + 1 if indexed else next(fixed), get_value_interval(slot.bounds)
            code.jump_if((word < lo) | (word > hi), absent)
            arguments.append(numbers.make_integer(lo, hi, word))
        return arguments

    def _fetch(self, code: IRFunction, column: Pointer, position: Word, absent: str) -> Entry:
        """Copy a result from the summaries, or go to `absent`."""
        numbers = IntegerFactory(code, self._memory)
        entry = self._summaries.lookup(code, self._arguments(numbers, column, position, absent))
        code.jump_if(~entry.present(), absent)
        if self.cells and (result := entry.result(numbers)) is not None:
            fits, result = result.test_range(*get_value_interval(self.cells.slot.bounds))
            code.jump_if(~fits.to_condition(), absent)
            if self._truth:
                emit_set_bit(self.values(column), position, result.to_word())
            else:
                self.cells.emit_store(self.values(column), numbers.make_integer(0, self.capacity, position), result)
        column[_HEIGHT], column[_DEPTH] = column[_HEIGHT].max(entry.height()), column[_DEPTH].max(entry.depth())
        return entry
