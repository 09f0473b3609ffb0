"""The input models. Each is declared once, as data: its sizes, its query instructions and their postconditions.

The verifier, the compiler, the prover, the report and sweeps get all facts about an input from its `InputModel`.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import attrs

from spacebound.machine.ir.program import InputType, Range, Tag
from spacebound.machine.sizes.expressions import Size, apply


@attrs.frozen
class InputSize:
    """A size that the input determines. It lies in lo..hi, which may name earlier sizes. `hi` is None if unbounded."""

    lo: Size
    hi: Size | None
    compute_value: Callable[[Any], int]


@attrs.frozen
class InputQuery:
    """An instruction that reads the input. Its result lies in `range` and, if it is pure, depends only on its operands.

    `postcondition` holds whenever the instruction does not trap. It names the instruction's operands, with `d` for the
    result, and may apply another query of the model to them.
    """

    range: Range
    tag: Tag
    postcondition: Size = 1


@attrs.frozen
class InputModel:
    """`sizes` starts with `n`. `queries` is keyed by opcode, and each execution counts as one query.

    A sequence input has a `length`. `head_ops` are the opcodes that move or test a stream's head without reading.
    """

    sizes: Mapping[str, InputSize]
    queries: Mapping[str, InputQuery]
    length: Size = 0
    head_ops: tuple[str, ...] = ()

    @property
    def item_query(self) -> InputQuery:
        """The only query of a sequence input, which gives the range and the tag of its items."""
        (query,) = self.queries.values()
        return query


GRAPH_MODEL = InputModel(
    sizes={
        "n": InputSize(1, None, lambda graph: graph.n),
        "max_degree": InputSize(0, apply("-", "n", 1), lambda graph: int(graph.degrees.max())),
    },
    queries={
        "edge": InputQuery(Range(0, 1), "bool", postcondition=apply("<=", "d", apply("degree", "u"))),
        "degree": InputQuery(Range(0, "max_degree"), "int"),
        "neighbor": InputQuery(
            Range(0, "n"),
            "vertex",
            postcondition=apply("or", apply("<", "i", 1), apply(">", "i", apply("degree", "v")), apply(">=", "d", 1)),
        ),
    },
)

_HEAD_OPS = ("rewind", "more")

# The opcodes that are valid only for some input models.
INPUT_OPS = frozenset({*GRAPH_MODEL.queries, "read", "next", *_HEAD_OPS})

_EDGE_STREAM_MODEL = InputModel(
    sizes={
        "n": InputSize(1, None, lambda items: items.n),
        "edge_count": InputSize(0, apply("*", "n", apply("-", "n", 1)), lambda items: len(items.values) // 2),
    },
    queries={"next": InputQuery(Range(1, "n"), "vertex")},
    length=apply("*", 2, "edge_count"),
    head_ops=_HEAD_OPS,
)


@lru_cache(maxsize=64)
def get_input_model(input_type: InputType) -> InputModel:
    if input_type.kind == "graph":
        return GRAPH_MODEL
    if input_type.edges:
        return _EDGE_STREAM_MODEL
    code_points = [*map(ord, input_type.alphabet)]
    item_query = (
        InputQuery(input_type.values, "int")
        if input_type.values
        else InputQuery(Range(min(code_points), max(code_points)), "symbol")
    )
    sizes = {"n": InputSize(0, None, lambda items: items.n)}
    if input_type.kind == "stream":
        return InputModel(sizes, {"next": item_query}, "n", _HEAD_OPS)
    return InputModel(sizes, {"read": item_query}, "n")
