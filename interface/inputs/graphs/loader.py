"""Load a `Graph` from a file, standard input, a generator spec or another library's object."""

import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib import import_module
from typing import Any, BinaryIO, Unpack

import attrs

from spacebound.inputs.graphs.builder import ParsedGraph, build_graph, make_undirected, resolve_as_arcs
from spacebound.inputs.graphs.formats import FORMATS, TABLE_MODULE
from spacebound.inputs.graphs.generators import GENERATORS, NO_VARIABLES, generate, is_generator_spec
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.inputs.graphs.objects import convert_graph_object
from spacebound.inputs.graphs.options import COLUMNS_USAGE, DEFAULT_READ_OPTIONS, ReadKeywords, ReadOptions
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.expressions import Rational
lazy from spacebound.inputs.graphs.formats.detection import detect_graph_format
lazy from spacebound.inputs.graphs.tables import reader

_PREFIX_BYTES = 2**20
_COMPRESSION_SIGNATURES = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\xfd7zXZ": "lzma"}

# The signature of `build_graph`: the parsed graph, its format, and the requested direction.
type GraphBuilder = Callable[[ParsedGraph, str, bool | None], Graph]


def load(source: object, **options: Unpack[ReadKeywords]) -> Graph:
    """Read a path, `-` for standard input, a generator's spec, or a NumPy, SciPy or networkx graph.

    The keywords match the command-line options. Any that is omitted is inferred from `source`.
    """
    return read_graph(source, ReadOptions(**options))


def read_graph(
    source: object,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    variables: Mapping[str, Rational] = NO_VARIABLES,
    build: GraphBuilder = build_graph,
) -> Graph:
    """Load the graph `source` with `options`. A generator spec may use `variables` in its expressions."""
    if isinstance(source, Graph):
        if options.directed is None:
            return source
        return resolve_as_arcs(source) if options.directed else make_undirected(source)
    if isinstance(source, str) and is_generator_spec(source):
        return generate(source, variables)
    if not isinstance(source, str | os.PathLike):
        return build(*convert_graph_object(source), options.directed)
    path = os.fsdecode(source)
    with attach_source_name("standard input" if source == "-" else path), ExitStack() as exit_stack:
        try:
            stream = sys.stdin.buffer if source == "-" else exit_stack.enter_context(_open_graph_file(path))
            return read_stream(stream, path, options, build)
        except OSError as error:
            raise SpaceboundError(f"cannot read it: {error.strerror or error}") from None


def check_direction(graph: Graph, source: object, reason: str) -> None:
    """Raise if the direction of `graph`, read from `source`, is ambiguous. `reason` says why it is needed."""
    if graph.ambiguity:
        with attach_source_name(
            os.fsdecode(source) if isinstance(source, str | os.PathLike) and source != "-" else "the input"
        ):
            raise SpaceboundError(
                f"{graph.ambiguity.cause}, so its entries may be arcs or edges, and {reason}. Choose:\n"
                "  --directed (in Python, directed=True): each entry is an arc, which runs one way\n"
                "  --undirected (in Python, directed=False): each entry is an edge, which runs both ways"
            )


def _open_graph_file(path: str) -> BinaryIO:
    if not os.path.exists(path):
        resembles_generator = path in GENERATORS or re.match(r"\w+:\w+=", path)
        hint = f" or generator; write one of {', '.join(GENERATORS)} with arguments, as in gnp:n=100"
        raise SpaceboundError("no such file" + (hint if resembles_generator else ""))
    return open(path, "rb")


def read_stream(
    stream: BinaryIO, path: str = "", options: ReadOptions = DEFAULT_READ_OPTIONS, build: GraphBuilder = build_graph
) -> Graph:
    if options.columns and len(options.columns) == 1:
        raise SpaceboundError(COLUMNS_USAGE)
    prefix = stream.read(_PREFIX_BYTES)
    decompression_errors: tuple[type[Exception], ...] = ()
    try:
        if module_name := next(
            (name for magic, name in _COMPRESSION_SIGNATURES.items() if re.match(magic, prefix)), None
        ):
            codec = import_module(module_name)
            decompression_errors = (EOFError, OSError, getattr(codec, "LZMAError", zlib.error))
            stream = codec.open(_prepend_prefix(prefix, stream))
            prefix = stream.read(_PREFIX_BYTES)
        if not prefix:
            raise SpaceboundError("the file is empty")
        format = options.format or detect_graph_format(
            prefix, len(prefix) < _PREFIX_BYTES, path, options.columns is not None or options.header is not None
        )
        if FORMATS[format].module_name == TABLE_MODULE:
            return build(
                *reader.read_graph_table(_prepend_prefix(prefix, stream), attrs.evolve(options, format=format)),
                options.directed,
            )
        if options.columns:
            raise SpaceboundError(f"--columns is for tables, and this file's format is {format}")
        return build(
            FORMATS[format].load_function("parse_graph")(_prepend_prefix(prefix, stream)), format, options.directed
        )
    except decompression_errors as error:
        raise SpaceboundError(f"the compressed data is truncated or corrupt: {error}") from None


class _PrefixedStream(io.RawIOBase):
    def __init__(self, prefix: bytes, stream: Any) -> None:
        self._prefix, self._stream = io.BytesIO(prefix), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._prefix.readinto(buffer) or int(self._stream.readinto(buffer))


def _prepend_prefix(prefix: bytes, stream: BinaryIO) -> BinaryIO:
    """Return a stream that reads `prefix` and then `stream`. This avoids seeking, which a pipe does not support."""
    return io.BufferedReader(_PrefixedStream(prefix, stream), 2**16)
