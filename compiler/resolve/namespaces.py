"""The top-level symbol table of a module: its declarations, the built-ins and the imported names."""

from collections.abc import Iterable, Mapping

from spacebound.compiler.errors import CompileError, DiagnosticCollector, suggest_name
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import SourceModule
from spacebound.compiler.resolve.symbols import (
    Builtin,
    FunctionSymbol,
    GlobalSymbol,
    InputSymbol,
    ProgramSymbol,
    SizeParameter,
)
from spacebound.machine.ir.input_models import GRAPH_MODEL, get_input_model
from spacebound.machine.ir.program import DISCARD, OUTPUT, OUTPUT_LENGTH, InputType

_BUILTINS = (
    *("coin", "random", "tape", "log", "sqrt", "log_star", "sum", "any", "all", "min", "max", "abs", "len"),
    *("bool", "int", OUTPUT),
)
# An imported name shadows these.
_SHADOWABLE_BUILTINS = ("guess", "chr", "ord", "reversed", "graph", "subgraph", "word", "array")
_VERTEX_BUILTINS = ("vertex", "vertices")
_UNDEFINED_NAME_HINTS = {
    "range": "write `for i in a..b`, which includes b: `range(n)` is `0..n - 1`, but vertices and positions are `1..n`",
    "print": "write a value to the output with `emit`",
    "input": 'declare the input at the top level, as in `input w: word of "01"`, or a number with `param`',
    **dict.fromkeys(("exit", "quit", "sys.exit"), "end the run with `accept` or `reject`, or with `return` in `main`"),
    "true": "write `True`",
    "false": "write `False`",
    "None": "every value is an integer: use 0, or a bare `return`",
    "divmod": "write `let q, r = a // b, a % b`",
    **dict.fromkeys(
        ("ceil", "math.ceil"), "`log` and `sqrt` already round up; for a quotient, write `(a + b - 1) // b`"
    ),
    **dict.fromkeys(("inf", "math.inf", "float"), "every value is an integer: for infinity, use one such as `n + 1`"),
    "enumerate": "write `for i in 1..n`, then `w[i]`; over a stream, count in a `var`",
    **dict.fromkeys(("symbol", "str"), "write `chr(x)` for the symbol with code x, or `'0' + x` for a digit"),
    **{verdict: f"`{verdict}` is a statement: write it alone, with no brackets" for verdict in ("accept", "reject")},
    **dict.fromkeys(
        ("pow", "math.pow"),
        "`a ** e` takes about e * log(a) bits. For `pow(a, e, m)` in O(log m + log e) bits, "
        "declare `var r: 0..HI = 1` with HI >= m, then write "
        "`for i in reversed(0..log(e)): r = r * r * (a if e >> i & 1 else 1) % m`",
    ),
    **dict.fromkeys(("randint", "random.randint"), "write `random(LO..HI)`, which includes HI"),
    **dict.fromkeys(("floor", "math.floor"), "every value is an integer: `a // b` already rounds down"),
    "edges": "loop with `for u in vertices` and `for v in vertices`, and test `edge(u, v)`",
    "neighbour": "write `neighbor(v, i)`",
    **dict.fromkeys(("neighbors", "neighbours"), "loop with `for i in 1..degree(v)`, and take `neighbor(v, i)`"),
    **dict.fromkeys(
        ("list", "set", "dict"), "declare `var seen: array[1..n] of bool`, whose n cells all count as space"
    ),
    **dict.fromkeys(("log2", "math.log2", "math.log"), "write `log(x)`, which is base 2 and rounds up"),
    **dict.fromkeys(("isqrt", "math.isqrt"), "write `sqrt(x + 1) - 1`, since `sqrt` rounds up"),
    "math.sqrt": "write `sqrt(x)`, which rounds up",
}


