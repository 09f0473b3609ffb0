"""Conductance and the spectral gap, against closed forms and dense linear algebra."""

import math
from itertools import combinations

import numpy as np
import pytest
from support.drivers.commands import run_command
from support.drivers.graphs import get_adjacency_matrix, parse_graph

from spacebound.inputs.graphs import compute_conductances, compute_spectral_gap, generate
from spacebound.inputs.graphs.metrics import ConductanceInterval, measure_mixing
from spacebound.machine.errors import SpaceboundError


def compute_dense_spectral_gap(matrix, degree):
    transition_matrix = matrix / (2 * degree)
    return 1 - np.linalg.eigvalsh(transition_matrix + np.diag(1 - transition_matrix.sum(axis=1)))[-2]


def test_conductance_is_cut_size_over_degree_times_part_size():
    assert compute_conductances(generate("clusters:n=1000,sizes=9:1,cross=0.01")) == (40 / (8 * 900), 40 / (8 * 100))
    assert compute_conductances(generate("regular:n=100")) == (0,)
    assert compute_conductances(generate("cycle:n=100")) == ()


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("cycle:n=100", (1 - math.cos(2 * math.pi / 100)) / 2),
        ("cycle:n=600", (1 - math.cos(2 * math.pi / 600)) / 2),
        ("torus:n=10000", (1 - math.cos(2 * math.pi / 100)) / 4),
        ("gnp:n=2100,p=1", 2100 / (2 * 2099)),
        ("clusters:n=2000,cross=0", 0),
        ("gnp:n=1", 0),
    ],
)
def test_spectral_gap_matches_closed_forms(spec, expected):
    gap = compute_spectral_gap(generate(spec))
    assert gap.settled
    assert gap.value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("spec", ["regular:n=900,d=4", "clusters:n=900,c=3", "gnp:n=700,p=0.02"])
def test_spectral_gap_of_random_graphs_matches_dense_eigenvalues(spec):
    graph = generate(spec)
    assert compute_spectral_gap(graph).value == pytest.approx(
        compute_dense_spectral_gap(get_adjacency_matrix(graph), graph.input.degrees.max()), rel=0.01
    )


def test_spectral_gap_of_a_part_matches_dense_eigenvalues():
    graph = generate("clusters:n=900,sizes=2:1")
    for part in 0, 1:
        part_indices = np.ix_(graph.parts == part, graph.parts == part)
        assert compute_spectral_gap(graph, part).value == pytest.approx(
            compute_dense_spectral_gap(get_adjacency_matrix(graph)[part_indices], 8), rel=0.01
        )


@pytest.mark.parametrize("seed", range(4))
def test_conductance_interval_contains_the_exact_inner_conductance(seed):
    graph = generate(f"clusters:n=24,d=5,cross=0.1,seed={seed}")
    part_matrix = get_adjacency_matrix(graph)[np.ix_(graph.parts == 0, graph.parts == 0)].astype(int)
    subsets = (list(subset) for size in range(1, 7) for subset in combinations(range(12), size))
    exact = min(
        (part_matrix[subset].sum() - part_matrix[np.ix_(subset, subset)].sum()) / (5 * len(subset))
        for subset in subsets
    )
    interval = measure_mixing(graph, 0)[1]
    assert exact / 3 < interval.low <= exact <= interval.high + 1e-12 < 1.5 * exact


def test_conductance_upper_bound_finds_a_sparse_cut():
    assert measure_mixing(generate("cycle:n=600"))[1].high == pytest.approx(2 / (2 * 300))
    assert measure_mixing(generate("clusters:n=2000,cross=0.01"))[1].high == pytest.approx(0.01)
    assert measure_mixing(generate("clusters:n=200,cross=0"))[1] == ConductanceInterval(0, 0)


def test_unconverged_spectral_gap_is_an_upper_bound(monkeypatch):
    monkeypatch.setattr("spacebound.inputs.graphs.metrics._MAX_LANCZOS_STEPS", 100)
    gap = compute_spectral_gap(generate("cycle:n=5000"))
    assert str(gap).startswith("at most ") and measure_mixing(generate("cycle:n=5000"))[1].low == 0
    assert gap.value > (1 - math.cos(2 * math.pi / 5000)) / 2


def test_info_reports_the_clustering_parameters():
    arguments = "info", "clusters:n=200,c=2,cross=0.01", "--mixing"
    intervals = [part["inner_conductance"] for part in run_command(*arguments, "--json").json["parts"]]
    assert all(0.1 < interval["low"] < interval["high"] < 0.4 for interval in intervals)
    assert (
        f"a (2, {min(interval['low'] for interval in intervals):.3g}, 0.01)-clustering" in run_command(*arguments).out
    )


def test_directed_graph_is_rejected():
    with pytest.raises(SpaceboundError, match="undirected"):
        compute_spectral_gap(parse_graph("1 2\n", directed=True))
