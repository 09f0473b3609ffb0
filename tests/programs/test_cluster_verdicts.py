"""With default parameters the tests give the right verdicts. bench/cluster_rates.py measures the rates in full."""

import math

import networkx as nx
import pytest
from support.drivers.commands import run_command

import spacebound
from spacebound.inputs import graphs


def run_seeds(program, graph, seed_count=10, **params):
    graph = spacebound.generate(graph) if isinstance(graph, str) else graph
    return [spacebound.run(f"cluster/{program}", graph, params, seed=seed) for seed in range(seed_count)]


def count_accepted(*arguments, **params):
    return sum(result.output[0] for result in run_seeds(*arguments, **params))


@pytest.mark.parametrize(("k", "cliques"), [(1, False), (2, False), (5, False), (2, True)])
def test_k_clusters_are_accepted_and_one_more_is_rejected(k, cliques):
    results = run_seeds("test", f"clusters:n=10000,c={k}", k=k, cliques=cliques)
    assert sum(result.correct is True for result in results) >= 9
    results = run_seeds("test", f"clusters:n=10000,c={k + 1}", k=k, cliques=cliques)
    assert sum(result.output == [False] for result in results) >= 9


def test_fewer_clusters_than_k_get_one_representative_each():
    assert sum(result.correct is True for result in run_seeds("test", "clusters:n=10000,c=2", k=5)) >= 9


@pytest.mark.parametrize("graph", ["cycle:n=2500", "torus:n=2500"])
def test_graphs_without_clusters_are_rejected(graph):
    assert count_accepted("test", graph, 3, k=2) == count_accepted("expansion", graph, 3) == 0


@pytest.mark.parametrize("cross", [0, 0.005])
def test_a_small_cluster_does_not_cause_rejection(cross):
    results = run_seeds("test", f"clusters:n=10000,sizes=95:5,cross={cross}", k=2, cliques=False)
    assert sum(result.output[0] for result in results) >= 9
    assert any(result.correct for result in results)


@pytest.mark.parametrize("d", [4, 6, 8])
def test_random_regular_graphs_are_expanders_and_two_of_them_are_not(d):
    assert count_accepted("expansion", f"regular:n=4000,d={d}") >= 9
    assert count_accepted("expansion", f"clusters:n=4000,c=2,d={d},cross=0.002") <= 1


def make_block_graph(sizes, inner_degree, outer_degree):
    cross_probability = outer_degree / (sum(sizes) - min(sizes))
    probabilities = [
        [inner_degree / size if i == j else cross_probability for j in range(len(sizes))]
        for i, size in enumerate(sizes)
    ]
    return nx.Graph(nx.stochastic_block_model(sizes, probabilities, seed=1))


def make_two_barabasi_albert_clusters():
    graph = nx.disjoint_union(nx.barabasi_albert_graph(600, 2, 1), nx.barabasi_albert_graph(900, 5, 2))
    graph.add_edges_from((v, 600 + v) for v in range(0, 600, 60))
    return graph


IRREGULAR_GRAPHS = {
    "blocks": (3, lambda: make_block_graph([300] * 3, 20, 0.1)),
    "unequal sparse blocks": (3, lambda: make_block_graph([200, 300, 500], 5, 0.03)),
    "attached": (1, lambda: nx.barabasi_albert_graph(2000, 3, 1)),
    "two attached, and isolated vertices": (
        2,
        lambda: nx.disjoint_union(make_two_barabasi_albert_clusters(), nx.empty_graph(1000)),
    ),
    "isolated vertices beside an expander": (1, lambda: nx.disjoint_union(nx.wheel_graph(500), nx.empty_graph(500))),
    "power law": (1, lambda: nx.expected_degree_graph([150 * v**-0.6 for v in range(1, 1001)], 1, selfloops=False)),
}


@pytest.mark.parametrize("name", IRREGULAR_GRAPHS)
def test_the_defaults_are_correct_on_irregular_graphs(name):
    k, graph = IRREGULAR_GRAPHS[name][0], graphs.load(IRREGULAR_GRAPHS[name][1]())
    assert sum(len(result.output) == k + 1 for result in run_seeds("test", graph, k=k)) >= 9
    if k > 1:
        assert count_accepted("test", graph, k=k - 1) <= 1 and count_accepted("expansion", graph) <= 1
    else:
        assert count_accepted("expansion", graph) >= 9


