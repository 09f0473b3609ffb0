"""Name resolution: rebuilds a module's syntax tree with each `Name` bound to its symbol, by lexical scope.

In `let x = n; emit x`, `n` is bound to a `SizeParameter`, and both occurrences of `x` to one `VariableSymbol`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spacebound.compiler.errors import DiagnosticCollector
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.namespaces import Namespace
from spacebound.compiler.resolve.symbols import ALL_VERTICES, OUTPUT_TAPE, Builtin, Scalar, TypeSymbol, VariableSymbol
from spacebound.machine.ir.program import DISCARD
from spacebound.machine.sizes.expressions import FUNCTIONS

_TOP_LEVEL_ONLY = (
    syntax.Use,
    syntax.InputDeclaration,
    syntax.PartialAnswer,
    syntax.Require,
    syntax.ClaimDeclaration,
    syntax.Verify,
    syntax.Def,
)

_IMMUTABLE_HINTS = {
    **dict.fromkeys(("let", "const"), "declare it with `var NAME: LO..HI` to change it"),
    "argument": "an argument never changes: copy it into a `var` of another name",
    "for": "the variable of a loop changes only with the loop: use `while` and a `var`",
}


class NameResolver:
    def __init__(self, namespace: Namespace, types: Mapping[str, Scalar], diagnostics: DiagnosticCollector) -> None:
        self._namespace, self._types, self._diagnostics = namespace, types, diagnostics
        self._locals: dict[str, VariableSymbol] = {}

    def resolve_declaration(self, node: syntax.Node) -> syntax.Node:
        """Resolve the top-level statement `node`, and report it if it is not a declaration."""
        match node:
            case syntax.Declare("const" | "var" | "param" | "catalytic" as keyword, name, type_, value):
                value = value and self._resolve_expression(value)
                return syntax.Declare(
                    keyword, self._resolve_name(name), type_ and self._resolve_type(type_), value, span=node.span
                )
            case syntax.Def():
                return self._resolve_function(node)
            case syntax.InputDeclaration(_, syntax.Name() as name, syntax.Node() as type_):
                return syntax.InputDeclaration(
                    False, self._resolve_name(name), self._resolve_type(type_), span=node.span
                )
            case syntax.ClaimDeclaration():
                return self._resolve_claim(node)
            case syntax.Verify(body):
                return syntax.Verify(self._resolve_block(body), span=node.span)
        if isinstance(node, _TOP_LEVEL_ONLY) or syntax.get_docstring((node,)) is not None:
            return syntax.map_children(node, self._resolve_expression)
        is_new_name = isinstance(node, syntax.Declare) or (
            isinstance(node, syntax.Assign)
            and isinstance(node.target, syntax.Name)
            and node.target.text not in self._namespace.exported_symbols
        )
        hint = "declare it with `const` or `var`" if is_new_name else "move it into `def main():`"
        if any(name.text in ("__name__", "main") for name in syntax.iter_names(node)):
            hint = "remove this: a run starts at `main`"
        self._diagnostics.add_diagnostic(node.span, "the top level of a file holds only declarations", hint)
        return node

    def _resolve_function(self, node: syntax.Def) -> syntax.Def:
        argument_only_names = {argument.text for argument in node.arguments} - self._namespace.visible_symbols.keys()
        for type_ in filter(None, (*node.types, node.result)):
            for name in (reference for reference in syntax.iter_names(type_) if reference.text in argument_only_names):
                hint = "every call has the same frame: bound it with `n` or a parameter"
                self._diagnostics.add_diagnostic(name.span, f"a type cannot depend on the argument `{name.text}`", hint)
        name, types, result = self._resolve_name(node.name), tuple(map(self._resolve_type, node.types)), node.result
        result = result and self._resolve_type(result)
        with self._enter_scope():
            arguments = self._declare_arguments(node.arguments)
            measure = node.measure and self._resolve_expression(node.measure)
            return syntax.Def(name, arguments, types, result, measure, self._resolve_block(node.body), span=node.span)

    def _resolve_type(self, node: syntax.Node) -> syntax.Node:
        """Resolve the type expression `node`. Declarations do not shadow type names."""
        if isinstance(node, syntax.Name):
            named_type = self._types.get(node.text)
            if not named_type and node.text in ("vertex", "vertices"):
                self._diagnostics.add_error(self._namespace.make_lookup_error(node, ()))
            return syntax.Name(node.text, TypeSymbol(named_type) if named_type else Builtin(node.text), span=node.span)
        is_compound = isinstance(node, syntax.ArrayType | syntax.SequenceType | syntax.FunctionType | syntax.Tuple)
        return syntax.map_children(node, self._resolve_type) if is_compound else self._resolve_expression(node)

    def _resolve_claim(self, node: syntax.Node) -> syntax.Node:
        """Resolve a claim, in which declarations do not shadow the size functions, such as `log`."""
        match node:
            case syntax.Call(syntax.Name(text) as name, arguments) if text in FUNCTIONS:
                function = syntax.Name(text, Builtin(text), span=name.span)
                return syntax.Call(function, tuple(map(self._resolve_claim, arguments)), span=node.span)
            case syntax.Name():
                return self._resolve_name(node)
        return syntax.map_children(node, self._resolve_claim)

    def _resolve_block(self, block: syntax.Block) -> syntax.Block:
        with self._enter_scope():
            return tuple(map(self._resolve_statement, block))

    def _resolve_statement(self, node: syntax.Node) -> syntax.Node:
        span = node.span
        if isinstance(node, _TOP_LEVEL_ONLY) or (
            isinstance(node, syntax.Declare) and node.keyword not in ("let", "var")
        ):
            hint = "move it out of the function, and pass a `def` the locals that it needs; a local constant is a `let`"
            self._diagnostics.add_diagnostic(span, "this belongs at the top level of the file", hint)
            if isinstance(node, syntax.Def | syntax.Declare):
                self._declare_local(node.name, "var")
            return node
        match node:
            case syntax.Declare(keyword, name, type_, value):
                self._check_not_redeclared(name)
                type_, value = type_ and self._resolve_type(type_), value and self._resolve_expression(value)
                return syntax.Declare(keyword, self._declare_local(name, keyword), type_, value, span=span)
            case syntax.Unpack(names, value):
                value = self._resolve_expression(value)
                return syntax.Unpack(tuple(self._declare_unique_local(name, "let") for name in names), value, span=span)
            case syntax.If(tests, blocks, else_block):
                tests = tuple(map(self._resolve_expression, tests))
                return syntax.If(
                    tests, tuple(map(self._resolve_block, blocks)), self._resolve_block(else_block), span=span
                )
            case syntax.While(test, measure, body):
                return syntax.While(
                    self._resolve_expression(test),
                    measure and self._resolve_expression(measure),
                    self._resolve_block(body),
                    span=span,
                )
            case syntax.For(name, iterable, body, second_name):
                self._check_not_redeclared(name)
                iterable = self._resolve_expression(iterable)
                with self._enter_scope():
                    name = self._declare_local(name, "for")
                    second_name = second_name and self._declare_unique_local(second_name, "for")
                    return syntax.For(name, iterable, self._resolve_block(body), second_name, span=span)
            case syntax.Assign(target):
                for element in syntax.get_elements(target):
                    self._check_assignable(node, element)
        return syntax.map_children(node, self._resolve_expression)

    def _resolve_expression(self, node: syntax.Node) -> syntax.Node:
        match node:
            case syntax.Name():
                return self._resolve_name(node)
            case syntax.Number():
                return node
            case syntax.Lambda(arguments, body):
                with self._enter_scope():
                    return syntax.Lambda(
                        self._declare_arguments(arguments), self._resolve_expression(body), span=node.span
                    )
            case syntax.Generator():
                with self._enter_scope():
                    return syntax.map_children(node, self._resolve_expression)
            case syntax.ForClause(name, iterable, second_name):
                iterable = self._resolve_expression(iterable)
                return syntax.ForClause(
                    self._declare_local(name, "for"),
                    iterable,
                    second_name and self._declare_local(second_name, "for"),
                    span=node.span,
                )
        return syntax.map_children(node, self._resolve_expression)

    @contextmanager
    def _enter_scope(self) -> Iterator[None]:
        outer_locals, self._locals = self._locals, dict(self._locals)
        yield
        self._locals = outer_locals

    def _lookup_symbol(self, name: syntax.Name) -> syntax.Symbol | None:
        return self._locals.get(name.text) or self._namespace.visible_symbols.get(name.text)

    def _resolve_name(self, name: syntax.Name) -> syntax.Name:
        if not (symbol := self._lookup_symbol(name)):
            self._diagnostics.add_error(self._namespace.make_lookup_error(name, self._locals))
        return syntax.Name(name.text, symbol, span=name.span)

    def _declare_local(self, name: syntax.Name, role: str) -> syntax.Name:
        self._namespace.check_declarable(name)
        self._locals[name.text] = VariableSymbol(name.text, name.span, role)
        return syntax.Name(name.text, self._locals[name.text], span=name.span)

    def _declare_unique_local(self, name: syntax.Name, role: str) -> syntax.Name:
        self._check_not_redeclared(name)
        return self._declare_local(name, role)

    def _declare_arguments(self, names: tuple[syntax.Name, ...]) -> tuple[syntax.Name, ...]:
        for index, name in enumerate(names):
            if name.text != DISCARD and any(earlier.text == name.text for earlier in names[:index]):
                self._diagnostics.add_diagnostic(
                    name.span, f"two arguments are named `{name.text}`", "rename one of them"
                )
        return tuple(self._declare_local(name, "argument") for name in names)

    def _check_not_redeclared(self, name: syntax.Name) -> None:
        if name.text != DISCARD and name.text in self._locals:
            hint = "choose another name; a `var` is changed without a keyword"
            self._diagnostics.add_diagnostic(name.span, f"`{name.text}` is already declared", hint)

    def _check_assignable(self, node: syntax.Assign, target: syntax.Node) -> None:
        match target:
            case syntax.Index(array):
                if self._lookup_symbol(array) == OUTPUT_TAPE:
                    hint = "remove this: the algorithm appends to the output with `emit`, and `verify` only reads it"
                    self._diagnostics.add_diagnostic(array.span, f"`{array.text}` cannot be changed", hint)
            case syntax.Name(text) as name:
                symbol = self._lookup_symbol(name)
                role = symbol.role if isinstance(symbol, VariableSymbol) else ""
                # A local may shadow a built-in, as in `sum = 0`.
                if not symbol or (isinstance(symbol, Builtin) and symbol != ALL_VERTICES):
                    hint = f"declare it: `let {text} = ...`, or `var {text}: LO..HI = ...` if it changes"
                    self._diagnostics.add_diagnostic(name.span, f"`{text}` is not declared", hint)
                    # Declare it, so that later uses cause no cascading errors.
                    self._declare_local(name, "var")
                elif role not in ("var", "catalytic"):
                    hint = _IMMUTABLE_HINTS.get(role, "copy it into a `var` of another name")
                    self._diagnostics.add_diagnostic(name.span, f"`{text}` cannot be changed", hint)
            case _:
                self._diagnostics.add_diagnostic(
                    node.span, "cannot assign to this", "assign to a `var`, or to a cell of an array"
                )
