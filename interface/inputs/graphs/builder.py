"""Build a `Graph` from a `ParsedGraph`, with the same normalization for every source.

Labels, declared vertices and a declared direction are preserved. Duplicate edges are merged, self-loops are dropped,
and weights are ignored. `Graph.notes` reports each change.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import attrs
import numpy as np

from spacebound.inputs.graphs import bit_matrix, iterators
from spacebound.inputs.graphs.bit_matrix import IntArray, WordArray
from spacebound.inputs.graphs.graph import AmbiguousDirection, Graph, Labels
from spacebound.inputs.graphs.headings import parse_direction
from spacebound.inputs.graphs.labels import order_names
from spacebound.inputs.graphs.limits import check_graph_size, check_memory, should_use_matrix
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, GraphInput
from spacebound.text import format_quantity

# "unclear": a heading has no clear declaration. "matrix": arcs, unless the matrix is symmetric or triangular.
type Direction = Literal["unspecified", "arcs", "edges", "unclear", "matrix"]

_AMBIGUITY_CAUSES: dict[Direction, str] = {
    "matrix": "the matrix is triangular",
    "unclear": "the heading mentions a direction but does not clearly declare one",
}


@attrs.frozen(eq=False)
class EdgeBlock:
    """A batch of the pairs that a source lists, as zero-based vertex indices."""

    sources: IntArray
    targets: IntArray
    # Whether the source declares these pairs undirected.
    undirected: bool = False


@attrs.define(eq=False)
class ParsedGraph:
    """The output of a reader. If `entries` is lazy, consuming it may update other fields, such as `notes`."""

    n: int
    entries: Iterable[EdgeBlock] | WordArray
    labels: Labels | None = None
    # An alternative to `labels`: each vertex's name in the file, before `order_names` is applied.
    vertex_names: Sequence[str] | None = None
    # The direction that the source declares for the blocks that are not marked `undirected`.
    direction: Direction = "unspecified"
    # The comments and titles above the data, which may declare a direction.
    heading: str = ""
    # For a bit matrix: whether it stores each edge once, in one triangle.
    is_half_matrix: bool = False
    weighted: bool = False
    stored_zero_count: int = 0
    notes: list[str] = attrs.Factory(list)


@attrs.define
class _EdgeStatistics:
    self_loop_count: int = 0
    listed_pair_count: int = 0  # pairs that are not loops
    arc_count: int = 0  # distinct ordered pairs among them
    directed: bool = False
    has_arcs: bool = False
    # Whether a matrix has entries on that side of its diagonal.
    has_upper_entries: bool = False
    has_lower_entries: bool = False


def build_graph(parsed: ParsedGraph, format: str, requested_directed: bool | None = None) -> Graph:
    """Normalize `parsed` to a `Graph`. If `requested_directed` is None, the source determines the direction."""
    check_graph_size(parsed.n)
    heading_direction = None if requested_directed else _get_heading_direction(parsed)
    direction = heading_direction or parsed.direction
    n, entries, labels, statistics = parsed.n, parsed.entries, parsed.labels, _EdgeStatistics()
    directed = direction != "edges" and (
        direction != "unspecified" if requested_directed is None else requested_directed
    )
    infer_from_shape = requested_directed is None and direction in _AMBIGUITY_CAUSES
    if infer_from_shape and isinstance(entries, np.ndarray):
        directed = not bit_matrix.is_symmetric(entries)
        infer_from_shape = directed and bit_matrix.is_triangular(entries)
    elif infer_from_shape:
        entries = _track_triangles(entries, statistics)
    if parsed.vertex_names is not None:
        labels, vertex_indices = order_names(parsed.vertex_names)
        if vertex_indices is not None:
            blocks = _iterate_matrix_edges(entries) if isinstance(entries, np.ndarray) else entries
            n = len(labels)
            entries = (
                EdgeBlock(vertex_indices[block.sources], vertex_indices[block.targets], block.undirected)
                for block in blocks
            )
    if isinstance(entries, np.ndarray):
        statistics.self_loop_count = bit_matrix.clear_diagonal(entries)
        statistics.has_arcs = not parsed.is_half_matrix
        statistics.directed = directed and statistics.has_arcs
        adjacency = _build_from_bit_matrix(entries, statistics)
        statistics.listed_pair_count = statistics.arc_count
    else:
        adjacency = _build_from_edges(n, _drop_self_loops(entries, directed, statistics), statistics)
    ambiguity = None
    if directed and not statistics.directed:
        # `_drop_self_loops` emitted each edge in both directions, in case arcs followed.
        statistics.listed_pair_count //= 2
        statistics.arc_count //= 2
    elif infer_from_shape and (
        not statistics.arc_count
        or (statistics.has_upper_entries and statistics.has_lower_entries and _is_symmetric(adjacency))
    ):
        adjacency = attrs.evolve(adjacency, directed=False)
    elif infer_from_shape and not (
        direction == "matrix" and statistics.has_upper_entries and statistics.has_lower_entries
    ):
        ambiguity = AmbiguousDirection(_AMBIGUITY_CAUSES[direction], adjacency)
        adjacency = symmetrize_adjacency(adjacency)
    graph = Graph(adjacency, format, range(1, n + 1) if labels is None else labels, ambiguity=ambiguity)
    notes = [
        *parsed.notes,
        *_generate_notes(attrs.evolve(parsed, direction=direction), statistics, graph, requested_directed),
    ]
    if requested_directed is None and heading_direction == ("arcs" if adjacency.directed else "edges"):
        notes.append(f"The heading declares the graph {'directed' if adjacency.directed else 'undirected'}.")
    return attrs.evolve(graph, notes=tuple(notes))


def _get_heading_direction(parsed: ParsedGraph) -> Direction | None:
    """Return None if the data decides: it marks its own arcs, or it is a matrix below an unclear heading."""
    direction = parse_direction(parsed.heading)
    return None if parsed.direction == "arcs" or (parsed.direction, direction) == ("matrix", "unclear") else direction


def make_undirected(graph: Graph, reason: str = "") -> Graph:
    """Return `graph` with its arcs converted to edges. `reason` is appended to the note that reports this."""
    if not graph.input.directed:
        return attrs.evolve(graph, ambiguity=None) if graph.ambiguity else graph
    adjacency = symmetrize_adjacency(graph.input)
    edges = format_quantity(int(adjacency.degrees.sum()) // 2, "undirected edge")
    note = f"Read {format_quantity(graph.edges, 'arc')} as {edges}{reason}."
    return attrs.evolve(graph, input=adjacency, notes=(*graph.notes, note))


def resolve_as_arcs(graph: Graph) -> Graph:
    """Return the directed interpretation of `graph` if its direction is ambiguous, and otherwise `graph`."""
    if not graph.ambiguity:
        return graph
    notes = tuple(note for note in graph.notes if note != _format_ambiguity_note(graph.ambiguity))
    return attrs.evolve(graph, input=graph.ambiguity.arcs, notes=notes, ambiguity=None)


def _format_ambiguity_note(ambiguity: AmbiguousDirection) -> str:
    return f"{ambiguity.cause.capitalize()}, so each entry is an edge; --directed reads it as an arc."


def symmetrize_adjacency(adjacency: GraphInput) -> GraphInput:
    if isinstance(adjacency, AdjacencyLists):
        check_graph_size(adjacency.n, len(adjacency.targets))
        return _build_adjacency_lists(
            adjacency.n, [EdgeBlock(us, vs) for us, vs in iterators.iterate_entries(adjacency)], _EdgeStatistics()
        )
    check_memory(2 * adjacency.rows.nbytes, "an undirected copy of the graph")
    rows = adjacency.rows.copy()
    bit_matrix.symmetrize_in_place(rows)
    return AdjacencyMatrix(rows)


def _is_symmetric(adjacency: GraphInput) -> bool:
    if isinstance(adjacency, AdjacencyMatrix):
        return bit_matrix.is_symmetric(adjacency.rows)
    reversed_keys = np.concatenate([vs << 32 | us for us, vs in iterators.iterate_entries(adjacency)])
    reversed_keys.sort()
    # If the targets are equal, each vertex's in-degree equals its out-degree, so the offsets are equal too.
    return np.array_equal(reversed_keys & 0xFFFFFFFF, adjacency.targets - 1)


def _track_triangles(blocks: Iterable[EdgeBlock], statistics: _EdgeStatistics) -> Iterator[EdgeBlock]:
    for block in blocks:
        statistics.has_upper_entries |= bool((block.sources < block.targets).any())
        statistics.has_lower_entries |= bool((block.sources > block.targets).any())
        yield block


def _drop_self_loops(blocks: Iterable[EdgeBlock], directed: bool, statistics: _EdgeStatistics) -> Iterator[EdgeBlock]:
    for block in blocks:
        if (is_loop := block.sources == block.targets).any():
            statistics.self_loop_count += int(is_loop.sum())
            block = EdgeBlock(block.sources[~is_loop], block.targets[~is_loop], block.undirected)
        statistics.listed_pair_count += len(block.sources)
        statistics.has_arcs |= not block.undirected
        statistics.directed = directed and statistics.has_arcs
        yield block
        if directed and block.undirected:
            statistics.listed_pair_count += len(block.sources)
            yield EdgeBlock(block.targets, block.sources)


def _build_from_edges(n: int, blocks: Iterator[EdgeBlock], statistics: _EdgeStatistics) -> GraphInput:
    buffered_blocks: list[EdgeBlock] = []
    for block in blocks:
        buffered_blocks.append(block)
        if should_use_matrix(n, statistics.listed_pair_count):
            break
        check_graph_size(n, statistics.listed_pair_count)
    if not should_use_matrix(n, statistics.listed_pair_count):
        return _build_adjacency_lists(n, buffered_blocks, statistics)
    rows = bit_matrix.allocate_matrix(n)
    for source in (buffered_blocks, blocks):
        for block in source:
            bit_matrix.set_entries(rows, block.sources, block.targets)
        buffered_blocks.clear()
    return _build_from_bit_matrix(rows, statistics)


def _iterate_matrix_edges(rows: WordArray) -> Iterator[EdgeBlock]:
    for start, stop in bit_matrix.split_row_ranges(len(rows), 2**24):
        us, vs = bit_matrix.find_set_bits(rows[start:stop])
        yield EdgeBlock(us + start, vs)


def _build_from_bit_matrix(rows: WordArray, statistics: _EdgeStatistics) -> GraphInput:
    n = len(rows)
    statistics.arc_count = bit_matrix.count_bits(rows)
    if not should_use_matrix(n, statistics.arc_count):
        return _build_adjacency_lists(n, list(_iterate_matrix_edges(rows)), statistics)
    if not statistics.directed:
        bit_matrix.symmetrize_in_place(rows)
    return AdjacencyMatrix(rows, statistics.directed)


def _build_adjacency_lists(n: int, blocks: list[EdgeBlock], statistics: _EdgeStatistics) -> AdjacencyLists:
    """Build deduplicated adjacency lists by sorting packed (row, column, `is_reversed`) keys. Empties `blocks`."""
    direction_count = 1 if statistics.directed else 2
    keys = np.empty(direction_count * sum(len(block.sources) for block in blocks), np.uint64)
    length = 0
    while blocks:
        block = blocks.pop()
        orientations = [(block.sources, block.targets), (block.targets, block.sources)]
        for is_reversed, (us, vs) in enumerate(orientations[:direction_count]):
            # Write the two 32-bit halves of each key separately. The low half comes first.
            halves = keys[length : (length := length + len(us))].view(np.uint32).reshape(-1, 2)
            halves[:, 0], halves[:, 1] = vs.astype(np.uint32) << 1 | is_reversed, us
    keys.sort()
    targets = np.empty(len(keys), np.int32)
    offsets = np.zeros(n + 1, np.int64)
    length, statistics.arc_count = 0, 0
    signed_keys = keys.view(np.int64)
    for start in range(0, len(keys), _KEY_BATCH_SIZE):
        batch = signed_keys[start : start + _KEY_BATCH_SIZE]
        changed_bits = batch ^ np.concatenate([signed_keys[start - 1 : start] if start else [-1], batch[:-1]])
        statistics.arc_count += int(np.count_nonzero(changed_bits))
        batch = batch[changed_bits >> 1 != 0]
        if len(batch):
            targets[length : length + len(batch)] = ((batch & 0xFFFFFFFF) >> 1) + 1
            length += len(batch)
            # NumPy does not specify which assignment to a repeated index wins, so find each row's end explicitly.
            us = batch >> 32
            row_ends = np.append(np.flatnonzero(us[1:] != us[:-1]), len(us) - 1)
            offsets[us[row_ends] + 1] = row_ends + (length - len(batch) + 1)
    statistics.arc_count //= direction_count
    np.maximum.accumulate(offsets, out=offsets)
    targets.resize(length, refcheck=False)
    return AdjacencyLists(offsets, targets, statistics.directed)


# Keys are processed in batches that fit in the CPU cache.
_KEY_BATCH_SIZE = 2**15


def _generate_notes(
    parsed: ParsedGraph, statistics: _EdgeStatistics, graph: Graph, requested_directed: bool | None
) -> Iterator[str]:
    duplicate_count, directed = statistics.listed_pair_count - statistics.arc_count, graph.input.directed
    if requested_directed and not directed:
        yield "The source is undirected, so each edge runs both ways."
    is_matrix = parsed.direction == "matrix"
    may_have_arcs = parsed.direction not in ("unspecified", "edges") and statistics.has_arcs
    if graph.ambiguity:
        yield _format_ambiguity_note(graph.ambiguity)
    elif not directed and may_have_arcs and statistics.arc_count == graph.edges > 0:
        yield f"Made {format_quantity(statistics.arc_count, 'arc')} undirected."
    elif not directed and statistics.arc_count > graph.edges:
        opposite_pair_count = statistics.arc_count - graph.edges
        if not statistics.has_arcs:
            duplicate_count += opposite_pair_count
        elif opposite_pair_count < graph.edges:
            merged = format_quantity(opposite_pair_count, "opposite pair")
            yield f"Made {format_quantity(statistics.arc_count, 'arc')} undirected, merging {merged}."
        elif not is_matrix:
            yield f"Merged the two directions of {format_quantity(opposite_pair_count, 'edge')}."
    if duplicate_count:
        yield f"Merged {format_quantity(duplicate_count, 'repeated ' + ('arc' if directed else 'edge'))}."
    if statistics.self_loop_count:
        yield f"Dropped {format_quantity(statistics.self_loop_count, 'self-loop')}."
    if parsed.stored_zero_count:
        yield f"Read {format_quantity(parsed.stored_zero_count, 'stored zero')} as no edge."
    if parsed.weighted:
        yield "Ignored the weights."
