"""Detect the rows above a table's data: titles, then a header or a line of counts. Each differs from the data rows."""

import re
from collections.abc import Iterator

import numpy as np
from attrs import evolve

from spacebound.inputs.graphs.labels import sort_unique
from spacebound.inputs.graphs.tables.dialect import SPACE
from spacebound.inputs.graphs.tables.endpoints import find_likely_endpoints, find_named_endpoints
from spacebound.inputs.graphs.tables.table import (
    BLANK_CODE,
    MAX_SAMPLE_CELLS,
    NUMERIC_KINDS,
    Column,
    Table,
    classify_cell,
)


def count_titles(table: Table, has_vertex_names: bool = True) -> int:
    """Return the number of title rows at the start of `table`.

    A title has words that occur nowhere else, and either a header below it or a length that no data row has. Unless
    `has_vertex_names`, a row without numbers above another such row is a title too.
    """
    later_rows, title_count = table.skip_rows(min(30, len(table) // 2)), 0
    for i in range(min(30, len(table) - 1)):
        row, body = table.get_row(i, MAX_SAMPLE_CELLS), table.skip_rows(i + 1)
        words = [cell for cell in row[:20] if cell and classify_cell(cell) not in NUMERIC_KINDS]
        is_table_row = row[1:] and (
            table.dialect.has_colons or (find_named_endpoints(row) and table.row_widths[i] <= body.width)
        )
        if is_table_row or not words or body.contains_any(words) or table.has_weighted_neighbors(i):
            break
        # A header may lack the cell above the row names.
        lengths = (
            later_rows.width,
            later_rows.row_widths.min(),
            max(2, later_rows.width - body[0].is_distinct),
            _count_filled_cells(later_rows),
        )
        is_above_words = not has_vertex_names and NUMERIC_KINDS.isdisjoint(
            map(classify_cell, row[:20] + body.get_row(0, 20))
        )
        if is_above_words or _count_filled_cells(table.skip_rows(i)) not in lengths or has_header_row(body):
            title_count = i + 1
        elif has_header_row(table.skip_rows(i)) is False:
            break
    return title_count


def _count_filled_cells(table: Table) -> int:
    """Return the length of the first row, without its trailing blanks."""
    return int(np.flatnonzero(table.cells[: table.row_widths[0]] != BLANK_CODE).max(initial=-1)) + 1


def enumerate_header_splits(table: Table, header: bool | None) -> Iterator[Table]:
    """Yield the interpretations of the top of `table`: as data, as counts, and as a header.

    `header` is the user's `--header` or `--no-header` option, or None.
    """
    row, separator = table.get_row(0), table.dialect.separator
    # NumPy and SNAP write the header as a comment.
    comments = [text.lstrip("#%/") for line, text in table.dialect.comments if line < table.line_numbers[0]]
    names = "".join(comments[-1:]).split(None if separator == SPACE else separator)
    if not header and len(names) == len(row) and find_named_endpoints(names) and not find_named_endpoints(row):
        yield evolve(table, header=names)
        return
    has_header = has_header_row(table) if header is None else header
    if not header:
        yield evolve(table, matches_first_row=not has_header)
    if header is False or len(table) < 2:
        return
    for row_count in range(1, min(3, len(table))):
        counts = [cell for i in range(row_count) for cell in table.get_row(i, MAX_SAMPLE_CELLS) if cell]
        if len(counts) <= 4 - row_count and all(re.fullmatch("[0-9]{1,18}", cell) for cell in counts):
            yield evolve(table.skip_rows(row_count), header_counts=tuple(map(int, counts)), parent=table)
    body = evolve(table.skip_rows(1), header=row, parent=table, matches_first_row=has_header)
    # A header one cell short lacks that of the row names, as R writes it, or else that of the weights.
    if (
        len(row) == body.width - 1 > 1
        and body.is_rectangular
        and body[0].is_distinct
        and not table.dialect.has_single_pairs
    ):
        yield evolve(body, header=["", *row])
        is_named = body[0].is_numeric and (find_named_endpoints(row) or find_likely_endpoints(row))
        if is_named or body[0].is_row_index or '"' in table.dialect.leading_text:
            return
    yield body


def has_header_row(table: Table) -> bool | None:
    """Return True if the first row cannot be data, False if it resembles the other rows, and None if unclear."""
    row, body = table.get_row(0, MAX_SAMPLE_CELLS), table.skip_rows(1)
    if len(table) and table.has_weighted_neighbors(0):
        return False
    if (endpoint_columns := find_named_endpoints(row)) and (
        row[endpoint_columns[0]].lower() in ("source", "from") or not body.contains_any(row)
    ):
        return True  # source,target
    filled_indices = [i for i in range(min(len(row), 50)) if len(body) and body[i].sample]
    row, columns = [row[i] for i in filled_indices], [body[i] for i in filled_indices]
    if not row or is_column_numbering(row):
        return bool(row) and _is_pandas_header(table, columns)
    kinds = [*map(classify_cell, row)]
    if not row[0] or (is_column_numbering(row[1:]) and kinds[0] not in NUMERIC_KINDS and columns[0].is_row_index):
        return True  # `,a,b` or `index,0,1`
    row_kinds, body_kinds = {*kinds[:2]}, {kind for column in columns[:2] for kind in column.kinds}
    if body.contains_any(row[:2]) or (row_kinds & NUMERIC_KINDS and body_kinds & NUMERIC_KINDS):
        return False  # Its cells recur below, or are numeric like the other rows.
    if kinds_above_numbers := {kind for kind, column in zip(kinds, columns, strict=True) if kind and column.is_numeric}:
        return not kinds_above_numbers <= NUMERIC_KINDS  # `weight` above 0.5
    if row_kinds <= body_kinds or len(row) < 2 or not all(row):
        return False  # `v1 v2` above `v3 v4`
    # `sender receiver` is a header, and `Hero Rival` is unclear.
    return True if find_likely_endpoints(row) and not row_kinds & NUMERIC_KINDS else None


def is_column_numbering(row: list[str]) -> bool:
    """Whether `row` is 0, 1, 2, ..., the header that pandas writes for unnamed columns."""
    return len(row) > 1 and all(cell == str(i) for i, cell in enumerate(row))


def _is_pandas_header(table: Table, columns: list[Column]) -> bool | None:
    """Whether a first row `0 1` is a pandas header, or None if unclear.

    It is an edge if the other rows hold integers too, in an order that puts this edge first.
    """
    has_integers, body = [any(map(str.isdigit, column.sample)) for column in columns], table.skip_rows(1)
    if not has_integers[0] or (table.row_widths[0] < body.row_widths.min() and columns[0].is_row_index):
        return True  # Above names, or beside pandas' row numbers.
    are_lists = not body.is_rectangular and (body.row_widths.min() < 2 or body.width > table.row_widths[0])
    if are_lists or table.dialect.comments or re.search(r"[{(\[]", table.dialect.leading_text):
        return False  # pandas writes no such file.
    us, vs = (np.concatenate(([i], columns[i].cells)) for i in (0, 1))
    first_vertices = [*dict.fromkeys(np.stack([us[:10], vs[:10]]).ravel("F").tolist())]
    is_grouped_by_source = us[1] == 0 and len(sort_unique(us)) == 1 + np.count_nonzero(np.diff(us))
    is_in_order = is_grouped_by_source or first_vertices == [*range(len(first_vertices))]
    return False if is_in_order and all(has_integers) and table.dialect.separator not in ",;" else None
