"""Long costs, kept apart from their entries: without leading zeros, and once for the many calls that have the same.

The pool is a ring. A record is named by its position, which counts all the words that were ever written before it, so
its name tells whether it has been overwritten. It holds a length, and then that many limbs for each counter.
"""

from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap

_RECENT_BITS, _SPREAD = 10, 0x9E3779B97F4A7C15


class CostPool:
    """It is `lossless` if it has room for the longest costs of all the `calls` that there can be."""

    def __init__(self, memory: MemoryMap, counters: int, words: int, calls: int, room: int) -> None:
        self._counters, self._words = counters, words
        longest = 1 + counters * words
        self.lossless = calls * longest <= room
        self._capacity = calls * longest if self.lossless else max(room, 4 * longest)
        self.fewest_records = self._capacity // longest
        # A record is read and written at its full length, which overhangs the oldest records or the end of the ring.
        self._lifetime = self._capacity - longest
        self._ring = memory.reserve_huge_pages(self._capacity + longest)
        self._used, self._recent = memory.reserve_region(), memory.reserve_region(2**_RECENT_BITS)
        self._unpacked = memory.reserve_region(counters * words)

    def _record(self, code: IRFunction, position: Word) -> Pointer:
        return (
            self._ring.get_pointer(code)
            .with_alias_class(None)
            .offset_by(position if self.lossless else position % self._capacity)
        )

    def holds(self, code: IRFunction, position: Word) -> Word:
        return code.make_bool(True) if self.lossless else self._used.emit_load(code) - position <= self._lifetime

    def is_ageing(self, code: IRFunction, position: Word) -> Word:
        return code.make_bool(False) if self.lossless else self._used.emit_load(code) - position > self._lifetime // 2

    def stored(self, code: IRFunction, position: Word) -> tuple[Pointer, Word]:
        """The limbs, and how many each counter has."""
        record = self._record(code, position)
        return record.offset_by(1), record[0]

    def costs(self, code: IRFunction, position: Word) -> Pointer:
        """At their full length, in a place that the next use of the pool overwrites."""
        code.call_helper(self._unpack, position, name=f"pool{self._ring.start}.unpack")
        return self._unpacked.get_pointer(code).with_alias_class(None)

    def _unpack(self, code: IRFunction, position: Word) -> None:
        record, costs = self._record(code, position), self._unpacked.get_pointer(code).with_alias_class(None)
        length = record[0]
        with code.for_range(0, self._counters) as counter, code.for_range(0, self._words) as i:
            costs[counter * self._words + i] = (i < length).select(record[1 + counter * length + i], 0)

    def keep(self, code: IRFunction, bank: list[Pointer], length: Word, before: Pointer, earlier: Word) -> Word:
        """The position of a record of what the counters, steps first, have gained since they had `earlier` limbs."""
        position = self._used.emit_load(code)
        record = self._record(code, position)
        code.call_helper(limbs.emit_subtract_shorter, record.offset_by(1), bank[0], length, before, earlier)
        # No other count is over 2**20 times the steps.
        needed = code.call_helper(limbs.emit_signed_length, record.offset_by(1), length)
        record[0] = needed = (needed + (record[needed] >> 40).not_equals(0).resize(64)).min(length)
        for counter, total in enumerate(bank[1:], 1):
            gain, start = record.offset_by(1 + counter * needed), before.offset_by(counter * earlier)
            code.call_helper(limbs.emit_subtract_shorter, gain, total, needed, start, earlier.min(needed))
        kept: Word = code.call_helper(self._share, position, name=f"pool{self._ring.start}.share")
        return kept

    def _share(self, code: IRFunction, position: Word) -> Word:
        """An equal record that is recent, or else this one, which has just been written."""
        record = self._record(code, position)
        words = 1 + self._counters * record[0]
        # This holds one more than a position, or 0.
        recent = self._recent.get_pointer(code).offset_by(record[1] * _SPREAD >> 64 - _RECENT_BITS)
        candidate = recent[0] - 1
        with code.if_then((candidate >= 0) & ~self.is_ageing(code, candidate)), code.breakable_block() as differs:
            other = self._record(code, candidate)
            code.jump_if(other[1].not_equals(record[1]), differs)
            with code.for_range(0, words) as i:
                code.jump_if(other[i].not_equals(record[i]), differs)
            code.emit_return(candidate)
        self._used.emit_store(code, position + words)
        recent[0] = position + 1
        return position

    def renew(self, code: IRFunction, position: Word) -> Word:
        """Copy a record that is still in use to the young end of the ring."""
        old, young = self._record(code, position), self._used.emit_load(code)
        words = 1 + self._counters * old[0]
        self._record(code, young).copy_from(old, words)
        self._used.emit_store(code, young + words)
        return young