class Namespace:
    """`exported_symbols` holds what importers can use, and `visible_symbols` every unambiguous top-level name."""

    def __init__(
        self,
        module: SourceModule,
        namespaces: Mapping[SourceModule, Namespace],
        input_type: InputType,
        diagnostics: DiagnosticCollector,
    ) -> None:
        input_model, self._input_type = get_input_model(input_type), input_type
        self._reserved_names = (*input_model.sizes, "vertices") if input_type.has_vertices else tuple(input_model.sizes)
        self._diagnostics = diagnostics
        self.exported_symbols: dict[str, syntax.Symbol] = {}
        for node in module.body:
            if (
                isinstance(node, syntax.Def)
                or (isinstance(node, syntax.Declare) and node.keyword != "let")
                or (isinstance(node, syntax.InputDeclaration) and node.name)
            ):
                self._declare_symbol(module, node)
            elif isinstance(node, syntax.Use) and node.as_program:
                self._declare_program(module, node)
        self._imported_symbols: dict[str, dict[syntax.Symbol, str]] = {}
        qualified: dict[str, syntax.Symbol] = {}
        for alias, imported in module.imports.items():
            for name, symbol in namespaces[imported].exported_symbols.items():
                qualified[f"{alias}.{name}"] = symbol
                self._imported_symbols.setdefault(name, {})[symbol] = f"{alias}.{name}"
                # Parameters are program-wide, so a module re-exports those that it imports.
                if isinstance(symbol, SizeParameter):
                    self.exported_symbols.setdefault(name, symbol)
        queries = GRAPH_MODEL.queries if input_type.kind == "graph" else ()
        vertex_builtins = _VERTEX_BUILTINS if input_type.has_vertices else ()
        self.visible_symbols = {
            **{name: Builtin(name) for name in _SHADOWABLE_BUILTINS},
            **qualified,
            **{
                name: next(iter(candidates))
                for name, candidates in self._imported_symbols.items()
                if len(candidates) == 1
            },
            **{name: Builtin(name) for name in (*queries, *vertex_builtins, *_BUILTINS)},
            **{name: SizeParameter(name) for name in input_model.sizes},
            **self.exported_symbols,
        }

    def _declare_symbol(
        self, module: SourceModule, node: syntax.Def | syntax.Declare | syntax.InputDeclaration
    ) -> None:
        assert node.name
        name, span = node.name.text, node.name.span
        self.check_declarable(node.name, (OUTPUT, OUTPUT_LENGTH, DISCARD))
        if name in self.exported_symbols:
            self._diagnostics.add_diagnostic(span, f"`{name}` is declared twice", "rename one of them")
        elif isinstance(node, syntax.Def):
            self.exported_symbols[name] = FunctionSymbol(name, span, module.prefix, module.in_library)
        elif isinstance(node, syntax.InputDeclaration):
            self.exported_symbols[name] = InputSymbol("edge_count" if self._input_type.edges else "n", span)
        elif node.keyword == "param":
            self.exported_symbols[name] = SizeParameter(name, span)
        else:
            self.exported_symbols[name] = GlobalSymbol(name, span, node.keyword, prefix=module.prefix)

    def _declare_program(self, module: SourceModule, node: syntax.Use) -> None:
        name = node.short_name
        self.check_declarable(syntax.Name(name, span=node.span), (OUTPUT, OUTPUT_LENGTH, DISCARD))
        if name in self.exported_symbols:
            self._diagnostics.add_diagnostic(
                node.span, f"`{name}` is declared twice", "give the program another name with `as`"
            )
        self.exported_symbols[name] = ProgramSymbol(module.programs[name], node.span)

    def check_declarable(self, name: syntax.Name, reserved: tuple[str, ...] = ()) -> None:
        if name.text in self._reserved_names or name.text in reserved:
            message = f"`{name.text}` has a fixed meaning, and cannot be declared"
            self._diagnostics.add_diagnostic(name.span, message, "choose another name")

    def make_lookup_error(self, name: syntax.Name, local_names: Iterable[str]) -> CompileError:
        """Return the error for a `name` that is ambiguous or undefined. `local_names` are also spelling candidates."""
        if candidates := self._imported_symbols.get(name.text):
            choices = " or ".join(f"`{qualified_name}`" for qualified_name in candidates.values())
            return CompileError(name.span, f"more than one module defines `{name.text}`", f"write {choices}")
        if name.text in (*GRAPH_MODEL.queries, *GRAPH_MODEL.sizes, *_VERTEX_BUILTINS):
            kind = self._input_type.kind
            message = (
                f"`{name.text}` belongs to graphs, and this program reads {'an' if kind == 'array' else 'a'} {kind}"
            )
            read_syntax = (
                "`for u, v in w`"
                if self._input_type.edges
                else "`for x in w`"
                if kind == "stream"
                else "`w[i]` for i in `1..n`"
            )
            return CompileError(name.span, message, f"an input named `w` is read with {read_syntax}")
        default_hint = "declare it first, with `let`, `var`, `const`, `param` or `def`; a name ends with its block"
        if "." in name.text:
            default_hint = (
                "there are no methods: a `.` selects a name that a module in `use` declares; write your own `def`"
            )
        hint = _UNDEFINED_NAME_HINTS.get(name.text) or suggest_name(
            name.text, [*local_names, *self.visible_symbols], default_hint
        )
        return CompileError(name.span, f"`{name.text}` is not defined", hint)
