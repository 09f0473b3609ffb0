"""On the same walks, the stored and the log-space programs agree with each other and with NumPy."""

import networkx as nx
import pytest
from support.oracles.cluster import INCONCLUSIVE, ClusterOracle

import spacebound
from spacebound.api.run import prepare_request
from spacebound.inputs import graphs


@pytest.mark.parametrize("talk_walk", [False, True])
@pytest.mark.parametrize("graph", ["clusters:n=400,c=2", "gnp:n=60,p=0.05", "cycle:n=9", nx.empty_graph(1)], ids=str)
def test_both_counts_are_those_of_the_walks_on_the_tape(graph, talk_walk):
    graph, params = graphs.load(graph), {"samples": 4, "walks": 50, "length": 12, "talk_walk": talk_walk}
    oracle, expected = ClusterOracle(graph, prepare_request("cluster/counts", graph, params).sizes, 1), []
    samples = [oracle.sample_walks(i, 12) for i in range(4)]
    for i, sample in enumerate(samples):
        expected += [sample.count_self_collisions(), *map(sample.count_cross_collisions, samples[:i])]
    output = spacebound.run("cluster/counts", graph, params, seed=1).output
    assert output[::2] == output[1::2] == expected


def run_cluster_program(program, graph, params, seed):
    try:
        return spacebound.run(f"cluster/{program}", graph, params, seed=seed).output
    except spacebound.TrapError as error:
        assert INCONCLUSIVE in str(error)
        return [INCONCLUSIVE]


@pytest.mark.parametrize(
    ("program", "params"),
    [
        ("expansion", {}),
        ("test", {"k": 2}),
        ("test", {"k": 2, "gap": 100, "talk_thresholds": True, "talk_walk": True}),
    ],
)
def test_each_program_equals_numpy(program, params):
    two_clusters = nx.disjoint_union(nx.barabasi_albert_graph(30, 3, 1), nx.star_graph(20))
    two_clusters.add_edge(5, 40)
    with_small_components = nx.disjoint_union_all([nx.wheel_graph(60), nx.empty_graph(20), *[nx.path_graph(2)] * 12])
    params, verdicts = {**params, "samples": 4, "walks": 30}, set()
    for graph in map(
        graphs.load, (two_clusters, with_small_components, "regular:n=40", "gnp:n=200,p=2/n", nx.empty_graph(9))
    ):
        for seed in range(3):
            oracle = ClusterOracle(graph, prepare_request(f"cluster/{program}", graph, params).sizes, seed)
            expected = getattr(oracle, program)()
            assert run_cluster_program(program, graph, {**params, "from_tape": True}, seed) == expected
            assert run_cluster_program(f"{program}_logspace", graph, params, seed) == expected
            verdicts.add(expected[0])
    assert verdicts == {True, False, INCONCLUSIVE}


def test_the_verify_block_detects_different_walks():
    with pytest.raises(spacebound.TrapError, match="counts differ"):
        spacebound.run("cluster/counts", "regular:n=50", {"from_tape": False})


@pytest.mark.parametrize(
    ("program", "params"), [("expansion", {}), ("test", {"k": 2}), ("test", {"k": 2, "cliques": True})]
)
def test_the_log_space_versions_give_the_same_output_in_fewer_bits(program, params):
    # So few walks, and so many crossing edges, that the verdict depends on the seed.
    graph = spacebound.generate(f"clusters:n=200,c=2,cross={0.1 if program == 'expansion' else 0.02}")
    params, verdicts = {**params, "samples": 5, "walks": 40}, set()
    for seed in range(16):
        stored = spacebound.run(f"cluster/{program}", graph, {**params, "from_tape": True}, seed=seed)
        recomputed = spacebound.run(f"cluster/{program}_logspace", graph, params, seed=seed)
        assert recomputed.output == stored.output
        assert recomputed.peak_bits < stored.peak_bits
        assert recomputed.queries["neighbor"] > stored.queries["neighbor"]
        verdicts.add(stored.output[0])
    assert verdicts == {True, False}


@pytest.mark.parametrize("program", ["expansion", "expansion_logspace", "test", "test_logspace"])
def test_the_engines_agree(program):
    params = {"samples": 3, "walks": 8, "length": 4} | ({"k": 3} if "test" in program else {})
    arguments = f"cluster/{program}", "clusters:n=12,c=2,d=3", params
    assert spacebound.run(*arguments) == spacebound.run(*arguments, engine="reference")
