"""DIMACS text (`p edge n m`, then `e u v` or `a u v w`) and PACE (`p tw n m`, then `u v`)."""

import textwrap
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import (
    LineReader,
    are_valid_vertices,
    check_count,
    enumerate_lines,
    format_edge_lines,
    format_excerpt,
    make_line_error,
    parse_digit_rows,
    parse_header_counts,
    parse_numeric_table,
    parse_vertex,
    split_endpoints,
)
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_edges

_COMMENT_PREFIXES = ("c", "#", "%")
# Lines about vertices (weights, colours, coordinates) and about how the graph was made.
_IGNORED_LINE_TYPES = ("n", "v", "d", "x")


def parse_problem_line(reader: LineReader) -> tuple[int, int]:
    """Return the vertex and edge counts on the `p` line, skipping the comments and titles above it."""
    for line in reader.read_lines():
        match line.lower().split():
            case ["p", "cnf" | "wcnf" | "hs", *_]:
                raise make_line_error(
                    reader.line_number, f"{format_excerpt(line)} starts a formula or a set system, not a graph"
                )
            case ["p", n, m] if n.isdigit():
                return parse_header_counts(n, m, reader.line_number)
            case ["p", "ocr", left, right, m, *_]:
                side_sizes = parse_header_counts(left, right, reader.line_number)
                return parse_header_counts(str(sum(side_sizes)), m, reader.line_number)
            case ["p", _, n, m, *_]:
                return parse_header_counts(n, m, reader.line_number)
            case ["p", *_]:
                raise make_line_error(
                    reader.line_number, f"expected `p edge VERTICES EDGES`, and found {format_excerpt(line)}"
                )
            case ["e" | "a", u, _, *_] | [u, _] if u.isdigit():
                raise make_line_error(reader.line_number, "an edge comes before the line `p edge VERTICES EDGES`")
    raise make_line_error(max(reader.line_number, 1), "the file ends without a line `p edge VERTICES EDGES`")


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader = LineReader(stream)
    n, m = parse_problem_line(reader)
    parsed = ParsedGraph(n, ())
    blocks = _read_edges(reader, parsed, m)
    # Read the first nonempty block eagerly: its `e` or `a` lines determine `parsed.direction`.
    parsed.entries = chain(list(islice(filter(lambda block: len(block.sources), blocks), 1)), blocks)
    return parsed


def _read_edges(reader: LineReader, parsed: ParsedGraph, m: int) -> Iterator[EdgeBlock]:
    header_line, edge_count = reader.line_number, 0
    for first_line, chunk in reader.read_chunks():
        line_count = reader.line_number - first_line + 1
        block = _parse_uniform_chunk(chunk, line_count, parsed) or _parse_general_chunk(first_line, chunk, parsed)
        edge_count += len(block.sources)
        yield block
    if edge_count < m:
        check_count(edge_count, m, "edges", header_line, reader.line_number)
    if edge_count not in (m, 2 * m):
        parsed.notes.append(f"Line {header_line} declares {m:,} edges, and the file lists {edge_count:,}.")


def _parse_uniform_chunk(chunk: str, line_count: int, parsed: ParsedGraph) -> EdgeBlock | None:
    if chunk[:2] in ("e ", "a "):
        if chunk.count("\n" + chunk[:2]) != line_count - 1:
            return None
        parsed.direction = "arcs" if chunk[0] == "a" else parsed.direction
        chunk = chunk[2:].replace("\n" + chunk[:2], "\n")
    if (rows := parse_digit_rows(chunk, 2)) is None:
        rows = parse_numeric_table(chunk, np.int64)
    if (
        rows is None
        or len(rows) != line_count
        or rows.shape[1] not in (2, 3)
        or not are_valid_vertices(rows[:, :2], parsed.n)
    ):
        return None
    parsed.weighted |= rows.shape[1] == 3
    return EdgeBlock(rows[:, 0] - 1, rows[:, 1] - 1)


def _parse_general_chunk(first_line: int, chunk: str, parsed: ParsedGraph) -> EdgeBlock:
    endpoints: list[int] = []
    for line_number, line in enumerate_lines(first_line, chunk):
        tokens = line.lower().split()
        if not tokens or tokens[0].startswith(_COMMENT_PREFIXES) or tokens[0] in _IGNORED_LINE_TYPES:
            continue
        if tokens[0] == "p":
            raise make_line_error(line_number, "a second `p` line; a file holds one graph")
        if tokens[0] in ("e", "a"):
            parsed.direction = "arcs" if tokens.pop(0) == "a" else parsed.direction
        if len(tokens) < 2:
            raise make_line_error(line_number, f"an edge needs two vertices, and the line is {format_excerpt(line)}")
        endpoints += parse_vertex(tokens[0], parsed.n, line_number), parse_vertex(tokens[1], parsed.n, line_number)
        parsed.weighted |= len(tokens) > 2 and not tokens[2].startswith(_COMMENT_PREFIXES)
    return EdgeBlock(*split_endpoints(endpoints))


def format_planted_comment(graph: Graph) -> str:
    """Format `graph.planted` as comment lines of at most 79 characters, since cliquer and nauty reject long lines."""
    prefix = "c planted clique: "
    lines = textwrap.wrap(" ".join(map(str, graph.planted or ())), 79, initial_indent=prefix, subsequent_indent=prefix)
    return "".join(f"{line}\n" for line in lines)


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    problem, prefix = ("sp", b"a ") if graph.input.directed else ("edge", b"e ")
    stream.write(f"{format_planted_comment(graph)}p {problem} {graph.n} {graph.edges}\n".encode())
    for us, vs in iterate_edges(graph.input):
        lines = format_edge_lines(prefix, us + 1, b" ", vs + 1)
        stream.write(lines.replace(b"\n", b" 1\n") if graph.input.directed else lines)


def write_pace(graph: Graph, stream: BinaryIO) -> None:
    stream.write(f"p tw {graph.n} {graph.edges}\n".encode())
    for us, vs in iterate_edges(graph.input):
        stream.write(format_edge_lines(b"", us + 1, b" ", vs + 1))
