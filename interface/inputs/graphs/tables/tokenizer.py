"""Tokenize text into a `Table`. The `csv` module defines the cells, and NumPy fast paths handle simple chunks."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.formats.text import LineReader, enumerate_lines, make_line_error
from spacebound.inputs.graphs.limits import MAX_LINE_LENGTH, check_memory
from spacebound.inputs.graphs.tables.dialect import SKIPPED_LINE, SPACE, Dialect
from spacebound.inputs.graphs.tables.table import BLANK_CODE, NONZERO_CODE, CellInterner, Table
from spacebound.machine.errors import SpaceboundError

# The concatenated cells of some rows, and each row's width and line number.
type _RowBlock = tuple[np.ndarray, np.ndarray, np.ndarray]


class TableTokenizer:
    """Reads `first_rows` on construction, since they determine the dialect and the fast path for the remaining rows."""

    def __init__(self, stream: BinaryIO, interner: CellInterner, is_graph: bool) -> None:
        self._reader, self._interner, leading_text, rows = LineReader(stream), interner, "", list[str]()
        self._chunks = self._read_record_chunks()
        while len(rows) < 5 and (chunk := next(self._chunks, None)):
            leading_text += chunk[1]
            rows += (line for _, line in enumerate_lines(*chunk) if not SKIPPED_LINE.match(line))
        if not rows:
            raise SpaceboundError("the file has no edges, only blank lines and comments")
        self._dialect = Dialect(self._reader, leading_text, rows, is_graph)
        # Concatenated files repeat their header.
        self._header_line = (
            None if re.search(r"(?i)\b(\d|true|false|yes|no\b)", rows[0]) else self._dialect.normalize_text(rows[0])
        )
        self.first_rows = Table(
            self._dialect, self._interner, *self._parse_csv_rows(1, self._dialect.normalize_text(leading_text))
        )
        if not len(self.first_rows):
            raise make_line_error(1, "the table's first rows hold only punctuation")

    def read_all_rows(self, last_vertex_column: int) -> Table:
        """Return the whole table. Weights and times after `last_vertex_column` may be reduced to `NONZERO_CODE`."""
        first_rows = self.first_rows
        arrays = [
            _extend_array(np.zeros(0, np.int8), array)
            for array in (first_rows.cells, first_rows.row_widths, first_rows.line_numbers)
        ]
        for first_line, chunk in self._chunks:
            self._dialect.leading_text += chunk if len(self._dialect.leading_text) < 2**19 else ""
            chunk = self._dialect.normalize_text(chunk)
            block = self._parse_digit_rows(first_line, chunk) or self._parse_unquoted_rows(
                first_line, chunk, last_vertex_column
            )
            arrays = [*map(_extend_array, arrays, block or self._parse_csv_rows(first_line, chunk), strict=True)]
            check_memory(3 * sum(array.nbytes for array in arrays) + 150 * len(self._interner), "reading the file")
        return Table(self._dialect, self._interner, arrays[0], arrays[1], arrays[2])

    def _read_record_chunks(self) -> Iterator[tuple[int, str]]:
        """Yield (number of the first line, chunk), merging chunks so that none ends inside quotes."""
        for first_line, chunk in (chunks := self._reader.read_chunks()):
            quote_count = chunk.count('"') if '"' in chunk else 0
            while quote_count % 2 and len(chunk) < MAX_LINE_LENGTH and (next_chunk := next(chunks, None)):
                chunk, quote_count = chunk + next_chunk[1], quote_count + next_chunk[1].count('"')
            yield first_line, chunk

    def _parse_csv_rows(self, first_line: int, chunk: str) -> _RowBlock:
        rows, line_numbers = list[list[str]](), list[int]()

        def iterate_data_lines() -> Iterator[str]:
            for line_number, line in enumerate_lines(first_line, chunk):
                if len(line_numbers) == len(rows):  # not inside a quoted cell
                    if SKIPPED_LINE.match(line) or (line == self._header_line and (rows or first_line > 1)):
                        if line.lstrip().startswith(("#", "%", "//")):
                            self._dialect.comments.append((line_number, line.strip()))
                        continue
                    line_numbers.append(line_number)
                yield line.strip(SPACE) + "\n"

        try:
            for row in csv.reader(
                iterate_data_lines(), delimiter=self._dialect.separator, skipinitialspace=True, strict=True
            ):
                rows.append(row)
        except csv.Error:
            raise make_line_error(
                line_numbers[-1], 'a quoted cell is not closed; inside quotes, write a quote as ""'
            ) from None
        return (
            self._interner.encode_cells(chain(*rows)),
            np.array([*map(len, rows)], np.int32),
            np.array(line_numbers, np.int32),
        )

    def _parse_digit_rows(self, first_line: int, chunk: str) -> _RowBlock | None:
        """Parse long rows of single-digit cells, as in a matrix. Return None for any other `chunk`."""
        width = chunk.index("\n") // 2 + 1
        row_count, row_separators = len(chunk) // (2 * width), self._dialect.separator * (width - 1) + "\n"
        if width < 50 or chunk[1::2] != row_separators * row_count or not (digits := chunk[::2].encode()).isdigit():
            return None
        return np.frombuffer(digits, np.int8) - ord("0"), np.full(row_count, width), first_line + np.arange(row_count)

    def _parse_unquoted_rows(self, first_line: int, chunk: str, last_vertex_column: int) -> _RowBlock | None:
        """Parse a `chunk` without quotes, in which only empty rows need skipping. Return None for any other."""
        if any(
            marker[0] in chunk and marker in chunk
            for marker in (*'"#%`\x1a', "//", "--", "==", self._header_line or "#")
        ):
            return None
        data, separator = np.frombuffer(chunk.encode("ascii", "replace"), np.uint8), self._dialect.separator
        stops = np.flatnonzero((data == ord(separator)) | (data == ord("\n")))
        lengths, last_cells = np.diff(stops, prepend=-1) - 1, np.flatnonzero(data.take(stops) == ord("\n"))
        widths, line_numbers = np.diff(last_cells, prepend=-1), first_line + np.arange(len(last_cells))
        if not lengths.all():
            is_filled = np.diff(stops[last_cells], prepend=-1) > widths
            cell_indices = np.flatnonzero(lengths > 0 if separator == SPACE else np.repeat(is_filled, widths))
            widths = np.diff(cell_indices.searchsorted(last_cells[is_filled], "right"), prepend=0)
            stops, lengths, line_numbers = stops[cell_indices], lengths[cell_indices], line_numbers[is_filled]
        cells, starts = _parse_naturals(data, stops, lengths), stops - lengths
        text_indices = np.flatnonzero((cells == BLANK_CODE) & (lengths > 0))
        if len(text_indices) and widths.min() == widths.max():
            extra_indices = text_indices[text_indices % widths[0] > last_vertex_column]
            cells[extra_indices[_are_nonzero(data, starts[extra_indices], lengths[extra_indices])]] = NONZERO_CODE
            text_indices = text_indices[cells[text_indices] == BLANK_CODE]
        spans = zip(starts[text_indices].tolist(), stops[text_indices].tolist(), strict=True)
        cells[text_indices] = self._interner.encode_cells([chunk[start:stop] for start, stop in spans])
        return None if BLANK_CODE in cells[text_indices] else (cells, widths, line_numbers)


def _parse_naturals(data: np.ndarray, stops: IntArray, lengths: IntArray) -> IntArray:
    """Return the value of each cell that is a natural number in canonical form, and `BLANK_CODE` for the others."""
    first_digits = data.take(stops - lengths) - ord("0")
    lengths = (lengths * ((first_digits <= 9) & (lengths <= 18) & ((first_digits > 0) | (lengths == 1)))).astype(
        np.uint8
    )
    max_length, max_digits = int(lengths.max(initial=0)), np.zeros_like(lengths)
    values, digits = (
        np.zeros(len(stops), np.int32 if max_length <= 9 else np.int64),
        np.pad(data - ord("0"), (max_length, 0)),
    )
    for position in range(max_length, 0, -1):
        digit = digits[max_length - position :].take(stops) * (lengths >= position)
        values, max_digits = 10 * values + digit, np.maximum(max_digits, digit)
    return np.where((lengths > 0) & (max_digits <= 9), values, BLANK_CODE)


def _are_nonzero(data: np.ndarray, starts: IntArray, lengths: IntArray) -> np.ndarray:
    """Whether each cell starts like a nonzero number or date. `0E-12` is zero, and does not."""
    has_digit = [data.take(starts + np.minimum(i, lengths)) - ord("1") < 9 for i in range(6)]
    return np.asarray(np.any(has_digit, axis=0) & (data[starts] <= ord("9")) & (data[starts + 1] <= ord("9")))


def _extend_array(array: IntArray, values: IntArray) -> IntArray:
    """Append `values` to `array`, in place unless they need a wider signed integer type, and return the result."""
    min_dtype = np.min_scalar_type(min(int(values.min(initial=0)), -1 - int(values.max(initial=0))))
    array, length = array.astype(np.promote_types(array.dtype, min_dtype), copy=False), len(array)
    array.resize(length + len(values), refcheck=False)
    array[length:] = values
    return array
