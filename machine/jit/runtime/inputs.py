"""Emits reads of the input, the coin stream and the random tape."""

from collections.abc import Callable
from typing import Any

import attrs

from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.llvm.ir import READ_ONLY, IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.runtime import randomness
from spacebound.machine.runtime.inputs import count_words_for_bits

_PREFETCH_DISTANCE = 24


@attrs.frozen
class GraphShape:
    """The properties of the input that code is specialized for.

    A `dense` graph has an adjacency matrix, and also lists if `has_adjacency_lists`. A sequence input is not a graph,
    and has `item_bits` bits per item.
    """

    n: int
    dense: bool
    has_adjacency_lists: bool
    directed: bool
    item_bits: int = 0
    has_long_lists: bool = False


def get_max_degree(layout: ProgramLayout) -> int:
    return layout.sizes.get("max_degree", layout.sizes["n"] - 1)


class InputEmitter:
    """`used_arrays` records each host array that the code reads, as `(name, reverse)`."""

    def __init__(self, memory: MemoryMap, shape: GraphShape) -> None:
        self.memory, self.shape = memory, shape
        self.row_words = count_words_for_bits(shape.n)
        self.used_arrays: set[tuple[str, bool]] = set()
        self.coin_key, self.tape_key = memory.reserve_region(), memory.reserve_region()
        self.coin_word = memory.reserve_region()
        self.unread_count = memory.reserve_region()

    def _load_array_pointer(self, builder: IRFunction, name: str, reverse: bool = False) -> Pointer:
        self.used_arrays.add((name, reverse))
        return self.memory.get_or_reserve((name, reverse)).get_read_only_pointer(builder).load_pointer(READ_ONLY)

    def load_targets(self, builder: IRFunction, reverse: bool) -> Pointer:
        """Load the pointer to the concatenated adjacency lists."""
        return self._load_array_pointer(builder, "targets", reverse and self.shape.directed)

    def load_list_bounds(self, builder: IRFunction, v: Word, reverse: bool) -> tuple[Word, Word]:
        offsets = self._load_array_pointer(builder, "offsets", reverse and self.shape.directed)
        return offsets[v - 1], offsets[v]

    def load_neighbor_list(self, builder: IRFunction, v: Word, reverse: bool = False) -> tuple[Pointer, Word]:
        """Load the sorted list of the successors of `v`, or its predecessors if `reverse`, and its length."""
        start, end = self.load_list_bounds(builder, v, reverse)
        return self.load_targets(builder, reverse).offset_by(start, 32), end - start

    def get_row_pointer(self, builder: IRFunction, v: Word, reverse: bool = False) -> Pointer:
        return self._load_array_pointer(builder, "rows", reverse).offset_by((v - 1) * self.row_words)

    def emit_edge_test(self, builder: IRFunction, u: Word, v: Word) -> Word:
        if self.shape.dense:
            return (self.get_row_pointer(builder, u)[v - 1 >> 6] >> (v - 1 & 63)).resize(1)
        has_edge: Word = builder.call_helper(_emit_binary_search, *self.load_neighbor_list(builder, u), v)
        return has_edge

    def load_degree(self, builder: IRFunction, v: Word) -> Word:
        offsets = self._load_array_pointer(builder, "offsets")
        return offsets[v] - offsets[v - 1]

    def load_degree_array(self, builder: IRFunction) -> Pointer:
        """Load the pointer to the 32-bit degrees, which are padded with zeros for vector loads."""
        return self._load_array_pointer(builder, "degrees")

    def load_neighbor(self, builder: IRFunction, v: Word, i: Word, on_list_read: Callable[[Word, bool], None]) -> Word:
        result = builder.declare_local(0)
        with builder.if_then((i - 1).unsigned_less(self.load_degree(builder, v))):
            if self.shape.has_adjacency_lists:
                offset = self.load_list_bounds(builder, v, False)[0] + i - 1
                result.set(self.load_targets(builder, False).offset_by(offset, 32).load(32).resize(64))
                on_list_read(offset, False)
                builder.emit_assume(result.value > 0)
            else:
                result.set(builder.call_helper(_emit_select_set_bit, self.get_row_pointer(builder, v), i))
        return result.value

    def load_prefetch_vertex(self, builder: IRFunction, offset: Word, reverse: bool) -> Word:
        """Load the vertex `_PREFETCH_DISTANCE` entries after `offset` in the concatenated lists, or else the last.

        The lists must have at least one entry.
        """
        _, end = self.load_list_bounds(builder, builder.make_word(self.shape.n), reverse)
        targets = self.load_targets(builder, reverse)
        return targets.offset_by((offset + _PREFETCH_DISTANCE).min(end - 1), 32).load(32).resize(64)

    def load_item(self, builder: IRFunction, position: Word) -> Word:
        bits = self.shape.item_bits
        return self._load_array_pointer(builder, "items").offset_by(position - 1, bits).load(bits)

    def load_row_bitset(self, builder: IRFunction, v: Word, reverse: bool, reader: object) -> Pointer:
        """Return the successors of `v`, or its predecessors if `reverse`, as a bit set.

        In a sparse graph, the adjacency list is expanded into a buffer that is private to `reader`.
        """
        reverse = reverse and self.shape.directed
        if self.shape.dense:
            return self.get_row_pointer(builder, v, reverse)
        cached_vertex = self.memory.get_or_reserve(("spread vertex", reader))
        row = self.memory.get_or_reserve(("spread row", reader), self.row_words).get_pointer(builder)
        previous_vertex = cached_vertex.emit_load(builder)
        with builder.if_then(previous_vertex.not_equals(v)):
            with builder.if_then(previous_vertex.not_equals(0)):
                previous_list = self.load_neighbor_list(builder, previous_vertex, reverse)
                builder.call_helper(_emit_toggle_bits, row, *previous_list, attributes="noinline")
            builder.call_helper(_emit_toggle_bits, row, *self.load_neighbor_list(builder, v, reverse))
            cached_vertex.emit_store(builder, v)
        return row

    def emit_coin(self, builder: IRFunction, position: Word) -> Word:
        with builder.if_then((position & 63).equals(0), unlikely=True):
            self.coin_word.emit_store(
                builder, _absorb_word(self.coin_key.get_read_only_pointer(builder).load(), position >> 6)
            )
        return (self.coin_word.emit_load(builder) >> (position & 63)).resize(1)

    def emit_random_tape_cell(
        self, builder: IRFunction, position: BoundedInteger, count: BoundedInteger
    ) -> tuple[Word | Pointer, Word]:
        state = builder.declare_local(self.tape_key.get_read_only_pointer(builder).load())
        if position.hi < 2**64:
            state.set(_absorb_word(state.value, position.to_word()))
        else:
            position_limbs, length = _to_unsigned_limbs(position, position.word_count)
            with builder.for_range(0, length) as i:
                state.set(_absorb_word(state.value, position_limbs[length - 1 - i]))
        salt = count.to_word()
        if count.word_count == 1:
            bits = (salt - 1).bit_length()
            with builder.loop() as end:
                state.set(_absorb_word(state.value, salt))
                value = state.value & (1 << bits) - 1
                builder.jump_if(value < salt, end)
            return value, bits
        max_value, length = _to_unsigned_limbs(count - 1, count.word_count)
        candidate = count.factory.coerce_integer(0).copy_to_scratch(count.word_count)
        top_bits = max_value[length - 1].bit_length()
        with builder.loop() as end:
            with builder.for_range(0, length) as i:
                state.set(_absorb_word(state.value, salt))
                candidate[i] = state.value
            candidate[length - 1] &= ((1 << top_bits.resize(128)) - 1).resize(64)
            builder.jump_if(builder.call_helper(limbs.emit_compare, candidate, max_value, count.word_count) <= 0, end)
        return candidate, (length - 1) * 64 + top_bits


