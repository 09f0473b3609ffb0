"""Write a graph as an edge list or a matrix that the table reader parses unambiguously."""

import re
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.formats.text import format_edge_lines
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.headings import DIRECTED_HEADING
from spacebound.inputs.graphs.iterators import iterate_bit_rows, iterate_edges
from spacebound.inputs.graphs.labels import normalize_name, parse_integer_label
from spacebound.machine.errors import SpaceboundError


def write_edge_list(graph: Graph, stream: BinaryIO, separator: str = " ") -> None:
    has_edges = graph.input.degrees > 0
    if graph.input.directed:
        for _, vs in iterate_edges(graph.input):
            has_edges[vs] = True
    if not has_edges.all():
        isolated = graph.label(int(has_edges.argmin()) + 1)
        raise SpaceboundError(f"it cannot hold the isolated vertex {isolated!r}; use .clq or .graphml")
    header, row_end = f"source{separator}target", "\n"
    if separator == " ":
        header = f"# {DIRECTED_HEADING}\n# {header}" if graph.input.directed else f"# {header}"
    elif graph.input.directed:
        # CSV has no comments, so the direction goes in Gephi's column.
        header, row_end = f"{header}{separator}type", f"{separator}Directed\n"
    stream.write(f"{header}\n".encode())
    labels = np.asarray(graph.labels, object if isinstance(graph.labels, tuple) else np.int64)
    if all(type(label) is int and 0 <= label < 2**63 for label in labels.tolist()):
        labels = labels.astype(np.int64)
        for us, vs in iterate_edges(graph.input):
            stream.write(
                format_edge_lines(b"", labels[us], separator.encode(), labels[vs]).replace(b"\n", row_end.encode())
            )
        return
    names = [str(label) for label in labels]
    if invalid_names := [
        name for name in names if name != name.strip() or not name.isprintable() or not name.strip('\t;,| "')
    ]:
        raise SpaceboundError(f"it cannot hold the label {invalid_names[0]!r}; use .graphml")
    if len(set(map(normalize_name, names))) < len(names):
        raise SpaceboundError("it cannot distinguish two labels that differ only in Unicode encoding; use .graphml")
    is_integer = [parse_integer_label(name) is not None for name in names]
    # Quotes keep the reader from taking a name among numbers for a comment, or `Total` for a totals row.
    can_omit_quotes = all(
        re.fullmatch(r"[\w.-]+", name) and name.lower() not in ("total", "totals", "na") for name in names
    )
    can_omit_quotes &= all(is_integer) or not any(is_integer)
    cells = names if can_omit_quotes else ['"' + name.replace('"', '""') + '"' for name in names]
    edges = np.concatenate([np.stack(block, axis=1) for block in iterate_edges(graph.input)])
    if not all(is_integer):
        edges = _sort_by_first_appearance(edges)
    stream.writelines(f"{cells[u]}{separator}{cells[v]}{row_end}".encode() for u, v in edges.tolist())


def _sort_by_first_appearance(edges: IntArray) -> IntArray:
    """Sort `edges` so that the vertices first appear in ascending order, since the reader numbers names that way."""
    edges = edges[np.lexsort((edges[:, 0], -edges.min(axis=1), edges.max(axis=1)))]
    if (np.diff(np.maximum.accumulate(edges.ravel()), prepend=-1) > 1).any():
        raise SpaceboundError("no order of the edges keeps the order of these named vertices; use .graphml")
    return edges


def write_csv(graph: Graph, stream: BinaryIO) -> None:
    write_edge_list(graph, stream, ",")


def write_tsv(graph: Graph, stream: BinaryIO) -> None:
    write_edge_list(graph, stream, "\t")


def _is_triangular(graph: Graph) -> bool:
    return any(all(compare(us, vs).all() for us, vs in iterate_edges(graph.input)) for compare in (np.less, np.greater))


def write_matrix(graph: Graph, stream: BinaryIO) -> None:
    # Two columns of numbers would read as an edge list.
    if graph.n < 3:
        raise SpaceboundError("a matrix of fewer than 3 vertices cannot be told from an edge list; use .mtx")
    # Without the heading, a triangular matrix would be ambiguous. Readers of plain matrices may reject a comment.
    if graph.input.directed and _is_triangular(graph):
        stream.write(f"# {DIRECTED_HEADING}\n".encode())
    for _, block in iterate_bit_rows(graph.input):
        characters = np.full((len(block), 2 * graph.n), ord(" "), np.uint8)
        characters[:, ::2] = bit_matrix.unpack_rows(block, graph.n) + np.uint8(ord("0"))
        characters[:, -1] = ord("\n")
        stream.write(characters.data)
