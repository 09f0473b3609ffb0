"""Induction variables of a loop, and the trip counts that follow from them.

1  emit i, int
2  ge t, i, limit        the exit test
3  jnz t, 6
4  add i, i, 1           `i` is an induction variable with step 1
5  jump 1                if `i` has the range 1..9, the trip count is at most 9
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacebound.machine.analysis.control_flow import ControlFlowGraph
from spacebound.machine.analysis.loops import Loop
from spacebound.machine.ir.frame_layout import FrameLayout, Slot
from spacebound.machine.ir.program import Instruction, Operand


class UnitUpdate(NamedTuple):
    """The instruction at `position` adds `step`, which is 1 or -1, to `register`."""

    register: str
    step: int
    position: int


class CountedLatch(NamedTuple):
    """A back edge of the form `if counter >= limit: break; counter += 1; continue`, in the code at `positions`."""

    counter: str
    limit: Operand
    positions: range


def find_unit_updates(cfg: ControlFlowGraph, blocks: Iterable[int]) -> Iterator[UnitUpdate]:
    """Yield the increments and decrements in `blocks`, in code order."""
    for position, instruction in cfg.iter_instructions(sorted(blocks)):
        match instruction:
            case Instruction("add", (str(register), source, 1) | (str(register), 1, source)) if source == register:
                yield UnitUpdate(register, 1, position)
            case Instruction("sub", (str(register), source, 1)) if source == register:
                yield UnitUpdate(register, -1, position)


def find_incremented_registers(cfg: ControlFlowGraph, loop: Loop) -> list[str]:
    """Return the registers that any block of `loop` increments, in reverse code order, without duplicates."""
    registers = [update.register for update in find_unit_updates(cfg, loop.blocks) if update.step == 1]
    return list(dict.fromkeys(reversed(registers)))


def find_induction_variables(cfg: ControlFlowGraph, loop: Loop) -> list[UnitUpdate]:
    """Return the unit updates in the only latch of `loop` whose registers have no other write in `loop`.

    Callees are not followed, so a client must exclude globals.
    """
    updates = find_unit_updates(cfg, loop.latches) if len(loop.latches) == 1 else ()
    return [update for update in updates if loop.write_counts[update.register] == 1]


def find_induction_slots(frame: FrameLayout, cfg: ControlFlowGraph, loop: Loop) -> list[Slot]:
    """Return the slots stored in `frame` that are induction variables of `loop`."""
    registers = {update.register for update in find_induction_variables(cfg, loop)}
    return [slot for slot in frame.stored_slots if slot.name in registers]


def compute_max_trip_count(frame: FrameLayout, cfg: ControlFlowGraph, loop: Loop) -> int | None:
    """Return an upper bound on the iterations per entry into `loop`, or None if it has no induction variable."""
    return min((slot.bounds.value_count for slot in find_induction_slots(frame, cfg, loop)), default=None)


def find_counted_latches(cfg: ControlFlowGraph, loop: Loop) -> Iterator[CountedLatch]:
    """Yield the back edges of `loop` that increment a counter directly after an exit test on that counter."""
    code = cfg.function.code
    for update in find_unit_updates(cfg, loop.latches):
        match code[max(update.position - 2, 0) : update.position + 2]:
            case (
                Instruction("ge", (result, counter, limit)),
                Instruction("jnz", (condition, target)),
                Instruction("add", (_, _, 1)),
                Instruction("jump"),
            ) if counter == update.register and condition == result and target not in loop.blocks:
                yield CountedLatch(update.register, limit, range(update.position - 2, update.position + 2))
