"""classic/forest against networkx."""

import math

import networkx as nx
import pytest

import spacebound


def run_forest(graph, **options):
    (verdict,) = spacebound.run("classic/forest", graph, **options).output
    return verdict


def test_every_graph_of_up_to_six_vertices():
    for graph in nx.graph_atlas_g()[1:209]:
        assert run_forest(graph, engine="reference") == nx.is_forest(graph)


def test_sparse_random_graphs():
    graphs = [nx.gnm_random_graph(100, 30 + seed, seed) for seed in range(50)]
    verdicts = [run_forest(graph) for graph in graphs]
    assert verdicts == [nx.is_forest(graph) for graph in graphs] and set(verdicts) == {True, False}


def test_a_cyclic_component_with_one_face():
    # Three paths join two vertices. In many numberings one walk covers both sides of every edge, as on a tree.
    theta = nx.complete_bipartite_graph(2, 3)
    theta.add_nodes_from([5, 6])
    assert not run_forest(theta, engine="reference")


@pytest.mark.parametrize(
    "make_tree", [nx.path_graph, lambda n: nx.star_graph(n - 1), lambda n: nx.random_labeled_tree(n, seed=1)]
)
def test_a_tree_takes_near_linear_steps(make_tree):
    n = 4096
    result = spacebound.run("classic/forest", make_tree(n))
    assert result.output == [True] and result.steps < 20 * n * math.log2(n) ** 2


def test_arcs_are_read_as_edges():
    assert run_forest(nx.path_graph(5, nx.DiGraph))
    assert not run_forest(nx.transitive_closure(nx.path_graph(6, nx.DiGraph)))
