"""Static types and symbol-table entries. The `span` of a symbol is that of its declaration."""

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import SourceModule
from spacebound.machine.ir.program import OUTPUT, InputType, Range, Tag
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.sizes.intervals import BIT_RANGE, VERTEX_RANGE


@attrs.frozen
class Scalar:
    range: Range
    tag: Tag = "int"


BOOL = Scalar(BIT_RANGE, "bool")
VERTEX = Scalar(VERTEX_RANGE, "vertex")


@attrs.frozen
class PackedTuple(Scalar):
    """A multi-value result, encoded as one mixed-radix number with a digit for each of `parts`."""

    parts: tuple[Scalar, ...] = attrs.field(kw_only=True)


@attrs.frozen
class Array:
    """An array type. A multidimensional array has several `axes`, and `index` is the range of its flat index."""

    index: Range
    element: Scalar
    axes: tuple[Range, ...] = attrs.field(default=(), kw_only=True)


@attrs.frozen
class InputSequence(Array):
    """The type of a word, array or stream input. It occupies no work space, and is passed without an operand."""

    input_type: InputType


@attrs.frozen
class ArrayArgumentType:
    """The type of an array argument. An `index` or `element` of None is taken from the array that is passed."""

    index: Range | None
    element: Scalar | None
    axes: tuple[Range, ...] = ()


@attrs.frozen
class Signature:
    arguments: tuple[Type, ...]
    result: Scalar | None


type Type = Scalar | ArrayArgumentType | Signature


@attrs.define(eq=False)
class VariableSymbol(syntax.Symbol):
    """A variable or a constant. `role` is the keyword that declared it, or `argument`.

    `type` is the annotation of a `let`, `var` or `const`, and `size` is its value if that is a size expression.
    """

    name: str
    span: Span
    role: str
    type: Scalar | Array | None = None
    size: Size | None = None


@attrs.define(eq=False)
class GlobalSymbol(VariableSymbol):
    """A `const`, a top-level `var` or a catalyst. `prefix` is the name prefix of its module."""

    prefix: str = attrs.field(kw_only=True)


@attrs.frozen
class SizeParameter(syntax.Symbol):
    """A size of the input, or a parameter."""

    name: str
    span: Span | None = attrs.field(default=None, eq=False)


@attrs.define(eq=False)
class FunctionSymbol(syntax.Symbol):
    """A function. `measure` spells an argument `x` as `%x` and a global as `@x`, to distinguish them from sizes."""

    name: str
    span: Span
    prefix: str
    in_library: bool
    signature: Signature = Signature((), None)
    measure: Size | None = None

    @property
    def is_main(self) -> bool:
        return self.name == "main" and not self.prefix


@attrs.frozen
class ProgramSymbol(syntax.Symbol):
    """A program imported with `use program`."""

    module: SourceModule
    span: Span = attrs.field(eq=False)


@attrs.frozen
class Builtin(syntax.Symbol):
    name: str


@attrs.frozen
class TypeSymbol(syntax.Symbol):
    """`vertex`, `bool` or `symbol` in a type position."""

    type: Scalar


@attrs.frozen
class InputSymbol(syntax.Symbol):
    """The name of a word, array or stream input. `length` names the size that `len` returns for it."""

    length: str
    span: Span | None = attrs.field(default=None, eq=False)


ALL_VERTICES = Builtin("vertices")
OUTPUT_TAPE = Builtin(OUTPUT)
