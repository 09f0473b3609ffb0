"""The public type for a word, an array or a stream: the machine's input, with metadata."""

from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.graph import Graph, Label
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import SequenceInput

type ItemKind = Literal["symbols", "numbers", "edges"]


@attrs.frozen(eq=False, repr=False)
class InputSequence:
    """Shares the interface of `Graph`, so that a report accepts either. An edge stream references its `graph`."""

    input: SequenceInput
    item_kind: ItemKind
    notes: tuple[str, ...] = ()
    graph: Graph | None = None

    planted = parts = None

    @property
    def n(self) -> int:
        return self.input.n

    def label(self, v: int) -> Label:
        return self.graph.label(v) if self.graph else v

    def vertex(self, label: Label) -> int:
        if not self.graph:
            raise SpaceboundError(f"{label!r} is no vertex, as the input is no graph")
        return self.graph.vertex(label)

    def format_items(self, start: int = 0, stop: int | None = None) -> list[str]:
        """Format the items in the zero-based range `start:stop`."""
        values: list[int] = self.input.values[start:stop].tolist()
        return [*map(chr, values)] if self.item_kind == "symbols" else [str(self.label(value)) for value in values]

    def format_file_text(self) -> str:
        """Format as file content: one number per line, or a word without a final newline, which could be a symbol."""
        if self.item_kind == "symbols":
            return self.input.values.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        # Without a header, this first number could be read as a count.
        header = "value\n" if self.n > 2 and int(self.input.values[0]) == self.n - 1 else ""
        return header + "".join(f"{text}\n" for text in self.format_items())

    def __repr__(self) -> str:
        return f"InputSequence(n={self.n}, holds={self.item_kind!r})"


type LoadedInput = Graph | InputSequence


def pack_items(values: NDArray[Any]) -> SequenceInput:
    """Copy `values`, as bytes if they all fit and otherwise as int64. Later changes by the caller have no effect."""
    fits_in_bytes = not len(values) or (values.min() >= 0 and values.max() < 256)
    return SequenceInput(values.astype(np.uint8) if fits_in_bytes else values.astype(np.int64))
