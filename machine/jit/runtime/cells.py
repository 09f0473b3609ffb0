"""Variables stored in the host's memory: arrays, globals, and registers too wide for an LLVM integer.

A cell holds a *biased* value, its value minus the lower bound of its range, so zeroed memory is an initialised
variable. This encoding is the host's only: the meter counts the bits of the machine's encoding.
"""

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.jit.llvm.integers import (
    BoundedInteger,
    IntegerFactory,
    count_words_for_interval,
    get_value_interval,
)
from spacebound.machine.jit.llvm.ir import Pointer
from spacebound.machine.jit.loader.execution import WordArray
from spacebound.machine.runtime.catalysts import BiasedCells
from spacebound.machine.runtime.inputs import count_words_for_bits
from spacebound.machine.runtime.state import VariableContent


def read_number(memory: WordArray, start: int, word_count: int) -> int:
    return int.from_bytes(memory[start : start + word_count].tobytes(), "little", signed=True)


def write_number(memory: WordArray, start: int, word_count: int, value: int) -> None:
    memory[start : start + word_count] = np.frombuffer(value.to_bytes(8 * word_count, "little", signed=True), np.uint64)


class CellStorage:
    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.lo, hi = get_value_interval(slot.bounds)
        self.max_biased_value = hi - self.lo
        subword_widths = (bits for bits in (0, 8, 16, 32) if self.max_biased_value < 2**bits)
        self.cell_bits = next(subword_widths, 64 * count_words_for_interval(0, self.max_biased_value))
        self.word_count = count_words_for_bits(slot.cell_count * self.cell_bits)
        # An array can be passed under another name, but only to a parameter with the same bounds.
        self.alias_class = (slot.index_bounds, slot.bounds) if self.cell_bits <= 64 else None

    def get_cell_pointer(self, base: Pointer, offset: BoundedInteger) -> Pointer:
        base = base.with_alias_class(self.alias_class)
        return (
            base.offset_by(offset.to_word(), self.cell_bits)
            if self.cell_bits <= 64
            else base.offset_by(offset.to_word() * (self.cell_bits // 64))
        )

    def emit_load(self, factory: IntegerFactory, base: Pointer, offset: BoundedInteger) -> BoundedInteger:
        if not self.cell_bits:
            return factory.coerce_integer(self.lo)
        cell = self.get_cell_pointer(base, offset)
        data = cell.load(self.cell_bits) if self.cell_bits <= 64 else cell
        return factory.make_integer(0, self.max_biased_value, data) + self.lo

    def emit_store(self, base: Pointer, offset: BoundedInteger, value: BoundedInteger) -> None:
        if self.cell_bits > 64:
            (value - self.lo).store(self.get_cell_pointer(base, offset), self.cell_bits // 64)
        elif self.cell_bits:
            self.get_cell_pointer(base, offset).store((value - self.lo).to_word().resize(self.cell_bits))

    def read_content(self, memory: WordArray, start: int) -> VariableContent:
        if self.cell_bits > 64:
            cell_words = self.cell_bits // 64
            rows = memory[start : start + self.word_count].reshape(-1, cell_words)
            biased_values = {i: read_number(rows[i], 0, cell_words) for i in np.flatnonzero(rows.any(axis=1)).tolist()}
        else:
            cells = self._get_array_view(memory, start)
            offsets = np.flatnonzero(cells)
            biased_values = dict(zip(offsets.tolist(), cells[offsets].tolist(), strict=True))
        if self.slot.index_bounds is None:
            return self.lo + biased_values.get(0, 0)
        return {offset: self.lo + value for offset, value in biased_values.items()}

    def write_content(self, memory: WordArray, start: int, content: VariableContent) -> None:
        values = {0: content} if isinstance(content, int) else content
        if self.cell_bits > 64:
            cell_words = self.cell_bits // 64
            for offset, value in values.items():
                write_number(memory, start + offset * cell_words, cell_words, value - self.lo)
        elif self.cell_bits:
            self._get_array_view(memory, start)[list(values)] = [value - self.lo for value in values.values()]

    def read_biased_cells(self, memory: WordArray, start: int) -> BiasedCells:
        """Return the biased value of every cell. If the values fit in words, the result is a view of `memory`."""
        if self.cell_bits <= 64:
            return self._get_array_view(memory, start)
        cell_words = self.cell_bits // 64
        if self.max_biased_value < 2**64:
            # The second word of each cell holds only the sign.
            return memory[start : start + self.word_count : cell_words]
        offsets = range(start, start + self.word_count, cell_words)
        return np.array([read_number(memory, offset, cell_words) for offset in offsets], object)

    def write_biased_cells(self, memory: WordArray, start: int, biased_values: BiasedCells) -> None:
        if self.max_biased_value < 2**64:
            self.read_biased_cells(memory, start)[:] = biased_values
        else:
            cells = b"".join(value.to_bytes(self.cell_bits // 8, "little") for value in biased_values.tolist())
            memory[start : start + self.word_count] = np.frombuffer(cells, np.uint64)

    def _get_array_view(self, memory: WordArray, start: int) -> NDArray[np.unsignedinteger]:
        return memory[start : start + self.word_count].view(f"u{self.cell_bits // 8 or 1}")[: self.slot.cell_count]
