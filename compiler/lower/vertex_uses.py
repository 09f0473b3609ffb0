"""Infers which variables without a declared type are vertices, from how their function uses them.

In `for i in 1..n: emit i, degree(i)`, `i` is an argument of `degree`, so it is a vertex and prints as a label.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from spacebound.compiler.lower.vertex_guards import find_checked_emits, get_expression_key, get_vertex_arguments
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import Builtin, FunctionSymbol, PackedTuple, Scalar, Signature, VariableSymbol
from spacebound.machine.analysis.graph_algorithms import compute_postorder

# Whether a name in scope is a vertex, or an array of vertices.
type VertexPredicate = Callable[[syntax.Name], bool]


class _VertexUse(NamedTuple):
    """Evidence that a variable is a vertex. With a `peer`, it holds only if that name is a vertex.

    If `is_weak`, the use is common for integers too, so it counts only for a value that is offset from a vertex.
    """

    peer: syntax.Name | None = None
    is_weak: bool = False


def _is_vertex_type(type_: object) -> bool:
    return isinstance(type_, Scalar) and type_.tag == "vertex"


def get_source_names(node: syntax.Node) -> Iterator[syntax.Name]:
    """Yield the names whose value `node` may evaluate to unchanged."""
    match node:
        case syntax.Name():
            yield node
        case syntax.Conditional(then_value, _, else_value):
            yield from (*get_source_names(then_value), *get_source_names(else_value))
        case syntax.Interval(lo, hi):
            yield from (*get_source_names(lo), *get_source_names(hi))
        case (
            syntax.Call(syntax.Name(_, Builtin("min" | "max" | "reversed")), parts)
            | syntax.Logical(_, parts)
            | syntax.Tuple(parts)
        ):
            for part in parts:
                yield from get_source_names(part)
        case syntax.Generator(_, value) | syntax.Keyword("default", value):
            yield from get_source_names(value)


def _is_offset_from_vertex(node: syntax.Node, is_vertex: VertexPredicate, has_offset: bool = False) -> bool:
    """Return True for `u + 1`, a range with such an endpoint, and `u..n`; False for `1..u`, which may be a count."""
    operands: tuple[syntax.Node, ...] = ()
    match node:
        case syntax.Name():
            return has_offset and is_vertex(node)
        case syntax.Interval(syntax.Name() as lo) if is_vertex(lo):
            return True
        case syntax.Interval(left, right) | syntax.Binary("+", left, right):
            operands = (left, right)
        case syntax.Binary("-", left, syntax.Number()):
            operands = (left,)
        case syntax.Call(syntax.Name(_, Builtin("min" | "max" | "reversed")), arguments):
            operands = arguments
    has_offset = has_offset or isinstance(node, syntax.Binary)
    return any(_is_offset_from_vertex(operand, is_vertex, has_offset) for operand in operands)


class VertexUses:
    """The uses in one function's `block`. `get_signature` resolves a called name that is a function argument."""

    def __init__(
        self,
        block: syntax.Block = (),
        result_type: Scalar | None = None,
        get_signature: Callable[[syntax.Name], Signature | None] = lambda name: None,
    ) -> None:
        self._result_type, self._get_signature = result_type, get_signature
        self._uses: dict[syntax.Symbol | None, list[_VertexUse]] = defaultdict(list)
        # For each variable, the variables without a declared type that are initialized from it.
        self._aliases: dict[syntax.Symbol | None, list[syntax.Symbol | None]] = defaultdict(list)
        # For each variable without a declared type, its initializer or iterable.
        self._sources: dict[syntax.Symbol | None, syntax.Node] = {}
        self._vertex_argument_keys: set[Hashable] = set()
        self._checked_emits = set(find_checked_emits(block))
        for statement in block:
            for node in syntax.walk_tree(statement):
                self._collect_uses(node)

    def is_used_as_vertex(self, name: syntax.Name, source: syntax.Node, is_vertex: VertexPredicate) -> bool:
        """Return whether `name` or an alias of it is used as a vertex. `source` is its initializer or iterable."""
        is_offset = _is_offset_from_vertex(source, is_vertex)
        variables = compute_postorder([name.symbol], self._aliases.__getitem__)
        uses = (use for variable in variables for use in self._uses[variable])
        return any((is_offset or not use.is_weak) and (use.peer is None or is_vertex(use.peer)) for use in uses)

    def is_checked_vertex(self, operand: syntax.Node, is_vertex: VertexPredicate) -> bool:
        """Return whether the `emit` operand is derived from a vertex, and a query has checked that it is in 1..n."""
        return operand in self._checked_emits and self._is_derived_from_vertex(operand, is_vertex)

    def is_unchecked_vertex(self, operand: syntax.Node, is_vertex: VertexPredicate) -> bool:
        """Return whether the `emit` operand may have a value that is derived from a vertex and used as one."""
        if get_expression_key(operand) in self._vertex_argument_keys:
            return self._is_derived_from_vertex(operand, is_vertex)
        return any(
            self._is_derived_from_vertex(name, is_vertex) and self.is_used_as_vertex(name, name, is_vertex)
            for name in self._get_origins(operand)
        )

    def _get_origins(self, node: syntax.Node) -> list[syntax.Name]:
        """Return the source names of `node`, transitively through each `let` without a type."""

        def get_initializer_names(name: syntax.Name) -> Iterator[syntax.Name]:
            source = self._sources.get(name.symbol)
            is_let = isinstance(name.symbol, VariableSymbol) and name.symbol.role == "let"
            return get_source_names(source) if source and is_let else iter(())

        return compute_postorder(get_source_names(node), get_initializer_names)

    def _is_derived_from_vertex(self, node: syntax.Node, is_vertex: VertexPredicate) -> bool:
        """Return whether `node`, or the source of a variable without a type, is arithmetic on a vertex."""

        def get_operands(operand: syntax.Node) -> tuple[syntax.Node, ...]:
            if isinstance(operand, syntax.Name):
                return (self._sources[operand.symbol],) if operand.symbol in self._sources else ()
            if isinstance(operand, syntax.Binary | syntax.Interval):
                return tuple(syntax.iter_children(operand))
            return tuple(get_source_names(operand))

        return any(
            isinstance(operand, syntax.Name) and is_vertex(operand)
            for operand in compute_postorder([node], get_operands)
        )

    def _add_use(self, node: syntax.Node, peer: syntax.Name | None = None, *, is_weak: bool = False) -> None:
        for name in get_source_names(node):
            self._uses[name.symbol].append(_VertexUse(peer, is_weak))

    def _add_peers(self, left: syntax.Node, right: syntax.Node, *, is_weak: bool = False) -> None:
        for node, other in ((left, right), (right, left)):
            for peer in get_source_names(other.array if isinstance(other, syntax.Index) else other):
                self._add_use(node, peer, is_weak=is_weak)

    def _add_alias(self, alias: syntax.Name, value: syntax.Node) -> None:
        self._sources[alias.symbol] = value
        for name in get_source_names(value):
            self._aliases[name.symbol].append(alias.symbol)

    def _add_store_uses(self, value: syntax.Node, type_: object) -> None:
        types = type_.parts if isinstance(type_, PackedTuple) else (type_,)
        for part, part_type in zip(syntax.get_elements(value), types, strict=False):
            if _is_vertex_type(part_type):
                self._add_use(part)

    def _collect_uses(self, node: syntax.Node) -> None:
        match node:
            case syntax.Call(syntax.Name(_, Builtin())):
                for argument in get_vertex_arguments(node):
                    self._add_use(argument)
                    self._vertex_argument_keys.add(get_expression_key(argument))
            case syntax.For(name, iterable) | syntax.ForClause(name, iterable):
                self._sources[name.symbol] = iterable
            case syntax.Call(function, arguments):
                symbol = function.symbol
                signature = symbol.signature if isinstance(symbol, FunctionSymbol) else self._get_signature(function)
                for argument, type_ in zip(arguments, signature.arguments if signature else (), strict=False):
                    self._add_use(argument, is_weak=not _is_vertex_type(type_))
                    if _is_vertex_type(type_):
                        self._vertex_argument_keys.add(get_expression_key(argument))
            case syntax.Return(syntax.Node() as value):
                self._add_store_uses(value, self._result_type)
            case syntax.Declare(_, name, None, syntax.Node() as value):
                self._add_alias(name, value)
            case syntax.Declare(_, syntax.Name(_, VariableSymbol() as variable), _, syntax.Node() as value):
                self._add_store_uses(value, variable.type)
            case syntax.Unpack(targets, syntax.Tuple(values)):
                for target, value in zip(targets, values, strict=False):
                    self._add_alias(target, value)
            case syntax.Assign(left, "", right):
                for cell, value in zip(syntax.get_elements(left), syntax.get_elements(right), strict=False):
                    for peer in get_source_names(cell.array if isinstance(cell, syntax.Index) else cell):
                        self._add_use(value, peer)
            case syntax.Compare(_, operands):
                for left, right in pairwise(operands):
                    self._add_peers(left, right)
            case syntax.Emit(syntax.Tuple(parts)):
                for left, right in pairwise(parts):
                    self._add_peers(left, right, is_weak=True)
            case syntax.Index(_, index):
                self._add_use(index, is_weak=True)
