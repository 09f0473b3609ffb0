"""Serialises a set of variables as a key of words, which can be saved, compared and restored."""

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.frame_layout import Bounds
from spacebound.machine.jit.llvm.integers import get_value_interval
from spacebound.machine.jit.llvm.ir import IRFunction, LocalVariable, Pointer, Word
from spacebound.machine.jit.search.records import MAX_KEY_WORDS, emit_words_equal

_MAX_UNROLLED_WORDS = 8


def emit_copy_words(target: Pointer, source: Pointer, word_count: int) -> None:
    if word_count > _MAX_UNROLLED_WORDS:
        target.copy_from(source, word_count)
        return
    for i in range(word_count):
        target[i] = source[i]


class StateKey:
    """The layout of a key: registers of under 64 bits, bit-packed, then all other variables copied from memory."""

    def __init__(self, builder: IRFunction) -> None:
        self._builder, self._free_bits = builder, 0
        # For each word, its registers, as `(register, lower bound, shift, width)`.
        self._packed_registers: list[list[tuple[LocalVariable, int, int, int]]] = []
        self._memory_blocks: list[tuple[Pointer, int]] = []
        self.word_count = 0

    def add_register(self, register: LocalVariable, bounds: Bounds) -> None:
        lo, hi = get_value_interval(bounds)
        if register.bits > 64 or (width := (hi - lo).bit_length()) >= 64:
            self.add_memory(register.pointer, register.bits // 64)
        elif width:
            if width > self._free_bits:
                self._packed_registers.append([])
                self._free_bits, self.word_count = 64, self.word_count + 1
            self._free_bits -= width
            self._packed_registers[-1].append((register, lo, self._free_bits, width))

    def add_memory(self, start: Pointer, word_count: int) -> None:
        self._memory_blocks.append((start.with_alias_class(None), word_count))
        self.word_count += word_count
        if self.word_count >= MAX_KEY_WORDS:
            raise LimitError(
                f"one configuration of the search takes more than the limit of {8 * MAX_KEY_WORDS:,} bytes"
            )

    def _pack_registers(self) -> list[Word]:
        zero = self._builder.make_word(0)
        return [
            sum((register.value - lo << shift for register, lo, shift, _ in word), zero)
            for word in self._packed_registers
        ]

    def _locate_blocks(self, key_buffer: Pointer) -> list[tuple[Pointer, Pointer, int]]:
        """Return `(source, address in key_buffer, word count)` for each memory block."""
        blocks, offset = [], len(self._packed_registers)
        for start, word_count in self._memory_blocks:
            blocks.append((start, key_buffer.offset_by(offset), word_count))
            offset += word_count
        return blocks

    def emit_save(self, key_buffer: Pointer) -> None:
        for i, word in enumerate(self._pack_registers()):
            key_buffer[i] = word
        for start, saved, word_count in self._locate_blocks(key_buffer):
            emit_copy_words(saved, start, word_count)

    def emit_restore(self, key_buffer: Pointer) -> None:
        for i, registers in enumerate(self._packed_registers):
            word = key_buffer[i]
            for register, lo, shift, width in registers:
                register.set((word >> shift & 2**width - 1) + lo)
        for start, saved, word_count in self._locate_blocks(key_buffer):
            emit_copy_words(start, saved, word_count)

    def jump_unless_equal(self, key_buffer: Pointer, label: str) -> None:
        for i, word in enumerate(self._pack_registers()):
            self._builder.jump_if(word.not_equals(key_buffer[i]), label)
        for start, saved, word_count in sorted(self._locate_blocks(key_buffer), key=lambda block: block[2]):
            if word_count == 1:
                self._builder.jump_if(start[0].not_equals(saved[0]), label)
            else:
                self._builder.jump_if(~self._builder.call_helper(emit_words_equal, start, saved, word_count), label)
