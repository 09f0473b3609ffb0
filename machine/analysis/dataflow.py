"""The dataflow solver: Kildall's worklist algorithm, for the least solution of monotone equations over sets.

    facts[a] = {1} | facts[b]        dependencies: a -> b, b -> a
    facts[b] = {2} | facts[a]        solution: facts[a] = facts[b] = {1, 2}

A client supplies the graph and the transfer function. A block depends on its successors in a backward analysis, and
on its predecessors in a forward one. In an interprocedural analysis, a function depends on its callees.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping

from spacebound.machine.analysis.graph_algorithms import compute_predecessors

type Solution[Node, Fact] = Mapping[Node, frozenset[Fact]]


def solve_dataflow[Node: Hashable, Fact](
    dependencies: Mapping[Node, Iterable[Node]], transfer: Callable[[Node, Solution[Node, Fact]], frozenset[Fact]]
) -> Solution[Node, Fact]:
    """Return the least `solution` with `solution[node] == transfer(node, solution)` for each key of `dependencies`.

    `transfer` must be monotone, and may read `solution` only at `dependencies[node]`. The order of the keys does not
    affect the result. Convergence is fastest if each node follows its dependencies.
    """
    dependents = compute_predecessors(dependencies, dependencies.__getitem__)
    solution = dict.fromkeys(dependencies, frozenset[Fact]())
    worklist, queued = deque(dependencies), set(dependencies)
    while worklist:
        node = worklist.popleft()
        queued.remove(node)
        if (facts := transfer(node, solution)) != solution[node]:
            solution[node] = facts
            stale = set(dependents[node]) - queued
            worklist.extend(stale)
            queued |= stale
    return solution
