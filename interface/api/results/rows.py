"""Render a report, which is a list of named rows, as text or as HTML.

A line holds plain text, which may come from the user. It is escaped here, and nowhere earlier.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Literal

import attrs

from spacebound.text import escape_control_characters, wrap_text

_LABEL_WIDTH = 12
_INDENT = "    "
_MAX_SOURCE_LINE_LENGTH = 500


@attrs.frozen
class StyledLine:
    """A line whose `text` is highlighted in `style`, if the output format supports that."""

    style: Literal["strong", "good", "bad", "code"]
    text: str
    prefix: str = ""
    suffix: str = ""

    def __str__(self) -> str:
        return self.prefix + self.text + self.suffix


@attrs.frozen
class SourceExcerpt:
    """A source line, rendered with its whitespace preserved."""

    text: str


@attrs.frozen
class SpaceUsage:
    """The bits (or cells) that one component uses. The entries of a row add up to its total."""

    bits: int
    label: str
    indented: bool = False
    unit: str = "bits"


type ReportLine = str | StyledLine | SourceExcerpt | SpaceUsage


@attrs.frozen
class ReportRow:
    """A named row: a main line followed by details. A summary has the main lines of the rows with `in_summary` set."""

    name: str
    lines: Sequence[ReportLine]
    in_summary: bool = False


class Report(ABC):
    """The base class of results that can be printed, and displayed in a notebook, from their rows."""

    __slots__ = ()

    @abstractmethod
    def build_rows(self) -> Iterator[ReportRow]: ...

    def build_summary_rows(self) -> list[ReportRow]:
        return [ReportRow(row.name, row.lines[:1]) for row in self.build_rows() if row.in_summary]

    def __str__(self) -> str:
        return render_text(self.build_rows())

    def _repr_html_(self) -> str:
        return render_html(self.build_rows())


def render_text(rows: Iterable[ReportRow]) -> str:
    return "\n".join(line for row in rows for line in _render_text_row(row))


def format_row(name: str, text: str) -> str:
    """Render a row of one line as text."""
    return wrap_text(f"{name:<{_LABEL_WIDTH - 1}} ", text)


def _render_text_row(row: ReportRow) -> Iterator[str]:
    total_bits = sum(line.bits for line in row.lines if isinstance(line, SpaceUsage))
    width = max(len(f"{total_bits:,}"), _LABEL_WIDTH - 4)
    for index, line in enumerate(row.lines):
        match line:
            case SpaceUsage(bits, label, indented):
                yield wrap_text(f"  {bits:>{width},}  {_INDENT if indented else ''}", label)
            case SourceExcerpt(text):
                yield " " * _LABEL_WIDTH + _INDENT + escape_control_characters(text[:_MAX_SOURCE_LINE_LENGTH])
            case _:
                yield format_row(row.name if index == 0 else "", str(line))


_CELL_STYLE = "text-align:left;vertical-align:top;overflow-wrap:anywhere"
_STYLE_TEMPLATES = {
    "strong": "<b>{}</b>",
    "good": '<b style="color:#1a8a43">{}</b>',
    "bad": '<b style="color:#d5382f">{}</b>',
    "code": "<code>{}</code>",
}


def render_html(rows: Iterable[ReportRow]) -> str:
    table_rows = (
        f'<tr><th style="{_CELL_STYLE};white-space:nowrap;padding-right:1em">{_escape_html(row.name)}</th>'
        f'<td style="{_CELL_STYLE}">{"<br>".join(map(_render_html_line, row.lines))}'
        f"{_render_usage_bar(row.lines)}</td></tr>"
        for row in rows
        if row.lines
    )
    return f"<table>{''.join(table_rows)}</table>"


def _escape_html(text: str) -> str:
    return escape(escape_control_characters(text))


def _render_html_line(line: ReportLine) -> str:
    match line:
        case SpaceUsage(bits, label, indented):
            column_style = f"flex:none;min-width:4em;text-align:right;margin-right:{2 if indented else 1}em"
            return (
                f'<span style="display:inline-flex"><span style="{column_style}">{bits:,}</span>'
                f"{_escape_html(label)}</span>"
            )
        case SourceExcerpt(text):
            return f'<code style="white-space:pre-wrap">{_escape_html(text[:_MAX_SOURCE_LINE_LENGTH])}</code>'
        case StyledLine(style, text, prefix, suffix):
            return _escape_html(prefix) + _STYLE_TEMPLATES[style].format(_escape_html(text)) + _escape_html(suffix)
        case _:
            return _escape_html(line)


def _render_usage_bar(lines: Iterable[ReportLine]) -> str:
    """Render a stacked bar with a segment for each `SpaceUsage` in `lines`, in proportion to its bits."""
    usages = [line for line in lines if isinstance(line, SpaceUsage) and line.bits]
    total_bits = sum(usage.bits for usage in usages)
    segments = "".join(
        f'<span title="{usage.bits:,} {usage.unit}: {_escape_html(usage.label)}" '
        f'style="width:{usage.bits / total_bits:.2%};'
        f'overflow:hidden;white-space:nowrap;color:#000;padding:2px 0;background:hsl({210 + 67 * index} 70% 82%)">'
        f"&nbsp;{_escape_html(usage.label)}</span>"
        for index, usage in enumerate(usages)
    )
    return segments and f'<div style="display:flex;gap:1px;width:48em;max-width:100%">{segments}</div>'
