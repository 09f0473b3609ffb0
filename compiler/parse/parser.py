"""The LALR parser for `grammar.lark`, with error recovery and hints for common syntax errors."""

import io
import pickle
import re
import unicodedata
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import lark
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.parsers import lalr_analysis

from spacebound.compiler.errors import CompileError, DiagnosticCollector, SourceFile, Span
from spacebound.compiler.parse.syntax import Block, ExpressionStatement, Node
from spacebound.compiler.parse.tokens import get_token_span, insert_layout_tokens
from spacebound.compiler.parse.tree_builder import TreeBuilder
from spacebound.machine.cache import CacheEntry
from spacebound.machine.sizes.claims import RESOURCES

MAX_CHARACTERS = 500_000
MAX_TOKENS = 20_000

_LARK_OPTIONS = {"parser": "lalr", "lexer": "basic", "propagate_positions": True}

# A `use` line is a chunk, and a `def` starts one. Prose in a docstring is unlikely to match either.
_RECOVERY_BOUNDARY = re.compile(r"(?m)^(use +[\w.]+(?: +as +\w+)? *(?:#.*)?$)|^(?=def +\w+ *\()")

# A line with an arrow and then a head movement, as in `q0,a -> q1,b,R`.
_TURING_RULE = re.compile(r"(?m)^[^#\n]{1,80}(?:->|=>|→)[^\n]{0,80}\b[LR]\b[^\n]{0,80}$")

_CHARACTER_HINTS = {
    "/": "divide with `//`, which rounds down; every value is an integer",
    "!": "write `not`, or `!=`",
    "{": "blocks are indented, and there are no sets or dictionaries: use an array, whose cells all count as space",
    "?": "write `a if condition else b`",
    **dict.fromkeys("≤≥≠", "compare with `<=`, `>=` or `!=`"),
    **dict.fromkeys("·⋅\u00d7", "multiply with `*`"),
    **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹√", "write a power as `n**2`, and a root as `sqrt(n)`"),
    **dict.fromkeys("\"'", "close the string on the line that opens it"),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", 'write a straight quote, `"`'),
    **dict.fromkeys("\u2013\u2014\u2212", "write the ASCII minus sign, `-`"),
}
_TOKEN_HINTS = {
    "LSQB": "there are no lists: use a generator, or `var a: array[1..n] of 0..n`, whose cells all count as space",
    "COMMA": "several values go only after `return` or `emit`, around `=`, and in brackets",
    "AMPERSAND": "write `and`; a single `&` works on bits",
    "VBAR": "write `or`, or `abs(x)`; a single `|` works on bits",
    "EQUAL": "compare with `==`; a statement assigns one name, and an argument has no default",
    "ELSE": "`else` goes with an `if` at the same indentation, and never with a loop",
    "ELIF": "`elif` goes with an `if` at the same indentation",
}
_MAX_PREFIX_LENGTH = 200
# Keyed by a pattern for the line up to the end of the unexpected token.
_PREFIX_HINTS = {
    r"^\s*//$": "start a comment with `#`",
    r"[\w\]](\+\+|--)\s*;?$": "write `x += 1` or `x -= 1`",
    r"\belse\s+if$": "write `elif`",
    r"=\s*\[.*\]\s*\*$": "one value fills an array, as in `var a: array[1..n] of 0..9 = 0`",
}
# Keyed by a keyword that precedes the unexpected comma on its line.
_COMMA_HINTS = {
    "decreases": "a measure is one number: for the pair (a, b) with b in `0..n`, write `a * (n + 1) + b`",
    "use ": "write a `use` line for each module",
    "for ": "a loop has one variable, or two for a stream of edges",
}
_DECLARATION_HINTS = {
    "input": 'write `input graph`, `input undirected graph`, or as in `input w: word of "01"`',
    **{str(kind): f"write `O(EXPR)`, as in `{kind} O(k * sqrt(n) * log(n)**2) for fixed k`" for kind in RESOURCES},
    "catalytic": "declare one as in `catalytic R: array[1..n] of 0..7`, or claim its size as in `catalytic O(n)`",
}
_TOKEN_DESCRIPTIONS = {
    "COLON": "`:`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "ELSE": "`else`",
    "_NEWLINE": "the end of the line",
}


