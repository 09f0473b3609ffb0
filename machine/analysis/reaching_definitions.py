"""Reaching definitions and reachable uses, on demand: each query searches the paths to or from one position.

0  move x, 1
1  add y, x, 2        the definitions of x that reach 1 are 0 and 2
2  move x, y          the uses of x that are reachable from 3 are 1 and 4
3  jnz y, 1
4  return x
"""

from collections.abc import Callable

from spacebound.machine.analysis.control_flow import ControlFlowGraph, get_successors
from spacebound.machine.analysis.def_use import get_reads, get_writes
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.program import Function

# The pseudo-position before the first instruction. It defines the initial value of every register.
FUNCTION_ENTRY = -1


def find_reaching_positions(cfg: ControlFlowGraph, position: int, predicate: Callable[[int], bool]) -> list[int]:
    """Return, for each path to `position`, the last earlier position that satisfies `predicate`, or FUNCTION_ENTRY."""

    def get_predecessors(current: int) -> list[int]:
        if current not in cfg.blocks:
            return [current - 1]
        terminators = [cfg.blocks[block][-1] for block in cfg.predecessors[current]]
        return [*terminators, FUNCTION_ENTRY] if current == 0 else terminators

    def is_match(current: int) -> bool:
        return current == FUNCTION_ENTRY or predicate(current)

    visited = compute_postorder(
        get_predecessors(position), lambda current: [] if is_match(current) else get_predecessors(current)
    )
    return list(filter(is_match, visited))


def find_reaching_definitions(cfg: ControlFlowGraph, position: int, register: str) -> list[int]:
    """Return the positions whose write of `register` can be its value before `position`. Callees are not followed."""
    return find_reaching_positions(cfg, position, lambda current: register in get_writes(cfg.function.code[current]))


def find_reachable_uses(function: Function, start: int, register: str) -> list[int]:
    """Return the positions that can read the value of `register` before `start`, or an in-place update of it."""

    def get_live_successors(position: int) -> list[int]:
        instruction = function.code[position]
        is_killed = register in get_writes(instruction) and register not in get_reads(instruction)
        return [] if is_killed else get_successors(function, position)

    visited = compute_postorder([start], get_live_successors)
    return [position for position in visited if register in get_reads(function.code[position])]
