"""METIS: `n m [fmt [ncon]]`, then a line of neighbours for each vertex. A blank line is an isolated vertex."""

import re
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import (
    LineReader,
    attach_line_number,
    check_count,
    format_excerpt,
    make_line_error,
    parse_header_counts,
    parse_natural,
    parse_vertex,
)
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import check_edge_count

_COMMENT_PREFIXES = ("%", "#")
_BATCH_SIZE = 2**16


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader = LineReader(stream)
    header = next((tokens for line in reader.read_lines() if (tokens := line.split()) and tokens[0].isdigit()), [])
    header_line = reader.line_number
    if not (2 <= len(header) <= 4 and re.fullmatch("[01]{1,3}", "".join(header[2:3]) or "0")):
        raise make_line_error(
            max(header_line, 1),
            f"expected the METIS header `VERTICES EDGES [FMT [NCON]]`, and found {format_excerpt(' '.join(header))}",
        )
    n, m = parse_header_counts(header[0], header[1], header_line)
    has_vertex_sizes, has_vertex_weights, weighted = map(int, "".join(header[2:3]).zfill(3))
    skip_count = has_vertex_sizes + has_vertex_weights * (
        parse_natural(header[3], header_line, "a number of weights") if header[3:] else 1
    )
    line_numbers, degrees, vs = _read_adjacency_rows(reader, n, skip_count, weighted)
    # If there are `n` nonblank rows, the blank lines are not vertices.
    if np.count_nonzero(degrees >= 0) == n:
        line_numbers, degrees = line_numbers[degrees >= 0], degrees[degrees >= 0]
    if (extra_rows := np.flatnonzero(degrees[n:] >= 0)).size:
        raise make_line_error(
            int(line_numbers[n + extra_rows[0]]),
            f"more rows than the {n:,} vertices of the METIS header; a blank line is a vertex",
        )
    us = np.repeat(np.arange(len(degrees)), np.maximum(degrees, 0))
    self_loop_count = int(np.count_nonzero(us == vs))
    if 2 * m not in (len(vs) + self_loop_count, len(vs) - self_loop_count):
        check_count(len(vs), 2 * m, "neighbours, two for each edge,", header_line, reader.line_number)
    forward, backward = np.sort(us << 32 | vs), np.sort(vs << 32 | us)
    if not np.array_equal(forward, backward) and (unmatched_arcs := np.setdiff1d(forward, backward)).size:
        u, v = divmod(int(unmatched_arcs[0]), 2**32)
        raise make_line_error(
            int(line_numbers[u]),
            f"vertex {u + 1} lists {v + 1}, which does not list it; in METIS a blank line is a vertex",
        )
    return ParsedGraph(n, [EdgeBlock(us[us <= vs], vs[us <= vs], undirected=True)], weighted=bool(weighted))


def _read_adjacency_rows(
    reader: LineReader, n: int, skip_count: int, weighted: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Return each row's line number and degree (-1 if it is blank), and all neighbours as zero-based indices."""
    line_numbers: list[int] = []
    degrees: list[int] = []
    batches, batch, neighbor_count = [], [], 0
    for line in reader.read_lines():
        tokens = line.split()
        if tokens and tokens[0].startswith(_COMMENT_PREFIXES):
            continue
        if tokens and (len(tokens) < skip_count or (weighted and (len(tokens) - skip_count) % 2)):
            raise make_line_error(
                reader.line_number, f"a weight that the METIS header declares is missing from {format_excerpt(line)}"
            )
        neighbors = tokens[skip_count :: 1 + weighted]
        try:
            row = list(map(int, neighbors))
        except ValueError:
            row = [0]
        if row and not 1 <= min(row) <= max(row) <= n:
            row = [parse_vertex(token, n, reader.line_number) + 1 for token in neighbors]
        line_numbers.append(reader.line_number)
        degrees.append(len(row) if tokens else -1)
        batch += row
        if len(batch) > _BATCH_SIZE or reader.line_number % _BATCH_SIZE == 0:
            batches.append(np.array(batch, np.int64))
            neighbor_count, batch = neighbor_count + len(batch), []
            with attach_line_number(reader.line_number):
                check_edge_count(neighbor_count + 2 * len(line_numbers))
    return (
        np.array(line_numbers, np.int64),
        np.array(degrees, np.int64),
        np.concatenate([*batches, np.array(batch, np.int64)]) - 1,
    )


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    stream.write(f"{graph.n} {graph.edges}\n".encode())
    for v in range(1, graph.n + 1):
        stream.write(" ".join(map(str, graph.input.neighbors(v).tolist())).encode() + b"\n")
