"""A candidate interpretation of a table as a graph, and the helpers that all layouts share."""

from collections.abc import Callable

import attrs
import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph
from spacebound.inputs.graphs.formats.text import format_excerpt
from spacebound.inputs.graphs.labels import find_confusable_names, order_by_appearance, order_integers
from spacebound.inputs.graphs.tables.table import Table
from spacebound.machine.errors import SpaceboundError

type OptionalParseError = SpaceboundError | None
_BLOCK_SIZE = 2**16


@attrs.frozen(eq=False)
class LayoutCandidate:
    format: str
    description: str
    table: Table
    parse_graph: Callable[[], ParsedGraph]
    # Why the table is inconsistent with this layout. Only an explicit option selects such a layout.
    parse_error: OptionalParseError = None
    # Whether it explains a pattern that would be a coincidence in any other layout.
    is_preferred: bool = False
    # For an edge list: the zero-based indices of the endpoint columns and of any indicator column.
    columns: tuple[int, ...] = ()


def format_flags(table: Table, columns: tuple[int, ...], format: str | None) -> str:
    """Return the command-line options that select `columns` of `table`, or else `format`."""
    layout = f"--columns {','.join(str(i + 1) for i in columns)} " if columns else f"--format {format} " * bool(format)
    return layout + ("--header" if table.parent else "--no-header")


def describe_header(table: Table) -> str:
    if table.parent:
        return f"with {'counts' if table.header_counts else 'a header'} on line {table.parent.line_numbers[0]}"
    return f"with {'the header in a comment' if table.header else 'no header'}"


def build_parsed_graph(table: Table, us: IntArray, vs: IntArray, is_edge: np.ndarray) -> ParsedGraph:
    """Build a graph whose vertices are the cells of `us` and `vs`, and whose edges are the pairs where `is_edge`."""
    codes, endpoints = order_integers(us, vs)
    parsed = ParsedGraph(len(codes), (), codes)
    if codes[0] < 0:
        parsed.vertex_names = table.interner.decode_cells(codes[order_by_appearance(endpoints, len(codes))])
        if similar := next(find_confusable_names(parsed.vertex_names), None):
            parsed.notes.append(
                f"Kept {format_excerpt(similar[0])} and {format_excerpt(similar[1])} as different vertices."
            )
    endpoints = endpoints if is_edge.all() else endpoints[:, is_edge]
    parsed.entries = [
        EdgeBlock(*endpoints[:, start : start + _BLOCK_SIZE]) for start in range(0, endpoints.shape[1], _BLOCK_SIZE)
    ]
    return parsed
