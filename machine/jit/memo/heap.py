"""The memory that all sheets share: zeroed words that are never given back. Place 0 is none."""

from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.memo.thrashing import IGNORED, Room
from spacebound.machine.jit.runtime.meter import StopReason, StopSite

# The name of its room, which no function has.
SHEETS = "the sheets"

# Filling this many words takes as long as a call that goes to a table.
_WORDS_PER_CALL = 512


class Heap:
    """A run stops at `full_site` if it would be quicker to start again with more `room`."""

    def __init__(self, memory: MemoryMap, room: Room) -> None:
        self.room, self.full_site = room, StopSite(StopReason.TABLE_FULL)
        self._region, self._used = memory.reserve_huge_pages(room.words + 1), memory.reserve_region()
        self._is_full, self._calls_since, self._ignored = (
            memory.reserve_region(),
            memory.reserve_region(),
            memory.get_or_reserve(IGNORED),
        )

    def at(self, code: IRFunction, place: Word) -> Pointer:
        return self._region.get_pointer(code).with_alias_class(None).offset_by(place)

    def next_place(self, code: IRFunction, words: Word | int) -> Word:
        """Where that many words would go, or 0 if they do not fit."""
        place = self._used.emit_load(code) + 1
        fits = place + words <= self._region.word_count
        with code.if_then(~fits, unlikely=True):
            self._is_full.emit_store(code, 1)
        return fits.select(place, 0)

    def take(self, code: IRFunction, words: Word | int) -> Word:
        place = self.next_place(code, words)
        self._used.emit_store(code, self._used.emit_load(code) + place.not_equals(0).select(words, 0))
        return place

    def is_running_out(self, code: IRFunction) -> Word:
        return self._used.emit_load(code) > self.room.words * 3 // 4

    def is_outgrown(self, code: IRFunction) -> Word:
        """Note a call that no sheet has served."""
        self._calls_since.emit_store(code, self._calls_since.emit_load(code) + self._is_full.emit_load(code))
        return (self._calls_since.emit_load(code) > self.room.words // _WORDS_PER_CALL) & self._ignored.emit_load(
            code
        ).equals(0)
