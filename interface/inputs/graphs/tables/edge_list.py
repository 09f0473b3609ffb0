"""Detect the edge-list layout: one row per edge, or per vertex pair with an indicator column that is 0 for no edge."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from string import digits

import numpy as np

from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.formats.text import format_excerpt, make_line_error
from spacebound.inputs.graphs.labels import sort_unique
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.graphs.tables.endpoints import (
    ARROWS,
    MISSING_VALUE,
    find_layout_errors,
    find_named_endpoints,
    list_endpoint_candidates,
)
from spacebound.inputs.graphs.tables.layout_candidate import LayoutCandidate, OptionalParseError, build_parsed_graph
from spacebound.inputs.graphs.tables.table import BLANK_CODE, Table, parse_number

_KONECT_HEADER = re.compile(
    r"\s*% *(sym|asym|bip)\s+\w*(?:weighted|positive|signed|dynamic).*\n(?:% *\d+ +(\d{1,9}) +\d+)?"
)


def detect_layouts(table: Table, options: ReadOptions) -> Iterator[LayoutCandidate]:
    if (
        table.matches_first_row is False
        or table.dialect.has_weighted_lists
        or (table.dialect.has_colons and not options.columns)
    ):
        return
    if options.columns or _KONECT_HEADER.match(table.dialect.leading_text):
        yield _make_layout(table, tuple(table.find_column(name) for name in options.columns or "12"))
        return
    # If the first row may be either a header or an edge, check the whole table, so both splits get the same errors.
    checked_table = table if table.matches_first_row else table.parent or table
    errors_by_columns = {
        endpoint_columns: next(find_layout_errors(checked_table, endpoint_columns), None)
        for endpoint_columns in list_endpoint_candidates(table)
    }
    if (parse_error := next(filter(None, errors_by_columns.values()), None)) and not find_named_endpoints(table.header):
        errors_by_columns |= {
            endpoint_columns: parse_error
            for endpoint_columns in combinations(range(min(table.width, 4)), 2)
            if endpoint_columns not in errors_by_columns
        }
    for endpoint_columns, parse_error in errors_by_columns.items():
        yield from (
            _make_layout(table, (*endpoint_columns, indicator_column), parse_error, is_preferred)
            for indicator_column, is_preferred in _find_indicator_columns(table, endpoint_columns)
        )
        yield _make_layout(table, endpoint_columns, parse_error)


def _make_layout(
    table: Table, columns: tuple[int, ...], parse_error: OptionalParseError = None, is_preferred: bool = False
) -> LayoutCandidate:
    names = [
        format_excerpt(table.header[i]) if "".join(table.header[i : i + 1]).strip(digits) else i + 1 for i in columns
    ]
    template = "edges in columns {} and {}" + (", where column {} is not 0" if columns[2:] else "")
    description, parse_graph = template.format(*names), partial(_parse_edge_list, table, columns)
    return LayoutCandidate("edgelist", description, table, parse_graph, parse_error, is_preferred, columns)


def _find_indicator_columns(table: Table, endpoint_columns: tuple[int, int]) -> Iterator[tuple[int, bool]]:
    """Yield (column index, is_preferred) for each column in which a zero may mean no edge.

    That applies if every vertex pair has a row, or if the only extra numeric column is binary.
    """
    extra_columns = [i for i in range(min(table.width, 20)) if i not in endpoint_columns and table[i].is_numeric]
    extra_columns = [
        i for i in extra_columns if not (table[i].is_row_index or (i < min(endpoint_columns) and table[i].is_distinct))
    ]
    extra_columns = [i for i in extra_columns if "".join(table.header[i : i + 1]).lower() != "directed"]
    for i in (i for i in extra_columns if table[i].cells.min() <= 0):
        values = table.interner.decode_numbers(table[i].cells)
        zero_count, missing_count, one_count = map(np.count_nonzero, (values == 0, np.isnan(values), values == 1))
        is_binary = zero_count > 0 and zero_count + missing_count + one_count == len(table)
        if (zero_count or missing_count) and _has_all_pairs(table, endpoint_columns):
            yield i, bool(zero_count > 1 or is_binary)
        elif is_binary and len(extra_columns) == 1:
            yield i, False


def _has_all_pairs(table: Table, endpoint_columns: tuple[int, int]) -> bool:
    us, vs = (table[i].cells for i in endpoint_columns)
    sources, targets = sort_unique(us), sort_unique(vs)
    n, side_sizes = len(sort_unique(np.append(sources, targets))), (len(sources), len(targets))
    is_bipartite = min(side_sizes) > 1 and sum(side_sizes) == n and len(table) == side_sizes[0] * side_sizes[1]
    is_square = n > 2 and len(table) in (n * n, n * n - n, n * (n + 1) // 2, n * (n - 1) // 2)
    return (is_bipartite or is_square) and len({*zip(us.tolist(), vs.tolist(), strict=True)}) == len(us)


def _find_arc_rows(table: Table) -> np.ndarray:
    """Return a mask of the rows not marked undirected by a column like Gephi's `Type`; empty if none is directed."""
    for index, name in enumerate(table.header[: table.width]):
        if name.lower() not in ("type", "direction", "directed"):
            continue
        cells = table[index].cells
        texts = ["0", "1", *table.interner.list_strings(cells)]
        arc_values, edge_values = {"directed"}, {"undirected", "mutual"}
        if name.lower() == "directed":
            arc_values, edge_values = arc_values | {"true", "yes", "1"}, edge_values | {"false", "no", "0"}
        if np.isin(cells, table.interner.encode_cells(text for text in texts if text.lower() in arc_values)).any():
            return ~np.isin(cells, table.interner.encode_cells(text for text in texts if text.lower() in edge_values))
    return np.zeros(0, np.bool_)


