"""The public graph type: the machine's input, with vertex labels and metadata."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import cast

import attrs
import numpy as np
from numpy.typing import NDArray

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import GraphInput

type Label = int | str
type Labels = Sequence[Label] | NDArray[np.int64]


@attrs.frozen(eq=False)
class AmbiguousDirection:
    """The `cause` of an ambiguous direction, and the adjacency `arcs` that results if the pairs are directed."""

    cause: str
    arcs: GraphInput


@attrs.frozen(eq=False, slots=False, repr=False)
class Graph:
    """`labels[v - 1]` and `parts[v - 1]` belong to machine vertex v. Parts are numbered from 0."""

    input: GraphInput
    format: str
    labels: Labels = attrs.field()
    notes: tuple[str, ...] = ()
    planted: tuple[int, ...] | None = None
    parts: NDArray[np.int32] | None = None
    ambiguity: AmbiguousDirection | None = None

    @labels.default
    def _make_default_labels(self) -> Labels:
        return range(1, self.n + 1)

    @property
    def n(self) -> int:
        return self.input.n

    @cached_property
    def edges(self) -> int:
        """The number of edges, or of arcs if the graph is directed."""
        return int(self.input.degrees.sum()) // (1 if self.input.directed else 2)

    def label(self, v: int) -> Label:
        if not 1 <= v <= self.n:
            raise SpaceboundError(f"the vertices are 1..{self.n}, and {v} is not among them")
        label = self.labels[v - 1]
        return label if isinstance(label, str) else int(label)

    def get_labels(self, vertices: Sequence[int]) -> list[Label]:
        if isinstance(self.labels, np.ndarray):
            return cast(list[Label], self.labels[np.array(vertices) - 1].tolist())
        return [self.labels[v - 1] for v in vertices]

    def vertex(self, label: Label) -> int:
        """Return the machine vertex that has `label`. The string `"7"` and the integer 7 match each other."""
        spellings: list[Label] = [label if isinstance(label, str) else int(label), str(label).strip()]
        if re.fullmatch(r"[-+]?[0-9]{1,100}", str(label).strip()):
            spellings.append(int(label))
        for spelling in spellings:
            if isinstance(self.labels, np.ndarray):
                if isinstance(spelling, int) and (indices := np.flatnonzero(self.labels == spelling)).size:
                    return int(indices[0]) + 1
            elif isinstance(spelling, int) or not isinstance(self.labels, range):
                with suppress(ValueError):
                    return self.labels.index(spelling) + 1
        raise SpaceboundError(
            f"the graph has no vertex {label!r}; its {self.n:,} labels run from "
            f"{self.label(1)!r} to {self.label(self.n)!r}"
        )

    def __repr__(self) -> str:
        return f"Graph(n={self.n}, edges={self.edges}, format={self.format!r})"
