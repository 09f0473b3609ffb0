"""The compile-time representation of values during lowering: their operands and static types."""

from collections.abc import Iterator

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import (
    Array,
    Builtin,
    FunctionSymbol,
    InputSequence,
    Scalar,
    Signature,
    SizeParameter,
    VariableSymbol,
)
from spacebound.machine.ir.program import Operand, Range, SourceLocation, Tag, Variable
from spacebound.machine.sizes.expressions import COMPARISONS, FUNCTIONS, Apply, Size
from spacebound.machine.sizes.intervals import make_singleton


@attrs.frozen(cache_hash=True)
class Closure:
    """A statically known function, with the static types of its `captures`. `prefix` is its module's name prefix."""

    function: FunctionSymbol | syntax.Lambda
    prefix: str
    signature: Signature
    captures: tuple[tuple[VariableSymbol, StaticType], ...] = ()

    @classmethod
    def from_symbol(cls, symbol: FunctionSymbol) -> Closure:
        return cls(symbol, symbol.prefix, symbol.signature)


@attrs.frozen
class Callback:
    """A function passed as an argument. `signature` is the type that the receiving function declares for it."""

    closure: Closure
    signature: Signature


StaticType = Scalar | Array | Callback


def flatten_argument(name: str, static_type: StaticType) -> Iterator[tuple[str, Scalar | Array]]:
    """Yield the name and type of each machine-level argument that represents a value of `static_type`."""
    if isinstance(static_type, Callback):
        for captured, captured_type in static_type.closure.captures:
            yield from flatten_argument(f"{name}_{captured.name}", captured_type)
    elif not isinstance(static_type, InputSequence):
        yield name, static_type


def make_variable(name: str, static_type: Scalar | Array, location: SourceLocation) -> Variable:
    if isinstance(static_type, Array):
        element = static_type.element
        return Variable(name, element.range, element.tag, static_type.index, location=location, axes=static_type.axes)
    return Variable(name, static_type.range, static_type.tag, location=location)


@attrs.frozen
class Storage:
    """The operands that hold a variable, an array, or the captures of a callback."""

    operands: tuple[Operand, ...]
    static_type: StaticType


@attrs.frozen
class RValue:
    """A register or a literal, with its inferred range and tag."""

    operand: Operand
    range: Range
    tag: Tag = "int"

    @property
    def type(self) -> Scalar:
        return Scalar(self.range, self.tag)


def make_literal(value: int, tag: Tag = "int") -> RValue:
    return RValue(value, make_singleton(value), tag)


def get_variable_symbol(name: syntax.Name) -> VariableSymbol:
    assert isinstance(name.symbol, VariableSymbol)
    return name.symbol


def synthesize_name(text: str, role: str, span: Span) -> syntax.Name:
    """Create a compiler-generated variable. If `text` is empty, it is stored in a temporary."""
    return syntax.Name(text, VariableSymbol(text, span, role), span=span)


def build_size_expression(size: Size, span: Span) -> syntax.Node:
    """Return a syntax tree that computes `size`."""
    if isinstance(size, str):
        return syntax.Name(size, SizeParameter(size), span=span)
    if not isinstance(size, Apply):
        return syntax.Number(int(size), span=span)
    op, operands = size.op, tuple(build_size_expression(operand, span) for operand in size.operands)
    if op in FUNCTIONS:
        return syntax.Call(syntax.Name(op, Builtin(op), span=span), operands, span=span)
    if op in COMPARISONS:
        return syntax.Compare((op,), operands, span=span)
    if op == "not":
        return syntax.Unary(op, *operands, span=span)
    return syntax.Logical(op, operands, span=span) if op in ("and", "or") else syntax.Binary(op, *operands, span=span)
