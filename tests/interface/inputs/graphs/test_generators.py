"""Each generator produces its graph family, deterministically for a given `seed`."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from support.drivers.graphs import assert_well_formed, get_adjacency_matrix, get_arcs

from spacebound.inputs.graphs import generate, is_generator_spec
from spacebound.inputs.graphs.bit_matrix import decode_triangle_indices
from spacebound.inputs.graphs.iterators import iterate_edges
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import AdjacencyLists


@pytest.mark.parametrize(("n", "p"), [(1, 0.5), (64, 0.5), (65, 0.3), (2048, 0.5), (4161, 0.5), (5000, 0.001)])
def test_planted_is_gnp_with_a_clique_added(n, p):
    graph = generate(f"planted:n={n},k=sqrt(n),p={p},seed=3")
    assert_well_formed(graph)
    assert list(graph.planted) == sorted(set(graph.planted))
    assert len(graph.planted) == math.ceil(math.sqrt(n))
    expected, clique = get_adjacency_matrix(generate(f"gnp:n={n},p={p},seed=3")), np.array(graph.planted) - 1
    expected[np.ix_(clique, clique)] = ~np.eye(len(clique), dtype=bool)
    assert np.array_equal(get_adjacency_matrix(graph), expected)


@pytest.mark.parametrize("p", ["0", "1/1000", "1/129", "1/128", "1/3", "1/2", "3/4", "999/1000", "1"])
def test_degrees_are_binomial(p):
    n, probability = 4200, float(Fraction(p))
    graph, pair_count = generate(f"gnp:n={n},p={p}"), math.comb(n, 2)
    assert abs(graph.edges - probability * pair_count) <= 5 * math.sqrt(pair_count * probability * (1 - probability))
    assert graph.input.degrees.var() == pytest.approx((n - 1) * probability * (1 - probability), rel=0.15)


def test_tiles_are_sampled_independently():
    rows = generate("gnp:n=6144").input.rows
    assert np.bitwise_count(rows[:2048, 32:64] ^ rows[:2048, 64:]).mean() == pytest.approx(32, abs=0.1)
    assert np.bitwise_count(rows[:2048, 64:] ^ rows[2048:4096, 64:]).mean() == pytest.approx(32, abs=0.1)


def test_a_seed_gives_one_graph_on_any_number_of_cores(monkeypatch):
    graphs = []
    for core_count in 1, 5:
        monkeypatch.setattr("os.process_cpu_count", lambda core_count=core_count: core_count)
        graphs.append(generate("planted:n=6200,k=50,seed=1"))
    assert np.array_equal(graphs[0].input.rows, graphs[1].input.rows)
    assert graphs[0].planted == graphs[1].planted != generate("planted:n=6200,k=50,seed=2").planted


def test_a_sparse_graph_takes_memory_for_its_edges_only():
    graph = generate("gnp:n=10**6,p=1/n")
    assert isinstance(graph.input, AdjacencyLists)
    assert graph.edges == pytest.approx(500_000, rel=0.01)
    assert generate("gnp:n=10**6,p=1/10**320").edges == 0


def test_triangle_indices_are_exact_beyond_float_precision():
    us, vs = decode_triangle_indices(np.array([0, 1, 2, math.comb(2**31 - 2, 2) - 1, math.comb(2**31 - 2, 2)]))
    assert (us.tolist(), vs.tolist()) == ([1, 2, 2, 2**31 - 3, 2**31 - 2], [0, 0, 1, 2**31 - 4, 0])


def test_regular_graphs_are_simple_and_regular():
    sizes = [(n, d) for n in range(1, 13) for d in range(n) if n * d % 2 == 0]
    for n, d in [*sizes, (60, 30), (61, 58), (200, 90), (20_000, 3)]:
        graph = generate(f"regular:n={n},d={d},seed={n}")
        assert (graph.input.degrees == d).all(), (n, d)
        assert (graph.notes, graph.parts.tolist()) == ((), [0] * n)


@pytest.mark.parametrize(
    ("arguments", "sizes", "crossing_fraction"),
    [("c=3,cross=0.01", [3333, 3333, 3334], 0.01), ("sizes=95:5", [9500, 500], 0.005), ("cross=0", [5000, 5000], 0)],
)
def test_clusters_have_the_requested_sizes_and_crossing_fraction(arguments, sizes, crossing_fraction):
    graph = generate(f"clusters:n=10000,{arguments}")
    assert_well_formed(graph)
    assert (graph.input.degrees == 8).all()
    assert np.bincount(graph.parts).tolist() == sizes
    crossing_count = sum((graph.parts[us] != graph.parts[vs]).sum() for us, vs in iterate_edges(graph.input))
    assert crossing_count == crossing_fraction * graph.edges
    assert len(set(graph.parts[:200])) == len(sizes)


@pytest.mark.parametrize("d", [3, 7])
def test_a_cluster_with_an_odd_number_of_stubs_leaves_one_out(d):
    assert sorted(generate(f"clusters:n=18,d={d},cross=0.1").input.degrees) == [d - 1] * 2 + [d] * 16


def test_cycle_and_torus_match_networkx():
    assert nx.is_isomorphic(nx.Graph(get_arcs(generate("cycle:n=7"))), nx.cycle_graph(7))
    assert nx.is_isomorphic(nx.Graph(get_arcs(generate("torus:n=24"))), nx.grid_2d_graph(4, 6, periodic=True))
    assert generate("cycle:n=7").parts is generate("torus:n=9").parts is generate("gnp:n=7").planted is None


def test_arguments_are_expressions_in_any_order():
    graph = generate("planted: k=C*sqrt(n), n=max(n, 50)*2", {"n": 50, "C": Fraction(5, 4), "seed": 4})
    assert graph.planted == generate("planted:n=100,k=13,seed=4").planted
    assert generate("planted:n=100,k=13,seed=4", {"seed": 5}).planted == graph.planted
    assert generate("cycle:n=5", {"seed": 5}).n == 5
    assert is_generator_spec("gnp:n=5") and not is_generator_spec("gnp") and not is_generator_spec("C:/gnp.txt")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("planted:n=5", "needs `k=`"),
        ("planted:n=5,k=6", "`k` must be from 0 to n"),
        ("planted:n=k,k=n", "depend on each other"),
        ("gnp:n=5,q=1", "no `q`"),
        ("gnp:n=5,n=6", "given twice"),
        ("gnp:5", "NAME=VALUE"),
        ("gnp:n=0", "at least one vertex"),
        ("gnp:n=5,p=2", "`p` must be"),
        ("gnp:n=5,seed=-1", "`seed` must be"),
        ("gnp:n=m", "`m` has no value"),
        ("regular:n=5,d=3", "odd degree"),
        ("regular:n=5,d=6", "`d` must be"),
        ("clusters:n=100,c=3,sizes=1:2", "one positive share for each"),
        ("clusters:n=1000,sizes=99:1,cross=0.5", "more crossing edges"),
        ("torus:n=101", "such as 121"),
        ("cycle:n=2", "at least 3"),
        ("grid:n=4", "no such generator"),
    ],
)
def test_invalid_generator_spec_is_rejected(spec, message):
    with pytest.raises(SpaceboundError, match=message):
        generate(spec)
