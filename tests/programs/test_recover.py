"""Theorem 1 and the counting programs, against NumPy versions written from the paper's formulas."""

from fractions import Fraction

import numpy as np
import pytest
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.graphs import get_adjacency_matrix, parse_graph

import spacebound
from spacebound.api.library import load_program

FILTERED_SETS_SOURCE = """use clique.layers
use clique.membership
def main():
    for t in 1..T:
        for v in first(t)..last(t):
            if in_filtered(t, v):
                emit v
"""


def compute_filtered_sets(matrix, k, layer_count):
    n = len(matrix)
    n_0 = next(2**e for e in range(n) if 2 * 2**e >= n)
    sets = [np.arange(n_0 // 2, n_0)]
    for t in range(2, layer_count + 1):
        layer, size = np.arange(n_0 // 2**t, n_0 // 2 ** (t - 1)), len(sets[-1])
        mean = Fraction(size, 2) + Fraction(k * n_0, n * 2 ** (t + 2))
        threshold = next(
            neighbor_count
            for neighbor_count in range(n + 1)
            if neighbor_count >= mean or (mean - neighbor_count) ** 2 <= 4 * size
        )
        sets.append(layer[matrix[np.ix_(layer, sets[-1])].sum(axis=1) >= threshold])
    return sets


def complete_clique(matrix, k, oracle):
    common_neighbors = (matrix[oracle] | (oracle[:, None] == np.arange(len(matrix)))).all(axis=0)
    return np.flatnonzero(3 * matrix[common_neighbors].sum(axis=0) >= 2 * k + 9 * np.ceil(np.log2(k)))


@pytest.mark.parametrize(
    ("n", "k", "layer_count", "p", "engine"),
    [
        (17, 16, 3, 0.5, "reference"),
        (100, 60, 2, 0.1, "reference"),
        (300, 200, 4, 0.5, "native"),
        (1000, 900, 3, 0.5, "native"),
        (1025, 700, 3, 0.4, "native"),
        (2048, 400, 5, 0.3, "native"),
        (3001, 2500, 2, 0.5, "native"),
    ],
)
def test_each_filtered_set_and_the_output_match_numpy(n, k, layer_count, p, engine):
    graph, params = spacebound.generate(f"planted:n={n},k={k},p={p},seed=1"), {"k": k, "T": layer_count}
    matrix = get_adjacency_matrix(graph)
    sets = compute_filtered_sets(matrix, k, layer_count)
    assert compile_and_run(compile_program(FILTERED_SETS_SOURCE), graph.input, engine, params).outcome.output == [
        *np.concatenate(sets) + 1
    ]
    assert compile_and_run(load_program("clique/filter"), graph.input, engine, params).outcome.output == [*sets[-1] + 1]
    output, trap, verify_trap = compile_and_run(load_program("clique/recover"), graph.input, "native", params).summary
    assert (output, trap) == ([*complete_clique(matrix, k, sets[-1]) + 1], None)
    assert (verify_trap is None) == (output == sorted(graph.planted))


def test_the_papers_setting_recovers_in_under_a_thousand_bits():
    graph = spacebound.generate("planted:n=16384,k=8192,seed=1")
    run = compile_and_run(load_program("clique/recover"), graph.input, "native", {"k": 8192})
    assert run.summary == (sorted(graph.planted), None, None)
    assert run.layout.sizes["T"] == 3 and run.outcome.peak.bits < 1000


def test_the_last_filtered_set_lies_inside_a_large_clique_only():
    graph = spacebound.generate("planted:n=16384,k=8192,seed=1")
    result = spacebound.run("clique/filter", graph, {"k": 8192})
    assert result.verified and set(result.output) < set(graph.planted)
    with pytest.raises(spacebound.TrapError, match="V_T is no clique"):
        spacebound.run("clique/filter", "planted:n=4096,k=1024,seed=1", {"k": 1024})


def test_a_failed_recovery_reports_the_required_k():
    graph = spacebound.generate("planted:n=1024,k=100,seed=1")
    verify_outcome = compile_and_run(load_program("clique/recover"), graph.input, "native", {"k": 100}).verify_outcome
    assert "64 * sqrt(n) = 2048" in verify_outcome.trap.format_message()


@pytest.mark.parametrize(("emitted", "accepted"), [("1 2 3", True), ("1 2", False), ("1 2 2", False), ("1 2 4", False)])
def test_the_verify_block_requires_a_clique_of_k(emitted, accepted):
    body = "".join(f"    emit vertex({v})\n" for v in emitted.split())
    program = compile_program(f"use clique.referee\ndef main():\n{body}verify:\n    assert found_clique()")
    graph = parse_graph("1 2\n2 3\n1 3\n2 4\n")
    assert (compile_and_run(program, graph.input, params={"k": 3}).verify_outcome.trap is None) == accepted


@pytest.mark.parametrize("n", [1, 2, 3, 65, 130])
def test_edges_and_triangles(n):
    graph = spacebound.generate(f"gnp:n={n},p=0.7,seed=2")
    matrix = get_adjacency_matrix(graph).astype(int)
    for name, count in (("edges", matrix.sum() // 2), ("triangles", np.trace(matrix @ matrix @ matrix) // 6)):
        assert compile_and_run(load_program(f"classic/{name}"), graph.input, "native").summary == ([count], None, None)
