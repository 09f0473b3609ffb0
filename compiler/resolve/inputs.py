"""Unifies the `input` declarations of all modules into one input type, and derives the types that depend on it."""

from collections.abc import Iterable

import attrs

from spacebound.compiler.errors import CompileError, DiagnosticCollector
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import SourceModule
from spacebound.compiler.resolve.ranges import convert_scalar_type
from spacebound.compiler.resolve.symbols import BOOL, VERTEX, Scalar
from spacebound.machine.ir.program import MAX_CODE_POINT, InputType, Range

_INPUT_FORMS_HINT = 'write `word of "01"`, `array of 0..n`, `stream of "01"`, `stream of 0..n` or `stream of edges`'

# A placeholder for the range of the input values, until the names in it are resolved.
_UNRESOLVED_RANGE = Range(0, 0)

# This limit also excludes a range across the 2,048 surrogate code points, which cannot be printed.
_MAX_ALPHABET_RANGE = 2000


def resolve_input_kind(modules: list[SourceModule], diagnostics: DiagnosticCollector) -> InputType:
    """Return the input type. A numeric input has `_UNRESOLVED_RANGE` until `resolve_input_range` is called."""
    declarations_by_module = [
        [node for node in module.body if isinstance(node, syntax.InputDeclaration)] for module in modules
    ]
    for duplicate in (node for nodes in declarations_by_module for node in nodes[1:]):
        diagnostics.add_diagnostic(duplicate.span, "a file declares its input once", "remove one of the declarations")
    return _unify_input_types([(nodes[0], _parse_input_kind(nodes[0])) for nodes in declarations_by_module if nodes])


def resolve_input_range(input_type: InputType, declarations: Iterable[syntax.Node]) -> InputType:
    """Return `input_type` with the range of its values, taken from the name-resolved `declarations`."""
    if not input_type.values:
        return input_type
    typed_declarations = []
    for node in declarations:
        match node:
            case syntax.InputDeclaration(
                _, _, syntax.ArrayType(_, syntax.Node() as item_type) | syntax.SequenceType(_, item_type)
            ):
                typed_declarations.append((node, attrs.evolve(input_type, values=convert_scalar_type(item_type).range)))
    return _unify_input_types(typed_declarations)


def _parse_input_kind(node: syntax.InputDeclaration) -> InputType:
    match node.type:
        case None:
            return InputType(undirected=node.undirected)
        case syntax.SequenceType("stream", syntax.Name("edges")):
            return InputType("stream", edges=True)
        case syntax.SequenceType("word" | "stream" as kind, items) if alphabet := _parse_alphabet(items):
            return InputType("word" if kind == "word" else "stream", alphabet="".join(dict.fromkeys(alphabet)))
        case syntax.SequenceType("stream", syntax.Interval() | syntax.Name("bool")):
            return InputType("stream", values=_UNRESOLVED_RANGE)
        case syntax.ArrayType(
            None | syntax.Interval(syntax.Number(1), syntax.Name("n")), syntax.Interval() | syntax.Name("bool")
        ):
            return InputType("array", values=_UNRESOLVED_RANGE)
    raise CompileError(node.type.span, "this is not a kind of input", _INPUT_FORMS_HINT)


def _parse_alphabet(node: syntax.Node) -> str | None:
    """Return the characters of a string literal or of a range such as `'a'..'z'`, or None for any other node."""
    if not isinstance(node, syntax.Interval):
        return syntax.get_plain_text(node)
    lo, hi = syntax.get_symbol_code(node.lo), syntax.get_symbol_code(node.hi)
    if lo is None or hi is None:
        return None
    if not 0 <= hi - lo < _MAX_ALPHABET_RANGE:
        raise CompileError(
            node.span,
            f"this range must hold from 1 to {_MAX_ALPHABET_RANGE:,} symbols",
            "put the lower end first, or list the symbols in a string",
        )
    return "".join(map(chr, range(lo, hi + 1)))


def normalize_input_type(input_type: InputType) -> InputType:
    """Return a canonical form of `input_type`, which is equal for compatible declarations."""
    return attrs.evolve(input_type, undirected=False, alphabet="".join(sorted(input_type.alphabet)))


def _unify_input_types(typed_declarations: list[tuple[syntax.InputDeclaration, InputType]]) -> InputType:
    """Return the common input type, undirected if any declaration is. The main file's declaration comes last."""
    if not typed_declarations:
        return InputType()
    last_node, unified = typed_declarations[-1]
    for node, input_type in typed_declarations:
        if normalize_input_type(input_type) != normalize_input_type(unified):
            message = f"this input differs from the one declared at {node.span.location}"
            raise CompileError(last_node.span, message, "a program has one input: declare the same in both files")
    return attrs.evolve(unified, undirected=any(input_type.undirected for _, input_type in typed_declarations))


def build_named_types(modules: list[SourceModule], input_type: InputType) -> dict[str, Scalar]:
    """Return the built-in scalar types, by name.

    The range of `symbol` covers the alphabet and the program's symbol literals, or all code points without an alphabet.
    """
    codes = [*map(ord, input_type.alphabet)]
    if codes:
        nodes = (descendant for module in modules for node in module.body for descendant in syntax.walk_tree(node))
        codes += [code for code in map(syntax.get_symbol_code, nodes) if code is not None]
    symbol_type = Scalar(Range(min(codes, default=0), max(codes, default=MAX_CODE_POINT)), "symbol")
    types = {"bool": BOOL, "symbol": symbol_type}
    return types | {"vertex": VERTEX, "vertices": VERTEX} if input_type.has_vertices else types
