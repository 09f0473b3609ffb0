"""Each detector emits one bool, which equals the result of an independent implementation."""

import networkx as nx
import pytest
from support.drivers.graphs import get_adjacency_matrix
from support.oracles.clique import run_edge_count_test

import spacebound


def test_the_sum_test_changes_verdict_at_the_exact_edge_count():
    # C(9, 2) / 2 + C(k, 2) / 4 is 19.5 for k = 4, and exactly 25 for k = 8.
    for k, threshold in ((4, 20), (8, 25)):
        for edge_count in (threshold - 1, threshold):
            result = spacebound.run(
                "clique/detect_sum", nx.gnm_random_graph(9, edge_count, 1), {"k": k}, engine="reference"
            )
            assert result.output == [edge_count == threshold]
            assert result.meaning.startswith(str(edge_count == threshold).lower())


def test_the_sum_test_on_random_graphs():
    graphs = [spacebound.generate(f"planted:n=200,k=14,seed={seed}") for seed in range(20)]
    expected = [[run_edge_count_test(get_adjacency_matrix(graph), 14)] for graph in graphs]
    assert [spacebound.run("clique/detect_sum", graph, {"k": 14}).output for graph in graphs] == expected
    assert [True] in expected and [False] in expected


@pytest.mark.parametrize(("n", "p", "engine"), [(7, 0.5, "reference"), (12, 0.8, "reference"), (70, 0.6, "native")])
def test_the_search_finds_the_clique_number(n, p, engine):
    for seed in range(6):
        graph = nx.gnp_random_graph(n, p, seed)
        clique_number = max(map(len, nx.find_cliques(graph)))
        for size in (clique_number, clique_number + 1):
            result = spacebound.run("clique/detect_exhaustive", graph, {"size": size}, engine=engine)
            assert result.output == [size == clique_number]


def test_the_default_size_distinguishes_a_planted_clique_from_a_random_graph():
    assert spacebound.run("clique/detect_exhaustive", "planted:n=128,k=15,seed=1").output == [True]
    assert spacebound.run("clique/detect_exhaustive", "gnp:n=128,seed=1").output == [False]


def test_there_is_no_clique_larger_than_the_graph():
    assert spacebound.run("clique/detect_exhaustive", "gnp:n=3,p=1", {"size": 4}, engine="reference").output == [False]
