"""The abstract syntax tree. Nodes are immutable, carry a source span, and compare by identity."""

from collections.abc import Callable, Iterator
from typing import Any, dataclass_transform

import attrs

from spacebound.compiler.errors import Span
from spacebound.machine.ir.program import Tag
from spacebound.machine.sizes.claims import Claim


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(attrs.field,))
class _FrozenRecord:
    """Each subclass is a frozen attrs class."""

    def __init_subclass__(cls) -> None:
        attrs.frozen(cls, eq=False, slots=False)


class Node(_FrozenRecord):
    span: Span = attrs.field(kw_only=True)


type Block = tuple[Node, ...]


class Number(Node):
    value: int
    tag: Tag = "int"


class Symbol:
    """A symbol-table entry. The subclasses are in `resolve/symbols.py`."""


class Name(Node):
    """An identifier, optionally qualified by a module: `layers.first`. Name resolution sets `symbol`."""

    text: str
    symbol: Symbol | None = None


class String(Node):
    """A string literal. The nodes in `parts` are the fields of an f-string."""

    parts: tuple[str | Node, ...]


class Unary(Node):
    op: str
    operand: Node


class Binary(Node):
    op: str
    left: Node
    right: Node


class Logical(Node):
    op: str
    operands: tuple[Node, ...]


class Compare(Node):
    """A comparison chain. `operands` has one more element than `ops`."""

    ops: tuple[str, ...]
    operands: tuple[Node, ...]


class Conditional(Node):
    then_value: Node
    test: Node
    else_value: Node


class Call(Node):
    function: Name
    arguments: tuple[Node, ...]


class Keyword(Node):
    name: str
    value: Node


class Tuple(Node):
    """A comma-separated list of values, types, indices or assignment targets."""

    elements: tuple[Node, ...]


class Index(Node):
    array: Name
    index: Node


class OutputIndex(Node):
    """`program(...)[index]`."""

    call: Node
    index: Node


class Lambda(Node):
    arguments: tuple[Name, ...]
    body: Node


class ForClause(Node):
    """The `for` clause of a generator."""

    name: Name
    iterable: Node
    second_name: Name | None = None


class Generator(Node):
    """A generator expression. Each of `clauses` is a `ForClause` or a condition."""

    clauses: tuple[Node, ...]
    element: Node


class Interval(Node):
    lo: Node
    hi: Node


class ArrayType(Node):
    index: Node | None
    element: Node | None


class SequenceType(Node):
    """`word of ...` or `stream of ...`."""

    kind: str
    items: Node


class FunctionType(Node):
    arguments: tuple[Node, ...]
    result: Node


class Declare(Node):
    """`keyword` is `let`, `var`, `const`, `param` or `catalytic`."""

    keyword: str
    name: Name
    type: Node | None
    value: Node | None


class Unpack(Node):
    """`let a, b = ...`."""

    names: tuple[Name, ...]
    value: Node


class Assign(Node):
    """An assignment. `op` is the operator of an augmented assignment, and is empty for `=`."""

    target: Node
    op: str
    value: Node


class Return(Node):
    value: Node | None


class Emit(Node):
    value: Node


class Assert(Node):
    test: Node
    message: Node | None


class Jump(Node):
    """`break`, `continue`, `pass`, `accept` or `reject`."""

    keyword: str


class ExpressionStatement(Node):
    value: Node


class If(Node):
    tests: tuple[Node, ...]
    blocks: tuple[Block, ...]
    else_block: Block


class While(Node):
    test: Node
    measure: Node | None
    body: Block


class For(Node):
    """A `for` statement. A loop over a stream of edges also binds `second_name`."""

    name: Name
    iterable: Node
    body: Block
    second_name: Name | None = None


class Def(Node):
    name: Name
    arguments: tuple[Name, ...]
    types: tuple[Node, ...]
    result: Node | None
    measure: Node | None
    body: Block


class Use(Node):
    """An import. With `as_program`, the file is called as a program, and its names are not imported."""

    module: str
    alias: str | None
    as_program: bool = False

    @property
    def short_name(self) -> str:
        return self.alias or self.module.rpartition(".")[2]


class InputDeclaration(Node):
    """The `input` declaration. `name` and `type` are set for a word, an array or a stream."""

    undirected: bool
    name: Name | None = None
    type: Node | None = None


class PartialAnswer(Node):
    pass


class Require(Node):
    test: Node
    message: Node | None


class ClaimDeclaration(Node):
    """A resource claim. `claim` holds the kind and the growth rate, and `used_names` are its free names."""

    claim: Claim
    used_names: tuple[Name, ...]
    condition: Node | None
    fixed_names: tuple[Name, ...]
    at_defaults: bool


class Verify(Node):
    body: Block


def _get_field_values(node: Node) -> list[Any]:
    field_names: tuple[str, ...] = node.__match_args__
    return [getattr(node, name) for name in field_names]


def iter_children(node: Node) -> Iterator[Node]:
    """Yield the direct children of `node`, in field order."""
    pending = _get_field_values(node)[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            pending += reversed(value)


def walk_tree(node: Node) -> Iterator[Node]:
    """Yield `node` and its descendants, in preorder."""
    yield node
    for child in iter_children(node):
        yield from walk_tree(child)


def iter_names(node: Node) -> Iterator[Name]:
    return (descendant for descendant in walk_tree(node) if isinstance(descendant, Name))


def map_children(node: Node, transform: Callable[[Node], Node]) -> Node:
    """Return a copy of `node` with `transform` applied to each direct child."""

    def transform_field(value: object) -> object:
        if isinstance(value, Node):
            return transform(value)
        return tuple(map(transform_field, value)) if isinstance(value, tuple) else value

    return type(node)(*map(transform_field, _get_field_values(node)), span=node.span)


def get_elements(node: Node) -> tuple[Node, ...]:
    """Return the elements of a `Tuple`, or `(node,)` for any other node."""
    return node.elements if isinstance(node, Tuple) else (node,)


def get_plain_text(node: Node) -> str | None:
    """Return the text of a string literal without f-string fields, or None for any other node."""
    if isinstance(node, String) and all(isinstance(part, str) for part in node.parts):
        return "".join(map(str, node.parts))
    return None


def get_symbol_code(node: Node) -> int | None:
    """Return the code point of a one-character string literal, or None for any other node."""
    text = get_plain_text(node) or ""
    return ord(text) if len(text) == 1 else None


def get_docstring(block: Block) -> str | None:
    return get_plain_text(block[0].value) if block and isinstance(block[0], ExpressionStatement) else None
