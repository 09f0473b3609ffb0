"""Detect the adjacency-list layout: one row per vertex, followed by its neighbours, as in `1 2 3` or `1: 2 3`."""

import re
from collections.abc import Iterator

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.labels import sort_unique
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.graphs.tables.endpoints import find_named_endpoints
from spacebound.inputs.graphs.tables.layout_candidate import LayoutCandidate, build_parsed_graph
from spacebound.inputs.graphs.tables.table import BLANK_CODE, FRACTION_KIND, Table
from spacebound.inputs.graphs.tables.weighted_lists import is_weighted_row


def detect_layouts(table: Table, options: ReadOptions) -> Iterator[LayoutCandidate]:
    first_column, is_requested = table[0], options.format == "adjlist"
    is_explicit = is_requested or table.dialect.has_colons or table.dialect.has_weighted_lists
    is_plausible = (
        table.width > 1 + table.is_rectangular and not find_named_endpoints(table.header) and first_column.is_distinct
    )
    if table.matches_first_row is False or not (is_explicit or (is_plausible and BLANK_CODE not in first_column.cells)):
        return
    if (is_invalid := (first_column.cells == BLANK_CODE) | (table.dialect.has_colons & (table.row_widths == 1))).any():
        raise table.make_row_error(is_invalid.argmax(), "is not a vertex and its neighbours")
    if table.dialect.has_weighted_lists:
        _check_weighted_rows(table)
    us, is_edge = np.repeat(first_column.cells, table.row_widths), table.cells != BLANK_CODE
    is_edge[table.compute_row_offsets()] = False
    vs = np.where(is_edge, table.cells, us)
    has_row = np.isin(sort_unique(vs[is_edge]), first_column.cells)
    if is_explicit:
        is_consistent = is_preferred = is_requested or first_column.is_distinct or table.dialect.has_weighted_lists
    elif not table.is_rectangular or BLANK_CODE in table.cells:
        is_consistent = 4 * int(has_row.sum()) >= 3 * len(has_row) > 0
        is_preferred = bool(has_row.all()) or not table.is_rectangular
    # A weighted edge list is rectangular too, but its weights are not all distinct vertices.
    elif has_row.all() and len(pairs := {*zip(us.tolist(), vs.tolist(), strict=True)}) == len(us):
        is_consistent, is_preferred = True, all((v, u) in pairs for u, v in pairs)
    elif table[table.width - 1].kinds <= first_column.kinds - {FRACTION_KIND}:
        is_consistent = is_preferred = False
    else:
        return
    parse_error = (
        None if is_consistent else table.make_row_error(0, "starts lists that do not give each vertex one row")
    )
    if not (is_requested or table.dialect.has_weighted_lists) and _may_alternate_with_weights(table, us, is_edge):
        hint = "if so, put each weight in parentheses, as in `2(50)`, and if not, give --format adjlist"
        raise table.make_row_error(0, f"may have a weight after each neighbour; {hint}")

    def load_lists() -> ParsedGraph:
        parsed = build_parsed_graph(table, us, vs, is_edge)
        parsed.weighted = table.dialect.has_weighted_lists
        if parsed.weighted and re.search(r"(?m)^\s*[\w.-]+\s*->", table.dialect.leading_text):
            parsed.direction = "arcs"
        return parsed

    yield LayoutCandidate("adjlist", "adjacency lists", table, load_lists, parse_error, is_preferred)


def _check_weighted_rows(table: Table) -> None:
    """Raise if a cell has punctuation, which marks a malformed row: the dialect strips only well-formed weights."""
    first_row = table.dialect.leading_text.split("\n", table.line_numbers[0])[table.line_numbers[0] - 1]
    may_be_title = not is_weighted_row(first_row) or " " in table.get_row(0, 1)[0]
    if may_be_title and not table.has_weighted_neighbors(0):
        raise table.make_row_error(0, "has no weights like the other rows; to skip it, start the line with `# `")
    for cell in table.interner.list_strings(table.cells):
        if re.search(r"[,:;|=/()\[\]]", cell):
            cell_index = np.argmax(table.cells == table.interner[cell])
            row_index = table.compute_row_offsets().searchsorted(cell_index, "right") - 1
            cause = "is not a vertex followed by `neighbour,weight` pairs like the other rows"
            raise table.make_row_error(row_index, f"{cause}; give each one weight, and write `_` for a space in a name")


def _may_alternate_with_weights(table: Table, sources: IntArray, is_edge: np.ndarray) -> bool:
    """Whether the cells after each row's vertex may alternate between a neighbour and a numeric weight."""
    degrees = np.add.reduceat(is_edge, table.compute_row_offsets(), dtype=np.int64)
    if (
        (degrees % 2).any()
        or not degrees.any()
        or (table.is_rectangular and table.width == 3 and not table.dialect.has_colons)
    ):
        return False
    cells, vertices = table.cells[is_edge], table[0].cells
    neighbors, weights = sort_unique(cells[::2]), sort_unique(cells[1::2])
    if np.isnan(table.interner.decode_numbers(weights)).any():
        return False
    # A neighbour without a row may be a sink.
    sinks = np.setdiff1d(neighbors, vertices)
    if len(sinks) > (len(neighbors) // 2 if degrees.max() > 2 else 0):
        return False
    has_duplicates = len({*zip(sources[is_edge].tolist(), cells.tolist(), strict=True)}) < len(cells)
    has_loops = bool((sources[is_edge][1::2] == cells[1::2]).any())
    unknown_count = len(np.setdiff1d(weights, np.append(vertices, sinks)))
    return has_duplicates or has_loops or unknown_count > (table.dialect.has_colons and degrees.max() == 2)
