"""Convert NumPy arrays, SciPy sparse matrices and networkx graphs to `ParsedGraph`, as the file readers do."""

import sys
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.graph import Label
from spacebound.inputs.graphs.labels import parse_integer_label
from spacebound.inputs.graphs.limits import check_graph_size
from spacebound.machine.errors import SpaceboundError


def convert_graph_object(source: object) -> tuple[ParsedGraph, str]:
    """Return `source` as a `ParsedGraph`, with its format name. The library that created it is already imported."""
    if isinstance(source, np.ndarray):
        array = np.asarray(np.ma.filled(source, 0) if type(source) is not np.ndarray else source)
        return pack_dense_matrix(validate_matrix_shape(array.shape, array.dtype), lambda a, b: array[a:b]), "numpy"
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source):
        return _convert_scipy_matrix(source), "scipy"
    if "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph):
        return _convert_networkx_graph(source), "networkx"
    raise SpaceboundError(
        "a graph is a path, a generator such as 'gnp:n=100', a NumPy array, a SciPy sparse matrix "
        f"or a networkx graph, not a {type(source).__name__}"
    )


def validate_matrix_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise SpaceboundError(f"an adjacency matrix is square, and this one has shape {shape}")
    if dtype.kind not in "biufc":
        raise SpaceboundError(f"an adjacency matrix holds numbers, and this one holds {dtype}")
    check_graph_size(shape[0])
    return int(shape[0])


def _has_weights(values: np.ndarray) -> bool:
    """Whether `values` has an entry other than 0 and 1. Raise for NaN, which may mean an edge or no edge."""
    if values.dtype.kind == "b":
        return False
    if values.dtype.kind in "fc" and np.isnan(values).any():
        raise SpaceboundError("the matrix holds NaN; write 0 where there is no edge")
    return bool(np.count_nonzero(values) != np.count_nonzero(values == 1))


def pack_dense_matrix(n: int, read_rows: Callable[[int, int], np.ndarray], transpose: bool = False) -> ParsedGraph:
    """Pack a dense `n` x `n` matrix into bits. `read_rows(start, stop)` returns a range of its rows."""
    rows, weighted = bit_matrix.allocate_matrix(n), False
    for start, stop in bit_matrix.split_row_ranges(n, 2**19):
        values = read_rows(start, stop)
        weighted |= _has_weights(values)
        bit_matrix.store_rows(rows, start, values.astype(np.bool_, copy=False))
    if transpose:
        bit_matrix.transpose_in_place(rows)
    return ParsedGraph(n, rows, direction="matrix", weighted=weighted)


def _convert_scipy_matrix(matrix: Any) -> ParsedGraph:
    n = validate_matrix_shape(matrix.shape, matrix.dtype)
    entries = matrix.tocoo(copy=True)
    # SciPy defines duplicate entries as one entry with their sum.
    entries.sum_duplicates()
    is_nonzero = entries.data != 0
    block = EdgeBlock(entries.row[is_nonzero].astype(np.int64), entries.col[is_nonzero].astype(np.int64))
    return ParsedGraph(
        n, [block], direction="matrix", weighted=_has_weights(entries.data), stored_zero_count=int((~is_nonzero).sum())
    )


def _convert_networkx_graph(graph: Any) -> ParsedGraph:
    nodes = list(graph)
    if any(isinstance(node, int) and node.bit_length() > 10_000 for node in nodes):
        raise SpaceboundError("a node of the networkx graph is a number too long to print; relabel the nodes")
    if all(parse_integer_label(str(node)) is not None for node in nodes):
        nodes.sort(key=lambda node: parse_integer_label(str(node)) or 0)
    labels: list[Label] = [int(node) if isinstance(node, Integral) else str(node) for node in nodes]
    if len(set(map(str, labels))) < len(labels):
        raise SpaceboundError("two nodes of the networkx graph print alike; relabel them")
    index_by_node = {node: v for v, node in enumerate(nodes)}
    endpoints = np.fromiter((index_by_node[node] for edge in graph.edges() for node in edge), np.int64)
    weighted = any(weight is not None for *_, weight in graph.edges(data="weight"))
    block = EdgeBlock(endpoints[0::2], endpoints[1::2], undirected=not graph.is_directed())
    return ParsedGraph(len(nodes), [block], tuple(labels), direction="arcs", weighted=weighted)
