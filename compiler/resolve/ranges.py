"""Converts resolved syntax to size expressions and types, whose values are fixed before a run.

With `const k = 2 * n`, the annotation `0..k` becomes a `Scalar` whose range is 0..2 * n.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from spacebound.compiler.errors import CompileError, DiagnosticCollector
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import (
    Array,
    ArrayArgumentType,
    Builtin,
    FunctionSymbol,
    GlobalSymbol,
    InputSymbol,
    PackedTuple,
    Scalar,
    Signature,
    SizeParameter,
    Type,
    TypeSymbol,
    VariableSymbol,
)
from spacebound.machine.errors import LimitError
from spacebound.machine.ir.program import Range, compute_flat_index_range
from spacebound.machine.sizes.expressions import FUNCTIONS, Apply, Size, SizeError
from spacebound.machine.sizes.parser import parse_size
from spacebound.machine.sizes.polynomials import count_nodes

# Counted after constants are inlined. It keeps a size within the nesting limit of a listing.
MAX_SIZE_NODES = 280

_TOO_LARGE_MESSAGE = f"with its constants written out, this size has more than {MAX_SIZE_NODES} terms and operations"
_SIZE_SYNTAX_HINT = (
    "a size is built from integers, the input's sizes, parameters, constants, arithmetic, min, max, log and sqrt"
)

type RegisterNames = Mapping[syntax.Symbol | None, str]


def resolve_ranges(declarations: Sequence[syntax.Node], diagnostics: DiagnosticCollector) -> None:
    """Set `size`, `type`, `signature` and `measure` on the symbols of `declarations` and their nested statements."""
    # A type may refer to a constant that is declared after it, so the sizes of constants are computed first.
    nodes = [
        *declarations,
        *(statement for declaration in declarations for statement in _iter_nested_statements(declaration)),
    ]
    for node in nodes:
        match node:
            case syntax.Declare(
                "const" | "let", syntax.Name(_, VariableSymbol() as variable), _, syntax.Node() as value
            ):
                with suppress(CompileError):
                    variable.size = convert_to_size(value)
    for node in nodes:
        match node:
            case syntax.Declare(_, syntax.Name(_, VariableSymbol() as variable), syntax.Node() as type_):
                with diagnostics.collect_errors():
                    variable.type = _convert_variable_type(node, type_)
            case syntax.Def(syntax.Name(_, FunctionSymbol() as function), _, types, result):
                with diagnostics.collect_errors():
                    function.signature = Signature(tuple(map(_convert_type, types)), _convert_result_type(result))
    for node in nodes:
        match node:
            case syntax.Def(syntax.Name(_, FunctionSymbol() as function), arguments, _, _, syntax.Node() as measure):
                with diagnostics.collect_errors():
                    function.measure = convert_to_size(
                        measure, _find_measure_registers(measure, arguments, function.signature)
                    )


def _find_measure_registers(
    measure: syntax.Node, arguments: Sequence[syntax.Name], signature: Signature
) -> RegisterNames:
    """Map the scalar arguments, and the scalar global `var`s in `measure`, to `%name` and `@name`."""
    typed_arguments = zip(arguments, signature.arguments, strict=False)
    registers: dict[syntax.Symbol | None, str] = {
        name.symbol: f"%{name.text}" for name, type_ in typed_arguments if isinstance(type_, Scalar)
    }
    for node in syntax.walk_tree(measure):
        match node:
            case syntax.Name(_, GlobalSymbol(role="var") as variable) if not isinstance(variable.type, Array):
                registers[variable] = f"@{variable.prefix}{variable.name}"
    return registers


def _iter_nested_statements(node: syntax.Node) -> Iterator[syntax.Node]:
    if isinstance(node, syntax.Def | syntax.Verify | syntax.If | syntax.While | syntax.For):
        for child in syntax.iter_children(node):
            yield child
            yield from _iter_nested_statements(child)


def convert_to_size(node: syntax.Node, registers: RegisterNames | None = None, *, condition: bool = False) -> Size:
    """Convert `node` to a size by passing its source text to `parse_size`. A measure may also name `registers`."""
    constants = dict(_iter_name_bindings(node, registers or {}))
    try:
        size = parse_size(f"({_extract_size_text(node)})", constants, condition=condition)
    except SizeError:
        raise CompileError(node.span, "this is not a size expression", _SIZE_SYNTAX_HINT) from None
    except LimitError:
        raise CompileError(node.span, _TOO_LARGE_MESSAGE, "write a simpler bound") from None
    check_node_count(node, _iter_atomic_conditions(size) if condition else [size])
    return size


def check_node_count(node: syntax.Node, sizes: Iterable[Size]) -> None:
    if any(count_nodes(size) > MAX_SIZE_NODES for size in sizes):
        raise CompileError(node.span, _TOO_LARGE_MESSAGE, "write a simpler bound")


def _get_replacement_text(node: syntax.Node) -> str | None:
    """Return the text that `parse_size` reads for a symbol literal or for `len` of the input, or else None."""
    match node:
        case syntax.Call(syntax.Name(_, Builtin("len")), (syntax.Name(_, InputSymbol(length)),)):
            return length
    return None if (code := syntax.get_symbol_code(node)) is None else str(code)


def _extract_size_text(node: syntax.Node) -> str:
    source, position, text = node.span.source.text, node.span.start, ""
    replaced_nodes = filter(_get_replacement_text, syntax.walk_tree(node))
    for replaced in sorted(replaced_nodes, key=lambda replaced: replaced.span.start):
        text += f"{source[position : replaced.span.start]} {_get_replacement_text(replaced)} "
        position = replaced.span.end
    return text + source[position : node.span.end]


def _iter_atomic_conditions(condition: Size) -> Iterator[Size]:
    if isinstance(condition, Apply) and condition.op in ("and", "or", "not"):
        for operand in condition.operands:
            yield from _iter_atomic_conditions(operand)
    else:
        yield condition


def _iter_name_bindings(node: syntax.Node, registers: RegisterNames) -> Iterator[tuple[str, Size]]:
    """Yield each name in the size expression `node` with the size that it denotes."""
    if _get_replacement_text(node):
        return
    match node:
        case syntax.Name(text, symbol):
            size = registers.get(symbol) or get_symbol_size(symbol)
            if size is None and text in FUNCTIONS and isinstance(symbol, Builtin):
                hint = "write `log(n)`, `log(n)**2` or `log_star(n)`"
                raise CompileError(node.span, f"`{text}` needs its brackets", hint)
            if size is None:
                raise CompileError(
                    node.span, f"`{text}` is not a size that is known here before the run", _SIZE_SYNTAX_HINT
                )
            yield text, size
        case syntax.Call(syntax.Name(_, Builtin()), operands):
            for operand in operands:
                yield from _iter_name_bindings(operand, registers)
        case syntax.Call() | syntax.ArrayType() | syntax.Binary("&" | "|" | "^") | syntax.Unary("~"):
            raise CompileError(node.span, "this is not a size expression", _SIZE_SYNTAX_HINT)
        case _:
            for child in syntax.iter_children(node):
                yield from _iter_name_bindings(child, registers)


def get_symbol_size(symbol: syntax.Symbol | None) -> Size | None:
    if isinstance(symbol, SizeParameter):
        return symbol.name
    return symbol.size if isinstance(symbol, VariableSymbol) else None


def _convert_type(node: syntax.Node) -> Type:
    match node:
        case syntax.Interval(lo, hi):
            is_symbol_range = syntax.get_symbol_code(lo) is not None and syntax.get_symbol_code(hi) is not None
            return Scalar(Range(convert_to_size(lo), convert_to_size(hi)), "symbol" if is_symbol_range else "int")
        case syntax.Name(_, TypeSymbol(named_type)):
            return named_type
        case syntax.Name("word" | "stream") | syntax.SequenceType("word" | "stream"):
            return ArrayArgumentType(None, None)
        case syntax.ArrayType(syntax.Tuple(indices), element):
            axes = tuple(convert_scalar_type(axis).range for axis in indices)
            return ArrayArgumentType(
                compute_flat_index_range(axes), convert_scalar_type(element) if element else None, axes
            )
        case syntax.ArrayType(index, element):
            return ArrayArgumentType(
                convert_scalar_type(index).range if index else None, convert_scalar_type(element) if element else None
            )
        case syntax.FunctionType(arguments, result):
            return Signature(tuple(map(_convert_type, arguments)), _convert_result_type(result))
    raise CompileError(
        node.span, "this is not a type", "a type is a range such as `0..n`, or `vertex`, `bool` or `symbol`"
    )


def convert_scalar_type(node: syntax.Node) -> Scalar:
    if isinstance(type_ := _convert_type(node), Scalar):
        return type_
    hint = "pass an array or a function as an argument, not as a result; a table is an `array[1..n, 1..n] of ...`"
    raise CompileError(node.span, "only a range, `vertex`, `bool` or `symbol` can stand here", hint)


def _convert_result_type(node: syntax.Node | None) -> Scalar | None:
    if isinstance(node, syntax.Tuple):
        parts = tuple(map(convert_scalar_type, node.elements))
        return PackedTuple(compute_flat_index_range(tuple(part.range for part in parts)), parts=parts)
    return (
        None if node is None or (isinstance(node, syntax.Name) and node.text == "None") else convert_scalar_type(node)
    )


def _convert_variable_type(node: syntax.Declare, type_: syntax.Node) -> Scalar | Array:
    if not isinstance(type_, syntax.ArrayType):
        return convert_scalar_type(type_)
    if not (type_.index and type_.element) or node.keyword not in ("var", "catalytic"):
        if node.keyword == "catalytic":
            hint = f"write `catalytic {node.name.text}: array[LO..HI] of LO..HI`"
            raise CompileError(type_.span, "an array has an index range and an element type", hint)
        hint = f"write `var {node.name.text}: array[LO..HI] of LO..HI`, and perhaps `= 0`"
        raise CompileError(type_.span, "an array is a `var` with an index range and an element type", hint)
    array_type = _convert_type(type_)
    assert isinstance(array_type, ArrayArgumentType) and array_type.index and array_type.element
    return Array(array_type.index, array_type.element, axes=array_type.axes)
