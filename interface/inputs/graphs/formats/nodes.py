"""The node table shared by GraphML, GML and DOT: nodes with ids, and edges that reference them, in any order."""

from array import array

import numpy as np

from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import format_excerpt, make_line_error
from spacebound.inputs.graphs.limits import check_edge_count


class NodeTable:
    def __init__(self) -> None:
        self.weighted = False
        # The declared ids, in file order, each with its optional name.
        self.names: dict[str, str | None] = {}
        # The ids that edges reference, and the line of the first reference to each.
        self._reference_indices: dict[str, int] = {}
        self._reference_lines = array("q")
        self._endpoints = {False: array("q"), True: array("q")}

    def add_node(self, id: str | None, line_number: int, name: str | None = None) -> None:
        if id is None:
            raise make_line_error(line_number, "a node has no id")
        if id in self.names:
            raise make_line_error(line_number, f"a second node has the id {format_excerpt(id)}")
        self.names[id] = name
        self._check_memory(len(self.names))

    def add_edge(self, source: str | None, target: str | None, line_number: int, undirected: bool = False) -> None:
        for id in source, target:
            if id is None:
                raise make_line_error(line_number, "an edge needs a source and a target")
            if id not in self._reference_indices:
                self._reference_indices[id] = len(self._reference_lines)
                self._reference_lines.append(line_number)
            self._endpoints[undirected].append(self._reference_indices[id])
        self._check_memory(len(self._endpoints[undirected]))

    def _check_memory(self, count: int) -> None:
        if count % 2**16 == 0:
            check_edge_count(
                sum(map(len, self._endpoints.values())) // 2 + 3 * (len(self.names) + len(self._reference_lines))
            )

    def build_parsed_graph(self, use_names: bool, undirected: bool = False) -> ParsedGraph:
        """Resolve the references. Labels are the names if `use_names` and each node has a unique one, else the ids."""
        index_by_id = {id: v for v, id in enumerate(self.names)}
        for id, line_number in zip(self._reference_indices, self._reference_lines, strict=True):
            if id not in index_by_id:
                raise make_line_error(line_number, f"an edge refers to {format_excerpt(id)}, and no node has that id")
        vertices = np.array([index_by_id[id] for id in self._reference_indices], np.int64)
        blocks = [
            EdgeBlock(vertices.take(endpoints[0::2]), vertices.take(endpoints[1::2]), undirected or is_undirected)
            for is_undirected, endpoints in self._endpoints.items()
            if endpoints
        ]
        parsed = ParsedGraph(
            len(index_by_id), blocks, vertex_names=list(index_by_id), direction="arcs", weighted=self.weighted
        )
        names = [name for name in self.names.values() if name is not None]
        if use_names and len(set(names)) == len(index_by_id):
            parsed.vertex_names = names
        elif use_names and names:
            parsed.notes.append("Some names are missing or repeated, so the vertices go by their ids.")
        return parsed
