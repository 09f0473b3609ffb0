"""Four reachability algorithms, and bipartiteness by reduction to reachability, against networkx."""

import random
from functools import cache

import networkx as nx
import pytest
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound import TrapError

ALGORITHMS = ["bfs", "savitch", "walk", "bbrs"]


def run_reachability(algorithm, graph, s, t, **options):
    return spacebound.run(
        f"classic/reach_{algorithm}", graph, {"s": s, "t": t}, directed=graph.is_directed(), **options
    )


@pytest.mark.parametrize(
    ("algorithm", "n", "directed"),
    [
        ("bfs", 256, True),
        ("savitch", 256, True),
        ("bfs", 41, False),
        ("savitch", 41, False),
        ("walk", 41, False),
        ("bbrs", 41, True),
    ],
)
def test_random_graphs(algorithm, n, directed):
    graphs = [nx.gnp_random_graph(n, 1.7 / n, seed, directed) for seed in range(8)]
    expected = [[nx.has_path(graph, 3, 20)] for graph in graphs]
    assert [run_reachability(algorithm, graph, 3, 20).output for graph in graphs] == expected
    assert [True] in expected and [False] in expected


@pytest.mark.parametrize("algorithm", ["bfs", "savitch"])
def test_the_longest_path_is_reachable_in_one_direction_only(algorithm):
    path = nx.path_graph(5, nx.DiGraph)
    outputs = [run_reachability(algorithm, path, s, t, engine="reference").output for s, t in ((0, 4), (4, 0))]
    assert outputs == [[True], [False]]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_vertex_no_edges_and_all_edges(algorithm):
    cases = [(nx.empty_graph(1), 0, True), (nx.empty_graph(4), 0, True), (nx.empty_graph(4), 3, False)]
    for graph, t, expected in [*cases, (nx.complete_graph(4), 3, True)]:
        assert run_reachability(algorithm, graph, 0, t, engine="reference").output == [expected]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_vertices_are_specified_by_their_labels(algorithm, tmp_path):
    graph_path = write_file(tmp_path, "ann bob\nbob cy\ndee eve\n", "friends.txt")
    for t, expected in (("cy", "true\n"), ("eve", "false\n")):
        result = run_command(
            "run", f"classic/reach_{algorithm}", graph_path, "-p", "s=ann", "-p", f"t={t}", "--engine", "reference"
        )
        assert (result.status, result.out) == (0, expected)


@pytest.mark.parametrize("n", [5, 17])
def test_bbrs_follows_a_path_through_many_stored_levels(n):
    order = random.Random(n).sample(range(n), n)
    path = nx.empty_graph(n, nx.DiGraph)
    nx.add_path(path, order)
    assert [run_reachability("bbrs", path, order[1], t).output for t in order] == [[False]] + [[True]] * (n - 1)


def test_bipartite_matches_networkx():
    graphs = [nx.gnp_random_graph(14, 0.15, seed) for seed in range(10)] + [nx.cycle_graph(n) for n in (13, 14)]
    expected = [[nx.is_bipartite(graph)] for graph in graphs]
    assert [spacebound.run("classic/bipartite", graph).output for graph in graphs] == expected
    assert spacebound.run("classic/bipartite", nx.empty_graph(1), engine="reference").output == [True]


def test_savitch_reports_every_query_of_the_full_recursion():
    n = 256
    graph = nx.DiGraph()
    graph.add_nodes_from(range(n))
    nx.add_path(graph, range(n - 9, n))

    @cache
    def simulate_savitch(level, u, v):
        """Return whether `u` reaches `v` in 2**`level` steps, and the number of edge queries that Savitch makes."""
        if level == 0:
            return u == v or graph.has_edge(u, v), int(u != v)
        query_count = 0
        for middle in range(n):
            first, first_queries = simulate_savitch(level - 1, u, middle)
            second, second_queries = simulate_savitch(level - 1, middle, v) if first else (False, 0)
            query_count += first_queries + second_queries
            if second:
                return True, query_count
        return False, query_count

    is_reachable, query_count = simulate_savitch(8, n - 5, 0)
    result = run_reachability("savitch", graph, n - 5, 0)
    assert (result.output, result.queries["edge"]) == ([is_reachable], query_count)
    assert result.steps > query_count > 2**64


def test_one_round_of_the_walk_misses_at_most_half_the_time():
    # A walk is slowest from the head of a lollipop to the end of its stick.
    lollipop = spacebound.inputs.graphs.load(nx.lollipop_graph(20, 10))
    params = {"s": 0, "t": 29, "rounds": 1}
    miss_count = sum(
        spacebound.run("classic/reach_walk", lollipop, params, seed=s).output == [False] for s in range(40)
    )
    assert miss_count <= 20


def test_a_walk_that_fails_on_a_directed_graph_proves_nothing():
    with pytest.raises(TrapError, match="classic/reach_savitch"):
        run_reachability("walk", nx.DiGraph([(0, 1), (2, 0)]), 0, 2, engine="reference")
