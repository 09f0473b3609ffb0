"""A cost in two parts, so that adding up costs seldom takes long arithmetic.

The *short* part is a word for each counter. The *long* part is a record that many costs can share, named by its
place in the heap, or 0 if there is none. A record holds its length, then for each 32-bit digit a vector with every
counter's. A *tally* adds up records. It is laid out like one, with a word for each digit so that carries can wait.
"""

from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.llvm.vectors import Vector, VectorType
from spacebound.machine.jit.memo.heap import Heap

_RECENT_BITS, _SCRAMBLE = 10, 0x9E3779B97F4A7C15


class LongCosts:
    """A split cost is a vector of `words`: its record, its short parts in the order of `counters`, and zeros.

    The short parts of `most_added` costs can be added up in words. A wide cost has `limbs` words for each counter.
    """

    def __init__(
        self, heap: Heap, memory: MemoryMap, counters: list[str], limbs: int, most_added: int, max_inline_bits: int
    ) -> None:
        self.heap, self.counters, self.limbs = heap, counters, limbs
        self.words = 1 << len(counters).bit_length()
        self._short_bits = min(max_inline_bits, 62 - most_added.bit_length())
        self.tally_words = 1 + 2 * limbs * self.words
        # By its hash, the place and the hash of a record that was made lately.
        self._recent = memory.reserve_region(2 << _RECENT_BITS)

    def lanes(self, code: IRFunction) -> VectorType:
        return VectorType(code, self.words, 64)

    def is_short(self, amounts: Vector) -> Word:
        return ~amounts.emit_binary("and", -1 << self._short_bits).reduce_any()

    def _sums(self, tally: Pointer, digit: Word | int) -> Pointer:
        return tally.offset_by(1 + digit * self.words)

    def _digits(self, record: Pointer, digit: Word) -> Pointer:
        return record.offset_by(1 + digit * (self.words // 2))

    def _record_words(self, digits: Word | int) -> Word | int:
        return 1 + digits * (self.words // 2)

    def _lengthen(self, tally: Pointer, length: Word | int) -> None:
        code = tally.builder
        with code.loop() as end:
            code.jump_if(tally[0] >= length, end)
            self.lanes(code).splat(0).store(self._sums(tally, tally[0]))
            tally[0] += 1

    def add_record(self, tally: Pointer, record: Word, times: Word) -> None:
        """The `times` of all that a tally is given must add up to less than 2**31."""
        tally.builder.call_helper(self._add_record, tally, record, times, attributes="noinline")

    def _add_record(self, code: IRFunction, tally: Pointer, place: Word, times: Word) -> None:
        with code.if_then(times.not_equals(0)):
            record, lanes = self.heap.at(code, place), self.lanes(code)
            self._lengthen(tally, record[0])
            factor = lanes.with_lane_bits(32).splat(times).resize(64)
            with code.for_range(0, record[0]) as digit:
                addend = (
                    lanes.with_lane_bits(32).load(self._digits(record, digit)).resize(64).emit_binary("mul", factor)
                )
                lanes.load(self._sums(tally, digit)).emit_binary("add", addend).store(self._sums(tally, digit))

    def add_shorts(self, tally: Pointer, amounts: Vector) -> None:
        self._lengthen(tally, 2)
        for digit, part in enumerate([amounts.emit_binary("and", 2**32 - 1), amounts.emit_binary("lshr", 32)]):
            part.emit_binary("add", part.vector_type.load(self._sums(tally, digit))).store(self._sums(tally, digit))

    def keep(self, tally: Pointer) -> Word:
        """The tally's record. It is 0 if the heap is full, or the cost would come near the meter's limit."""
        record: Word = tally.builder.call_helper(self._keep, tally, attributes="noinline")
        return record

    def _keep(self, code: IRFunction, tally: Pointer) -> Word:
        lanes, most_digits = self.lanes(code), 2 * (self.limbs - 1)
        place = self.heap.next_place(code, self._record_words(most_digits + 1))
        with code.if_then(place.equals(0) | (tally[0] > most_digits), unlikely=True):
            code.emit_return(code.make_word(0))
        record, carry, length, hashed = (
            self.heap.at(code, place),
            code.allocate_buffer(self.words),
            code.declare_local(0),
            code.declare_local(0),
        )

        def write(digit: Word, sums: Vector) -> None:
            digits = sums.resize(32)
            digits.store(self._digits(record, digit))
            with code.if_then(digits.reduce_any()):
                length.set(digit + 1)
                hashed.set((hashed.value + digits.to_word().resize(64)) * _SCRAMBLE)
            sums.emit_binary("lshr", 32).store(carry)

        lanes.splat(0).store(carry)
        with code.for_range(0, tally[0]) as digit:
            write(digit, lanes.load(self._sums(tally, digit)).emit_binary("add", lanes.load(carry)))
        write(tally[0], lanes.load(carry))
        # Equal costs must mostly get one record, or a sheet would not see that they are equal.
        recent = self._recent.get_pointer(code).offset_by(2 * (hashed.value >> 64 - _RECENT_BITS))
        with code.if_then(recent[1].equals(hashed.value)), code.breakable_block() as differs:
            other = self.heap.at(code, recent[0])
            code.jump_if(other[0].not_equals(length.value), differs)
            with code.for_range(0, length.value) as digit:
                old, new = (lanes.with_lane_bits(32).load(self._digits(each, digit)) for each in (other, record))
                code.jump_if(old.emit_binary("xor", new).reduce_any(), differs)
            record.fill_words(self._record_words(length.value))
            code.emit_return(recent[0])
        record[0] = length.value
        self.heap.take(code, self._record_words(length.value))
        with code.if_then(length.value > most_digits, unlikely=True):
            code.emit_return(code.make_word(0))
        recent[0], recent[1] = place, hashed.value
        return place

    def split(self, cost: Pointer, wide: Pointer) -> Word:
        """Whether there was room."""
        done: Word = cost.builder.call_helper(self._split, cost, wide, attributes="noinline")
        return done

    def _split(self, code: IRFunction, cost: Pointer, wide: Pointer) -> Word:
        numbers = [wide.offset_by(lane * self.limbs) for lane in range(len(self.counters))]
        used, shorts = code.declare_local(1), self.lanes(code).splat(0)
        for lane, number in enumerate(numbers, 1):
            with code.for_range(1, self.limbs) as i:
                used.set(number[i].not_equals(0).select(used.value.max(i + 1), used.value))
            shorts = shorts.insert_lane(lane, number[0])
        shorts.store(cost)
        with code.if_then(self.is_short(shorts) & used.value.equals(1)):
            code.emit_return(code.make_bool(True))
        tally = code.allocate_buffer(self.tally_words)
        tally[0] = 0
        self._lengthen(tally, 2 * used.value)
        with code.for_range(0, tally[0]) as digit:
            for lane, number in enumerate(numbers, 1):
                self._sums(tally, digit)[lane] = number.offset_by(digit, 32).load(32).resize(64)
        cost.fill_words(self.words)
        cost[0] = self.keep(tally)
        return cost[0].not_equals(0)

    def join(self, wide: Pointer, cost: Pointer, counters: list[str]) -> None:
        """Write the wide cost, for those of the counters."""
        code = wide.builder
        wide.fill_words(len(counters) * self.limbs)
        numbers = {
            1 + self.counters.index(counter): wide.offset_by(i * self.limbs) for i, counter in enumerate(counters)
        }
        record = self.heap.at(code, cost[0])
        with code.for_range(0, record[0]) as digit:
            for lane, number in numbers.items():
                number.offset_by(digit, 32).store(self._digits(record, digit).offset_by(lane, 32).load(32))
        for lane, number in numbers.items():
            limbs.emit_add_word(number, cost[lane], self.limbs)
