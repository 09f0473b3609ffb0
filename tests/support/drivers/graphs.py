"""Parse a graph from bytes, and inspect it independently of its representation."""

import io

import numpy as np

from spacebound.inputs.graphs.loader import read_stream
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix


def parse_graph(data, name="", **options):
    return read_stream(io.BytesIO(data.encode() if isinstance(data, str) else data), name, ReadOptions(**options))


def get_labels(graph):
    return [graph.label(v) for v in range(1, graph.n + 1)]


def get_arcs(graph):
    """Return every pair `(u, v)` of machine vertices for which `edge(u, v)` is true."""
    return {(u, int(v)) for u in np.flatnonzero(graph.input.degrees) + 1 for v in graph.input.neighbors(u)}


def get_edges(graph):
    """Return the edges, as sets of two labels."""
    return {frozenset((graph.label(u), graph.label(v))) for u, v in get_arcs(graph)}


def make_edge_set(*pairs):
    return set(map(frozenset, pairs))


def get_adjacency_matrix(graph):
    matrix = np.zeros((graph.n, graph.n), bool)
    for v in range(1, graph.n + 1):
        matrix[v - 1, graph.input.neighbors(v) - 1] = True
    return matrix


def assert_well_formed(graph):
    """Assert the invariants that the engines rely on when they read `graph.input` without copying."""
    adjacency, n = graph.input, graph.n
    assert n >= 1
    assert len(graph.labels) == n
    if isinstance(adjacency, AdjacencyMatrix):
        assert adjacency.rows.dtype == np.uint64 and adjacency.rows.flags.c_contiguous
        assert adjacency.rows.shape == (n, (n + 63) // 64)
        bits = np.unpackbits(adjacency.rows.view(np.uint8), axis=1, bitorder="little")
        assert not bits[:, n:].any() and not bits.diagonal().any()
        assert adjacency.directed or (bits[:, :n] == bits[:, :n].T).all()
        return
    assert isinstance(adjacency, AdjacencyLists)
    assert adjacency.offsets.dtype == np.int64 and adjacency.offsets.flags.c_contiguous
    assert adjacency.targets.dtype == np.int32 and adjacency.targets.flags.c_contiguous
    assert adjacency.offsets[0] == 0 and adjacency.offsets[-1] == len(adjacency.targets)
    us, vs = np.repeat(np.arange(1, n + 1), adjacency.degrees), adjacency.targets.astype(np.int64)
    assert ((vs >= 1) & (vs <= n) & (us != vs)).all()
    assert (np.diff(us << 32 | vs) > 0).all()
    assert adjacency.directed or (np.sort(vs << 32 | us) == us << 32 | vs).all()