def _to_unsigned_limbs(value: BoundedInteger, word_count: int) -> tuple[Pointer, Word]:
    """Return the limbs of a nonnegative `value`, and their count without a sign limb, which is at least 1."""
    value_limbs = value.to_limbs(word_count)
    signed_length = value.builder.call_helper(limbs.emit_signed_length, value_limbs, word_count)
    return value_limbs, signed_length - (value_limbs[signed_length - 1].equals(0) & (signed_length > 1)).resize(64)


_absorb_word: Any = randomness.absorb


def _emit_binary_search(builder: IRFunction, targets: Pointer, length: Word, v: Word) -> Word:
    with builder.if_then(length.equals(0)):
        builder.emit_return(builder.make_bool(False))
    first, count = builder.declare_local(0), builder.declare_local(length)
    with builder.loop() as end:
        half = count.value >> 1
        builder.jump_if(half.equals(0), end)
        middle = first.value + half
        first.set((targets.offset_by(middle, 32).load(32) <= v.resize(32)).select(middle, first.value))
        count.add(0 - half)
    return targets.offset_by(first.value, 32).load(32).equals(v.resize(32))


def _emit_select_set_bit(builder: IRFunction, row: Pointer, rank: Word) -> Word:
    """Emit the vertex of the `rank`-th set bit of `row`, counting from 1. That bit must exist."""
    index, remaining = builder.declare_local(0), builder.declare_local(rank)
    with builder.loop() as end:
        bit_count = row[index.value].popcount()
        builder.jump_if(remaining.value <= bit_count, end)
        remaining.add(0 - bit_count)
        index.add(1)
    bits = builder.declare_local(row[index.value])
    with builder.for_range(1, remaining.value):
        bits.set(bits.value & bits.value - 1)
    return index.value * 64 + bits.value.count_trailing_zeros() + 1


def _emit_toggle_bits(builder: IRFunction, row: Pointer, targets: Pointer, length: Word) -> None:
    with builder.for_range(0, length) as i:
        bit = targets.offset_by(i, 32).load(32).resize(64) - 1
        row[bit >> 6] ^= 1 << (bit & 63)
