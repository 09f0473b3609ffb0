"""Finds monotone counters: registers that are only incremented, and compared with a limit at which the branch fails.

    while v != t:
        if i >= n: reject
        i = i + 1
        v = a guessed neighbour of v

Here `i` is one. Of two configurations that differ only in such a counter, the one with the smaller value subsumes the
other. So a walk of at most n steps is searched in n configurations instead of n * n.
"""

import operator

from spacebound.machine.analysis.control_flow import get_successors
from spacebound.machine.analysis.def_use import get_writes
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.analysis.reaching_definitions import (
    FUNCTION_ENTRY,
    find_reachable_uses,
    find_reaching_definitions,
    find_reaching_positions,
)
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.program import Operand
from spacebound.machine.jit.llvm.integers import NEGATED_RELATIONS, SWAPPED_RELATIONS, get_value_interval
from spacebound.machine.jit.runtime.calling_convention import count_value_words

_MAX_EVALUATION_DEPTH = 4


class MonotoneCounters:
    def __init__(self, layout: ProgramLayout, flow: FunctionAnalysis) -> None:
        self._layout, self._flow, self._function = layout, flow, flow.function
        self._code, self._frame = flow.function.code, layout.frames[flow.function.name]
        self._local_registers = {local.name for local in flow.function.locals if not local.index_range}

    def find_counter(self, position: int, names: list[str]) -> str | None:
        """Return one of the registers `names` that is a monotone counter from `position` on, or None."""
        candidates = (
            name
            for name in names
            if name in self._local_registers and count_value_words(self._frame.visible_slots[name].bounds) == 1
        )
        return next((name for name in candidates if self._is_monotone_counter(name, position)), None)

    def _is_monotone_counter(self, name: str, start: int) -> bool:
        uses = find_reachable_uses(self._function, start, name)
        return all(self._find_guard_limit(name, use) is not None or self._is_safe_increment(name, use) for use in uses)

    def _is_failure_exit(self, position: int) -> bool:
        def follow_jump(position: int) -> list[int]:
            return get_successors(self._function, position) if self._code[position].op == "jump" else []

        final_op = self._code[compute_postorder([position], follow_jump)[0]].op
        return final_op == "reject" or (final_op == "return" and self._frame is self._layout.entry_frame)

    def _find_guard_limit(self, name: str, position: int) -> int | None:
        """Return the largest value of counter `name` that passes the guard at `position`, or None if there is no guard.

        A guard is a comparison of the counter, followed by a jump that fails the branch if the counter is too large.
        """
        comparison = self._code[position]
        if comparison.op not in ("lt", "le", "gt", "ge") or comparison.operands.count(name) != 1:
            return None
        (result, a, b), jump = comparison.operands, self._code[position + 1]
        if jump.op not in ("jz", "jnz") or jump.operands[0] != result or result == name:
            return None
        relation, limit = (comparison.op, b) if a == name else (SWAPPED_RELATIONS[comparison.op], a)
        true_target, false_target = position + 2, int(jump.operands[1])
        if jump.op == "jnz":
            true_target, false_target = false_target, true_target
        exit_target, pass_relation = (
            (true_target, NEGATED_RELATIONS[relation]) if relation in ("gt", "ge") else (false_target, relation)
        )
        bounds = self._frame.visible_slots[str(result)].bounds
        if not (self._is_failure_exit(exit_target) and bounds.lo <= 0 < bounds.hi):
            return None
        if (upper_bound := self._evaluate_constant(limit, position, _MAX_EVALUATION_DEPTH)) is None:
            _, upper_bound = get_value_interval(self._frame.visible_slots[str(limit)].bounds)
        return upper_bound - 1 if pass_relation == "lt" else upper_bound

    def _is_safe_increment(self, name: str, position: int) -> bool:
        """Return whether the instruction at `position` adds 1 to `name` and cannot overflow.

        An overflow trap would distinguish a larger counter from a smaller one.
        """
        increment, bounds = self._code[position], self._frame.visible_slots[name].bounds
        if increment.op != "add" or increment.operands != (name, name, 1):
            return False

        def get_upper_bound_after(position: int) -> int | None:
            """Return the counter's upper bound after `position`, or None if that neither writes nor guards it."""
            if position == FUNCTION_ENTRY:
                return bounds.lo
            instruction = self._code[position]
            if name not in get_writes(instruction):
                return self._find_guard_limit(name, position)
            return (
                instruction.operands[1]
                if instruction.op == "move" and isinstance(instruction.operands[1], int)
                else bounds.hi
            )

        bounding_positions = find_reaching_positions(
            self._flow, position, lambda earlier: get_upper_bound_after(earlier) is not None
        )
        return all(
            upper_bound is not None and upper_bound < bounds.hi
            for upper_bound in map(get_upper_bound_after, bounding_positions)
        )

    def _evaluate_constant(self, operand: Operand, position: int, depth: int) -> int | None:
        """Return the value of `operand` at `position` if the input sizes determine it, as for `n - 1`, or else None."""
        if isinstance(operand, int):
            return operand
        definition, *other_definitions = find_reaching_definitions(self._flow, position, operand)
        if other_definitions or definition == FUNCTION_ENTRY or operand not in self._local_registers or not depth:
            return None
        op, (_, *sources) = self._code[definition].op, self._code[definition].operands
        if op == "input":
            return self._layout.sizes[str(sources[0])]
        if op not in ("add", "sub", "mul"):
            return None
        values = [self._evaluate_constant(source, definition, depth - 1) for source in sources]
        return None if None in values else int(getattr(operator, op)(*values))
