"""Detect the adjacency-matrix layout: one row per vertex, with optional row and column names."""

import re
from collections.abc import Iterator

import attrs
import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.graphs.tables.endpoints import find_named_endpoints, normalize_header
from spacebound.inputs.graphs.tables.layout_candidate import LayoutCandidate
from spacebound.inputs.graphs.tables.table import BLANK_CODE, NUMERIC_KINDS, Table, classify_cell
from spacebound.machine.errors import SpaceboundError


def detect_layouts(table: Table, options: ReadOptions) -> Iterator[LayoutCandidate]:
    n, is_requested = len(table), options.format == "matrix"
    is_near_square = table.width < 2 * n + 2 < 4 * table.width and (
        n > 2 or {*map(classify_cell, table.header[:3])} - NUMERIC_KINDS
    )
    has_lists = table.dialect.has_colons or table.dialect.has_single_pairs
    if not is_requested and (not is_near_square or n < 2 or find_named_endpoints(table.header) or has_lists):
        return
    try:
        grid, names, is_named = _extract_square_grid(table)
        parsed = attrs.evolve(_parse_entries(table, grid, bool(names) or is_requested), vertex_names=names or None)
    except SpaceboundError:
        sample = table.cells[:1000]
        # Report the error only if a matrix was requested or the table resembles one.
        if is_requested or (
            table.width > 3 and np.mean((table.interner.decode_numbers(sample) == 0) | (sample == BLANK_CODE)) > 1 / 4
        ):
            raise
        return
    bits, vs = np.asarray(parsed.entries), np.arange(n)
    has_zero_diagonal = not (bits[vs, vs >> 6] & bit_matrix.compute_column_masks(vs)).any()
    has_zeros = n * n - bit_matrix.count_bits(bits) >= n
    # A short weighted edge list may be square too, but rarely has two of these properties.
    evidence_count = is_named + has_zero_diagonal + (has_zeros and bit_matrix.is_symmetric(bits)) + (n > 3)
    is_preferred = is_requested or evidence_count >= 2 or (n > 2 and not parsed.weighted)
    is_consistent = is_preferred or is_named or has_zero_diagonal or n > 4 or (has_zeros and n > 2)
    parse_error = (
        None if is_consistent else table.make_row_error(0, "starts a small square of numbers that is not like a matrix")
    )
    yield LayoutCandidate(
        "matrix", "a matrix", table, lambda: attrs.evolve(parsed, entries=bits.copy()), parse_error, is_preferred
    )


def _extract_square_grid(table: Table) -> tuple[bit_matrix.IntArray, list[str], bool]:
    """Return the entries, the vertex names if any, and whether both the rows and the columns are named."""
    n, start, stop, header, full_table = len(table), 0, table.width, table.header, table.parent or table
    while stop > n and not table[stop - 1].sample and not any(header[stop - 1 :]):
        stop -= 1
    while stop - start > n and not table[start].sample:
        start += 1
    if (is_short := table.row_widths < stop).any():
        raise table.make_row_error(is_short.argmax(), f"has fewer than the {stop:,} cells of the matrix's longest row")
    if (
        (width := stop - start) not in (n, n + 1)
        or (width > n and not table[start].is_distinct)
        or not table.is_rectangular
    ):
        raise table.make_row_error(n - 1, f"ends a matrix of {n:,} rows and {width:,} columns, which is not square")
    grid = table.cells.reshape(n, -1)[:, stop - n : stop]
    row_names, column_names = table.interner.decode_cells(table[start].cells) if width > n else [], header[:stop][-n:]
    if "" in row_names or (header and (len({*column_names} - {""}) < n or any(header[stop:]))):
        raise full_table.make_row_error(0, "does not give each vertex of the matrix a distinct name")
    last_name = normalize_header((row_names or column_names or [""])[-1])
    if re.fullmatch("(grand)?total|sum|all", last_name) and grid[-1, -1] not in (0, BLANK_CODE):
        raise table.make_row_error(n - 1, "holds totals; remove that row and its column")
    if row_names != column_names and {*row_names} == {*column_names}:
        grid, column_names = grid[:, np.argsort(column_names)[np.argsort(np.argsort(row_names))]], row_names
    # R renames the column `Ann Lee` to `Ann.Lee`, and `7` to `X7`.
    if (
        row_names
        and column_names
        and all(
            normalize_header(column_name) in (normalize_header(row_name), f"x{normalize_header(row_name)}")
            for row_name, column_name in zip(row_names, column_names, strict=True)
        )
    ):
        # An edge list with numbered rows and columns also has matching names, but has a number in the corner.
        return grid, row_names, not {*map(classify_cell, header[:-n])} & NUMERIC_KINDS
    default_names = [
        [f"{prefix}{i + base}" for i in range(len(column_names))] for prefix in ("v", "x", "") for base in (0, 1)
    ]
    if not column_names or [*map(normalize_header, column_names)] in default_names[: 6 if row_names else 4]:
        return grid, row_names, False
    if not row_names or row_names in default_names:
        return grid, column_names, False
    raise full_table.make_row_error(
        0, "names other vertices than the rows do; a matrix has the same names on both sides"
    )


def _parse_entries(table: Table, grid: bit_matrix.IntArray, allows_missing: bool) -> ParsedGraph:
    """Pack `grid` into a bit matrix. If `allows_missing`, a blank cell is 0 and the diagonal may hold any text."""
    parsed = ParsedGraph(n := len(grid), bits := bit_matrix.allocate_matrix(n), direction="matrix")
    for start, stop in bit_matrix.split_row_ranges(n, 2**17):
        values = table.interner.decode_numbers(cells := grid[start:stop])
        if values is not cells:
            is_missing = ((cells == BLANK_CODE) | np.eye(stop - start, n, start, np.bool_)) & allows_missing
            if (is_invalid := (np.isnan(values) & ~is_missing).any(axis=1)).any():
                raise table.make_row_error(
                    start + is_invalid.argmax(), "has a cell that is no number; write 0 for no edge"
                )
        bit_matrix.store_rows(bits, start, is_set := np.abs(values) > 0)
        parsed.weighted |= bool((is_set & (values != 1)).any())
    return parsed
