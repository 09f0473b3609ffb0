"""Finds the emitted expressions that a graph query has already checked to lie in 1..n.

In `if edge(u, u + 1): emit u + 1`, `edge` traps unless `u + 1` is a vertex, so `emit` can print its label unchecked.
"""

from collections.abc import Hashable, Iterator

from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import Builtin, VariableSymbol

# For each query, how many of its leading arguments are vertices.
_VERTEX_ARGUMENT_COUNTS = {"edge": 2, "degree": 1, "neighbor": 1}


def get_vertex_arguments(node: syntax.Node) -> tuple[syntax.Node, ...]:
    """Return the arguments of `node` that must be vertices, if it is a graph query."""
    match node:
        case syntax.Call(syntax.Name(_, Builtin(builtin)), arguments):
            return arguments[: _VERTEX_ARGUMENT_COUNTS.get(builtin, 0)]
    return ()


def get_expression_key(node: syntax.Node) -> Hashable:
    """Return a key that is equal for arithmetic expressions with the same operators and operands."""
    match node:
        case syntax.Name(_, symbol):
            return symbol
        case syntax.Number(value):
            return value
        case syntax.Binary("+" | "*" as op, left, right):
            return op, frozenset(map(get_expression_key, (left, right)))
        case syntax.Binary(op, left, right):
            return op, get_expression_key(left), get_expression_key(right)
    return node


def _is_immutable(node: syntax.Node) -> bool:
    roles = (name.symbol.role for name in syntax.iter_names(node) if isinstance(name.symbol, VariableSymbol))
    return {"var", "catalytic"}.isdisjoint(roles)


def _find_checked_keys(node: syntax.Node, truth: bool | None = None) -> Iterator[Hashable]:
    """Yield the keys of the vertex arguments that are always evaluated when `node` equals `truth` (None: either)."""
    yield from map(get_expression_key, filter(_is_immutable, get_vertex_arguments(node)))
    operands: tuple[syntax.Node, ...] = ()
    operand_truth = None
    match node:
        case syntax.Unary("not", operand):
            operands, operand_truth = (operand,), None if truth is None else not truth
        case syntax.Logical(op, operands) if truth == (op == "and"):
            operand_truth = truth
        case syntax.Logical(_, operands):
            operands = operands[:1]
        case syntax.Compare(_, operands):
            operands = operands[:2]
        case syntax.Binary() | syntax.Call():
            operands = tuple(syntax.iter_children(node))
    for operand in operands:
        yield from _find_checked_keys(operand, operand_truth)


def _always_exits(block: syntax.Block) -> bool:
    return isinstance(last := block[-1], syntax.Return) or (isinstance(last, syntax.Jump) and last.keyword != "pass")


def find_checked_emits(block: syntax.Block, checked_keys: frozenset[Hashable] = frozenset()) -> Iterator[syntax.Node]:
    """Yield the `emit` operands in `block` that are dominated by a query with the same vertex argument."""
    for statement in block:
        match statement:
            case syntax.Emit(value):
                for part in syntax.get_elements(value):
                    if get_expression_key(part) in checked_keys:
                        yield part
                    checked_keys = checked_keys.union(_find_checked_keys(part))
            case syntax.Declare(value=syntax.Node() as value) | syntax.Assign(value=value):
                checked_keys = checked_keys.union(_find_checked_keys(value))
            case syntax.For(body=body) | syntax.While(body=body):
                yield from find_checked_emits(body, checked_keys)
            case syntax.If(tests, bodies, else_block):
                else_keys = checked_keys
                for test, body in zip(tests, bodies, strict=True):
                    yield from find_checked_emits(body, else_keys.union(_find_checked_keys(test, True)))
                    else_keys = else_keys.union(_find_checked_keys(test, False))
                yield from find_checked_emits(else_block, else_keys)
                only_else_continues = all(map(_always_exits, bodies))
                checked_keys = else_keys if only_else_continues else checked_keys.union(_find_checked_keys(tests[0]))
