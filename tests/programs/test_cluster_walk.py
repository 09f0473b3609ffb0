"""The walk is the lazy random walk, and its length follows from the promised gap."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

import spacebound
from spacebound.api.library import compile_text
from spacebound.api.run import prepare_request
from spacebound.inputs.graphs.metrics import compute_spectral_gap

ENDPOINTS_SOURCE = """use cluster.drawn
use cluster.walk

def main():
    drawn_within(1, length)
    emit origin
    for end in ends:
        emit end
"""


@pytest.mark.parametrize("talk_walk", [False, True])
@pytest.mark.parametrize("from_tape", [False, True])
def test_endpoints_follow_the_transition_matrix(from_tape, talk_walk):
    graph, length, walks = nx.lollipop_graph(5, 2), 4, 7000
    params = {"length": length, "walks": walks, "from_tape": from_tape, "talk_walk": talk_walk}
    result = spacebound.run(compile_text(ENDPOINTS_SOURCE, "test.sb"), graph, params)
    start, *endpoints = result.output
    walk_degrees = np.array([[5 if talk_walk else graph.degree[v]] for v in graph])
    transition_matrix = np.eye(7) - nx.laplacian_matrix(graph).toarray() / (2 * walk_degrees)
    expected_counts = walks * np.linalg.matrix_power(transition_matrix, length)[start]
    assert chisquare(np.bincount(endpoints, minlength=7), expected_counts).pvalue > 1e-4
    assert result.queries["neighbor"] == pytest.approx(walks * length / 2, rel=0.03)
    assert result.random_bits["coin" if from_tape else "tape"] == 0


@pytest.mark.parametrize("d", [3, 4, 6, 8, 30])
def test_the_default_gap_of_talk_walk_is_that_of_a_random_regular_graph(d):
    graph = spacebound.generate(f"regular:n=4000,d={d}")
    promised_gap = prepare_request("cluster/expansion", graph, {"talk_walk": True}).sizes["gap"]
    assert promised_gap == pytest.approx(1000 * compute_spectral_gap(graph).value, abs=3)


@pytest.mark.parametrize("gap", [1, 30, 170, 1000])
def test_the_length_lets_a_graph_with_the_promised_gap_mix(gap):
    length = prepare_request("cluster/expansion", "cycle:n=4096", {"gap": gap}).sizes["length"]
    mixing_length = math.log(4096) / (2 * gap / 1000)
    assert mixing_length <= length <= 1.01 * mixing_length + 1
