"""The graph algorithms and the dataflow solver, against networkx on random graphs."""

import networkx as nx
import pytest

from spacebound.machine.analysis.dataflow import solve_dataflow
from spacebound.machine.analysis.graph_algorithms import compute_postorder, find_strong_components, is_cyclic


@pytest.fixture(params=range(10))
def graph(request):
    graph = nx.gnp_random_graph(14, 0.11, seed=request.param, directed=True)
    graph.add_edge(request.param, request.param)
    return graph


def test_postorder_matches_networkx(graph):
    assert compute_postorder([0], graph.successors) == list(nx.dfs_postorder_nodes(graph, 0))


def test_postorder_does_not_recurse():
    length = 20_000
    assert compute_postorder([length], lambda node: [node - 1] if node else []) == list(range(length + 1))


def test_components_are_in_reverse_topological_order(graph):
    components = find_strong_components(graph, graph.successors)
    assert sorted(map(sorted, components)) == sorted(map(sorted, nx.strongly_connected_components(graph)))
    rank = {node: index for index, component in enumerate(components) for node in component}
    assert all(rank[source] >= rank[target] for source, target in graph.edges)
    for component in components:
        assert is_cyclic(component, graph.successors) != nx.is_directed_acyclic_graph(graph.subgraph(component))


def test_the_solver_finds_the_least_fixed_point_in_any_order(graph):
    def transfer(node, solution):
        return frozenset([node]).union(*(solution[successor] for successor in graph[node]))

    expected = {node: nx.descendants(graph, node) | {node} for node in graph}
    for order in (list(graph), list(graph)[::-1]):
        assert solve_dataflow({node: graph[node] for node in order}, transfer) == expected
