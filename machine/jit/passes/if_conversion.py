"""Finding the `if`s that are quicker to compute both ways, and select from, than to branch on and guess wrongly."""

from collections.abc import Mapping
from typing import NamedTuple

from spacebound.machine.analysis.def_use import get_reads, get_writes
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.ir.frame_layout import FrameLayout
from spacebound.machine.ir.instructions import COMPARISON_OPCODES
from spacebound.machine.ir.program import Instruction

_CHEAP = {"move", "add", "sub", "mul", "and", "or", "xor", "input", "jump", *COMPARISON_OPCODES}
_LONGEST_ARM = 4


class Arms(NamedTuple):
    """The blocks that run if a branch is `taken`, and if it is `passed`, on the way to `join`. One may be missing."""

    taken: int | None
    passed: int | None
    join: int


def short_ifs(frame: FrameLayout, flow: FunctionAnalysis) -> dict[int, Arms]:
    """For each block that ends in one. The arms do a little arithmetic into the function's own registers.

    An arm may end in another, as `elif` makes it.
    """
    slots = frame.visible_slots.values()
    words = {
        slot.name for slot in slots if slot.index_bounds is None and slot.bounds.width < 64 and slot.bounds.value_count
    }
    own = words & {slot.name for slot in frame.stored_slots}

    def is_cheap(instruction: Instruction) -> bool:
        short = all(abs(each) < 2**63 for each in instruction.operands if isinstance(each, int))
        return (
            instruction.op in _CHEAP
            and short
            and words >= {*get_reads(instruction)}
            and own >= {*get_writes(instruction)}
        )

    found: dict[int, Arms] = {}

    def arm(start: int) -> tuple[int | None, int]:
        body = [each for _, each in flow.iter_instructions([start])]
        cheap = all(map(is_cheap, body[:-1] if start in found else body))
        length = sum(len(flow.blocks[block]) for block in blocks_under(found, start))
        if start and len(flow.predecessors[start]) == 1 and cheap and length <= _LONGEST_ARM * (1 + (start in found)):
            return start, found[start].join if start in found else flow.successors[start][0]
        return None, start

    for start, targets in reversed(flow.successors.items()):
        if len(set(targets)) == 2:
            (passed, join), (taken, other) = map(arm, targets)
            if join == other:
                found[start] = Arms(taken, passed, join)
    return found


def blocks_under(ifs: Mapping[int, Arms], start: int | None) -> list[int]:
    """The block, and those of the short `if`s that it ends in."""
    if start is None:
        return []
    arms = (ifs[start].taken, ifs[start].passed) if start in ifs else ()
    return [start, *(block for arm in arms for block in blocks_under(ifs, arm))]
