"""DIMACS binary: the preamble's length, the preamble, then the lower triangle, high bit first.

Row i, counted from 0, takes i // 8 + 1 bytes.
"""

import io
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.formats.dimacs import format_planted_comment, parse_problem_line
from spacebound.inputs.graphs.formats.text import LineReader, make_line_error, parse_natural
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_bit_rows
from spacebound.inputs.graphs.limits import MAX_LINE_LENGTH
from spacebound.machine.errors import SpaceboundError

# The size of the preamble buffer in the DIMACS challenge's tools.
_MAX_PREAMBLE_BYTES = 10_000
_BIT_REVERSAL_TABLE = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    length = parse_natural(stream.readline(40).strip().decode("latin-1"), 1, "the length of the preamble")
    if len(preamble := stream.read(min(length, MAX_LINE_LENGTH))) < length:
        raise make_line_error(1, f"the preamble is shorter than the {length:,} bytes declared")
    reader = LineReader(io.BytesIO(preamble))
    reader.line_number = 1
    n, m = parse_problem_line(reader)
    rows = bit_matrix.allocate_matrix(n)
    for start in range(0, n, 8):
        row_count, row_bytes = min(8, n - start), start // 8 + 1
        data = stream.read(row_count * row_bytes)
        if len(data) < row_count * row_bytes:
            raise SpaceboundError(f"the file ends in row {start + len(data) // row_bytes + 1:,} of {n:,}")
        block = np.frombuffer(data.translate(_BIT_REVERSAL_TABLE), np.uint8).reshape(row_count, row_bytes)
        rows.view(np.uint8)[start : start + row_count, :row_bytes] = block
    vs = np.arange(n)
    if stream.read(64).strip() or (rows[vs, vs >> 6] >> (vs & 63).astype(np.uint64) > 1).any():
        raise SpaceboundError(f"the data is not a triangle of {n:,} rows; was the file copied as text?")
    parsed = ParsedGraph(n, rows, is_half_matrix=True)
    if m not in (edge_count := bit_matrix.count_bits(rows), 2 * edge_count):
        parsed.notes.append(f"Line {reader.line_number} declares {m:,} edges, and the file holds {edge_count:,}.")
    return parsed


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    comment, problem = format_planted_comment(graph), f"p edge {graph.n} {graph.edges}\n"
    if len(comment + problem) >= _MAX_PREAMBLE_BYTES:
        comment = f"c a clique of {len(graph.planted or ())} vertices is planted; it is too long to list here\n"
    preamble = comment + problem
    stream.write(f"{len(preamble)}\n{preamble}".encode())
    for start, rows in iterate_bit_rows(graph.input):
        for v, row in enumerate(rows.view(np.uint8), start):
            data = bytearray(row[: v // 8 + 1])
            data[-1] &= (1 << v % 8) - 1
            stream.write(data.translate(_BIT_REVERSAL_TABLE))
