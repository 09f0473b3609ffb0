"""The decision rules, over oracles whose counts the test chooses."""

from fractions import Fraction
from itertools import product

import networkx as nx
import pytest

import spacebound
from spacebound.api.library import compile_text

# Each vertex is a sample, and two samples are joined exactly if the input has that edge.
GROUPING_SOURCE = """use cluster.grouping
use cluster.walk

param samples: 1..n = n
param walks: 2..1000 = 10
param length: 0..1 = 1

def main():
    let accepted = clustered(lambda i, t: 10, lambda i, t: 10, lambda i, t, j, u: 22 * edge(i, j))
    emit accepted
    if accepted:
        emit_representatives(lambda i: i)
"""

DISTANCE_SOURCE = """use cluster.distance

def main():
    for p in 0..6:
        emit reach_below(p, 4, 150)
        for q in 0..6:
            for between in 0..16:
                emit close(p + q, between, 30)
"""


@pytest.mark.parametrize("rule", ["components", "cliques"])
def test_groups_on_every_graph_of_four_samples_and_some_larger(rule):
    program, pairs = compile_text(GROUPING_SOURCE, "test.sb"), list(nx.complete_graph(4).edges)
    graphs = [nx.gnp_random_graph(9, 0.2, seed) for seed in range(20)]
    for edge_mask in product((False, True), repeat=len(pairs)):
        graphs.append(nx.empty_graph(4))
        graphs[-1].add_edges_from(pair for pair, is_present in zip(pairs, edge_mask, strict=True) if is_present)
    for graph in graphs:
        components = list(nx.connected_components(graph))
        satisfies_rule = rule == "components" or all(
            graph.degree[v] == len(component) - 1 for component in components for v in component
        )
        for k in {len(components), max(1, len(components) - 1)}:
            output = spacebound.run(program, graph, {"k": k, rule: True}, engine="reference").output
            assert output == (
                [True, *sorted(map(min, components))] if satisfies_rule and len(components) <= k else [False]
            )


def test_a_sample_between_two_clusters_does_not_merge_them():
    graph = nx.empty_graph(3)
    graph.add_edges_from([(0, 2), (1, 2)])
    for k, expected in (2, [True, 0, 1]), (1, [False]):
        result = spacebound.run(compile_text(GROUPING_SOURCE, "test.sb"), graph, {"k": k}, engine="reference")
        assert result.output == expected


def test_the_estimates_are_the_unbiased_ones():
    expected = []
    for p in range(7):
        expected.append(Fraction(p, 6) * Fraction(3, 2) > 1)
        for q, cross_collisions in product(range(7), range(17)):
            norms = Fraction(p + q, 6)
            expected.append(norms - 2 * Fraction(cross_collisions, 16) <= Fraction(3, 10) * norms)
    result = spacebound.run(compile_text(DISTANCE_SOURCE, "test.sb"), "cycle:n=3", {"walks": 4}, engine="reference")
    assert result.output == expected
