"""Matrix Market: a square matrix in coordinate or array format. A stored zero is not an edge."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs.bit_matrix import decode_triangle_indices
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import (
    LineReader,
    are_valid_vertices,
    check_count,
    enumerate_lines,
    format_edge_lines,
    format_excerpt,
    make_line_error,
    parse_header_counts,
    parse_natural,
    parse_numeric_table,
    parse_real,
    parse_vertex,
    split_endpoints,
)
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.headings import DIRECTED_HEADING
from spacebound.inputs.graphs.iterators import iterate_edges

BANNER = re.compile(r"(?im)^[ \t]*%+[ \t]*MatrixMarket\b(.*)")
_SYMMETRIES = {"symmetric", "skew-symmetric", "hermitian"}
_FIELD_VALUE_COUNTS = {"pattern": 0, "integer": 1, "unsigned-integer": 1, "real": 1, "double": 1, "complex": 2}


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader = LineReader(stream)
    qualifiers, size_tokens, heading = _parse_header(reader)
    is_dense = "array" in qualifiers
    if (
        len(size_tokens) != 3 - is_dense
        or not size_tokens[-1].isdigit()
        or (size_tokens[0] != size_tokens[1] and not "".join(size_tokens).isdigit())
    ):
        expected = "ROWS COLUMNS" if is_dense else "ROWS COLUMNS ENTRIES"
        raise make_line_error(
            reader.line_number,
            f"the size line `{expected}` is missing, so the number of vertices is unknown; "
            f"found {format_excerpt(' '.join(size_tokens))}",
        )
    n, m = parse_header_counts(size_tokens[0], "0" if is_dense else size_tokens[2], reader.line_number)
    if n != (column_count := parse_natural(size_tokens[1], reader.line_number, "the number of columns")):
        raise make_line_error(
            reader.line_number, f"an adjacency matrix is square, and the size line says {n:,} by {column_count:,}"
        )
    parsed = ParsedGraph(n, (), direction="matrix", heading="\n".join(heading))
    parsed.entries = (
        _read_array_entries(reader, parsed, qualifiers)
        if is_dense
        else _read_coordinate_entries(reader, parsed, qualifiers, m)
    )
    return parsed


def _parse_header(reader: LineReader) -> tuple[set[str], list[str], list[str]]:
    """Return the banner's qualifiers, the size line's tokens, and the lines up to it. The banner is optional."""
    qualifiers: set[str] = set()
    commented_size: list[str] = []
    heading: list[str] = []
    for line in reader.read_lines():
        heading.append(line)
        if not qualifiers and (banner := BANNER.match(line)):
            qualifiers = set(banner[1].lower().split())
            if unknown_qualifiers := qualifiers - {
                "matrix",
                "coordinate",
                "array",
                "general",
                *_SYMMETRIES,
                *_FIELD_VALUE_COUNTS,
            }:
                raise make_line_error(
                    reader.line_number, f"the banner has the unknown word {format_excerpt(min(unknown_qualifiers))}"
                )
        elif counts := re.fullmatch(r"\s*%+\s*([0-9]+)\s+([0-9]+)\s+([0-9]+)\s*", line):
            # Some collections comment out the size line with `%`, and some of those put the entry count first.
            commented_size = [counts[i] for i in ((1, 2, 3) if counts[1] == counts[2] else (2, 3, 1))]
        elif (tokens := line.split()) and tokens[0][0].isdigit():
            if (
                commented_size
                and "array" not in qualifiers
                and (len(tokens) != 3 or tokens[0] != tokens[1] or tokens[0] == "1" != commented_size[0])
            ):
                reader.unread_line(line)
                return qualifiers, commented_size, heading
            return qualifiers, tokens, heading
    raise make_line_error(max(reader.line_number, 1), "the file ends before its size line")


def _split_entries(first_line: int, chunk: str) -> Iterator[tuple[int, list[str]]]:
    for line_number, line in enumerate_lines(first_line, chunk):
        if (tokens := line.split()) and not tokens[0].startswith(("%", "#")):
            yield line_number, tokens


def _parse_magnitude(tokens: list[str], line_number: int) -> float:
    total = 0.0
    for token in tokens:
        if (value := parse_real(token)) is None:
            raise make_line_error(line_number, f"expected a number, and found {format_excerpt(token)}")
        total += abs(value)
    return total


def _read_coordinate_entries(
    reader: LineReader, parsed: ParsedGraph, qualifiers: set[str], m: int
) -> Iterator[EdgeBlock]:
    header_line, entry_count = reader.line_number, 0
    value_count = max((_FIELD_VALUE_COUNTS.get(token, 0) for token in qualifiers), default=0)
    for first_line, chunk in reader.read_chunks():
        records = parse_numeric_table(
            chunk, np.dtype([("ends", np.int64, (2,)), ("values", np.float64, (value_count,))])
        )
        if (
            records is not None
            and are_valid_vertices(records["ends"], parsed.n)
            and not np.isnan(records["values"]).any()
        ):
            us, vs = (records["ends"].reshape(-1, 2) - 1).T
            values = np.abs(records["values"]).max(axis=-1).ravel() if value_count else np.ones(len(us))
        else:
            endpoints: list[int] = []
            magnitudes = []
            for line_number, tokens in _split_entries(first_line, chunk):
                if not 2 + value_count <= len(tokens) <= 4:
                    raise make_line_error(
                        line_number, f"expected {2 + value_count} numbers, and found {format_excerpt(' '.join(tokens))}"
                    )
                if "0" in tokens[:2]:
                    raise make_line_error(
                        line_number, "Matrix Market counts from 1; --format edgelist reads vertices that count from 0"
                    )
                endpoints += (
                    parse_vertex(tokens[0], parsed.n, line_number),
                    parse_vertex(tokens[1], parsed.n, line_number),
                )
                magnitudes.append(_parse_magnitude(tokens[2:] or ["1"], line_number))
            (us, vs), values = split_endpoints(endpoints), np.array(magnitudes)
        entry_count += len(us)
        is_nonzero = values != 0
        parsed.stored_zero_count += len(us) - int(is_nonzero.sum())
        parsed.weighted |= bool((values[is_nonzero] != 1).any())
        yield EdgeBlock(us[is_nonzero], vs[is_nonzero], undirected=bool(qualifiers & _SYMMETRIES))
    check_count(entry_count, m, "entries", header_line, reader.line_number)


def _read_array_entries(reader: LineReader, parsed: ParsedGraph, qualifiers: set[str]) -> Iterator[EdgeBlock]:
    """Yield the edges of a column-major array. For a symmetric matrix, it stores only the lower triangle."""
    header_line, n, entry_count = reader.line_number, parsed.n, 0
    symmetric, skew = bool(qualifiers & _SYMMETRIES), "skew-symmetric" in qualifiers
    expected_count = n * (n + 1) // 2 - n * skew if symmetric else n * n
    for first_line, chunk in reader.read_chunks():
        values = np.array(
            [_parse_magnitude(tokens, line_number) for line_number, tokens in _split_entries(first_line, chunk)]
        )
        indices = np.flatnonzero(values) + entry_count
        parsed.weighted |= not np.isin(values, (0, 1)).all()
        if (entry_count := entry_count + len(values)) > expected_count:
            break
        if symmetric:
            # In reverse order, a column-major lower triangle is a row-major one.
            columns, rows = decode_triangle_indices(expected_count - 1 - indices)
            yield EdgeBlock(n - 1 - rows, n - skew - columns, undirected=True)
        else:
            yield EdgeBlock(indices % n, indices // n)
    check_count(entry_count, expected_count, "entries", header_line, reader.line_number)


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    symmetry = f"general\n% {DIRECTED_HEADING}" if graph.input.directed else "symmetric"
    stream.write(f"%%MatrixMarket matrix coordinate pattern {symmetry}\n{graph.n} {graph.n} {graph.edges}\n".encode())
    for us, vs in iterate_edges(graph.input):
        rows, columns = (us, vs) if graph.input.directed else (vs, us)
        stream.write(format_edge_lines(b"", rows + 1, b" ", columns + 1))
