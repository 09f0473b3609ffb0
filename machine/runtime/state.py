"""The machine state between two steps, and its encoding as a work tape of exactly the metered number of bits."""

from collections.abc import Iterable, Iterator, Mapping

import attrs

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout, Slot

# A register's value, or an array's cells by offset. An omitted cell holds the lower bound of its range.
type VariableContent = int | dict[int, int]


@attrs.frozen
class FrameState:
    """One stack frame. `return_address` is the address of the call instruction, or None in the entry frame."""

    return_address: int | None
    values: Mapping[str, VariableContent]


@attrs.frozen
class MachineState:
    """A snapshot of the machine. `frames` is outermost first. `unread_count` is the position of a stream's head.

    The head is not on the work tape. Neither are the catalysts, which are included in `globals`.
    """

    pc: int
    globals: Mapping[str, VariableContent]
    frames: tuple[FrameState, ...]
    unread_count: int = 0

    @property
    def stack(self) -> tuple[int, ...]:
        """The current address of each frame: the pending calls, then the program counter."""
        return (*(frame.return_address for frame in self.frames if frame.return_address is not None), self.pc)


@attrs.frozen
class TapeField:
    """One field of the work tape. `frame_index` indexes `MachineState.frames`; it is None for `pc` and the globals."""

    frame_index: int | None
    name: str
    bits: str


def build_initial_values(slots: Iterable[Slot]) -> dict[str, VariableContent]:
    return {slot.name: {} if slot.index_bounds else slot.bounds.lo for slot in slots}


def _format_binary(value: int, width: int) -> str:
    return format(value % 2**width, f"0{width}b") if width else ""


def _encode_variable(slot: Slot, content: VariableContent) -> str:
    if isinstance(content, int):
        return _format_binary(content, slot.bounds.width)
    cells = range(slot.cell_count if slot.bits else 0)
    return "".join(_format_binary(content.get(offset, slot.bounds.lo), slot.bounds.width) for offset in cells)


def iter_tape_fields(layout: ProgramLayout, state: MachineState) -> Iterator[TapeField]:
    """Yield the fields in tape order: the program counter, the globals, then the frames, innermost first."""
    yield TapeField(None, "program counter", _format_binary(state.pc, layout.pc_bits))
    for slot in layout.charged_globals:
        yield TapeField(None, slot.name, _encode_variable(slot, state.globals[slot.name]))
    for depth, (frame, address) in reversed(list(enumerate(zip(state.frames, state.stack, strict=True)))):
        if frame.return_address is not None:
            yield TapeField(depth, "return address", _format_binary(frame.return_address, layout.pc_bits))
        for slot in layout.get_frame_at(address).stored_slots:
            yield TapeField(depth, slot.name, _encode_variable(slot, frame.values[slot.name]))


def pack_state(layout: ProgramLayout, state: MachineState) -> str:
    return "".join(field.bits for field in iter_tape_fields(layout, state))


def unpack_state(
    layout: ProgramLayout, tape: str, unread_count: int = 0, catalysts: Mapping[str, VariableContent] | None = None
) -> MachineState:
    """Decode `tape`: the inverse of `pack_state`, given the head's `unread_count` and the `catalysts`.

    Each decoded address determines the layout of the next frame.
    """
    position = 0

    def check_tape(condition: bool) -> None:
        if not condition:
            raise SpaceboundError(f"this is not a work tape of the program: see bit {position}")

    def read_integer(width: int, signed: bool = False) -> int:
        nonlocal position
        bits = tape[position : position + width]
        check_tape(len(bits) == width and not bits.strip("01"))
        position += width
        return int(bits or "0", 2) - (2**width if signed and bits[0] == "1" else 0)

    def read_register(slot: Slot) -> int:
        value = read_integer(slot.bounds.width, slot.bounds.lo < 0)
        check_tape(slot.bounds.lo <= value <= max(slot.bounds.lo, slot.bounds.hi))
        return value

    def read_content(slot: Slot) -> VariableContent:
        if slot.index_bounds is None:
            return read_register(slot)
        cells = ((offset, read_register(slot)) for offset in range(slot.cell_count if slot.bits else 0))
        return {offset: value for offset, value in cells if value != slot.bounds.lo}

    pc = read_integer(layout.pc_bits)
    check_tape(pc <= layout.halt_address)
    globals_ = {slot.name: read_content(slot) for slot in layout.charged_globals} | dict(catalysts or {})
    frames, frame_layout = [], layout.get_frame_at(pc)
    while True:
        return_address = None if frame_layout is layout.entry_frame else read_integer(layout.pc_bits)
        values = {slot.name: read_content(slot) for slot in frame_layout.stored_slots}
        frames.append(FrameState(return_address, values))
        if return_address is None:
            check_tape(position == len(tape))
            return MachineState(pc, globals_, tuple(reversed(frames)), unread_count)
        check_tape(return_address < layout.halt_address)
        callee, (frame_layout, call) = frame_layout.function.name, layout.code[return_address]
        check_tape(call.op == "call" and call.operands[1] == callee)