def test_talk_walk_needs_a_smaller_gap_on_irregular_graphs():
    graph = nx.random_regular_graph(4, 1000, seed=1)
    graph.add_edges_from((0, v) for v in range(1, 13))
    assert count_accepted("expansion", graph, 3, talk_walk=True) == 0
    assert count_accepted("expansion", graph, 3, talk_walk=True, gap=16) == count_accepted("expansion", graph, 3) == 3


def test_the_talks_algorithm_distinguishes_two_clusters_from_one():
    assert count_accepted("test", "clusters:n=1000,c=2,cross=0.002", 5, k=2, talk=True) == 5
    assert count_accepted("test", "clusters:n=1000,c=2,cross=0.002", 5, k=1, talk=True) == 0


def test_a_small_cluster_is_found_once_epsilon_is_below_its_fraction():
    graph = spacebound.generate("clusters:n=2000,sizes=98:2,cross=0.0003")
    assert count_accepted("test", graph, k=1, epsilon=15) <= 1
    assert count_accepted("test", graph, k=1, epsilon=300) >= 7


def test_communities_that_form_one_expander_are_accepted_and_finer_parameters_separate_them():
    graph = spacebound.generate("clusters:n=2500,c=3,cross=0.1")
    assert (
        graphs.compute_spectral_gap(graph).value
        > 0.7 * graphs.compute_spectral_gap(spacebound.generate("regular:n=2500,d=4")).value
    )
    (result,) = run_seeds("test", graph, 1, k=2)
    assert result.output[0] and "does not rule out more communities" in result.meaning
    finer_params = {"radius": 8, "walks": "60 * sqrt(n)"}
    assert (
        count_accepted("test", graph, 5, k=2, **finer_params),
        count_accepted("test", graph, 5, k=3, **finer_params),
    ) == (0, 5)


def test_a_fractional_epsilon_is_rejected():
    result = run_command("run", "cluster/expansion", "regular:n=100", "-p", "epsilon=0.05")
    assert result.status == 2 and "thousandths" in result.err


@pytest.mark.parametrize(("program", "params"), [("expansion", {}), ("test", {"k": 1})])
def test_an_inconclusive_run_traps_with_its_cause(program, params):
    slow_mixing_graph = nx.watts_strogatz_graph(2000, 6, 0.05, seed=1)
    for graph, cause in (nx.empty_graph(5), "isolated"), (slow_mixing_graph, "too slowly"):
        with pytest.raises(spacebound.TrapError, match=f"cannot judge.*{cause}"):
            run_seeds(program, graph, 1, **params)
    assert count_accepted(program, slow_mixing_graph, 1, gap=5, **params) == 1


@pytest.mark.parametrize("n", [1, 2, 5])
def test_tiny_complete_graphs_are_accepted(n):
    graph = nx.complete_graph(n)
    assert count_accepted("expansion", graph, 1) == count_accepted("test", graph, 1, k=1) == 1


def test_queries_on_irregular_graphs_are_sublinear():
    small, large = (run_seeds("test", f"gnp:n={n},p=12/n", 1, k=1)[0] for n in (10**3, 10**5))
    assert math.log(sum(large.queries.values()) / sum(small.queries.values()), 100) < 0.7


def test_queries_grow_like_a_square_root_times_a_logarithm():
    small, large = (run_seeds("test", f"clusters:n={n},c=2", 1, k=2)[0] for n in (10**4, 10**5))
    assert large.correct
    assert 0.5 < math.log10(large.queries["neighbor"] / small.queries["neighbor"]) < 0.65


@pytest.mark.parametrize("program", ["expansion", "expansion_logspace", "test", "test_logspace"])
@pytest.mark.parametrize(("graph", "verdict"), [("regular:n=100", "true"), ("cycle:n=100", "false")])
def test_the_report_explains_the_verdict(program, graph, verdict):
    result = run_command("run", f"cluster/{program}", graph, *(["-p", "k=1"] if "test" in program else []))
    report = " ".join(result.err.split())
    assert (result.status, result.out.split()[0]) == (0, verdict)
    assert f"{verdict}: {'accepted' if verdict == 'true' else 'rejected'}" in report
    assert "the constants are empirical" in report
