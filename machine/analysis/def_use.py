"""The variables that one instruction defines and uses, according to the instruction table.

    load x, a, i        reads: i        writes: x        uses: i, a        changes: x
    store a, i, x       reads: i, x     writes: none     uses: i, x        changes: a

Reads and writes are operands. Uses and changes also include array cells, heads and tapes.
"""

from spacebound.machine.ir.instructions import ARRAY_CELLS, OPCODES, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import DISCARD, Instruction


def get_operand_names(instruction: Instruction, *kinds: OperandKind) -> list[str]:
    """Return the operands of `instruction` that have one of `kinds`, except literals and `DISCARD`."""
    return [
        operand
        for kind, operand in iter_typed_operands(instruction)
        if kind in kinds and isinstance(operand, str) and operand != DISCARD
    ]


def get_reads(instruction: Instruction) -> list[str]:
    """Return the registers that `instruction` reads, and the arrays that it passes to a callee."""
    return get_operand_names(instruction, OperandKind.SOURCE, OperandKind.ARGUMENT)


def get_writes(instruction: Instruction) -> list[str]:
    """Return the registers that `instruction` overwrites."""
    return get_operand_names(instruction, OperandKind.DESTINATION)


def get_uses(instruction: Instruction) -> list[str]:
    """Return the reads of `instruction`, the array that it loads from, and the heads that it depends on."""
    return get_reads(instruction) + _resolve_state(instruction, OPCODES[instruction.op].uses)


def get_changes(instruction: Instruction) -> list[str]:
    """Return the writes of `instruction`, and the array, head or tape that it modifies. Callees are not followed."""
    return get_writes(instruction) + _resolve_state(instruction, OPCODES[instruction.op].modifies)


def _resolve_state(instruction: Instruction, state: frozenset[str]) -> list[str]:
    """Return the names in `state`, with `ARRAY_CELLS` replaced by the array operand of `instruction`."""
    if ARRAY_CELLS not in state:
        return sorted(state)
    return [*get_operand_names(instruction, OperandKind.ARRAY), *sorted(state - {ARRAY_CELLS})]
