"""Side-effect analysis: the opcodes that a call can execute, and the globals that it can access.

f:  add g, g, 1; return          f:     ops add, return             touched g        written g
h:  call _, f; emit k; return    h:     ops of f, call, emit        touched g, k     written g
"""

from collections.abc import Iterable, Iterator, Mapping

import attrs

from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.control_flow import find_reachable_positions
from spacebound.machine.analysis.def_use import get_changes, get_operand_names, get_reads
from spacebound.machine.ir.instructions import OPCODES, VARIABLE_KINDS
from spacebound.machine.ir.program import Function, Instruction, Program


@attrs.frozen
class Effects:
    """The effects of a function and its transitive callees. `touched` and `written` name globals."""

    ops: frozenset[str]
    accessed_globals: frozenset[str]
    written: frozenset[str]

    @property
    def modifies(self) -> frozenset[str]:
        """The union of `Opcode.modifies` over `ops`."""
        return frozenset[str]().union(*(OPCODES[op].modifies for op in self.ops))

    @property
    def counters(self) -> frozenset[str]:
        """The names of the counters that `ops` increment."""
        return frozenset(counter.name for op in self.ops if (counter := OPCODES[op].counter))


def compute_effects(program: Program, call_graph: CallGraph) -> dict[str, Effects]:
    """Return the effects of each function in `call_graph`."""
    global_names = {variable.name for variable in program.globals}
    arrays = {variable.name for variable in program.globals if variable.index_range}

    def find_touched(function: Function) -> set[str]:
        operands = (name for instruction in function.code for name in get_operand_names(instruction, *VARIABLE_KINDS))
        return global_names.intersection(operands)

    def find_written(function: Function) -> set[str]:
        return global_names.intersection(_iter_written(function.code, arrays))

    ops = call_graph.collect_transitively(lambda function: (instruction.op for instruction in function.code))
    if not global_names:
        return {name: Effects(ops[name], frozenset(), frozenset()) for name in call_graph.functions}
    touched, written = call_graph.collect_transitively(find_touched), call_graph.collect_transitively(find_written)
    return {name: Effects(ops[name], touched[name], written[name]) for name in call_graph.functions}


def find_constant_globals(program: Program, effects: Mapping[str, Effects]) -> frozenset[str]:
    """Return the globals that only the entry function writes, and never after a call that accesses them."""
    entry = program.functions[0]
    arrays = {variable.name for variable in program.globals if variable.index_range}
    calls = {
        position: effects[str(instruction.operands[1])]
        for position, instruction in enumerate(entry.code)
        if instruction.op == "call"
    }

    def is_constant(name: str) -> bool:
        if any(name in callee.written for callee in calls.values()):
            return False
        accesses = [position for position, callee in calls.items() if name in callee.accessed_globals]
        later_code = (entry.code[position] for position in find_reachable_positions(entry, accesses))
        return name not in _iter_written(later_code, arrays)

    return frozenset(variable.name for variable in program.globals if is_constant(variable.name))


def _iter_written(code: Iterable[Instruction], arrays: set[str]) -> Iterator[str]:
    """Yield the variables that `code` may modify. One of `arrays` that is passed to a callee counts as modified."""
    for instruction in code:
        yield from get_changes(instruction)
        yield from arrays.intersection(get_reads(instruction))
