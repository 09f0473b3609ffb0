"""Write a `Graph` to a file, in the requested format or the one that the file's suffix implies."""

import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import PurePath

from spacebound.files import write_atomically
from spacebound.inputs.graphs.formats import COMPRESSION_MODULES, FORMATS, find_format_by_suffix, normalize_format_name
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.machine.errors import SpaceboundError


def write_graph(graph: Graph, path: str | os.PathLike[str], format: str | None = None) -> tuple[str, ...]:
    """Write `graph` to `path`, and return notes on what `format` omits. `-` is standard output, by default DIMACS."""
    name = os.fspath(path)
    format = normalize_format_name(format) if format else "dimacs" if path == "-" else find_format_by_suffix(name)
    if format is None:
        suffixes = ", ".join(graph_format.suffixes[0] for graph_format in FORMATS.values() if graph_format.writer_name)
        raise SpaceboundError(f"{name}: the name implies no format; give --format, or end it in one of {suffixes}")
    if (writer_name := FORMATS[format].writer_name) is None:
        raise SpaceboundError(f"{name}: the format {format} is read, but not written; use .graphml or .csv")
    writer = FORMATS[format].load_function(writer_name)
    with ExitStack() as exit_stack:
        stream = sys.stdout.buffer if path == "-" else exit_stack.enter_context(write_atomically(path))
        if module_name := COMPRESSION_MODULES.get(PurePath(name).suffix.lower()):
            stream = exit_stack.enter_context(import_module(module_name).open(stream, "wb"))
        with attach_source_name(f"cannot write {name} as {format}"):
            if graph.input.directed and not FORMATS[format].supports_arcs:
                raise SpaceboundError("it cannot hold a directed graph; use .mtx, .clq or .graphml")
            writer(graph, stream)
    if path == "-":
        stream.flush()
    has_default_labels = isinstance(graph.labels, range) or all(label == v for v, label in enumerate(graph.labels, 1))
    if has_default_labels or FORMATS[format].supports_labels:
        return ()
    return (f"The format {format} has no labels: the vertices are now 1..{graph.n}, in the same order.",)