def _parse_edge_list(table: Table, columns: tuple[int, ...]) -> ParsedGraph:
    interner, konect, notes = table.interner, _KONECT_HEADER.match(table.dialect.leading_text), []
    us, vs, *indicators = (table[i].cells for i in columns)
    if (is_invalid := (us == BLANK_CODE) | (table.row_widths <= max(columns[:2]))).any():
        raise table.make_row_error(is_invalid.argmax(), "is no edge: an edge needs two vertices")
    for line_number, text in table.dialect.comments if us.min() < 0 else ():
        cells = text.split(table.dialect.separator)
        first_row_line = (table.parent or table).line_numbers[0]
        is_among_rows = line_number > first_row_line or any(cell in interner for cell in cells[:2])
        if len(cells) == table.width and re.match(r"(#|%|//)[^\W\d]", text) and is_among_rows:
            hint = "quote the name, or put a space after `#`"
            raise make_line_error(line_number, f"{format_excerpt(text)} may be a comment or an edge; {hint}")
    is_edge, vs = vs != BLANK_CODE, np.where(vs == BLANK_CODE, us, vs)
    for indicator in indicators:
        for token in interner.list_strings(indicator):
            if token and parse_number(token) is None and not MISSING_VALUE.fullmatch(token):
                cause = f"has no number in column {columns[2] + 1}"
                raise table.make_row_error(np.argmax(indicator == interner[token]), cause)
        is_edge &= np.abs(interner.decode_numbers(indicator)) > 0
    if konect and konect[1] == "bip" and us.min() > 0 < vs.min():
        vs = vs + np.int64(first_side_size := max(int(konect[2] or 0), int(us.max())))
        notes.append(f"The file is bipartite, so the second side's numbers follow on from {first_side_size:,}.")
    is_arc = _find_arc_rows(table)
    has_arcs = is_arc.any()
    if has_arcs and (is_undirected := ~is_arc).any():
        us, vs = np.append(us, vs[is_undirected]), np.append(vs, us[is_undirected])
        is_edge = np.append(is_edge, is_edge[is_undirected])
    parsed = build_parsed_graph(table, us, vs, is_edge)
    extra_columns = [table[i] for i in range(min(columns), min(table.width, 50)) if i not in columns[:2]]
    parsed.weighted = "{'weight'" in table.dialect.leading_text or any(
        column.is_numeric and column.sample - {"0", "1"} for column in extra_columns
    )
    parsed.notes += notes
    if has_arcs or (extra_columns and set() < extra_columns[0].sample <= ARROWS):
        parsed.direction = "arcs"
    elif indicators and len(us) in (parsed.n**2, parsed.n**2 - parsed.n):
        parsed.direction = "matrix"
    return parsed
