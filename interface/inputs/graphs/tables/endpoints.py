"""Find the two endpoint columns of an edge list: those that the header names, or else the first two plausible ones."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.labels import parse_integer_label
from spacebound.inputs.graphs.tables.table import BLANK_CODE, FRACTION_KIND, Column, Table
from spacebound.machine.errors import SpaceboundError

_VERTEX_NOUN_PATTERN = r"(node|vertex|n)?(id|name|label|index|idx)?s?"
_ENDPOINT_NAMES = [("source|src|origin", "target|tgt|trg|dst|dest|destination"), ("from", "to"), ("tail", "head")]
# Column name pairs that often denote endpoints, but may also be times, scores or vertex labels.
_LIKELY_ENDPOINT_NAMES = re.compile(
    r"u v|i j|x y|row col(umn)?|parent child|child parent|sender (receiver|recipient)|follower follow(ee|ed|ing)"
    r"|(ego|node|vertex|user|person|name)(id)? (alter|neighbou?r|friend|node|vertex|user|person)s?(id)?|citing cited"
    rf"|start{_VERTEX_NOUN_PATTERN} end{_VERTEX_NOUN_PATTERN}|(?P<a>.*)(1|a|one|x) (?P=a)(2|b|two|y)|(?P<b>.*)0 (?P=b)1"
)
_ROW_LABEL_NAMES = re.compile(r"|index|unnamed[0-9]+|level0|x|rowid|rownames?")
_INDEX_NAMES = {"", "i", "id", "idx", "index", "no", "nr", "pos", "position", "row", "unnamed0"}
_NON_ENDPOINT_NAMES = re.compile(
    r"edge|(edge|row)(id|no|nr|number)|.*(weight|time|timestamp|date|year)|type|count|label|tie"
)
ARROWS = {"->", "=>", "-->"}
MISSING_VALUE = re.compile(r"(?i)#?n/?a|nan|null|none|-|\?|\\n")
_TOTAL_LABEL = re.compile(r"(?i)(grand )?totals?:?")
_QUOTING_HINT, _COMPOUND_CELL_CAUSE = "a name that holds the separator needs quotes", "more than a name"
# A list in one cell, or a fragment of a bracketed expression.
_COMPOUND_CELL = re.compile(r"\[.*|\([^)]*|[^(]*\)|\d+((,\d{1,2}|, \d+|[; |]+\d+))+")


def normalize_header(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell[:100].lower())


def is_index_name(name: str) -> bool:
    """Whether a column of this `name` may number the rows."""
    return normalize_header(name) in _INDEX_NAMES


def find_named_endpoints(header: list[str]) -> tuple[int, int] | None:
    keys = {i: normalize_header(cell) for i, cell in enumerate(header[:200]) if not cell.isdigit()}
    for name_patterns in _ENDPOINT_NAMES:
        matching_columns = [
            [i for i in keys if re.fullmatch(f"{_VERTEX_NOUN_PATTERN}({pattern}){_VERTEX_NOUN_PATTERN}", keys[i])]
            for pattern in name_patterns
        ]
        if all(matching_columns):
            return matching_columns[0][0], matching_columns[1][0]
    return None


def find_likely_endpoints(header: list[str]) -> tuple[int, int] | None:
    pairs = combinations(enumerate(map(normalize_header, header[:20])), 2)
    return next(
        ((i, j) for (i, first), (j, second) in pairs if _LIKELY_ENDPOINT_NAMES.fullmatch(f"{first} {second}")), None
    )


def list_endpoint_candidates(table: Table) -> list[tuple[int, int]]:
    """Return the candidate column pairs: the one that the header names, or else the first ones after any row labels."""
    if endpoint_columns := find_named_endpoints(table.header):
        return [endpoint_columns]
    i, last_start = 0, table.width - 2
    while i < last_start and (
        not table[i].sample or (_ROW_LABEL_NAMES.fullmatch(_get_column_name(table, i)) and table[i].is_distinct)
    ):
        i += 1
    if i < last_start and table[i + 1].sample <= {*ARROWS, "--", "-", "<->"}:
        return [(i, i + 2)]
    is_numbered = i < last_start and table[i].is_row_index
    if (likely_columns := find_likely_endpoints(table.header)) and likely_columns[0] >= i:
        return [likely_columns] if is_numbered else [(i, i + 1), likely_columns]
    return [(i, i + 1), (i + 1, i + 2)] if is_numbered else [(i, i + 1)]


def find_layout_errors(table: Table, endpoint_columns: tuple[int, int]) -> Iterator[SpaceboundError]:
    """Yield an error for each sign that `endpoint_columns` do not hold edges. `--columns` bypasses these checks."""
    first, second = (table[i] for i in endpoint_columns)
    if not (table.is_rectangular or _omits_only_weights(table)):
        modal_width = np.bincount(table.row_widths[::-1][:1000]).argmax()
        yield table.make_row_error(
            np.argmax(table.row_widths != modal_width),
            f"is no edge of {modal_width} cells like the rest; {_QUOTING_HINT}",
        )
    if (
        table.width > 2
        and not first.compute_overlap(second)
        and (FRACTION_KIND in first.kinds) != (FRACTION_KIND in second.kinds)
    ):
        yield table.make_row_error(0, "has a fraction where a vertex should be")
    if not find_named_endpoints(table.header) or table.width > len(table.header):
        if any(_NON_ENDPOINT_NAMES.fullmatch(_get_column_name(table, i)) for i in endpoint_columns):
            yield table.make_row_error(0, "does not start with two vertices, by the header's words")
        if _resemble_matrix_entries(table, first, second):
            yield table.make_row_error(0, "looks like a word, an array or a row of a matrix, and not like an edge")
        for i in range(min(table.width, 20)):
            if i not in endpoint_columns and _resembles_vertex_column(table, i, first, second):
                yield table.make_row_error(0, f"may have a vertex in column {i + 1}; {_QUOTING_HINT}")
    for label, cause in _find_invalid_labels(table, first.cells, second.cells):
        if f'"{label}"' not in table.dialect.leading_text or cause == _COMPOUND_CELL_CAUSE:
            has_label = np.isin([first.cells, second.cells], table.interner[label]).any(axis=0)
            yield table.make_row_error(has_label.argmax(), f"may hold {cause}")


def _get_column_name(table: Table, column: int) -> str:
    return normalize_header(table.header[column]) if column < len(table.header) else "none"


def _omits_only_weights(table: Table) -> bool:
    """Whether short rows lack only a weight, or columns that the header names.

    Without a header, rows with distinct first cells do not qualify: they may be adjacency lists.
    """
    is_truncated = not table.dialect.reader.ends_in_newline and table.row_widths[-1] < table.row_widths[:-1].min()
    has_weights = table.width == 3 and table[2].is_numeric and table[0].compute_overlap(table[1]) > 0
    # If the first row alone differs, it may hold counts.
    has_weights = has_weights and bool(np.ptp(table.row_widths[1:]))
    return not is_truncated and (table.width <= len(table.header) or (has_weights and not table[0].is_distinct))


def _resemble_matrix_entries(table: Table, first: Column, second: Column) -> bool:
    """Whether the columns `first` and `second` of a wider table resemble matrix entries rather than vertices.

    The signs are: at most two values, fractions, frequent zeros, numbers after a row name, or long rows.
    """
    width = sum(bool(table[i].sample) for i in range(min(table.width, 20)))
    return width > 2 and (
        len(first.sample | second.sample) <= 2
        or (FRACTION_KIND in first.kinds & second.kinds and not first.compute_overlap(second))
        or all(3 * np.count_nonzero(column.cells == 0) > len(table) + 2 for column in (first, second))
        or (first is table[1] and first.is_numeric and table[0].has_words)
        or (width > max(4, len(table)) and not table.header)
    )


def _resembles_vertex_column(table: Table, i: int, first: Column, second: Column) -> bool:
    column, endpoint_overlap = table[i], first.compute_overlap(second)
    if column.has_words:  # Red Oak Elm
        return column.compute_overlap(first) + column.compute_overlap(second) > 0 or not (
            table.header or endpoint_overlap
        )
    if any(
        endpoint_column.has_words and len(endpoint_column.sample) < min(4, len(column.sample))
        for endpoint_column in (first, second)
    ):  # 7 likes 8
        return bool(column.kinds & (first.kinds | second.kinds))
    # Without a header, a row-index column yields its own candidate, and this check must not favour either one.
    is_comparable = i > 1 and len(column.sample) > 2 and (bool(table.header) or not table[0].is_row_index)
    return is_comparable and column.compute_overlap(table[i - 1]) > max(1 / 4, 2 * endpoint_overlap)


def _find_invalid_labels(table: Table, us: IntArray, vs: IntArray) -> Iterator[tuple[str, str]]:
    """Yield (label, cause) for cells that must not become vertices. Quoting a cell permits it, unless it is a list."""
    labels = table.interner.list_strings(np.append(us[us < BLANK_CODE], vs[vs < BLANK_CODE]))
    names = [label for label in labels if label[0].isalpha() or parse_integer_label(label) is None]
    sample = names[-1000:]
    list_cells = [
        name for name in sample if (cells := re.split("[,;| ]+", name))[1:] and {*cells} <= table.interner.keys()
    ]
    for name in [*filter(_COMPOUND_CELL.fullmatch, sample), *(list_cells if 4 * len(list_cells) > len(sample) else [])]:
        yield name, _COMPOUND_CELL_CAUSE
    for name in names if all(map(MISSING_VALUE.fullmatch, names)) else {"NA", "#N/A"}.intersection(names):
        yield name, "a missing value; for a vertex without edges, leave the cell empty"
    if 0 < len(names) < 3 < len(table) and np.isin([us, vs], table.interner.encode_cells(names)).any(axis=0).sum() == 1:
        yield names[0], "a comment among the numbers; if so, start it with `# `"
    last_label = table.interner.decode_cells(us[-1:])[0]
    if _TOTAL_LABEL.fullmatch(last_label) and us[-1] not in np.append(us[:-1], vs):
        yield last_label, "a total; if so, start it with `# `"
