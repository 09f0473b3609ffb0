"""GML: nested lists of keys and values. Only `graph`, its nodes and its edges are read."""

import html
import re
from collections.abc import Iterator
from typing import BinaryIO

from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.formats.nodes import NodeTable
from spacebound.inputs.graphs.formats.text import LineReader, format_edge_lines, format_excerpt, make_line_error
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_edges
from spacebound.inputs.graphs.limits import MAX_LINE_LENGTH, MAX_NESTING
from spacebound.machine.errors import LimitError

SIGNATURE = re.compile(r"(?im)(?:^|\s)graph\s{0,100}\[")
_TOKEN = re.compile(r'"[^"]*"?|#.*|[\[\]\n]|[^\s\[\]"]+')
_ENTITY = re.compile(r"&#?\w{1,10};")


def _read_tokens(reader: LineReader) -> Iterator[tuple[int, str]]:
    """Yield (line number, token) from `graph [` on, skipping any creator, version or title above it."""
    line_number, open_string, started = 1, "", False
    for first_line, chunk in reader.read_chunks():
        if not started:
            uncommented = re.sub(r'(?m)^[ \t]*#.*|"[^"\n]*"', lambda match: re.sub(".", " ", match[0]), chunk)
            if not (signature := SIGNATURE.search(uncommented)):
                continue
            line_number = first_line + chunk.count("\n", 0, signature.start())
            chunk, started = chunk[signature.start() :], True
        tokens, open_string = _TOKEN.findall(open_string + chunk), ""
        if tokens[-1] != "\n":
            open_string = tokens.pop()
        for token in tokens:
            if token[0] not in "#\n":
                yield line_number, token
            line_number += token.count("\n")
        if len(open_string) > MAX_LINE_LENGTH:
            break
    if open_string:
        raise make_line_error(line_number, "a string is not closed")
    if not started:
        raise make_line_error(max(reader.line_number, 1), "the file ends without `graph [`")


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    reader, nodes = LineReader(stream), NodeTable()
    # The open lists, each as (key, line number, scalar values).
    stack: list[tuple[str, int, dict[str, str]]] = []
    graph: dict[str, str] | None = None
    tokens = _read_tokens(reader)
    for line_number, key in tokens:
        if key == "]" and stack:
            kind, start_line, values = stack.pop()
            if not stack and kind == "graph":
                if graph is not None:
                    raise make_line_error(start_line, "a second graph; give a file with one")
                graph = values
            elif len(stack) == 1 and stack[0][0] == "graph":
                _add_element(nodes, kind, start_line, values)
            continue
        if not (key[0].isalpha() or key[0] == "_"):
            raise make_line_error(line_number, f"expected a key, and found {format_excerpt(key)}")
        _, value = next(tokens, (line_number, "]"))
        if value == "]":
            raise make_line_error(line_number, f"{format_excerpt(key)} has no value")
        if value == "[":
            if len(stack) == MAX_NESTING:
                raise make_line_error(line_number, f"lists may be nested {MAX_NESTING} deep", LimitError)
            stack.append((key.lower(), line_number, {}))
        elif stack:
            stack[-1][2].setdefault(key.lower(), _ENTITY.sub(lambda match: html.unescape(match[0]), value.strip('"')))
    if stack or graph is None:
        raise make_line_error(
            reader.line_number, f"the file ends inside the list that line {stack[-1][1] if stack else 1} opens"
        )
    return nodes.build_parsed_graph(use_names=True, undirected=graph.get("directed", "0").lower() in ("0", "false"))


def _add_element(nodes: NodeTable, kind: str, line_number: int, values: dict[str, str]) -> None:
    if kind == "node":
        nodes.add_node(values.get("id"), line_number, values.get("label", values.get("name")))
    elif kind == "edge":
        nodes.add_edge(values.get("source"), values.get("target"), line_number)
        nodes.weighted |= "weight" in values or "value" in values


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    stream.write(f"graph [\n  directed {int(graph.input.directed)}\n".encode())
    for v, label in enumerate(graph.labels, 1):
        name = re.sub(r'[^ -~]|["&]', lambda match: f"&#{ord(match[0])};", str(label))
        stream.write(f'  node [ id {v} label "{name}" ]\n'.encode())
    for us, vs in iterate_edges(graph.input):
        stream.write(format_edge_lines(b"  edge [ source ", us + 1, b" target ", vs + 1).replace(b"\n", b" ]\n"))
    stream.write(b"]\n")
