"""The control-flow graph of one function.

    0  jz x, 3          block 0 is positions 0..0, with successors 1 and 3
    1  move y, 1        block 1 is positions 1..2, with successor 3
    2  jump 3
    3  return y         block 3 is positions 3..3, with predecessors 0 and 1

A position is an index into `Function.code`. A basic block is identified by the position of its first instruction.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from spacebound.machine.analysis.graph_algorithms import compute_postorder, compute_predecessors
from spacebound.machine.ir.instructions import OPCODES, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import Function, Instruction


def get_jump_targets(instruction: Instruction) -> list[int]:
    return [int(operand) for kind, operand in iter_typed_operands(instruction) if kind is OperandKind.LABEL]


def get_successors(function: Function, position: int) -> list[int]:
    """Return the positions that can execute directly after `position`. The fall-through successor is first."""
    instruction = function.code[position]
    targets = get_jump_targets(instruction)
    return [position + 1, *targets] if OPCODES[instruction.op].falls_through else targets


def find_reachable_positions(function: Function, starts: Iterable[int]) -> set[int]:
    """Return the positions on any path from one of `starts`, including `starts`."""
    return set(compute_postorder(starts, partial(get_successors, function)))


class ControlFlowGraph:
    """`blocks` maps each reachable basic block to its positions, in reverse postorder."""

    def __init__(self, function: Function) -> None:
        self.function = function
        leaders = {0, len(function.code)}
        for position, instruction in enumerate(function.code):
            if OPCODES[instruction.op].ends_block:
                leaders |= {position + 1, *get_successors(function, position)}
        ends = dict(pairwise(sorted(leaders)))
        order = compute_postorder([0], lambda block: get_successors(function, ends[block] - 1))[::-1]
        self.blocks = {block: range(block, ends[block]) for block in order}
        self.successors = {block: get_successors(function, ends[block] - 1) for block in order}
        self.predecessors = compute_predecessors(order, self.successors.__getitem__)

    def iter_instructions(self, blocks: Iterable[int]) -> Iterator[tuple[int, Instruction]]:
        """Yield each position in `blocks`, with its instruction."""
        return ((position, self.function.code[position]) for block in blocks for position in self.blocks[block])
