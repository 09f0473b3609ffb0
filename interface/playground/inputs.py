"""Handles the editor's input field, which contains a generator spec or a file's text, and never a path."""

import io
import os
import re
from contextlib import suppress

import attrs

from spacebound.inputs import graphs
from spacebound.inputs.graphs.formats.detection import detect_graph_format
from spacebound.inputs.graphs.generators import GENERATORS
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.inputs.graphs.loader import read_stream
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences.loader import SPEC_ITEM_KINDS, FileContent, is_input_spec, read_file
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.program import InputType

# The file name of the field's text in messages and downloads. Its format is detected from the content alone.
INPUT_FILE_NAME = "input.txt"
# A longer file stays on the server, and the editor can only replace it.
_MAX_EDITABLE_BYTES = 2**17


@attrs.frozen(eq=False)
class ServerSideInput:
    """An input that the input field cannot display. If it is a graph, `graph` caches it as read with `read_options`."""

    content: FileContent
    read_options: ReadOptions
    graph: graphs.Graph | None


@attrs.frozen
class OpenedInput:
    """The initial state of the input field. `format` is set if it can be detected only from the file name."""

    text: str
    format: str | None = None
    server_input: ServerSideInput | None = None


def open_input(source: str, input_type: InputType, read_options: ReadOptions) -> OpenedInput:
    if is_input_spec(source):
        return OpenedInput(source)
    if not os.path.exists(source):
        _reject_unknown_generator(source)
    content = read_file(input_type, source)
    if text := _decode_editable_text(content.data):
        with suppress(SpaceboundError):
            format_by_name, format_by_content = (
                detect_graph_format(content.data, True, name) for name in (source, INPUT_FILE_NAME)
            )
            if input_type.has_vertices and format_by_name != format_by_content:
                return OpenedInput(text, format_by_name)
        return OpenedInput(text)
    with attach_source_name(content.name):
        graph = (
            read_stream(io.BytesIO(content.data), content.name, read_options) if input_type.kind == "graph" else None
        )
    return OpenedInput("", server_input=ServerSideInput(content, read_options, graph))


def _decode_editable_text(data: bytes) -> str | None:
    if len(data) > _MAX_EDITABLE_BYTES or b"\0" in data:
        return None
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None


def resolve_input_source(text: str, server_input: ServerSideInput | None) -> str | FileContent:
    """Return the generator spec or file content that `text` denotes. Blank `text` selects `server_input`."""
    if server_input and not text.strip():
        return server_input.content
    if is_input_spec(text):
        return text.strip()
    _reject_unknown_generator(text)
    return FileContent(INPUT_FILE_NAME, text.encode(errors="replace"))


def _reject_unknown_generator(text: str) -> None:
    """Raise an error if `text` has the syntax of a generator spec. It would otherwise parse as a one-edge file."""
    if spec_match := re.fullmatch(r"(\w+) *: *\w+ *=.*", text.strip()):
        raise SpaceboundError(
            f"there is no generator `{spec_match[1][:50]}`; there are {', '.join([*GENERATORS, *SPEC_ITEM_KINDS])}"
        )
