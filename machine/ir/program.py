"""The IR of a RAM program: the compiler produces it, a `.ram` file serializes it, and the engines run it."""

import json
from collections.abc import Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Literal

import attrs

from spacebound.machine.errors import SourceLocation as SourceLocation
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import Range as Range
from spacebound.machine.sizes.expressions import Size, apply

type Tag = Literal["int", "vertex", "bool", "symbol"]
TAGS: tuple[Tag, ...] = ("int", "vertex", "bool", "symbol")

# A symbol's value is its code point.
MAX_CODE_POINT = 0x10FFFF

# A name, a literal, a label (an index into the function's code) or a message. The opcode determines which.
type Operand = str | int

# The destination of a call whose result is discarded.
DISCARD = "_"

# In a `verify` block, the global array that holds the algorithm's output, and the size that is its length.
OUTPUT = "output"
OUTPUT_LENGTH = "output_length"


@attrs.frozen
class Variable:
    """A register or, with an `index_range`, an array of registers. A temporary's name starts with `%`.

    A table is an array with several `axes`. Its `index_range` is `compute_flat_index_range(axes)`, in row-major order.
    A `catalytic` global starts with unknown contents, is not charged, and must be restored when the run halts.
    """

    name: str
    range: Range
    tag: Tag = "int"
    index_range: Range | None = None
    location: SourceLocation = attrs.field(kw_only=True)
    axes: tuple[Range, ...] = attrs.field(default=(), kw_only=True)
    catalytic: bool = attrs.field(default=False, kw_only=True)


def compute_flat_index_range(axes: tuple[Range, ...]) -> Range:
    lengths = (apply("max", apply("+", apply("-", axis.hi, axis.lo), 1), 0) for axis in axes)
    return Range(0, apply("-", reduce(partial(apply, "*"), lengths), 1))


@attrs.frozen
class Instruction:
    op: str
    operands: tuple[Operand, ...]
    location: SourceLocation


@attrs.frozen(cache_hash=True)
class Function:
    """An array in `arguments` is passed by reference, and takes no space.

    `measure` is the `decreases` annotation, over the sizes, arguments and globals. No outcome depends on it.
    """

    name: str
    arguments: tuple[Variable, ...]
    locals: tuple[Variable, ...]
    result: Range | None
    code: tuple[Instruction, ...]
    location: SourceLocation
    measure: Size | None = None
    # The `decreases` of its `while` loops, over the sizes and the registers. They too are only hints for the prover.
    loop_measures: tuple[Size, ...] = ()

    @property
    def stored_variables(self) -> tuple[Variable, ...]:
        """The variables that take space in a frame, in the order of the work tape."""
        return (*(argument for argument in self.arguments if argument.index_range is None), *self.locals)


@attrs.frozen
class Parameter:
    """A program parameter. `range` and `default` may name the input's sizes and earlier parameters."""

    name: str
    range: Range
    tag: Tag
    default: Size | None
    location: SourceLocation


@attrs.frozen
class Requirement:
    condition: Size
    message: str
    location: SourceLocation


@attrs.frozen
class InputType:
    """The declared type of a program's input. An `undirected` graph has each arc in both directions.

    Any other `kind` holds symbols of `alphabet`, or integers in the range `values`, or (a stream only) `edges`.
    """

    kind: Literal["graph", "word", "array", "stream"] = "graph"
    undirected: bool = False
    alphabet: str = ""
    values: Range | None = None
    edges: bool = False

    @property
    def has_vertices(self) -> bool:
        return self.kind == "graph" or self.edges

    def __str__(self) -> str:
        if self.kind == "graph":
            return "undirected graph" if self.undirected else "graph"
        symbols = json.dumps(self.alphabet, ensure_ascii=not self.alphabet.isprintable())
        return f"{self.kind} of {'edges' if self.edges else self.values or symbols}"


@attrs.frozen(cache_hash=True)
class Program:
    """A linked program, whose entry function is `functions[0]`.

    `verify_program` is the `verify` block: a separate program with the same input and parameters. Each of its globals
    that shares a name with one of the algorithm's starts with that global's final value. `sources` maps the `file` of a
    `SourceLocation` to its text.
    """

    functions: tuple[Function, ...]
    globals: tuple[Variable, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    claims: tuple[Claim, ...] = ()
    doc: str = ""
    verify_program: Program | None = None
    input: InputType = InputType()
    # Whether the output is meant to be only a part of a generated graph's known answer. No run depends on it.
    partial_answer: bool = False
    sources: Mapping[str, str] = attrs.field(factory=dict, eq=False, repr=False)
    # The paths of the main file and its modules.
    files: tuple[Path, ...] = attrs.field(default=(), eq=False, repr=False)
    # The sizes that the main file can name besides the input's and the parameters. A listing has none.
    constants: Mapping[str, Size] = attrs.field(factory=dict, eq=False, repr=False)
    # Compiler warnings about code that is valid but probably unintended.
    notes: tuple[str, ...] = attrs.field(default=(), eq=False, repr=False)

    @property
    def catalysts(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.globals if variable.catalytic)

    @property
    def charged_globals(self) -> tuple[Variable, ...]:
        """The globals that count as work space: all except the catalysts."""
        return tuple(variable for variable in self.globals if not variable.catalytic)

    @property
    def verify_global_names(self) -> list[str]:
        """The charged globals whose final values the `verify` block starts with. A catalyst ends as it started."""
        verify_names = (
            {variable.name for variable in self.verify_program.globals} - {OUTPUT} if self.verify_program else set()
        )
        return [variable.name for variable in self.charged_globals if variable.name in verify_names]

    def get_source_line(self, location: SourceLocation) -> str | None:
        lines = self.sources.get(location.file, "").split("\n")
        has_line = location.file in self.sources and 0 < location.line <= len(lines)
        return lines[location.line - 1].strip() if has_line else None
