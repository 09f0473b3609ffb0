"""Detects the format of a machine file from its content, regardless of its suffix."""

import re
from itertools import islice
from typing import Literal, NamedTuple

from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.turing.formats.busy_beaver import is_busy_beaver_notation

# Only a prefix of a file is examined.
PREFIX_LENGTH = 2**14
_MAX_SAMPLED_LINES = 50

_TM_RULE_PATTERN = r'\S+(?:\s+(?:\S|!\S+|"\S+"|coin=[01]))+\s+->\s.*'
# Every `.sb` program and `.ram` listing has such a line.
_PROGRAM_LINE_PATTERN = r"(?m)^(?:def\s+\w+\s*\(|spacebound ram\b)"
_TM_HINT = "rewrite each rule as `STATE READ -> WRITE MOVE NEXT`, as in `q0 a -> b R q1`, with `_` for the blank"


class _ForeignFormat(NamedTuple):
    """`pattern` matches a line that is characteristic of the format. At least `min_share` of the lines must match."""

    description: str
    pattern: str
    hint: str = _TM_HINT
    min_share: float = 0


_FOREIGN_FORMATS = (
    _ForeignFormat("a Turing machine in the YAML of turingmachine.io", r"start state\s*:.*|table\s*:\s*(?:#.*)?"),
    _ForeignFormat(
        "a Turing machine for turingmachinesimulator.com",
        r"init\s*:.*",
        f"{_TM_HINT}, L, R and S for `<`, `>` and `-`, and `start:` for `init:`",
    ),
    _ForeignFormat(
        "a Turing machine for Morphett's simulator",
        r"[^\s,]+\s+[^\s=]\s+\S\s+[lrLR*]\s+[^\s,]+(?:\s+!)?\s*(?:;.*)?",
        f"{_TM_HINT}, S for the move `*`, `~` for the symbol `*`, and `#` for `;`",
        min_share=0.5,
    ),
    _ForeignFormat(
        "a Turing machine's transition function in mathematical notation",
        r"(?:δ|\\?delta|d)?\s*\([^(),]+,[^()]+\)\s*(?:=|:|->|=>|→)\s*\{?\(.*",
    ),
    _ForeignFormat(
        "a Turing machine as a table of 5-tuples",
        r"(?i)(?!.* = )(?=.*[\s,;](?:[LR]|left|right)(?:[\s,;)]|$))[^\s,;]+(?:[\s,;]+[^\s,;]+){4}[,;]?",
        min_share=0.3,
    ),
    _ForeignFormat("a machine in JSON", r'.*"(?:transitions?|transition_function|delta)"\s*:.*'),
)


def _sample_lines(text: str) -> list[tuple[int, str]]:
    """Return the first lines that are neither blank nor comments, stripped, with their line numbers."""
    lines = enumerate((line.strip() for line in text[:PREFIX_LENGTH].splitlines()), 1)
    statements = ((line_number, line) for line_number, line in lines if line and not line.startswith(("#", ";", "//")))
    return [(line_number, line[:300]) for line_number, line in islice(statements, _MAX_SAMPLED_LINES)]


def decode_prefix(data: bytes) -> str:
    return data[:PREFIX_LENGTH].decode("utf-8-sig", "replace")


def is_program(text: str) -> bool:
    return re.search(_PROGRAM_LINE_PATTERN, text) is not None


def detect_format(text: str) -> Literal["jflap", "tm"] | None:
    """Return the supported machine format that `text` starts in, if any."""
    lines = [line for _, line in _sample_lines(text)]
    if not lines:
        return None
    if lines[0].startswith("<") and "<structure" in text[:PREFIX_LENGTH]:
        return "jflap"
    if is_program(text) or lines[0].startswith(('"""', "'''")):
        return None
    has_rule = any(re.fullmatch(_TM_RULE_PATTERN, line) for line in lines)
    return (
        "tm"
        if has_rule or lines[0] == "format: 1" or is_busy_beaver_notation(lines[0].partition("#")[0].strip())
        else None
    )


def reject_foreign_format(text: str, file: str) -> None:
    """Raise an error that names the format, if `text` is XML or a machine for another simulator."""
    if is_program(text) or detect_format(text):
        return
    lines = _sample_lines(text)
    if lines and re.match(r"<[?!\w]", lines[0][1]):
        cause = "this file is XML or HTML, but not JFLAP's, so it is neither a program nor a Turing machine"
        raise SpaceboundError(cause, SourceLocation(file, lines[0][0]))
    for description, pattern, advice, min_share in _FOREIGN_FORMATS:
        line_numbers = [line_number for line_number, line in lines if re.fullmatch(pattern, line)]
        if line_numbers and len(line_numbers) >= min_share * len(lines):
            cause = f"this file looks like {description}, which spacebound does not read; in a .tm file, {advice}"
            raise SpaceboundError(cause, SourceLocation(file, line_numbers[0]))
