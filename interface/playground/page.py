"""The playground's HTML page: the trace page with the editor added."""

from collections.abc import Mapping
from typing import Any

from spacebound.tracing.page import PageExtension, read_asset, render_ram_page

# The scripts share one scope, in this order.
_SCRIPT_NAMES = ("server", "outbox", "history", "text", "draft", "project", "findings", "editor")


def render_playground_page(editor_data: Mapping[str, Any]) -> str:
    editor = PageExtension(
        markup=read_asset(__package__, "editor.html"),
        styles=[read_asset(__package__, "editor.css")],
        scripts=[read_asset(__package__, f"{name}.js") for name in _SCRIPT_NAMES],
        data=editor_data,
    )
    return render_ram_page(None, editor)
