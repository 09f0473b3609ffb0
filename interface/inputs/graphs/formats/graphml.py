"""GraphML, streamed through expat. Graphs nested in nodes are flattened into the enclosing graph."""

import re
from typing import BinaryIO
from xml.parsers import expat
lazy from xml.sax.saxutils import quoteattr

from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.formats.nodes import NodeTable
from spacebound.inputs.graphs.formats.text import make_line_error
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_edges
from spacebound.inputs.graphs.limits import MAX_LINE_LENGTH, MAX_NESTING
from spacebound.machine.errors import LimitError, SpaceboundError

_CHUNK_BYTES = 2**20


class _GraphMLReader:
    def __init__(self) -> None:
        self.nodes, self.graph_count = NodeTable(), 0
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._handle_start_tag
        self.parser.EndElementHandler = self._handle_end_tag
        self.parser.CharacterDataHandler = self._handle_text
        self.parser.EntityDeclHandler = self._reject_entity
        self.leading_blank_lines = 0
        self._element_stack: list[tuple[str, dict[str, str]]] = [("", {})]
        self._key_names: dict[str | None, str] = {}
        self._name_parts: list[str] | None = None

    @property
    def line_number(self) -> int:
        return self.parser.CurrentLineNumber + self.leading_blank_lines

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        tag, (parent, parent_attributes) = tag.rpartition(":")[2], self._element_stack[-1]
        self._element_stack.append((tag, attributes))
        if len(self._element_stack) > MAX_NESTING:
            raise make_line_error(self.line_number, f"elements may be nested {MAX_NESTING} deep", LimitError)
        match parent, tag:
            case "graph", "edge":
                default = "false" if parent_attributes.get("edgedefault", "").lower() != "directed" else "true"
                undirected = attributes.get("directed", default).lower() in ("false", "0")
                self.nodes.add_edge(attributes.get("source"), attributes.get("target"), self.line_number, undirected)
            case "graph", "node":
                self.nodes.add_node(attributes.get("id"), self.line_number)
            case "graph", "hyperedge":
                raise make_line_error(self.line_number, "a hyperedge cannot be an edge of a graph")
            case "graphml", "graph":
                self.graph_count += 1
                if self.graph_count > 1:
                    raise make_line_error(self.line_number, "a second graph; give a file with one")
            case "graphml", "key":
                self._key_names[attributes.get("id")] = attributes.get("attr.name", "").lower()
            case "edge", "data":
                self.nodes.weighted |= self._key_names.get(attributes.get("key")) == "weight"
            case "node", "data" if self._key_names.get(attributes.get("key")) in ("name", "label"):
                self._name_parts = []
            case _, "NodeLabel":
                self._name_parts = []
            case "", root if root != "graphml":
                raise make_line_error(self.line_number, f"this is XML, but its root is <{root[:50]}> and not <graphml>")

    def _handle_text(self, text: str) -> None:
        if self._name_parts is not None:
            self._name_parts.append(text)

    def _handle_end_tag(self, _: str) -> None:
        self._element_stack.pop()
        if self._name_parts is not None:
            id = next(
                (attributes.get("id") for tag, attributes in reversed(self._element_stack) if tag == "node"), None
            )
            if id is not None and id in self.nodes.names:
                self.nodes.names[id] = self.nodes.names[id] or "".join(self._name_parts).strip() or None
            self._name_parts = None

    def _reject_entity(self, *_: object) -> None:
        raise make_line_error(self.line_number, "entity declarations are not read, since they can expand without bound")


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader = _GraphMLReader()
    data = stream.read(_CHUNK_BYTES)
    fed_bytes = len(first_chunk := data.lstrip())
    reader.leading_blank_lines = data.count(b"\n", 0, len(data) - fed_bytes)
    try:
        reader.parser.Parse(first_chunk)
        while data := stream.read(_CHUNK_BYTES):
            if fed_bytes - reader.parser.CurrentByteIndex > MAX_LINE_LENGTH:
                raise make_line_error(reader.line_number, f"a tag may have {MAX_LINE_LENGTH:,} characters", LimitError)
            reader.parser.Parse(data)
            fed_bytes += len(data)
        reader.parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = f"the XML is truncated or corrupt: {expat.ErrorString(error.code)}"
        raise make_line_error(error.lineno + reader.leading_blank_lines, cause) from None
    except (LookupError, ValueError) as error:
        raise make_line_error(1, f"cannot read the XML's encoding: {error}") from None
    # yEd and igraph generate the ids n0, n1, ..., and store the user's names as data.
    return reader.nodes.build_parsed_graph(
        use_names=all(re.fullmatch("n[0-9]+(::n[0-9]+)*", id) for id in reader.nodes.names)
    )


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    ids = [quoteattr(str(label)) for label in graph.labels]
    if invalid_ids := [id for id in ids if re.search("[\0-\x1f\ud800-\udfff\ufffe\uffff]", id)]:
        raise SpaceboundError(f"XML cannot hold the label {invalid_ids[0][1:-1]!r}")
    stream.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'  <graph edgedefault="{"directed" if graph.input.directed else "undirected"}">\n'.encode()
    )
    stream.writelines(f"    <node id={id}/>\n".encode() for id in ids)
    for us, vs in iterate_edges(graph.input):
        pairs = zip(us.tolist(), vs.tolist(), strict=True)
        stream.write("".join(f"    <edge source={ids[u]} target={ids[v]}/>\n" for u, v in pairs).encode())
    stream.write(b"  </graph>\n</graphml>\n")
