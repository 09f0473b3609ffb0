"""The parser of size expressions in programs, claims, listings and command-line arguments.

It converts the syntax tree from Python's parser, and evaluates nothing.
"""

import ast
import math
import warnings
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from spacebound.machine.errors import LimitError
from spacebound.machine.sizes.expressions import COMPARISONS, FUNCTIONS, Apply, Size, SizeError, apply
from spacebound.machine.sizes.polynomials import count_nodes

MAX_LENGTH = 100_000
MAX_NESTING = 150

NO_CONSTANTS: Mapping[str, Size] = frozendict()

_TOO_LARGE_MESSAGE = f"an expression may have {MAX_LENGTH:,} characters and {MAX_NESTING} levels of nesting"
_OPERATOR_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.GtE: ">=",
    ast.Gt: ">",
    ast.And: "and",
    ast.Or: "or",
}


def parse_size(
    text: str, constants: Mapping[str, Size] = NO_CONSTANTS, *, fractions: bool = False, condition: bool = False
) -> Size:
    """Parse `text`, replacing each name in `constants` by its size.

    `fractions` allows decimals, `/` and `ceil`, as in claims and command-line arguments. With `condition`, only the
    truth value of the result matters, so `and` and `or` may have any operands.
    """
    if len(text) > MAX_LENGTH:
        raise LimitError(_TOO_LARGE_MESSAGE)
    try:
        return _AstConverter(constants, fractions).convert_node(_parse_python_ast(text), MAX_NESTING, condition)
    except RecursionError, MemoryError:
        raise LimitError(_TOO_LARGE_MESSAGE) from None
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise SizeError(f"cannot read the expression {text[:200]!r}: {cause}") from None


# Most sizes are one of a few, such as `0` and `n`.
@lru_cache(maxsize=256)
def _parse_python_ast(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.strip(), mode="eval").body


class _AstConverter:
    def __init__(self, constants: Mapping[str, Size], allow_fractions: bool) -> None:
        self.constants, self.allow_fractions = constants, allow_fractions

    def convert_node(self, node: ast.expr, remaining_depth: int, condition: bool) -> Size:
        if remaining_depth == 0:
            raise LimitError(_TOO_LARGE_MESSAGE)

        def convert_children(*nodes: ast.expr, condition: bool = False) -> tuple[Size, ...]:
            return tuple(self.convert_node(child, remaining_depth - 1, condition) for child in nodes)

        match node:
            case ast.Constant(int(value)):
                return int(value)
            case ast.Constant(float(value)) if self.allow_fractions and math.isfinite(value):
                return Fraction(repr(value))
            case ast.Name() | ast.Attribute():
                name = _get_dotted_name(node)
                return self.constants.get(name, name)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return -value
            case ast.UnaryOp(ast.USub(), operand):
                return apply("-", 0, *convert_children(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return convert_children(operand)[0]
            case ast.UnaryOp(ast.Not(), operand):
                return apply("not", *convert_children(operand, condition=True))
            case ast.BinOp(_, ast.BitXor(), _):
                raise ValueError("write a power with `**`, not `^`")
            case ast.BinOp(_, ast.Div(), _) if not self.allow_fractions:
                raise ValueError("divide with `//`, which rounds down")
            case ast.BinOp(ast.Constant(int(1)), ast.LShift(), right):
                return apply("**", 2, *convert_children(right))
            case ast.BinOp(left, ast.LShift() | ast.RShift() as op, right):
                return apply(
                    "*" if isinstance(op, ast.LShift) else "//",
                    *convert_children(left),
                    apply("**", 2, *convert_children(right)),
                )
            case ast.BinOp(left, op, right) if type(op) in _OPERATOR_SYMBOLS:
                return Apply(_OPERATOR_SYMBOLS[type(op)], convert_children(left, right))
            case ast.BoolOp(connective, operands):
                converted = convert_children(*operands, condition=condition)
                # In a size `k or 5` would be 1, and in a program it is k.
                if not (condition or all(map(_is_boolean, converted))):
                    raise ValueError("`and` and `or` join comparisons")
                return Apply(_OPERATOR_SYMBOLS[type(connective)], converted)
            case ast.Compare(left, ops, comparators) if all(type(op) in _OPERATOR_SYMBOLS for op in ops):
                terms = convert_children(left, *comparators)
                comparisons = [Apply(_OPERATOR_SYMBOLS[type(op)], terms[i : i + 2]) for i, op in enumerate(ops)]
                return comparisons[0] if len(comparisons) == 1 else _apply_with_size_limit("and", *comparisons)
            case ast.Call(ast.Name(name), operands, []) if name in (*FUNCTIONS, "abs"):
                return _build_call(name, convert_children(*operands))
            case ast.Call(ast.Name("ceil"), operands, []) if self.allow_fractions:
                return _build_call("ceil", convert_children(*operands))
        raise ValueError(f"use whole numbers, names, + - * // % ** << >> and abs, {', '.join(FUNCTIONS)}")


def _get_dotted_name(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(module, name):
            return f"{_get_dotted_name(module)}.{name}"
    raise ValueError("only a module's name can stand before a `.`")


def _is_boolean(size: Size) -> bool:
    return size.op in (*COMPARISONS, "and", "or", "not") if isinstance(size, Apply) else size in (0, 1)


def _build_call(name: str, operands: tuple[Size, ...]) -> Size:
    is_variadic = name in ("min", "max")
    if not operands or is_variadic != (len(operands) > 1):
        raise ValueError(f"`{name}` takes {'two or more arguments' if is_variadic else 'one argument'}")
    return (
        _apply_with_size_limit("max", *operands, apply("-", 0, *operands)) if name == "abs" else Apply(name, operands)
    )


def _apply_with_size_limit(op: str, *operands: Size) -> Size:
    """Apply `op` to `operands` that duplicate a subexpression. Nesting doubles the size, so it is limited."""
    if sum(map(count_nodes, operands)) > MAX_LENGTH:
        raise LimitError(_TOO_LARGE_MESSAGE)
    return Apply(op, operands)
