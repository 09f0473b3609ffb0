"""The loop nesting forest of a control-flow graph, which may be irreducible.

    0 -> 1, 1 -> 2, 2 -> 2, 2 -> 3, 3 -> 1        head 1: blocks 1, 2, 3; latch 3; no parent
                                                  head 2: block 2; latch 2; parent 1

A loop is a strongly connected component. Its inner loops are the components that remain without its head.
"""

from collections import Counter

import attrs

from spacebound.machine.analysis.control_flow import ControlFlowGraph
from spacebound.machine.analysis.def_use import get_writes
from spacebound.machine.analysis.graph_algorithms import find_strong_components, is_cyclic


@attrs.frozen
class Loop:
    """`head` is the first of `blocks` in reverse postorder. In a `natural` loop it is the only entry.

    `latches` has the source block of each back edge to `head`. `parent_head` is the head of the enclosing loop.
    `write_counts` maps a register to the number of instructions in `blocks` that write it.
    """

    head: int
    blocks: frozenset[int]
    natural: bool
    latches: tuple[int, ...]
    parent_head: int | None
    write_counts: Counter[str] = attrs.field(eq=False)


def find_loops(cfg: ControlFlowGraph) -> list[Loop]:
    """Return the loops of `cfg`, each before its inner loops. Every cycle contains the head of one."""
    rank = {block: index for index, block in enumerate(cfg.blocks)}
    writes = {
        block: [name for _, instruction in cfg.iter_instructions([block]) for name in get_writes(instruction)]
        for block in cfg.blocks
    }
    loops = []
    stack: list[tuple[frozenset[int], int | None]] = [(cycle, None) for cycle in _find_cycles(cfg, frozenset(rank))]
    while stack:
        blocks, parent_head = stack.pop()
        head = min(blocks, key=rank.__getitem__)
        natural = all(blocks.issuperset(cfg.predecessors[block]) for block in blocks - {head})
        latches = tuple(block for block in cfg.predecessors[head] if block in blocks)
        write_counts = Counter(name for block in blocks for name in writes[block])
        loops.append(Loop(head, blocks, natural, latches, parent_head, write_counts))
        stack += [(cycle, head) for cycle in _find_cycles(cfg, blocks - {head})]
    return loops


def _find_cycles(cfg: ControlFlowGraph, region: frozenset[int]) -> list[frozenset[int]]:
    """Return the cyclic strongly connected components of the subgraph that `region` induces."""

    def get_successors(block: int) -> list[int]:
        return [successor for successor in cfg.successors[block] if successor in region]

    components = find_strong_components(sorted(region), get_successors)
    return [frozenset(component) for component in components if is_cyclic(component, get_successors)]
