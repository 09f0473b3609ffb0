"""Catalysts: their initial contents, and the trap if one is not restored when the run halts."""

import hashlib
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.ir.model_features import CatalystFill
from spacebound.machine.ir.traps import Fault, Trap
from spacebound.machine.runtime.state import VariableContent
from spacebound.machine.sizes.expressions import log

# Each cell's value minus the lower bound of its range: unsigned words, or Python integers above 64 bits.
type BiasedCells = NDArray[Any]


def has_mutable_cells(slot: Slot) -> bool:
    """Return whether `slot` can change. If not, it may take no bits, and so have arbitrarily many cells."""
    return slot.bounds.value_count > 1 and slot.cell_count > 0


def generate_initial_cells(slot: Slot, seed: int, fill: CatalystFill) -> BiasedCells:
    bounds = slot.bounds
    if fill == "random":
        return _sample_uniform(f"catalyst {seed:x} {slot.name}", slot.cell_count, bounds.value_count)
    value = bounds.hi if fill == "full" else min(max(bounds.lo, 0), bounds.hi)
    return np.full(slot.cell_count, value - bounds.lo, _get_cell_dtype(bounds.value_count))


def generate_initial_content(slot: Slot, seed: int, fill: CatalystFill) -> VariableContent:
    lo = slot.bounds.lo
    biased_cells = generate_initial_cells(slot, seed, fill).tolist() if has_mutable_cells(slot) else [0]
    if slot.index_bounds:
        return {offset: lo + cell for offset, cell in enumerate(biased_cells) if cell}
    return lo + biased_cells[0]


def _count_cell_bytes(value_count: int) -> int:
    """Return the bytes needed for `value_count` distinct values, rounded up to a power of two."""
    return 1 << log(-(-log(value_count) // 8))


def _get_cell_dtype(value_count: int) -> np.dtype[Any]:
    return np.dtype(f"<u{_count_cell_bytes(value_count)}" if _count_cell_bytes(value_count) <= 8 else object)


def _sample_uniform(key: str, cell_count: int, value_count: int) -> BiasedCells:
    """Return `cell_count` uniform values below `value_count`, by rejection sampling from the SHAKE stream of `key`.

    A longer digest starts with the shorter one, so a retry does not change the result.
    """
    cell_bytes, mask = _count_cell_bytes(value_count), (1 << log(value_count)) - 1
    expected_draws = cell_count * (mask + 1) // value_count
    for attempt in itertools.count():
        draw_count = expected_draws + expected_draws // 32 + 4 << attempt
        stream = hashlib.shake_128(key.encode()).digest(draw_count * cell_bytes)
        if cell_bytes <= 8:
            candidates = np.frombuffer(stream, _get_cell_dtype(value_count)) & mask
        else:
            chunks = (stream[start : start + cell_bytes] for start in range(0, len(stream), cell_bytes))
            candidates = np.array([int.from_bytes(chunk, "little") & mask for chunk in chunks], object)
        accepted: BiasedCells = candidates if value_count > mask else candidates[candidates < value_count]
        if len(accepted) >= cell_count:
            break
    return accepted[:cell_count]


def find_restoration_trap(slot: Slot, initial: BiasedCells, final: BiasedCells, stack: tuple[int, ...]) -> Trap | None:
    """Return a trap that names the first cell in which `initial` and `final` differ, or None if they are equal.

    No single instruction is at fault, so the trap's location is the declaration.
    """
    mismatches = initial != final
    if not (mismatch_count := int(np.count_nonzero(mismatches))):
        return None
    offset = int(mismatches.argmax())
    indices = _unflatten_offset(slot, offset)
    cell = f"{slot.name}[{', '.join(['{}'] * len(indices))}]" if indices else slot.name
    template = f"`{cell}` is not restored: it held {{}} at the start, and holds {{}} at the halt"
    values = (*indices, slot.bounds.lo + int(initial[offset]), slot.bounds.lo + int(final[offset]))
    if mismatch_count > 1:
        template, values = template + "; {} of the {} cells differ", (*values, mismatch_count, slot.cell_count)
    return Trap(Fault("catalyst", template), values, stack, location=slot.variable.location)


def to_biased_cells(slot: Slot, content: VariableContent) -> BiasedCells:
    values = {0: content} if isinstance(content, int) else content
    biased_cells = np.zeros(slot.cell_count, _get_cell_dtype(slot.bounds.value_count))
    biased_cells[list(values)] = [value - slot.bounds.lo for value in values.values()]
    return biased_cells


def _unflatten_offset(slot: Slot, offset: int) -> list[int]:
    indices: list[int] = []
    for axis in reversed(slot.axes or ([slot.index_bounds] if slot.index_bounds else [])):
        offset, position = divmod(offset, axis.value_count)
        indices.insert(0, axis.lo + position)
    return indices
