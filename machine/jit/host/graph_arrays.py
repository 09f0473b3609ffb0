"""The input arrays that native code reads, derived from a graph on demand and cached for the graph's lifetime."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.inputs import GraphShape
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, GraphInput, Input, SequenceInput

_TRANSPOSE_BLOCK_ROWS = 512
_array_cache: WeakKeyDictionary[GraphInput, dict[tuple[str, bool], NDArray[Any]]] = WeakKeyDictionary()


def get_graph_shape(graph: Input, options: JitOptions) -> GraphShape:
    if isinstance(graph, SequenceInput):
        return GraphShape(
            graph.n, dense=False, has_adjacency_lists=False, directed=False, item_bits=8 * graph.values.itemsize
        )
    dense = isinstance(graph, AdjacencyMatrix)
    has_adjacency_lists = not dense or graph.n <= options.max_adjacency_list_vertices
    has_long_lists = not dense and bool(graph.degrees.max(initial=0) > options.max_searched_list_length)
    return GraphShape(graph.n, dense, has_adjacency_lists, graph.directed, has_long_lists=has_long_lists)


def get_input_array(graph: Input, name: str, reverse: bool) -> NDArray[Any]:
    if isinstance(graph, SequenceInput):
        return np.ascontiguousarray(graph.values)
    cached_arrays = _array_cache.setdefault(graph, {})
    if (name, reverse) not in cached_arrays:
        cached_arrays[name, reverse] = np.ascontiguousarray(_derive_array(graph, name, reverse))
    return cached_arrays[name, reverse]


def _derive_array(graph: GraphInput, name: str, reverse: bool) -> NDArray[Any]:
    if name == "degrees":
        return np.pad(graph.degrees.astype(np.int32), (0, 128))
    if isinstance(graph, AdjacencyLists):
        if not reverse:
            return graph.offsets if name == "offsets" else graph.targets
        if name == "offsets":
            return np.bincount(graph.targets, minlength=graph.n + 1).cumsum(dtype=np.int64)
        sources = np.repeat(np.arange(1, graph.n + 1, dtype=np.int32), graph.degrees)
        return sources[np.argsort(graph.targets, kind="stable")]
    if name == "rows":
        return _transpose_bit_matrix(graph.rows) if reverse else graph.rows
    if name == "offsets":
        return np.concatenate([[0], graph.degrees]).cumsum(dtype=np.int64)
    return np.concatenate([graph.neighbors(v) for v in range(1, graph.n + 1)])


def _transpose_bit_matrix(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    result = np.zeros_like(rows)
    for start in range(0, len(rows), _TRANSPOSE_BLOCK_ROWS):
        bits = np.unpackbits(
            rows[start : start + _TRANSPOSE_BLOCK_ROWS].view(np.uint8), axis=1, count=len(rows), bitorder="little"
        )
        packed = np.packbits(bits.T, axis=1, bitorder="little")
        result.view(np.uint8)[:, start // 8 : start // 8 + packed.shape[1]] = packed
    return result
