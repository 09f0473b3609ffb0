"""Symbolize a stack of code addresses into frames with function names, source lines and register widths."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import attrs

from spacebound.api.results.json_data import serialize_fields
from spacebound.api.results.rows import SpaceUsage
from spacebound.machine.ir.frame_layout import ProgramLayout

RETURN_ADDRESS = "return address"

# The number of rows at each end of a deep stack that stay in call order.
_UNFOLDED_ROW_COUNT = 3


@attrs.frozen(cache_hash=True)
class StackFrame:
    """`registers` maps each register, and the return address, to its width in bits. The widths add up to `bits`."""

    function: str
    file: str
    line: int
    bits: int
    registers: Mapping[str, int] = attrs.field(hash=False)

    def __str__(self) -> str:
        return f"{self.function} ({self.file}:{self.line})"


@attrs.frozen
class Stack:
    """All the space in use at one step, in bits. `frames` lists the outermost first."""

    program_counter: int
    globals: Mapping[str, int]
    frames: tuple[StackFrame, ...] = attrs.field(repr=lambda frames: f"<{len(frames)} frames>")

    @property
    def bits(self) -> int:
        return self.program_counter + sum(self.globals.values()) + sum(frame.bits for frame in self.frames)

    def fold_frames(self) -> list[tuple[StackFrame, int]]:
        """Run-length encode the frames. In the middle of a deep stack, also merge equal, nonadjacent frames."""
        rows = [(frame, len(list(group))) for frame, group in groupby(self.frames)]
        if len(rows) <= 3 * _UNFOLDED_ROW_COUNT:
            return rows
        middle_counts = Counter[StackFrame]()
        for frame, count in rows[_UNFOLDED_ROW_COUNT:-_UNFOLDED_ROW_COUNT]:
            middle_counts[frame] += count
        return [*rows[:_UNFOLDED_ROW_COUNT], *middle_counts.items(), *rows[-_UNFOLDED_ROW_COUNT:]]

    def iter_space_usage(self) -> Iterator[SpaceUsage]:
        """Yield the space usage of the program counter, the globals and the frames. The entries add up to `bits`."""
        yield SpaceUsage(self.program_counter, "program counter")
        if self.globals:
            yield SpaceUsage(sum(self.globals.values()), f"globals: {_format_widths(self.globals)}")
        for frame, count in self.fold_frames():
            repeats = f", {count:,} frames of {frame.bits:,} bits" if count > 1 else ""
            registers = f": {_format_widths(frame.registers)}" if frame.registers else ""
            yield SpaceUsage(frame.bits * count, f"{frame}{repeats}{registers}")

    def format_calls(self) -> list[str]:
        return [f"{frame}, {count:,} times" if count > 1 else str(frame) for frame, count in self.fold_frames()]

    def to_json(self) -> dict[str, Any]:
        return serialize_fields(
            self, frames=[serialize_fields(frame, count=count) for frame, count in self.fold_frames()]
        )


def _format_widths(registers: Mapping[str, int]) -> str:
    # Non-breaking spaces keep each name on the same line as its width.
    return ", ".join(f"{name} {bits:,}".replace(" ", "\xa0") for name, bits in registers.items())


def build_stack(layout: ProgramLayout, addresses: Sequence[int]) -> Stack:
    """Symbolize `addresses`. If it is empty, the machine could not start, and the stack uses no space."""
    if not addresses:
        return Stack(0, {}, ())
    frames = {address: _build_frame(layout, address) for address in set(addresses)}
    globals_ = {slot.name: slot.bits for slot in layout.charged_globals}
    return Stack(layout.pc_bits, globals_, tuple(frames[address] for address in addresses))


def _build_frame(layout: ProgramLayout, address: int) -> StackFrame:
    frame_layout = layout.get_frame_at(address)
    location = frame_layout.function.location if address == layout.halt_address else layout.code[address][1].location
    registers = {RETURN_ADDRESS: frame_layout.return_address_bits} if frame_layout.return_address_bits else {}
    registers |= {slot.name: slot.bits for slot in frame_layout.stored_slots}
    return StackFrame(frame_layout.function.name, location.file, location.line, frame_layout.bits, registers)
