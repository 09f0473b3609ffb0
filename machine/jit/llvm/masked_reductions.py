"""Masked count, search and sum, over a contiguous range of positions or over a sparse list of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import attrs

from spacebound.machine.jit.llvm.bitsets import Mask, emit_count_bits, emit_find_first_set, emit_mask_from_bit
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.vectors import Vector, VectorType

# Emits the vector of operand values at consecutive positions, from a given one.
type ReductionOperand = Callable[[VectorType, Word], Vector]

_VECTOR_BITS = 1024
_OFFSET_BIT_MASKS = [sum(1 << offset for offset in range(64) if offset >> j & 1) for j in range(6)]


@attrs.frozen
class MaskedSum:
    """A sum in which each operand contributes at the positions where its mask is set. The masks are disjoint.

    The operands are evaluated in lanes of `lane_bits` bits. If `may_overflow_word`, their sum may not fit in a word. If
    `linear`, each operand is an affine function of the position.
    """

    masked_operands: Sequence[tuple[Mask, ReductionOperand]]
    lane_bits: int = 64
    may_overflow_word: bool = True
    signed: bool = True
    linear: bool = False

    def select_operands(self, vector_type: VectorType, position: Word, masks: list[Word]) -> Vector:
        value = vector_type.splat(0)
        for mask, (_, operand) in zip(masks, self.masked_operands, strict=True):
            value = vector_type.unpack_mask(mask).select(operand(vector_type, position), value)
        return value

    def evaluate_at(self, position: Word) -> Word:
        masks = [mask(position >> 6) >> (position & 63) for mask, _ in self.masked_operands]
        return self.select_operands(VectorType(position.builder, 1, 64), position, masks).to_word()


@attrs.frozen
class IterationRange:
    """The nonempty range of positions `start <= p < stop`. `prefetch_rows` are prefetched while counting."""

    start: Word
    stop: Word
    prefetch_rows: Sequence[Pointer] = ()

    def count_set_bits(self, masks: Callable[[Word], list[Word]]) -> list[Word]:
        return emit_count_bits(self.start.builder, masks, self.start, self.stop, self.prefetch_rows)

    def find_first_set(self, mask: Mask) -> Word:
        return emit_find_first_set(self.start.builder, mask, self.start, self.stop)

    @contextmanager
    def for_each_word(self) -> Iterator[tuple[Word, Word]]:
        """Emit a loop over the words of the range. Yield each word's index, and the mask of its bits in the range."""
        first, last = self.start >> 6, self.stop - 1 >> 6
        head, tail = emit_mask_from_bit(self.start), ~(emit_mask_from_bit(self.stop - 1) << 1)
        with self.start.builder.for_range(first, last + 1) as k:
            yield k, k.equals(first).select(head, -1) & k.equals(last).select(tail, -1)

    def _emit_linear_sum(self, mask: Mask, operand: ReductionOperand) -> Word:
        """Emit the sum of an affine `operand` in closed form, from the count and the sum of the set positions."""
        builder = self.start.builder
        count, position_sum = builder.declare_local(0), builder.declare_local(0)
        with self.for_each_word() as (k, range_mask):
            bits = mask(k) & range_mask
            count.add(bits.popcount())
            offsets = sum((bits & pattern).popcount() << j for j, pattern in enumerate(_OFFSET_BIT_MASKS))
            position_sum.add(k * 64 * bits.popcount() + offsets)
        at_0, at_1 = (operand(VectorType(builder, 1, 64), builder.make_word(position)).to_word() for position in (0, 1))
        return at_0 * count.value + (at_1 - at_0) * position_sum.value

    def emit_sum(self, masked_sum: MaskedSum) -> Word:
        """Emit the exact sum, in 128 bits."""
        builder = self.start.builder
        if masked_sum.linear and not masked_sum.may_overflow_word:
            totals = [self._emit_linear_sum(mask, operand) for mask, operand in masked_sum.masked_operands]
            return sum(totals, builder.make_word(0)).resize(128, signed=True)
        vector_type = VectorType(builder, _VECTOR_BITS // masked_sum.lane_bits, masked_sum.lane_bits)
        wrapped_sums = builder.allocate_buffer(_VECTOR_BITS // 64)
        high_sums = builder.allocate_buffer(_VECTOR_BITS // 64)
        for sums in (wrapped_sums, high_sums):
            vector_type.splat(0).store(sums)
        with self.for_each_word() as (k, range_mask):
            masks = [mask(k) & range_mask for mask, _ in masked_sum.masked_operands]
            with (
                builder.if_then(sum(masks[1:], masks[0]).not_equals(0)),
                builder.for_range(0, 64 // vector_type.lane_count) as chunk,
            ):
                shift = chunk * vector_type.lane_count
                value = masked_sum.select_operands(vector_type, k * 64 + shift, [mask >> shift for mask in masks])
                vector_type.load(wrapped_sums).emit_binary("add", value).store(wrapped_sums)
                if masked_sum.may_overflow_word:
                    shift_opcode = "ashr" if masked_sum.signed else "lshr"
                    vector_type.load(high_sums).emit_binary("add", value.emit_binary(shift_opcode, 32)).store(high_sums)
        wrapped_total = vector_type.load(wrapped_sums).reduce_add()
        if not masked_sum.may_overflow_word:
            return wrapped_total.resize(128, signed=True)
        # The low halves sum to less than 2**64, so the wrapped sum and the high halves determine them exactly.
        high_total = vector_type.load(high_sums).reduce_add()
        return (high_total.resize(128, masked_sum.signed) << 32) + (wrapped_total - (high_total << 32)).resize(128)


@attrs.frozen
class SparseIterationRange:
    """The positions `start <= p < stop` whose vertex, `p + 1`, is in the sorted list `vertices`."""

    start: Word
    stop: Word
    vertices: Pointer
    length: Word

    @contextmanager
    def _for_each_position(self) -> Iterator[Word]:
        builder, first_index = self.start.builder, self.start.builder.declare_local(0)
        with builder.if_then(self.start > 0):
            first_index.set(builder.call_helper(emit_bisect_right, self.vertices, self.length, self.start))
        with builder.breakable_block() as end, builder.for_range(first_index.value, self.length) as i:
            position = self.vertices.offset_by(i, 32).load(32).resize(64) - 1
            builder.jump_if(position >= self.stop, end)
            yield position

    def count_set_bits(self, masks: Callable[[Word], list[Word]]) -> list[Word]:
        totals = [self.start.builder.declare_local(0) for _ in masks(self.start >> 6)]
        with self._for_each_position() as position:
            for total, mask in zip(totals, masks(position >> 6), strict=True):
                total.add(mask >> (position & 63) & 1)
        return [total.value for total in totals]

    def find_first_set(self, mask: Mask) -> Word:
        builder = self.start.builder
        first_position = builder.declare_local(self.stop)
        with builder.breakable_block() as done, self._for_each_position() as position:
            is_set = (mask(position >> 6) >> (position & 63)).resize(1)
            with builder.if_then(is_set, unlikely=True):
                first_position.set(position)
                builder.jump(done)
        return first_position.value

    def emit_sum(self, masked_sum: MaskedSum) -> Word:
        builder = self.start.builder
        total = builder.declare_local(0, 128)
        with self._for_each_position() as position:
            total.add(masked_sum.evaluate_at(position).resize(128, masked_sum.signed))
        return total.value


def emit_bisect_right(builder: IRFunction, vertices: Pointer, length: Word, value: Word) -> Word:
    low, high = builder.declare_local(0), builder.declare_local(length)
    with builder.loop() as end:
        builder.jump_if(low.value >= high.value, end)
        middle = low.value + high.value >> 1
        is_at_most = vertices.offset_by(middle, 32).load(32).resize(64) <= value
        low.set(is_at_most.select(middle + 1, low.value))
        high.set(is_at_most.select(high.value, middle))
    return low.value
