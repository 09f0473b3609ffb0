"""NumPy, SciPy and networkx graphs are normalized in the same way as files."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from support.drivers.graphs import get_adjacency_matrix, get_arcs, get_edges, get_labels, make_edge_set

from spacebound.inputs.graphs import load
from spacebound.machine.errors import SpaceboundError

WEIGHTS = np.array([[5, 2, 0], [0, 0, 0], [0, -1, 0]])


@pytest.mark.parametrize(
    "matrix_type", [np.array, np.asfortranarray, np.float32, scipy.sparse.csr_array, scipy.sparse.lil_matrix]
)
def test_dense_and_sparse_matrices_are_loaded_without_mutation(matrix_type):
    matrix = matrix_type(WEIGHTS)
    assert get_arcs(load(matrix, directed=True)) == {(1, 2), (3, 2)}
    assert get_edges(load(matrix)) == make_edge_set((1, 2), (2, 3))
    assert load(matrix, directed=False).notes == (
        "Made 2 arcs undirected.",
        "Dropped 1 self-loop.",
        "Ignored the weights.",
    )
    assert matrix[0, 0] == 5


def test_column_major_npy_preserves_the_direction(tmp_path):
    matrix = np.triu(np.random.default_rng(0).random((2100, 2100)) < 0.1, 1)
    np.save(tmp_path / "graph.npy", np.asfortranarray(matrix).astype(">i2"))
    assert np.array_equal(get_adjacency_matrix(load(tmp_path / "graph.npy", directed=True)), matrix)


def test_stored_zero_is_not_an_edge():
    graph = load(scipy.sparse.coo_array(([1, 1, 0], ([0, 1, 2], [1, 0, 0])), shape=(3, 3)))
    assert (graph.n, graph.edges, graph.notes) == (3, 1, ("Read 1 stored zero as no edge.",))


def test_networkx_graphs_are_loaded_with_their_labels():
    multigraph = nx.MultiDiGraph([(30, 10), (30, 10), (10, 10)])
    multigraph.add_node(20)
    assert (get_labels(load(multigraph)), get_arcs(load(multigraph, directed=True))) == ([10, 20, 30], {(3, 1)})
    assert get_labels(load(nx.Graph([("b", (0, 1)), ("b", 4)]))) == ["b", "(0, 1)", 4]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((3, 2)), "square"),
        (np.array([["a"]]), "holds numbers"),
        (np.full((2, 2), np.nan), "NaN"),
        (nx.Graph(), "at least one vertex"),
        (nx.Graph([(1, "1")]), "print alike"),
        ([(1, 2)], "not a list"),
    ],
)
def test_invalid_object_is_rejected(source, message):
    with pytest.raises(SpaceboundError, match=message):
        load(source)


def test_an_npy_file_is_never_unpickled(tmp_path):
    np.save(tmp_path / "graph.npy", np.array([[None]]), allow_pickle=True)
    with pytest.raises(SpaceboundError, match="holds numbers"):
        load(tmp_path / "graph.npy")


def test_loading_imports_neither_scipy_nor_networkx():
    code = (
        "import sys, numpy, spacebound.inputs.graphs; spacebound.inputs.graphs.load(numpy.eye(2));"
        "sys.exit('scipy' in sys.modules or 'networkx' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_node_too_long_to_print_is_rejected():
    with pytest.raises(SpaceboundError, match="too long to print"):
        load(nx.Graph([(1, 10**5000)]))
