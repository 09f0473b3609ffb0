"""A table whose cells are interned as integers, so that operations on whole columns are vectorized."""

import re
from collections.abc import Iterable
from functools import cached_property

import attrs
import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.formats.text import format_excerpt, make_line_error, parse_real
from spacebound.inputs.graphs.labels import normalize_name, parse_integer_label, sort_unique
from spacebound.inputs.graphs.tables.dialect import Dialect
from spacebound.inputs.graphs.tables.weighted_lists import has_weights_like
from spacebound.machine.errors import SpaceboundError

# `NONZERO_CODE` replaces a nonzero weight beyond the first rows of a long file, whose value is not needed.
BLANK_CODE, NONZERO_CODE = -1, -2
NUMERIC_KINDS = {INTEGER_KIND := "0", FRACTION_KIND := "0.0"}
# The number of cells per row that suffices to distinguish a title or a header from data.
MAX_SAMPLE_CELLS = 200
_KEYWORD_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, " ... ": 1.0}
_NATURAL_PATTERN = re.compile("0|[1-9][0-9]{0,17}")


def parse_number(cell: str) -> float | None:
    return _KEYWORD_VALUES.get(cell.lower(), parse_real(cell))


def classify_cell(cell: str) -> str:
    """Return one of `NUMERIC_KINDS`, or else a pattern: `v9` for `v1` and `v12`, and `a` for `a` and `b`."""
    if cell.isdecimal() or cell == "NA" or parse_number(cell) is not None:
        return INTEGER_KIND if cell.isalnum() or parse_integer_label(cell) is not None else FRACTION_KIND
    if len(cell) == 1 and cell.isalpha():
        return "a" if cell.islower() else "A"
    return re.sub("[0-9]+", "9", cell)


class CellInterner(dict[str, int]):
    """Maps cells to codes. A natural number in canonical form is its own code; other text is `strings[-1 - code]`."""

    def __init__(self) -> None:
        super().__init__({"": BLANK_CODE, " ... ": NONZERO_CODE})
        self.strings = list(self)

    def __missing__(self, cell: str) -> int:
        text, new_code = cell.strip(), -1 - len(self.strings)
        self[cell] = code = (
            int(text) if _NATURAL_PATTERN.fullmatch(text) else self.setdefault(normalize_name(text), new_code)
        )
        if code == new_code:
            self.strings.append(text)
        return code

    def encode_cells(self, cells: Iterable[str]) -> IntArray:
        return np.fromiter(map(self.__getitem__, cells), np.int64)

    def decode_cells(self, codes: IntArray) -> list[str]:
        return [self.strings[-1 - code] if code < 0 else str(code) for code in codes.tolist()]

    def list_strings(self, codes: IntArray) -> list[str]:
        """Return the distinct cells among `codes` that are not natural numbers."""
        return self.decode_cells(-np.flatnonzero(np.bincount(-codes[codes < 0])))

    def decode_numbers(self, codes: IntArray) -> np.ndarray:
        """Return the numeric values of `codes`, with NaN for each cell that is not a number."""
        values, strings = np.zeros(len(self.strings)), self.list_strings(codes)
        values[self.encode_cells(strings)] = [*map(parse_number, strings)]
        return np.where(codes < 0, values[np.minimum(codes, 0)], codes) if strings else codes


