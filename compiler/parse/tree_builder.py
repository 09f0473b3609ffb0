"""Builds the syntax tree from Lark's parse tree. Each public method is named after its rule in grammar.lark."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from lark import Token, Tree
from lark.tree import Meta

from spacebound.compiler.errors import CompileError, SourceFile, Span
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.tokens import MAX_NESTING, get_token_span, make_nesting_error
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.claims import parse_claim

MAX_NUMBER_BITS = 2**14
MAX_ARGUMENTS = 100

_STRING_PATTERN = re.compile(r"""([a-zA-Z]*)("{3}|'{3}|"|')(.*)\2""", re.DOTALL)
_FIELD_PATTERN = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def _make_rule_method(node_class: Callable[..., syntax.Node]) -> Callable[..., syntax.Node]:
    """Return the method for a rule whose children are the fields of `node_class`."""

    def build_rule_node(self: TreeBuilder, meta: Meta, *children: object) -> syntax.Node:
        return node_class(*children, span=self._make_span(meta))

    return build_rule_node


def _looks_like_power(left: syntax.Node, right: syntax.Node) -> bool:
    """Return whether `left ^ right` has a decimal literal above 1, and `n` or no spaces: `x^2`, `2^k`, `n ^ 3`."""
    operands = (left, right)
    has_decimal = any(
        isinstance(operand, syntax.Number) and operand.value > 1 and operand.span.source.text[operand.span.start] != "0"
        for operand in operands
    )
    has_n = any(isinstance(operand, syntax.Name) and operand.text == "n" for operand in operands)
    return has_decimal and (has_n or left.span.end + 1 == right.span.start)


class TreeBuilder:
    """`parse_field` parses a field of an f-string. If `span_override` is set, it is the span of every node."""

    def __init__(
        self, source: SourceFile, parse_field: Callable[[str, Span], syntax.Node], span_override: Span | None = None
    ) -> None:
        self._source, self._parse_field, self._span_override = source, parse_field, span_override

    def build_node(self, tree: Tree[Token], depth: int = 0) -> Any:
        if depth > MAX_NESTING and not tree.meta.empty:
            raise make_nesting_error(self._make_span(tree.meta))
        # Each clause of a generator is lowered to a loop or a test that encloses the later clauses.
        depth += len(tree.children) if tree.data == "generator" else 1
        children = [self.build_node(child, depth) if isinstance(child, Tree) else child for child in tree.children]
        return getattr(self, tree.data)(tree.meta, *children)

    def _make_span(self, extent: Meta | Token, underlined: Token | None = None) -> Span:
        if self._span_override:
            return self._span_override
        if isinstance(extent, Token):
            return get_token_span(self._source, extent)
        if underlined:
            line, column = underlined.line or 1, underlined.column or 1
            return Span(self._source, line, column, len(underlined), extent.start_pos, extent.end_pos)
        length = extent.end_column - extent.column if extent.end_line == extent.line else 1
        return Span(self._source, extent.line, extent.column, length, extent.start_pos, extent.end_pos)

    def _make_name(self, token: Token) -> syntax.Name:
        if token == "None":
            raise CompileError(self._make_span(token), f"`{token}` cannot be a name", "choose another")
        return syntax.Name(str(token), span=self._make_span(token))

    def start(self, meta: Meta, *children: Any) -> tuple[Any, ...]:
        return children

    block = start

    def items(self, meta: Meta, *children: Any) -> tuple[Any, ...]:
        self._check_count(meta, len(children))
        return children

    arguments = items

    def _check_count(self, meta: Meta, count: int) -> None:
        if count > MAX_ARGUMENTS:
            raise CompileError(
                self._make_span(meta),
                f"there are more than {MAX_ARGUMENTS} values here",
                "split the statement, or pass the values in an array",
            )

    def annotation(self, meta: Meta, child: syntax.Node | None) -> syntax.Node | None:
        return child

    initial = if_clause = annotation

    partial_answer = _make_rule_method(syntax.PartialAnswer)
    require = _make_rule_method(syntax.Require)
    verify = _make_rule_method(syntax.Verify)
    return_ = _make_rule_method(syntax.Return)
    emit = _make_rule_method(syntax.Emit)
    assert_ = _make_rule_method(syntax.Assert)
    while_ = _make_rule_method(syntax.While)
    interval = _make_rule_method(syntax.Interval)
    function_of = _make_rule_method(syntax.FunctionType)
    conditional = _make_rule_method(syntax.Conditional)
    call = _make_rule_method(syntax.Call)

    def values(self, meta: Meta, *parts: syntax.Node) -> syntax.Node:
        self._check_count(meta, len(parts))
        return parts[0] if len(parts) == 1 else syntax.Tuple(parts, span=self._make_span(meta))

    axes = values

    def listed(self, meta: Meta, *parts: syntax.Node) -> syntax.Node:
        return syntax.Tuple(parts, span=self._make_span(meta))

    def index(self, meta: Meta, array: syntax.Name, *subscripts: syntax.Node) -> syntax.Node:
        indices = self.values(meta, *(part for subscript in subscripts for part in syntax.get_elements(subscript)))
        return syntax.Index(array, indices, span=self._make_span(meta))

    def array_of(self, meta: Meta, index: syntax.Node | None, element: syntax.Node | None) -> syntax.Node:
        if index and isinstance(element, syntax.ArrayType) and element.index:
            index = self.values(meta, *syntax.get_elements(index), *syntax.get_elements(element.index))
            element = element.element
        return syntax.ArrayType(index, element, span=self._make_span(meta))

    def use(self, meta: Meta, module: syntax.Name, alias: Token | None) -> syntax.Node:
        return syntax.Use(module.text, alias and str(alias), span=module.span)

    def use_program(self, meta: Meta, keyword: Token, module: syntax.Name, alias: Token | None) -> syntax.Node:
        if keyword != "program":
            raise CompileError(module.span, f"unexpected `{module.text}`", "write `use NAME` or `use program NAME`")
        return syntax.Use(module.text, alias and str(alias), as_program=True, span=module.span)

    def output_at(
        self, meta: Meta, program: syntax.Name, arguments: tuple[syntax.Node, ...], index: syntax.Node
    ) -> syntax.Node:
        return syntax.OutputIndex(syntax.Call(program, arguments, span=program.span), index, span=self._make_span(meta))

    def defined_array(self, meta: Meta, arguments: tuple[syntax.Node, ...]) -> syntax.Node:
        return syntax.Call(syntax.Name("array", span=self._make_span(meta)), arguments, span=self._make_span(meta))

    def input(self, meta: Meta, keyword: Token, undirected: Token | None, kind: Token) -> syntax.Node:
        return syntax.InputDeclaration(bool(undirected), span=self._make_span(meta))

    def input_row(self, meta: Meta, name: Token, type_: syntax.Node) -> syntax.Node:
        return syntax.InputDeclaration(False, self._make_name(name), type_, span=self._make_span(meta))

    def row_of(self, meta: Meta, kind: syntax.Name, items: syntax.Node) -> syntax.Node:
        return syntax.SequenceType(kind.text, items, span=self._make_span(meta))

    def param(self, meta: Meta, name: Token, type_: syntax.Node, default: syntax.Node | None) -> syntax.Node:
        return syntax.Declare("param", self._make_name(name), type_, default, span=self._make_span(meta))

    def claim(self, meta: Meta, kind: Token, *parts: Any) -> syntax.Node:
        clauses = [part for part in parts if isinstance(part, tuple)]
        clause_values: dict[str, Any] = dict(clauses)
        if len(clause_values) < len(clauses):
            raise CompileError(self._make_span(meta), "this claim has a clause twice", "join them with `and` or `,`")
        tokens = self.notation(meta, *parts[: len(parts) - len(clauses)])
        span = self._make_span(meta)
        text = self._source.text[span.start : tokens[-1].end_pos]
        try:
            claim = parse_claim(re.sub(r"#.*|\\\n", " ", text))
        except SpaceboundError as error:
            raise CompileError(span, error.cause, "write a growth such as `O(k * sqrt(n) * log(n)**2)`") from None
        spans = {token.text: token.span for token in reversed(tokens) if isinstance(token, syntax.Name)}
        used_names = tuple(syntax.Name(name, span=spans.get(name, span)) for name in sorted(claim.free_names))
        condition, fixed_names = clause_values.get("when"), clause_values.get("fixed", ())
        at_defaults = "defaults" in clause_values
        return syntax.ClaimDeclaration(claim, used_names, condition, fixed_names, at_defaults, span=span)

    def notation(self, meta: Meta, *parts: Any) -> list[Any]:
        return [token for part in parts for token in (part if isinstance(part, list) else [part])]

    def when(self, meta: Meta, condition: syntax.Node) -> tuple[str, Any]:
        return "when", condition

    def fixed(self, meta: Meta, *names: Token) -> tuple[str, Any]:
        return "fixed", tuple(map(self._make_name, names))

    def at_defaults(self, meta: Meta) -> tuple[str, Any]:
        return "defaults", None

    def def_(
        self,
        meta: Meta,
        name: Token,
        arguments: tuple[tuple[syntax.Name, syntax.Node], ...],
        result: syntax.Node | None,
        measure: syntax.Node | None,
        body: syntax.Block,
    ) -> syntax.Node:
        names, types = tuple(name for name, _ in arguments), tuple(type_ for _, type_ in arguments)
        return syntax.Def(self._make_name(name), names, types, result, measure, body, span=self._make_span(meta, name))

    def argument(self, meta: Meta, name: Token, type_: syntax.Node | None) -> tuple[syntax.Name, syntax.Node]:
        if type_ is None:
            hint = f"its range decides its bits: write `{name}: 0..n`, or `{name}: vertex` if the input is a graph"
            raise CompileError(self._make_span(name), f"the argument `{name}` has no type", hint)
        return self._make_name(name), type_

    def declare(
        self, meta: Meta, keyword: Token, name: Token, type_: syntax.Node | None, value: syntax.Node | None
    ) -> syntax.Node:
        if keyword == "var" and type_ is None:
            hint = f"write `var {name}: LO..HI = ...`, or `let` if it never changes"
            raise CompileError(self._make_span(name), f"`var {name}` has no range", hint)
        if keyword != "var" and value is None:
            hint = f"write `{keyword} {name} = ...`, or declare it with `var` to assign it later"
            raise CompileError(self._make_span(name), f"`{keyword} {name}` has no value", hint)
        return syntax.Declare(str(keyword), self._make_name(name), type_, value, span=self._make_span(meta, keyword))

    def catalyst(self, meta: Meta, name: Token, type_: syntax.Node | None, value: syntax.Node | None) -> syntax.Node:
        if value is not None:
            hint = "remove the value: a catalyst starts with arbitrary data; `--catalyst zeros` runs it on zeros"
            raise CompileError(value.span, "a catalyst cannot be given a value", hint)
        if type_ is None:
            hint = f"write `catalytic {name}: array[LO..HI] of LO..HI`"
            raise CompileError(self._make_span(name), f"`catalytic {name}` has no range", hint)
        return syntax.Declare("catalytic", self._make_name(name), type_, None, span=self._make_span(meta))

    def unpack(self, meta: Meta, keyword: Token, *children: Any) -> syntax.Node:
        span = self._make_span(meta, keyword)
        if keyword != "let":
            hint = "declare each on its own line; `let a, b = ...` needs no ranges, and `a, b = ...` assigns"
            raise CompileError(span, f"`{keyword}` declares one name", hint)
        names = tuple(self._make_name(token) for token in children[:-1] if token not in (",", "="))
        return syntax.Unpack(names, children[-1], span=span)

    def assign(self, meta: Meta, target: syntax.Node, op: Token, value: syntax.Node) -> syntax.Node:
        return syntax.Assign(target, op[:-1], value, span=self._make_span(meta, op))

    def jump(self, meta: Meta, keyword: Token) -> syntax.Node:
        return syntax.Jump(str(keyword), span=self._make_span(keyword))

    def evaluate(self, meta: Meta, value: syntax.Node) -> syntax.Node:
        # A bare name is not otherwise a valid statement, so `accept` and `reject` need not be reserved.
        if isinstance(value, syntax.Name) and value.text in ("accept", "reject"):
            return syntax.Jump(value.text, span=value.span)
        return syntax.ExpressionStatement(value, span=self._make_span(meta))

    def if_(self, meta: Meta, *children: Any) -> syntax.Node:
        return syntax.If(children[:-1:2], children[1::2], children[-1] or (), span=self._make_span(meta))

    def for_(
        self, meta: Meta, name: Token, second_name: Token | None, iterable: syntax.Node, body: syntax.Block
    ) -> syntax.Node:
        return syntax.For(
            self._make_name(name),
            iterable,
            body,
            self._make_name(second_name) if second_name else None,
            span=self._make_span(meta),
        )

    def for_clause(self, meta: Meta, name: Token, second_name: Token | None, iterable: syntax.Node) -> syntax.Node:
        return syntax.ForClause(
            self._make_name(name),
            iterable,
            self._make_name(second_name) if second_name else None,
            span=self._make_span(meta),
        )

    def keyword(self, meta: Meta, name: Token, value: syntax.Node) -> syntax.Node:
        return syntax.Keyword(str(name), value, span=self._make_span(meta, name))

    def generator(self, meta: Meta, element: syntax.Node, *clauses: syntax.Node) -> syntax.Node:
        return syntax.Generator(clauses, element, span=self._make_span(meta))

    def lambda_(self, meta: Meta, *children: Any) -> syntax.Node:
        return syntax.Lambda(tuple(map(self._make_name, children[:-1])), children[-1], span=self._make_span(meta))

    def disjunction(self, meta: Meta, *operands: syntax.Node) -> syntax.Node:
        return syntax.Logical("or", operands, span=self._make_span(meta))

    def conjunction(self, meta: Meta, *operands: syntax.Node) -> syntax.Node:
        return syntax.Logical("and", operands, span=self._make_span(meta))

    def comparison(self, meta: Meta, *children: Any) -> syntax.Node:
        return syntax.Compare(children[1::2], children[::2], span=self._make_span(meta))

    def relation(self, meta: Meta, *tokens: Token) -> str:
        return " ".join(tokens)

    def unary(self, meta: Meta, op: Token, operand: syntax.Node) -> syntax.Node:
        return syntax.Unary(str(op), operand, span=self._make_span(meta, op))

    def binary(self, meta: Meta, left: syntax.Node, op: Token, right: syntax.Node) -> syntax.Node:
        if op == "^" and _looks_like_power(left, right):
            hint = "write a power with `**`; for exclusive or, write the number in binary, as in `0b10`"
            raise CompileError(self._make_span(meta, op), "`^` is exclusive or, and this looks like a power", hint)
        return syntax.Binary(str(op), left, right, span=self._make_span(meta, op))

    def group(self, meta: Meta, items: tuple[syntax.Node, ...]) -> syntax.Node:
        if not items:
            raise CompileError(self._make_span(meta), "these brackets are empty", "a value is missing")
        return self.values(meta, *items)

    def name(self, meta: Meta, *parts: Token) -> syntax.Node:
        return syntax.Name(".".join(parts), span=self._make_span(meta))

    def truth(self, meta: Meta, token: Token) -> syntax.Node:
        return syntax.Number(int(token == "True"), "bool", span=self._make_span(token))

    def number(self, meta: Meta, token: Token) -> syntax.Node:
        span = self._make_span(token)
        try:
            value = int(token, 0)
        except ValueError:
            hint = "every value is an integer, of at most 4,300 digits; scale a fraction, and write 1e6 as `10**6`"
            if product := re.fullmatch(r"([1-9][0-9]*)([^\W\d_]+)", token):
                hint = f"a product needs its `*`, as in `{product[1]} * {product[2]}`; a name cannot start with a digit"
            elif re.fullmatch(r"0[0-9]+", token):
                hint = "remove the leading zeros, or write a binary number as `0b101`"
            raise CompileError(span, f"cannot read the number `{token[:40]}`", hint) from None
        if value.bit_length() > MAX_NUMBER_BITS:
            raise CompileError(span, f"this number has more than {MAX_NUMBER_BITS:,} bits", "write it with `**`")
        return syntax.Number(value, span=span)

    def text(self, meta: Meta, *tokens: Token) -> syntax.Node:
        parts = tuple(part for token in tokens for part in self._split_string(token))
        self._check_count(meta, sum(isinstance(part, syntax.Node) for part in parts))
        return syntax.String(parts, span=self._make_span(tokens[0]))

    def _split_string(self, token: Token) -> Iterator[str | syntax.Node]:
        span, match = self._make_span(token), _STRING_PATTERN.fullmatch(token)
        assert match
        prefix, quote = match[1].lower(), match[2]
        try:
            with warnings.catch_warnings(action="ignore"):
                text: str = ast.literal_eval(f"{'r' * ('r' in prefix)}{quote}{match[3]}{quote}")
            text.encode()  # Raises for a lone surrogate, which cannot be printed.
        except SyntaxError, ValueError:
            raise CompileError(span, "cannot read this string", "check its backslashes and its quotes") from None
        position = 0
        for field in _FIELD_PATTERN.finditer(text) if "f" in prefix else ():
            yield text[position : field.start()]
            position = field.end()
            if field[1] is None and len(field[0]) == 1:
                raise CompileError(span, f"this f-string has a lone `{field[0]}`", "double a brace to print it")
            if field[1] is None:
                yield field[0][0]
                continue
            expression = field[1].rstrip()
            if expression.endswith("="):
                yield field[1]
            yield self._parse_field(expression.removesuffix("="), span)
        yield text[position:]
