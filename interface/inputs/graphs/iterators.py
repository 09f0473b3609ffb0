"""Iterate over a graph's edges or matrix rows in blocks."""

from collections.abc import Iterator

import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.bit_matrix import IntArray, WordArray
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, GraphInput, count_words_for_bits


def _expand_list_rows(lists: AdjacencyLists, start: int, stop: int) -> tuple[IntArray, IntArray]:
    offsets = lists.offsets[start : stop + 1]
    us = np.repeat(np.arange(stop - start), np.diff(offsets))
    return us, lists.targets[offsets[0] : offsets[-1]].astype(np.int64) - 1


def iterate_entries(adjacency: GraphInput) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the zero-based rows and columns of the nonzero entries of `adjacency`, in row-major order."""
    step = max(1, 2**17 * adjacency.n // max(1, int(adjacency.degrees.sum())))
    for start in range(0, adjacency.n, step):
        stop = min(adjacency.n, start + step)
        if isinstance(adjacency, AdjacencyMatrix):
            us, vs = bit_matrix.find_set_bits(adjacency.rows[start:stop])
        else:
            us, vs = _expand_list_rows(adjacency, start, stop)
        yield us + start, vs


def iterate_edges(adjacency: GraphInput) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield blocks that contain each arc, or each edge once with its smaller endpoint first."""
    for us, vs in iterate_entries(adjacency):
        yield (us, vs) if adjacency.directed else (us[us < vs], vs[us < vs])


def iterate_bit_rows(adjacency: GraphInput) -> Iterator[tuple[int, WordArray]]:
    """Yield blocks of bit-packed rows, each with the index of its first row."""
    for start, stop in bit_matrix.split_row_ranges(adjacency.n):
        if isinstance(adjacency, AdjacencyMatrix):
            yield start, adjacency.rows[start:stop]
        else:
            rows = np.zeros((stop - start, count_words_for_bits(adjacency.n)), np.uint64)
            bit_matrix.set_entries(rows, *_expand_list_rows(adjacency, start, stop))
            yield start, rows