class Column:
    def __init__(self, cells: IntArray, interner: CellInterner) -> None:
        self.cells = cells
        # An evenly spaced sample of the cells, without blanks.
        self.sample = {*interner.decode_cells(sort_unique(cells[:: len(cells) // 1000 + 1]))} - {""}
        self.kinds = {*map(classify_cell, self.sample)}
        self.is_numeric = bool(self.kinds) and self.kinds <= NUMERIC_KINDS
        # The `T` and `Z` of ISO dates and times do not count as letters.
        self.has_words = any(re.search(r"[^\W\dTZ]", kind) for kind in self.kinds)

    @cached_property
    def is_distinct(self) -> bool:
        return all(np.diff(np.sort(self.cells[:row_count])).all() for row_count in (10_000, None))

    @cached_property
    def is_row_index(self) -> bool:
        """Whether the cells are a permutation of consecutive integers from 0 or 1."""
        cells = self.cells
        return len(cells) > 1 and self.is_distinct and cells.min() in (0, 1) and np.ptp(cells) == len(cells) - 1

    def compute_overlap(self, other: Column) -> float:
        return len(self.sample & other.sample) / max(1, len(self.sample | other.sample))


@attrs.frozen(eq=False, slots=False)
class Table:
    dialect: Dialect
    interner: CellInterner
    # The cells of all rows, concatenated, and each row's width and line number.
    cells: IntArray
    row_widths: IntArray
    line_numbers: IntArray
    # The header or counts above the rows, and the table that includes them.
    header: list[str] = attrs.Factory(list)
    header_counts: tuple[int, ...] = ()
    parent: Table | None = None
    # Whether the first row is consistent with this header split, for edge and adjacency lists. None if unclear.
    matches_first_row: bool | None = True
    _columns: dict[int, Column] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_widths)

    def __getitem__(self, i: int) -> Column:
        if i not in self._columns:
            if self.is_rectangular and i < self.width:
                cells = self.cells[i :: self.width]
            else:
                cells = np.where(
                    self.row_widths > i, self.cells.take(self.compute_row_offsets() + i, mode="clip"), BLANK_CODE
                )
            self._columns[i] = Column(cells, self.interner)
        return self._columns[i]

    @cached_property
    def width(self) -> int:
        return int(self.row_widths.max(initial=0))

    @property
    def is_rectangular(self) -> bool:
        return len(self.cells) == len(self) * self.width

    def compute_row_offsets(self) -> IntArray:
        return np.cumsum(self.row_widths, dtype=np.int64) - self.row_widths

    def get_row(self, i: int, max_cells: int | None = None) -> list[str]:
        return self.interner.decode_cells(self.cells[self.row_widths[:i].sum() :][: self.row_widths[i]][:max_cells])

    def skip_rows(self, row_count: int) -> Table:
        return Table(
            self.dialect,
            self.interner,
            self.cells[self.row_widths[:row_count].sum() :],
            self.row_widths[row_count:],
            self.line_numbers[row_count:],
        )

    def find_column(self, name: str) -> int:
        """Return the index of the column that `name` identifies, by header or by one-based number."""
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= self.width:
            return int(name) - 1
        for names in self.header, [cell.lower() for cell in self.header]:
            if name in names or name.lower() in names:
                return names.index(name if name in names else name.lower())
        name_hint = f"the names {format_excerpt(', '.join(self.header))}, or " if self.header else ""
        raise self.make_row_error(
            0, f"has no column {format_excerpt(name)}; --columns takes {name_hint}numbers from 1 to {self.width}"
        )

    def contains_any(self, cells: list[str]) -> bool:
        return any(self.interner[cell] in self.cells[:stop] for stop in (10_000, None) for cell in cells[:20] if cell)

    def has_weighted_neighbors(self, row_index: int) -> bool:
        """Whether one of the first rows has weights like the rows below it, and so is no title or header."""
        if not self.dialect.has_weighted_lists:
            return False
        line = int(self.line_numbers[row_index])
        lines = self.dialect.leading_text.split("\n", line + MAX_SAMPLE_CELLS)[line - 1 : line + MAX_SAMPLE_CELLS]
        return bool(lines) and has_weights_like(lines[0], lines[1:])

    def make_row_error(self, row_index: int | np.integer, cause: str) -> SpaceboundError:
        """Return an error at the line of row `row_index`, whose message is the row's text followed by `cause`."""
        return make_line_error(
            int(self.line_numbers[row_index]),
            f"{format_excerpt(self.dialect.separator.join(self.get_row(int(row_index), MAX_SAMPLE_CELLS)))} {cause}",
        )
