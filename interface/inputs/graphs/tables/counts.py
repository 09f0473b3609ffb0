"""Match a line of counts against the rows below it: `n`, `m`, `n m`, `m n`, `n n m`, or `n m` and one more number."""

import attrs
import numpy as np

from spacebound.inputs.graphs.builder import EdgeBlock
from spacebound.inputs.graphs.tables.layout_candidate import LayoutCandidate
from spacebound.inputs.graphs.tables.table import BLANK_CODE

_MAX_EDGE_COUNT_ERROR = 2


def _match_counts_approximately(layout: LayoutCandidate, vertex_count: int, edge_count: int) -> bool:
    """Whether `layout` has at least 3 rows, `vertex_count` vertices and about `edge_count` edges.

    `edge_count` must not occur as a cell of the table.
    """
    row_count = len(layout.table)
    error = abs(edge_count - row_count)
    if row_count < 3 or error > (_MAX_EDGE_COUNT_ERROR if edge_count > vertex_count + 1 else 0):
        return False
    return not layout.table.contains_any([str(edge_count)]) and layout.parse_graph().n == vertex_count


def apply_counts(layout: LayoutCandidate) -> LayoutCandidate | None:
    """Return `layout` with the vertices that its table's counts declare, or None if the counts do not match."""
    table, counts = layout.table, layout.table.header_counts
    pair_count = len(table) if layout.columns else np.count_nonzero(table.cells != BLANK_CODE) - len(table)
    # The line of counts is not an edge if it differs from the rows in width or type.
    differs_in_width = table.is_rectangular and (table.parent or table).row_widths[0] != table.width
    differs_from_rows = differs_in_width or not table[0].is_numeric
    n, *m = counts[1:] if len(counts) == 3 and counts[0] == counts[1] else counts[: 2 if differs_from_rows else 3]
    is_matching = m in ([], [pair_count], [pair_count / 2]) or (layout.format == "matrix" and len(m) == 1)
    if not is_matching and layout.columns and len(m) == 1:
        is_possible = _match_counts_approximately(layout, n, m[0]) or _match_counts_approximately(layout, m[0], n)
        if is_possible or not (differs_from_rows and table.width > 2):
            return layout if is_possible else None
        return attrs.evolve(
            layout, parse_error=(table.parent or table).make_row_error(0, "holds counts that do not match")
        )
    if not is_matching or not (layout.columns or n == len(table)):
        return None
    # Nor is it an edge if `m` exceeds every vertex number.
    preferred = attrs.evolve(layout, is_preferred=layout.is_preferred or m > [n] or differs_from_rows)
    if not m and n == len(table):
        return preferred
    if (parsed := layout.parse_graph()).vertex_names or parsed.labels is None:
        return preferred if parsed.n == n else None
    base, labels = min(int(parsed.labels[0]), 1), np.asarray(parsed.labels)
    if labels[-1] < n + base:
        blocks = [
            EdgeBlock(labels.take(block.sources) - base, labels.take(block.targets) - base) for block in parsed.entries
        ]
        parsed = attrs.evolve(parsed, n=n, entries=blocks, labels=range(base, n + base))
        return attrs.evolve(preferred, parse_graph=lambda: parsed)
    # The labels are sparse, so n can only be compared with their number. Any surplus are vertices without a label.
    is_separate = differs_from_rows or not np.isin([n, *m], labels).any()
    if parsed.n == n and is_separate:
        return preferred
    if parsed.n > n or not (differs_from_rows or pair_count > 2):
        return None
    return layout if parsed.n == n or (m and (is_separate or m[0] not in labels)) else None
