"""Renders trace data as one self-contained HTML file. `play` uses the same page, extended with the editor."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

import attrs

from spacebound.tracing import toolbar

# The scripts are concatenated in this order, and share one scope.
_PANE_SCRIPTS = ("code", "memory", "input", "graph", "sequence", "charts", "overview")
_TRACE_SCRIPTS = ("dom", "steps", "labels", "replay", "emissions", *_PANE_SCRIPTS, "player")


@attrs.frozen(kw_only=True)
class PageExtension:
    """The playground's additions to the page: the texts of its assets, and the `data` that its scripts read."""

    markup: str = ""
    styles: Sequence[str] = ()
    scripts: Sequence[str] = ()
    data: Mapping[str, Any] | None = None


_NO_EXTENSION = PageExtension()


def read_asset(package: str, file_name: str) -> str:
    return (files(package) / "assets" / file_name).read_text(encoding="utf-8")


def _read_asset(name: str) -> str:
    return read_asset(__package__, name)


def render_ram_page(trace: Mapping[str, Any] | None, editor: PageExtension = _NO_EXTENSION) -> str:
    body = Template(_read_asset("page.html")).substitute(toolbar=toolbar.RAM_TOOLBAR, editor=editor.markup)
    styles = [_read_asset("page.css"), *editor.styles]
    scripts = [*(_read_asset(f"{name}.js") for name in _TRACE_SCRIPTS), *editor.scripts, _read_asset("start.js")]
    return _assemble_page({"header": _read_asset("header.html"), "body": body}, styles, scripts, trace, editor.data)


def render_turing_page(trace: Mapping[str, Any]) -> str:
    body = Template(_read_asset("turing/page.html")).substitute(toolbar=toolbar.TURING_TOOLBAR)
    styles = [_read_asset(name) for name in ("page.css", "turing/page.css")]
    scripts = [_read_asset(name) for name in ("dom.js", "turing/replay.js", "turing/page.js")]
    return _assemble_page({"header": "", "body": body}, styles, scripts, trace, None)


def _assemble_page(
    fragments: Mapping[str, str],
    styles: Sequence[str],
    scripts: Sequence[str],
    trace: Mapping[str, Any] | None,
    editor_data: Mapping[str, Any] | None,
) -> str:
    """Fill in the page template.

    The content security policy allows only the page's own script, and requests to its origin only with `editor_data`.
    """
    script = "\n".join(scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:"
    title = (trace or editor_data or {}).get("title", "")
    return Template(_read_asset("frame.html")).substitute(
        fragments,
        title=html.escape(title).encode("ascii", "xmlcharrefreplace").decode(),
        policy=policy + ("; connect-src 'self'" if editor_data else ""),
        style="\n".join(styles),
        # Escape `<`, so that no label or source text can close the enclosing element.
        data=json.dumps({"trace": trace, "editor": editor_data}, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
    )
