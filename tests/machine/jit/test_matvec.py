"""Sums over each vertex's edges use one matrix-vector product, if enough vertices share the operand vector."""

import numpy as np
import pytest
from support.drivers.engines import compile_sb, make_layout, make_random_graph

from spacebound.machine.engine import execute_program
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

N = JitOptions().min_matvec_vertices
GRAPH = make_random_graph(N, directed=True)
ADJACENCY_MATRIX = np.unpackbits(GRAPH.rows.view(np.uint8), axis=1, bitorder="little")
LABELS = np.arange(1, N + 1)


def run_native(text):
    return execute_program(make_layout(compile_sb(text), GRAPH), GRAPH, Settings(), "native")


@pytest.mark.parametrize(("edge", "matrix"), [("edge(v, u)", ADJACENCY_MATRIX), ("edge(u, v)", ADJACENCY_MATRIX.T)])
def test_each_operand_vector_gets_one_product(edge, matrix):
    outcome = run_native(f"""
def main():
    for r in 1..3:
        for v in vertices:
            emit sum(u * r % 1009 - 500 for u in vertices if {edge})
""")
    assert outcome.output == [total for r in (1, 2, 3) for total in matrix @ (LABELS * r % 1009 - 500)]
    assert outcome.host_stats["products"] == 3


def test_a_mutable_operand_vector_gets_no_product():
    outcome = run_native("""
var a: array[1..n] of 0..9
def main():
    for v in vertices:
        a[v] = v % 10
        emit sum(a[u] for u in vertices if edge(v, u))
""")
    assert outcome.output == (np.tril(ADJACENCY_MATRIX) @ (LABELS % 10)).tolist()
    assert outcome.host_stats["skips"] and not outcome.host_stats["products"]


def test_products_are_disabled_while_few_vertices_use_them():
    outcome = run_native("""
def main():
    for r in 1..50:
        for v in 1..(45 if r < 49 else n):
            emit sum(u * r % 1009 for u in vertices if edge(v, u))
""")
    assert outcome.output[-N:] == (ADJACENCY_MATRIX @ (LABELS * 50 % 1009)).tolist()
    # Products are computed for r = 1, where the result is mostly unused, and for r = 49 and r = 50.
    assert outcome.host_stats["products"] == 3
