"""Live-variable analysis. A variable is live if some path reads it before overwriting it.

add y, x, 1         live before: x, z
mul x, y, z         live before: y, z
return x            live before: x
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from spacebound.machine.analysis.control_flow import ControlFlowGraph
from spacebound.machine.analysis.dataflow import Solution, solve_dataflow
from spacebound.machine.analysis.def_use import get_reads, get_writes
from spacebound.machine.ir.program import Instruction


class Liveness:
    """`live_in` maps each block to the variables live at its start. `get_uses` gives those that an instruction uses."""

    def __init__(self, cfg: ControlFlowGraph, get_uses: Callable[[Instruction], Iterable[str]] = get_reads) -> None:
        self._cfg = cfg
        self._gen_kill = {
            position: (frozenset(get_uses(instruction)), get_writes(instruction))
            for position, instruction in cfg.iter_instructions(cfg.blocks)
        }
        self.live_in = solve_dataflow(dict(reversed(cfg.successors.items())), self._transfer_block)

    def _join_successors(self, block: int, live_in: Solution[int, str]) -> frozenset[str]:
        return frozenset[str]().union(*(live_in[successor] for successor in self._cfg.successors[block]))

    def _transfer_instruction(self, position: int, live_after: frozenset[str]) -> frozenset[str]:
        gen, kill = self._gen_kill[position]
        return live_after.difference(kill) | gen

    def _transfer_block(self, block: int, live_in: Solution[int, str]) -> frozenset[str]:
        live = self._join_successors(block, live_in)
        for position in reversed(self._cfg.blocks[block]):
            live = self._transfer_instruction(position, live)
        return live

    @cached_property
    def live_after(self) -> dict[int, frozenset[str]]:
        """For each reachable position, the variables that are live after its instruction."""
        live_after = {}
        for block, positions in self._cfg.blocks.items():
            live = self._join_successors(block, self.live_in)
            for position in reversed(positions):
                live_after[position] = live
                live = self._transfer_instruction(position, live)
        return live_after

    def get_live_before(self, position: int) -> frozenset[str]:
        return self._transfer_instruction(position, self.live_after[position])
