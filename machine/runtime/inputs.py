"""The read-only input, in the layouts that the engines read in place: a graph on 1..n, or a sequence of items."""

from functools import cached_property

import attrs
import numpy as np
from numpy.typing import NDArray


def count_words_for_bits(bits: int) -> int:
    return (bits + 63) // 64


@attrs.frozen(eq=False, slots=False)
class AdjacencyMatrix:
    """A dense graph: edge (u, v) is bit (v - 1) % 64 of `rows[u - 1, (v - 1) // 64]`.

    `rows` is C-contiguous with shape (n, count_words_for_bits(n)). Its diagonal and its padding are zero, and it is
    symmetric unless `directed`.
    """

    rows: NDArray[np.uint64]
    directed: bool = False

    @property
    def n(self) -> int:
        return len(self.rows)

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        blocks = np.array_split(self.rows, self.rows.size // 2**16 + 1)
        return np.concatenate([np.bitwise_count(block).sum(axis=1, dtype=np.int64) for block in blocks])

    def has_edge(self, u: int, v: int) -> bool:
        return bool(int(self.rows[u - 1, (v - 1) // 64]) >> (v - 1) % 64 & 1)

    def neighbors(self, v: int) -> NDArray[np.int32]:
        bits = np.unpackbits(self.rows[v - 1].view(np.uint8), bitorder="little")
        return np.flatnonzero(bits).astype(np.int32) + 1


@attrs.frozen(eq=False, slots=False)
class AdjacencyLists:
    """A sparse graph in CSR format: the neighbours of v are `targets[offsets[v - 1]:offsets[v]]`.

    Both arrays are C-contiguous. Each list is strictly ascending and excludes v. Unless `directed`, an edge is in the
    lists of both its endpoints.
    """

    offsets: NDArray[np.int64]
    targets: NDArray[np.int32]
    directed: bool = False

    @property
    def n(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def has_edge(self, u: int, v: int) -> bool:
        row = self.neighbors(u)
        position = row.searchsorted(v)
        return bool(position < len(row) and row[position] == v)

    def neighbors(self, v: int) -> NDArray[np.int32]:
        return self.targets[self.offsets[v - 1] : self.offsets[v]]


@attrs.frozen(eq=False, slots=False)
class SequenceInput:
    """A word, an array or a stream: item i is `values[i - 1]`, and a symbol is its code point.

    `values` is C-contiguous. `n` is its length, except in an edge stream, where `n` is the vertex count and `values`
    has the two endpoints of each edge in turn.
    """

    values: NDArray[np.uint8] | NDArray[np.int64]
    n: int = attrs.field(default=attrs.Factory(lambda self: len(self.values), takes_self=True))
    directed: bool = False

    @cached_property
    def min_and_max(self) -> tuple[int, ...]:
        """The minimum and the maximum of `values`, or an empty tuple if there are no items."""
        return (int(self.values.min()), int(self.values.max())) if len(self.values) else ()


type GraphInput = AdjacencyMatrix | AdjacencyLists
type Input = GraphInput | SequenceInput
