"""Recognizes `for` loops over `vertices` or `u + 1..n`.

On a subgraph, such a loop can iterate over the caller's vertices and skip those that fail the filter:

    for v in vertices: BODY    becomes    for v in vertices: if vertex_filter(v): BODY
"""

import attrs

from spacebound.compiler.lower.function_ir import FunctionIR
from spacebound.machine.analysis.def_use import get_writes
from spacebound.machine.analysis.induction_variables import CountedLatch, find_counted_latches
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.ir.program import Instruction


@attrs.frozen
class VertexLoop:
    """A recognized loop. `instruction_indices` are its control instructions, which write `registers`.

    `starts_after` is the register `u` of a loop over `u + 1..n`, and None for a loop from 1.
    """

    counter: str
    header: int
    latch: int
    instruction_indices: frozenset[int]
    registers: frozenset[str]
    starts_after: str | None


def find_vertex_loops(function_ir: FunctionIR) -> list[VertexLoop]:
    analysis = FunctionAnalysis(function_ir.function)
    matches = (
        _match_vertex_loop(function_ir, loop.head, latch)
        for loop in analysis.loops
        for latch in find_counted_latches(analysis, loop)
    )
    return sorted(filter(None, matches), key=lambda vertex_loop: vertex_loop.latch)


def _match_vertex_loop(function_ir: FunctionIR, header: int, latch: CountedLatch) -> VertexLoop | None:
    """Return the loop if the counter of `latch` runs from 1 or `u + 1` to `n`, as in spec/language.md's `for`."""
    code, counter, latch_index = function_ir.function.code, latch.counter, latch.positions.start - 1
    if (code[latch_index].op, code[latch_index].operands) != ("input", (latch.limit, "n")):
        return None
    match code[max(header - 5, 0) : header]:
        case (*_, Instruction("move", (destination, 1))) if destination == counter:
            first_index, starts_after = header - 1, None
        case (
            Instruction("add", (start, str(starts_after), 1)),
            Instruction("input", (_, "n")),
            Instruction("gt"),
            Instruction("jnz"),
            Instruction("move", operands),
        ) if operands == (counter, start) and code[header - 3].operands[1:] == (start, code[header - 4].operands[0]):
            first_index = header - 5
        case _:
            return None
    indices = frozenset((*range(first_index, header), latch_index, *latch.positions))
    registers = frozenset(register for index in indices for register in get_writes(code[index]))
    if all(
        register in function_ir.virtual_registers and not function_ir.virtual_registers[register].is_checked
        for register in registers
    ):
        return VertexLoop(counter, header, latch_index, indices, registers, starts_after)
    return None
