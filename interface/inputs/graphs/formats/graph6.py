"""graph6 and sparse6, from nauty: one line whose characters hold six bits each, plus 63."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import attach_line_number, decode_stream, format_excerpt, make_line_error
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_bit_rows, iterate_entries
from spacebound.inputs.graphs.limits import check_graph_size

type BitArray = NDArray[np.uint8]
_BATCH_SIZE = 2**16


class _BitReader:
    """Reads the bits of the graph's line on demand, since a dense graph's line is too long to buffer."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = decode_stream(stream)
        self.line_number = 1
        while not (prefix := self._stream.readline(1000).lstrip(" \t")).strip() or prefix.startswith("#"):
            if not prefix:
                raise make_line_error(self.line_number, "the file ends before its graph")
            self.line_number += prefix.endswith("\n")
        prefix = prefix.removeprefix(">>graph6<<").removeprefix(">>sparse6<<")
        if prefix.startswith(("&", ";", ">>digraph6<<")):
            raise make_line_error(self.line_number, "digraph6 and incremental sparse6 cannot be read")
        self.is_sparse6 = prefix.startswith(":")
        self._at_end = False
        self._buffer = self._decode_characters(prefix.removeprefix(":"))

    def _decode_characters(self, text: str) -> BitArray:
        self._at_end = not text or text != text.rstrip()
        sextets = np.frombuffer(text.rstrip().encode(), np.uint8) - np.uint8(63)
        if (sextets > 63).any():
            invalid_character = next(character for character in text if not "?" <= character <= "~")
            raise make_line_error(
                self.line_number, f"{format_excerpt(invalid_character)} is no character of graph6 or sparse6"
            )
        return np.unpackbits(sextets << np.uint8(2)).reshape(-1, 8)[:, :6].ravel()

    def read_bits(self, count: int) -> BitArray:
        """Return the next `count` bits, or fewer at the end of the line."""
        while len(self._buffer) < count and not self._at_end:
            self._buffer = np.append(self._buffer, self._decode_characters(self._stream.readline(count // 6 + 1)))
        bits, self._buffer = self._buffer[:count], self._buffer[count:]
        return bits

    def read_vertex_count(self) -> int:
        # A first value of 63 introduces an 18-bit count, and two such values a 36-bit count.
        bits = self.read_bits(6)
        if bits.sum() == 6:
            bits = self.read_bits(6)
            bits, width = (self.read_bits(36), 36) if bits.sum() == 6 else (np.append(bits, self.read_bits(12)), 18)
        else:
            width = 6
        if len(bits) < width:
            raise make_line_error(self.line_number, "the line is truncated in its number of vertices")
        n = int(_decode_integers(bits[None])[0])
        with attach_line_number(self.line_number):
            check_graph_size(n)
        return n

    def require_end(self) -> None:
        while text := self._stream.readline(_BATCH_SIZE):
            self.line_number += 1
            if text.strip():
                raise make_line_error(self.line_number, "a second graph; give a file with one, or pipe one line to `-`")


def _decode_integers(bits: BitArray) -> IntArray:
    values: IntArray = bits @ (1 << np.arange(bits.shape[1]))[::-1]
    return values


def _encode_integers(values: IntArray, width: int) -> BitArray:
    return (values[:, None] >> np.arange(width)[::-1] & 1).astype(np.uint8).ravel()


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader = _BitReader(stream)
    n = reader.read_vertex_count()
    if reader.is_sparse6:
        return ParsedGraph(n, _read_sparse6_edges(reader, n))
    with attach_line_number(reader.line_number):
        rows = bit_matrix.allocate_matrix(n)
    length_description = f"graph6 for {n:,} vertices has {-(-math.comb(n, 2) // 6):,} characters after the size"
    for start, stop in bit_matrix.split_row_ranges(n, 2**20):
        bits = reader.read_bits(count := math.comb(stop, 2) - math.comb(start, 2))
        if len(bits) < count:
            raise make_line_error(reader.line_number, f"the line is truncated: {length_description}")
        for v in range(max(start, 1), stop):
            bit_matrix.store_rows(rows, v, bits[None, :v].view(np.bool_))
            bits = bits[v:]
    if len(reader.read_bits(6)) == 6:
        raise make_line_error(reader.line_number, f"the line is too long: {length_description}")
    reader.require_end()
    return ParsedGraph(n, rows, is_half_matrix=True)


def _read_sparse6_edges(reader: _BitReader, n: int) -> Iterator[EdgeBlock]:
    """Decode sparse6 records. (b, x) adds b to the current vertex v; then x > v sets v = x, else (x, v) is an edge."""
    # nauty gives x no bits if n is 1, and networkx gives it one. Either way there can only be loops.
    width, current_vertex = max(1, (n - 1).bit_length()) + 1, 0
    while len(bits := reader.read_bits(_BATCH_SIZE * width)):
        records = bits[: len(bits) // width * width].reshape(-1, width)
        steps, xs = np.cumsum(records[:, 0], dtype=np.int64), _decode_integers(records[:, 1:])
        next_vertices = steps + np.maximum.accumulate(np.maximum(xs - steps, current_vertex))
        vs = np.append(current_vertex, next_vertices[:-1])[: len(xs)] + records[:, 0]
        is_edge = (xs <= vs) & (next_vertices < n)
        yield EdgeBlock(xs[is_edge], vs[is_edge], undirected=True)
        current_vertex = int(next_vertices[-1]) if len(next_vertices) else current_vertex
        used_bits = int(np.flatnonzero(is_edge)[-1] + 1) * width if is_edge.any() else 0
        # The padding after the last edge is all ones, except that its first bit may be zero.
        if len(bits) < _BATCH_SIZE * width and not bits[used_bits + 1 :].all():
            raise make_line_error(
                reader.line_number, "the sparse6 line is truncated or corrupt: it does not end after an edge"
            )
    reader.require_end()


def _write_line(stream: BinaryIO, n: int, blocks: Iterable[BitArray]) -> None:
    """Write `n` and the bits of `blocks` as one line, padding the last character with zeros."""
    marker_count, width = (0, 6) if n < 63 else (1, 18) if n < 258048 else (2, 36)
    stream.write(b"~" * marker_count)
    pending_bits = _encode_integers(np.array([n]), width)
    for block in chain(blocks, [np.zeros(5, np.uint8)]):
        bits = np.append(pending_bits, block)
        aligned_length = len(bits) // 6 * 6
        stream.write(((np.packbits(bits[:aligned_length].reshape(-1, 6), axis=1) >> 2) + 63).tobytes())
        pending_bits = bits[aligned_length:]
    stream.write(b"\n")


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    triangle = (
        np.concatenate([row[:v] for v, row in enumerate(bit_matrix.unpack_rows(rows, graph.n).view(np.uint8), start)])
        for start, rows in iterate_bit_rows(graph.input)
    )
    _write_line(stream, graph.n, triangle)


def write_sparse6(graph: Graph, stream: BinaryIO) -> None:
    stream.write(b":")
    _write_line(stream, graph.n, _encode_sparse6(graph))


def _encode_sparse6(graph: Graph) -> Iterator[BitArray]:
    width, current_vertex, bit_count = max(1, (graph.n - 1).bit_length()), 0, 0
    for vs, us in iterate_entries(graph.input):
        vs, us = vs[us < vs], us[us < vs]
        steps = np.diff(vs, prepend=current_vertex)
        records = np.insert((steps == 1) << width | us, np.flatnonzero(steps > 1), 1 << width | vs[steps > 1])
        current_vertex, bit_count = int(vs.max(initial=current_vertex)), bit_count + len(records) * (width + 1)
        yield _encode_integers(records, width + 1)
    padding = np.ones(-bit_count % 6, np.uint8)
    # Padding of only ones would decode as a self-loop at the last vertex.
    if graph.n == 2**width and current_vertex == graph.n - 2 and len(padding) > width:
        padding[0] = 0
    yield padding
