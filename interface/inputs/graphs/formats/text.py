"""Helpers for the text formats: line reading, parsing of numeric tables, and errors with line numbers."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.limits import MAX_LINE_LENGTH, InputLocation, check_graph_size
from spacebound.machine.errors import LimitError, SpaceboundError

NUMBER_PATTERN = re.compile(r"[-+]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eEdD][-+]?[0-9]+)?|inf)", re.I | re.A)
_FIRST_CHUNK_SIZE, _CHUNK_SIZE = 2**14, 2**18


def make_line_error(
    line_number: int, cause: str, error_type: type[SpaceboundError] = SpaceboundError
) -> SpaceboundError:
    return error_type(cause, InputLocation("", line_number))


def format_excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def attach_line_number(line_number: int) -> Iterator[None]:
    try:
        yield
    except SpaceboundError as error:
        raise make_line_error(line_number, error.cause, type(error)) from None


def decode_stream(stream: BinaryIO) -> io.TextIOWrapper:
    # Invalid UTF-8 bytes become escape sequences, so that distinct labels stay distinct.
    return io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace")


class LineReader:
    """Reads a stream once, by lines or by chunks of whole lines. `line_number` is that of the last line returned."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = decode_stream(stream)
        self.line_number = 0
        self.ends_in_newline = True
        self._pushback = ""

    def _read_to_line_end(self) -> str:
        text = self._stream.readline(MAX_LINE_LENGTH + 1)
        if len(text) > MAX_LINE_LENGTH:
            raise make_line_error(self.line_number + 1, f"a line may have {MAX_LINE_LENGTH:,} characters", LimitError)
        return text

    def read_lines(self) -> Iterator[str]:
        while text := self._read_to_line_end():
            self.line_number += 1
            yield text.removesuffix("\n")

    def unread_line(self, line: str) -> None:
        """Push back `line`, the last line returned, so that it starts the next chunk."""
        self._pushback, self.line_number = f"{line}\n", self.line_number - 1

    def read_chunks(self) -> Iterator[tuple[int, str]]:
        """Yield (number of the first line, chunk). Each chunk ends in a newline."""
        size = _FIRST_CHUNK_SIZE
        while chunk := self._pushback + self._stream.read(size):
            first_line, self._pushback, size = self.line_number + 1, "", _CHUNK_SIZE
            # Several times as fast as `str.count`.
            self.line_number += int(np.count_nonzero(np.frombuffer(chunk.encode(), np.uint8)[:-1] == ord("\n")))
            if not chunk.endswith("\n"):
                chunk += self._read_to_line_end()
            if not chunk.endswith("\n"):
                chunk += "\n"
                self.ends_in_newline = False
            self.line_number += 1
            yield first_line, chunk


def enumerate_lines(first_line: int, chunk: str) -> Iterator[tuple[int, str]]:
    return enumerate(chunk[:-1].split("\n"), first_line)


def parse_natural(token: str, line_number: int, description: str) -> int:
    if not (token.isascii() and token.isdigit()):
        raise make_line_error(line_number, f"expected {description}, and found {format_excerpt(token)}")
    if len(token) > 30:
        raise make_line_error(line_number, f"{format_excerpt(token)} is too large for {description}", LimitError)
    return int(token)


def parse_real(token: str) -> float | None:
    """Parse `token`, with a decimal point or comma. Return None if it is not a number, or is NaN."""
    return float(token.lower().replace(",", ".").replace("d", "e")) if NUMBER_PATTERN.fullmatch(token) else None


def check_count(count: int, expected: int, noun: str, header_line: int, line_number: int) -> None:
    if count != expected:
        cause = f"ends after {count:,} of" if count < expected else "has more than"
        raise make_line_error(line_number, f"the file {cause} the {expected:,} {noun} that line {header_line} declares")


def parse_vertex(token: str, n: int, line_number: int) -> int:
    """Parse `token` as a vertex in 1..n, and return its zero-based index."""
    v = parse_natural(token, line_number, "a vertex number")
    if not 1 <= v <= n:
        raise make_line_error(line_number, f"vertex {v} is outside 1..{n}, the vertices that the file declares")
    return v - 1


def parse_header_counts(n: str, m: str, line_number: int) -> tuple[int, int]:
    """Parse a header's vertex count `n` and edge count `m`. Raise if such a graph exceeds the size limits."""
    counts = (
        parse_natural(n, line_number, "the number of vertices"),
        parse_natural(m, line_number, "the number of edges"),
    )
    with attach_line_number(line_number):
        check_graph_size(*counts)
    return counts


def parse_numeric_table(chunk: str, dtype: DTypeLike) -> np.ndarray | None:
    """Parse `chunk` with `np.loadtxt`. Return None if that fails, so that the caller uses a slower parser."""
    try:
        with warnings.catch_warnings(action="error"):
            return np.loadtxt(chunk.split("\n"), dtype, None, ndmin=2)
    except ValueError, Warning:
        return None


def parse_digit_rows(chunk: str, width: int) -> IntArray | None:
    """Parse lines of `width` digit strings separated by single spaces, or return None.

    This is the most common table, and the fast path is twice as fast as `parse_numeric_table`.
    """
    data, row_separators = chunk.encode(), b" " * (width - 1) + b"\n"
    separators = data.translate(None, b"0123456789")
    line_count = len(separators) // width
    if separators != row_separators * line_count:
        return None
    numbers = np.fromstring(data, np.int64, sep=" ")
    # `np.fromstring` skips an empty cell, and saturates on overflow.
    is_complete = len(numbers) == line_count * width > 1 and numbers.max() < np.iinfo(np.int64).max
    return numbers.reshape(line_count, width) if is_complete else None


def are_valid_vertices(endpoints: IntArray, n: int) -> bool:
    return bool(endpoints.min() >= 1 and endpoints.max() <= n)


def split_endpoints(vertices: Sequence[int]) -> tuple[IntArray, IntArray]:
    """Split `vertices`, in the order u1, v1, u2, v2, ..., into sources and targets."""
    endpoints = np.array(vertices, np.int64)
    return endpoints[0::2], endpoints[1::2]


def format_edge_lines(prefix: bytes, us: IntArray, separator: bytes, vs: IntArray) -> bytes:
    """Format a line of `prefix`, u, `separator`, v for each pair of nonnegative integers in `us` and `vs`."""
    columns = []
    for text, numbers in ((prefix, us), (separator, vs), (b"\n", None)):
        columns += [np.full(len(us), byte, np.uint8) for byte in text]
        if numbers is not None and len(numbers):
            max_value = int(numbers.max())
            remaining, digits = numbers.astype(np.min_scalar_type(max_value)), []
            for digit_index in range(len(str(max_value))):
                quotients = remaining // 10
                digit = (remaining - quotients * 10).astype(np.uint8) + 48
                digits.append(digit * (remaining > 0) if digit_index else digit)
                remaining = quotients
            columns += reversed(digits)
    return np.stack(columns, axis=1).tobytes().replace(b"\0", b"")
