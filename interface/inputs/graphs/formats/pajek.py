"""Pajek: `*Vertices n`, any vertex lines, then `*Edges`, `*Arcs`, their `list` forms or `*Matrix`."""

import re
from array import array
from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO

from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import (
    LineReader,
    check_count,
    format_edge_lines,
    format_excerpt,
    make_line_error,
    parse_header_counts,
    parse_natural,
    parse_real,
    parse_vertex,
    split_endpoints,
)
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_edges
from spacebound.inputs.graphs.limits import check_edge_count
from spacebound.machine.errors import SpaceboundError

SIGNATURE = re.compile(r"(?im)^[ \t]*\*[ \t]*vertices[ \t]+[0-9]")
# networkx does not escape quotes in a name, so the name ends at the first quote that well-formed attributes follow.
_LABEL = re.compile(r'\S+\s+(?:"(.{0,1000}?)"(?=(?:\s+"[^"]*"|\s+[^\s"]++)*+$)|"([^"]*)"(?!\S)|([^\s"]\S*))')
_ESCAPED_QUOTE = re.compile(r'\\"|&#34;|&quot;')
_EDGE_SECTIONS = ("edges", "arcs", "edgeslist", "arcslist")
# In a project file these follow the network, and each has a `*Vertices` line of its own.
_NON_NETWORK_SECTIONS = ("partition", "vector", "permutation", "cluster", "hierarchy")

type NumberedLines = Iterator[tuple[int, str]]


def _split_sections(reader: LineReader) -> Iterator[tuple[int, list[str], NumberedLines]]:
    """Yield each section's line number, the tokens of its heading, and its lines."""
    heading = (0, ["title"])

    def get_section(numbered_line: tuple[int, str]) -> tuple[int, list[str]]:
        nonlocal heading
        if numbered_line[1].startswith("*"):
            heading = numbered_line[0], numbered_line[1][1:].lower().split() or [""]
        return heading

    content_lines = (
        (reader.line_number, line)
        for raw_line in reader.read_lines()
        if (line := raw_line.strip()) and line[0] not in "%#"
    )
    for (start_line, tokens), lines in groupby(content_lines, get_section):
        yield start_line, tokens, (numbered_line for numbered_line in lines if numbered_line[0] != start_line)


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader, parsed = LineReader(stream), None
    blocks: list[EdgeBlock] = []
    labels: dict[int, str] = {}
    first_mode_size, is_other_data = 0, False
    for line_number, (kind, *arguments), lines in _split_sections(reader):
        is_other_data = kind in _NON_NETWORK_SECTIONS or (is_other_data and kind != "network")
        if (
            is_other_data
            or kind == "network"
            or (parsed is None and kind not in ("vertices", "matrix", *_EDGE_SECTIONS))
        ):
            continue
        if kind == "vertices":
            if parsed:
                raise make_line_error(line_number, "a second network; give a file with one")
            parsed = ParsedGraph(
                parse_header_counts("".join(arguments[:1]), "0", line_number)[0], blocks, direction="arcs"
            )
            first_mode_size = (
                parse_natural(arguments[1], line_number, "the size of the first mode") if arguments[1:] else 0
            )
            labels = _parse_labels(lines, parsed.n)
        elif parsed is None:
            raise make_line_error(line_number, "edges come before the line `*Vertices N`")
        elif kind == "matrix":
            blocks.append(_parse_matrix(lines, parsed, first_mode_size, line_number))
        elif kind in _EDGE_SECTIONS:
            blocks.append(_parse_edges(lines, parsed, kind))
        else:
            raise make_line_error(line_number, f"{format_excerpt('*' + kind)} is no section of a Pajek network")
    if parsed is None:
        raise make_line_error(max(reader.line_number, 1), "the file ends without a line `*Vertices N`")
    if not blocks:
        raise make_line_error(reader.line_number, "the file ends before `*Edges` or `*Arcs`")
    blocks[:] = [block for block in blocks if len(block.sources)]
    if labels:
        check_edge_count(3 * parsed.n)
        names = [labels.get(v, str(v + 1)) for v in range(parsed.n)]
        if len(set(names)) == parsed.n:
            parsed.vertex_names = names
        else:
            parsed.notes.append("Some names are repeated, so the vertices go by their numbers.")
    return parsed


def _parse_labels(lines: NumberedLines, n: int) -> dict[int, str]:
    labels = {}
    for line_number, line in lines:
        tokens = line.split()
        if (v := parse_vertex(tokens[0], n, line_number)) in labels:
            raise make_line_error(line_number, f"vertex {v + 1} has a second line; is `*Edges` missing above it?")
        if len(tokens) > 1:
            if not (label := _LABEL.match(line)):
                raise make_line_error(line_number, "a quoted name is not closed")
            labels[v] = _ESCAPED_QUOTE.sub('"', label[1] or label[2] or label[3] or tokens[0])
    return labels


def _parse_edges(lines: NumberedLines, parsed: ParsedGraph, kind: str) -> EdgeBlock:
    endpoints = array("q")
    for line_number, line in lines:
        tokens = line.split()
        # In a network of several relations, a line may start with its relation: `2: 1 5`.
        if tokens[0].endswith(":") and len(tokens) > 1:
            del tokens[0]
        if not kind.endswith("list"):
            if len(tokens) < 2:
                raise make_line_error(
                    line_number, f"an edge needs two vertices, and the line is {format_excerpt(line)}"
                )
            parsed.weighted |= len(tokens) > 2 and parse_real(tokens[2]) not in (1, None)
            del tokens[2:]
        u = parse_vertex(tokens[0], parsed.n, line_number)
        for token in tokens[1:]:
            endpoints.extend((u, parse_vertex(token, parsed.n, line_number)))
        if line_number % 2**16 == 0:
            check_edge_count(len(endpoints) // 2)
    return EdgeBlock(*split_endpoints(endpoints), undirected=kind.startswith("edges"))


def _parse_matrix(lines: NumberedLines, parsed: ParsedGraph, first_mode_size: int, heading_line: int) -> EdgeBlock:
    """Parse a `*Matrix` section. In a two-mode network, rows are first-mode vertices and columns second-mode ones."""
    column_count = parsed.n - first_mode_size
    expected_count = (first_mode_size or parsed.n) * column_count
    if column_count < 1:
        raise make_line_error(heading_line, "the second mode has no vertices")
    endpoints, entry_count, line_number = array("q"), 0, heading_line
    for line_number, line in lines:
        for token in line.split():
            if (value := parse_real(token)) is None:
                raise make_line_error(
                    line_number, f"expected a number in the matrix, and found {format_excerpt(token)}"
                )
            if value and entry_count < expected_count:
                endpoints.extend((entry_count // column_count, first_mode_size + entry_count % column_count))
                parsed.weighted |= value != 1
            entry_count += 1
    check_count(entry_count, expected_count, "entries", heading_line, line_number)
    parsed.direction = "matrix"
    return EdgeBlock(*split_endpoints(endpoints), undirected=first_mode_size > 0)


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    stream.write(f"*Vertices {graph.n}\n".encode())
    for v, name in enumerate(map(str, graph.labels), 1):
        if '"' in name or not name.isprintable() or not name:
            raise SpaceboundError(f"it cannot hold the label {name!r}; use .graphml")
        stream.write(f'{v} "{name}"\n'.encode())
    stream.write(b"*Arcs\n" if graph.input.directed else b"*Edges\n")
    for us, vs in iterate_edges(graph.input):
        stream.write(format_edge_lines(b"", us + 1, b" ", vs + 1))