@cache
def _load_parser() -> Lark:
    # Building the tables takes as long as a small command. Lark's own cache loads eight times slower than this one.
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    entry = CacheEntry("parser", lark.__version__, grammar, _LARK_OPTIONS, source_independent=True)
    parser: Lark = pickle.loads(entry.read_or_build(lambda: _pickle_parser(Lark(grammar, **_LARK_OPTIONS))))
    return parser


def _pickle_parser(parser: Lark) -> bytes:
    """Serialize `parser`. The module `re` and the LALR actions, which compare by identity, are stored by name."""
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.dispatch_table = {
        ModuleType: lambda module: (import_module, (module.__name__,)),
        lalr_analysis.Action: lambda action: (getattr, (lalr_analysis, action.name)),
    }
    pickler.dump(parser)
    return stream.getvalue()


@lru_cache(maxsize=64)
def make_source_file(text: str, file: str) -> SourceFile:
    return SourceFile(file, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def parse_module(source: SourceFile, diagnostics: DiagnosticCollector) -> Block:
    """Parse `source`. After a syntax error, reparse it in chunks to report more errors and keep the valid chunks."""
    if len(source.text) > MAX_CHARACTERS:
        message = f"this file is longer than the limit of {MAX_CHARACTERS:,} characters"
        diagnostics.add_diagnostic(Span(source), message, "split it into modules")
        return ()
    try:
        return _parse_whole_file(source)
    except CompileError as error:
        first_error = error
    if not _RECOVERY_BOUNDARY.search(source.text) and (rule := _TURING_RULE.search(source.text)):
        span = Span(source, source.text.count("\n", 0, rule.start()) + 1, length=len(rule[0]))
        hint = (
            "write each rule as `STATE READ -> WRITE MOVE NEXT`, without commas, as in `q0 a -> b R q1`, "
            "and list the final states on a line such as `accept: q1`"
        )
        diagnostics.add_diagnostic(
            span, "this looks like a rule of a Turing machine, but it is not in the .tm format", hint
        )
        return ()
    statements, has_chunk_error, line_offset = list[Node](), False, 0
    for chunk in filter(None, _RECOVERY_BOUNDARY.split(source.text)):
        try:
            statements += _parse_block(source, chunk, line_offset)
        except CompileError as error:
            diagnostics.add_error(error)
            has_chunk_error = True
        line_offset += chunk.count("\n")
    if not has_chunk_error:
        diagnostics.add_error(first_error)
    return tuple(statements)


# Many programs import the same library module, and `make_source_file` returns one object for the same text.
@lru_cache(maxsize=64)
def _parse_whole_file(source: SourceFile) -> Block:
    return _parse_block(source, source.text)


def _parse_block(source: SourceFile, text: str, line_offset: int = 0, span_override: Span | None = None) -> Block:
    block: Block = TreeBuilder(source, _parse_fstring_field, span_override).build_node(
        _build_parse_tree(source, text, line_offset)
    )
    return block


def _parse_fstring_field(text: str, span: Span) -> Node:
    """Parse `text`, the expression in a field of an f-string. Its nodes and errors are attributed to `span`."""
    field_source = SourceFile(span.source.file, f"({text})")
    try:
        statements = _parse_block(field_source, field_source.text, span_override=span)
    except CompileError as error:
        hint = "a field holds one expression, and no format"
        raise CompileError(span, f"in this field, {error.cause}", hint) from None
    if len(statements) != 1 or not isinstance(statements[0], ExpressionStatement):
        raise CompileError(span, "cannot read this field", "a field holds one expression")
    return statements[0].value


def _build_parse_tree(source: SourceFile, text: str, line_offset: int) -> Tree[Token]:
    def offset_lines(token: Token) -> Token:
        token.line, token.end_line = (token.line or 1) + line_offset, (token.end_line or 1) + line_offset
        return token

    # `Lark.lex` would build a new lexer for each text.
    parser = _load_parser().parse_interactive(text)
    previous = None
    try:
        tokens = insert_layout_tokens(source, map(offset_lines, parser.lexer_thread.lex(None)))  # type: ignore[no-untyped-call]
        for token_index, token in enumerate(tokens):
            if token_index == MAX_TOKENS:
                message = f"this file has more than {MAX_TOKENS:,} names, numbers and symbols"
                raise CompileError(get_token_span(source, token), message, "split it into modules")
            parser.feed_token(token)
            previous = token
        tree: Tree[Token] = parser.feed_eof(previous)  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        span = Span(source, error.line + line_offset, error.column)
        message = f"unexpected {_describe_character(error.char)}"
        raise CompileError(span, message, _CHARACTER_HINTS.get(error.char, "remove it")) from None
    except UnexpectedToken as error:
        raise _make_syntax_error(source, error.token, previous, error.expected) from None
    return tree


def _describe_character(character: str) -> str:
    if character.isprintable():
        return f"`{character}`"
    return f"invisible character U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def _make_syntax_error(source: SourceFile, token: Token, previous: Token | None, expected: set[str]) -> CompileError:
    span = get_token_span(source, token)
    first_words, text_before = source.lines[span.line - 1].split()[:1], source.lines[span.line - 1][: span.column - 1]
    prefix = (text_before + token)[-_MAX_PREFIX_LENGTH:]
    message = "the line ends too soon" if token.type in ("_NEWLINE", "$END") else f"unexpected `{token[:40]}`"
    if prefix_pattern := next((pattern for pattern in _PREFIX_HINTS if re.search(pattern, prefix)), None):
        hint = _PREFIX_HINTS[prefix_pattern]
    elif (
        token.type == "_NEWLINE"
        and first_words
        and first_words[0] in ("if", "elif", "else", "while", "for", "def", "verify")
    ):
        hint = "a value is missing" if "NUMBER" in expected else "end the line with `:`"
    elif (
        first_words and first_words[0] in _DECLARATION_HINTS and source.lines[span.line - 1].startswith(first_words[0])
    ):
        hint = _DECLARATION_HINTS[first_words[0]]
    elif token in _CHARACTER_HINTS:
        hint = _CHARACTER_HINTS[token]
    elif previous == "print":
        hint = "write a value to the output with `emit`"
    elif "NAME" in expected and token.isidentifier() and token.type not in _TOKEN_HINTS:
        hint = f"`{token}` is a keyword, so it cannot be a name or a value: choose another name"
    elif token == ":" and "EQUAL" in expected and previous and first_words == [f"{previous}:"]:
        hint = f"declare a variable with `var {previous}: LO..HI = ...`"
    elif token == "," and (
        keyword := next((word for word in _COMMA_HINTS if re.search(rf"\b{word}", text_before)), None)
    ):
        hint = _COMMA_HINTS[keyword]
    elif token == "[" and previous in ("(", "in"):
        hint = "there are no lists: leave out the brackets of a generator, and write fixed values as `(1, 2)`"
    elif token == ":" and text_before.count("[") > text_before.count("]"):
        hint = "there are no slices: keep the two ends in variables, and read one position at a time"
    elif token == "..":
        hint = "a range is a type, or goes in `for`, `random` or `tape`; test a value with `LO <= x <= HI`"
    elif token == "if" and first_words == ["for"]:
        hint = "end the line with `:`, and put the `if` in the body"
    elif token.type in _TOKEN_HINTS and previous not in ("let", "var", "const", "param"):
        hint = _TOKEN_HINTS[token.type]
    elif "NAME" in expected:
        hint = "a value is missing here" if "NUMBER" in expected else "a name is missing here"
    elif "PLUS" in expected:
        hint = "an operator, a `,` or a `:` may be missing before it; a range `LO..HI` is a type or goes in a `for`"
    else:
        hint = "expected " + " or ".join(
            sorted(_TOKEN_DESCRIPTIONS.get(terminal) or _format_terminal(terminal) for terminal in expected)
        )
    return CompileError(span, message, hint)


def _format_terminal(terminal: str) -> str:
    return next(
        (f"`{definition.pattern.value}`" for definition in _load_parser().terminals if definition.name == terminal),
        "a block",
    )
