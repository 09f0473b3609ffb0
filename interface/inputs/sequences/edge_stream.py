"""Convert a graph to a stream of its edges, in the order of its file or list, or else in ascending order."""

from collections.abc import Sequence

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph, build_graph, resolve_as_arcs
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_edges
from spacebound.inputs.graphs.labels import order_names
from spacebound.inputs.graphs.limits import check_edge_count
from spacebound.inputs.sequences.sequence import InputSequence
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import SequenceInput


def parse_edge_pairs(pairs: Sequence[object]) -> ParsedGraph:
    """Parse `pairs`, such as [(1, 2), ("a", "b")], like the lines of an edge list."""
    index_by_name: dict[str, int] = {}
    endpoints = np.empty((len(pairs), 2), np.int64)
    for position, pair in enumerate(pairs):
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise SpaceboundError(f"item {position + 1:,} of the list is not a pair of vertices")
        endpoints[position] = [index_by_name.setdefault(str(endpoint), len(index_by_name)) for endpoint in pair]
    return ParsedGraph(len(index_by_name), [EdgeBlock(*endpoints.T)], vertex_names=list(index_by_name))


class EdgeOrderRecorder:
    """Provides a `build_graph` for the graph loader that also records the pairs in source order."""

    def __init__(self) -> None:
        self._edge_blocks: list[IntArray] = []

    def build_graph(self, parsed: ParsedGraph, format: str, requested_directed: bool | None) -> Graph:
        if isinstance(parsed.entries, np.ndarray):
            return build_graph(parsed, format, requested_directed)
        parsed.entries = list(parsed.entries)
        vertex_indices = None if parsed.vertex_names is None else order_names(parsed.vertex_names)[1]
        pairs = (np.stack([block.sources, block.targets], axis=1).astype(np.int64) for block in parsed.entries)
        self._edge_blocks = [
            block if vertex_indices is None else vertex_indices[block].astype(np.int64) for block in pairs
        ]
        return build_graph(parsed, format, requested_directed)

    def build_edge_stream(self, graph: Graph) -> InputSequence:
        """Return each edge of `graph` once, by first appearance. An entry of a triangular matrix is (row, column)."""
        check_edge_count(graph.edges)
        graph_edges = [
            np.stack(block, axis=1).astype(np.int64) for block in iterate_edges(resolve_as_arcs(graph).input)
        ]
        pairs = np.concatenate([*self._edge_blocks, *graph_edges])
        if self._edge_blocks:
            pairs = pairs[pairs[:, 0] != pairs[:, 1]]
            us, vs = pairs.T if graph.input.directed else np.sort(pairs, axis=1).T
            pairs = pairs[np.sort(np.unique(us * graph.n + vs, return_index=True)[1])]
        items = SequenceInput(pairs.ravel() + 1, graph.n, graph.input.directed)
        return InputSequence(items, "edges", graph.notes, graph)
