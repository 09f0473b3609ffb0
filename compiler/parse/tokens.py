"""The layout pass over Lark's tokens: forms logical lines and indented blocks by Python's rules.

if x:         if x : _NEWLINE
    f(1,      _INDENT f ( 1 , 2 ) _NEWLINE _DEDENT
      2)
"""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator

from lark import Token

from spacebound.compiler.errors import CompileError, SourceFile, Span

MAX_NESTING = 100

_CLOSING_BRACKETS = {"(": ")", "[": "]"}

_PYTHON_KEYWORD_HINTS = {
    **dict.fromkeys(
        ("import", "from"),
        "remove this line: `log`, `sqrt` and `random` are built in, and `use module` loads only a file `module.sb`",
    ),
    "global": "a `var` at the top level can be assigned anywhere, so remove this line",
    "is": "compare with `==` or `!=`",
    "raise": "end the run with `reject`, or exclude sizes and parameters with a `require` at the top level",
    "yield": "write a value to the output with `emit`",
}


def get_token_span(source: SourceFile, token: Token) -> Span:
    return Span(source, token.line or 1, token.column or 1, len(token), token.start_pos or 0, token.end_pos or 0)


def make_nesting_error(span: Span) -> CompileError:
    hint = "name some of its parts with `let`, or move them into functions"
    return CompileError(span, f"this is nested more than {MAX_NESTING} levels deep", hint)


def insert_layout_tokens(source: SourceFile, tokens: Iterable[Token]) -> Iterator[Token]:
    indents = [""]
    last = Token("_NEWLINE", "", line=1, column=1)
    opens_block = False
    for line in _split_logical_lines(source, tokens):
        first, last = line[0], line[-1]
        span = get_token_span(source, first)
        # A no-break space, or any other Unicode space, indents as one ordinary space does.
        indent = re.sub(r"[^\S\t]", " ", source.lines[span.line - 1][: span.column - 1].rpartition("\f")[2])
        is_indented = indent != indents[-1] and indent.startswith(indents[-1])
        if not is_indented and indent not in indents:
            mixes_tabs = not indents[-1].startswith(indent)
            hint = (
                "indent with spaces or with tabs, not both" if mixes_tabs else "line it up with the block it belongs to"
            )
            raise CompileError(span, "this indentation matches no block around it", hint)
        if is_indented and not opens_block:
            raise CompileError(span, "unexpected indentation", "line it up with the line above, or end that with `:`")
        if opens_block and not is_indented:
            raise CompileError(span, "expected an indented block", "indent the body, or write `pass` for an empty one")
        if is_indented:
            indents.append(indent)
            yield Token.new_borrow_pos("_INDENT", "", first)
        while indent != indents[-1]:
            indents.pop()
            yield Token.new_borrow_pos("_DEDENT", "", first)
        opens_block = last == ":"
        yield from line
        yield Token("_NEWLINE", "", last.end_pos, last.end_line, last.end_column, last.end_line, last.end_column)
    if opens_block:
        raise CompileError(get_token_span(source, last), "expected an indented block", "write `pass` for an empty one")
    yield from [Token.new_borrow_pos("_DEDENT", "", last)] * (len(indents) - 1)


def _split_logical_lines(source: SourceFile, tokens: Iterable[Token]) -> Iterator[list[Token]]:
    line: list[Token] = []
    open_brackets: list[Token] = []
    for token in tokens:
        if token.type == "_NEWLINE":
            if line and not open_brackets:
                yield line
                line = []
            continue
        if token in _CLOSING_BRACKETS:
            open_brackets.append(token)
            if len(open_brackets) > MAX_NESTING:
                raise make_nesting_error(get_token_span(source, token))
        elif token in _CLOSING_BRACKETS.values() and (
            not open_brackets or _CLOSING_BRACKETS[open_brackets.pop()] != token
        ):
            raise CompileError(get_token_span(source, token), f"this `{token}` closes nothing", "match the brackets")
        line.append(_normalize_name(source, token) if token.type == "NAME" else token)
    if open_brackets:
        opener = open_brackets[-1]
        raise CompileError(
            get_token_span(source, opener), f"this `{opener}` is never closed", f"add a `{_CLOSING_BRACKETS[opener]}`"
        )
    if line:
        yield line


def _normalize_name(source: SourceFile, token: Token) -> Token:
    name = unicodedata.normalize("NFKC", token)
    if not (token.isidentifier() and name.replace("_", "a").isalnum()):
        raise CompileError(get_token_span(source, token), f"`{token}` cannot be a name", "use letters, digits and `_`")
    if keyword.iskeyword(name) and name != "None":
        hint = _PYTHON_KEYWORD_HINTS.get(name, "remove it, or choose another name: it is reserved")
        raise CompileError(get_token_span(source, token), f"this language has no `{name}`", hint)
    return token if token.isascii() else token.update(value=name)
