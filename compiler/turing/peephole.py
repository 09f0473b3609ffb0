"""Finds the results that need not be stored in their registers. This saves states and preserves behavior.

In `lt t, a, b; jnz t, L`, if `t` is dead afterwards, the comparison jumps to `L` directly. After `input t, n`, if `t`
is used only in the same block, its uses read the field of `n`.
"""

from spacebound.machine.analysis.control_flow import ControlFlowGraph, get_jump_targets
from spacebound.machine.analysis.def_use import get_writes
from spacebound.machine.analysis.liveness import Liveness
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.program import Function, Instruction


class PeepholeAnalysis:
    """`jump_targets` holds instruction indices. The `live_in_locals` may be read before they are written."""

    def __init__(self, function: Function) -> None:
        liveness = Liveness(ControlFlowGraph(function))
        self._code, self._live_after = function.code, liveness.live_after
        self.jump_targets = {target for instruction in function.code for target in get_jump_targets(instruction)}
        self.live_in_locals = liveness.live_in[0] & {variable.name for variable in function.locals}
        self.definitely_assigned = {
            variable.name for variable in function.stored_variables if variable.index_range is None
        } - self.live_in_locals

    def _is_dead_after(self, index: int, name: object) -> bool:
        """Return whether `name` is one of the function's own registers, and is not live after `position`."""
        return name in self.definitely_assigned and index in self._live_after and name not in self._live_after[index]

    def find_fusable_branch(self, index: int) -> Instruction | None:
        """Return the conditional jump that follows instruction `index`, if it is the only use of the result."""
        result, next_instruction = self._code[index].operands[0], self._code[index + 1]
        tests_result = next_instruction.op in ("jz", "jnz") and next_instruction.operands[0] == result
        is_only_use = index + 1 not in self.jump_targets and self._is_dead_after(index + 1, result)
        return next_instruction if tests_result and is_only_use else None

    def is_block_local(self, index: int) -> bool:
        """Return whether the result of instruction `index` is read only within its basic block."""
        result = self._code[index].operands[0]
        if result not in self.definitely_assigned:
            return False
        for later_index in range(index + 1, len(self._code)):
            if later_index in self.jump_targets:
                break
            if self._is_dead_after(later_index, result) or result in get_writes(self._code[later_index]):
                return True
            if OPCODES[self._code[later_index].op].ends_block:
                break
        return False
