"""Read a table as a graph: collect the candidates of every layout, and choose one with `select_candidate`."""

import sys
from functools import partial
from typing import BinaryIO

import attrs
import numpy as np

from spacebound.inputs.graphs import iterators
from spacebound.inputs.graphs.builder import ParsedGraph, build_graph
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.graphs.tables import adjacency_lists, adjacency_matrix, edge_list, headers
from spacebound.inputs.graphs.tables.counts import apply_counts
from spacebound.inputs.graphs.tables.layout_candidate import LayoutCandidate, describe_header, format_flags
from spacebound.inputs.graphs.tables.selection import Candidate, select_candidate
from spacebound.inputs.graphs.tables.table import CellInterner, Table
from spacebound.inputs.graphs.tables.tokenizer import TableTokenizer
from spacebound.machine.errors import SpaceboundError
from spacebound.text import format_quantity

_LAYOUT_DETECTORS = {
    "matrix": adjacency_matrix.detect_layouts,
    "edgelist": edge_list.detect_layouts,
    "adjlist": adjacency_lists.detect_layouts,
}


def read_graph_table(stream: BinaryIO, options: ReadOptions) -> tuple[ParsedGraph, str]:
    """Return the parsed graph and its format name. The formats `csv` and `tsv` do not constrain the layout."""
    tokenizer = TableTokenizer(stream, CellInterner(), is_graph=True)
    table = tokenizer.first_rows.skip_rows(title_count := headers.count_titles(tokenizer.first_rows))
    layouts, parse_errors = _collect_layouts(table, options)
    last_vertex_column = max((max(layout.columns[:2], default=sys.maxsize) for layout in layouts), default=sys.maxsize)
    if len(full_table := tokenizer.read_all_rows(last_vertex_column)) > len(tokenizer.first_rows):
        table = full_table.skip_rows(title_count := headers.count_titles(full_table))
        layouts, parse_errors = _collect_layouts(table, options)
    if table.dialect.has_single_pairs and not (options.columns or options.format in _LAYOUT_DETECTORS):
        error = table.make_row_error(
            len(table) - 1, "may be a vertex with a neighbour and a weight, or with two neighbours"
        )
        layouts, parse_errors = [attrs.evolve(layout, parse_error=error) for layout in layouts], [error]
    parse_errors += [layout.parse_error for layout in layouts if layout.parse_error]
    candidates = {_make_candidate(layout): layout for layout in layouts}
    selected = select_candidate(
        list(candidates),
        summarize=partial(_summarize_graph, options),
        ambiguity_error=lambda: table.make_row_error(0, "starts a table that can be read in more than one way"),
        no_fit_error=lambda: (
            parse_errors[0] if parse_errors else table.make_row_error(0, "starts no edges, adjacency lists or matrix")
        ),
        are_equal=partial(_are_same_graph, options),
    )
    selected_layout = candidates[selected]
    parsed, title_note = selected.load(), f", below {format_quantity(title_count, 'title line')}" if title_count else ""
    parsed.notes.insert(0, f"Read as {selected.description}{title_note}.")
    if selected_layout.columns and (options.format == "tsv" or not table.dialect.separator.isspace()):
        return parsed, "tsv" if options.format == "tsv" else "csv"
    return parsed, selected_layout.format


def _collect_layouts(full_table: Table, options: ReadOptions) -> tuple[list[LayoutCandidate], list[SpaceboundError]]:
    """Return the candidate layouts of `full_table`, and the errors of the detectors that rejected it."""
    requested_format = "edgelist" if options.columns else options.format
    if full_table.dialect.has_weighted_lists and requested_format not in _LAYOUT_DETECTORS:
        requested_format = "adjlist"
    layouts, parse_errors = list[LayoutCandidate](), list[SpaceboundError]()
    for table in headers.enumerate_header_splits(full_table, options.header):
        for name in [requested_format] if requested_format in _LAYOUT_DETECTORS else _LAYOUT_DETECTORS:
            try:
                detected = _LAYOUT_DETECTORS[name](table, options)
                layouts += filter(None, map(apply_counts, detected)) if table.header_counts else detected
            except SpaceboundError as parse_error:
                if table.matches_first_row is not False and not table.header_counts:
                    parse_errors.append(parse_error)
    # With `--header`, matching counts take precedence over a plain header.
    if options.header:
        layouts = [layout for layout in layouts if not (layout.table.header_counts and layout.parse_error)]
        layouts = [layout for layout in layouts if layout.table.header_counts] or layouts
    return layouts, parse_errors


def _make_candidate(layout: LayoutCandidate) -> Candidate[ParsedGraph]:
    table = layout.table
    description = f"{layout.description}, {describe_header(table)}"
    starts_with_data = not (table.parent or table.dialect.comments)
    if starts_with_data and layout.columns == (0, 1) and headers.is_column_numbering(table.get_row(0)):
        description += f": line {table.line_numbers[0]} is the edge 0-1, not column numbers"

    def load_graph() -> ParsedGraph:
        parsed, heading = layout.parse_graph(), table.dialect.leading_text.split("\n", table.line_numbers[0] - 1)[:-1]
        return attrs.evolve(parsed, heading="\n".join(heading))

    flags = format_flags(table, layout.columns, layout.format)
    return Candidate(description, flags, load_graph, layout.parse_error, layout.is_preferred)


def _are_same_graph(
    options: ReadOptions, first_candidate: Candidate[ParsedGraph], second_candidate: Candidate[ParsedGraph]
) -> bool:
    first, second = (
        build_graph(candidate.load(), "table", options.directed) for candidate in (first_candidate, second_candidate)
    )
    may_be_equal = first.edges == second.edges and list(first.labels) == list(second.labels)
    return may_be_equal and all(
        map(
            np.array_equal,
            iterators.iterate_entries(first.input),
            iterators.iterate_entries(second.input),
            strict=False,
        )
    )


def _summarize_graph(options: ReadOptions, candidate: Candidate[ParsedGraph]) -> str:
    graph = build_graph(candidate.load(), "table", options.directed)
    return f"{format_quantity(graph.n, 'vertex', 'vertices')}, {format_quantity(graph.edges, 'edge')}"
