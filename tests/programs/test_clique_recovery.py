"""Each recovery program emits what its NumPy version does, and `verify` passes exactly if that is a clique of k."""

import numpy as np
import pytest
from support.drivers.graphs import get_adjacency_matrix
from support.oracles import clique

import spacebound
from spacebound import TrapError


def run_recovery(program, graph, k):
    try:
        return spacebound.run(f"clique/{program}", graph, {"k": k})
    except TrapError as error:
        assert error.result.trap.in_verify and error.result.trap.kind == "assert"
        return error.result


# Each k is near the program's threshold, so that the seeds give both successes and failures.
@pytest.mark.parametrize(
    ("program", "n", "k"),
    [
        ("sharpen", 777, 26),
        ("sharpen_anchored", 201, 12),
        ("recover_sampling", 301, 38),
        ("recover_one_round", 201, 30),
        ("recover_spectral", 150, 24),
        ("recover_spectral_stored", 150, 24),
        ("recover_messages", 201, 14),
        ("recover_removal", 150, 11),
        ("recover_degree", 201, 80),
        ("recover_edge_count", 130, 70),
        ("recover_exhaustive", 50, 8),
        ("recover_reduction", 60, 48),
    ],
)
def test_the_output_matches_the_oracle_even_when_recovery_fails(program, n, k):
    verdicts = set()
    for seed in range(1, 13):
        graph = spacebound.generate(f"planted:n={n},k={k},seed={seed}")
        matrix, result = get_adjacency_matrix(graph), run_recovery(program, graph, k)
        expected = np.array(getattr(clique, program)(matrix, k), int)
        assert result.output == [*expected + 1]
        assert result.verified == (len(expected) == k and clique.is_clique(matrix, expected))
        assert result.peak_bits <= result.bound_bits
        verdicts.add(result.correct)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("program", "n", "k"), [("sharpen", 1024, 40), ("recover_reduction", 128, 70), ("recover_exhaustive", 128, 18)]
)
def test_the_planted_clique_is_found_for_18_of_20_seeds(program, n, k):
    assert sum(run_recovery(program, f"planted:n={n},k={k},seed={seed}", k).correct for seed in range(1, 21)) >= 18


def test_sampling_matches_the_oracle_with_three_rounds():
    graph, outputs = spacebound.generate("planted:n=400,k=40,seed=1"), set()
    for seed in range(6):
        output = spacebound.run(
            "clique/recover_sampling", graph, {"k": 40, "rounds": 3}, seed=seed, verify=False
        ).output
        assert output == [*clique.recover_sampling(get_adjacency_matrix(graph), 40, 3, seed) + 1]
        outputs.add(tuple(output))
    assert len(outputs) > 1


def test_the_spectral_detector_agrees_with_its_oracle():
    verdicts = set()
    for seed in range(12):
        graph = spacebound.generate(f"planted:n=150,k=20,seed={seed}")
        (verdict,) = spacebound.run("clique/detect_spectral", graph, {"k": 20}).output
        assert verdict == clique.detect_spectral(get_adjacency_matrix(graph), 20)
        verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("k", [8, 12])
def test_the_sum_test_matches_the_oracle_with_fewer_non_neighbours_than_half_the_clique(k):
    for seed in range(10):
        graph = spacebound.generate(f"gnp:n=12,p=0.7,seed={seed}")
        expected = np.array(clique.recover_edge_count(get_adjacency_matrix(graph), k), int)
        assert run_recovery("recover_edge_count", graph, k).output == [*expected + 1]


def test_the_reference_engine_takes_the_same_steps():
    arguments = "clique/recover_exhaustive", "planted:n=40,k=12,seed=1", {"k": 12}
    native, reference = (spacebound.run(*arguments, engine=engine) for engine in ("native", "reference"))
    assert native == reference and native.correct


def test_a_failure_of_theorem_one_points_to_sharpen():
    assert "clique/sharpen" in run_recovery("recover", "planted:n=1024,k=100,seed=1", 100).trap.message
