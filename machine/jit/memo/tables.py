"""Where summaries are kept: an array if the arguments have few values, else a hash table that grows to a cap.

An entry's first word is 0 while it is empty. Its second has its rank in the low bits, which says how costly the call
is, and the table's own note of its last use above them.
"""

import math
from typing import Any

from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.jit.llvm.integers import BoundedInteger, get_value_interval
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.runtime.calling_convention import count_value_words
from spacebound.machine.runtime import randomness

# A recursive function is likelier to use most entries, so its direct table may be this many times as large.
_RECURSION_FACTOR = 4

RANK_BITS = 21
RANK_MASK = (1 << RANK_BITS) - 1

_FIRST_CAPACITY, _MOST_CAPACITY = 2**10, 2**31
_WINDOW = 16

absorb: Any = randomness.absorb


class DirectTable:
    def __init__(self, memory: MemoryMap, arguments: tuple[Slot, ...], entry_words: int, fills: bool) -> None:
        """It `fills` if a run is likely to use most of it."""
        self._arguments, self._entry_words = arguments, entry_words
        self.most_entries = self.size(arguments)
        self._entries = (memory.reserve_huge_pages if fills else memory.reserve_region)(self.most_entries * entry_words)

    @staticmethod
    def size(arguments: tuple[Slot, ...]) -> int:
        return math.prod(min(max(1, slot.bounds.value_count), 2**62) for slot in arguments)

    @staticmethod
    def suits(size: int, recursive: bool, max_entries: int) -> bool:
        return size <= max_entries * (_RECURSION_FACTOR if recursive else 1)

    def key(self, code: IRFunction, arguments: list[BoundedInteger]) -> Pointer:
        # The argument with the fewest values varies slowest, as a level or a round would.
        index = code.make_word(0)
        for slot, argument in sorted(
            zip(self._arguments, arguments, strict=True), key=lambda p: p[0].bounds.value_count
        ):
            lo, hi = get_value_interval(slot.bounds)
            index = index * (hi - lo + 1) + (argument - lo).to_word()
        return self._entries.get_pointer(code).offset_by(index * self._entry_words).with_alias_class(None)

    def hash(self, code: IRFunction, key: Pointer) -> Word:
        mixed: Word = absorb(key.to_address() - code.memory.to_address(), 0)
        return mixed

    def find(self, code: IRFunction, key: Pointer) -> Pointer:
        return key

    def place(self, code: IRFunction, key: Pointer) -> Pointer:
        return key


class HashTable:
    """Linear probing within a window. The table of capacity c starts c entries in, and a key follows its entry.

    A full window loses the entry that has gone unused for longest, where a costly call counts as used more lately.
    """

    def __init__(self, memory: MemoryMap, arguments: tuple[Slot, ...], entry_words: int, room: int) -> None:
        self._key_words = [count_value_words(slot.bounds) for slot in arguments]
        self._entry_words = entry_words
        self._stride = entry_words + sum(self._key_words)
        fitting = min(max(2, room // (2 * self._stride)), _MOST_CAPACITY)
        doublings = (fitting // _FIRST_CAPACITY).bit_length()
        self._first = fitting >> doublings
        self.most_entries = self._first << doublings
        self._entries = memory.reserve_huge_pages(2 * self.most_entries * self._stride)
        self._doublings, self._placed = memory.reserve_region(), memory.reserve_region()
        self._name = f"table{self._entries.start}"

    def key(self, code: IRFunction, arguments: list[BoundedInteger]) -> Pointer:
        key, start = code.allocate_buffer(sum(self._key_words)), 0
        for argument, words in zip(arguments, self._key_words, strict=True):
            argument.store(key.offset_by(start), words)
            start += words
        return key

    def hash(self, code: IRFunction, key: Pointer) -> Word:
        state = code.declare_local(0)
        with code.for_range(0, sum(self._key_words)) as i:
            state.set(absorb(state.value, key[i]))
        return state.value

    def _capacity(self, code: IRFunction) -> Word:
        return self._first << self._doublings.emit_load(code)

    def _entry(self, code: IRFunction, index: Word | int) -> Pointer:
        return self._entries.get_pointer(code).with_alias_class(None).offset_by(index * self._stride)

    def _now(self, code: IRFunction) -> Word:
        return self._placed.emit_load(code) << RANK_BITS

    def _probe(self, code: IRFunction, key: Pointer, evict: Word) -> Pointer:
        """The key's entry, or an empty one. In a full window: one to lose with `evict`, else entry 0, never used."""
        capacity = self._capacity(code)
        home = (self.hash(code, key) >> 32) * capacity >> 32
        loser, lowest = code.declare_local(0), code.declare_local(2**62)
        with code.for_range(0, capacity.min(_WINDOW)) as distance:
            slot = home + distance
            index = (slot < capacity).select(slot + capacity, slot)
            entry = self._entry(code, index)
            with code.if_then(entry[0].equals(0)):
                code.emit_return(entry)
            rank = entry[1] & RANK_MASK
            with code.breakable_block() as differs:
                with code.for_range(0, sum(self._key_words)) as i:
                    code.jump_if(entry[self._entry_words + i].not_equals(key[i]), differs)
                entry[1] = self._now(code) | rank
                code.emit_return(entry)
            with code.if_then(evict):
                worth = (entry[1] >> RANK_BITS) + rank.bit_length() * (capacity >> 5)
                loser.set((worth < lowest.value).select(index, loser.value))
                lowest.set(lowest.value.min(worth))
        evicted = self._entry(code, loser.value)
        evicted[0] = 0
        return evicted

    def find(self, code: IRFunction, key: Pointer, evict: bool = False) -> Pointer:
        entry: Pointer = code.call_helper(
            self._probe, key, code.make_bool(evict), name=f"{self._name}.probe", attributes="noinline"
        )
        return entry

    def place(self, code: IRFunction, key: Pointer) -> Pointer:
        capacity = self._capacity(code)
        with code.if_then(
            (self._placed.emit_load(code) * 2 > capacity) & (capacity < self.most_entries), unlikely=True
        ):
            self._doublings.emit_store(code, self._doublings.emit_load(code) + 1)
            with code.for_range(capacity, capacity * 2) as index:
                old = self._entry(code, index)
                with code.if_then(old[0].not_equals(0)):
                    self.find(code, old.offset_by(self._entry_words), evict=True).copy_from(old, self._stride)
        self._placed.emit_store(code, self._placed.emit_load(code) + 1)
        entry = self.find(code, key, evict=True)
        entry[1] = self._now(code)
        entry.offset_by(self._entry_words).copy_from(key, sum(self._key_words))
        return entry
