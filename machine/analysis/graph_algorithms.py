"""Depth-first search and strongly connected components, for any directed graph.

    a -> b, b -> c, c -> b        postorder from a: c, b, a        components: [c, b], [a]

A graph is given by a function from a node to its successors. Nothing here recurses, so a path may have any length.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

type Successors[Node] = Callable[[Node], Iterable[Node]]


def compute_postorder[Node: Hashable](
    roots: Iterable[Node], get_successors: Successors[Node], visited: set[Node] | None = None
) -> list[Node]:
    """Return the nodes reachable from `roots`, in depth-first postorder. Nodes in `visited` are not entered."""
    visited = set() if visited is None else visited
    order: list[Node] = []
    path: list[Node] = []
    stack: list[Iterator[Node]] = [iter(roots)]
    while stack:
        for node in stack[-1]:
            if node not in visited:
                visited.add(node)
                path.append(node)
                stack.append(iter(get_successors(node)))
                break
        else:
            stack.pop()
            if path:
                order.append(path.pop())
    return order


def compute_predecessors[Node: Hashable](
    nodes: Iterable[Node], get_successors: Successors[Node]
) -> dict[Node, list[Node]]:
    """Return the reversed graph, with one entry for each edge. `nodes` must include all their successors."""
    predecessors: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in predecessors:
        for successor in get_successors(node):
            predecessors[successor].append(node)
    return predecessors


def find_strong_components[Node: Hashable](roots: Iterable[Node], get_successors: Successors[Node]) -> list[list[Node]]:
    """Return the strongly connected components reachable from `roots`, in reverse topological order (Kosaraju)."""
    order = compute_postorder(roots, get_successors)
    get_predecessors = compute_predecessors(order, get_successors).__getitem__
    visited: set[Node] = set()
    components = [compute_postorder([node], get_predecessors, visited) for node in order[::-1] if node not in visited]
    return components[::-1]


def is_cyclic[Node: Hashable](component: Sequence[Node], get_successors: Successors[Node]) -> bool:
    """Return whether the strongly connected `component` has a cycle: several nodes, or one with a self-loop."""
    return len(component) > 1 or component[0] in get_successors(component[0])
